// Package diff plans the comparison of a table with the one that another environment has built.
//
// One pass over both tables lists the rows that differ in a work table, by their key or their hash if it can. The counts are read from that,
// and each sample looks its few rows up again. Only those leave the warehouse, and no sample reads a withheld column.
package diff

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/access"
	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/schemas"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Side is one environment's table. Its Existing is nil if there is none.
type Side struct {
	Connection *schemas.Connection
	schemas.Location
}

// Input is two tables, and what the definition says of them. Names are in any case.
type Input struct {
	Before, After Side
	Target        spec.Target
	Key           []string
	// Former holds, by lower-case name, the names that columns had before.
	Former map[string]string
	// Clearances are the definition's, by lower-case name. With WithholdsAll, no value may be shown.
	Clearances   map[string][]string
	WithholdsAll bool
	// Samples is the most rows to show of each kind of difference.
	Samples int64
	Pos     diag.Pos
}

// Column is a column of either table.
type Column struct {
	Name string
	// Before or After is nil if that table lacks it.
	Before, After *types.Column
	Withheld      bool
}

// The slots that a plan fills.
const (
	RowsBefore plan.Slot = "rows before"
	RowsAfter  plan.Slot = "rows after"
	Added      plan.Slot = "added"
	Removed    plan.Slot = "removed"
	Changed    plan.Slot = "changed"
	// repeats is above 0 if the survey has found a repeated key. The others count the keys with a NULL.
	repeats     plan.Slot = "repeats"
	nullsBefore plan.Slot = "null keys before"
	nullsAfter  plan.Slot = "null keys after"
)

// ChangedIn returns the slot for the number of rows whose value has changed in one of a plan's columns.
func ChangedIn(column int) plan.Slot { return plan.Slot(fmt.Sprint("changed in ", column)) }

// Plan is the statements that compare two tables. The Survey comes first.
type Plan struct {
	Columns []Column
	// Key names the columns by which the rows may be paired.
	Key    []string
	Survey Work
	// ByValues finds only added and removed rows, and needs no key.
	ByValues *Work
	// byWholeKey is quicker where no key has a NULL. Both are nil without a key.
	byKey, byWholeKey *Work
}

// ByKey returns the work that pairs the rows, or nil if the survey shows that there is no way to.
func (p *Plan) ByKey(slots plan.Slots) *Work {
	switch {
	case slots.Sum(repeats) > 0:
		return nil
	case slots.Sum(nullsBefore, nullsAfter) > 0:
		return p.byKey
	}
	return p.byWholeKey
}

// Paired reports, after the work of ByKey, whether no row had two partners. One table's key is known to be unique,
// so that is so if both have as many rows with a partner.
func Paired(slots plan.Slots) bool {
	return slots.Sum(RowsAfter, Removed) == slots.Sum(RowsBefore, Added)
}

// Work is statements that fill slots, the samples that can then be read, and the statements that drop the work tables.
type Work struct {
	Statements []plan.Statement
	Samples    []Sample
	Cleanup    []plan.Statement
	// InTransaction is true if it changes a setting that lasts for one. That need not commit.
	InTransaction bool
}

// Sample is the query for some of the rows that a slot counts.
// For a changed column it gives the shown part of the key, and then the value before and after.
type Sample struct {
	Of      plan.Slot
	SQL     string
	Columns []types.Column
}

// New plans a comparison. The table after must exist.
func New(in Input) (*Plan, error) {
	before, err := columnsOf(in.Before, in.Target)
	if err != nil {
		return nil, err
	}
	after, err := columnsOf(in.After, in.Target)
	if err != nil {
		return nil, err
	}
	c := &comparison{Input: in, columns: pairColumns(in, before, after)}
	for _, name := range in.Key {
		c.key = append(c.key, slices.IndexFunc(c.columns, func(column Column) bool { return column.isShared() && strings.EqualFold(column.Name, name) }))
	}
	if slices.Contains(c.key, -1) || len(c.columns)+len(c.key) >= in.After.Connection.Dialect.MaxColumns {
		c.key = nil
	}
	d := in.After.Connection.Dialect
	p := &Plan{Columns: c.columns, Survey: *c.work("", c.survey), ByValues: c.work(d.RoomToHash, c.byValues)}
	for _, column := range load.Pick(c.columns, c.key) {
		p.Key = append(p.Key, column.Name)
	}
	if c.key != nil {
		p.byKey = c.work(d.RoomToHash, func(s *load.Script) []Sample { return c.byKey(s, tree.SameKey) })
		p.byWholeKey = c.work(d.FavourIndexes, func(s *load.Script) []Sample { return c.byKey(s, tree.Equal) })
	}
	return p, c.mistakes.Err()
}

func (c Column) isShared() bool { return c.Before != nil && c.After != nil }

// columnsOf returns the columns that a table's datasets define, apart from those which say only when and in which order it was loaded.
func columnsOf(side Side, target spec.Target) (columns []types.Column, err error) {
	if side.Existing == nil {
		return nil, nil
	}
	table := *side.Existing
	if table.StaleColumns {
		table.Columns, err = side.Connection.DescribeAll(&tree.Source{Table: &tree.Table{Name: table.Name}})
	}
	records := side.Schema.RecordsOf(table.Name)
	if len(records) == 0 {
		records = []*plan.Record{{}}
	}
	skipped := []string{target.Identity, target.AmendedDate}
	if target.Option == spec.History {
		from, to, current := target.History.Columns()
		skipped = append(skipped, from, to, current)
	}
	for _, record := range records {
		for _, column := range schemas.CurrentColumns(side.Connection.Dialect, &table, record) {
			if load.FindColumn(columns, column.Name) < 0 && !plan.HasName(skipped, column.Name) {
				columns = append(columns, column)
			}
		}
	}
	return columns, err
}

// pairColumns lists the columns after, and then those that only the table before has.
func pairColumns(in Input, before, after []types.Column) (columns []Column) {
	isSecured := func(side Side, column *types.Column) bool {
		if column == nil {
			return false
		}
		records := side.Schema.RecordsOf(side.Name)
		return access.StoredClearances(records, column.Name) != nil || slices.ContainsFunc(records, func(r *plan.Record) bool { return r.RowSecured })
	}
	for _, own := range after {
		column, i := Column{Name: own.Name, After: &own}, load.FindColumn(before, own.Name)
		if former := in.Former[strings.ToLower(own.Name)]; i < 0 && former != "" && load.FindColumn(after, former) < 0 {
			i = load.FindColumn(before, former)
		}
		if i >= 0 {
			column.Before = new(before[i])
			before = slices.Delete(before, i, i+1)
		}
		column.Withheld = in.WithholdsAll || in.Clearances[strings.ToLower(own.Name)] != nil || isSecured(in.After, column.After) || isSecured(in.Before, column.Before)
		columns = append(columns, column)
	}
	for _, own := range before {
		columns = append(columns, Column{Name: own.Name, Before: &own})
	}
	return columns
}

// comparison is one plan being made.
type comparison struct {
	Input
	columns []Column
	// key holds positions among the columns.
	key      []int
	mistakes diag.List
	// copied is the work table that holds the rows before, if they are on another connection.
	copied        *tree.Table
	copiedColumns []types.Column
}

// work collects the statements that a function appends. They follow one that changes a setting, unless that is empty.
func (c *comparison) work(setting string, add func(*load.Script) []Sample) *Work {
	connection := c.After.Connection
	script := &load.Script{
		Fields: connection.NewFields(), Dialect: connection.Dialect, Mistakes: &c.mistakes, Pos: c.Pos,
		Name: strings.ToLower(rand.Text()[:10]), Schema: c.After.Name.Schema,
	}
	script.Add(plan.Statement{Purpose: "prepare to compare the tables", SQL: setting})
	work := &Work{Samples: add(script), InTransaction: setting != ""}
	work.Statements = slices.Clone(script.Statements)
	work.Cleanup = slices.Concat(script.Take()[len(work.Statements):], script.Cleanup)
	return work
}

// compared returns the positions of the columns that are read: those that both tables have, or all of a new table's.
func (c *comparison) compared() (positions []int) {
	for i, column := range c.columns {
		if column.isShared() || c.Before.Existing == nil {
			positions = append(positions, i)
		}
	}
	return positions
}

// current returns some columns of a table's rows. Of a history, those are the current versions.
func (c *comparison) current(fields *rel.Fields, side Side, columns []types.Column) *rel.Frame {
	_, validTo, _ := c.Target.History.Columns()
	end := load.FindColumn(side.Existing.Columns, validTo)
	source := &tree.Source{Table: &tree.Table{Name: side.Name}}
	if c.Target.Option != spec.History || end < 0 {
		return fields.ScanFrame(source, columns)
	}
	rows := fields.ScanFrame(source, append(slices.Clip(columns), side.Existing.Columns[end]))
	rows.Filter(tree.Test(tree.IsNull, rows.Ref(rows.Columns[len(columns)].ID)))
	rows.Columns = rows.Columns[:len(columns)]
	return rows
}

// stored returns the compared columns as each table has them.
func (c *comparison) stored() (before, after []types.Column) {
	for _, column := range load.Pick(c.columns, c.compared()) {
		after = append(after, *column.After)
		if column.Before != nil {
			before = append(before, *column.Before)
		}
	}
	return before, after
}

// sides returns the compared columns of both tables, each in the type that holds the values of both. Before is nil for a new table.
func (c *comparison) sides(s *load.Script) (before, after *rel.Frame) {
	beforeColumns, afterColumns := c.stored()
	after = c.current(s.Fields, c.After, afterColumns)
	switch {
	case c.Before.Existing == nil:
		return nil, after
	case c.copied != nil:
		before = s.ScanTable(*c.copied, "", c.copiedColumns)
		before.Columns = before.Columns[:len(beforeColumns)]
	default:
		before = c.current(s.Fields, c.Before, beforeColumns)
	}
	for i, column := range afterColumns {
		common := types.Widest(valueAt(before, i).Type, valueAt(after, i).Type)
		for _, rows := range []*rel.Frame{before, after} {
			rows.Columns[i].ID = rows.Define(column.Name, expr.Widen(valueAt(rows, i), common))
		}
	}
	before.Label("before")
	after.Label("after")
	return before, after
}

func valueAt(rows *rel.Frame, position int) *tree.Expr { return rows.Ref(rows.Columns[position].ID) }

// survey appends the statements that count each table's rows. Unless an index rules out a repeated key in one of them, it looks for one after.
func (c *comparison) survey(s *load.Script) []Sample {
	if c.Before.Existing != nil && c.Before.Connection != c.After.Connection {
		c.copyBefore(s)
	}
	before, after := c.sides(s)
	c.countRows(s, c.After, after.Fork(), RowsAfter, nullsAfter)
	if before == nil {
		return nil
	}
	c.countRows(s, c.Before, before, RowsBefore, nullsBefore)
	key := c.keyAmongCompared()
	beforeColumns, afterColumns := c.stored()
	if key == nil {
		return nil
	}
	var mayRepeat *plan.Condition
	if enforces(c.After.Existing, load.Pick(afterColumns, key)) || c.copied == nil && enforces(c.Before.Existing, load.Pick(beforeColumns, key)) {
		mayRepeat = &plan.Condition{Plus: []plan.Slot{nullsAfter}, Margin: 1, Meaning: "an index may let keys with a NULL repeat"}
	}
	grouping := after.Grouping()
	count := grouping.Fold("repeats", tree.CountRows())
	grouping.By(rel.IDs(load.Pick(after.Columns, key))...)
	after.Filter(tree.Test(tree.Greater, count, tree.Int(1)))
	s.Branch(mayRepeat, func() {
		s.Read("look for a repeated key", load.First(1, after.Relation, tree.Item{Name: "repeats", Expr: count}), repeats)
	})
	return nil
}

// enforces reports whether a table has a unique index on some of a key's columns.
func enforces(table *types.Table, key []types.Column) bool {
	return slices.ContainsFunc(table.Keys, func(unique []string) bool {
		return !slices.ContainsFunc(unique, func(name string) bool { return load.FindColumn(key, name) < 0 })
	})
}

// countRows counts a table's rows, and those with a NULL in their key.
func (c *comparison) countRows(s *load.Script, side Side, rows *rel.Frame, total, nullKeys plan.Slot) {
	grouping := rows.Grouping()
	items, slots := []tree.Item{{Name: "total", Expr: grouping.Fold("total", tree.CountRows())}}, []plan.Slot{total}
	var hasNull []*tree.Expr
	for _, i := range c.keyAmongCompared() {
		hasNull = append(hasNull, tree.Test(tree.IsNull, valueAt(rows, i)))
	}
	if hasNull != nil {
		count := tree.New(tree.Count, tree.IntegerType, oneIf(tree.AnyOf(hasNull...)))
		items, slots = append(items, tree.Item{Name: "null_keys", Expr: grouping.Fold("null_keys", count)}), append(slots, nullKeys)
	}
	grouping.By()
	s.Read("count the rows of "+side.Name.String(), rows.Query(items...), slots...)
}

// keyAmongCompared returns the positions of the key in the frames of the sides.
func (c *comparison) keyAmongCompared() (positions []int) {
	compared := c.compared()
	for _, i := range c.key {
		positions = append(positions, slices.Index(compared, i))
	}
	return positions
}

// copyBefore appends the statements that bring the rows before from their own database into a work table.
func (c *comparison) copyBefore(s *load.Script) {
	columns, _ := c.stored()
	rows := c.current(c.Before.Connection.NewFields(), c.Before, columns)
	var items []tree.Item
	for i := range columns {
		t := valueAt(rows, i).Type.Computed()
		t.Collation = ""
		if t.Kind == types.Other {
			t = tree.TextType
		}
		items = append(items, tree.Item{Name: fmt.Sprint("value_", i), Expr: expr.Widen(valueAt(rows, i), t)})
		c.copiedColumns = append(c.copiedColumns, types.Column{Name: s.Dialect.Fold(items[i].Name), Type: t})
	}
	items = append(items, tree.Item{Name: "one", Expr: tree.Int(1)}) // the tables may share no column
	c.copiedColumns = append(c.copiedColumns, types.Column{Name: s.Dialect.Fold("one"), Type: tree.IntegerType})
	sql, err := c.Before.Connection.Dialect.Select(rows.Query(items...))
	if err != nil {
		c.mistakes.Add(c.Pos, "%v", err)
	}
	dialect := *s.Dialect
	dialect.TemporaryTables = dialect.TemporaryTables && !dialect.ReadsTemporaryOnce // a full join may read it twice
	s.Dialect = &dialect
	c.copied = new(s.WorkTable("before"))
	s.CreateWork(*c.copied, c.copiedColumns, load.Pick(c.copiedColumns, c.keyAmongCompared()))
	feed := &plan.Feed{Table: *c.copied, Columns: c.copiedColumns, Connection: c.Before.Connection.Name, Query: sql}
	s.Add(plan.Statement{Kind: plan.Bulk, Purpose: "copy " + c.Before.Name.String(), Feed: feed})
}
