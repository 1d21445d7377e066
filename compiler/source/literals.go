package source

import (
	"slices"
	"unicode/utf8"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/unit"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// literalsOf returns a literal, or nil for NULL, for each column of some rows. It widens the columns in place:
// any text to the longest that is given, and a type that was only found from values to hold these values too.
func literalsOf(u *unit.Unit, columns []types.Column, rows [][]spec.Cell, isGuess func(column string) bool) [][]*tree.Expr {
	for i, column := range columns {
		columns[i].Type = column.Type.Computed()
	}
	var unknown []string
	for _, cell := range slices.Concat(rows...) {
		i := load.FindColumn(columns, cell.Column.Value)
		if i >= 0 && cell.Value.Valid {
			columns[i].Type = widenedFor(cell, columns[i].Type, isGuess(columns[i].Name))
		} else if name := cell.Column.Value; i < 0 && !slices.Contains(unknown, name) {
			u.Fail(cell.Column.Pos, "the input has no column %q", name).Suggest(name, types.ColumnNames(columns))
			unknown = append(unknown, name)
		}
	}
	values := make([][]*tree.Expr, len(rows))
	for r, row := range rows {
		values[r] = make([]*tree.Expr, len(columns))
		for _, cell := range row {
			i := load.FindColumn(columns, cell.Column.Value)
			if i < 0 || !cell.Value.Valid {
				continue
			}
			var err error
			values[r][i], err = expr.ParseLiteral(cell.Value.Text, columns[i].Type)
			if err != nil {
				u.Fail(cell.Pos, "%s: %v", columns[i].Name, err)
			}
		}
	}
	return values
}

func widenedFor(cell spec.Cell, t types.Type, isGuess bool) types.Type {
	if t.Kind == types.Text && t.Length > 0 {
		t.Length = max(t.Length, utf8.RuneCountInString(cell.Value.Text))
	}
	if !isGuess && t.Kind != types.Null || t.Kind == types.Text {
		return t
	}
	if _, common := types.Common(t, cell.Type); !common {
		if _, err := expr.ParseLiteral(cell.Value.Text, t); err == nil { // a number or a date in quotes
			return t
		}
	}
	return types.Widest(t, cell.Type)
}

// queryOf returns the query that gives rows of literals, with exactly the types of some columns.
func queryOf(d *dialects.Dialect, columns []types.Column, rows [][]*tree.Expr) *tree.Query {
	branches := make([]*tree.Query, len(rows))
	for r := range rows {
		branches[r] = &tree.Query{}
	}
	listed := &tree.Source{CTE: &tree.CTE{Name: "listed"}}
	query := &tree.Query{From: listed}
	for i, column := range columns {
		value := tree.Null(column.Type)
		if slices.ContainsFunc(rows, func(row []*tree.Expr) bool { return row[i] != nil }) {
			for r, row := range rows {
				item := tree.Item{Name: column.Name, Expr: value}
				if row[i] != nil {
					item.Expr = row[i]
				}
				branches[r].Items = append(branches[r].Items, item)
			}
			value = listed.Column(column)
		}
		t := d.Stored(column.Type)
		if t.Kind == column.Type.Kind {
			value = tree.New(tree.Declare, t, value)
		}
		if column.Type.Kind == types.Text && t.Collation != "" {
			value = tree.New(tree.Collated, t, expr.Exact(value))
		}
		query.Items = append(query.Items, tree.Item{Name: column.Name, Expr: value})
	}
	if len(rows) == 0 {
		branches, query.Where = []*tree.Query{{}}, []*tree.Expr{tree.Bool(false)}
	}
	for _, branch := range branches {
		if branch.Items == nil {
			branch.Items = []tree.Item{{Name: "quern_one", Expr: tree.Int(1)}}
		}
	}
	listed.CTE.Query = unionOf(branches)
	return query
}

// unionOf nests a long union, which engines would otherwise parse one level deeper for each query.
func unionOf(queries []*tree.Query) *tree.Query {
	const widest = 50
	switch {
	case len(queries) == 1:
		return queries[0]
	case len(queries) <= widest:
		return &tree.Query{Union: queries}
	}
	var parts []*tree.Query
	for batch := range slices.Chunk(queries, widest) {
		part := &tree.Query{From: &tree.Source{CTE: &tree.CTE{Name: "listed", Query: unionOf(batch)}}}
		for _, item := range batch[0].Items {
			part.Items = append(part.Items, tree.Item{Name: item.Name, Expr: part.From.Column(types.Column{Name: item.Name, Type: item.Expr.Type})})
		}
		parts = append(parts, part)
	}
	return unionOf(parts)
}
