package runner

import (
	"cmp"
	"context"
	"errors"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/runner/connect"
	"github.com/quern-dev/quern/runner/fault"
	"github.com/quern-dev/quern/runner/report"
	"github.com/quern-dev/quern/runner/warehouse"
)

// Run validates, then runs. It returns a record of each space's run, on failure too, without their statements.
func (r *Runner) Run(ctx context.Context, request Request) (_ []*catalog.Run, err error) {
	defer r.hideSecrets(&err)
	defer fault.Recover(&err)
	if !request.From.IsZero() && !request.To.IsZero() && request.From.After(request.To) {
		return nil, fault.New(ErrInvalid, "the first processing date is after the last")
	}
	shared := r.shared()
	chosen, err := request.choose(ctx, shared, nil)
	if err != nil {
		return nil, err
	}
	pooled, closePools := connect.WithPools(shared.Engines)
	defer closePools()
	shared.Engines = pooled
	j := newJob(shared, request, chosen)
	defer j.workspace.Close()
	// The servers' default schemas can show that two names mean one table, and so change what reads what.
	j.chosen, err = request.choose(ctx, shared, j.workspace)
	if err != nil {
		return nil, err
	}
	j.options = request.compilerOptions(compiler.Validating, j.chosen)
	switch err := j.validate(ctx); {
	case errors.As(err, new(diag.List)) && ctx.Err() == nil && !request.DryRun && isInInputs(ctx, j):
		return recordRefusal(ctx, j), err
	case errors.As(err, new(diag.List)), errors.Is(err, warehouse.ErrBusy), ctx.Err() != nil:
		return nil, cmp.Or(ctx.Err(), err)
	case err != nil:
		// It is not the project's fault, so the run meets it again, and can be recorded, retried and reported.
		_ = j.workspace.Connections.Close() // they hold no locks
	}
	j.options.Purpose = compiler.Running
	if request.DryRun {
		return j.dryRun(ctx)
	}
	return j.runSpaces(ctx)
}

// SpacesOf returns the spaces that some names reach, as far as the files show.
func (r *Runner) SpacesOf(ctx context.Context, names []string) ([]*spec.Space, error) {
	chosen, err := Request{Names: names}.choose(ctx, r.shared(), nil)
	if err != nil {
		return nil, err
	}
	return chosen.Spaces, nil
}

// Refused records a run that could not start as one that failed, and tells the space's on_failure. It is for a caller whom nobody watches.
func (r *Runner) Refused(ctx context.Context, space *spec.Space, request Request, cause error) {
	request.MustRecord = false // on_failure is told even without the catalog
	run := report.New(request.reportOptions(r.shared()), space, nil)
	if run.Start(ctx, false) == nil {
		_ = run.Finish(ctx, cause) // it only repeats the cause
	}
}
