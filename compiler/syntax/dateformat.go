package syntax

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// DateField is what a part of a date format stands for.
type DateField uint8

// The fields. Those from Hour on belong to the time of day.
const (
	Verbatim DateField = iota
	Year
	ShortYear
	Quarter
	Month
	MonthName
	ShortMonthName
	Day
	WeekdayName
	ShortWeekdayName
	Hour
	Hour12
	Meridiem
	Minute
	Second
	Fraction
	// Offset is written +01:00, and CompactOffset +0100.
	Offset
	CompactOffset
)

// DatePart is one element of a date format.
type DatePart struct {
	Field DateField
	// Digits is how many a number is written with, at least.
	Digits int
	// Text is that of a Verbatim part.
	Text string
}

var dateParts = map[string]DatePart{
	"YYYY": {Year, 4, ""}, "YY": {ShortYear, 2, ""}, "Q": {Quarter, 1, ""},
	"MM": {Month, 2, ""}, "M": {Month, 1, ""}, "DD": {Day, 2, ""}, "D": {Day, 1, ""},
	"MMMM": {Field: MonthName}, "MONTH": {Field: MonthName}, "MMM": {Field: ShortMonthName}, "MON": {Field: ShortMonthName},
	"DDDD": {Field: WeekdayName}, "DAY": {Field: WeekdayName}, "DDD": {Field: ShortWeekdayName}, "DY": {Field: ShortWeekdayName},
	"HH24": {Hour, 2, ""}, "HH": {Hour, 2, ""}, "H": {Hour, 1, ""}, "HH12": {Hour12, 2, ""},
	"MI": {Minute, 2, ""}, "SS": {Second, 2, ""}, "S": {Second, 1, ""},
	"AM": {Field: Meridiem}, "PM": {Field: Meridiem}, "A": {Field: Meridiem}, "TT": {Field: Meridiem},
	"Z": {Field: Offset}, "ZZ": {Field: CompactOffset}, "T": {Text: "T"},

	"%Y": {Year, 4, ""}, "%y": {ShortYear, 2, ""}, "%m": {Month, 2, ""}, "%-m": {Month, 1, ""},
	"%d": {Day, 2, ""}, "%-d": {Day, 1, ""}, "%e": {Day, 1, ""},
	"%B": {Field: MonthName}, "%b": {Field: ShortMonthName}, "%A": {Field: WeekdayName}, "%a": {Field: ShortWeekdayName},
	"%H": {Hour, 2, ""}, "%-H": {Hour, 1, ""}, "%I": {Hour12, 2, ""}, "%-I": {Hour12, 1, ""}, "%p": {Field: Meridiem},
	"%M": {Minute, 2, ""}, "%S": {Second, 2, ""}, "%f": {Fraction, 6, ""},
	"%:z": {Field: Offset}, "%z": {Field: CompactOffset}, "%%": {Text: "%"},
}

var (
	letterParts   = regexp.MustCompile(`(?is)"[^"]*"|\.(S+|F+[1-9]?)|YYYY|YY|MONTH|MON|MI|M{1,4}|DAY|DY|D{1,4}|HH24|HH12|HH?|SS?|[AP]M|TT?|ZZ?|.`)
	strftimeParts = regexp.MustCompile(`(?s)%[-:]?.?|.`)
	shorthands    = strings.NewReplacer("%%", "%%", "%F", "%Y-%m-%d", "%T", "%H:%M:%S", "%R", "%H:%M", "%D", "%m/%d/%y")
)

// ParseDateFormat reads a format such as DD/MM/YYYY, in any case, or one with strftime's codes, such as %d/%m/%Y.
func ParseDateFormat(format string) ([]DatePart, error) {
	read := readLetters
	if strings.Contains(format, "%") {
		read = readStrftime
	}
	parts, unknown := read(format)
	if unknown != "" {
		return nil, fmt.Errorf("%s means nothing in a date format", unknown)
	}
	twelveHours := slices.ContainsFunc(parts, func(part DatePart) bool { return part.Field == Meridiem })
	var joined []DatePart
	for _, part := range parts {
		if part.Field == Hour && twelveHours {
			part.Field = Hour12
		}
		if last := len(joined) - 1; last >= 0 && part.Field == Verbatim && joined[last].Field == Verbatim {
			joined[last].Text += part.Text
		} else {
			joined = append(joined, part)
		}
	}
	return joined, nil
}

func readStrftime(format string) (parts []DatePart, unknown string) {
	for _, token := range strftimeParts.FindAllString(shorthands.Replace(format), -1) {
		part, known := dateParts[token]
		if token[0] != '%' {
			part = DatePart{Text: token}
		} else if !known {
			return nil, token
		}
		parts = append(parts, part)
	}
	return parts, ""
}

func readLetters(format string) (parts []DatePart, unknown string) {
	previous := Verbatim
	for _, token := range letterParts.FindAllString(format, -1) {
		part, known := dateParts[strings.ToUpper(token)]
		switch {
		case part.Field == Month && (previous == Hour || previous == Hour12):
			part = dateParts["MI"]
		case known:
		case token[0] == '"' && len(token) > 1:
			part.Text = token[1 : len(token)-1]
		case token[0] == '.' && len(token) > 1:
			parts, part = append(parts, DatePart{Text: "."}), DatePart{Field: Fraction, Digits: fractionDigits(token[1:])}
		case len(token) == 1 && (token == `"` || token != "_" && isWordPart(rune(token[0]))):
			return nil, token
		default:
			part.Text = token
		}
		if part.Field != Verbatim {
			previous = part.Field
		}
		parts = append(parts, part)
	}
	return parts, ""
}

// fractionDigits reads SSS, FFF or FF3.
func fractionDigits(token string) int {
	if last := token[len(token)-1]; last <= '9' {
		return int(last - '0')
	}
	return len(token)
}
