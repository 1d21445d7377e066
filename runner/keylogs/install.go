// Package keylogs installs, empties, finds and removes the key logs of sources with sync: triggers, and removes the guards that came with them.
// It does so outside any run's transaction, so that a source is locked only for a moment.
package keylogs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/commit"
	"github.com/quern-dev/quern/runner/connect"
	"github.com/quern-dev/quern/runner/execute"
	"github.com/quern-dev/quern/runner/fault"
	"github.com/quern-dev/quern/runner/lock"
	"github.com/quern-dev/quern/runner/state"
	"github.com/quern-dev/quern/runner/warehouse"
	"github.com/quern-dev/quern/runner/workspace"
)

// lockTimeout is short because the source's own users queue behind DDL that waits for it.
const lockTimeout = 2 * time.Second

// Installer installs the logs that the datasets of one connection ask for.
type Installer struct {
	Workspace *workspace.Workspace
	// Warehouse is the datasets' connection. It has no open transaction.
	Warehouse *connect.Connection
	Log       execute.Log
}

// Install records the logs, and installs or repairs those that are not in place.
// It returns a note for each that it cannot install. The dataset's rows are right without it.
func (i Installer) Install(ctx context.Context, logs []plan.KeyLog) (notes []string, _ error) {
	for _, log := range logs {
		var note string
		found, err := statusOf(ctx, i.Workspace, i.Warehouse.Name, log)
		switch {
		case err != nil:
		case found.obstacle != "" && found.installed: // the log's token cannot show this obstacle, so the log must go
			note, err = found.describe(log), define(ctx, i.Workspace, found.connection.Name, logOf(log.Record), log.Remove, i.Log)
			forgetTriggers(found.connection)
		case found.obstacle != "":
			note = found.describe(log)
		case !found.installed:
			note, err = i.install(ctx, log, found.connection)
		case !log.Recorded:
			err = i.record(ctx, log.Record)
		}
		if err != nil {
			return nil, fault.Wrap("put triggers on "+sourceOf(log.Record), err)
		}
		if note != "" {
			notes = append(notes, note)
		}
	}
	return notes, nil
}

// forgetTriggers has a connection read its schemas afresh, even those that the run does not write.
func forgetTriggers(source *connect.Connection) {
	source.ForgetSchemas()
	source.ForgetEarlierReads()
}

// install writes the record first, so that a killed run leaves no trigger that cannot be found.
func (i Installer) install(ctx context.Context, log plan.KeyLog, source *connect.Connection) (note string, err error) {
	if err := i.record(ctx, log.Record); err != nil {
		return "", err
	}
	refusal := define(ctx, i.Workspace, source.Name, logOf(log.Record), log.Install, i.Log)
	switch {
	case refusal == nil:
		forgetTriggers(source)
		return "", nil
	case ctx.Err() != nil, errors.Is(refusal, warehouse.ErrDisconnected):
		return "", refusal
	case fault.IsTransient(refusal), errors.Is(refusal, warehouse.ErrBusy):
		return sourceOf(log.Record) + " is too busy to get its triggers now; the next run tries again", nil
	}
	// Where DDL cannot roll back, a part may have been made. The record stays unless that has gone.
	if define(ctx, i.Workspace, source.Name, logOf(log.Record), log.Remove, i.Log) == nil {
		err = save(ctx, i.Workspace, i.Warehouse, state.Changes{Forgotten: []*plan.Record{log.Record}})
	}
	return fmt.Sprintf("%s gets no triggers, which need %s: %v", sourceOf(log.Record), log.Rights, refusal), err
}

func (i Installer) record(ctx context.Context, record *plan.Record) error {
	defer i.Warehouse.ForgetSchemas()
	protocol := commit.For(i.Warehouse.Dialect, commit.Run{Creating: i.Workspace.Shared.Creating, Log: i.Log})
	if err := protocol.CreateMissing(ctx, i.Workspace.Session(i.Warehouse), []string{record.Table.Schema}); err != nil {
		return err
	}
	return save(ctx, i.Workspace, i.Warehouse, state.Changes{Saved: []*plan.Record{record}})
}

func save(ctx context.Context, w *workspace.Workspace, c *connect.Connection, changes state.Changes) error {
	statements, err := changes.Statements(c.Dialect)
	if err != nil {
		return err
	}
	return together(ctx, c.Session, func() error { return w.Executor(c).Run(ctx, statements) })
}

// define sends statements about a log or a guarded table, under its lock, on a session of its own, which may write even where the connection is only a source.
func define(ctx context.Context, w *workspace.Workspace, connection string, table types.TableName, statements []plan.Statement, log execute.Log) error {
	writing := w.Fork(connect.Options{Writes: []string{connection}, LockTimeout: lockTimeout})
	defer writing.Close()
	c, err := writing.Connections.Get(ctx, connection)
	if err != nil {
		return err
	}
	locks := lock.Set{}
	locks.AddTable(table)
	if err := lock.ForKilledRun.While(ctx, func() error { return c.Lock(ctx, locks) }); err != nil {
		return err
	}
	session := writing.Session(c)
	send := func() error { return execute.New(session, session.Exec, log).Run(ctx, statements) }
	if !commit.For(c.Dialect, commit.Run{}).Isolated() {
		return send()
	}
	return together(ctx, c.Session, send)
}

// together does some work in a transaction.
func together(ctx context.Context, session warehouse.Session, work func() error) error {
	if err := session.Begin(ctx); err != nil {
		return err
	}
	if err := work(); err != nil {
		return cmp.Or(err, session.Rollback(context.WithoutCancel(ctx)))
	}
	return session.Commit(ctx)
}

func logOf(record *plan.Record) types.TableName {
	return types.TableName{Schema: record.KeyLog.Schema, Name: record.Table.Name}
}

func sourceOf(record *plan.Record) string {
	if record.KeyLog.Connection == "" {
		return record.KeyLog.Source().String()
	}
	return record.KeyLog.Connection + ":" + record.KeyLog.Source().String()
}
