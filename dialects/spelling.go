package dialects

import (
	"fmt"
	"slices"
	"strings"

	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Spelling rewrites an operation as a template, an infix or simpler operations.
type Spelling func(e *tree.Expr) *tree.Expr

// Fill returns e spelled by a template, whose holes are:
//
//	{0}        an argument that stands between commas, parentheses or keywords
//	{0!}       an argument beside an operator, in parentheses unless it is an atom
//	{0?}       an argument that is a condition
//	{*}        all the arguments, with commas
//	{type}     e's type, for a CAST
//	{distinct} DISTINCT and a space, if e has it
//	{order}    a space and ORDER BY, if e has it
//	{within}   a space and WITHIN GROUP, if e has an order
//	{over}     a space and OVER, if e has it
//	{source}   the alias of e's source
//
// Any other brace is itself. Without args, the arguments are e's own.
func Fill(e *tree.Expr, template string, args ...*tree.Expr) *tree.Expr {
	filled := *e
	filled.Op, filled.Text, filled.Binds = tree.Template, template, tree.Atom
	if args != nil {
		filled.Args = args
	}
	return &filled
}

// FillAt is Fill for a template that holds together less tightly than an atom.
func FillAt(binds tree.Precedence, e *tree.Expr, template string, args ...*tree.Expr) *tree.Expr {
	filled := Fill(e, template, args...)
	filled.Binds = binds
	return filled
}

// Wrap spells some operations anew, with the help of the spellings that they have so far.
func (d *Dialect) Wrap(ops []tree.Op, wrap func(e *tree.Expr, spell Spelling) *tree.Expr) {
	for _, op := range ops {
		spell := d.Functions[op]
		d.Functions[op] = func(e *tree.Expr) *tree.Expr { return wrap(e, spell) }
	}
}

// As spells an operation by a template.
func As(template string) Spelling {
	return func(e *tree.Expr) *tree.Expr { return Fill(e, template) }
}

// AsTest spells an operation by a template that is a comparison.
func AsTest(template string) Spelling {
	return func(e *tree.Expr) *tree.Expr { return FillAt(tree.Comparison, e, template) }
}

// AsFunction spells an operation as a call with the same arguments.
func AsFunction(name string) Spelling { return As(name + "({distinct}{*}{order}){over}") }

// AsInfix spells an operation with an operator between its arguments.
func AsInfix(operator string, binds tree.Precedence) Spelling {
	return func(e *tree.Expr) *tree.Expr {
		infix := *e
		infix.Op, infix.Text, infix.Binds = tree.Infix, operator, binds
		return &infix
	}
}

// Unchanged spells an operation as its first argument.
func Unchanged(e *tree.Expr) *tree.Expr { return e.Args[0] }

// Refuse returns a node that fails the statement, saying why.
func Refuse(format string, args ...any) *tree.Expr {
	return &tree.Expr{Op: tree.Unsupported, Text: fmt.Sprintf(format, args...)}
}

// WithArgs returns a copy of e with other arguments.
func WithArgs(e *tree.Expr, args ...*tree.Expr) *tree.Expr {
	changed := *e
	changed.Args = args
	return &changed
}

// Call returns a call to one of the engine's functions.
func Call(name string, t types.Type, args ...*tree.Expr) *tree.Expr {
	return Fill(tree.Nullable(tree.Template, t, args...), name+"({*})")
}

// Concat joins texts, folding neighbouring literals into one.
func Concat(parts ...*tree.Expr) *tree.Expr {
	var folded []*tree.Expr
	for _, part := range parts {
		if last := len(folded) - 1; last >= 0 && folded[last].IsConstant() && part.IsConstant() {
			folded[last] = tree.String(folded[last].Text + part.Text)
		} else {
			folded = append(folded, part)
		}
	}
	if len(folded) == 1 {
		return folded[0]
	}
	return tree.New(tree.Concat, tree.TextType, folded...)
}

// Escape replaces each old text in e by its new one, in turn: now for a literal, and otherwise in SQL.
func Escape(e *tree.Expr, oldNew ...string) *tree.Expr {
	for pair := range slices.Chunk(oldNew, 2) {
		if e.IsConstant() {
			e = tree.String(strings.ReplaceAll(e.Text, pair[0], pair[1]))
		} else {
			e = tree.New(tree.Replace, types.Type{Kind: types.Text, Collation: e.Type.Collation}, e, tree.String(pair[0]), tree.String(pair[1]))
		}
	}
	return e
}

// JSONPath returns the literal $.a."b c" for a path.
func JSONPath(path ...string) *tree.Expr {
	text := "$"
	for _, name := range path {
		if !isWord(name) {
			name = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(name) + `"`
		}
		text += "." + name
	}
	return tree.String(text)
}

// NamesAndValues returns a JSON object's names and values, in turn.
func NamesAndValues(object *tree.Expr) []*tree.Expr {
	pairs := []*tree.Expr{}
	for i, name := range object.Path {
		pairs = append(pairs, tree.String(name), object.Args[i])
	}
	return pairs
}

// PlainValues returns an object or array with its text and whole numbers as they are, for a function that makes JSON of those itself.
func PlainValues(whole *tree.Expr) *tree.Expr {
	return WithArgs(whole, tree.MapAll(whole.Args, func(value *tree.Expr) *tree.Expr {
		if value.Op != tree.ToJSON {
			return value
		} else if t := value.Args[0].Type; t.Kind == types.Integer || t.Kind == types.Text && !t.Padded {
			return value.Args[0]
		}
		return value
	})...)
}

// KindIs spells JSONIs by a function that names a value's kind, in the letter case that spell gives.
func KindIs(function string, spell func(string) string) Spelling {
	return func(e *tree.Expr) *tree.Expr {
		return FillAt(tree.Comparison, e, function+"({0}) = '"+spell(e.Text)+"'")
	}
}
