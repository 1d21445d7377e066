package snowflake

import (
	"cmp"
	"context"
	"fmt"

	"github.com/quern-dev/quern/runner/lock"
	"github.com/quern-dev/quern/runner/warehouse"
	"github.com/quern-dev/quern/runner/warehouse/base"
)

// probe is what follows a mistake inside a transaction. It must not begin one, since its context may only describe.
const probe = "SELECT 1"

// conn is one session's use of a login. It holds back statements that would break a transaction or a lock.
type conn struct {
	login         *login
	lease         *lock.Lease
	leaseStore    *leaseStore
	inTransaction func() bool
	release       func() error
	// changed is true once the session may have left something behind.
	changed bool
}

// ready says why the login can take no statement, if it cannot.
func (c *conn) ready() error {
	if err := c.lease.Check(); err != nil {
		return err
	}
	if c.login.open && !c.inTransaction() {
		return fmt.Errorf("%w: the last transaction did not end", warehouse.ErrDisconnected)
	}
	return nil
}

// admit begins the transaction on the server at its first write. Each statement sees the latest commits in any case,
// so a transaction that only reads needs none.
func (c *conn) admit(ctx context.Context, writes bool) error {
	if err := c.ready(); err != nil {
		return err
	}
	switch {
	case c.inTransaction() && writes && !c.login.open:
		return c.login.begin(ctx)
	case c.inTransaction():
		return nil
	}
	return c.login.setAutocommit(ctx, true)
}

// Begin implements base.Transactor.
func (c *conn) Begin(context.Context) error { return c.ready() }

// Commit implements base.Transactor.
func (c *conn) Commit(ctx context.Context) error {
	if err := c.ready(); err != nil || !c.login.open {
		return err
	}
	if err := c.lease.Confirm(ctx); err != nil {
		return err
	}
	c.changed = true
	return c.login.commit(ctx)
}

// Rollback implements base.Transactor.
func (c *conn) Rollback(ctx context.Context) error {
	if !c.login.open {
		return nil
	}
	return c.login.end(ctx, "ROLLBACK")
}

func (c *conn) Open(ctx context.Context, sql string) (base.Cursor, error) {
	if err := c.admit(ctx, false); err != nil {
		return nil, err
	}
	cursor, err := c.login.Open(ctx, sql)
	return cursor, c.login.note(err)
}

func (c *conn) Exec(ctx context.Context, sql string) (int64, error) {
	if err := c.admit(ctx, sql != probe); err != nil {
		return 0, err
	}
	return c.login.count(ctx, sql)
}

// signOutIfUnusable ends a login that may still be running a statement or a transaction.
func (c *conn) signOutIfUnusable() {
	if !c.login.reusable() {
		_ = c.login.Close() // it may be gone already
	}
}

func (c *conn) Close() error {
	c.signOutIfUnusable()
	var err error
	if !c.changed {
		err = c.leaseStore.dropMadeSchemas(context.Background())
	}
	return cmp.Or(err, c.release())
}
