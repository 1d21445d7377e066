// Package inspect answers questions about a project and its warehouse, and changes neither: check, preview, describe, sql and rows.
// Where it must work out rows that are not built yet, it uses work tables that go when it ends.
package inspect

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/runner/fault"
	"github.com/quern-dev/quern/runner/keylogs"
	"github.com/quern-dev/quern/runner/report"
	"github.com/quern-dev/quern/runner/schedule"
	"github.com/quern-dev/quern/runner/selection"
	"github.com/quern-dev/quern/runner/workspace"
)

// Report is what Check finds, beside mistakes.
type Report struct {
	Datasets int
	Notes    []Note
	// Orphans are tables that Quern made and that no dataset writes any more.
	Orphans []Orphan
	// UnusedColumns are the columns of Quern's tables that no dataset writes any more.
	UnusedColumns []UnusedColumn
	// UnusedLogs are the key logs, with their triggers, that no dataset asks for any more.
	UnusedLogs []keylogs.Unused
	// UnusedGuards are on Quern's own tables, from when some source asked for triggers.
	UnusedGuards []keylogs.UnusedGuard
}

// Note is something worth knowing about a dataset.
type Note struct{ Dataset, Text string }

// Check validates the named spaces and datasets, or all, against the real tables. Schedules are validated too.
func Check(ctx context.Context, shared workspace.Shared, names []string) (Report, error) {
	w := workspace.New(shared, shared.ReadOnly())
	defer w.Close()
	graph := w.Graph(ctx)
	chosen, err := shared.Selector().Select(ctx, graph, selection.Criteria{Names: names})
	if err != nil {
		return Report{}, err
	}
	mistakes := slices.Concat(chosen.Mistakes, report.CheckAlerts(shared.Project, chosen), graph.CheckReaders())
	for _, space := range shared.Project.Spaces {
		if _, err := schedule.Parse(space.Schedule.Value, space.Location); space.Schedule.IsSet() && err != nil {
			mistakes.Add(space.Schedule.Pos, "%v", err)
		}
	}
	var found Report
	var logs []plan.KeyLog
	c := w.NewCompiler(graph, compiler.Options{Purpose: compiler.Exploring, Now: time.Now(), Selected: chosen.Has})
	datasets, notes := chosen.All(), map[*spec.Dataset][]string{}
	for dataset := range c.InTurn(ctx, datasets) {
		found.Datasets++
		p, err := c.Validate(ctx, dataset)
		if errors.Is(err, compiler.ErrMistaken) {
			continue
		} else if err != nil {
			return found, c.Failure(fault.Wrap(dataset.ID(), err), mistakes...)
		}
		installs, err := keylogs.Describe(ctx, w, dataset.Space.Connection.Value, p.KeyLogs)
		if err != nil {
			return found, c.Failure(fault.Wrap(dataset.ID(), err), mistakes...)
		}
		logs, notes[dataset] = append(logs, p.KeyLogs...), append(installs, p.Notes...)
	}
	for _, dataset := range datasets {
		for _, note := range notes[dataset] {
			found.Notes = append(found.Notes, Note{dataset.ID(), note})
		}
	}
	err = c.Failure(nil, mistakes...)
	if err == nil && len(names) == 0 {
		found.Orphans, found.UnusedColumns = findOrphans(shared.Project, graph, w.Connections), findUnusedColumns(shared.Project, w.Connections)
		if !graph.UsesTriggers() {
			found.UnusedGuards = keylogs.FindGuards(w)
		}
		found.UnusedLogs = keylogs.FindUnused(ctx, w, logs) // last, since it may read further schemas
	}
	return found, err
}
