package delta

import (
	"slices"

	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// counted returns the rows of a tally: a value, a group's keys and a count. They are sorted, since one change often bears on
// one value in several groups, whose counts then share a page.
func (s *summary) counted(value *tree.Expr) selection {
	input := s.node.Input()
	rows, keys := selection{rel.From(input), append([]*tree.Expr{value}, input.Refs(s.keys...)...)}.defined()
	rows.Filter(tree.Test(tree.IsNotNull, value))
	grouping := rows.Grouping()
	count := grouping.Fold("repeats", tree.CountRows())
	grouping.By(keys...)
	rows.Sort([]tree.Order{{Expr: rows.Ref(keys[0]).WithNotNull(true)}}, nil, 0)
	return selection{rows, append(rows.Refs(keys...), count)}
}

// tally keeps a count of each value of a measure in each group. It returns the value, the keys and the weight of those
// that have appeared or disappeared.
func (s *summary) tally(changes changedRows, position int, counts stored) selection {
	f := s.flow
	rows, keys, values := changes.open(&f.work)
	rows.Filter(tree.Test(tree.IsNotNull, values[position]))
	keys, grouping := append([]*tree.Expr{values[position]}, keys...), rows.Grouping()
	size, net := len(keys), sumOf(grouping, values[0])
	grouping.By(rel.Reads(keys...)...)
	rows.Filter(tree.Test(tree.NotEqual, net, tree.Int(0))) // an update of some other column leaves the count as it was
	added := f.work.store("add up the changes of each value", "net", selection{rows, append(keys, net)})

	changed := f.work.open(added)
	fields := rel.Reads(changed.values[:size]...)
	old := f.work.open(counts)
	touched := f.work.storeRegion("find the values that have changed", fields, partOf(changed.rows.Node, fields))
	old.rows.Node = f.work.match(old.rows.Node, touched.as(rel.Reads(old.values[:size]...)))
	old.values = append(old.values, old.values[size])
	changed.values = append(changed.values, tree.Int(0))
	all, ids := union("counted", old, changed).defined()
	grouping = all.Grouping()
	now, before := sumOf(grouping, all.Ref(ids[size])), sumOf(grouping, all.Ref(ids[size+1]))
	grouping.By(ids[:size]...)
	totals := f.work.storeToJoin("count the values that have changed", "values", selection{all, append(all.Refs(ids[:size]...), now, before)})
	f.work.merge("store the counts that have changed", counts, firstPositions(size), region{stored: totals}, func(total []*tree.Expr) tree.Merge {
		return recount(counts.columns, total)
	})

	flipped := f.work.open(totals)
	flip := flipOf(flipped.rows, flipped.values[size+1], flipped.values[size])
	return selection{flipped.rows, append(slices.Clip(flipped.values[:size]), flip)}
}

// recount returns the actions that give a tally its new counts. A total has the tally's columns, and then the old count.
func recount(columns []types.Column, total []*tree.Expr) tree.Merge {
	items := make([]tree.Item, len(columns))
	for i, column := range columns {
		items[i] = tree.Item{Name: column.Name, Expr: total[i]}
	}
	isZero := func(count *tree.Expr) *tree.Expr { return tree.Test(tree.Equal, count, tree.Int(0)) }
	now, before := total[len(columns)-1], total[len(columns)]
	return tree.Merge{
		Insert:  &tree.MergeAction{When: isZero(before), Set: items},
		Delete:  &tree.MergeAction{When: isZero(now)},
		Updates: []tree.MergeAction{{When: tree.Negated(tree.AnyOf(isZero(before), isZero(now))), Set: items[len(items)-1:]}},
	}
}
