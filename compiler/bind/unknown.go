package bind

import (
	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// unknownValues reads the values of an unknown member, each as its column's type. It leaves out those for which column gives nil.
func unknownValues(env *expr.Env, member *spec.Unknown, column func(name string) *tree.Expr) (items []tree.Item) {
	for _, given := range member.Values {
		name := rel.Unquoted(given.Name.Value)
		if stored := column(name); stored != nil {
			items = append(items, tree.Item{Name: name, Expr: env.Given(given.Value, stored.Type)})
		}
	}
	return items
}

// bindUnknown returns the values of the dataset's own unknown member, and widens the columns that would not hold them.
func (b *binder) bindUnknown() []tree.Item {
	member := b.unit.Dataset.Target.Unknown
	if member == nil {
		return nil
	}
	for _, given := range member.Values {
		b.unit.FindColumn(b.frame, given.Name)
	}
	items := unknownValues(b.unit.Env, member, func(name string) *tree.Expr {
		if i := b.frame.Index(name); i >= 0 {
			return b.frame.Ref(b.frame.Columns[i].ID)
		}
		return nil
	})
	for _, item := range items {
		column := &b.frame.Columns[b.frame.Index(item.Name)]
		value := b.frame.Ref(column.ID)
		if t := holding(value.Type, item.Expr); t != value.Type.Computed() {
			column.ID = b.frame.Define(column.Name, tree.New(tree.Retyped, t, expr.Widen(value, t)))
		}
	}
	return items
}

// holding returns a column's type, widened only if a literal needs it.
func holding(t types.Type, literal *tree.Expr) types.Type {
	if literal.IsNullLiteral() || t.Kind == types.Decimal && literal.Type.Kind == types.Integer && len(literal.Text) <= t.Precision-t.Scale {
		return t.Computed()
	}
	return types.Widest(t, literal.Type)
}
