package expr

import (
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/syntax"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Names are English whatever the server's locale.
var (
	monthNames   = strings.Fields("January February March April May June July August September October November December")
	weekdayNames = strings.Fields("Monday Tuesday Wednesday Thursday Friday Saturday Sunday")
)

// namesOf returns the words that a field is written as, in order. It is nil for a number.
func namesOf(field syntax.DateField) []string {
	short := func(names []string) (cut []string) {
		for _, name := range names {
			cut = append(cut, name[:3])
		}
		return cut
	}
	switch field {
	case syntax.MonthName:
		return monthNames
	case syntax.ShortMonthName:
		return short(monthNames)
	case syntax.WeekdayName:
		return weekdayNames
	case syntax.ShortWeekdayName:
		return short(weekdayNames)
	case syntax.Meridiem:
		return []string{"AM", "PM"}
	}
	return nil
}

// dateFormat is the format that a call was given.
type dateFormat struct {
	node  *syntax.Node
	text  string
	parts []syntax.DatePart
}

// dateFormat binds a call's format, which may also come first, and returns the other argument. There are no parts after a mistake.
func (b *binder) dateFormat(call *syntax.Node) (value *syntax.Node, format dateFormat) {
	const maxLength = 100
	value, format.node = call.Args[0], call.Args[1]
	if value.Kind == syntax.String && format.node.Kind != syntax.String && format.node.Kind != syntax.Token {
		value, format.node = format.node, value
	}
	reported := len(*b.Mistakes)
	format.text = b.constantText(format.node)
	parts, err := syntax.ParseDateFormat(format.text)
	switch {
	case len(*b.Mistakes) > reported:
	case len(format.text) > maxLength:
		b.fail(format.node, "the format is longer than %d bytes", maxLength)
	case err != nil:
		b.fail(format.node, "%v", err).WithHint(`write it as in DD/MM/YYYY HH:MI:SS or %%d/%%m/%%Y, with other letters in "double quotes"`)
	case !slices.ContainsFunc(parts, func(part syntax.DatePart) bool { return part.Field != syntax.Verbatim }):
		b.fail(format.node, "the format has no part of a date")
	default:
		format.parts = parts
	}
	return value, format
}

func formatDate(b *binder, call *syntax.Node) *tree.Expr {
	node, format := b.dateFormat(call)
	onlyClock := !slices.ContainsFunc(format.parts, func(part syntax.DatePart) bool {
		return part.Field != syntax.Verbatim && (part.Field < syntax.Hour || part.Field >= syntax.Offset)
	})
	moment := b.bindAs(node, types.Of(types.Date), func(k types.Kind) bool { return k.IsMoment() || k == types.Time && onlyClock }, "a date or timestamp")
	if format.parts == nil || moment.IsNullLiteral() {
		return tree.Null(tree.TextType)
	}
	var texts []*tree.Expr
	for _, part := range format.parts {
		texts = append(texts, formatPart(moment, part))
	}
	text := dialects.Concat(texts...)
	if text.IsConstant() {
		return tree.When(text.Type, tree.Test(tree.IsNotNull, moment), text)
	}
	return text.WithType(joinedType(texts...))
}

var numberedFields = map[syntax.DateField]string{
	syntax.Quarter: "quarter", syntax.Month: "month", syntax.Day: "day", syntax.Hour: "hour", syntax.Minute: "minute", syntax.Second: "second",
}

func formatPart(moment *tree.Expr, part syntax.DatePart) *tree.Expr {
	modulo := func(number *tree.Expr, n int) *tree.Expr { return Arithmetic(tree.Modulo, number, tree.Int(n)) }
	switch part.Field {
	case syntax.Verbatim:
		return tree.String(part.Text)
	case syntax.Offset:
		return tree.String("+00:00")
	case syntax.CompactOffset:
		return tree.String("+0000")
	case syntax.Year: // padding would cut a year that some engines hold
		year := Extract("year", moment)
		return tree.When(types.TextOf(8), tree.Test(tree.Between, year, tree.Int(0), tree.Int(999)), digits(year, 4), ToText(year))
	case syntax.ShortYear:
		return digits(modulo(Extract("year", moment), 100), 2)
	case syntax.MonthName, syntax.ShortMonthName:
		return nameAt(Extract("month", moment), namesOf(part.Field))
	case syntax.WeekdayName, syntax.ShortWeekdayName:
		return nameAt(Extract("weekday", moment), namesOf(part.Field))
	case syntax.Hour12:
		return digits(Arithmetic(tree.Add, modulo(Arithmetic(tree.Add, Extract("hour", moment), tree.Int(11)), 12), tree.Int(1)), part.Digits)
	case syntax.Meridiem:
		return mapBoolean(tree.Test(tree.Less, Extract("hour", moment), tree.Int(12)), tree.String("AM"), tree.String("PM"))
	case syntax.Fraction:
		return tree.New(tree.PadRight, types.TextOf(part.Digits), digits(Extract("microsecond", moment), 6), tree.Int(part.Digits), tree.String("0"))
	}
	return digits(Extract(numberedFields[part.Field], moment), part.Digits)
}

// digits writes a number with leading zeros. Without any, it has one digit or two.
func digits(number *tree.Expr, count int) *tree.Expr {
	if count == 1 {
		return number.To(types.TextOf(2))
	}
	return zeroPadded(ToText(number), count)
}

func zeroPadded(text *tree.Expr, width int) *tree.Expr {
	return tree.New(tree.PadLeft, boundedText(text, width), text, tree.Int(width), tree.String("0"))
}

// nameAt picks a name by its number from 1, which it reads only once.
func nameAt(number *tree.Expr, names []string) *tree.Expr {
	const width = len("September")
	table := strings.Repeat(" ", width-1)
	for _, name := range names {
		table += name + strings.Repeat(" ", width-len(name))
	}
	t := types.TextOf(width)
	return tree.New(tree.TrimRight, t, tree.New(tree.Substring, t, tree.String(table), Arithmetic(tree.Multiply, number, tree.Int(width)), tree.Int(width)))
}
