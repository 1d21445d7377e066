package load

import (
	"slices"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Following is what it takes for a table to follow its dataset's definition.
type Following struct {
	// Edited is true when the user has changed what decides the columns, and Renamed when this run has renamed the table or a column.
	Edited, Renamed bool
	// FormerView is the old name of a renamed view that is made anew, and whose options the new one must get.
	FormerView types.TableName
	// LeftSource reports whether a column has gone because the data lacks it, and not because the user removed it.
	LeftSource func(column string) bool
	// Typing says where the type of the rows' column at a position comes from.
	Typing func(position int) Typing
	// OthersWrite lists the columns that other datasets write.
	OthersWrite []string
}

// isWritten reports whether this dataset or another writes a column of the table.
func isWritten(load Load, column string) bool {
	return load.Record.Defines(column) || plan.HasName(load.Following.OthersWrite, column)
}

// removedColumns returns the columns that Quern made, that the last run wrote, and that nothing writes now.
func removedColumns(load Load, previous *plan.Record) []types.Column {
	if load.Following == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(load.Existing.Columns), func(column types.Column) bool {
		ours := load.Record.Owner || plan.HasName(previous.Added, column.Name)
		return !ours || !previous.Defines(column.Name) || isWritten(load, column.Name)
	})
}

// retireColumns drops or retires each removed column. It returns the retired columns whose values must go.
func retireColumns(e *editor, load Load, previous *plan.Record, removed []types.Column) (emptied []types.Column) {
	s, record := e.script, load.Record
	stillUnused := func(names []string) []string {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return isWritten(load, name) || !hasColumn(load.Existing, name) })
	}
	record.Retired, record.Leftovers = stillUnused(previous.Retired), stillUnused(previous.LeftoversOf(load.Existing))
	if previous.Accumulates && !record.Accumulates {
		for _, name := range record.Retired {
			emptied = append(emptied, columnOf(load.Existing, name))
		}
	}
	for _, column := range removed {
		switch {
		case record.Accumulates:
			s.Note("%s.%s is no longer defined. It keeps its values, and no dataset can read it", load.Table, column.Name)
			e.retire(column)
		case load.Following.LeftSource(column.Name):
			s.Note("%s has left the source, so %s.%[1]s is emptied", column.Name, load.Table)
			e.retire(column)
			emptied = append(emptied, column)
		case s.Detach(load.Existing, column.Name, Dropped) && s.Catalog.Spares(s.Mistakes, s.Pos, load.Table, column.Name, Dropped):
			s.Note("%s.%s is dropped, because its field has been removed", load.Table, column.Name)
			e.drop(column)
		}
	}
	return emptied
}

func emptyColumns(s *Script, table tree.Table, columns []types.Column) {
	for _, column := range columns {
		if column.Identity {
			continue
		}
		value := (&tree.Source{Table: &table}).Column(column)
		sql, err := s.Dialect.Update(table, []tree.Item{{Name: column.Name, Expr: tree.Null(column.Type)}}, tree.Test(tree.IsNotNull, value))
		s.Add(plan.Statement{Purpose: "empty the column " + column.Name, SQL: s.spelled(sql, err)})
	}
}

// clearedColumns returns the retired columns that an update sets to NULL, so that no row mixes new values with old ones.
func clearedColumns(table *types.Table, record *plan.Record) []types.Column {
	return slices.DeleteFunc(slices.Clone(table.Columns), func(column types.Column) bool {
		bookkeeping := column.Identity || plan.HasName([]string{spec.DefaultValidFrom, spec.DefaultValidTo, spec.DefaultIsCurrent}, column.Name)
		return !record.Accumulates || !plan.HasName(record.Retired, column.Name) || column.NotNull || bookkeeping
	})
}

// dropStaleTriggers drops Quern's triggers if they may name a table or column that is no more. It reports whether it did.
func dropStaleTriggers(s *Script, table tree.Table, load Load, losesColumns bool) (dropped bool) {
	following := load.Following
	if following == nil || following.OthersWrite != nil || !following.Renamed && !losesColumns {
		return false
	}
	for _, name := range load.Existing.Triggers {
		if plan.IsOwnName(name) {
			sql := s.Dialect.OnIndex(s.Dialect.DropTrigger, table, dialects.Index{Name: name})
			s.Define("drop a trigger while its table changes", table.Name, sql, plan.Undo{})
			dropped = true
		}
	}
	return dropped
}
