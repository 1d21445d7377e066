package load

import (
	"cmp"
	"slices"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// editor writes the DDL that changes a table's columns, and keeps track of the table that results.
// Which changes to make is decided by its callers.
type editor struct {
	script *Script
	table  tree.Table
	// before is the table as the run found it, and is never changed.
	before, after *types.Table
	// record gets the columns that are added to someone else's table, and those that wait to be dropped.
	record *plan.Record
	// first is the position in the script before any change to the table.
	first int
	// converted is true once stored values have been converted, so that any row may differ from what was loaded.
	converted bool
	// dropped names the columns that go, at once or after the commit.
	dropped []string
}

func newEditor(s *Script, table tree.Table, load Load) *editor {
	after := *load.Existing
	after.Columns = slices.Clone(after.Columns)
	return &editor{script: s, table: table, before: load.Existing, after: &after, record: load.Record, first: len(s.Statements)}
}

func (e *editor) add(column wantedColumn) {
	s, d := e.script, e.script.Dialect
	if !e.record.Owner {
		e.record.Added = append(slices.Clip(e.record.Added), column.Name)
	}
	definition := withCollation(d, column.Column, d.Stored(column.Type).Collation)
	definition.Definition = cmp.Or(column.automatic.Definition, definition.Definition)
	undo := plan.Undo{SQL: d.OnColumn(d.DropColumn, e.table, definition)}
	if column.automatic.Definition == "" {
		undo.Unless = e.undoGuard(column.Column, func(value *tree.Expr) *tree.Expr { return tree.Test(tree.IsNotNull, value) })
	}
	prepareAutomatic(s, e.table.Name, column)
	s.Define("add the column "+column.Name, e.table.Name, d.OnColumn(d.AddColumn, e.table, definition), undo)
	maintainAutomatic(s, e.table.Name, column)
	e.after.Columns = append(e.after.Columns, readBack(s, column.Column))
}

// drop removes a column. Where that cannot be undone, the column is retired until the run has committed.
func (e *editor) drop(column types.Column) {
	d := e.script.Dialect
	if d.TransactionalDDL {
		e.dropBlockingIndexes(column.Name)
		e.after.Columns = slices.DeleteFunc(e.after.Columns, func(other types.Column) bool { return other.Name == column.Name })
	} else {
		e.retire(column)
	}
	e.dropped = append(e.dropped, column.Name)
	e.script.Together(afterCommit(DropColumn(d, e.table.Name, column)))
	e.script.Reshaped = true
}

// retire records that a column stays in the table, though no dataset may read it.
func (e *editor) retire(column types.Column) {
	e.record.Retired = append(slices.Clip(e.record.Retired), column.Name)
	e.script.Reshaped = true
}

// DropColumn returns the statement that drops a column, with no way to undo that.
func DropColumn(d *dialects.Dialect, table types.TableName, column types.Column) plan.Statement {
	sql := d.OnColumn(d.DropColumn, tree.Table{Name: table}, dialects.ColumnDefinition{Column: column})
	return plan.Statement{Kind: plan.Define, Purpose: "drop the column " + column.Name, Table: table, SQL: sql}
}

// dropBlockingIndexes drops those of Quern's indexes that keep the engine from changing the table, or from dropping
// a named column. The same load then finds them missing, and makes them again.
func (e *editor) dropBlockingIndexes(column string) {
	e.script.Statements = slices.Insert(e.script.Statements, e.first, e.script.Catalog.UnblockTable(e.after, column)...)
}

// stored reads a column in an UPDATE, DELETE or ALTER of the table.
func (e *editor) stored(column types.Column) *tree.Expr {
	return (&tree.Source{Table: &e.table}).Column(column)
}

// valuesWhere returns those of a column's stored values that pass a test.
func (e *editor) valuesWhere(column types.Column, test func(*tree.Expr) *tree.Expr) *rel.Frame {
	rows := e.script.ScanTable(e.table, "", []types.Column{column})
	rows.Filter(test(valueAt(rows, 0)))
	return rows
}

// undoGuard returns the query for Undo.Unless that gives a row if some value of a column passes a test.
func (e *editor) undoGuard(column types.Column, test func(*tree.Expr) *tree.Expr) string {
	if e.script.Dialect.TransactionalDDL {
		return ""
	}
	return e.script.spelled(e.script.Dialect.Select(anyRow(e.valuesWhere(column, test))))
}

func anyRow(rows *rel.Frame) *tree.Query {
	return First(1, rows.Relation, tree.Item{Name: "one", Expr: tree.Int(1)})
}

// withCollation defines a column for ALTER TABLE. Where a table has a default collation, someone else's may have any,
// so text names its own.
func withCollation(d *dialects.Dialect, column types.Column, collation string) dialects.ColumnDefinition {
	definition := dialects.ColumnDefinition{Column: column}
	if bare := d.Stored(column.Type); bare.Kind == types.Text && d.TablesHaveCollation() && collation != "" {
		bare.Collation = d.Server.Collation
		definition.Definition = d.TypeName(bare) + " COLLATE " + collation
	}
	return definition
}
