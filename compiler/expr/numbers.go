package expr

import (
	"math"
	"strings"

	"github.com/quern-dev/quern/compiler/syntax"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// maxProductScale leaves a product room for its whole digits.
const maxProductScale = 24

// wholeDigits returns the most digits that a number has before the point, which its operands may bound more tightly than its type.
func wholeDigits(e *tree.Expr) int {
	whole, _ := e.Type.Digits()
	if e.Type.Kind != types.Integer {
		return whole
	}
	switch e.Op {
	case tree.Literal:
		return len(strings.TrimPrefix(e.Text, "-"))
	case tree.Extract:
		if e.Text == "microsecond" {
			return 6
		}
		return 4
	case tree.Cast:
		if e.Args[0].Type.Kind == types.Integer {
			return wholeDigits(e.Args[0])
		}
	case tree.Add, tree.Subtract, tree.Multiply:
		return min(whole, resultDigits(e.Op, e.Args[0], e.Args[1]))
	}
	return whole
}

func resultDigits(op tree.Op, left, right *tree.Expr) int {
	switch op {
	case tree.Multiply:
		return wholeDigits(left) + wholeDigits(right)
	case tree.Divide:
		return wholeDigits(left) + right.Type.Scale
	}
	return max(wholeDigits(left), wholeDigits(right)) + 1
}

func asFloat(number *tree.Expr) *tree.Expr {
	converted, _ := Convert(number, tree.FloatType)
	return converted
}

// asInteger64 widens an integer that the engine would compute with in fewer bits.
func asInteger64(number *tree.Expr) *tree.Expr {
	if number.Type.Kind == types.Integer && number.Type.Bits > 0 {
		return number.To(tree.IntegerType)
	}
	return number
}

// Arithmetic applies + - * / or % to two numbers.
func Arithmetic(op tree.Op, left, right *tree.Expr) *tree.Expr {
	common, _ := types.Common(left.Type, right.Type)
	switch {
	case left.IsNullLiteral() || right.IsNullLiteral():
		return tree.Null(common)
	case common.Kind == types.Float:
		return tree.New(op, tree.FloatType, floatOperand(left, right), floatOperand(right, left))
	case common.IsUnbounded():
		return tree.New(op, common, left, right)
	case op == tree.Divide:
		scale := max(dialects.QuotientScale, left.Type.Scale)
		if scale+right.Type.Scale > maxProductScale {
			scale = dialects.QuotientScale
		}
		return tree.New(op, types.DecimalOf(resultDigits(op, left, right)+scale, scale), left, right)
	case op == tree.Modulo:
		return tree.New(op, common, left, right)
	case common.Kind == types.Integer:
		return integerArithmetic(op, left, right)
	case op != tree.Multiply:
		return tree.New(op, types.DecimalOf(resultDigits(op, left, right)+common.Scale, common.Scale), left, right)
	}
	if left.Type.Scale+right.Type.Scale > maxProductScale {
		left = roundExact(left, max(maxProductScale-right.Type.Scale, dialects.QuotientScale))
		right = roundExact(right, maxProductScale-left.Type.Scale)
	}
	scale := left.Type.Scale + right.Type.Scale
	return tree.New(op, types.DecimalOf(resultDigits(op, left, right)+scale, scale), left, right)
}

// floatOperand leaves an exact number beside a double as it is, because every engine then converts it.
func floatOperand(number, other *tree.Expr) *tree.Expr {
	if number.Type.Kind != types.Float && other.Type.Kind == types.Float {
		return number
	}
	return asFloat(number)
}

func integerArithmetic(op tree.Op, left, right *tree.Expr) *tree.Expr {
	const digitsIn32Bits = 9
	switch {
	case left.Type.Bits == 0 || right.Type.Bits == 0:
	case left.Type.Bits == 32 && right.Type.Bits == 32 && resultDigits(op, left, right) <= digitsIn32Bits:
		return tree.New(op, left.Type.Computed(), left, right)
	case left.IsConstant() && !right.IsConstant():
		right = asInteger64(right)
	default:
		left = asInteger64(left)
	}
	return tree.New(op, tree.IntegerType, left, right)
}

func (b *binder) arithmetic(node *syntax.Node) *tree.Expr {
	if len(node.Args) == 1 {
		return b.numberFunction(tree.Negate, node.Args[0])
	}
	op, left, right := tree.Op(node.Text), b.number(node.Args[0]), b.number(node.Args[1])
	switch {
	case (op == tree.Divide || op == tree.Modulo) && right.IsConstant() && isZero(right):
		// A token may be zero in a branch that is never taken. Making the divisor depend on the row keeps the planner from failing.
		if left.IsConstant() {
			b.fail(node, "division by zero")
			return Invalid()
		}
		right = tree.When(right.Type, tree.Test(tree.IsNotNull, left), right)
	case op == tree.Modulo && (left.Type.Kind == types.Float || right.Type.Kind == types.Float):
		b.fail(node, "%% needs exact numbers, not a float").WithHint("cast it to a decimal or an integer")
		return Invalid()
	}
	return b.finite(node, Arithmetic(op, left, right))
}

// finite refuses literals whose result overflows a float, on which an engine would fail while it plans.
func (b *binder) finite(node *syntax.Node, e *tree.Expr) *tree.Expr {
	if value, known := literalResult(e); known && math.IsInf(value, 0) {
		b.fail(node, "too large for float")
		return Invalid()
	}
	return e
}

// numberFunction binds negation, abs, floor and ceil.
func (b *binder) numberFunction(op tree.Op, node *syntax.Node) *tree.Expr {
	number := b.number(node)
	rounds := op == tree.Floor || op == tree.Ceil
	switch t := number.Type; {
	case number.IsNullLiteral(), rounds && t.Kind == types.Integer:
		return number
	case rounds && t.Kind == types.Decimal && !t.IsUnbounded():
		return tree.New(op, types.DecimalOf(t.Precision-t.Scale+1, 0), number)
	}
	number = asInteger64(number)
	return tree.New(op, number.Type.Computed(), number)
}

func numericFunction(op tree.Op) function {
	return function{1, 1, func(b *binder, call *syntax.Node) *tree.Expr { return b.numberFunction(op, call.Args[0]) }}
}

func floatFunction(op tree.Op, count int) function {
	return function{count, count, func(b *binder, call *syntax.Node) *tree.Expr {
		var args []*tree.Expr
		for _, arg := range call.Args {
			args = append(args, asFloat(b.number(arg)))
		}
		if op == tree.Sqrt && args[0].IsConstant() && strings.HasPrefix(args[0].Text, "-") {
			b.fail(call, "square root of a negative number")
		}
		return b.finite(call, callOrNull(op, tree.FloatType, args...))
	}}
}

// callOrNull returns an operation, or just NULL if an argument is: engines cannot all tell the type of a bare NULL.
func callOrNull(op tree.Op, t types.Type, args ...*tree.Expr) *tree.Expr {
	for _, arg := range args {
		if arg.IsNullLiteral() {
			return tree.Null(t)
		}
	}
	return tree.New(op, t, args...)
}

func round(b *binder, call *syntax.Node) *tree.Expr {
	number, places := b.number(call.Args[0]), tree.Int(0)
	if len(call.Args) > 1 {
		places = b.integer(call.Args[1])
	}
	n, fixed := places.IntValue()
	switch {
	case number.IsNullLiteral() || places.IsNullLiteral():
		return tree.Null(number.Type)
	case fixed && (n < -types.MaxPrecision || n > types.MaxPrecision):
		b.fail(call.Args[1], "round takes at most %d digits", types.MaxPrecision)
		return Invalid()
	case number.Type.Kind == types.Float:
		return roundFloat(asFloat(number), places)
	case fixed:
		return roundExact(number, n)
	}
	return roundByColumn(number, places)
}

func roundExact(number *tree.Expr, places int) *tree.Expr {
	t := number.Type
	switch {
	case t.IsUnbounded():
		t = types.DecimalOf(types.MaxPrecision, min(max(places, 0), 30))
	case places >= t.Scale:
		return number
	case t.Kind == types.Integer:
		return roundExact(number.To(types.DecimalOf(20, 1)), places).To(tree.IntegerType)
	case places < 0:
		number, t = number.To(types.DecimalOf(t.Precision+1, t.Scale)), types.DecimalOf(t.Precision-t.Scale+1, 0)
	default:
		t = types.DecimalOf(t.Precision-t.Scale+1+places, places)
	}
	return tree.New(tree.Round, t, number, tree.Int(places))
}

// roundByColumn has a branch for each count of digits, because not every engine rounds a decimal to a count that varies.
func roundByColumn(number, places *tree.Expr) *tree.Expr {
	whole, fraction := number.Type.Digits()
	t := types.DecimalOf(whole+fraction+1, fraction)
	if number.Type.IsUnbounded() {
		return tree.New(tree.Round, number.Type.Computed(), number, places)
	}
	arms := []*tree.Expr{tree.Test(tree.GreaterOrEqual, places, tree.Int(fraction)), number}
	for n := fraction - 1; n >= -whole; n-- {
		arms = append(arms, tree.Test(tree.Equal, places, tree.Int(n)), roundExact(number, n))
	}
	return tree.When(t, append(arms, tree.Test(tree.IsNotNull, tree.New(tree.Add, t, number, places)), tree.Int(0))...)
}

func roundFloat(number, places *tree.Expr) *tree.Expr {
	if places.IsConstant() {
		return tree.New(tree.RoundFloat, tree.FloatType, number, places)
	}
	return dialects.RoundByFloor(number, floatOperation(tree.Power, float(10), asFloat(places)))
}

// maxCompared bounds least and greatest, which some engines spell with every pair of values.
const maxCompared = 100

func extremeFunction(op tree.Op) function {
	return function{1, manyArgs, func(b *binder, call *syntax.Node) *tree.Expr {
		if len(call.Args) > maxCompared {
			b.fail(call, "%s takes at most %d arguments", op, maxCompared)
			return Invalid()
		}
		all, common := b.unifyResults(call.Args)
		var values []*tree.Expr
		notNull := false
		for _, value := range all {
			if !value.IsNullLiteral() {
				values, notNull = append(values, value), notNull || value.NotNull
			}
		}
		if len(values) < 2 {
			return append(values, tree.Null(common))[0]
		}
		return Extreme(op, common, values...).WithNotNull(notNull)
	}}
}

// Extreme applies min, max, least or greatest to values of any type. Text compares by code point.
func Extreme(op tree.Op, t types.Type, values ...*tree.Expr) *tree.Expr {
	return extreme(t, values, func(t types.Type, values []*tree.Expr) *tree.Expr { return tree.Nullable(op, t, values...) })
}

// extreme takes values to a type that every engine can compare, applies pick, and brings the result back.
func extreme(t types.Type, values []*tree.Expr, pick func(types.Type, []*tree.Expr) *tree.Expr) *tree.Expr {
	t = t.Computed()
	switch t.Kind {
	case types.Text:
		return tree.Nullable(tree.Collated, t, pick(t, tree.MapAll(values, Sortable)))
	case types.Boolean:
		numbers := tree.MapAll(values, func(e *tree.Expr) *tree.Expr { return mapBoolean(e, tree.Int(1), tree.Int(0)) })
		return tree.Test(tree.Equal, pick(tree.IntegerType, numbers), tree.Int(1))
	case types.JSON, types.UUID, types.Binary:
		return pick(tree.TextType, tree.MapAll(values, sortableText)).To(t)
	}
	return pick(t, values)
}

func sortableText(value *tree.Expr) *tree.Expr { return Sortable(value.To(tree.TextType)) }
