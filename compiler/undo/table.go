// Package undo keeps the rows that runs change, and plans the statements that take those runs back.
//
// Each load of a space that asks for it has a kept table, with the columns of its target and some of its own.
// A run adds the rows that it removed, with a weight of -1, and those that it added, with 1. It then adds an entry:
// a row with a weight of 0 that holds the dataset's progress before the load, and a checksum of the target after it.
// Undoing goes through the entries from the last. If a checksum does not hold, someone else has written since.
package undo

import (
	"slices"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// A kept table's own columns, which are a lasting format.
const (
	// stampColumn is when the run took its locks, in microseconds since 1970.
	stampColumn  = "quern_undo_stamp"
	weightColumn = "quern_undo_weight"
	// Only an entry has the others. It has no count and no sum if the load changed no row.
	countColumn = "quern_undo_count"
	sumColumn   = "quern_undo_sum"
	entryColumn = "quern_undo_entry"
)

var hashType = types.DecimalOf(types.MaxPrecision, 0)

func ownColumns(d *dialects.Dialect) []types.Column {
	return []types.Column{
		{Name: d.Fold(stampColumn), Type: tree.IntegerType}, {Name: d.Fold(weightColumn), Type: tree.IntegerType},
		{Name: d.Fold(countColumn), Type: tree.IntegerType}, {Name: d.Fold(sumColumn), Type: hashType}, {Name: d.Fold(entryColumn), Type: tree.TextType},
	}
}

// document is what an entry says of one load. The JSON names are a lasting format.
type document struct {
	// Run is the id in the catalog, or 0 if that could not be written. Turn orders the run's loads.
	Run  int64 `json:"run"`
	Turn int64 `json:"turn"`
	// Own is true for the dataset's own target. Created is true if the load made it, and Altered if it dropped or converted a column.
	Own     bool `json:"own,omitempty"`
	Created bool `json:"created,omitempty"`
	Altered bool `json:"altered,omitempty"`
	// Key, Identity and AmendedDate name columns of the table.
	Key         []string `json:"key,omitempty"`
	Identity    string   `json:"identity,omitempty"`
	AmendedDate string   `json:"amended_date,omitempty"`
	// Pushed is the mark that the run gave to pushed rows, in microseconds since 1970.
	Pushed int64 `json:"pushed,omitempty"`
	// Before is the part of the dataset's record that undoing puts back.
	Before *plan.Record `json:"before"`
}

// keptTable is a kept table, and the script that reads or writes it.
type keptTable struct {
	script *load.Script
	name   types.TableName
	// columns are those that it shares with the target.
	columns []types.Column
}

func (k keptTable) table() tree.Table { return tree.Table{Name: k.name} }

// scan returns the shared columns, and then the table's own.
func (k keptTable) scan() *rel.Frame {
	return k.script.ScanTable(k.table(), "kept", slices.Concat(k.columns, ownColumns(k.script.Dialect)))
}

// changes returns the shared columns of the rows that one run changed, and then their weight.
func (k keptTable) changes(stamp int64) *rel.Frame {
	rows := k.scan()
	rows.Filter(tree.AllOf(tree.Test(tree.Equal, named(rows, stampColumn), tree.Int(stamp)), tree.Test(tree.NotEqual, named(rows, weightColumn), tree.Int(0))))
	rows.Columns = append(rows.Columns[:len(k.columns):len(k.columns)], rows.Columns[rows.Index(weightColumn)])
	return rows
}

// own reads the stamp or the weight in a DELETE.
func (k keptTable) own(name string) *tree.Expr {
	return (&tree.Source{Table: new(k.table())}).Column(types.Column{Name: k.script.Dialect.Fold(name), Type: tree.IntegerType})
}

// stored returns the target's rows, with the shared columns.
func (k keptTable) stored(target *types.Table) *rel.Frame {
	columns := make([]types.Column, len(k.columns))
	for i, column := range k.columns {
		columns[i] = target.Columns[load.FindColumn(target.Columns, column.Name)]
	}
	return k.script.ScanTable(tree.Table{Name: target.Name}, "", columns)
}

// hashOf returns a number that stands for a row's values in some kept columns.
func hashOf(columns []types.Column, read func(name string) *tree.Expr) *tree.Expr {
	values := make([]*tree.Expr, len(columns))
	for i, column := range columns {
		values[i] = expr.ToHash(read(column.Name), column.Type.Computed())
	}
	return tree.Nullable(tree.Fingerprint, hashType, values...)
}

// rowHash is hashOf for the rows of a frame.
func rowHash(rows *rel.Frame, columns []types.Column) *tree.Expr {
	return hashOf(columns, func(name string) *tree.Expr { return named(rows, name) })
}

// checksum reduces rows to their count and the sum of their hashes.
func (k keptTable) checksum(rows *rel.Frame, grouping *rel.Grouping) (count, sum *tree.Expr) {
	count = grouping.Fold("total", tree.CountRows())
	sum = grouping.Fold("checksum", tree.Nullable(tree.Sum, hashType, rowHash(rows, k.columns)))
	return count, tree.FirstOf(hashType, sum, tree.Constant(hashType, "0"))
}

// net returns the weighted rows that are left once each with a weight of 1 has cancelled an equal one with -1.
func (k keptTable) net(sides ...*rel.Frame) *rel.Frame {
	const mostCompared = 16
	rows := sides[0]
	if len(sides) > 1 {
		rows = rel.UnionFrames("both_sides", sides...)
	}
	rows.Label("hashed")
	// Long values are compared by the hash alone, since not every engine sorts them whole.
	equal := []*tree.Expr{rows.Ref(rows.Define("quern_hash", rowHash(rows, k.columns)))}
	for _, column := range k.columns {
		if kind := column.Type.Kind; len(equal) < mostCompared && (kind == types.Integer || kind == types.Decimal || kind.IsMoment()) {
			equal = append(equal, named(rows, column.Name))
		}
	}
	weight := named(rows, weightColumn)
	rows.Label("numbered")
	sum := tree.Nullable(tree.Sum, tree.IntegerType, weight)
	sum.Over = &tree.Window{PartitionBy: equal}
	surplus := rows.Ref(rows.Define("quern_surplus", sum))
	position := rows.Define("quern_position", expr.Ranking(tree.RowNumber, &tree.Window{PartitionBy: append(slices.Clip(equal), weight), OrderBy: []tree.Order{{Expr: weight}}}))
	rows.Filter(tree.Test(tree.LessOrEqual, rows.Ref(position), tree.New(tree.Multiply, tree.IntegerType, surplus, weight)))
	return rows
}

func named(rows *rel.Frame, name string) *tree.Expr {
	return rows.Ref(rows.Columns[rows.Index(name)].ID)
}

func weighted(rows *rel.Frame, weight *tree.Expr) *rel.Frame {
	rows.Put(weightColumn, rows.Define(weightColumn, weight.WithType(tree.IntegerType)))
	return rows
}

// weighing keeps the weighted rows that have one weight, and takes that column off.
func weighing(rows *rel.Frame, weight int) *rel.Frame {
	rows.Filter(tree.Test(tree.Equal, named(rows, weightColumn), tree.Int(weight)))
	rows.Columns = rows.Columns[:len(rows.Columns)-1]
	return rows
}
