package load

import (
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// canMergeInPlace reports whether one comparison finds all the changes, and one statement applies them.
func canMergeInPlace(d *dialects.Dialect, t *target, rows incoming) bool {
	if !d.MergesInPlace() || !t.verified || t.history != nil || rows.recent != nil {
		return false
	}
	by := chooseStrategy(d, t, rows)
	return len(by.branches) == 1 && !by.twoPasses && !by.holdsWatermarks
}

// mergeInPlace appends a MERGE that compares the rows itself, and the queries around it that refuse a repeated key.
func mergeInPlace(s *Script, t *target, rows incoming) {
	if !rows.unique {
		t.forbidRepeatedKeys(s, rows.frame)
	}
	query := compare(s, t, rows.frame, allKeys, t.removesRows(), false)
	s.Queries = append(s.Queries, query)
	row := change{source: &tree.Source{CTE: &tree.CTE{Query: query}, Alias: "changes"}}
	for _, item := range query.Items {
		row.values = append(row.values, row.source.Column(types.Column{Name: item.Name, Type: item.Expr.Type.Computed()}))
	}
	row.action, row.values = row.values[0], row.values[1:]
	merge, _ := mergeOf(s.Dialect, t, row, allKeys)
	merged, repeated := t.slot("merged"), t.slot("repeated_keys")
	s.Add(plan.Statement{Purpose: "merge the rows that differ", SQL: s.spelled(s.Dialect.MergeFromQuery(merge)), Into: []plan.Slot{merged}})

	// The source may have gained a second row for a key since it was looked at, so the table itself has the last word.
	s.Add(plan.Statement{
		Kind: plan.Read, Purpose: "count the changes", SQL: s.Dialect.MergeCounts(merge, s.Select(Count(repeatedKeys(s, t)))),
		Into:   []plan.Slot{t.slot(plan.Inserted), t.slot(plan.Updated), t.slot(plan.Deleted), repeated},
		OnlyIf: &plan.Condition{Plus: []plan.Slot{merged}, Meaning: "there were changes"},
	})
	s.Branch(&plan.Condition{Plus: []plan.Slot{repeated}, Meaning: "the table has a key twice"}, func() {
		stored, source := t.current(s), rows.frame.Fork()
		stored.Match(true, source.Relation, allKeys.match(t.key.values(stored), t.key.values(source)))
		s.ForbidRepeats("look for keys that the target repeats", t.repeatedInTargetFailure(), stored.Relation, t.key.columns(stored))
	})
}

// repeatedKeys returns a row for each key that the table has more than once.
func repeatedKeys(s *Script, t *target) *rel.Relation {
	stored := t.current(s)
	keepRepeats(stored.Relation, t.key.columns(stored))
	return stored.Relation
}
