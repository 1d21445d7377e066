package load

import (
	"fmt"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// A keyed load compares once, keeps the rows that differ in a work table with what to do about each, and applies those.
const (
	actionColumn = "quern_action"
	toInsert     = "insert"
	toUpdate     = "update"
	toDelete     = "delete"
	// toVersion closes a history's current row and adds the next.
	toVersion = "version"
)

// changeTable is that work table. Its columns are the action and the rows' columns. Then come, for a history,
// when the change takes effect, and for a target that keeps them, the old values.
type changeTable struct {
	table   tree.Table
	columns []types.Column
	// some holds when there are changes, and nullKeys when some have a NULL in their key and need a statement of their own.
	some, nullKeys *plan.Condition
	// repeats, if set, holds when two changes have the same key.
	repeats *plan.Condition
}

// oldValues returns the columns in which a change keeps the values that it replaces.
func oldValues(s *Script, t *target, stored *rel.Frame) (items []tree.Item) {
	if !t.keepsOld {
		return nil
	}
	for i := range t.columns {
		items = append(items, tree.Item{Name: s.Dialect.Fold(fmt.Sprint("quern_old_", i+1)), Expr: valueAt(stored, i)})
	}
	return items
}

func isAction(action *tree.Expr, names ...string) *tree.Expr {
	args := []*tree.Expr{action}
	for _, name := range names {
		args = append(args, tree.String(name))
	}
	if len(names) == 1 {
		return tree.Test(tree.Equal, args...)
	}
	return tree.Test(tree.In, args...)
}

// rows returns the changes that have one of some actions, or all of them, without the action's column.
func (c *changeTable) rows(s *Script, actions ...string) *rel.Frame {
	rows := s.ScanTable(c.table, "", c.columns)
	if actions != nil {
		rows.Filter(isAction(valueAt(rows, 0), actions...))
	}
	rows.Columns = rows.Columns[1:]
	return rows
}

// count appends the query that counts each action, and sets the conditions that depend on those counts.
func (c *changeTable) count(s *Script, t *target, withRepeats bool) {
	rows := s.ScanTable(c.table, "", c.columns)
	action := valueAt(rows, 0)
	rows.Columns = rows.Columns[1:]
	inserts, updates := []string{toInsert}, []string{toUpdate}
	if t.history != nil {
		inserts, updates = append(inserts, toVersion), append(updates, toVersion)
	}
	var copies tree.FieldID
	if withRepeats {
		copies = rows.Define("quern_copies", expr.Fold{Over: t.key.window(rows)}.Apply("count", nil))
	}
	counts := newCounter(rows, t.slots)
	if withRepeats {
		repeated := counts.add("repeats", tree.Test(tree.Greater, rows.Ref(copies), tree.Int(1)))
		c.repeats = &plan.Condition{Plus: []plan.Slot{repeated}, Meaning: "two changes have the same key"}
	}
	c.some = &plan.Condition{Meaning: "there are changes", Plus: []plan.Slot{
		counts.add(plan.Inserted, isAction(action, inserts...)),
		counts.add(plan.Updated, isAction(action, updates...)),
		counts.add(plan.Deleted, isAction(action, toDelete)),
	}}
	if key := t.key.values(rows); len(branches(key, s.Dialect.SeeksNullKeys)) > 1 {
		c.nullKeys = &plan.Condition{Plus: []plan.Slot{counts.add("null_keys", nullKeys.within(key))}, Meaning: "some have a NULL in their key"}
	}
	counts.read(s, "count the changes")
}

// window returns the window of the rows that have one key.
func (k key) window(rows *rel.Frame) *tree.Window {
	return &tree.Window{PartitionBy: tree.MapAll(k.values(rows), expr.Sortable)}
}

// counter builds one query that counts, into slots, the rows that meet each of some conditions.
type counter struct {
	rows     *rel.Frame
	grouping *rel.Grouping
	prefix   plan.Slot
	items    []tree.Item
	slots    []plan.Slot
}

func newCounter(rows *rel.Frame, prefix plan.Slot) *counter {
	return &counter{rows: rows, grouping: rows.Grouping(), prefix: prefix}
}

func (c *counter) add(name plan.Slot, condition *tree.Expr) plan.Slot {
	c.items = append(c.items, tree.Item{Name: string(name), Expr: c.grouping.Fold(string(name), countWhere(condition))})
	c.slots = append(c.slots, c.prefix+name)
	return c.prefix + name
}

func (c *counter) read(s *Script, purpose string) {
	c.grouping.By()
	s.Read(purpose, c.rows.Query(c.items...), c.slots...)
}

func countWhere(condition *tree.Expr) *tree.Expr {
	return expr.Fold{}.Apply("count", tree.When(tree.IntegerType, condition, tree.Int(1)))
}
