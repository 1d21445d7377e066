package delta

import (
	"slices"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/dialects/tree"
)

// canSign reports whether a node's change can be had as signed rows.
func (f *Flow) canSign(n *rel.Node) bool {
	can, known := f.signable[n]
	if known || !f.isChanged(n) {
		return can || !known
	}
	can = !slices.ContainsFunc(n.Inputs(), func(input *rel.Node) bool { return !f.canSign(input) })
	switch op := n.Op().(type) {
	case rel.Scan:
		can = f.changes[n].Weight != 0
	case rel.Window, rel.Aggregate, rel.Distinct, rel.Limit:
		can = false
	case rel.Join:
		can = can && f.canSignJoin(n, op)
	case rel.Project, rel.Filter:
		// A join's signed rows pair old rows with new ones. Such pairs cancel out, but must not fail first.
		can = can && (!n.CanFail() || !slices.ContainsFunc(rel.Nodes(n), isJoin) || !failsItself(n))
	}
	f.signable[n] = can
	return can
}

func failsItself(n *rel.Node) bool {
	faults := rel.Raise
	if project, computes := n.Computed(); computes {
		faults = project.Faults
	} else if filter, filters := n.Op().(rel.Filter); filters {
		faults = filter.Faults
	}
	return slices.ContainsFunc(n.Op().Exprs(), func(e *tree.Expr) bool {
		_, risky := faults.Checked(e)
		return risky
	})
}

func (f *Flow) canSignJoin(n *rel.Node, join rel.Join) bool {
	unstorable := func(id tree.FieldID) bool { return !f.storable(n.Ref(id)) }
	if join.Kind == tree.FullJoin || failsItself(n) || slices.ContainsFunc(f.needed[n].IDs(), unstorable) {
		return false
	}
	sides := f.sidesOf(n, join)
	for _, s := range sides {
		if (s.optional || s.tested) && f.isChanged(s.node) && f.matchConditions(n, join, s) == nil {
			return false
		}
	}
	return true
}

// conditions are the parts of a join's condition besides its keys: those on one side's rows, and those on the other's.
type conditions struct{ own, other []*tree.Expr }

// matchConditions is nil unless only its keys decide whether a row of the other side has a match in this one.
func (f *Flow) matchConditions(n *rel.Node, join rel.Join, s side) *conditions {
	found, both := &conditions{}, 0
	for _, conjunct := range tree.Conjuncts(join.On) {
		reads := rel.Reads(conjunct)
		switch {
		case s.node.Outputs().HasAll(reads...):
			found.own = append(found.own, conjunct)
		case slices.ContainsFunc(reads, s.node.Has):
			both++
		default:
			found.other = append(found.other, conjunct)
		}
	}
	if both == 0 || both != len(s.keys) {
		return nil
	}
	return found
}

// signed returns the signed rows of a changed node for which canSign holds.
func (f *Flow) signed(n *rel.Node) Change {
	change, known := f.signs[n]
	if known {
		return change
	}
	switch op := n.Op().(type) {
	case rel.Scan:
		change = f.changes[n]
	case rel.Join:
		change = f.signedJoin(n, op)
	case rel.Union:
		change = f.signedUnion(n, op)
	case rel.Keep:
		change = f.signed(n.Input())
		change.Rows = n.With(rel.Keep{Fields: append(slices.Clip(op.Fields), change.Weight)}, change.Rows)
	case rel.Assume: // a key is there once as it was and once as it is
		change = f.signed(n.Input())
		known := slices.DeleteFunc(slices.Clone(op.Fields), func(field *tree.Expr) bool { return !change.Rows.Has(field.Field) })
		change.Rows = n.With(rel.Assume{Fields: known}, change.Rows)
	default:
		change = f.signed(n.Input())
		if change.Rows.Outputs().HasAll(rel.Reads(op.Exprs()...)...) { // what reads a field that was not stored is not needed either
			change.Rows = n.WithInputs(change.Rows)
		}
	}
	f.signs[n] = change
	return change
}

func (f *Flow) signedUnion(n *rel.Node, op rel.Union) Change {
	var terms []selection
	for i, input := range n.Inputs() {
		if !f.isChanged(input) {
			continue
		}
		change := f.signed(input)
		term := selection{rows: rel.From(change.Rows)}
		for _, column := range op.Columns {
			if f.needed[n].Has(column.Field) {
				term.values = append(term.values, column.Values[i])
			}
		}
		term.values = append(term.values, change.Rows.Ref(change.Weight))
		terms = append(terms, term)
	}
	all := rel.Union{}
	weight := rel.From(n).Declare("weight", tree.IntegerType)
	for _, column := range op.Columns {
		if f.needed[n].Has(column.Field) {
			all.Columns = append(all.Columns, rel.UnionColumn{Field: column.Field, Name: column.Name, Type: column.Type})
		}
	}
	all.Columns = append(all.Columns, rel.UnionColumn{Field: weight, Name: "weight", Type: tree.IntegerType})
	var inputs []*rel.Node
	for _, term := range terms {
		inputs = append(inputs, term.rows.Node)
		for i, value := range term.values {
			all.Columns[i].Values = append(all.Columns[i].Values, value)
		}
	}
	return Change{n.With(all, inputs...), weight}
}

// term is some signed rows of a join. A field that it lacks is NULL.
type term struct {
	rows *rel.Node
	// weights are multiplied, and with negated the sign of the product is turned.
	weights []tree.FieldID
	negated bool
}

// signedJoin has the changed rows of one side meet the other as it is now, and the other's changes meet the first as it was.
// A table as it was is the table as it is, less its change.
func (f *Flow) signedJoin(n *rel.Node, join rel.Join) Change {
	sides, first := f.sidesOf(n, join), 0
	if sides[0].optional || !f.isChanged(sides[0].node) && !sides[1].optional && !sides[1].tested {
		first = 1
	}
	main, other := sides[first], sides[1-first]
	var terms []term
	before := []term{{rows: main.node}}
	if f.isChanged(main.node) {
		change, inputs := f.signed(main.node), slices.Clone(n.Inputs())
		inputs[first] = change.Rows
		f.seek(other.keyed())
		if !f.isChanged(other.node) {
			return Change{n.WithInputs(inputs...), change.Weight}
		}
		terms = append(terms, term{rows: n.WithInputs(inputs...), weights: []tree.FieldID{change.Weight}})
		before = append(before, term{change.Rows, []tree.FieldID{change.Weight}, true})
	}
	f.seek(main.keyed())
	meet := func(change Change, on *tree.Expr, negated bool) {
		for _, old := range before {
			rows := n.With(rel.Join{Kind: tree.InnerJoin, On: on}, old.rows, change.Rows)
			if on == nil {
				rows = n.With(rel.Join{Kind: tree.CrossJoin}, old.rows, change.Rows)
			}
			terms = append(terms, term{rows, append(slices.Clip(old.weights), change.Weight), old.negated != negated})
		}
	}
	if !other.tested {
		meet(f.signed(other.node), join.On, false)
	}
	if other.optional || other.tested {
		found := f.matchConditions(n, join, other)
		flips, keys := f.flips(other, found.own)
		for i, key := range keys {
			found.other = append(found.other, tree.Test(tree.Equal, main.keys[i], flips.Rows.Ref(key)))
		}
		meet(flips, tree.AllOf(found.other...), join.Kind != rel.SemiJoin)
	}
	return f.storeTerms(n, terms)
}

// flips returns the keys that a side has gained its first row for, with a weight of 1, or has lost its last row for, with -1.
func (f *Flow) flips(s side, conditions []*tree.Expr) (Change, []tree.FieldID) {
	change := f.signed(s.node)
	changed, current := rel.From(change.Rows), rel.From(s.node)
	changed.Filter(tree.AllOf(conditions...))
	current.Filter(tree.AllOf(conditions...))
	changedRows, changedKeys := selection{changed, s.keys}.node()
	currentRows, currentKeys := selection{current, s.keys}.node()
	k := f.work.storeRegion("find the join's keys that have changed", changedKeys, partOf(changedRows, changedKeys))
	k.joins = true
	currentRows = f.restrict(currentRows, k.as(currentKeys))

	weight := changedRows.Ref(change.Weight)
	rows, ids := union("counted",
		selection{rel.From(currentRows), append(currentRows.Refs(currentKeys...), tree.Int(1), tree.Int(1))},
		selection{rel.From(changedRows), append(changedRows.Refs(changedKeys...), negative(weight), tree.Int(0))}).defined()
	keys, grouping := ids[:len(s.keys)], rows.Grouping()
	before, now := sumOf(grouping, rows.Ref(ids[len(keys)])), sumOf(grouping, rows.Ref(ids[len(keys)+1]))
	grouping.By(keys...)
	flip := flipOf(rows, before, now)
	stored := f.work.scan(f.work.storeToJoin("find the keys that have gained or lost a match", "flips", selection{rows, append(rows.Refs(keys...), flip)}))
	all := rel.IDs(stored.Columns)
	return Change{stored.Node, all[len(keys)]}, all[:len(keys)]
}

// flipOf keeps the rows in which just one of two counts is 0, and returns 1 where that is the first and -1 where it is the second.
func flipOf(rows *rel.Relation, before, now *tree.Expr) *tree.Expr {
	isZero := func(count *tree.Expr) *tree.Expr { return tree.Test(tree.Equal, count, tree.Int(0)) }
	rows.Filter(tree.AllOf(tree.AnyOf(isZero(before), isZero(now)), tree.Test(tree.NotEqual, before, now)))
	return tree.When(tree.IntegerType, isZero(before), tree.Int(1), tree.Int(-1))
}

func sumOf(grouping *rel.Grouping, value *tree.Expr) *tree.Expr {
	return grouping.Fold("total", expr.Fold{}.Apply("sum", value))
}

func negative(value *tree.Expr) *tree.Expr { return expr.Arithmetic(tree.Subtract, tree.Int(0), value) }

// storeTerms stores a join's signed rows, since the next join may read them twice.
func (f *Flow) storeTerms(n *rel.Node, terms []term) Change {
	fields := f.needed[n].IDs()
	selections := make([]selection, len(terms))
	for i, t := range terms {
		selections[i].rows = rel.From(t.rows)
		for _, id := range fields {
			value := tree.Null(n.Ref(id).Type)
			if t.rows.Has(id) {
				value = t.rows.Ref(id)
			}
			selections[i].values = append(selections[i].values, value)
		}
		weight := t.rows.Ref(t.weights[0])
		for _, other := range t.weights[1:] {
			weight = expr.Arithmetic(tree.Multiply, weight, t.rows.Ref(other))
		}
		if t.negated {
			weight = negative(weight)
		}
		selections[i].values = append(selections[i].values, weight)
	}
	stored := f.work.storeToJoin("join the changes", "joined", selections...)
	weight := rel.From(n).Declare("weight", tree.IntegerType)
	return Change{n.With(rel.Scan{Table: stored.table, Columns: stored.columns, Fields: append(fields, weight)}), weight}
}
