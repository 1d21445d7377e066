package planner

import (
	"slices"

	"github.com/quern-dev/quern/compiler/delta"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/spec"
)

// partitionByValues keeps the dataset's own load within the values that its rows have in the partition's columns.
// As with a processing date, those columns lead the key.
func (p *planner) partitionByValues(own *pendingLoad) {
	if p.unit.Dataset.PartitionValues == nil {
		return
	}
	positions := p.loadOf(p.bound.Rows, own.Target, p.unit.Dataset.PartitionValues).Key
	own.Key = append(slices.Clone(positions), slices.DeleteFunc(slices.Clone(own.Key), func(i int) bool { return slices.Contains(positions, i) })...)
	own.Values = positions
	if own.Target.Option != spec.Append { // an append leaves every stored row alone
		own.Confine = func(rows load.Comparison) load.Narrowed {
			within := p.script.Stage(rows.Rows)
			values := within.Fork()
			values.Columns = load.Pick(values.Columns, positions)
			return load.Narrowed{Region: delta.RegionOf(p.script, values, positions), Within: within}
		}
	}
}
