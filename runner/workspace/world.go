package workspace

import (
	"context"
	"fmt"
	"time"

	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/connect"
	"github.com/quern-dev/quern/runner/fault"
	"github.com/quern-dev/quern/runner/warehouse"
)

// world implements compiler.World. The compiler's calls take no context, so it holds that of the Call under way.
type world struct {
	workspace *Workspace
	ctx       context.Context
	// tx, if set, is open on the connection txConnection.
	tx           Transaction
	txConnection string
	// foreign holds the connections that are planned for in another dialect than their own.
	foreign map[string]compiler.Warehouse
	// ahead is nil unless queries have been foreseen.
	ahead *lookahead
}

var (
	_ compiler.FileComparer     = (*world)(nil)
	_ compiler.CollectionSyncer = (*world)(nil)
	_ compiler.DatabaseReader   = (*realWarehouse)(nil)
)

// enter sends one connection's questions through a transaction, until leave is called.
func (w *world) enter(connection string, tx Transaction) (leave func()) {
	w.tx, w.txConnection = tx, connection
	return func() { w.tx = nil }
}

func (w *world) Warehouse(name string) (compiler.Warehouse, error) {
	if foreign := w.foreign[name]; foreign != nil {
		return foreign, nil
	}
	return w.connect(name)
}

// execute sends the statements that a question must wait for.
func (w *world) execute(needed compiler.Prerequisite) error {
	r, err := w.connect(needed.Connection)
	if err != nil {
		return err
	}
	if tx := r.transaction(); tx != nil {
		return tx.Execute(w.ctx, needed.Statements)
	}
	return w.workspace.Executor(r.connection).Run(w.ctx, needed.Statements)
}

func (w *world) connect(name string) (*realWarehouse, error) {
	c, err := w.workspace.Connections.Get(w.ctx, name)
	if err != nil {
		return nil, err
	}
	return &realWarehouse{world: w, connection: c}, nil
}

func (w *world) Files(source *spec.Source) ([]compiler.File, error) {
	return w.workspace.reader().Files(w.ctx, source)
}

func (w *world) Inspect(source *spec.Source, files []compiler.File) ([]types.Column, error) {
	return w.workspace.reader().Inspect(w.ctx, source, files)
}

func (w *world) Locate(source *spec.Source, column, value string) (string, error) {
	return w.workspace.reader().Locate(w.ctx, source, column, value)
}

func (w *world) Contents(source *spec.Source, files []compiler.File) ([]compiler.FileContents, error) {
	return w.workspace.reader().Contents(w.ctx, source, files)
}

func (w *world) Prefixes(source *spec.Source, file compiler.File, lengths []int64) ([]compiler.Prefix, error) {
	return w.workspace.reader().Prefixes(w.ctx, source, file, lengths)
}

func (w *world) Overlap(source *spec.Source, file compiler.File, earlier compiler.StoredRows) (*compiler.Overlap, error) {
	return w.workspace.reader().Overlap(w.ctx, source, file, earlier)
}

func (w *world) Newest(source *spec.Source) (time.Time, error) {
	return w.workspace.reader().Newest(w.ctx, source)
}

func (w *world) Outdated(recent *spec.Source, copied compiler.StoredRows, limit int) (*compiler.Outdated, error) {
	return w.workspace.reader().Outdated(w.ctx, recent, copied, limit)
}

// realWarehouse implements compiler.Warehouse on a connection.
type realWarehouse struct {
	world      *world
	connection *connect.Connection
}

// transaction returns the one that is open on the connection, or nil.
func (r *realWarehouse) transaction() Transaction {
	if r.world.txConnection != r.connection.Name {
		return nil
	}
	return r.world.tx
}

func (r *realWarehouse) Dialect() *dialects.Dialect { return r.connection.Dialect }

func (r *realWarehouse) Schema(name string) (*compiler.Schema, error) {
	schema, err := r.connection.Schema(r.world.ctx, name)
	if err != nil {
		return nil, err
	}
	return &schema.Schema, nil
}

func (r *realWarehouse) SchemaIn(database, name string) (*compiler.Schema, error) {
	reader, reads := r.connection.Session.(warehouse.DatabaseReader)
	if !reads {
		return nil, compiler.Refuse(fmt.Errorf("%s is another database, which %s reads only through a connection of its own", database, r.Dialect().Server.Product))
	}
	tables, err := reader.TablesIn(r.world.ctx, database, name)
	if err != nil {
		return nil, fmt.Errorf("reading schema %s.%s: %w", database, name, err)
	}
	if len(tables) == 0 {
		return &compiler.Schema{Database: database, Name: name}, nil
	}
	return &compiler.Schema{Database: tables[0].Name.Database, Name: tables[0].Name.Schema, Exists: true, Tables: tables}, nil
}

func (r *realWarehouse) Describe(sql string) (_ []types.Column, err error) {
	if tx := r.transaction(); tx != nil {
		sql, err = tx.Redirect(r.world.ctx, sql)
	} else if columns := r.world.ahead.take(r.world.ctx, question{r.connection.Name, sql}); columns != nil {
		return columns, nil
	}
	if err != nil {
		return nil, err
	}
	columns, err := r.connection.Session.Describe(r.world.ctx, sql)
	if err != nil && !fault.IsTransient(err) && r.world.ctx.Err() == nil {
		err = compiler.Refuse(err)
	}
	return columns, err
}

// Ask uses an answer that was found before the run once more, in the run.
func (r *realWarehouse) Ask(statement plan.Statement, tables []types.TableName) (types.Result, error) {
	answers, key := r.world.workspace.answers, question{r.connection.Name, statement.SQL}
	tx := r.transaction()
	if tx == nil {
		result, err := r.connection.Collect(r.world.ctx, statement.SQL)
		if err == nil {
			answers.put(key, result)
		}
		return result, fault.Wrap(statement.Purpose, err)
	}
	if known, found := answers.take(key); found {
		return known, nil
	}
	return tx.Ask(r.world.ctx, statement, tables)
}

func (r *realWarehouse) Snapshot() compiler.Snapshot {
	if tx := r.transaction(); tx != nil {
		return tx.Snapshot()
	}
	return nil
}
