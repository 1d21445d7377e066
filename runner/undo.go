package runner

import (
	"context"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/connect"
	"github.com/quern-dev/quern/runner/fault"
	"github.com/quern-dev/quern/runner/undo"
	"github.com/quern-dev/quern/runner/workspace"
)

// What the calls about undo take and give.
type (
	// UndoPlan is what an undo will do.
	UndoPlan = undo.Plan
	// ChangesRequest says which of the rows that a run changed to read.
	ChangesRequest = undo.RowsRequest
)

// UndoTrigger is the trigger of the run that records an undo.
const UndoTrigger = catalog.UndoTrigger

// PlanUndo says what taking back a run of a space, and all its later ones, would do. A run of 0 is the last that changed rows.
func (r *Runner) PlanUndo(ctx context.Context, space *spec.Space, run int64) (_ *UndoPlan, err error) {
	defer r.hideSecrets(&err)
	if space.Broken {
		return nil, r.mistakes.Err()
	}
	w := workspace.New(r.shared(), connect.Options{})
	defer w.Close()
	return undo.Prepare(ctx, w, space, run)
}

// Undo carries out a plan, all or nothing, and returns its record. It fails if the space has run since the plan was made.
// Observe may be nil.
func (r *Runner) Undo(ctx context.Context, plan *UndoPlan, observe func(Event)) (_ *catalog.Run, err error) {
	defer r.hideSecrets(&err)
	defer fault.Recover(&err)
	if plan.Refusal != "" {
		return nil, fault.New(ErrFailed, "nothing was undone: %s", plan.Refusal)
	} else if len(plan.Runs) == 0 {
		return nil, fault.New(ErrInvalid, "%s has kept no run that changed rows, so there is nothing to undo", plan.Space)
	}
	shared, space := r.shared(), r.Project.Space(plan.Space)
	w := workspace.New(shared, connect.Options{Writes: []string{space.Connection.Value}, Wait: waitForEmbedded, Tag: "quern undo " + space.Name})
	defer w.Close()
	return undo.Apply(ctx, w, space, plan, Request{Trigger: UndoTrigger, Observe: observe}.reportOptions(shared))
}

// Changes reads the rows that a run changed in a dataset's table, from what is kept for undo, and returns that run's id.
// The first column says whether each is a row as it was before the run, or after it.
func (r *Runner) Changes(ctx context.Context, dataset *spec.Dataset, request ChangesRequest, read func([]types.Column, types.Stream) error) (_ int64, err error) {
	defer r.hideSecrets(&err)
	return undo.Rows(ctx, r.shared(), dataset, request, read)
}
