// Package commit makes a run's changes all or nothing. Each way to do so is a Protocol:
//
//	transactional  the database rolls everything back, DDL included
//	journalled     DDL commits, so it runs on a second connection after its undoing has been written down
//	snapshot       every statement commits, so changes are staged, and then published table by table
//
// Another way is one more type and one more case in For.
package commit

import (
	"context"
	"sync"
	"time"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/execute"
	"github.com/quern-dev/quern/runner/lock"
	"github.com/quern-dev/quern/runner/state"
)

// Run is what a protocol knows of the run that it serves.
type Run struct {
	// Home is the schema of the space.
	Space, Home string
	// CommitsEach is true when each dataset has a transaction of its own.
	CommitsEach bool
	DryRun      bool
	// HasHooks is true if the space has statements of its own.
	HasHooks bool
	// Schemas are those that the run writes, and Locks those that it holds.
	Schemas []string
	Locks   lock.Set
	// LockTimeout is how long a statement may wait for someone else's lock. Zero is warehouse.DefaultLockTimeout.
	LockTimeout time.Duration
	// Creating keeps two runs of one process from creating a schema at once.
	Creating *sync.Mutex
	Log      execute.Log
	Warn     func(format string, args ...any)
	// SideBySide, if set, calls work for each of so many positions, on the run's lanes. It starts no more after a failure.
	SideBySide func(ctx context.Context, count int, work func(context.Context, int) error) error
}

func (r Run) each(ctx context.Context, count int, work func(context.Context, int) error) error {
	if r.SideBySide != nil && count > 1 {
		return r.SideBySide(ctx, count, work)
	}
	for i := range count {
		if err := work(ctx, i); err != nil {
			return err
		}
	}
	return nil
}

// Protocol is one way to commit. A value serves one run of one space.
type Protocol interface {
	// Isolated reports whether other sessions see nothing of the run until it commits.
	Isolated() bool
	// CreateMissing makes those of some schemas, and of Quern's own tables in them, that do not exist.
	CreateMissing(ctx context.Context, session execute.Session, schemas []string) error

	// Prepare reads the run's schemas afresh, settles what dead runs have left there, and makes what is missing.
	// It is called under the locks, at the start and with each new session, which the protocol uses from then on.
	Prepare(ctx context.Context, session execute.Session) error
	// NewTransaction returns a transaction that has not begun. Its records will hold its name.
	// The session is the one that was prepared, or a lane's if the run has others beside it.
	NewTransaction(session execute.Session, name string) Transaction
	// SharesTransactions reports whether several sessions can work on one transaction.
	SharesTransactions() bool
	// HasLeftovers reports whether earlier transactions have left work for one whose End is Last.
	HasLeftovers() bool
	// Finish is called at the end of a run that still holds its locks.
	Finish(ctx context.Context) error
	// Disconnect closes the protocol's own connections. What it had yet to settle is left to the next Prepare.
	Disconnect()
}

// Transaction is some datasets' changes. Each attempt at it starts with Begin, and ends with Commit or Rollback.
type Transaction interface {
	// Begin starts an attempt that will read and write some tables.
	Begin(ctx context.Context, tables []types.TableName) error
	// Redirect returns a query as it must be sent to see the attempt's changes.
	Redirect(ctx context.Context, sql string) (string, error)
	// Write sends, or keeps for later, a statement that changes the warehouse. It may fail with execute.ErrRestart.
	Write(ctx context.Context, dataset string, statement plan.Statement) (rows int64, err error)
	// Commit saves the records along with the changes. It fails with a LostReply if the outcome is in doubt.
	Commit(ctx context.Context, end End) error
	// Complete does what must wait until the commit is certain. If it fails, the next run does the rest.
	Complete(ctx context.Context, end End) error

	// Rollback ends an attempt that has not committed. It fails only if the connection is lost.
	Rollback(ctx context.Context) error
	// Restart is called between two attempts, when the first has failed with execute.ErrRestart.
	Restart(ctx context.Context) error
	// Undo takes back what Rollback could not, once there will be no further attempt.
	Undo(ctx context.Context) error
}

// End is what a transaction does after its datasets.
type End struct {
	Records state.Changes
	Watches []plan.Watch
	// Last is true for the run's last transaction. Only that has Cleanup, which drops the tables that last one run.
	Last    bool
	Cleanup []plan.Statement
}

// For returns the protocol that an engine needs.
func For(dialect *dialects.Dialect, run Run) Protocol {
	if dialect.Publishing != nil {
		return &snapshot{run: run}
	}
	if dialect.TransactionalDDL {
		return &transactional{run: run}
	}
	return &journalled{run: run}
}
