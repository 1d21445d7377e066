package connect

import (
	"slices"
	"strconv"

	"github.com/quern-dev/quern/dialects/types"
)

// WithKnownTypes gives a result's columns the compiler's names and types, which not every driver can tell.
func WithKnownTypes(described, known []types.Column) []types.Column {
	columns := slices.Clone(known)
	for i := range columns {
		if columns[i].Type.Kind == types.Null {
			columns[i].Type = described[i].Type
		}
	}
	return columns
}

// Normalize rewrites the cells whose type the engine stores as another, such as a boolean that arrives as 1.
func Normalize(columns []types.Column, row types.Row) {
	for i, cell := range row {
		switch kind := columns[i].Type.Kind; {
		case !cell.Valid:
		case kind == types.Boolean && (cell.Text == "0" || cell.Text == "1"):
			row[i].Text = strconv.FormatBool(cell.Text == "1")
		case kind == types.TimestampTZ && len(cell.Text) >= len("2006-01-02 15:04:05") && cell.Text[len(cell.Text)-len("+00:00")] != '+':
			row[i].Text += "+00:00"
		}
	}
}
