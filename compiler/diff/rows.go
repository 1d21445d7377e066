package diff

import (
	"fmt"
	"slices"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// differences is a work table with a row for each row that differs. Its first column is a weight:
// how many times the row was added, or below 0 removed. That is 0 for a row that has changed.
type differences struct{ *rel.Frame }

func keepDifferences(s *load.Script, rows *rel.Relation, weight *tree.Expr, values ...*tree.Expr) differences {
	items := []tree.Item{{Name: "weight", Expr: weight}}
	for i, value := range values {
		items = append(items, tree.Item{Name: fmt.Sprint("value_", i), Expr: value})
	}
	table := s.WorkTable("differences")
	return differences{s.ScanTable(table, "", s.Keep("find the rows that differ", table, rows.Query(items...)))}
}

// weighs compares the weight with 0.
func (d differences) weighs(op tree.Op) *tree.Expr {
	return tree.Test(op, valueAt(d.Frame, 0), tree.Int(0))
}

// count appends the query that counts the added and the removed rows. It fills some more slots with the counts of values that are not NULL.
func (d differences) count(s *load.Script, slots []plan.Slot, values []*tree.Expr) {
	rows, weight := d.Fork(), valueAt(d.Frame, 0)
	totals := []*tree.Expr{
		tree.Nullable(tree.Sum, tree.IntegerType, tree.When(tree.IntegerType, d.weighs(tree.Greater), weight)),
		tree.Nullable(tree.Sum, tree.IntegerType, tree.When(tree.IntegerType, d.weighs(tree.Less), tree.New(tree.Subtract, tree.IntegerType, tree.Int(0), weight))),
	}
	for _, value := range values {
		totals = append(totals, tree.New(tree.Count, tree.IntegerType, value))
	}
	grouping, items := rows.Grouping(), make([]tree.Item, len(totals))
	for i, total := range totals {
		name := fmt.Sprint("total_", i)
		items[i] = tree.Item{Name: name, Expr: grouping.Fold(name, total)}
	}
	grouping.By()
	s.Read("count the differences", rows.Query(items...), append([]plan.Slot{Added, Removed}, slots...)...)
}

// oneIf is 1 where a condition holds, and otherwise NULL.
func oneIf(condition *tree.Expr) *tree.Expr {
	return tree.When(tree.IntegerType, condition, tree.Int(1))
}

// allSame is the condition that two lists of values are the same by some test.
func allSame(same tree.Op, left, right []*tree.Expr) *tree.Expr {
	tests := make([]*tree.Expr, len(left))
	for i := range left {
		tests[i] = tree.Test(same, left[i], right[i])
	}
	return tree.AllOf(tests...)
}

func valuesOf(rows *rel.Frame) []*tree.Expr { return rows.Refs(rel.IDs(rows.Columns)...) }

// byKey pairs the rows whose keys are the same by some test. It keeps the key of each row that differs, and a mark for each changed column.
func (c *comparison) byKey(s *load.Script, same tree.Op) []Sample {
	before, after := c.sides(s)
	key, compared, old, now := c.keyAmongCompared(), c.compared(), valuesOf(before), valuesOf(after)
	earlier, both := before.Fork(), after.Fork()
	inBefore, inAfter := earlier.Define("in_before", tree.Int(1)), both.Define("in_after", tree.Int(1))
	earlier.Named("old_rows")
	both.Named("new_rows")
	both.Join(tree.FullJoin, earlier.Relation, allSame(same, load.Pick(old, key), load.Pick(now, key)))

	isAdded, isRemoved := tree.Test(tree.IsNull, both.Ref(inBefore)), tree.Test(tree.IsNull, both.Ref(inAfter))
	anyDiffers, isPaired := []*tree.Expr{isAdded, isRemoved}, tree.Negated(tree.AnyOf(isAdded, isRemoved))
	joined := func(i int) (old, now *tree.Expr) {
		return both.Ref(before.Columns[i].ID), both.Ref(after.Columns[i].ID)
	}
	var kept []*tree.Expr
	for _, i := range key {
		old, now := joined(i)
		kept = append(kept, tree.Nullable(tree.Coalesce, types.Widest(old.Type, now.Type), now, old))
	}
	var marked []int
	for i := range compared {
		old, now := joined(i)
		// A collation may pair two keys that are not quite the same.
		common := types.Widest(old.Type, now.Type)
		if !slices.Contains(key, i) || common.Kind == types.Text && (common.Collation != "" || s.Dialect.Server.Collation != "") {
			differs := tree.Test(tree.Differs, now, old)
			marked, anyDiffers, kept = append(marked, i), append(anyDiffers, differs), append(kept, oneIf(tree.AllOf(differs, isPaired)))
		}
	}
	both.FilterChecked(tree.AnyOf(anyDiffers...), false)
	found := keepDifferences(s, both.Relation, tree.When(tree.IntegerType, isAdded, tree.Int(1), isRemoved, tree.Int(-1), tree.Int(0)), kept...)

	keptKey, marks := valuesOf(found.Frame)[1:1+len(key)], valuesOf(found.Frame)[1+len(key):]
	slots := []plan.Slot{Changed}
	for _, i := range marked {
		slots = append(slots, ChangedIn(compared[i]))
	}
	found.count(s, slots, append([]*tree.Expr{oneIf(found.weighs(tree.Equal))}, marks...))

	// The order of a withheld key would say something of its values, so a hash stands in for it.
	var order []*tree.Expr
	for n, i := range key {
		order = append(order, keptKey[n])
		if c.columns[compared[i]].Withheld {
			order[n] = tree.Nullable(tree.Fingerprint, tree.IntegerType, keptKey[n])
		}
	}
	lookUp := func(condition *tree.Expr, tables ...*rel.Frame) *rel.Frame {
		rows := c.firstOf(found, condition, order, keptKey)
		for _, table := range tables {
			rows.Join(tree.InnerJoin, table.Relation, allSame(same, keptKey, load.Pick(valuesOf(table), key)))
		}
		return rows
	}
	samples := slices.Concat(
		c.sample(s, Added, lookUp(found.weighs(tree.Greater), after), c.shown(now, key), c.shown(now, nil)),
		c.sample(s, Removed, lookUp(found.weighs(tree.Less), before), c.shown(old, key), c.shown(old, nil)))
	for n, i := range marked {
		if !c.columns[compared[i]].Withheld {
			items := append(c.shown(now, key), tree.Item{Name: "before", Expr: old[i]}, tree.Item{Name: "after", Expr: now[i]})
			samples = append(samples, c.sample(s, ChangedIn(compared[i]), lookUp(tree.Test(tree.IsNotNull, marks[n]), before, after), nil, items)...)
		}
	}
	return samples
}

// byValues sets each row against an equal one of the other table, and counts those that are left over.
func (c *comparison) byValues(s *load.Script) []Sample {
	before, after := c.sides(s)
	switch {
	case before == nil:
		var key []int
		for _, name := range c.Key {
			if i := after.Index(name); i >= 0 {
				key = append(key, i)
			}
		}
		s.Read("count the new rows", load.Count(after.Relation), Added)
		return c.sample(s, Added, after, c.shown(valuesOf(after), key), c.shown(valuesOf(after), nil))
	case s.Dialect.Has(tree.RowHash) && hashAlike(valuesOf(before), valuesOf(after)):
		return c.byHashes(s, before, after)
	}
	rows, weight, values := leftOver(s, before.Relation, after.Relation, valuesOf(before), valuesOf(after))
	items := c.shown(values, nil)
	found := keepDifferences(s, rows, weight, expressionsOf(items)...)
	found.count(s, nil, nil)
	for i := range items {
		items[i].Expr = valueAt(found.Frame, 1+i)
	}
	weighing := func(op tree.Op) *rel.Frame {
		rows := found.Fork()
		rows.Filter(found.weighs(op))
		return rows
	}
	return append(c.sample(s, Added, weighing(tree.Greater), nil, items), c.sample(s, Removed, weighing(tree.Less), nil, items)...)
}

// hashAlike reports whether equal rows of two tables are sure to have the same hash.
func hashAlike(before, after []*tree.Expr) bool {
	return len(after) > 0 && slices.EqualFunc(before, after, func(a, b *tree.Expr) bool { return a.Type.Collation == b.Type.Collation })
}

// byHashes is byValues with a hash in place of each row, which is far less to group by.
func (c *comparison) byHashes(s *load.Script, before, after *rel.Frame) []Sample {
	old, now := valuesOf(before), valuesOf(after)
	hashOf := func(values []*tree.Expr) []*tree.Expr {
		values = slices.Clone(values)
		for i := range values {
			values[i] = expr.ToHash(values[i], types.Widest(old[i].Type, now[i].Type))
		}
		return []*tree.Expr{tree.Nullable(tree.RowHash, types.DecimalOf(20, 0), values...)}
	}
	rows, weight, hash := leftOver(s, before.Relation, after.Relation, hashOf(old), hashOf(now))
	found := keepDifferences(s, rows, weight, hash...)
	found.count(s, nil, nil)

	hash = valuesOf(found.Frame)[1:]
	sample := func(of plan.Slot, op tree.Op, table *rel.Frame) []Sample {
		rows, hashed := c.firstOf(found, found.weighs(op), hash, hash), table.Fork()
		own := hashed.Ref(hashed.Define("row_hash", hashOf(valuesOf(table))[0]))
		rows.Join(tree.InnerJoin, hashed.Relation, tree.Test(tree.Equal, hash[0], own))
		position := rows.Define("copy", expr.Ranking(tree.RowNumber, &tree.Window{PartitionBy: hash, OrderBy: []tree.Order{{Expr: hash[0]}}}))
		rows.Filter(tree.Test(tree.Equal, rows.Ref(position), tree.Int(1)))
		return c.sample(s, of, rows, nil, c.shown(valuesOf(table), nil))
	}
	return append(sample(Added, tree.Greater, after), sample(Removed, tree.Less, before)...)
}

// leftOver returns the values that two tables do not hold equally often, and how much more often the one after holds them.
func leftOver(s *load.Script, before, after *rel.Relation, old, now []*tree.Expr) (rows *rel.Relation, weight *tree.Expr, values []*tree.Expr) {
	names := []string{"weight"}
	for i := range now {
		names = append(names, fmt.Sprint("value_", i))
	}
	rows, ids := s.Union("both_tables", names,
		rel.Branch{Relation: after.Fork(), Values: append([]*tree.Expr{tree.Int(1)}, now...)},
		rel.Branch{Relation: before.Fork(), Values: append([]*tree.Expr{tree.Int(-1)}, old...)})
	for i := 1; i < len(ids); i++ {
		value := rows.Ref(ids[i])
		if kind := value.Type.Kind; kind == types.JSON || kind == types.Other { // not every engine can group by them
			value = value.To(tree.TextType)
		}
		ids[i] = rows.Define(names[i], expr.Exact(value))
	}
	grouping := rows.Grouping()
	weight = grouping.Fold("weight", tree.Nullable(tree.Sum, tree.IntegerType, rows.Ref(ids[0])))
	grouping.By(ids[1:]...)
	rows.Filter(tree.Test(tree.NotEqual, weight, tree.Int(0)))
	return rows, weight, rows.Refs(ids[1:]...)
}
