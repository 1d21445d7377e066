package build

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/runner/commit"
	"github.com/quern-dev/quern/runner/execute"
	"github.com/quern-dev/quern/runner/fault"
	"github.com/quern-dev/quern/runner/selection"
	"github.com/quern-dev/quern/runner/warehouse"
)

// round commits datasets side by side, each in a transaction of its own, for as long as all goes well.
// Whatever needs the run to itself waits until the lanes are idle: undoing, reconnecting, trying again, and DDL after a commit.
type round struct {
	space *Space
	// records holds one that each dataset has saved, if it has saved any.
	records map[*spec.Dataset]*plan.Record
	// unfinished holds the transactions that are left for the end.
	unfinished []unfinished
}

// unfinished is a transaction that has committed, or has met a failure.
type unfinished struct {
	*transaction
	failure error
}

// roundFrom returns the datasets for a round that starts at a position. It ends before one that has failed on a lane.
// There is none after a lost connection, whose transitory tables must be built again.
func (s *Space) roundFrom(position int, broken map[*spec.Dataset]bool, failed map[*spec.Dataset]error) (datasets []*spec.Dataset) {
	stale := slices.ContainsFunc(slices.Collect(maps.Values(s.builtOn)), func(session execute.Session) bool { return session != s.link.session })
	if s.config.OpenLanes == nil || s.link.lost || stale {
		return nil
	}
	skipped := maps.Clone(broken)
	for _, dataset := range s.config.Datasets[position:] {
		if _, found := failed[dataset]; found {
			break
		}
		skipped[dataset] = slices.ContainsFunc(s.config.Graph.Upstream(dataset), func(other *spec.Dataset) bool { return skipped[other] })
		if !skipped[dataset] && !selection.Completed(s.report.Outcome(dataset).Status) {
			datasets = append(datasets, dataset)
		}
	}
	return datasets
}

// commitSideBySide runs a round of some datasets, and returns those that have failed. One has no error if it should be tried again alone.
func (s *Space) commitSideBySide(ctx context.Context, datasets []*spec.Dataset) map[*spec.Dataset]error {
	l := &s.link
	r := &round{space: s, records: map[*spec.Dataset]*plan.Record{}}
	l.lanes.run(ctx, dependencies(s.config, l.session.Dialect().Server.Schema, datasets), func(ctx context.Context, lane execute.Session, i int) bool {
		t := newTransaction(l, lane, datasets[i:i+1], leftovers{}, false)
		err := r.try(ctx, t)
		if err != nil {
			r.unfinished = append(r.unfinished, unfinished{t, err})
		} else if slices.ContainsFunc(t.attempt.plans, defers) {
			r.unfinished = slices.Insert(r.unfinished, 0, unfinished{t, nil})
		} else {
			_ = r.conclude(ctx, t, nil) // only a commit in doubt can fail it
		}
		return err == nil
	})
	if err := r.await(context.WithoutCancel(ctx), l.session, datasets); err != nil {
		s.report.Warn("%v", err)
	}
	failures := map[*spec.Dataset]error{}
	for _, left := range r.unfinished {
		if err := r.finish(ctx, left); !selection.Completed(s.report.Outcome(left.datasets[0]).Status) || err != nil {
			failures[left.datasets[0]] = err
		}
	}
	return failures
}

// defers reports whether a plan has DDL that follows the commit. That may wait for a table which another lane is reading.
func defers(p *plan.Dataset) bool {
	var deferred func(plan.Statement) bool
	deferred = func(s plan.Statement) bool { return s.Deferred || slices.ContainsFunc(s.Then, deferred) }
	return slices.ContainsFunc(slices.Concat(p.Landings, p.Statements), deferred)
}

// try makes one attempt, and rolls it back unless it may have committed.
func (r *round) try(ctx context.Context, t *transaction) error {
	upstream := t.link.config.Graph.Upstream(t.datasets[0])
	err := errors.Join(r.await(ctx, t.session, upstream), r.await(ctx, t.link.session, upstream))
	if err == nil {
		err = t.load(ctx)
	}
	if err == nil {
		err = t.commit(ctx)
	}
	if err == nil && len(t.attempt.records.Saved) > 0 {
		r.records[t.datasets[0]] = t.attempt.records.Saved[0]
	} else if err != nil && !errors.As(err, new(commit.LostReply)) {
		t.rollback(ctx)
	}
	return err
}

// await waits until a session sees what some datasets have committed on others, where the engine does not promise that at once.
func (r *round) await(ctx context.Context, session execute.Session, datasets []*spec.Dataset) error {
	for _, dataset := range datasets {
		record := r.records[dataset]
		if record == nil || session.Dialect().ShowDefinition == nil {
			continue
		}
		sql, err := load.State(session.Dialect(), record.Table.Schema).Find(record.ID())
		if err != nil {
			return err
		}
		err = warehouse.AwaitVisible(ctx, "the rows of "+dataset.ID(), func() (bool, error) {
			found, err := session.Query(execute.Alone(ctx), plan.Statement{Kind: plan.Read, SQL: sql})
			return len(found.Rows) > 0 && strings.Contains(found.Rows[0][len(found.Rows[0])-1].Text, record.Commit), err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *round) conclude(ctx context.Context, t *transaction, outcome error) error {
	s, dataset, session := r.space, t.datasets[0], t.link.session
	if err := t.conclude(ctx, outcome); err != nil {
		return err
	}
	t.earlier = s.leftovers
	s.leftovers = t.leftovers()
	if dataset.Transitory {
		s.builtOn[dataset] = session
	}
	return nil
}

// finish settles a transaction once the lanes are idle. A failure that may have come from another lane's work leaves its dataset pending.
func (r *round) finish(ctx context.Context, left unfinished) error {
	t, err := left.transaction, left.failure
	if err == nil || errors.As(err, new(commit.LostReply)) {
		err = r.conclude(ctx, t, err)
		if err == nil {
			return nil
		}
		t.rollback(ctx)
	}
	t.link.planner = nil
	if fault.IsExplained(err) || errors.Is(err, commit.ErrUnknownOutcome) || ctx.Err() != nil {
		return t.fail(ctx, err)
	}
	t.undo(ctx, err)
	t.link.report.Outcome(t.datasets[0]).Status = catalog.Pending
	return nil
}
