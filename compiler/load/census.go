package load

import (
	"math"
	"slices"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Summable reports whether Census can tell sets of such keys apart.
func Summable(key []*tree.Expr) bool {
	return !slices.ContainsFunc(key, func(part *tree.Expr) bool { return part.Type.Kind != types.Integer })
}

// Census returns the query for a relation's number of rows and a checksum of their whole-number keys, and the slots for both.
// A count alone would miss a row that left while another arrived with an old stamp. Every engine gives the same checksum.
func Census(name plan.Slot, rows *rel.Relation, key []*tree.Expr) (*tree.Query, []plan.Slot) {
	return census(name, rows, squared(folded(key)))
}

func reduced(number *tree.Expr) *tree.Expr {
	return expr.Arithmetic(tree.Modulo, number, tree.Int(math.MaxInt32))
}

// folded makes one number of a key's parts.
func folded(key []*tree.Expr) *tree.Expr {
	const spread = 48271
	number := key[0]
	for _, part := range key[1:] {
		number = expr.Arithmetic(tree.Add, expr.Arithmetic(tree.Multiply, reduced(number), tree.Int(spread)), reduced(part))
	}
	return expr.Unchecked(number)
}

// squared keeps 3 and 7 from adding up to the same as 4 and 6.
func squared(number *tree.Expr) *tree.Expr {
	return expr.Unchecked(reduced(expr.Arithmetic(tree.Multiply, reduced(number), reduced(number))))
}

func census(name plan.Slot, rows *rel.Relation, hash *tree.Expr) (*tree.Query, []plan.Slot) {
	rows = rows.Fork()
	grouping := rows.Grouping()
	total, checksum := grouping.Fold("total", tree.CountRows()), grouping.Fold("checksum", expr.Fold{}.Apply("sum", hash))
	grouping.By()
	query := rows.Query(tree.Item{Name: "total", Expr: total}, tree.Item{Name: "checksum", Expr: checksum})
	return query, []plan.Slot{name, name + "_checksum"}
}
