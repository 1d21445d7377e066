package source

import (
	"time"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// UnmarkPushed appends the statement that makes the pushed rows new again which one run marked as loaded.
func UnmarkPushed(script *load.Script, pushed *types.Table, marked time.Time) {
	i := load.FindColumn(pushed.Columns, appendedColumn)
	if i < 0 {
		return
	}
	table, column := tree.Table{Name: pushed.Name}, pushed.Columns[i]
	byRun := tree.Test(tree.Equal, (&tree.Source{Table: &table}).Column(column), expr.Moment(marked.UTC(), types.Timestamp))
	sql, err := script.Dialect.Update(table, []tree.Item{{Name: column.Name, Expr: tree.Null(column.Type)}}, byRun)
	if err != nil {
		script.Mistakes.Add(script.Pos, "%v", err)
	}
	// Where no rollback would put the marks back, this waits for the commit.
	script.Add(plan.Statement{Purpose: "mark the run's pushed rows as new", SQL: sql, Deferred: script.Dialect.Publishing != nil})
}
