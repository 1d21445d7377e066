package compiler

import (
	"slices"

	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
)

// A transitory dataset that is read once need not be stored. It becomes a view that never commits: the engine inlines it,
// and whatever names it still finds it.

// worthInlining is the size of a source below which storing its rows costs nothing, and gives their count.
const worthInlining = 10000

// inlinedInto returns the one reader of a dataset that is better not stored, or nil.
func (b *builder) inlinedInto() *spec.Dataset {
	dataset, dialect := b.dataset, b.site.dialect
	if !dataset.Transitory || b.options.KeepTransitory || !dataset.Space.RollbackOnFailure || !dialect.TransactionalDDL || !dialect.CreateAs ||
		b.own.existing != nil || b.mistaken() || !b.onlyPassesRowsOn() {
		return nil
	}
	var readers []*spec.Dataset
	for _, other := range dataset.Space.Datasets {
		if b.options.Selected(other) && slices.Contains(b.graph.Upstream(other), dataset) {
			readers = append(readers, other)
		}
	}
	if len(readers) != 1 || len(b.graph.writersOf(b.site.name, writtenName(dataset.Space, dataset.Target.Table))) != 1 {
		return nil
	}
	some := b.inputs[0].rows.Fork()
	some.Sort(nil, new(int64(worthInlining)), 0)
	if found := b.peek("see whether the source is large", load.Count(some.Relation)); len(found) == 0 || found[0][0].Int() < worthInlining {
		return nil
	}
	return readers[0]
}

// onlyPassesRowsOn reports whether the rows are cheap to work out again, are then the same, and can fail nothing.
func (b *builder) onlyPassesRowsOn() bool {
	dataset, target := b.dataset, b.dataset.Target
	needsTable := dataset.Key != nil || dataset.Checks != nil || dataset.Escalation != nil || dataset.Partition != nil || dataset.Rejects.IsSet() ||
		target.Identity != "" || target.AmendedDate != "" || target.Indexes != nil || b.writes != nil
	mayChange := func(in *input) bool {
		return in.landing == nil && in.source.Calendar == nil && (in.table == nil || !in.table.Plain && b.site.inlined[in.table.Name] == nil)
	}
	return !needsTable && b.Sites == nil && !b.fields.Fragile && !b.frame.Costly() && b.Unsteady == "" && len(b.inputs) > 0 &&
		!slices.ContainsFunc(b.inputs, mayChange) && !slices.ContainsFunc(b.landings, (*landing).pending)
}

// throughInlined returns the tables that the dataset really reads, and the definitions of the inlined datasets on the way.
func (b *builder) throughInlined() (tables []types.TableName, definitions []string) {
	for _, name := range b.plan.Reads {
		if inlined := b.site.inlined[name]; inlined == nil {
			tables = append(tables, name)
		} else {
			its, theirs := inlined.throughInlined()
			tables, definitions = append(tables, its...), append(append(definitions, theirs...), inlined.own.record.Definition)
		}
	}
	return tables, definitions
}
