package source

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// retyped is an extra column of a copy, for a field that gives one of the source's columns a type. The warehouse may
// be unable to hold the column's own values, so they travel in a form from which that type can be made.
type retyped struct {
	// position is the column's among the source's, and to is the field's type.
	position int
	to       types.Type
	// sent is what the source selects, and landed the copy's column for it.
	sent   func(*tree.Expr) *tree.Expr
	landed types.Column
	// original and field are the copy's fields for the two columns.
	original, field tree.FieldID
	// replaces is true when nothing reads the original, which then is copied as NULL if it is copied at all.
	replaces bool
}

// retypings returns the extra columns that some fields need of a source's.
func retypings(fields []spec.Field, columns []types.Column, source, warehouse *dialects.Dialect) (all []*retyped) {
	for _, field := range fields {
		if !onlyRetypes(field) {
			continue
		}
		path := strings.Split(cmp.Or(field.Source, field.Name).Value, ".")
		i := slices.IndexFunc(columns, func(c types.Column) bool { return strings.EqualFold(c.Name, rel.Unquoted(path[len(path)-1])) })
		if i < 0 {
			continue
		}
		if sent, t := travelForm(columns[i].Type, *field.Type, source, warehouse); sent != nil {
			landed := types.Column{Name: fmt.Sprintf("quern_%d_%s", len(all)+1, columns[i].Name), Type: t, NotNull: columns[i].NotNull}
			all = append(all, &retyped{position: i, to: *field.Type, sent: sent, landed: landed})
		}
	}
	return all
}

func onlyRetypes(field spec.Field) bool {
	return field.Type != nil && !cmp.Or(field.Expression, field.Function, field.Native).IsSet()
}

// travelForm returns how to select a column that will become another type, and what that lands as. Nothing that it
// selects can fail, so on_error still sees every bad value. It is nil where the column can travel as it is.
func travelForm(from, to types.Type, source, warehouse *dialects.Dialect) (func(*tree.Expr) *tree.Expr, types.Type) {
	castTo := func(t types.Type) func(*tree.Expr) *tree.Expr {
		return func(value *tree.Expr) *tree.Expr { return value.To(t) }
	}
	switch {
	case to.Kind == types.Text && (from.Kind == types.Decimal || from.Kind == types.Date || hasClock(from)):
		return func(value *tree.Expr) *tree.Expr { return value }, tree.TextType // a driver gives the canonical text
	case to.Kind == types.Text && from.Kind == types.Float && source.NonFiniteFloats:
		return expr.ToText, tree.TextType
	case tooWide(from, warehouse) && to.Kind == types.Float:
		return castTo(to), to
	case tooWide(from, warehouse) && to.Kind.IsNumber():
		return func(value *tree.Expr) *tree.Expr {
			return tree.New(tree.Round, value.Type.Computed(), value, tree.Int(to.Scale))
		}, tree.TextType
	case from.Kind == types.Boolean && to.Kind.IsNumber(): // the column may hold any small number
		small := types.Type{Kind: types.Integer, Bits: 32}
		return castTo(small), small
	case hasClock(from) && source.Nanoseconds && to.Kind == from.Kind: // the copy drops the digits, since a cast may keep or round them
		return func(value *tree.Expr) *tree.Expr { return value }, to
	case hasClock(from) && source.Nanoseconds && to.Kind == types.Date && from.Kind != types.Time:
		return func(value *tree.Expr) *tree.Expr { return expr.Widen(value, to) }, to
	}
	return nil, types.Type{}
}

// RetypedValue returns what a field's type is to be made of: its value, or the extra column that stands in for that.
func RetypedValue(inputs []*Input, rows *rel.Frame, field spec.Field, value *tree.Expr) *tree.Expr {
	if !onlyRetypes(field) || value.Op != tree.Field {
		return value
	}
	for _, r := range remotesOf(inputs) {
		for _, extra := range r.retyped {
			if extra.original == value.Field && extra.to == *field.Type && rows.Has(extra.field) {
				return rows.Ref(extra.field)
			}
		}
	}
	return value
}

// DropRetyped notes which originals no field or filter reads. Previews and questions copy every column.
func DropRetyped(inputs []*Input, rows *rel.Frame) {
	for _, r := range remotesOf(inputs) {
		if r.retyped == nil {
			continue
		}
		all := rows.Items()
		for _, hidden := range []tree.FieldID{rows.Date, rows.Errors} {
			if hidden != 0 {
				all = append(all, tree.Item{Name: fmt.Sprint("quern_", hidden), Expr: rows.Ref(hidden)})
			}
		}
		usage := r.unit.Dialect.UsageOf(rows.Query(all...))
		for _, extra := range r.retyped {
			extra.replaces = !r.matchedBy(extra.position) && !usage.Reads(r.landing.Name, r.landing.columns[extra.position].Name)
		}
	}
}

// isRead reports whether a query reads one of the source's columns, as it is or retyped.
func (r *Remote) isRead(usage *dialects.Usage, position int) bool {
	return usage.Reads(r.landing.Name, r.landing.columns[position].Name) || slices.ContainsFunc(r.retyped, func(extra *retyped) bool {
		return extra.position == position && usage.Reads(r.landing.Name, extra.landed.Name)
	})
}

// toMicroseconds names the copy's columns for the times whose field has a type that drops any finer digits.
func (r *Remote) toMicroseconds() (names []string) {
	for _, extra := range r.retyped {
		if hasClock(extra.landed.Type) {
			names = append(names, r.landing.columns[extra.position].Name, extra.landed.Name)
		}
	}
	return names
}

func hasClock(t types.Type) bool {
	return t.Kind == types.Time || t.Kind == types.Timestamp || t.Kind == types.TimestampTZ
}

func remotesOf(inputs []*Input) (remotes []*Remote) {
	for _, in := range inputs {
		if in.Landing != nil && in.Landing.remote != nil {
			remotes = append(remotes, in.Landing.remote)
		}
	}
	return remotes
}
