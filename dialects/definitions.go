package dialects

import (
	"slices"
	"strings"

	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Definitions is how an engine spells DDL and the other statements that hold no query. The templates have the holes
// {table}, {column}, {type} and {name}, each filled with text that is already quoted. An empty one means
// that the engine has no such statement, or needs none.
type Definitions struct {
	Alterations
	Administration
	CreateSchema string
	// Temporary and Scratch are the words before TABLE, with their space, for a table that lasts one session or one run.
	Temporary, Scratch string
	// Rebuildable is those words for a table that a run can make again. NoRetention follows the columns of that, and of a scratch table.
	Rebuildable, NoRetention string
	// RoomForUpdates follows the name or the columns of a new table whose rows will be updated.
	RoomForUpdates string
	// TemporaryText follows the type of a temporary table's text column that has the database's collation.
	TemporaryText string
	// PlainText follows the type of a new text column that has no collation of its own. AddColumn has it as {plain}.
	PlainText string
	// TableOptions follows the column list, to give the table its default collation.
	TableOptions             string
	DropTable, DropTemporary string
	CreateView, DropView     string
	// CastsViewColumns is true where a view's columns are cast to their types, since the engine would infer others.
	CastsViewColumns bool
	// ShowView is a query whose last column is the SELECT of view {name} in schema {schema}, both as literals.
	// It is needed where DDL cannot roll back, and to follow changes through a view.
	ShowView              string
	AddColumn, DropColumn string
	// AlterType may use {attributes} and {null}, to restate the column.
	AlterType string
	// CanAlter, if set, reports whether AlterType can take a column from one stored type to a wider one.
	CanAlter func(from, to types.Type) bool
	// Alteration, if set, says how a column of type from, as it was read, is taken to a wider stored type.
	Alteration func(from, to types.Type) Alteration
	// CreateIndex and CreateKey have {columns}. CreateKey refuses two rows with one key, NULLs included.
	CreateIndex, CreateKey string
	// CreateTextIndex is set where CreateIndex makes a table refuse long texts. It indexes one column of any length, for equality.
	CreateTextIndex string
	// FavourIndexes has the engine prefer look-ups to scans until ResetCosts, or the end of the transaction. Both may be empty.
	FavourIndexes, ResetCosts string
	// RoomToHash, if set, lets hash tables of about a million rows stay in memory until the end of the transaction.
	RoomToHash string
	// DropIndex has the index as {name}, and with its schema as {index}.
	DropIndex string
	// InlineIndex declares an index in CREATE TABLE, where it cannot be added once the transaction has the rows.
	InlineIndex string
	// IndexColumns spells an index's columns. It returns nil if they cannot be indexed.
	IndexColumns func(d *Dialect, columns []types.Column) []string
	// Truncate empties a table inside the transaction, and Analyze gives it statistics there.
	Truncate, Analyze string
	// MergeCounts is set where a session can ask what its last statement, a MERGE, did. Its query gives one row:
	// the rows inserted, updated and deleted, and then the result of a query that counts.
	MergeCounts func(merge tree.Merge, count string) string
	// AnalyzeKey gives statistics for {columns} only. It is set where changes are best applied in the order of their key,
	// which a planner only sees with them.
	AnalyzeKey string
	// Snapshot opens a transaction in which every statement sees the same data.
	// LockSources then keeps {tables} from being emptied under it.
	Snapshot, LockSources string
	// Identity and AmendedDate define those columns of a table. They are nil where columns have no defaults, so that loads fill them.
	Identity, AmendedDate func(d *Dialect, table tree.Table, column string) Automatic
	// IdentityNotNull is true where the catalog shows an identity column as NOT NULL.
	IdentityNotNull bool
	// AmendedTrigger, if set, makes or replaces the trigger that moves the amended date. It finds rows by the key,
	// which tells them apart only if it is unique.
	AmendedTrigger func(d *Dialect, table tree.Table, column string, key []string, unique bool) string
	// IdentityOn and IdentityOff go around statements that insert their own values into an identity column.
	// An engine that needs them cannot update such a column.
	IdentityOn, IdentityOff string
	// Begin and Commit bound a script's transaction.
	Begin, Commit string
}

// Automatic is a column that the database fills.
type Automatic struct {
	// Definition follows the column's name. InNewTable, if set, takes its place in CREATE TABLE.
	Definition, InNewTable string
	// Before and After are the statements around the column's creation. What they make goes with the table.
	Before, After []string
	// Fixed is a reason why the column cannot be added to a table that exists, if it cannot.
	Fixed string
}

// Alteration is a change to a column's type.
type Alteration struct {
	// Type is what the column becomes, and Definition, if set, how that is spelled.
	Type       types.Type
	Definition string
	// Lossy is true where AlterType would lose part of the old values, so that a new column must replace the old one.
	Lossy bool
	// KeepsStoredForm is true where AlterType keeps what Quern leaves out when it reads the old type, such as padding.
	// An UPDATE then gives the values as they were read.
	KeepsStoredForm bool
}

// ColumnDefinition is a column to create.
type ColumnDefinition struct {
	types.Column
	// Definition replaces the type's name, for an automatic column.
	Definition string
}

// Index is an index to create.
type Index struct {
	Name    string
	Columns []types.Column
	// Key asks for an index that refuses repeats, where the engine has one that counts NULLs as equal.
	Key bool
}

func standardDefinitions() Definitions {
	return Definitions{
		Alterations:  standardAlterations(),
		CreateSchema: "CREATE SCHEMA IF NOT EXISTS {name}",
		Temporary:    "TEMPORARY ",
		DropTable:    "DROP TABLE IF EXISTS {table}", DropTemporary: "DROP TABLE IF EXISTS {table}",
		CreateView: "CREATE OR REPLACE VIEW {table} AS", DropView: "DROP VIEW IF EXISTS {table}",
		AddColumn:   "ALTER TABLE {table} ADD COLUMN {column} {type}",
		DropColumn:  "ALTER TABLE {table} DROP COLUMN {column}",
		AlterType:   "ALTER TABLE {table} ALTER COLUMN {column} SET DATA TYPE {type}",
		CreateIndex: "CREATE INDEX {name} ON {table} ({columns})",
		DropIndex:   "DROP INDEX IF EXISTS {index}",
		IndexColumns: func(d *Dialect, columns []types.Column) []string {
			names := make([]string, len(columns))
			for i, column := range columns {
				names[i] = d.Quote(column.Name)
			}
			return names
		},
		Begin: "BEGIN", Commit: "COMMIT",
	}
}

// TablesHaveCollation reports whether a text column that names no collation gets its table's.
func (d *Definitions) TablesHaveCollation() bool { return d.TableOptions != "" }

// HasUniqueIndexes reports whether an index can refuse two rows with one key, NULLs included.
func (d *Definitions) HasUniqueIndexes() bool { return d.CreateKey != "" }

// DeclaresIndexesInline reports whether a new table gets its indexes in CREATE TABLE, and not after its rows.
func (d *Definitions) DeclaresIndexesInline() bool { return d.InlineIndex != "" }

// AppliesInKeyOrder reports whether changes are best applied in the order of their key.
func (d *Definitions) AppliesInKeyOrder() bool { return d.AnalyzeKey != "" }

// GuardsIdentities reports whether an identity column takes values only after IdentityOn, and cannot be updated.
func (d *Definitions) GuardsIdentities() bool { return d.IdentityOn != "" }

// Alters reports whether AlterType can take a column from one stored type to another.
func (d *Definitions) Alters(from, to types.Type) bool {
	return d.CanAlter == nil || d.CanAlter(from, to)
}

// OnTable fills a template that needs only a table.
func (d *Dialect) OnTable(template string, table tree.Table) string {
	return fillNamed(template, "{table}", d.TableName(table))
}

// OnTables fills a template that needs a list of tables.
func (d *Dialect) OnTables(template string, tables []types.TableName) string {
	names := make([]string, len(tables))
	for i, name := range tables {
		names[i] = d.TableName(tree.Table{Name: name})
	}
	slices.Sort(names)
	return fillNamed(template, "{tables}", strings.Join(slices.Compact(names), ", "))
}

// OnSchema fills a template that needs only a schema. It may use the schema as {literal} too.
func (d *Dialect) OnSchema(template, schema string) string {
	return fillNamed(template, "{name}", d.Quote(schema), "{literal}", d.TextLiteral(schema),
		"{quoted literal}", d.TextLiteral(d.Quote(schema)))
}

// OnColumn fills a template that needs a table and a column. It may use them as text too: {table literal} and {name literal}.
func (d *Dialect) OnColumn(template string, table tree.Table, column ColumnDefinition) string {
	null := " NULL"
	if column.NotNull {
		null = " NOT NULL"
	}
	attributes := column.Attributes
	if attributes != "" {
		attributes = " " + strings.TrimSpace(attributes)
	}
	return fillNamed(template, "{table}", d.TableName(table), "{column}", d.Quote(column.Name), "{type}", d.columnType(column),
		"{cast}", d.CastName(column.Type), "{plain}", d.plainText(column.Type), "{attributes}", attributes, "{null}", null,
		"{table literal}", d.TextLiteral(d.TableName(table)), "{name literal}", d.TextLiteral(column.Name))
}

// OnIndex fills a template that needs an index. It is empty if the engine cannot index those columns.
func (d *Dialect) OnIndex(template string, table tree.Table, index Index) string {
	columns := d.IndexColumns(d, index.Columns)
	if columns == nil && index.Columns != nil {
		return ""
	}
	qualified := d.TableName(tree.Table{Name: types.TableName{Schema: table.Name.Schema, Name: index.Name}})
	return fillNamed(template, "{table}", d.TableName(table), "{name}", d.Quote(index.Name), "{index}", qualified,
		"{columns}", strings.Join(columns, ", "))
}

func (d *Dialect) columnType(column ColumnDefinition) string {
	if column.Definition != "" {
		return column.Definition
	}
	return d.TypeName(column.Type)
}

func (d *Dialect) plainText(column types.Type) string {
	if t := d.Stored(column); t.Kind == types.Text && t.Collation == "" {
		return d.PlainText
	}
	return ""
}

func (d *Dialect) tableKind(table tree.Table, scratch bool) string {
	switch {
	case table.Temporary:
		return d.Temporary
	case scratch:
		return d.Scratch
	case table.Rebuildable:
		return d.Rebuildable
	}
	return ""
}

// CreateTable prints CREATE TABLE, with the indexes inside it if the engine declares them there.
func (d *Dialect) CreateTable(table tree.Table, scratch bool, columns []ColumnDefinition, indexes []Index) string {
	var lines []string
	for _, column := range columns {
		line := d.Quote(column.Name) + " " + d.columnType(column)
		if t := d.Stored(column.Type); table.Temporary && t.Kind == types.Text && t.Collation == d.Server.Collation {
			line += d.TemporaryText
		}
		lines = append(lines, line+d.plainText(column.Type))
	}
	for _, index := range indexes {
		if line := d.OnIndex(d.InlineIndex, table, index); line != "" {
			lines = append(lines, line)
		}
	}
	options := d.TableOptions + d.storageClause(table)
	if scratch || table.Rebuildable {
		options += d.NoRetention
	}
	return "CREATE " + d.tableKind(table, scratch) + "TABLE " + d.TableName(table) +
		" (\n  " + strings.Join(lines, ",\n  ") + "\n)" + options
}

// storageClause says how a new table lays out its rows.
func (d *Dialect) storageClause(table tree.Table) string {
	if table.Updated {
		return d.RoomForUpdates + d.partitionClause(table)
	}
	return d.partitionClause(table)
}

// Drop prints the statement that drops a table if it exists.
func (d *Dialect) Drop(table tree.Table) string {
	if table.Temporary {
		return d.OnTable(d.DropTemporary, table)
	}
	return d.OnTable(d.DropTable, table)
}
