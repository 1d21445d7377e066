package changes

import (
	"errors"
	"slices"

	"github.com/quern-dev/quern/compiler/delta"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Keys do not show what a row was before it changed, which an aggregate or a window must know. A shadow is a helper table
// with the columns that a dataset reads of such a source. Bringing it up to date by the keys gives the rows before and after.

func shadowRole(in *input) string { return "rows_" + dialects.Digest(in.table.Name.String())[:4] }

func (n *narrower) hasShadow(in *input) bool { return n.helpers.Current(shadowRole(in)) }

// throughShadows returns a plan that reads the shadows of some inputs in their place, and the input behind each of its scans.
func (n *narrower) throughShadows(root *rel.Node, shadowed func(*input) bool) (*rel.Node, map[*rel.Node]*input, error) {
	for _, node := range rel.Nodes(root) {
		_, opaque := node.Op().(rel.Opaque)
		if scan, scans := node.Op().(rel.Scan); opaque || scans && n.inputOf(scan) == nil {
			return nil, nil, errors.New("its rows pass through a query or a work table whose changes are not followed")
		}
	}
	shadows, inputs := map[*input]*input{}, map[*rel.Node]*input{}
	for _, in := range n.inputs {
		if shadowed(in) {
			shadows[in] = n.shadow(in, root)
		}
	}
	return rel.Transform([]*rel.Node{root}, func(_, node *rel.Node) *rel.Node {
		scan, scans := node.Op().(rel.Scan)
		if !scans {
			return node
		}
		in := n.inputOf(scan)
		if shadow := shadows[in]; shadow != nil {
			kept := positionsOf(shadow.columns, scan.Columns)
			kept = slices.DeleteFunc(kept, func(i int) bool { return i < 0 })
			scan.Table, scan.Columns, scan.Fields = tree.Table{Name: shadow.table.Name}, load.Pick(scan.Columns, kept), load.Pick(scan.Fields, kept)
			node, in = node.With(scan), shadow
		}
		inputs[node] = in
		return node
	})[0], inputs, nil
}

// shadowColumns returns an input's key, and then its other columns that any operator of a plan names.
func (n *narrower) shadowColumns(in *input, root *rel.Node) []types.Column {
	var named rel.FieldSet
	for _, node := range rel.Nodes(root) {
		named = named.With(rel.Reads(node.Op().Exprs()...)...)
	}
	columns, needed := in.table.RowKey(), rel.Needed(root)
	for _, node := range rel.Nodes(root) {
		if scan, scans := node.Op().(rel.Scan); scans && n.inputOf(scan) == in {
			for _, column := range columnsRead(node, named.Union(needed[node])) {
				if load.FindColumn(columns, column.Name) < 0 {
					columns = append(columns, column)
				}
			}
		}
	}
	for i, column := range columns {
		columns[i] = types.Column{Name: column.Name, Type: column.Type, NotNull: column.NotNull && in.has(column)}
	}
	return columns
}

// has is false for a column that a landed copy leaves out, because no query needs its values.
func (in *input) has(column types.Column) bool {
	return load.FindColumn(in.table.Columns, column.Name) >= 0
}

// currentRows returns some columns of an input, with NULL for those that it lacks.
func (n *narrower) currentRows(in *input, columns []types.Column) *rel.Frame {
	rows := n.scan(in.table.Name, columns)
	for i, column := range columns {
		if !in.has(column) {
			rows.Columns[i].ID = rows.Define(column.Name, tree.Null(column.Type))
		}
	}
	return rows
}

// canShadow reports whether a helper table can hold an input's rows just as they are.
func (n *narrower) canShadow(in *input) bool {
	unlike := func(column types.Column) bool {
		t := column.Type
		return t.Restricted || t.Padded || n.Dialect.IsFiner(t) || t.Kind == types.Other || t.Collation != "" && t.Collation != n.Dialect.Server.Collation
	}
	key := in.table.RowKey()
	return key != nil && !slices.ContainsFunc(slices.Concat(key, in.columns), unlike)
}

// shadow appends the statements that bring an input's shadow up to date, and returns the input that stands for it.
// A shadow that had to be made anew has no known changes.
func (n *narrower) shadow(in *input, root *rel.Node) *input {
	name, key, columns := in.table.Name.Name, in.table.RowKey(), n.shadowColumns(in, root)
	table := n.helpers.use(shadowRole(in), columns, columns[:len(key)], load.Filling{
		Purpose: "copy what is read of " + name + ", to know its rows as they were", Rows: n.currentRows(in, columns).Select(),
	})
	shadow := &input{table: &types.Table{Name: table.Name}, columns: columns}
	if in.isNothing() {
		return shadow
	}
	var keys *rel.Frame
	if in.signed != nil {
		keys, _ = in.signed(key)
	} else {
		keys, _ = n.keysOf(in, n.scan(table.Name, in.keys.columns)) // it has a key, and the shadow has those that it had
		key = in.keys.columns
	}
	region := delta.RegionOf(n.script, keys, positionsOf(key, columns))
	changed := n.store("keep the changed rows of "+name+" as they were", "changed", weighted(region.Restrict(n.scan(table.Name, columns)), -1))
	region.Delete("remove them from the copy", n.scan(table.Name, columns))
	n.insert("copy them as they are", table, region.Restrict(n.currentRows(in, columns)))
	n.insert("keep them as they are", changed.table, weighted(region.Restrict(n.scan(table.Name, columns)), 1))
	n.script.Analyze(changed.table, nil)
	shadow.signed = func([]types.Column) (*rel.Frame, tree.FieldID) { return withoutWeight(n.open(changed)) }
	return shadow
}
