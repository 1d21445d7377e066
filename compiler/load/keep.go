package load

import (
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Keeper keeps the rows that a load changes, so that the load can be undone.
type Keeper interface {
	// Open is called before the others, with the columns that outlast the load. With altered, the load drops or converts some.
	Open(columns []types.Column, altered bool)
	// Change calls write, and keeps the difference that its statements make to the rows in a scope.
	Change(scope Scope, write func())
	// Add keeps rows that the load has added. A column that they lack is NULL.
	Add(rows *rel.Frame)
}

// Scope holds every row of a table that some statements change. The zero value is the whole table.
type Scope struct {
	Touched *Touched
	// Filter, if set, drops rows that the statements leave alone.
	Filter func(*rel.Frame)
}

// open tells the load's keeper of the table. An amended date is not kept, since undoing a change moves it again.
func open(load Load, table *types.Table, dropped []string, altered bool) {
	if load.Keeper == nil {
		return
	}
	load.Keeper.Open(slices.DeleteFunc(slices.Clone(table.Columns), func(column types.Column) bool {
		return column.Generated || slices.Contains(dropped, column.Name) || strings.EqualFold(column.Name, load.Target.AmendedDate)
	}), altered || dropped != nil)
}

// keep calls write, and shows the keeper what that changes, if there is one.
func (l *Load) keep(scope Scope, write func()) {
	if l.Keeper == nil {
		write()
		return
	}
	l.Keeper.Change(scope, write)
}

// keeping is a load's tracker, which shows each write to its keeper as well.
type keeping struct {
	Tracker
	script *Script
	target *target
	load   Load
	// appended holds the rows of an append that the table stores just as they are.
	appended *rel.Frame
}

// Narrow stores the rows of such an append, which spares a look at the table's.
func (k *keeping) Narrow(loaded Comparison) Narrowed {
	narrowed := k.Tracker.Narrow(loaded)
	filledOtherwise := func(column types.Column) bool {
		return FindColumn(k.target.columns, column.Name) < 0 && column.Name != k.target.amendedDate && !plan.HasName(k.load.Record.Retired, column.Name)
	}
	if k.onlyAdds() && !slices.ContainsFunc(k.target.definition.Columns, filledOtherwise) {
		narrowed.Rows = k.script.Stage(loaded.Rows)
		k.appended = narrowed.Rows
	}
	return narrowed
}

// onlyAdds reports whether the load adds all its rows to a table of Quern's own, and does nothing else.
func (k *keeping) onlyAdds() bool {
	t := k.target
	return t.option == spec.Append && !t.skipsStored && t.dates == nil && k.load.Record.Owner && !k.hasOthersTriggers()
}

// hasOthersTriggers reports whether a write may leave other rows than it names.
func (k *keeping) hasOthersTriggers() bool {
	return slices.ContainsFunc(k.target.definition.Triggers, func(name string) bool { return !plan.IsOwnName(name) })
}

func (k *keeping) Write(touched *Touched, write func()) {
	t, keeper := k.target, k.load.Keeper
	tracked := func() { k.Tracker.Write(touched, write) }
	switch {
	case k.appended != nil:
		tracked()
		keeper.Add(k.appended.Fork())
	case k.hasOthersTriggers():
		keeper.Change(Scope{}, tracked)
	case k.onlyAdds() && k.load.Target.Identity != "":
		keeper.Change(k.newIdentities(), tracked)
	case touched == nil && t.dates != nil:
		keeper.Change(Scope{Filter: func(rows *rel.Frame) { rows.Filter(OnDays(valueNamed(rows, t.columns[t.date].Name), t.dates.All)) }}, tracked)
	default:
		keeper.Change(Scope{Touched: touched}, tracked)
	}
}

// newIdentities returns the scope of the rows that get their identity from now on.
func (k *keeping) newIdentities() Scope {
	s, identity := k.script, columnOf(k.target.definition, k.load.Target.Identity)
	stored := k.target.scan(s, "", []types.Column{identity})
	grouping := stored.Grouping()
	highest := grouping.Fold("highest", expr.Fold{}.Apply("max", valueAt(stored, 0)))
	grouping.By()
	table := s.WorkTable("highest")
	columns := s.Keep("find the highest identity", table, stored.Query(tree.Item{Name: "highest", Expr: tree.FirstOf(tree.IntegerType, highest, tree.Int(0))}))
	return Scope{Filter: func(rows *rel.Frame) {
		before := s.ScanTable(table, "before", columns)
		rows.Join(tree.InnerJoin, before.Relation, tree.Test(tree.Greater, valueNamed(rows, identity.Name), valueAt(before, 0)))
	}}
}
