package duckdb

import (
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// annotations has only comments, since there are no grants.
const annotations = `WITH comments AS (
  SELECT database_name, schema_name, view_name AS name, NULL AS part, comment FROM duckdb_views()
  UNION ALL SELECT database_name, schema_name, table_name, NULL, comment FROM duckdb_tables()
  UNION ALL SELECT database_name, schema_name, table_name, column_name, comment FROM duckdb_columns()
)
SELECT part, 'COMMENT ON ' || if(part IS NULL, '{kind}', 'COLUMN') || ' ' ||
  array_to_string(['"' || replace(word, '"', '""') || '"' FOR word IN [schema_name, name, part] IF word IS NOT NULL], '.') ||
  ' IS ''' || replace(comment, '''', '''''') || '''' AS statement
FROM comments
WHERE database_name = current_database() AND schema_name = {schema} AND name = {name} AND comment IS NOT NULL`

// showView takes the head off CREATE VIEW. A view that lists its columns there keeps it, and so is not read as a query.
const showView = `SELECT regexp_replace(sql, '^CREATE VIEW ("([^"]|"")*"|[^" ])+ AS ', '') AS query
FROM duckdb_views() WHERE database_name = current_database() AND schema_name = {schema} AND view_name = {name}`

const rebuild = `SELECT unnest([
  'CREATE TEMPORARY TABLE quern_tmp_rebuilt AS FROM ' || name, 'DROP TABLE ' || name, sql,
  'INSERT INTO ' || name || ' FROM quern_tmp_rebuilt', 'DROP TABLE quern_tmp_rebuilt']) AS statement
FROM (
  SELECT sql, '"' || replace(schema_name, '"', '""') || '"."' || replace(table_name, '"', '""') || '"' AS name
  FROM duckdb_tables() WHERE database_name = current_database() AND schema_name = {schema} AND table_name = {name}
)`

func addDefinitions(d *dialects.Dialect) {
	d.CastsViewColumns, d.ShowView = true, showView
	d.ConvertColumn, d.Annotations, d.Rebuild = d.AlterType+" USING {using}", annotations, rebuild
	d.ListViews = "SELECT schema_name, view_name, sql FROM duckdb_views() WHERE database_name = current_database() AND NOT internal"
	d.Identity = identity
	// A trigger would make MERGE fail, so only Quern's own updates move the date.
	d.AmendedDate = func(*dialects.Dialect, tree.Table, string) dialects.Automatic {
		return dialects.Automatic{Definition: "TIMESTAMPTZ DEFAULT CURRENT_TIMESTAMP"}
	}
}

func identity(d *dialects.Dialect, table tree.Table, column string) dialects.Automatic {
	name := types.TableName{Schema: table.Name.Schema, Name: "quern_identity_" + dialects.Digest(table.Name.Name, column)[:8]}
	sequence := d.TableName(tree.Table{Name: name})
	return dialects.Automatic{
		Before:     []string{"CREATE SEQUENCE IF NOT EXISTS " + sequence},
		Definition: "BIGINT DEFAULT nextval(" + d.TextLiteral(sequence) + ")",
	}
}
