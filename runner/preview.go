package runner

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
)

// PreviewRequest says which rows of a dataset to show.
type PreviewRequest struct {
	Limit int64
	// Step stops after that many steps, so that 0 is the source. It is nil for all.
	Step *int
	// Input is a file of rows that takes the place of the from source.
	Input string
}

// Preview is a dataset's first rows.
type Preview struct {
	types.Result
	// More is true when there are rows past the limit.
	More             bool
	Errors, Rejected int64
	Samples          []catalog.RecordError
	SQL              string
	Elapsed          time.Duration
}

// Preview works out rows and writes nothing lasting.
func (r *Runner) Preview(ctx context.Context, dataset *spec.Dataset, request PreviewRequest) (_ *Preview, err error) {
	defer r.hideSecrets(&err)
	if request.Step != nil && (*request.Step < 0 || *request.Step > len(dataset.Steps)) {
		return nil, classed(ErrInvalid, "%s has no such step: choose from 0, its source, to %d", dataset.ID(), len(dataset.Steps))
	}
	start, w := time.Now(), r.sandbox(ctx)
	defer w.close()
	w.reuses = true
	graph := w.graph()
	c := compiler.New(graph, w, compiler.Options{Purpose: compiler.Exploring, Now: start})
	queries, err := c.Preview(dataset, compiler.PreviewOptions{Limit: max(request.Limit, 0) + 1, Step: request.Step, Input: request.Input})
	if err = w.verdictOn(dataset, graph, c, err); err != nil {
		return nil, err
	}
	x := newExecutor(w.connections[dataset.Space.Connection.Value])
	// The transaction is never committed, so not even native SQL can leave a trace.
	if err := x.session.Begin(ctx); err != nil {
		return nil, err
	}
	if err := x.firstFailure(queries.Errors); errors.As(err, new(verdictError)) {
		return nil, classed(ErrFailed, "%v", err)
	} else if err != nil {
		return nil, err
	}
	result, err := collect(ctx, x.session, queries.SQL)
	if err != nil {
		return nil, err
	}
	preview := &Preview{
		Result: types.Result{Columns: typed(result.Columns, queries.Columns), Rows: result.Rows}, SQL: queries.SQL, Samples: x.samples,
		Errors: x.count(plan.RecordErrors), Rejected: x.count(plan.Rejected), More: int64(len(result.Rows)) > request.Limit,
	}
	preview.Rows = preview.Rows[:min(int64(len(preview.Rows)), max(request.Limit, 0))]
	for _, row := range preview.Rows {
		canonical(preview.Columns, row)
	}
	preview.Elapsed = time.Since(start)
	return preview, nil
}

// verdictOn is verdict for work on one dataset, which a cycle through it also stops.
func (w *world) verdictOn(dataset *spec.Dataset, graph *compiler.Graph, c *compiler.Compiler, err error) error {
	if err == nil {
		return nil
	}
	_, cycles := graph.Order([]*spec.Dataset{dataset})
	return w.verdict(c, err, cycles...)
}

// typed gives a result's columns the compiler's names and types, which not every driver can tell.
func typed(described, known []types.Column) []types.Column {
	columns := slices.Clone(known)
	for i := range columns {
		if columns[i].Type.Kind == types.Null {
			columns[i].Type = described[i].Type
		}
	}
	return columns
}

// canonical mends the cells whose type the engine stores as another.
func canonical(columns []types.Column, row types.Row) {
	for i, cell := range row {
		switch kind := columns[i].Type.Kind; {
		case !cell.Valid:
		case kind == types.Boolean && (cell.Text == "0" || cell.Text == "1"):
			row[i].Text = strconv.FormatBool(cell.Text == "1")
		case kind == types.TimestampTZ && len(cell.Text) >= len("2006-01-02 15:04:05") && cell.Text[len(cell.Text)-len("+00:00")] != '+':
			row[i].Text += "+00:00"
		}
	}
}
