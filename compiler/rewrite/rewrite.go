// Package rewrite changes a relational plan into another that gives the same rows. Each rewrite has a name and is written once:
// the fallbacks for what an engine lacks, pruning, pushing filters down to a source, and working out a shared part only once.
package rewrite

import (
	"slices"

	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
)

// Rule returns what to put in a node's place, with at least the node's fields under the same IDs,
// or the node itself if the rule has nothing to do there.
type Rule func(*dialects.Dialect, *rel.Node) *rel.Node

// Fallbacks returns the rules that a dialect needs, in the order that they are tried on a node.
func Fallbacks(d *dialects.Dialect) []Rule {
	rules := []Rule{JoinElements, NestedWindows, WindowFrames, Statistics, FullJoins, SeriesFromDigits, ElementTexts}
	for _, fallback := range []struct {
		needed bool
		rule   Rule
	}{
		{d.ExistsPerRow, ExistsAsJoins},
		{d.PrefersBoundedText, RankLongOrders},
		{!d.MixesOrders, AggregatesByOrder},
		{!d.NestsSubqueries, LiftSubqueries},
		{!d.JoinsDistinct, DistinctTexts},
	} {
		if fallback.needed {
			rules = append(rules, fallback.rule)
		}
	}
	return rules
}

// ForDialect returns plans that hold only what a dialect can spell, and only what their Outputs need.
func ForDialect(d *dialects.Dialect, plans ...*rel.Node) []*rel.Node {
	pruned := Prune(plans...)
	rewritten := Apply(d, Fallbacks(d), pruned...)
	if slices.Equal(rewritten, pruned) {
		return pruned
	}
	return Prune(rewritten...)
}

// Apply tries rules on every node of some plans, from the leaves up, and again on what they make, until none has more to do.
func Apply(d *dialects.Dialect, rules []Rule, plans ...*rel.Node) []*rel.Node {
	done := map[*rel.Node]*rel.Node{}
	var visit func(*rel.Node) *rel.Node
	visit = func(n *rel.Node) *rel.Node {
		if done[n] != nil {
			return done[n]
		}
		result := n.MapInputs(visit)
		for _, rule := range rules {
			if changed := rule(d, result); changed != result {
				result = visit(changed)
				break
			}
		}
		done[n], done[result] = result, result
		return result
	}
	results := make([]*rel.Node, len(plans))
	for i, plan := range plans {
		results[i] = visit(plan)
	}
	return results
}

// Prune removes the fields that no Output needs, with the work that computes them.
func Prune(plans ...*rel.Node) []*rel.Node {
	needed := rel.Needed(plans...)
	return rel.Transform(plans, func(old, n *rel.Node) *rel.Node {
		switch op := n.Op().(type) {
		case rel.Project, rel.Window:
			if project, _ := n.Computed(); !needed[old].Has(project.Field) {
				return n.Input()
			}
		case rel.Aggregate:
			calls := slices.DeleteFunc(slices.Clone(op.Calls), func(call rel.Definition) bool { return !needed[old].Has(call.Field) })
			if len(calls) < len(op.Calls) {
				return n.With(rel.Aggregate{Keys: op.Keys, Calls: calls}, n.Inputs()...)
			}
		case rel.Union:
			columns := slices.DeleteFunc(slices.Clone(op.Columns), func(column rel.UnionColumn) bool { return !needed[old].Has(column.Field) })
			if len(columns) < len(op.Columns) {
				return n.With(rel.Union{Columns: columns}, n.Inputs()...)
			}
		}
		return n
	})
}

// recompute rebuilds a Project or a Window with another expression. Change is given the complete form of the old one,
// and a relation to add what the new one needs. It returns the node itself if change returns the expression as it was.
func recompute(n *rel.Node, change func(r *rel.Relation, e *tree.Expr, risky bool) *tree.Expr) *rel.Node {
	project, _ := n.Computed()
	e, risky := project.Faults.Checked(project.Expr)
	r := rel.Below(n)
	project.Expr, project.Faults = change(r, e, risky), rel.Checked(risky)
	if project.Expr == e {
		return n
	}
	r.Compute(project)
	return r.Node
}
