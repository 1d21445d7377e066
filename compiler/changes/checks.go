package changes

import (
	"slices"

	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
)

// narrowChecks has the checks that the table passed before the load look only at the region that the load may have changed.
// Stored is the table as they read it, and checked holds the other tables that they read.
func (r *Refresh) narrowChecks(stored *rel.Frame, checked []*input) {
	region := r.narrowed.Region
	if region == nil || !r.load.Mirrors() {
		return
	}
	var columns []rel.Column
	for _, column := range r.work.Rows.Columns {
		columns = append(columns, stored.Columns[stored.Index(column.Name)])
	}
	_, positions := region.Values()
	var few *plan.Condition
	if r.narrowed.TooLarge != nil {
		few = r.narrowed.TooLarge.Otherwise("few rows may have changed")
	}
	var statements []plan.Statement
	for _, whole := range r.script.Statements {
		failing := r.script.Forbidden[whole.SQL]
		if !whole.Check || whole.Warns || failing == nil || !r.failsOnlyWithin(failing.Input(), load.Pick(columns, positions), checked) {
			statements = append(statements, whole)
			continue
		}
		part, rows := whole, region.Restrict(&rel.Frame{Relation: rel.From(failing.Input()), Columns: columns})
		part.SQL, part.OnlyIf = r.script.Sample(rows.Relation, failing.Op().(rel.Output).Items...), few
		statements = append(statements, part)
		if few != nil {
			whole.OnlyIf = r.narrowed.TooLarge
			statements = append(statements, whole)
		}
	}
	r.script.Statements = statements
}

// failsOnlyWithin reports whether each of a check's failing rows follows from stored rows with the same values in some columns,
// and from tables that have not changed.
func (r *Refresh) failsOnlyWithin(failing *rel.Node, columns []rel.Column, checked []*input) bool {
	own := 0
	for _, n := range rel.Nodes(failing) {
		switch op := n.Op().(type) {
		case rel.Window:
			return false
		case rel.Scan:
			if op.Table.Name == r.Target.Name {
				own++
			} else if in := inputNamed(checked, op.Table.Name); in == nil || !isStill(in, checked) {
				return false
			}
		}
	}
	return own == 1 && !slices.ContainsFunc(columns, func(column rel.Column) bool { return !failing.Has(column.ID) })
}
