package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/runner/warehouse"
)

var errUnknownOutcome = errors.New("the connection was lost during the commit, and whether it committed cannot be told; " +
	"the rows are all old or all new, so look at them before running an append again")

// finish saves the state, commits, and clears away what lasts one run.
func (t *transaction) finish() error {
	if err := t.recordVersions(); err != nil {
		return err
	}
	var saved, forgotten []*plan.Record
	cleanup, expired := plan.Leftovers(t.plans)
	cleanup, expired = append(cleanup, t.cleanup...), append(expired, t.expired...)
	for _, p := range t.plans {
		saved, forgotten = append(saved, p.Records...), append(forgotten, p.Forget...)
	}
	dialect := t.connection.dialect
	var closing []plan.Statement
	if t.last {
		if forgotten = append(forgotten, expired...); dialect.TransactionalDDL {
			closing = cleanup
		}
	}
	state, err := load.SaveRecords(dialect, saved, forgotten)
	if err = firstError(err, t.work.execute(append(closing, state...))); err != nil {
		return err
	}
	if err := t.commitOnce(saved); err != nil {
		return err
	}
	t.cleanup, t.expired, t.alerts = cleanup, expired, append(t.alerts, t.escalations...)
	t.afterCommit()
	return nil
}

// commitOnce commits. A cancel no longer stops it, and if the reply is lost, the records show what happened.
func (t *transaction) commitOnce(saved []*plan.Record) error {
	if err := t.ctx.Err(); err != nil {
		return err
	}
	finish := t.work.log("commit", t.connection.dialect.Commit)
	err := t.connection.session.Commit(context.WithoutCancel(t.ctx))
	if finish(0, err); !errors.Is(err, warehouse.ErrDisconnected) || len(saved) == 0 {
		return err
	}
	t.connection.transaction = nil
	known := maps.Clone(t.commits)
	if t.reopen(readGrace) != nil {
		return errUnknownOutcome
	}
	ours := map[string]bool{}
	for _, record := range saved {
		ours[record.ID()] = true
	}
	for _, schema := range t.schemas {
		for _, record := range schema.Records {
			if record.Commit == t.commit {
				return nil
			}
			if ours[record.ID()] && record.Commit != "" && !known[record.Commit] {
				err = errUnknownOutcome // another run has had the locks meanwhile, and has written over the evidence
			}
		}
	}
	return err
}

// afterCommit cannot fail the run: what it leaves undone, the next run does.
func (t *transaction) afterCommit() {
	ctx := context.WithoutCancel(t.ctx)
	var err error
	if t.last && !t.connection.dialect.TransactionalDDL {
		for _, statement := range t.cleanup {
			finish := t.work.log(statement.Purpose, statement.SQL)
			dropped := t.journal.exec(ctx, statement.SQL)
			finish(0, dropped)
			err = firstError(err, dropped)
		}
	}
	if err == nil {
		err = t.journal.settle(ctx, func(entry journalEntry) (bool, bool) { return t.last || !entry.Undo.Scratch, false })
	}
	if err != nil {
		t.warn("the run committed, but the next must finish cleaning up: %v", err)
	}
}

func (t *transaction) rollBack() {
	ctx := context.WithoutCancel(t.ctx)
	finish := t.logger("")("roll back", "ROLLBACK")
	err := t.connection.session.Rollback(ctx)
	if finish(0, err); err != nil {
		// A connection that cannot roll back is gone, and the server then does it.
		t.lost = true
		return
	}
	for _, sql := range t.leftovers {
		_, _ = t.connection.session.Exec(ctx, sql) // most have been dropped already
	}
}

func (t *transaction) undoDefinitions() error {
	return t.journal.settle(context.WithoutCancel(t.ctx), func(entry journalEntry) (bool, bool) { return entry.Commit == t.commit, true })
}

// fail undoes what the rollback did not, and says what became of each dataset.
func (t *transaction) fail(cause error) error {
	unknown := errors.Is(cause, errUnknownOutcome)
	if unknown {
		t.journal.close() // only the records can tell what to undo, so that is left to the next run
	} else if t.lost || errors.Is(cause, warehouse.ErrDisconnected) {
		// Taking the locks again waits for the server to end the old session, and recovers as the next run would.
		if err := t.reopen(readGrace); err != nil {
			t.warn("the next run must finish cleaning up: %v", err)
		}
	} else if err := t.undoDefinitions(); err != nil {
		t.warn("%v", err)
	}
	t.connection.forget()
	explained := transient(cause) || errors.Is(cause, warehouse.ErrStatement) || errors.Is(cause, errBug) || errors.As(cause, new(verdictError))
	if t.ctx.Err() != nil && !unknown {
		cause = context.Cause(t.ctx)
	} else if t.current != nil && !explained {
		cause = t.diagnose(t.current, t.datasets, cause)
	}
	for _, dataset := range t.datasets {
		switch outcome := t.outcomes[dataset]; {
		case dataset == t.current:
			outcome.Status, outcome.Error, outcome.FinishedAt = t.endStatus(), t.redactor.Text(cause.Error()), time.Now()
			t.report(DatasetFinished, dataset)
		case outcome.Status == catalog.Succeeded && unknown:
			outcome.Status, outcome.Error = catalog.Failed, cause.Error()
			t.record(dataset)
		case outcome.Status == catalog.Succeeded:
			outcome.Status, outcome.Inserted, outcome.Updated, outcome.Deleted = catalog.RolledBack, 0, 0, 0
			t.record(dataset)
		}
	}
	if t.current == nil {
		return cause
	}
	return fmt.Errorf("%s: %w", t.current.Name.Value, cause)
}
