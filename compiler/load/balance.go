package load

import (
	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// The source's keys should be the target's, with the new ones and without those that have left. Where totals show
// that they are, no key is repeated and none has left unnoticed, and the slow searches for those are skipped.

const doNotAddUp = "the counts do not add up"

// balanceByCounts is for changes that already hold the rows that have left, and have been counted.
func (l *loader) balanceByCounts(all *rel.Frame) *plan.Condition {
	inSource, inTarget := l.slot("source_rows"), l.slot("target_rows")
	l.Read("count the source's rows", Count(all.Relation), inSource)
	l.Read("count the target's rows", Count(l.current().Relation), inTarget)
	return &plan.Condition{
		Plus: []plan.Slot{inTarget, l.slot(plan.Inserted)}, Minus: []plan.Slot{inSource, l.slot(plan.Deleted)}, Meaning: doNotAddUp,
	}
}

// balanceByKeys is for changes that do not. It adds up the keys too, because a count alone would let a repeated key,
// or a row that a sync missed, hide one that has left. It is nil where the keys cannot be added up.
func (l *loader) balanceByKeys(all *rel.Frame, changes changeTable) *plan.Condition {
	if !Summable(l.summable(all)) {
		return nil
	}
	count := func(purpose string, name plan.Slot, rows *rel.Frame) []plan.Slot {
		query, slots := census(l.slot(name), rows.Relation, l.scattered(folded(l.summable(rows))))
		l.Read(purpose, query, slots...)
		return slots
	}
	added := count("count the new rows", "new_rows", l.changed(changes, toInsert))
	return &plan.Condition{
		Minus:   count("count the source's rows", "source_rows", all),
		Plus:    append(count("count the target's rows", "target_rows", l.current()), added...),
		Meaning: doNotAddUp,
	}
}

// scattered uses the engine's own hash where it has one, which is quicker than arithmetic.
func (l *loader) scattered(number *tree.Expr) *tree.Expr {
	if l.Dialect.Has(tree.Checksum) {
		return tree.New(tree.Checksum, tree.IntegerType, number)
	}
	return squared(number)
}

// summable returns a key with each part as a whole number, where the engine can make one of it.
func (l *loader) summable(rows *rel.Frame) []*tree.Expr {
	const forNull = -7919
	return tree.MapAll(l.keyOf(rows), func(part *tree.Expr) *tree.Expr {
		if part.Type.Kind != types.Integer && !l.Dialect.Has(tree.Checksum) {
			return part
		} else if part.Type.Kind != types.Integer {
			part = tree.New(tree.Checksum, tree.IntegerType, expr.Exact(expr.ToText(part)))
		}
		return tree.FirstOf(part.Type, part, tree.Int(forNull))
	})
}
