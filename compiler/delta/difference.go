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
	both, ids := union("new_and_stored", weighed(rows, 1), weighed(stored, -1)).defined()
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
	return &Region{f, f.work.storeRegion("find the rows that differ", fields, partOf(both.Node, fields)), positions}
}

// Departures returns each row that is less often among the remaining rows than among the earlier ones, or is among some others.
// The frames have the same columns, and the last may be nil.
func Departures(earlier, remaining, others *rel.Frame) *rel.Frame {
	sides := []selection{weighed(earlier, 1), weighed(remaining, -1)}
	if others != nil {
		sides = append(sides, weighed(others, 1))
	}
	all, ids := union("old_and_new", sides...).defined()
	rows := &rel.Frame{Relation: all}
	for i, column := range earlier.Columns {
		rows.Columns = append(rows.Columns, rel.Column{Name: column.Name, ID: ids[i]})
	}
	grouping := all.Grouping()
	net := sumOf(grouping, all.Ref(ids[len(rows.Columns)]))
	grouping.By(rel.IDs(rows.Columns)...)
	all.Filter(tree.Test(tree.Greater, net, tree.Int(0)))
	return rows
}

func weighed(frame *rel.Frame, weight int) selection {
	return selection{frame.Relation, append(frame.Refs(rel.IDs(frame.Columns)...), tree.Int(weight))}
}
