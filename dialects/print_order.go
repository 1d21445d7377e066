package dialects

import (
	"slices"
	"strings"

	"github.com/quern-dev/quern/dialects/tree"
)

func (p *printer) over(window *tree.Window) string {
	if window == nil {
		return ""
	}
	var clauses []string
	partition, order := window.PartitionBy, window.OrderBy
	key, needsKey := p.lastKeys[window]
	switch {
	case needsKey && window.Frame.HasOffsets():
		partition = append(slices.Clip(partition), key.Expr)
	case needsKey:
		order = append(slices.Clip(order), key)
	}
	if window.Frame.HasOffsets() {
		order = []tree.Order{p.onlyKey(order[0])}
	}
	if len(partition) > 0 {
		clauses = append(clauses, "PARTITION BY "+strings.Join(p.values(tree.MapAll(partition, p.sortKey)), ", "))
	}
	if len(order) > 0 {
		clauses = append(clauses, "ORDER BY"+commas(p.sortKeys(order, nil)))
	}
	if frame := window.Frame; frame != nil {
		unit := "RANGE"
		if frame.CountsRows() {
			unit = "ROWS"
		}
		clauses = append(clauses, unit+" BETWEEN "+frameBound(frame, frame.First)+" AND "+frameBound(frame, frame.Last))
	}
	if line := strings.Join(clauses, " "); fits(line) {
		return " OVER (" + line + ")"
	}
	return " OVER " + block(strings.Join(clauses, "\n"))
}

// onlyKey returns the sort key of a range with offsets, which allows no second one to place the NULLs.
// Sorting the negated number the other way moves only those.
func (p *printer) onlyKey(key tree.Order) tree.Order {
	if p.NullsOrder == NullsLow && !key.Expr.NotNull && key.Descending == key.NullsFirst && key.Expr.Type.Kind.IsNumber() {
		key.Expr, key.Descending = tree.New(tree.Negate, key.Expr.Type, key.Expr), !key.Descending
	}
	return key
}

func frameBound(frame *tree.Frame, offset int64) string {
	side := " FOLLOWING"
	if offset < 0 {
		offset, side = -offset, " PRECEDING"
	}
	switch offset {
	case 0:
		return "CURRENT ROW"
	case tree.Unbounded:
		return "UNBOUNDED" + side
	}
	return frame.Distance(offset).Text + side
}

func (p *printer) inlineOrder(order []tree.Order) string {
	if len(order) == 0 {
		return ""
	}
	return " ORDER BY " + strings.Join(p.sortKeys(order, nil), ", ")
}

func (p *printer) sortKey(key *tree.Expr) *tree.Expr {
	if p.SortKey == nil {
		return key
	}
	return p.SortKey(key)
}

// sortKeys prints an ORDER BY's keys, naming a key by its item where it is one.
func (p *printer) sortKeys(order []tree.Order, items []tree.Item) []string {
	var keys []string
	for _, key := range order {
		sortKey := p.sortKey(key.Expr)
		text := p.value(sortKey).text
		for _, item := range items {
			if item.Expr == sortKey && item.Name != "" {
				text = p.made(item.Name)
			}
		}
		if key.Descending {
			text += " DESC"
		}
		firstByDefault := p.NullsOrder == NullsHigh && key.Descending || p.NullsOrder == NullsLow && !key.Descending
		switch {
		case key.Expr.NotNull, firstByDefault == key.NullsFirst && p.NullsOrder != NullsBySetting:
		case p.NullsOrder == NullsLow:
			keys = append(keys, p.nullsKey(key))
		case key.NullsFirst:
			text += " NULLS FIRST"
		default:
			text += " NULLS LAST"
		}
		keys = append(keys, text)
	}
	return keys
}

// nullsKey is a sort key that puts another's NULLs in their place.
func (p *printer) nullsKey(key tree.Order) string {
	plain := key.Expr
	if plain.Op == tree.Sorted {
		plain = plain.Args[0]
	}
	if key.NullsFirst {
		return p.value(tree.Test(tree.IsNotNull, plain)).text
	}
	return p.value(tree.Test(tree.IsNull, plain)).text
}

// windowsOf returns the OVER clauses of a select list.
func windowsOf(items []tree.Item) []*tree.Window {
	var windows []*tree.Window
	for _, item := range items {
		item.Expr.Walk(func(e *tree.Expr) {
			if e.Over != nil {
				windows = append(windows, e.Over)
			}
		})
	}
	return windows
}

// windowKeys returns everything that a window sorts by.
func windowKeys(window *tree.Window) []*tree.Expr {
	keys := slices.Clone(window.PartitionBy)
	for _, key := range window.OrderBy {
		keys = append(keys, key.Expr)
	}
	return keys
}

// ownSorts gives one more key, the same for all rows, to each window whose keys begin those of two others.
// It then needs a sort of its own, and no longer links theirs.
func ownSorts(windows []*tree.Window) map[*tree.Window]tree.Order {
	added := map[*tree.Window]tree.Order{}
	for _, window := range windows {
		keys := windowKeys(window)
		var longer []*tree.Window
		for _, other := range windows {
			if others := windowKeys(other); len(others) > len(keys) && slices.EqualFunc(others[:len(keys)], keys, tree.Same) {
				longer = append(longer, other)
			}
		}
		if slices.ContainsFunc(longer, func(other *tree.Window) bool { return other != longer[0] }) {
			key := windowKeys(longer[0])[0]
			added[window] = tree.Order{Expr: tree.Test(tree.SameKey, key, key)}
		}
	}
	return added
}
