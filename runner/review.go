package runner

import (
	"context"

	"github.com/quern-dev/quern/runner/fault"
	"github.com/quern-dev/quern/runner/review"
	"github.com/quern-dev/quern/runner/selection"
)

// Test runs the unit tests of the named spaces, datasets and tags, or of all, but for the excluded ones. A test that fails is no error.
func (r *Runner) Test(ctx context.Context, names, exclude []string) (_ *review.TestReport, err error) {
	defer r.hideSecrets(&err)
	defer fault.Recover(&err)
	return review.Test(ctx, r.shared(), selection.Criteria{Names: names, Exclude: exclude})
}

// Diff compares this environment's tables with another's.
func (r *Runner) Diff(ctx context.Context, request review.DiffRequest) (_ *review.Diff, err error) {
	defer r.hideSecrets(&err)
	defer fault.Recover(&err)
	return review.Compare(ctx, r.shared(), request)
}
