package duckdb

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/warehouse/base"
)

const (
	// Only a table's definition tells the collations of its columns. It also shows whether there are keys to ask about.
	tablesSQL = `SELECT table_name, false, true, false, false, false,
  CASE WHEN contains(sql, ' COLLATE ') THEN sql END, index_count > 0 OR contains(sql, ' KEY') OR contains(sql, 'UNIQUE')
FROM duckdb_tables() WHERE %[1]s
UNION ALL SELECT view_name, true, false, false, false, false, NULL, false FROM duckdb_views() WHERE %[1]s`

	columnsSQL = `SELECT table_name, column_name, NOT is_nullable, column_default LIKE 'nextval(%%' AND NOT is_generated, is_generated, data_type
FROM duckdb_columns() WHERE %[1]s
ORDER BY table_name, column_index`

	// An index lists expressions, in which a name is quoted only if it must be.
	indexesSQL = `WITH indexes AS (
  SELECT table_name, constraint_type <> 'PRIMARY KEY' AS secondary, 'constraint ' || constraint_index AS name,
    constraint_column_names AS columns, true AS enforced
  FROM duckdb_constraints() WHERE %[1]s AND constraint_type IN ('PRIMARY KEY', 'UNIQUE')
  UNION ALL
  SELECT table_name, true, index_name,
    [CASE WHEN regexp_full_match(e, '\w+') THEN e WHEN regexp_full_match(e, '"([^"]|"")*"') THEN replace(e[2:-2], '""', '"') END
      FOR e IN coalesce(TRY_CAST(expressions AS VARCHAR[]), [NULL])],
    is_unique
  FROM duckdb_indexes() WHERE %[1]s
)
SELECT table_name, name, unnest(columns), enforced, secondary, generate_subscripts(columns, 1) AS position
FROM indexes
ORDER BY table_name, secondary, name, position`

	triggersSQL = `SELECT table_name, trigger_name FROM duckdb_triggers() WHERE %[1]s ORDER BY trigger_name`

	referencedSQL = `SELECT referenced_table FROM duckdb_constraints() WHERE %[1]s AND constraint_type = 'FOREIGN KEY'`
)

func (s *session) Schemas(ctx context.Context) ([]string, error) {
	return s.Texts(ctx, "SELECT schema_name FROM duckdb_schemas() WHERE database_name = current_database() ORDER BY 1")
}

func (s *session) Tables(ctx context.Context, schema string) ([]types.Table, error) {
	filter := "database_name = current_database() AND schema_name = " + base.Literal(cmp.Or(schema, s.Info.Schema))
	collations := map[[2]string]string{}
	return s.Introspect(ctx, schema, base.Introspection{
		TableDetail: func(table string, details types.Row) (mayHaveKeys bool) {
			for _, found := range collatedColumn.FindAllStringSubmatch(details[0].Text, -1) {
				collations[[2]string{table, found[1] + strings.ReplaceAll(found[2], `""`, `"`)}] = found[3]
			}
			return base.IsTrue(details[1])
		},
		Tables:     fmt.Sprintf(tablesSQL, filter),
		Columns:    fmt.Sprintf(columnsSQL, filter),
		Indexes:    fmt.Sprintf(indexesSQL, filter),
		Triggers:   fmt.Sprintf(triggersSQL, filter),
		Referenced: fmt.Sprintf(referencedSQL, filter),
		Detail: func(table string, column *types.Column, details types.Row) {
			column.Type = typeOf(details[0].Text)
			column.Type.Collation = collations[[2]string{table, column.Name}]
		},
	})
}

var collatedColumn = regexp.MustCompile(`(?:\(|, )(?:(\w+)|"((?:[^"]|"")+)") VARCHAR COLLATE "?([\w.]+)`)
