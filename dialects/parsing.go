package dialects

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// The text that converts to each kind. Engines each accept more, and disagree on what; Quern takes only this.
// The patterns use what every engine's regular expressions share.
const (
	integerPattern = `[+-]?[0-9]{1,38}`
	// NumberPattern is a plain number, without an exponent.
	NumberPattern = `[+-]?([0-9]{1,38}([.][0-9]{0,38})?|[.][0-9]{1,38})`
	timePattern   = `([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]{1,6})?)?`
	// OffsetPattern is a time zone's offset.
	OffsetPattern   = `[+-]((0[0-9]|1[0-3]):[0-5][0-9]|14:00)`
	yearPattern     = `([1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])`
	looseDate       = yearPattern + `-[0-9]{2}-[0-9]{2}`
	leapYearPattern = `[0-9]{2}(0[48]|[2468][048]|[13579][26])|(0[48]|[2468][048]|[13579][26])00`
	realDate        = `(` + yearPattern + `-((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)|(` +
		leapYearPattern + `)-02-29)`
)

// Pattern returns the regular expression for the whole text of a value, spaces around it allowed.
func Pattern(kind types.Kind) string { return pattern(kind, realDate) }

func pattern(kind types.Kind, date string) string {
	moment := date + `([ T]` + timePattern + `Z?)?`
	return ` *` + map[types.Kind]string{
		types.Integer:     integerPattern,
		types.Decimal:     NumberPattern + `([eE][+-]?[0-9]{1,2})?`,
		types.Float:       NumberPattern + `([eE][+-]?[12]?[0-9]{1,2})?`,
		types.Date:        moment,
		types.Time:        timePattern,
		types.Timestamp:   moment,
		types.TimestampTZ: date + `([ T]` + timePattern + `(Z|` + OffsetPattern + `)?)?`,
		types.UUID:        `[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}`,
	}[kind] + ` *`
}

// Matches returns a test of the whole text against a pattern.
func Matches(text *tree.Expr, pattern string) *tree.Expr {
	return tree.Test(tree.Matches, text).WithText(pattern)
}

// ZonedOrUTC spells a Cast of text to a timestamptz: by a template if it has an offset, and otherwise as UTC, whatever the session's zone.
func ZonedOrUTC(e *tree.Expr, template string) *tree.Expr {
	zoned := Matches(e.Args[0], ".*:[0-9.]+"+OffsetPattern+" *")
	return tree.When(e.Type, zoned, Fill(e, template), e.Args[0].To(types.Of(types.Timestamp)).To(e.Type))
}

// ParsesByPattern spells Parses without a cast that can fail: first the pattern, then the range.
func ParsesByPattern(e *tree.Expr) *tree.Expr {
	text, target := e.Args[0], *e.Target
	matches := Matches(text, Pattern(target.Kind))
	var inRange *tree.Expr
	switch {
	case target.Kind == types.Integer:
		// Eighteen digits always fit, which spares nearly every value the second cast.
		inRange = tree.Test(tree.Between, text.To(types.DecimalOf(types.MaxPrecision, 0)), tree.Int(int64(math.MinInt64)), tree.Int(int64(math.MaxInt64)))
		return tree.When(tree.BooleanType, Matches(text, ` *[+-]?[0-9]{1,18} *`), tree.Bool(true), matches, inRange, tree.Bool(false))
	case target.Kind == types.Decimal && !target.IsUnbounded():
		inRange = fitsDecimal(text, target)
	default:
		return matches
	}
	return tree.When(tree.BooleanType, matches, inRange, tree.Bool(false))
}

// fitsDecimal compares as a float, which cannot overflow. Where that is too coarse, counting digits decides.
func fitsDecimal(text *tree.Expr, target types.Type) *tree.Expr {
	const floatDigits = 15
	limit, _ := strconv.ParseFloat(OverflowsAt(target), 64)
	size := tree.New(tree.Abs, tree.FloatType, text.To(tree.FloatType))
	fits := tree.Test(tree.Less, size, tree.Constant(tree.FloatType, strconv.FormatFloat(limit, 'g', -1, 64)))
	if target.Precision < floatDigits {
		return fits
	}
	whole, fraction := target.Digits()
	return tree.AnyOf(fits, Matches(text, fmt.Sprintf(` *[+-]?[0-9]{0,%d}([.][0-9]{0,%d})? *`, whole, fraction)))
}

// OverflowsAt returns the least number that rounds to more than a decimal holds.
func OverflowsAt(decimal types.Type) string {
	whole, fraction := decimal.Digits()
	if whole == 0 {
		return "0." + strings.Repeat("9", fraction) + "5"
	}
	return strings.Repeat("9", whole) + "." + strings.Repeat("9", fraction) + "5"
}

// ParsesByTrying spells Parses for an engine with TRY_CAST, which then judges range and calendar.
func ParsesByTrying(e *tree.Expr) *tree.Expr {
	text, target := e.Args[0], *e.Target
	tried := text
	if target.Kind.IsMoment() {
		tried, target = tree.New(tree.Left, text.Type, tree.New(tree.Trim, text.Type, text), tree.Int(len(types.DateLayout))), types.Of(types.Date)
	}
	matches := Matches(text, pattern(e.Target.Kind, looseDate))
	if target.Kind == types.Time || target.Kind == types.UUID {
		return matches
	}
	return tree.AllOf(matches, tree.Test(tree.IsNotNull, Fill(tree.Nullable(tree.Cast, target, tried), "TRY_CAST({0} AS {type})")))
}

// MisreadUnlessValid spells Misread for an engine whose casts cannot be trusted with any invalid text.
func MisreadUnlessValid(e *tree.Expr) *tree.Expr {
	parses := *e
	parses.Op = tree.Parses
	if e.Args[0].NotNull {
		return tree.Negated(&parses)
	}
	return tree.AllOf(tree.Test(tree.IsNotNull, e.Args[0]), tree.Negated(&parses))
}

// ReadsBack tests whether text is just how its integer prints. Most valid text is, and no other test is as fast.
func ReadsBack(text, integer *tree.Expr) *tree.Expr {
	return tree.Test(tree.Equal, integer.To(tree.TextType), tree.New(tree.Exact, text.Type, text))
}

// MisreadByCharacters spells Misread for an engine whose casts refuse any wrong number that is made of a number's characters.
// That test costs a tenth of the pattern's. The minus leads the characters, so that they make no range in brackets.
func MisreadByCharacters(hasOthers func(text *tree.Expr, characters string) *tree.Expr) Spelling {
	return func(e *tree.Expr) *tree.Expr {
		switch target := *e.Target; {
		case target.Kind == types.Integer:
			return tree.AllOf(tree.Negated(ReadsBack(e.Args[0], e.Args[0].To(tree.IntegerType))), hasOthers(e.Args[0], "-+0123456789 "))
		case target.Kind == types.Decimal && !target.IsUnbounded():
			return hasOthers(e.Args[0], "-+0123456789. eE")
		}
		return MisreadUnlessValid(e)
	}
}
