package export

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/quern-dev/quern/dialects/types"
)

// AppendObject appends a row as a JSON object on one line. Numbers keep every digit, and JSON columns are embedded.
// Other values are their canonical text, as are NaN and the infinities, which JSON lacks.
func AppendObject(dst []byte, columns []types.Column, row types.Row) []byte {
	dst = append(dst, '{')
	for i, column := range columns {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendValue(append(appendString(dst, column.Name), ':'), column.Type.Kind, row[i])
	}
	return append(dst, '}')
}

func appendValue(dst []byte, kind types.Kind, value types.Value) []byte {
	switch {
	case !value.Valid:
		return append(dst, "null"...)
	case kind == types.Boolean && (value.Text == "true" || value.Text == "false"),
		(kind.IsNumber() || kind == types.Boolean) && endsInDigit(value.Text):
		return append(dst, value.Text...)
	case kind == types.JSON:
		if embedded := jsontext.Value(value.Text); embedded.Compact(jsontext.AllowInvalidUTF8(false)) == nil {
			return append(dst, embedded...)
		}
	}
	return appendString(dst, value.Text)
}

// endsInDigit tells a canonical number from NaN and the infinities.
func endsInDigit(text string) bool { return text != "" && text[len(text)-1]-'0' <= 9 }

func appendString(dst []byte, text string) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // its only complaint is invalid UTF-8, which it has replaced
	return dst
}
