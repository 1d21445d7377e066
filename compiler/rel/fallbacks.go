package rel

import (
	"slices"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// These are the fallbacks for the capabilities JoinsDistinct, MixesOrders, NestsSubqueries and PrefersBoundedText.

// twin adds a second field with the values of one, so that a relation can be joined to a fork of itself.
func (r *Relation) twin(id tree.FieldID) tree.FieldID {
	v := r.value(id)
	v.id = r.Declare(r.all[id].name, r.Ref(id))
	r.values = append(r.values, v)
	return v.id
}

// keepOnly drops all other fields.
func (r *Relation) keepOnly(ids ...tree.FieldID) {
	r.values = slices.DeleteFunc(slices.Clone(r.values), func(v value) bool { return !slices.Contains(ids, v.id) })
}

// splitByOrder moves each aggregate that cannot share a SELECT with the earlier ones to another grouping, and returns those.
func (g *Grouping) splitByOrder() (others []*Grouping) {
	all := []*Grouping{{}}
	for i, call := range g.folds {
		at := slices.IndexFunc(all, func(other *Grouping) bool {
			return !slices.ContainsFunc(other.folds, func(earlier *tree.Expr) bool { return sortsApart(earlier, call) })
		})
		if at < 0 {
			at, all = len(all), append(all, &Grouping{})
		}
		all[at].ids, all[at].folds = append(all[at].ids, g.ids[i]), append(all[at].folds, call)
	}
	g.ids, g.folds = all[0].ids, all[0].folds
	return all[1:]
}

// sortsApart reports whether two aggregates need their rows in different orders. DISTINCT sorts them too.
func sortsApart(a, b *tree.Expr) bool {
	if a.OrderBy == nil || b.OrderBy == nil {
		return a.OrderBy != nil && b.Distinct || b.OrderBy != nil && a.Distinct
	}
	return !tree.SameOrder(a.OrderBy, b.OrderBy)
}

// byEachOrder groups the relation once for each order that its aggregates have, and joins the results.
func (g *Grouping) byEachOrder(keys []tree.FieldID) {
	r := g.relation
	others := g.splitByOrder()
	if len(others) > 0 {
		r.seal(false)
		r.alias = ""
	}
	for _, other := range others {
		other.relation = r.Fork()
	}
	g.group(keys)
	for _, other := range others {
		var twins []tree.FieldID
		var same []*tree.Expr
		for _, key := range keys {
			twin, op := other.relation.twin(key), tree.SameKey
			if r.Ref(key).NotNull {
				op = tree.Equal
			}
			twins, same = append(twins, twin), append(same, tree.Test(op, r.Ref(key), r.Ref(twin)))
		}
		other.group(twins)
		if len(keys) == 0 {
			r.Join(tree.CrossJoin, other.relation, nil)
		} else {
			r.Join(tree.InnerJoin, other.relation, tree.AllOf(same...))
		}
		r.keys = keysOf(keys)
	}
}

// withoutDistinct returns a StringAgg that needs no DISTINCT, because each text is NULL on all but one row of its group.
func (r *Relation) withoutDistinct(call *tree.Expr, keys []tree.FieldID) *tree.Expr {
	text := call.Args[0]
	if text.Op == tree.Sorted {
		text = text.Args[0]
	}
	text = r.Ref(r.Define("text", text))
	r.seal(false)
	sorted := expr.Sortable(text)
	place := r.Define("place", expr.Ranking(tree.RowNumber, &tree.Window{PartitionBy: append(r.Refs(keys...), sorted)}))
	once := *call
	once.Distinct = false
	once.Args = []*tree.Expr{tree.When(text.Type, tree.Test(tree.Equal, r.Ref(place), tree.Int(1)), sorted), call.Args[1]}
	once.OrderBy = []tree.Order{{Expr: sorted.WithNotNull(true), Descending: call.OrderBy[0].Descending}}
	return &once
}

// cannotNest reports whether e would hold a subquery, on an engine that keeps those apart from aggregates and windows.
func (r *Relation) cannotNest(e *tree.Expr) bool {
	return !r.Dialect.NestsSubqueries && r.Dialect.HoldsSubquery(r.resolve(e))
}

// liftArguments returns aggregates or window functions with each argument that cannot stand in them computed by an earlier query.
func (r *Relation) liftArguments(calls ...*tree.Expr) []*tree.Expr {
	var lifted, fields []*tree.Expr
	var lift func(*tree.Expr) *tree.Expr
	lift = func(arg *tree.Expr) *tree.Expr {
		switch {
		case arg.Op == tree.Exact, arg.Op == tree.Sorted:
			return arg.Map(lift)
		case arg.Op == tree.Literal, !arg.Contains(r.mustUnnest) && !r.cannotNest(arg):
			return arg
		}
		i := slices.IndexFunc(lifted, func(other *tree.Expr) bool { return tree.Same(arg, other) })
		if i < 0 {
			i, lifted, fields = len(lifted), append(lifted, arg), append(fields, r.Ref(r.Define("value", arg)))
		}
		return fields[i].WithNotNull(arg.NotNull)
	}
	calls = tree.MapAll(calls, func(call *tree.Expr) *tree.Expr { return call.Map(lift) })
	if lifted != nil {
		r.seal(false)
	}
	return calls
}

// liftWindows returns e with its window functions computed earlier, if they would meet a subquery.
func (r *Relation) liftWindows(e *tree.Expr) *tree.Expr {
	if !e.Contains((*tree.Expr).IsWindow) || !r.cannotNest(e) {
		return e
	}
	var lift func(*tree.Expr) *tree.Expr
	lift = func(node *tree.Expr) *tree.Expr {
		if node.IsWindow() {
			return r.Ref(r.define("windowed", r.liftArguments(node)[0], false))
		}
		return node.Map(lift)
	}
	if e.IsWindow() {
		return r.liftArguments(e)[0]
	}
	return lift(e)
}

// longestPeers is the most characters by which every engine can find a row's peers in a running aggregate.
const longestPeers = 200

// rankLongOrders returns e with each running aggregate that is ordered by long text ordered by that text's rank instead.
func (r *Relation) rankLongOrders(e *tree.Expr) *tree.Expr {
	if !r.Dialect.PrefersBoundedText || !e.Contains(hasLongPeers) {
		return e
	}
	if e = e.Map(r.rankLongOrders); !hasLongPeers(e) {
		return e
	}
	rank := r.DefineLowered("peers", expr.Ranking(tree.DenseRank, e.Over), false)
	ranked := *e
	ranked.Over = &tree.Window{PartitionBy: e.Over.PartitionBy, OrderBy: []tree.Order{{Expr: r.Ref(rank)}}}
	return &ranked
}

func hasLongPeers(e *tree.Expr) bool {
	if !e.IsWindow() || e.Over.Frame != nil || !slices.Contains([]tree.Op{tree.Count, tree.Sum, tree.Average, tree.Min, tree.Max}, e.Op) {
		return false
	}
	length := 0
	for _, key := range e.Over.OrderBy {
		if t := key.Expr.Type; t.Kind == types.Text || t.Kind == types.Binary {
			if length += t.Length; t.Length == 0 || length > longestPeers {
				return true
			}
		}
	}
	return false
}
