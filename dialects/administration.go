package dialects

import (
	"strings"

	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Administration is how an engine spells grants and comments.
type Administration struct {
	// Grant and Revoke have {privilege}, {kind}, {table} and {grantee}. They are empty where the engine has no users.
	Grant, Revoke string
	// Grantee, if set, spells a user or role that is more than a name.
	Grantee func(d *Dialect, name string) string
	// OpenSchema, if set, returns the statement that lets a grantee into a schema, without which a grant is of no use.
	OpenSchema func(d *Dialect, schema, grantee string) string
	// ShowGrants gives each privilege and grantee of the table or view {name} in schema {schema}, both as literals.
	// With HidesGrants, it may leave out those of other users.
	ShowGrants  string
	HidesGrants bool
	// ListGrants gives what a rename may have to grant again: the privilege, the column or NULL, the grantee, and YES if that may pass it on.
	// GrantsStayWithName is true where a table or a column does not take its grants along to a new name.
	ListGrants         string
	GrantsStayWithName bool
	// Comment returns the statement that sets a comment. It is empty if the engine has none there.
	Comment func(d *Dialect, comment Comment) string
}

// Comment is the comment of a table or view, or of one of its columns. Empty text removes it.
type Comment struct {
	Table types.TableName
	View  bool
	// Column has no name for the table's own comment.
	Column ColumnDefinition
	Text   string
}

// Kind is TABLE or VIEW.
func (c Comment) Kind() string { return kindOf(c.View) }

// StandardAdministration returns what most engines share.
func StandardAdministration() Administration {
	return Administration{
		Grant: "GRANT {privilege} ON {table} TO {grantee}", Revoke: "REVOKE {privilege} ON {table} FROM {grantee}",
		ShowGrants: "SELECT privilege_type, grantee FROM information_schema.table_privileges WHERE table_schema = {schema} AND table_name = {name}",
		Comment:    CommentOn,
	}
}

// CommentOn spells a comment as COMMENT ON.
func CommentOn(d *Dialect, comment Comment) string {
	table, text := d.TableName(tree.Table{Name: comment.Table}), "NULL"
	if comment.Text != "" {
		text = d.TextLiteral(comment.Text)
	}
	if comment.Column.Name != "" {
		return "COMMENT ON COLUMN " + table + "." + d.Quote(comment.Column.Name) + " IS " + text
	}
	return "COMMENT ON " + comment.Kind() + " " + table + " IS " + text
}

// Granting fills Grant or Revoke. The privilege is a keyword, and holds for the whole table unless a column is named.
func (d *Dialect) Granting(template string, table *types.Table, privilege, grantee string, columns ...string) string {
	privilege = strings.ToUpper(privilege)
	for _, column := range columns {
		privilege += " (" + d.Quote(column) + ")"
	}
	spelled := d.Quote(grantee)
	if d.Grantee != nil {
		spelled = d.Grantee(d, grantee)
	}
	return fillNamed(template, "{privilege}", privilege, "{kind}", kindOf(table.View),
		"{table}", d.TableName(tree.Table{Name: table.Name}), "{grantee}", spelled)
}

// Clipped returns as much of a text as has at most some characters.
func Clipped(text string, most int) string {
	runes := []rune(text)
	return string(runes[:min(len(runes), most)])
}
