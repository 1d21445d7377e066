package changes

import (
	"slices"

	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// tokens follows a table by the engine's own token. That shows whether it has changed, and not how.
// A token is read before the rows are, so a change between the two only costs the next run a comparison.
type tokens struct {
	*session
	table *types.Table
	// columns are those that are read.
	columns []types.Column
}

func (t tokens) since(last plan.Cursor) answer {
	now := t.version(plan.ByToken, t.table)
	if now.Storage != "" && t.lacksLastColumn() {
		now.Storage += " empty"
	}
	if now.Method == "" {
		found := unknown("%s has been written by this run, or has no version", t.table.Name.Name)
		found.now.Version.Storage = now.Storage
		return found
	}
	return hasChanged(t.table, last, plan.Cursor{Version: now}, "and nothing shows which of its rows")
}

// lacksLastColumn reports whether the last column is one that a token does not cover, such as an array, and has no values.
// A column that has been dropped and added again is the last, and has none.
func (t tokens) lacksLastColumn() bool {
	last := t.table.Columns[len(t.table.Columns)-1]
	if last.Type.Kind != types.Other || load.FindColumn(t.columns, last.Name) < 0 {
		return false
	}
	rows := t.scan(t.table.Name, []types.Column{last})
	rows.Filter(tree.Negated(tree.Test(tree.IsNull, rows.Ref(rows.Columns[0].ID))))
	rows.Sort(nil, new(int64(1)), 0)
	return t.count("look for a value in the last column of "+t.table.Name.Name, rows, t.table.Name) == 0
}

// layoutOf returns the Storage of a table's token. Where a token is a snapshot, renaming a column leaves it as it was.
func layoutOf(d *dialects.Dialect, table *types.Table) string {
	if d.Publishing == nil || plan.IsOwnName(table.Name.Name) {
		return ""
	}
	return dialects.Digest(types.ColumnNames(table.Columns)...)
}

// confirmToken fails with plan.ErrOvertaken if a table no longer has a version.
func confirmToken(s *session, table types.TableName, version plan.Version) error {
	rows := s.askNumbered("see whether "+table.Name+" has changed meanwhile", s.Dialect.Tokens.Query(s.Dialect, []types.TableName{table}), table, 1)
	if s.Err == nil && parseVersion(plan.ByToken, rows[0]).Digest != version.Digest {
		return plan.ErrOvertaken
	}
	return s.Err
}

// hasToken reports whether the engine keeps a token for a table.
func (s *session) hasToken(table *types.Table) bool { return s.Dialect.Tokens != nil && table.Plain }

// tokenKey stands for a table's token among a snapshot's answers.
const tokenKey = "token"

// tokenOf returns the row that parseVersion reads. It is nil once the transaction has written the table,
// since a token shows only what has been committed.
func tokenOf(s *session, table *types.Table) types.Row {
	if !s.hasToken(table) || s.snapshot.IsWritten(table.Name) {
		return nil
	}
	if s.snapshot.Answer(table.Name, tokenKey) == nil {
		readTokens(s, table.Name)
	}
	return s.snapshot.Answer(table.Name, tokenKey)
}

// readTokens reads a table's token, and with it those of the transaction's other tables in the same database.
// Those of the helper tables are needed only once some dataset has work to do.
func readTokens(s *session, wanted types.TableName) {
	names, tables := []types.TableName{wanted}, s.untouchedTables()
	if plan.IsHelper(wanted) {
		tables = append(tables, sealedHelpers(s, tables)...)
	}
	for _, table := range tables {
		name := table.Name
		if name != wanted && name.Database == wanted.Database && s.hasToken(table) && s.snapshot.Answer(name, tokenKey) == nil {
			names = append(names, name)
		}
	}
	for batch := range slices.Chunk(names, s.Dialect.Tokens.Batch) {
		rows := s.askNumbered("read the versions of the tables", s.Dialect.Tokens.Query(s.Dialect, batch), wanted, len(batch))
		for i, row := range rows {
			s.snapshot.Remember(batch[i], tokenKey, row)
		}
	}
}
