package types

import (
	"iter"
	"slices"
	"strconv"
	"strings"
)

// Value is one cell, as canonical text so that no digit is lost between engines:
//
//	Integer, Decimal  -12.50 (no exponent)
//	Float             strconv's shortest form; NaN, Infinity, -Infinity
//	Boolean           true, false
//	Date              2024-01-31
//	Time              10:00:00.5 (no trailing zeros in a fraction)
//	Timestamp         2024-01-31 10:00:00.123456
//	TimestampTZ       2024-01-31 10:00:00+00:00 (always UTC)
//	Binary            lower-case hex
//	UUID              lower case, with hyphens
//	Text, JSON, Other the text itself
//
// The zero Value is NULL.
type Value struct {
	Text  string
	Valid bool
}

// ValueOf returns a cell that is not NULL.
func ValueOf(text string) Value { return Value{Text: text, Valid: true} }

// Int reads a cell that is known to be a whole number, such as a count. NULL is 0.
func (v Value) Int() int64 {
	number, _ := strconv.ParseInt(v.Text, 10, 64)
	return number
}

// Layouts of the canonical text, for package time.
const (
	DateLayout        = "2006-01-02"
	TimeLayout        = "15:04:05.999999999"
	TimestampLayout   = DateLayout + " " + TimeLayout
	TimestampTZLayout = TimestampLayout + "-07:00"
)

// Row is one cell for each column.
type Row []Value

// Stream yields rows in bounded memory. A row is valid only until the next is asked for,
// and an error is the last thing yielded.
type Stream = iter.Seq2[Row, error]

// Result is a set of rows small enough to hold.
type Result struct {
	Columns []Column
	Rows    []Row
}

// Collect keeps the columns and a copy of each row.
func (r *Result) Collect(columns []Column, rows Stream) error {
	r.Columns = columns
	for row, err := range rows {
		if err != nil {
			return err
		}
		r.Rows = append(r.Rows, slices.Clone(row))
	}
	return nil
}

// Stream yields the result's rows.
func (r Result) Stream() Stream {
	return func(yield func(Row, error) bool) {
		for _, row := range r.Rows {
			if !yield(row, nil) {
				return
			}
		}
	}
}

// SameValue reports whether two canonical texts are one value of the type. A warehouse may give a decimal more zeros.
func (t Type) SameValue(a, b string) bool {
	return a == b || t.Kind == Decimal && trimZeros(a) == trimZeros(b)
}

func trimZeros(number string) string {
	if !strings.Contains(number, ".") {
		return number
	}
	return strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
}
