package sqlserver

import (
	"fmt"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
)

const showGrants = `SELECT permission_name, USER_NAME(grantee_principal_id) AS grantee FROM sys.database_permissions
WHERE class = 1 AND major_id = OBJECT_ID(QUOTENAME({schema}) + N'.' + QUOTENAME({name})) AND minor_id = 0 AND state IN ('G', 'W')`

func addAdministration(d *dialects.Dialect) {
	d.Administration = dialects.StandardAdministration()
	d.ShowGrants, d.Comment = showGrants, comment
}

// comment sets the property MS_Description, which is what tools show. A property holds 7,500 bytes.
func comment(d *dialects.Dialect, c dialects.Comment) string {
	const longest = 1875
	object, minor := "OBJECT_ID("+d.TextLiteral(d.TableName(tree.Table{Name: c.Table}))+")", "0"
	levels := fmt.Sprintf("N'SCHEMA', %s, N'%s', %s", d.TextLiteral(c.Table.Schema), c.Kind(), d.TextLiteral(c.Table.Name))
	if c.Column.Name != "" {
		levels += ", N'COLUMN', " + d.TextLiteral(c.Column.Name)
		minor = fmt.Sprintf("COLUMNPROPERTY(%s, %s, 'ColumnId')", object, d.TextLiteral(c.Column.Name))
	}
	sql := fmt.Sprintf("IF EXISTS (SELECT 1 FROM sys.extended_properties WHERE class = 1 AND major_id = %s AND minor_id = %s AND name = N'MS_Description')\n"+
		"  EXEC sys.sp_dropextendedproperty N'MS_Description', %s", object, minor, levels)
	if c.Text == "" {
		return sql
	}
	return sql + ";\nEXEC sys.sp_addextendedproperty N'MS_Description', " + d.TextLiteral(dialects.Clipped(c.Text, longest)) + ", " + levels
}
