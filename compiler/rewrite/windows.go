package rewrite

import (
	"slices"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// windowHolds reports whether a node is a Window, some part of whose expression passes a test.
func windowHolds(n *rel.Node, test func(*tree.Expr) bool) bool {
	_, isWindow := n.Op().(rel.Window)
	return isWindow && n.Holds(test)
}

func hasWindow(e *tree.Expr) bool { return e.Contains((*tree.Expr).IsWindow) }

// NestedWindows computes earlier each window function that is inside another, as SQL demands.
func NestedWindows(_ *dialects.Dialect, n *rel.Node) *rel.Node {
	if !windowHolds(n, func(e *tree.Expr) bool { return e.IsWindow() && slices.ContainsFunc(e.Children(), hasWindow) }) {
		return n
	}
	return recompute(n, liftInnerWindows)
}

func liftInnerWindows(r *rel.Relation, e *tree.Expr, risky bool) *tree.Expr {
	return e.Map(func(child *tree.Expr) *tree.Expr {
		if e.IsWindow() && hasWindow(child) {
			id := r.DefineChecked("first_seen", child, risky)
			return r.Ref(id)
		}
		return liftInnerWindows(r, child, risky)
	})
}

// longestPeers is the most characters by which every engine can find a row's peers in a running aggregate.
const longestPeers = 200

// RankLongOrders orders a running aggregate by the rank of long text instead of by the text, for engines that bound their sort keys.
func RankLongOrders(_ *dialects.Dialect, n *rel.Node) *rel.Node {
	if !windowHolds(n, hasLongPeers) {
		return n
	}
	return recompute(n, func(r *rel.Relation, e *tree.Expr, _ bool) *tree.Expr { return rankLongOrders(r, e) })
}

func rankLongOrders(r *rel.Relation, e *tree.Expr) *tree.Expr {
	e = e.Map(func(child *tree.Expr) *tree.Expr { return rankLongOrders(r, child) })
	if !hasLongPeers(e) {
		return e
	}
	rank := defined(r, "peers", expr.Ranking(tree.DenseRank, &tree.Window{PartitionBy: e.Over.PartitionBy, OrderBy: e.Over.OrderBy}))
	ranked := *e
	ranked.Over = &tree.Window{PartitionBy: e.Over.PartitionBy, OrderBy: []tree.Order{{Expr: rank}}, Frame: e.Over.Frame}
	return &ranked
}

func hasLongPeers(e *tree.Expr) bool {
	framed := []tree.Op{tree.Count, tree.Sum, tree.Average, tree.Min, tree.Max, tree.Stddev, tree.FirstValue, tree.LastValue}
	if !e.IsWindow() || e.Over.Frame.CountsRows() || !slices.Contains(framed, e.Op) {
		return false
	}
	length := 0
	for _, key := range e.Over.OrderBy {
		if t := key.Expr.Type; t.Kind == types.Text || t.Kind == types.Binary {
			length += t.Length
			if t.Length == 0 || length > longestPeers {
				return true
			}
		}
	}
	return false
}
