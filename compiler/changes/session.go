package changes

import (
	"fmt"

	"github.com/quern-dev/quern/compiler/capture"
	"github.com/quern-dev/quern/compiler/graph"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/schemas"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/unit"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// session is a dataset's place in a run's transaction, where versions can be read.
type session struct {
	*unit.Unit
	script   *load.Script
	snapshot *schemas.Snapshot
}

func (s *session) inRun() bool { return s.snapshot != nil && s.Options.InRun && s.CanAsk() }

// recordOf returns what a dataset's last run has recorded of its own table.
func (s *session) recordOf(dataset *spec.Dataset) *plan.Record {
	target, err := s.Connection.Target(s.Graph.Resolve(graph.OwnTable(dataset), s.Connection.Home()), dataset)
	if err != nil {
		s.Abort(err)
	}
	return target.Record
}

// askAll returns the rows of a query about a table. There are none after an error.
func (s *session) askAll(purpose, sql string, table types.TableName) []types.Row {
	if !s.CanAsk() {
		return nil
	}
	result, err := s.Connection.Ask(purpose, sql, []types.TableName{table})
	if err != nil {
		s.Abort(err)
	}
	return result.Rows
}

// ask returns the first of those, or nil.
func (s *session) ask(purpose, sql string, table types.TableName) types.Row {
	if rows := s.askAll(purpose, sql, table); len(rows) > 0 {
		return rows[0]
	}
	return nil
}

// askOnce is ask for a query that other datasets may have sent.
func (s *session) askOnce(purpose, sql string, table types.TableName) types.Row {
	return s.snapshot.Once(table, sql, func() types.Row { return s.ask(purpose, sql, table) })
}

// count counts some rows of a table once for all its readers. It is 0 after an error.
func (s *session) count(purpose string, rows *rel.Frame, table types.TableName) int64 {
	return countIn(s.askOnce(purpose, s.script.Select(load.Count(rows.Relation)), table))
}

func countIn(row types.Row) int64 {
	if row == nil {
		return 0
	}
	return row[0].Int()
}

func (s *session) countRows(table *types.Table) int64 {
	return s.count("count the rows of "+table.Name.Name, s.scan(table.Name, nil), table.Name)
}

func (s *session) countUpTo(limit int64, table *types.Table) int64 {
	if s.Dialect.CountsQuickly {
		return min(s.countRows(table), limit)
	}
	rows := s.scan(table.Name, nil)
	rows.Sort(nil, &limit, 0)
	return s.count("see how large "+table.Name.Name+" is", rows, table.Name)
}

func (s *session) scan(table types.TableName, columns []types.Column) *rel.Frame {
	return s.script.ScanTable(tree.Table{Name: table}, "", columns)
}

// scanMethod returns how a table's version can be read from its rows. It is empty if it cannot.
func (s *session) scanMethod(table *types.Table) plan.Method {
	switch {
	case s.Dialect.HasRowVersions() && versioned(table):
		return plan.ByWriters
	case s.Dialect.Has(tree.RowHash) && table.Plain:
		return plan.ByChecksum
	}
	return ""
}

// versionQuery returns the query whose row parseVersion reads. It is empty if the table has no version by the method.
func (s *session) versionQuery(method plan.Method, table *types.Table) string {
	switch {
	case method == plan.ByGuard:
		if guard := capture.NewGuard(s.Dialect, table.Name); guard != nil && s.Connection.Table(guard.Edits) != nil {
			return "SELECT " + guard.Token()
		}
	case method != s.scanMethod(table):
	case method == plan.ByWriters:
		return s.Dialect.VersionOf(table.Name, 0)
	case method == plan.ByChecksum:
		return s.script.Select(checksumOf(s.scan(table.Name, table.Columns)).Select())
	}
	return ""
}

// version reads a whole table's.
func (s *session) version(method plan.Method, table *types.Table) plan.Version {
	if method == plan.ByToken {
		version := parseVersion(method, tokenOf(s, table))
		version.Storage = layoutOf(s.Dialect, table)
		return version
	}
	sql := s.versionQuery(method, table)
	if sql == "" {
		return plan.Version{}
	}
	if s.hasToken(table) && s.snapshot.Answer(table.Name, sql) == nil {
		tokenOf(s, table) // only a token that was read before the rows can stand for them
		scanAhead(s, method, table)
	}
	if method == plan.ByGuard && s.Dialect.Triggers.Guards != nil && s.snapshot.Answer(table.Name, sql) == nil {
		readGuardsAhead(s, table)
	}
	return parseVersion(method, s.askOnce("see whether someone else has changed "+table.Name.Name, sql, table.Name))
}

// versionCells is how many of a row's cells parseVersion reads for each method.
var versionCells = map[plan.Method]int{plan.ByWriters: 3, plan.ByChecksum: 2, plan.ByGuard: 1, plan.ByTriggers: 1}

// parseVersion is zero for a row that is missing or starts with NULL.
func parseVersion(method plan.Method, row types.Row) plan.Version {
	switch {
	case len(row) == 0 || !row[0].Valid:
		return plan.Version{}
	case method == plan.ByWriters:
		return plan.Version{Method: method, Rows: row[0].Int(), Digest: row[0].Text + ":" + row[1].Text, Storage: row[2].Text}
	case method == plan.ByToken:
		return plan.TokenVersion(row[0], row[1])
	case method == plan.ByChecksum:
		return addToChecksum(plan.Version{}, 1, row)
	}
	return plan.Version{Method: method, Digest: dialects.Digest(row[0].Text)}
}

// awaited is the slots that a statement reads a row into.
type awaited []plan.Slot

func await(name string, cells int) awaited {
	slots := make(awaited, cells)
	for i := range slots {
		slots[i] = plan.Slot(fmt.Sprint(name, " ", i))
	}
	return slots
}

func (a awaited) row(slots plan.Slots) types.Row {
	row := make(types.Row, len(a))
	for i, slot := range a {
		row[i] = slots(slot)
	}
	return row
}

// workTable is a table that lasts as long as the dataset's statements.
type workTable struct {
	table   tree.Table
	columns []types.Column
}

// store puts a frame's rows into a work table.
func (s *session) store(purpose, role string, rows *rel.Frame) workTable {
	table := s.script.WorkTable(role)
	return workTable{table, s.script.Keep(purpose, table, rows.Select())}
}

func (s *session) open(work workTable) *rel.Frame {
	return s.script.ScanTable(work.table, "", work.columns)
}

// insert appends the statement that adds a frame's rows to a table with columns of the same names.
func (s *session) insert(purpose string, table tree.Table, rows *rel.Frame, into ...plan.Slot) {
	s.script.Add(plan.Statement{Purpose: purpose, SQL: s.script.Insert(table, rows.Select()), Into: into})
}

// positionsOf returns where some columns are among others.
func positionsOf(some, all []types.Column) []int {
	positions := make([]int, len(some))
	for i, column := range some {
		positions[i] = load.FindColumn(all, column.Name)
	}
	return positions
}
