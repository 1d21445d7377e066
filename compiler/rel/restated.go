package rel

import (
	"slices"

	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// A field keeps the name and the type that it was declared with, except above a node that restates them:
// a Rename hint gives it another name, and an Assume says what JSON it holds.

// restated holds the fields that a node, or one below it, has renamed or retyped.
type restated struct{ names, types FieldSet }

func (n *Node) restated() restated {
	return n.derived.restated.get(func() (all restated) {
		for _, input := range n.inputs {
			below := input.restated()
			all = restated{all.names.Union(below.names), all.types.Union(below.types)}
		}
		switch op := n.op.(type) {
		case Hint:
			if op.Kind == Rename {
				all.names = all.names.With(op.Field)
			}
		case Assume:
			for _, known := range op.Fields {
				if known.Type.Kind == types.JSON {
					all.types = all.types.With(known.Field)
				}
			}
		}
		return all
	})
}

// nameOf returns what a field is called in the node's rows.
func (n *Node) nameOf(id tree.FieldID) string {
	renames := func(n *Node) bool { return n.restated().names.Has(id) }
	if !renames(n) {
		return n.fields.all[id].name
	}
	for ; ; n = n.inputs[slices.IndexFunc(n.inputs, renames)] {
		if hint, hints := n.op.(Hint); hints && hint.Kind == Rename && hint.Field == id {
			return hint.Name
		}
	}
}

// typeOf returns a field's type in the node's rows.
func (n *Node) typeOf(id tree.FieldID) types.Type {
	retypes := func(n *Node) bool { return n.restated().types.Has(id) }
	if !retypes(n) {
		return n.fields.all[id].typ
	}
	for ; ; n = n.inputs[slices.IndexFunc(n.inputs, retypes)] {
		assume, _ := n.op.(Assume)
		if i := slices.IndexFunc(assume.Fields, func(known *tree.Expr) bool { return known.Field == id }); i >= 0 {
			return assume.Fields[i].Type
		}
	}
}
