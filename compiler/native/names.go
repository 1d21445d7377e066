package native

import (
	"cmp"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/sqlsyntax"
	"github.com/quern-dev/quern/dialects"
)

// expr resolves the names in an expression, which may be nil.
func (r *resolver) expr(e *sqlsyntax.Expr, s *scope) {
	if e == nil {
		return
	}
	switch e.Kind {
	case sqlsyntax.Column:
		r.name(e, s)
	case sqlsyntax.Embedded:
		if slices.Contains(r.embed(e.First, s).columns, nil) {
			r.doubt("Quern cannot tell which columns %s reads", r.at(e.Range))
		}
	case sqlsyntax.Subquery, sqlsyntax.Exists:
		first := len(r.log)
		r.query(e.Query, s)
		r.tested[e.Query] = slices.Clip(r.log[first:])
	case sqlsyntax.Constant:
		if last := r.Tokens[e.End-1]; last.Kind == sqlsyntax.String && clockTexts[strings.ToLower(strings.TrimSpace(last.Value))] {
			r.volatile = cmp.Or(r.volatile, r.at(e.Range)+" may read the clock")
		}
	case sqlsyntax.Call:
		r.call(e, s)
	}
	for i, child := range r.children(e) {
		if i > 0 || !r.isUnit(e, s) {
			r.expr(child, s)
		}
	}
}

// isUnit reports whether a call starts with a bare word for a unit of time, as in dateadd(day, 1, sold_on).
func (r *resolver) isUnit(call *sqlsyntax.Expr, s *scope) bool {
	if call.Kind != sqlsyntax.Call || !unitFunctions[call.Name] || len(call.Args) < 2 {
		return false
	}
	first := call.Args[0]
	if len(first.Path) != 1 || first.Kind != sqlsyntax.Column || !sqlsyntax.IsUnit(r.Tokens[first.First].Key) {
		return false
	}
	if s.find(first.Path).column != nil {
		r.unplannable = cmp.Or(r.unplannable, r.at(first.Range)+" is both a column and a unit")
		return false
	}
	return true
}

func (r *resolver) call(e *sqlsyntax.Expr, s *scope) {
	switch {
	case columnFunctions[e.Name], e.Star && e.Name != "count" && e.Name != "count_big":
		r.doubt("Quern cannot tell which columns %s reads", r.at(e.Range))
	case clockFunctions[e.Name]:
		r.volatile = cmp.Or(r.volatile, "it reads the clock")
	case rowFunctions[e.Name]:
		r.unplannable = cmp.Or(r.unplannable, "Quern does not follow changes through "+r.at(e.Range))
	case !isDeterministic(e.Name):
		r.volatile = cmp.Or(r.volatile, "it calls "+e.Name+", which only the engine understands")
		r.suspects = append(r.suspects, suspect{name: e.Name, at: e.Range})
	}
	if e.Over == nil {
		return
	}
	window := *e.Over
	for range s.windows { // each may add to another
		if r.exhausts(len(s.windows) + len(window.Exprs())) {
			return
		}
		i := slices.IndexFunc(s.windows, func(w *sqlsyntax.Window) bool { return sameName(w.Name, window.Base) })
		if i < 0 {
			break
		}
		base := s.windows[i]
		window.Base, window.PartitionBy = base.Base, slices.Concat(base.PartitionBy, window.PartitionBy)
		window.OrderBy = slices.Concat(base.OrderBy, window.OrderBy)
		if window.Frame.First == window.Frame.End {
			window.Frame = base.Frame
		}
	}
	// A named window that holds a window function could hold itself.
	nests := func(key *sqlsyntax.Expr) bool {
		return r.exhausts(10*(key.End-key.First)) || slices.ContainsFunc(r.Tokens[key.First:key.End], func(t sqlsyntax.Token) bool { return t.Key == "over" })
	}
	if window.Base.Text != "" || slices.ContainsFunc(window.Exprs(), nests) {
		r.doubt("Quern does not understand the window of %s", r.at(e.Range))
		return
	}
	r.windows[e] = &window
}

// children returns the expressions directly inside one, with the keys of its window.
func (r *resolver) children(e *sqlsyntax.Expr) []*sqlsyntax.Expr {
	return append(slices.Clip(e.Args), r.windows[e].Exprs()...)
}

// contains reports whether an expression or any inside it passes a test. It does not enter subqueries.
func (r *resolver) contains(e *sqlsyntax.Expr, test func(*sqlsyntax.Expr) bool) bool {
	return test(e) || slices.ContainsFunc(r.children(e), func(child *sqlsyntax.Expr) bool { return r.contains(child, test) })
}

func (r *resolver) name(e *sqlsyntax.Expr, s *scope) {
	found := s.find(e.Path)
	if found.column == nil {
		r.doubt("Quern cannot tell which column %s is", r.at(e.Range))
		if !found.unsure {
			mistake := func() *diag.Mistake { return s.mistake(e.Path, found, r.pos(e.Range)) }
			r.suspects = append(r.suspects, suspect{e.Path[len(e.Path)-1].Text, e.Range, mistake})
		}
		return
	}
	written := e.Path[len(e.Path)-1-found.properties]
	if d := r.env.Dialect; d.Unquoted != dialects.KeepsCase && exactly(d, written) != exactly(d, found.column.name) {
		r.doubt("%s differs from its column in letter case", r.at(e.Range))
		r.suspects = append(r.suspects, suspect{name: written.Text, at: e.Range})
	} else if found.properties > 0 || len(e.Path) == 1 && e.Name == "user" { // which some engines take for a function
		r.unplannable = cmp.Or(r.unplannable, "Quern does not follow changes through "+r.at(e.Range))
	}
	r.refs[e] = found.column
	r.noteQualifier(e.First, len(e.Path)-1-found.properties, found.column)
	r.noteRead(found)
}

// exactly returns a name as an engine that minds letter case takes it.
func exactly(d *dialects.Dialect, name sqlsyntax.Name) string {
	switch {
	case name.Quoted:
		return name.Text
	case d.Unquoted == dialects.RaisesCase:
		return strings.ToUpper(name.Text)
	}
	return strings.ToLower(name.Text)
}

func (r *resolver) noteRead(found match) {
	r.log = append(r.log, found.column)
	for _, q := range r.open[found.scope.level:] {
		r.free[q] = append(r.free[q], found.column)
	}
}

// mayBeCalled reports whether the engine may have given a name to a column that has no alias. Engines take those from its words.
func (r *resolver) mayBeCalled(c *column, name sqlsyntax.Name) bool {
	if c.name.Text != "" {
		return false
	}
	e := c.original().expr
	return e == nil || slices.ContainsFunc(r.Tokens[e.First:e.End], func(t sqlsyntax.Token) bool { return strings.EqualFold(t.Value, name.Text) })
}
