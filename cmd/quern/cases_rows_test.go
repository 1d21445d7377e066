package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/quern-dev/quern/dialects/types"
)

// sameRows compares a result, in any order, with a header and lines of cells.
func sameRows(body string, result types.Result, lowered bool) error {
	var lines [][]string
	for line := range strings.Lines(strings.TrimSpace(body)) {
		cells := strings.Split(line, "|")
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		lines = append(lines, cells)
	}
	var positions []int
	for _, name := range lines[0] {
		// An engine may store a plain name in upper case, or every name in lower case.
		positions = append(positions, slices.IndexFunc(result.Columns, func(c types.Column) bool {
			return c.Name == name || c.Name == strings.ToUpper(name) || lowered && c.Name == strings.ToLower(name)
		}))
	}
	if len(positions) != len(result.Columns) || slices.Contains(positions, -1) {
		return fmt.Errorf("the columns are %v, want %v", result.Columns, lines[0])
	}
	left := slices.Clone(result.Rows)
	for _, want := range lines[1:] {
		found := slices.IndexFunc(left, func(row types.Row) bool {
			return slices.EqualFunc(want, positions, func(cell string, at int) bool { return sameCell(cell, row[at]) })
		})
		if found < 0 {
			return fmt.Errorf("no row %q among %v", want, left)
		}
		left = slices.Delete(left, found, found+1)
	}
	if len(left) > 0 {
		return fmt.Errorf("extra rows: %v", left)
	}
	return nil
}

var numberCell = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?~?$`)

func sameCell(want string, got types.Value) bool {
	switch {
	case want == "NULL" || !got.Valid:
		return want == "NULL" && !got.Valid
	case want == "*":
		return true
	case strings.HasPrefix(want, "'"):
		return got.Text == want[1:len(want)-1]
	case strings.HasPrefix(want, "["), strings.HasPrefix(want, "{"):
		return sameJSON(json.RawMessage(want), json.RawMessage(got.Text))
	case want == "true", want == "false":
		return got.Text == want || got.Text == map[string]string{"true": "1", "false": "0"}[want]
	case numberCell.MatchString(want):
		return sameNumber(want, strings.NewReplacer("true", "1", "false", "0").Replace(got.Text))
	}
	return got.Text == want
}

func sameNumber(want, got string) bool {
	want, roughly := strings.CutSuffix(want, "~")
	a, okA := new(big.Rat).SetString(want)
	b, okB := new(big.Rat).SetString(got)
	if !okA || !okB {
		return false
	}
	return a.Cmp(b) == 0 || roughly && a.Abs(a.Sub(a, b)).Cmp(big.NewRat(1, 1e9)) <= 0
}

func sameJSON(want, got json.RawMessage) bool {
	var wantList, gotList []json.RawMessage
	var wantObject, gotObject map[string]json.RawMessage
	var wantText, gotText string
	switch want[0] {
	case '[':
		return json.Unmarshal(want, &wantList) == nil && json.Unmarshal(got, &gotList) == nil && gotList != nil &&
			slices.EqualFunc(wantList, gotList, sameJSON)
	case '{':
		return json.Unmarshal(want, &wantObject) == nil && json.Unmarshal(got, &gotObject) == nil && gotObject != nil &&
			maps.EqualFunc(wantObject, gotObject, sameJSON)
	case '"':
		return json.Unmarshal(want, &wantText) == nil && got[0] == '"' && json.Unmarshal(got, &gotText) == nil && wantText == gotText
	}
	return string(want) == string(got) || sameNumber(string(want), string(got))
}
