package dialects

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Usage is what a query really reads: its CTEs and tables, and which of their columns.
type Usage struct {
	dialect *Dialect
	// ctes has each after those that it reads.
	ctes   []*tree.CTE
	needs  map[*tree.CTE]*need
	tables map[types.TableName]*need
	// words holds, in lower case, the names that a CTE would hide.
	words map[string]bool
}

type need struct {
	all     bool
	columns map[string]bool
	uses    int
}

func (n *need) has(column string) bool { return n.all || n.columns[column] }

// UsageOf follows a query's result columns back to its tables.
func (d *Dialect) UsageOf(query *tree.Query) *Usage {
	u := &Usage{dialect: d, needs: map[*tree.CTE]*need{}, tables: map[types.TableName]*need{}, words: map[string]bool{}}
	u.find(query)
	u.mark(query, &need{all: true})
	for _, cte := range slices.Backward(u.ctes) {
		if cte.Query != nil {
			u.mark(cte.Query, u.needs[cte])
		}
	}
	return u
}

// Reads reports whether the query needs a column of a table.
func (u *Usage) Reads(table types.TableName, column string) bool {
	return u.tables[table] != nil && u.tables[table].has(column)
}

// Tables returns the tables that the query names, in no order.
func (u *Usage) Tables() []types.TableName { return slices.Collect(maps.Keys(u.tables)) }

func (u *Usage) find(query *tree.Query) {
	for _, branch := range query.Union {
		u.find(branch)
	}
	u.findSources(query)
	for _, e := range query.Exprs() {
		e.Walk(func(node *tree.Expr) {
			if node.Query != nil {
				u.findSources(node.Query)
			}
			u.findParts(node.Parts)
		})
	}
}

func (u *Usage) findSources(query *tree.Query) {
	for _, source := range query.Sources() {
		if cte := u.dialect.cteFor(source); cte != nil {
			u.findCTE(cte)
		} else if source.Table != nil && u.tables[source.Table.Name] == nil {
			u.tables[source.Table.Name] = &need{columns: map[string]bool{}}
			u.words[strings.ToLower(source.Table.Name.Name)] = true
		}
	}
}

func (u *Usage) findCTE(cte *tree.CTE) {
	if u.needs[cte] == nil {
		u.needs[cte] = &need{columns: map[string]bool{}}
		if cte.Native != nil {
			u.findParts(slices.Concat(cte.Native.With, cte.Native.Body))
		} else {
			u.find(cte.Query)
		}
		u.ctes = append(u.ctes, cte)
	}
	u.needs[cte].uses++
}

func (u *Usage) findParts(parts []tree.Part) {
	for _, part := range parts {
		if cte := u.dialect.standIn(part.Table); cte != nil {
			u.findCTE(cte)
			u.needs[cte].all = true
			continue
		} else if part.Table != nil {
			u.tables[*part.Table] = &need{all: true, columns: map[string]bool{}}
		}
		// A word before a dot qualifies a column, perhaps of the very CTE that stands in for its table.
		apart := func(r rune) bool { return r != '_' && r != '.' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
		for word := range strings.FieldsFuncSeq(strings.ToLower(part.Text), apart) {
			u.words[word] = true
		}
	}
}

// kept returns the positions of the items that a query must give.
func kept(query *tree.Query, wanted *need) []int {
	var positions []int
	for i, item := range query.Outputs() {
		if wanted.has(item.Name) || query.Distinct {
			positions = append(positions, i)
		}
	}
	// An aggregate over all rows and an exploded array decide how many rows there are, so one must stay.
	countsRows := func(i int) bool {
		return query.Items[i].Expr.Contains(func(e *tree.Expr) bool { return e.IsAggregate() || e.Op == tree.Explode || e.Op == tree.ExplodeText })
	}
	if query.Union == nil && query.GroupBy == nil && !slices.ContainsFunc(positions, countsRows) {
		for i := range query.Items {
			if countsRows(i) {
				return append(positions, i)
			}
		}
	}
	if positions == nil {
		return []int{0}
	}
	return positions
}

func (u *Usage) mark(query *tree.Query, wanted *need) {
	positions := kept(query, wanted)
	branches := query.Union
	if branches == nil {
		branches = []*tree.Query{query}
	}
	for _, branch := range branches {
		exprs := branch.Clauses()
		for _, i := range positions {
			exprs = append(exprs, branch.Items[i].Expr)
		}
		for _, e := range exprs {
			e.Walk(func(node *tree.Expr) { u.markNode(node, branch) })
		}
	}
}

func (u *Usage) markNode(node *tree.Expr, query *tree.Query) {
	switch node.Op {
	case tree.Column:
		if n := u.needOf(node.Source); n != nil {
			n.columns[node.Text] = true
		}
	case tree.Native:
		for _, source := range query.Sources() {
			if n := u.needOf(source); n != nil {
				n.all = true
			}
		}
	}
}

func (u *Usage) needOf(source *tree.Source) *need {
	if cte := u.dialect.cteFor(source); cte != nil || source.Table == nil {
		return u.needs[cte]
	}
	return u.tables[source.Table.Name]
}
