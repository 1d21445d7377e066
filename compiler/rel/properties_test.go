package rel_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/rel/reltest"
	"github.com/quern-dev/quern/dialects/postgres"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

func tables(t *testing.T) (b *reltest.Builder, orders, people *rel.Frame) {
	b = reltest.New(t, postgres.New(postgres.Baseline))
	return b, b.Table("orders", "id integer!", "buyer integer", "note text", "tags json"), b.Table("people", "person integer!", "ssn text")
}

func TestBuildingLeavesEarlierNodesAsTheyWere(t *testing.T) {
	b, orders, people := tables(t)
	before, id := orders.Node, b.ID(orders, "id")
	orders.Join(tree.FullJoin, people.Relation, b.Expr(orders.Beside(people), "buyer = person"))
	if orders.NotNull(id) || orders.Unique(id) {
		t.Error("a full join kept the key")
	}
	if !before.NotNull(id) || !before.Unique(id) || !people.NotNull(b.ID(people, "person")) || reltest.Shape(before) != "orders" {
		t.Error("the join changed its inputs")
	}
}

func TestKeysAndNullsThroughJoins(t *testing.T) {
	for _, test := range []struct {
		kind                                    tree.JoinKind
		on                                      string
		idIsKey, pairIsKey, hasID, hasPersonToo bool
	}{
		{tree.InnerJoin, "buyer = person", true, true, true, true},
		{tree.InnerJoin, "buyer < person", false, true, true, true},
		{tree.InnerJoin, "note = ssn", false, true, true, true},
		{tree.LeftJoin, "buyer = person", true, true, true, false},
		{tree.RightJoin, "buyer = person", false, true, false, true},
		{tree.FullJoin, "buyer = person", false, false, false, false},
		{rel.SemiJoin, "note = ssn", true, true, true, false},
	} {
		b, orders, people := tables(t)
		id, person := b.ID(orders, "id"), b.ID(people, "person")
		joined := b.Join(orders, test.kind, people, test.on)
		got := []bool{joined.Unique(id), joined.Unique(id, person), joined.NotNull(id), joined.NotNull(person)}
		if want := []bool{test.idIsKey, test.pairIsKey, test.hasID, test.hasPersonToo}; !slices.Equal(got, want) {
			t.Errorf("%s on %s: got %v, want %v", test.kind, test.on, got, want)
		}
	}
}

func TestKeysOfGroupsElementsAndUnions(t *testing.T) {
	b, orders, _ := tables(t)
	id := b.ID(orders, "id")
	unnested := orders.Fork()
	_, ordinal := unnested.Unnest(b.Expr(orders, "tags"))
	if unnested.Unique(id) || !unnested.Unique(id, ordinal) || unnested.NotNull(ordinal) {
		t.Error("elements are told apart by their row and position, which is NULL for an empty array")
	}
	union := rel.UnionFrames("both", orders, orders)
	if union.Unique(rel.IDs(union.Columns)...) || !union.NotNull(b.ID(union, "id")) {
		t.Error("a union has no key, and no NULLs where its branches have none")
	}
	b.Group(orders, "buyer", "n", "count(*)", "last", "max(id)")
	if !orders.Unique(b.ID(orders, "buyer")) || orders.Has(id) || !orders.NotNull(b.ID(orders, "n")) || orders.NotNull(b.ID(orders, "last")) {
		t.Error("a group has its key, a count, and no other field")
	}
}

func TestWhatAnExpressionMakesOfAPlan(t *testing.T) {
	for _, test := range []struct {
		expression      string
		canFail, costly bool
		mixes           string
	}{
		{"id + 1", false, false, ""},
		{"id / buyer", true, false, ""},
		{"cast(note as date)", true, true, ""},
		{"try_cast(note as date)", false, true, ""},
		{"row_number() over (order by id)", false, true, "step 1"},
	} {
		b, orders, _ := tables(t)
		orders.Step("step 1")
		b.Set(orders, "x", test.expression)
		orders.Step("step 2")
		b.Filter(orders, "id > 0")
		if orders.CanFail() != test.canFail || orders.Costly() != test.costly || orders.MixesRows() != test.mixes || orders.Volatile() != "" {
			t.Errorf("%s: can fail %t, costly %t, mixes %q, volatile %q",
				test.expression, orders.CanFail(), orders.Costly(), orders.MixesRows(), orders.Volatile())
		}
	}
}

func TestVolatilePlans(t *testing.T) {
	b, orders, people := tables(t)
	people.Define("drawn", tree.Nullable(tree.Call, tree.FloatType).WithText("random"))
	if reason := b.Join(orders, tree.InnerJoin, people, "buyer = person").Volatile(); reason != "it calls random, which only the engine understands" {
		t.Errorf("got %q", reason)
	}
	orders.Sort(nil, new(int64(1)), 0)
	if orders.Volatile() == "" || orders.MixesRows() != "limit" {
		t.Error("a limit without an order may keep any row")
	}
}

func TestLineage(t *testing.T) {
	b, orders, people := tables(t)
	joined := b.Join(orders, tree.LeftJoin, people, "upper(note) = ssn")
	b.Set(joined, "short", "left(ssn, 3) || id")
	b.Set(joined, "lifted", "length(ssn)")
	joined.Clear(b.ID(joined, "lifted"))
	joined.Trace(b.ID(joined, "ssn"), rel.Lineage{Clearances: []string{"pii"}}) // after all that reads it
	for name, want := range map[string]rel.Lineage{
		"id":     {Sources: []string{"orders.id"}},
		"note":   {Sources: []string{"orders.note"}, Clearances: []string{"pii"}},
		"short":  {Sources: []string{"orders.id", "people.ssn"}, Clearances: []string{"pii"}},
		"lifted": {Sources: []string{"people.ssn"}},
	} {
		if got := joined.Lineage(b.ID(joined, name)); !slices.Equal(got.Sources, want.Sources) || !slices.Equal(got.Clearances, want.Clearances) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
	if got := orders.Lineage(b.ID(orders, "note")).Clearances; got != nil {
		t.Errorf("before the join, note needs %v", got)
	}
}

func TestNeededFields(t *testing.T) {
	b, orders, _ := tables(t)
	scan, want := orders.Node, []tree.FieldID{b.ID(orders, "id"), b.ID(orders, "buyer")}
	b.Set(orders, "unused", "upper(note)")
	b.Set(orders, "next", "id + 1")
	b.Filter(orders, "buyer > 0")
	if got := rel.Needed(b.Output(orders, "next"))[scan].IDs(); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestFieldSetsAgreeWithLists(t *testing.T) {
	ids := rapid.SliceOf(rapid.Map(rapid.Int32Range(0, 200), func(n int32) tree.FieldID { return tree.FieldID(n) }))
	sorted := func(list []tree.FieldID) []tree.FieldID { return slices.Compact(slices.Sorted(slices.Values(list))) }
	rapid.Check(t, func(t *rapid.T) {
		a, b := ids.Draw(t, "a"), ids.Draw(t, "b")
		x, y := rel.SetOf(a...), rel.SetOf(b...)
		either := sorted(slices.Concat(a, b))
		both := slices.DeleteFunc(sorted(a), func(id tree.FieldID) bool { return !slices.Contains(b, id) })
		if !slices.Equal(x.Union(y).IDs(), either) || !slices.Equal(x.With(b...).IDs(), either) || !slices.Equal(x.Intersect(y).IDs(), both) {
			t.Fatal("a set differs from its list")
		}
		if !slices.Equal(x.IDs(), sorted(a)) || !slices.Equal(y.IDs(), sorted(b)) {
			t.Fatal("a set was changed")
		}
	})
}

func TestRenamingAndAssumingLeaveOtherPlansAlone(t *testing.T) {
	source := &tree.Source{Table: &tree.Table{Name: types.TableName{Name: "t"}}}
	before, ids := rel.NewFields(nil).Scan(source, []types.Column{{Name: "doc", Type: tree.TextType}})
	after := before.Fork()
	after.Rename(ids[0], "first")
	after.Assume(ids[0], false, tree.JSONType)
	after.Rename(ids[0], "second")
	after.Seal()
	if got := before.Ref(ids[0]); got.Text != "doc" || got.Type.Kind != types.Text {
		t.Errorf("the earlier plan has %s of %s", got.Text, got.Type)
	}
	if got := after.Ref(ids[0]); got.Text != "second" || got.Type.Kind != types.JSON {
		t.Errorf("the later plan has %s of %s", got.Text, got.Type)
	}
}
