package source

import (
	"slices"

	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/unit"
	"github.com/quern-dev/quern/dialects/types"
)

// A dataset that only copies columns from another connection needs no landed copy beside its target:
// the rows stream straight into the target, which then is that copy.

// Direct is a dataset that does nothing but copy columns from another connection.
type Direct struct {
	set     *Set
	columns []types.Column
}

// DirectCopy returns the copy that gives a dataset's rows, or nil if the dataset does anything more.
func DirectCopy(s *Set, rows *rel.Frame) *Direct {
	u, dataset := s.unit, s.unit.Dataset
	if len(s.Inputs) != 1 || len(s.Landings.All) != 1 || u.Mistaken() || !rows.IsBare() {
		return nil
	}
	in, l := s.Inputs[0], s.Landings.All[0]
	streamsWhole := l.remote != nil && l.Existing == nil && in.Source.Sync.Mode == spec.SyncFull && in.Source.Steps == nil
	looksAtRows := dataset.Rejects.IsSet() || dataset.Partition != nil || dataset.PartitionValues != nil || dataset.Transitory || dataset.Limit != nil || dataset.Steps != nil
	if !streamsWhole || load.FillsColumns(u.Dialect, dataset.Target) || !load.Replaces(dataset.Target.Option) || looksAtRows || len(rows.Columns) == 0 {
		return nil
	}
	direct := &Direct{set: s}
	for _, column := range rows.Columns {
		i := slices.Index(rel.IDs(in.Rows.Columns), column.ID)
		if i < 0 || u.Target.Existing != nil && !takesAsItIs(u, column.Name, l.columns[i].Type) {
			return nil
		}
		direct.columns = append(direct.columns, l.columns[i])
	}
	return direct
}

// takesAsItIs reports whether the target's column holds every value of a type, so that no row need be looked at first.
func takesAsItIs(u *unit.Unit, name string, t types.Type) bool {
	i := load.FindColumn(u.Target.Existing.Columns, name)
	if i < 0 {
		return true
	}
	have, want := u.Target.Existing.Columns[i].Type, u.Dialect.Stored(t)
	return have.Kind == want.Kind && have.Holds(want) && !have.Restricted && u.Target.Record.Owner
}

// Feed returns the feed that takes the landing's place. It is nil if a question has had the copy landed after all.
func (d *Direct) Feed() *plan.Feed {
	l, tables := d.set.Landings.All[0], d.set.Tables
	if !l.Pending() {
		return nil
	}
	feed, err := l.feed(d.columns, false)
	if d.set.unit.Failed(err, d.set.unit.Dataset.From.Pos) {
		return nil
	}
	feed.Columns, l.done = d.columns, true
	tables.Reads = slices.DeleteFunc(tables.Reads, func(table types.TableName) bool { return table == l.Name })
	return feed
}
