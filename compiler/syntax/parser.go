package syntax

import (
	"slices"
	"strings"
)

// Limits on one expression, well above real use.
const (
	MaxDepth  = 200
	MaxLength = 256 << 10
)

func tooLong(source string) *Error {
	if len(source) > MaxLength {
		return errorAt(Span{0, 1}, "put long lists in a table, and join it", "this is longer than %d bytes", MaxLength)
	}
	return nil
}

// parser reports its first mistake by panicking with it; parse recovers.
type parser struct {
	source  string
	lexemes []lexeme
	at      int
	depth   int
}

// Parse reads an expression.
func Parse(source string) (*Node, *Error) { return parse(source, (*parser).expression) }

// ParseOrder reads an expression with its optional asc or desc, and nulls first or last.
func ParseOrder(source string) (Order, *Error) { return parse(source, (*parser).order) }

func parse[T Order | *Node](source string, read func(*parser) T) (result T, mistake *Error) {
	if mistake := tooLong(source); mistake != nil {
		return result, mistake
	}
	lexemes, mistake := lex(source)
	if mistake != nil {
		return result, mistake
	}
	defer func() {
		if thrown := recover(); thrown != nil {
			var ours bool
			mistake, ours = thrown.(*Error)
			if !ours {
				panic(thrown)
			}
		}
	}()
	p := &parser{source: source, lexemes: lexemes}
	result = read(p)
	if p.peek().kind != endOfText {
		p.unexpected(`text goes in 'single quotes', and a name with spaces in "double quotes"`)
	}
	return result, nil
}

func (p *parser) peek() lexeme { return p.lexemes[min(p.at, len(p.lexemes)-1)] }

func (p *parser) next() lexeme {
	p.at++
	return p.lexemes[min(p.at, len(p.lexemes))-1]
}

// sees reports whether the next lexemes are these words or symbols.
func (p *parser) sees(wanted ...string) bool {
	for i, value := range wanted {
		l := p.lexemes[min(p.at+i, len(p.lexemes)-1)]
		if l.kind != word && l.kind != symbol || !strings.EqualFold(l.value, value) {
			return false
		}
	}
	return true
}

func (p *parser) accept(wanted ...string) bool {
	seen := p.sees(wanted...)
	if seen {
		p.at += len(wanted)
	}
	return seen
}

func (p *parser) expect(wanted ...string) {
	if !p.accept(wanted...) {
		p.unexpected(`expected "` + strings.Join(wanted, " ") + `"`)
	}
}

func (p *parser) unexpected(hint string) {
	l := p.peek()
	if l.kind == endOfText {
		panic(errorAt(Span{max(l.Start-1, 0), l.End}, hint, "the expression ends too soon"))
	}
	panic(errorAt(l.Span, hint, "unexpected %s", p.source[l.Start:l.End]))
}

// since returns the span from start to the end of the last lexeme read.
func (p *parser) since(start int) Span {
	return Span{start, p.lexemes[min(p.at, len(p.lexemes))-1].End}
}

func (p *parser) operator(name string, start int, args ...*Node) *Node {
	return &Node{Span: p.since(start), Kind: Operator, Text: name, Args: args}
}

func (p *parser) deeper() {
	p.depth++
	if p.depth > MaxDepth {
		panic(errorAt(p.peek().Span, "split it over several steps", "the expression is more than %d levels deep", MaxDepth))
	}
}

func (p *parser) expression() *Node {
	defer func(depth int) { p.depth = depth }(p.depth)
	p.deeper()
	return p.logical("or", func() *Node { return p.logical("and", p.negation) })
}

func (p *parser) logical(name string, operand func() *Node) *Node {
	args := []*Node{operand()}
	for p.accept(name) {
		args = append(args, operand())
	}
	if len(args) == 1 {
		return args[0]
	}
	return p.operator(name, args[0].Start, args...)
}

func (p *parser) negation() *Node {
	start := p.peek().Start
	if !p.accept("not") {
		return p.comparison()
	}
	defer func(depth int) { p.depth = depth }(p.depth)
	p.deeper()
	return p.operator("not", start, p.negation())
}

var comparisons = map[string]string{"=": "=", "==": "=", "<>": "<>", "!=": "<>", "<": "<", "<=": "<=", ">": ">", ">=": ">="}

func (p *parser) comparison() *Node {
	left := p.concatenation()
	if name := comparisons[p.peek().value]; name != "" && p.peek().kind == symbol {
		p.next()
		return p.operator(name, left.Start, left, p.concatenation())
	}
	is := p.accept("is")
	negated := p.accept("not")
	var test *Node
	switch {
	case is:
		test = p.is(left)
	case p.accept("in"):
		p.expect("(")
		items := p.list()
		p.expect(")")
		test = p.operator("in", left.Start, append([]*Node{left}, items...)...)
	case p.accept("between"):
		low := p.concatenation()
		p.expect("and")
		test = p.operator("between", left.Start, left, low, p.concatenation())
	case p.sees("like"), p.sees("ilike"):
		name := strings.ToLower(p.next().value)
		args := []*Node{left, p.concatenation()}
		if p.accept("escape") {
			args = append(args, p.primary())
		}
		test = p.operator(name, left.Start, args...)
	case negated:
		p.unexpected("after not, expected in, between, like or ilike")
	default:
		return left
	}
	if negated {
		return p.operator("not", left.Start, test)
	}
	return test
}

func (p *parser) is(left *Node) *Node {
	if p.accept("distinct", "from") {
		return p.operator("is distinct from", left.Start, left, p.concatenation())
	}
	for _, value := range []string{"null", "true", "false"} {
		if p.accept(value) {
			return p.operator("is "+value, left.Start, left)
		}
	}
	p.unexpected("after is, expected null, true, false or distinct from")
	return nil
}

func (p *parser) concatenation() *Node { return p.logical("||", p.sum) }
func (p *parser) sum() *Node           { return p.arithmetic(p.product, "+", "-") }
func (p *parser) product() *Node       { return p.arithmetic(p.signed, "*", "/", "%") }

func (p *parser) arithmetic(operand func() *Node, names ...string) *Node {
	defer func(depth int) { p.depth = depth }(p.depth)
	left := operand()
	for p.peek().kind == symbol && slices.Contains(names, p.peek().value) {
		p.deeper()
		left = p.operator(p.next().value, left.Start, left, operand())
	}
	return left
}

func (p *parser) signed() *Node {
	defer func(depth int) { p.depth = depth }(p.depth)
	start := p.peek().Start
	if p.sees("-") || p.sees("+") {
		p.deeper()
		sign, operand := p.next().value, p.signed()
		switch {
		case sign == "+":
			return operand
		case operand.Kind == Number && operand.Text[0] != '-':
			return &Node{Span: p.since(start), Kind: Number, Text: "-" + operand.Text}
		}
		return p.operator("-", start, operand)
	}
	node := p.primary()
	for p.accept("::") {
		p.deeper()
		name := p.typeName()
		node = &Node{Span: p.since(start), Kind: Cast, Text: name, Args: []*Node{node}}
	}
	for p.accept("at", "time", "zone") {
		p.deeper()
		node = p.operator("at time zone", start, node, p.primary())
	}
	return node
}

func (p *parser) list() []*Node {
	nodes := []*Node{p.expression()}
	for p.accept(",") {
		nodes = append(nodes, p.expression())
	}
	return nodes
}

func (p *parser) order() Order {
	key := Order{Node: p.expression()}
	key.Descending = !p.accept("asc") && p.accept("desc")
	key.NullsFirst = !p.accept("nulls", "last") && p.accept("nulls", "first")
	return key
}

func (p *parser) orderBy() []Order {
	if !p.accept("order", "by") {
		return nil
	}
	keys := []Order{p.order()}
	for p.accept(",") {
		keys = append(keys, p.order())
	}
	return keys
}
