package review

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/dialects/types"
)

// Rows that are made by leaving cells out of the actual ones always match them, in any order, and never with one more or fewer.
func TestPartialRowsFindTheirPartners(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		actual := types.Result{Columns: []types.Column{{Name: "a", Type: types.Of(types.Integer)}, {Name: "b", Type: types.Of(types.Float)}, {Name: "c"}}}
		expected := make([][]compiler.Expected, 1+random.IntN(12))
		for e := range expected {
			row := make(types.Row, len(actual.Columns))
			for i := range row {
				if n := random.IntN(3); n > 0 {
					row[i] = types.ValueOf(strconv.Itoa(n))
				}
				if random.IntN(2) == 0 {
					expected[e] = append(expected[e], compiler.Expected{Column: i, Value: row[i]})
				}
			}
			actual.Rows = append(actual.Rows, row)
		}
		random.Shuffle(len(expected), func(i, j int) { expected[i], expected[j] = expected[j], expected[i] })
		for surplus, rows := range [][][]compiler.Expected{expected, expected[1:]} {
			if _, differences, _ := compareRows(rows, actual); len(differences) != surplus {
				t.Fatalf("seed %d: %d differences, want %d", seed, len(differences), surplus)
			}
		}
		if _, differences, _ := compareRows(slices.Concat(expected, expected[:1]), actual); len(differences) != 1 {
			t.Fatalf("seed %d: a row too many gave %d differences", seed, len(differences))
		}
	}
}

func TestLongSamplesShowWhereTheyDiffer(t *testing.T) {
	same := strings.Repeat("é", 500)
	before, after := same+"old"+same, same+"new"+same
	excerpts(&before, &after)
	if !strings.Contains(before, "old") || !strings.Contains(after, "new") || len([]rune(after)) > longestSample+1 {
		t.Error(before, after)
	}
}

func TestMarkdownKeepsValuesAsText(t *testing.T) {
	table := TableDiff{Status: New, Columns: []ColumnDiff{{Name: "a", TypeAfter: "text"}}, AddedRows: []Row{{"a": new("`<b>|\n@team")}}}
	if text := (&Diff{Tables: []TableDiff{table}}).Markdown(); !strings.Contains(text, "| `` \"`<b>\\|\\n@team\" `` |\n") {
		t.Error(text)
	}
}
