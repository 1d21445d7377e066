package load

import (
	"slices"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// UnknownMember returns the values of a target's unknown member: the given ones, and those of the columns that the target adds.
func UnknownMember(target spec.Target, given []tree.Item) []tree.Item {
	items := append(slices.Clip(given), tree.Item{Name: target.Identity, Expr: tree.Int(spec.UnknownIdentity)})
	if target.Option != spec.History {
		return items
	}
	from, to, current := target.History.Columns()
	items = append(items, tree.Item{Name: from, Expr: beginning}, tree.Item{Name: to, Expr: tree.Null(beginning.Type)})
	if current != "" {
		items = append(items, tree.Item{Name: current, Expr: tree.Bool(true)})
	}
	return items
}

// IsUnknown returns the condition that an identity is the unknown member's.
func IsUnknown(identity *tree.Expr) *tree.Expr {
	return tree.Test(tree.Equal, identity, tree.Int(spec.UnknownIdentity))
}

// IsKnown is the opposite, and is never NULL.
func IsKnown(identity *tree.Expr) *tree.Expr { return tree.Negated(tree.IsTrue(IsUnknown(identity))) }

// OneRow returns the frame of one row of constants.
func OneRow(fields *rel.Fields, items []tree.Item) *rel.Frame {
	relation, _ := fields.Values("unknown", "one", tree.Int(1))
	row := &rel.Frame{Relation: relation}
	for _, item := range items {
		row.Put(item.Name, row.Define(item.Name, item.Expr))
	}
	return row
}

// unknown is a target's unknown member. It is outside every load's scope, and so is written by statements of its own.
type unknown struct {
	table    tree.Table
	identity types.Column
	// row has a value for each of the columns.
	row     *rel.Frame
	columns []types.Column
	filler  filler
}

func newUnknown(s *Script, t *target, load Load) unknown {
	row := OneRow(s.Fields, UnknownMember(load.Target, load.Unknown))
	for _, column := range t.columns {
		if row.Index(column.Name) < 0 {
			row.Put(column.Name, row.Define(column.Name, tree.Null(column.Type)))
		}
	}
	columns := columnsFor(s.Dialect, t.definition, row)
	row = convertRows(s.Dialect, incoming{frame: row}, columns, nil).frame
	return unknown{table: t.table, identity: *t.unknown, row: row, columns: columns, filler: filler{amendedDate: t.filler.amendedDate}}
}

// add appends the statement that inserts the row, unless the table has it.
func (m unknown) add(s *Script) {
	row, stored := m.row.Fork(), s.ScanTable(m.table, "", []types.Column{m.identity})
	stored.Filter(IsUnknown(valueAt(stored, 0)))
	row.Match(false, stored.Relation, tree.Test(tree.Equal, valueAt(stored, 0), valueNamed(row, m.identity.Name)))
	into := &target{table: m.table, columns: m.columns, filler: m.filler}
	defer allowIdentityValues(s, into)()
	s.Add(plan.Statement{Purpose: "add the unknown member", SQL: s.Insert(m.table, into.newRows(row))})
}

// isStored reports whether the table is known to have the row as it should be.
func (m unknown) isStored(s *Script, load Load) bool {
	stored := s.ScanTable(m.table, "", m.columns)
	var same []*tree.Expr
	for i := range m.columns {
		same = append(same, tree.Negated(tree.Test(tree.Differs, valueAt(stored, i), valueAt(m.row, i))))
	}
	stored.Filter(IsUnknown(valueNamed(stored, m.identity.Name)))
	stored.Join(tree.CrossJoin, m.row.Relation, nil)
	stored.Filter(tree.AllOf(same...))
	return len(load.Ask("look for the unknown member", anyRow(stored))) > 0
}

// update appends the statement that gives a stored unknown member its values. A foreign key may forbid deleting it.
func (m unknown) update(s *Script, t *target) {
	table := s.WorkTable("unknown")
	columns := s.Keep("work out the unknown member", table, s.declared(m.row.Select()))
	stored, wanted := &tree.Source{Table: &m.table, Alias: "target"}, &tree.Source{Table: &table, Alias: "wanted"}
	values := make([]*tree.Expr, len(columns))
	for i, column := range columns {
		values[i] = wanted.Column(column)
	}
	set := slices.DeleteFunc((&target{columns: m.columns}).assignments(values), func(item tree.Item) bool { return item.Name == m.identity.Name })
	s.merge("bring the unknown member up to date", tree.Merge{
		Target: stored, Changes: wanted, On: tree.Test(tree.Equal, stored.Column(m.identity), values[FindColumn(m.columns, m.identity.Name)]),
		Updates: []tree.MergeAction{{When: tree.Bool(true), Set: t.withAmendedDate(set)}},
	})
}

// alignUnknown gives a table that exists its unknown member. With changed, the table is not yet as the statements so far leave it.
func alignUnknown(s *Script, t *target, load Load, changed bool) {
	member := newUnknown(s, t, load)
	if changed || !member.isStored(s, load) {
		load.keep(Scope{Filter: func(rows *rel.Frame) { rows.Filter(IsUnknown(valueNamed(rows, member.identity.Name))) }}, func() {
			member.update(s, t)
			member.add(s)
		})
	}
	if !t.option.Keyed() {
		t.tracker = restoringUnknown{t.tracker, s, member}
	}
}

// restoringUnknown is the tracker of a load without a key, which replaces a region whole, even if the unknown member is in it.
type restoringUnknown struct {
	Tracker
	script *Script
	member unknown
}

func (r restoringUnknown) Write(touched *Touched, write func()) {
	r.Tracker.Write(touched, func() {
		write()
		if touched != nil {
			r.member.add(r.script)
		}
	})
}
