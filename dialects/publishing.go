package dialects

import "github.com/quern-dev/quern/dialects/types"

// Publishing is how an engine without transactions lets a run publish its tables one by one, and take them back.
// Each of its statements is atomic, and gives a table a new snapshot. An engine that has it also has Tokens with AtCommit.
type Publishing struct {
	// Snapshots gives a row for each of up to Batch tables: its position from 0, its token, the id of its snapshot and of that one's
	// parent, how many it has, and 1 or 0 for whether to Expire.
	Snapshots func(d *Dialect, tables []types.TableName) string
	// Rewrites gives such rows too: the position, the id of the last snapshot that only rewrote files, and how many commits there have been
	// since the table was made, replaced or so rewritten. From CompactFrom of those, it is worth compacting.
	Rewrites    func(d *Dialect, tables []types.TableName) string
	Batch       int
	CompactFrom int64
	// Ancestors gives the id and the parent's id of a table's snapshot, and of those that led to it.
	Ancestors func(d *Dialect, table types.TableName) string
	// RowsAt returns the query for some columns of the rows that a table had at a snapshot.
	// If since is not empty, it gives only those that were written after that one.
	RowsAt func(d *Dialect, table types.TableName, columns []string, id, since string) string
	// RollBack makes an earlier snapshot the table's own again.
	RollBack func(d *Dialect, table types.TableName, id string) string
	// ShowTable gives the definition of a {table}. Replace then returns the statement that puts another table's rows in place of all its own,
	// faster than a MERGE. That is empty if the table would lose part of its definition.
	ShowTable string
	Replace   func(d *Dialect, table, rows types.TableName, definition string) string
	// Running gives a row for each statement under way that names a table with some prefix.
	Running func(d *Dialect, prefix string) string
	// Compact joins the small files of a {table}, and Expire removes its old snapshots.
	Compact, Expire string
}
