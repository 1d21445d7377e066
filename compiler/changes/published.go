package changes

import (
	"encoding/json"

	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// writerOf returns the record of the dataset that has sealed a table. It is nil if there is none in this environment.
func (s *session) writerOf(table *types.Table) *plan.Record {
	found, err := s.Connection.Find(table.Name)
	if err != nil {
		return nil
	}
	records := found.Schema.RecordsOf(table.Name)
	if len(records) != 1 || records[0].Edition == nil || !s.IsOurs(records[0]) {
		return nil
	}
	return records[0]
}

// published follows a dataset's table by what its loads publish.
type published struct {
	*session
	table  *types.Table
	writer *plan.Record
	// byScan is the tracker that the table would have without a writer. It may be nil.
	byScan tracker
}

func (t published) since(last plan.Cursor) answer {
	edition := t.writer.Edition
	if !t.isLocked() && !t.isProved(edition) {
		edition = t.edition(t.askOnce)
	}
	if edition == nil {
		return unknown("%s has just been loaded by a run that left no seal", t.table.Name.Name)
	}
	now := plan.Cursor{Place: edition.Place, Version: edition.Seal}
	if !t.snapshot.IsSealed(t.table.Name) && !t.version(edition.Seal.Method, t.table).Is(edition.Seal) {
		return t.edited(last)
	}
	found := t.read(edition, last, now)
	switch {
	case t.Dialect.ReadsSnapshot || t.isLocked():
	case t.Dialect.Publishing != nil: // the writer's record follows its rows, so only the table shows that it has been overtaken
		found.confirm = func() error { return confirmToken(t.session, t.table.Name, edition.Seal) }
	default:
		found.confirm = func() error {
			if again := t.edition(t.ask); t.Err == nil && (again == nil || again.Place != edition.Place) {
				return plan.ErrOvertaken
			}
			return t.Err
		}
	}
	return found
}

// isProved reports whether the table's version shows that the writer has changed nothing since an edition.
func (t published) isProved(edition *plan.Edition) bool {
	return edition.Seal.Method != plan.ByGuard && t.version(edition.Seal.Method, t.table).Is(edition.Seal)
}

// edited follows the table as any other, for as long as it is not as its writer left it.
func (t published) edited(last plan.Cursor) answer {
	found := answer{unknown: "its changes cannot be seen"}
	if t.byScan != nil {
		found = t.byScan.since(last)
	}
	if found.unknown != "" {
		found.unknown = "someone else has changed " + t.table.Name.Name
	}
	return found
}

// isLocked reports whether the run's own lock keeps the writer from running meanwhile. A dry run loads several spaces in one transaction.
func (t published) isLocked() bool {
	writer := t.Graph.Project.Dataset(t.writer.Dataset)
	return writer != nil && writer.Space == t.Dataset.Space || t.snapshot != nil && t.snapshot.IsSealed(t.table.Name)
}

// edition returns what the writer's record says inside this transaction. Another run may have saved it since it was first read.
func (t published) edition(ask func(purpose, sql string, table types.TableName) types.Row) *plan.Edition {
	sql, err := load.State(t.Dialect, t.table.Name.Schema).Find(t.writer.ID())
	if err != nil {
		t.Abort(err)
	}
	var record plan.Record
	row := ask("see which load "+t.table.Name.Name+" is from", sql, t.table.Name)
	if row == nil || json.Unmarshal([]byte(row[len(row)-1].Text), &record) != nil {
		return nil
	}
	return record.Edition
}

// read answers for a table that is as its writer left it.
func (t published) read(edition *plan.Edition, last, now plan.Cursor) answer {
	name := t.table.Name.Name
	found := answer{now: now}
	if last.Place == now.Place {
		return found
	}
	log := changeLog{t.session, types.TableName{Schema: t.table.Name.Schema, Name: edition.Log}}
	hasLog := edition.Log != "" && t.Connection.Table(log.name) != nil
	// The writer's next load discards entries too, along with a statement that it sends in any case.
	if writer := t.Graph.Project.Dataset(t.writer.Dataset); hasLog && writer != nil && !t.Dialect.SlowStatements {
		found.consume = func() {
			oldest, _ := t.oldestWanted(edition, t.followers(writer, t.Dataset, t.table.Name))
			log.discardBefore(oldest)
		}
	}
	switch count := edition.Position - last.Position; {
	case now.Version.Scanned() && now.Version.Is(last.Version):
	case last.Epoch == "":
		found.unknown = "the last run did not record how it found " + name
	case last.Epoch != edition.Epoch:
		found.unknown = name + " has been replaced, edited or changed in much since the last run"
	case !hasLog || log.countFrom("count the changes of "+name, last.Position) != count:
		found.unknown = "the changes of " + name + " since the last run are no longer kept"
	default:
		found.count, found.signed = count, func(columns []types.Column) (*rel.Frame, tree.FieldID) {
			return withoutWeight(log.from(last.Position, columns))
		}
	}
	return found
}
