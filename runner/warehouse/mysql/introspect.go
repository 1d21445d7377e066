package mysql

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/warehouse/base"
)

// Each query reads one table of information_schema, which MariaDB joins row by row.
const (
	tablesSQL = `SELECT table_name, table_type LIKE '%%VIEW',
  table_type = 'BASE TABLE' AND engine = 'InnoDB' AND create_options NOT LIKE '%%partitioned%%',
  engine NOT IN (SELECT engine FROM information_schema.engines WHERE transactions = 'YES')
FROM information_schema.tables
WHERE %s AND table_type NOT IN ('TEMPORARY', 'SEQUENCE')`

	columnsSQL = `SELECT table_name, column_name, is_nullable = 'NO', extra LIKE '%%auto_increment%%', generation_expression <> '',
  column_type, collation_name, column_default, extra, generation_expression, column_comment
FROM information_schema.columns
WHERE %s
ORDER BY ordinal_position`

	indexesSQL = `SELECT table_name, index_name, column_name, non_unique = 0 AND sub_part IS NULL
FROM information_schema.statistics
WHERE %s AND index_type NOT IN ('FULLTEXT', 'SPATIAL')
ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index`

	triggersSQL = `SELECT event_object_table, trigger_name FROM information_schema.triggers WHERE %s ORDER BY trigger_name`

	referencedSQL = `SELECT referenced_table_name, delete_rule NOT IN ('RESTRICT', 'NO ACTION')
FROM information_schema.referential_constraints
WHERE %s AND constraint_schema NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys')`

	// columnChecksSQL is for MariaDB, where a check can be part of a column's definition, and is named after it.
	columnChecksSQL = `SELECT table_name, constraint_name, check_clause FROM information_schema.check_constraints
WHERE %s AND level = 'Column'`
)

func (s *session) Schemas(ctx context.Context) ([]string, error) {
	schemas, err := s.Texts(ctx, "SELECT schema_name FROM information_schema.schemata")
	slices.Sort(schemas)
	return schemas, err
}

func (s *session) Tables(ctx context.Context, schema string) ([]types.Table, error) {
	name := base.EscapedLiteral(cmp.Or(schema, s.Info.Schema))
	in := func(sql, column string) string { // the first test is the quick one, and the second the exact one
		return fmt.Sprintf(sql, fmt.Sprintf("%[1]s = %[2]s AND CAST(%[1]s AS BINARY) = CAST(%[2]s AS BINARY)", column, name))
	}
	checks := map[[2]string]string{}
	if s.isMariaDB() {
		err := s.Each(ctx, in(columnChecksSQL, "constraint_schema"), func(row types.Row) {
			checks[[2]string{row[0].Text, row[1].Text}] = row[2].Text
		})
		if err != nil {
			return nil, err
		}
	}
	return s.Introspect(ctx, schema, base.Introspection{
		Tables:     in(tablesSQL, "table_schema"),
		Columns:    in(columnsSQL, "table_schema"),
		Indexes:    in(indexesSQL, "table_schema"),
		Triggers:   in(triggersSQL, "event_object_schema"),
		Referenced: in(referencedSQL, "unique_constraint_schema"),
		Detail: func(table string, column *types.Column, details types.Row) {
			check := checks[[2]string{table, column.Name}]
			column.Type = typeOf(details[0].Text)
			if check == "json_valid("+quote(column.Name)+")" && column.Type.Native == "longtext" {
				column.Type, check = typeOf("json"), ""
			}
			if column.Type.Kind == types.Text {
				column.Type.Collation = details[1].Text
				column.Type.Restricted = column.Type.Restricted || !allUnicode.MatchString(details[1].Text)
			}
			column.Attributes = s.attributes(*column, definition{details[2], details[3].Text, details[4].Text, details[5].Text, check})
		},
	})
}

func (s *session) isMariaDB() bool { return s.Info.Product == "mariadb" }

var allUnicode = regexp.MustCompile(`^(utf8mb4|utf16|utf16le|utf32|gb18030)_`)

// Describe asks for no rows, because the driver hides the columns of a prepared statement. MySQL still computes
// any derived table of one row while it plans, so there the query itself is not made one.
func (s *session) Describe(ctx context.Context, sql string) ([]types.Column, error) {
	if s.isMariaDB() {
		if strings.HasPrefix(sql, "SET STATEMENT ") { // the dialect's line of settings cannot stand in a subquery
			_, sql, _ = strings.Cut(sql, "\n")
		}
		return s.ColumnsOf(ctx, "SELECT * FROM "+base.Subquery(sql)+" AS q LIMIT 0")
	}
	return s.ColumnsOf(ctx, base.Subquery(sql)+" LIMIT 0")
}
