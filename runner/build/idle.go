package build

import (
	"context"
	"errors"
	"slices"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/commit"
	"github.com/quern-dev/quern/runner/execute"
	"github.com/quern-dev/quern/runner/report"
)

// Idle is the plans of a space in which nothing has changed. A run of it writes nothing, and so needs no locks.
type Idle []*plan.Dataset

// FindIdle plans a space without its locks, on an engine that publishes. There, taking them would be most of an idle run.
// It is nil unless there is nothing to do. After a failure it is nil too, and the run then meets that itself.
func FindIdle(ctx context.Context, config Config, session execute.Session, planner Planner) Idle {
	d := session.Dialect()
	if config.hasHooks() {
		return nil
	}
	if config.Timeout > 0 {
		limited, cancel := context.WithTimeout(ctx, config.Timeout)
		defer cancel()
		ctx = limited
	}
	_, schemas := Locks(config.Graph, config.Datasets, d.Server.Schema)
	run := commit.Run{Space: config.Space.Name, Home: config.Graph.SchemaOf(config.Space, d.Server.Schema), Schemas: schemas}
	if !commit.IsSettled(ctx, session, run) {
		return nil
	}
	tx := onlyAsking{session, compiler.NewSnapshot(session.NewID(), config.tablesOf(config.Datasets))}
	var idle Idle
	for _, dataset := range config.Datasets {
		p, err := planner.Plan(ctx, dataset, tx)
		if err != nil || !sendsNothing(p) {
			return nil
		}
		idle = append(idle, p)
	}
	return idle
}

func sendsNothing(p *plan.Dataset) bool {
	others := len(p.Landings) + len(p.Cleanup) + len(p.Forget) + len(p.Expire) + len(p.KeyLogs) + len(p.Remake)
	return p.Unchanged && others == 0 && !slices.ContainsFunc(p.Records, (*plan.Record).IsCopy)
}

// Report gives each dataset its outcome.
func (idle Idle) Report(run *report.Run) {
	for _, p := range idle {
		outcome := run.Begin(p.Dataset)
		outcome.Status, outcome.Refresh, outcome.Notes = catalog.Unchanged, string(plan.Unchanged), p.Notes
		run.End(p.Dataset)
	}
}

// onlyAsking is the workspace.Transaction of planning that may change nothing.
type onlyAsking struct {
	session  execute.Session
	snapshot compiler.Snapshot
}

func (t onlyAsking) Ask(ctx context.Context, question plan.Statement, _ []types.TableName) (types.Result, error) {
	return t.session.Query(ctx, question)
}

func (t onlyAsking) Execute(context.Context, []plan.Statement) error {
	return errors.New("there is work to do")
}

func (t onlyAsking) Redirect(_ context.Context, sql string) (string, error) { return sql, nil }
func (t onlyAsking) Snapshot() compiler.Snapshot                            { return t.snapshot }
