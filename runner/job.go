package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/build"
	"github.com/quern-dev/quern/runner/connect"
	"github.com/quern-dev/quern/runner/deliver"
	"github.com/quern-dev/quern/runner/execute"
	"github.com/quern-dev/quern/runner/fault"
	"github.com/quern-dev/quern/runner/keylogs"
	"github.com/quern-dev/quern/runner/lock"
	"github.com/quern-dev/quern/runner/report"
	"github.com/quern-dev/quern/runner/selection"
	"github.com/quern-dev/quern/runner/warehouse"
	"github.com/quern-dev/quern/runner/workspace"
)

// waitForEmbedded is how long a run waits for another process to let go of an embedded database, when not asked to queue.
var waitForEmbedded = lock.Wait{Limit: 2 * time.Second}

// job is one request, which may run several spaces.
type job struct {
	request   Request
	chosen    *selection.Selection
	options   compiler.Options
	reporting report.Options
	// workspace validates the job. Its connections stay open to the end, so that no other process takes an embedded database between two spaces.
	workspace *workspace.Workspace
	// waiting tells the observer, once, that validating must queue.
	waiting func()
	// schemas spares the first space a second read of an embedded database that has not changed since it was validated.
	schemas connect.SchemaCache
	// tables holds the tables that each dataset reads and writes, as validating found them.
	tables map[*spec.Dataset][]types.TableName
	// keyLogs holds those that each dataset asks for, likewise.
	keyLogs map[*spec.Dataset][]plan.KeyLog
	// tracked holds those that a run may find unchanged.
	tracked map[*spec.Dataset]bool
	// mistakes holds those that validating found in each dataset.
	mistakes map[*spec.Dataset]diag.List
	// slots has an element for each space at work, and for each lane that one has beyond its first.
	slots chan struct{}
}

func newJob(shared workspace.Shared, request Request, chosen *selection.Selection) *job {
	j := &job{
		request: request, chosen: chosen, reporting: request.reportOptions(shared), slots: make(chan struct{}, max(request.Jobs, 1)),
		tables: map[*spec.Dataset][]types.TableName{}, keyLogs: map[*spec.Dataset][]plan.KeyLog{}, tracked: map[*spec.Dataset]bool{},
	}
	j.waiting = sync.OnceFunc(func() { j.reporting.Observe(Event{Kind: RunWaiting}) })
	options := j.connectOptions(j.waiting, chosen.Connections()...)
	if len(chosen.Spaces) > 0 {
		options.Tag = runTag(chosen.Spaces[0])
	}
	j.workspace = workspace.New(shared, options)
	return j
}

func runTag(space *spec.Space) string { return "quern run " + space.Name }

func (j *job) connectOptions(waiting func(), writes ...string) connect.Options {
	return connect.Options{Writes: writes, Wait: j.wait(waitForEmbedded, waiting), DryRun: j.request.DryRun, Reuse: connect.Reuse{Cache: &j.schemas}}
}

// wait is how long to wait for another run: for ever if asked to queue.
func (j *job) wait(otherwise lock.Wait, waiting func()) lock.Wait {
	if j.request.Wait {
		return lock.Wait{Limit: lock.Forever, Notify: waiting}
	}
	return otherwise
}

// runSpaces runs each space once those that it reads, and any earlier one that writes the same table, have ended.
func (j *job) runSpaces(ctx context.Context) ([]*catalog.Run, error) {
	spaces, idle := j.chosen.Spaces, j.findIdle(ctx)
	runs, errs, ended := make([]*catalog.Run, len(spaces)), make([]error, len(spaces)), make([]chan struct{}, len(spaces))
	for i := range ended {
		ended[i] = make(chan struct{})
	}
	for i, after := range j.predecessors() {
		go func() {
			defer close(ended[i])
			defer fault.Recover(&errs[i])
			for _, earlier := range after {
				<-ended[earlier]
			}
			space := spaces[i]
			for _, needed := range j.chosen.Needs[space] {
				at := slices.Index(spaces, needed)
				<-ended[at]
				if errs[at] != nil && !hasCommitted(runs[at]) {
					runs[i], errs[i] = j.skip(ctx, space, needed, errs[at])
					return
				}
			}
			j.slots <- struct{}{}
			defer func() { <-j.slots }()
			switch {
			case ctx.Err() != nil:
				errs[i] = ctx.Err()
			case i < len(idle):
				runs[i], errs[i] = j.reportIdle(ctx, space, idle[i])
			default:
				runs[i], errs[i] = j.runSpace(ctx, j.chosen.Datasets[space], i == len(idle)) // the first has waited for nothing
			}
		}()
	}
	for _, done := range ended {
		<-done
	}
	return slices.DeleteFunc(runs, func(run *catalog.Run) bool { return run == nil }), mostSerious(errs)
}

// hasCommitted reports whether a run has left all its tables ready to be read, as it has if only an export failed.
func hasCommitted(run *catalog.Run) bool {
	return run != nil && !slices.ContainsFunc(run.Datasets, func(d *catalog.Dataset) bool { return !selection.Completed(d.Status) })
}

// predecessors gives, for each space, the positions of the earlier ones that must end first although it does not read them.
func (j *job) predecessors() [][]int {
	after := make([][]int, len(j.chosen.Spaces))
	writer := map[types.TableName]int{}
	for i, space := range j.chosen.Spaces {
		if j.request.Jobs <= 1 && i > 0 {
			after[i] = append(after[i], i-1)
		}
		for _, dataset := range j.chosen.Datasets[space] {
			for _, table := range j.workspace.Shared.Outline().Targets(dataset, "") {
				if earlier, written := writer[table]; written && earlier != i {
					after[i] = append(after[i], earlier)
				}
				writer[table] = i
			}
		}
	}
	return after
}

// mostSerious returns the error that should decide the exit status: an interruption, then a failure, then a held lock.
func mostSerious(errs []error) error {
	for _, class := range []error{context.Canceled, ErrFailed} {
		if i := slices.IndexFunc(errs, func(err error) bool { return errors.Is(err, class) }); i >= 0 {
			return errs[i]
		}
	}
	return cmp.Or(errs...)
}

// skip records that a space did not run, because one that it reads has failed. The caller hears of that first failure.
func (j *job) skip(ctx context.Context, space, needed *spec.Space, cause error) (*catalog.Run, error) {
	if !errors.Is(cause, ErrFailed) {
		return nil, cause
	}
	run := report.New(j.reporting, space, j.chosen.Datasets[space])
	if err := run.Skip(ctx, "it reads "+needed.Name+", which did not succeed"); err != nil {
		return nil, err
	}
	return run.Record, cause
}

// runSpace runs some datasets under the settings of the first one's space. With takeOver, it uses the connection that validated them.
// A run that could not get its locks, or that repeats a key, has no record.
func (j *job) runSpace(ctx context.Context, datasets []*spec.Dataset, takeOver bool) (*catalog.Run, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	space, shared := datasets[0].Space, j.workspace.Shared
	run := report.New(j.reporting, space, datasets)
	var w *workspace.Workspace
	waiting := sync.OnceFunc(func() {
		j.workspace.ForgetAnswers() // the run ahead may change them
		if c := w.Connections.Opened(space.Connection.Value); c != nil {
			c.ForgetEarlierReads()
		}
		run.Waiting()
	})
	w = j.workspace.Fork(j.connectOptions(waiting, space.Connection.Value))
	w.Connections.SetTag(runTag(space))
	if takeOver {
		w.Connections.TakeOver(j.workspace.Connections, space.Connection.Value, j.changedSchemas(ctx, datasets))
	}
	config := build.Config{
		Space: space, Datasets: datasets, Graph: w.Graph(ctx), Tables: j.tables, DryRun: j.request.DryRun,
		Timeout: space.Timeout, LockTimeout: shared.Project.LockTimeout, Creating: shared.Creating,
		Acknowledge: func(ctx context.Context, plans []*plan.Dataset) error { return keylogs.Acknowledge(ctx, w, plans) },
	}
	if !j.request.DryRun {
		config.Retries = space.Retries
	}
	if !j.request.DryRun && j.request.Jobs > 1 {
		config.OpenLanes = func(ctx context.Context, most int) ([]execute.Session, func()) { return j.openLanes(ctx, space, most) }
	}
	options := j.options
	if !j.request.DryRun {
		options.Run = &compiler.Run{}
	}
	building := build.New(config, &liveHost{workspace: w, config: config, options: options, keyLogs: j.keyLogs, log: run.Log}, run)
	defer building.Close()

	err := building.Lock(ctx, j.wait(lock.ForKilledRun, waiting))
	if errors.Is(err, warehouse.ErrBusy) || ctx.Err() != nil {
		return nil, fmt.Errorf("%s: %w", space.Name, cmp.Or(ctx.Err(), err))
	}
	if err := run.Start(ctx, err == nil); err != nil {
		return nil, err
	}
	if options.Run != nil {
		options.Run.ID, options.Run.LockedAt = run.Record.ID, run.Record.StartedAt
	}
	if cancelled := run.Cancelled(); cancelled != nil {
		w.Connections.SetTag(fmt.Sprintf("quern run %d %s", run.Record.ID, space.Name))
		go func() {
			select {
			case <-cancelled:
				cancel(fault.New(context.Canceled, "cancelled on request"))
			case <-ctx.Done():
			}
		}()
	}
	err = building.Run(ctx)
	if !j.request.DryRun {
		err = errors.Join(err, deliver.Exports(ctx, w, run, datasets))
	}
	// The record is finished while the locks are held, so that the next run does not take it for a dead one's.
	return run.Record, run.Finish(ctx, err)
}

// changedSchemas returns the test for the schemas that a run of some datasets may change.
func (j *job) changedSchemas(ctx context.Context, datasets []*spec.Dataset) func(schema string) bool {
	c := j.workspace.Connections.Opened(datasets[0].Space.Connection.Value)
	if c == nil {
		return func(string) bool { return true }
	}
	_, written := build.Locks(j.workspace.Graph(ctx), datasets, c.Dialect.Server.Schema)
	return func(schema string) bool {
		return slices.ContainsFunc(written, func(other string) bool { return strings.EqualFold(other, schema) })
	}
}
