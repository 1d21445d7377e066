package rewrite

import (
	"slices"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
)

// Statistics is for what most engines lack: exact percentiles, and the standard deviation of distinct values.
// An earlier query ranks the values of each group, and keeps those that count.
func Statistics(_ *dialects.Dialect, n *rel.Node) *rel.Node {
	ranked := func(e *tree.Expr) bool { return expr.IsPercentile(e) || e.Op == tree.Stddev && e.Distinct }
	aggregate, groups := n.Op().(rel.Aggregate)
	if !groups || !slices.ContainsFunc(aggregate.Exprs(), ranked) {
		return n
	}
	r := rel.Below(n)
	aggregate.Calls = slices.Clone(aggregate.Calls)
	for i, call := range aggregate.Calls {
		if !ranked(call.Expr) {
			continue
		}
		plain := *call.Expr
		if expr.IsPercentile(&plain) {
			plain = *expr.ByRank(&plain, r.Refs(aggregate.Keys...))
		} else {
			plain.Distinct, plain.Args = false, []*tree.Expr{expr.FirstOccurrence(plain.Args[0], &tree.Window{PartitionBy: r.Refs(aggregate.Keys...)})}
		}
		plain.Args = []*tree.Expr{r.Ref(r.Define("ranked", plain.Args[0]))}
		aggregate.Calls[i].Expr = &plain
	}
	r.Add(aggregate)
	return r.Node
}

// AggregatesByOrder groups the rows once for each order that the calls have, and joins the results.
// It is for engines where the calls of one SELECT must all have the same order.
func AggregatesByOrder(_ *dialects.Dialect, n *rel.Node) *rel.Node {
	aggregate, _ := n.Op().(rel.Aggregate)
	groups := splitByOrder(aggregate.Calls)
	if len(groups) < 2 {
		return n
	}
	r := rel.Below(n)
	r.Add(rel.Aggregate{Keys: aggregate.Keys, Calls: groups[0]})
	for _, calls := range groups[1:] {
		other := rel.Below(n)
		var twins []tree.FieldID
		var same []*tree.Expr
		for _, key := range aggregate.Keys {
			twin, op := other.Twin(key), tree.SameKey
			if r.NotNull(key) {
				op = tree.Equal
			}
			twins, same = append(twins, twin), append(same, tree.Test(op, r.Ref(key), other.Ref(twin)))
		}
		other.Add(rel.Aggregate{Keys: twins, Calls: calls})
		if twins == nil {
			r.Join(tree.CrossJoin, other, nil)
		} else {
			r.Join(tree.InnerJoin, other, tree.AllOf(same...))
		}
	}
	r.AddKey(aggregate.Keys...)
	return r.Node
}

// splitByOrder puts each call into the first group whose calls it can share a SELECT with.
func splitByOrder(calls []rel.Definition) (groups [][]rel.Definition) {
	for _, call := range calls {
		at := slices.IndexFunc(groups, func(group []rel.Definition) bool {
			return !slices.ContainsFunc(group, func(earlier rel.Definition) bool { return sortsApart(earlier.Expr, call.Expr) })
		})
		if at < 0 {
			at, groups = len(groups), append(groups, nil)
		}
		groups[at] = append(groups[at], call)
	}
	return groups
}

// sortsApart reports whether two aggregates need their rows in different orders. DISTINCT sorts them too.
func sortsApart(a, b *tree.Expr) bool {
	if a.OrderBy == nil || b.OrderBy == nil {
		return a.OrderBy != nil && b.Distinct || b.OrderBy != nil && a.Distinct
	}
	return !tree.SameOrder(a.OrderBy, b.OrderBy)
}

// DistinctTexts is for engines whose StringAgg has no DISTINCT. It makes each text NULL on all but one row of its group.
func DistinctTexts(_ *dialects.Dialect, n *rel.Node) *rel.Node {
	joinsDistinct := func(e *tree.Expr) bool { return e.Op == tree.StringAgg && e.Distinct }
	aggregate, groups := n.Op().(rel.Aggregate)
	if !groups || !slices.ContainsFunc(aggregate.Exprs(), joinsDistinct) {
		return n
	}
	r := rel.Below(n)
	aggregate.Calls = slices.Clone(aggregate.Calls)
	for i, call := range aggregate.Calls {
		if joinsDistinct(call.Expr) {
			aggregate.Calls[i].Expr = withoutDistinct(r, call.Expr, aggregate.Keys)
		}
	}
	r.Add(aggregate)
	return r.Node
}

func withoutDistinct(r *rel.Relation, call *tree.Expr, keys []tree.FieldID) *tree.Expr {
	text := call.Args[0]
	if text.Op == tree.Sorted {
		text = text.Args[0]
	}
	text = defined(r, "text", expr.Strict(text))
	r.Seal()
	sorted := expr.Sortable(text)
	place := defined(r, "place", expr.Ranking(tree.RowNumber, &tree.Window{PartitionBy: append(r.Refs(keys...), sorted)}))
	once := *call
	once.Distinct = false
	once.Args = []*tree.Expr{tree.When(text.Type, tree.Test(tree.Equal, place, tree.Int(1)), sorted), call.Args[1]}
	once.OrderBy = []tree.Order{{Expr: sorted.WithNotNull(true), Descending: call.OrderBy[0].Descending}}
	return &once
}

// LiftSubqueries is for engines that keep subqueries apart from aggregates and window functions.
// Whichever of them would be inside the other is computed by an earlier query.
func LiftSubqueries(d *dialects.Dialect, n *rel.Node) *rel.Node {
	switch op := n.Op().(type) {
	case rel.Aggregate:
		r := rel.Below(n)
		lifted := liftFromCalls(r, op, d.HoldsSubquery)
		if r.Node != n.Input() {
			r.Add(lifted)
			return r.Node
		}
	case rel.Window:
		return recompute(n, func(r *rel.Relation, e *tree.Expr, _ bool) *tree.Expr {
			switch {
			case !d.HoldsSubquery(e):
				return e
			case e.IsWindow():
				return liftArguments(r, []*tree.Expr{e}, d.HoldsSubquery)[0]
			}
			return liftWindows(r, e)
		})
	}
	return n
}

func liftWindows(r *rel.Relation, e *tree.Expr) *tree.Expr {
	if e.IsWindow() {
		return defined(r, "windowed", e)
	}
	return e.Map(func(child *tree.Expr) *tree.Expr { return liftWindows(r, child) })
}

// liftFromCalls is liftArguments for the calls of an Aggregate.
func liftFromCalls(r *rel.Relation, aggregate rel.Aggregate, unfit func(*tree.Expr) bool) rel.Aggregate {
	aggregate.Calls = slices.Clone(aggregate.Calls)
	for i, call := range liftArguments(r, aggregate.Exprs(), unfit) {
		aggregate.Calls[i].Expr = call
	}
	return aggregate
}

// liftArguments returns aggregates or window functions with each unfit argument computed by an earlier query.
// If there is none, it returns the calls themselves.
func liftArguments(r *rel.Relation, calls []*tree.Expr, unfit func(*tree.Expr) bool) []*tree.Expr {
	var arguments, fields []*tree.Expr
	var lift func(*tree.Expr) *tree.Expr
	lift = func(arg *tree.Expr) *tree.Expr {
		switch {
		case arg.Op == tree.Exact, arg.Op == tree.Sorted:
			return arg.Map(lift)
		case arg.Op == tree.Literal, arg.Op == tree.Field, !unfit(arg):
			return arg
		}
		i := slices.IndexFunc(arguments, func(other *tree.Expr) bool { return tree.Same(arg, other) })
		if i < 0 {
			id := r.Define("value", arg)
			i, arguments, fields = len(arguments), append(arguments, arg), append(fields, r.Ref(id))
		}
		return fields[i].WithNotNull(arg.NotNull)
	}
	lifted := tree.MapAll(calls, func(call *tree.Expr) *tree.Expr { return call.Map(lift) })
	if arguments == nil {
		return calls
	}
	r.Seal()
	return lifted
}
