// Package runner follows plans: it connects, locks, opens transactions, sends statements, rolls back and keeps the log.
// The command line, the API and the scheduler all come in through a Runner.
//
//	Run ─▶ validate everything ─▶ each space: lock, recover ─▶ each transaction: plan and send each dataset ─▶ commit ─▶ alerts
//
// This package checks a request and decides which spaces run when. Its folders do the rest:
//
//	selection  which datasets, in which order       inspect  check, preview, describe, sql and rows
//	build      one space: transactions and retries  script   a run on a session that only records
//	commit     each way to commit and to recover    lock     which locks, and each way to hold them
//	execute    sending a plan's statements          state    records and journals
//	keylogs    the triggers that sources ask for    report   the catalog, events and alerts
//	ingest     files, URLs and other connections    push     rows that clients post
//	review     unit tests and diffs
//	workspace  what the compiler asks of the world  connect  connections and their schemas
package runner

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/runner/connect"
	"github.com/quern-dev/quern/runner/fault"
	"github.com/quern-dev/quern/runner/secret"
	"github.com/quern-dev/quern/runner/workspace"
)

// Engine ties an engine's driver to its dialect.
type Engine = connect.Engine

// Runner is the one way into a loaded project. It is safe for concurrent use, holds no connection between calls,
// and returns no error that holds a secret.
type Runner struct {
	Project *spec.Project
	// SchemaAge is how long calls that only look may reuse a read of a schema, while no run finishes. Set it before any call.
	SchemaAge time.Duration

	mistakes diag.List
	engines  []Engine
	redactor *secret.Redactor
	// outline is the graph as far as it is known without connecting.
	outline func() *compiler.Graph

	mutex   sync.Mutex
	catalog *catalog.Catalog
	// spare holds catalogs that were opened without being created.
	spare    []*catalog.Catalog
	creating sync.Mutex
	schemas  connect.SchemaCache
}

// New returns the runner of a project, with the mistakes that loading it found.
func New(project *spec.Project, mistakes diag.List, engines []Engine) *Runner {
	return &Runner{
		Project: project, mistakes: mistakes, engines: engines, redactor: secret.New(project.Secrets()),
		outline: sync.OnceValue(func() *compiler.Graph { return compiler.NewGraph(project, func(string) string { return "" }) }),
	}
}

// Catalog opens the project's catalog, limited to its environment. Without create, a missing one reads as empty.
func (r *Runner) Catalog(ctx context.Context, create bool) (_ *catalog.Catalog, err error) {
	defer r.hideSecrets(&err)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.catalog != nil {
		return r.catalog.In(r.Project.Environment), nil
	}
	url, err := r.Project.Resolve(r.Project.Catalog)
	if err != nil {
		return nil, fault.AsMistakes(err)
	}
	open := catalog.OpenExisting
	if create {
		open = catalog.Open
	}
	opened, err := open(ctx, url, r.Project.Dir)
	if err != nil {
		return nil, err
	}
	if create {
		r.catalog = opened
	} else {
		r.spare = append(r.spare, opened)
	}
	return opened.In(r.Project.Environment), nil
}

// Close closes the catalog.
func (r *Runner) Close() (err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, opened := range append(r.spare, r.catalog) {
		if opened != nil {
			err = cmp.Or(err, opened.Close())
		}
	}
	r.catalog, r.spare = nil, nil
	return err
}

// shared returns what the runner's parts need of it.
func (r *Runner) shared() workspace.Shared {
	return workspace.Shared{
		Project: r.Project, Mistakes: r.mistakes, Engines: r.engines, Redactor: r.redactor, Outline: r.outline, Catalog: r.Catalog,
		Reuse: connect.Reuse{Cache: &r.schemas, MaxAge: r.SchemaAge, Runs: r.finishedRuns}, Creating: &r.creating,
	}
}

func (r *Runner) finishedRuns(ctx context.Context) (cursor catalog.Cursor, err error) {
	history, err := r.Catalog(ctx, true)
	if err != nil {
		return cursor, err
	}
	return history.Cursor(ctx)
}

// hideSecrets redacts an error on its way out. Mistakes stay a list, which callers render themselves.
func (r *Runner) hideSecrets(err *error) {
	if mistakes, listed := (*err).(diag.List); listed { //nolint:errorlint // only the list itself is kept
		for _, mistake := range mistakes {
			mistake.Message = r.redactor.Text(mistake.Message)
		}
	} else if *err != nil {
		*err = r.redactor.Error(*err)
	}
}

// Dataset finds space.dataset, or a dataset whose bare name only one space has. It fails with ErrNotFound and a suggestion.
func (r *Runner) Dataset(name string) (*spec.Dataset, error) {
	return r.shared().Selector().Dataset(name)
}

// Upstream returns the datasets that a dataset reads directly. It needs no connection.
func (r *Runner) Upstream(dataset *spec.Dataset) []*spec.Dataset {
	return slices.Clone(r.outline().Upstream(dataset))
}
