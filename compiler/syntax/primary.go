package syntax

import (
	"slices"
	"strings"
)

// keywords cannot start a value.
var keywords = strings.Fields("and or not in is like ilike between when then else end as distinct")

// ReservedWords returns the words that name a column only in quotes.
func ReservedWords() []string {
	return append(strings.Fields("null true false case select current_date current_timestamp"), keywords...)
}

func (p *parser) primary() *Node {
	first := p.peek()
	lower := strings.ToLower(first.value)
	switch {
	case first.kind == number, first.kind == text, first.kind == token:
		p.next()
		return &Node{Span: first.Span, Kind: map[lexemeKind]Kind{number: Number, text: String, token: Token}[first.kind], Text: first.value}
	case p.accept("("):
		inner := p.expression()
		p.expect(")")
		inner.Span = p.since(first.Start)
		return inner
	case p.accept("#"):
		path := p.properties(nil)
		return &Node{Span: p.since(first.Start), Kind: Subject, Path: path}
	case p.sees("select"), p.sees("exists", "("):
		panic(errorAt(first.Span, "use a join (semi and anti test for matches), or a sql source", "an expression cannot hold a subquery"))
	case p.accept("null"):
		return &Node{Span: first.Span, Kind: Null}
	case p.accept("true"), p.accept("false"):
		return &Node{Span: first.Span, Kind: Boolean, Text: lower}
	case p.accept("case"):
		return p.cases(first.Start)
	case first.kind != quotedName && (first.kind != word || slices.Contains(keywords, lower)):
		p.unexpected("expected a column, a value or a function")
	}
	p.next()
	if first.kind == word {
		if node := p.afterWord(lower, first.Start); node != nil {
			return node
		}
	}
	path := p.properties([]string{first.value})
	node := &Node{Span: p.since(first.Start), Kind: Name, Path: path}
	if p.sees("(") {
		node.Kind, node.Text = Call, strings.Join(strings.Fields(p.source[node.Start:node.End]), " ")
		p.call(node)
	}
	return node
}

// afterWord reads the forms that start with a word that is no keyword, or returns nil.
func (p *parser) afterWord(lower string, start int) *Node {
	following := p.peek()
	switch {
	case lower == "interval" && (following.kind == text || following.kind == number):
		panic(errorAt(Span{start, following.End}, "write date_add('day', 3, d)", "there are no intervals"))
	case following.kind == text && slices.Contains([]string{"date", "time", "timestamp", "timestamptz", "uuid", "json"}, lower):
		value := p.primary()
		return &Node{Span: p.since(start), Kind: Cast, Text: lower, Args: []*Node{value}}
	case (lower == "cast" || lower == "try_cast") && p.accept("("):
		node := &Node{Kind: map[string]Kind{"cast": Cast, "try_cast": TryCast}[lower], Args: []*Node{p.expression()}}
		p.expect("as")
		node.Text = p.typeName()
		p.expect(")")
		node.Span = p.since(start)
		return node
	case lower == "extract" && p.accept("("):
		unit := p.next().value
		p.expect("from")
		value := p.expression()
		p.expect(")")
		if !slices.Contains(strings.Fields("year quarter month day hour minute second"), strings.ToLower(unit)) {
			panic(errorAt(p.since(start), "use year, quarter, month, day, hour, minute or second", "extract cannot take %q", unit))
		}
		return &Node{Span: p.since(start), Kind: Call, Text: unit, Path: []string{unit}, Args: []*Node{value}}
	case lower == "current_date", lower == "current_timestamp":
		name := map[string]string{"current_date": "today", "current_timestamp": "now"}[lower]
		if p.accept("(") {
			p.expect(")")
		}
		return &Node{Span: p.since(start), Kind: Call, Text: name, Path: []string{name}}
	}
	return nil
}

func (p *parser) properties(path []string) []string {
	for p.accept(".") {
		if kind := p.peek().kind; kind != word && kind != quotedName {
			p.unexpected("expected a name after the dot")
		}
		path = append(path, p.next().value)
	}
	return path
}

func (p *parser) typeName() string {
	if p.peek().kind != word {
		p.unexpected("expected a type, such as integer or decimal(10,2)")
	}
	name := p.next().value
	p.accept("precision")
	start := p.peek().Start
	if p.accept("(") {
		for p.peek().kind == number || p.sees(",") {
			p.next()
		}
		p.expect(")")
		name += p.source[start:p.since(start).End]
	}
	return name
}

func (p *parser) cases(start int) *Node {
	var subject *Node
	if !p.sees("when") {
		subject = p.expression()
	}
	node := &Node{Kind: Case}
	p.expect("when")
	for more := true; more; more = p.accept("when") {
		condition := p.expression()
		if subject != nil {
			condition = p.operator("=", condition.Start, subject, condition)
		}
		p.expect("then")
		node.Args = append(node.Args, condition, p.expression())
	}
	if p.accept("else") {
		node.Args = append(node.Args, p.expression())
	}
	p.expect("end")
	node.Span = p.since(start)
	return node
}

func (p *parser) call(node *Node) {
	p.expect("(")
	node.Distinct = p.accept("distinct")
	switch name := strings.ToLower(node.Text); {
	case p.accept("*"):
		node.Star = true
	case name == "position":
		p.deeper()
		node.Args = []*Node{p.concatenation()}
		if !p.accept(",") {
			p.expect("in")
		}
		node.Args = append(node.Args, p.expression())
		p.depth--
	case !p.sees(")"):
		node.Args = p.list()
		for name == "substring" && (p.accept("from") || p.accept("for")) {
			node.Args = append(node.Args, p.expression())
		}
	}
	node.OrderBy = p.orderBy()
	p.expect(")")
	if strings.EqualFold(node.Text, "percentile_cont") && len(node.Args) == 1 && p.accept("within", "group", "(", "order", "by") {
		node.Text, node.Args = "percentile", []*Node{p.expression(), node.Args[0]}
		node.Path = []string{node.Text}
		p.accept("asc")
		p.expect(")")
	}
	if p.accept("filter", "(") {
		p.expect("where")
		node.Filter = p.expression()
		p.expect(")")
	}
	if p.accept("over") {
		node.Over = p.window()
	}
	node.Span = p.since(node.Start)
}

func (p *parser) window() *Window {
	window := &Window{}
	p.expect("(")
	if p.accept("partition", "by") {
		window.PartitionBy = p.list()
	}
	window.OrderBy = p.orderBy()
	window.Frame = p.frame()
	p.expect(")")
	return window
}
