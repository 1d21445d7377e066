package yamledit

import (
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Value is something to write.
type Value interface {
	// render writes the value inside brackets, or outside them with later lines not indented.
	render(flow bool) string
}

// Scalar is text, quoted where YAML would otherwise read something else.
type Scalar string

// Quoted is text that must not be read as a number, a date, a boolean or null.
type Quoted string

// List is a list on one line.
type List []Value

// Map is a mapping on one line.
type Map []Entry

// Entry is a key and its value.
type Entry struct {
	Key   string
	Value Value
}

// BlockList is a list with a line for each item, wherever the layout allows.
type BlockList []Value

// BlockMap is a mapping with a line for each entry, wherever the layout allows.
type BlockMap []Entry

// Lines is text below a |, wherever the layout allows. It keeps a line ending at its end, but not several.
type Lines string

var (
	plain        = regexp.MustCompile(`^(?:[\pL\pN_(~]|[-+.][\pL\pN.(])[\pL\pM\pN\pP\pS ]*$`)
	breaksBlock  = regexp.MustCompile(`: |#|[: ]$`)
	fitsBlock    = regexp.MustCompile(`^[\pL\pN\pP\pS](?:[\pL\pM\pN\pP\pS \t\n]*[\pL\pM\pN\pP\pS])?$`)
	lineWithText = regexp.MustCompile(`\n(.)`)
	flowSpecials = ",[]{}?()"
)

func (s Scalar) render(flow bool) string {
	text := string(s)
	if plain.MatchString(text) && !breaksBlock.MatchString(text) && (!flow || !strings.ContainsAny(text, flowSpecials)) {
		return text
	}
	return strconv.Quote(text)
}

func (q Quoted) render(bool) string { return strconv.Quote(string(q)) }

func (l List) render(bool) string {
	return "[" + join(l, ", ", func(item Value) string { return item.render(true) }) + "]"
}

func (m Map) render(bool) string {
	return "{" + join(m, ", ", func(entry Entry) string { return entry.render(true) }) + "}"
}

func (l BlockList) render(flow bool) string {
	if flow {
		return List(l).render(true)
	}
	return join(l, "\n", dashed)
}

func (m BlockMap) render(flow bool) string {
	if flow {
		return Map(m).render(true)
	}
	return join(m, "\n", func(entry Entry) string { return entry.render(false) })
}

func (l Lines) render(flow bool) string {
	text, ended := strings.CutSuffix(string(l), "\n")
	switch {
	case flow || !fitsBlock.MatchString(text):
		return strconv.Quote(text)
	case ended:
		return indent("|\n"+text, 2)
	}
	return indent("|-\n"+text, 2)
}

// Reworded returns a value for text in a node's place, written as the node was: in a block, or in quotes that it did not need.
func (n *Node) Reworded(text string) Value {
	switch quoted := n.style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0; {
	case n.IsBlock() && strings.HasSuffix(n.Text, "\n"):
		return Lines(text + "\n")
	case n.IsBlock() || strings.Contains(text, "\n"):
		return Lines(text)
	case quoted && Scalar(n.Text).render(true) == n.Text:
		return Quoted(text)
	}
	return Scalar(text)
}

func (e Entry) render(flow bool) string {
	return Scalar(e.Key).render(flow) + ":" + afterColon(e.Value, flow)
}

func afterColon(value Value, flow bool) string {
	switch value.(type) {
	case BlockList, BlockMap:
		if !flow {
			return indent("\n"+value.render(false), 2)
		}
	}
	return " " + value.render(flow)
}

func dashed(item Value) string { return "- " + indent(item.render(false), 2) }

// indent moves every line but the first to the right. Empty lines stay empty.
func indent(text string, columns int) string {
	return lineWithText.ReplaceAllString(text, "\n"+strings.Repeat(" ", columns)+"$1")
}

func join[T any](items []T, separator string, render func(T) string) string {
	rendered := make([]string, len(items))
	for i, item := range items {
		rendered[i] = render(item)
	}
	return strings.Join(rendered, separator)
}

// Line returns a value on one line, in brackets.
func Line(value Value) string { return value.render(true) }

// Block returns a value as it is written outside brackets.
func Block(value Value) string { return value.render(false) }
