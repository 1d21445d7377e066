// Package warehouse is the driver side of each engine: connecting, introspection, locks and bulk loading.
// The runner knows only the interfaces here; each engine's folder implements them.
package warehouse

import (
	"context"
	"errors"
	"time"

	"github.com/quern-dev/quern/dialects/types"
)

// Errors that the runner acts on. Sessions wrap them, keeping the engine's own message.
var (
	// ErrAddress means that the connection's URL is invalid.
	ErrAddress = errors.New("invalid connection URL")
	// ErrBusy means that another run holds a lock, or another process holds an embedded database.
	ErrBusy = errors.New("held by another run")
	// ErrStillLocked means that closing a session did not free its locks, which now last until they expire.
	ErrStillLocked = errors.New("the run's locks could not be released")
	// ErrDeadlock means that the transaction lost to another, in a deadlock or a conflict, so that running it again may succeed.
	ErrDeadlock = errors.New("deadlock or conflict")
	// ErrLockTimeout means that a statement waited too long for someone else's lock.
	ErrLockTimeout = errors.New("timed out waiting for a lock")
	// ErrStatement means that the server understood a statement and found it invalid: its syntax, a name or a type.
	ErrStatement = errors.New("invalid statement")
	// ErrRepeated means that a unique index could not be made, because two rows have the same key.
	ErrRepeated = errors.New("repeated key")
	// ErrDisconnected means that the connection was lost, so the outcome of the last statement is unknown.
	ErrDisconnected = errors.New("connection lost")
)

// DefaultLockTimeout is how long a statement waits for someone else's lock, unless Config says.
const DefaultLockTimeout = time.Minute

// Config says what to connect to and how.
type Config struct {
	// URL has its variables filled in. Its password may hold any character, encoded or not.
	URL string
	// Dir is where a relative path starts.
	Dir string
	// ReadOnly sessions never change the database. An embedded one that does not exist is opened empty, not created.
	// They may still make temporary tables where the engine lets a read-only session do so.
	ReadOnly bool
	// DryRun sessions commit nothing. An embedded database that does not exist is opened empty for them too.
	DryRun bool
	// KeepOpen is for the sessions of a long-lived process. An embedded database stays open for a moment after one closes,
	// and a new one fails with ErrBusy while another process waits for the database.
	KeepOpen bool
	// Tag names the work in the server's activity list.
	Tag string
	// LockTimeout bounds a statement's wait for someone else's lock. Zero is DefaultLockTimeout.
	LockTimeout time.Duration
}

// Connector opens a session. It fails with ErrAddress for a bad URL, and at once with ErrBusy
// when another process holds an embedded database. No error holds a secret.
type Connector func(ctx context.Context, config Config) (Session, error)

// Session is one pinned connection, for one goroutine. It works in UTC, at READ COMMITTED or the nearest
// level, and in the engine's strictest mode. Cancelling a context stops the statement on the server;
// Rollback and Close work afterwards.
type Session interface {
	Server() types.Server
	// Retag replaces Config.Tag, where the engine allows that. It is called outside transactions.
	Retag(ctx context.Context, tag string) error
	// CheckCapacity returns nil unless one transaction of that size would use up something that the server's other sessions need too.
	CheckCapacity(size TransactionSize) *Shortage
	// ChangeCounter is the same at two times only if nothing but Load has changed the database in between. It is 0 where the engine cannot tell.
	ChangeCounter() uint64

	// Exec runs one statement that writes, and returns the rows that it wrote. That goes for CREATE TABLE AS too, if the dialect uses it.
	Exec(ctx context.Context, sql string) (rows int64, err error)
	// Query runs one statement that only reads, and hands its columns and rows to read, which may stop early.
	Query(ctx context.Context, sql string, read func([]types.Column, types.Stream) error) error
	// Run is Query for a user's own statement, whose kind nobody has given. One without a result has no columns.
	Run(ctx context.Context, sql string, read func([]types.Column, types.Stream) error) error
	// Describe returns the columns of a query without running it.
	Describe(ctx context.Context, sql string) ([]types.Column, error)
	// Load appends rows to a table by the engine's bulk path, inside any open transaction.
	// Every value arrives exactly or the load fails.
	Load(ctx context.Context, table Destination, rows types.Stream) (int64, error)

	// Schemas lists the schemas, and Tables everything readable in one of them, in a fixed number of round trips.
	// Names match exactly, and each table's Name.Schema is the one asked for. A failed look-up is an error, never an empty list.
	Schemas(ctx context.Context) ([]string, error)
	Tables(ctx context.Context, schema string) ([]types.Table, error)

	Begin(ctx context.Context) error
	// Commit fails if the transaction did not commit, whatever the engine reports.
	Commit(ctx context.Context) error
	Rollback(ctx context.Context) error

	// TryLock takes all the named locks or none, without waiting: it fails with ErrBusy, naming a lock that is held.
	// Locks cover all the schemas that the session reaches, outlast transactions and end with the session,
	// even if its process is killed. It is called outside transactions.
	TryLock(ctx context.Context, names []string) error
	// PlaceLocks gives the exact name of the schema that each later lock is about. An engine whose locks are rows
	// keeps them there, so that they bind every connection that writes there. Other engines never call schemaOf.
	PlaceLocks(schemaOf func(lock string) (string, error))

	// Close rolls back any open transaction and frees the session's locks and temporary tables.
	Close() error
}

// TransactionSize counts what one transaction would work on.
type TransactionSize struct {
	// Tables are all that it reads or writes, and Indexes those that the targets declare.
	Tables, Indexes int
	// Of the Datasets, Transitory ones are dropped at the end, and Keyed ones are lasting and compared by their key.
	Datasets, Transitory, Keyed int
}

// Shortage is a limit of the server's that a transaction would pass.
type Shortage struct {
	// Resource is a plural noun, and Setting is what raises the limit.
	Resource, Setting string
	Needed, Available int
}

// Definer is a session that must be told which statements are DDL.
type Definer interface {
	// Define is Exec for DDL. The table is zero for a statement about anything else.
	Define(ctx context.Context, sql string, table types.TableName) error
}

// DatabaseReader is a session whose queries can read the server's other databases.
type DatabaseReader interface {
	// TablesIn is Tables for a schema of another database. It matches both names as the engine would unquoted ones,
	// and gives each table its exact Database and Schema. A database or schema that does not exist has no tables.
	TablesIn(ctx context.Context, database, schema string) ([]types.Table, error)
}

// Destination is a table to bulk load. The rows have one cell for each of Columns.
type Destination struct {
	Name      types.TableName
	Temporary bool
	Columns   []types.Column
}
