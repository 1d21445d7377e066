package snowflake

import (
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
)

func addAdministration(d *dialects.Dialect) {
	d.Administration = dialects.StandardAdministration()
	d.Grant, d.Revoke = "GRANT {privilege} ON {kind} {table} TO ROLE {grantee}", "REVOKE {privilege} ON {kind} {table} FROM ROLE {grantee}"
	d.HidesGrants, d.Comment = true, comment
}

// comment goes by ALTER, since COMMENT ON COLUMN takes only a table's columns.
func comment(d *dialects.Dialect, c dialects.Comment) string {
	head := "ALTER " + c.Kind() + " " + d.TableName(tree.Table{Name: c.Table})
	if c.Column.Name != "" {
		return head + " ALTER COLUMN " + d.Quote(c.Column.Name) + " COMMENT " + d.TextLiteral(c.Text)
	}
	return head + " SET COMMENT = " + d.TextLiteral(c.Text)
}
