package planner

import (
	"slices"

	"github.com/quern-dev/quern/compiler/changes"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/rewrite"
	"github.com/quern-dev/quern/compiler/schemas"
	"github.com/quern-dev/quern/compiler/source"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
)

// A transitory dataset need not be stored if it is read once, or if its readers need only the rows that have changed.
// It becomes a view that never commits: the engine inlines it, and whatever names it still finds it.

// worthInlining is the size of a source below which storing its rows costs nothing, and gives their count.
const worthInlining = 10000

// transitory decides whether a transitory dataset is stored. It is nil for any other, and if its rows depend on more than its tables.
func (p *planner) transitory(mergeable bool) *schemas.Transitory {
	u, dataset := p.unit, p.unit.Dataset
	neverCommits := dataset.Transitory && !u.Options.KeepTransitory && dataset.Space.RollbackOnFailure && u.Dialect.TransactionalDDL
	if !u.Dialect.InlinesTransitory || !neverCommits || u.Target.Existing != nil || p.bound.Volatile() != "" || p.addsToRows() {
		return nil
	}
	found := &schemas.Transitory{Reads: slices.Clone(p.sources.Tables.Reads), Definition: u.Target.Record.Definition}
	found.MayInline = mergeable && !p.needsTable()
	if !found.MayInline || p.sourcesMayChange() {
		return found
	}
	readers := slices.DeleteFunc(slices.Clone(u.Graph.Readers(dataset)), func(other *spec.Dataset) bool { return !u.Options.Selected(other) })
	if len(readers) == 1 && p.onlyPassesRowsOn() && p.readsLargeSource() {
		found.Inlined = true
		u.Note("its rows are not stored: %s, their only reader, works them out", readers[0].Name.Value)
	} else if changes.ReadersFollow(u, p.sources, p.bound.Rows, found.Digest()) {
		found.Inlined = true
		u.Note("its rows are not stored: its readers work out those that have changed")
	}
	return found
}

// sourcesMayChange reports whether a view would show what some trigger does to its sources before a reader's turn.
func (p *planner) sourcesMayChange() bool {
	return slices.ContainsFunc(p.unit.Dataset.Space.Datasets, func(other *spec.Dataset) bool {
		return p.unit.Options.Selected(other) && p.sources.Tables.Compiled(other) == nil && p.hasSideEffects(other)
	})
}

// weighMerging reports whether readers may merge the dataset's query into their own: as a view, or as the stand-in for a table
// that is not built. If not, it fences the stand-in.
func (p *planner) weighMerging(own *pendingLoad) (mergeable bool) {
	var merged []int
	for _, other := range p.unit.Graph.Upstream(p.unit.Dataset) {
		built := p.sources.Tables.Compiled(other)
		if built == nil || built.Repeats == 0 || !p.unit.Connection.IsInlined(built.Table) && p.unit.Connection.StandIns[built.Table] == nil {
			continue
		}
		for _, name := range p.sources.Tables.Reads { // once for each time that it is read
			if name == built.Table {
				merged = append(merged, built.Repeats)
			}
		}
	}
	p.Repeats, mergeable = rewrite.Inline(p.bound.Rows.Output(p.bound.Rows.Items()...), merged)
	if !mergeable {
		p.Repeats, own.unstaged = 0, p.bound.Rows.Fork()
		own.unstaged.Fence()
	}
	return mergeable
}

// addsToRows reports whether the dataset's table gets anything but the rows of its query.
func (p *planner) addsToRows() bool {
	dataset, target := p.unit.Dataset, p.unit.Dataset.Target
	return dataset.Partition != nil || target.Identity != "" || target.AmendedDate != "" || !p.ownLoadMirrors() || p.unit.SharesTarget()
}

func (p *planner) ownLoadMirrors() bool { return (&load.Load{Target: p.unit.Dataset.Target}).Mirrors() }

// needsTable reports whether the dataset asks for something that a view cannot give, such as a failure on a row that nobody reads.
func (p *planner) needsTable() bool {
	dataset := p.unit.Dataset
	inspected := dataset.Key != nil || dataset.Checks != nil || dataset.Escalation != nil || dataset.Rejects.IsSet()
	canFail := p.bound.ErrorSites != nil || p.bound.Rows.CanFail()
	return inspected || canFail || dataset.Target.Indexes != nil || p.bound.Writes != nil
}

// onlyPassesRowsOn reports whether the rows are cheap to work out again, and are then the same.
func (p *planner) onlyPassesRowsOn() bool {
	mayChange := func(in *source.Input) bool {
		if in.Landing != nil || in.Source.Calendar != nil {
			return false
		}
		return in.Table == nil || !in.Table.Plain && !p.unit.Connection.IsInlined(in.Table.Name)
	}
	return !slices.ContainsFunc(p.sources.Inputs, mayChange) && !p.sources.Landings.Pending() && !p.bound.Rows.Costly()
}

func (p *planner) readsLargeSource() bool {
	return len(p.sources.Inputs) > 0 && p.unit.CountUpTo(worthInlining, "see whether the source is large", p.sources.Inputs[0].Rows) == worthInlining
}

// hasSideEffects reports whether loading any of a dataset's tables may change another table.
func (p *planner) hasSideEffects(dataset *spec.Dataset) bool {
	return slices.ContainsFunc(p.unit.Graph.Targets(dataset, p.unit.Connection.Home()), func(name types.TableName) bool {
		found, err := p.unit.Connection.Find(name)
		return err != nil || found.Existing != nil && schemas.HasSideEffects(found.Existing)
	})
}
