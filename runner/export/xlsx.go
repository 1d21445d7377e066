package export

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/xuri/excelize/v2"

	"github.com/quern-dev/quern/dialects/types"
)

// sheetWriter turns rows into the cells of a workbook's only sheet. It writes no formula, so text stays text whatever it starts with.
type sheetWriter struct {
	book    *excelize.File
	columns []types.Column
	// styles holds each column's, by which a number shows as a date or with its decimals.
	styles []int
}

func writeWorkbook(out io.Writer, columns []types.Column, rows types.Stream) (count int64, err error) {
	w := sheetWriter{book: excelize.NewFile(), columns: columns}
	defer func() { err = errors.Join(err, w.book.Close()) }()
	sheet, err := w.start()
	if err != nil {
		return 0, err
	}
	cells := make([]any, len(columns))
	for row, err := range rows {
		if err != nil {
			return count, err
		}
		count++
		if count >= excelize.TotalRows {
			return count, fmt.Errorf("a sheet holds at most %d rows under its header; export CSV or Parquet", excelize.TotalRows-1)
		}
		for i, value := range row {
			cells[i], err = w.cell(i, value)
			if err != nil {
				return count, fmt.Errorf("row %d: %s %w", count, columns[i].Name, err)
			}
		}
		if err := sheet.SetRow("A"+strconv.FormatInt(count+1, 10), cells); err != nil {
			return count, err
		}
	}
	if err := sheet.Flush(); err != nil {
		return count, err
	}
	// Left to itself, excelize would gather the packed file in memory.
	w.book.SetZipWriter(func(io.Writer) excelize.ZipWriter { return zip.NewWriter(out) })
	return count, w.book.Write(io.Discard)
}

// start writes the header, which stays in view, over columns that are wide enough to show a date.
func (w *sheetWriter) start() (*excelize.StreamWriter, error) {
	sheet, err := w.book.NewStreamWriter(w.book.GetSheetName(0))
	if err != nil {
		return nil, err
	}
	bold, err := w.book.NewStyle(&excelize.Style{Font: &excelize.Font{Bold: true}})
	if err != nil {
		return nil, err
	}
	var names []any
	for i, column := range w.columns {
		format, style := numberFormat(column.Type), 0
		if format != "" {
			style, err = w.book.NewStyle(&excelize.Style{CustomNumFmt: &format})
		}
		width := min(max(len(column.Name), len(format), 12)+2, 60)
		if err := errors.Join(err, sheet.SetColWidth(i+1, i+1, float64(width))); err != nil {
			return nil, err
		}
		w.styles, names = append(w.styles, style), append(names, excelize.Cell{StyleID: bold, Value: column.Name})
	}
	err = sheet.SetPanes(&excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"})
	return sheet, errors.Join(err, sheet.SetRow("A1", names))
}

func numberFormat(t types.Type) string {
	switch t.Kind {
	case types.Integer:
		return "0"
	case types.Decimal:
		if t.Precision > 0 {
			return strings.TrimSuffix("0."+strings.Repeat("0", min(t.Scale, exactDigits)), ".")
		}
	case types.Date:
		return "yyyy-mm-dd"
	case types.Time:
		return "hh:mm:ss"
	case types.Timestamp, types.TimestampTZ:
		return "yyyy-mm-dd hh:mm:ss"
	case types.Text:
		return "@" // editing the cell does not make a formula of it either
	}
	return ""
}

// cell gives a value the spreadsheet's own type, or leaves it as text if that type cannot hold it.
func (w *sheetWriter) cell(column int, value types.Value) (any, error) {
	if !value.Valid {
		return nil, nil
	}
	kind, style := w.columns[column].Type.Kind, w.styles[column]
	if number, fits := asNumber(kind, value.Text); fits {
		return excelize.Cell{StyleID: style, Value: number}, nil
	}
	switch {
	case kind == types.Boolean && !endsInDigit(value.Text):
		return value.Text == "true", nil
	case len(value.Text) > excelize.TotalCellChars && len(utf16.Encode([]rune(value.Text))) > excelize.TotalCellChars:
		return nil, fmt.Errorf("is longer than the %d characters that a cell holds; shorten it, or export CSV or Parquet", excelize.TotalCellChars)
	case strings.ContainsFunc(value.Text, func(r rune) bool { return r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xFFFE || r == 0xFFFF }):
		return nil, errors.New("has a control character, which cannot be written to a cell; remove it, or export CSV or Parquet")
	}
	return excelize.Cell{StyleID: style, Value: value.Text}, nil
}

// exactDigits is how many digits a spreadsheet keeps of a number.
const exactDigits = 15

// asNumber returns a number, or a moment as a count of days. Before March 1900, spreadsheets disagree about that count.
func asNumber(kind types.Kind, text string) (float64, bool) {
	const secondsPerDay, daysTo1970, firstSureDay = 24 * 60 * 60, 25569, 61
	layout := ""
	switch kind {
	case types.Integer, types.Decimal, types.Float:
		number, err := strconv.ParseFloat(text, 64)
		digits := strings.Trim(strings.Replace(text, ".", "", 1), "-0")
		isLong := kind != types.Float && (len(digits) > exactDigits || max(number, -number) >= 1e15)
		return number, err == nil && endsInDigit(text) && !isLong
	case types.Date:
		layout = types.DateLayout
	case types.Time:
		layout, text = types.TimestampLayout, "1970-01-01 "+text
	case types.Timestamp:
		layout = types.TimestampLayout
	case types.TimestampTZ:
		layout = types.TimestampTZLayout
	default:
		return 0, false
	}
	at, err := time.Parse(layout, text)
	days := (float64(at.Unix()) + float64(at.Nanosecond()/1e6)/1e3) / secondsPerDay
	if kind == types.Time {
		return days, err == nil
	}
	return days + daysTo1970, err == nil && days+daysTo1970 >= firstSureDay
}
