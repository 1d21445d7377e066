package load

import (
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

func (l *loader) view() {
	l.after = types.Table{Name: l.Table, View: true}
	for _, column := range l.wantedColumns() {
		l.expect(column)
	}
	l.matchColumns()
	if l.Transitory { // its reader may fail on a row that a table would never have held
		l.Rows.FenceFilters()
	}
	query := l.firstRows()
	if l.Dialect.CreateAs {
		query = l.declared(query)
	}
	l.Queries = append(l.Queries, query)
	sql, drop := l.spelled(l.Dialect.CreateViewAs(l.table, query)), l.Dialect.OnTable(l.Dialect.DropView, l.table)
	undo := plan.Undo{SQL: drop, Creates: true, View: true}
	if l.Existing != nil {
		old := l.Existing.Columns
		extends := len(old) <= len(l.columns) && slices.EqualFunc(old, l.columns[:len(old)], func(a, b types.Column) bool {
			return a.Name == b.Name && l.Dialect.TypeName(a.Type) == l.Dialect.TypeName(b.Type)
		})
		if l.Dialect.ViewsKeepColumns && !extends {
			l.Add(plan.Statement{Kind: plan.Define, Purpose: "drop the view, whose columns have changed", Table: l.Table, SQL: drop,
				Failure: "the columns of " + l.Table.String() + " have changed, and it cannot be replaced while other views read it. " +
					"Drop those views, of which a run makes Quern's again, or only add columns at the end"})
		}
		if undo = (plan.Undo{}); l.Dialect.ShowView != "" {
			undo.SQL = l.previousView()
		}
	}
	l.Define("define the view", l.Table, sql, undo)
}

// previousView returns the statement that makes the view as it is now.
func (l *loader) previousView() string {
	shown := &tree.CTE{Name: "shown", Native: &tree.NativeQuery{Body: []tree.Part{{Text: l.Dialect.ViewQuery(l.Table), Quoted: true}}}}
	all := &tree.Expr{Op: tree.Native, Parts: []tree.Part{{Text: "*"}}}
	rows := l.Ask("read the view's old query", &tree.Query{Items: []tree.Item{{Expr: all}}, From: &tree.Source{CTE: shown}})
	if len(rows) == 0 {
		return ""
	}
	text := rows[0][len(rows[0])-1].Text
	if strings.HasPrefix(strings.ToUpper(text), "CREATE") {
		return text
	}
	return l.Dialect.OnTable(l.Dialect.CreateView, l.table) + "\n" + text
}
