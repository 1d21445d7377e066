package delta

import (
	"slices"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/dialects/tree"
)

// A change can move any row across a limit. So a lasting table keeps the input's first rows, and some to spare,
// and the limit is taken of those. The input is sorted again only when too few of them are left.

// leaders is the work on one limit.
type leaders struct {
	flow *Flow
	node *rel.Node
	// input has a column for each field that is kept, and matched the positions of those by which rows are found.
	input   *rel.Frame
	matched []int
	order   []tree.Order
	// wanted is how many rows the limit reads.
	wanted int64
}

// leadersOf is nil unless a node keeps the first rows of an order, and the changes of those rows can be found.
func (f *Flow) leadersOf(n *rel.Node) *leaders {
	const mostWanted = 100_000
	limit, limits := n.Op().(rel.Limit)
	if !limits || limit.Count == nil || limit.Order == nil || *limit.Count > mostWanted || limit.Offset > mostWanted {
		return nil
	}
	l := &leaders{flow: f, node: n, input: &rel.Frame{Relation: rel.From(n.Input())}, order: limit.Order, wanted: *limit.Count + limit.Offset}
	fields := f.needed[n.Input()].IDs()
	names := namesOf(l.input.Refs(fields...))
	for i, value := range l.input.Refs(fields...) {
		if !f.storable(value) || slices.Contains(rel.Reads(limit.Exprs()...), value.Field) && !f.matchable(value) {
			return nil
		}
		l.input.Columns = append(l.input.Columns, rel.Column{Name: names[i], ID: value.Field})
	}
	l.matched = MatchedBy(l.input)
	if !f.canTouch(n.Input(), rel.SetOf(rel.IDs(load.Pick(l.input.Columns, l.matched))...)) {
		return nil
	}
	return l
}

// canTouch reports whether touched would succeed. It appends nothing.
func (f *Flow) canTouch(n *rel.Node, wanted rel.FieldSet) bool {
	mark := f.work.Mark()
	defer f.work.Rewind(mark)
	trial := *f
	trial.signs, trial.covers, trial.Seeks = map[*rel.Node]Change{}, map[*rel.Node]cover{}, nil
	_, err := trial.touched(n, wanted)
	return err == nil && trial.Err() == nil
}

// first returns the rows that the table is filled with.
func (l *leaders) first() selection {
	rows := l.input.Relation.Fork()
	rows.Sort(l.order, new(2*l.wanted+10), 0)
	return selection{rows, rows.Refs(rel.IDs(l.input.Columns)...)}
}

// maintain appends the statements that bring the table up to date, and returns the limit over it.
func (l *leaders) maintain(tables Summaries, role string) *rel.Node {
	f, current := l.flow, tables.Current(role)
	kept := f.work.lasting(tables, role, l.first(), l.matched[:min(len(l.matched), 2)])
	scan := l.node.With(rel.Scan{Table: kept.table, Columns: kept.columns, Fields: rel.IDs(l.input.Columns)})
	if f.isChanged(l.node) {
		f.changes[scan] = Change{Rows: scan.With(rel.Keep{}, scan)}
		if current {
			l.update(kept, scan, plan.Slot(role))
		}
	}
	return l.node.WithInputs(scan)
}

// update replaces the kept rows that may have changed. A row that now comes after the last of them is left out,
// since unknown rows may come before it.
func (l *leaders) update(kept stored, scan *rel.Node, slot plan.Slot) {
	f, fields := l.flow, rel.IDs(l.input.Columns)
	region, err := f.Region(l.input, f.work.scan(kept), l.matched)
	if region == nil {
		f.work.fail(err)
		return
	}
	changed := region.Restrict(l.input).Node
	isKept := rel.From(scan).Declare("kept", tree.IntegerType)
	both := rel.Union{Columns: []rel.UnionColumn{{Field: isKept, Name: "kept", Type: tree.IntegerType, Values: []*tree.Expr{tree.Int(1), tree.Int(0)}}}}
	for _, id := range fields {
		both.Columns = append(both.Columns, rel.UnionColumn{Field: id, Type: scan.Ref(id).Type, Values: []*tree.Expr{scan.Ref(id), changed.Ref(id)}})
	}
	rows := rel.From(scan.With(both, scan, changed))
	order := append(slices.Clip(l.order), tree.Order{Expr: rows.Ref(isKept)})
	place := rows.Ref(rows.Define("place", expr.Ranking(tree.RowNumber, &tree.Window{OrderBy: order})))
	last := rows.Ref(rows.Define("last_place", expr.Fold{Over: &tree.Window{}}.Apply("max", expr.Arithmetic(tree.Multiply, place, rows.Ref(isKept)))))
	rows.Filter(tree.AllOf(tree.Test(tree.Equal, rows.Ref(isKept), tree.Int(0)), tree.Test(tree.Less, place, last)))
	entering := f.work.store("find the changed rows that are among the first", "first", selection{rows, rows.Refs(fields...)})
	region.Delete("remove the first rows that may have changed", f.work.scan(kept))
	f.work.insert("store the first rows that have changed", kept, f.work.open(entering), nil)

	counted := f.work.scan(kept)
	grouping := counted.Grouping()
	count := grouping.Fold("total", tree.CountRows())
	grouping.By()
	unfit := tree.AnyOf(tree.Test(tree.Less, count, tree.Int(l.wanted)), tree.Test(tree.Greater, count, tree.Int(8*l.wanted+100)))
	f.work.Read("count the first rows", counted.Query(tree.Item{Name: "unfit", Expr: tree.When(tree.IntegerType, unfit, tree.Int(1), tree.Int(0))}), slot)
	f.work.Branch(&plan.Condition{Plus: []plan.Slot{slot}, Meaning: "too few or too many of the first rows are known"}, func() {
		f.work.Delete("forget the first rows", kept.table, nil)
		f.work.insert("find the first rows again", kept, l.first(), nil)
	})
}
