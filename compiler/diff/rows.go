package diff

import (
	"fmt"
	"maps"
	"slices"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// differences are the rows that differ.
type differences struct {
	rows *rel.Frame
	// weight is how many times a row was added, or below 0 removed. It is 0 for one that has changed.
	weight tree.FieldID
	// before and after hold a field for each compared column, or 0. Between paired rows, both are NULL where the value is the same.
	// A withheld column has no field before, and after has one that says only whether it differs.
	before, after []tree.FieldID
	// order holds the fields that put samples in order, if not their own values.
	order []tree.FieldID
}

// keeper lists the columns of a work table of differences.
type keeper struct {
	items []tree.Item
	into  [][]*tree.FieldID
}

// add lists a value, and where to put the field that reads it back.
func (k *keeper) add(value *tree.Expr, into ...*tree.FieldID) {
	k.items, k.into = append(k.items, tree.Item{Name: fmt.Sprint("value_", len(k.items)), Expr: value}), append(k.into, into)
}

func (k *keeper) keep(s *load.Script, rows *rel.Relation) *rel.Frame {
	table := s.WorkTable("differences")
	kept := s.ScanTable(table, "", s.Keep("find the rows that differ", table, rows.Query(k.items...)))
	for i, into := range k.into {
		for _, field := range into {
			*field = kept.Columns[i].ID
		}
	}
	return kept
}

func newDifferences(columns int) *differences {
	return &differences{before: make([]tree.FieldID, columns), after: make([]tree.FieldID, columns)}
}

// byKey pairs the rows whose keys are the same by some test.
func (c *comparison) byKey(s *load.Script, same tree.Op) []Sample {
	before, after := c.sides(s)
	key, compared := c.keyAmongCompared(), c.compared()
	inBefore, inAfter := before.Define("in_before", tree.Int(1)), after.Define("in_after", tree.Int(1))
	var on []*tree.Expr
	for _, i := range key {
		on = append(on, tree.Test(same, valueAt(before, i), valueAt(after, i)))
	}
	before.Named("old_rows")
	after.Named("new_rows")
	after.Join(tree.FullJoin, before.Relation, tree.AllOf(on...))
	before.Relation = after.Relation

	found, k := newDifferences(len(compared)), &keeper{}
	isAdded, isRemoved := tree.Test(tree.IsNull, after.Ref(inBefore)), tree.Test(tree.IsNull, after.Ref(inAfter))
	k.add(tree.When(tree.IntegerType, isAdded, tree.Int(1), isRemoved, tree.Int(-1), tree.Int(0)), &found.weight)
	anyDiffers, keyFields := []*tree.Expr{isAdded, isRemoved}, make([]tree.FieldID, len(compared))
	for i, position := range compared {
		old, now, column := valueAt(before, i), valueAt(after, i), c.columns[position]
		common := types.Widest(old.Type, now.Type)
		if slices.Contains(key, i) && !column.Withheld {
			k.add(tree.Nullable(tree.Coalesce, common, now, old), &keyFields[i])
		}
		// A collation may pair two keys that are not quite the same.
		if slices.Contains(key, i) && (common.Kind != types.Text || common.Collation == "" && s.Dialect.Server.Collation == "") {
			continue
		}
		differs := tree.Test(tree.Differs, now, old)
		anyDiffers = append(anyDiffers, differs)
		if column.Withheld {
			k.add(tree.When(tree.IntegerType, differs, tree.Int(1)), &found.after[i])
		} else {
			k.add(tree.When(common, differs, old), &found.before[i])
			k.add(tree.When(common, differs, now), &found.after[i])
		}
	}
	after.FilterChecked(tree.AnyOf(anyDiffers...), false)
	found.rows = k.keep(s, after.Relation)

	var shownKey []tree.Item
	for _, i := range key {
		if keyFields[i] != 0 {
			shownKey = append(shownKey, tree.Item{Name: c.columns[compared[i]].Name, Expr: found.rows.Ref(keyFields[i])})
			found.order = append(found.order, keyFields[i])
		}
	}
	if len(shownKey) < len(key) {
		found.order = nil
	}
	samples, changes := []Sample{}, map[plan.Slot]*tree.Expr{Changed: found.is(tree.Equal)}
	for i, position := range compared {
		if found.after[i] != 0 {
			changes[ChangedIn(position)] = tree.AllOf(found.is(tree.Equal), found.differsIn(i))
		}
		if found.before[i] != 0 {
			values := []tree.Item{{Name: "before", Expr: found.rows.Ref(found.before[i])}, {Name: "after", Expr: found.rows.Ref(found.after[i])}}
			samples = append(samples, c.sample(s, found, ChangedIn(position), changes[ChangedIn(position)], slices.Concat(shownKey, values))...)
		}
		if keyFields[i] != 0 {
			found.before[i], found.after[i] = keyFields[i], keyFields[i]
		}
	}
	found.count(s, changes)
	return append(samples, c.wholeRows(s, found)...)
}

// byValues sets each row against an equal one of the other table, and keeps those that are left over.
func (c *comparison) byValues(s *load.Script) []Sample {
	before, after := c.sides(s)
	compared := c.compared()
	found := newDifferences(len(compared))
	if before == nil {
		found.rows, found.weight, found.after = after, after.Define("weight", tree.Int(1)), rel.IDs(after.Columns)
		for _, name := range c.Key {
			if i := after.Index(name); i >= 0 && !c.columns[i].Withheld {
				found.order = append(found.order, after.Columns[i].ID)
			}
		}
		found.before = found.after
		found.count(s, nil)
		return c.wholeRows(s, found)
	}
	names := make([]string, len(compared), len(compared)+1)
	branches := []rel.Branch{{Relation: after.Relation}, {Relation: before.Relation}}
	for i := range compared {
		names[i] = fmt.Sprint("value_", i)
		branches[0].Values, branches[1].Values = append(branches[0].Values, valueAt(after, i)), append(branches[1].Values, valueAt(before, i))
	}
	branches[0].Values, branches[1].Values = append(branches[0].Values, tree.Int(1)), append(branches[1].Values, tree.Int(-1))
	both, ids := s.Union("both_tables", append(names, "weight"), branches...)
	values := ids[:len(compared)]
	for i, id := range values {
		value := both.Ref(id)
		if kind := value.Type.Kind; kind == types.JSON || kind == types.Other { // not every engine can group by them
			value = value.To(tree.TextType)
		}
		values[i] = both.Define(names[i], expr.Exact(value))
	}
	grouping := both.Grouping()
	weight := grouping.Fold("weight", tree.Nullable(tree.Sum, tree.IntegerType, both.Ref(ids[len(compared)])))
	grouping.By(values...)
	both.Filter(tree.Test(tree.NotEqual, weight, tree.Int(0)))
	k := &keeper{}
	k.add(weight, &found.weight)
	for i, position := range compared {
		if !c.columns[position].Withheld {
			k.add(both.Ref(values[i]), &found.before[i], &found.after[i])
		}
	}
	found.rows = k.keep(s, both)
	found.count(s, nil)
	return c.wholeRows(s, found)
}

// is compares the weight with 0.
func (d *differences) is(op tree.Op) *tree.Expr {
	return tree.Test(op, d.rows.Ref(d.weight), tree.Int(0))
}

// differsIn is the condition that paired rows differ in one of the compared columns.
func (d *differences) differsIn(column int) *tree.Expr {
	differs := tree.Test(tree.IsNotNull, d.rows.Ref(d.after[column]))
	if d.before[column] == 0 {
		return differs
	}
	return tree.AnyOf(differs, tree.Test(tree.IsNotNull, d.rows.Ref(d.before[column])))
}

// count appends the query that counts the added and the removed rows, and those that meet some conditions.
func (d *differences) count(s *load.Script, conditions map[plan.Slot]*tree.Expr) {
	rows, weight := d.rows.Fork(), d.rows.Ref(d.weight)
	amounts := map[plan.Slot]*tree.Expr{
		Added:   tree.When(tree.IntegerType, d.is(tree.Greater), weight),
		Removed: tree.When(tree.IntegerType, d.is(tree.Less), tree.New(tree.Subtract, tree.IntegerType, tree.Int(0), weight)),
	}
	for slot, condition := range conditions {
		amounts[slot] = tree.When(tree.IntegerType, condition, tree.Int(1))
	}
	grouping, slots := rows.Grouping(), slices.Sorted(maps.Keys(amounts))
	items := make([]tree.Item, len(slots))
	for i, slot := range slots {
		name := fmt.Sprint("total_", i)
		items[i] = tree.Item{Name: name, Expr: grouping.Fold(name, tree.Nullable(tree.Sum, tree.IntegerType, amounts[slot]))}
	}
	grouping.By()
	s.Read("count the differences", rows.Query(items...), slots...)
}

// wholeRows returns the samples of the added and the removed rows.
func (c *comparison) wholeRows(s *load.Script, d *differences) []Sample {
	var added, removed []tree.Item
	for i, column := range load.Pick(c.columns, c.compared()) {
		if !column.Withheld {
			added = append(added, tree.Item{Name: column.Name, Expr: d.rows.Ref(d.after[i])})
			removed = append(removed, tree.Item{Name: column.Name, Expr: d.rows.Ref(d.before[i])})
		}
	}
	return append(c.sample(s, d, Added, d.is(tree.Greater), added), c.sample(s, d, Removed, d.is(tree.Less), removed)...)
}

// sample returns the query for the first rows that meet a condition, or none if there is nothing to show of them.
func (c *comparison) sample(s *load.Script, d *differences, of plan.Slot, condition *tree.Expr, items []tree.Item) []Sample {
	if len(items) == 0 || c.Samples == 0 {
		return nil
	}
	sample, keys := Sample{Of: of}, d.rows.Refs(d.order...)
	items = slices.Clone(items)
	for i, item := range items {
		sample.Columns, items[i].Name = append(sample.Columns, types.Column{Name: item.Name, Type: item.Expr.Type}), fmt.Sprint("shown_", i)
		if d.order == nil && !slices.Contains([]types.Kind{types.JSON, types.Other}, item.Expr.Type.Kind) {
			keys = append(keys, item.Expr)
		}
	}
	var order []tree.Order
	for _, key := range keys {
		order = append(order, tree.Order{Expr: expr.Sortable(key)})
	}
	rows := d.rows.Fork()
	rows.Filter(condition)
	rows.Sort(order, &c.Samples, 0)
	sample.SQL = s.Select(rows.Query(items...))
	return []Sample{sample}
}
