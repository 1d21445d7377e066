package trino

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/warehouse/base"
)

// Trino has no keys, indexes or triggers. The arguments are the catalog as a name, and the schema and the catalog as literals.
const (
	// information_schema takes a materialized view for a table. Only Iceberg's tables are plain, since only they have snapshots.
	tablesSQL = `SELECT table_name, is_view, NOT is_view AND (SELECT connector_name = 'iceberg' FROM system.metadata.catalogs WHERE catalog_name = %[3]s), FALSE
FROM (
  SELECT table_name, table_type = 'VIEW'
    OR table_name IN (SELECT name FROM system.metadata.materialized_views WHERE catalog_name = %[3]s AND schema_name = %[2]s) AS is_view
  FROM %[1]s.information_schema.tables
  WHERE table_schema = %[2]s)`

	columnsSQL = `SELECT table_name, column_name, is_nullable = 'NO', FALSE, FALSE, data_type
FROM %s.information_schema.columns
WHERE table_schema = %s
ORDER BY table_name, ordinal_position`
)

func (s *session) Schemas(ctx context.Context) ([]string, error) {
	return s.Texts(ctx, "SELECT schema_name FROM information_schema.schemata ORDER BY schema_name")
}

func (s *session) Tables(ctx context.Context, schema string) ([]types.Table, error) {
	return s.tables(ctx, s.Info.Database, schema)
}

// TablesIn reads another catalog. Trino has every name in lower case.
func (s *session) TablesIn(ctx context.Context, catalog, schema string) ([]types.Table, error) {
	catalog = strings.ToLower(catalog)
	tables, err := s.tables(ctx, catalog, strings.ToLower(schema))
	if isNamed(err, "CATALOG_NOT_FOUND") {
		return nil, nil
	}
	for i := range tables {
		tables[i].Name.Database = catalog
	}
	return tables, err
}

func (s *session) tables(ctx context.Context, catalog, schema string) ([]types.Table, error) {
	exact := base.Literal(cmp.Or(schema, s.Info.Schema))
	return s.Introspect(ctx, schema, base.Introspection{
		Tables:  fmt.Sprintf(tablesSQL, base.Quote(catalog), exact, base.Literal(catalog)),
		Columns: fmt.Sprintf(columnsSQL, base.Quote(catalog), exact),
		Detail:  func(_ string, column *types.Column, details types.Row) { column.Type = typeOf(details[0].Text) },
	})
}

func (s *session) Describe(ctx context.Context, sql string) ([]types.Column, error) {
	return s.ColumnsOf(ctx, "SELECT * FROM "+base.Subquery(sql)+" LIMIT 0")
}
