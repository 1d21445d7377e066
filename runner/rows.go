package runner

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/files"
	"github.com/quern-dev/quern/runner/warehouse"
)

// Query runs one statement on a connection. An empty name is the warehouse.
func (r *Runner) Query(ctx context.Context, connection, sql string, read func([]types.Column, types.Stream) error) (err error) {
	defer r.hideSecrets(&err)
	w := r.newWorld(ctx)
	defer w.close()
	w.writes = func(string) bool { return true }
	c, err := w.connect(cmp.Or(connection, spec.DefaultConnection))
	if err != nil {
		return asMistakes(err)
	}
	return c.session.Query(ctx, sql, read)
}

// Access is what a reader may see.
type Access = compiler.Reader

// RowsRequest says which stored rows of a dataset to read.
type RowsRequest struct {
	// Limit is 0 for all rows. With a limit, the order is total, so that pages fit together.
	Limit, Offset int64
	// Reader is nil for the project's own users. Otherwise row_security and secure_as apply; the list of datasets is the caller's to check.
	Reader *Access
	// Labels, if set, is given each column's label before the rows are read.
	Labels func(column string, label spec.Label)
}

// Rows reads a dataset's stored rows, with only its current fields.
func (r *Runner) Rows(ctx context.Context, dataset *spec.Dataset, request RowsRequest, read func([]types.Column, types.Stream) error) (err error) {
	defer r.hideSecrets(&err)
	w := r.sandbox(ctx)
	defer w.close()
	w.reuses = true
	graph := w.graph()
	c := compiler.New(graph, w, compiler.Options{Purpose: compiler.Describing, Now: time.Now()})
	sql, columns, err := c.Stored(dataset, request.Reader, request.Limit, request.Offset)
	switch {
	case errors.Is(err, compiler.ErrNotBuilt):
		return classed(ErrNotBuilt, "%s has not been built yet; run it first", dataset.ID())
	case errors.Is(err, compiler.ErrWithheld):
		return classed(ErrForbidden, "%v", err)
	case err != nil:
		return w.verdictOn(dataset, graph, c, err)
	}
	for i := 0; request.Labels != nil && i < len(columns); i++ {
		request.Labels(columns[i].Name, c.Label(dataset, columns[i].Name))
	}
	return w.connections[dataset.Space.Connection.Value].session.Query(ctx, sql, func(described []types.Column, rows types.Stream) error {
		columns = typed(described, columns)
		return read(columns, func(yield func(types.Row, error) bool) {
			for row, err := range rows {
				if canonical(columns, row); !yield(row, err) {
					return
				}
			}
		})
	})
}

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
	w := r.newWorld(ctx)
	defer w.close()
	w.writes = func(name string) bool { return name == dataset.Space.Connection.Value }
	c, err := w.connect(dataset.Space.Connection.Value)
	if err != nil {
		return 0, asMistakes(err)
	}
	table, err := c.pushTable(dataset)
	if err = firstError(err, c.session.Begin(ctx)); err != nil {
		return 0, err
	}
	count, err := c.session.Load(ctx, warehouse.Destination{Name: table.Name, Columns: table.Columns}, posted.Stream())
	if err != nil {
		return 0, err
	}
	return count, c.session.Commit(context.WithoutCancel(ctx))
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

func (c *connection) makePushTable(dataset *spec.Dataset) (*types.Table, error) {
	compiling := compiler.New(c.world.graph(), c.world, compiler.Options{Purpose: compiler.Running, Now: time.Now()})
	table, p, err := compiling.PushTable(dataset)
	if err != nil {
		return nil, c.world.verdict(compiling, err)
	} else if p.Landings == nil {
		return table, nil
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
