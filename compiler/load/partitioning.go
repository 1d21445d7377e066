package load

import (
	"slices"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// partitioning returns how a table's files are to be divided. It is nil for not at all, and on an engine that has no such thing.
func partitioning(s *Script, load Load) *tree.Partitioning {
	if s.Dialect.Partitioner == nil || load.Target.Option == spec.View {
		return nil
	}
	columns := map[string]types.Kind{}
	for _, column := range wantedColumns(s.Dialect, tree.Table{Name: load.Table}, load) {
		columns[column.Name] = column.Type.Kind
	}
	var parts tree.Partitioning
	for _, term := range load.Target.PartitionedBy {
		name := s.Dialect.Fold(rel.Unquoted(term.Column.Value))
		switch kind, known := columns[name]; {
		case s.Open:
		case !known:
			s.Mistakes.Add(term.Column.Pos, "unknown column %q", term.Column.Value).Suggest(term.Column.Value, load.Record.Columns)
		case !term.Takes(kind):
			s.Mistakes.Add(term.Column.Pos, "%s is %s, which %s cannot partition", term.Column.Value, kind, term.Transform)
		}
		parts = append(parts, tree.Partition{Column: name, Transform: term.Transform, Size: term.Size})
	}
	if parts == nil && load.Record.Owner {
		parts = usualPartitioning(s.Dialect, load)
	}
	if parts == nil {
		return nil
	}
	return &parts
}

// usualPartitioning follows the dataset's partition. It is coarser than that, because a statement may write only so many partitions.
func usualPartitioning(d *dialects.Dialect, load Load) tree.Partitioning {
	const buckets = 32
	if date := slices.Index(rel.IDs(load.Rows.Columns), load.Rows.Date); date >= 0 {
		return tree.Partitioning{{Column: d.Fold(load.Rows.Columns[date].Name), Transform: "month"}}
	}
	for _, i := range load.Values {
		if (spec.PartitionTerm{Transform: "bucket"}).Takes(valueAt(load.Rows, i).Type.Kind) {
			return tree.Partitioning{{Column: d.Fold(load.Rows.Columns[i].Name), Transform: "bucket", Size: buckets}}
		}
	}
	return nil
}

// repartition gives a table that exists the partitioning that its target now has. Files keep theirs until they are written again.
func repartition(s *Script, table tree.Table, load Load, previous *plan.Record) {
	if now, before := load.Record.Partitioning, previous.Partitioning; now != before {
		s.Define("change the partitioning", table.Name, s.Dialect.Repartition(table, now), plan.Undo{SQL: s.Dialect.Repartition(table, before)})
	}
}
