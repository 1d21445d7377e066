package dialects

import (
	"fmt"
	"strings"

	"github.com/quern-dev/quern/dialects/types"
)

// Versioning is how an engine tells, inside a snapshot, which transaction wrote each row.
// An engine that has it also spells tree.WrittenSince.
type Versioning struct {
	// Writer is every table's hidden column for that transaction.
	Writer types.Column
	// Query returns the query whose one row VersionOf describes.
	Query func(d *Dialect, table types.TableName, since int64) string
	// OfNew returns a quicker query for the first three cells, of a table that the open transaction has made.
	OfNew func(d *Dialect, table *types.Table) string
}

// HasRowVersions reports whether the engine has Versioning, and the session could learn whose transactions that numbers.
func (d *Dialect) HasRowVersions() bool { return d.Versioning != nil && d.Server.Cluster != "" }

// VersionOf returns a query of one row about a table:
//
//   - the count of its rows;
//   - a sum of hashes, which changes whenever a row is written;
//   - a text that changes with anything that can change its rows and leave their writers;
//   - the oldest transaction that the snapshot takes for unfinished;
//   - the count of the rows written by the transaction numbered since or a later one. That is NULL if since is 0, or too old to tell.
func (d *Dialect) VersionOf(table types.TableName, since int64) string {
	return d.Versioning.Query(d, table, since)
}

// Tokens is how an engine tells, without a scan, whether anything has been committed to a plain table.
// A table's token changes with its rows and with its definition, and never returns to an earlier value.
type Tokens struct {
	// Query gives a row for each of some tables of one database, in any order: its position among them from 0,
	// its token, and about how many rows it has. The last two may be NULL. With TimeTravel, the id of its snapshot follows,
	// and then the ids of those of its columns that its files are known to hold, with commas between.
	Query func(d *Dialect, tables []types.TableName) string
	// Batch is the most tables that Query takes.
	Batch int
	// AtCommit is true where the way of committing learns the token that each load leaves, and makes that the record's seal.
	// Elsewhere a load is sealed by a checksum, and the next run that finds the table so replaces that with the token.
	AtCommit bool
}

// TimeTravel is how an engine reads a table's earlier snapshots, each of which is some files without some of their rows.
type TimeTravel struct {
	// AsOf goes between a table's name and a snapshot's id.
	AsOf string
	// File is every table's hidden column for the file that holds a row.
	File types.Column
	// ChangedFiles gives up to so many of the files that have more rows in one snapshot than in another: the name, and the two counts.
	// It gives none unless both snapshots have led to the table's own.
	ChangedFiles func(d *Dialect, table types.TableName, earlier, later int64, limit int) string
}

// Numbered joins queries of one row, which have the same columns, into one. Each row starts with its query's position, from 0.
func (d *Dialect) Numbered(queries []string) string {
	members := make([]string, len(queries))
	for i, query := range queries {
		members[i] = fmt.Sprintf("SELECT %d AS n, answer.* FROM (%s) AS answer", i, query)
	}
	return strings.Join(members, "\nUNION ALL\n")
}
