package bind

import (
	"cmp"
	"slices"
	"time"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/graph"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/unit"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Lookup is a lookup join that is not proved to find at most one row.
type Lookup struct {
	Alias string
	// Repeats has the values that find several. There are none unless Rivals has a row, which takes only the dimension to find out.
	Repeats, Rivals *rel.Frame
}

// guard makes reading the joined rows fail while any value finds several. A view needs that, since it is read between runs.
func (l Lookup) guard(joined *rel.Frame) {
	repeats := l.Repeats.Fork()
	grouping := repeats.Grouping()
	count := grouping.Fold("repeated", tree.CountRows())
	grouping.By()
	joined.Join(tree.CrossJoin, repeats.Relation, nil)
	failure := tree.New(tree.Fail, tree.IntegerType, expr.ToText(count)).WithText("the lookup of " + l.Alias + " finds more than one row; values that do")
	joined.Filter(tree.Test(tree.Equal, tree.When(tree.IntegerType, tree.Test(tree.Greater, count, tree.Int(0)), failure, count), tree.Int(0)))
}

// lookup is a lookup join being bound. It is a left join, and a CASE for each value of the unknown member.
type lookup struct {
	unit *unit.Unit
	join spec.Join
	// rows are the dimension's, after its own where and steps. Stored has its columns before those.
	rows, stored *rel.Frame
	// target is how the project loads the dimension. It is zero for someone else's table.
	target spec.Target
	// from and to are nil unless a version is looked up at some time.
	from, to *tree.Expr
}

// dimensionOf returns the target of the one dataset whose table a source reads, or zero.
func dimensionOf(u *unit.Unit, source *spec.Source) spec.Target {
	if named := u.Graph.Named(u.Dataset, cmp.Or(source.Name, source.Dataset).Value); named != nil {
		return named.Target
	}
	writers := u.Graph.WritersOf(graph.ConnectionOf(u.Dataset, source), graph.SplitName(cmp.Or(source.Name, source.Table).Value))
	if len(writers) == 1 && writers[0].Table == graph.OwnTable(writers[0].Dataset) {
		return writers[0].Dataset.Target
	}
	return spec.Target{}
}

// column returns one of the dimension's columns, even if a step has dropped or renamed it. It is nil if there is none.
func (l *lookup) column(name string) *tree.Expr {
	for _, frame := range []*rel.Frame{l.stored, l.rows} {
		if i := frame.Index(name); i >= 0 && l.rows.Has(frame.Columns[i].ID) {
			return l.rows.Ref(frame.Columns[i].ID)
		}
	}
	return nil
}

// lookUp joins the dimension to a frame. Both has the columns of the two, and on is the user's condition.
func (b *binder) lookUp(frame, both *rel.Frame, l *lookup, on *tree.Expr) {
	l.target = dimensionOf(b.unit, l.join.Source)
	on = tree.AllOf(on, l.narrow(frame))
	facts := frame.Fork()
	frame.Join(tree.LeftJoin, l.rows.Relation, on)
	joined := frame.Node
	if !joined.MatchesOne(1) && b.unit.CanAsk() {
		unproved := Lookup{aliasOf(l.join.Source), l.repeats(facts, on), l.rivals(joined.ExactEqualities())}
		b.lookups = append(b.lookups, unproved)
		if b.unit.Dataset.Target.Option == spec.View {
			unproved.guard(frame)
		}
	}
	// What has been found equal is not NULL, even in a unit test that gives no identities.
	found := l.column(l.target.Identity)
	for _, pair := range joined.Equalities(tree.Equal) {
		if pair[1].Op == tree.Field {
			found = pair[1]
		}
	}
	if l.target.Unknown != nil && found != nil {
		l.fallBack(frame, both.Columns, tree.Test(tree.IsNull, frame.Ref(found.Field)))
	}
}

// narrow drops the dimension's rows that can never be found, and returns the condition on a version's time, if any.
func (l *lookup) narrow(facts *rel.Frame) *tree.Expr {
	if identity := l.column(l.target.Identity); l.target.Unknown != nil && identity != nil {
		l.rows.Filter(load.IsKnown(identity))
	}
	fromName, toName, _ := l.target.History.Columns()
	from, to := l.column(fromName), l.column(toName)
	if !l.join.At.IsSet() {
		if l.target.Option == spec.History && to != nil {
			l.rows.Filter(tree.Test(tree.IsNull, to))
		}
		return nil
	}
	at := l.unit.Env.Value(l.join.At, expr.Context{Scope: facts})
	switch {
	case l.unit.Fields.Open:
		return nil
	case from == nil || to == nil || !from.Type.Kind.IsMoment() || !to.Type.Kind.IsMoment():
		l.unit.Fail(l.join.At.Pos, "at needs a history, and %s has no dates %s and %s", aliasOf(l.join.Source), fromName, toName).
			WithHint("give the dimension the option history, or remove at")
		return nil
	case !at.Type.Kind.IsMoment() && at.Type.Kind != types.Null:
		l.unit.Fail(l.join.At.Pos, "at needs a date or timestamp, and this is %s", at.Type)
		return nil
	}
	asTimestamp := func(moment *tree.Expr) *tree.Expr {
		converted, _ := expr.Convert(moment, types.Of(types.Timestamp)) // every moment converts
		return converted
	}
	at, l.to = asTimestamp(at), asTimestamp(to)
	l.from = tree.FirstOf(at.Type.Computed(), asTimestamp(from), expr.Moment(time.Time{}, types.Timestamp)) // a version with no start has always held
	return tree.AllOf(tree.Test(tree.LessOrEqual, l.from, at), tree.AnyOf(tree.Test(tree.IsNull, to), tree.Test(tree.Less, at, l.to)))
}

// repeats returns the values of the facts that the condition reads, where those find more than one row.
func (l *lookup) repeats(facts *rel.Frame, on *tree.Expr) *rel.Frame {
	read := rel.SetOf(slices.DeleteFunc(rel.Reads(on), func(id tree.FieldID) bool { return !facts.Has(id) })...).IDs()
	facts.Columns = slices.DeleteFunc(facts.Columns, func(column rel.Column) bool { return !slices.Contains(read, column.ID) })
	if len(read) == 0 {
		facts.Sort(nil, new(int64(1)), 0)
	} else {
		facts.Distinct(read...)
	}
	facts.Label("looked_up")
	facts.Join(tree.InnerJoin, l.rows.Relation, on)
	grouping := facts.Grouping()
	count := grouping.Fold("matches", tree.CountRows())
	grouping.By(read...)
	facts.Filter(tree.Test(tree.Greater, count, tree.Int(1)))
	names := rel.Names{}
	for i, column := range facts.Columns {
		facts.Columns[i].Name = names.Claim(column.Name, "_")
	}
	facts.Put("quern_rows", count.Field)
	return facts
}

// rivals returns the dimension's rows that share with another the values that the condition equates, and some time.
func (l *lookup) rivals(equalities [][2]*tree.Expr) *rel.Frame {
	rows, window := l.rows.Fork(), &tree.Window{}
	for _, pair := range equalities {
		rows.Filter(tree.Test(tree.IsNotNull, pair[1]))
		window.PartitionBy = append(window.PartitionBy, pair[1])
	}
	if l.from == nil {
		rows.Filter(tree.Test(tree.Greater, expr.Fold{Over: window}.Apply("count", nil), tree.Int(1)))
		return rows
	}
	isOpen := tree.Test(tree.IsNull, l.to)
	rows.Filter(tree.AnyOf(isOpen, tree.Test(tree.Less, l.from, l.to)))
	window.OrderBy = []tree.Order{{Expr: l.from}}
	lead := tree.Nullable(tree.Lead, l.from.Type.Computed(), l.from, tree.Int(1))
	lead.Over = window
	next := rows.Ref(rows.Define("next_start", lead))
	rows.Filter(tree.AllOf(tree.Test(tree.IsNotNull, next), tree.AnyOf(isOpen, tree.Test(tree.Less, next, l.to))))
	return rows
}

// fallBack gives the dimension's columns, among some of the joined rows, the unknown member's values where a row is missing.
func (l *lookup) fallBack(joined *rel.Frame, columns []rel.Column, missing *tree.Expr) {
	env := *l.unit.Env
	env.Mistakes = new(diag.List) // they are the dimension's own
	given := unknownValues(&env, l.target.Unknown, l.column)
	for _, item := range load.UnknownMember(l.target, given) {
		stored := l.column(item.Name)
		if stored == nil || item.Expr.IsNullLiteral() {
			continue
		}
		t := holding(stored.Type, item.Expr)
		id := joined.Define(item.Name, tree.When(t, missing, expr.Widen(item.Expr, t), expr.Widen(joined.Ref(stored.Field), t)))
		for i := range columns {
			if columns[i].ID == stored.Field {
				columns[i].ID = id
			}
		}
	}
}
