package load

import (
	"strings"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// StandIn returns the plan of the rows and columns that a table will have after a load into it from empty.
func StandIn(rows *rel.Frame, table *types.Table, target spec.Target, unknown []tree.Item) *rel.Node {
	rows = rows.Fork()
	validFrom, _, isCurrent := target.History.Columns()
	items := make([]tree.Item, len(table.Columns))
	for i, column := range table.Columns {
		value := tree.Null(column.Type)
		switch found := rows.Index(column.Name); {
		case found >= 0:
			value = rows.Ref(rows.Columns[found].ID)
			if own := value.Type.Collation; own != "" && own != column.Type.Collation { // its readers count on the table's collation
				value = tree.New(tree.Collated, column.Type, expr.Exact(value))
			}
		case column.Identity, strings.EqualFold(column.Name, target.Identity):
			order := []tree.Order{{Expr: expr.Sortable(rows.Ref(rows.Columns[0].ID))}}
			value = rows.Ref(rows.Define(column.Name, expr.Ranking(tree.RowNumber, &tree.Window{OrderBy: order})))
		case strings.EqualFold(column.Name, target.AmendedDate):
			value = expr.Clock()
		case target.Option == spec.History && strings.EqualFold(column.Name, validFrom):
			value = beginning
		case target.Option == spec.History && strings.EqualFold(column.Name, isCurrent):
			value = tree.Bool(true)
		}
		items[i] = tree.Item{Name: column.Name, Expr: value}
	}
	if target.Unknown == nil {
		return rows.Output(items...)
	}
	rows.Columns, rows.Date, rows.Errors = nil, 0, 0
	for _, item := range items {
		rows.Put(item.Name, rows.Define(item.Name, item.Expr))
	}
	all := rel.UnionFrames("with_unknown", rows, OneRow(rows.Fields, UnknownMember(target, unknown)))
	return all.Output(all.Items()...)
}
