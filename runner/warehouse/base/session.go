// Package base is what every engine's session shares: addresses, transactions, error classes,
// canonical text, introspection and locks. An engine supplies a Conn and the facts in Engine.
package base

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/quern-dev/quern/compiler/sqlsyntax"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/lock"
	"github.com/quern-dev/quern/runner/warehouse"
)

// ConnectTimeout bounds connecting, unless the URL sets its own.
const ConnectTimeout = 15 * time.Second

// LockTimeout returns how long a statement may wait for someone else's lock.
func LockTimeout(config warehouse.Config) time.Duration {
	return cmp.Or(config.LockTimeout, warehouse.DefaultLockTimeout)
}

// Seconds rounds a duration up to whole seconds.
func Seconds(d time.Duration) int64 { return int64((d + time.Second - 1) / time.Second) }

// Conn is one connection. Its errors are the driver's own.
type Conn interface {
	Exec(ctx context.Context, sql string) (int64, error)
	Open(ctx context.Context, sql string) (Cursor, error)
	Close() error
}

// Cursor is an open result.
type Cursor interface {
	Columns() []types.Column
	// Next returns the next row, or nil after the last.
	Next() (types.Row, error)
	// Close ends the statement. With abandon set, the rest of its work need not be done.
	Close(abandon bool) error
}

// Engine holds what differs between engines.
type Engine struct {
	// Classify wraps a driver's error in its class, if it has one.
	Classify func(error) error
	// Begin, Commit and Rollback default to those words.
	Begin, Commit, Rollback string
	// Probe is a statement that fails in an aborted transaction. It defaults to SELECT 1.
	Probe string
	// Ended reports whether the server is done with this session after its connection was lost. It may be nil.
	Ended func(context.Context) (bool, error)
	// Lock returns a query that takes locks in order until one is refused, and gives the number taken.
	// Unlock returns a statement that frees them.
	Lock, Unlock func(names []string) string
	// Locker is for an engine without such statements.
	Locker lock.Locker
	// Grammar divides users' own SQL into tokens.
	Grammar sqlsyntax.Grammar
	// AnswersWrites is true where a statement without a result still gives a row, with a count or a status.
	AnswersWrites bool
	// RefuseWrites keeps back callers' statements that might write. It is for a read-only session on an engine
	// that has no such mode.
	RefuseWrites bool
}

// Session implements the parts of warehouse.Session that are the same everywhere.
type Session struct {
	// Info is what Server returns.
	Info types.Server

	conn          Conn
	engine        Engine
	inTransaction bool
	// failure is why the open transaction can no longer commit.
	failure error
	// broken is why a rollback was not confirmed. A later statement could still join that transaction.
	broken   error
	schemaOf func(lock string) (string, error)
	closed   bool
}

// NewSession takes over a connection.
func NewSession(conn Conn, engine Engine) *Session {
	engine.Begin = cmp.Or(engine.Begin, "BEGIN")
	engine.Commit = cmp.Or(engine.Commit, "COMMIT")
	engine.Rollback = cmp.Or(engine.Rollback, "ROLLBACK")
	engine.Probe = cmp.Or(engine.Probe, "SELECT 1")
	s := &Session{conn: conn, engine: engine}
	s.schemaOf = func(string) (string, error) { return s.Info.Schema, nil }
	if engine.Locker == nil {
		s.engine.Locker = s.serverLocks()
	}
	return s
}

// InTransaction reports whether a transaction is open.
func (s *Session) InTransaction() bool { return s.inTransaction }

// Server describes the database.
func (s *Session) Server() types.Server { return s.Info }

// Retag does nothing, for an engine whose tag is fixed when it connects.
func (s *Session) Retag(context.Context, string) error { return nil }

// ChangeCounter is 0, for a database that anyone may change at any time.
func (s *Session) ChangeCounter() uint64 { return 0 }

// CheckCapacity finds no shortage, for an engine that sets no fixed limit on a transaction.
func (s *Session) CheckCapacity(warehouse.TransactionSize) *warehouse.Shortage { return nil }

// Exec runs one statement.
func (s *Session) Exec(ctx context.Context, sql string) (int64, error) {
	if s.engine.RefuseWrites {
		return 0, errReadOnly
	}
	return s.write(ctx, func() (int64, error) { return s.conn.Exec(ctx, sql) })
}

// screen keeps a read-only session from sending a write that a user has put into the SQL of a source or a field.
func (s *Session) screen(sql string) error {
	if !s.engine.RefuseWrites {
		return nil
	}
	return refuseWrites(sql, s.engine.Grammar)
}

// write dooms the open transaction when work fails, since engines differ in how much of it survives.
func (s *Session) write(ctx context.Context, work func() (int64, error)) (rows int64, err error) {
	err = s.Ready(ctx)
	if err == nil {
		rows, err = work()
		err = s.classify(ctx, err)
	}
	if err != nil {
		s.doom(err)
		return 0, err
	}
	return rows, nil
}

// Ready says why the session cannot run a statement now, if it cannot.
func (s *Session) Ready(ctx context.Context) error {
	switch {
	case s.closed:
		return fmt.Errorf("%w: the session is closed", warehouse.ErrDisconnected)
	case s.broken != nil:
		return s.broken
	case ctx.Err() != nil:
		return cancellation(ctx)
	case s.failure != nil:
		return fmt.Errorf("the transaction has already failed: %w", s.failure)
	}
	return nil
}

func (s *Session) doom(err error) {
	if s.inTransaction && s.failure == nil {
		s.failure = err
	}
}

// Query runs one statement and hands its rows to read.
func (s *Session) Query(ctx context.Context, sql string, read func([]types.Column, types.Stream) error) error {
	if err := s.screen(sql); err != nil {
		return err
	}
	return s.query(ctx, sql, true, read)
}

// Run runs a user's own statement. Only its words can tell whether it may be stopped when its reader does.
func (s *Session) Run(ctx context.Context, sql string, read func([]types.Column, types.Stream) error) error {
	if err := s.screen(sql); err != nil {
		return err
	}
	if !s.engine.AnswersWrites || !hasNoResult(sql, s.engine.Grammar) {
		return s.query(ctx, sql, onlyReads(sql, s.engine.Grammar), read)
	}
	if _, err := s.Exec(ctx, sql); err != nil {
		return err
	}
	return read(nil, types.Result{}.Stream())
}

// query lets the statement run to its end after its reader has stopped, unless it may abandon it.
func (s *Session) query(ctx context.Context, sql string, mayAbandon bool, read func([]types.Column, types.Stream) error) (err error) {
	if err := s.Ready(ctx); err != nil {
		return err
	}
	cursor, err := s.conn.Open(ctx, sql)
	if err != nil {
		return s.readFailed(ctx, s.classify(ctx, err))
	}
	var failure error
	finished := false
	defer func() {
		closeErr := cursor.Close(!finished && !s.inTransaction && mayAbandon)
		failure = cmp.Or(failure, s.classify(ctx, closeErr))
		if failure != nil {
			err = cmp.Or(err, s.readFailed(ctx, failure))
		}
	}()
	return read(cursor.Columns(), func(yield func(types.Row, error) bool) {
		for !finished {
			row, err := cursor.Next()
			err = cmp.Or(err, ctx.Err())
			if err != nil {
				failure = s.classify(ctx, err)
				yield(nil, failure)
				return
			}
			finished = row == nil
			if finished || !yield(row, nil) {
				return
			}
		}
	})
}

// readFailed lets the open transaction live on only after a mistake that the engine itself survives.
func (s *Session) readFailed(ctx context.Context, err error) error {
	if !s.inTransaction {
		return err
	}
	if !errors.Is(err, warehouse.ErrStatement) {
		s.doom(err)
	} else if _, probeErr := s.conn.Exec(ctx, s.engine.Probe); probeErr != nil {
		s.doom(err)
	}
	return err
}

// Each calls visit with every row of a query.
func (s *Session) Each(ctx context.Context, sql string, visit func(types.Row)) error {
	return s.query(ctx, sql, true, func(_ []types.Column, rows types.Stream) error {
		for row, err := range rows {
			if err != nil {
				return err
			}
			visit(row)
		}
		return nil
	})
}

// Texts returns every cell of a query, row after row.
func (s *Session) Texts(ctx context.Context, sql string) ([]string, error) {
	var texts []string
	err := s.Each(ctx, sql, func(row types.Row) {
		for _, cell := range row {
			texts = append(texts, cell.Text)
		}
	})
	if err != nil {
		return nil, err
	}
	return texts, nil
}

// One returns the cells of a query that gives exactly one row.
func (s *Session) One(ctx context.Context, sql string, cells int) ([]string, error) {
	texts, err := s.Texts(ctx, sql)
	if err == nil && len(texts) != cells {
		return nil, fmt.Errorf("the server answered with %d values in place of %d", len(texts), cells)
	}
	return texts, err
}

// ColumnsOf runs a query for its columns alone.
func (s *Session) ColumnsOf(ctx context.Context, sql string) ([]types.Column, error) {
	var columns []types.Column
	err := s.query(ctx, sql, true, func(found []types.Column, _ types.Stream) error {
		columns = found
		return nil
	})
	return columns, err
}

// Close rolls back, and frees the locks before it returns.
func (s *Session) Close() error {
	if s.closed {
		return nil
	}
	ctx := context.Background()
	err := errors.Join(s.Rollback(ctx), s.engine.Locker.Release(ctx))
	s.closed = true
	return errors.Join(err, unlessDisconnected(s.classify(ctx, s.conn.Close())))
}

func unlessDisconnected(err error) error {
	if errors.Is(err, warehouse.ErrDisconnected) {
		return nil
	}
	return err
}

// Version reads the first two numbers of a version such as 10.11.19-MariaDB.
func Version(text string) (major, minor int) {
	_, _ = fmt.Sscanf(strings.TrimPrefix(text, "v"), "%d.%d", &major, &minor) // a beta has no minor number
	return major, minor
}
