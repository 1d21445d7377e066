package load

import (
	"slices"
	"time"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Load is rows on their way into a table.
type Load struct {
	Rows *rel.Frame
	// Feed, if set, gives the same rows from outside the warehouse, for an option that replaces them all.
	Feed *plan.Feed
	// Key holds positions among the rows' columns.
	Key    []int
	Target spec.Target
	Table  types.TableName
	// Existing is nil when there is no such table yet.
	Existing *types.Table
	// Record is the one to save. Loading notes in it what it makes.
	Record *plan.Record
	// Slots tells this load's counts from those of the dataset's other loads. It is empty for the dataset's own.
	Slots plan.Slot

	// Transitory tables need not survive a crash, and Joined ones are worth statistics.
	Transitory, Joined bool
	// ShapeOnly leaves out the statements that write rows, for a caller that will send none.
	ShapeOnly bool
	// Verified is true when the last run loaded the table by this very key, and so left no key in it twice.
	Verified bool
	// Recent, if set, is true of every row that may differ from the target's.
	Recent *tree.Expr
	// Stamped is true when Recent goes by timestamps, and so may be false of a row that the target lacks.
	Stamped bool
	// Tracker, if set, narrows the load and is shown what it writes.
	Tracker Tracker
	// Keeper, if set, keeps what it writes.
	Keeper Keeper
	// Unknown holds the given values of the target's unknown member.
	Unknown []tree.Item
	// Confine, if set, returns the only region of the table that the load may change.
	Confine func(Comparison) Narrowed
	// Values holds the positions of the columns by whose values the dataset is partitioned.
	Values []int
	// Dates is nil unless the rows have a column for their processing date.
	Dates *Dates
	Now   time.Time
	// Following is nil for a table that only ever gains columns and room.
	Following *Following
	// IndexExists, if set, reports whether the table's schema has an index of some name.
	IndexExists func(name string) bool
	// ViewIsCurrent is true when a view that exists already has the dataset's query.
	ViewIsCurrent bool
	// Ask runs a small query before anything is written. It gives no rows where the plan must do without.
	Ask func(purpose string, query *tree.Query) []types.Row
	// RefuseText is asked before a value turns a column into text. If it objects, it has reported the mistake.
	RefuseText func(stored types.Column, value string) bool
}

// Replaces reports whether an option puts the rows in place of all that the table held.
func Replaces(option spec.Option) bool { return option == spec.Delete || option == spec.Truncate }

// Mirrors reports whether the table ends up holding just the load's rows.
func (l *Load) Mirrors() bool { return l.rebuildable() && l.Target.Unknown == nil }

// rebuildable reports whether the table's rows follow from the load's and its settings alone.
func (l *Load) rebuildable() bool {
	option := l.Target.Option
	return l.Dates == nil && l.Confine == nil && (Replaces(option) || option == spec.AppendUpdateDelete || option == spec.View)
}

// Accumulates reports whether a target holds rows that exist nowhere else. Any other is a mirror of its sources.
func (l *Load) Accumulates() bool { return !l.Record.Owner || !l.rebuildable() }

func changesTable(statement plan.Statement) bool {
	return statement.Kind == plan.Write || statement.Kind == plan.Define
}

// Load appends the statements that bring a table up to date, and returns the table as they leave it.
// It returns nil after a mistake that leaves no such table.
func (s *Script) Load(load Load) *types.Table {
	previous := *load.Record
	// A view is nothing but its query, so whoever replaces that has made it.
	load.Record.Owner = load.Record.Owner || load.Existing == nil || load.Existing.View && load.Target.Option == spec.View
	if !admit(s.Dialect, s.Mistakes, s.Pos, load) {
		return nil
	}
	load.Record.Option, load.Record.Accumulates = string(load.Target.Option), load.Accumulates()
	table := tree.Table{Name: load.Table, Rebuildable: chooseRetention(s, load), Partitioning: partitioning(s, load)}
	table.Updated = load.Target.Option.Keyed() && load.Target.Option != spec.AppendNew && !load.Transitory
	load.Record.Partitioning = s.Dialect.Partitioning(table)

	var annotations []plan.Statement
	if switchesKind(load) {
		if !s.Detach(load.Existing, "", Dropped) {
			return nil
		}
		annotations = dropOtherKind(s, table, load)
		load.Existing = nil
	}
	var definition *types.Table
	switch {
	case load.Target.Option == spec.View:
		definition = defineView(s, table, load)
	case load.Existing == nil:
		definition = createTable(s, table, load)
		if load.Keeper != nil {
			open(load, definition, nil, false)
			load.Keeper.Add(s.ScanTable(table, "", definition.Columns))
		}
	default:
		first := len(s.Statements)
		target, rows := reshape(s, table, load, &previous)
		target.replaceable = target.replaceable && !previous.Accumulates
		if !load.ShapeOnly {
			write(s, target, rows, slices.ContainsFunc(s.Statements[first:], changesTable))
		}
		definition = target.definition
	}
	s.Statements = append(s.Statements, annotations...)
	return definition
}
