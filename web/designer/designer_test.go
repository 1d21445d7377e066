package designer_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/web/designer"
)

const commented = `# Sales marts
datasets:
  d:   # the lines
    from: {table: lines, as: l}  # root
    # only real ones
    where: qty > 0  # no returns
    fields:
      # the key
      - l.id
      - price   # in euros
      - net: price * qty
      - code: {default: "0"}
    steps:
      - filter: net > 0  # no refunds
      # tidy
      - enabled: false # for now
        drop: [price]
    key: [id]

  # about the other
  other:
    from:
      sql: |  # by hand
        select 1
        # one
    where: a
      # too deep
    fields: [a, b]
`

type (
	edit = designer.Edit
	node = designer.Node
)

func text(value string) *node { return &node{Kind: designer.Text, Text: value} }

func keyed(key string, value *node) *node {
	value.Key = key
	return value
}

func inline(kind designer.Kind, items ...*node) *node { return &node{Kind: kind, Items: items} }

func block(kind designer.Kind, items ...*node) *node {
	return &node{Kind: kind, Items: items, Block: true}
}

// apply makes an edit at a place such as datasets/d/fields/1.
func apply(path, content, place string, e edit) (string, error) {
	file, err := designer.Parse(path, content)
	if err != nil {
		return "", err
	}
	n := file.Root
	for _, step := range strings.FieldsFunc(place, func(char rune) bool { return char == '/' }) {
		at := slices.IndexFunc(n.Items, func(item *node) bool { return item.Key == step })
		if at < 0 {
			at = int(step[0] - '0')
		}
		e.Path, n = append(e.Path, at), n.Items[at]
	}
	file, err = file.Apply(e)
	if err != nil {
		return "", err
	}
	return file.Text, nil
}

func replace(value *node) edit { return edit{Action: designer.Replace, Value: value} }

func add(value *node) edit { return edit{Action: designer.Add, Value: value} }

var remove, clear, swap = edit{Action: designer.Remove}, edit{Action: designer.Clear}, edit{Action: designer.Swap}

func TestEditsChangeOnlyTheirOwnText(t *testing.T) {
	for _, c := range []struct {
		place    string
		edit     edit
		old, new string
	}{
		{"d/from/table", replace(text("Order Details")), "table: lines", "table: Order Details"},
		{"d/from/table", edit{Action: designer.Rename, Key: "file"}, "table: lines", "file: lines"},
		{"d/from", add(keyed("join", block(designer.List, inline(designer.Map, keyed("cross", text("a,b")))))), "# root\n", "# root\n    join:\n      - {cross: \"a,b\"}\n"},
		{"d/where", replace(text("a # 1")), "qty > 0", `"a # 1"`},
		{"d/where", replace(text("a is null\n\nand b")), "qty > 0  # no returns\n", "|-  # no returns\n      a is null\n\n      and b\n"},
		{"d/where", clear, "where: qty > 0  # no returns", "# no returns"},
		{"d/where", remove, "    # only real ones\n    where: qty > 0  # no returns\n", ""},
		{"d/key/0", clear, "[id]", "[]"},
		{"d/fields/1", replace(block(designer.Map, keyed("price", inline(designer.Map, keyed("criteria", text("> 5")))))), "- price ", `- price: {criteria: "> 5"} `},
		{"d/fields/2", add(text("Unit Price")), "qty\n", "qty\n      - Unit Price\n"},
		{"d/fields/3/code/default", replace(text("1")), `"0"`, `"1"`},
		{"d/fields/1", remove, "      - price   # in euros\n", ""},
		{"d/steps/0/filter", add(keyed("enabled", text("false"))), "refunds\n", "refunds\n        enabled: false\n"},
		{"d/steps/1/enabled", clear, "- enabled: false # for now\n        drop", "# for now\n      - drop"},
		{"d/steps/0", swap, "      - filter: net > 0  # no refunds\n      # tidy\n      - enabled: false # for now\n        drop: [price]\n",
			"      # tidy\n      - enabled: false # for now\n        drop: [price]\n      - filter: net > 0  # no refunds\n"},
		{"other/from/sql", replace(text("select 2")), "select 1\n        # one", "select 2"},
		{"other/from/sql", replace(text("select 2\n  from t")), "select 1\n        # one", "select 2\n          from t"},
		{"other/where", replace(text("a\nor b")), "where: a\n", "where: \"a\\nor b\"\n"},
		{"other/fields/1", remove, "[a, b]", "[a]"},
	} {
		got, err := apply("s.yaml", commented, "datasets/"+c.place, c.edit)
		if diff := cmp.Diff(strings.Replace(commented, c.old, c.new, 1), got); err != nil || diff != "" {
			t.Errorf("%s at %s: %v\n%s", c.edit.Action, c.place, err, diff)
		}
	}
}

func TestAReplacedValueLeavesItsComments(t *testing.T) {
	got, err := apply("s.yaml", "d:\n  key:  # why\n  - a # first\n  - '#b'\n", "d/key", replace(inline(designer.List, text("c"))))
	if want := "d:\n  # why\n  # first\n  key: [c]\n"; err != nil || got != want {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestTheFirstKeyOfAFile(t *testing.T) {
	for content, before := range map[string]string{"": "", "# new": "# new\n"} {
		got, err := apply("s.yaml", content, "", replace(block(designer.Map, keyed("schema", text("s")))))
		if want := before + "schema: s\n"; err != nil || got != want {
			t.Errorf("%q gave %q, %v", content, got, err)
		}
	}
}

func TestTheKeysOfASQLFile(t *testing.T) {
	const keyedQuery = "/*---\nkey: [n]\n---*/\nselect 1 as n\n"
	key := keyed("key", inline(designer.List, text("n")))
	for _, c := range []struct {
		content, place string
		edit           edit
		want           string
	}{
		{"select 1 as n\n", "", replace(block(designer.Map, key)), keyedQuery},
		{"/*--- a title ---*/ select 1", "", replace(block(designer.Map, key)), "/*---\nkey: [n]\n---*/\n/*--- a title ---*/ select 1"},
		{keyedQuery, "key", clear, "select 1 as n\n"},
		{keyedQuery, "key/0", add(text("m")), strings.Replace(keyedQuery, "[n]", "[n, m]", 1)},
		{"\n/*--- key: n ---*/ select 1", "key", add(keyed("limit", text("1"))), "\n/*--- key: n \n      limit: 1---*/ select 1"},
	} {
		if got, err := apply("d.sql", c.content, c.place, c.edit); err != nil || got != c.want {
			t.Errorf("%q gave %q, %v", c.content, got, err)
		}
	}
}

const anchored = "datasets:\n  a: &a {from: &t t, fields: &f [x]}\n  b: {from: *t, fields: *f}\n  c: {<<: *a, limit: 1}\n"

func TestAnAnchorOutlivesAnEditOfItsValue(t *testing.T) {
	got, err := apply("s.yaml", anchored, "datasets/a/from", replace(text("u")))
	if want := strings.Replace(anchored, "&t t", "&t u", 1); err != nil || got != want {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestRefusedEdits(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := range 9 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 10))
	}
	for _, c := range []struct {
		path, content, place string
		edit                 edit
		want                 string
	}{
		{"s.yaml", anchored, "datasets/b/fields/0", remove, "anchor"},
		{"s.yaml", anchored, "datasets/c/from", replace(text("u")), "anchor"},
		{"s.yaml", anchored, "datasets/a/fields", remove, "in the editor"},
		{"s.yaml", commented, "datasets/d/steps/1", swap, "does not apply"},
		{"s.yaml", commented, "", edit{Action: designer.Remove, Path: []int{7}}, "nothing at"},
		{"s.yaml", commented, "", replace(inline(designer.List, nil)), "needs a kind"},
		{"s.yaml", commented, "", edit{Action: "explode"}, "unknown action"},
		{"s.yaml", "datasets: [", "", remove, "cannot be read"},
		{"s.yaml", bomb, "", remove, "too many values"},
		{"d.sql", "/*---\nkey: a\nselect 1", "", remove, "must end with"},
		{"d.sql", "/*---\nkey: a\n---*/ select 1", "key", replace(text("a ---*/ b")), "in the editor"},
	} {
		if _, err := apply(c.path, c.content, c.place, c.edit); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s at %s: got %v, want %q", c.edit.Action, c.place, err, c.want)
		}
	}
}

var layouts = []string{
	strings.Replace(commented, "      # too deep\n", "", 1),
	"# Sales marts\ndatasets: {d: {from: é, fields: [a, b: {criteria: x}, ], steps: [filter: a]}, other: {from: é}}",
	"# Sales marts\ndatasets:\n  d:\n    from:\n      sql: | # by hand\n        select 1\n    fields:\n    - a:\n        criteria: 'it''s'\n        function: >\n          upper(\n          #)\n    steps:\n    - enabled: false\n      filter: a\n        > 1\n  other: {from: é}",
	"# Sales marts\ndatasets:\n  other: {from: é}\n  d:\n    from: t\n    fields: [  # all\n      a,  # first\n      b,\n    ]\n    steps: &s\n      -\n        drop: [a]\n",
}

var (
	awkward = rapid.SampledFrom([]string{"", "> 5", "a: b", "round(#, 2)", "x #y", `"q"`, "it's", "{{t}}", "007", "é, ü", "a\nb", " a\n\tb ", "*a", "- x", "<<", "$1"})
	comment = regexp.MustCompile(`# (?:[A-Za-z]+ ?)+`)
)

func drawValue(t *rapid.T, depth int) *node {
	kind := rapid.SampledFrom([]designer.Kind{designer.Text, designer.Text, designer.List, designer.Map}).Draw(t, "kind")
	if kind == designer.Text || depth == 0 {
		return text(awkward.Draw(t, "text"))
	}
	n := &node{Kind: kind, Block: rapid.Bool().Draw(t, "block")}
	for i := range rapid.IntRange(0, 2).Draw(t, "items") {
		n.Items = append(n.Items, drawValue(t, depth-1))
		if kind == designer.Map {
			n.Items[i].Key = fmt.Sprint("k", i)
		}
	}
	return n
}

// TestAnyEditCanBeMadeAndKeepsTheComments relies on Apply, which fails unless the new text holds what was asked for.
func TestAnyEditCanBeMadeAndKeepsTheComments(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		file, _ := designer.Parse("s.yaml", rapid.SampledFrom(layouts).Draw(t, "layout"))
		for range 8 {
			parent, n, e := file.Root, file.Root.Items[0], edit{Path: []int{0}}
			for len(n.Items) > 0 && (len(e.Path) < 2 || rapid.IntRange(0, 3).Draw(t, "deeper") > 0) {
				at := rapid.IntRange(0, len(n.Items)-1).Draw(t, "item")
				parent, n, e.Path = n, n.Items[at], append(e.Path, at)
			}
			actions := []designer.Action{designer.Replace}
			if parent != file.Root {
				actions = append(actions, designer.Add, designer.Clear, designer.Remove)
			}
			if n != parent.Items[len(parent.Items)-1] {
				actions = append(actions, designer.Swap)
			}
			e.Value = drawValue(t, 2)
			if parent.Kind == designer.Map {
				e.Key = awkward.Filter(func(key string) bool { return key != "<<" }).Draw(t, "key")
				e.Value.Key, actions = e.Key, append(actions, designer.Rename)
			}
			e.Action = rapid.SampledFrom(actions).Draw(t, "action")
			edited, err := file.Apply(e)
			if err != nil {
				t.Fatalf("%s %q %s at %v on\n%s\n%v", e.Action, e.Key, e.Value.YAML(), e.Path, file.Text, err)
			}
			for _, kept := range comment.FindAllString(file.Text, -1) {
				if e.Action != designer.Remove && kept != "# one" && strings.Count(edited.Text, kept) != strings.Count(file.Text, kept) {
					t.Fatalf("%s at %v on\n%s\nmislaid %q:\n%s", e.Action, e.Path, file.Text, kept, edited.Text)
				}
			}
			file = edited
		}
	})
}

func TestTheLoaderReadsWhatWasTyped(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		typed := awkward.Filter(func(value string) bool { return value != "" }).Draw(t, "where")
		edited, err := apply("s.yaml", commented, "datasets/d/where", replace(text(typed)))
		space, mistakes := spec.ReadSpace("spaces/s.yaml", []byte(edited))
		if err != nil || len(mistakes) > 0 || space.Dataset("d").Where.Value != typed {
			t.Fatalf("%q gave\n%s\n%v %v", typed, edited, err, mistakes)
		}
	})
}
