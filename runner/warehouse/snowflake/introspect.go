package snowflake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/snowflakedb/gosnowflake"

	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/warehouse"
	"github.com/quern-dev/quern/runner/warehouse/base"
)

// Snowflake enforces no key on a standard table, and has neither indexes nor triggers.
// These queries are for what is too large for SHOW. Their first argument is the database.
const (
	schemasSQL = "SELECT schema_name FROM %s.information_schema.schemata ORDER BY schema_name"

	tablesSQL = `SELECT table_name, table_type LIKE '%%VIEW' OR is_dynamic = 'YES',
  table_type = 'BASE TABLE' AND is_dynamic = 'NO' AND is_iceberg = 'NO' AND is_hybrid = 'NO', FALSE, FALSE, is_transient = 'YES' AND retention_time = 0
FROM %s.information_schema.tables
WHERE table_schema = %s AND table_type <> 'TEMPORARY TABLE'`

	columnsSQL = `SELECT table_name, column_name, is_nullable = 'NO', is_identity = 'YES' OR column_default ILIKE '%%.nextval', FALSE,
  data_type, character_maximum_length, numeric_precision, numeric_scale, datetime_precision, collation_name
FROM %s.information_schema.columns
WHERE table_schema = %s
ORDER BY table_name, ordinal_position`
)

func (s *session) Schemas(ctx context.Context) ([]string, error) {
	return s.showSchemas(ctx, s.Info.Database)
}

func (s *session) Tables(ctx context.Context, schema string) ([]types.Table, error) {
	return s.tables(ctx, "", schema)
}

// TablesIn tries each name in upper case, as Snowflake reads one without quotes, and then as it is written.
func (s *session) TablesIn(ctx context.Context, database, schema string) ([]types.Table, error) {
	for _, exact := range readings(database) {
		schemas, err := s.showSchemas(ctx, exact)
		if isMissing(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		for _, name := range readings(schema) {
			if slices.Contains(schemas, name) {
				return s.foreignTables(ctx, exact, name)
			}
		}
	}
	return nil, nil
}

// foreignTables takes no table of a share for a plain one, since its provider's policies cannot be seen.
func (s *session) foreignTables(ctx context.Context, database, schema string) ([]types.Table, error) {
	databases, err := s.show(ctx, "DATABASES STARTS WITH "+base.EscapedLiteral(database))
	if err != nil {
		return nil, err
	}
	shared := slices.ContainsFunc(databases, func(row map[string]string) bool { return row["name"] == database && row["origin"] != "" })
	tables, err := s.tables(ctx, database, schema)
	for i := range tables {
		tables[i].Plain = tables[i].Plain && !shared
	}
	return tables, err
}

func readings(name string) []string { return slices.Compact([]string{strings.ToUpper(name), name}) }

// tables takes an empty database for the session's own.
func (s *session) tables(ctx context.Context, database, schema string) ([]types.Table, error) {
	quoted, exact := base.Quote(cmp.Or(database, s.Info.Database)), cmp.Or(schema, s.Info.Schema)
	spelled := quoted + "." + base.Quote(exact)
	tables, err := s.showTables(ctx, spelled, schema)
	if errors.Is(err, errTooManyToShow) {
		tables, err = s.Introspect(ctx, schema, base.Introspection{
			Tables:  fmt.Sprintf(tablesSQL, quoted, base.EscapedLiteral(exact)),
			Columns: fmt.Sprintf(columnsSQL, quoted, base.EscapedLiteral(exact)),
			Detail: func(_ string, column *types.Column, details types.Row) {
				column.Type = typeOf(details[0].Text, sizes{base.Int(details[1]), base.Int(details[2]), base.Int(details[3]), base.Int(details[4])})
				column.Type.Collation = details[5].Text
			},
		})
	}
	if isMissing(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for i, table := range tables {
		tables[i].Name.Database = database
		if err := s.sizeVectors(ctx, spelled+"."+base.Quote(table.Name.Name), table.Columns); err != nil {
			return nil, err
		}
	}
	return tables, nil
}

// sizeVectors completes the type of each VECTOR, which needs its element and dimension.
func (s *session) sizeVectors(ctx context.Context, table string, columns []types.Column) error {
	bare := func(column types.Column) bool { return column.Type.Native == "VECTOR" }
	if !slices.ContainsFunc(columns, bare) {
		return nil
	}
	err := s.Each(ctx, "DESCRIBE TABLE "+table, func(row types.Row) {
		if i := slices.IndexFunc(columns, func(column types.Column) bool { return bare(column) && column.Name == row[0].Text }); i >= 0 {
			columns[i].Type.Native = row[1].Text
		}
	})
	if errors.Is(err, warehouse.ErrStatement) { // one broken view must not hide the schema
		return nil
	}
	return err
}

func (s *session) Describe(ctx context.Context, sql string) ([]types.Column, error) {
	return s.ColumnsOf(gosnowflake.WithDescribeOnly(ctx), sql)
}
