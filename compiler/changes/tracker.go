// Package changes finds the work that a dataset's load can leave out.
//
// Each table that the dataset reads has a tracker, which says what has changed since the last load's cursor:
// nothing, these keys, these rows before and after, or unknown. A Refresh skips the load, narrows it to the region that
// package delta derives from those answers, or lets it compare every row. It then seals the dataset's own table
// and publishes the difference for its readers.
package changes

import (
	"fmt"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// tracker follows one table.
type tracker interface {
	// since says what has changed since a cursor. A zero cursor asks only where the table is now.
	since(last plan.Cursor) answer
}

// answer is what has changed in a table. That is nothing, unless it has unknown, signed or keys.
type answer struct {
	// now is the next load's cursor.
	now plan.Cursor
	// unknown says why any row may have changed.
	unknown string
	// count is how many signed rows or keys there are.
	count  int64
	signed signedRows
	keys   *changedKeys

	// unproved is true if the cursor has no version yet, or one that another session may overtake before the load reads the table.
	unproved bool
	// awaits, if set, are the slots into which the load's statements read the cursor's checksum.
	awaits awaited
	// consume, if set, appends the statements that discard the changes once they have been read.
	consume func()
	// confirm, if set, is called after the load, which fails on its error.
	confirm func() error
}

func (a answer) isNothing() bool { return a.unknown == "" && a.signed == nil && a.keys == nil }

// signedRows reads some columns of the rows that have come, with a weight of 1, and of those that have gone, with -1.
type signedRows func(columns []types.Column) (rows *rel.Frame, weight tree.FieldID)

// changedKeys are the keys of the rows that may have changed.
type changedKeys struct {
	columns []types.Column
	// read returns them, perhaps with repeats.
	read func() *rel.Frame
	// selective is true if they are only part of a key, and yet so few rows share each that the region may go by them alone.
	selective bool
	// rewritten is how many of the earlier rows have been updated or deleted, if read lacks the keys of the deleted ones.
	rewritten int64
	// among, if set, returns those of the earlier keys that read may lack.
	among func(earlier *rel.Frame) *rel.Frame
	// overflow, if set, is a slot that is huge when the keys have been left out, because they are too many.
	overflow plan.Slot
}

// unknown returns the answer for a table that cannot be followed.
func unknown(format string, args ...any) answer { return answer{unknown: fmt.Sprintf(format, args...)} }

// hasChanged returns the answer for a table that is known only by its version.
func hasChanged(table *types.Table, last, now plan.Cursor, how string) answer {
	switch {
	case now.Version.Is(last.Version):
		return answer{now: now}
	case last.Version.Method == "":
		return answer{now: now, unknown: "the last run did not record how it found " + table.Name.Name}
	}
	return answer{now: now, unknown: table.Name.Name + " has changed, " + how}
}

// trackerOf chooses how to follow an input. It is nil if the engine has no way.
func (r *Refresh) trackerOf(in *input) tracker {
	for _, from := range r.sources.Inputs {
		if from.Log != nil && from.Landing == nil && from.Table.Name == in.table.Name && r.Connection.Table(from.Log.Table) != nil {
			return keyLog{r.session, in.table, from.Log}
		}
	}
	switch found := scanningTracker(r.session, in, r.Dialect.ReadsSnapshot || r.sources.Landings.Has(in.table.Name)).(type) {
	case checksums:
		return inBuckets(r, found, in)
	case tokens:
		return bySnapshots(r, found, in)
	default:
		return found
	}
}

// scanningTracker is trackerOf for a table without a key log. For stable, see checksums.
func scanningTracker(s *session, in *input, stable bool) tracker {
	if in.derived != nil {
		return in.derived
	}
	var byScan tracker
	switch method := s.scanMethod(in.table); {
	case s.hasToken(in.table):
		byScan = tokens{s, in.table, in.columns}
	case method == plan.ByWriters:
		byScan = rowWriters{s, in.table}
	case method == plan.ByChecksum:
		byScan = checksums{s, in.table, in.columns, stable}
	}
	if writer := s.writerOf(in.table); writer != nil {
		// Where no changes are published, a table's own version says as much, and need not be confirmed against another run.
		if byWriter := (published{s, in.table, writer, byScan}); byWriter.isLocked() || !s.Dialect.MergesInPlace() {
			return byWriter
		}
	}
	return byScan
}

// whyUntracked is the answer for a table without a tracker.
func whyUntracked(d *dialects.Dialect, table *types.Table) answer {
	switch {
	case table.View:
		return unknown("%s is a view, whose changes cannot be seen", table.Name.Name)
	case !canTrack(d):
		return unknown("nothing on this server shows what has changed in %s", table.Name.Name)
	}
	return unknown("the changes of %s cannot be seen, because of its partitions, row security, rights or column types", table.Name.Name)
}
