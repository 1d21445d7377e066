package load

import (
	"strings"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Replace leaves one of Quern's own tables empty, with just these columns. One that does not fit is made anew.
func (s *Script) Replace(table tree.Table, exists, fits bool, columns []types.Column, indexed []string) {
	if fits {
		s.Delete("empty the old copy", table, nil)
		return
	}
	if exists {
		s.Add(s.DropTable("drop the old copy", table.Name))
	}
	var indexes []dialects.Index
	if indexed != nil && s.Dialect.IndexesKeys {
		indexes = []dialects.Index{{Name: s.Dialect.Fold("quern_key_" + dialects.Digest(table.Name.Name)[:12])}}
		for _, name := range indexed {
			indexes[0].Columns = append(indexes[0].Columns, columns[FindColumn(columns, name)])
		}
	}
	s.Define("create the copy", table.Name, s.Dialect.CreateTable(table, false, s.definitions(columns), indexes), plan.Undo{SQL: s.Dialect.Drop(table), Creates: true})
	if indexes != nil && s.Dialect.InlineIndex == "" {
		s.Define("index the copy", table.Name, s.Dialect.OnIndex(s.Dialect.CreateIndex, table, indexes[0]), plan.Undo{})
	}
}

// DeleteAllBut appends a DELETE of a table's rows whose key, which has no NULLs, is not among those of a work table.
func (s *Script) DeleteAllBut(table tree.Table, key []types.Column, kept *rel.Frame, onlyIf *plan.Condition) {
	gone := s.ScanTable(table, "copy", key)
	gone.Match(false, kept.Relation, wholeKeys.match(s.Refs(rel.IDs(gone.Columns)...), s.Refs(rel.IDs(kept.Columns)...)))
	work := s.WorkTable("gone")
	s.CreateWork(work, key, nil)
	s.Add(plan.Statement{Purpose: "find the rows that have left", SQL: s.insert(work, gone.Select()), OnlyIf: onlyIf})
	target, changes := &tree.Source{Table: &table, Alias: "target"}, &tree.Source{Table: &work, Alias: "gone"}
	var ours, theirs []*tree.Expr
	for _, column := range key {
		ours, theirs = append(ours, target.Column(column)), append(theirs, changes.Column(column))
	}
	statements, err := s.Dialect.Apply(tree.Merge{Target: target, Changes: changes, On: wholeKeys.match(ours, theirs), Delete: &tree.MergeAction{When: tree.Bool(true)}})
	s.Add(plan.Statement{Purpose: "remove the rows that have left", SQL: s.spelled(strings.Join(statements, ""), err), OnlyIf: onlyIf})
}
