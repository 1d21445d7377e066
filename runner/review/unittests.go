// Package review is what a team runs on a change before it is merged: unit tests, and the difference between two environments' tables.
// Neither writes anything lasting. The JSON of their results is that of the commands and of the API.
package review

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/connect"
	"github.com/quern-dev/quern/runner/fault"
	"github.com/quern-dev/quern/runner/selection"
	"github.com/quern-dev/quern/runner/workspace"
)

// TestReport is the outcome of some unit tests.
type TestReport struct {
	Passed int          `json:"passed"`
	Failed int          `json:"failed"`
	Tests  []TestResult `json:"tests"`
	// Mistakes are those of the tests that could not be compiled. Each also counts as failed.
	Mistakes diag.List `json:"-"`
}

// TestResult is the outcome of one unit test.
type TestResult struct {
	Dataset string `json:"dataset"`
	Name    string `json:"name"`
	File    string `json:"file"`
	Line    int    `json:"line"`
	Passed  bool   `json:"passed"`
	// Error says why the test gave no rows to compare.
	Error string   `json:"error,omitempty"`
	Notes []string `json:"notes,omitempty"`
	// Columns are those that were compared. Differences has the first of the rows that differ, and Omitted counts the rest.
	Columns     []string        `json:"columns,omitempty"`
	Differences []RowDifference `json:"differences,omitempty"`
	Omitted     int             `json:"omitted,omitempty"`
	Duration    time.Duration   `json:"duration_ns"`
}

// Test runs the unit tests of some datasets.
func Test(ctx context.Context, shared workspace.Shared, criteria selection.Criteria) (*TestReport, error) {
	w := workspace.New(shared, shared.Browsing())
	defer w.Close()
	graph := w.Graph(ctx)
	chosen, err := shared.Selector().Select(ctx, graph, criteria)
	if err != nil {
		return nil, err
	} else if mistakes := slices.Concat(shared.Mistakes, chosen.Mistakes); len(mistakes) > 0 {
		return nil, mistakes.Err()
	}
	c := w.NewCompiler(graph, compiler.Options{Purpose: compiler.Testing, Now: time.Now()})
	report := &TestReport{Tests: []TestResult{}}
	for _, dataset := range chosen.Wanted() {
		for _, test := range dataset.Tests {
			connection, err := w.Connections.Get(ctx, dataset.Space.Connection.Value)
			if err != nil {
				return nil, fault.AsMistakes(err)
			}
			result, start := TestResult{Dataset: dataset.ID(), Name: test.Name.Value, File: test.Name.Pos.File.Path, Line: test.Name.Pos.Line}, time.Now()
			compiled, err := workspace.Call(ctx, c, func(c *compiler.Compiler) (*compiler.Test, error) { return c.Test(dataset, test) })
			if err == nil {
				err = result.run(ctx, w, connection, compiled)
			}
			if ctx.Err() != nil || fault.IsTransient(err) {
				return nil, cmp.Or(ctx.Err(), err)
			} else if err != nil {
				result.Error, report.Mistakes = shared.Redactor.Text(err.Error()), append(report.Mistakes, diag.MistakesIn(err)...)
			}
			if compiled != nil {
				for _, note := range compiled.Notes {
					result.Notes = append(result.Notes, shared.Redactor.Text(note))
				}
			}
			result.Duration = time.Since(start)
			report.add(result)
		}
	}
	return report, nil
}

func (r *TestReport) add(result TestResult) {
	r.Tests = append(r.Tests, result)
	if result.Passed {
		r.Passed++
	} else {
		r.Failed++
	}
}

// run works out a test's rows and compares them. Its transaction is never committed, so not even native SQL can leave a trace.
func (r *TestResult) run(ctx context.Context, w *workspace.Workspace, connection *connect.Connection, test *compiler.Test) (err error) {
	if err := connection.Begin(ctx); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, connection.Session.Rollback(context.WithoutCancel(ctx))) }()
	if err := w.Executor(connection).FirstRecordError(ctx, test.Errors); err != nil {
		return err
	}
	actual, err := collect(ctx, connection, test.SQL, test.Columns)
	if err != nil {
		return err
	}
	r.Columns, r.Differences, r.Omitted = compareRows(test.Expected, actual)
	r.Passed = r.Differences == nil
	return nil
}

// collect returns a query's rows under the compiler's names and types, which not every driver can tell.
func collect(ctx context.Context, connection *connect.Connection, sql string, known []types.Column) (types.Result, error) {
	result, err := connection.Collect(ctx, sql)
	if err != nil {
		return result, err
	}
	result.Columns = connect.WithKnownTypes(result.Columns, known)
	for _, row := range result.Rows {
		connect.Normalize(result.Columns, row)
	}
	return result, nil
}
