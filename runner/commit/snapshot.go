package commit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/execute"
	"github.com/quern-dev/quern/runner/fault"
	"github.com/quern-dev/quern/runner/staging"
	"github.com/quern-dev/quern/runner/state"
	"github.com/quern-dev/quern/runner/warehouse"
)

// snapshot is for engines on which every statement commits. A transaction's changes are staged, where no reader looks.
// To commit is to write into the journal how to publish them. That is then done table by table: at once, or by the next run.
type snapshot struct {
	run     Run
	session execute.Session
	stored  *staging.Catalog
	// reconnected is true once the run has lost a session, whose last statement may not have ended.
	reconnected bool
}

func (p *snapshot) Isolated() bool { return false }

func (p *snapshot) CreateMissing(ctx context.Context, session execute.Session, schemas []string) error {
	return createShared(ctx, session, p.run, schemas, stateTable, journalTable)
}

// IsSettled reports whether no run, dead or alive, is known to have left anything in a run's schemas. It needs no locks.
func IsSettled(ctx context.Context, session execute.Session, run Run) bool {
	p := &snapshot{run: run, session: session}
	schemas, err := ReadSchemas(ctx, session, p.run.Schemas)
	return err == nil && p.staged(schemas) == nil && !slices.ContainsFunc(schemas, func(schema *state.Schema) bool { return len(schema.Journal) > 0 })
}

func (p *snapshot) Prepare(ctx context.Context, session execute.Session) error {
	p.reconnected = p.reconnected || p.session != nil && p.session != session
	p.session, p.stored = session, &staging.Catalog{}
	session.ForgetSchemas()
	if err := p.awaitDeadRuns(ctx); err != nil {
		return err
	}
	if err := p.recover(ctx); err != nil {
		return err
	}
	if p.run.DryRun { // it saves and publishes nothing
		return createShared(ctx, session, p.run, p.run.Schemas)
	}
	return p.CreateMissing(ctx, session, p.run.Schemas)
}

// prefix starts the names of the space's staged tables. Whoever holds the space's lock knows that no one else needs them.
func (p *snapshot) prefix() string {
	return "quern_stage_" + dialects.Digest(p.session.Dialect().Server.Database, p.run.Space, strings.ToLower(p.run.Home))[:8] + "_"
}

// tagged adds a comment by which a later run can find a statement on the server. Any other that writes names a staged table.
func (p *snapshot) tagged(sql string) string {
	if p.session.IsRecording() || sql == "" {
		return sql
	}
	return sql + "\n/* " + p.prefix() + " */"
}

// staged returns the space's staged tables in some schemas.
func (p *snapshot) staged(schemas []*state.Schema) (names []types.TableName) {
	prefix := p.prefix()
	for _, schema := range schemas {
		for _, table := range schema.Tables {
			if strings.HasPrefix(strings.ToLower(table.Name.Name), prefix) {
				names = append(names, table.Name)
			}
		}
	}
	return names
}

// awaitDeadRuns waits for the statements of the space's earlier runs, if those have left anything.
func (p *snapshot) awaitDeadRuns(ctx context.Context) error {
	schemas, err := ReadSchemas(ctx, p.session, p.run.Schemas)
	hasEntries := func(schema *state.Schema) bool {
		return slices.ContainsFunc(schema.Journal, func(e state.JournalEntry) bool { return e.Space == p.run.Space })
	}
	if err != nil || !p.reconnected && p.staged(schemas) == nil && !slices.ContainsFunc(schemas, hasEntries) {
		return err
	}
	return awaitStatements(ctx, p, p.prefix())
}

// recover finishes what dead runs had committed, and removes what they had not.
func (p *snapshot) recover(ctx context.Context) error {
	schemas, err := ReadSchemas(ctx, p.session, p.run.Schemas)
	if err != nil {
		return err
	}
	var left []state.JournalEntry
	for _, schema := range schemas {
		left = append(left, schema.Journal...)
	}
	ours := map[string]bool{}
	for _, e := range left {
		ours[e.Commit] = ours[e.Commit] || e.Space == p.run.Space || p.run.Locks.HasTable(e.Table)
	}
	for _, e := range left {
		if e.Schemas == nil || !ours[e.Commit] {
			continue
		}
		if err := p.resume(ctx, e); err != nil {
			return fmt.Errorf("finishing what an earlier run began to publish: %w", err)
		}
		p.session.ForgetSchemas()
		return p.recover(ctx)
	}
	// Another space's entries may be committed by one in a schema that this run does not write.
	left = slices.DeleteFunc(left, func(e state.JournalEntry) bool { return e.Space != p.run.Space })
	commits := state.Commits(schemas)
	for _, e := range slices.Backward(left) {
		if !commits[e.Commit] {
			if err := p.undoInPlace(ctx, e); err != nil {
				return err
			}
		}
	}
	if err := p.clear(ctx, left); err != nil {
		return err
	}
	if left != nil {
		p.session.ForgetSchemas() // the entries made some tables seem their datasets'
	}
	return p.drop(ctx, p.staged(schemas))
}

// resume finishes the publication that an entry has committed. What becomes of that is no failure of this run's.
func (p *snapshot) resume(ctx context.Context, committing state.JournalEntry) error {
	if prefix := committing.Table.Name; prefix != p.prefix() { // it is another space's
		if err := awaitStatements(ctx, p, prefix); err != nil {
			return err
		}
	}
	pub, err := readPublication(ctx, p, committing)
	if err != nil {
		return err
	}
	err = pub.finish(ctx)
	if pub.settled && err != nil {
		p.run.Warn("an earlier run could not be finished: %v", err)
	} else if err != nil {
		return err
	}
	return pub.complete(ctx)
}

// scratch marks a context as warehouse.WithScratch does. That gives a statement settings of its own, in place of any that the user's have made.
func (p *snapshot) scratch(ctx context.Context) context.Context {
	if p.run.HasHooks {
		return ctx
	}
	return warehouse.WithScratch(ctx)
}

func (p *snapshot) executor() *execute.Executor {
	return execute.New(p.session, p.session.Exec, p.run.Log)
}

// exec sends statements, and each again if it loses to another writer of its table.
func (p *snapshot) exec(ctx context.Context, statements ...plan.Statement) error {
	for _, statement := range statements {
		if _, err := p.execOne(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

func (p *snapshot) execOne(ctx context.Context, statement plan.Statement) (rows int64, err error) {
	statement.SQL = p.tagged(statement.SQL)
	err = retryConflicts(ctx, func() error {
		finish := p.run.Log(statement.Purpose, statement.SQL)
		rows, err = p.session.Exec(ctx, statement)
		finish(rows, err)
		return err
	})
	return rows, execute.Explain(statement, err)
}

func (p *snapshot) query(ctx context.Context, purpose, sql string) ([]types.Row, error) {
	found, err := p.executor().Query(ctx, plan.Statement{Kind: plan.Read, Purpose: purpose, SQL: sql})
	return found.Rows, err
}

func (p *snapshot) write(ctx context.Context, entries ...state.JournalEntry) error {
	inserts, err := state.InsertEntries(p.session.Dialect(), entries)
	if err != nil {
		return err
	}
	return p.exec(execute.Alone(p.scratch(ctx)), inserts...)
}

func (p *snapshot) clear(ctx context.Context, entries []state.JournalEntry) error {
	deletes, err := state.DeleteEntries(p.session.Dialect(), entries)
	if err != nil {
		return err
	}
	return p.exec(execute.Alone(ctx), deletes...)
}

func (p *snapshot) save(ctx context.Context, records state.Changes) error {
	merges, err := records.Merges(p.session.Dialect())
	if err != nil {
		return err
	}
	return p.exec(execute.Alone(ctx), merges...)
}

// undoInPlace takes back a statement that could not be staged. Any other entry has nothing to undo.
func (p *snapshot) undoInPlace(ctx context.Context, e state.JournalEntry) error {
	if e.Undo.SQL == "" {
		return nil
	}
	return unlessRefused(p.exec(ctx, plan.Statement{Purpose: "undo a change to " + e.Table.Name, SQL: e.Undo.SQL}))
}

func (p *snapshot) drop(ctx context.Context, tables []types.TableName) error {
	return p.run.each(ctx, len(tables), func(ctx context.Context, i int) error {
		return p.exec(ctx, plan.Statement{Purpose: "drop a staged table", SQL: p.session.Dialect().Drop(tree.Table{Name: tables[i]})})
	})
}

// NewTransaction has no use for a lane's session, since a statement finds its lane through the context.
func (p *snapshot) NewTransaction(_ execute.Session, name string) Transaction {
	if p.session.IsRecording() {
		return &direct{protocol: p}
	}
	return &stagedTransaction{protocol: p, name: name}
}

func (p *snapshot) SharesTransactions() bool     { return true }
func (p *snapshot) HasLeftovers() bool           { return false }
func (p *snapshot) Finish(context.Context) error { return nil }
func (p *snapshot) Disconnect()                  {}

// stagedTransaction is a transaction that the engine knows nothing of.
type stagedTransaction struct {
	protocol *snapshot
	name     string
	// session is the one that the attempt began on, and area holds its changes.
	session execute.Session
	area    *staging.Area
	// inPlace holds the journal's entries for the statements that could not be staged.
	inPlace []state.JournalEntry
	// publication is nil until the attempt commits.
	publication *publication
}

func (t *stagedTransaction) Begin(context.Context, []types.TableName) error {
	p := t.protocol
	t.session, t.inPlace, t.publication = p.session, nil, nil
	t.area = staging.New(p.session, p.stored, p.prefix()+dialects.Digest(p.session.NewID())[:6]+"_", p.run.Log)
	t.area.Scratch = p.scratch
	return nil
}

func (t *stagedTransaction) Redirect(ctx context.Context, sql string) (string, error) {
	return t.area.Redirect(ctx, sql)
}

func (t *stagedTransaction) Write(ctx context.Context, dataset string, statement plan.Statement) (int64, error) {
	p := t.protocol
	rows, err := t.area.Write(ctx, dataset, statement)
	var unstaged staging.InPlace
	if !errors.As(err, &unstaged) {
		return rows, err
	}
	statement = unstaged.Statement
	if statement.Undo.SQL != "" {
		entry := state.JournalEntry{ID: p.session.NewID(), Dataset: dataset, Table: statement.Table, Space: p.run.Space, Commit: t.name, Undo: statement.Undo}
		t.inPlace = append(t.inPlace, entry)
		if err := p.write(ctx, entry); err != nil {
			return 0, err
		}
	}
	statement.SQL = p.tagged(statement.SQL)
	return p.session.Exec(ctx, statement)
}

// Commit is not stopped by a cancel once the journal has been written.
func (t *stagedTransaction) Commit(ctx context.Context, end End) error {
	for _, statement := range end.Cleanup {
		if _, err := t.area.Write(ctx, "", statement); err != nil {
			return err
		}
	}
	if err := t.area.Check(ctx); err != nil {
		return err
	}
	pub, err := newPublication(ctx, t, end)
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	t.publication = pub
	err = pub.commit(ctx)
	if err == nil {
		t.area.Published()
	} else if !pub.settled {
		return LostReply{err, fault.New(ErrUnknownOutcome, "%v\nSome tables may be published, and whether the run committed cannot be told. "+
			"If it did, the next run of the space first publishes the rest", err)}
	}
	return err
}

// Complete has nothing to do on a new session, whose Prepare has done it.
func (t *stagedTransaction) Complete(ctx context.Context, _ End) error {
	if t.session != t.protocol.session {
		return nil
	}
	if err := t.publication.complete(ctx); err != nil {
		return err
	}
	if err := t.protocol.drop(ctx, t.publication.unpublished(t.area.Made())); err != nil {
		return err
	}
	// The tables that are written in place have no steps, and no version that a record depends on.
	var tables []types.TableName
	for _, e := range t.inPlace {
		tables = append(tables, e.Table)
	}
	now, err := state.ReadSnapshots(ctx, t.protocol.session, t.protocol.run.Log, tables)
	if err != nil {
		return err
	}
	return maintain(ctx, t.protocol, tables, now)
}

// Rollback leaves a publication that is not settled, with all that it needs, to the next Prepare.
func (t *stagedTransaction) Rollback(ctx context.Context) error {
	p := t.protocol
	switch pub := t.publication; {
	case t.session != p.session:
		return nil
	case pub != nil && !pub.settled:
		return ErrUnknownOutcome
	case pub != nil:
		return t.Complete(ctx, End{})
	}
	for _, e := range slices.Backward(t.inPlace) {
		if err := p.undoInPlace(ctx, e); err != nil {
			return err
		}
	}
	if err := p.clear(ctx, t.inPlace); err != nil {
		return err
	}
	return p.drop(ctx, t.area.Made())
}

func (t *stagedTransaction) Restart(context.Context) error { return nil }
func (t *stagedTransaction) Undo(context.Context) error    { return nil }
