package compiler

import (
	"errors"

	"github.com/quern-dev/quern/compiler/bind"
	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/lower"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/planner"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/schemas"
	"github.com/quern-dev/quern/compiler/source"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/unit"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// bindOnly binds a dataset without planning to write its rows. It reads the tables upstream as they stand,
// unless that gives mistakes: their definitions may have changed since they were built.
func (c *Compiler) bindOnly(dataset *spec.Dataset, options bind.Options) (*compiled, error) {
	built, err := c.bind(dataset, options)
	if err == nil {
		err = c.finish(built)
	}
	delete(c.compiled, dataset)
	switch {
	case errors.Is(err, ErrMistaken) && !c.ignoresStored && c.graph.Upstream(dataset) != nil:
		everything := c.options
		everything.Selected = func(*spec.Dataset) bool { return true }
		*c = *newCompiler(c.graph, c.world, everything)
		c.ignoresStored = true
		return c.bindOnly(dataset, options)
	case err == nil && built.unit.Fields.Open:
		return nil, schemas.ErrUnbuilt
	}
	return built, err
}

// sorted returns the plan for rows in some order, which may be nil. With a limit, they are a preview's.
func sorted(u *unit.Unit, rows *rel.Frame, order []tree.Order, limit *int64) *rel.Node {
	sortedByLimit := u.Dataset.Limit != nil && rows.Date == 0 && rows.IsSorted()
	if limit != nil || order != nil && !sortedByLimit {
		rows.Sort(order, limit, 0)
	}
	return rows.Output(rows.Items()...)
}

// Select returns the one query that gives a dataset's rows, with the transitory datasets that it reads inside it.
func (c *Compiler) Select(dataset *spec.Dataset) (string, error) {
	built, err := c.bindOnly(dataset, bind.Options{})
	err = c.settle(err)
	if err != nil {
		return "", err
	}
	u, rows := built.unit, built.bound.Rows.Fork()
	if source.DirectCopy(built.sources, rows) != nil { // there is no landed copy to read
		columns := unit.ColumnsOf(rows)
		for i := range columns {
			columns[i].Name = u.Dialect.Fold(columns[i].Name)
		}
		rows = u.ScanTable(tree.Table{Name: u.Target.Name}, columns)
	}
	return u.Connection.WithTransitory(lower.Query(u.Dialect, sorted(u, rows, u.OrderBy(rows), nil)), built.bound.Fenced)
}

// PreviewOptions say which of a dataset's rows are wanted.
type PreviewOptions struct {
	Limit int64
	// Step is nil for all the steps. Input is a file to read in place of the from source.
	Step  *int
	Input string
	// Where, if set, is a condition on the rows as they would be shown.
	Where spec.Text
	// Lazy asks only for the record errors that would fail a run.
	Lazy bool
}

// Preview is the queries that show a dataset's rows without writing them.
type Preview struct {
	// Errors has a statement for each place where a record error can arise, in order. One with no slots would fail a run.
	Errors []plan.Statement
	SQL    string
	// Columns are the rows' own, which a driver may describe less exactly.
	Columns []types.Column
}

// Preview returns queries that can run now, whatever has not been built.
func (c *Compiler) Preview(dataset *spec.Dataset, options PreviewOptions) (preview *Preview, err error) {
	built, err := c.bindOnly(dataset, bind.Options{Step: options.Step, TestRows: options.Input})
	if err == nil {
		preview, err = previewOf(built.unit, built.bound, options)
		c.Mistakes = append(c.Mistakes, built.unit.Mistakes...) // those of the condition
	}
	return preview, c.settle(err)
}

func previewOf(u *unit.Unit, bound *bind.Dataset, options PreviewOptions) (preview *Preview, err error) {
	runnable := func(root *rel.Node) (string, error) {
		return u.Connection.Runnable(u.Connection.LowerForServer(root), bound.Fenced)
	}
	preview = &Preview{Columns: unit.ColumnsOf(bound.Rows)}
	for _, site := range bound.ErrorSites {
		if options.Lazy && site.Mode != spec.Fail {
			continue
		}
		sql, err := runnable(planner.ErrorsPlan(site, u.Dataset.Key))
		if err != nil {
			return nil, err
		}
		preview.Errors = append(preview.Errors, planner.ErrorsStatement(site, sql))
	}
	if options.Lazy {
		return preview, nil
	}
	rows := bound.Rows.Fork()
	if options.Where.IsSet() {
		rows.FenceFilters()
		rows.Filter(u.Env.Condition(options.Where, expr.Context{Scope: rows, Windows: true}))
		if u.Mistaken() {
			return nil, ErrMistaken
		}
	}
	var order []tree.Order
	if options.Step == nil {
		order = u.OrderBy(rows)
	}
	preview.SQL, err = runnable(sorted(u, rows, order, &options.Limit))
	return preview, err
}
