package source

import (
	"maps"
	"slices"
	"time"

	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/schemas"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/unit"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// A collection is read as one file of documents. Under a timestamp sync, a run fetches only the recent documents and the
// keys of the others. It removes the copy's rows that are not among those others, and appends the recent documents.

// DocumentKey is the field that identifies a document.
const DocumentKey = "_id"

// CollectionSyncer is a Files that can tell how a collection has changed. Without it, collections are copied whole.
type CollectionSyncer interface {
	// Newest returns the latest stamp, not in the future, among the documents that Files has fetched. It is zero if none is a date.
	Newest(source *spec.Source) (time.Time, error)
	// Outdated compares a copy with the collection of a source of recent documents. The query gives each row's key and number.
	// The result is nil if the copy lacks one of the older documents, or if more than limit rows are outdated.
	// It must keep its answer, since the copy may have been updated by the time that it is asked again.
	Outdated(recent *spec.Source, copied StoredRows, limit int) (*Outdated, error)
}

// Outdated lists, by their numbers, the rows of a copy whose documents are recent or gone. Last is the highest number in the copy.
type Outdated struct {
	Rows []int64
	Last int64
}

// Outdated rows are deleted by lists of numbers. With more than maxOutdated, making the copy anew is about as quick.
const (
	maxOutdated      = 200_000
	numbersInOneList = 10_000
)

// recentFile is where the record of a copy holds the hash of the recent documents.
const recentFile = "recent documents"

// documentSync keeps the copy of one collection up to date.
type documentSync struct {
	unit    *unit.Unit
	files   Files
	syncer  CollectionSyncer
	in      *Input
	landing *Landing
}

// documentSync is nil unless the input is a collection that this run follows by a timestamp.
func (s *Set) documentSync(in *Input) *documentSync {
	syncer, can := s.files.(CollectionSyncer)
	if !can || in.Source.Collection == nil || in.Source.Sync.Mode != spec.SyncTimestamp || !s.unit.Options.InRun {
		return nil
	}
	return &documentSync{s.unit, s.files, syncer, in, in.Landing}
}

// planUpdate has the copy updated in place, and notes in its shape which columns may now be NULL.
// It is false if all the documents must be fetched: without a watermark, or when the recent ones do not fit the copy.
func (d *documentSync) planUpdate(shape []types.Column) bool {
	l, since := d.landing, d.unit.Options.Since
	from, known := readFrom(l.Record, d.in)
	if !known {
		return false
	}
	if !since.IsZero() && since.Before(from) {
		from = since
	}
	recent := d.in.Source.Since(from)
	fetched, err := d.files.Files(recent)
	if d.unit.Failed(err, recent.Pos) {
		return true
	}
	part := fitPart(d.files, recent, shape, fetched, false)
	if part == nil {
		return false
	}
	outdated, err := d.syncer.Outdated(recent, d.storedKeys(), maxOutdated)
	if d.unit.Failed(err, recent.Pos) || outdated == nil {
		return err != nil
	}
	copy(shape, part.shape)
	hashes, count := map[string]string{recentFile: ""}, 0
	for _, file := range fetched {
		hashes[recentFile] = file.Hash
	}
	for _, file := range part.contents {
		count += file.Rows
	}
	l.current = maps.Equal(l.Record.Files, hashes) && len(outdated.Rows) == count
	l.Record.Files = hashes
	l.update = func(script *load.Script, columns []types.Column) bool {
		d.replaceRows(script, columns, outdated, part.source)
		return true
	}
	d.moveWatermark(recent)
	return true
}

// storedKeys returns the query for each row's key and number. It is empty if the copy lacks either.
func (d *documentSync) storedKeys() StoredRows {
	l := d.landing
	copied := &tree.Source{Table: &tree.Table{Name: l.Name, AsIs: true}}
	query := &tree.Query{From: copied}
	for _, name := range []string{DocumentKey, plan.RowColumn} {
		i := load.FindColumn(l.Existing.Columns, name)
		if i < 0 {
			return StoredRows{}
		}
		query.Items = append(query.Items, tree.Item{Name: name, Expr: copied.Column(l.Existing.Columns[i])})
	}
	sql, err := d.unit.Dialect.Select(query)
	d.unit.Failed(schemas.Refuse(err), d.in.Source.Pos)
	return StoredRows{Connection: d.unit.Connection.Name, Table: l.Name, Query: sql}
}

func (d *documentSync) replaceRows(script *load.Script, columns []types.Column, outdated *Outdated, recent *spec.Source) {
	table := tree.Table{Name: d.landing.Name}
	for numbers := range slices.Chunk(outdated.Rows, numbersInOneList) {
		among := []*tree.Expr{(&tree.Source{Table: &table}).Column(columns[load.FindColumn(columns, plan.RowColumn)])}
		for _, number := range numbers {
			among = append(among, tree.Int(number))
		}
		script.Delete("remove the documents that have changed or gone", table, tree.Test(tree.In, among...))
	}
	feed := &plan.Feed{Table: table, Columns: columns, Source: recent, RowsBefore: outdated.Last}
	script.Add(plan.Statement{Kind: plan.Bulk, Purpose: "land the recent documents", Feed: feed})
}

// moveWatermark notes the newest stamp of some fetched documents. A watermark stays where it is if the recent ones are all older.
func (d *documentSync) moveWatermark(fetched *spec.Source) {
	record, key := d.landing.Record, watermarkKey(d.in)
	newest, err := d.syncer.Newest(fetched)
	last, _ := plan.ParseTime(record.Watermarks[key])
	switch {
	case d.unit.Failed(err, fetched.Pos), fetched != d.in.Source && !newest.After(last):
	case newest.IsZero():
		record.Watermarks = nil
	default:
		record.Watermarks = map[string]string{key: newest.UTC().Format(types.TimestampTZLayout)}
	}
}
