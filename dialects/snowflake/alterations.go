package snowflake

import (
	"strings"

	"github.com/quern-dev/quern/dialects"
)

const viewHead = `SELECT 'CREATE OR REPLACE SECURE VIEW {table} COPY GRANTS AS' AS head
FROM information_schema.views
WHERE table_schema = {schema} AND table_name = {name} AND is_secure = 'YES'`

// protections reads the definition, since POLICY_REFERENCES leaves out the policies that the role may not apply. A tag may carry one.
const protections = `SELECT 'a masking, row access or other policy, or a tag' AS protection
FROM (SELECT GET_DDL('TABLE', '"' || REPLACE({schema}, '"', '""') || '"."' || REPLACE({name}, '"', '""') || '"') AS ddl) AS stored
WHERE REGEXP_INSTR(ddl, ` + policyPattern + `) > 0`

const policyPattern = `'\\b(MASKING|ROW ACCESS|PROJECTION|AGGREGATION|JOIN|PRIVACY) POLICY |WITH TAG [(]'`

// namedGrants is for a view, which is made anew under its new name.
const namedGrants = `SELECT privilege_type, NULL AS column_name, grantee, is_grantable FROM information_schema.table_privileges
WHERE table_schema = {schema} AND table_name = {name} AND privilege_type IN ('SELECT', 'REFERENCES') AND granted_to = 'ROLE'`

// asName spells, in SQL, a column's value as a name.
func asName(column string) string { return `'"' || REPLACE(` + column + `, '"', '""') || '"'` }

// asLiteral spells it as a literal.
func asLiteral(column string) string {
	return `'''' || REPLACE(REPLACE(` + column + `, '\\', '\\\\'), '''', '''''') || ''''`
}

// annotations leaves out the grants of a view that stays one, since COPY GRANTS keeps those.
var annotations = strings.NewReplacer(
	"{object}", "'{kind} ' || "+asName("t.table_schema")+" || '.' || "+asName("t.table_name"),
	"{wanted}", "t.table_schema = {schema} AND t.table_name = {name}",
).Replace(`SELECT NULL AS column_name, 'COMMENT ON ' || {object} || ' IS ' || ` + asLiteral("t.comment") + ` AS restoring
FROM information_schema.tables AS t
WHERE {wanted} AND t.comment IS NOT NULL
UNION ALL
SELECT t.column_name, 'ALTER ' || {object} || ' ALTER COLUMN ' || ` + asName("t.column_name") + ` || ' COMMENT ' || ` + asLiteral("t.comment") + `
FROM information_schema.columns AS t
WHERE {wanted} AND t.comment IS NOT NULL
UNION ALL
SELECT NULL, 'GRANT ' || p.privilege_type || ' ON ' || {object} || ' TO ' || REPLACE(p.granted_to, '_', ' ') || ' ' || ` + asName("p.grantee") + `
  || IFF(p.is_grantable = 'YES', ' WITH GRANT OPTION', '')
FROM information_schema.tables AS t
JOIN information_schema.table_privileges AS p ON p.table_schema = t.table_schema AND p.table_name = t.table_name
WHERE {wanted} AND p.privilege_type IN ('SELECT', 'REFERENCES') AND (t.table_type <> 'VIEW' OR '{kind}' <> 'VIEW')`)

func addAlterations(d *dialects.Dialect) {
	addAdministration(d)
	// A bare new name would move the table to the session's schema.
	d.RenameTable, d.MoveTable = "ALTER {kind} {table} RENAME TO {new}", "ALTER {kind} {table} RENAME TO {new}"
	d.DropTrigger, d.IndexesBlockAlter = "", false
	d.ViewHead, d.Annotations, d.Protections = viewHead, annotations, protections
	d.ShowUnprotectedView = "SELECT CASE WHEN NOT EXISTS (" + protections + ") THEN (" + showView + ") END AS query"
	d.ListViews, d.ListGrants = dialects.StandardListViews, namedGrants
}
