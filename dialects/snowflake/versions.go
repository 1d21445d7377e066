package snowflake

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// tokensQuery adds the times of each table's DDL, because the function's value is only promised to rise with DML.
// They also tell two tables apart that one transaction has loaded, and that were then swapped.
// A table that may have a policy gets no token, since the policy can change what a query reads of it.
const tokensQuery = `SELECT asked.n,
  CASE WHEN REGEXP_INSTR(asked.ddl, ` + policyPattern + `) = 0 AND asked.table_schema NOT IN (
{tagged}
  ) THEN CONCAT_WS(':', asked.token, DATE_PART(EPOCH_NANOSECOND, listed.created), DATE_PART(EPOCH_NANOSECOND, listed.last_ddl)) END, listed.row_count
FROM (
{tables}
) AS asked
JOIN {database}information_schema.tables AS listed ON listed.table_schema = asked.table_schema AND listed.table_name = asked.table_name
WHERE listed.table_schema IN ({schemas})`

const tokenRow = "  SELECT %d AS n, %s AS table_schema, %s AS table_name, SYSTEM$LAST_CHANGE_COMMIT_TIME(%[4]s) AS token, GET_DDL('TABLE', %[4]s) AS ddl"

// taggedSchema finds a schema that has a tag, which may be inherited. A tag may carry a masking policy to all of its tables.
const taggedSchema = "SELECT %s AS table_schema FROM TABLE(%sinformation_schema.tag_references(%s, 'SCHEMA'))"

func addVersions(d *dialects.Dialect) {
	d.Tokens, d.QueriesOnlyRead = &dialects.Tokens{Query: tokens, Batch: 500}, true
	d.Functions[tree.RowHash], d.CheapChecksum = rowHash, 100_000
	d.MergeCounts = mergeCounts
}

func tokens(d *dialects.Dialect, tables []types.TableName) string {
	database := ""
	if name := tables[0].Database; name != "" {
		database = d.Quote(name) + "."
	}
	var rows, schemas, tagged []string
	for i, table := range tables {
		schema := textLiteral(cmp.Or(table.Schema, d.Server.Schema))
		rows = append(rows, fmt.Sprintf(tokenRow, i, schema, textLiteral(table.Name), textLiteral(d.TableName(tree.Table{Name: table}))))
		if !slices.Contains(schemas, schema) {
			schemas = append(schemas, schema)
			tagged = append(tagged, fmt.Sprintf(taggedSchema, schema, database, textLiteral(database+d.Quote(cmp.Or(table.Schema, d.Server.Schema)))))
		}
	}
	return dialects.Holes{
		"{tables}", strings.Join(rows, " UNION ALL\n"), "{tagged}", strings.Join(tagged, " UNION ALL\n"),
		"{database}", database, "{schemas}", strings.Join(schemas, ", "),
	}.Fill(tokensQuery)
}

// rowHash moves HASH's signed range up. HASH may heed a collation, and takes neither shapes nor vectors.
func rowHash(e *tree.Expr) *tree.Expr {
	parts := make([]*tree.Expr, len(e.Args))
	for i, value := range e.Args {
		template := "{0}"
		switch name := nativeName(value.Type); {
		case value.Type.Kind == types.Text && value.Type.Collation != "":
			template = "TO_BINARY({0}, 'UTF-8')"
		case name == "GEOGRAPHY", name == "GEOMETRY":
			template = "ST_ASEWKB({0})"
		case name == "VECTOR":
			template = "CAST({0} AS ARRAY)"
		}
		parts[i] = dialects.Fill(value, template, value)
	}
	return dialects.Fill(e, "(HASH({*}) + 9223372036854775808)", parts...)
}

// mergeCounts reads the reply to the MERGE, which has a column only for each kind of action in it.
func mergeCounts(merge tree.Merge, count string) string {
	column := func(action string, present bool) string {
		if !present {
			return "0"
		}
		return `"number of rows ` + action + `"`
	}
	return fmt.Sprintf("SELECT %s, %s, %s, (\n%s\n)\nFROM TABLE(RESULT_SCAN(LAST_QUERY_ID()))",
		column("inserted", merge.Insert != nil), column("updated", merge.Updates != nil), column("deleted", merge.Delete != nil), count)
}
