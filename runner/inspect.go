package runner

import (
	"cmp"
	"context"

	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/inspect"
	"github.com/quern-dev/quern/runner/keylogs"
	"github.com/quern-dev/quern/runner/script"
	"github.com/quern-dev/quern/runner/workspace"
)

// What the calls that only look take and give.
type (
	// Report is what Check finds, beside mistakes.
	Report = inspect.Report
	// Note is something worth knowing about a dataset.
	Note = inspect.Note
	// Orphan is a table that has lost its dataset.
	Orphan = inspect.Orphan
	// StoredTable is a dataset's table as it stands.
	StoredTable = inspect.StoredTable
	// UnusedColumn is a column that no dataset writes any more.
	UnusedColumn = inspect.UnusedColumn
	// UnusedLog is a key log, with its triggers, that no dataset asks for any more.
	UnusedLog = keylogs.Unused
	// UnusedGuard is what noticed outside edits of Quern's tables while some source asked for triggers.
	UnusedGuard = keylogs.UnusedGuard
	// Description is what is known of a dataset.
	Description = inspect.Description
	// ColumnDescription is one of a dataset's columns.
	ColumnDescription = inspect.ColumnDescription
	// Lineage is what a column is computed from, and what is computed from it.
	Lineage = inspect.Lineage
	// PreviewRequest says which rows of a dataset to show.
	PreviewRequest = inspect.PreviewRequest
	// Preview is a dataset's first rows.
	Preview = inspect.Preview
	// RowsRequest says which stored rows of a dataset to read.
	RowsRequest = inspect.RowsRequest
	// Access is what a reader may see.
	Access = compiler.Reader
)

// Check validates the named spaces and datasets, or all, against the real tables. Schedules are validated too.
func (r *Runner) Check(ctx context.Context, names ...string) (_ Report, err error) {
	defer r.hideSecrets(&err)
	return inspect.Check(ctx, r.shared(), names)
}

// Describe describes a dataset. If files have gone bad since the last run, it gives both their mistakes and what that run left.
func (r *Runner) Describe(ctx context.Context, dataset *spec.Dataset) (_ *Description, err error) {
	defer r.hideSecrets(&err)
	return inspect.Describe(ctx, r.shared(), dataset)
}

// Trace follows one of a dataset's columns upstream and downstream.
func (r *Runner) Trace(ctx context.Context, dataset *spec.Dataset, column string) (_ *Lineage, err error) {
	defer r.hideSecrets(&err)
	return inspect.Trace(ctx, r.shared(), dataset, column)
}

// Feeds returns the columns, as space.dataset.column, that are computed from source.column.
func (r *Runner) Feeds(ctx context.Context, column string) (_ []string, err error) {
	defer r.hideSecrets(&err)
	return inspect.Feeds(ctx, r.shared(), column)
}

// Stored gives the columns of a dataset's table and up to limit rows, whatever the state of its definition.
func (r *Runner) Stored(ctx context.Context, dataset *spec.Dataset, limit int64) (_ StoredTable, err error) {
	defer r.hideSecrets(&err)
	return inspect.Stored(ctx, r.shared(), dataset, limit)
}

// Tables lists the tables and views of a schema, or with an empty name of the connection's own.
func (r *Runner) Tables(ctx context.Context, connection, schema string) (_ []types.Table, err error) {
	defer r.hideSecrets(&err)
	return inspect.Tables(ctx, r.shared(), connection, schema)
}

// Preview works out rows and writes nothing lasting.
func (r *Runner) Preview(ctx context.Context, dataset *spec.Dataset, request PreviewRequest) (_ *Preview, err error) {
	defer r.hideSecrets(&err)
	return inspect.PreviewRows(ctx, r.shared(), dataset, request)
}

// Rows reads a dataset's stored rows, with only its current fields.
func (r *Runner) Rows(ctx context.Context, dataset *spec.Dataset, request RowsRequest, read func([]types.Column, types.Stream) error) (err error) {
	defer r.hideSecrets(&err)
	return inspect.Rows(ctx, r.shared(), dataset, request, read)
}

// Select returns the SELECT that gives a dataset's rows. An empty dialect is the connection's own.
func (r *Runner) Select(ctx context.Context, dataset *spec.Dataset, dialect string) (_ string, err error) {
	defer r.hideSecrets(&err)
	return inspect.Select(ctx, r.shared(), dataset, dialect)
}

// Script returns every statement that a request would send now.
func (r *Runner) Script(ctx context.Context, request Request, dialect string) (_ string, err error) {
	defer r.hideSecrets(&err)
	shared := r.shared()
	w := workspace.New(shared, shared.Browsing())
	defer w.Close()
	graph := w.Graph(ctx)
	chosen, err := request.choose(ctx, shared, w)
	if err != nil || len(chosen.Spaces) == 0 {
		return "", cmp.Or(err, r.mistakes.Err())
	}
	return script.Write(ctx, w, graph, chosen, request.compilerOptions(compiler.Scripting, chosen), dialect)
}
