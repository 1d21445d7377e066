package compiler

import (
	"cmp"
	"errors"
	"slices"

	"github.com/quern-dev/quern/compiler/bind"
	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/schemas"
	"github.com/quern-dev/quern/compiler/source"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/unit"
	"github.com/quern-dev/quern/dialects/types"
)

// RowReader is a World that can give the rows of a test's files.
type RowReader = source.RowReader

// Test is the queries that work out a dataset's rows from a unit test's, and the rows to expect.
type Test struct {
	Preview
	// Expected has the cells that each row names.
	Expected [][]Expected
	// Notes say which inputs could not be looked at.
	Notes []string
}

// Expected is the value that one of a row's columns must have. It is in canonical text if the column's type can hold it.
type Expected struct {
	Column int
	Value  types.Value
	// JSON is true if it was written as a list or a mapping.
	JSON bool
}

// SurplusRows is how many rows a test reads beyond those that it expects.
const SurplusRows = 1000

// tester finds the columns of the tested datasets' inputs: as their definitions have them, or failing that as they were last built.
type tester struct {
	compilers []*Compiler
	shapes    map[*spec.Dataset]*source.Shapes
}

func newTester(c *Compiler) *tester {
	t := &tester{shapes: map[*spec.Dataset]*source.Shapes{}}
	for _, byDefinition := range []bool{true, false} {
		options := c.options
		options.Selected, options.FreshFiles = func(*spec.Dataset) bool { return byDefinition }, true
		t.compilers = append(t.compilers, newCompiler(c.graph, c.world, options))
	}
	return t
}

func (t *tester) shapesOf(dataset *spec.Dataset) *source.Shapes {
	if t.shapes[dataset] != nil {
		return t.shapes[dataset]
	}
	shapes := &source.Shapes{}
	for _, c := range t.compilers {
		shapes.Probes = append(shapes.Probes, func() (*source.Set, error) {
			options := c.options
			options.Renaming = schemas.RenameNever
			c.connections.TakeQueued() // no statement is sent for the sake of columns
			probe, err := c.start(dataset, options)
			delete(c.progress, dataset)
			if err != nil {
				return nil, err
			}
			return probe.sources, nil
		})
	}
	t.shapes[dataset] = shapes
	return shapes
}

// Test compiles one of a dataset's unit tests. The purpose must be Testing. Its mistakes are the error, as a diag.List.
func (c *Compiler) Test(dataset *spec.Dataset, test *spec.Test) (*Test, error) {
	if c.tester == nil {
		c.tester = newTester(c)
	}
	options := c.options
	options.Policy, options.Now = unit.Policy{Renaming: schemas.RenameNever}, cmp.Or(test.Now, options.Now)
	built, err := c.start(dataset, options)
	if err != nil {
		return nil, c.settle(err)
	}
	u := built.unit
	// The test is of a first run, whatever earlier ones have left.
	u.Target.Existing, u.Previous, u.Env.Live = nil, plan.Record{}, false
	u.Target.Record = &plan.Record{Table: u.Target.Name, Dataset: dataset.ID(), Sources: map[string]map[string]string{}}
	compiled, err := testOf(u, built.sources, test, c.tester.shapesOf(dataset))
	u.Abandon()
	return compiled, c.settle(err)
}

func testOf(u *unit.Unit, sources *source.Set, test *spec.Test, shapes *source.Shapes) (*Test, error) {
	fixtures := sources.UseFixtures(test, shapes)
	bound := bind.Bind(u, sources, bind.Options{})
	fixtures.RefuseUnused()
	compiled := &Test{}
	for _, row := range fixtures.Cells(test.Expect, unit.ColumnsOf(bound.Rows)) {
		var cells []Expected
		for _, cell := range row {
			if i := u.FindColumn(bound.Rows, cell.Column); i >= 0 {
				cells = append(cells, Expected{i, asValueOf(bound.Rows.Ref(bound.Rows.Columns[i].ID).Type, cell), cell.Type.Kind == types.JSON})
			}
		}
		compiled.Expected = append(compiled.Expected, cells)
	}
	compiled.Notes = slices.Clone(fixtures.Notes)
	if err := cmp.Or(u.Err, u.Mistakes.Err()); err != nil {
		return compiled, err
	} else if u.Fields.Open {
		return compiled, errors.New("the dataset's columns could not be found")
	}
	preview, err := previewOf(u, bound, PreviewOptions{Limit: int64(len(compiled.Expected)) + SurplusRows})
	if err == nil {
		compiled.Preview = *preview
	}
	return compiled, err
}

// asValueOf leaves a cell that a type cannot hold as it is written, so that it shows as a difference.
func asValueOf(t types.Type, cell spec.Cell) types.Value {
	if !cell.Value.Valid {
		return cell.Value
	}
	if t.Kind == types.Integer && cell.Type.Kind == types.Boolean { // which is how some engines give a condition in native SQL
		t = cell.Type
	}
	if literal, err := expr.Beside(cell.Value.Text, t); err == nil {
		return types.ValueOf(literal.Text)
	}
	return cell.Value
}
