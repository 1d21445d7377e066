package compiler

import (
	"time"

	"github.com/quern-dev/quern/compiler/schemas"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/unit"
)

// Purpose is why plans are wanted, which decides how far the compiler goes to learn about the data.
type Purpose uint8

// The purposes.
const (
	// Running plans each dataset just before it runs, when what it reads is built.
	Running Purpose = iota
	// Validating looks for mistakes before a run. Columns that depend on what the run will build stay unknown.
	Validating
	// Exploring answers every question, reading queries in place of the tables that are not built.
	Exploring
	// Scripting is Exploring that also looks at the targets, as a run would.
	Scripting
	// Describing follows every dataset upstream, and asks nothing that the last run has answered.
	Describing
	// Testing runs unit tests. Of the real inputs it wants only the columns, and fetches nothing for them.
	Testing
	// Comparing is Describing for a diff, which needs no forecast of the next run.
	Comparing
)

// policies says what each purpose means to the stages, none of which knows the purposes.
var policies = [...]unit.Policy{
	Running:    {InRun: true, Followed: true, Renaming: schemas.RenameFirst},
	Validating: {BeforeRun: true, ShapeOnly: true, Renaming: schemas.RenameLater},
	Exploring:  {Renaming: schemas.RenameLater},
	Scripting:  {Followed: true, Renaming: schemas.RenameLater},
	Testing:    {BeforeRun: true, ShapeOnly: true, FromLastRun: true, Renaming: schemas.RenameLater},
	Comparing:  {ShapeOnly: true, FromLastRun: true, TracesLineage: true, Renaming: schemas.RenameNever},
	Describing: {ShapeOnly: true, FromLastRun: true, TracesLineage: true, Forecasts: true, Renaming: schemas.RenameNever},
}

// Options are what a caller chooses beside the project.
type Options struct {
	Purpose Purpose
	Now     time.Time
	// Selected reports whether a dataset is among those that will run.
	Selected func(*spec.Dataset) bool

	FullRefresh, KeepTransitory bool
	// PreferChanges refreshes from changes even where comparing every row would be quicker.
	PreferChanges bool
	// FreshFiles makes Describing look at files, though not at URLs, instead of at their landed copies.
	FreshFiles bool
	// Run is nil unless the plans will be committed. Only then do they keep rows for undo, and discard old ones.
	Run *Run
	// Since, From and To may be zero.
	Since, From, To time.Time
}

func (o Options) forUnits() unit.Options {
	if o.Selected == nil {
		o.Selected = func(*spec.Dataset) bool { return false }
	}
	return unit.Options{
		Policy: policies[o.Purpose], Run: o.Run, Now: o.Now, Since: o.Since, From: o.From, To: o.To, Selected: o.Selected,
		FullRefresh: o.FullRefresh, KeepTransitory: o.KeepTransitory, FreshFiles: o.FreshFiles, PreferChanges: o.PreferChanges,
	}
}
