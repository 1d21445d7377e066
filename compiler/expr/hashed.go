package expr

import (
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// ToHash returns a value in the form that it would have in a column of some type, so that equal values of unlike columns hash alike.
func ToHash(value *tree.Expr, t types.Type) *tree.Expr {
	t.Bits, t.Length = 0, 0
	if value.Type.Kind != t.Kind {
		if converted, err := Convert(value, t); err == nil {
			value = Unchecked(converted)
		}
	}
	switch {
	case t.Kind.IsNumber(), t.Kind.IsMoment(), t.Kind == types.Time:
		return tree.Nullable(tree.Declare, t, value)
	case t.Kind == types.Text && value.Type.Padded:
		return tree.Nullable(tree.TrimRight, t, value)
	}
	return tree.Nullable(tree.Retyped, t, value)
}
