package load

import (
	"cmp"
	"slices"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// change is a row of a changeTable, as the statements that apply it read it.
type change struct {
	source *tree.Source
	action *tree.Expr
	values []*tree.Expr
	// time is when a change to a history takes effect.
	time *tree.Expr
}

func readChange(t *target, changes *changeTable) change {
	source := &tree.Source{Table: &changes.table, Alias: "changes"}
	all := make([]*tree.Expr, len(changes.columns))
	for i, column := range changes.columns {
		all[i] = source.Column(column)
	}
	row := change{source: source, action: all[0], values: all[1 : len(t.columns)+1]}
	if t.history != nil {
		row.time = all[len(all)-1]
	}
	return row
}

// applyChanges appends the statements that write the changes to the target, after checking that it can take them.
func applyChanges(s *Script, t *target, changes *changeTable) {
	forbidRepeatsInTarget(s, t, changes)
	forbidNewIdentities(s, t, changes)
	if !s.Dialect.UpdatesSlowly || !mayReplaceRows(t) {
		mergeChanges(s, t, changes)
		return
	}
	const mostUpdated = 200
	many := &plan.Condition{Plus: []plan.Slot{t.slot(plan.Updated)}, Margin: mostUpdated, Meaning: "many rows are updated"}
	s.Branch(many.Otherwise("few rows are updated"), func() { mergeChanges(s, t, changes) })
	s.Branch(many, func() { replaceRows(s, t, changes) })
}

// mayReplaceRows reports whether deleting a row and inserting it anew comes to the same as updating it.
func mayReplaceRows(t *target) bool {
	return t.option == spec.AppendUpdateDelete && t.replaceable && t.storesAsGiven() && t.definition.Indexes == nil && t.definition.Keys == nil
}

// replaceRows applies the changes by a delete and an insert.
func replaceRows(s *Script, t *target, changes *changeTable) {
	row := readChange(t, changes)
	for _, branch := range branches(Pick(row.values, t.key), s.Dialect.SeeksNullKeys) {
		merge, _ := mergeOf(s.Dialect, t, row, branch)
		merge.Updates, merge.Insert, merge.Delete = nil, nil, &tree.MergeAction{When: isAction(row.action, toUpdate, toDelete)}
		s.merge("remove the rows that have changed or left", merge)
	}
	s.Add(plan.Statement{Purpose: "add the rows that have changed or come", SQL: s.Insert(t.table, writtenRows(s, t, changes).Select())})
}

// mergeChanges applies them in place.
func mergeChanges(s *Script, t *target, changes *changeTable) {
	order, row := prepareOrder(s, t, changes), readChange(t, changes)
	for _, branch := range branches(Pick(row.values, t.key), s.Dialect.SeeksNullKeys) {
		merge, sameKey := mergeOf(s.Dialect, t, row, branch)
		if merge.Updates == nil && merge.Delete == nil && merge.Insert == nil {
			continue
		}
		condition, purpose := changes.nullKeys, "apply the changes whose key has a NULL"
		if branch != nullKeys {
			condition, purpose, merge.Order = changes.some, "apply the changes", order
		}
		s.Branch(condition, func() {
			if t.history != nil && t.history.effective >= 0 {
				s.merge("overrule future versions", t.history.overrule(t, merge, sameKey, row.time))
			}
			s.merge(purpose, merge)
		})
	}
	insert := func(purpose string, items []tree.Item, actions ...string) {
		rows := &tree.Query{Items: items, From: row.source, Where: []*tree.Expr{isAction(row.action, actions...)}}
		s.Add(plan.Statement{Purpose: purpose, SQL: s.Insert(t.table, t.filler.fill(rows)), OnlyIf: changes.some})
	}
	if t.history != nil {
		insert("add the new versions", append(t.assignments(row.values), t.history.opening(row.time)...), toInsert, toVersion)
	} else if t.filler.numbersRows() {
		insert("number and add the new rows", t.assignments(row.values), toInsert)
	}
}

// forbidRepeatsInTarget refuses to change a key that the target holds twice. The comparison has then given two changes for it.
func forbidRepeatsInTarget(s *Script, t *target, changes *changeTable) {
	if changes.repeats == nil && (t.option == spec.AppendNew || t.enforcesKey) {
		return
	}
	rows := changes.rows(s)
	differ := &plan.Condition{Plus: []plan.Slot{t.slot(plan.Updated), t.slot(plan.Deleted)}, Meaning: "rows differ"}
	s.Branch(cmp.Or(changes.repeats, differ), func() {
		s.ForbidRepeats("look for keys that the target repeats", t.repeatedInTargetFailure(), rows.Relation, t.key.columns(rows))
	})
}

// prepareOrder returns the columns by which to apply the changes, or nil. In any other order than the key's,
// many changes visit each page of the target and of its index many times.
func prepareOrder(s *Script, t *target, changes *changeTable) []types.Column {
	const many = 20000
	d, key := s.Dialect, Pick(changes.columns[1:], t.key)
	mayLackOrder := func(column types.Column) bool { return column.Type.Kind == types.Other }
	if !d.AppliesInKeyOrder() || slices.ContainsFunc(key, mayLackOrder) {
		return nil
	}
	s.Add(plan.Statement{
		Purpose: "gather statistics", SQL: d.OnIndex(d.AnalyzeKey, changes.table, dialects.Index{Columns: key}),
		OnlyIf: &plan.Condition{Plus: changes.some.Plus, Margin: many, Meaning: "there are many changes"},
	})
	return key
}

// mergeOf returns what applies one branch's changes, and the part of its condition that matches the key.
func mergeOf(d *dialects.Dialect, t *target, row change, branch keyBranch) (merge tree.Merge, sameKey *tree.Expr) {
	stored := &tree.Source{Table: &t.table, Alias: "target"}
	var storedKey []*tree.Expr
	for _, column := range Pick(t.columns, t.key) {
		storedKey = append(storedKey, rel.Read(stored, column))
	}
	sameKey = branch.match(storedKey, Pick(row.values, t.key))
	if branch == nullKeys {
		sameKey = tree.AllOf(sameKey, branch.within(storedKey))
	}
	merge = tree.Merge{Target: stored, Changes: row.source, On: tree.AllOf(sameKey, t.inScope(stored.Column))}
	if set := updatedColumns(d, t, row, stored); set != nil {
		merge.Updates = []tree.MergeAction{{When: isAction(row.action, toUpdate), Set: set}}
	}
	if t.history != nil {
		closing := tree.MergeAction{When: isAction(row.action, toVersion, toDelete), Set: t.withAmendedDate(t.history.closing(row.time))}
		merge.Updates = append(merge.Updates, closing)
		return merge, sameKey
	}
	if t.removesRows() {
		merge.Delete = &tree.MergeAction{When: isAction(row.action, toDelete)}
	}
	if branch != nullKeys && !t.filler.numbersRows() { // a new row matches nothing in either branch, so the first inserts them all
		merge.Insert = &tree.MergeAction{When: isAction(row.action, toInsert), Set: t.filler.dated(t.assignments(row.values))}
	}
	return merge, sameKey
}

// updatedColumns returns what an update sets, or nil if the load never updates a row.
func updatedColumns(d *dialects.Dialect, t *target, row change, stored *tree.Source) (set []tree.Item) {
	// An identity or a primary key may refuse to be set, even to the value that it has.
	identity := guardedIdentity(d, t)
	for i, item := range t.assignments(row.values) {
		if t.comparesValue(d, i, t.columns[i].Type) && i != identity {
			set = append(set, item)
		}
	}
	if h := t.history; h != nil && h.adopts {
		set = append(set, h.opening(tree.FirstOf(beginning.Type, stored.Column(h.from), beginning))...)
	}
	if set == nil || t.option == spec.AppendNew {
		return nil
	}
	for _, column := range t.cleared {
		set = append(set, tree.Item{Name: column.Name, Expr: tree.Null(column.Type)})
	}
	return t.withAmendedDate(set)
}

func (t *target) repeatedInTargetFailure() string {
	return t.table.Name.String() + " itself has two rows with one key; remove one, or empty the table"
}
