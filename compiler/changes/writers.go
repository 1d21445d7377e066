package changes

import (
	"slices"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/source"
	"github.com/quern-dev/quern/compiler/unit"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// versioned reports whether a table's rows have writers that change whenever a query of the table would.
// Reading them takes the right that locking does, to the whole table and not just to some columns.
func versioned(table *types.Table) bool {
	opaque := func(c types.Column) bool { return c.Type.Restricted || c.Type.Kind == types.Other }
	return table.Plain && table.Lockable && !slices.ContainsFunc(table.Columns, opaque)
}

// Versioned returns the test for the tables that a dataset should scan with the transaction that wrote each row. It is nil if none.
func Versioned(u *unit.Unit) func(*types.Table) bool {
	if !u.Options.InRun || !u.Dialect.HasRowVersions() || !u.Dataset.Target.Option.Keyed() || !u.Previous.Follows {
		return nil
	}
	return versioned
}

// rowWriters follows a table by the transaction that wrote each row. Every update changes that, so it finds what a timestamp would miss.
type rowWriters struct {
	*session
	table *types.Table
}

func (t rowWriters) since(last plan.Cursor) answer {
	row := t.askOnce("read the versions of the rows of "+t.table.Name.Name, t.Dialect.VersionOf(t.table.Name, last.Horizon), t.table.Name)
	if row == nil {
		return unknown("its version could not be read")
	}
	now := plan.Cursor{Version: parseVersion(plan.ByWriters, row), Horizon: row[3].Int()}
	found := hasChanged(t.table, last, now, "and has been emptied, altered or restored")
	if found.unknown == "" || last.Version.Storage != now.Version.Storage {
		return found
	}
	recent, key := row[4].Int(), t.table.RowKey()
	// Each of the earlier rows is either still there and not recent, or has been updated or deleted.
	rewritten := last.Version.Rows - (now.Version.Rows - recent)
	switch {
	case !row[4].Valid:
		return hasChanged(t.table, last, now, "and the last run is too long ago to tell how")
	case rewritten == 0:
		return answer{now: now, count: recent, signed: func(columns []types.Column) (*rel.Frame, tree.FieldID) {
			stored := t.store("keep the new rows of "+t.table.Name.Name, "new", weighted(t.writtenSince(last, columns), 1))
			t.script.Analyze(stored.table, nil)
			return withoutWeight(t.open(stored))
		}}
	}
	// Without a key there are none to read, though a comparison can still go by the writers.
	read := func() *rel.Frame { return t.writtenSince(last, key) }
	return answer{now: now, count: max(recent, rewritten), keys: &changedKeys{columns: key, read: read, rewritten: rewritten}}
}

// writtenSince returns some columns of the rows that a cursor's load may not have seen.
func (t rowWriters) writtenSince(last plan.Cursor, columns []types.Column) *rel.Frame {
	rows := t.scan(t.table.Name, append(slices.Clip(columns), t.Dialect.Versioning.Writer))
	rows.Filter(isWrittenSince(rows.Ref(rows.Columns[len(columns)].ID), last))
	rows.Columns = rows.Columns[:len(columns)]
	return rows
}

func isWrittenSince(writer *tree.Expr, last plan.Cursor) *tree.Expr {
	return tree.Test(tree.WrittenSince, writer, tree.Int(last.Horizon))
}

// writtenRows returns a condition that holds for every row which can differ from the target's, or nil if there is none.
// Like a sync's, it needs each row to be made from one row of each source. The load finds the rows that have left by counting.
func writtenRows(rows *rel.Frame, inputs []*input, sources *source.Set) *tree.Expr {
	if rows.MixesRows() != "" {
		return nil
	}
	var conditions []*tree.Expr
	for _, in := range inputs {
		if in.isNothing() {
			continue
		}
		readers := slices.DeleteFunc(slices.Clone(sources.Inputs), func(from *source.Input) bool { return from.Table == nil || from.Table.Name != in.table.Name })
		hidden := func(from *source.Input) bool { return from.Writer == 0 || from.Tested || !rows.Has(from.Writer) }
		if in.last.Horizon == 0 || in.indirect || len(readers) == 0 || slices.ContainsFunc(readers, hidden) {
			return nil
		}
		for _, from := range readers {
			conditions = append(conditions, isWrittenSince(rows.Ref(from.Writer), in.last))
			if from.Optional { // a row that an outer join fills with NULLs may have just lost its match
				conditions = append(conditions, tree.Test(tree.IsNull, rows.Ref(from.Writer)))
			}
		}
	}
	return tree.AnyOf(conditions...)
}
