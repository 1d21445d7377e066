package compiler

import (
	"slices"

	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
)

// A dataset that only copies columns from another connection needs no landed copy beside its target:
// the rows stream straight into the target, which then is that copy.

// onlyCopies returns the source's columns for each of the dataset's, or nil if the dataset does anything more.
func (b *builder) onlyCopies() []types.Column {
	dataset := b.dataset
	if len(b.inputs) != 1 || len(b.landings) != 1 || b.writes != nil || b.mistaken() || !b.frame.IsBare() {
		return nil
	}
	in, l := b.inputs[0], b.landings[0]
	streamsWhole := l.remote != nil && l.existing == nil && in.source.Sync.Mode == spec.SyncFull && in.source.Steps == nil
	looksAtRows := dataset.Rejects.IsSet() || dataset.Partition != nil || dataset.Transitory || dataset.Limit != nil || dataset.Steps != nil
	if !streamsWhole || !load.Replaces(dataset.Target.Option) || looksAtRows {
		return nil
	}
	var columns []types.Column
	for _, column := range b.frame.Columns {
		i := slices.Index(rel.IDs(in.rows.Columns), column.ID)
		if i < 0 || b.own.existing != nil && !b.takesAsItIs(column.Name, l.columns[i].Type) {
			return nil
		}
		columns = append(columns, l.columns[i])
	}
	return columns
}

// takesAsItIs reports whether the target's column holds every value of a type, so that no row need be looked at first.
func (b *builder) takesAsItIs(name string, t types.Type) bool {
	i := load.FindColumn(b.own.existing.Columns, name)
	if i < 0 {
		return true
	}
	have, want := b.own.existing.Columns[i].Type, b.site.dialect.Stored(t)
	return have.Kind == want.Kind && have.Holds(want) && !have.Restricted && b.own.record.Owner
}

// directFeed returns the feed for a dataset that only copies, or nil.
func (b *builder) directFeed() *plan.Feed {
	columns := b.onlyCopies()
	if columns == nil || !b.landings[0].pending() {
		return nil
	}
	l := b.landings[0]
	feed, err := l.feed(columns, false)
	if b.failed(err, b.dataset.From.Pos, "%v") {
		return nil
	}
	feed.Columns, l.done, b.Unsteady = columns, true, "it is copied from another connection"
	b.plan.Reads = slices.DeleteFunc(b.plan.Reads, func(table types.TableName) bool { return table == l.name })
	return feed
}
