package scaffold

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
)

func copyOf(column string) Dataset {
	return Dataset{Name: "t", Target: "t", Source: types.Table{Name: types.TableName{Name: "u"}, Columns: []types.Column{{Name: column}}}}
}

func TestAppendKeepsTheRest(t *testing.T) {
	const added = "  t:\n    from: {table: u}\n    fields:\n      - id\n"
	for name, test := range map[string]struct{ before, want string }{
		"a new file":     {"", "datasets:\n" + added},
		"no datasets":    {"schema: s\n", "schema: s\ndatasets:\n" + added},
		"empty brackets": {"datasets: {} # none yet\nschema: s\n", "datasets: # none yet\n" + added + "schema: s\n"},
		"keys after": {
			"datasets:\n# first\n  a: {from: x}\n  # last\n\n# nightly\nschedule: daily 02:30\n",
			"datasets:\n# first\n  a: {from: x}\n  # last\n\n" + added + "\n# nightly\nschedule: daily 02:30\n",
		},
		"saved on Windows": {
			"\ufeffdatasets:\r\n    a:\r\n        from: x",
			"\ufeffdatasets:\r\n    a:\r\n        from: x\r\n\r\n    t:\r\n      from: {table: u}\r\n      fields:\r\n        - id",
		},
		"in brackets": {"datasets: {a: {from: x}}\n", "datasets: {a: {from: x}, t: {from: {table: u}, fields: [id]}}\n"},
	} {
		if got, err := Append([]byte(test.before), copyOf("id")); err != nil || string(got) != test.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, test.want)
		}
	}
}

func TestOddNamesAreReadBack(t *testing.T) {
	parts := rapid.SampledFrom([]string{"a", "null", "007", "é", "😀", " x", ": y", " #", ",", "[", "}", `"`, "'", `\`, "-", "&", "${X}", "\tz"})
	rapid.Check(t, func(t *rapid.T) {
		name := strings.Join(rapid.SliceOfN(parts, 1, 4).Draw(t, "name"), "")
		dataset := copyOf(name)
		dataset.Source.Keys = [][]string{{name}}
		content, err := Append(nil, dataset)
		if err != nil {
			t.Fatal(err)
		}
		space, _ := spec.ReadSpace("s.yaml", content)
		if got := space.Datasets[0]; got.Fields[0].Name.Value != name || got.Key[0].Value != name {
			t.Fatalf("%q was read as %q and %q", name, got.Fields[0].Name.Value, got.Key[0].Value)
		}
	})
}

func TestFreeName(t *testing.T) {
	if got := FreeName(NameFor("Order Details"), []string{"ORDER_DETAILS", "ds_order_details"}); got != "ds_order_details_2" {
		t.Errorf("got %s", got)
	}
}
