package commit

import (
	"cmp"
	"context"
	"errors"

	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/execute"
	"github.com/quern-dev/quern/runner/state"
	"github.com/quern-dev/quern/runner/warehouse"
)

// journalled is for engines on which DDL commits. Rows are written in a transaction. DDL runs on a second connection,
// after its undoing has been written to the journal. If the transaction never commits, the DDL is undone:
// at once, or after a kill by the next run that holds the same locks.
type journalled struct {
	run     Run
	session execute.Session
	// journal is nil until the first Prepare.
	journal *journal
	// forDryRun holds the schemas in which a dry run has made a journal, as they were before.
	forDryRun []compiler.Schema
	// schemas are the run's, as Prepare found them. Saved is true once a transaction has saved records.
	schemas []*state.Schema
	saved   bool
}

func (p *journalled) Isolated() bool { return false }

func (p *journalled) CreateMissing(ctx context.Context, session execute.Session, schemas []string) error {
	return createShared(ctx, session, p.run, schemas, stateTable, journalTable)
}

func (p *journalled) Prepare(ctx context.Context, session execute.Session) error {
	if session != p.session {
		p.session, p.journal = session, &journal{run: p.run, first: session}
	}
	schemas, err := p.readAfresh(ctx)
	if err != nil {
		return err
	}
	recovered, err := p.journal.recover(ctx, schemas)
	if err == nil && recovered {
		schemas, err = p.readAfresh(ctx)
	}
	if err != nil {
		return err
	}
	p.schemas = schemas
	if p.run.DryRun {
		return p.createForDryRun(ctx, schemas)
	}
	return p.CreateMissing(ctx, session, p.run.Schemas)
}

func (p *journalled) readAfresh(ctx context.Context) ([]*state.Schema, error) {
	p.session.ForgetSchemas()
	return ReadSchemas(ctx, p.session, p.run.Schemas)
}

// createForDryRun makes the schemas and journals that are missing. A dry run saves no records, so it needs no table for them.
func (p *journalled) createForDryRun(ctx context.Context, schemas []*state.Schema) error {
	for _, schema := range schemas {
		statements := missingFrom(p.session.Dialect(), schema, journalTable)
		if statements == nil {
			continue
		}
		p.forDryRun = append(p.forDryRun, compiler.Schema{Name: schema.Name, Exists: schema.Exists})
		if err := p.journal.exec(ctx, statements...); err != nil {
			return err
		}
	}
	return nil
}

// Finish drops what createForDryRun made, unless a real run has used it since or there is DDL still to undo.
func (p *journalled) Finish(ctx context.Context) error {
	if p.saved && p.session.Dialect().CachesResults && !p.session.IsRecording() {
		_ = p.cacheState(ctx) // the run has committed, and a later look can read the tables
	}
	for _, before := range p.forDryRun {
		p.session.ForgetSchemas()
		now, err := p.session.Schema(ctx, before.Name)
		if err != nil {
			return err
		}
		dialect := p.session.Dialect()
		if !now.Exists || len(now.Journal) > 0 || now.Has(load.State(dialect, now.Name)) {
			continue
		}
		ledger := load.Journal(dialect, now.Name)
		statements := []plan.Statement{{Kind: plan.Define, Purpose: "drop the dry run's journal", SQL: dialect.Drop(ledger.Table)}}
		if !before.Exists && len(now.Tables) == 1 && now.Has(ledger) {
			statements = append(statements, plan.Statement{Kind: plan.Define, Purpose: "drop the dry run's schema", SQL: ledger.DropSchema()})
		}
		if err := p.journal.exec(ctx, statements...); err != nil {
			return err
		}
	}
	return nil
}

// cacheState reads the records and the journals while the engine's compute is running, so that a check need not start it.
func (p *journalled) cacheState(ctx context.Context) error {
	for _, schema := range p.schemas {
		for _, table := range []ownTable{journalTable, stateTable} {
			sql, err := table.in(p.session.Dialect(), schema.Name).Select()
			if err == nil {
				_, err = execute.New(p.session, nil, p.run.Log).Query(ctx, plan.Statement{Kind: plan.Read, Purpose: "leave the state in the result cache", SQL: sql})
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *journalled) NewTransaction(session execute.Session, name string) Transaction {
	return &journalledTransaction{protocol: p, session: session, name: name, sent: map[string]bool{}}
}

func (p *journalled) SharesTransactions() bool { return false }

func (p *journalled) HasLeftovers() bool { return p.journal != nil && len(p.journal.entries) > 0 }

func (p *journalled) Disconnect() {
	if p.journal != nil {
		p.journal.close()
	}
}

// journalledTransaction is a transaction of rows, and the DDL that belongs to it.
type journalledTransaction struct {
	unredirected
	protocol *journalled
	session  execute.Session
	name     string
	attempt  attempt
	// blocked is the DDL that ended the last attempt, and blockedDataset the dataset that it is for.
	blocked        plan.Statement
	blockedDataset string
	// sent holds the DDL that has run between two attempts, in case a later one plans it again.
	sent map[string]bool
}

func (t *journalledTransaction) Begin(ctx context.Context, tables []types.TableName) error {
	return t.attempt.begin(ctx, t.session, t.protocol.run.Log, tables)
}

// Write asks for a restart if DDL would wait for this very transaction. A wait that times out may be such a one too,
// because a transaction can hold a table by way of a view, a trigger or a foreign key.
func (t *journalledTransaction) Write(ctx context.Context, dataset string, statement plan.Statement) (int64, error) {
	if statement.Kind != plan.Define {
		return t.attempt.write(ctx, statement)
	}
	if t.sent[statement.SQL] {
		return 0, nil
	}
	if statement.Deferred || !t.session.InUse(statement.Table) {
		if err := t.protocol.journal.define(ctx, statement, dataset, t.name); !errors.Is(err, warehouse.ErrLockTimeout) {
			return 0, err
		}
	}
	t.blocked, t.blockedDataset = statement, dataset
	return 0, execute.ErrRestart
}

func (t *journalledTransaction) Restart(ctx context.Context) error {
	journal := t.protocol.journal
	err := journal.retryLockTimeouts(ctx, func() error { return journal.define(ctx, t.blocked, t.blockedDataset, t.name) })
	t.sent[t.blocked.SQL] = err == nil
	return execute.Explain(t.blocked, err)
}

func (t *journalledTransaction) Commit(ctx context.Context, end End) error {
	t.protocol.saved = t.protocol.saved || len(end.Records.Saved) > 0
	return t.attempt.commit(ctx, end.Records)
}

// Complete sends the deferred DDL. The entries of tables that last one run stay in the journal until those are dropped.
func (t *journalledTransaction) Complete(ctx context.Context, end End) error {
	journal := t.protocol.journal
	var failure error
	for _, statement := range end.Cleanup {
		failure = cmp.Or(failure, journal.execLogged(ctx, statement))
	}
	if failure != nil {
		return failure
	}
	return journal.settle(ctx, func(e entry) disposition {
		if (e.Undo.Scratch || e.Commit != t.name) && !end.Last {
			return pending
		}
		return committed
	})
}

func (t *journalledTransaction) Rollback(ctx context.Context) error { return t.attempt.rollback(ctx) }

func (t *journalledTransaction) Undo(ctx context.Context) error {
	return t.protocol.journal.settle(ctx, func(e entry) disposition {
		if e.Commit == t.name {
			return abandoned
		}
		return pending
	})
}
