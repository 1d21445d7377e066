package expr

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Fault is one way in which an expression fails on a row.
type Fault struct {
	// When is true on those rows. It is safe to evaluate only where no earlier fault's is true.
	When   *tree.Expr
	Reason string
	// Value is the offending value, as text.
	Value *tree.Expr
	// raises is true where every engine raises the error on its own, so that no test is needed to fail.
	raises bool
	// misread, if set, is a cheaper test than When. It finds the bad values that the engine would not refuse itself.
	misread *tree.Expr
}

// Faults returns the ways in which an expression fails, in the order that it is evaluated.
// A branch that is not taken has none.
func Faults(e *tree.Expr) []Fault {
	var faults []Fault
	switch e.Op {
	case tree.Case, tree.Coalesce, tree.And, tree.Or:
		return branchFaults(e)
	case tree.ArrayMap, tree.ArrayAny, tree.ArrayPick:
		return elementFaults(e)
	}
	for _, child := range e.Children() {
		faults = append(faults, Faults(child)...)
	}
	for _, find := range [...]func(*tree.Expr) (Fault, bool){ownFault, overflowFault} {
		if own, fails := find(e); fails {
			own.When, own.Value = Unchecked(own.When), Unchecked(own.Value)
			faults = append(faults, own)
		}
	}
	return faults
}

// restrictFaults limits faults to the rows that pass each test in turn.
func restrictFaults(faults []Fault, tests []*tree.Expr) []Fault {
	for i := range faults {
		var arms []*tree.Expr
		for _, test := range tests {
			arms = append(arms, tree.Negated(tree.IsTrue(Unchecked(test))), tree.Bool(false))
		}
		if arms != nil {
			faults[i].When = tree.When(tree.BooleanType, append(arms, faults[i].When)...)
		}
	}
	return faults
}

func branchFaults(e *tree.Expr) []Fault {
	var faults []Fault
	var passed []*tree.Expr
	for i, arg := range e.Args {
		if e.Op == tree.Case && i%2 == 1 {
			faults = append(faults, restrictFaults(Faults(arg), append(slices.Clone(passed[:len(passed)-1]), e.Args[i-1]))...)
			continue
		}
		faults = append(faults, restrictFaults(Faults(arg), passed)...)
		switch e.Op {
		case tree.Coalesce:
			passed = append(passed, tree.Test(tree.IsNull, arg))
		case tree.And:
			passed = append(passed, tree.Negated(tree.IsTrue(tree.Negated(arg))))
		default:
			passed = append(passed, tree.Negated(tree.IsTrue(arg)))
		}
	}
	return faults
}

func elementFaults(e *tree.Expr) []Fault {
	var inner []Fault
	if e.Op == tree.ArrayMap && len(e.Args) > 1 {
		inner = append(Faults(e.Args[1]), restrictFaults(Faults(e.Args[0]), e.Args[1:])...)
	} else {
		children := e.Children()
		for _, child := range children[:len(children)-1] {
			inner = append(inner, Faults(child)...)
		}
	}
	faults := Faults(e.Source.Elements)
	for _, fault := range inner {
		some := Unchecked(AnyElement(e.Source, fault.When))
		faults = append(faults, Fault{When: some, Reason: fault.Reason + " in an element", Value: ToText(some.Source.Elements)})
	}
	return faults
}

// AnyFault is true on the rows where an expression fails. It is never NULL.
func AnyFault(faults []Fault) *tree.Expr {
	if len(faults) == 1 {
		return tree.IsTrue(faults[0].When)
	}
	var arms []*tree.Expr
	for _, fault := range faults {
		arms = append(arms, fault.When, tree.Bool(true))
	}
	return tree.When(tree.BooleanType, append(arms, tree.Bool(false))...)
}

// NoFault is the opposite of AnyFault.
func NoFault(faults []Fault) *tree.Expr {
	fails := AnyFault(faults)
	if fails.Op == tree.And {
		return tree.AnyOf(tree.MapAll(fails.Args, tree.Negated)...)
	}
	return tree.Negated(fails)
}

// Converts is true where a conversion with these faults gives a value. For NULL, it may be anything.
func Converts(faults []Fault) *tree.Expr {
	if when := faults[0].When; len(faults) == 1 && when.Op == tree.And && len(when.Args) == 2 && when.Args[0].Op == tree.IsNotNull {
		return tree.Negated(when.Args[1])
	} else if len(faults) == 1 {
		return tree.Negated(when)
	}
	return NoFault(faults)
}

// FirstFault gives the reason and the value of the first fault, for a row that has one.
func FirstFault(faults []Fault) (reason, value *tree.Expr) {
	last := faults[len(faults)-1]
	if len(faults) == 1 {
		return tree.String(last.Reason), last.Value
	}
	var reasons, values []*tree.Expr
	for _, fault := range faults[:len(faults)-1] {
		reasons, values = append(reasons, fault.When, tree.String(fault.Reason)), append(values, fault.When, fault.Value)
	}
	return tree.When(tree.TextType, append(reasons, tree.String(last.Reason))...), tree.When(tree.TextType, append(values, last.Value)...)
}

// CanFail reports whether a bad value can make e raise an error, so that it must run after earlier filters.
// Overflow does not count, because users do not write filters to avoid it.
func CanFail(e *tree.Expr) bool {
	return e.Contains(func(node *tree.Expr) bool {
		_, fails := ownFault(node)
		return fails
	})
}

// maxFallible bounds the faults of one expression, since the test for each repeats the conditions before it.
const maxFallible = 500

// isTooFallible reports whether more nodes than that have a fault of their own.
func isTooFallible(e *tree.Expr) bool {
	nodes, count := 0, 0
	e.Walk(func(*tree.Expr) { nodes++ })
	if nodes <= maxFallible { // which spares building the faults
		return false
	}
	e.Walk(func(node *tree.Expr) {
		if _, fails := ownFault(node); fails {
			count++
		} else if _, fails := overflowFault(node); fails {
			count++
		}
	})
	return count > maxFallible
}

var zero = tree.Int(0)

// ownFault returns how e itself fails on a bad value, given arguments that do not.
func ownFault(e *tree.Expr) (Fault, bool) {
	switch e.Op {
	case conversion:
		fault := conversionFault(e.Args[0], e.Type)
		if len(e.Args) > 1 {
			fault.Reason, fault.Value = fault.Reason+" in the format "+e.Text, e.Args[1]
		}
		return fault, true
	case tree.Divide, tree.Modulo:
		if divisor := e.Args[1]; !divisor.IsConstant() && !neverZero(divisor) {
			return Fault{When: tree.Test(tree.Equal, divisor, zero), Reason: "division by zero", Value: ToText(divisor), raises: true}, true
		}
	case tree.Sqrt:
		if x := e.Args[0]; !x.IsConstant() {
			return Fault{When: tree.Test(tree.Less, x, zero), Reason: "square root of a negative number", Value: ToText(x)}, true
		}
	case tree.Power:
		return powerFault(e.Args[0], e.Args[1])
	}
	return Fault{}, false
}

func neverZero(e *tree.Expr) bool {
	for e.Op == tree.Cast && e.Type.Kind == types.Float {
		e = e.Args[0]
	}
	return e.Op == tree.NullIf && e.Args[1].IsConstant() && isZero(e.Args[1])
}

func isZero(number *tree.Expr) bool { return strings.Trim(number.Text, "-0.") == "" }

func conversionFault(value *tree.Expr, to types.Type) Fault {
	fault := Fault{Reason: strings.TrimPrefix(conversionMessage(to), "is "), Value: ToText(value)}
	switch {
	case to.Kind == types.Text:
		fault.When = tree.Test(tree.Greater, tree.New(tree.Length, tree.IntegerType, value), tree.Int(to.Length))
	case value.Type.Kind != types.Text:
		fault.When, fault.Reason, fault.raises = outOfRange(value, to), "too large for "+to.String(), true
	case to.Kind == types.Boolean:
		fault.When = tree.Negated(isOneOf(value, slices.Concat(trueWords, falseWords)))
	default:
		parses := &tree.Expr{Op: tree.Parses, Type: tree.BooleanType, Args: []*tree.Expr{value}, Target: &to}
		fault.When = tree.Negated(parses)
		if !value.NotNull {
			fault.When = tree.AllOf(tree.Test(tree.IsNotNull, value), fault.When)
		}
		fault.misread = &tree.Expr{Op: tree.Misread, Type: tree.BooleanType, Args: parses.Args, Target: &to}
		fault.When.NotNull, fault.raises = true, to.Kind == types.JSON
	}
	return fault
}

func outOfRange(number *tree.Expr, to types.Type) *tree.Expr {
	low, high := dialects.OverflowBounds(to)
	bound := func(text string) *tree.Expr {
		if exact, err := Number(text); err == nil && number.Type.Kind != types.Float && comparableExactly(exact.Type, number.Type) {
			return exact
		}
		approximate, _ := strconv.ParseFloat(text, 64)
		return float(approximate)
	}
	return tree.AnyOf(tree.Test(tree.LessOrEqual, number, bound(low)), tree.Test(tree.GreaterOrEqual, number, bound(high)))
}

// comparableExactly reports whether two exact types can be compared within the digits that every engine has.
func comparableExactly(a, b types.Type) bool {
	wholeA, fractionA := a.Digits()
	wholeB, fractionB := b.Digits()
	return max(wholeA, wholeB)+max(fractionA, fractionB) <= types.MaxPrecision
}

// literalFloat returns the value of a literal number.
func literalFloat(e *tree.Expr) (float64, bool) {
	f, err := strconv.ParseFloat(e.Text, 64)
	return f, err == nil && e.IsConstant()
}

func powerFault(base, exponent *tree.Expr) (Fault, bool) {
	var undefined []*tree.Expr
	if b, ok := literalFloat(base); ok && b > 0 {
		return Fault{}, false
	}
	y, fixed := literalFloat(exponent)
	if !fixed || y != math.Floor(y) {
		fractional := tree.Test(tree.NotEqual, exponent, tree.New(tree.Floor, exponent.Type, exponent))
		undefined = append(undefined, tree.AllOf(tree.Test(tree.Less, base, zero), fractional))
	}
	if !fixed || y < 0 {
		undefined = append(undefined, tree.AllOf(tree.Test(tree.Equal, base, zero), tree.Test(tree.Less, exponent, zero)))
	}
	return Fault{When: tree.AnyOf(undefined...), Reason: "undefined power", Value: ToText(base)}, undefined != nil
}
