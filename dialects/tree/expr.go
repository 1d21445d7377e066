// Package tree is SQL before it is text: expressions, queries and the statements that write rows.
// Trees are never changed once built, so they may share nodes.
package tree

import (
	"math"
	"math/big"
	"slices"

	"github.com/quern-dev/quern/dialects/types"
)

// Expr is one typed node. Which fields count depends on Op.
type Expr struct {
	Op      Op
	Args    []*Expr
	Type    types.Type
	NotNull bool
	// FromClock marks a value that is worked out from the time of the run, which the compiler writes as a literal.
	FromClock bool

	Text   string
	Path   []string
	Field  FieldID
	Source *Source
	Query  *Query
	Parts  []Part
	Target *types.Type
	// Binds is how tightly a Template, an Infix or a Written holds together.
	Binds Precedence

	Distinct bool
	OrderBy  []Order
	Over     *Window
}

// ByPosition marks a JSONAgg whose one sort key is a positive integer that differs on each row of a group.
const ByPosition = "by position"

// MustRaise marks, in its Text, a Cast, Divide or Modulo whose arguments nothing has tested.
// It must raise an error for a number that does not fit, text that is not JSON, or a zero divisor.
const MustRaise = "must raise"

// FieldID identifies a relation's column through renames and CTEs.
type FieldID int32

// Precedence orders operators from the loosest. The zero value needs no parentheses anywhere.
type Precedence int8

// The precedences. Those up to Comparison give a truth value.
const (
	Disjunction Precedence = iota - 8
	Conjunction
	Negation
	Comparison
	Concatenation
	Addition
	Multiplication
	Postfix
	Atom
)

// Order is one sort key. NULLs sort last in both directions unless NullsFirst is set.
type Order struct {
	Expr                   *Expr
	Descending, NullsFirst bool
}

// Window is an OVER clause.
type Window struct {
	PartitionBy []*Expr
	OrderBy     []Order
	// Frame is nil for all rows up to the current one and those that tie with it.
	Frame *Frame
}

// Frame is a ROWS or RANGE clause: how far its first and last rows are from the current one. Earlier rows are negative.
type Frame struct {
	First, Last int64
	Unit        FrameUnit
	// Scale is how many of a distance's digits are decimals.
	Scale int
}

// FrameUnit is what a frame's distances count. In any but Rows, rows that tie are in or out together.
type FrameUnit uint8

// The units. A dialect sees only Rows and Values: the compiler turns Seconds into Values, and joins a frame of Months to its rows.
const (
	Rows FrameUnit = iota
	// Values is the difference in the one sort key, which is a number. The distance between two NULLs is 0.
	Values
	Seconds
	Months
)

// IsOffset reports whether an end of a frame is neither the current row nor an end of the partition.
func IsOffset(distance int64) bool {
	return distance != 0 && distance != Unbounded && distance != -Unbounded
}

// HasOffsets reports whether there is a frame, and it is a range with a distance to measure.
func (f *Frame) HasOffsets() bool {
	return f != nil && f.Unit != Rows && (IsOffset(f.First) || IsOffset(f.Last))
}

// CountsRows reports whether there is a frame, and it is of rows.
func (f *Frame) CountsRows() bool { return f != nil && f.Unit == Rows }

// Distance returns one of a frame's distances as a literal.
func (f *Frame) Distance(distance int64) *Expr {
	if f.Scale == 0 {
		return Int(distance)
	}
	text := big.NewRat(distance, int64(math.Pow10(f.Scale))).FloatString(f.Scale)
	return Constant(types.DecimalOf(len(text), f.Scale), text)
}

// Unbounded is the distance to the end of the partition.
const Unbounded = math.MaxInt64

// Part is a piece of native SQL: text, or one of the things that stand in it.
type Part struct {
	Text string
	// Quoted marks a string or quoted name, whose line breaks are data.
	Quoted bool
	// Subject marks the place of #.
	Subject bool
	Token   *Expr
	// Table is the table that the text names, if it is one that a CTE may stand in for.
	Table *types.TableName
	// Visible, if set, lists the only columns of that table which the text may see. Aliased is true when an alias follows it.
	Visible []string
	Aliased bool
	// Alias, if set, is what the text calls the table, and so must call a CTE that stands in for it.
	Alias string
}

// Children returns every expression directly under e, those of its clauses, its elements and its subquery included.
func (e *Expr) Children() []*Expr {
	if e.OrderBy == nil && e.Over == nil && e.Query == nil && !e.iterates() {
		return e.Args
	}
	children := appendOrder(slices.Clone(e.Args), e.OrderBy)
	if e.Over != nil {
		children = appendOrder(append(children, e.Over.PartitionBy...), e.Over.OrderBy)
	}
	if e.iterates() {
		children = append(children, e.Source.Elements)
	}
	if e.Query != nil {
		children = append(children, e.Query.Exprs()...)
	}
	return children
}

func (e *Expr) iterates() bool { return e.Op == ArrayMap || e.Op == ArrayAny || e.Op == ArrayPick }

func appendOrder(exprs []*Expr, order []Order) []*Expr {
	for _, key := range order {
		exprs = append(exprs, key.Expr)
	}
	return exprs
}

// Contains reports whether e, or anything under it, passes test.
func (e *Expr) Contains(test func(*Expr) bool) bool {
	return test(e) || slices.ContainsFunc(e.Children(), func(child *Expr) bool { return child.Contains(test) })
}

// Walk visits e and everything under it.
func (e *Expr) Walk(visit func(*Expr)) {
	e.Contains(func(node *Expr) bool { visit(node); return false })
}

// Map returns a copy of e with change applied to each direct child. It does not enter subqueries.
func (e *Expr) Map(change func(*Expr) *Expr) *Expr {
	if len(e.Args) == 0 && e.Over == nil && !e.iterates() {
		return e
	}
	mapped := *e
	mapped.Args, mapped.OrderBy = MapAll(e.Args, change), MapOrder(e.OrderBy, change)
	if e.Over != nil {
		mapped.Over = &Window{MapAll(e.Over.PartitionBy, change), MapOrder(e.Over.OrderBy, change), e.Over.Frame}
	}
	if e.iterates() {
		mapped.Source = &Source{Alias: e.Source.Alias, Elements: change(e.Source.Elements), same: e.Source.Identity()}
	}
	return &mapped
}

// Substitute returns a copy of e with some of its nodes exchanged for others.
func (e *Expr) Substitute(instead map[*Expr]*Expr) *Expr {
	if other := instead[e]; other != nil {
		return other
	}
	return e.Map(func(child *Expr) *Expr { return child.Substitute(instead) })
}

// MapAll applies change to each expression.
func MapAll(exprs []*Expr, change func(*Expr) *Expr) []*Expr {
	var mapped []*Expr
	for _, e := range exprs {
		mapped = append(mapped, change(e))
	}
	return mapped
}

// MapOrder applies change to each sort key.
func MapOrder(order []Order, change func(*Expr) *Expr) []Order {
	mapped := slices.Clone(order)
	for i := range mapped {
		mapped[i].Expr = change(mapped[i].Expr)
	}
	return mapped
}

// IsAggregate reports whether e itself folds a group's rows.
func (e *Expr) IsAggregate() bool {
	switch e.Op {
	case Count, CountInBlock, Sum, Average, Min, Max, Stddev, PercentileBelow, PercentileAbove, StringAgg, JSONAgg, WrittenAggregate:
		return e.Over == nil
	}
	return false
}

// IsWindow reports whether e itself has an OVER clause.
func (e *Expr) IsWindow() bool { return e.Over != nil }

// IsOpaque reports whether only the engine knows what e itself does.
func (e *Expr) IsOpaque() bool { return e.Op == Native || e.Op == Call }

// WithFromClock returns e marked as worked out from the time of the run, or as not.
func (e *Expr) WithFromClock(fromClock bool) *Expr {
	if e.FromClock == fromClock {
		return e
	}
	changed := *e
	changed.FromClock = fromClock
	return &changed
}

// IsNullLiteral reports whether e is NULL as written.
func (e *Expr) IsNullLiteral() bool { return e.Op == Literal && !e.NotNull }

// IsConstant reports whether e is a literal other than NULL.
func (e *Expr) IsConstant() bool { return e.Op == Literal && e.NotNull }

// Same reports whether two expressions are written alike.
func Same(a, b *Expr) bool {
	if a == b {
		return true
	}
	return a.Op == b.Op && a.Text == b.Text && a.Field == b.Field && a.Source == b.Source && a.Query == b.Query &&
		a.Type == b.Type && a.IsNullLiteral() == b.IsNullLiteral() && a.Distinct == b.Distinct && sameWindow(a.Over, b.Over) &&
		a.Op != Native && slices.Equal(a.Path, b.Path) && SameOrder(a.OrderBy, b.OrderBy) &&
		slices.EqualFunc(a.Args, b.Args, Same)
}

// SameOrder reports whether two lists of sort keys are written alike.
func SameOrder(a, b []Order) bool {
	return slices.EqualFunc(a, b, func(x, y Order) bool {
		return Same(x.Expr, y.Expr) && x.Expr.NotNull == y.Expr.NotNull && x.Descending == y.Descending && x.NullsFirst == y.NullsFirst
	})
}

// sameWindow reports whether two OVER clauses are written alike.
func sameWindow(a, b *Window) bool {
	if a == nil || b == nil {
		return a == b
	}
	sameFrame := a.Frame == b.Frame || a.Frame != nil && b.Frame != nil && *a.Frame == *b.Frame
	return sameFrame && slices.EqualFunc(a.PartitionBy, b.PartitionBy, Same) && SameOrder(a.OrderBy, b.OrderBy)
}
