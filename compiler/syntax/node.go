package syntax

import "github.com/quern-dev/quern/dialects/tree"

// Kind is what a node is.
type Kind uint8

// The kinds of node.
const (
	// Name has its dotted parts in Path. Subject is #, with any properties after it in Path.
	Name Kind = iota
	Subject
	// Number, String and Token have their text in Text. Boolean has true or false.
	Number
	String
	Token
	Boolean
	Null
	// Operator has its lower-case spelling in Text, such as +, and, in, between, like or "is null".
	// A negated form is "not" around the plain one, and "-" with one argument is negation.
	Operator
	// Case has pairs of condition and result, then an optional else.
	Case
	// Cast and TryCast have the type in Text.
	Cast
	TryCast
	// Call has the function's dotted name in Path, and as it was written in Text.
	Call
)

// Node is a parsed expression.
type Node struct {
	Span
	Kind Kind
	Text string
	Path []string
	Args []*Node

	// Star marks count(*).
	Star, Distinct bool
	OrderBy        []Order
	Filter         *Node
	Over           *Window
}

// Order is a sort key.
type Order struct {
	Node                   *Node
	Descending, NullsFirst bool
}

// Window is an over clause.
type Window struct {
	PartitionBy []*Node
	OrderBy     []Order
	// Frame is nil without a rows or range clause.
	Frame *tree.Frame
}
