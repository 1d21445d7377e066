package changes

import (
	"errors"
	"fmt"
	"slices"

	"github.com/quern-dev/quern/compiler/delta"
	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// regionSize counts the keys of the rows that may have changed.
const regionSize plan.Slot = "region"

// narrower finds the part of a load that its inputs' changes bear on.
type narrower struct {
	*session
	helpers *helpers
	inputs  []*input
	loaded  load.Comparison
	// targetRows is about how many rows the table has.
	targetRows int64
}

// narrowing is what one attempt at that has found.
type narrowing struct {
	load.Narrowed
	seeks []delta.Seek
	// summarized is true if the rows are cheap to work out even without a region.
	summarized bool
}

func (n *narrower) inputOf(scan rel.Scan) *input {
	if scan.Table.Temporary {
		return nil
	}
	return inputNamed(n.inputs, scan.Table.Name)
}

// try follows the changes, reading the shadows of those inputs that pass a test. After an error it has appended nothing.
func (n *narrower) try(shadowed func(*input) bool) (narrowing, error) {
	mark, used := n.script.Mark(), len(n.helpers.used)
	found, err := n.follow(shadowed)
	if err == nil && !n.script.Spelled(mark) {
		err = errors.New("this engine cannot work out only the rows that its changes bear on")
	}
	if err != nil {
		n.script.Rewind(mark)
		n.helpers.used = n.helpers.used[:used]
	}
	return found, err
}

// tryOut is try that appends nothing in any case.
func (n *narrower) tryOut(shadowed func(*input) bool) (narrowing, error) {
	mark, used := n.script.Mark(), len(n.helpers.used)
	found, err := n.try(shadowed)
	n.script.Rewind(mark)
	n.helpers.used = n.helpers.used[:used]
	return found, err
}

func (n *narrower) follow(shadowed func(*input) bool) (found narrowing, err error) {
	for _, in := range n.inputs {
		if i := slices.IndexFunc(in.columns, func(column types.Column) bool { return column.Type.IgnoresCase }); i >= 0 {
			return found, fmt.Errorf("the type of %s ignores case, and a copy of its changes would not", in.columns[i].Name)
		}
	}
	rows, err := expanded(n.session, n.loaded.Rows, n.inputs)
	if err != nil {
		return found, err
	}
	root, inputs, err := n.throughShadows(rows.Output(rows.Items()...), shadowed)
	if err != nil {
		return found, err
	}
	changes := map[*rel.Node]delta.Change{}
	flow := delta.New(n.script, root, changes)
	needed, matched := rel.Needed(root), n.loaded.Key
	for _, scan := range rel.Nodes(root) {
		switch in := inputs[scan]; {
		case in == nil:
		case in.signed != nil:
			changed, weight := in.signed(columnsRead(scan, needed[scan]))
			changes[scan] = delta.Change{Rows: delta.Adopt(scan, changed), Weight: weight}
		case in.keys != nil:
			carried := n.carried(flow, root, scan, in, inputs)
			keys, err := n.keysOf(in, n.storedAs(in.keys.columns, carried))
			if err != nil {
				return found, err
			}
			if in.keys.selective && carried != nil && slices.Contains(matched, carried[0]) {
				matched = carried
			}
			changes[scan] = delta.Change{Rows: delta.Adopt(scan, keys)}
		}
	}
	root, summaries := flow.Summarize(root, n.helpers, n.groupSize())
	rows = rows.Over(root.Input())
	found = narrowing{Narrowed: load.Narrowed{Rows: rows}, summarized: summaries > 0}
	if err := flow.Err(); err != nil {
		return found, err
	}
	mark, seeks := n.script.Mark(), len(flow.Seeks)
	err = n.findRegion(flow, rows, matched, &found.Narrowed)
	if err != nil && found.summarized {
		n.script.Rewind(mark)
		flow.Seeks, found.Narrowed, err = flow.Seeks[:seeks], load.Narrowed{Rows: rows}, nil
	}
	found.seeks = flow.Seeks
	return found, err
}

// findRegion goes by the columns at some positions, or by any that suit if those are nil.
func (n *narrower) findRegion(flow *delta.Flow, rows *rel.Frame, matched []int, found *load.Narrowed) error {
	if matched == nil {
		matched = delta.MatchedBy(rows)
	}
	region, err := flow.Region(rows, n.loaded.Stored, matched)
	if err != nil {
		return err
	}
	if region == nil {
		*found = load.Narrowed{Idle: true}
		return nil
	}
	found.Region, found.Within = region, region.Restrict(rows)
	region.Restrict(n.loaded.Stored) // for the look-up that the load will make
	var overflows []plan.Slot
	for _, in := range n.inputs {
		if in.keys != nil && in.keys.overflow != "" {
			overflows = append(overflows, in.keys.overflow)
		}
	}
	if !n.ignoresSize() || overflows != nil {
		found.TooLarge = tooLarge(region, n.targetRows, overflows...)
	}
	return flow.Err()
}

// tooLarge returns the condition under which it is quicker to load a whole table than a region of it.
func tooLarge(region *delta.Region, tableRows int64, overflows ...plan.Slot) *plan.Condition {
	region.Size(regionSize)
	return &plan.Condition{Plus: append(overflows, regionSize), Margin: max(tableRows/4, 1), Meaning: "many rows may have changed"}
}

// ignoresSize reports whether changes are to be followed however many they are: because the user has asked for them on small tables.
func (n *narrower) ignoresSize() bool {
	return n.Options.PreferChanges || largest(n.inputs) < worthNarrowing
}

// groupSize guesses how many rows each group of an aggregate has.
func (n *narrower) groupSize() int64 {
	size := largest(n.inputs) / max(n.targetRows, 1)
	if n.Options.PreferChanges {
		return 16 * size
	}
	return size
}

// columnsRead returns the columns of some of a scan's fields.
func columnsRead(scan *rel.Node, fields rel.FieldSet) (columns []types.Column) {
	op := scan.Op().(rel.Scan)
	for i, column := range op.Columns {
		if fields.Has(op.Fields[i]) {
			columns = append(columns, column)
		}
	}
	return columns
}

// carried returns the positions at which the target keeps an input's key, or nil if its rows do not show which of the input's they came from.
func (n *narrower) carried(flow *delta.Flow, root, scan *rel.Node, in *input, inputs map[*rel.Node]*input) (kept []int) {
	for other, same := range inputs {
		if same == in && other != scan {
			return nil
		}
	}
	op, all := scan.Op().(rel.Scan), rel.IDs(n.loaded.Rows.Columns)
	positions := positionsOf(in.keys.columns, op.Columns)
	if len(positions) == 0 || slices.Contains(positions, -1) {
		return nil
	}
	for _, id := range flow.Carried(root.Input(), scan, load.Pick(op.Fields, positions), all) {
		kept = append(kept, slices.Index(all, id))
	}
	return kept
}

// storedAs returns the target's columns at some positions, under the names of some others. It is nil if the positions are.
func (n *narrower) storedAs(columns []types.Column, positions []int) *rel.Frame {
	if positions == nil {
		return nil
	}
	stored := n.loaded.Stored.Fork()
	stored.Columns = load.Pick(stored.Columns, positions)
	for i, column := range columns {
		stored.Columns[i].Name = column.Name
	}
	return stored
}

// withRoomFor gives some keys the types that also hold some others. A target may keep keys for which its source has since become too narrow.
func withRoomFor(keys, others *rel.Frame) *rel.Frame {
	for i, column := range keys.Columns {
		own, theirs := keys.Ref(column.ID), others.Ref(others.Columns[i].ID).Type
		if own.Type.Kind == theirs.Kind && !own.Type.Holds(theirs) {
			keys.Columns[i].ID = keys.Define(column.Name, tree.New(tree.Declare, types.Widest(own.Type, theirs), own))
		}
	}
	return keys
}

// keysOf returns the keys of all the rows of an input that may have changed. Earlier has the keys that it had, and may be nil.
func (n *narrower) keysOf(in *input, earlier *rel.Frame) (*rel.Frame, error) {
	name := in.table.Name.Name
	switch {
	case in.keys.columns == nil:
		return nil, fmt.Errorf("%s has no primary key to tell its changed rows by", name)
	case in.keys.rewritten == 0 && in.keys.among == nil:
		return in.keys.read(), nil
	case earlier == nil:
		return nil, fmt.Errorf("nothing shows which rows of %s have been deleted", name)
	}
	sameKey := func(a, b *rel.Frame) (on *tree.Expr) {
		for i := range a.Columns {
			on = tree.AllOf(on, tree.Test(tree.Equal, a.Ref(a.Columns[i].ID), b.Ref(b.Columns[i].ID)))
		}
		return on
	}
	keys := n.store("find the keys of the rows of "+name+" that have been written", "written", withRoomFor(in.keys.read(), earlier))
	if in.keys.among != nil {
		n.insert("find the keys that may have left "+name, keys.table, in.keys.among(earlier))
		for i := range keys.columns {
			keys.columns[i].NotNull = false // the source may once have allowed NULLs
		}
		return n.open(keys), nil
	}
	n.script.Analyze(keys.table, nil)
	// If the earlier keys that have been written again are as many as the rewritten rows, then none has been deleted.
	updated, deleted := n.open(keys), plan.Slot("deleted from "+in.table.Name.String())
	updated.Match(true, earlier.Relation.Fork(), sameKey(updated, earlier))
	grouping := updated.Grouping()
	count := grouping.Fold("updated", tree.CountRows())
	grouping.By()
	n.script.Read("count the rows that may have been deleted", updated.Query(tree.Item{Name: "deleted", Expr: expr.Arithmetic(tree.Subtract, tree.Int(in.keys.rewritten), count)}), deleted)
	n.script.Branch(&plan.Condition{Plus: []plan.Slot{deleted}, Meaning: "rows may have been deleted"}, func() {
		gone, present := earlier.Fork(), n.scan(in.table.Name, in.keys.columns)
		gone.Match(false, present.Relation, sameKey(gone, present))
		n.insert("find the keys that have left "+name, keys.table, gone)
	})
	return n.open(keys), nil
}
