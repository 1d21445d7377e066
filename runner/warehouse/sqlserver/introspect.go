package sqlserver

import (
	"cmp"
	"context"
	"fmt"

	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/warehouse/base"
)

// inSchema picks the tables and views o of a schema, comparing its name as bytes.
const inSchema = `o.type IN ('U', 'V') AND o.schema_id IN (
  SELECT schema_id FROM sys.schemas WHERE CAST(name AS varbinary(256)) = CAST(%s AS varbinary(8000)))`

const tablesSQL = `SELECT o.name, CASE WHEN o.type = 'V' THEN 1 ELSE 0 END,
  CASE WHEN t.is_external = 0 AND t.is_memory_optimized = 0 AND t.temporal_type = 0
    AND NOT EXISTS (SELECT 1 FROM sys.partitions AS p WHERE p.object_id = o.object_id AND p.partition_number > 1)
    AND NOT EXISTS (SELECT 1 FROM sys.security_predicates AS p WHERE p.target_object_id = o.object_id)
    THEN 1 ELSE 0 END,
  0
FROM sys.objects AS o
LEFT JOIN sys.tables AS t ON t.object_id = o.object_id
WHERE %s;`

// columnsSQL takes an alias type to its base type. System type 189 is rowversion, and 240 any CLR type.
// The first argument is the database's prefix, which is empty for the connection's own.
const columnsSQL = `SELECT o.name, c.name, CASE WHEN c.is_nullable = 0 THEN 1 ELSE 0 END, c.is_identity,
  CASE WHEN c.is_computed = 1 OR c.generated_always_type > 0 OR c.system_type_id = 189 THEN 1 ELSE 0 END,
  t.name, c.max_length, c.precision, c.scale, c.collation_name
FROM %[1]ssys.objects AS o
JOIN %[1]ssys.columns AS c ON c.object_id = o.object_id AND c.is_hidden = 0
LEFT JOIN %[1]ssys.types AS t ON t.user_type_id = CASE WHEN c.system_type_id = 240 THEN c.user_type_id ELSE c.system_type_id END
WHERE %[2]s
ORDER BY o.object_id, c.column_id;`

// indexesSQL counts no key that drops duplicates instead of refusing them.
const indexesSQL = `SELECT o.name, i.index_id, c.name, CASE WHEN i.is_unique = 1 AND i.ignore_dup_key = 0 THEN 1 ELSE 0 END
FROM sys.objects AS o
JOIN sys.indexes AS i ON i.object_id = o.object_id AND i.has_filter = 0 AND i.is_disabled = 0 AND i.is_hypothetical = 0
JOIN sys.index_columns AS k ON k.object_id = i.object_id AND k.index_id = i.index_id AND k.key_ordinal > 0
JOIN sys.columns AS c ON c.object_id = k.object_id AND c.column_id = k.column_id
WHERE %s
ORDER BY o.object_id, i.is_primary_key DESC, i.index_id, k.key_ordinal;`

const triggersSQL = `SELECT o.name, t.name
FROM sys.objects AS o
JOIN sys.triggers AS t ON t.parent_id = o.object_id AND t.parent_class = 1
WHERE %s
ORDER BY t.name;`

const referencedSQL = `SELECT o.name FROM sys.objects AS o
WHERE %s AND o.object_id IN (SELECT referenced_object_id FROM sys.foreign_keys);`

func (s *session) Schemas(ctx context.Context) ([]string, error) {
	return s.Texts(ctx, "SELECT name FROM sys.schemas ORDER BY name;")
}

func (s *session) Tables(ctx context.Context, schema string) ([]types.Table, error) {
	filter := fmt.Sprintf(inSchema, literal(cmp.Or(schema, s.Info.Schema)))
	return s.Introspect(ctx, schema, base.Introspection{
		Tables:     fmt.Sprintf(tablesSQL, filter),
		Columns:    fmt.Sprintf(columnsSQL, "", filter),
		Indexes:    fmt.Sprintf(indexesSQL, filter),
		Triggers:   fmt.Sprintf(triggersSQL, filter),
		Referenced: fmt.Sprintf(referencedSQL, filter),
		Detail:     detail,
	})
}

// detail reads a type's name, length in bytes, precision, scale and collation.
// ALTER COLUMN forgets NOT NULL, but not a default or a description.
func detail(_ string, column *types.Column, details types.Row) {
	native, length := cmp.Or(details[0].Text, "unknown"), base.Int(details[1])
	if native[0] == 'n' && length > 0 {
		length /= 2
	}
	native = withSizes(native, length, base.Int(details[2]), base.Int(details[3]))
	column.Type, column.Attributes = typeOf(native, details[4].Text), "NULL"
	if column.NotNull {
		column.Attributes = "NOT NULL"
	}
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
