package native

import (
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/sqlsyntax"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
)

// column is a column of a query, or of one use of a source.
type column struct {
	// name is empty where only the engine knows it. A table's is exact, as a quoted one is.
	name      sqlsyntax.Name
	qualifier []sqlsyntax.Name
	// use is set if the qualifier is a table's.
	use *tableUse
	// A column is a table's, or the value of an expression, or else is made of its parents alone.
	table *Table
	index int
	expr  *sqlsyntax.Expr
	// parents are those that it is computed from, and equals those whose values a condition has given it.
	parents, equals []*column
	// copies is true if it is its only parent under another name.
	copies bool
	// folds is true if an aggregate or a window function makes it of several rows.
	folds bool
	// movable is true if engines disagree about its position.
	movable bool
}

func copyOf(c *column, name sqlsyntax.Name) *column {
	return &column{name: name, parents: []*column{c}, copies: true, movable: c.movable}
}

// original follows a column, which may be nil, to the one that it only copies.
func (c *column) original() *column {
	for c != nil && c.copies {
		c = c.parents[0]
	}
	return c
}

// stored returns the table's column that c only copies, or nil.
func (c *column) stored() *types.Column {
	c = c.original()
	if c != nil && c.table != nil {
		return &c.table.Columns[c.index]
	}
	return nil
}

// spelling names the column in the SQL of its own SELECT.
func (c *column) spelling(d *dialects.Dialect) string {
	var parts []string
	for _, name := range append(slices.Clone(c.qualifier[max(len(c.qualifier)-1, 0):]), c.name) {
		if name.Quoted {
			name.Text = d.Quote(name.Text)
		}
		parts = append(parts, name.Text)
	}
	if c.use != nil && c.use.renamed {
		parts[0] = c.use.alias
	}
	return strings.Join(parts, ".")
}

// visible is the columns of some sources.
type visible struct {
	// bare are those that a name alone or a star means, in order. Qualified are those of each source.
	bare, qualified []*column
	// open is true if there are others, which are not known.
	open bool
}

func (v visible) with(other visible) visible {
	return visible{slices.Concat(v.bare, other.bare), slices.Concat(v.qualified, other.qualified), v.open || other.open}
}

// scope is what the names in one part of a query can mean.
type scope struct {
	visible
	resolver *resolver
	outer    *scope
	// level counts the queries around it.
	level int
	// aliases are the columns of the select list that a name may mean, if no source has it.
	aliases []*column
	windows []*sqlsyntax.Window
	// from and ctes are the text that gives the sources.
	from sqlsyntax.Range
	ctes []*sqlsyntax.CTE
}

// match is what a dotted name means. Without a column it means nothing, or one of several, or with unsure set, who knows what.
type match struct {
	column *column
	scope  *scope
	// properties counts the parts of the name that follow the column's.
	properties int
	others     []*column
	unsure     bool
}

func sameName(a, b sqlsyntax.Name) bool { return strings.EqualFold(a.Text, b.Text) }

// qualifies reports whether a qualifier is the end of a source's name.
func qualifies(qualifier []sqlsyntax.Name, c *column) bool {
	return len(qualifier) <= len(c.qualifier) && slices.EqualFunc(qualifier, c.qualifier[len(c.qualifier)-len(qualifier):], sameName)
}

func named(columns []*column, qualifier []sqlsyntax.Name, name sqlsyntax.Name) (found []*column) {
	for _, c := range columns {
		if sameName(c.name, name) && qualifies(qualifier, c) {
			found = append(found, c)
		}
	}
	return found
}

// find looks for a name in the sources, then among the aliases, and then in the queries around.
func (s *scope) find(path []sqlsyntax.Name) match {
	for length := min(len(path)-1, 3); length >= 0; length-- {
		if found := s.findColumn(path[:length], path[length]); found.column != nil || found.others != nil || found.unsure {
			found.properties = len(path) - length - 1
			return found
		}
	}
	return match{scope: s}
}

func (s *scope) findColumn(qualifier []sqlsyntax.Name, name sqlsyntax.Name) match {
	if s == nil {
		return match{}
	}
	if s.resolver.exhausts(len(s.qualified) + len(s.aliases)) {
		return match{scope: s, unsure: true}
	}
	candidates := s.bare
	if len(qualifier) > 0 {
		candidates = s.qualified
	}
	switch found := named(candidates, qualifier, name); {
	case len(found) > 1:
		return match{scope: s, others: found}
	case len(found) == 1:
		return match{scope: s, column: found[0]}
	case s.open, slices.ContainsFunc(candidates, func(c *column) bool { return s.resolver.mayBeCalled(c, name) }):
		return match{scope: s, unsure: true}
	}
	outer := s.outer.findColumn(qualifier, name)
	if aliases := named(s.aliases, qualifier, name); len(aliases) == 1 && outer.column == nil {
		return match{scope: s, column: aliases[0]}
	} else if aliases != nil { // only some engines let an alias be read
		return match{scope: s, unsure: true}
	}
	return outer
}

// mistake says that a name means no column, or several.
func (s *scope) mistake(path []sqlsyntax.Name, found match, pos diag.Pos) *diag.Mistake {
	written := strings.Join(sqlsyntax.Texts(path), ".")
	full := func(c *column) string {
		return strings.Join(append(sqlsyntax.Texts(c.qualifier[max(len(c.qualifier)-1, 0):]), c.name.Text), ".")
	}
	if found.others != nil {
		return diag.Errorf(pos, "%q is ambiguous", written).WithHint("write %s or %s", full(found.others[0]), full(found.others[1]))
	}
	var names []string
	for ; s != nil; s = s.outer {
		for _, c := range s.qualified {
			if len(path) > 1 {
				names = append(names, full(c))
			} else if c.name.Text != "" {
				names = append(names, c.name.Text)
			}
		}
	}
	return diag.Errorf(pos, "unknown column %q", written).Suggest(written, names)
}
