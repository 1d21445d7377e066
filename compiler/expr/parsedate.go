package expr

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/quern-dev/quern/compiler/syntax"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Engines' own parsers guess, and each in its own way. So parse_date cuts the text into its fields, puts those in ISO order,
// and leaves the verdict to the same conversion as a cast's.

// A layout is one choice of widths for a format's parts. A few are faster to try than a regular expression.
const fewLayouts, maxLayouts = 8, 64

// notISO is what text of the wrong shape is rewritten to.
var notISO = tree.String("?")

func parseDate(b *binder, call *syntax.Node) *tree.Expr {
	node, format := b.dateFormat(call)
	text := b.text(node)
	if format.parts == nil {
		return Invalid()
	}
	kind, problem := format.kind()
	if problem != "" {
		b.fail(format.node, "%s", problem)
		return Invalid()
	} else if text.IsNullLiteral() {
		return tree.Null(types.Of(kind))
	}
	trimmed := tree.New(tree.Trim, text.Type.Computed(), text)
	limit := maxLayouts
	if b.Dialect.Has(tree.RegexpExtract) {
		limit = fewLayouts
	}
	arms := format.byLayouts(trimmed, limit)
	if arms == nil && limit == maxLayouts {
		b.fail(format.node, "so many parts of varying width need regular expressions, which %s lacks", b.Dialect.Server.Product)
		return Invalid()
	} else if arms == nil {
		arms = format.byPattern(trimmed)
	}
	iso := tree.When(boundedText(text, 0), append(arms, tree.Test(tree.IsNotNull, text), notISO)...)
	return tree.New(conversion, types.Of(kind), iso.WithNotNull(text.NotNull), text).WithText(format.text)
}

// roles maps each field to the one that stands for all ways to write it.
var roles = map[syntax.DateField]syntax.DateField{
	syntax.ShortYear: syntax.Year, syntax.MonthName: syntax.Month, syntax.ShortMonthName: syntax.Month,
	syntax.ShortWeekdayName: syntax.WeekdayName, syntax.Hour12: syntax.Hour, syntax.CompactOffset: syntax.Offset,
}

func roleOf(field syntax.DateField) syntax.DateField { return cmp.Or(roles[field], field) }

// kind returns the type that a format reads, or why it reads none.
func (f dateFormat) kind() (kind types.Kind, problem string) {
	has, twelveHours := map[syntax.DateField]bool{}, false
	for _, part := range f.parts {
		if part.Field != syntax.Verbatim && has[roleOf(part.Field)] {
			return kind, "the format has the same part twice; minutes are MI or %M"
		}
		has[roleOf(part.Field)], twelveHours = true, twelveHours || part.Field == syntax.Hour12
	}
	larger := syntax.Year
	for _, field := range []syntax.DateField{syntax.Month, syntax.Day, syntax.Hour, syntax.Minute, syntax.Second, syntax.Fraction} {
		if !has[syntax.Year] || has[field] && !has[larger] {
			return kind, "the format must have the year, and every part from there down to its smallest; minutes are MI or %M, and months MM or %m"
		}
		larger = field
	}
	switch {
	case has[syntax.Quarter]:
		return kind, "parse_date cannot read a quarter"
	case twelveHours != has[syntax.Meridiem]:
		return kind, "an hour from 1 to 12 and AM or PM must come together"
	case has[syntax.Offset]:
		return types.TimestampTZ, ""
	case has[syntax.Hour]:
		return types.Timestamp, ""
	}
	return types.Date, ""
}

// widths returns how many characters a part may take, the most first. A number may lack its leading zero only between separators.
func (f dateFormat) widths(at int) (widths []int) {
	part := f.parts[at]
	for _, name := range namesOf(part.Field) {
		widths = append(widths, len(name))
	}
	apart := (at == 0 || f.parts[at-1].Field == syntax.Verbatim) && (at == len(f.parts)-1 || f.parts[at+1].Field == syntax.Verbatim)
	switch part.Field {
	case syntax.Verbatim:
		return []int{utf8.RuneCountInString(part.Text)}
	case syntax.Year, syntax.ShortYear:
		return []int{part.Digits}
	case syntax.Month, syntax.Day, syntax.Hour, syntax.Hour12:
		if apart {
			return []int{2, 1}
		}
		return []int{2}
	case syntax.Minute, syntax.Second:
		return []int{2}
	case syntax.Fraction:
		return []int{6, 5, 4, 3, 2, 1}
	case syntax.Offset:
		return []int{6, 1}
	case syntax.CompactOffset:
		return []int{5, 1}
	}
	slices.SortFunc(widths, func(a, b int) int { return b - a })
	return slices.Compact(widths)
}

// byLayouts returns a condition and the ISO text for each layout, or nil if there are more than limit.
func (f dateFormat) byLayouts(text *tree.Expr, limit int) (arms []*tree.Expr) {
	layouts := [][]int{nil}
	for at := range f.parts {
		var longer [][]int
		for _, layout := range layouts {
			for _, width := range f.widths(at) {
				longer = append(longer, append(slices.Clip(layout), width))
			}
		}
		layouts = longer
		if len(layouts) > limit {
			return nil
		}
	}
	for _, layout := range layouts {
		shape, start, fields := "", 1, map[syntax.DateField]*tree.Expr{}
		for at, part := range f.parts {
			width := layout[at]
			if part.Field == syntax.Verbatim {
				shape += likeEscaper.Replace(part.Text)
			} else {
				shape += strings.Repeat("_", width)
				fields[part.Field] = tree.New(tree.Substring, boundedText(text, width), text, tree.Int(start), tree.Int(width))
			}
			start += width
		}
		arms = append(arms, isoArm(likePattern(Exact(text), shape), fields)...)
	}
	return arms
}

// byPattern is byLayouts with one regular expression for them all.
func (f dateFormat) byPattern(text *tree.Expr) []*tree.Expr {
	pattern := "^"
	for at, part := range f.parts {
		widths, characters := f.widths(at), "[0-9]"
		switch {
		case part.Field == syntax.Verbatim:
			pattern += "(" + regexp.QuoteMeta(part.Text) + ")"
		case roleOf(part.Field) == syntax.Offset:
			pattern += fmt.Sprintf("(Z|[-+][0-9:]{%d})", widths[0]-1)
		case namesOf(part.Field) != nil:
			characters = "[A-Za-z]"
			fallthrough
		default:
			pattern += fmt.Sprintf("(%s{%d,%d})", characters, slices.Min(widths), widths[0])
		}
	}
	pattern += "$"
	fields := map[syntax.DateField]*tree.Expr{}
	for at, part := range f.parts {
		fields[part.Field] = onMatches(tree.RegexpExtract, text, pattern, 0, tree.Int(at+1))
	}
	return isoArm(finds(text, pattern), fields)
}

// isoArm returns the condition under which some fields' texts can be put together, and the ISO text that they make.
// That is valid only if they are.
func isoArm(shaped *tree.Expr, fields map[syntax.DateField]*tree.Expr) []*tree.Expr {
	twoDigits := func(field syntax.DateField, otherwise string) *tree.Expr {
		if text := fields[field]; text != nil && text.Type.Length != 2 {
			return zeroPadded(text, 2)
		}
		return cmp.Or(fields[field], tree.String(otherwise))
	}
	year, month, hour := fields[syntax.Year], twoDigits(syntax.Month, "01"), twoDigits(syntax.Hour, "00")
	if short := fields[syntax.ShortYear]; short != nil {
		century := tree.When(types.TextOf(2), tree.Test(tree.Less, Sortable(short), tree.String("69")), tree.String("20"), tree.String("19"))
		year = dialects.Concat(century, short)
	}
	for _, field := range []syntax.DateField{syntax.MonthName, syntax.ShortMonthName, syntax.WeekdayName, syntax.ShortWeekdayName} {
		if name := fields[field]; name != nil && roleOf(field) == syntax.Month {
			month = numberOf(name, namesOf(field), 1)
		} else if name != nil {
			shaped = tree.AllOf(shaped, isOneOf(name, strings.Fields(strings.ToLower(strings.Join(namesOf(field), " ")))))
		}
	}
	if half := fields[syntax.Meridiem]; half != nil {
		var hours []string
		for n := range 24 {
			hours = append(hours, fmt.Sprintf("%02d%s", (n+11)%12+1, namesOf(syntax.Meridiem)[n/12]))
		}
		hour = numberOf(dialects.Concat(twoDigits(syntax.Hour12, ""), half), hours, 0)
	}
	iso := []*tree.Expr{year, tree.String("-"), month, tree.String("-"), twoDigits(syntax.Day, "01")}
	offset := cmp.Or(fields[syntax.Offset], fields[syntax.CompactOffset])
	if !hour.IsConstant() || offset != nil {
		iso = append(iso, tree.String(" "), hour, tree.String(":"), twoDigits(syntax.Minute, "00"), tree.String(":"), twoDigits(syntax.Second, "00"))
	}
	if fraction := fields[syntax.Fraction]; fraction != nil {
		iso = append(iso, tree.String("."), fraction)
	}
	if offset != nil {
		isUTC := tree.Test(tree.Equal, Exact(offset), tree.String("Z"))
		signed := tree.Test(tree.In, Exact(tree.New(tree.Left, offset.Type, offset, tree.Int(1))), tree.String("+"), tree.String("-"))
		if fields[syntax.CompactOffset] != nil {
			hours, minutes := tree.New(tree.Left, offset.Type, offset, tree.Int(3)), tree.New(tree.Substring, offset.Type, offset, tree.Int(4))
			offset = dialects.Concat(hours, tree.String(":"), minutes)
		}
		iso = append(iso, tree.When(offset.Type, isUTC, tree.String("Z"), signed, offset, notISO))
	}
	return []*tree.Expr{shaped, dialects.Concat(iso...)}
}

// numberOf returns the two digits for a word in any case, counting from first, and something else for another word.
// It reads the word only once.
func numberOf(word *tree.Expr, words []string, first int) *tree.Expr {
	table := ""
	for i, known := range words {
		table += fmt.Sprintf("%02d<%s>", first+i, strings.ToLower(known))
	}
	marked := dialects.Concat(tree.String("<"), changeCase(tree.Lower, word), tree.String(">"))
	// Shifted by three characters, the table has a word's digits one past its place, and none one past 0.
	place := tree.New(tree.Add, countType, tree.New(tree.Position, countType, tree.String(table), marked), tree.Int(1))
	return tree.New(tree.Substring, types.TextOf(2), tree.String("???"+table), place, tree.Int(2))
}
