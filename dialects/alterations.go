package dialects

import (
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Alterations is how an engine spells the changes by which a table follows its definition. An empty template means
// that the engine has no such statement, or needs none.
type Alterations struct {
	// RenameTable keeps the schema, and MoveTable the name. They have {kind} (TABLE or VIEW), {table}, and the new {schema},
	// {name} and both as {new}. {table literal} and {name literal} are text.
	RenameTable, MoveTable string
	// RenameColumn has {table}, {column} and the new {name}. {column literal} is table.column as text, and {name literal} the new name.
	RenameColumn string
	// ConvertColumn changes a column's type, and works out each value by {using}.
	ConvertColumn string
	// DropTrigger has {table}, and the trigger as {name} and, with its schema, as {index}.
	DropTrigger string
	// EnableRollback converts a {table} that cannot roll back into one that can. It is only suggested to the user.
	EnableRollback string
	// Partitioner is nil where Quern does not partition tables.
	Partitioner *Partitioner
	// IndexesBlockAlter is true where a table with an index cannot always be renamed, or have a column changed.
	IndexesBlockAlter bool

	// ListViews gives the schema, the name and the text of every view, where a change to a table can break one.
	// The text is the query, or the whole CREATE VIEW.
	ListViews string

	// The rest are queries about the table or view {name} in schema {schema}, both as literals.

	// ViewHead gives what to use for CreateView, so that the view keeps its options. No row means that CreateView will do.
	ViewHead string
	// Protections gives a row that describes what guards its values, if Quern could not put that on a replacement at once.
	Protections string
	// ShowUnprotectedView is ShowView for an engine that has those. It gives NULL for a view with any, whose rows its query does not explain.
	ShowUnprotectedView string
	// Annotations gives the statements that restore its grants and comments on a new {kind} of the same name, in order:
	// the column that each is about or NULL, and its SQL.
	Annotations string
	// Rebuild is for engines on which an index blocks changes until the transaction that dropped it has committed.
	// It gives the statements that make the table again, with its rows and without its indexes.
	Rebuild string
	// Dependents is for engines that refuse changes under a view. It gives, for each object that depends on the table:
	// the column or NULL, a description, and for a view its schema, its name and the statement that leaves it reading nothing.
	Dependents string
}

// StandardListViews is ListViews where information_schema has the whole text.
const StandardListViews = "SELECT table_schema, table_name, view_definition FROM information_schema.views"

func standardAlterations() Alterations {
	return Alterations{
		RenameTable:       "ALTER {kind} {table} RENAME TO {name}",
		RenameColumn:      "ALTER TABLE {table} RENAME COLUMN {column} TO {name}",
		DropTrigger:       "DROP TRIGGER {index}",
		IndexesBlockAlter: true,
	}
}

// ConvertsInPlace reports whether the engine can change a column's type by an expression of Quern's.
func (a *Alterations) ConvertsInPlace() bool { return a.ConvertColumn != "" }

func kindOf(view bool) string {
	if view {
		return "VIEW"
	}
	return "TABLE"
}

// Renaming fills RenameTable or MoveTable.
func (d *Dialect) Renaming(template string, from, to types.TableName, view bool) string {
	table := d.TableName(tree.Table{Name: from})
	return fillNamed(template, "{kind}", kindOf(view), "{table}", table, "{table literal}", d.TextLiteral(table),
		"{schema}", d.Quote(to.Schema), "{name}", d.Quote(to.Name), "{name literal}", d.TextLiteral(to.Name), "{new}", d.TableName(tree.Table{Name: to}))
}

// RenamingColumn fills RenameColumn.
func (d *Dialect) RenamingColumn(name types.TableName, from, to string) string {
	table := d.TableName(tree.Table{Name: name})
	return fillNamed(d.RenameColumn, "{table}", table, "{column}", d.Quote(from), "{name}", d.Quote(to),
		"{column literal}", d.TextLiteral(table+"."+d.Quote(from)), "{name literal}", d.TextLiteral(to))
}

// Converting fills ConvertColumn.
func (d *Dialect) Converting(table tree.Table, column types.Column, using *tree.Expr) (string, error) {
	p := &printer{Dialect: d}
	return p.finish(fillNamed(d.ConvertColumn, "{table}", p.table(table), "{column}", p.stored(column.Name),
		"{type}", p.hold(d.TypeName(column.Type)), "{using}", p.value(using).text))
}

// About fills a query about one table or view.
func (d *Dialect) About(query string, table types.TableName) string {
	return fillNamed(query, "{schema}", d.TextLiteral(table.Schema), "{name}", d.TextLiteral(table.Name))
}

// AnnotationsOf fills Annotations.
func (d *Dialect) AnnotationsOf(table types.TableName, view bool) string {
	return d.About(fillNamed(d.Annotations, "{kind}", kindOf(view)), table)
}

// ViewsBlockChanges reports whether a view must be detached before a table under it is changed. Elsewhere it only goes stale.
func (d *Dialect) ViewsBlockChanges() bool { return d.Dependents != "" }
