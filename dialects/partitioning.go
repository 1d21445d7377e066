package dialects

import "github.com/quern-dev/quern/dialects/tree"

// Partitioner is how an engine divides a table's files by the values of some columns.
type Partitioner struct {
	// Spell gives the {partitioning} of the templates.
	Spell func(d *Dialect, parts tree.Partitioning) string
	// Clause follows the name and columns of a new table, and Alter changes a {table} that exists.
	Clause, Alter string
}

// Partitioning spells a table's partitioning. It is empty for a table without any.
func (d *Dialect) Partitioning(table tree.Table) string {
	if table.Partitioning == nil {
		return ""
	}
	return d.Partitioner.Spell(d, *table.Partitioning)
}

// Repartition prints the statement that gives a table the result of Partitioning.
func (d *Dialect) Repartition(table tree.Table, partitioning string) string {
	return fillNamed(d.Partitioner.Alter, "{table}", d.TableName(table), "{partitioning}", partitioning)
}

func (d *Dialect) partitionClause(table tree.Table) string {
	if table.Partitioning == nil {
		return ""
	}
	return fillNamed(d.Partitioner.Clause, "{partitioning}", d.Partitioning(table))
}
