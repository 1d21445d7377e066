package expr

import (
	"fmt"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// conversion is a cast that some values fail. Strict and Unchecked lower it, so no dialect sees it.
// If the text was made from another by a date format, that is Args[1], and the format is in Text.
const conversion tree.Op = "conversion"

// JSONNumber is the type of a JSON number in an expression. Two of them multiply without losing digits.
var JSONNumber = types.DecimalOf(31, 12)

// Convert casts a value to a type, with the same verdict on every engine.
func Convert(value *tree.Expr, to types.Type) (*tree.Expr, error) {
	converted, err := convert(value, to)
	if err == nil && value.FromClock {
		converted = converted.WithFromClock(true)
	}
	return converted, err
}

func convert(value *tree.Expr, to types.Type) (*tree.Expr, error) {
	from := value.Type
	switch {
	case from.Kind == types.Null || value.IsNullLiteral():
		return tree.Null(to), nil
	case value.IsConstant() && from.Kind == types.Text && to.Kind != types.Binary:
		return ParseLiteral(value.Text, to)
	case from.Kind == to.Kind && from.Kind != types.Text && !from.Kind.IsNumber():
		return asPlainJSON(value), nil
	case to.Kind == types.Text:
		return toSizedText(value, to), nil
	case from.Kind == types.JSON:
		return fromJSON(value, to)
	case from.Kind == types.Text && to.Kind != types.Binary:
		return tree.New(conversion, to, value), nil
	case to.Kind == types.JSON:
		return ToJSON(value), nil
	case from.Kind.IsNumber() && to.Kind.IsNumber():
		return toNumber(value, to)
	case from.Kind == types.Boolean && to.Kind.IsNumber():
		return toNumber(mapBoolean(value, tree.Int(1), tree.Int(0)), to)
	case from.Kind.IsNumber() && to.Kind == types.Boolean:
		return tree.Test(tree.NotEqual, value, tree.Int(0)), nil
	case from.Kind.IsMoment() && from.Kind != types.Date && to.Kind == types.Time, from.Kind.IsMoment() && to.Kind == types.Date:
		return wallClock(value).To(to), nil
	case from.Kind.IsMoment() && to.Kind.IsMoment() && value.IsConstant():
		return ParseLiteral(value.Text[:min(len(value.Text), lengthWithoutZone(value))], to)
	case from.Kind.IsMoment() && to.Kind.IsMoment(), from.Kind == types.Other:
		return value.To(to), nil
	}
	return nil, fmt.Errorf("%s cannot become %s", from, to)
}

// lengthWithoutZone returns the length of a moment's canonical text without its zone.
func lengthWithoutZone(moment *tree.Expr) int {
	if moment.Type.Kind == types.TimestampTZ {
		return len(moment.Text) - len("+00:00")
	}
	return len(moment.Text)
}

// TryConvert is Convert with NULL for the values that fail.
func TryConvert(value *tree.Expr, to types.Type) (*tree.Expr, error) {
	converted, err := Convert(value, to)
	if err != nil && value.IsConstant() {
		return tree.Null(to), nil
	} else if err != nil {
		return nil, err
	}
	// A placeholder stands in for the value, so that only the cast's errors become NULL, and not those within the value.
	hole := &tree.Expr{Op: tree.Field, Type: value.Type, NotNull: value.NotNull}
	guarded, _ := Convert(hole, to)
	faults := Faults(guarded)
	if value.IsConstant() || len(faults) == 0 {
		return converted, nil
	}
	valid := Converts(faults)
	tried := tree.When(to, valid, Unchecked(guarded))
	if valid.Op == tree.Parses && guarded.Op == conversion && guarded.Args[0].Type.Kind == types.Text {
		tried = tree.Nullable(tree.CastIfValid, to, valid)
	}
	return tried.Substitute(map[*tree.Expr]*tree.Expr{hole: value}), nil
}

// Widen converts a value to a wider type, such as types.Widest gives. It adds a cast only where engines would differ.
func Widen(value *tree.Expr, to types.Type) *tree.Expr {
	from := value.Type
	switch {
	case value.IsNullLiteral() || from.Kind == types.Null:
		return tree.Null(to)
	case to.Kind == types.Decimal && from.Kind != types.Float && from.Kind.IsNumber():
		// Where no type has room for all the digits, some engines would give up decimals to keep whole digits.
		if !to.IsUnbounded() && wholeDigits(value) > to.Precision-to.Scale {
			return value.To(to)
		}
		return value
	case from.Kind == to.Kind:
		return value
	case to.Kind == types.Text:
		return ToText(value)
	}
	converted, err := Convert(value, to)
	if err != nil {
		return value
	} else if converted != value && converted.Op == conversion {
		return lowerConversion(converted) // the value's own faults stay
	}
	return converted
}

func toNumber(value *tree.Expr, to types.Type) (*tree.Expr, error) {
	switch {
	case value.Type.Computed() == to && !value.Type.Unsigned:
		return value, nil
	case value.IsConstant() && to.Kind == types.Integer && value.Type.Kind != types.Integer:
		whole, err := ParseLiteral(value.Text, types.DecimalOf(types.MaxPrecision, 0))
		if err != nil {
			return nil, err
		}
		return Convert(tree.String(whole.Text), to)
	case value.IsConstant():
		literal, err := ParseLiteral(value.Text, to)
		if err != nil || to.Kind != types.Integer {
			return literal, err
		}
		return value.To(to), nil
	case to.Kind == types.Float, to.IsUnbounded(), value.Type.Kind != types.Float && fitsWhole(value.Type, to):
		return castNumber(value, to), nil
	}
	return tree.New(conversion, to, value), nil
}

// fitsWhole reports whether every number of one type is within the range of another, after rounding.
func fitsWhole(from, to types.Type) bool {
	whole, fraction := from.Digits()
	room, scale := to.Digits()
	if fraction > scale || to.Kind == types.Integer && from.Kind != types.Integer {
		whole++
	}
	return !from.IsUnbounded() && whole <= room
}

func castNumber(value *tree.Expr, to types.Type) *tree.Expr {
	if value.Type.Kind == types.Float && to.Kind == types.Integer {
		value = roundFloat(value, tree.Int(0))
	}
	return value.To(to)
}

// ToText returns a value's canonical text.
func ToText(value *tree.Expr) *tree.Expr {
	switch from := value.Type; {
	case from.Kind == types.Text:
		return value
	case from.Kind == types.Null, value.IsNullLiteral():
		return tree.Null(tree.TextType)
	case from.Kind == types.JSON:
		return jsonText(value)
	case value.IsConstant():
		return tree.String(value.Text).WithFromClock(value.FromClock)
	case from.Kind == types.Boolean:
		return mapBoolean(value, tree.String("true"), tree.String("false"))
	case from.Kind == types.TimestampTZ:
		return tree.New(tree.Concat, types.TextOf(32), ToText(wallClock(value)), tree.String("+00:00"))
	}
	return value.To(types.TextOf(textLength(value.Type)))
}

// textLength returns the most characters in a value's text, or 0 if there is no limit.
func textLength(t types.Type) int {
	if t.Kind == types.Decimal && t.Precision > 0 {
		return t.Precision + len("-0.")
	}
	return map[types.Kind]int{types.Integer: 20, types.Float: 32, types.Date: 13, types.Time: 15, types.Timestamp: 29, types.UUID: 36}[t.Kind]
}

func toSizedText(value *tree.Expr, to types.Type) *tree.Expr {
	text := ToText(value)
	to.Collation = text.Type.Collation
	switch {
	case text.Type.Computed() == to:
		return text
	case to.Holds(text.Type):
		return retype(text, to)
	}
	return tree.New(conversion, to, text)
}

// retype gives a value a wider type without a cast. A field is wrapped, because resolving it would restore its own type.
func retype(value *tree.Expr, to types.Type) *tree.Expr {
	if value.Op == tree.Field {
		return tree.New(tree.Retyped, to, value)
	}
	return value.WithType(to)
}

// mapBoolean returns one of two values for a boolean, and NULL for NULL.
func mapBoolean(condition, yes, no *tree.Expr) *tree.Expr {
	t, _ := types.Common(yes.Type, no.Type)
	if condition.NotNull {
		return tree.When(t, condition, yes, no)
	}
	return tree.When(t, condition, yes, tree.Negated(condition), no)
}

// wallClock returns a timestamptz as a timestamp in UTC, and any other moment as it is.
func wallClock(moment *tree.Expr) *tree.Expr {
	if moment.Type.Kind != types.TimestampTZ {
		return moment
	}
	converted, _ := Convert(moment, types.Of(types.Timestamp))
	return converted
}

// lowerConversion spells a conversion for the values that pass it.
func lowerConversion(e *tree.Expr) *tree.Expr {
	value, to := e.Args[0], e.Type
	switch {
	case to.Kind == types.Text:
		return retype(value, to)
	case value.Type.Kind != types.Text:
		return castNumber(value, to)
	case to.Kind == types.Boolean:
		return isOneOf(value, trueWords)
	}
	return dialects.CastValid(value, to)
}

func isOneOf(text *tree.Expr, words []string) *tree.Expr {
	args := []*tree.Expr{Exact(tree.New(tree.Lower, tree.TextType, tree.New(tree.Trim, tree.TextType, text)))}
	for _, word := range words {
		args = append(args, tree.String(word))
	}
	return tree.Test(tree.In, args...)
}

// Exact returns a value that equals another only if it is the very same, whatever the collation.
func Exact(value *tree.Expr) *tree.Expr {
	if value.Type.Kind != types.Text || value.Op == tree.Literal {
		return value
	}
	return tree.New(tree.Exact, value.Type.Computed(), value)
}

// Sortable returns a value that every engine sorts alike.
func Sortable(value *tree.Expr) *tree.Expr {
	switch value.Type.Kind {
	case types.JSON, types.Other:
		value = ToText(value)
	case types.Text:
	default:
		return value
	}
	return tree.New(tree.Sorted, value.Type.Computed(), value)
}
