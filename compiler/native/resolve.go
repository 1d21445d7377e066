package native

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/sqlsyntax"
)

// resolver finds the column that each name in a query means.
type resolver struct {
	*text
	describe Describer
	// opaque says why some name is not certain, volatile why the rows are not, and unplannable why no plan is sure to give the same.
	opaque, volatile, unplannable string
	suspects                      []suspect

	// refs has the column for a name, and for a position or an alias in GROUP BY, DISTINCT ON and ORDER BY.
	refs    map[*sqlsyntax.Expr]*column
	outputs map[*sqlsyntax.Query][]*column
	sources map[*sqlsyntax.Source][]*column
	shared  map[*sqlsyntax.Join][]sharedColumn
	// titles has the alias of each expression that has one.
	titles map[*sqlsyntax.Expr]string
	// windows has each call's window, with what it takes from a named one.
	windows map[*sqlsyntax.Expr]*sqlsyntax.Window
	// free has the columns that a subquery reads of the queries around it, and tested all that an EXISTS reads.
	free, tested map[*sqlsyntax.Query][]*column

	// open holds the queries that are being resolved, ctes those in scope, and log every column that has been named.
	open []*sqlsyntax.Query
	ctes []*sqlsyntax.CTE
	log  []*column
	// implied holds the columns that a star or USING reads.
	implied []*column
	// steps counts the columns that have been looked at, and columnSteps for each that has been made.
	steps int
	// partial holds the queries that have columns which are not known.
	partial map[*sqlsyntax.Query]bool
	// conditions are those of WHERE, ON, HAVING and QUALIFY.
	conditions []*sqlsyntax.Expr
}

// mostSteps bounds the work on a query, whose stars may multiply its columns.
const mostSteps, columnSteps = 8 << 20, 100

// suspect is a name that may be why the engine refuses the query. Without a mistake of its own, the engine's words are used.
type suspect struct {
	name    string
	at      sqlsyntax.Range
	mistake func() *diag.Mistake
}

func resolve(t *text, describe Describer) *resolver {
	r := &resolver{
		text: t, describe: describe, refs: map[*sqlsyntax.Expr]*column{}, outputs: map[*sqlsyntax.Query][]*column{},
		sources: map[*sqlsyntax.Source][]*column{}, shared: map[*sqlsyntax.Join][]sharedColumn{}, windows: map[*sqlsyntax.Expr]*sqlsyntax.Window{},
		free: map[*sqlsyntax.Query][]*column{}, tested: map[*sqlsyntax.Query][]*column{}, partial: map[*sqlsyntax.Query]bool{},
		titles: map[*sqlsyntax.Expr]string{},
	}
	if unknown := t.Unknown; unknown != nil {
		r.opaque = fmt.Sprintf("Quern does not understand %s on line %d", unknown.Message, t.source.Span(unknown.Start, unknown.End).Line)
	}
	r.query(t.Query, nil)
	if r.opaque == "" {
		r.findEqualities()
	}
	return r
}

// at says where some tokens are, for a reason. Once the query is opaque, no other reason is shown.
func (r *resolver) at(tokens sqlsyntax.Range) string {
	if r.opaque != "" {
		return ""
	}
	first, _, _ := strings.Cut(r.Written(tokens), "\n")
	return fmt.Sprintf("%.40q on line %d", strings.TrimSpace(first), r.pos(tokens).Line)
}

// doubt notes that the query's columns cannot be followed exactly.
func (r *resolver) doubt(format string, args ...any) {
	if r.opaque == "" {
		r.opaque = fmt.Sprintf(format, args...)
	}
}

// exhausts counts some steps, and reports whether the query is too large to follow.
func (r *resolver) exhausts(steps int) bool {
	r.steps += steps
	if r.steps > mostSteps {
		r.doubt("it has too many columns to follow")
	}
	return r.steps > mostSteps
}

func (r *resolver) newScope(outer *scope) *scope {
	return &scope{resolver: r, outer: outer, level: len(r.open), ctes: slices.Clip(r.ctes)}
}

func (r *resolver) query(q *sqlsyntax.Query, outer *scope) []*column {
	defer func(open, ctes int) { r.open, r.ctes = r.open[:open], r.ctes[:ctes:ctes] }(len(r.open), len(r.ctes))
	r.open = append(r.open, q)
	for _, cte := range q.With {
		r.query(cte.Query, outer)
		r.ctes = append(r.ctes, cte)
	}
	s := r.newScope(outer)
	switch {
	case q.Select != nil:
		r.selection(q, s)
	case q.Rows != nil:
		r.values(q, s)
	case q.Operands != nil:
		r.operands(q, s)
	}
	for _, key := range q.OrderBy {
		r.key(key.Expr, q, s, true)
	}
	for _, bound := range []*sqlsyntax.Expr{q.Limit, q.Offset} {
		r.expr(bound, s)
		if bound != nil && q.OrderBy == nil && !r.isTotal(q) && !r.isFence(q) {
			r.volatile = cmp.Or(r.volatile, "it has a limit without an order")
		}
	}
	return r.outputs[q]
}

// isFence reports whether a query has a limit or an offset that drops no row, and only keeps the engine from merging it into another.
func (r *resolver) isFence(q *sqlsyntax.Query) bool {
	is := func(bound *sqlsyntax.Expr, value int64) bool {
		return bound == nil || r.Written(bound.Bare().Range) == strconv.FormatInt(value, 10)
	}
	return (q.Limit != nil || q.Offset != nil) && !q.LooseLimit && is(q.Limit, math.MaxInt64) && is(q.Offset, 0)
}

// isTotal reports whether a query folds all its rows into one.
func (r *resolver) isTotal(q *sqlsyntax.Query) bool {
	return q.Select != nil && !q.Select.Grouped && r.free[q] == nil &&
		slices.ContainsFunc(exprsOf(r.outputs[q]), func(e *sqlsyntax.Expr) bool { return r.contains(e, isAggregate) })
}

func (r *resolver) values(q *sqlsyntax.Query, s *scope) {
	for _, row := range q.Rows {
		for i, value := range row {
			if i == len(r.outputs[q]) {
				r.outputs[q] = append(r.outputs[q], &column{})
			}
			r.expr(value, s)
			r.outputs[q][i].parents = append(r.outputs[q][i].parents, r.reads(value)...)
		}
	}
}

// operands gives a set operation its columns as soon as the first operand has them, since the next may read those.
func (r *resolver) operands(q *sqlsyntax.Query, s *scope) {
	for i, operand := range q.Operands {
		theirs := r.query(operand, s.outer)
		r.partial[q] = r.partial[q] || r.partial[operand]
		if q.Operator != "" && !q.ByName {
			r.byPosition(theirs)
		}
		for j, c := range theirs {
			if q.ByName && !r.exhausts(len(r.outputs[q])) {
				j = slices.IndexFunc(r.outputs[q], func(own *column) bool { return c.name.Text != "" && sameName(own.name, c.name) })
			}
			switch {
			case i == 0, j < 0:
				own := copyOf(c, c.name)
				own.copies = q.Operator == ""
				r.outputs[q] = append(r.outputs[q], own)
			case j >= len(r.outputs[q]):
				r.doubt("the parts of its %s have different columns", strings.ToUpper(q.Operator))
			case q.Operator == "except":
				r.outputs[q][j].equals = append(r.outputs[q][j].equals, c)
			default:
				r.outputs[q][j].parents = append(r.outputs[q][j].parents, c)
			}
		}
	}
	s.bare, s.open = r.outputs[q], r.partial[q]
}

// byPosition notes that something depends on the order of some columns.
func (r *resolver) byPosition(columns []*column) {
	if slices.ContainsFunc(columns, func(c *column) bool { return c.movable }) {
		r.doubt("it depends on the order of the columns of a join with USING, which differs between engines")
	}
}

func (r *resolver) selection(q *sqlsyntax.Query, s *scope) {
	selection := q.Select
	for _, source := range selection.From {
		if r.exhausts(len(s.qualified)) {
			s.open = true
			break
		}
		s.visible = s.with(r.from(source, s.visible, s.outer))
	}
	s.from, s.windows = selection.FromRange, selection.Windows
	var outputs []*column
	for _, item := range selection.Items {
		if item.Expr == nil {
			outputs = append(outputs, r.star(item, s)...)
			r.partial[q] = r.partial[q] || s.open
			continue
		}
		outputs = append(outputs, r.item(item, s))
		if item.Alias.Text != "" {
			s.aliases = append(s.aliases, outputs[len(outputs)-1])
		}
	}
	r.outputs[q] = outputs
	for _, key := range selection.GroupBy {
		r.key(key, q, s, false)
	}
	for _, key := range selection.DistinctOn {
		r.key(key, q, s, true)
	}
	r.condition(selection.Where, s)
	for _, condition := range []*sqlsyntax.Expr{selection.Having, selection.Qualify} {
		r.condition(condition, s)
		r.checkAliases(condition, s)
	}
}

func (r *resolver) condition(e *sqlsyntax.Expr, s *scope) {
	if e != nil {
		r.expr(e, s)
		r.conditions = append(r.conditions, e)
	}
}

func (r *resolver) item(item *sqlsyntax.Item, s *scope) *column {
	r.expr(item.Expr, s)
	r.titles[item.Expr.Bare()] = item.Alias.Text
	c := &column{name: item.Alias, expr: item.Expr, parents: r.reads(item.Expr), folds: r.contains(item.Expr, folds)}
	if bare := item.Expr.Bare(); bare.Kind == sqlsyntax.Column {
		c.name = cmp.Or(c.name, bare.Path[len(bare.Path)-1])
		c.copies = len(c.parents) == 1 && sameName(c.parents[0].name, bare.Path[len(bare.Path)-1])
	}
	return c
}

func (r *resolver) star(item *sqlsyntax.Item, s *scope) (outputs []*column) {
	if r.exhausts(len(s.qualified) * (columnSteps + len(item.Exclude) + len(item.Replace))) {
		return nil
	}
	columns := s.bare
	if item.Qualifier != nil {
		columns = slices.DeleteFunc(slices.Clone(s.qualified), func(c *column) bool { return !qualifies(item.Qualifier, c) })
	}
	if len(columns) == 0 {
		r.doubt("Quern does not know the columns of %s", r.at(item.Range))
	} else {
		r.noteQualifier(item.First, len(item.Qualifier), columns[0])
	}
	r.implied = append(r.implied, columns...)
	for _, c := range columns {
		replaced := slices.IndexFunc(item.Replace, func(other *sqlsyntax.Item) bool { return sameName(other.Alias, c.name) })
		if replaced >= 0 {
			outputs = append(outputs, r.item(item.Replace[replaced], s))
		} else if !slices.ContainsFunc(item.Exclude, func(name sqlsyntax.Name) bool { return sameName(name, c.name) }) {
			outputs = append(outputs, copyOf(c, c.name))
		}
	}
	return outputs
}

// key resolves an entry of GROUP BY, DISTINCT ON or ORDER BY, which may be the position or the name of one of the query's columns.
// In a sort key, such a name comes before the sources' columns.
func (r *resolver) key(e *sqlsyntax.Expr, q *sqlsyntax.Query, s *scope, sorts bool) {
	outputs := r.outputs[q]
	if r.exhausts(len(outputs)) {
		return
	}
	position, err := strconv.Atoi(r.Written(e.Bare().Range))
	if err == nil && e.Bare().Kind == sqlsyntax.Constant && position >= 1 && position <= len(outputs) {
		r.byPosition(outputs)
		r.refs[e.Bare()] = outputs[position-1]
		return
	}
	if sorts && e.Kind == sqlsyntax.Column && len(e.Path) == 1 {
		if found := named(outputs, nil, e.Path[0]); len(found) == 1 {
			r.refs[e] = found[0]
			return
		}
	}
	r.expr(e, s)
	if sorts {
		r.checkAliases(e, s)
	}
}

// checkAliases notes a name outside any aggregate that is both a source's column and an alias, of which engines choose differently.
func (r *resolver) checkAliases(e *sqlsyntax.Expr, s *scope) {
	if e == nil || isAggregate(e) || r.exhausts(len(s.aliases)) {
		return
	}
	if c := r.refs[e]; c != nil && len(e.Path) == 1 {
		if alias := named(s.aliases, nil, e.Path[0]); alias != nil && alias[0].original() != c.original() {
			r.unplannable = cmp.Or(r.unplannable, r.at(e.Range)+" is both a column and an alias")
			r.refs[e] = &column{parents: []*column{c, alias[0]}}
		}
	}
	for _, child := range r.children(e) {
		r.checkAliases(child, s)
	}
}
