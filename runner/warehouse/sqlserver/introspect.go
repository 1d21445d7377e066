package sqlserver

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/warehouse/base"
)

// DDL locks its rows of the catalog until it commits, even under READ_COMMITTED_SNAPSHOT, and a run's transaction is long.
// So the catalog is read without locks, and without sys.partitions or the metadata functions, which wait for a table's schema lock.
// What a run has made may then be seen before it commits. Reading such a table still waits for the run.

// catalogView marks where a query names a view of the catalog.
var catalogView = regexp.MustCompile(`sys\.\w+ AS \w+`)

// catalogSQL completes a query of the catalog. The database is a prefix, which is empty for the connection's own.
func catalogSQL(query, database, filter string) string {
	before, after, _ := strings.Cut(query, "{filter}")
	unlocked := func(view string) string { return database + view + " WITH (NOLOCK)" }
	return catalogView.ReplaceAllStringFunc(before, unlocked) + filter + catalogView.ReplaceAllStringFunc(after, unlocked)
}

const tablesSQL = `SELECT o.name, CASE WHEN o.type = 'V' THEN 1 ELSE 0 END,
  CASE WHEN t.is_external = 0 AND t.is_memory_optimized = 0 AND t.temporal_type = 0
    AND t.is_replicated = 0 AND t.is_merge_published = 0 AND t.is_tracked_by_cdc = 0
    AND NOT EXISTS (SELECT 1 FROM sys.indexes AS i
      JOIN sys.partition_schemes AS p ON p.data_space_id = i.data_space_id WHERE i.object_id = o.object_id)
    AND NOT EXISTS (SELECT 1 FROM sys.security_predicates AS p WHERE p.target_object_id = o.object_id)
    THEN 1 ELSE 0 END,
  0
FROM sys.objects AS o
LEFT JOIN sys.tables AS t ON t.object_id = o.object_id
WHERE {filter};`

// columnsSQL takes an alias type to its base type. System type 189 is rowversion, and 240 any CLR type.
const columnsSQL = `SELECT o.name, c.name, CASE WHEN c.is_nullable = 0 THEN 1 ELSE 0 END, c.is_identity,
  CASE WHEN c.is_computed = 1 OR c.generated_always_type > 0 OR c.system_type_id = 189 THEN 1 ELSE 0 END,
  t.name, c.max_length, c.precision, c.scale, c.collation_name, c.is_sparse,
  CASE WHEN c.is_masked = 1 THEN (SELECT m.masking_function FROM sys.masked_columns AS m
    WHERE m.object_id = c.object_id AND m.column_id = c.column_id) END
FROM sys.objects AS o
JOIN sys.columns AS c ON c.object_id = o.object_id AND c.is_hidden = 0
LEFT JOIN sys.types AS t ON t.user_type_id = CASE WHEN c.system_type_id = 240 THEN c.user_type_id ELSE c.system_type_id END
WHERE {filter}
ORDER BY o.object_id, c.column_id;`

// indexesSQL counts no key that drops duplicates instead of refusing them.
const indexesSQL = `SELECT o.name, i.name, c.name, CASE WHEN i.is_unique = 1 AND i.ignore_dup_key = 0 THEN 1 ELSE 0 END
FROM sys.objects AS o
JOIN sys.indexes AS i ON i.object_id = o.object_id AND i.has_filter = 0 AND i.is_disabled = 0 AND i.is_hypothetical = 0
JOIN sys.index_columns AS k ON k.object_id = i.object_id AND k.index_id = i.index_id AND k.key_ordinal > 0
JOIN sys.columns AS c ON c.object_id = k.object_id AND c.column_id = k.column_id
WHERE {filter}
ORDER BY o.object_id, i.is_primary_key DESC, i.index_id, k.key_ordinal;`

const triggersSQL = `SELECT o.name, t.name
FROM sys.objects AS o
JOIN sys.triggers AS t ON t.parent_id = o.object_id AND t.parent_class = 1
WHERE {filter}
ORDER BY t.name;`

const referencedSQL = `SELECT o.name, CASE WHEN f.delete_referential_action > 0 AND f.is_disabled = 0 THEN 1 ELSE 0 END
FROM sys.objects AS o
JOIN sys.foreign_keys AS f ON f.referenced_object_id = o.object_id
WHERE {filter};`

func (s *session) Schemas(ctx context.Context) ([]string, error) {
	return s.Texts(ctx, "SELECT name FROM sys.schemas WITH (NOLOCK) ORDER BY name;")
}

func (s *session) Tables(ctx context.Context, schema string) ([]types.Table, error) {
	return s.tables(ctx, "", schema)
}

// TablesIn implements warehouse.DatabaseReader.
func (s *session) TablesIn(ctx context.Context, database, schema string) ([]types.Table, error) {
	databases, err := s.Texts(ctx, "SELECT name FROM sys.databases WITH (NOLOCK) WHERE name = "+literal(database)+";")
	if len(databases) == 0 {
		return nil, err
	}
	schemas, err := s.Texts(ctx, "SELECT name FROM "+quote(databases[0])+".sys.schemas WITH (NOLOCK) WHERE name = "+literal(cmp.Or(schema, "dbo"))+";")
	if len(schemas) == 0 {
		return nil, err
	}
	return s.tables(ctx, databases[0], schemas[0])
}

func (s *session) tables(ctx context.Context, database, schema string) ([]types.Table, error) {
	prefix := ""
	if database != "" {
		prefix = quote(database) + "."
	}
	// The schema's name is compared as bytes.
	filter := fmt.Sprintf(`o.type IN ('U', 'V') AND o.schema_id IN (
  SELECT schema_id FROM %ssys.schemas WITH (NOLOCK) WHERE CAST(name AS varbinary(256)) = CAST(%s AS varbinary(8000)))`,
		prefix, literal(cmp.Or(schema, s.Info.Schema)))
	tables, err := s.Introspect(ctx, schema, base.Introspection{
		Tables:     catalogSQL(tablesSQL, prefix, filter),
		Columns:    catalogSQL(columnsSQL, prefix, filter),
		Indexes:    catalogSQL(indexesSQL, prefix, filter),
		Triggers:   catalogSQL(triggersSQL, prefix, filter),
		Referenced: catalogSQL(referencedSQL, prefix, filter),
		Detail:     detail,
	})
	for i := 0; i < len(tables) && err == nil; i++ {
		table := &tables[i]
		table.Name.Database = database
		// sys.columns keeps what a view gave when it was made. TRUNCATE is refused for most tables that are not plain.
		table.StaleColumns, table.NoTruncate = table.View, !table.View && !table.Plain
		err = s.findMasked(ctx, table)
	}
	return tables, err
}

// maskedSQL gives the positions of the columns that the user may not unmask. Before SQL Server 2022 the second test is NULL.
const maskedSQL = `SELECT position FROM (VALUES %s) AS masks (position, name)
WHERE ISNULL(HAS_PERMS_BY_NAME(%s, 'DATABASE', 'UNMASK'), 0) = 0 AND ISNULL(HAS_PERMS_BY_NAME(%s, 'OBJECT', 'UNMASK', name, 'COLUMN'), 0) = 0;`

// findMasked marks the columns whose real values the user cannot read. A checksum of those would show no change.
func (s *session) findMasked(ctx context.Context, table *types.Table) error {
	var masks []string
	for i, column := range table.Columns {
		if strings.HasPrefix(column.Attributes, maskClause) {
			masks = append(masks, fmt.Sprintf("(%d, %s)", i, literal(column.Name)))
		}
	}
	if masks == nil {
		return nil
	}
	database := quote(cmp.Or(table.Name.Database, s.Info.Database))
	name := database + "." + quote(cmp.Or(table.Name.Schema, s.Info.Schema)) + "." + quote(table.Name.Name)
	return s.Each(ctx, fmt.Sprintf(maskedSQL, strings.Join(masks, ", "), literal(database), literal(name)), func(row types.Row) {
		table.Columns[base.Int(row[0])].Masked, table.Plain = true, false
	})
}

const maskClause = "MASKED WITH"

// detail reads a type's name, length in bytes, precision, scale and collation, and then whether the column is sparse, and its mask.
// ALTER COLUMN forgets those two, but not a default or a description.
func detail(_ string, column *types.Column, details types.Row) {
	native, length := cmp.Or(details[0].Text, "unknown"), base.Int(details[1])
	if native[0] == 'n' && length > 0 {
		length /= 2
	}
	column.Type = typeOf(withSizes(native, length, base.Int(details[2]), base.Int(details[3])), details[4].Text)
	var attributes []string
	if mask := details[6]; mask.Valid {
		attributes = append(attributes, maskClause+" (FUNCTION = "+literal(mask.Text)+")")
	}
	if base.IsTrue(details[5]) {
		attributes = append(attributes, "SPARSE")
	}
	column.Attributes = strings.Join(attributes, " ")
}

// The places of some columns in the answer of sp_describe_first_result_set.
const (
	describedName      = 2
	describedType      = 5
	describedCollation = 9
	describedUserType  = 13
)

func (s *session) Describe(ctx context.Context, sql string) ([]types.Column, error) {
	var columns []types.Column
	err := s.Each(ctx, "EXEC sys.sp_describe_first_result_set @tsql = "+literal(sql)+";", func(row types.Row) {
		native := cmp.Or(row[describedType].Text, row[describedUserType].Text)
		columns = append(columns, types.Column{Name: row[describedName].Text, Type: typeOf(native, row[describedCollation].Text)})
	})
	return columns, err
}
