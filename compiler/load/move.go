package load

import (
	"cmp"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects/types"
)

// Move is the renaming of a table or view, or of some of its columns.
type Move struct {
	From, To types.TableName
	View     bool
	// Columns has the new names, by the old ones in lower case.
	Columns map[string]string
	// Declared are the grantees of each privilege that the project itself keeps in place.
	Declared map[string][]string
}

// MoveGrants returns the statements that take grants from old names to new ones, where renaming does not.
// They wait for the commit, by when a view has been made anew. What stayed with an old name would open the next table to have it.
func (c *Catalog) MoveGrants(move *Move) (statements []plan.Statement) {
	d := c.Dialect
	if !d.GrantsStayWithName && !move.View {
		return nil
	}
	from, to := &types.Table{Name: move.From, View: move.View}, &types.Table{Name: move.To, View: move.View}
	add := func(purpose, sql string) {
		statements = append(statements, afterCommit(plan.Statement{Kind: plan.Define, Purpose: purpose, Table: move.To, SQL: sql}))
	}
	for _, row := range c.query("read the grants of "+move.From.String(), d.About(d.ListGrants, move.From)) {
		privilege, grantee, option := strings.ToLower(row[0].Text), row[2].Text, ""
		var old, renamed []string
		if column := row[1]; column.Valid {
			old, renamed = []string{column.Text}, []string{cmp.Or(move.Columns[strings.ToLower(column.Text)], column.Text)}
		}
		if move.From == move.To && slices.Equal(old, renamed) {
			continue
		}
		if row[3].Text == "YES" {
			option = " WITH GRANT OPTION"
		}
		declared := slices.ContainsFunc(move.Declared[privilege], func(name string) bool { return name == grantee || name+"@%" == grantee })
		if !declared || old != nil {
			add("grant "+privilege+" to "+grantee+" under the new name", d.Granting(d.Grant, to, privilege, grantee, renamed...)+option)
		}
		if d.GrantsStayWithName {
			add("revoke "+privilege+" from "+grantee+" under the old name", d.Granting(d.Revoke, from, privilege, grantee, old...))
		}
	}
	return statements
}
