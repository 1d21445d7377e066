package dialects

import (
	"cmp"
	"slices"

	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// These rewrites keep the quirks of a column's own type out of what is computed from it.

// Signed casts an unsigned number to the usual type of its kind. Other values stay as they are.
func Signed(number *tree.Expr) *tree.Expr {
	if number.Type.Unsigned {
		return number.To(number.Type.Computed())
	}
	return number
}

// SignOperands casts an unsigned number wherever the engine would make the result unsigned too, and so fail below zero.
func SignOperands(d *Dialect, unsigned func(types.Type) bool) {
	signed := func(value *tree.Expr) *tree.Expr {
		if unsigned(value.Type) {
			return Signed(value)
		}
		return value
	}
	d.Wrap([]tree.Op{tree.Add, tree.Subtract, tree.Multiply, tree.Modulo, tree.Negate, tree.Abs, tree.Round, tree.Floor, tree.Ceil,
		tree.Coalesce, tree.NullIf, tree.Least, tree.Greatest, tree.Min, tree.Max, tree.Lag, tree.Lead, tree.FirstValue, tree.LastValue}, func(e *tree.Expr, spell Spelling) *tree.Expr {
		return spell(WithArgs(e, tree.MapAll(e.Args, signed)...))
	})
	align := d.Align
	d.Align = func(value *tree.Expr, t types.Type) *tree.Expr {
		value = signed(value)
		if align != nil {
			return align(value, t)
		}
		return value
	}
}

// SearchExactly makes the operations that look for one text in another go by the characters, where a text's type may say otherwise.
func SearchExactly(d *Dialect, inexact func(types.Type) bool, ops ...tree.Op) {
	isInexact := func(text *tree.Expr) bool { return text.Op != tree.Exact && inexact(text.Type) }
	d.Wrap(ops, func(e *tree.Expr, spell Spelling) *tree.Expr {
		if !slices.ContainsFunc(e.Args, isInexact) {
			return spell(e)
		}
		args, result := slices.Clone(e.Args), e.Type
		for i, arg := range args {
			result.Collation = cmp.Or(result.Collation, arg.Type.Collation)
			if isInexact(arg) {
				args[i] = tree.New(tree.Exact, arg.Type.Computed(), arg)
			}
		}
		spelled := spell(WithArgs(e, args...))
		if result.Kind != types.Text || result.Collation == "" {
			return spelled
		}
		return tree.New(tree.Collated, result, spelled)
	})
}
