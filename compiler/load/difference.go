package load

import (
	"slices"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
)

// strategy is how a keyed load finds its changes with the least work.
type strategy struct {
	// branches are the parts of the rows that are each compared by a join of their own.
	branches []keyBranch
	// With onePass, a full join finds the rows that have left together with the others. With twoPasses, a second query does.
	onePass, twoPasses bool
	// joinsFully is true when some full join, of the rows or only of their keys, shows whether any have left.
	joinsFully bool
	// countsRepeats is true when counts show whether a key is repeated, so that the rows are grouped only if one is.
	countsRepeats bool
	// keepsRepeats is true when the rows of a repeated key are all kept among the changes, where counting those finds them.
	// That takes the fewest statements, and works out the rows once.
	keepsRepeats bool
	// holdsWatermarks is true when the watermarks may only move while the target has no row that the source lacks.
	holdsWatermarks bool
}

func chooseStrategy(d *dialects.Dialect, t *target, rows incoming) strategy {
	by := strategy{branches: branches(t.key.values(rows.frame), d.SeeksNullKeys)}
	by.onePass = t.removesRows() && d.FullJoin && rows.recent == nil
	by.twoPasses = t.removesRows() && !by.onePass
	by.holdsWatermarks = !t.removesRows() && t.option != spec.AppendNew && rows.watermarks != nil
	// A repeated key could hide, in the counts, a row that has left. A full join finds those rows without counts,
	// and the counts then find repeats faster than grouping would, if the target's keys are unique.
	by.joinsFully = by.onePass || rows.stamped && t.removesRows() && d.FullJoin && !rows.unique
	by.keepsRepeats = d.SlowStatements && rows.recent == nil && len(by.branches) == 1 && !by.twoPasses && !by.holdsWatermarks
	by.countsRepeats = !by.keepsRepeats && by.joinsFully && !rows.unique && t.option == spec.AppendUpdateDelete && (t.enforcesKey || t.verified)
	return by
}

// findChanges appends the statements that find and count the changes, and that refuse a repeated key. They write only work tables.
func findChanges(s *Script, t *target, rows incoming) *changeTable {
	by := chooseStrategy(s.Dialect, t, rows)
	all, compared, keys := stageRows(s, t, rows, by)
	switch {
	case rows.unique, by.countsRepeats, by.keepsRepeats:
	case rows.recent == nil, rows.stamped && t.removesRows() && !by.joinsFully:
		t.forbidRepeatedKeys(s, all)
	default:
		forbidRepeatsOfRecent(s, t, all, compared)
	}
	changes := keepDifferences(s, t, compared, by, by.keepsRepeats && !rows.unique)

	var unbalanced *plan.Condition
	switch {
	case (by.joinsFully || !t.removesRows()) && !by.countsRepeats && !by.holdsWatermarks:
	case rows.stamped:
		unbalanced = &plan.Condition{Plus: []plan.Slot{countTarget(s, t)}, Minus: keys.matched, Meaning: doNotAddUp}
	case by.twoPasses || by.holdsWatermarks:
		unbalanced = balanceByCounts(s, t, all, countNew(s, t, changes))
	default:
		unbalanced = balanceByCounts(s, t, all, t.slot(plan.Inserted))
	}
	switch {
	case by.holdsWatermarks:
		holdWatermarks(s, rows.watermarks, unbalanced)
	case keys.departed != nil:
		findDeparted(s, t, all, changes, &plan.Condition{Plus: keys.departed, Meaning: "rows have left"})
	case by.twoPasses:
		findDeparted(s, t, all, changes, unbalanced)
	}

	changes.count(s, t, by.keepsRepeats)
	if by.keepsRepeats && !rows.unique {
		s.Branch(changes.repeats, func() { t.forbidRepeatedKeys(s, all) })
	}
	if by.countsRepeats {
		repeated := *unbalanced
		repeated.Minus = append(slices.Clip(repeated.Minus), t.slot(plan.Deleted))
		s.Branch(&repeated, func() { t.forbidRepeatedKeys(s, all) })
		// The counts do not show a new key that comes twice.
		someAreNew := &plan.Condition{Plus: []plan.Slot{t.slot(plan.Inserted)}, Meaning: "there are new rows"}
		s.Branch(someAreNew, func() { t.forbidRepeatedKeys(s, changes.rows(s, toInsert)) })
	}
	return changes
}

// stageRows stores the rows that would otherwise be worked out more than once. It returns all the rows, those to compare
// with the target's and, for a load that goes by timestamps, what matching all the keys has found.
func stageRows(s *Script, t *target, rows incoming, by strategy) (all, compared *rel.Frame, keys keyCounts) {
	all = rows.frame
	if rows.recent == nil {
		rereads := !rows.unique && !by.keepsRepeats || by.twoPasses || by.holdsWatermarks || len(by.branches) > 1
		if rereads && all.Costly() {
			all = s.Stage(all, t.key...)
		}
		return all, all, keys
	}
	recent, staged := all.Fork(), s.WorkTable("rows")
	recent.Label("recent")
	recent.Filter(rows.recent)
	compared = s.stageIn(staged, recent, t.key)
	if rows.stamped {
		keys = matchKeys(s, t, rows, by)
		addMissing(s, t, rows, staged, keys)
	}
	return all, compared, keys
}

// forbidRepeatsOfRecent looks for repeated keys among the rows that share a key with a recent one.
func forbidRepeatsOfRecent(s *Script, t *target, all, recent *rel.Frame) {
	for _, branch := range branches(t.key.values(all), s.Dialect.SeeksNullKeys) {
		touched := all.Fork()
		touched.Label("touched")
		touched.Filter(branch.within(t.key.values(all)))
		touched.Match(true, recent.Relation.Fork(), branch.match(t.key.values(recent), t.key.values(all)))
		t.forbidRepeatedKeys(s, touched)
	}
}

// keepDifferences stores the rows that differ from the target's and, with repeats, all those whose key is repeated.
func keepDifferences(s *Script, t *target, rows *rel.Frame, by strategy, repeats bool) *changeTable {
	query := &tree.Query{}
	for _, branch := range by.branches {
		query.Union = append(query.Union, compare(s, t, rows, branch, by.onePass, repeats))
	}
	if len(by.branches) == 1 {
		query = query.Union[0]
	}
	changes := &changeTable{table: s.WorkTable("changes")}
	changes.columns = s.Keep("find the rows that differ", changes.table, query)
	for i := range changes.columns {
		// A row that has left the source has only its key, and the target may hold NULLs there.
		changes.columns[i].NotNull = changes.columns[i].NotNull && !t.removesRows()
	}
	return changes
}

// findDeparted adds to the changes the target's rows whose key has left the source.
func findDeparted(s *Script, t *target, all *rel.Frame, changes *changeTable, onlyIf *plan.Condition) {
	for _, branch := range branches(t.key.values(all), false) {
		stored := t.current(s)
		keepUnmatched(t.key, stored, all.Fork(), "source", branch)
		items := []tree.Item{{Name: changes.columns[0].Name, Expr: tree.String(toDelete)}}
		for _, i := range t.key {
			items = append(items, tree.Item{Name: t.columns[i].Name, Expr: valueAt(stored, i)})
		}
		if t.history != nil {
			items = append(items, tree.Item{Name: changes.columns[len(changes.columns)-1].Name, Expr: t.history.closingTime(stored)})
		}
		items = append(items, oldValues(s, t, stored)...)
		s.Add(plan.Statement{Purpose: "find the rows that have left", SQL: s.Insert(changes.table, stored.Query(items...)), OnlyIf: onlyIf})
	}
}
