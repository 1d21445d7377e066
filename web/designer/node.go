// Package designer shows a file's YAML as a tree, and makes the console's edits to that tree in the text.
// It knows nothing of what the keys mean, so the forms still work while a definition has mistakes.
package designer

import (
	"errors"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/spec/yamledit"
)

// Kind is the shape of a node.
type Kind string

// The kinds of node. A key with no value is empty text.
const (
	Text Kind = "text"
	List Kind = "list"
	Map  Kind = "map"
)

// Node is a value in a file, or one to write there.
type Node struct {
	Kind Kind `json:"kind" enum:"text,list,map"`
	// Key is set for an item of a map.
	Key   string  `json:"key,omitempty"`
	Text  string  `json:"text,omitempty"`
	Items []*Node `json:"items,omitempty"`
	// Block asks for a line for each item, where the layout allows.
	Block bool `json:"block,omitempty"`

	// Line and Column are where the node's entry starts.
	Line   int `json:"line,omitempty"`
	Column int `json:"column,omitempty"`
	// Shared is true for what comes from an anchor, and cannot be edited here. What a map merges in follows its own items.
	Shared bool `json:"shared,omitempty"`
	// Commented is true for a list or a map that has comments.
	Commented bool `json:"commented,omitempty"`

	written *yamledit.Node
}

const mergeKey = "<<"

// treeOf returns a document as nodes. One that is empty is an empty map.
func treeOf(d *yamledit.Document) (*Node, error) {
	if d.Root == nil {
		return &Node{Kind: Map}, nil
	}
	b := treeBuilder{document: d}
	root := b.build(d.Root, false)
	if b.aliased > spec.MaxAliasedValues {
		return nil, errors.New("the aliases stand for too many values")
	}
	return root, nil
}

type treeBuilder struct {
	document *yamledit.Document
	aliased  int
}

func (b *treeBuilder) build(source *yamledit.Node, shared bool) *Node {
	n := &Node{Kind: Text, Line: source.Line, Column: source.Column, Shared: shared || source.IsAlias(), written: source}
	if source.Key != nil {
		n.Key, n.Line, n.Column = source.Key.Text, source.Key.Line, source.Key.Column
	}
	if n.Shared {
		b.aliased++
	}
	switch {
	case b.aliased > spec.MaxAliasedValues:
		return n
	case source.IsList():
		n.Kind = List
	case source.IsMapping():
		n.Kind = Map
	default:
		n.Text = strings.TrimRight(source.Text, "\n")
		return n
	}
	n.Commented = !n.Shared && source.Key != nil && b.document.HasComments(source)
	var merged []*Node
	for _, child := range source.Children {
		if child.Key.String() != mergeKey {
			n.Items = append(n.Items, b.build(child, n.Shared))
		} else if anchored := b.build(child, true); anchored.Kind == List {
			merged = append(merged, anchored.Items...)
		} else {
			merged = append(merged, anchored)
		}
	}
	for _, anchored := range merged {
		for _, item := range anchored.Items {
			if n.item(item.Key) == nil {
				n.Items = append(n.Items, item)
			}
		}
	}
	return n
}

func (n *Node) item(key string) *Node {
	if at := slices.IndexFunc(n.Items, func(item *Node) bool { return item.Key == key }); at >= 0 {
		return n.Items[at]
	}
	return nil
}

// value returns the node as YAML to write. With inline set, that takes one line.
func (n *Node) value(inline bool) yamledit.Value {
	var list yamledit.List
	var mapping yamledit.Map
	for _, item := range n.Items {
		value := item.value(inline)
		list, mapping = append(list, value), append(mapping, yamledit.Entry{Key: item.Key, Value: value})
	}
	switch block := n.Block && !inline && len(n.Items) > 0; {
	case n.Kind == List && block:
		return yamledit.BlockList(list)
	case n.Kind == List:
		return list
	case n.Kind == Map && block:
		return yamledit.BlockMap(mapping)
	case n.Kind == Map:
		return mapping
	case strings.Contains(n.Text, "\n") && !inline:
		return yamledit.Lines(n.Text)
	}
	return yamledit.Scalar(n.Text)
}

// YAML returns the node on one line.
func (n *Node) YAML() string { return yamledit.Line(n.value(true)) }

// Validate checks a node that a caller has sent.
func (n *Node) Validate() error {
	if n == nil || !slices.Contains([]Kind{Text, List, Map}, n.Kind) {
		return errors.New("a value needs a kind: text, list or map")
	}
	for _, item := range n.Items {
		if err := item.Validate(); err != nil {
			return err
		}
	}
	return nil
}

// equal compares what two nodes hold, apart from what they take from anchors.
func equal(a, b *Node) bool {
	own := func(n *Node) []*Node {
		return slices.DeleteFunc(slices.Clone(n.Items), func(item *Node) bool { return item.Shared })
	}
	return a.Kind == b.Kind && a.Key == b.Key && a.Text == strings.TrimRight(b.Text, "\n") && slices.EqualFunc(own(a), own(b), equal)
}
