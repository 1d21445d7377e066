package runner

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/files"
	"github.com/quern-dev/quern/runner/warehouse"
)

// Push stores a JSON array of rows in a dataset's push source, all or none. Bad rows give ErrInvalid.
func (r *Runner) Push(ctx context.Context, dataset *spec.Dataset, body io.Reader) (_ int64, err error) {
	defer r.hideSecrets(&err)
	var declared []types.Column
	for source := range dataset.Sources() {
		for _, column := range source.Push {
			declared = append(declared, types.Column{Name: column.Name.Value, Type: column.Type})
		}
	}
	if declared == nil {
		return 0, classed(ErrInvalid, "%s has no push source", dataset.ID())
	}
	var posted types.Result
	if err := posted.Collect(declared, files.ObjectRows(declared, body)); err != nil {
		return 0, errors.Join(classed(ErrInvalid, "nothing was stored"), err)
	}
	// Not every engine can store it, and a client must know not to send the rows again.
	holdsNUL := func(cell types.Value) bool { return strings.ContainsRune(cell.Text, 0) }
	if i := slices.IndexFunc(posted.Rows, func(row types.Row) bool { return slices.ContainsFunc(row, holdsNUL) }); i >= 0 {
		return 0, classed(ErrInvalid, "nothing was stored\nrow %d: a text holds a NUL character", i+1)
	}
	w := r.newWorld(ctx)
	defer w.close()
	w.writes = func(name string) bool { return name == dataset.Space.Connection.Value }
	c, err := w.connect(dataset.Space.Connection.Value)
	if err != nil {
		return 0, asMistakes(err)
	}
	// A recent read of the schema will do while it shows the table ready, and the engine agrees.
	w.reuses = true
	table, p, err := c.planPushTable(dataset)
	if w.reuses = false; err != nil || p.Landings != nil || c.loadUncommitted(table, posted) != nil {
		c.forget()
		if table, err = c.pushTable(dataset); err != nil {
			return 0, err
		}
		r.recent.Clear()
		if err := c.loadUncommitted(table, posted); err != nil {
			return 0, err
		}
	}
	return int64(len(posted.Rows)), c.session.Commit(context.WithoutCancel(ctx))
}

// loadUncommitted leaves all the rows in an open transaction, or none and no transaction.
func (c *connection) loadUncommitted(table *types.Table, posted types.Result) error {
	ctx := c.world.ctx
	if err := c.session.Begin(ctx); err != nil {
		return err
	}
	if _, err := c.session.Load(ctx, warehouse.Destination{Name: table.Name, Columns: table.Columns}, posted.Stream()); err != nil {
		return errors.Join(err, c.session.Rollback(ctx))
	}
	return nil
}

// pushTable makes sure that the table for a dataset's pushed rows exists, with every declared column.
// No run makes it inside its transaction, whose rollback would take acknowledged rows with it.
func (c *connection) pushTable(dataset *spec.Dataset) (*types.Table, error) {
	table, err := c.makePushTable(dataset)
	if c.forget(); err != nil && c.world.ctx.Err() == nil { // another request may have been making it too
		defer c.forget()
		return c.makePushTable(dataset)
	}
	return table, err
}

func (c *connection) planPushTable(dataset *spec.Dataset) (*types.Table, *plan.Dataset, error) {
	compiling := compiler.New(c.world.graph(), c.world, compiler.Options{Purpose: compiler.Running, Now: time.Now()})
	table, p, err := compiling.PushTable(dataset)
	if err != nil {
		err = c.world.verdict(compiling, err)
	}
	return table, p, err
}

func (c *connection) makePushTable(dataset *spec.Dataset) (*types.Table, error) {
	table, p, err := c.planPushTable(dataset)
	if err != nil || p.Landings == nil {
		return table, err
	}
	x := newExecutor(c)
	if err := c.provide(x, []string{table.Name.Schema}); err != nil {
		return nil, err
	}
	state, err := load.SaveRecords(c.dialect, p.Records, nil)
	c.world.preparing.Lock()
	defer c.world.preparing.Unlock()
	return table, firstError(err, x.execute(append(p.Landings, state...)))
}
