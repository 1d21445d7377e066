package spec

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/dialects/types"
)

// MaxTestRows is the most rows that a test can give for one input, or expect.
const MaxTestRows = 5000

// Test is a unit test: rows for each of a dataset's inputs, and the rows that it must make of them.
type Test struct {
	Name   Text
	Given  []Given
	Expect Rows
	// Now, if set, is the time of the run that the test stands for.
	Now time.Time
}

// Given is the rows for one input, which it names by its alias or as the dataset does.
type Given struct {
	Input Text
	Rows
}

// Rows are written out, or are those of a file.
type Rows struct {
	Pos    diag.Pos
	Listed [][]Cell
	File   *Source
}

// Cell is one value of a row. Type is what its spelling suggests, where the column's own type is not known.
type Cell struct {
	Column Text
	Value  types.Value
	Type   types.Type
	Pos    diag.Pos
}

var testsForm = then(pairs(testForm, func(name Text, test Test) *Test {
	test.Name = name
	return &test
}), func(r *reader, _ *node, tests []*Test) []*Test {
	seen := nameSet{}
	return slices.DeleteFunc(tests, func(test *Test) bool { return !seen.add(r, "test", test.Name) })
})

var testForm = object("a test", Test{},
	optional("given", "The rows of each input, by its name or alias.", pairs(rowsForm, func(input Text, rows Rows) Given { return Given{input, rows} }),
		func(t *Test, v []Given) { t.Given = v }),
	required("expect", "The rows that the dataset must give, in any order.", rowsForm, func(t *Test, v Rows) { t.Expect = v }),
	optional("now", "The time that now() and today() stand for.", instant, func(t *Test, v time.Time) { t.Now = v }),
	optional("description", "What the test shows.", freeText, func(*Test, string) {}),
)

var instant = parsed("a time such as 2024-01-31 08:30:00", scalarSchema, func(text Text) (time.Time, error) {
	if token, fits := parseToken(types.TimestampTZ, text.Value); fits {
		return time.Parse(types.TimestampTZLayout, token.Value.Text)
	} else if token, fits := parseToken(types.Timestamp, text.Value); fits {
		return time.Parse(types.TimestampLayout, token.Value.Text)
	}
	return time.Time{}, errWrongValue
})

var rowsForm = &form[Rows]{anyOf(&schema{Type: []string{"array", "null"}, Items: rowForm.schema}, sourceForm.schema), func(r *reader, n *node) Rows {
	rows := Rows{Pos: n.text.Pos}
	switch {
	case n.kind == scalarNode:
		rows.File = &Source{Pos: n.text.Pos, File: &File{Path: filePath.read(r, n)}}
	case n.kind == mappingNode && n.find("file") != nil:
		rows.File = sourceForm.read(r, n)
	case n.kind == mappingNode:
		r.fail(n.text.Pos, "expected a list of rows or a file").WithHint("put even one row in a list: [{…}]")
	case len(n.items) > MaxTestRows:
		r.fail(n.text.Pos, "a test takes at most %d rows here", MaxTestRows)
	default:
		rows.Listed = list(rowForm).read(r, n)
	}
	return rows
}}

var rowForm = &form[[]Cell]{&schema{Type: []string{"object"}}, func(r *reader, n *node) (cells []Cell) {
	if !r.expect(n, mappingNode, "a row, as {column: value}") {
		return nil
	}
	seen := nameSet{}
	for _, entry := range n.entries {
		if seen.add(r, "column", entry.key) {
			cells = append(cells, cellOf(entry.key, entry.value))
		}
	}
	return cells
}}

// cellOf reads a list or a mapping as JSON.
func cellOf(column Text, n *node) Cell {
	cell := Cell{Column: column, Pos: n.text.Pos}
	switch {
	case n.kind == listNode || n.kind == mappingNode:
		cell.Value, cell.Type = types.ValueOf(jsonOf(n)), types.Of(types.JSON)
	case n.kind != scalarNode:
	case n.text.Quoted:
		cell.Value, cell.Type = types.ValueOf(n.text.Value), types.Of(types.Text)
	case !isNull(n.text.Value):
		cell.Value, cell.Type = types.ValueOf(n.text.Value), inferToken(n.text.Value).Type
	}
	return cell
}

func jsonOf(n *node) string {
	quoted := func(text string) string {
		encoded, _ := json.Marshal(text) // text always encodes
		return string(encoded)
	}
	var parts []string
	for _, item := range n.items {
		parts = append(parts, jsonOf(item))
	}
	for _, entry := range n.entries {
		parts = append(parts, quoted(entry.key.Value)+":"+jsonOf(entry.value))
	}
	switch token := inferToken(n.text.Value); {
	case n.kind == listNode:
		return "[" + strings.Join(parts, ",") + "]"
	case n.kind == mappingNode:
		return "{" + strings.Join(parts, ",") + "}"
	case n.kind != scalarNode, !n.text.Quoted && !token.Value.Valid:
		return "null"
	case !n.text.Quoted && (token.Type.Kind.IsNumber() || token.Type.Kind == types.Boolean):
		return token.Value.Text
	}
	return quoted(n.text.Value)
}
