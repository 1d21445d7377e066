package unit

import (
	"time"

	"github.com/quern-dev/quern/compiler/schemas"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Policy is how far a compilation goes to learn about the data. Package compiler has one for each purpose.
type Policy struct {
	// InRun is true when each plan is executed before the next is made. What a dataset reads is then built,
	// and its landings and renames are executed for good as soon as a question needs them.
	InRun bool
	// BeforeRun leaves to the run whatever depends on rows that the run will build or fetch.
	BeforeRun bool
	// Followed is true when a run, or whoever has the script, will follow the plans. Only then are the targets' rows looked at.
	Followed bool
	// ShapeOnly wants the tables' columns, and nothing of their rows.
	ShapeOnly bool
	// FromLastRun takes the copies, and what steps found in the data, as the last run left them.
	FromLastRun bool
	// TracesLineage compiles every dataset upstream, to follow each column back to its sources.
	TracesLineage bool
	// Forecasts works out whether the next run could refresh from changes.
	Forecasts bool
	// Renaming says when tables and columns take the names that a dataset now gives them.
	Renaming schemas.Renaming
}

// Options are what a compilation is told beside the project. Those of package compiler describe the fields.
type Options struct {
	Policy
	Run                                                    *Run
	Now, Since, From, To                                   time.Time
	Selected                                               func(*spec.Dataset) bool
	FullRefresh, KeepTransitory, FreshFiles, PreferChanges bool
}

// Progress is what outlasts an attempt at a dataset that had to wait for statements.
// The next attempt then asks nothing twice, and queues nothing twice. The zero value is ready for a first attempt.
type Progress struct {
	succession *schemas.Succession
	// answers are those of the earlier attempts, by connection and SQL.
	answers map[question]types.Result
	// landed holds the copies whose statements have been queued, and scratch the queries of those that went into work tables.
	landed  map[types.TableName]bool
	scratch map[types.TableName]*tree.Query
}

type question struct{ connection, sql string }

// Land notes that a copy is to be brought up to date now. It is false if an earlier attempt has seen to that.
func (p *Progress) Land(table types.TableName) bool {
	if p.landed == nil {
		p.landed = map[types.TableName]bool{}
	}
	first := !p.landed[table]
	p.landed[table] = true
	return first
}

// Scratch returns the query of the work table that stands in for a copy. It calls fill until that has succeeded once.
func (p *Progress) Scratch(table types.TableName, fill func() (*tree.Query, error)) (*tree.Query, error) {
	if query := p.scratch[table]; query != nil {
		return query, nil
	}
	query, err := fill()
	if p.scratch == nil {
		p.scratch = map[types.TableName]*tree.Query{}
	}
	p.scratch[table] = query
	return query, err
}

// WithoutSuccession returns the progress of an attempt that takes over from no other dataset, and so starts without changing the model.
func WithoutSuccession() *Progress { return &Progress{succession: &schemas.Succession{}} }
