package undo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	kept "github.com/quern-dev/quern/compiler/undo"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/build"
	"github.com/quern-dev/quern/runner/execute"
	"github.com/quern-dev/quern/runner/fault"
	"github.com/quern-dev/quern/runner/lock"
	"github.com/quern-dev/quern/runner/report"
	"github.com/quern-dev/quern/runner/workspace"
)

// Apply carries out a plan in one transaction, under the locks of a run, and records that as a run.
func Apply(ctx context.Context, w *workspace.Workspace, space *spec.Space, p *Plan, reporting report.Options) (*catalog.Run, error) {
	h := &host{workspace: w, space: space, plan: p, tables: map[*spec.Dataset]*kept.Table{}}
	// The runs may have written tables that no dataset names any more, so each table stands in for a dataset.
	standIn := &spec.Space{Name: space.Name, Connection: space.Connection, Schema: space.Schema, RollbackOnFailure: true}
	config := build.Config{
		Space: standIn, Graph: w.Graph(ctx), Tables: map[*spec.Dataset][]types.TableName{},
		LockTimeout: w.Shared.Project.LockTimeout, Creating: w.Shared.Creating,
	}
	for _, table := range p.tables {
		dataset := datasetOf(standIn, table, w.Shared.Project.SchemaPrefix, config.Datasets)
		config.Datasets, config.Tables[dataset], h.tables[dataset] = append(config.Datasets, dataset), table.Plan.Writes, table
	}
	h.report = report.New(reporting, standIn, config.Datasets)
	building := build.New(config, h, h.report)
	defer building.Close()
	if err := building.Lock(ctx, lock.ForKilledRun); err != nil {
		return nil, fmt.Errorf("%s: %w", space.Name, err)
	}
	if err := h.report.Start(ctx, true); err != nil {
		return nil, err
	}
	return h.report.Record, h.report.Finish(ctx, building.Run(ctx))
}

// datasetOf returns a dataset whose target is a table. It has the name of the dataset that wrote there, unless that is taken.
func datasetOf(space *spec.Space, table *kept.Table, prefix string, others []*spec.Dataset) *spec.Dataset {
	_, name, _ := strings.Cut(table.Entries[0].Dataset, ".")
	if !table.Entries[0].Own || slices.ContainsFunc(others, func(other *spec.Dataset) bool { return other.Name.Value == name }) {
		name += " in " + table.Name.String()
	}
	quote := func(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
	written := quote(table.Name.Schema[min(len(prefix), len(table.Name.Schema)):]) + "." + quote(table.Name.Name)
	return &spec.Dataset{Space: space, Name: spec.Text{Value: name}, Enabled: true, Target: spec.Target{Table: spec.Text{Value: written}}}
}

// host is the build.Host of an undo, and its planner.
type host struct {
	workspace *workspace.Workspace
	space     *spec.Space
	plan      *Plan
	tables    map[*spec.Dataset]*kept.Table
	report    *report.Run
	// current holds the tables as they are planned under the locks. It is nil until the transaction asks for the first.
	current []*kept.Table
}

func (h *host) Connect(ctx context.Context) (execute.Session, error) {
	c, err := h.workspace.Connections.Get(ctx, h.space.Connection.Value)
	if err != nil {
		return nil, err
	}
	return h.workspace.Session(c), nil
}

func (h *host) NewPlanner() build.Planner {
	h.current = nil
	return h
}

var errOvertaken = fault.Explained(errors.New("another run or undo has finished meanwhile; look at what undo will do again"))

// Plan plans afresh, since the records may have changed before the locks were taken.
func (h *host) Plan(ctx context.Context, dataset *spec.Dataset, tx workspace.Transaction) (*plan.Dataset, error) {
	if h.current == nil {
		history, err := readHistory(ctx, h.workspace, h.space)
		if err != nil {
			return nil, err
		}
		first := slices.IndexFunc(history.Entries, func(entry *kept.Entry) bool { return entry.Stamp == h.plan.first })
		if first < 0 || history.Entries[len(history.Entries)-1].Stamp != h.plan.last {
			return nil, errOvertaken
		}
		h.current, err = history.Plan(history.Entries[first:], tx.Snapshot().Name)
		if err != nil {
			return nil, fault.Explained(err)
		}
	}
	i := slices.IndexFunc(h.current, func(table *kept.Table) bool { return table.Name == h.tables[dataset].Name })
	if i < 0 || len(h.current) != len(h.tables) {
		return nil, errOvertaken
	}
	p := h.current[i].Plan
	p.Dataset = dataset
	return p, nil
}

func (h *host) Remake(context.Context, *spec.Dataset, workspace.Transaction) (*plan.Dataset, error) {
	return nil, errors.ErrUnsupported // no plan of an undo changes a table under a view
}

func (h *host) Disconnect() error             { return h.workspace.Connections.Close() }
func (h *host) Prepare(context.Context) error { return nil }
func (h *host) BeforeRetry()                  {}
func (h *host) Mistakes() diag.List           { return nil }

func (h *host) Diagnose(_ context.Context, _ *spec.Dataset, _ []*spec.Dataset, cause error) error {
	return cause
}
