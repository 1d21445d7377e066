package trino

import (
	"strconv"
	"strings"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

const showView = `SELECT view_definition FROM information_schema.views
WHERE table_schema = COALESCE(NULLIF({schema}, ''), current_schema) AND table_name = {name}`

// annotations restores the comments, which replacing a view removes.
const annotations = `SELECT part, 'COMMENT ON ' || IF(part IS NULL, '{kind}', 'COLUMN') || ' ' ||
  array_join(transform(ARRAY[{schema}, {name}, part], word -> '"' || replace(word, '"', '""') || '"'), '.') ||
  ' IS ''' || replace(comment, '''', '''''') || '''' AS statement
FROM (
  SELECT NULL AS part, comment FROM system.metadata.table_comments WHERE catalog_name = current_catalog AND schema_name = {schema} AND table_name = {name}
  UNION ALL SELECT column_name, comment FROM information_schema.columns WHERE table_schema = {schema} AND table_name = {name})
WHERE comment IS NOT NULL`

func addDefinitions(d *dialects.Dialect) {
	d.Annotations = annotations
	d.CastsViewColumns, d.CastsNewColumns, d.ShowView, d.ListViews = true, true, showView, dialects.StandardListViews
	// A bare new name would move the table to the session's schema.
	d.RenameTable, d.MoveTable = "ALTER {kind} {table} RENAME TO {new}", "ALTER {kind} {table} RENAME TO {new}"
	d.Administration = dialects.StandardAdministration()
	d.DropTrigger, d.IndexesBlockAlter = "", false
	d.CreateIndex, d.DropIndex = "", ""
	d.IndexColumns = func(*dialects.Dialect, []types.Column) []string { return nil }
	d.CanAlter = func(from, to types.Type) bool { return !promotes(to, from) }
	d.Alteration = func(from, to types.Type) dialects.Alteration {
		return dialects.Alteration{Type: to, Lossy: !promotes(from, to)}
	}
	d.Partitioner = &dialects.Partitioner{
		Spell:  partitioning,
		Clause: " WITH (partitioning = ARRAY[{partitioning}])",
		Alter:  "ALTER TABLE {table} SET PROPERTIES partitioning = ARRAY[{partitioning}]",
	}
	d.Begin, d.Commit = "", ""
}

func partitioning(d *dialects.Dialect, parts tree.Partitioning) string {
	terms := make([]string, len(parts))
	for i, part := range parts {
		term := d.Quote(part.Column)
		if part.Size > 0 {
			term += ", " + strconv.Itoa(part.Size)
		}
		if part.Transform != "" {
			term = part.Transform + "(" + term + ")"
		}
		terms[i] = d.TextLiteral(term)
	}
	return strings.Join(terms, ", ")
}

// promotes reports whether Iceberg can widen a column without writing its files again. There is no way back.
func promotes(from, to types.Type) bool {
	switch {
	case from.Kind != to.Kind:
		return false
	case from.Kind == types.Decimal:
		return from.Scale == to.Scale && from.Precision < to.Precision
	}
	return (from.Kind == types.Integer || from.Kind == types.Float) && from.Bits > 0 && to.Bits == 0
}
