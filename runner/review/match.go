package review

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/dialects/types"
)

// shownDifferences is the most that a test reports.
const shownDifferences = 50

// Row holds values as text, or null, by column.
type Row map[string]*string

// RowDifference is a row that was expected and did not come, one that came unexpected, or the two that are most alike.
type RowDifference struct {
	Expected Row `json:"expected,omitzero"`
	Actual   Row `json:"actual,omitzero"`
	// Columns are those in which the two differ.
	Columns []string `json:"columns,omitempty"`
}

func cell(value types.Value) *string {
	if !value.Valid {
		return nil
	}
	return &value.Text
}

// compareRows pairs each expected row with an actual one, in any order. It returns the columns that any expected row names,
// the first rows that are left over, and the number of the others.
func compareRows(expected [][]compiler.Expected, actual types.Result) (columns []string, differences []RowDifference, omitted int) {
	m := newMatching(expected, actual)
	var missing, surplus []int
	for e := range expected {
		if !m.assign(e, map[int]bool{}) {
			missing = append(missing, e)
		}
	}
	for a, e := range m.partners {
		if e < 0 {
			surplus = append(surplus, a)
		}
	}
	shown := m.namedColumns()
	for _, i := range shown {
		columns = append(columns, actual.Columns[i].Name)
	}
	actualRow := func(a int) Row {
		row := Row{}
		for _, i := range shown {
			row[actual.Columns[i].Name] = cell(actual.Rows[a][i])
		}
		return row
	}
	onlyPair := len(missing) == 1 && len(surplus) == 1
	for ; len(missing) > 0 && len(differences) < shownDifferences; missing = missing[1:] {
		difference := RowDifference{Expected: Row{}}
		for _, want := range expected[missing[0]] {
			difference.Expected[actual.Columns[want.Column].Name] = cell(want.Value)
		}
		if i, differing := m.nearest(missing[0], surplus); i >= 0 && (onlyPair || len(differing) < len(difference.Expected)) {
			difference.Actual, difference.Columns, surplus = actualRow(surplus[i]), differing, slices.Delete(surplus, i, i+1)
		}
		differences = append(differences, difference)
	}
	for ; len(surplus) > 0 && len(differences) < shownDifferences; surplus = surplus[1:] {
		differences = append(differences, RowDifference{Actual: actualRow(surplus[0])})
	}
	return columns, differences, len(missing) + len(surplus)
}

// matching pairs rows. An expected row that leaves columns out may fit several, so an earlier choice may have to be undone.
type matching struct {
	expected [][]compiler.Expected
	actual   types.Result
	// partners holds the expected row of each actual one, or -1.
	partners []int
	// indexes holds, for each set of columns that some row names, the actual rows by their values there.
	indexes map[string]map[string][]int
}

func newMatching(expected [][]compiler.Expected, actual types.Result) *matching {
	return &matching{expected, actual, slices.Repeat([]int{-1}, len(actual.Rows)), map[string]map[string][]int{}}
}

// namedColumns returns the positions of the columns that any expected row names or, if there are none, of all.
func (m *matching) namedColumns() (positions []int) {
	cells := slices.Concat(m.expected...)
	for i := range m.actual.Columns {
		if cells == nil || slices.ContainsFunc(cells, func(want compiler.Expected) bool { return want.Column == i }) {
			positions = append(positions, i)
		}
	}
	return positions
}

// assign finds an expected row a partner, if need be by moving another's on. It tries no actual row twice.
func (m *matching) assign(e int, tried map[int]bool) bool {
	candidates := m.candidates(e)
	for _, free := range []bool{true, false} {
		for _, a := range candidates {
			if m.partners[a] < 0 != free || tried[a] || m.differing(e, a) != nil {
				continue
			}
			tried[a] = true
			if free || !slices.Equal(m.expected[e], m.expected[m.partners[a]]) && m.assign(m.partners[a], tried) {
				m.partners[a] = e
				return true
			}
		}
	}
	return false
}

// candidates returns the actual rows that have an expected row's values, apart from its floats.
func (m *matching) candidates(e int) []int {
	exact := slices.DeleteFunc(slices.Clone(m.expected[e]), func(want compiler.Expected) bool { return m.typeOf(want).Kind == types.Float })
	spell := func(part func(compiler.Expected) string) string {
		var text strings.Builder
		for _, want := range exact {
			text.WriteString(part(want) + "\x00")
		}
		return text.String()
	}
	columns := spell(func(want compiler.Expected) string { return fmt.Sprint(want.Column, want.JSON) })
	if m.indexes[columns] == nil {
		index := map[string][]int{}
		for a, row := range m.actual.Rows {
			values := spell(func(want compiler.Expected) string { return normal(row[want.Column], m.typeOf(want)) })
			index[values] = append(index[values], a)
		}
		m.indexes[columns] = index
	}
	return m.indexes[columns][spell(func(want compiler.Expected) string { return normal(want.Value, m.typeOf(want)) })]
}

func (m *matching) typeOf(want compiler.Expected) types.Type {
	if want.JSON {
		return types.Of(types.JSON)
	}
	return m.actual.Columns[want.Column].Type
}

// differing returns the columns in which an actual row is not as an expected one says.
func (m *matching) differing(e, a int) (columns []string) {
	for _, want := range m.expected[e] {
		if !same(want.Value, m.actual.Rows[a][want.Column], m.typeOf(want)) {
			columns = append(columns, m.actual.Columns[want.Column].Name)
		}
	}
	return columns
}

// nearest returns the position, among some actual rows, of the one that differs least from an expected row, or -1.
func (m *matching) nearest(e int, rows []int) (position int, differing []string) {
	position = -1
	for i, a := range rows {
		if columns := m.differing(e, a); position < 0 || len(columns) < len(differing) {
			position, differing = i, columns
		}
	}
	return position, differing
}

// same allows a float the last digits that the order of a sum, or the engine, may change.
func same(want, got types.Value, t types.Type) bool {
	if want == got || t.Kind != types.Float {
		return want == got || normal(want, t) == normal(got, t)
	}
	tolerance := 1e-9
	if t.Bits == 32 {
		tolerance = 1e-6
	}
	a, wantErr := strconv.ParseFloat(want.Text, 64)
	b, gotErr := strconv.ParseFloat(got.Text, 64)
	return wantErr == nil && gotErr == nil && math.Abs(a-b) <= tolerance*min(math.Abs(a), math.Abs(b))
}

// normal returns the one spelling of all those that stand for a value.
func normal(value types.Value, t types.Type) string {
	switch {
	case !value.Valid:
		return ""
	case t.Kind == types.Integer && value.Text == "true":
		return "=1"
	case t.Kind == types.Integer && value.Text == "false":
		return "=0"
	case t.Kind.IsNumber():
		return "=" + normalNumber(value.Text)
	case t.Kind == types.JSON:
		return "=" + normalJSON(json.RawMessage(strings.TrimSpace(value.Text)))
	}
	return "=" + value.Text
}

func normalNumber(text string) string {
	if number, isNumber := new(big.Rat).SetString(text); isNumber {
		return number.RatString()
	}
	return text
}

// normalJSON sorts properties, and takes text that is not JSON for a string.
func normalJSON(document json.RawMessage) string {
	var (
		object map[string]json.RawMessage
		array  []json.RawMessage
		parts  []string
	)
	switch text := string(document); {
	case !json.Valid(document), document[0] == '"' && json.Unmarshal(document, &text) == nil:
		return strconv.Quote(text)
	case document[0] == '{' && json.Unmarshal(document, &object) == nil:
		for name, value := range object {
			parts = append(parts, strconv.Quote(name)+":"+normalJSON(value))
		}
		slices.Sort(parts)
		return "{" + strings.Join(parts, ",") + "}"
	case document[0] == '[' && json.Unmarshal(document, &array) == nil:
		for _, element := range array {
			parts = append(parts, normalJSON(element))
		}
		return "[" + strings.Join(parts, ",") + "]"
	}
	return normalNumber(string(document))
}
