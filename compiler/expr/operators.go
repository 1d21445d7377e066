package expr

import (
	"unicode/utf8"

	"github.com/quern-dev/quern/compiler/syntax"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

func (b *binder) operator(node *syntax.Node) *tree.Expr {
	switch node.Text {
	case "+", "-", "*", "/", "%":
		return b.arithmetic(node)
	case "and":
		return tree.AllOf(bindAll(node.Args, b.condition)...)
	case "or":
		return tree.AnyOf(bindAll(node.Args, b.condition)...)
	case "not":
		return tree.Negated(b.condition(node.Args[0]))
	case "||":
		texts := bindAll(node.Args, b.text)
		return callOrNull(tree.Concat, joinedType(texts...), texts...)
	case "is null":
		return tree.Test(tree.IsNull, Settle(b.bind(node.Args[0])))
	case "is true":
		return tree.IsTrue(b.condition(node.Args[0]))
	case "is false":
		return tree.IsTrue(tree.Negated(b.condition(node.Args[0])))
	case "at time zone":
		return b.atTimeZone(node)
	case "like", "ilike":
		return b.like(node)
	}
	values := b.bindComparable(node.Args)
	if node.Text != "is distinct from" {
		return tree.Test(tree.Op(node.Text), values...)
	}
	bothNull := tree.AllOf(tree.Test(tree.IsNull, values[0]), tree.Test(tree.IsNull, values[1]))
	return tree.Negated(tree.FirstOf(tree.BooleanType, tree.Test(tree.Equal, values...), bothNull))
}

func bindAll(nodes []*syntax.Node, bind func(*syntax.Node) *tree.Expr) []*tree.Expr {
	bound := make([]*tree.Expr, len(nodes))
	for i, node := range nodes {
		bound[i] = bind(node)
	}
	return bound
}

func (b *binder) like(node *syntax.Node) *tree.Expr {
	text, pattern := b.text(node.Args[0]), b.text(node.Args[1])
	escape := ""
	if len(node.Args) > 2 {
		escape = b.constantText(node.Args[2])
		if utf8.RuneCountInString(escape) != 1 {
			b.fail(node.Args[2], "the escape must be one character")
		}
	}
	if text.IsNullLiteral() || pattern.IsNullLiteral() {
		return tree.Null(tree.BooleanType)
	}
	if node.Text == "ilike" {
		text, pattern = changeCase(tree.Lower, text), changeCase(tree.Lower, pattern)
	}
	return tree.Test(tree.Like, tree.New(tree.Exact, text.Type.Computed(), text), Exact(pattern)).WithText(escape)
}

// mismatch reports a value of the wrong type.
func (b *binder) mismatch(node *syntax.Node, value *tree.Expr, wanted string) *tree.Expr {
	mistake := b.fail(node, "%s is %s, but %s is needed here", b.written(node), value.Type, wanted)
	switch {
	case value.Type.Kind.IsMoment() && wanted == "a number":
		mistake.WithHint("use date_add('day', n, d) or date_diff('day', from, to)")
	case wanted == "a condition":
		mistake.WithHint("compare it with something")
	default:
		mistake.WithHint("convert it with cast(%s as …)", b.written(node))
	}
	return Invalid()
}

// coerce gives a text literal, or a piece of JSON, the type that it is used as. Other values stay as they are.
func (b *binder) coerce(node *syntax.Node, value *tree.Expr, to types.Type) *tree.Expr {
	switch from := value.Type.Kind; {
	case from == to.Kind, to.Kind == types.Null:
		return value
	case from == types.Text && value.IsConstant():
		literal, err := Beside(value.Text, to)
		return b.orMistake(node, literal, err)
	case from == types.JSON:
		if to.Kind.IsNumber() && to.Kind != types.Float {
			to = JSONNumber
		}
		converted, err := Convert(value, types.Type{Kind: to.Kind, Precision: to.Precision, Scale: to.Scale})
		return b.orMistake(node, converted, err)
	case from == types.UUID && to.Kind == types.Text:
		return ToText(value)
	}
	return value
}

func (b *binder) bindAs(node *syntax.Node, to types.Type, fits func(types.Kind) bool, wanted string) *tree.Expr {
	value := b.coerce(node, b.bind(node), to)
	if value.Type.Kind == types.Null {
		return tree.Null(to)
	} else if !fits(value.Type.Kind) {
		return b.mismatch(node, value, wanted).WithType(to)
	}
	return value
}

func (b *binder) condition(node *syntax.Node) *tree.Expr {
	if node.Kind != syntax.Call {
		return b.bindAs(node, tree.BooleanType, func(k types.Kind) bool { return k == types.Boolean }, "a condition")
	}
	// Some engines describe the booleans of their own functions as integers.
	value := b.bind(node)
	switch {
	case value.Op == tree.Call && value.Type.Kind == types.Integer:
		return tree.Test(tree.NotEqual, value, tree.Int(0))
	case value.Type.Kind != types.Boolean && value.Type.Kind != types.Null:
		return b.mismatch(node, value, "a condition")
	}
	return value
}

func (b *binder) number(node *syntax.Node) *tree.Expr {
	return b.bindAs(node, tree.IntegerType, types.Kind.IsNumber, "a number")
}

func (b *binder) integer(node *syntax.Node) *tree.Expr {
	number := b.number(node)
	if number.Type.Kind == types.Integer {
		return number
	}
	converted, err := Convert(number, tree.IntegerType)
	return b.orMistake(node, converted, err)
}

func (b *binder) moment(node *syntax.Node) *tree.Expr {
	return b.bindAs(node, types.Of(types.Date), types.Kind.IsMoment, "a date or timestamp")
}

// text takes any value, as its text.
func (b *binder) text(node *syntax.Node) *tree.Expr { return ToText(b.bind(node)) }

func (b *binder) constantText(node *syntax.Node) string {
	reported := len(*b.Mistakes)
	value := b.bind(node)
	if (!value.IsConstant() || value.Type.Kind != types.Text) && len(*b.Mistakes) == reported {
		b.fail(node, "%s must be text in quotes here", b.written(node))
	}
	return value.Text
}

// bindComparable binds the operands of a comparison.
func (b *binder) bindComparable(nodes []*syntax.Node) []*tree.Expr {
	values, _ := b.unify(nodes)
	if b.ExactText {
		return tree.MapAll(values, Exact)
	}
	return values
}

// unify binds values that meet in one expression, and returns the type that holds them all.
func (b *binder) unify(nodes []*syntax.Node) ([]*tree.Expr, types.Type) {
	values := bindAll(nodes, b.bind)
	leader, best := types.Type{}, 0
	for _, value := range values {
		if rank := typePriority(value); rank > best {
			leader, best = value.Type, rank
		}
	}
	if best == jsonPriority {
		leader = tree.TextType
	}
	var common types.Type
	for i, node := range nodes {
		values[i] = b.coerce(node, values[i], leader)
		joined, ok := types.Common(common, values[i].Type)
		if !ok {
			b.fail(node, "%s is %s, which does not go with %s", b.written(node), values[i].Type, common).
				WithHint("put text in 'quotes', or convert one side with cast(… as …)")
			values[i], joined = Invalid(), common
		}
		common = joined
	}
	for i, value := range values {
		if value.IsNullLiteral() || common.Kind.IsMoment() {
			values[i] = Widen(value, common)
		}
	}
	return values, common
}

// When values of different types meet, the one with the highest priority gives its type to the others.
const (
	jsonPriority = iota + 1
	textLiteralPriority
	uuidPriority
	declaredPriority
)

func typePriority(value *tree.Expr) int {
	switch kind := value.Type.Kind; {
	case kind == types.Null:
		return 0
	case isProperty(value):
		return jsonPriority
	case kind == types.Text && value.IsConstant():
		return textLiteralPriority
	case kind == types.UUID:
		return uuidPriority
	}
	return declaredPriority
}

// unifyResults binds the possible results of a CASE or COALESCE, and widens them to one type.
func (b *binder) unifyResults(nodes []*syntax.Node) ([]*tree.Expr, types.Type) {
	values, common := b.unify(nodes)
	return tree.MapAll(values, func(value *tree.Expr) *tree.Expr { return Widen(value, common) }), common
}
