// Package compiler turns definitions and table schemas into plans. It opens no connection, executes nothing and reads no clock:
// what it must know of the world, it asks of a World. It is the public face of these stages:
//
//	spec ─▶ graph ─▶ source ─▶ bind ─▶ rel.Node ─▶ planner ─▶ load ─▶ plan.Dataset
//	                                                  ├─▶ changes ─▶ delta ─▶ the rows to load
//	                                                  └─▶ rewrite ─▶ lower ─▶ SQL
//
// Each is handed a unit.Unit, and with it the model of the warehouse in package schemas.
// Datasets are compiled one at a time, because a pivot's values decide the columns of what reads it.
package compiler

import (
	"errors"
	"slices"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/planner"
	"github.com/quern-dev/quern/compiler/schemas"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/unit"
	"github.com/quern-dev/quern/dialects/types"
)

// Compiler compiles datasets against the tables as those compiled before would leave them.
type Compiler struct {
	graph       *Graph
	world       World
	options     unit.Options
	connections *schemas.Connections
	compiled    map[*spec.Dataset]*compiled
	// progress is that of the datasets which have had to wait for a Prerequisite.
	progress map[*spec.Dataset]*unit.Progress
	// ignoresStored is true once a preview has turned from the tables upstream to their definitions.
	ignoresStored bool
	// asBuilt is the connections without what the plans would change. It is nil until tables are compared.
	asBuilt *schemas.Connections
	// tester is nil until a unit test is compiled.
	tester *tester
	// Mistakes holds all that have been found.
	Mistakes diag.List
}

// New returns a compiler. It is for one goroutine.
func New(graph *Graph, world World, options Options) *Compiler {
	return newCompiler(graph, world, options.forUnits())
}

func newCompiler(graph *Graph, world World, options unit.Options) *Compiler {
	return &Compiler{
		graph: graph, world: world, options: options, connections: schemas.NewConnections(world.Warehouse),
		compiled: map[*spec.Dataset]*compiled{}, progress: map[*spec.Dataset]*unit.Progress{},
	}
}

// ErrMistaken means that a dataset, or one that it needs, has mistakes. They are in Compiler.Mistakes.
var ErrMistaken = errors.New("the dataset has mistakes")

// Prerequisite is the error for a question that must wait for statements: those of a landing, a scratch copy or a rename.
// Any method that compiles may return it. The caller executes the statements on the connection, and makes the same call again.
// If they fail, the compiler is of no further use.
type Prerequisite struct {
	Connection string
	Statements []plan.Statement
}

func (p Prerequisite) Error() string {
	return "the compiler needs statements to be executed on connection " + p.Connection
}

// settle ends each public call: it returns the Prerequisite if there is one, and otherwise the call's own error.
func (c *Compiler) settle(err error) error {
	if connection, statements := c.connections.TakeQueued(); statements != nil {
		return Prerequisite{connection, statements}
	}
	clear(c.progress)
	return err
}

// Plan returns a dataset's statements.
func (c *Compiler) Plan(dataset *spec.Dataset) (*plan.Dataset, error) {
	built, err := c.compile(dataset)
	err = c.settle(err)
	if err != nil {
		return nil, err
	}
	return built.planned.Plan, nil
}

// Remake plans a view again, after a change to a table under it. The plan leaves out the view's checks, which are its own run's business.
func (c *Compiler) Remake(view *spec.Dataset) (*plan.Dataset, error) {
	delete(c.compiled, view)
	defer delete(c.compiled, view)
	p, err := c.Plan(view)
	if err != nil {
		return nil, err
	}
	p.Statements = slices.DeleteFunc(p.Statements, func(s plan.Statement) bool { return s.Check || s.Kind == plan.Escalate })
	return p, nil
}

// PushTable returns the table that holds a dataset's pushed rows, with the declared columns, and the statements that make it ready for them.
func (c *Compiler) PushTable(dataset *spec.Dataset) (*types.Table, *plan.Dataset, error) {
	options := c.options
	options.Renaming = schemas.RenameNever
	built, err := c.start(dataset, options)
	if err != nil {
		return nil, nil, c.settle(err)
	}
	for from := range dataset.Sources() {
		if from.Push != nil {
			table := built.sources.PushTable(from)
			p := planner.Landings(built.unit, built.sources)
			return table, p, c.settle(c.finish(built))
		}
	}
	return nil, nil, c.settle(nil)
}
