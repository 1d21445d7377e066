package inspect

import (
	"context"
	"time"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/connect"
	"github.com/quern-dev/quern/runner/fault"
	"github.com/quern-dev/quern/runner/workspace"
)

// PreviewRequest says which rows of a dataset to show.
type PreviewRequest struct {
	Limit int64
	// Step stops after that many steps, so that 0 is the source. It is nil for all.
	Step *int
	// Input is a file of rows that takes the place of the from source.
	Input string
	// Where, if set, keeps the rows that meet a condition.
	Where string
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

// PreviewRows works out a dataset's first rows.
func PreviewRows(ctx context.Context, shared workspace.Shared, dataset *spec.Dataset, request PreviewRequest) (*Preview, error) {
	if request.Step != nil && (*request.Step < 0 || *request.Step > len(dataset.Steps)) {
		return nil, fault.New(fault.ErrInvalid, "%s has no such step: choose from 0, its source, to %d", dataset.ID(), len(dataset.Steps))
	}
	start, limit := time.Now(), max(request.Limit, 0)
	w := workspace.New(shared, shared.Browsing())
	defer w.Close()
	c := w.NewCompiler(w.Graph(ctx), compiler.Options{Purpose: compiler.Exploring, Now: start})
	options := compiler.PreviewOptions{Limit: limit + 1, Step: request.Step, Input: request.Input}
	if request.Where != "" {
		options.Where = spec.Argument("where", request.Where)
	}
	queries, err := previewQueries(ctx, c, dataset, options)
	if err != nil {
		return nil, c.FailureOf(dataset, err)
	}
	connection := connectionOf(w, dataset)
	// The transaction is never committed, so not even native SQL can leave a trace.
	if err := connection.Begin(ctx); err != nil {
		return nil, err
	}
	x := w.Executor(connection)
	if err := x.FirstRecordError(ctx, queries.Errors); fault.IsExplained(err) {
		return nil, fault.New(fault.ErrFailed, "%v", err)
	} else if err != nil {
		return nil, err
	}
	result, err := connection.Collect(ctx, queries.SQL)
	if err != nil {
		return nil, err
	}
	preview := &Preview{
		Result: types.Result{Columns: connect.WithKnownTypes(result.Columns, queries.Columns), Rows: result.Rows[:min(int64(len(result.Rows)), limit)]},
		More:   int64(len(result.Rows)) > request.Limit, SQL: queries.SQL,
		Errors: x.Count(plan.RecordErrors), Rejected: x.Count(plan.Rejected), Samples: x.Samples(shared.Redactor),
	}
	for _, row := range preview.Rows {
		connect.Normalize(preview.Columns, row)
	}
	preview.Elapsed = time.Since(start)
	return preview, nil
}

func previewQueries(ctx context.Context, c *workspace.Compiler, dataset *spec.Dataset, options compiler.PreviewOptions) (*compiler.Preview, error) {
	return workspace.Call(ctx, c, func(c *compiler.Compiler) (*compiler.Preview, error) { return c.Preview(dataset, options) })
}
