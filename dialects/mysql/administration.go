package mysql

import (
	"strings"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
)

// showGrants gives each grantee as user@host and, if that is any host, as the user alone.
const showGrants = `SELECT privilege_type, IF(bare, TRIM(TRAILING '@' FROM TRIM(TRAILING '@%' FROM REPLACE(grantee, '''', ''))), REPLACE(grantee, '''', '')) AS grantee
FROM information_schema.table_privileges CROSS JOIN (SELECT TRUE AS bare UNION ALL SELECT FALSE) AS forms
WHERE table_schema = {schema} AND table_name = {name}`

// listGrants gives each grantee as user@host or, for a role on MariaDB, without a host.
const listGrants = `SELECT privilege_type, column_name,
  TRIM(TRAILING '@' FROM REPLACE(SUBSTRING(grantee, 2, CHAR_LENGTH(grantee) - 2), '''@''', '@')) AS grantee, is_grantable
FROM (
  SELECT privilege_type, NULL AS column_name, grantee, is_grantable FROM information_schema.table_privileges
  WHERE table_schema = {schema} AND table_name = {name}
  UNION ALL
  SELECT privilege_type, column_name, grantee, is_grantable FROM information_schema.column_privileges
  WHERE table_schema = {schema} AND table_name = {name}
) AS granted`

func (f flavour) addAdministration(d *dialects.Dialect) {
	d.Administration = dialects.StandardAdministration()
	d.ListGrants, d.GrantsStayWithName = listGrants, true
	d.ShowGrants, d.HidesGrants, d.Grantee, d.Comment = showGrants, true, grantee, comment
	if f.mariaDB { // or a misspelled name would become a user with no password
		d.Grant = "SET STATEMENT sql_mode = 'NO_AUTO_CREATE_USER' FOR " + d.Grant
	}
}

func grantee(d *dialects.Dialect, name string) string {
	if at := strings.LastIndexByte(name, '@'); at >= 0 {
		return d.TextLiteral(name[:at]) + "@" + d.TextLiteral(name[at+1:])
	}
	return d.TextLiteral(name)
}

// comment restates a column. The last of its comments counts, and a CHECK must follow that.
func comment(d *dialects.Dialect, c dialects.Comment) string {
	const longestOfTable, longestOfColumn = 2048, 1024
	table := tree.Table{Name: c.Table}
	switch {
	case c.View:
		return ""
	case c.Column.Name == "":
		return "ALTER TABLE " + d.TableName(table) + " COMMENT = " + d.TextLiteral(commentText(c.Text, longestOfTable))
	}
	others, check := c.Column.Attributes, ""
	if at := strings.LastIndex(others, "CHECK ("); at >= 0 && strings.HasSuffix(others, ")") {
		others, check = others[:at], " "+others[at:]
	}
	c.Column.Attributes = strings.TrimSpace(others) + " COMMENT " + d.TextLiteral(commentText(c.Text, longestOfColumn)) + check
	return d.OnColumn(d.AlterType, table, c.Column)
}

// commentText replaces the characters, such as emoji, that the server's own tables cannot hold.
func commentText(text string, most int) string {
	return strings.Map(func(r rune) rune {
		if r > 0xFFFF {
			return '?'
		}
		return r
	}, dialects.Clipped(text, most))
}
