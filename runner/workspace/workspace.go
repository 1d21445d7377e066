// Package workspace holds what one piece of work has open, its connections and the files that it has read,
// and answers the compiler's questions from them. Every call of the compiler goes through it.
package workspace

import (
	"context"
	"maps"
	"sync"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/connect"
	"github.com/quern-dev/quern/runner/execute"
	"github.com/quern-dev/quern/runner/ingest"
	"github.com/quern-dev/quern/runner/secret"
	"github.com/quern-dev/quern/runner/selection"
)

// Shared is what all the work on one project has in common.
type Shared struct {
	Project *spec.Project
	// Mistakes are those that loading the project found.
	Mistakes diag.List
	Engines  []connect.Engine
	Redactor *secret.Redactor
	// Outline is the graph as far as it is known without connecting.
	Outline func() *compiler.Graph
	// Catalog opens the history of runs. Without create, a missing one reads as empty.
	Catalog func(ctx context.Context, create bool) (*catalog.Catalog, error)
	// Reuse is for work that only looks.
	Reuse connect.Reuse
	// Creating keeps two pieces of work from creating one schema or table at once.
	Creating *sync.Mutex
}

// Selector returns what looks names up in the project.
func (s Shared) Selector() selection.Selector {
	return selection.Selector{Project: s.Project, Mistakes: s.Mistakes, Catalog: s.Catalog}
}

// ReadOnly returns the options of work that changes nothing, but may ask about rows that are not built yet.
// That takes work tables on the connections of the project's spaces.
func (s Shared) ReadOnly() connect.Options {
	var options connect.Options
	for _, space := range s.Project.Spaces {
		options.Scratch = append(options.Scratch, space.Connection.Value)
	}
	return options
}

// Browsing is ReadOnly for work that may take a recent read of a schema in place of its own.
func (s Shared) Browsing() connect.Options {
	options := s.ReadOnly()
	options.Reuse = s.Reuse
	return options
}

// Workspace is what one piece of work has open. It is for one goroutine.
type Workspace struct {
	Shared      Shared
	Connections *connect.Set
	sources     *ingest.Cache
	answers     *answers
	// forked is true if the sources belong to another workspace.
	forked bool
}

// New returns a workspace with nothing open.
func New(shared Shared, options connect.Options) *Workspace {
	return &Workspace{
		Shared: shared, Connections: connect.NewSet(shared.Project, shared.Engines, options), sources: &ingest.Cache{}, answers: &answers{},
	}
}

// Fork returns a workspace with connections of its own, which shares what this one reads of files and URLs, and its answers.
// It may be called and used from another goroutine.
func (w *Workspace) Fork(options connect.Options) *Workspace {
	fork := New(w.Shared, options)
	fork.sources, fork.answers, fork.forked = w.sources, w.answers, true
	return fork
}

// WithOwnAnswers returns the same workspace for work that must not use up the answers that were found before a run.
func (w *Workspace) WithOwnAnswers() *Workspace {
	w.answers.mutex.Lock()
	defer w.answers.mutex.Unlock()
	same := *w
	same.answers = &answers{results: maps.Clone(w.answers.results)}
	return &same
}

// Close closes the connections, and removes the saved replies of URLs unless it is a fork.
func (w *Workspace) Close() {
	_ = w.Connections.Close() // work that takes a run's locks closes the connections itself first
	if !w.forked {
		w.sources.Close()
	}
}

// Graph returns the project's graph. It connects where it must know a server's default schema.
func (w *Workspace) Graph(ctx context.Context) *compiler.Graph {
	return w.Shared.Outline().WithServers(func(name string) types.Server {
		// A failure comes up again, with its cause, when something is compiled there.
		if c, err := w.Connections.Get(ctx, name); err == nil {
			return c.Dialect.Server
		}
		return types.Server{}
	})
}

func (w *Workspace) reader() ingest.Reader {
	return ingest.Reader{Project: w.Shared.Project, Cache: w.sources, Connections: w.Connections}
}

// Session returns the session that sends statements to a connection.
func (w *Workspace) Session(c *connect.Connection) execute.Session {
	return execute.Live(c, w.reader())
}

// Executor returns one for statements outside a run. It logs nothing, and its work tables go when the connection closes.
func (w *Workspace) Executor(c *connect.Connection) *execute.Executor {
	session := w.Session(c)
	return execute.New(session, func(ctx context.Context, statement plan.Statement) (int64, error) {
		c.TrackWorkTables(statement)
		return session.Exec(ctx, statement)
	}, execute.NoLog)
}

// ForgetSources makes some datasets' files and URLs be read afresh.
func (w *Workspace) ForgetSources(datasets []*spec.Dataset) { w.sources.Forget(datasets) }

// ForgetAnswers makes a run ask again what was asked before it.
func (w *Workspace) ForgetAnswers() { w.answers.clear() }

// answers holds the results of the questions that were asked before a run, so that the run need not ask them again.
type answers struct {
	mutex   sync.Mutex
	results map[question]types.Result
}

type question struct{ connection, sql string }

func (a *answers) put(q question, result types.Result) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.results == nil {
		a.results = map[question]types.Result{}
	}
	a.results[q] = result
}

// take gives each answer once, so that a later attempt sees the data as it is then.
func (a *answers) take(q question) (types.Result, bool) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	result, found := a.results[q]
	delete(a.results, q)
	return result, found
}

func (a *answers) clear() {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.results = nil
}
