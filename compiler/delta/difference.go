package delta

import (
	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/dialects/tree"
)

// Difference compares two frames with the same columns, and returns a region outside which they have the same rows, each as often.
// It goes by the columns at some positions, and is nil if none of them can tell rows apart.
func Difference(script *load.Script, rows, stored *rel.Frame, by []int) *Region {
	f := &Flow{work: workspace{Script: script}}
	side := func(frame *rel.Frame, weight int) selection {
		return selection{frame.Relation, append(frame.Refs(rel.IDs(frame.Columns)...), tree.Int(weight))}
	}
	both, ids := union("new_and_stored", side(rows, 1), side(stored, -1)).defined()
	var positions []int
	var fields, exact []tree.FieldID
	for _, i := range by {
		if f.matchable(rows.Ref(rows.Columns[i].ID)) && f.matchable(stored.Ref(stored.Columns[i].ID)) {
			positions, fields = append(positions, i), append(fields, ids[i])
		}
	}
	if fields == nil {
		return nil
	}
	for _, id := range ids[:len(rows.Columns)] {
		exact = append(exact, both.Define("value", expr.Sortable(both.Ref(id))))
	}
	grouping := both.Grouping()
	net := sumOf(grouping, both.Ref(ids[len(rows.Columns)]))
	grouping.By(append(exact, fields...)...)
	both.Filter(tree.Test(tree.NotEqual, net, tree.Int(0)))
	return &Region{f, f.storeRegion("find the rows that differ", fields, partOf(both.Node, fields)), positions}
}
