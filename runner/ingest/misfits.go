package ingest

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/connect"
)

// checked passes on another connection's rows. It stops at a value that the warehouse cannot hold, and names its column,
// which the engine's own error might not.
func checked(feed *plan.Feed, warehouse *dialects.Dialect, rows types.Stream) types.Stream {
	columns, clipped := slices.Clone(feed.Columns), make([]bool, len(feed.Columns))
	for i, column := range columns {
		clipped[i] = plan.HasName(feed.ToMicroseconds, column.Name)
		if column.Type.Kind == types.Decimal {
			columns[i].Type = warehouse.Stored(column.Type)
		}
	}
	return func(yield func(types.Row, error) bool) {
		for row, err := range rows {
			connect.Normalize(columns, row)
			for i := 0; i < len(row) && err == nil; i++ {
				if !row[i].Valid {
					continue
				}
				if clipped[i] {
					row[i].Text = finerDigits.ReplaceAllString(row[i].Text, "$1")
				}
				if fault := misfit(row[i].Text, &columns[i].Type, warehouse); fault != "" {
					err = fmt.Errorf("%s %s", columns[i].Name, fault)
				}
			}
			if !yield(row, err) || err != nil {
				return
			}
		}
	}
}

// finerDigits matches a fraction of a second that has more than six digits.
var finerDigits = regexp.MustCompile(`(\.\d{6})\d+`)

// misfit says what is wrong with a value and what to do, or nothing. It quotes only values that give no secret away.
func misfit(text string, t *types.Type, d *dialects.Dialect) string {
	const asText = "give its field type: text, or read it through a sql source that selects NULL in its place"
	lacks := func(what, remedy string) string {
		return fmt.Sprintf("holds %s, which %s cannot store; %s", what, d.Server.Product, remedy)
	}
	switch t.Kind {
	case types.Text, types.JSON:
		if !d.NULs && (strings.IndexByte(text, 0) >= 0 || t.Kind == types.JSON && escapesNUL(text)) {
			return lacks("a NUL character", "read it through a sql source that removes those")
		}
	case types.Boolean:
		if text != "true" && text != "false" {
			return "is declared as a boolean, but holds " + text + "; give its field type: integer"
		}
	case types.Float:
		if !d.NonFiniteFloats && isNonFinite(text) {
			return lacks(text, asText)
		}
	case types.Decimal:
		if isNonFinite(text) && !d.NonFiniteDecimals {
			return lacks(text+" as a decimal", asText)
		}
		if !isNonFinite(text) && !fitsDigits(text, t) {
			return "holds a number with more digits than " + t.String() + "; give its field a type: a decimal to round to, float or text"
		}
	case types.Time:
		if hours, _, _ := strings.Cut(text, ":"); !d.LongTimes && (len(hours) != 2 || text > "24:00:00") {
			return lacks(text+" as a time of day", asText)
		}
		return tooFine(text, t)
	case types.Date, types.Timestamp, types.TimestampTZ:
		infinite := strings.HasSuffix(text, "infinity")
		if infinite && !d.InfiniteDates {
			return lacks(text, asText)
		} else if infinite {
			return ""
		}
		end := 1 + strings.IndexByte(text[1:], '-')
		if monthAndDay := text[end:]; strings.HasPrefix(monthAndDay, "-00") || len(monthAndDay) >= 6 && monthAndDay[3:6] == "-00" {
			return "holds " + text + ", which is no date; " + asText
		}
		years := d.Timestamps
		if t.Kind == types.Date {
			years = d.Dates
		}
		if year, err := strconv.Atoi(text[:end]); err == nil && year < years.First {
			return lacks(fmt.Sprintf("a date in %d BC", 1-year), asText)
		} else if year > years.Last {
			return lacks(fmt.Sprintf("a date in the year %d", year), asText)
		}
		return tooFine(text, t)
	}
	return ""
}

func tooFine(clock string, t *types.Type) string {
	if _, fraction, _ := strings.Cut(strings.TrimSuffix(clock, "+00:00"), "."); len(fraction) > 6 {
		return "holds a fraction of a microsecond; give its field type: " + t.Kind.String() + " to drop that, or type: text to keep it"
	}
	return ""
}

func isNonFinite(number string) bool {
	return slices.Contains([]string{"NaN", "Infinity", "-Infinity"}, number)
}

func fitsDigits(number string, t *types.Type) bool {
	whole, fraction, _ := strings.Cut(strings.TrimLeft(number, "-0"), ".")
	return t.IsUnbounded() || len(whole) <= t.Precision-t.Scale && len(strings.TrimRight(fraction, "0")) <= t.Scale
}

// escapesNUL reports whether JSON holds \u0000, other than after an escaped backslash.
func escapesNUL(json string) bool {
	return strings.Contains(json, `\u0000`) && strings.Contains(strings.ReplaceAll(json, `\\`, ""), `\u0000`)
}
