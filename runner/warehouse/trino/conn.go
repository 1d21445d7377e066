package trino

import (
	"context"

	"github.com/quern-dev/quern/compiler/sqlsyntax"
	"github.com/quern-dev/quern/runner/lock"
	"github.com/quern-dev/quern/runner/warehouse/base"
)

var grammar = sqlsyntax.Grammar{FlatComments: true}

// conn sends statements over HTTP. The server keeps nothing between them.
type conn struct {
	*base.SQLConn
	watcher watcher
	// lease is nil for the connection that writes it.
	lease *lock.Lease
}

// Begin, Commit and Rollback implement base.Transactor. They send nothing, and so a rollback undoes nothing.
func (*conn) Begin(context.Context) error    { return nil }
func (*conn) Commit(context.Context) error   { return nil }
func (*conn) Rollback(context.Context) error { return nil }

func (c *conn) Exec(ctx context.Context, sql string) (int64, error) {
	if c.lease != nil {
		if err := c.lease.Check(); err != nil {
			return 0, err
		}
	}
	c.watcher.follow(ctx)
	result, err := c.Pinned.ExecContext(ctx, sql, c.watcher.arguments()...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (c *conn) Open(ctx context.Context, sql string) (base.Cursor, error) {
	c.watcher.follow(ctx)
	return c.SQLConn.Open(ctx, sql)
}
