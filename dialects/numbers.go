package dialects

import (
	"fmt"
	"math"
	"strconv"

	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// QuotientScale is the least number of decimals in an exact quotient.
const QuotientScale = 12

// DoubleDigits is the most digits that always survive a double.
const DoubleDigits = 15

// IsLongDecimal reports whether a type has decimals that a double would change.
func IsLongDecimal(t types.Type) bool {
	return t.Kind == types.Decimal && (t.IsUnbounded() || t.Precision > DoubleDigits)
}

// DivideWidened gives the dividend so many decimals that rounding the engine's quotient again changes no digit.
func DivideWidened(e *tree.Expr) *tree.Expr {
	const widest, mostDecimals = 65, 30
	if e.Type.Kind == types.Float {
		return AsInfix("/", tree.Multiplication)(e)
	}
	scale := e.Type.Scale
	if e.Type.IsUnbounded() {
		scale = QuotientScale
	}
	whole, _ := e.Args[0].Type.Digits()
	return Fill(e, fmt.Sprintf("ROUND(CAST({0} AS DECIMAL(%d, %d)) / {1!}, %d)", widest, min(mostDecimals, widest-whole), scale))
}

// RoundQuotientsOnce spells the Round of a Divide as a Divide to fewer decimals.
// The dialect's Divide must be exact for any scale, even one below the dividend's.
func RoundQuotientsOnce(d *Dialect) {
	d.Wrap([]tree.Op{tree.Round}, func(e *tree.Expr, spell Spelling) *tree.Expr {
		places, fixed := e.Args[1].IntValue()
		if e.Args[0].Op == tree.Divide && fixed && places == e.Type.Scale && !e.Type.IsUnbounded() {
			return e.Args[0].WithType(e.Type)
		}
		return spell(e)
	})
}

// ModuloOfLeast spells Modulo for an engine on which the least integer % -1 overflows. It takes % 1, which is 0 too.
func ModuloOfLeast(e *tree.Expr) *tree.Expr {
	divisor := e.Args[1]
	n, fixed := divisor.IntValue()
	switch {
	case e.Type.Kind != types.Integer, fixed && n != -1:
	case fixed:
		divisor = tree.Int(1)
	default:
		divisor = tree.When(divisor.Type, tree.Test(tree.Equal, divisor, tree.Int(-1)), tree.Int(1), divisor)
	}
	return AsInfix("%", tree.Multiplication)(WithArgs(e, e.Args[0], divisor))
}

// Float returns a float literal.
func Float(f float64) *tree.Expr {
	return tree.Constant(tree.FloatType, strconv.FormatFloat(f, 'g', -1, 64))
}

func onFloats(op tree.Op, args ...*tree.Expr) *tree.Expr {
	return tree.New(op, tree.FloatType, args...)
}

// RoundFloat spells RoundFloat by FLOOR. A number too large to scale has no decimals, and stays as it is.
func RoundFloat(e *tree.Expr) *tree.Expr {
	number := e.Args[0]
	places, _ := e.Args[1].IntValue()
	if places == 0 {
		return RoundByFloor(number, nil)
	}
	rounded := RoundByFloor(number, Float(math.Pow10(places)))
	if places < 0 || number.Op == tree.Cast && number.Args[0].Type.Kind == types.Decimal && !number.Args[0].Type.IsUnbounded() {
		return rounded
	}
	return tree.When(e.Type, tree.Test(tree.Less, onFloats(tree.Abs, number), Float(math.Pow10(308-places))), rounded, number)
}

// RoundByFloor rounds a float half away from zero, which engines' own ROUND does not always do.
// Scale is 100 for two decimals, or nil for none.
func RoundByFloor(number, scale *tree.Expr) *tree.Expr {
	size := onFloats(tree.Abs, number)
	if scale != nil {
		size = onFloats(tree.Multiply, size, scale)
	}
	half := Float(math.Nextafter(0.5, 0)) // adding a full half would itself round some numbers up
	rounded := onFloats(tree.Multiply, onFloats(tree.Sign, number), onFloats(tree.Floor, onFloats(tree.Add, size, half)))
	if scale != nil {
		rounded = onFloats(tree.Divide, rounded, scale)
	}
	return onFloats(tree.Add, rounded, tree.Int(0)) // turns -0 into 0
}

// IsFinite tests that a float is neither infinite nor NaN, which every engine that has it sorts above all numbers.
func IsFinite(float *tree.Expr) *tree.Expr {
	return tree.Test(tree.LessOrEqual, onFloats(tree.Abs, float), Float(math.MaxFloat64))
}

// floatToJSON is for an engine whose floats are always finite.
func floatToJSON(e *tree.Expr) *tree.Expr { return e.Args[0].To(tree.TextType).To(e.Type) }

// HandleInfinities is for an engine on which a float that overflows becomes infinite, and raises no error.
func HandleInfinities(d *Dialect, isFinite func(float *tree.Expr) *tree.Expr) {
	d.Functions[tree.Finite] = func(e *tree.Expr) *tree.Expr {
		result := e.Args[0]
		overflowed := tree.AllOf(tree.Negated(isFinite(result)), tree.AllOf(tree.MapAll(e.Args[1:], isFinite)...))
		return tree.When(e.Type, overflowed, tree.New(tree.Fail, e.Type, tree.String("")).WithText("too large for float"), result)
	}
	d.Functions[tree.FloatToJSON] = func(e *tree.Expr) *tree.Expr {
		float := e.Args[0]
		return tree.When(e.Type, isFinite(float), floatToJSON(e), tree.New(tree.ToJSON, e.Type, float.To(tree.TextType)))
	}
	d.Wrap([]tree.Op{tree.Sum, tree.Average}, func(e *tree.Expr, spell Spelling) *tree.Expr {
		if e.Type.Kind != types.Float {
			return spell(e)
		}
		// This is finite only if every value is. Not every engine's MAX heeds NaN.
		zeros := tree.New(tree.Multiply, e.Type, e.Args[0], tree.Int(0))
		return tree.Nullable(tree.Finite, e.Type, spell(e), spell(WithArgs(e, zeros)))
	})
}
