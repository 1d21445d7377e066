// Package rel holds relational plans. A plan is a tree of immutable nodes, each an operator over its inputs.
// What is known of a node's rows, such as their keys, NULLs and lineage, is derived from the tree when it is first asked for.
// Nothing here knows an engine: package rewrite fits a plan to a dialect, and package lower turns it into SQL.
//
// Relation and Frame build plans. They hold the current node, and each of their operations puts another on top of it.
package rel

import (
	"slices"

	"github.com/quern-dev/quern/dialects/tree"
)

// Node is an operator with its inputs. It is never changed, so plans may share it.
// Its properties are kept once they are derived, which makes it unsafe for concurrent use.
type Node struct {
	op     Operator
	inputs []*Node
	// label names the CTE that the node ends up in, and step the part of the definition that it comes from.
	label, step string
	fields      *Fields
	derived     properties
}

// Op returns the operator.
func (n *Node) Op() Operator { return n.op }

// Inputs returns the nodes that the operator reads. The caller must not change the slice.
func (n *Node) Inputs() []*Node { return n.inputs }

// Input returns the only input, or the left one of a join.
func (n *Node) Input() *Node { return n.inputs[0] }

// Name returns the name for a CTE that ends with the node.
func (n *Node) Name() string { return n.label }

// With returns a node like n that has another operator or other inputs.
func (n *Node) With(op Operator, inputs ...*Node) *Node {
	return &Node{op: op, inputs: inputs, label: n.label, step: n.step, fields: n.fields}
}

// WithInputs returns n over other inputs, or n itself if they are the same.
func (n *Node) WithInputs(inputs ...*Node) *Node {
	if slices.Equal(inputs, n.inputs) {
		return n
	}
	return n.With(n.op, inputs...)
}

// MapInputs returns n with change applied to each input.
func (n *Node) MapInputs(change func(*Node) *Node) *Node {
	inputs := make([]*Node, len(n.inputs))
	for i, input := range n.inputs {
		inputs[i] = change(input)
	}
	return n.WithInputs(inputs...)
}

// Ref returns the expression that reads one of the node's fields. It is inlined, so a caller that only looks at it allocates nothing.
func (n *Node) Ref(id tree.FieldID) *tree.Expr { return new(n.ref(id)) }

func (n *Node) ref(id tree.FieldID) tree.Expr {
	return tree.Expr{Op: tree.Field, Field: id, Text: n.nameOf(id), Type: n.typeOf(id), NotNull: n.NotNull(id)}
}

// Refs returns the expressions that read some of the node's fields.
func (n *Node) Refs(ids ...tree.FieldID) []*tree.Expr {
	refs := make([]*tree.Expr, len(ids))
	for i, id := range ids {
		refs[i] = n.Ref(id)
	}
	return refs
}

// Nodes returns each node of some plans once, with every node after its inputs.
func Nodes(roots ...*Node) []*Node {
	var nodes []*Node
	seen := map[*Node]bool{}
	var visit func(*Node)
	visit = func(n *Node) {
		if seen[n] {
			return
		}
		seen[n] = true
		for _, input := range n.inputs {
			visit(input)
		}
		nodes = append(nodes, n)
	}
	for _, root := range roots {
		visit(root)
	}
	return nodes
}

// Transform rebuilds plans from their leaves up. Change is given each node once: as it was, and over its new inputs.
// What the plans shared, the results share.
func Transform(roots []*Node, change func(old, rebuilt *Node) *Node) []*Node {
	done := map[*Node]*Node{}
	for _, n := range Nodes(roots...) {
		done[n] = change(n, n.MapInputs(func(input *Node) *Node { return done[input] }))
	}
	results := make([]*Node, len(roots))
	for i, root := range roots {
		results[i] = done[root]
	}
	return results
}

// Reads returns the fields that some expressions read.
func Reads(exprs ...*tree.Expr) []tree.FieldID {
	var ids []tree.FieldID
	for _, e := range exprs {
		e.Walk(func(node *tree.Expr) {
			if node.Op == tree.Field {
				ids = append(ids, node.Field)
			}
		})
	}
	return ids
}
