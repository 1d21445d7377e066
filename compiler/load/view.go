package load

import (
	"slices"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// defineView makes the view, or replaces its query.
func defineView(s *Script, table tree.Table, load Load) *types.Table {
	d, view := s.Dialect, &types.Table{Name: load.Table, View: true}
	for _, column := range wantedColumns(d, table, load) {
		view.Columns = append(view.Columns, readBack(s, column.Column))
	}
	load.Record.Retired, load.Record.Leftovers, load.Record.KeyIndex = nil, nil, ""
	rows := load.Rows.Fork()
	if load.Transitory { // its reader may fail on a row that a table would never have held
		rows.FenceFilters()
	}
	target := newTarget(d, table, view, load)
	query := target.newRows(rows)
	if d.CastsViewColumns {
		query = s.declared(query)
	}
	s.Queries = append(s.Queries, query)
	switch {
	case load.Existing == nil:
		headed := *d
		if following := load.Following; following != nil && following.FormerView.Name != "" {
			refuseProtected(s, following.FormerView)
			headed.CreateView = s.Catalog.viewHead(following.FormerView)
		}
		undo := plan.Undo{SQL: d.OnTable(d.DropView, table), Creates: true, View: true}
		s.Define("define the view", load.Table, s.spelled(headed.CreateViewAs(table, query)), undo)
	case !load.ViewIsCurrent: // replacing a current one would only make its readers wait
		replaceView(s, table, load.Existing, view, query)
	}
	return view
}

// replaceView gives a view a new query, and keeps its options, grants and comments.
func replaceView(s *Script, table tree.Table, old, view *types.Table, query *tree.Query) {
	refuseProtected(s, table.Name)
	spareReaders(s, old, view)
	d := *s.Dialect
	onlyGains := len(old.Columns) <= len(view.Columns) && slices.EqualFunc(old.Columns, view.Columns[:len(old.Columns)], func(a, b types.Column) bool {
		return a.Name == b.Name && d.TypeName(a.Type) == d.TypeName(b.Type)
	})
	s.Reshaped = s.Reshaped || !onlyGains
	d.CreateView = s.Catalog.viewHead(table.Name)
	var annotations []plan.Statement
	if !onlyGains || !d.ViewsKeepColumns {
		annotations = s.Catalog.annotations(table.Name, view)
	}
	if !onlyGains && d.ViewsKeepColumns && s.Detach(old, "", Dropped) {
		s.Define("drop the view, whose columns have changed", table.Name, d.OnTable(d.DropView, table), plan.Undo{})
	}
	s.Define("define the view", table.Name, s.spelled(d.CreateViewAs(table, query)), s.Catalog.restoreView(table, d.CreateView))
	s.Statements = append(s.Statements, annotations...)
}

// spareReaders keeps a table or view from being replaced by one that lacks a column which someone else's view reads.
func spareReaders(s *Script, old, replacement *types.Table) {
	for _, column := range old.Columns {
		if !hasColumn(replacement, column.Name) && !s.Catalog.Spares(s.Mistakes, s.Pos, old.Name, column.Name, Dropped) {
			return
		}
	}
}

// refuseProtected keeps a table or view from being replaced by one that would show what its policies hide.
func refuseProtected(s *Script, name types.TableName) {
	if found := s.Catalog.query("look for policies on "+name.String(), s.Dialect.About(s.Dialect.Protections, name)); len(found) > 0 {
		s.Mistakes.Add(s.Pos, "%s must be replaced, which would drop %s that it has", name, found[0][0].Text).
			WithHint("put policies on the tables that a view reads, or take them off, run, and set them again")
	}
}

// dropOtherKind removes a mirror that is to become a view, or a view that is to become a table.
// It returns the statements that give the new one the grants and comments of the old.
func dropOtherKind(s *Script, table tree.Table, load Load) []plan.Statement {
	refuseProtected(s, load.Table)
	d, old := s.Dialect, load.Existing
	replacement := &types.Table{View: !old.View}
	for _, column := range load.Rows.Columns {
		replacement.Columns = append(replacement.Columns, types.Column{Name: column.Name})
	}
	spareReaders(s, old, replacement)
	annotations := s.Catalog.annotations(load.Table, replacement)
	switch {
	case old.View:
		undo := s.Catalog.restoreView(table, s.Catalog.viewHead(load.Table))
		s.Define("drop the view, which becomes a table", load.Table, d.OnTable(d.DropView, table), undo)
	case d.TransactionalDDL:
		s.Add(s.DropTable("drop the table, which becomes a view", load.Table))
	default:
		aside := types.TableName{Schema: load.Table.Schema, Name: asideName(d, load.Table.Name)}
		s.Together(append(RenameTable(d, old, aside), afterCommit(s.DropTable("drop the table, which has become a view", aside)))...)
	}
	s.Reshaped = true
	load.Record.Retired, load.Record.Leftovers = nil, nil
	return annotations
}
