package compiler

import (
	"errors"

	"github.com/quern-dev/quern/compiler/bind"
	"github.com/quern-dev/quern/compiler/changes"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/planner"
	"github.com/quern-dev/quern/compiler/schemas"
	"github.com/quern-dev/quern/compiler/source"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/unit"
)

// compiled is what the stages have given for one dataset.
type compiled struct {
	unit     *unit.Unit
	sources  *source.Set
	bound    *bind.Dataset
	planned  planner.Result
	producer source.Producer
}

// compile runs every stage for a dataset, once. It returns what they gave along with ErrMistaken.
func (c *Compiler) compile(dataset *spec.Dataset) (*compiled, error) {
	if built := c.compiled[dataset]; built != nil {
		return built, built.outcome()
	}
	built, err := c.bind(dataset, bind.Options{})
	if err != nil {
		return nil, err
	}
	u, rows := built.unit, built.bound.Rows
	reportHookMistakes(u)
	source.RefuseMissingKeys(u, built.sources.Inputs, rows)
	source.RefuseMasked(u, built.sources.Inputs, rows)
	// Over a source that was not found, or is not fetched yet, there are no columns to load.
	noColumns := u.Fields.Open && (u.Mistaken() || len(rows.Columns) == 0)
	if u.Err == nil && !noColumns {
		built.planned = planner.Plan(u, built.bound)
	} else {
		built.planned.Plan = &plan.Dataset{Dataset: dataset, Reads: built.sources.Tables.Reads, Notes: u.Notes, Provisional: built.sources.Provisional}
	}
	return built, c.finish(built)
}

// start begins an attempt at a dataset.
func (c *Compiler) start(dataset *spec.Dataset, options unit.Options) (*compiled, error) {
	if c.progress[dataset] == nil {
		c.progress[dataset] = &unit.Progress{}
	}
	u, err := unit.New(dataset, c.graph, c.connections, options, c.progress[dataset])
	if err != nil {
		return nil, err
	}
	sources := source.New(u, c.world, upstream{c})
	sources.Versioned, sources.Sealer = changes.Versioned(u), changes.CopySealer(u)
	return &compiled{unit: u, sources: sources}, nil
}

// bind starts on a dataset, and binds it.
func (c *Compiler) bind(dataset *spec.Dataset, options bind.Options) (*compiled, error) {
	built, err := c.start(dataset, c.options)
	if err != nil {
		return nil, err
	}
	c.compiled[dataset] = built
	built.bound = bind.Bind(built.unit, built.sources, options)
	if built.sources.Tables.ThroughView {
		built.unit.Dialect = built.unit.Dialect.OverUnknownViews()
	}
	return built, nil
}

// finish ends an attempt. One that has to wait is forgotten, along with any mistakes that its unknown columns have caused.
func (c *Compiler) finish(built *compiled) error {
	u, planned := built.unit, built.planned
	if errors.Is(u.Err, schemas.ErrWaiting) {
		u.Abandon()
		delete(c.compiled, u.Dataset)
		return u.Err
	}
	guesses := built.sources.Guesses()
	if len(u.Mistakes) > 0 && !u.Options.InRun {
		guesses.Explain()
	}
	c.Mistakes = append(c.Mistakes, u.Mistakes...)
	built.producer = source.Producer{
		Dataset: u.Dataset, Finished: true, Mistaken: u.Mistaken(), Open: u.Fields.Open, Table: u.Target.Name,
		Mirrored: planned.Mirrored, Loaded: planned.Loaded, Guesses: guesses.All, Repeats: planned.Repeats,
	}
	if built.bound != nil {
		built.producer.Rows = built.bound.Rows
	}
	return built.outcome()
}

func (c *compiled) outcome() error {
	if c.unit.Err == nil && c.unit.Mistaken() {
		return ErrMistaken
	}
	return c.unit.Err
}

// upstream is the source.Upstream of a compiler's datasets.
type upstream struct{ compiler *Compiler }

func (u upstream) Compiled(dataset *spec.Dataset) *source.Producer {
	if built := u.compiler.compiled[dataset]; built != nil {
		return &built.producer
	}
	return nil
}

func (u upstream) Compile(dataset *spec.Dataset) (*source.Producer, error) {
	built, err := u.compiler.compile(dataset)
	if err != nil && !errors.Is(err, ErrMistaken) {
		return nil, err
	}
	return &built.producer, nil
}
