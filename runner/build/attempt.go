package build

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/hooks"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/commit"
	"github.com/quern-dev/quern/runner/execute"
	"github.com/quern-dev/quern/runner/fault"
	"github.com/quern-dev/quern/runner/report"
	"github.com/quern-dev/quern/runner/state"
)

// attempt plans and sends a transaction's datasets, once.
type attempt struct {
	datasets []*spec.Dataset
	name     string
	session  execute.Session
	changes  commit.Transaction
	planner  Planner
	report   *report.Run
	snapshot compiler.Snapshot
	notes    map[*spec.Dataset][]string
	hooks    func(*spec.Space) hooks.Hooks

	// current is the dataset at work, or the first to fail of those that run side by side. It is nil before the first and after the last.
	current *spec.Dataset
	// sideBySide is true if other datasets may be planned while one's statements are under way.
	sideBySide bool

	plans       []*plan.Dataset
	records     state.Changes
	escalations []report.Escalation
}

func newAttempt(t *transaction) *attempt {
	a := &attempt{
		datasets: t.datasets, name: t.name, session: redirected{t.session, t.changes}, changes: t.changes, planner: t.link.planner, report: t.link.report, notes: t.notes,
	}
	a.hooks = func(space *spec.Space) hooks.Hooks { return hooksOf(t.link, space) }
	a.snapshot = compiler.NewSnapshot(t.name, t.link.config.tablesOf(t.datasets))
	return a
}

// loader is one dataset's part in an attempt. It is the workspace.Transaction of its planning.
type loader struct {
	*attempt
	executor *execute.Executor
}

func (a *attempt) loaderOf(dataset *spec.Dataset) loader {
	write := func(ctx context.Context, statement plan.Statement) (int64, error) {
		return a.changes.Write(ctx, dataset.ID(), statement)
	}
	return loader{a, execute.New(a.session, write, a.report.DatasetLog(dataset))}
}

func (a *attempt) loadAll(ctx context.Context) error {
	for i, dataset := range a.datasets {
		if i == 0 || a.datasets[i-1].Space != dataset.Space { // a dry run has several spaces
			if err := a.sendInside(ctx, a.hooks(dataset.Space).Before); err != nil {
				return err
			}
		}
		a.current = dataset
		if err := a.loaderOf(dataset).load(ctx, dataset, a.datasets[i+1:]); err != nil {
			return err
		}
		if i == len(a.datasets)-1 || a.datasets[i+1].Space != dataset.Space {
			if err := a.sendInside(ctx, a.hooks(dataset.Space).After); err != nil {
				return err
			}
		}
	}
	a.current = nil
	return nil
}

// loadSideBySide is loadAll on some lanes. The first failure cancels the other datasets.
func (a *attempt) loadSideBySide(ctx context.Context, lanes *lanes, after [][]int) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	a.sideBySide = true
	return lanes.each(ctx, after, func(ctx context.Context, i int) error {
		err := a.loaderOf(a.datasets[i]).load(ctx, a.datasets[i], a.datasets[i+1:])
		if err != nil && a.current == nil {
			a.current = a.datasets[i]
			cancel()
		}
		return err
	})
}

// load plans and sends one dataset. The transaction's datasets that come after it are in later.
func (a loader) load(ctx context.Context, dataset *spec.Dataset, later []*spec.Dataset) error {
	outcome := a.report.Begin(dataset)
	ctx = a.report.Watch(ctx, dataset)

	p, err := a.planner.Plan(execute.Alone(ctx), dataset, a)
	if errors.Is(err, compiler.ErrMistaken) {
		// The questions that showed the mistake have all succeeded, so the log would have no failure.
		err = fault.Explained(a.planner.Mistakes().Err())
		a.report.DatasetLog(dataset)("plan the load", "")(0, err)
		return err
	} else if err != nil {
		return err
	}
	for _, note := range p.Notes {
		if !slices.Contains(a.notes[dataset], note) {
			a.notes[dataset] = append(a.notes[dataset], note)
		}
	}
	outcome.Notes = slices.Clip(a.notes[dataset])

	if a.sideBySide && !p.Unchanged { // its tables may not exist yet, so no other dataset may ask for their versions
		a.snapshot.Forget(p.Writes...)
	}
	x := a.executor
	if err := x.Run(ctx, p.Landings); err != nil {
		return err
	}
	if !p.Unchanged {
		err = x.Run(ctx, p.Statements)
	}
	if err == nil && p.Settle != nil {
		err = p.Settle(x.Slot)
	}
	a.report.CountErrors(dataset, x)
	if err != nil {
		return err
	}
	a.report.Complete(p, x)
	if p.Unchanged {
		p.Records = slices.DeleteFunc(p.Records, func(record *plan.Record) bool { return !record.IsCopy() }) // only the landings have run
	}
	a.session.Use(slices.Concat(p.Reads, p.Writes)...)
	if x.Warnings() != nil {
		for _, record := range p.Records {
			record.Checks = "" // the rows have not passed them, so the next run checks again even if nothing has changed
		}
	}
	a.keep(p)
	if total := x.Count(plan.Escalated); total > 0 {
		a.escalations = append(a.escalations, report.Escalation{Dataset: dataset, Rows: x.Escalated(), Total: total})
	}
	if err := a.remake(ctx, p.Remake, later); err != nil {
		return err
	}
	a.report.End(dataset)
	return nil
}

// keep notes a plan that has been carried out.
func (a loader) keep(p *plan.Dataset) {
	a.plans = append(a.plans, p)
	a.records.Add(p, a.name, a.executor.Slot)
}

// remake makes the views again that are over a changed table, unless they have their turn later in the transaction.
func (a loader) remake(ctx context.Context, views, later []*spec.Dataset) error {
	for _, view := range views {
		if slices.Contains(later, view) {
			continue
		}
		p, err := a.planner.Remake(execute.Alone(ctx), view, a)
		if errors.Is(err, compiler.ErrMistaken) {
			return fault.Explained(fmt.Errorf("the view %s cannot be made again over the changed table: %w", view.ID(), a.planner.Mistakes().Err()))
		} else if err != nil {
			return err
		}
		if err := a.executor.Run(ctx, slices.Concat(p.Landings, p.Statements)); err != nil {
			return err
		}
		a.keep(p)
		if err := a.remake(ctx, p.Remake, later); err != nil {
			return err
		}
	}
	return nil
}

func (a loader) Ask(ctx context.Context, question plan.Statement, tables []types.TableName) (types.Result, error) {
	a.session.Use(tables...)
	return a.executor.Query(ctx, question)
}

func (a loader) Execute(ctx context.Context, statements []plan.Statement) error {
	return a.executor.Run(ctx, statements)
}

func (a loader) Redirect(ctx context.Context, sql string) (string, error) {
	return a.changes.Redirect(ctx, sql)
}

// redirected is a session whose queries see a transaction's changes.
type redirected struct {
	execute.Session
	changes commit.Transaction
}

func (r redirected) Query(ctx context.Context, statement plan.Statement) (_ types.Result, err error) {
	if statement.Connection == "" {
		statement.SQL, err = r.changes.Redirect(ctx, statement.SQL)
	}
	if err != nil {
		return types.Result{}, err
	}
	return r.Session.Query(ctx, statement)
}

func (a loader) Snapshot() compiler.Snapshot { return a.snapshot }
