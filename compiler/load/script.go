// Package load writes each target option once, for all engines: it turns a frame and a table into statements.
//
// A load goes through three stages, each a function that appends to a Script:
//
//	admit ─▶ reshape ─▶ write
//	  ├────▶ createTable
//	  └────▶ defineView
//
// admit refuses a table that cannot take the rows. reshape adds, removes, retypes and widens columns through an editor,
// and gives the target as it will be and the incoming rows in its types. write replaces or appends rows or,
// for a keyed option, calls findChanges and then applyChanges.
package load

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// sampleRows is how many offending rows a failure shows.
const sampleRows = 5

// Script collects one dataset's statements.
type Script struct {
	*rel.Fields
	Dialect  *dialects.Dialect
	Mistakes *diag.List
	// Pos is where a statement that cannot be spelled is reported.
	Pos diag.Pos
	// Name tells this dataset's work tables from any other's, and Schema is where they go if they cannot be temporary.
	Name, Schema string

	// Catalog is shared by all the scripts of a dataset.
	Catalog *Catalog

	Statements, Cleanup []plan.Statement
	// Notes tell the user what the statements do to their tables.
	Notes []string
	// Reshaped is true once a table has lost or changed a column, so that views over it may no longer fit.
	Reshaped bool
	// Queries holds every query printed, so that the columns they use can be found.
	Queries []*tree.Query
	// Forbidden holds the plan of each query that must give no rows, by its SQL.
	Forbidden map[string]*rel.Node

	// drops are the statements that drop the temporary tables.
	drops []plan.Statement
	names rel.Names
}

// Add appends a statement, unless the engine needs none.
func (s *Script) Add(statement plan.Statement) {
	if statement.SQL != "" || statement.Feed != nil {
		s.Statements = append(s.Statements, statement)
	}
}

// Branch puts a condition on the statements that a function appends, beside any that they have.
func (s *Script) Branch(condition *plan.Condition, add func()) {
	start := s.Mark()
	add()
	for _, added := range [][]plan.Statement{s.Statements[start.statements:], s.drops[start.drops:]} {
		for i := range added {
			added[i].OnlyIf = added[i].OnlyIf.And(condition)
		}
	}
}

// Mark is a place in a script.
type Mark struct{ statements, drops, cleanup, mistakes int }

// Mark returns the place that the script has reached.
func (s *Script) Mark() Mark {
	return Mark{len(s.Statements), len(s.drops), len(s.Cleanup), len(*s.Mistakes)}
}

// Rewind takes back all that has been appended since a mark.
func (s *Script) Rewind(to Mark) {
	s.Statements, s.drops, s.Cleanup, *s.Mistakes = s.Statements[:to.statements], s.drops[:to.drops], s.Cleanup[:to.cleanup], (*s.Mistakes)[:to.mistakes]
}

// Spelled reports whether the dialect could spell all that has been appended since a mark.
func (s *Script) Spelled(since Mark) bool { return len(*s.Mistakes) == since.mistakes }

// Note tells the user of a change to a table.
func (s *Script) Note(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

// Together appends DDL that leaves a table half changed until all of it has run.
func (s *Script) Together(statements ...plan.Statement) {
	s.Statements = append(s.Statements, Together(s.Dialect, statements)...)
}

// Together returns DDL as the engine must get it. Where DDL commits, a transaction may start again between two statements,
// so these become one.
func Together(d *dialects.Dialect, statements []plan.Statement) []plan.Statement {
	if len(statements) == 0 {
		return nil
	}
	if !d.TransactionalDDL {
		statements[0].Then = statements[1:]
		return statements[:1]
	}
	for i := range statements {
		statements[i].Deferred = false
	}
	return statements
}

// Take returns the statements so far, and starts afresh.
func (s *Script) Take() []plan.Statement {
	taken := append(s.Statements, s.drops...)
	s.Statements, s.drops = nil, nil
	return taken
}

func (s *Script) spelled(sql string, err error) string {
	if err != nil {
		s.Mistakes.Add(s.Pos, "%v", err)
	}
	return sql
}

// Select prints a query.
func (s *Script) Select(query *tree.Query) string {
	s.Queries = append(s.Queries, query)
	return s.spelled(s.Dialect.Select(query))
}

// Insert prints the statement that adds a query's rows to a table.
func (s *Script) Insert(table tree.Table, query *tree.Query) string {
	s.Queries = append(s.Queries, query)
	return s.spelled(s.Dialect.Insert(tree.Insert{Table: table, Query: query}))
}

// merge appends the statements, one or several, by which the engine applies changes.
func (s *Script) merge(purpose string, merge tree.Merge) {
	statements, err := s.Dialect.Apply(merge)
	if err != nil {
		s.Mistakes.Add(s.Pos, "%v", err)
	}
	for _, sql := range statements {
		s.Add(plan.Statement{Purpose: purpose, SQL: sql})
	}
}

func (s *Script) createAs(table tree.Table, scratch bool, query *tree.Query) string {
	s.Queries = append(s.Queries, query)
	return s.spelled(s.Dialect.CreateTableAs(table, scratch, query))
}

// declared gives each column its type outright, so that a table or view is as the compiler says whatever the engine infers.
// A plain copy of a table's column has it already.
func (s *Script) declared(query *tree.Query) *tree.Query {
	declared := *query
	declared.Items = slices.Clone(query.Items)
	for i, item := range declared.Items {
		column, stored := item.Expr, s.Dialect.Stored(item.Expr.Type)
		if column.Op == tree.Read && !column.Type.Restricted {
			column = column.Args[0]
		}
		own := column.Type
		own.Native = ""
		if column.Op != tree.Column || column.Source.Table == nil || own != stored {
			declared.Items[i].Expr = tree.New(tree.Declare, stored, item.Expr)
		}
	}
	return &declared
}

// Define appends DDL, with the statement that takes it back.
func (s *Script) Define(purpose string, table types.TableName, sql string, undo plan.Undo) {
	s.Add(plan.Statement{Kind: plan.Define, Purpose: purpose, Table: table, SQL: sql, Undo: undo})
}

// DropTable returns the statement that drops a table, with no way to undo that.
func (s *Script) DropTable(purpose string, table types.TableName) plan.Statement {
	return plan.Statement{Kind: plan.Define, Purpose: purpose, Table: table, SQL: s.Dialect.Drop(tree.Table{Name: table})}
}

// Read appends a query of one row, whose values go into slots.
func (s *Script) Read(purpose string, query *tree.Query, into ...plan.Slot) {
	s.Add(plan.Statement{Kind: plan.Read, Purpose: purpose, SQL: s.Select(query), Into: into})
}

// Count returns the query that counts a relation's rows.
func Count(rows *rel.Relation) *tree.Query {
	rows = rows.Fork()
	grouping := rows.Grouping()
	count := grouping.Fold("total", tree.CountRows())
	grouping.By()
	return rows.Query(tree.Item{Name: "total", Expr: count})
}

// First returns the query that gives some of a relation's rows.
func First(limit int64, rows *rel.Relation, items ...tree.Item) *tree.Query {
	rows = rows.Fork()
	rows.Sort(nil, &limit, 0)
	return rows.Query(items...)
}

// Forbid appends a query that must give no rows.
func (s *Script) Forbid(purpose, failure string, rows *rel.Relation, items ...tree.Item) {
	sql := s.Sample(rows, items...)
	if s.Forbidden == nil {
		s.Forbidden = map[string]*rel.Node{}
	}
	s.Forbidden[sql] = rows.Output(items...)
	s.Add(plan.Statement{Kind: plan.Forbid, Purpose: purpose, Failure: failure, SQL: sql})
}

// Sample prints the query for as many of a relation's rows as a failure shows.
func (s *Script) Sample(rows *rel.Relation, items ...tree.Item) string {
	return s.Select(First(sampleRows, rows, items...))
}

// ForbidRepeats appends a query for the values of a key that more than one row has.
func (s *Script) ForbidRepeats(purpose, failure string, rows *rel.Relation, key []rel.Column) {
	rows = rows.Fork()
	count := keepRepeats(rows, key)
	shown := &rel.Frame{Relation: rows, Columns: key}
	s.Forbid(purpose, failure, rows, append(shown.Items(), tree.Item{Name: "quern_rows", Expr: count})...)
}

// keepRepeats leaves one row for each value of a key that more than one row has, and returns how many have it.
func keepRepeats(rows *rel.Relation, key []rel.Column) *tree.Expr {
	grouping := rows.Grouping()
	count := grouping.Fold("repeats", tree.CountRows())
	grouping.By(rel.IDs(key)...)
	rows.Filter(tree.Test(tree.Greater, count, tree.Int(1)))
	return count
}

// Pick returns the elements at some positions.
func Pick[T any](all []T, positions []int) []T {
	picked := make([]T, len(positions))
	for i, position := range positions {
		picked[i] = all[position]
	}
	return picked
}

// ScanTable returns the frame of some of a table's columns.
func (s *Script) ScanTable(table tree.Table, alias string, columns []types.Column) *rel.Frame {
	frame := s.ScanFrame(&tree.Source{Table: &table, Alias: alias}, columns)
	frame.Label(cmp.Or(alias, "stored"))
	return frame
}

// Analyze gives a table statistics, if a condition holds or is nil.
func (s *Script) Analyze(table tree.Table, onlyIf *plan.Condition) {
	s.Add(plan.Statement{Purpose: "gather statistics", SQL: s.Dialect.OnTable(s.Dialect.Analyze, table), OnlyIf: onlyIf})
}

// WorthStatistics returns the condition that a slot counts enough new rows for statistics to matter.
func WorthStatistics(rows plan.Slot) *plan.Condition {
	return &plan.Condition{Plus: []plan.Slot{rows}, Margin: 1000, Meaning: "the table is large"}
}

// Delete appends a DELETE of the rows that meet a condition, or of all, counting them into slots.
func (s *Script) Delete(purpose string, table tree.Table, where *tree.Expr, into ...plan.Slot) {
	s.Add(plan.Statement{Purpose: purpose, SQL: s.spelled(s.Dialect.Delete(table, where)), Into: into})
}
