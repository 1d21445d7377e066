package postgres

import (
	"fmt"

	"github.com/quern-dev/quern/dialects"
)

// showGrants leaves out a grant whose grantee cannot use the schema, so that it is made again.
const showGrants = `SELECT privilege_type, grantee FROM (
  SELECT g.privilege_type, n.oid AS namespace, CASE WHEN g.grantee = 0 THEN 'public' ELSE pg_get_userbyid(g.grantee) END AS grantee
  ` + relation + `
  CROSS JOIN aclexplode(c.relacl) g
) AS grants WHERE has_schema_privilege(grantee, namespace, 'USAGE')`

func addAdministration(d *dialects.Dialect) {
	d.Administration = dialects.StandardAdministration()
	d.ShowGrants, d.OpenSchema = showGrants, openSchema
}

// openSchema leaves the schema alone if it can, since two runs that grant on one schema at once would conflict.
func openSchema(d *dialects.Dialect, schema, grantee string) string {
	return "DO " + d.TextLiteral(fmt.Sprintf("BEGIN IF NOT has_schema_privilege(%s, %s, 'USAGE') THEN GRANT USAGE ON SCHEMA %s TO %s; END IF; END",
		d.TextLiteral(grantee), d.TextLiteral(schema), d.Quote(schema), d.Quote(grantee)))
}
