package load

import (
	"fmt"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/native"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Catalog asks the engine what a table's definition does not show: what depends on it, and what a DBA has set on it.
type Catalog struct {
	Dialect *dialects.Dialect
	// Ask runs a small query. It gives no rows where the plan must do without.
	Ask func(purpose string, query *tree.Query) []types.Row
	// IsOwnView reports whether a dataset of the project makes a view.
	IsOwnView func(types.TableName) bool
	// Detached lists the views that have been emptied, which the transaction must make again.
	Detached []types.TableName
}

// query runs one of the dialect's own queries about a table.
func (c *Catalog) query(purpose, sql string) []types.Row {
	if sql == "" {
		return nil
	}
	asked := &tree.CTE{Name: "asked", Native: &tree.NativeQuery{Body: []tree.Part{{Text: sql, Quoted: true}}}}
	all := &tree.Expr{Op: tree.Native, Parts: []tree.Part{{Text: "*"}}}
	return c.Ask(purpose, &tree.Query{Items: []tree.Item{{Expr: all}}, From: &tree.Source{CTE: asked}})
}

// dependent is an object that depends on a table, or on one of its columns.
type dependent struct {
	column, description string
	// view is set for a view, with the statement that leaves it reading nothing.
	view   types.TableName
	detach string
}

func (c *Catalog) dependents(table *types.Table) []dependent {
	var found []dependent
	for _, row := range c.query("find what depends on "+table.Name.String(), c.Dialect.About(c.Dialect.Dependents, table.Name)) {
		view := types.TableName{Schema: row[2].Text, Name: row[3].Text}
		found = append(found, dependent{column: row[0].Text, description: row[1].Text, view: view, detach: row[4].Text})
	}
	for _, index := range table.Indexes {
		for _, column := range index.Columns {
			if !plan.IsOwnName(index.Name) && !slices.ContainsFunc(table.Columns, func(c types.Column) bool { return c.Identity && c.Name == column }) {
				found = append(found, dependent{column: column, description: "the index " + index.Name})
			}
		}
	}
	for _, trigger := range table.Triggers {
		if !plan.IsOwnName(trigger) {
			found = append(found, dependent{description: "the trigger " + trigger})
		}
	}
	if table.Referenced {
		found = append(found, dependent{description: "a foreign key"})
	}
	return found
}

// Change is what is about to happen to a table or a column.
type Change string

// An altered column keeps its indexes and constraints. One that is dropped would take them along.
const (
	Altered Change = "changed"
	Dropped Change = "dropped"
	Renamed Change = "renamed"
)

// Detach readies a column for a change, or with an empty name the whole table. Quern's own views stop reading it,
// until the transaction makes them again. Anything else that is in the way is a mistake, and Detach then returns false.
func (s *Script) Detach(table *types.Table, column string, change Change) bool {
	what := table.Name.String()
	if column != "" {
		what += "." + column
	}
	for _, other := range s.Catalog.dependents(table) {
		isView := other.view.Name != ""
		switch {
		case column != "" && other.column != column, !isView && change == Altered, slices.Contains(s.Catalog.Detached, other.view):
		case isView && s.Catalog.IsOwnView(other.view):
			s.Catalog.Detached = append(s.Catalog.Detached, other.view)
			s.Define(fmt.Sprintf("detach the view %s until it is made again", other.view), other.view, other.detach, plan.Undo{})
		default:
			s.Mistakes.Add(s.Pos, "%s must be %s, but %s depends on it", what, change, other.description).
				WithHint("Quern drops nothing of someone else's. Drop that and run again, or keep the field and its type as they were")
			return false
		}
	}
	return true
}

// Spares is for engines that would let a change break a view. It reports whether no view of someone else's reads a column,
// or with an empty name the table. Otherwise it adds a mistake.
func (c *Catalog) Spares(mistakes *diag.List, pos diag.Pos, table types.TableName, column string, change Change) bool {
	for _, row := range c.query("find the views that a change could break", c.Dialect.ListViews) {
		name, what := types.TableName{Schema: row[0].Text, Name: row[1].Text}, strings.TrimSuffix(table.String()+"."+column, ".")
		if native.ReadStored(c.Dialect, name, row[2].Text).Reads(table, column) && !c.IsOwnView(name) {
			mistakes.Add(pos, "%s must be %s, but the view %s depends on it", what, change, name).
				WithHint("Quern breaks nothing of someone else's. Change or drop that view, and run again")
			return false
		}
	}
	return true
}

// UnblockTable is DropBlockingIndexes inside a transaction. Its statements must precede all others that change the table.
func (c *Catalog) UnblockTable(table *types.Table, column string) []plan.Statement {
	drops := DropBlockingIndexes(c.Dialect, table, column)
	if drops == nil || c.Dialect.Rebuild == "" || table.Indexes != nil || table.Triggers != nil {
		return drops
	}
	var statements []plan.Statement
	for _, row := range c.query("read the definition of "+table.Name.String(), c.Dialect.About(c.Dialect.Rebuild, table.Name)) {
		statements = append(statements, plan.Statement{Kind: plan.Define, Purpose: "make the table again without its indexes", Table: table.Name, SQL: row[0].Text})
	}
	return append(statements, c.annotations(table.Name, table)...)
}

// annotations returns the statements that give a table or view of the same name its grants and comments back.
func (c *Catalog) annotations(old types.TableName, replacement *types.Table) []plan.Statement {
	var statements []plan.Statement
	for _, row := range c.query("read the grants and comments of "+old.String(), c.Dialect.AnnotationsOf(old, replacement.View)) {
		if !row[0].Valid || FindColumn(replacement.Columns, row[0].Text) >= 0 {
			statements = append(statements, plan.Statement{Kind: plan.Define, Purpose: "restore a grant or comment", Table: old, SQL: row[1].Text})
		}
	}
	return statements
}

// viewHead returns the template that replaces a view without losing its options.
func (c *Catalog) viewHead(view types.TableName) string {
	if rows := c.query("read the view's options", c.Dialect.About(c.Dialect.ViewHead, view)); len(rows) > 0 && rows[0][0].Valid {
		return rows[0][0].Text
	}
	return c.Dialect.CreateView
}

// restoreView returns the undoing that makes a view as it is now. The head is its viewHead.
func (c *Catalog) restoreView(view tree.Table, head string) plan.Undo {
	if c.Dialect.TransactionalDDL {
		return plan.Undo{}
	}
	rows := c.query("read the view's old query", c.Dialect.About(c.Dialect.ShowView, view.Name))
	if len(rows) == 0 {
		return plan.Undo{}
	}
	return plan.Undo{SQL: c.Dialect.OnTable(head, view) + "\n" + rows[0][len(rows[0])-1].Text, View: true}
}
