package runner

import (
	"context"
	"sync"
	"time"

	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/runner/fault"
	"github.com/quern-dev/quern/runner/report"
	"github.com/quern-dev/quern/runner/selection"
	"github.com/quern-dev/quern/runner/workspace"
)

// Errors that a caller acts on. A project with mistakes gives a diag.List, a held lock warehouse.ErrBusy,
// and an interrupted run its context's error.
var (
	// ErrNotFound means that a name fits no space, dataset, connection or dialect.
	ErrNotFound = fault.ErrNotFound
	// ErrInvalid means that the call itself is wrong, and nothing ran.
	ErrInvalid = fault.ErrInvalid
	// ErrFailed means that a run failed, and its record says why; or that a preview met a value that would fail one.
	ErrFailed = fault.ErrFailed
	// ErrNoCatalog means that a run that must be recorded did not start, because the catalog cannot be written.
	ErrNoCatalog = fault.ErrNoCatalog
	// ErrNotBuilt means that a dataset has no table yet.
	ErrNotBuilt = fault.ErrNotBuilt
	// ErrForbidden means that a reader may not see a dataset.
	ErrForbidden = fault.ErrForbidden
)

// Request says what to run, and how.
type Request struct {
	// Names are spaces and datasets; none means every space. +name adds what it reads, and name+ what reads it.
	Names []string
	// Exclude takes the same names, and leaves their datasets out.
	Exclude []string
	// Changed keeps only the datasets whose definition differs from what was last built, and all that read them.
	Changed bool
	// Failed keeps only the datasets that did not complete in their space's last run.
	Failed bool
	// Jobs is how many spaces, or independent datasets of a space, run side by side. Zero means one.
	Jobs int
	// Wait queues behind another run, instead of failing with warehouse.ErrBusy.
	Wait           bool
	FullRefresh    bool
	KeepTransitory bool
	// PreferChanges refreshes from changes even where comparing every row would be quicker.
	PreferChanges bool
	// DryRun counts the rows that each target would gain, change and lose. It writes nothing, in the catalog either.
	DryRun bool
	// Since makes a sync read from that time. From and To choose processing dates. Each may be zero.
	Since, From, To time.Time

	// Trigger and IdempotencyKey are recorded with each run. A repeated key gives a *catalog.DuplicateError.
	Trigger, IdempotencyKey string
	// MustRecord refuses a run with ErrNoCatalog if its start cannot be recorded. An IdempotencyKey implies it.
	MustRecord bool
	// Observe is told of progress, one event at a time. It may be nil.
	Observe func(Event)
}

// choose returns the datasets that the request runs. Without a workspace it goes by the files alone, and may give more.
func (r Request) choose(ctx context.Context, shared workspace.Shared, w *workspace.Workspace) (*selection.Selection, error) {
	graph, criteria := shared.Outline(), selection.Criteria{Names: r.Names, Exclude: r.Exclude, Failed: r.Failed}
	if w != nil {
		graph = w.Graph(ctx)
	}
	if w != nil && r.Changed {
		criteria.Changed = w.Changed(ctx, graph)
	}
	return shared.Selector().Select(ctx, graph, criteria)
}

func (r Request) compilerOptions(purpose compiler.Purpose, chosen *selection.Selection) compiler.Options {
	return compiler.Options{
		Purpose: purpose, Now: time.Now(), Selected: chosen.Has, FullRefresh: r.FullRefresh, KeepTransitory: r.KeepTransitory,
		PreferChanges: r.PreferChanges, Since: r.Since, From: r.From, To: r.To,
	}
}

// reportOptions returns options whose Observe is never nil, and may be called from several goroutines.
func (r Request) reportOptions(shared workspace.Shared) report.Options {
	var observing sync.Mutex
	observe := func(event Event) {
		if r.Observe != nil {
			observing.Lock()
			defer observing.Unlock()
			r.Observe(event)
		}
	}
	return report.Options{
		Project: shared.Project, Redactor: shared.Redactor, Catalog: shared.Catalog, Observe: observe,
		Trigger: r.Trigger, IdempotencyKey: r.IdempotencyKey, MustRecord: r.MustRecord, DryRun: r.DryRun,
	}
}

// Event is a moment in a run. It holds copies, without their statements.
type Event = report.Event

// EventKind is what happened.
type EventKind = report.EventKind

// The kinds of event.
const (
	// RunWaiting is sent once if a run must queue. RunStarted is sent when it holds its locks and has its id.
	RunWaiting       = report.RunWaiting
	RunStarted       = report.RunStarted
	DatasetStarted   = report.DatasetStarted
	StatementStarted = report.StatementStarted
	// StatementProgressed comes now and then during a long statement, on an engine that tells how far it has got.
	StatementProgressed = report.StatementProgressed
	DatasetFinished     = report.DatasetFinished
	// RunFinished has each dataset's final status, which a rollback may have changed.
	RunFinished = report.RunFinished
	// Warning is a problem that did not fail the run, such as an alert that could not be delivered.
	Warning = report.Warning
)
