package load

import (
	"slices"
	"strconv"
	"sync"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// filler gives new rows their identity and amended date, on an engine whose columns have no defaults.
// The zero value fills nothing.
type filler struct {
	identity, amendedDate string
	// lastIdentity gives the number that new identities follow.
	lastIdentity func() *tree.Expr
}

// FillsColumns reports whether a target has columns that each load must fill, since the engine will not.
func FillsColumns(d *dialects.Dialect, target spec.Target) bool {
	return d.Identity == nil && target.Identity != "" || d.AmendedDate == nil && target.AmendedDate != ""
}

func newFiller(d *dialects.Dialect, table tree.Table, definition *types.Table, load Load) (f filler) {
	if d.AmendedDate == nil && load.Target.AmendedDate != "" {
		f.amendedDate = columnOf(definition, load.Target.AmendedDate).Name
	}
	if d.Identity == nil && load.Target.Identity != "" {
		column := columnOf(definition, load.Target.Identity)
		f.identity, f.lastIdentity = column.Name, sync.OnceValue(func() *tree.Expr { return lastIdentity(table, column, load) })
	}
	return f
}

// lastIdentity returns the highest identity that the table has, or had before any run deleted rows.
// The record keeps that, so that no number is given twice.
func lastIdentity(table tree.Table, column types.Column, load Load) *tree.Expr {
	if load.Existing == nil || !hasColumn(load.Existing, column.Name) {
		return tree.Int(load.Record.LastIdentity)
	}
	highest := HighestIdentity(table, column)
	for _, row := range load.Ask("find the last identity of "+load.Table.String(), highest) {
		load.Record.LastIdentity = max(load.Record.LastIdentity, row[0].Int())
	}
	recorded := tree.Constant(tree.IntegerType, strconv.FormatInt(load.Record.LastIdentity, 10))
	// An earlier statement of the run may yet add rows.
	return tree.New(tree.Greatest, tree.IntegerType, tree.FirstOf(tree.IntegerType, &tree.Expr{Op: tree.Scalar, Type: tree.IntegerType, Query: highest}, recorded), recorded)
}

// HighestIdentity returns the query for the highest identity that a table has, which is NULL if it has no rows.
func HighestIdentity(table tree.Table, column types.Column) *tree.Query {
	stored := &tree.Source{Table: &table, Alias: "numbered"}
	return &tree.Query{Items: []tree.Item{{Name: "highest", Expr: tree.Nullable(tree.Max, column.Type, stored.Column(column))}}, From: stored}
}

// numbersRows reports whether new rows need a statement of their own, since a MERGE cannot number them.
func (f filler) numbersRows() bool { return f.identity != "" }

// dated adds the amended date to the columns of a new row.
func (f filler) dated(items []tree.Item) []tree.Item {
	if f.amendedDate == "" {
		return items
	}
	return append(slices.Clip(items), tree.Item{Name: f.amendedDate, Expr: expr.Clock()})
}

// fill adds both columns to a query of new rows.
func (f filler) fill(rows *tree.Query) *tree.Query {
	if f.identity == "" && f.amendedDate == "" {
		return rows
	}
	source := &tree.Source{CTE: &tree.CTE{Name: "new_rows", Query: rows}}
	var items []tree.Item
	if f.numbersRows() {
		number := tree.New(tree.Add, tree.IntegerType, f.lastIdentity(), expr.Ranking(tree.RowNumber, &tree.Window{}))
		items = append(items, tree.Item{Name: f.identity, Expr: number})
	}
	for _, item := range rows.Outputs() {
		items = append(items, tree.Item{Name: item.Name, Expr: source.Column(types.Column{Name: item.Name, Type: item.Expr.Type})})
	}
	return &tree.Query{Items: f.dated(items), From: source}
}

// fillAdded gives the rows of a table a column that it has just gained, if that is one which loads fill.
func fillAdded(e *editor, load Load, column wantedColumn) {
	s, d := e.script, e.script.Dialect
	switch {
	case column.Identity && d.Identity == nil:
		s.Mistakes.Add(load.Target.Table.Pos, "%s cannot gain %s: %s cannot number the rows that a table has already", load.Table, column.Name, d.Server.Product).
			WithHint("drop the table, or load another")
	case d.AmendedDate == nil && column.Name == d.Fold(load.Target.AmendedDate):
		sql, err := d.Update(e.table, []tree.Item{{Name: column.Name, Expr: expr.Clock()}})
		s.Add(plan.Statement{Purpose: "date the stored rows", SQL: s.spelled(sql, err)})
	}
}
