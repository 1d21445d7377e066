package load

import (
	"cmp"
	"strings"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// createTable makes the table and gives it its rows. Where the engine allows that, its indexes come last, which is faster.
func createTable(s *Script, table tree.Table, load Load) *types.Table {
	d, wanted := s.Dialect, wantedColumns(s.Dialect, table, load)
	columns := make([]types.Column, len(wanted))
	for i, column := range wanted {
		columns[i] = column.Column
	}
	definitions, hasAutomatic := s.definitions(columns), false
	created := &types.Table{Name: load.Table, Columns: make([]types.Column, len(wanted)), Plain: true, Lockable: true}
	for i, column := range wanted {
		definitions[i].Definition = cmp.Or(column.automatic.InNewTable, column.automatic.Definition)
		hasAutomatic = hasAutomatic || column.automatic.Definition != ""
		created.Columns[i] = readBack(s, definitions[i].Column)
		prepareAutomatic(s, load.Table, column)
	}
	target, rows := newTarget(d, table, created, load), incomingOf(load)
	load.Record.KeyIndex, load.Record.Types = "", map[string]string{}
	for i, column := range target.columns {
		if t := valueAt(load.Rows, i).Type.Computed(); t.Kind != types.Null {
			load.Record.Types[strings.ToLower(column.Name)] = t.String()
		}
	}
	indexes := planIndexes(s, target, load).missing

	undo := plan.Undo{SQL: d.Drop(table), Creates: true, Scratch: load.Transitory}
	if load.ShapeOnly {
		s.Define("create the table", load.Table, d.CreateTable(table, load.Transitory, definitions, indexes), undo)
		return created
	}
	if d.CreateAs && !hasAutomatic && rows.feed == nil {
		sql := s.createAs(table, load.Transitory, s.declared(target.newRows(rows.frame)))
		s.Add(plan.Statement{Kind: plan.Define, Purpose: "create the table with its rows", Table: load.Table, SQL: sql, Undo: undo,
			Into: []plan.Slot{target.slot(plan.Inserted)}})
	} else {
		s.Define("create the table", load.Table, d.CreateTable(table, load.Transitory, definitions, indexes), undo)
		for _, column := range wanted {
			maintainAutomatic(s, load.Table, column)
		}
		insertAll(s, target, rows)
	}
	indexProvesKey := len(indexes) > 0 && indexes[0].Key
	if target.option.Keyed() && !rows.unique && !indexProvesKey {
		var suspected *plan.Condition
		if load.Tracker != nil { // outside a run, people read the statements, and the plain check alone is clearer
			suspected = suspectRepeats(s, target)
		}
		s.Branch(suspected, func() { target.forbidRepeatedKeys(s, target.scan(s, "", target.columns)) })
	}
	if !d.DeclaresIndexesInline() {
		createIndexes(s, target, indexes)
	}
	defineAmendedTrigger(s, target, load)
	if target.unknown != nil {
		newUnknown(s, target, load).add(s)
	}
	analyze(s, target)
	return created
}
