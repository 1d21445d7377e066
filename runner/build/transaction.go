package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sethvargo/go-retry"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/runner/backoff"
	"github.com/quern-dev/quern/runner/commit"
	"github.com/quern-dev/quern/runner/execute"
	"github.com/quern-dev/quern/runner/fault"
	"github.com/quern-dev/quern/runner/warehouse"
)

// deadlockTries is how often a transaction is tried when the server keeps choosing it as a victim.
const deadlockTries = 4

// leftovers is the statements that drop the tables which last one run, and the records that go with them.
type leftovers struct {
	cleanup []plan.Statement
	expired []*plan.Record
}

// transaction is some datasets that commit together: a whole space, or without rollback_on_failure one dataset.
type transaction struct {
	link *link
	// session is the link's own, or a lane's.
	session  execute.Session
	datasets []*spec.Dataset
	// name is written into the records, so that they show whether it committed.
	name    string
	changes commit.Transaction
	// earlier is what the transactions before it have left, and last is true if it must clear all that away.
	earlier leftovers
	last    bool
	// notes holds what earlier attempts said of each dataset, since the DDL that they tell of may have stayed.
	notes   map[*spec.Dataset][]string
	attempt *attempt
}

func newTransaction(l *link, session execute.Session, datasets []*spec.Dataset, earlier leftovers, last bool) *transaction {
	name := l.session.NewID()
	l.commits[name] = true
	return &transaction{
		link: l, session: session, datasets: datasets, name: name, changes: l.protocol.NewTransaction(session, name), earlier: earlier, last: last,
		notes: map[*spec.Dataset][]string{}, attempt: &attempt{},
	}
}

// run tries the transaction until it commits or fails for good.
func (t *transaction) run(ctx context.Context) error {
	waits := retry.WithMaxRetries(deadlockTries-1, retry.NewExponential(150*time.Millisecond))
	err := backoff.While(ctx, waits, mayPassLater, func() error { return t.tryWithRestarts(ctx) })
	if err != nil {
		return t.fail(ctx, err)
	}
	return nil
}

func mayPassLater(err error) bool {
	return errors.Is(err, warehouse.ErrDeadlock) || errors.Is(err, plan.ErrOvertaken)
}

// tryWithRestarts starts again as often as the protocol asks. Each time it has got one statement further.
func (t *transaction) tryWithRestarts(ctx context.Context) error {
	for {
		err := t.try(ctx)
		if err == nil {
			return nil
		}
		t.link.planner = nil
		t.link.session.ForgetSchemas()
		if !errors.Is(err, execute.ErrRestart) {
			return err
		}
		if err := t.changes.Restart(ctx); err != nil {
			return err
		}
	}
}

// try makes one attempt, which ends in a commit or a rollback.
func (t *transaction) try(ctx context.Context) error {
	err := t.load(ctx)
	dryRun := t.link.config.DryRun
	if err == nil && !dryRun {
		err = t.conclude(ctx, t.commit(ctx))
		if err == nil {
			return nil
		}
	}
	t.rollback(ctx)
	if err == nil {
		return t.changes.Undo(context.WithoutCancel(ctx))
	}
	return err
}

func (t *transaction) rollback(ctx context.Context) {
	if t.changes.Rollback(context.WithoutCancel(ctx)) != nil {
		t.link.lost = true // a connection that cannot roll back is gone, and the server then does it
	}
}

func (t *transaction) load(ctx context.Context) (err error) {
	defer fault.Recover(&err)
	if t.link.planner == nil {
		t.link.planner = t.link.host.NewPlanner()
	}
	t.attempt = newAttempt(t)
	if err := t.changes.Begin(ctx, t.attempt.snapshot.Tables); err != nil {
		return err
	}
	l := t.link
	if l.protocol.SharesTransactions() && l.lanes.open(ctx, l.config, len(t.datasets)) && len(t.datasets) > 1 {
		return t.attempt.loadSideBySide(ctx, &l.lanes, dependencies(l.config, l.session.Dialect().Server.Schema, t.datasets))
	}
	return t.attempt.loadAll(ctx)
}

// leftovers returns what this transaction and those before it have left, the latest first.
func (t *transaction) leftovers() leftovers {
	cleanup, expired := plan.Leftovers(t.attempt.plans)
	return leftovers{append(cleanup, t.earlier.cleanup...), append(expired, t.earlier.expired...)}
}

func (t *transaction) end() commit.End {
	end := commit.End{Records: t.attempt.records, Last: t.last}
	for _, p := range t.attempt.plans {
		end.Watches = append(end.Watches, p.Watches...)
	}
	if t.last {
		left := t.leftovers()
		end.Cleanup, end.Records.Forgotten = left.cleanup, append(end.Records.Forgotten, left.expired...)
	}
	return end
}

func (t *transaction) commit(ctx context.Context) (err error) {
	defer fault.Recover(&err)
	return t.changes.Commit(ctx, t.end())
}

// conclude takes the outcome of the commit. It settles one that is in doubt, and does what follows a success.
func (t *transaction) conclude(ctx context.Context, outcome error) (err error) {
	defer fault.Recover(&err)
	end, err := t.end(), outcome
	var lost commit.LostReply
	if errors.As(err, &lost) && len(end.Records.Saved) > 0 {
		committed, doubt := t.link.committed(ctx, t.name, end.Records.Saved)
		if doubt != nil {
			return cmp.Or(lost.Doubt, doubt)
		} else if committed {
			err = nil
		}
	}
	if err != nil {
		return err
	}
	t.link.report.Escalate(t.attempt.escalations...)
	if err := t.changes.Complete(context.WithoutCancel(ctx), end); err != nil {
		t.link.report.Warn("the run committed, but the next must finish cleaning up: %v", err)
	}
	if acknowledge := t.link.config.Acknowledge; acknowledge != nil {
		if err := acknowledge(ctx, t.attempt.plans); err != nil {
			t.link.report.Warn("the run committed, but could not empty a key log, so the next reads the same rows again: %v", err)
		}
	}
	return nil
}

// fail undoes what the rollback did not, and says what became of each dataset.
func (t *transaction) fail(ctx context.Context, cause error) error {
	unknown := errors.Is(cause, commit.ErrUnknownOutcome)
	t.undo(ctx, cause)
	current := t.attempt.current
	explained := fault.IsTransient(cause) || fault.IsExplained(cause) || errors.Is(cause, warehouse.ErrStatement) || errors.Is(cause, fault.ErrBug)
	if ctx.Err() != nil && !unknown {
		cause = context.Cause(ctx)
	} else if current != nil && !explained {
		cause = t.link.host.Diagnose(ctx, current, t.datasets, cause)
	}
	run := t.link.report
	for _, dataset := range t.datasets {
		switch outcome := run.Outcome(dataset); {
		case dataset == current:
			run.Fail(ctx, dataset, cause)
		case outcome.Status == catalog.Succeeded && unknown:
			outcome.Status, outcome.Error, outcome.Refresh, outcome.Reason = catalog.Failed, cause.Error(), "", ""
			run.Save(dataset)
		case outcome.Status == catalog.Succeeded:
			outcome.Status, outcome.Inserted, outcome.Updated, outcome.Deleted = catalog.RolledBack, 0, 0, 0
			outcome.Refresh, outcome.Reason = "", ""
			run.Save(dataset)
		}
	}
	if current == nil {
		return cause
	}
	return fmt.Errorf("%s: %w", current.Name.Value, cause)
}

func (t *transaction) undo(ctx context.Context, cause error) {
	switch {
	case errors.Is(cause, commit.ErrUnknownOutcome):
		t.link.protocol.Disconnect() // only the records can tell what to undo, so that is left to the next run
	case t.link.lost || errors.Is(cause, warehouse.ErrDisconnected):
		if err := t.link.reconnect(ctx); err != nil {
			t.link.report.Warn("the next run must finish cleaning up: %v", err)
		}
	default:
		if err := t.changes.Undo(context.WithoutCancel(ctx)); err != nil {
			t.link.report.Warn("%v", err)
		}
	}
	t.link.session.ForgetSchemas()
}
