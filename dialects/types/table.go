package types

import "slices"

// TableName names a table or view exactly as the database stores it.
// An empty Database or Schema is the connection's own.
type TableName struct {
	Database, Schema, Name string
}

func (n TableName) String() string {
	if n.Database != "" {
		return n.Database + "." + n.Schema + "." + n.Name
	}
	if n.Schema == "" {
		return n.Name
	}
	return n.Schema + "." + n.Name
}

// Column is one column of a table or of a result.
type Column struct {
	Name    string
	Type    Type
	NotNull bool
	// Identity marks an auto-number column, and Generated one that the database computes.
	Identity, Generated bool
	// Masked is true where the server gives the session other values than those that are stored.
	Masked bool
	// Attributes is the SQL that follows the type in the column's definition (NOT NULL, default, comment),
	// for engines on which changing a type restates the whole column.
	Attributes string
}

// Table describes a table or view.
type Table struct {
	Name    TableName
	View    bool
	Columns []Column
	// Keys lists the enforced unique keys, the primary key first. Partial and deferred ones are left out.
	Keys [][]string
	// Indexes lists every plain index, unique or not.
	Indexes []Index
	// Triggers names the table's triggers.
	Triggers []string
	// Referenced is true when a foreign key points at the table.
	Referenced bool
	// Cascades is true when deleting a row deletes or changes the rows that refer to it.
	Cascades bool
	// NoRollback is true when writes to the table cannot be undone, as with MyISAM.
	NoRollback bool
	// Plain is true for an ordinary stored table: no partitions, children, row security or foreign storage.
	Plain bool
	// Lockable is true where the session may name it in the dialect's LockSources.
	Lockable bool
	// Transient is true where the engine keeps no backup of its rows, unlike those of an ordinary table.
	Transient bool
	// StaleColumns is true for a view whose Columns may be those that it had when it was made.
	StaleColumns bool
	// NoTruncate is true where the engine refuses TRUNCATE for a reason besides a foreign key.
	NoTruncate bool
}

// RowKey returns the columns of the first key that names every row, because none of them can be NULL. It is nil if there is none.
func (t *Table) RowKey() []Column {
	for _, names := range t.Keys {
		var key []Column
		for _, name := range names {
			if i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name }); i >= 0 && t.Columns[i].NotNull {
				key = append(key, t.Columns[i])
			}
		}
		if len(key) == len(names) {
			return key
		}
	}
	return nil
}

// WithColumnRenamed returns the table as it is once a column has another name.
func (t Table) WithColumnRenamed(from, to string) Table {
	renamed := func(names []string) []string {
		names = slices.Clone(names)
		if i := slices.Index(names, from); i >= 0 {
			names[i] = to
		}
		return names
	}
	t.Columns, t.Keys, t.Indexes = slices.Clone(t.Columns), slices.Clone(t.Keys), slices.Clone(t.Indexes)
	for i, name := range renamed(ColumnNames(t.Columns)) {
		t.Columns[i].Name = name
	}
	for i, key := range t.Keys {
		t.Keys[i] = renamed(key)
	}
	for i, index := range t.Indexes {
		t.Indexes[i].Columns = renamed(index.Columns)
	}
	return t
}

// Index is an index on some of a table's columns.
type Index struct {
	Name    string
	Columns []string
}

// Server is what a connection knows of the database that it reached.
type Server struct {
	// Product is duckdb, postgres, mysql, mariadb, sqlserver or snowflake.
	Product      string
	Major, Minor int
	// Database and Schema are the connection's own. Database is empty where a schema is all there is.
	Database, Schema string
	// OmitsSchema is true where database.table names a table of the connection's own schema.
	OmitsSchema bool
	// Collation is what new text columns must declare to hold any Unicode text and to compare
	// like the database's other columns. It is empty where they need declare none.
	Collation string
	// SortsByCodePoint is true when the database's default collation is known to.
	SortsByCodePoint bool
	// UsesICU is true when that collation changes letter case by ICU's rules.
	UsesICU bool
	// LowersTables is true when the names of tables and schemas are stored in lower case, however they are written.
	LowersTables bool
	// Cluster names the history in which the database's transactions are numbered: a restore or a failover starts another.
	// It is empty where that cannot be told.
	Cluster string
	// CompatibilityLevel is that of a SQL Server database, or 0 if it is unknown.
	CompatibilityLevel int
	// StatementSnapshots is true for a SQL Server database with READ_COMMITTED_SNAPSHOT.
	StatementSnapshots bool
}

// ColumnNames returns each column's name, in order.
func ColumnNames(columns []Column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return names
}
