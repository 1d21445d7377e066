package changes

import (
	"slices"

	"github.com/quern-dev/quern/compiler/delta"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// keptKey returns the columns of an input that are part of the dataset's key, or else its own key if the dataset keeps all of that.
func keptKey(r *Refresh, in *input) []types.Column {
	rows, err := expanded(r.session, r.work.Rows, r.inputs)
	if err != nil {
		return nil
	}
	origins := originsIn(r.script, rows, in)
	kept := func(among []rel.Column) (columns []types.Column) {
		stored := r.Target.Existing.Columns
		for _, own := range among {
			column, found := origins[own.ID]
			at := load.FindColumn(stored, own.Name)
			if found && at >= 0 && hashesAlike(column.Type, stored[at].Type) && load.FindColumn(columns, column.Name) < 0 {
				columns = append(columns, column)
			}
		}
		return columns
	}
	matched := r.load.Key
	if !r.load.Target.Option.Keyed() {
		matched = delta.MatchedBy(rows)
	}
	if key := kept(load.Pick(rows.Columns, matched)); key != nil {
		return key
	}
	if key := in.table.RowKey(); !slices.Contains(positionsOf(key, kept(rows.Columns)), -1) {
		return key
	}
	return nil
}

// originsIn returns the column of an input that each field always has the value of, where each row is made from one row of that input.
func originsIn(script *load.Script, rows *rel.Frame, in *input) map[tree.FieldID]types.Column {
	root := rows.Output(rows.Items()...)
	scans := slices.DeleteFunc(rel.Nodes(root), func(n *rel.Node) bool {
		scan, scans := n.Op().(rel.Scan)
		return !scans || scan.Table.Name != in.table.Name
	})
	if len(scans) != 1 {
		return nil
	}
	columns, scan, fields := map[tree.FieldID]types.Column{}, scans[0].Op().(rel.Scan), rel.IDs(rows.Columns)
	for at, origin := range delta.New(script, root, nil).Origins(rows.Node, scans[0], fields) {
		if i := slices.Index(scan.Fields, origin); i >= 0 {
			columns[fields[at]] = scan.Columns[i]
		}
	}
	return columns
}

// hashesAlike reports whether equal values of two types are the same value, and so fall into one bucket.
func hashesAlike(a, b types.Type) bool {
	return a.Kind == b.Kind && (a.Kind == types.Integer || a.Kind == types.Date || a.Kind == types.Text && a.Collation+b.Collation == "")
}
