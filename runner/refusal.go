package runner

import (
	"context"
	"fmt"
	"slices"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/runner/report"
)

// isInInputs reports whether a job's mistakes come from what it reads, and not from an edit: one points at a file,
// or every definition is the one that was last built.
func isInInputs(ctx context.Context, j *job) bool {
	if len(j.mistakes) == 0 || len(j.workspace.Shared.Mistakes) > 0 {
		return false
	}
	for dataset, mistakes := range j.mistakes {
		for source := range dataset.Sources() {
			if source.File != nil && slices.ContainsFunc(mistakes, func(m *diag.Mistake) bool { return m.Pos == source.Pos }) {
				return true
			}
		}
	}
	changed := j.workspace.Changed(ctx, j.workspace.Graph(ctx))
	return !slices.ContainsFunc(j.chosen.All(), func(dataset *spec.Dataset) bool {
		differs, err := changed(dataset)
		return differs || err != nil
	})
}

// recordRefusal records a failed run of each space that has mistakes, and then a cancelled one of each other space.
// Without them, the history would go on showing the last success.
func recordRefusal(ctx context.Context, j *job) (runs []*catalog.Run) {
	var others []*spec.Space
	for _, space := range j.chosen.Spaces {
		datasets := j.chosen.Datasets[space]
		first := slices.IndexFunc(datasets, func(dataset *spec.Dataset) bool { return j.mistakes[dataset] != nil })
		if first < 0 {
			others = append(others, space)
			continue
		}
		run := report.New(j.reporting, space, datasets)
		if run.Start(ctx, false) != nil {
			return runs // the caller still hears of the mistakes
		}
		for _, dataset := range datasets {
			if cause := j.mistakes[dataset].Err(); cause != nil {
				run.Outcome(dataset).StartedAt = run.Record.StartedAt
				run.Fail(ctx, dataset, cause)
			}
		}
		_ = run.Finish(ctx, fmt.Errorf("%s: %w", datasets[first].Name.Value, j.mistakes[datasets[first]].Err())) // it only repeats the cause
		runs = append(runs, run.Record)
	}
	for _, space := range others {
		run := report.New(j.reporting, space, j.chosen.Datasets[space])
		if run.Skip(ctx, "it was to run with "+runs[0].Space+", which could not start") == nil {
			runs = append(runs, run.Record)
		}
	}
	return runs
}
