package trino

import (
	"fmt"
	"strings"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

var over = dialects.AsInfix("/", tree.Multiplication)

// divide relies on a quotient being rounded, half away from zero, to the larger scale of its operands.
func divide(e *tree.Expr) *tree.Expr {
	if e.Type.Kind == types.Float {
		return divideFloats(e)
	}
	dividend, divisor := e.Args[0], e.Args[1]
	whole, _ := stored(dividend.Type).Digits()
	scale, finer := scaleOf(e), max(scaleOf(dividend), scaleOf(divisor))
	switch {
	case finer > scale:
		return divideDigits(e)
	case whole+scale <= types.MaxPrecision:
		return over(dialects.WithArgs(e, dividend.To(types.DecimalOf(whole+scale, scale)), divisor))
	}
	// A cast to more decimals could overflow. Moving the point of both operands cannot.
	unit := "1"
	if scale > finer {
		unit = "0." + strings.Repeat("0", scale-finer-1) + "1"
	}
	return dialects.FillAt(tree.Multiplication, e, "{0!} * "+unit+" / ({1!} * "+unit+")", declared(dividend), declared(divisor))
}

func scaleOf(number *tree.Expr) int { return stored(number.Type).Scale }

// declared gives a number the scale that its type says. Trino may have worked it out with another.
func declared(number *tree.Expr) *tree.Expr {
	if number.Type.Kind == types.Decimal && number.Op != tree.Column && number.Op != tree.Read {
		return number.To(number.Type)
	}
	return number
}

// divideDigits is for an operand with more decimals than the quotient. It moves the points, by way of text,
// so that Trino rounds at the right digit.
func divideDigits(e *tree.Expr) *tree.Expr {
	const mostShift = types.MaxPrecision - 1
	moved := func(number *tree.Expr, places, scale int) *tree.Expr {
		return dialects.Fill(e, fmt.Sprintf("CAST(CAST({0} AS VARCHAR) || 'e%d' AS DECIMAL(38, %d))", places, scale), number)
	}
	dividend, divisor, scale := e.Args[0], e.Args[1], scaleOf(e)
	// The quotient's digits are the dividend's, followed by so many zeros, over the divisor's.
	zeros := scale - scaleOf(dividend) + scaleOf(divisor)
	if zeros < 0 {
		cut := dialects.Fill(e, "({0} - {0} % {1}) / {1}", moved(dividend, scaleOf(dividend), 0), moved(divisor, scaleOf(divisor), 0))
		return moved(cut, zeros-scale, scale)
	}
	shift := min(zeros, mostShift)
	quotient := over(dialects.WithArgs(e, moved(dividend, scaleOf(dividend)+zeros-2*shift, shift), moved(divisor, scaleOf(divisor)-shift, shift)))
	return moved(quotient, shift-scale, scale)
}

// divideFloats adds the error for a zero divisor, where Trino would give an infinity.
func divideFloats(e *tree.Expr) *tree.Expr {
	dividend, divisor := e.Args[0], e.Args[1]
	if divisor.IsConstant() {
		return over(e)
	}
	byZero := tree.AllOf(tree.Test(tree.Equal, divisor, tree.Int(0)), tree.Test(tree.IsNotNull, dividend))
	return tree.When(e.Type, byZero, tree.New(tree.Fail, e.Type, tree.String("")).WithText("division by zero"), over(e))
}
