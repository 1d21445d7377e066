package changes

import (
	"slices"

	"github.com/quern-dev/quern/compiler/capture"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects/types"
)

// The first dataset that needs a table's version reads those that the later ones are likely to need, in the same statement.

// queriesPerStatement bounds the queries that are sent as one.
const queriesPerStatement = 250

// untouchedTables returns those of the transaction's tables that exist, and that it has not written.
func (s *session) untouchedTables() (tables []*types.Table) {
	seen := map[types.TableName]bool{s.Target.Name: s.Target.Existing == nil} // a new table is in the model before it is made
	for _, name := range s.snapshot.Tables {
		if table := s.Connection.Table(name); table != nil && !seen[table.Name] && !s.snapshot.IsWritten(table.Name) {
			seen[table.Name], tables = true, append(tables, table)
		}
	}
	return tables
}

// askNumbered returns the rows of a query whose first column numbers them from 0, in that order and without it.
// A row that is missing is empty. The result is nil after an error.
func (s *session) askNumbered(purpose, sql string, table types.TableName, count int) []types.Row {
	found := s.askAll(purpose, sql, table)
	if s.Err != nil {
		return nil
	}
	rows := slices.Repeat([]types.Row{{}}, count)
	for _, row := range found {
		rows[row[0].Int()] = row[1:]
	}
	return rows
}

// scanAhead reads a table's version by a method that scans it, along with those of the other tables that are sealed so.
// It leaves out the large ones, unless no source has changed: a dataset that has work to do may not ask about its own table.
func scanAhead(s *session, method plan.Method, wanted *types.Table) {
	tables, atRest := []*types.Table{wanted}, sourcesAtRest(s)
	for _, table := range s.untouchedTables() {
		writer := s.writerOf(table)
		if table.Name == wanted.Name || writer == nil || writer.Edition.Seal.Method != method {
			continue
		}
		if atRest || writer.Edition.Seal.Rows < s.Dialect.CheapChecksum {
			tables = append(tables, table)
		}
	}
	askTogether(s, "see whether someone else has changed the tables", tables, func(table *types.Table) string { return s.versionQuery(method, table) })
}

// readGuardsAhead reads the token of a table's guard, along with those of the transaction's other guarded tables in its schema.
func readGuardsAhead(s *session, wanted *types.Table) {
	names, queries := []types.TableName{wanted.Name}, []string{s.versionQuery(plan.ByGuard, wanted)}
	for _, table := range s.untouchedTables() {
		if table.Name == wanted.Name || table.Name.Schema != wanted.Name.Schema || !slices.ContainsFunc(table.Triggers, capture.IsGuard) {
			continue
		}
		if sql := s.versionQuery(plan.ByGuard, table); s.snapshot.Answer(table.Name, sql) == nil {
			names, queries = append(names, table.Name), append(queries, sql)
		}
	}
	for i, row := range s.askNumbered("see whether someone else has changed the tables", capture.GuardTokens(s.Dialect, names), wanted.Name, len(names)) {
		s.snapshot.Remember(names[i], queries[i], row)
	}
}

// readViewsAhead reads the query of a view, along with those of the transaction's other views that Quern has made.
func readViewsAhead(s *session, wanted *types.Table) {
	others := slices.DeleteFunc(s.untouchedTables(), func(table *types.Table) bool {
		return !table.View || table.Name == wanted.Name || s.ViewOwner(table.Name) == nil
	})
	askTogether(s, "read the queries of the views", append([]*types.Table{wanted}, others...), func(view *types.Table) string { return viewQuery(s, view) })
}

// askTogether leaves in the snapshot the answer to a query of one row about each of some tables. An empty query is not asked.
func askTogether(s *session, purpose string, tables []*types.Table, query func(*types.Table) string) {
	var names []types.TableName
	var queries []string
	for _, table := range tables {
		if sql := query(table); sql != "" && s.snapshot.Answer(table.Name, sql) == nil {
			names, queries = append(names, table.Name), append(queries, sql)
		}
	}
	for start := 0; start < len(queries); start += queriesPerStatement {
		batch := queries[start:min(start+queriesPerStatement, len(queries))]
		for i, row := range s.askNumbered(purpose, s.Dialect.Numbered(batch), names[0], len(batch)) {
			s.snapshot.Remember(names[start+i], batch[i], row)
		}
	}
}

// sourcesAtRest reports whether every token that the transaction's datasets last saw on their sources still holds.
func sourcesAtRest(s *session) bool {
	tables, byName := s.untouchedTables(), map[string]*types.Table{}
	for _, table := range tables {
		byName[table.Name.String()] = table
	}
	for _, table := range tables {
		writer := s.writerOf(table)
		if writer == nil {
			continue
		}
		for name, cursor := range writer.Cursors {
			if source := byName[name]; source != nil && cursor.Version.Method == plan.ByToken && !s.version(plan.ByToken, source).Is(cursor.Version) {
				return false
			}
		}
	}
	return true
}
