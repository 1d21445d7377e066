package trino

import (
	"context"
	"slices"

	"github.com/quern-dev/quern/compiler/sqlsyntax"
	"github.com/quern-dev/quern/dialects/types"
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

// statusWords start the statements that Trino answers with only a count or a status.
var statusWords = []string{"insert", "update", "delete", "merge", "create", "alter", "drop", "call", "comment", "grant", "revoke", "analyze"}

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
	tokens, _ := sqlsyntax.Tokenize(sql, grammar) // the server reports a mistake
	if len(tokens) > 0 && slices.Contains(statusWords, tokens[0].Key) {
		_, err := c.Exec(ctx, sql)
		return noResult{}, err
	}
	c.watcher.follow(ctx)
	return c.SQLConn.Open(ctx, sql)
}

type noResult struct{}

func (noResult) Columns() []types.Column  { return nil }
func (noResult) Next() (types.Row, error) { return nil, nil }
func (noResult) Close(bool) error         { return nil }
