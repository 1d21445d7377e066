// Package build runs one space: it takes the locks, and then plans and sends each dataset, in one transaction or in one each.
// It knows neither how the engine commits, which is a commit.Protocol's business, nor where the statements go, which is its Host's.
package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sethvargo/go-retry"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/backoff"
	"github.com/quern-dev/quern/runner/commit"
	"github.com/quern-dev/quern/runner/execute"
	"github.com/quern-dev/quern/runner/fault"
	"github.com/quern-dev/quern/runner/lock"
	"github.com/quern-dev/quern/runner/report"
	"github.com/quern-dev/quern/runner/selection"
	"github.com/quern-dev/quern/runner/warehouse"
	"github.com/quern-dev/quern/runner/workspace"
)

// Host is what a space runs on: the warehouse, or a script that records the run.
type Host interface {
	// Connect opens the session of the space's connection.
	Connect(ctx context.Context) (execute.Session, error)
	// Disconnect closes all that is open. It fails only if locks outlive a session.
	Disconnect() error
	// Prepare is called under the locks, before the protocol's own Prepare.
	Prepare(ctx context.Context) error
	// NewPlanner returns a planner that has not seen the attempts which were rolled back.
	NewPlanner() Planner
	// BeforeRetry is called before a failed run is tried again.
	BeforeRetry()
	// Diagnose looks for a better explanation of a dataset's failure than its cause, once some datasets have been rolled back.
	Diagnose(ctx context.Context, failed *spec.Dataset, undone []*spec.Dataset, cause error) error
}

// Planner gives each dataset's statements when the run reaches it. It is a workspace.Compiler.
type Planner interface {
	Plan(ctx context.Context, dataset *spec.Dataset, tx workspace.Transaction) (*plan.Dataset, error)
	Remake(ctx context.Context, view *spec.Dataset, tx workspace.Transaction) (*plan.Dataset, error)
	// Mistakes explains a compiler.ErrMistaken.
	Mistakes() diag.List
}

// Config says what to run, and how.
type Config struct {
	Space *spec.Space
	// Datasets are in order. For a dry run they may be of several spaces on one connection.
	Datasets []*spec.Dataset
	Graph    *compiler.Graph
	// Tables holds the tables that each dataset reads and writes, as validating found them.
	Tables map[*spec.Dataset][]types.TableName
	// DryRun puts all the datasets in one transaction, and rolls that back.
	DryRun bool
	// Retries is how often to try again after a failure. Timeout, if set, limits each try.
	Retries int
	Timeout time.Duration
	// LockTimeout and Creating are those of a commit.Run.
	LockTimeout time.Duration
	Creating    *sync.Mutex
	// OpenLanes, if set, opens up to so many more sessions, for datasets to run side by side. It gives at least two, or none.
	OpenLanes func(ctx context.Context, most int) (sessions []execute.Session, closeAll func())
	// Acknowledge, if set, is given the plans of each transaction that has committed, to empty the key logs on other connections.
	Acknowledge func(context.Context, []*plan.Dataset) error
}

func (c Config) commitsEach() bool { return !c.Space.RollbackOnFailure && !c.DryRun }

func (c Config) hasHooks() bool {
	return slices.ContainsFunc(c.Datasets, func(dataset *spec.Dataset) bool { return dataset.Space.Before != nil || dataset.Space.After != nil })
}

func (c Config) tablesOf(datasets []*spec.Dataset) (tables []types.TableName) {
	for _, dataset := range datasets {
		tables = append(tables, c.Tables[dataset]...)
	}
	return tables
}

// Space is one run of one space. Call Lock, Run and Close in that order.
type Space struct {
	config Config
	report *report.Run
	link   link
	// lockFailure is why Lock failed. It is the outcome of the first try, which a retry may mend.
	lockFailure error
	// builtOn holds the session on which each transitory dataset was committed.
	builtOn map[*spec.Dataset]execute.Session
	// leftovers is what the committed transactions have left for the last.
	leftovers leftovers
}

// New returns a run that has not connected yet.
func New(config Config, host Host, report *report.Run) *Space {
	return &Space{
		config: config, report: report, builtOn: map[*spec.Dataset]execute.Session{},
		link: link{config: config, host: host, report: report, commits: map[string]bool{}},
	}
}

// Lock connects, and takes the locks of the space and of every table that it writes.
func (s *Space) Lock(ctx context.Context, wait lock.Wait) error {
	s.lockFailure = s.link.connect(ctx, wait)
	return s.lockFailure
}

// Run runs the datasets, and again after a failure as often as the config allows. What has committed is not repeated.
func (s *Space) Run(ctx context.Context) error {
	err := s.tryWithRetries(ctx)
	if left := s.cleanUp(context.WithoutCancel(ctx)); left != nil {
		s.report.Warn("the next run must finish cleaning up: %v", left)
	}
	if err == nil {
		return fault.Wrap("the datasets have committed, but then", sendOutside(ctx, &s.link, hooksOf(&s.link, s.config.Space).Behind))
	}
	return err
}

// Close disconnects, and warns if the locks outlive that.
func (s *Space) Close() {
	if err := s.link.disconnect(); err != nil {
		s.report.Warn("%v", err)
	}
}

func (s *Space) tryWithRetries(ctx context.Context) error {
	var failure error
	pauses := retry.WithMaxRetries(uint64(s.config.Retries), retry.WithCappedDuration(time.Minute, retry.NewExponential(time.Second)))
	announced := func(n uint64) (time.Duration, bool) {
		pause, stop := pauses(n)
		if !stop {
			s.report.Warn("trying again in %s, after: %v", pause, failure)
		}
		return pause, stop
	}
	retryable := func(err error) bool { return !errors.Is(err, commit.ErrUnknownOutcome) }
	err := backoff.While(ctx, announced, retryable, func() error {
		if failure == nil {
			failure = s.lockFailure
		} else {
			failure = s.getReadyAgain(ctx)
		}
		if failure == nil {
			failure = s.try(ctx)
		}
		return failure
	})
	if err != nil && err == ctx.Err() { //nolint:errorlint // the bare error is that of a pause
		return context.Cause(ctx)
	}
	return err
}

func (s *Space) getReadyAgain(ctx context.Context) error {
	s.link.host.BeforeRetry()
	if s.link.lost {
		return s.link.reconnect(ctx)
	}
	return nil
}

func (s *Space) try(ctx context.Context) (err error) {
	defer fault.Recover(&err)
	if timeout := s.config.Timeout; timeout > 0 {
		limited, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("%w of %s", fault.ErrTimedOut, timeout))
		defer cancel()
		ctx = limited
	}
	if err := s.link.prepare(ctx); err != nil {
		s.link.lost = errors.Is(err, warehouse.ErrDisconnected)
		return err
	}
	if err := sendOutside(ctx, &s.link, hooksOf(&s.link, s.config.Space).Ahead); err != nil {
		return err
	}
	if s.config.commitsEach() {
		return s.commitEach(ctx)
	}
	return s.transact(ctx, s.config.Datasets, true)
}

// transact runs some datasets to a commit or a rollback. The last transaction also drops the tables that last one run.
func (s *Space) transact(ctx context.Context, datasets []*spec.Dataset, last bool) error {
	t := newTransaction(&s.link, s.link.session, datasets, s.leftovers, last)
	err := t.run(ctx)
	if err == nil {
		s.leftovers = t.leftovers()
	}
	return err
}

// commitEach gives each dataset that is still to do a transaction of its own, and skips those that read a failed one.
func (s *Space) commitEach(ctx context.Context) error {
	var failures []error
	broken := map[*spec.Dataset]bool{}
	beside := map[*spec.Dataset]error{} // how each has failed on a lane
	for i, dataset := range s.config.Datasets {
		if round := s.roundFrom(i, broken, beside); ctx.Err() == nil && len(round) > 1 && s.link.lanes.open(ctx, s.config, len(round)) {
			maps.Copy(beside, s.commitSideBySide(ctx, round))
		}
		outcome := s.report.Outcome(dataset)
		if selection.Completed(outcome.Status) {
			continue
		}
		readsBroken := slices.ContainsFunc(s.config.Graph.Upstream(dataset), func(other *spec.Dataset) bool { return broken[other] })
		if beside[dataset] != nil {
			broken[dataset], failures = true, append(failures, beside[dataset])
		} else if s.link.lost || ctx.Err() != nil || readsBroken {
			broken[dataset], outcome.Status = true, catalog.Pending
		} else if err := s.commitOne(ctx, dataset); err != nil {
			broken[dataset], failures = true, append(failures, err)
		}
	}
	if failures == nil && len(broken) > 0 {
		return cmp.Or(context.Cause(ctx), warehouse.ErrDisconnected)
	}
	return errors.Join(failures...)
}

// commitOne first builds again the transitory tables that date from a lost connection: a server's crash empties them,
// and another run may have held the locks since.
func (s *Space) commitOne(ctx context.Context, dataset *spec.Dataset) error {
	graph := s.config.Graph
	stale := func(other *spec.Dataset) bool { return s.builtOn[other] != nil && s.builtOn[other] != s.link.session }
	for _, other := range graph.Upstream(dataset) {
		if !stale(other) {
			continue
		}
		if len(graph.Targets(other, "")) > 1 {
			return fmt.Errorf("%s: %w, and with it the rows of %s, which cannot run twice because it writes other tables too",
				dataset.Name.Value, warehouse.ErrDisconnected, other.Name.Value)
		}
		if err := s.commitOne(ctx, other); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(graph.Upstream(dataset), stale) {
		return fmt.Errorf("%s: %w again", dataset.Name.Value, warehouse.ErrDisconnected)
	}
	session := s.link.session
	err := s.transact(ctx, []*spec.Dataset{dataset}, false)
	if err == nil && dataset.Transitory {
		s.builtOn[dataset] = session
	}
	return err
}

// cleanUp drops what the datasets that committed one by one have left, and lets the protocol finish.
func (s *Space) cleanUp(ctx context.Context) error {
	if s.link.lost {
		return nil
	}
	if s.config.commitsEach() && (s.leftovers.cleanup != nil || s.link.protocol.HasLeftovers()) {
		if err := s.transact(ctx, nil, true); err != nil {
			return err
		}
	}
	return s.link.protocol.Finish(ctx)
}
