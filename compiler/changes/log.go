package changes

import (
	"slices"

	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// A dataset publishes its changes in a log: a helper table with its own table's columns and two more.
const (
	// positionColumn is the table's position before the load that wrote the entry.
	positionColumn = "quern_position"
	// weightColumn is 1 for a row that came, and -1 for one that went.
	weightColumn = "quern_weight"
)

// changeLog is such a log.
type changeLog struct {
	*session
	name types.TableName
}

func ownColumn(d *dialects.Dialect, name string) types.Column {
	return types.Column{Name: d.Fold(name), Type: tree.IntegerType, NotNull: true}
}

// from returns some columns of the entries from a position on, and then their weight.
func (l changeLog) from(position int64, columns []types.Column) *rel.Frame {
	rows := l.scan(l.name, append(slices.Clip(columns), ownColumn(l.Dialect, weightColumn), ownColumn(l.Dialect, positionColumn)))
	rows.Filter(tree.Test(tree.GreaterOrEqual, rows.Ref(rows.Columns[len(columns)+1].ID), tree.Int(position)))
	rows.Columns = rows.Columns[:len(columns)+1]
	return rows
}

// countFrom asks anew for each reader, since an earlier one may have discarded the entries. It is 0 after an error.
func (l changeLog) countFrom(purpose string, position int64) int64 {
	return countIn(l.ask(purpose, l.script.Select(load.Count(l.from(position, nil).Relation)), l.name))
}

// discardBefore appends the statement that deletes the entries before a position.
func (l changeLog) discardBefore(position int64) {
	table := tree.Table{Name: l.name}
	stored := (&tree.Source{Table: &table}).Column(ownColumn(l.Dialect, positionColumn))
	l.script.Delete(discarding, table, tree.Test(tree.Less, stored, tree.Int(position)))
}

func (l changeLog) discardAll() { l.script.Delete(discarding, tree.Table{Name: l.name}, nil) }

const discarding = "discard the changes that every reader has read"

// add appends the statement that writes some weighted rows at a position, and counts them. Each frame is used up.
func (l changeLog) add(purpose string, position int64, frames ...*rel.Frame) {
	all := &tree.Query{}
	for _, rows := range frames {
		rows.Put(positionColumn, rows.Define(positionColumn, tree.Int(position)))
		all.Union = append(all.Union, rows.Select())
	}
	if len(frames) == 1 {
		all = all.Union[0]
	}
	l.script.Add(plan.Statement{Purpose: purpose, SQL: l.script.Insert(tree.Table{Name: l.name}, all), Into: []plan.Slot{publishedRows}})
}

// weighted adds a weight to a frame's columns, and withoutWeight takes it off again.
func weighted(rows *rel.Frame, weight int64) *rel.Frame {
	rows.Put(weightColumn, rows.Define(weightColumn, tree.Int(weight).WithType(tree.IntegerType)))
	return rows
}

func withoutWeight(rows *rel.Frame) (*rel.Frame, tree.FieldID) {
	last := len(rows.Columns) - 1
	weight := rows.Columns[last].ID
	rows.Columns = rows.Columns[:last]
	return rows, weight
}

// followers returns the cursors that the dataset's readers have on its table, if they ask for its changes. It leaves out one reader.
func (s *session) followers(writer, but *spec.Dataset, table types.TableName) (cursors []plan.Cursor) {
	for _, reader := range s.Graph.LastingReaders(writer) {
		record := s.recordOf(reader)
		if cursor, reads := record.Cursors[table.String()]; reads && record.Follows && reader != but {
			cursors = append(cursors, cursor)
		}
	}
	return cursors
}

// oldestWanted returns the earliest position from which any of some readers will read on. It is false if none will.
// One that has fallen far behind would rather compare, so nothing is kept for it.
func (s *session) oldestWanted(edition *plan.Edition, cursors []plan.Cursor) (oldest int64, wanted bool) {
	oldest = edition.Position
	for _, cursor := range cursors {
		if cursor.Epoch == edition.Epoch && edition.Position-cursor.Position <= 2*s.fewOf(edition.Seal.Rows) {
			oldest, wanted = min(oldest, cursor.Position), true
		}
	}
	return oldest, wanted
}
