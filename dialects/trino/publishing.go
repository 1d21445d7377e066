package trino

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// scansPerQuery stays under the 150 stages that a query may have by default. Each metadata table that it reads takes one.
const scansPerQuery = 140

// A table is compacted after so many commits, and its snapshots are expired once so many have passed the age.
// Trino refuses a shorter age by default.
const (
	commitsBetweenUpkeep = 20
	retentionDays        = 7
)

func addPublishing(d *dialects.Dialect) {
	d.QueriesOnlyRead = true
	d.Tokens = &dialects.Tokens{Query: tokens, Batch: scansPerQuery / 2, AtCommit: true}
	d.Publishing = &dialects.Publishing{
		Snapshots: snapshots, Rewrites: rewrites, Batch: scansPerQuery / 2, CompactFrom: commitsBetweenUpkeep,
		Ancestors: ancestors, RowsAt: rowsAt, RollBack: rollBack,
		ShowTable: "SHOW CREATE TABLE {table}", Replace: replaceRows, Running: running,
		Compact: "ALTER TABLE {table} EXECUTE optimize",
		Expire:  fmt.Sprintf("ALTER TABLE {table} EXECUTE expire_snapshots(retention_threshold => '%dd')", retentionDays),
	}
}

func spell(d *dialects.Dialect, table types.TableName) string {
	return d.TableName(tree.Table{Name: table})
}

func metadata(d *dialects.Dialect, table types.TableName, kind string) string {
	table.Name += "$" + kind
	return spell(d, table)
}

// numbered returns some columns of one kind of the tables' metadata, with each table's position as n.
func numbered(d *dialects.Dialect, tables []types.TableName, kind, columns string) string {
	members := make([]string, len(tables))
	for i, table := range tables {
		members[i] = fmt.Sprintf("SELECT %d AS n, %s FROM %s", i, columns, metadata(d, table, kind))
	}
	return strings.Join(members, "\n    UNION ALL ")
}

// heads finds each table's snapshot as the ancestor that is no other's parent, since writers' clocks may disagree.
// The token also has the time of the newest, so that a write which was rolled back shows. Dropping a column makes no snapshot,
// so it has the number of the files' bounds too, which are listed only for the columns that the table still has.
func heads(d *dialects.Dialect, tables []types.TableName) string {
	return fmt.Sprintf(`WITH history AS (
  SELECT n, map_agg(snapshot_id, parent_id) FILTER (WHERE is_current_ancestor) AS parents, max(made_current_at) AS newest, count(*) AS total,
    count_if(made_current_at < current_timestamp - INTERVAL '%d' DAY) AS aged
  FROM (
    %s)
  GROUP BY n
),
files AS (
  SELECT n, sum(bounds) AS bounds, sum(record_count) FILTER (WHERE content = 0) AS file_rows,
    array_distinct(flatten(array_agg(DISTINCT ids) FILTER (WHERE content = 0 AND ids IS NOT NULL))) AS ids
  FROM (
    %s)
  GROUP BY n
),
heads AS (
  SELECT *, CAST(head AS VARCHAR) || ' ' || CAST(to_unixtime(newest) AS VARCHAR) || ' ' || CAST(COALESCE(bounds, 0) AS VARCHAR) AS token
  FROM (SELECT *, element_at(array_except(map_keys(parents), map_values(parents)), 1) AS head FROM history)
  LEFT JOIN files USING (n)
)
`, retentionDays, numbered(d, tables, "history", "made_current_at, snapshot_id, parent_id, is_current_ancestor"),
		numbered(d, tables, "files", "cardinality(lower_bounds) AS bounds, map_keys(lower_bounds) AS ids, record_count, content"))
}

// tokens counts the rows of the data files, some of which may have been deleted since.
func tokens(d *dialects.Dialect, tables []types.TableName) string {
	return heads(d, tables) + "SELECT n, token, file_rows AS row_count, head, array_join(array_sort(ids), ',') AS column_ids FROM heads"
}

func snapshots(d *dialects.Dialect, tables []types.TableName) string {
	return heads(d, tables) + fmt.Sprintf("SELECT n, token, head, element_at(parents, head) AS parent, total, IF(aged >= %d, 1, 0) AS aged FROM heads", commitsBetweenUpkeep)
}

// rewrites looks for compactions, which Iceberg calls replace.
func rewrites(d *dialects.Dialect, tables []types.TableName) string {
	return `SELECT n, last_rewrite, cardinality(filter(commits, at -> compacted IS NULL OR at > compacted)) AS commits
FROM (
  SELECT n, array_agg(committed_at) AS commits, max(committed_at) FILTER (WHERE operation = 'replace' OR parent_id IS NULL) AS compacted,
    max_by(snapshot_id, committed_at) FILTER (WHERE operation = 'replace') AS last_rewrite
  FROM (
    ` + numbered(d, tables, "snapshots", "committed_at, snapshot_id, parent_id, operation") + `)
  GROUP BY n)`
}

func ancestors(d *dialects.Dialect, table types.TableName) string {
	return "SELECT snapshot_id, parent_id FROM " + metadata(d, table, "history") + " WHERE is_current_ancestor"
}

// rowsAt tells the later rows by their files, which no statement changes.
func rowsAt(d *dialects.Dialect, table types.TableName, columns []string, id, since string) string {
	quoted := make([]string, len(columns))
	for i, name := range columns {
		quoted[i] = d.Quote(name)
	}
	at := spell(d, table) + d.TimeTravel.AsOf
	query := "SELECT " + strings.Join(quoted, ", ") + " FROM " + at + id
	if since == "" {
		return query
	}
	return query + ` WHERE "$path" NOT IN (SELECT DISTINCT "$path" FROM ` + at + since + ")"
}

func rollBack(d *dialects.Dialect, table types.TableName, id string) string {
	return fmt.Sprintf("CALL %s.system.rollback_to_snapshot(%s, %s, %s)",
		d.Quote(d.Server.Database), d.TextLiteral(cmp.Or(table.Schema, d.Server.Schema)), d.TextLiteral(table.Name), id)
}

// replaceRows repeats the comment and the properties that follow the columns. It has no way to repeat what follows a column's type.
func replaceRows(d *dialects.Dialect, table, rows types.TableName, definition string) string {
	columns, properties, found := strings.Cut(definition, "\n)\n")
	if !found || strings.Contains(columns, " NOT NULL") || strings.Contains(columns, " COMMENT ") {
		return ""
	}
	return "CREATE OR REPLACE TABLE " + spell(d, table) + "\n" + properties + "\nAS SELECT * FROM " + spell(d, rows)
}

// running has the prefix in two parts, so that it does not find itself.
func running(d *dialects.Dialect, prefix string) string {
	return fmt.Sprintf("SELECT query_id FROM system.runtime.queries WHERE state NOT IN ('FINISHED', 'FAILED') AND strpos(query, %s || %s) > 0",
		d.TextLiteral(prefix[:1]), d.TextLiteral(prefix[1:]))
}
