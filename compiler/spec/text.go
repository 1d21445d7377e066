package spec

import (
	"unicode/utf8"

	"github.com/quern-dev/quern/compiler/diag"
)

// Text is a scalar exactly as typed, with its place. The zero Text is an absent one.
type Text struct {
	Value string
	// Quoted is true when the scalar was in quotes or a block, and so is text rather than a number or null.
	Quoted bool
	// Pos covers the value, inside any quotes. For a value of several lines it covers the first.
	Pos diag.Pos

	// layout is nil when the file holds Value letter for letter.
	layout *layout
}

// Argument returns a text that a caller has given under some name, as if it were a file, so that a mistake can point into it.
func Argument(name, value string) Text { return textFrom(&diag.File{Path: name, Text: value}, 0) }

// IsSet reports whether the scalar was written at all.
func (t Text) IsSet() bool { return t.Value != "" || t.Pos.File != nil }

// Span returns the place of Value[start:end], in bytes. A range of several lines is cut to its first.
func (t Text) Span(start, end int) diag.Pos {
	start = min(max(start, 0), len(t.Value))
	end = min(max(end, start), len(t.Value))
	pos := t.Pos
	switch {
	case t.layout == nil || t.layout.value != t.Value:
		pos.Column += utf8.RuneCountInString(t.Value[:start])
		pos.Width = utf8.RuneCountInString(t.Value[start:end])
	case len(t.layout.segments) > 0:
		pos.Line, pos.Column, pos.Width = t.layout.span(start, end)
	}
	return pos
}

// Named is a `name: expression` pair.
type Named struct {
	Name, Value Text
}

// Setting is a scalar that may hold ${VAR} and ${VAR:-default}. Its variables are filled in only when
// it is needed, so that an unset one is no error before then.
type Setting struct {
	Text
	// Verbatim is true when Value is final, and holds no variables to fill in.
	Verbatim bool
}
