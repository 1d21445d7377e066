// Package yamledit changes YAML text in place. Every byte outside the part that changes stays as it was,
// and a comment goes only with the entry that it describes.
package yamledit

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// ErrShared means that an edit would pass through an alias or a merge key, and so change more than was asked.
var ErrShared = errors.New("this part comes from a YAML anchor: change it in the YAML")

// Document is a text, with \n for line endings, and its nodes. An edit returns a new text.
type Document struct {
	text string
	// lines holds the offset of each line.
	lines []int
	// Root is nil when the text holds only comments.
	Root *Node
}

// Node is a value and its place.
type Node struct {
	// Key is set for the value of a mapping's entry.
	Key *Node
	// Text is a scalar's value.
	Text string
	// Children are a list's items or a mapping's values. An alias has those of its anchor.
	Children []*Node
	// Line and Column are where the node starts, counted from 1.
	Line, Column int

	kind   yaml.Kind
	parent *Node
	// flow is true for a collection in brackets, and bare for the mapping in [a: b].
	flow, bare, alias bool
	style             yaml.Style
	anchor            string
	// body is past the anchor and the tag.
	start, body, end int
}

// Parse reads the first document of a text.
func Parse(text string) (*Document, error) {
	var top yaml.Node
	if err := yaml.Unmarshal([]byte(text), &top); err != nil {
		return nil, fmt.Errorf("the YAML cannot be read: %w", err)
	}
	d := &Document{text: text, lines: []int{0}}
	for i := range len(text) {
		if text[i] == '\n' {
			d.lines = append(d.lines, i+1)
		}
	}
	if len(top.Content) > 0 {
		if root := d.build(top.Content[0], nil, map[*yaml.Node]*Node{}); !root.IsEmpty() {
			d.Root = root
		}
	}
	return d, nil
}

// IsMapping reports whether the node is a mapping. Like the methods that follow, it may be called on nil.
func (n *Node) IsMapping() bool { return n != nil && n.kind == yaml.MappingNode }

// IsList reports whether the node is a list.
func (n *Node) IsList() bool { return n != nil && n.kind == yaml.SequenceNode }

// IsEmpty reports whether the node is missing, or a key with no value.
func (n *Node) IsEmpty() bool { return n == nil || n.kind == yaml.ScalarNode && n.start == n.end }

// Get returns a mapping's value for a key, or nil.
func (n *Node) Get(key string) *Node {
	for _, child := range n.Items() {
		if child.Key != nil && child.Key.Text == key {
			return child
		}
	}
	return nil
}

// Items returns the node's children.
func (n *Node) Items() []*Node {
	if n == nil {
		return nil
	}
	return n.Children
}

// String returns a scalar's value, or nothing.
func (n *Node) String() string {
	if n == nil {
		return ""
	}
	return n.Text
}

// IsAlias reports whether the node's children are written elsewhere.
func (n *Node) IsAlias() bool { return n != nil && n.alias }

// IsShared reports whether the node is an alias, or a mapping that merges others in.
func (n *Node) IsShared() bool { return n.IsAlias() || n.Get("<<") != nil }

// IsBlock reports whether the node is a scalar that is written below a | or a >.
func (n *Node) IsBlock() bool { return n != nil && n.style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 }

// first is where the node's entry starts: at its key, if it has one.
func (n *Node) first() int {
	if n.Key != nil {
		return n.Key.start
	}
	return n.start
}

func (n *Node) inFlow() bool { return n.parent != nil && n.parent.flow }

func (d *Document) build(source *yaml.Node, parent *Node, anchors map[*yaml.Node]*Node) *Node {
	n := &Node{kind: source.Kind, Text: source.Value, parent: parent, start: d.offset(source.Line, source.Column)}
	body := d.pastProperties(source, n.start)
	n.Line, n.Column, n.style, n.anchor, n.body = source.Line, source.Column, source.Style, source.Anchor, body
	switch source.Kind {
	case yaml.AliasNode:
		n.alias, n.end = true, n.start+len("*")+len(source.Value)
		if anchor := anchors[source.Alias]; anchor != nil {
			n.kind, n.Text, n.Children = anchor.kind, anchor.Text, anchor.Children
		}
	case yaml.ScalarNode:
		n.end = d.scalarEnd(source, body)
	default:
		n.flow = source.Style&yaml.FlowStyle != 0
		n.bare = n.flow && len(source.Content) > 0 && d.offset(source.Content[0].Line, source.Content[0].Column) == n.start
		n.end = min(body+1, len(d.text))
		var key *Node
		for i, content := range source.Content {
			child := d.build(content, n, anchors)
			if source.Kind == yaml.MappingNode && i%2 == 0 {
				key = child
				continue
			}
			child.Key = key
			if key != nil && child.IsEmpty() {
				child.start = d.pastColon(key)
				child.end = child.start
			}
			n.Children, n.end = append(n.Children, child), child.end
		}
		if n.flow && !n.bare {
			n.end = min(d.skip(n.end, " \t\n,")+1, len(d.text))
		}
	}
	if source.Anchor != "" {
		anchors[source] = n
	}
	return n
}

func (d *Document) offset(line, column int) int {
	if line > len(d.lines) {
		return len(d.text)
	}
	at := d.lines[line-1]
	for ; column > 1 && at < len(d.text); column-- {
		_, size := utf8.DecodeRuneInString(d.text[at:])
		at += size
	}
	return at
}

// pastProperties skips a node's anchor and tag.
func (d *Document) pastProperties(source *yaml.Node, at int) int {
	for _, present := range []bool{source.Anchor != "", source.Style&yaml.TaggedStyle != 0} {
		if length := strings.IndexAny(d.text[at:], " \t\n"); present && length > 0 {
			at = d.skip(at+length, " \t\n")
		}
	}
	return at
}

// pastColon returns the offset after the colon that follows a key, or after the key if it has none.
func (d *Document) pastColon(key *Node) int {
	if at := d.skip(key.end, " \t"); strings.HasPrefix(d.text[at:], ":") {
		return at + 1
	}
	return key.end
}

// skip passes over comments and the characters of a set.
func (d *Document) skip(at int, set string) int {
	for at < len(d.text) {
		switch {
		case d.text[at] == '#':
			at = d.lineEnd(at)
		case strings.IndexByte(set, d.text[at]) >= 0:
			at++
		default:
			return at
		}
	}
	return at
}

func (d *Document) scalarEnd(source *yaml.Node, at int) int {
	if source.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		quote := d.text[at]
		for at++; at < len(d.text); at++ {
			if quote == '"' && d.text[at] == '\\' || quote == '\'' && strings.HasPrefix(d.text[at:], "''") {
				at++
			} else if d.text[at] == quote {
				return at + 1
			}
		}
		return len(d.text)
	}
	if source.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		at = d.lineEnd(at)
	}
	// Without quotes there are no escapes, so the words of the value are those of the text.
	for word := range strings.FieldsSeq(source.Value) {
		if found := strings.Index(d.text[at:], word); found >= 0 {
			at += found + len(word)
		}
	}
	return at
}

func (d *Document) lineStart(at int) int { return strings.LastIndexByte(d.text[:at], '\n') + 1 }

// lineEnd returns the offset of the line's \n, or the end of the text.
func (d *Document) lineEnd(at int) int {
	if length := strings.IndexByte(d.text[at:], '\n'); length >= 0 {
		return at + length
	}
	return len(d.text)
}

func (d *Document) column(at int) int { return utf8.RuneCountInString(d.text[d.lineStart(at):at]) }
