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

// shown names the values of some compared columns, or with nil of all, and leaves out those that are withheld.
func (c *comparison) shown(values []*tree.Expr, positions []int) (items []tree.Item) {
	for i, column := range load.Pick(c.columns, c.compared()) {
		items = append(items, tree.Item{Name: column.Name, Expr: values[i]})
		if column.Withheld {
			items[i].Expr = nil
		}
	}
	if positions != nil {
		items = load.Pick(items, positions)
	}
	return slices.DeleteFunc(items, func(item tree.Item) bool { return item.Expr == nil })
}

func expressionsOf(items []tree.Item) (values []*tree.Expr) {
	for _, item := range items {
		values = append(values, item.Expr)
	}
	return values
}

// keepFirst leaves as many rows as a sample has, the first by some values.
func (c *comparison) keepFirst(rows *rel.Frame, by []*tree.Expr) {
	var order []tree.Order
	for _, value := range by {
		if kind := value.Type.Kind; kind != types.JSON && kind != types.Other {
			order = append(order, tree.Order{Expr: expr.Sortable(value)})
		}
	}
	rows.Sort(order, &c.Samples, 0)
}

// firstOf returns what identifies the first differences that meet a condition, by which a sample then finds their rows.
func (c *comparison) firstOf(found differences, condition *tree.Expr, order, identity []*tree.Expr) *rel.Frame {
	rows := found.Fork()
	rows.Filter(condition)
	c.keepFirst(rows, order)
	rows.Distinct(rel.Reads(identity...)...)
	rows.Named("sampled")
	return rows
}

// sample returns the query for some items of the first rows, or none if there is nothing to show.
// The rows are in the order of a key, or without one of the items themselves.
func (c *comparison) sample(s *load.Script, of plan.Slot, rows *rel.Frame, key, items []tree.Item) []Sample {
	if len(items) == 0 || c.Samples == 0 {
		return nil
	}
	if len(key) == 0 {
		key = items
	}
	c.keepFirst(rows, expressionsOf(key))
	sample := Sample{Of: of}
	items = slices.Clone(items)
	for i, item := range items {
		sample.Columns, items[i].Name = append(sample.Columns, types.Column{Name: item.Name, Type: item.Expr.Type}), fmt.Sprint("shown_", i)
	}
	sample.SQL = s.Select(rows.Query(items...))
	return []Sample{sample}
}
