package files

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/quern-dev/quern/compiler/syntax"
	"github.com/quern-dev/quern/dialects/types"
)

// dateFormat is the date_format option. Dates that need no format, such as ISO ones, are read beside it.
type dateFormat struct {
	layout string // for package time
	kind   types.Kind
	// order is set if the year comes last.
	order order
}

// layouts has each field's form for package time. The loose one takes one digit or two, where separators allow that.
var layouts = map[syntax.DateField]struct {
	role         byte // y, m or d; t for the time; z for the offset; 0 for none
	loose, fixed string
}{
	syntax.Year: {'y', "2006", "2006"}, syntax.ShortYear: {'y', "06", "06"},
	syntax.MonthName: {'m', "January", "January"}, syntax.ShortMonthName: {'m', "Jan", "Jan"},
	syntax.Month: {'m', "1", "01"}, syntax.Day: {'d', "2", "02"},
	syntax.WeekdayName: {0, "Monday", "Monday"}, syntax.ShortWeekdayName: {0, "Mon", "Mon"},
	syntax.Hour: {'t', "15", "15"}, syntax.Hour12: {'t', "15", "15"}, syntax.Meridiem: {'t', "PM", "PM"},
	syntax.Minute: {'t', "4", "04"}, syntax.Second: {'t', "5", "05"},
	syntax.Offset: {'z', "Z07:00", "Z07:00"}, syntax.CompactOffset: {'z', "Z0700", "Z0700"},
}

// Package time has no way to quote letters and digits, which it may take for a field.
var plainText = regexp.MustCompile(`^[^0-9A-SU-Za-z]*$`)

func parseDateFormat(text string) (dateFormat, error) {
	if text == "" {
		return dateFormat{}, nil
	}
	invalid := fmt.Errorf("date_format %q is not understood; give a year, month and day, as in DD/MM/YYYY, MM/DD/YY HH:mm:ss or %%d.%%m.%%Y", text)
	parts, err := syntax.ParseDateFormat(text)
	if err != nil {
		return dateFormat{}, invalid
	}
	f, roles := dateFormat{kind: types.Date}, ""
	for i, part := range parts {
		if part.Text == "Z" {
			part.Field = syntax.Offset
		}
		layout, known := layouts[part.Field]
		switch {
		case known && i+1 < len(parts) && layouts[parts[i+1].Field].role != 0, known && i > 0 && layouts[parts[i-1].Field].role != 0:
			f.layout += layout.fixed
		case known:
			f.layout += layout.loose
		case part.Field == syntax.Fraction: // package time reads one after the seconds unasked
			f.layout = strings.TrimSuffix(f.layout, ".")
		case part.Field == syntax.Verbatim && plainText.MatchString(part.Text):
			f.layout += part.Text
		default:
			return f, invalid
		}
		switch layout.role {
		case 'y', 'm', 'd':
			roles += string(layout.role)
		case 't':
			f.kind = max(f.kind, types.Timestamp)
		case 'z':
			f.kind = types.TimestampTZ
		}
	}
	if len(roles) != 3 || !strings.Contains(roles, "y") || !strings.Contains(roles, "m") || !strings.Contains(roles, "d") {
		return f, invalid
	}
	if strings.Contains(f.layout, "PM") {
		f.layout = strings.Replace(f.layout, "15", "3", 1)
	}
	f.order = map[string]order{"dmy": dayFirst, "mdy": monthFirst}[roles]
	return f, nil
}

// parse reads a moment by the format, or else by its spelling and the order.
func (f dateFormat) parse(text string, o order) (moment, bool) {
	if f.layout != "" {
		if at, err := time.Parse(f.layout, text); err == nil {
			return moment{kind: f.kind, at: at.UTC()}, at.Nanosecond()%1000 == 0 && at.UTC().Year() >= 1 && at.UTC().Year() <= 9999
		}
	}
	return parseMoment(text, o)
}
