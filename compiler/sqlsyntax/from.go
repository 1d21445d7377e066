package sqlsyntax

import "cmp"

var joinWords = words("join straight_join apply inner left right full cross outer natural semi anti asof positional")

// atJoin reports whether the words that come next end in JOIN or APPLY.
func (p *parser) atJoin() bool {
	for i := 0; i < 5 && joinWords[p.ahead(i).Key]; i++ {
		if key := p.ahead(i).Key; key == "join" || key == "straight_join" || key == "apply" && i > 0 {
			return true
		}
	}
	return false
}

// joins parses a source and those that are joined to it. It never fails.
func (p *parser) joins(depth int) *Source {
	ends := func() bool { return p.at(",", "select") || p.atJoin() || p.atClause() }
	left := &Source{}
	p.tolerate(depth, ends, func() { left = p.source() })
	defer p.restore(p.depth)
	for p.peek().depth == depth && p.atJoin() {
		p.deeper()
		join, applies := p.joinKind()
		join.Left, left = left, &Source{Join: join}
		p.tolerate(depth, ends, func() {
			join.Right = p.source()
			join.Right.Lateral = join.Right.Lateral || applies
			switch {
			case p.take("on"):
				join.On = p.expr()
			case p.take("using"):
				join.Using = enclosed(p, p.name)
			case !join.Natural && !applies && join.Kind != "cross":
				p.note()
			}
		})
	}
	return left
}

func (p *parser) joinKind() (join *Join, applies bool) {
	join = &Join{}
	for ; !p.at("join", "straight_join", "apply"); p.next++ {
		switch word := p.peek().Key; word {
		case "natural":
			join.Natural = true
		case "outer":
			join.Kind = cmp.Or(join.Kind, "left")
		default:
			if word == "asof" || word == "positional" || join.Kind != "" {
				p.note()
			}
			join.Kind = word
		}
	}
	join.Kind = cmp.Or(join.Kind, "inner")
	return join, p.takeAny("join", "straight_join", "apply") == "apply"
}

func (p *parser) source() *Source {
	source := &Source{Lateral: p.take("lateral")}
	if p.at("only") && p.ahead(1).Kind != Symbol && !reserved[p.ahead(1).Key] {
		p.note()
		p.next++
	}
	switch first := p.next; {
	case p.atSubquery(first):
		source.Query = p.subquery()
	case p.take("("):
		return p.nestedJoin()
	case !p.atName():
		p.fail()
	default:
		path := p.path()
		if p.at("(") {
			p.next = first
			source.Function = p.primary()
			break
		}
		source.Range, source.Path = Range{first, p.next}, path
		if len(path) == 1 {
			source.CTE = p.cteNamed(path[0])
		}
		if source.CTE == nil {
			p.Tables = append(p.Tables, source)
		}
	}
	p.Sources = append(p.Sources, source)
	if p.take("as") || p.atName() && !sourceWords[p.peek().Key] {
		source.Alias = p.name()
		if p.at("(") {
			source.Columns = enclosed(p, p.name)
		}
	}
	return source
}

// nestedJoin parses what follows an opening parenthesis.
func (p *parser) nestedJoin() *Source {
	depth := p.Tokens[p.next-1].depth + 1
	source := p.joins(depth)
	for p.take(",") {
		source = &Source{Join: &Join{Kind: "cross", Left: source, Right: p.joins(depth)}}
		p.note()
	}
	p.expect(")")
	return source
}
