package execute

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/connect"
	"github.com/quern-dev/quern/runner/ingest"
	"github.com/quern-dev/quern/runner/lock"
	"github.com/quern-dev/quern/runner/state"
	"github.com/quern-dev/quern/runner/warehouse"
)

// Sender sends statements. Unlike a warehouse.Session it is given each whole, with its kind and purpose.
type Sender interface {
	// Exec sends a Write, a Define or a Bulk, and returns the rows that it wrote.
	Exec(ctx context.Context, statement plan.Statement) (int64, error)
	// Query sends a statement of any other kind, whose result is small.
	Query(ctx context.Context, statement plan.Statement) (types.Result, error)
}

// Session is where a run's statements go: a connection to a warehouse, or a script that records them.
type Session interface {
	Sender
	Dialect() *dialects.Dialect
	// IsRecording is true if statements are only written down. They then give no counts, so each is sent whatever its condition.
	IsRecording() bool
	// NewID returns a name that no other run uses, and that sorts after the session's earlier ones.
	NewID() string

	// Schema reads a schema once, until ForgetSchemas is called.
	Schema(ctx context.Context, name string) (*state.Schema, error)
	ForgetSchemas()
	// Lock takes all of some locks or none, until the session ends. It fails at once with warehouse.ErrBusy.
	Lock(ctx context.Context, locks lock.Set) error

	Begin(ctx context.Context) error
	Commit(ctx context.Context) error
	Rollback(ctx context.Context) error
	// Use notes tables that the open transaction has read or written. InUse reports whether a second session's DDL would wait for that.
	Use(tables ...types.TableName)
	InUse(table types.TableName) bool

	// OpenSecond opens a session that is outside this one's transactions, and takes some locks on it.
	OpenSecond(ctx context.Context, locks lock.Set, lockTimeout time.Duration) (SecondSession, error)
}

// SecondSession commits each statement as it is sent.
type SecondSession interface {
	Sender
	// AwaitDefinition waits until the first session sees a table as this one has just created, changed or dropped it.
	AwaitDefinition(ctx context.Context, table types.TableName) error
	// AwaitEntry waits until the first session sees an entry of the journal, and so all that was sent before it.
	AwaitEntry(ctx context.Context, entry state.JournalEntry) error
	Close() error
}

// Live returns the session that sends to a connection. The reader serves its feeds, and its queries of other connections.
func Live(c *connect.Connection, reader ingest.Reader) Session {
	return &live{connection: c, reader: reader}
}

type live struct {
	connection *connect.Connection
	reader     ingest.Reader
	ids        int
}

func (l *live) Exec(ctx context.Context, statement plan.Statement) (int64, error) {
	if in := laneOf(ctx); in.turn != nil {
		defer in.yield()()
		return in.session.Exec(Alone(ctx), statement)
	}
	if statement.Kind == plan.Bulk {
		return l.reader.Load(ctx, l.connection, statement.Feed)
	}
	l.connection.ForgetEarlierReads()
	return exec(ctx, l.connection.Session, statement)
}

// exec hands a driver a statement that writes or defines.
func exec(ctx context.Context, session warehouse.Session, statement plan.Statement) (int64, error) {
	if definer, defines := session.(warehouse.Definer); defines && statement.Kind == plan.Define {
		return 0, definer.Define(ctx, statement.SQL, statement.Table)
	}
	return session.Exec(ctx, statement.SQL)
}

func (l *live) Query(ctx context.Context, statement plan.Statement) (types.Result, error) {
	if in := laneOf(ctx); in.turn != nil {
		defer in.yield()()
		return in.session.Query(Alone(ctx), statement)
	}
	if statement.Connection == "" {
		return l.connection.Collect(ctx, statement.SQL)
	}
	other, err := l.reader.Connections.Get(ctx, statement.Connection)
	if err != nil {
		return types.Result{}, err
	}
	return other.Collect(ctx, statement.SQL)
}

// NewID counts as well, because the clock may not have moved since the last.
func (l *live) NewID() string {
	l.ids++
	return fmt.Sprintf("%020d-%06d-%s", time.Now().UnixNano(), l.ids, rand.Text()[:12])
}

func (l *live) Schema(ctx context.Context, name string) (*state.Schema, error) {
	return l.connection.Schema(ctx, name)
}

func (l *live) Dialect() *dialects.Dialect                     { return l.connection.Dialect }
func (l *live) IsRecording() bool                              { return false }
func (l *live) ForgetSchemas()                                 { l.connection.ForgetSchemas() }
func (l *live) Lock(ctx context.Context, locks lock.Set) error { return l.connection.Lock(ctx, locks) }
func (l *live) Begin(ctx context.Context) error                { return l.connection.Begin(ctx) }
func (l *live) Commit(ctx context.Context) error               { return l.connection.Session.Commit(ctx) }
func (l *live) Rollback(ctx context.Context) error             { return l.connection.Session.Rollback(ctx) }
func (l *live) Use(tables ...types.TableName)                  { l.connection.Use(tables...) }
func (l *live) InUse(table types.TableName) bool               { return l.connection.InUse(table) }

func (l *live) OpenSecond(ctx context.Context, locks lock.Set, lockTimeout time.Duration) (SecondSession, error) {
	session, err := l.connection.OpenSecond(ctx, locks, lockTimeout)
	if err != nil {
		return nil, err
	}
	return &second{session: session, first: l.connection}, nil
}
