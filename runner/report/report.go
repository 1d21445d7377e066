// Package report tells of a run: it writes the catalog's record, sends events to an observer, and delivers alerts.
package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/runner/execute"
	"github.com/quern-dev/quern/runner/fault"
	"github.com/quern-dev/quern/runner/secret"
	"github.com/quern-dev/quern/runner/warehouse"
)

// EventKind is what happened.
type EventKind uint8

// The kinds of event. The package runner exports and describes them.
const (
	RunWaiting EventKind = iota
	RunStarted
	DatasetStarted
	StatementStarted
	DatasetFinished
	RunFinished
	Warning
	StatementProgressed
)

// Event is a moment in a run. It holds copies, without their statements.
type Event struct {
	Kind EventKind
	Run  catalog.Run
	// Dataset is set for the events of a dataset or statement.
	Dataset catalog.Dataset
	// Text is a statement's purpose, or the warning.
	Text string
	// Progress is set for StatementProgressed.
	Progress warehouse.Progress
}

// Options say where runs are reported, and with what.
type Options struct {
	Project  *spec.Project
	Redactor *secret.Redactor
	Catalog  func(ctx context.Context, create bool) (*catalog.Catalog, error)
	// Observe may be nil. Runs that go side by side call it side by side.
	Observe                 func(Event)
	Trigger, IdempotencyKey string
	// MustRecord refuses a run whose start cannot be recorded.
	MustRecord bool
	// DryRun runs are neither recorded nor alerted.
	DryRun bool
}

// Run is the report of one run of one space.
type Run struct {
	// Record is the run as the catalog has it, without its statements.
	Record *catalog.Run

	options  Options
	space    *spec.Space
	datasets []*spec.Dataset
	outcomes map[*spec.Dataset]*catalog.Dataset
	// recorder is nil before Start, for a dry run, and when the catalog cannot be written.
	recorder    *catalog.Recorder
	escalations []Escalation
}

// New returns the report of a run whose datasets are all pending.
func New(options Options, space *spec.Space, datasets []*spec.Dataset) *Run {
	r := &Run{options: options, space: space, datasets: datasets, outcomes: map[*spec.Dataset]*catalog.Dataset{}}
	r.Record = &catalog.Run{
		Space: space.Name, Status: catalog.Running, Environment: options.Project.Environment, Trigger: options.Trigger,
		IdempotencyKey: options.IdempotencyKey, CommitsEach: !space.RollbackOnFailure, Datasets: []*catalog.Dataset{},
	}
	for _, dataset := range datasets {
		r.outcomes[dataset] = &catalog.Dataset{Name: dataset.Name.Value, Status: catalog.Pending}
		r.Record.Datasets = append(r.Record.Datasets, r.outcomes[dataset])
	}
	return r
}

// Start opens the record. A run that holds the space's locks also closes the records of dead ones.
// A catalog that cannot be written costs only the history, unless the options need the record.
func (r *Run) Start(ctx context.Context, locked bool) error {
	r.Record.StartedAt = time.Now()
	if !r.options.DryRun {
		history, err := r.options.Catalog(ctx, true)
		if err == nil {
			r.recorder, err = history.Start(ctx, r.Record)
		}
		if err == nil && locked {
			err = history.FailAbandoned(ctx, r.space.Name, r.Record.Environment, r.Record.ID)
		}
		switch {
		case errors.As(err, new(*catalog.DuplicateError)):
			return err
		case r.recorder == nil && (r.options.MustRecord || r.options.IdempotencyKey != ""):
			return cmp.Or(ctx.Err(), fault.New(fault.ErrNoCatalog, "nothing ran, because the catalog cannot be written: %v", err))
		case err != nil:
			r.warnUnrecorded(err)
		}
	}
	r.emit(Event{Kind: RunStarted})
	return nil
}

func (r *Run) warnUnrecorded(cause error) {
	r.Warn("the catalog cannot be written, so this run may be missing from the history: %v", cause)
}

// Cancelled is closed when someone cancels the run through the catalog. It is nil for a run that has no record there.
func (r *Run) Cancelled() <-chan struct{} {
	if r.recorder == nil {
		return nil
	}
	return r.recorder.Cancelled()
}

// Finish sends the alerts and closes the record. It returns the error to give the caller.
func (r *Run) Finish(ctx context.Context, failure error) error {
	r.Record.Status = catalog.Succeeded
	if failure != nil {
		r.Record.Status, r.Record.Error = statusAfterFailure(ctx), r.options.Redactor.Text(failure.Error())
	}
	r.sendAlerts(context.WithoutCancel(ctx))
	r.close()
	switch {
	case failure == nil:
		return nil
	case r.Record.Status == catalog.Cancelled && errors.Is(failure, context.Canceled):
		return context.Canceled
	}
	return fault.New(fault.ErrFailed, "%s failed: %s", r.space.Name, r.Record.Error)
}

// Skip records that the space did not run, and why.
func (r *Run) Skip(ctx context.Context, reason string) error {
	if err := r.Start(ctx, false); err != nil {
		return err
	}
	r.Record.Status, r.Record.Error = catalog.Cancelled, "not run, because "+reason
	r.close()
	return nil
}

func (r *Run) close() {
	for _, dataset := range r.datasets {
		if outcome := r.outcomes[dataset]; outcome.Status.Active() {
			outcome.Status = catalog.Skipped
			r.Announce(DatasetFinished, dataset)
		}
	}
	r.Record.FinishedAt = time.Now()
	if r.recorder != nil {
		if err := r.recorder.Finish(r.Record.Status, r.Record.Error); err != nil {
			r.warnUnrecorded(err)
		}
		r.recorder = nil
	}
	r.emit(Event{Kind: RunFinished})
}

// statusAfterFailure counts a timeout as a failure, and any other end of the context as a cancel.
func statusAfterFailure(ctx context.Context) catalog.Status {
	if ctx.Err() != nil && !errors.Is(context.Cause(ctx), fault.ErrTimedOut) {
		return catalog.Cancelled
	}
	return catalog.Failed
}

func (r *Run) emit(event Event) {
	if r.options.Observe == nil {
		return
	}
	event.Run = *r.Record
	event.Run.Datasets = nil // copying every dataset for each event would make a large space quadratic
	if event.Kind == RunStarted || event.Kind == RunFinished {
		for _, outcome := range r.Record.Datasets {
			event.Run.Datasets = append(event.Run.Datasets, new(*outcome))
		}
	}
	r.options.Observe(event)
}

// Waiting tells the observer that the run must queue.
func (r *Run) Waiting() { r.emit(Event{Kind: RunWaiting}) }

// Warn tells the observer of a problem that does not fail the run.
func (r *Run) Warn(format string, args ...any) {
	r.emit(Event{Kind: Warning, Text: r.options.Redactor.Text(fmt.Sprintf(format, args...))})
}

// Outcome returns a dataset's part of the record. A change to it is recorded by the next Save or Announce.
func (r *Run) Outcome(dataset *spec.Dataset) *catalog.Dataset { return r.outcomes[dataset] }

// Save records a dataset's outcome.
func (r *Run) Save(dataset *spec.Dataset) {
	if r.recorder != nil {
		r.recorder.Dataset(*r.outcomes[dataset])
	}
}

// Announce records a dataset's outcome, and tells the observer.
func (r *Run) Announce(kind EventKind, dataset *spec.Dataset) {
	r.Save(dataset)
	r.emit(Event{Kind: kind, Dataset: *r.outcomes[dataset]})
}

// Begin announces that a dataset is at work, and returns its outcome, which starts afresh.
func (r *Run) Begin(dataset *spec.Dataset) *catalog.Dataset {
	outcome := r.outcomes[dataset]
	*outcome = catalog.Dataset{Name: outcome.Name, Status: catalog.Running, StartedAt: time.Now()}
	r.Announce(DatasetStarted, dataset)
	return outcome
}

// End announces that a dataset has finished.
func (r *Run) End(dataset *spec.Dataset) {
	r.outcomes[dataset].FinishedAt = time.Now()
	r.Announce(DatasetFinished, dataset)
}

// Fail announces the failure of the dataset that was at work.
func (r *Run) Fail(ctx context.Context, dataset *spec.Dataset, cause error) {
	outcome := r.outcomes[dataset]
	outcome.Status, outcome.Error = statusAfterFailure(ctx), r.options.Redactor.Text(cause.Error())
	r.End(dataset)
}

// CountErrors puts a dataset's record errors and warnings into its outcome.
func (r *Run) CountErrors(dataset *spec.Dataset, x *execute.Executor) {
	outcome := r.outcomes[dataset]
	outcome.Rejected, outcome.Errors, outcome.Samples = x.Count(plan.Rejected), x.Count(plan.RecordErrors), x.Samples(r.options.Redactor)
	for _, warning := range x.Warnings() {
		outcome.Warnings = append(outcome.Warnings, r.options.Redactor.Text(warning))
	}
}

// Complete puts into a dataset's outcome what its statements have done, and how.
func (r *Run) Complete(p *plan.Dataset, x *execute.Executor) {
	way := x.WayTaken(p.Ways)
	outcome := r.outcomes[p.Dataset]
	outcome.Status, outcome.Refresh, outcome.Reason = catalog.Succeeded, string(way.Refresh), r.options.Redactor.Text(way.Reason)
	if way.Refresh == plan.Unchanged {
		outcome.Status = catalog.Unchanged
	}
	outcome.Inserted, outcome.Updated, outcome.Deleted = x.Count(plan.Inserted), x.Count(plan.Updated), x.Count(plan.Deleted, plan.Discarded)
}

// Log logs a statement of the run itself. It is an execute.Log.
func (r *Run) Log(purpose, sql string) func(int64, error) { return r.log("", purpose, sql) }

// DatasetLog returns the log of a dataset's statements, which the observer is told of too.
func (r *Run) DatasetLog(dataset *spec.Dataset) execute.Log {
	return func(purpose, sql string) func(int64, error) {
		r.emit(Event{Kind: StatementStarted, Dataset: *r.outcomes[dataset], Text: purpose})
		return r.log(dataset.Name.Value, purpose, sql)
	}
}

// Watch returns a context whose statements tell the observer how far they have got with a dataset.
func (r *Run) Watch(ctx context.Context, dataset *spec.Dataset) context.Context {
	outcome := *r.outcomes[dataset]
	return warehouse.WithProgress(ctx, func(progress warehouse.Progress) {
		r.emit(Event{Kind: StatementProgressed, Dataset: outcome, Progress: progress})
	})
}

func (r *Run) log(dataset, purpose, sql string) func(int64, error) {
	if r.recorder == nil {
		return execute.NoLog(purpose, sql)
	}
	finish := r.recorder.StartStatement(dataset, purpose, r.options.Redactor.Text(sql))
	return func(rows int64, err error) {
		if err != nil {
			finish(rows, r.options.Redactor.Text(err.Error()))
		} else {
			finish(rows, "")
		}
	}
}
