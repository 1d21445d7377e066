package load

import (
	"fmt"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
)

// indexChanges is what a table's indexes need.
type indexChanges struct {
	// missing are those to create, the key's first.
	missing []dialects.Index
	// oldKey names an earlier key's index, if it must go because it may refuse rows that the new key allows.
	oldKey string
}

// alignIndexes gives a table that exists the indexes that it lacks.
func alignIndexes(s *Script, t *target, load Load) {
	changes := planIndexes(s, t, load)
	if changes.oldKey != "" {
		sql := s.Dialect.OnIndex(s.Dialect.DropIndex, t.table, dialects.Index{Name: changes.oldKey})
		s.Define("drop the index of the old key", t.table.Name, sql, plan.Undo{})
		t.enforcesKey = false // it may have been that index that did
	}
	for i := range changes.missing {
		changes.missing[i].Key = false // the old rows need not have obeyed this key
	}
	createIndexes(s, t, changes.missing)
}

// planIndexes compares the indexes that a table has with those that it should have.
// It adds the missing ones to the target's definition, and notes the key's in the record.
func planIndexes(s *Script, t *target, load Load) (changes indexChanges) {
	d, table, previous := s.Dialect, t.definition, load.Record.KeyIndex
	var wanted []dialects.Index
	load.Record.KeyIndex = ""
	if indexesKey(d, load) {
		index := nameIndex(d, load, "key", Pick(t.columns, t.key), d.HasUniqueIndexes() && t.history == nil && t.unknown == nil)
		if servesAsKey(table, previous, index) {
			index.Name = previous
		}
		wanted, load.Record.KeyIndex = append(wanted, index), index.Name
	}
	if previous != load.Record.KeyIndex && d.HasUniqueIndexes() {
		changes.oldKey = previous
	}
	for _, index := range append(wanted, declaredIndexes(s, table, load)...) {
		names := types.ColumnNames(index.Columns)
		switch {
		case !slices.ContainsFunc(table.Indexes, func(other types.Index) bool { return slices.Equal(other.Columns, names) }):
			changes.missing = append(changes.missing, index)
			table.Indexes = append(slices.Clip(table.Indexes), types.Index{Name: index.Name, Columns: names})
		case index.Name == load.Record.KeyIndex && changes.oldKey != "":
			changes.missing = append(changes.missing, index) // the one that matched is about to go
		}
	}
	return changes
}

// indexesKey reports whether the table gets an index on its key. Someone else's table does not.
func indexesKey(d *dialects.Dialect, load Load) bool {
	return load.Target.Option.Keyed() && d.IndexesKeys && load.Record.Owner
}

// declaredIndexes returns the indexes that the user has asked for.
func declaredIndexes(s *Script, table *types.Table, load Load) (indexes []dialects.Index) {
	for _, names := range load.Target.Indexes {
		var columns []types.Column
		for _, name := range names {
			if i := FindColumn(table.Columns, strings.Trim(name.Value, `"`)); i >= 0 {
				columns = append(columns, table.Columns[i])
			} else if !s.Open {
				s.Mistakes.Add(name.Pos, "unknown column %q", name.Value).Suggest(name.Value, load.Record.Columns)
			}
		}
		if len(columns) == len(names) {
			indexes = append(indexes, nameIndex(s.Dialect, load, "index", columns, false))
		}
	}
	return indexes
}

// nameIndex returns an index on some columns, under a name that no other table's index has.
func nameIndex(d *dialects.Dialect, load Load, role string, columns []types.Column, unique bool) dialects.Index {
	digest := dialects.Digest(append([]string{load.Table.Name, fmt.Sprint(unique)}, types.ColumnNames(columns)...)...)[:6]
	name := d.Fold(dialects.Shorten("quern_" + role + "_" + strings.ToLower(load.Table.Name) + "_" + digest))
	isOurs := func(index types.Index) bool { return index.Name == name }
	// A table that has been renamed keeps its indexes' names, so a new table with its old name may find them taken.
	for load.IndexExists != nil && load.IndexExists(name) && (load.Existing == nil || !slices.ContainsFunc(load.Existing.Indexes, isOurs)) {
		name = d.Fold(dialects.Shorten(strings.ToLower(name) + "_2"))
	}
	return dialects.Index{Name: name, Columns: columns, Key: unique}
}

// servesAsKey reports whether an index, which a rename may have left with an old name, is the one that the key wants.
func servesAsKey(table *types.Table, name string, wanted dialects.Index) bool {
	columns := types.ColumnNames(wanted.Columns)
	unique := slices.ContainsFunc(table.Keys, func(key []string) bool { return slices.Equal(key, columns) })
	return (wanted.Key || !unique) &&
		slices.ContainsFunc(table.Indexes, func(index types.Index) bool { return index.Name == name && slices.Equal(index.Columns, columns) })
}

func createIndexes(s *Script, t *target, indexes []dialects.Index) {
	d := s.Dialect
	for _, index := range indexes {
		statement := plan.Statement{
			Kind: plan.Define, Purpose: "create an index", Table: t.table.Name,
			SQL: d.OnIndex(d.CreateIndex, t.table, index), Undo: plan.Undo{SQL: d.OnIndex(d.DropIndex, t.table, index)},
		}
		if index.Key {
			statement.Purpose, statement.SQL = "index the key, which also proves it unique", d.OnIndex(d.CreateKey, t.table, index)
			statement.Failure, statement.ProvesUnique = t.repeatedKeyFailure(), true
		}
		s.Add(statement)
	}
}
