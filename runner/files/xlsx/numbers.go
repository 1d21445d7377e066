package xlsx

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/nfp"

	"github.com/quern-dev/quern/dialects/types"
)

// numberFormat is what a cell's style shows of its number. A workbook stores a date as a count of days, so only this tells the two apart.
type numberFormat struct{ date, clock, elapsed bool }

type styles struct {
	Custom []struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	} `xml:"numFmts>numFmt"`
	Cells []struct {
		Format int `xml:"numFmtId,attr"`
	} `xml:"cellXfs>xf"`
}

func (s styles) formats() []numberFormat {
	custom := map[int]numberFormat{}
	for _, format := range s.Custom {
		custom[format.ID] = parseFormat(format.Code)
	}
	formats := make([]numberFormat, len(s.Cells))
	for i, style := range s.Cells {
		format, defined := custom[style.Format]
		if !defined {
			format = builtInFormat(style.Format)
		}
		formats[i] = format
	}
	return formats
}

// builtInFormat knows the numbers of ECMA-376, 18.8.30, with those of the East Asian and Thai editions.
func builtInFormat(id int) numberFormat {
	switch {
	case id == 22, id == 77:
		return numberFormat{date: true, clock: true}
	case id == 46, id == 79:
		return numberFormat{clock: true, elapsed: true}
	case slices.Contains([]int{18, 19, 20, 21, 32, 33, 45, 47, 75, 76, 78, 80}, id):
		return numberFormat{clock: true}
	}
	return numberFormat{date: id >= 14 && id <= 17 || id >= 27 && id <= 36 || id >= 50 && id <= 58 || id >= 71 && id <= 81}
}

func parseFormat(code string) (f numberFormat) {
	parser := nfp.NumberFormatParser()
	sections := parser.Parse(code)
	if len(sections) == 0 {
		return f
	}
	monthOrMinute := false
	for _, token := range sections[0].Items {
		switch letters := strings.ToLower(token.TValue); {
		case token.TType == nfp.TokenTypeElapsedDateTimes:
			f.clock, f.elapsed = true, true
		case token.TType != nfp.TokenTypeDateTimes:
		case strings.ContainsAny(letters, "hs/"):
			f.clock = true
		case strings.ContainsAny(letters, "dy"):
			f.date = true
		case strings.Contains(letters, "m"):
			monthOrMinute = true
		}
	}
	f.date = f.date || monthOrMinute && !f.clock
	return f
}

// excelDigits is how many digits a spreadsheet shows, and saves as CSV. Those after them are the noise of binary arithmetic.
const excelDigits = 15

func parseStored(stored []byte) (float64, error) {
	value, err := strconv.ParseFloat(string(stored), 64)
	if err != nil || math.IsInf(value, 0) || math.IsNaN(value) {
		return 0, errors.New("is marked as a number, but holds " + strconv.Quote(string(stored)))
	}
	return value, nil
}

// numberText spells a stored number as its author sees it: 9.0999999999999996 is 9.1. A whole number keeps all its digits.
func numberText(stored []byte) (string, error) {
	value, err := parseStored(stored)
	switch size := math.Abs(value); {
	case err != nil:
		return "", err
	case !bytes.ContainsAny(stored, ".eE"):
		return string(stored), nil
	case len(stored) <= excelDigits && !bytes.ContainsAny(stored, "eE") && stored[len(stored)-1] > '0':
		return string(stored), nil
	case value != math.Trunc(value) || size > 1<<53:
		value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'e', excelDigits-1, 64), 64)
	}
	if size := math.Abs(value); size >= 1e21 || size != 0 && size < 1e-21 {
		return strconv.FormatFloat(value, 'e', -1, 64), nil
	}
	return strconv.FormatFloat(value, 'f', -1, 64), nil
}

const (
	millisPerDay = 24 * 60 * 60 * 1000
	// leapDay1900 is the number of 29 February 1900, a day that only spreadsheets have. Those before it are off by one.
	leapDay1900 = 60
	// daysTo1904 is the 1900 system's number for day 0 of the other, and daysTo1970 for the start of Unix time.
	daysTo1904, daysTo1970 = 1462, 25569
	// firstDay and lastDay are those of the years 1 to 9999.
	firstDay, lastDay = -693593, 2958465
)

// moment spells a number of days as the format means it, to the millisecond.
func (f numberFormat) moment(days float64, is1904 bool) Cell {
	if days < firstDay || days >= lastDay+1 {
		return Cell{strconv.FormatFloat(days, 'g', -1, 64), Text}
	}
	millis := int64(math.Round(days * millisPerDay))
	switch withinDay := millis >= 0 && millis < millisPerDay; {
	case withinDay && !f.date:
		return Cell{time.UnixMilli(millis).UTC().Format(types.TimeLayout), Moment}
	case f.elapsed:
		return Cell{elapsedText(millis), Text}
	case is1904:
		millis += daysTo1904 * millisPerDay
	case millis/millisPerDay == leapDay1900:
		return Cell{"1900-02-29", Text}
	case days >= 1 && days < leapDay1900:
		millis += millisPerDay
	}
	at := time.UnixMilli(millis - daysTo1970*millisPerDay).UTC()
	if millis%millisPerDay == 0 && (!f.date || !f.clock) {
		return Cell{at.Format(types.DateLayout), Moment}
	}
	return Cell{at.Format(types.TimestampLayout), Moment}
}

// elapsedText spells a duration that is no time of day, as in 25:30:00.
func elapsedText(millis int64) string {
	if millis < 0 {
		return "-" + elapsedText(-millis)
	}
	const millisPerHour = millisPerDay / 24
	return strconv.FormatInt(millis/millisPerHour, 10) + time.UnixMilli(millis).UTC().Format(":04:05.999")
}
