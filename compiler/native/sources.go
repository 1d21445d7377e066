package native

import (
	"slices"

	"github.com/quern-dev/quern/compiler/sqlsyntax"
)

// sharedColumn is a column of USING: that of each side, and the one that its name alone means.
type sharedColumn struct{ left, right, both *column }

// from returns the columns of an entry of a FROM clause. Before are those of the entries to its left.
func (r *resolver) from(source *sqlsyntax.Source, before visible, outer *scope) visible {
	if source == nil || r.exhausts(0) {
		return visible{open: true}
	} else if source.Join != nil {
		return r.join(source.Join, before, outer)
	}
	beside := r.newScope(outer)
	beside.visible = before
	var columns []*column
	open := false
	switch query := source.Query; {
	case source.Function != nil:
		columns = r.tableFunction(source, beside)
		open = columns == nil
	case source.CTE != nil:
		query = source.CTE.Query
		columns, open = r.renamed(copies(r.outputs[query]), source.CTE.Columns), r.outputs[query] == nil || r.partial[query]
		if open {
			r.doubt("Quern does not know the columns of %s", r.at(source.Range))
		}
	case query != nil:
		if !source.Lateral {
			beside = outer
		}
		columns, open = copies(r.query(query, beside)), r.partial[query]
	case source.Path != nil:
		columns = r.table(source)
		open = columns == nil
	default:
		open = true
	}
	qualifier := source.Path
	var use *tableUse
	if source.Path != nil && source.CTE == nil {
		use = r.tables[source.First]
		qualifier = use.path
	}
	if source.Alias.Text != "" {
		qualifier = []sqlsyntax.Name{source.Alias}
	}
	for _, c := range r.renamed(columns, source.Columns) {
		c.qualifier, c.use = qualifier, use
	}
	r.sources[source] = columns
	r.exhausts(len(columns) * columnSteps)
	return visible{columns, columns, open}
}

func copies(columns []*column) []*column {
	copied := make([]*column, len(columns))
	for i, c := range columns {
		copied[i] = copyOf(c, c.name)
	}
	return copied
}

// renamed gives the first of some columns other names.
func (r *resolver) renamed(columns []*column, names []sqlsyntax.Name) []*column {
	if names != nil {
		r.byPosition(columns)
	}
	for i := range min(len(names), len(columns)) {
		columns[i].name = names[i]
	}
	return columns
}

func (r *resolver) table(source *sqlsyntax.Source) (columns []*column) {
	table := r.tables[source.First].Table
	if table.Columns == nil {
		r.doubt("Quern does not know the columns of %s", r.at(source.Range))
		r.suspects = append(r.suspects, suspect{source.Path[len(source.Path)-1].Text, source.Range, table.Missing})
	}
	for i, c := range table.Columns {
		columns = append(columns, &column{name: sqlsyntax.Name{Text: c.Name, Quoted: true}, table: table, index: i})
	}
	return columns
}

// tableFunction returns the columns of a function that makes rows of its arguments alone, if the query names them.
func (r *resolver) tableFunction(source *sqlsyntax.Source, s *scope) (columns []*column) {
	call := source.Function
	if !rowFunctions[call.Name] || source.Columns == nil {
		r.doubt("Quern does not know the columns of %s", r.at(call.Range))
		return nil
	}
	r.expr(call, s)
	for range source.Columns {
		columns = append(columns, &column{parents: r.reads(call)})
	}
	return columns
}

func (r *resolver) join(join *sqlsyntax.Join, before visible, outer *scope) visible {
	left := r.from(join.Left, before, outer)
	right := r.from(join.Right, before.with(left), outer)
	s := r.newScope(outer)
	s.visible = left.with(right)
	r.condition(join.On, s)
	names := join.Using
	for _, c := range left.bare {
		if join.Natural && !r.exhausts(len(right.bare)) && named(right.bare, nil, c.name) != nil {
			names = append(names, c.name)
		}
	}
	if names != nil {
		s.bare = r.using(join, names, left.bare, right.bare)
	}
	if join.Kind == "semi" || join.Kind == "anti" {
		return left
	}
	return s.visible
}

// using returns the columns of a join's two sides, with one for each of some names that both have.
func (r *resolver) using(join *sqlsyntax.Join, names []sqlsyntax.Name, left, right []*column) []*column {
	all, moves := slices.Concat(left, right), join.Kind == "right" // some engines put the preserved side first
	for i, name := range names {
		if r.exhausts(len(all)) {
			break
		}
		ours, theirs := named(left, nil, name), named(right, nil, name)
		if len(ours) != 1 || len(theirs) != 1 || !slices.Contains(all, ours[0]) {
			r.doubt("Quern cannot tell which columns a join matches by %q", name.Text)
			continue
		}
		shared := sharedColumn{ours[0], theirs[0], copyOf(ours[0], ours[0].name)}
		switch join.Kind {
		case "right":
			shared.both.parents[0] = shared.right
		case "full":
			shared.both.parents, shared.both.copies = append(shared.both.parents, shared.right), false
		}
		at := slices.Index(all, shared.left)
		all[at], moves = shared.both, moves || at != i
		all = slices.DeleteFunc(all, func(c *column) bool { return c == shared.right })
		r.shared[join], r.implied = append(r.shared[join], shared), append(r.implied, shared.left, shared.right)
		r.reveal([]*column{shared.left}, []*column{shared.right})
		r.reveal([]*column{shared.right}, []*column{shared.left})
	}
	for i, c := range all {
		if moves {
			all[i] = copyOf(c, c.name)
			all[i].movable, all[i].qualifier, all[i].use = true, c.qualifier, c.use
		}
	}
	return all
}
