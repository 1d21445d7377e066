package runner

import (
	"context"
	"slices"
	"time"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/runner/build"
	"github.com/quern-dev/quern/runner/report"
)

// findIdle returns the job's first spaces, as far as they have nothing to do. The work of one space may change what a later one reads.
func (j *job) findIdle(ctx context.Context) (found []build.Idle) {
	w, options := j.workspace.WithOwnAnswers(), j.options
	options.Run = &compiler.Run{LockedAt: time.Now(), Probe: true}
	for _, space := range j.chosen.Spaces {
		c, datasets := w.Connections.Opened(space.Connection.Value), j.chosen.Datasets[space]
		hasWork := func(dataset *spec.Dataset) bool { return !j.tracked[dataset] || dataset.Export.IsSet() }
		if c == nil || c.Dialect.Publishing == nil || slices.ContainsFunc(datasets, hasWork) || j.seemsToRun(ctx, space) {
			break
		}
		config := build.Config{Space: space, Datasets: datasets, Graph: w.Graph(ctx), Tables: j.tables, Timeout: space.Timeout}
		idle := build.FindIdle(ctx, config, w.Session(c), w.NewCompiler(config.Graph, options))
		if idle == nil {
			break
		}
		found = append(found, idle)
	}
	return found
}

// seemsToRun reports whether the catalog has an unfinished run of a space. Only its locks show whether that is alive.
func (j *job) seemsToRun(ctx context.Context, space *spec.Space) bool {
	history, err := j.workspace.Shared.Catalog(ctx, false)
	if err != nil {
		return true
	}
	runs, err := history.Summaries(ctx, catalog.Filter{Space: space.Name, Status: catalog.Running, Limit: 1})
	return err != nil || len(runs) > 0
}

// reportIdle records the run of a space that has nothing to do.
func (j *job) reportIdle(ctx context.Context, space *spec.Space, idle build.Idle) (*catalog.Run, error) {
	run := report.New(j.reporting, space, j.chosen.Datasets[space])
	if err := run.Start(ctx, false); err != nil {
		return nil, err
	}
	idle.Report(run)
	return run.Record, run.Finish(ctx, nil)
}
