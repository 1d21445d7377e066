package script

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/execute"
	"github.com/quern-dev/quern/runner/lock"
	"github.com/quern-dev/quern/runner/state"
)

// recording is an execute.Session that writes statements down. Each writes no row and finds none.
type recording struct {
	warehouse compiler.Warehouse
	dialect   *dialects.Dialect
	out       *output
	// schemas holds copies, which gain the tables that the script creates. Their journals are empty: see recovery.
	schemas map[string]*state.Schema
	ids     int
	// lockStatements may be nil. The statements in free are for the locks that have been taken.
	lockStatements func(lock.Set) lock.Statements
	free           []string
	// planned is a digest of the statements that have been planned for the connection.
	planned string
}

func newRecording(warehouse compiler.Warehouse, out *output, lockStatements func(lock.Set) lock.Statements) *recording {
	return &recording{warehouse: warehouse, dialect: warehouse.Dialect(), out: out, lockStatements: lockStatements, schemas: map[string]*state.Schema{}}
}

func (r *recording) record(statement plan.Statement) { r.out.write(spell(r.dialect, statement)) }

func (r *recording) Dialect() *dialects.Dialect { return r.dialect }
func (r *recording) IsRecording() bool          { return true }

func (r *recording) Exec(_ context.Context, statement plan.Statement) (int64, error) {
	r.record(statement)
	if schema := r.schemas[statement.Table.Schema]; schema != nil && statement.Undo.Creates {
		schema.Exists, schema.Tables = true, append(schema.Tables, types.Table{Name: statement.Table})
	}
	return 0, nil
}

func (r *recording) Query(_ context.Context, statement plan.Statement) (types.Result, error) {
	r.record(statement)
	return types.Result{}, nil
}

// notePlanned makes the later names depend on some statements.
func (r *recording) notePlanned(statements []plan.Statement) {
	for _, statement := range statements {
		r.planned = dialects.Digest(r.planned, statement.SQL)
		r.notePlanned(statement.Then)
	}
}

// NewID gives the same names for the same plans and records, so that scripts can be compared. Otherwise they differ:
// recovery would take the journal's entries for committed if another script had committed under their name.
func (r *recording) NewID() string {
	r.ids++
	commits := state.Commits(slices.Collect(maps.Values(r.schemas)))
	return fmt.Sprintf("script-%06d-%.12s", r.ids, dialects.Digest(append(slices.Sorted(maps.Keys(commits)), r.planned)...))
}

func (r *recording) Schema(_ context.Context, name string) (*state.Schema, error) {
	seen, err := r.warehouse.Schema(name)
	if err != nil {
		return nil, err
	}
	if r.schemas[seen.Name] == nil {
		copied := &state.Schema{Schema: *seen}
		copied.Tables = slices.Clip(copied.Tables)
		r.schemas[seen.Name] = copied
	}
	return r.schemas[seen.Name], nil
}

// ForgetSchemas does nothing, because the warehouse lacks what the script has created.
func (r *recording) ForgetSchemas() {}

func (r *recording) Lock(_ context.Context, locks lock.Set) error {
	return r.take("A run first takes locks that keep other runs from the space and its tables. This script does not.", locks)
}

// take writes the statements for some locks as comments, since a script could not stop when one is refused.
func (r *recording) take(title string, locks lock.Set) error {
	var sent lock.Statements
	if r.lockStatements != nil {
		exact := lock.Set{}
		for name, schema := range locks {
			stored, err := r.warehouse.Schema(schema)
			if err != nil {
				return err
			}
			exact[name] = stored.Name
		}
		sent = r.lockStatements(exact)
	}
	r.out.writeOutside(commented(title, sent.Take))
	r.free = append(sent.Free, r.free...)
	return nil
}

// release writes the statements that free the locks.
func (r *recording) release() {
	if r.free != nil {
		r.out.write(commented("A run now frees its locks.", r.free))
	}
	r.free = nil
}

func (r *recording) Begin(context.Context) error {
	r.out.begin()
	r.record(plan.Statement{SQL: r.dialect.Begin})
	return nil
}

func (r *recording) Commit(context.Context) error {
	r.record(plan.Statement{SQL: r.dialect.Commit})
	r.out.end()
	return nil
}

// Rollback writes nothing, because a run that fails gives no script.
func (r *recording) Rollback(context.Context) error {
	r.out.end()
	return nil
}

// No table is ever in use, because the second session's statements come before the transaction.
func (r *recording) Use(...types.TableName)     {}
func (r *recording) InUse(types.TableName) bool { return false }

func (r *recording) OpenSecond(_ context.Context, locks lock.Set, _ time.Duration) (execute.SecondSession, error) {
	var err error
	if r.lockStatements != nil {
		err = r.take("The second connection has locks of its own.", locks)
	}
	return secondRecording{r.dialect, r.out}, err
}

// secondRecording is an execute.SecondSession that writes statements down outside any transaction.
type secondRecording struct {
	dialect *dialects.Dialect
	out     *output
}

func (s secondRecording) Exec(_ context.Context, statement plan.Statement) (int64, error) {
	s.out.writeOutside(spell(s.dialect, statement))
	return 0, nil
}

func (s secondRecording) Query(_ context.Context, statement plan.Statement) (types.Result, error) {
	s.out.writeOutside(spell(s.dialect, statement))
	return types.Result{}, nil
}

func (s secondRecording) AwaitDefinition(context.Context, types.TableName) error { return nil }
func (s secondRecording) AwaitEntry(context.Context, state.JournalEntry) error   { return nil }
func (s secondRecording) Close() error                                           { return nil }
