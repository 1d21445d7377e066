package expr

import (
	"cmp"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/syntax"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Fold is how an aggregate is applied.
type Fold struct {
	Distinct bool
	Over     *tree.Window
}

// Apply returns count, min or max of a value, or sum, avg or stddev of a number.
func (f Fold) Apply(name string, value *tree.Expr) *tree.Expr {
	fold := func(op tree.Op, t types.Type, args ...*tree.Expr) *tree.Expr {
		return &tree.Expr{Op: op, Type: t, Args: args, Distinct: f.Distinct, Over: f.Over, NotNull: op == tree.Count}
	}
	if value == nil {
		return fold(tree.Count, tree.IntegerType)
	}
	if value.IsNullLiteral() {
		value = value.To(value.Type)
	}
	t := value.Type.Computed()
	// Distinct over a frame is left to the relation, which numbers the rows first.
	byWindows := f.Distinct && f.Over != nil && f.Over.Frame == nil
	switch {
	case name == "count" && byWindows && f.Over.OrderBy == nil:
		return countDistinctOver(value, f.Over)
	case name != "min" && name != "max" && byWindows:
		return Fold{Over: f.Over}.Apply(name, FirstOccurrence(value, f.Over))
	case name == "count":
		return fold(tree.Count, tree.IntegerType, value)
	case name == "min", name == "max":
		f.Distinct = false
		return extreme(t, []*tree.Expr{value}, func(t types.Type, args []*tree.Expr) *tree.Expr { return fold(tree.Op(name), t, args...) })
	case t.Kind == types.Float, name == "stddev":
		return fold(tree.Op(name), tree.FloatType, asFloat(value))
	case name == "avg":
		// A count of 0 becomes NULL, so that the average of no values is NULL and not a division by zero.
		sum, count := f.Apply("sum", value), tree.Nullable(tree.NullIf, tree.IntegerType, f.Apply("count", value), tree.Int(0))
		if t.Kind == types.Integer {
			sum.Type = types.DecimalOf(types.MaxPrecision, 0) // the sum may be past 64 bits when the average is not
		}
		average := Arithmetic(tree.Divide, sum, count)
		whole, _ := t.Digits()
		if !t.IsUnbounded() {
			average.Type = types.DecimalOf(whole+average.Type.Scale, average.Type.Scale)
		}
		return average
	case t.Kind == types.Integer:
		return fold(tree.Sum, tree.IntegerType, value)
	case t.IsUnbounded():
		return fold(tree.Sum, t, value)
	}
	return fold(tree.Sum, types.DecimalOf(types.MaxPrecision, t.Scale), value)
}

// Only returns an aggregate that picks the one value of a group that is not NULL. It works for types that have no order.
func Only(value *tree.Expr) *tree.Expr {
	if value.Type.Kind == types.Other {
		return tree.Nullable(tree.Max, tree.TextType, sortableText(value)).To(value.Type)
	}
	return Fold{}.Apply("max", value)
}

// countDistinctOver adds a value's rank from either end, because few engines take distinct over a window.
func countDistinctOver(value *tree.Expr, window *tree.Window) *tree.Expr {
	if kind := value.Type.Kind; kind == types.JSON || value.Op == tree.Literal {
		value = ToText(value).To(tree.TextType)
	}
	rank := func(backwards bool) *tree.Expr {
		order := []tree.Order{{Expr: value, Descending: backwards, NullsFirst: backwards}}
		return Ranking(tree.DenseRank, &tree.Window{PartitionBy: window.PartitionBy, OrderBy: order})
	}
	// Both ranks count the row's own value, and NULL has a rank too.
	surplus := Fold{Over: window}.Apply("max", mapBoolean(tree.Test(tree.IsNull, value), tree.Int(2), tree.Int(1)))
	return Arithmetic(tree.Subtract, Arithmetic(tree.Add, rank(false), rank(true)), surplus)
}

// FirstOccurrence is a value on the first row of the window that has it, and NULL on the others.
// Aggregating it is the same as DISTINCT, as long as the frame starts at the partition's first row.
func FirstOccurrence(value *tree.Expr, window *tree.Window) *tree.Expr {
	partition := slices.Clip(window.PartitionBy)
	if value.Type.Kind == types.JSON {
		partition = append(partition, ToText(value))
	} else if !isLiteralKey(value) {
		partition = append(partition, value)
	}
	place := Ranking(tree.RowNumber, &tree.Window{PartitionBy: partition, OrderBy: window.OrderBy})
	return tree.When(value.Type.Computed(), tree.Test(tree.Equal, place, tree.Int(1)), value)
}

// argumentBinder returns the binder for the arguments of an aggregate or window function, after checking that it may stand here.
func (b *binder) argumentBinder(call *syntax.Node) *binder {
	name := strings.ToLower(call.Text)
	inner := *b
	inner.Windows = false
	switch {
	case call.Over == nil && b.inAggregate:
		b.fail(call, "an aggregate cannot be inside another").WithHint("aggregate twice, in two steps")
	case call.Over == nil && !b.Aggregates:
		b.fail(call, "%s folds many rows into one, which cannot happen here", name).
			WithHint("use it directly in an aggregate step, or add over (…) to keep every row")
	case call.Over == nil:
		inner.Aggregates, inner.inAggregate = false, true
	case !b.Windows:
		b.fail(call, "a window function cannot stand here").WithHint("compute it in a field or a set step first")
	}
	return &inner
}

func (b *binder) orderBy(keys []syntax.Order) []tree.Order {
	var order []tree.Order
	for _, key := range keys {
		if bound := b.order(key); !isLiteralKey(bound.Expr) {
			order = append(order, bound)
		}
	}
	return order
}

func isLiteralKey(e *tree.Expr) bool {
	return e.Op == tree.Literal || e.Op == tree.Sorted && e.Args[0].Op == tree.Literal
}

func (b *binder) window(call *syntax.Node) *tree.Window {
	if call.Over == nil {
		return nil
	}
	partition := slices.DeleteFunc(tree.MapAll(bindAll(call.Over.PartitionBy, b.bind), Settle), isLiteralKey)
	window := &tree.Window{PartitionBy: slices.Concat(b.Partition, partition), OrderBy: b.orderBy(call.Over.OrderBy), Frame: call.Over.Frame}
	switch {
	case window.Frame != nil && call.Over.OrderBy == nil:
		b.fail(call, "a frame needs an order by")
	case window.Frame.HasOffsets():
		b.measureRange(call, window)
	case window.OrderBy == nil && !window.Frame.CountsRows(): // all rows tie
		window.Frame = nil
	}
	return window
}

// filtered is NULL on the rows that a call's filter leaves out, so that the aggregate skips them.
func (b *binder) filtered(call *syntax.Node, value *tree.Expr) *tree.Expr {
	if call.Filter == nil {
		return value
	}
	value = cmp.Or(value, tree.Int(1))
	return tree.When(value.Type.Computed(), b.condition(call.Filter), value)
}

func aggregate(b *binder, call *syntax.Node) *tree.Expr {
	name, inner := strings.ToLower(call.Text), b.argumentBinder(call)
	var value *tree.Expr
	switch {
	case name == "sum", name == "avg", name == "stddev":
		value = inner.number(call.Args[0])
	case !call.Star:
		value = Settle(inner.bind(call.Args[0]))
	}
	if call.Over == nil && !b.Aggregates {
		return Invalid()
	}
	return Fold{call.Distinct, inner.window(call)}.Apply(name, inner.filtered(call, value))
}

// JoinAll returns string_agg. The texts themselves are the last sort key, so that the result is deterministic.
func JoinAll(text *tree.Expr, separator string, distinct bool, order ...tree.Order) *tree.Expr {
	return Fold{Distinct: distinct}.join(text, separator, order)
}

func (f Fold) join(text *tree.Expr, separator string, order []tree.Order) *tree.Expr {
	sorted := Sortable(text)
	joined := tree.Nullable(tree.StringAgg, boundedText(text, 0), text, tree.String(separator))
	// NULLs are skipped, so their place in the order does not matter.
	joined.OrderBy = append(slices.Clone(order), tree.Order{Expr: sorted.WithNotNull(true)})
	joined.Over = f.Over
	if !f.Distinct {
		return joined
	}
	joined.Distinct, joined.Args[0] = true, sorted
	joined.OrderBy = []tree.Order{{Expr: sorted.WithNotNull(true), Descending: len(order) > 0 && order[0].Descending}}
	return tree.Nullable(tree.Collated, joined.Type, joined)
}

func stringAgg(b *binder, call *syntax.Node) *tree.Expr {
	inner := b.argumentBinder(call)
	text, separator, order := inner.text(call.Args[0]), ",", inner.orderBy(call.OrderBy)
	if len(call.Args) > 1 {
		separator = b.constantText(call.Args[1])
	}
	window := inner.window(call)
	if window != nil && call.OrderBy == nil && !call.Distinct {
		order = window.OrderBy
	}
	switch {
	case call.Distinct && len(order) > 0 && (len(order) > 1 || !tree.Same(order[0].Expr, Sortable(text))):
		b.fail(call, "with distinct, string_agg can be ordered only by the text that it joins")
	case b.Aggregates, window != nil:
		return Fold{call.Distinct, window}.join(inner.filtered(call, text), separator, order)
	}
	return Invalid()
}

// orderedWindow is framedWindow for a function that heeds no frame.
func (b *binder) orderedWindow(call *syntax.Node) (*binder, *tree.Window) {
	inner, window := b.framedWindow(call)
	window.Frame = nil
	return inner, window
}

// framedWindow binds the window of a function that makes no sense without an order.
func (b *binder) framedWindow(call *syntax.Node) (*binder, *tree.Window) {
	if call.Over == nil || call.Over.OrderBy == nil {
		b.fail(call, "%s needs over (order by …)", call.Text).WithHint("without an order, its result would change from run to run")
		return b, &tree.Window{}
	}
	inner := b.argumentBinder(call)
	return inner, inner.window(call)
}

func rankingFunction(op tree.Op) function {
	return function{0, 0, func(b *binder, call *syntax.Node) *tree.Expr {
		_, window := b.orderedWindow(call)
		return Ranking(op, window)
	}}
}

// Ranking returns row_number, rank or dense_rank over a window.
func Ranking(op tree.Op, window *tree.Window) *tree.Expr {
	return &tree.Expr{Op: op, Type: types.Type{Kind: types.Integer, Unsigned: true}, NotNull: true, Over: window}
}

func offsetFunction(op tree.Op) function {
	return function{1, 3, func(b *binder, call *syntax.Node) *tree.Expr {
		inner, window := b.orderedWindow(call)
		offset := tree.Int(1)
		if len(call.Args) > 1 {
			offset = b.integer(call.Args[1])
			if n, fixed := offset.IntValue(); !fixed || n < 0 {
				b.fail(call.Args[1], "the offset must be a whole number, 0 or more")
			}
		}
		shift := func(value *tree.Expr) *tree.Expr {
			if value.Op == tree.Literal {
				value = value.To(value.Type)
			}
			shifted := &tree.Expr{Op: op, Type: value.Type.Computed(), Args: []*tree.Expr{value}, Over: window}
			if offset.Text != "1" {
				shifted.Args = append(shifted.Args, offset)
			}
			return shifted
		}
		if len(call.Args) < 3 {
			return shift(Settle(inner.bind(call.Args[0])))
		}
		// Not every engine takes a default, and it must not replace a NULL that is really there.
		values, common := inner.unifyResults([]*syntax.Node{call.Args[0], call.Args[2]})
		if values[0].NotNull {
			return FirstOf(common, shift(values[0]), values[1])
		}
		return tree.When(common, tree.Test(tree.IsNull, shift(tree.Int(1))), values[1], shift(values[0]))
	}}
}
