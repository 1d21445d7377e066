// Package script writes down all that a run would send. It runs each space as usual, but on a session that only records.
package script

import (
	"context"
	"errors"
	"slices"

	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/build"
	"github.com/quern-dev/quern/runner/connect"
	"github.com/quern-dev/quern/runner/execute"
	"github.com/quern-dev/quern/runner/keylogs"
	"github.com/quern-dev/quern/runner/lock"
	"github.com/quern-dev/quern/runner/report"
	"github.com/quern-dev/quern/runner/selection"
	"github.com/quern-dev/quern/runner/workspace"
)

// Write returns the script of the selected datasets, in a named dialect or with no name in each connection's own.
// The workspace answers the compiler's questions, and is not changed.
func Write(ctx context.Context, w *workspace.Workspace, graph *compiler.Graph, chosen *selection.Selection, options compiler.Options, dialect string) (string, error) {
	c, out := w.NewCompiler(graph, options), &output{}
	if err := c.UseDialect(ctx, dialect, chosen.Spaces); err != nil {
		return "", err
	}
	s := &writer{workspace: w, graph: graph, compiler: c, out: out, foreign: dialect != "", sessions: map[string]*recording{}}
	if err := c.Failure(s.writeAll(ctx, chosen), chosen.Mistakes...); err != nil {
		return "", err
	}
	return w.Shared.Redactor.Text(out.text()), nil
}

// writer writes one script. All its spaces share one compiler, which knows the tables that the earlier ones would have built.
type writer struct {
	workspace *workspace.Workspace
	graph     *compiler.Graph
	compiler  *workspace.Compiler
	out       *output
	// foreign is true for a script in a named dialect, which is as for an empty warehouse.
	foreign bool
	// sessions holds one for each connection.
	sessions map[string]*recording
}

// writeAll goes on compiling after a mistake, so that all are reported.
func (w *writer) writeAll(ctx context.Context, chosen *selection.Selection) error {
	var mistaken error
	var session *recording
	for _, space := range chosen.Spaces {
		tables := map[*spec.Dataset][]types.TableName{}
		var planned []plan.Statement
		var logs []plan.KeyLog
		for _, dataset := range chosen.Datasets[space] {
			switch p, err := w.compiler.Plan(ctx, dataset, nil); {
			case errors.Is(err, compiler.ErrMistaken):
				mistaken = err
			case err != nil:
				return err
			default:
				tables[dataset] = slices.Concat(p.Reads, p.Writes)
				planned = append(append(planned, p.Landings...), p.Statements...)
				logs = append(logs, p.KeyLogs...)
			}
		}
		if mistaken != nil {
			continue
		}
		var err error
		session, err = w.session(ctx, space.Connection.Value)
		if err != nil {
			return err
		}
		session.notePlanned(planned)
		config := build.Config{Space: space, Datasets: chosen.Datasets[space], Graph: w.graph, Tables: tables, Creating: w.workspace.Shared.Creating}
		if err := w.writeSpace(ctx, session, config, logs); err != nil {
			return err
		}
	}
	if mistaken == nil && session.dialect.ScriptEnd != "" {
		session.record(plan.Statement{Purpose: "after an error, undo what is still open", SQL: session.dialect.ScriptEnd})
	}
	return mistaken
}

func (w *writer) session(ctx context.Context, connection string) (*recording, error) {
	if w.sessions[connection] == nil {
		seen, err := w.compiler.Warehouse(ctx, connection)
		if err != nil {
			return nil, err
		}
		w.sessions[connection] = newRecording(seen, w.out, w.engineOf(seen).LockStatements)
	}
	return w.sessions[connection], nil
}

func (w *writer) engineOf(warehouse compiler.Warehouse) connect.Engine {
	isProduct := func(server types.Server) bool { return server.Product == warehouse.Dialect().Server.Product }
	for _, engine := range w.workspace.Shared.Engines {
		if slices.ContainsFunc(engine.Baselines, isProduct) {
			return engine
		}
	}
	return connect.Engine{}
}

func (w *writer) writeSpace(ctx context.Context, session *recording, config build.Config, logs []plan.KeyLog) error {
	installs, err := keylogs.PendingStatements(ctx, w.workspace, config.Space.Connection.Value, logs)
	if err != nil {
		return err
	}
	shared := w.workspace.Shared
	w.out.write(comment("Space "+config.Space.Name+", for "+session.dialect.Server.Product) + "\n")
	unrecorded := report.New(report.Options{Project: shared.Project, Redactor: shared.Redactor}, config.Space, config.Datasets)
	run := build.New(config, host{session, planner{w.compiler, w.out}, installs}, unrecorded)
	defer run.Close()
	if err := run.Lock(ctx, lock.Wait{}); err != nil {
		return err
	}
	if !w.foreign {
		text, err := recovery(ctx, session, w.workspace.Connections.Opened(config.Space.Connection.Value), config)
		if err != nil {
			return err
		}
		w.out.write(text)
	}
	return run.Run(ctx)
}

// host is the build.Host of a script.
type host struct {
	session *recording
	planner planner
	// installs put triggers on sources. A run sends them on sessions of their own, so a script has them as comments.
	installs []plan.Statement
}

// Prepare leaves out the tables of pushed rows, which the plans of a script make themselves.
func (h host) Prepare(context.Context) error {
	for _, statement := range h.installs {
		h.session.record(statement)
	}
	return nil
}

func (h host) Connect(context.Context) (execute.Session, error) { return h.session, nil }
func (h host) NewPlanner() build.Planner                        { return h.planner }
func (h host) BeforeRetry()                                     {}

func (h host) Disconnect() error {
	h.session.release()
	return nil
}

func (h host) Diagnose(_ context.Context, _ *spec.Dataset, _ []*spec.Dataset, cause error) error {
	return cause
}

// planner writes a heading for each plan that the run takes. The compiler's questions go to the warehouse, not to the recorded transaction.
type planner struct {
	compiler *workspace.Compiler
	out      *output
}

func (p planner) Plan(ctx context.Context, dataset *spec.Dataset, _ workspace.Transaction) (*plan.Dataset, error) {
	planned, err := p.compiler.Plan(ctx, dataset, nil)
	if err == nil {
		p.out.write(heading(dataset.ID(), planned))
	}
	return planned, err
}

func (p planner) Remake(ctx context.Context, view *spec.Dataset, _ workspace.Transaction) (*plan.Dataset, error) {
	planned, err := p.compiler.Remake(ctx, view, nil)
	if err == nil {
		p.out.write(heading(view.ID()+", made again over the changed table", planned))
	}
	return planned, err
}

func (p planner) Mistakes() diag.List { return p.compiler.Mistakes() }

func heading(title string, p *plan.Dataset) string {
	text := comment("===== " + title + " =====")
	for _, note := range p.Notes {
		text += comment("Note: " + note)
	}
	if p.Provisional {
		text += comment("These statements depend on data that is not built yet; the run finds it again.")
	}
	if p.Unchanged {
		text += comment("A run skips this dataset, because its sources have sync: off and its definition has not changed.")
	}
	if p.Tracked {
		text += comment("A run skips this dataset if neither its sources nor its target have changed.")
		text += comment("Where it can prove which rows have changed, it works out only those.")
	}
	return text + "\n"
}
