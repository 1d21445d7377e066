package load

import (
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Filling is the rows that a table starts with, and what storing them is for. The zero value has none.
type Filling struct {
	Purpose string
	Rows    *tree.Query
}

// Fill appends the statement that adds those rows to a table, if there are any.
func (s *Script) Fill(table tree.Table, with Filling) {
	if with.Rows != nil {
		s.Add(plan.Statement{Purpose: with.Purpose, SQL: s.Insert(table, with.Rows)})
	}
}

// CreateHelper appends the statements that make one of Quern's own lasting tables, with an index on some columns.
func (s *Script) CreateHelper(table tree.Table, columns, indexed []types.Column, with Filling) {
	undo := plan.Undo{SQL: s.Dialect.Drop(table), Creates: true}
	var indexes []dialects.Index
	if len(indexed) > 0 && s.Dialect.IndexesKeys {
		indexes = []dialects.Index{{Name: "quern_key", Columns: indexed}}
	}
	if s.Dialect.CreateAs && with.Rows != nil { // an engine may work out only such a query in parallel
		s.Define(with.Purpose, table.Name, s.createAs(table, false, s.declared(renamed(with.Rows, columns))), undo)
	} else {
		s.Define("create a helper table", table.Name, s.Dialect.CreateTable(table, false, s.definitions(columns), indexes), undo)
		s.Fill(table, with)
	}
	if len(indexed) > 0 && !s.Dialect.DeclaresIndexesInline() {
		s.Add(LookUpIndex(s.Dialect, table.Name, indexed, ""))
	}
}

// LookUpIndex returns the statement for an index by which to find rows. It makes the table refuse no value, and so may leave out
// some of the columns. Salt keeps its name from that of an index which a renamed table still has. It has no SQL if the engine needs none.
func LookUpIndex(d *dialects.Dialect, table types.TableName, columns []types.Column, salt string) plan.Statement {
	const longestIndexed = 200
	names := types.ColumnNames(columns)
	statement := plan.Statement{Kind: plan.Define, Table: table, Purpose: "index " + table.Name + " by " + strings.Join(names, ", ") + ", to find the rows that changes bear on"}
	index, template := dialects.Index{Name: d.Fold("quern_seek_" + dialects.Digest(append(names, table.Name, salt)...)[:12]), Columns: columns}, d.CreateIndex
	if d.CreateTextIndex != "" {
		index.Columns = slices.DeleteFunc(slices.Clone(columns), func(column types.Column) bool {
			t := column.Type
			return t.Kind == types.Binary || t.Kind == types.Text && (t.Length == 0 || t.Length > longestIndexed)
		})
	}
	if len(index.Columns) == 0 && columns[0].Type.Kind == types.Text {
		index.Columns, template = columns[:1], d.CreateTextIndex
	}
	if d.IndexesKeys && len(index.Columns) > 0 {
		statement.SQL = d.OnIndex(template, tree.Table{Name: table}, index)
	}
	return statement
}
