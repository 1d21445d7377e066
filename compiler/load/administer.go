package load

import (
	"maps"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
)

// Grant appends the statements that give a table the grants that it lacks, and take back those that the record has and the project no longer.
// With remade, the table may have lost any. Grants that someone else has made are left alone.
func (s *Script) Grant(table *types.Table, record *plan.Record, wanted spec.Grants, remade bool) {
	d, earlier := s.Dialect, record.Grants
	record.Grants = nil
	if d.Grant == "" || len(wanted)+len(earlier) == 0 {
		return
	}
	present := s.Catalog.query("read the grants of "+table.Name.String(), d.About(d.ShowGrants, table.Name))
	has := func(privilege, grantee string) bool {
		return slices.ContainsFunc(present, func(row types.Row) bool {
			return strings.EqualFold(row[0].Text, privilege) && strings.EqualFold(row[1].Text, grantee)
		})
	}
	// A grant need not wait for a transaction that uses the table, so its statement names only the schema.
	schema, granted := types.TableName{Schema: table.Name.Schema}, map[string][]string{}
	for _, privilege := range slices.Sorted(maps.Keys(wanted)) {
		for _, name := range wanted[privilege] {
			grantee := rel.Unquoted(name)
			if grantee == name {
				grantee = d.Fold(name)
			}
			granted[privilege] = append(granted[privilege], grantee)
			if has(privilege, grantee) && !remade {
				continue
			}
			var undo plan.Undo
			if !has(privilege, grantee) && !slices.Contains(earlier[privilege], grantee) {
				undo.SQL = d.Granting(d.Revoke, table, privilege, grantee)
			}
			s.Define("grant "+privilege+" to "+grantee, schema, d.Granting(d.Grant, table, privilege, grantee), undo)
			if d.OpenSchema != nil {
				s.Define("let "+grantee+" use the schema", schema, d.OpenSchema(d, schema.Schema, grantee), plan.Undo{})
			}
		}
	}
	for _, privilege := range slices.Sorted(maps.Keys(earlier)) {
		for _, grantee := range earlier[privilege] {
			if !slices.Contains(granted[privilege], grantee) && (d.HidesGrants || has(privilege, grantee)) {
				s.defineLater("revoke "+privilege+" from "+grantee, table.Name, d.Granting(d.Revoke, table, privilege, grantee))
			}
		}
	}
	if len(granted) > 0 {
		record.Grants = granted
	}
}

// Comment appends the statements that set the comments which differ from the record's, or with remade all of them.
// The texts are by lower-case column name, and the table's own is under the empty name.
func (s *Script) Comment(table *types.Table, record *plan.Record, texts map[string]string, remade bool) {
	if len(texts) == 0 && record.Comments == nil {
		return
	}
	d, earlier, digests := s.Dialect, record.Comments, map[string]string{}
	for _, column := range slices.Concat([]types.Column{{}}, table.Columns) {
		name := strings.ToLower(column.Name)
		if texts[name] != "" {
			digests[name] = dialects.Digest(texts[name])[:8]
		} else if name != "" && !record.Defines(name) { // it is retired, or about to be dropped
			continue
		}
		if digests[name] != earlier[name] || remade && texts[name] != "" {
			comment := dialects.Comment{Table: table.Name, View: table.View, Column: restated(d, column), Text: texts[name]}
			s.defineLater("comment on "+strings.TrimSuffix(table.Name.Name+"."+column.Name, "."), table.Name, d.Comment(d, comment))
		}
	}
	record.Comments = nil
	if len(digests) > 0 {
		record.Comments = digests
	}
}

// defineLater appends DDL that nothing in the run depends on. Where DDL commits, it waits until the transaction has.
func (s *Script) defineLater(purpose string, table types.TableName, sql string) {
	s.Add(plan.Statement{Kind: plan.Define, Purpose: purpose, Table: table, SQL: sql, Deferred: !s.Dialect.TransactionalDDL})
}

// restated defines a column just as it is.
func restated(d *dialects.Dialect, column types.Column) dialects.ColumnDefinition {
	t := column.Type
	if t.Native == "" {
		return withCollation(d, column, t.Collation)
	} else if t.Collation != "" {
		t.Native += " COLLATE " + t.Collation
	}
	return dialects.ColumnDefinition{Column: column, Definition: t.Native}
}
