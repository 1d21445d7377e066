package dialects

import (
	"strconv"
	"strings"

	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// phrase is printed text and how tightly it holds together.
type phrase struct {
	text  string
	binds tree.Precedence
}

func atom(text string) phrase { return phrase{text, tree.Atom} }

func (f phrase) isCondition() bool { return f.binds <= tree.Comparison }

// within returns the text, in parentheses if it binds less tightly than its place needs.
func (f phrase) within(needs tree.Precedence) string {
	if f.binds >= needs {
		return f.text
	}
	if strings.Contains(f.text, "\n") {
		return block(f.text)
	}
	return "(" + f.text + ")"
}

// Size returns the length of an expression's text, or the reason why the dialect cannot spell it.
func (d *Dialect) Size(e *tree.Expr) (int, error) {
	p := &printer{Dialect: d, measuring: true}
	return len(p.expr(e).text), p.err
}

// HoldsSubquery reports whether the dialect may spell some part of an expression with a subquery.
func (d *Dialect) HoldsSubquery(e *tree.Expr) bool {
	p := &printer{Dialect: d}
	return strings.Contains(strings.ToUpper(p.expr(e).text), "SELECT") || p.err != nil
}

func (p *printer) value(e *tree.Expr) phrase {
	f := p.expr(e)
	if !p.NoBooleans || !f.isCondition() {
		return f
	}
	otherwise := "ELSE 0"
	if !e.NotNull {
		otherwise = "WHEN NOT (" + f.text + ") THEN 0"
	}
	return atom("CAST(CASE WHEN " + f.text + " THEN 1 " + otherwise + " END AS " + p.CastName(tree.BooleanType) + ")")
}

func (p *printer) condition(e *tree.Expr) phrase {
	if p.NoBooleans && e.IsConstant() {
		if e.Text == "true" {
			return phrase{"1 = 1", tree.Comparison}
		}
		return phrase{"1 = 0", tree.Comparison}
	}
	f := p.expr(e)
	if p.NoBooleans && !f.isCondition() {
		return phrase{f.within(tree.Concatenation) + " = 1", tree.Comparison}
	}
	return f
}

// whereTrue drops a COALESCE with FALSE from a condition whose place treats NULL as false anyway.
func whereTrue(e *tree.Expr) *tree.Expr {
	if e.Op == tree.Coalesce && len(e.Args) == 2 && e.Args[1].IsConstant() && e.Args[1].Text == "false" {
		return e.Args[0]
	}
	return e
}

func (p *printer) values(exprs []*tree.Expr) []string {
	texts := make([]string, len(exprs))
	for i, e := range exprs {
		texts[i] = p.value(e).text
	}
	return texts
}

func (p *printer) expr(e *tree.Expr) phrase {
	if p.err != nil {
		return atom("")
	}
	f := p.node(e)
	p.work += len(f.text) + nodeWork
	if len(f.text) > maxExpression || p.measuring && p.work > maxWork {
		p.fail("the expression is nested too deeply to write as SQL; split it over several steps")
	}
	return f
}

func (p *printer) node(e *tree.Expr) phrase {
	switch e.Op {
	case tree.Column:
		return atom(p.column(e))
	case tree.Field:
		return atom(p.made(e.Text))
	case tree.Literal:
		return p.literal(e)
	case tree.Native:
		return p.native(e)
	case tree.Written, tree.WrittenAggregate:
		return p.written(e)
	case tree.Call:
		return atom(e.Text + p.template(Fill(e, "({distinct}{*}{order}){over}")))
	case tree.Template:
		return phrase{p.template(e), e.Binds}
	case tree.Infix:
		return p.infix(e)
	case tree.Not:
		return p.not(e.Args[0])
	case tree.Case:
		return atom(p.cases(e))
	case tree.Exists:
		return phrase{"EXISTS " + p.subquery(e.Query), tree.Comparison}
	case tree.Scalar:
		return atom(p.subquery(e.Query))
	case tree.Unsupported:
		return atom(p.fail("%s", e.Text))
	case tree.PercentileBelow, tree.PercentileAbove:
		if p.measuring { // a rewrite will leave an extreme
			return p.expr(Fill(e, "MAX({0}){over}"))
		}
	case tree.StringAgg, tree.JSONAgg:
		p.hinted = true
	case tree.Cast, tree.Divide, tree.Modulo:
		if e.Text == tree.MustRaise && p.inView && p.InView != nil {
			return p.expr(p.InView(e))
		}
	}
	spell := p.Functions[e.Op]
	if spell == nil {
		return atom(p.fail("%s has no way to compute %s", p.Server.Product, e.Op))
	}
	return p.expr(spell(e))
}

func (p *printer) column(e *tree.Expr) string {
	name := p.stored(e.Text)
	if cte := p.cteFor(e.Source); e.Source.Series > 0 || cte != nil && cte.Native == nil {
		name = p.made(e.Text)
	}
	if p.qualified {
		return p.aliasOf(e.Source) + "." + name
	}
	return name
}

func (p *printer) literal(e *tree.Expr) phrase {
	switch {
	case !e.NotNull:
		return atom("NULL")
	case e.Type.Kind == types.Text:
		return atom(p.hold(p.TextLiteral(e.Text)))
	}
	text := p.hold(p.Literal(p.Dialect, e.Type, e.Text))
	if strings.HasPrefix(text, "-") {
		return phrase{text, tree.Multiplication}
	}
	return atom(text)
}

func (p *printer) native(e *tree.Expr) phrase {
	text := p.parts(e.Parts, e.Args)
	if p.NoBooleans && e.Type.Kind != types.Boolean {
		return phrase{text, tree.Concatenation}
	}
	return phrase{text, tree.Disjunction}
}

func (p *printer) written(e *tree.Expr) phrase {
	var text strings.Builder
	for i, arg := range e.Args {
		text.WriteString(p.hold(p.own(e.Path[i])) + p.value(arg).within(tree.Atom))
	}
	return phrase{text.String() + p.hold(p.own(e.Path[len(e.Args)])), e.Binds}
}

func (p *printer) parts(parts []tree.Part, subject []*tree.Expr) string {
	var text strings.Builder
	for _, part := range parts {
		switch {
		case part.Subject:
			text.WriteString(p.value(subject[0]).within(tree.Atom))
		case part.Token != nil:
			text.WriteString(p.value(part.Token).within(tree.Atom))
		case p.standIn(part.Table) != nil:
			name := p.made(p.cteNames[p.standIn(part.Table)])
			if part.Alias != "" && part.Alias != name {
				name += " AS " + p.hold(part.Alias)
			}
			text.WriteString(name)
		case part.Visible != nil:
			text.WriteString(p.visibleColumns(part))
		case part.Table != nil && (p.namesSchemas || p.AlwaysQualifies):
			text.WriteString(p.table(tree.Table{Name: *part.Table}))
		case part.Quoted:
			text.WriteString(p.hold(part.Text))
		default:
			text.WriteString(p.own(part.Text))
		}
	}
	return text.String()
}

// visibleColumns prints a table of native SQL as a subquery of some of its columns.
func (p *printer) visibleColumns(part tree.Part) string {
	names := make([]string, len(part.Visible))
	for i, name := range part.Visible {
		names[i] = p.stored(name)
	}
	text := "(SELECT " + strings.Join(names, ", ") + " FROM " + p.table(tree.Table{Name: *part.Table}) + ")"
	if part.Aliased {
		return text
	}
	return text + " AS " + p.stored(part.Table.Name)
}

func (p *printer) not(operand *tree.Expr) phrase {
	if operand.Op == tree.Exists {
		return phrase{"NOT " + p.expr(operand).text, tree.Negation}
	}
	return phrase{"NOT " + p.condition(operand).within(tree.Atom), tree.Negation}
}

func (p *printer) infix(e *tree.Expr) phrase {
	operands := make([]string, len(e.Args))
	for i, arg := range e.Args {
		switch {
		case e.Binds <= tree.Conjunction:
			// AND inside OR gets parentheses that it does not need, because readers do.
			if f := p.condition(arg); f.binds == e.Binds && arg.Op != tree.Native {
				operands[i] = f.text
			} else {
				operands[i] = f.within(tree.Negation)
			}
		case i == 0 && e.Binds >= tree.Addition:
			operands[i] = p.value(arg).within(e.Binds)
		default:
			operands[i] = p.value(arg).within(e.Binds + 1)
		}
	}
	text := strings.Join(operands, " "+e.Text+" ")
	if e.Binds <= tree.Conjunction && !fits(text) {
		text = strings.Join(operands, "\n"+e.Text+" ")
	}
	return phrase{text, e.Binds}
}

func (p *printer) cases(e *tree.Expr) string {
	var arms []string
	for i := 0; i+1 < len(e.Args); i += 2 {
		when, then := "WHEN "+indent(p.condition(whereTrue(e.Args[i])).text), "THEN "+p.result(p.aligned(e.Args[i+1], e.Type), i == 0 && allNull(e))
		if fits(when+then) || len(then) < lineWidth/4 && !strings.Contains(when, "\n") {
			arms = append(arms, when+" "+then)
		} else {
			arms = append(arms, when+"\n"+then)
		}
	}
	if len(e.Args)%2 == 1 {
		arms = append(arms, "ELSE "+p.value(p.aligned(e.Args[len(e.Args)-1], e.Type)).text)
	}
	if line := "CASE " + strings.Join(arms, " ") + " END"; fits(line) {
		return line
	}
	return "CASE" + indent("\n"+strings.Join(arms, "\n")) + "\nEND"
}

func (p *printer) aligned(value *tree.Expr, t types.Type) *tree.Expr {
	if p.Align == nil {
		return value
	}
	return p.Align(value, t)
}

func allNull(cases *tree.Expr) bool {
	for i, arg := range cases.Args {
		if (i%2 == 1 || i == len(cases.Args)-1) && !arg.IsNullLiteral() {
			return false
		}
	}
	return true
}

// result prints a value. With typed set, a NULL says its type, because nothing beside it does.
func (p *printer) result(e *tree.Expr, typed bool) string {
	if typed && e.IsNullLiteral() && e.Type.Kind == types.Text && p.inView && p.InView != nil {
		return p.value(p.InView(e)).text
	} else if typed && e.IsNullLiteral() && e.Type.Kind != types.Null {
		return "CAST(NULL AS " + p.CastName(e.Type) + ")"
	}
	return p.value(e).text
}

func (p *printer) template(e *tree.Expr) string {
	var text strings.Builder
	for rest := e.Text; ; {
		before, after, found := strings.Cut(rest, "{")
		text.WriteString(before)
		if !found {
			return text.String()
		}
		hole, next, closed := strings.Cut(after, "}")
		if filled, known := p.hole(e, hole); closed && known {
			text.WriteString(filled)
			rest = next
		} else {
			text.WriteString("{")
			rest = after
		}
	}
}

func (p *printer) hole(e *tree.Expr, hole string) (string, bool) {
	switch hole {
	case "*":
		list := parenthesized(append(p.values(e.Args), "")[:max(len(e.Args), 1)])
		return list[1 : len(list)-1], true
	case "type":
		return p.CastName(e.Type), true
	case "distinct":
		if e.Distinct {
			return "DISTINCT ", true
		}
		return "", true
	case "order":
		return p.inlineOrder(e.OrderBy), true
	case "within":
		if len(e.OrderBy) == 0 {
			return "", true
		}
		return " WITHIN GROUP (" + p.inlineOrder(e.OrderBy)[1:] + ")", true
	case "over":
		return p.over(e.Over), true
	case "source":
		return p.aliasOf(e.Source), true
	}
	position, err := strconv.Atoi(strings.TrimRight(hole, "!?"))
	switch {
	case err != nil || position >= len(e.Args):
		return "", false
	case strings.HasSuffix(hole, "?"):
		return p.condition(e.Args[position]).text, true
	case strings.HasSuffix(hole, "!"):
		return p.value(e.Args[position]).within(tree.Postfix), true
	}
	return p.value(e.Args[position]).text, true
}
