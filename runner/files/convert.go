package files

import (
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/quern-dev/quern/dialects/types"
)

// spelling is how one file writes one column. The zero spelling reads only what needs no convention.
type spelling struct {
	Mark  mark
	Order order
}

// rowMaker turns records into rows of canonical text.
type rowMaker struct {
	columns   []types.Column
	spellings []spelling
	dates     dateFormat
	// strict refuses unknown names and loose values, where there was no inspection to vouch for them.
	strict bool

	byName    map[string]int
	positions []int // the column of each cell, or -1
	row       types.Row
}

func newRowMaker(columns []types.Column, spellings map[string]spelling, dates dateFormat) *rowMaker {
	m := &rowMaker{columns: columns, dates: dates, byName: map[string]int{}, row: make(types.Row, len(columns))}
	for i, column := range columns {
		m.byName[nameKey(column.Name)] = i
		m.spellings = append(m.spellings, spellings[nameKey(column.Name)])
	}
	return m
}

func (m *rowMaker) convert(r *record) (types.Row, error) {
	for _, name := range r.names[len(m.positions):] {
		position, known := m.byName[nameKey(name)]
		if !known && m.strict {
			return nil, fmt.Errorf("unknown property %s; the columns are %s", quote(name), listNames(m.columns))
		} else if !known {
			position = -1
		}
		m.positions = append(m.positions, position)
	}
	clear(m.row)
	for i, c := range r.cells {
		position := m.positions[i]
		if position < 0 || c.kind == absent {
			continue
		}
		column := &m.columns[position]
		value, ok := m.value(c, &column.Type, m.spellings[position])
		if !ok || m.strict && (!value.Valid || c.kind == jsonNested && column.Type.Kind != types.JSON) {
			return nil, fmt.Errorf("%s in column %s does not fit %s", quote(c.text), quote(column.Name), column.Type)
		}
		m.row[position] = value
	}
	if m.strict {
		for i, column := range m.columns {
			if column.NotNull && !m.row[i].Valid {
				return nil, fmt.Errorf("column %s needs a value", quote(column.Name))
			}
		}
	}
	return m.row, nil
}

func listNames(columns []types.Column) string {
	return strings.Join(types.ColumnNames(columns), ", ")
}

// value converts a cell exactly, or not at all. Empty text is NULL in any type that cannot hold it.
func (m *rowMaker) value(c cell, to *types.Type, s spelling) (types.Value, bool) {
	switch {
	case to.Kind == types.Text || to.Kind == types.Other:
		return types.ValueOf(c.text), to.Length == 0 || len(c.text) <= to.Length || utf8.RuneCountInString(c.text) <= to.Length
	case to.Kind == types.JSON && c.isJSONString():
		quoted, err := jsontext.AppendQuote(nil, c.text)
		return types.ValueOf(string(quoted)), err == nil
	case to.Kind == types.Binary && c.kind == canonical:
		return types.ValueOf(c.text), true
	}
	text, ok := strings.TrimSpace(c.text), false
	if text == "" {
		return types.Value{}, true
	}
	if c.kind.isNumber() || c.kind == canonical {
		s.Mark = ""
	}
	switch to.Kind {
	case types.Integer, types.Decimal:
		text, ok = exactText(text, to, s.Mark)
	case types.Float:
		text, ok = floatText(text, s.Mark)
	case types.Boolean:
		text, ok = booleanText(text)
	case types.Date, types.Time, types.Timestamp, types.TimestampTZ:
		dates := m.dates
		if c.kind == canonical {
			dates = dateFormat{}
		}
		text, ok = momentText(text, to.Kind, dates, s.Order)
	case types.JSON:
		ok = c.kind == jsonNested || jsontext.Value(text).IsValid()
	case types.Binary:
		text = strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(text), `\x`), "0x")
		_, err := hex.DecodeString(text)
		ok = err == nil
	case types.UUID:
		id, err := uuid.Parse(text)
		text, ok = id.String(), err == nil
	}
	return types.ValueOf(text), ok
}

func exactText(text string, to *types.Type, decimal mark) (string, bool) {
	n, ok := parseNumber(text, decimal)
	switch {
	case !ok:
		return "", false
	case to.Kind == types.Integer:
		return n.text(0), n.neededScale() == 0 && n.fitsInteger()
	case to.Precision == 0:
		return n.text(len(n.fraction)), true
	}
	return n.text(to.Scale), n.neededScale() <= to.Scale && len(n.whole) <= to.Precision-to.Scale
}

func floatText(text string, decimal mark) (string, bool) {
	n, ok := parseNumber(text, decimal)
	if ok {
		text = n.text(len(n.fraction))
	}
	value, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil:
		return "", false
	case math.IsNaN(value):
		return "NaN", true
	case math.IsInf(value, 1):
		return "Infinity", true
	case math.IsInf(value, -1):
		return "-Infinity", true
	}
	return strconv.FormatFloat(value, 'g', -1, 64), ok && (value != 0 || n.whole == "" && n.neededScale() == 0)
}

func booleanText(text string) (string, bool) {
	text = strings.ToLower(text)
	if slices.Contains([]string{"true", "t", "yes", "y", "1"}, text) {
		return "true", true
	}
	return "false", slices.Contains([]string{"false", "f", "no", "n", "0"}, text)
}

// momentText takes a timestamp without an offset as UTC, and gives one with an offset in UTC.
func momentText(text string, to types.Kind, dates dateFormat, o order) (string, bool) {
	m, ok := dates.parse(text, o)
	if !ok || m.shortYear || (m.kind == types.Time) != (to == types.Time) {
		return "", false
	}
	return m.text(to), to != types.Date || m.kind == types.Date || m.at.Equal(m.at.Truncate(24*time.Hour))
}
