package rel

import (
	"slices"

	"github.com/quern-dev/quern/dialects/tree"
)

// Lineage is where a field's values come from, and the clearances that a reader needs to see them.
type Lineage struct {
	Sources, Clearances []string
}

// Lineage follows one of the node's fields back to the sources. A field needs the clearances of those that it is
// computed from, and of those that a filter or a join has made it equal to.
func (n *Node) Lineage(id tree.FieldID) Lineage {
	// visit is a field on the way. Past a cleared one no clearance counts, and past a revealed one no source.
	type visit struct {
		id                tree.FieldID
		cleared, revealed bool
	}
	graph := n.derived.lineage.get(func() *lineageGraph { return newLineageGraph(n) })
	var found Lineage
	seen := map[visit]bool{}
	for todo := []visit{{id: id}}; len(todo) > 0; todo = todo[1:] {
		at, field := todo[0], &n.fields.all[todo[0].id]
		if seen[at] {
			continue
		}
		seen[at] = true
		if !at.revealed {
			found.Sources = append(found.Sources, field.lineage.Sources...)
		}
		if !at.cleared {
			found.Clearances = append(found.Clearances, field.lineage.Clearances...)
		}
		for _, parent := range slices.Concat(graph.parents[at.id], field.parents) {
			todo = append(todo, visit{parent, at.cleared || field.cleared, at.revealed})
		}
		for _, other := range slices.Concat(graph.equated[at.id], field.reveals) {
			todo = append(todo, visit{other, at.cleared, true})
		}
	}
	slices.Sort(found.Sources)
	slices.Sort(found.Clearances)
	return Lineage{slices.Compact(found.Sources), slices.Compact(found.Clearances)}
}

// lineageGraph is how the fields of one plan follow from each other.
type lineageGraph struct {
	definitions map[tree.FieldID]*tree.Expr
	// parents holds the fields that each is computed from, and equated those whose values a condition has given it.
	parents, equated map[tree.FieldID][]tree.FieldID
	// followed holds the truth values whose definitions have been searched for equalities.
	followed map[outcome]bool
}

// outcome is a field that is known to be true, or false.
type outcome struct {
	id    tree.FieldID
	holds bool
}

func newLineageGraph(root *Node) *lineageGraph {
	g := &lineageGraph{
		definitions: map[tree.FieldID]*tree.Expr{}, followed: map[outcome]bool{},
		parents: map[tree.FieldID][]tree.FieldID{}, equated: map[tree.FieldID][]tree.FieldID{},
	}
	for _, n := range Nodes(root) {
		for _, definition := range n.Defines() {
			id := definition.Field
			g.definitions[id], g.parents[id] = definition.Expr, append(g.parents[id], Reads(definition.Expr)...)
			if definition.Expr.Contains(IsNative) {
				g.parents[id] = append(g.parents[id], n.Input().Outputs().IDs()...)
			}
		}
		switch op := n.op.(type) {
		case Unnest:
			g.parents[op.Element] = Reads(op.Array)
		case Assume:
			for _, id := range op.Equated {
				for _, other := range op.Equated {
					if id != other {
						g.reveal(&tree.Expr{Op: tree.Field, Field: id}, &tree.Expr{Op: tree.Field, Field: other})
					}
				}
			}
		case Filter, Join:
			for _, condition := range op.Exprs() {
				g.equate(condition, true)
			}
		}
	}
	return g
}

// equate finds the values that are equal where a condition holds or, with holds false, where it does not.
func (g *lineageGraph) equate(condition *tree.Expr, holds bool) {
	switch condition.Op {
	case tree.Field:
		known := outcome{condition.Field, holds}
		if definition := g.definitions[known.id]; definition != nil && !g.followed[known] {
			g.followed[known] = true
			g.equate(definition, holds)
		}
	case tree.Not:
		g.equate(condition.Args[0], !holds)
	case tree.Equal, tree.SameKey, tree.In, tree.Like, tree.NotEqual, tree.Differs, tree.NotIn, tree.NotLike:
		saysEqual := slices.Contains([]tree.Op{tree.Equal, tree.SameKey, tree.In, tree.Like}, condition.Op)
		for _, other := range condition.Args[1:] {
			if saysEqual == holds {
				g.reveal(condition.Args[0], other)
				g.reveal(other, condition.Args[0])
			}
		}
	default:
		for _, child := range condition.Children() {
			g.equate(child, holds)
		}
	}
}

// reveal notes that a value gives another away, and so does every field of its own row that it is computed from.
func (g *lineageGraph) reveal(value, other *tree.Expr) {
	revealed := Reads(other)
	if revealed == nil {
		return
	}
	seen := map[tree.FieldID]bool{}
	for todo := Reads(value); len(todo) > 0; todo = todo[1:] {
		id := todo[0]
		if seen[id] {
			continue
		}
		seen[id] = true
		g.equated[id] = append(g.equated[id], revealed...)
		if definition := g.definitions[id]; definition == nil || !definition.Contains((*tree.Expr).IsWindow) && !definition.IsAggregate() {
			todo = append(todo, g.parents[id]...)
		}
	}
}
