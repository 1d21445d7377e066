package load

import (
	"slices"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// pairing is one branch of the source's rows, joined to the target's.
type pairing struct {
	// source and stored are the two sides' columns, over the same joined rows.
	source, stored *rel.Frame
	branch         keyBranch
	// inTarget is NULL only where the target has no row. After a full join, inSource is the same for the source.
	inTarget, inSource tree.FieldID
}

// pair joins the target's rows to those of one branch of the source, which it uses up.
func pair(s *Script, t *target, source *rel.Frame, branch keyBranch, full bool) pairing {
	stored := t.current(s)
	sourceKey, storedKey := t.key.values(source), t.key.values(stored)
	on, neverNull := branch.match(storedKey, sourceKey), branch.neverNull(sourceKey)
	source.Label(branch.name("source"))
	stored.Label(branch.name("target"))
	source.Filter(branch.within(sourceKey))
	if branch == nullKeys || full {
		stored.Filter(branch.within(storedKey))
	}
	paired := pairing{source: source, stored: stored, branch: branch, inTarget: presence(t.key, stored, neverNull)}
	kind := tree.LeftJoin
	if full {
		kind, paired.inSource = tree.FullJoin, presence(t.key, source, neverNull)
	}
	source.Named(branch.name("source"))
	source.Join(kind, stored.Relation, on)
	stored.Relation = source.Relation // its columns may now be NULL
	return paired
}

func (p pairing) isNew() *tree.Expr   { return tree.Test(tree.IsNull, p.source.Ref(p.inTarget)) }
func (p pairing) hasLeft() *tree.Expr { return tree.Test(tree.IsNull, p.source.Ref(p.inSource)) }

// presence returns a field that is NULL only where an outer join finds none of the rows:
// the part of the key that is never NULL, or a constant if that is -1.
func presence(key key, rows *rel.Frame, neverNull int) tree.FieldID {
	if neverNull >= 0 {
		return key.columns(rows)[neverNull].ID
	}
	return rows.Define("quern_present", tree.Int(1))
}

// compare returns the rows of one branch that differ from the target's, with the columns of a changeTable.
// With repeats, each row of a repeated key counts as differing.
func compare(s *Script, t *target, rows *rel.Frame, branch keyBranch, full, repeats bool) *tree.Query {
	rows = rows.Fork()
	var copies tree.FieldID
	if repeats {
		copies = rows.Define("quern_copies", expr.Fold{Over: t.key.window(rows)}.Apply("count", nil))
	}
	paired := pair(s, t, rows, branch, full)
	var arms, changed []*tree.Expr
	when := func(condition *tree.Expr, action string) {
		if condition != nil {
			arms, changed = append(arms, condition, tree.String(action)), append(changed, condition)
		}
	}
	if full {
		when(paired.hasLeft(), toDelete)
	}
	when(paired.isNew(), toInsert)
	if t.option != spec.AppendNew {
		tracked, others := differences(s.Dialect, t, paired)
		when(tree.AnyOf(tracked...), toVersion)
		when(tree.AnyOf(others...), toUpdate)
	}
	if repeats { // the load fails on such a row, so any action will do for it
		changed = append(changed, tree.Test(tree.Greater, paired.source.Ref(copies), tree.Int(1)))
	}
	paired.source.FilterChecked(tree.AnyOf(changed...), false)
	action, actionType := arms[len(arms)-1], types.TextOf(len(toVersion))
	if len(arms) > 2 { // the filter has already shown that the last condition holds
		action = tree.When(actionType, append(slices.Clip(arms[:len(arms)-2]), action)...)
	}
	items := []tree.Item{{Name: actionColumn, Expr: action.WithType(actionType)}}
	for i, column := range t.columns {
		value := valueAt(paired.source, i)
		if t.key.has(i) && t.removesRows() {
			value = keyOfEither(s.Dialect, value, valueAt(paired.stored, i), full)
		}
		items = append(items, tree.Item{Name: column.Name, Expr: value})
	}
	if t.history != nil {
		items = append(items, tree.Item{Name: "quern_turn", Expr: t.history.changeTime(s, t, paired)})
	}
	return paired.source.Query(append(items, oldValues(s, t, paired.stored)...)...)
}

// keyOfEither returns part of a change's key, in a type that also holds the keys that have left the source.
func keyOfEither(d *dialects.Dialect, value, stored *tree.Expr, full bool) *tree.Expr {
	wide := types.Widest(value.Type, stored.Type)
	switch {
	case full:
		return tree.Nullable(tree.Coalesce, wide, value, stored)
	case d.CreateAs && wide != value.Type.Computed(): // the work table takes its types from the query
		return tree.Nullable(tree.Declare, wide, value)
	}
	return tree.Nullable(tree.Retyped, wide, value)
}

// differences returns the tests of whether each column has changed: those that make a version, and the others.
func differences(d *dialects.Dialect, t *target, paired pairing) (tracked, others []*tree.Expr) {
	for i := range t.columns {
		stored := valueAt(paired.stored, i)
		differs := tree.Test(tree.Differs, valueAt(paired.source, i), stored)
		switch {
		case !t.comparesValue(d, i, stored.Type):
		case t.history != nil && slices.Contains(t.history.tracked, i):
			tracked = append(tracked, differs)
		default:
			others = append(others, differs)
		}
	}
	if t.history != nil {
		others = append(others, t.history.corrections(paired)...)
	}
	return tracked, others
}

// keepUnmatched keeps those of a branch's rows whose key is not among some others, which it names and uses up.
// Those may have no index, so only a join on plain equality is sure to be quick: in an INSERT, one engine runs NOT EXISTS once for each row.
func keepUnmatched(key key, rows, others *rel.Frame, name string, branch keyBranch) {
	others.Label(name)
	rows.Filter(branch.within(key.values(rows)))
	on := branch.match(key.values(rows), key.values(others))
	if branch == nullKeys {
		others.Filter(branch.within(key.values(others)))
		on = tree.AllOf(tree.MapAll(tree.Conjuncts(on), hashable)...)
	}
	matched := presence(key, others, branch.neverNull(key.values(others)))
	others.Named(name)
	rows.Join(tree.LeftJoin, others.Relation, on)
	rows.Filter(tree.Test(tree.IsNull, rows.Ref(matched)))
}
