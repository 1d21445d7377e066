package commit

import (
	"context"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/execute"
)

// transactional sends everything inside one transaction, so a rollback leaves nothing to undo or recover.
type transactional struct{ run Run }

func (p *transactional) Isolated() bool { return true }

func (p *transactional) CreateMissing(ctx context.Context, session execute.Session, schemas []string) error {
	return createShared(ctx, session, p.run, schemas, stateTable)
}

func (p *transactional) Prepare(ctx context.Context, session execute.Session) error {
	session.ForgetSchemas()
	if _, err := ReadSchemas(ctx, session, p.run.Schemas); err != nil || p.run.DryRun {
		return err
	}
	return p.CreateMissing(ctx, session, p.run.Schemas)
}

func (p *transactional) NewTransaction(session execute.Session, _ string) Transaction {
	return &wholeTransaction{run: p.run, session: session}
}

func (p *transactional) SharesTransactions() bool     { return false }
func (p *transactional) HasLeftovers() bool           { return false }
func (p *transactional) Finish(context.Context) error { return nil }
func (p *transactional) Disconnect()                  {}

// wholeTransaction is a transaction that holds the DDL too.
type wholeTransaction struct {
	unredirected
	run     Run
	session execute.Session
	attempt attempt
}

// Begin makes a dry run's schemas inside the transaction, so that they go with the rollback.
func (t *wholeTransaction) Begin(ctx context.Context, tables []types.TableName) error {
	run, session := t.run, t.session
	if err := t.attempt.begin(ctx, session, run.Log, tables); err != nil || !run.DryRun {
		return err
	}
	return create(ctx, session, run.Log, run.Schemas, stateTable)
}

func (t *wholeTransaction) Write(ctx context.Context, _ string, statement plan.Statement) (int64, error) {
	return t.attempt.write(ctx, statement)
}

func (t *wholeTransaction) Commit(ctx context.Context, end End) error {
	if err := t.attempt.run(ctx, end.Cleanup); err != nil {
		return err
	}
	return t.attempt.commit(ctx, end.Records)
}

func (t *wholeTransaction) Rollback(ctx context.Context) error  { return t.attempt.rollback(ctx) }
func (t *wholeTransaction) Complete(context.Context, End) error { return nil }
func (t *wholeTransaction) Restart(context.Context) error       { return nil }
func (t *wholeTransaction) Undo(context.Context) error          { return nil }
