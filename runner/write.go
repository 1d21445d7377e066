package runner

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/connect"
	"github.com/quern-dev/quern/runner/fault"
	"github.com/quern-dev/quern/runner/keylogs"
	"github.com/quern-dev/quern/runner/lock"
	"github.com/quern-dev/quern/runner/push"
	"github.com/quern-dev/quern/runner/state"
	"github.com/quern-dev/quern/runner/workspace"
)

// Query runs one statement on a connection. An empty name is the warehouse.
func (r *Runner) Query(ctx context.Context, connection, sql string, read func([]types.Column, types.Stream) error) (err error) {
	defer r.hideSecrets(&err)
	connection = cmp.Or(connection, spec.DefaultConnection)
	w := workspace.New(r.shared(), connect.Options{Writes: []string{connection}})
	defer w.Close()
	c, err := w.Connections.Get(ctx, connection)
	if err != nil {
		return fault.AsMistakes(err)
	}
	return c.Session.Run(ctx, sql, read)
}

// Push stores a JSON array of rows in a dataset's push source, all or none. Bad rows give ErrInvalid.
func (r *Runner) Push(ctx context.Context, dataset *spec.Dataset, body io.Reader) (_ int64, err error) {
	defer r.hideSecrets(&err)
	return push.Store(ctx, r.shared(), dataset, body)
}

// Drop drops orphans that Check found. Nothing cascades: one that something depends on stays, and fails the call.
func (r *Runner) Drop(ctx context.Context, orphans []Orphan) (err error) {
	defer r.hideSecrets(&err)
	w := writingEverywhere(r.shared())
	defer w.Close()
	type drop struct {
		Orphan
		view bool
	}
	var drops []drop
	for _, orphan := range orphans {
		_, table, err := lockTable(ctx, w, orphan.Connection, orphan.Table)
		if err != nil {
			return err
		}
		if table.View { // it may read one of the tables, so it goes first
			drops = slices.Insert(drops, 0, drop{orphan, true})
		} else {
			drops = append(drops, drop{orphan, false})
		}
	}
	for _, d := range drops {
		c, table := w.Connections.Opened(d.Connection), tree.Table{Name: d.Table}
		statement := plan.Statement{Purpose: "drop " + d.Table.String(), SQL: c.Dialect.Drop(table)}
		if d.view {
			statement.SQL = c.Dialect.OnTable(c.Dialect.DropView, table)
		}
		forget, err := state.Changes{Forgotten: []*plan.Record{{Table: d.Table, Dataset: d.Owner}}}.Statements(c.Dialect)
		if err != nil {
			return err
		}
		if err := w.Executor(c).Run(ctx, append([]plan.Statement{statement}, forget...)); err != nil {
			return err
		}
	}
	return nil
}

// DropColumns drops columns that Check found unused. One that a view or someone's index depends on stays, and fails the call.
func (r *Runner) DropColumns(ctx context.Context, columns []UnusedColumn) (err error) {
	defer r.hideSecrets(&err)
	w := writingEverywhere(r.shared())
	defer w.Close()
	for _, column := range columns {
		c, table, err := lockTable(ctx, w, column.Connection, column.Table)
		if err != nil {
			return err
		}
		at := load.FindColumn(table.Columns, column.Name)
		if at < 0 {
			continue
		}
		for _, index := range table.Indexes {
			if !plan.IsOwnName(index.Name) && slices.Contains(index.Columns, column.Name) {
				return fault.New(ErrInvalid, "%s stays, because the index %s depends on it", column, index.Name)
			}
		}
		statements := append(load.DropBlockingIndexes(c.Dialect, &table, column.Name), load.DropColumn(c.Dialect, table.Name, table.Columns[at]))
		if err := w.Executor(c).Run(ctx, statements); err != nil {
			return err
		}
	}
	return nil
}

// DropLogs removes the triggers and key logs that Check found unused. One that cannot be removed does not keep the others.
func (r *Runner) DropLogs(ctx context.Context, logs []UnusedLog) (err error) {
	defer r.hideSecrets(&err)
	w := writingEverywhere(r.shared())
	defer w.Close()
	for _, log := range logs {
		err = errors.Join(err, keylogs.Remove(ctx, w, log))
	}
	return err
}

// DropGuards removes the guards that Check found unused, in its order.
func (r *Runner) DropGuards(ctx context.Context, guards []UnusedGuard) (err error) {
	defer r.hideSecrets(&err)
	w := writingEverywhere(r.shared())
	defer w.Close()
	for _, guard := range guards {
		if err := keylogs.RemoveGuard(ctx, w, guard); err != nil {
			return err
		}
	}
	return nil
}

func writingEverywhere(shared workspace.Shared) *workspace.Workspace {
	return workspace.New(shared, connect.Options{Writes: slices.Collect(maps.Keys(shared.Project.Connections))})
}

// lockTable keeps runs from a table, and returns it. One that has gone has no columns.
func lockTable(ctx context.Context, w *workspace.Workspace, connection string, name types.TableName) (*connect.Connection, types.Table, error) {
	c, err := w.Connections.Get(ctx, connection)
	if err != nil {
		return nil, types.Table{}, err
	}
	locks := lock.Set{}
	locks.AddTable(name)
	if err := c.Lock(ctx, locks); err != nil {
		return nil, types.Table{}, err
	}
	schema, err := c.Schema(ctx, name.Schema)
	if err != nil {
		return nil, types.Table{}, err
	}
	if i := slices.IndexFunc(schema.Tables, func(t types.Table) bool { return t.Name == name }); i >= 0 {
		return c, schema.Tables[i], nil
	}
	return c, types.Table{Name: name}, nil
}
