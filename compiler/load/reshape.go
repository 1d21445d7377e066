package load

import (
	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// reshape brings a table that exists in line with a load: its columns, their types and its indexes.
// It returns the table as it will then be, and the rows converted to its types.
func reshape(s *Script, table tree.Table, load Load, previous *plan.Record) (*target, incoming) {
	editor, wanted := newEditor(s, table, load), wantedColumns(s.Dialect, table, load)
	removed := removedColumns(load, previous)
	lostTriggers := dropStaleTriggers(s, table, load, len(removed) > 0)
	for _, column := range wanted {
		switch {
		case !hasColumn(editor.after, column.Name):
			if column.automatic.Fixed != "" {
				s.Mistakes.Add(load.Target.Table.Pos, "%s cannot gain %s: %s", load.Table, column.Name, column.automatic.Fixed)
			}
			editor.add(column)
			fillAdded(editor, load, column)
		case lostTriggers:
			maintainAutomatic(s, load.Table, column)
		}
	}
	repartition(s, table, load, previous)
	var emptied []types.Column
	if load.Following != nil {
		emptied = retireColumns(editor, load, previous, removed)
		retypeColumns(editor, load, previous)
	}
	if load.Transitory {
		s.Delete("remove an earlier run's rows", table, nil)
	}
	if load.Transitory || editor.converted {
		load.Recent = nil
	}
	load = sparingReferences(s.Mistakes, load, columnsFor(s.Dialect, editor.after, load.Rows))
	rows := fit(editor, load)
	load.Verified = load.Verified && !editor.converted

	target := newTarget(s.Dialect, table, editor.after, load)
	for _, column := range target.columns {
		if column.Generated {
			s.Mistakes.Add(s.Pos, "%s computes its column %s itself, so it cannot be loaded", load.Table, column.Name).WithHint("drop it from the dataset")
		}
	}
	alignIndexes(s, target, load)
	// The trigger finds rows by the key, so a new key needs a new trigger.
	if lostTriggers || !hasColumn(load.Existing, load.Target.AmendedDate) || load.Record.KeyIndex != previous.KeyIndex {
		defineAmendedTrigger(s, target, load)
	}
	// This comes last, since not every engine alters a table that the transaction has updated.
	open(load, target.definition, editor.dropped, editor.converted)
	if target.unknown != nil {
		alignUnknown(s, target, load, len(s.Statements) > editor.first)
	}
	if load.Confine != nil {
		target.tracker = confined{target.tracker, load.Confine}
	}
	if load.Keeper != nil {
		target.tracker = &keeping{Tracker: target.tracker, script: s, target: target, load: load}
	}
	if !Replaces(target.option) && emptied != nil {
		load.keep(Scope{}, func() { emptyColumns(s, table, emptied) })
	}
	return target, rows
}

// sparingReferences turns a load that replaces all rows into a keyed one, if a foreign key points at the table.
// That would refuse to have every row deleted, or would cascade. Writing only the difference leaves the same rows.
func sparingReferences(mistakes *diag.List, load Load, columns []types.Column) Load {
	if !load.Existing.Referenced || !Replaces(load.Target.Option) {
		return load
	}
	for _, names := range load.Existing.Keys {
		var key []int
		for _, name := range names {
			if i := FindColumn(columns, name); i >= 0 && columns[i].NotNull {
				key = append(key, i)
			}
		}
		if len(key) == len(names) {
			load.Target.Option, load.Key = spec.AppendUpdateDelete, key
			return load
		}
	}
	if load.Existing.Cascades {
		mistakes.Add(load.Target.Table.Pos, "emptying %s would cascade to the rows that refer to it", load.Table).
			WithHint("give the dataset a key and the option append_update_delete, which deletes only the rows that have left")
	}
	return load
}
