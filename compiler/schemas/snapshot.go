package schemas

import "github.com/quern-dev/quern/dialects/types"

// Snapshot is what has been learnt of the tables' versions inside one transaction.
type Snapshot struct {
	// Name is the transaction's, which no other has.
	Name string
	// Tables are those that its datasets are expected to read or write.
	Tables []types.TableName
	// answers holds the row of each query about a table.
	answers map[types.TableName]map[string]types.Row
	// sealed holds the tables that the transaction has loaded, and that are as their records say.
	sealed map[types.TableName]bool
	// written holds the tables that it has loaded in any way. With wroteAny, it may have written others too.
	written  map[types.TableName]bool
	wroteAny bool
}

// NewSnapshot returns a snapshot of which nothing is known.
func NewSnapshot(name string, tables []types.TableName) *Snapshot {
	return &Snapshot{
		Name: name, Tables: tables,
		answers: map[types.TableName]map[string]types.Row{}, sealed: map[types.TableName]bool{}, written: map[types.TableName]bool{},
	}
}

// Answer returns the row that a query about a table has given since that was last written, or nil.
func (s *Snapshot) Answer(table types.TableName, sql string) types.Row { return s.answers[table][sql] }

// Remember keeps such a row.
func (s *Snapshot) Remember(table types.TableName, sql string, row types.Row) {
	if s.answers[table] == nil {
		s.answers[table] = map[string]types.Row{}
	}
	s.answers[table][sql] = row
}

// Once returns the answer to a query about a table. It calls ask unless that has given one since the table was last written.
func (s *Snapshot) Once(table types.TableName, sql string, ask func() types.Row) types.Row {
	if s.Answer(table, sql) == nil {
		s.Remember(table, sql, ask())
	}
	return s.Answer(table, sql)
}

// Forget notes that some tables have been written.
func (s *Snapshot) Forget(tables ...types.TableName) {
	for _, table := range tables {
		delete(s.answers, table)
		delete(s.sealed, table)
		s.written[table] = true
	}
}

// ForgetAll notes that any table may have been written.
func (s *Snapshot) ForgetAll() {
	clear(s.answers)
	clear(s.sealed)
	s.wroteAny = true
}

// IsWritten reports whether the transaction may have written a table.
func (s *Snapshot) IsWritten(table types.TableName) bool { return s.wroteAny || s.written[table] }

// Seal notes that a table is as its record says.
func (s *Snapshot) Seal(table types.TableName) { s.sealed[table] = true }

// IsSealed reports whether that has been noted since the table was last written. Outside a run there is no snapshot.
func (s *Snapshot) IsSealed(table types.TableName) bool { return s != nil && s.sealed[table] }

// HasWritten reports whether the transaction has loaded any table.
func (s *Snapshot) HasWritten() bool { return len(s.written) > 0 }
