package designer

import (
	"errors"
	"fmt"
	"slices"

	"github.com/quern-dev/quern/compiler/spec/yamledit"
)

// Action is what an edit does to its node.
type Action string

// The actions.
const (
	// Replace puts Value in the node's place.
	Replace Action = "replace"
	// Add puts Value after the node.
	Add Action = "add"
	// Remove takes the node away with its comments, and Clear leaves those.
	Remove Action = "remove"
	Clear  Action = "clear"
	// Rename gives the node another Key.
	Rename Action = "rename"
	// Swap exchanges the node with the next.
	Swap Action = "swap"
)

// Edit is one change to a file's tree.
type Edit struct {
	Action Action `json:"action" enum:"replace,add,remove,clear,rename,swap"`
	// Path leads from the root to the node, by the position of each item.
	Path  []int  `json:"path"`
	Key   string `json:"key,omitempty"`
	Value *Node  `json:"value,omitempty"`
}

var errLayout = errors.New("the form cannot make this change in the way that the text is laid out: make it in the editor")

// Apply returns the file after an edit. It reads the new text back, and fails unless that holds just what was asked for.
func (f *File) Apply(edit Edit) (*File, error) {
	n, err := edit.target(f.Root)
	if err != nil {
		return nil, err
	}
	want := edit.result(f.Root, edit.Path)
	// A block can swallow an indented comment below it, which a value on one line cannot.
	for _, inline := range []bool{false, true} {
		edited, err := Parse(f.path, f.withYAML(edit.write(f.document, n, inline)))
		if err == nil && equal(edited.Root, want) {
			return edited, nil
		}
	}
	return nil, errLayout
}

// target returns the node of an edit that can be made.
func (e Edit) target(root *Node) (*Node, error) {
	n, parent := root, root
	for _, at := range e.Path {
		if at < 0 || at >= len(n.Items) {
			return nil, fmt.Errorf("there is nothing at the path %v", e.Path)
		}
		n, parent = n.Items[at], n
	}
	switch {
	case !slices.Contains([]Action{Replace, Add, Remove, Clear, Rename, Swap}, e.Action):
		return nil, fmt.Errorf("unknown action %q", e.Action)
	case n.Shared && (parent.Shared || !slices.Contains(parent.written.Children, n.written)):
		return nil, yamledit.ErrShared
	case n == root && e.Action != Replace, e.Action == Rename && parent.Kind != Map, e.Action == Swap && n == parent.Items[len(parent.Items)-1]:
		return nil, fmt.Errorf("%s does not apply to the path %v", e.Action, e.Path)
	case e.Action == Replace || e.Action == Add:
		return n, e.Value.Validate()
	}
	return n, nil
}

// result returns the tree that the edit should give. The path is what is left of the edit's own.
func (e Edit) result(n *Node, path []int) *Node {
	if len(path) == 0 {
		replaced := *e.Value
		replaced.Key = n.Key
		return &replaced
	}
	changed, at := *n, path[0]
	changed.Items = slices.Clone(n.Items)
	switch {
	case len(path) > 1 || e.Action == Replace:
		changed.Items[at] = e.result(n.Items[at], path[1:])
	case e.Action == Add:
		changed.Items = slices.Insert(changed.Items, at+1, e.Value)
	case e.Action == Rename:
		renamed := *n.Items[at]
		renamed.Key = e.Key
		changed.Items[at] = &renamed
	case e.Action == Swap:
		changed.Items[at], changed.Items[at+1] = n.Items[at+1], n.Items[at]
	default:
		changed.Items = slices.Delete(changed.Items, at, at+1)
	}
	return &changed
}

// write returns the YAML with the edit made.
func (e Edit) write(d *yamledit.Document, n *Node, inline bool) string {
	switch {
	case e.Action == Add:
		return d.AddAfter(n.written, yamledit.Entry{Key: e.Value.Key, Value: e.Value.value(inline)})
	case e.Action == Remove:
		return d.Remove(n.written)
	case e.Action == Clear:
		return d.Clear(n.written)
	case e.Action == Rename:
		return d.Rename(n.written, e.Key)
	case e.Action == Swap:
		return d.SwapWithNext(n.written)
	case n.written == nil:
		return d.Begin(e.Value.value(inline))
	case n.Kind == Text && e.Value.Kind == Text && !inline:
		return d.Replace(n.written, n.written.Reworded(e.Value.Text))
	}
	return d.Replace(n.written, e.Value.value(inline))
}
