package expr

import (
	"strings"

	"github.com/quern-dev/quern/compiler/syntax"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// percentile binds median too.
func percentile(b *binder, call *syntax.Node) *tree.Expr {
	inner, fraction := b.argumentBinder(call), tree.Constant(types.DecimalOf(2, 1), "0.5")
	value := inner.filtered(call, inner.number(call.Args[0]))
	if len(call.Args) > 1 {
		fraction = b.number(call.Args[1])
	}
	size, fixed := literalFloat(fraction)
	fold := Fold{call.Distinct, inner.window(call)}
	switch {
	case !fixed || size < 0 || size > 1 || fraction.Type.Kind == types.Float || fraction.Type.Scale > dialects.QuotientScale:
		b.fail(call.Args[1], "the fraction must be a number from 0 to 1, with at most %d decimals", dialects.QuotientScale).
			WithHint("write 0.9 for the 90th percentile")
		return Invalid()
	case call.Over == nil && !b.Aggregates:
		return Invalid()
	case size == 0:
		return fold.Apply("min", value)
	case size == 1:
		return fold.Apply("max", value)
	}
	fraction, _ = Number(strings.TrimRight(fraction.Text, "0"))
	return fold.percentile(value, fraction)
}

// percentile interpolates between two values. Engines' own functions would make floats of exact numbers.
func (f Fold) percentile(value, fraction *tree.Expr) *tree.Expr {
	if value.Op == tree.Literal {
		value = value.To(value.Type)
	}
	t := value.Type.Computed()
	nearest := func(op tree.Op) *tree.Expr {
		call := &tree.Expr{Op: op, Type: t, Args: []*tree.Expr{value, fraction}, Distinct: f.Distinct, Over: f.Over}
		if f.Over != nil && f.Over.OrderBy == nil {
			return ByRank(call, f.Over.PartitionBy)
		}
		return call
	}
	low, high := nearest(tree.PercentileBelow), nearest(tree.PercentileAbove)
	// The place is fraction * (count - 1), to which adding 1 makes no difference here, and keeps it above 0.
	scale := fraction.Type.Scale
	place := Arithmetic(tree.Add, Arithmetic(tree.Multiply, f.Apply("count", value), fraction), Arithmetic(tree.Subtract, tree.Int(1), fraction))
	share := Arithmetic(tree.Modulo, place, tree.Int(1)).To(types.DecimalOf(scale+1, scale))
	if t.Kind == types.Float {
		low, high, share = asFloat(low), asFloat(high), asFloat(share)
		rest := floatOperation(tree.Subtract, float(1), share)
		between := floatOperation(tree.Add, floatOperation(tree.Multiply, low, rest), floatOperation(tree.Multiply, high, share))
		return tree.When(tree.FloatType, tree.Test(tree.Equal, low, high), low, between)
	}
	whole, decimals := t.Digits()
	if t.Kind == types.Integer {
		high = high.To(types.DecimalOf(whole+1, 0)) // the distance may be past 64 bits
	}
	between := Arithmetic(tree.Add, low, Arithmetic(tree.Multiply, Arithmetic(tree.Subtract, high, low), share))
	if t.IsUnbounded() {
		return between
	}
	return between.To(types.DecimalOf(whole+decimals+scale, min(decimals+scale, between.Type.Scale)))
}

// ByRank returns a PercentileBelow or PercentileAbove as the extreme of the values on one side of its place.
// The partition is the rows that it folds.
func ByRank(call *tree.Expr, partition []*tree.Expr) *tree.Expr {
	value, fraction := call.Args[0], call.Args[1]
	ranking, side, extreme := tree.RowNumber, tree.LessOrEqual, "max"
	if call.Distinct {
		ranking = tree.DenseRank
	}
	if call.Op == tree.PercentileAbove {
		side, extreme = tree.GreaterOrEqual, "min"
	}
	rank := Ranking(ranking, &tree.Window{PartitionBy: partition, OrderBy: []tree.Order{{Expr: value}}})
	count := Fold{call.Distinct, &tree.Window{PartitionBy: partition}}.Apply("count", value)
	// This compares rank - 1 with fraction * (count - 1).
	wanted := tree.Test(side, Arithmetic(tree.Add, rank, fraction), Arithmetic(tree.Add, Arithmetic(tree.Multiply, count, fraction), tree.Int(1)))
	return Fold{Over: call.Over}.Apply(extreme, tree.When(call.Type, wanted, value))
}

// IsPercentile reports whether e itself is one of the two aggregates that ByRank takes.
func IsPercentile(e *tree.Expr) bool {
	return e.Op == tree.PercentileBelow || e.Op == tree.PercentileAbove
}
