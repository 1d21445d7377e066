package source

import (
	"slices"

	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/unit"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// land appends the statements that bring the copy up to date, with some of its columns.
func (l *Landing) land(u *unit.Unit, script *load.Script, columns []types.Column) {
	table, exists := tree.Table{Name: l.Name, Rebuildable: !l.onlyCopy}, l.Existing != nil
	if l.onlyCopy && exists {
		l.reshape(u, script, columns)
		if l.update != nil {
			l.update(script, columns)
		}
		return
	}
	// A copy under a live view is changed in place, and keeps its spare columns, as far as a rollback could undo that.
	retyped := func(column types.Column) bool {
		return load.FindColumn(l.Existing.Columns, column.Name) >= 0 && !l.holds(u, column)
	}
	underView := exists && u.Dataset.Target.Option == spec.View && u.Target.Existing != nil &&
		(u.Dialect.TransactionalDDL || !slices.ContainsFunc(columns, retyped))
	fits := exists && (underView || len(columns) == len(l.Existing.Columns)) &&
		!slices.ContainsFunc(columns, func(column types.Column) bool { return !l.holds(u, column) })
	if l.prepare != nil {
		l.prepare(script, columns)
	}
	if fits && l.update != nil && l.update(script, columns) {
		return
	}
	if underView {
		l.reshape(u, script, columns)
	} else if exists && !fits {
		script.Detach(l.Existing, "", load.Dropped)
	}
	script.Replace(table, exists, fits || underView, columns, l.index)
	feed, err := l.feed(columns, false)
	if u.Failed(err, u.Dataset.Name.Pos) || feed == nil {
		return
	}
	feed.Table, feed.Columns = table, columns
	script.Add(plan.Statement{Kind: plan.Bulk, Purpose: "land the source", Feed: feed, Into: []plan.Slot{"landed"}})
	if u.Dataset.Joins != nil {
		script.Analyze(table, load.WorthStatistics("landed"))
	}
}

// holds reports whether the copy has a column, with just that type.
func (l *Landing) holds(u *unit.Unit, column types.Column) bool {
	return slices.ContainsFunc(l.Existing.Columns, func(have types.Column) bool {
		return have.Name == column.Name && u.Dialect.TypeName(have.Type) == u.Dialect.TypeName(column.Type)
	})
}

// reshape adds a copy's missing columns in place. One of another type is made anew, unless it holds the only copy of its values.
func (l *Landing) reshape(u *unit.Unit, script *load.Script, columns []types.Column) {
	dialect, table := u.Dialect, tree.Table{Name: l.Name}
	for _, column := range columns {
		if i := load.FindColumn(l.Existing.Columns, column.Name); i >= 0 {
			if l.onlyCopy || l.holds(u, column) || !script.Detach(l.Existing, column.Name, load.Dropped) {
				continue
			}
			script.Add(load.DropColumn(dialect, l.Name, l.Existing.Columns[i]))
		}
		add := dialect.OnColumn(dialect.AddColumn, table, dialects.ColumnDefinition{Column: column})
		var undo plan.Undo
		if !l.onlyCopy { // clients may have posted values to the column by then
			undo.SQL = dialect.OnColumn(dialect.DropColumn, table, dialects.ColumnDefinition{Column: column})
		}
		script.Define("add the column "+column.Name, l.Name, add, undo)
	}
}
