package runner

import (
	"cmp"
	"context"
	"slices"

	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/runner/build"
	"github.com/quern-dev/quern/runner/connect"
	"github.com/quern-dev/quern/runner/execute"
	"github.com/quern-dev/quern/runner/inspect"
	"github.com/quern-dev/quern/runner/keylogs"
	"github.com/quern-dev/quern/runner/push"
	"github.com/quern-dev/quern/runner/workspace"
)

// liveHost is the build.Host that runs a space on its warehouse.
type liveHost struct {
	workspace *workspace.Workspace
	config    build.Config
	options   compiler.Options
	keyLogs   map[*spec.Dataset][]plan.KeyLog
	log       execute.Log
	// notes holds what Prepare has to say of each dataset.
	notes map[*spec.Dataset][]string
	// connection is the space's, once Connect has succeeded.
	connection *connect.Connection
}

func (h *liveHost) Connect(ctx context.Context) (execute.Session, error) {
	c, err := h.workspace.Connections.Get(ctx, h.config.Space.Connection.Value)
	if err != nil {
		return nil, err
	}
	h.connection = c
	return h.workspace.Session(c), nil
}

func (h *liveHost) Disconnect() error { return h.workspace.Connections.Close() }

// Prepare names the run in the server's activity list, and makes the key logs and the tables of pushed rows.
// A dry run does without the first, and its plans make the second.
func (h *liveHost) Prepare(ctx context.Context) error {
	if slices.ContainsFunc(h.config.Datasets, func(dataset *spec.Dataset) bool { return dataset.Space.Before != nil }) {
		h.workspace.ForgetAnswers() // those statements may change them
	}
	if err := h.workspace.Connections.Retag(ctx, h.connection); err != nil || h.config.DryRun {
		return err
	}
	installer := keylogs.Installer{Workspace: h.workspace, Warehouse: h.connection, Log: h.log}
	h.notes = map[*spec.Dataset][]string{}
	for _, dataset := range h.config.Datasets {
		notes, err := installer.Install(ctx, h.keyLogs[dataset])
		if err != nil {
			return err
		}
		h.notes[dataset] = notes
		if push.Columns(dataset) == nil {
			continue
		}
		if _, err := push.PrepareTable(ctx, h.workspace, h.connection, dataset); err != nil {
			return err
		}
	}
	return nil
}

func (h *liveHost) NewPlanner() build.Planner {
	return notingPlanner{h.workspace.NewCompiler(h.config.Graph, h.options), h.notes}
}

// notingPlanner adds some notes to the plans.
type notingPlanner struct {
	build.Planner
	notes map[*spec.Dataset][]string
}

func (n notingPlanner) Plan(ctx context.Context, dataset *spec.Dataset, tx workspace.Transaction) (*plan.Dataset, error) {
	p, err := n.Planner.Plan(ctx, dataset, tx)
	if err == nil {
		p.Notes = slices.Concat(n.notes[dataset], p.Notes)
	}
	return p, err
}

func (h *liveHost) BeforeRetry() { h.workspace.ForgetSources(h.config.Datasets) }

func (h *liveHost) Diagnose(ctx context.Context, failed *spec.Dataset, undone []*spec.Dataset, cause error) error {
	return cmp.Or(inspect.Diagnose(ctx, h.workspace, h.options, failed, undone), cause)
}
