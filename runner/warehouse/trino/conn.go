package trino

import (
	"context"
	"database/sql"
	"maps"
	"net/url"
	"strings"

	client "github.com/trinodb/trino-go-client/trino"

	"github.com/quern-dev/quern/compiler/sqlsyntax"
	"github.com/quern-dev/quern/runner/lock"
	"github.com/quern-dev/quern/runner/warehouse"
	"github.com/quern-dev/quern/runner/warehouse/base"
)

var grammar = sqlsyntax.Grammar{FlatComments: true}

// conn sends statements over HTTP. The server keeps nothing between them.
type conn struct {
	*base.SQLConn
	watcher watcher
	// lease is nil for the connection that writes it.
	lease *lock.Lease
	// scratch is the session's properties for scratch rows, as a header has them. It is empty if the server does not take them.
	scratch string
}

// scratchProperties adds to the user's own that no distinct values are counted, which takes a third of a small write's time.
func scratchProperties(settings *client.Config) string {
	properties := map[string]string{settings.Catalog + ".collect_extended_statistics_on_write": "false"}
	maps.Copy(properties, settings.SessionProperties)
	var entries []string
	for name, value := range properties {
		entries = append(entries, name+"="+url.QueryEscape(value))
	}
	return strings.Join(entries, ",")
}

// Begin, Commit and Rollback implement base.Transactor. They send nothing, and so a rollback undoes nothing.
func (*conn) Begin(context.Context) error    { return nil }
func (*conn) Commit(context.Context) error   { return nil }
func (*conn) Rollback(context.Context) error { return nil }

func (c *conn) Exec(ctx context.Context, query string) (int64, error) {
	if c.lease != nil {
		if err := c.lease.Check(); err != nil {
			return 0, err
		}
	}
	if c.scratch != "" && warehouse.IsScratch(ctx) {
		rows, err := c.exec(ctx, query, sql.Named("X-Trino-Session", c.scratch))
		if !isNamed(classify(err), "PERMISSION_DENIED", "INVALID_SESSION_PROPERTY") { // either comes before the statement has begun
			return rows, err
		}
		c.scratch = ""
	}
	return c.exec(ctx, query)
}

func (c *conn) exec(ctx context.Context, query string, headers ...any) (int64, error) {
	c.watcher.follow(ctx)
	result, err := c.Pinned.ExecContext(ctx, query, append(c.watcher.arguments(), headers...)...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (c *conn) Open(ctx context.Context, query string) (base.Cursor, error) {
	c.watcher.follow(ctx)
	return c.SQLConn.Open(ctx, query)
}
