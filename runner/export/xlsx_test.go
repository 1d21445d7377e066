package export

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/quern-dev/quern/dialects/types"
)

func oneCell(text string) types.Stream {
	return func(yield func(types.Row, error) bool) { yield(types.Row{types.ValueOf(text)}, nil) }
}

func TestWorkbookCells(t *testing.T) {
	const number, text = excelize.CellTypeUnset, excelize.CellTypeInlineString
	for _, c := range []struct {
		of, value, shown string
		kind             excelize.CellType
	}{
		{"text", "=1+1", "=1+1", text},
		{"text", "@SUM(A1)", "@SUM(A1)", text},
		{"text", "00501", "00501", text},
		{"text", " <a>&\n_x0041_", " <a>&\n_x0041_", text},
		{"integer", "-123456789012345", "-123456789012345", number},
		{"integer", "9007199254740993", "9007199254740993", text},
		{"decimal(9,2)", "9.10", "9.10", number},
		{"decimal(38,18)", "0.123456789012345678", "0.123456789012345678", text},
		{"float", "NaN", "NaN", text},
		{"boolean", "true", "TRUE", excelize.CellTypeBool},
		{"date", "2025-03-04", "2025-03-04", number},
		{"date", "1850-03-04", "1850-03-04", text},
		{"time", "18:30:05", "18:30:05", number},
		{"timestamp", "2025-03-04 05:06:07.25", "2025-03-04 05:06:07", number},
		{"timestamptz", "2025-03-04 05:06:07+00:00", "2025-03-04 05:06:07", number},
	} {
		of, err := types.Parse(c.of)
		var content bytes.Buffer
		if err == nil {
			_, err = writeWorkbook(&content, []types.Column{{Name: "=name", Type: of}}, oneCell(c.value))
		}
		if err != nil {
			t.Fatal(err)
		}
		book, err := excelize.OpenReader(&content)
		if err != nil {
			t.Fatal(err)
		}
		name, _ := book.GetCellValue("Sheet1", "A1")
		shown, _ := book.GetCellValue("Sheet1", "A2")
		kind, _ := book.GetCellType("Sheet1", "A2")
		formula, _ := book.GetCellFormula("Sheet1", "A2")
		if name != "=name" || shown != c.shown || kind != c.kind || formula != "" {
			t.Errorf("the %s %q shows as %q under %q, with type %d and formula %q", c.of, c.value, shown, name, kind, formula)
		}
	}
}

func TestWorkbookRefusesWhatItWouldSpoil(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.xlsx")
	for value, want := range map[string]string{strings.Repeat("é", 32768): "row 1: note is longer", "a\x01": "row 1: note has a control character"} {
		_, err := WriteFile(t.Context(), path, []types.Column{{Name: "note", Type: types.Of(types.Text)}}, oneCell(value))
		if _, missing := os.Stat(path); err == nil || !strings.Contains(err.Error(), want) || missing == nil {
			t.Errorf("got %v, want no file and an error with %q", err, want)
		}
	}
}
