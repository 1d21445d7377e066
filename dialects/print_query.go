package dialects

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Select prints a query, with the CTEs that it reaches.
func (d *Dialect) Select(query *tree.Query) (string, error) {
	return (&printer{Dialect: d}).wholeSelect(query)
}

// Operand prints an expression that reads no column, for any place in the user's own SQL.
func (d *Dialect) Operand(e *tree.Expr) (string, error) {
	p := &printer{Dialect: d}
	return p.expr(e).within(tree.Atom), p.err
}

// SelectForClient is Select for a user's own client, which like a view's reader may not take a warning for an error.
func (d *Dialect) SelectForClient(query *tree.Query) (string, error) {
	return (&printer{Dialect: d, inView: true}).wholeSelect(query)
}

func (p *printer) wholeSelect(query *tree.Query) (string, error) {
	with, body := p.statement(query)
	return p.finish(p.setting() + with + body)
}

// own notes what a piece of the user's own SQL asks of the statement, and returns it.
func (p *printer) own(sql string) string {
	p.unhashed = p.unhashed || p.UnhashedOperator != "" && strings.Contains(sql, p.UnhashedOperator)
	return sql
}

// OverUnknownViews returns the dialect for statements that read a view whose query may hold the UnhashedOperator.
func (d *Dialect) OverUnknownViews() *Dialect {
	if d.UnhashedOperator == "" {
		return d
	}
	careful := *d
	careful.alwaysUnhashed = true
	return &careful
}

func (p *printer) setting() string {
	if p.unhashed || p.alwaysUnhashed {
		return p.UnhashedSetting
	}
	if p.hinted {
		return p.AggregateSetting
	}
	return ""
}

// statement prints a query's WITH clause, if it needs one, and its body.
func (p *printer) statement(query *tree.Query) (with, body string) {
	p.usage, p.cteNames = p.UsageOf(query), map[*tree.CTE]string{}
	var definitions []string
	recursive := ""
	for _, cte := range p.usage.ctes {
		p.cteNames[cte] = unique(cte.Name, func(name string) bool { return p.usage.words[strings.ToLower(name)] })
		p.usage.words[strings.ToLower(p.cteNames[cte])] = true
		if native := cte.Native; native != nil && native.With != nil && p.FlatWith {
			definitions = append(definitions, p.parts(native.With, nil))
			if native.Recursive {
				recursive = p.Recursive
			}
		}
		definitions = append(definitions, p.definition(cte))
	}
	body = p.query(query, kept(query, &need{all: true}), false)
	if p.hinted {
		body = "SELECT" + p.AggregateHint + strings.TrimPrefix(body, "SELECT")
	}
	if definitions != nil {
		with = "WITH " + recursive + strings.Join(definitions, ",\n") + "\n"
	}
	return with, body
}

func (p *printer) definition(cte *tree.CTE) string {
	head := p.made(p.cteNames[cte]) + " AS "
	needs := p.usage.needs[cte]
	if cte.Cheap && needs.uses > 1 {
		head += p.Inlined
	}
	if cte.Native == nil {
		return head + block(p.query(cte.Query, kept(cte.Query, needs), cte.Fence))
	}
	text := p.parts(cte.Native.Body, nil)
	if cte.Native.With != nil && !p.FlatWith {
		with := "WITH "
		if cte.Native.Recursive {
			with += p.Recursive
		}
		text = with + p.parts(cte.Native.With, nil) + "\n" + text
	}
	return head + block(text)
}

func (p *printer) subquery(query *tree.Query) string {
	text := p.query(query, kept(query, &need{all: true}), false)
	if line := strings.ReplaceAll(text, "\n", " "); fits(line) && !strings.Contains(text, "--") {
		return "(" + strings.ReplaceAll(line, "   AND ", " AND ") + ")"
	}
	return block(text)
}

// query prints a query with only the items at the given positions.
func (p *printer) query(query *tree.Query, positions []int, fence bool) string {
	if query.Union != nil {
		branches := make([]string, len(query.Union))
		for i, branch := range p.alignedBranches(query) {
			branches[i] = p.query(branch, positions, false)
		}
		return strings.Join(branches, "\nUNION ALL\n")
	}
	defer func(scope []scoped, qualified bool) { p.scope, p.qualified = scope, qualified }(p.scope, p.qualified)
	p.qualified = len(p.scope) > 0 || p.needsQualifiers(query)
	if p.ResultsHideAliases && p.qualified && query.OrderBy != nil && !hasNative(query) {
		for _, item := range query.Items { // no source may take these names
			p.scope = append(p.scope, scoped{alias: item.Name})
		}
	}

	from := p.from(query)
	items := make([]tree.Item, len(positions))
	for i, position := range positions {
		items[i] = query.Items[position]
	}
	if p.SharesSorts {
		defer func(outer map[*tree.Window]tree.Order) { p.lastKeys = outer }(p.lastKeys)
		p.lastKeys = ownSorts(windowsOf(items))
	}
	limit := query.Limit
	if fence && limit == nil && p.Fence == "" {
		limit = new(int64(math.MaxInt64))
	}

	text := "SELECT"
	if query.Distinct {
		text += " DISTINCT"
	}
	if limit != nil && p.Top && query.Offset == 0 {
		text += fmt.Sprintf(" TOP (%d)", *limit)
	}
	text += p.items(items) + from + p.conditions("\nWHERE ", query.Where)
	if len(query.GroupBy) > 0 {
		text += "\nGROUP BY" + commas(p.values(p.groupKeys(query.GroupBy)))
	}
	text += p.conditions("\nHAVING ", query.Having)
	if len(query.OrderBy) > 0 {
		text += "\nORDER BY" + commas(p.sortKeys(query.OrderBy, items))
	}
	if fence && limit == nil {
		return text + "\n" + p.Fence
	}
	return text + p.limit(limit, query.Offset)
}

// alignedBranches returns a union's branches, with each item aligned to the type that its column has in all.
func (p *printer) alignedBranches(union *tree.Query) []*tree.Query {
	if p.Align == nil {
		return union.Union
	}
	common := make([]types.Type, len(union.Outputs()))
	for _, branch := range union.Union {
		for i, item := range branch.Outputs() {
			common[i] = types.Widest(common[i], item.Expr.Type)
		}
	}
	branches := make([]*tree.Query, len(union.Union))
	for b, branch := range union.Union {
		aligned := *branch
		aligned.Items = slices.Clone(branch.Items)
		for i, item := range aligned.Items {
			aligned.Items[i].Expr = p.Align(item.Expr, common[i])
		}
		branches[b] = &aligned
	}
	return branches
}

// groupKeys adds to exact text the key that tells it apart. The text stays, so that the items can use it.
func (p *printer) groupKeys(keys []*tree.Expr) []*tree.Expr {
	all := slices.Clone(keys)
	for _, key := range keys {
		if finer := p.sortKey(key); finer != key && key.Type.Kind == types.Text {
			all = append(all, finer)
		}
	}
	return all
}

func (p *printer) limit(limit *int64, offset int64) string {
	switch {
	case limit == nil, p.Top && offset == 0:
		return ""
	case p.Top:
		return fmt.Sprintf("\nOFFSET %d ROWS FETCH NEXT %d ROWS ONLY", offset, *limit)
	case offset > 0 && p.OffsetLeads:
		return fmt.Sprintf("\nOFFSET %d LIMIT %d", offset, *limit)
	case offset > 0:
		return fmt.Sprintf("\nLIMIT %d OFFSET %d", *limit, offset)
	}
	return fmt.Sprintf("\nLIMIT %d", *limit)
}

// needsQualifiers reports whether a bare column name could mean something else:
// another source's column, or a result column that has taken its name.
func (p *printer) needsQualifiers(query *tree.Query) bool {
	if len(query.Joins) > 0 {
		return true
	}
	nests := func(e *tree.Expr) bool { return e.Query != nil || e.Source != nil && e.Source.Elements != nil }
	if slices.ContainsFunc(query.Exprs(), func(e *tree.Expr) bool { return e.Contains(nests) }) {
		return true
	}
	var exposed []*tree.Expr
	if query.GroupBy != nil || query.Having != nil || query.OrderBy != nil {
		exposed = query.Clauses()
	}
	for _, window := range windowsOf(query.Items) {
		exposed = append(exposed, windowKeys(window)...)
	}
	if exposed == nil {
		return false
	}
	taken := map[string]bool{}
	for _, item := range query.Items {
		value := item.Expr
		if value.Op == tree.Read { // most columns need no conversion
			value = p.Functions[tree.Read](value)
		}
		taken[strings.ToLower(item.Name)] = value.Op != tree.Column || value.Text != item.Name
	}
	hidden := func(e *tree.Expr) bool { return e.Op == tree.Column && taken[strings.ToLower(e.Text)] }
	return slices.ContainsFunc(exposed, func(e *tree.Expr) bool { return e.Contains(hidden) })
}

func (p *printer) items(items []tree.Item) string {
	texts := make([]string, len(items))
	renames := false
	for i, item := range items {
		texts[i] = p.result(item.Expr, true)
		if item.Name == "" {
			continue
		}
		name := p.made(item.Name)
		bare := item.Expr.Op == tree.Column || item.Expr.Op == tree.Read
		if !bare || texts[i] != name && !strings.HasSuffix(texts[i], "."+name) {
			texts[i] += " AS " + name
			renames = true
		}
	}
	if renames && len(texts) > 1 {
		return indent("\n" + strings.Join(texts, ",\n"))
	}
	return commas(texts)
}

// conditions prints a clause with one condition to a line.
func (p *printer) conditions(keyword string, conditions []*tree.Expr) string {
	conditions = tree.Conjuncts(tree.AllOf(tree.MapAll(tree.Conjuncts(tree.AllOf(conditions...)), whereTrue)...))
	switch len(conditions) {
	case 0:
		return ""
	case 1:
		return keyword + indent(p.condition(conditions[0]).text)
	}
	texts := make([]string, len(conditions))
	for i, condition := range conditions {
		f := p.condition(condition)
		texts[i] = f.text
		if f.binds != tree.Conjunction {
			texts[i] = f.within(tree.Negation)
		}
	}
	return keyword + indent(strings.Join(texts, "\nAND "))
}

func (p *printer) from(query *tree.Query) string {
	if query.From == nil {
		return ""
	}
	text := "\nFROM " + p.source(query.From, query)
	for _, join := range query.Joins {
		source := p.source(join.Source, query)
		if join.Source.Elements != nil {
			text += "\n" + fillNamed(p.JoinElements, "{source}", source)
			continue
		}
		text += "\n" + string(join.Kind) + " " + source
		if join.On != nil {
			text += p.conditions(" ON ", []*tree.Expr{join.On})
		}
	}
	return text
}

// hasNative reports whether a query holds the user's own SQL, which may name its sources.
func hasNative(query *tree.Query) bool {
	return slices.ContainsFunc(query.Exprs(), func(e *tree.Expr) bool {
		return e.Contains(func(node *tree.Expr) bool { return node.Op == tree.Native })
	})
}

func (p *printer) source(source *tree.Source, query *tree.Query) string {
	var text, own string
	switch {
	case source.Elements != nil:
		array := &tree.Expr{Op: tree.Template, Args: []*tree.Expr{source.Elements}, Source: source}
		p.enter(source, cmp.Or(source.Alias, "e"))
		return p.template(cmp.Or(source.Spelled, Fill(array, strings.ReplaceAll(p.Elements, "{alias}", "{source}"))))
	case source.Series > 0:
		alias := p.made(p.enter(source, source.Alias))
		return fillNamed(p.Series, "{count}", strconv.Itoa(source.Series), "{alias}", alias)
	case p.cteFor(source) != nil:
		own = cmp.Or(p.cteNames[p.cteFor(source)], p.cteFor(source).Name)
		text = p.made(own)
	default:
		own, text = source.Table.Name.Name, p.table(*source.Table)
	}
	alias := p.made(p.enter(source, cmp.Or(source.Alias, own)))
	if alias == text || !p.qualified && !hasNative(query) {
		return text
	}
	return text + " AS " + alias
}
