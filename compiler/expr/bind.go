// Package expr gives parsed expressions their types and their one meaning, as trees that any dialect can spell.
// It also knows which values make an expression fail: see Faults.
package expr

import (
	"strings"
	"time"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/syntax"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Env is what the expressions of one dataset share.
type Env struct {
	Dialect   *dialects.Dialect
	Tokens    map[string]spec.Token
	Functions map[string]*spec.Function
	Now       time.Time
	Location  *time.Location
	// Live makes now() and today() read the database's clock, as a view needs.
	Live bool
	// ExactText makes comparisons of text ignore the collation.
	ExactText bool
	// Describe asks the engine for the type of a query's one column. It reports its own failures.
	Describe func(query *tree.Query, pos diag.Pos) types.Type
	Mistakes *diag.List
}

// Scope is the columns that an expression sees.
type Scope interface {
	// Resolve finds the column that a dotted name starts with. It returns the parts left over, which are JSON properties.
	Resolve(path []string, pos diag.Pos) (column *tree.Expr, rest []string, mistake *diag.Mistake)
}

// Context is where an expression stands.
type Context struct {
	Scope Scope
	// Subject is what # means, if anything.
	Subject *tree.Expr
	// Aggregates and Windows allow those functions.
	Aggregates, Windows bool
	// Partition keeps every window within the rows that share it.
	Partition []*tree.Expr
}

type binder struct {
	*Env
	Context
	source spec.Text
	growth *growth
	// inAggregate is true inside an aggregate.
	inAggregate bool
	// clockReads counts the calls of now and today so far.
	clockReads int
}

func (env *Env) binder(source spec.Text, context Context) *binder {
	growth := &growth{limit: extraNodes + 2*len(source.Value), sizes: map[*tree.Expr]int{}}
	return &binder{Env: env, Context: context, source: source, growth: growth}
}

// Invalid stands in for an expression that had a mistake. It fits everywhere, so that no second mistake follows from it.
func Invalid() *tree.Expr { return tree.Null(types.Type{}) }

// Value binds an expression whose result is kept in a column. A JSON property becomes text there, unless it is cast.
func (env *Env) Value(source spec.Text, context Context) *tree.Expr {
	return Settle(env.Bind(source, context))
}

// Settle turns a JSON property that nothing gave a type into text.
func Settle(e *tree.Expr) *tree.Expr {
	if isProperty(e) {
		return jsonText(e)
	}
	return e
}

// Bind binds an expression, leaving a JSON property as JSON.
func (env *Env) Bind(source spec.Text, context Context) *tree.Expr {
	return env.bindText(source, context, (*binder).bind)
}

// Condition binds an expression that must be true or false.
func (env *Env) Condition(source spec.Text, context Context) *tree.Expr {
	return env.bindText(source, context, (*binder).condition)
}

// Date binds an expression that must be a date or a timestamp, and gives its date.
func (env *Env) Date(source spec.Text, context Context) *tree.Expr {
	return env.bindText(source, context, func(b *binder, node *syntax.Node) *tree.Expr { return DateOf(b.moment(node)) })
}

func (env *Env) bindText(source spec.Text, context Context, bind func(*binder, *syntax.Node) *tree.Expr) *tree.Expr {
	b := env.binder(source, context)
	node, mistake := syntax.Parse(source.Value)
	if mistake != nil {
		return b.syntaxError(mistake)
	}
	return b.checkPrintable(node, bind(b, node))
}

// Order binds a sort key. Text sorts by code point, so that every engine agrees.
func (env *Env) Order(source spec.Text, context Context) tree.Order {
	b := env.binder(source, context)
	if key, ok := b.plainOrder(); ok {
		return key
	}
	key, mistake := syntax.ParseOrder(source.Value)
	if mistake != nil {
		return tree.Order{Expr: b.syntaxError(mistake)}
	}
	return b.order(key)
}

// plainOrder reads a column's name that stands alone without quotes, as in `Unit Price desc`.
func (b *binder) plainOrder() (tree.Order, bool) {
	name, descending := b.source.Value, false
	if cut := strings.LastIndexByte(name, ' '); cut > 0 {
		if direction := strings.ToLower(name[cut+1:]); direction == "asc" || direction == "desc" {
			name, descending = strings.TrimSpace(name[:cut]), direction == "desc"
		}
	}
	column, rest, mistake := b.Scope.Resolve([]string{name}, b.source.Pos)
	if mistake != nil || len(rest) > 0 {
		return tree.Order{}, false
	}
	return tree.Order{Expr: orderKey(column), Descending: descending}, true
}

// orderKey leaves a type that only the engine knows in the engine's order: as text, 10 days would come before 9.
func orderKey(value *tree.Expr) *tree.Expr {
	if value.Type.Kind == types.Other {
		return value
	}
	return Sortable(value)
}

func (b *binder) order(key syntax.Order) tree.Order {
	if key.Node.Kind == syntax.Number {
		b.fail(key.Node, "a sort key cannot be a number").WithHint("name the column")
	}
	return tree.Order{Expr: orderKey(b.bind(key.Node)), Descending: key.Descending, NullsFirst: key.NullsFirst}
}

func (b *binder) syntaxError(mistake *syntax.Error) *tree.Expr {
	b.Mistakes.Add(b.source.Span(mistake.Start, mistake.End), "%s", mistake.Message).Hint = mistake.Hint
	return Invalid()
}

// checkPrintable refuses, at its place, an expression that the engine has no way to compute.
func (b *binder) checkPrintable(node *syntax.Node, e *tree.Expr) *tree.Expr {
	if e.Op == tree.Field {
		return e
	}
	if isTooFallible(e) {
		b.fail(node, "the expression has more than %d parts that can fail", maxFallible).WithHint("split it over several steps")
		return Invalid()
	}
	if _, err := b.Dialect.Size(Strict(e)); err != nil {
		b.fail(node, "%v", err)
		return Invalid()
	}
	return e
}

func (b *binder) pos(node *syntax.Node) diag.Pos { return b.source.Span(node.Start, node.End) }

func (b *binder) fail(node *syntax.Node, format string, args ...any) *diag.Mistake {
	return b.Mistakes.Add(b.pos(node), format, args...)
}

func (b *binder) written(node *syntax.Node) string { return b.source.Value[node.Start:node.End] }

// orMistake reports a conversion's error at a node.
func (b *binder) orMistake(node *syntax.Node, e *tree.Expr, err error) *tree.Expr {
	if err != nil {
		b.fail(node, "%v", err)
		return Invalid()
	}
	return e
}

func (b *binder) bind(node *syntax.Node) *tree.Expr {
	g := b.growth
	g.bound++
	if g.exceeded {
		return Invalid()
	}
	reported, clockReads := len(*b.Mistakes), b.clockReads
	e := b.bindNode(node)
	if b.clockReads > clockReads { // marked at every level, since constants may have been folded into a new literal
		e = e.WithFromClock(true)
	}
	if !g.exceeded && (g.bound > g.limit || g.size(e) > g.limit) {
		g.exceeded = true
		b.fail(node, "the expression is nested too deeply to write as SQL").WithHint("split it over several steps")
	}
	if len(*b.Mistakes) > reported {
		return Invalid()
	}
	return e
}

func (b *binder) bindNode(node *syntax.Node) *tree.Expr {
	switch node.Kind {
	case syntax.Name:
		column, rest, mistake := b.Scope.Resolve(node.Path, b.pos(node))
		if mistake != nil {
			*b.Mistakes = append(*b.Mistakes, mistake)
			return Invalid()
		}
		return b.property(node, column, rest)
	case syntax.Subject:
		if b.Subject == nil {
			b.fail(node, "# means nothing here").WithHint("it stands for the source in a field's function, and for the element in array steps")
			return Invalid()
		}
		return b.property(node, b.Subject, node.Path)
	case syntax.Number:
		e, err := Number(node.Text)
		return b.orMistake(node, e, err)
	case syntax.String:
		return tree.String(b.Interpolate(node.Text, b.pos(node)))
	case syntax.Token:
		return b.Token(node.Text, b.pos(node))
	case syntax.Boolean:
		return tree.Bool(node.Text == "true")
	case syntax.Operator:
		return b.operator(node)
	case syntax.Case:
		return b.cases(node.Args)
	case syntax.Cast, syntax.TryCast:
		return b.cast(node)
	case syntax.Call:
		return b.call(node)
	}
	return tree.Null(types.Type{})
}

func (b *binder) property(node *syntax.Node, column *tree.Expr, path []string) *tree.Expr {
	if len(path) == 0 || column.Type.Kind == types.Null {
		return column
	}
	object, err := AsJSON(column)
	if err != nil {
		b.fail(node, "%s has no properties: it is %s, not json", strings.TrimSuffix(b.written(node), "."+strings.Join(path, ".")), column.Type)
		return Invalid()
	}
	return Property(object, path...)
}

func (b *binder) cast(node *syntax.Node) *tree.Expr {
	value := b.bind(node.Args[0])
	target, err := types.Parse(node.Text)
	if err != nil {
		return b.orMistake(node, nil, err)
	}
	convert := Convert
	if node.Kind == syntax.TryCast {
		convert = TryConvert
	}
	converted, err := convert(value, target)
	return b.orMistake(node, converted, err)
}

func (b *binder) cases(args []*syntax.Node) *tree.Expr {
	var results []*syntax.Node
	arms := make([]*tree.Expr, len(args))
	for i, arg := range args {
		if i%2 == 0 && i < len(args)-1 {
			arms[i] = b.condition(arg)
		} else {
			results = append(results, arg)
		}
	}
	values, common := b.unifyResults(results)
	for i := range arms {
		if arms[i] == nil {
			arms[i], values = values[0], values[1:]
		}
	}
	return tree.When(common, arms...)
}
