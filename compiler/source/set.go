// Package source reads what a dataset starts from: tables, other datasets, native SQL, files, URLs, other connections and
// pushed rows. It gives each as a frame, and plans the landing of those that are outside the warehouse.
package source

import (
	"fmt"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/capture"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/unit"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Set is the sources of one dataset, as far as they have been read.
type Set struct {
	Inputs   []*Input
	Tables   *Tables
	Landings *Landings
	// KeyLogs are those of the inputs, each once.
	KeyLogs []plan.KeyLog
	// Provisional is true once a question has been put to rows that an earlier part of the run will change.
	Provisional bool
	// Versioned, if set, reports whether a table is to be scanned with the transaction that wrote each row.
	Versioned func(*types.Table) bool
	// Sealer is nil where the warehouse cannot show whether a table has changed.
	Sealer Sealer

	unit  *unit.Unit
	files Files
}

// New returns an empty set.
func New(u *unit.Unit, files Files, upstream Upstream) *Set {
	tables := &Tables{unit: u, upstream: upstream}
	return &Set{Tables: tables, Landings: &Landings{unit: u, tables: tables}, unit: u, files: files}
}

// Input is one source that is no union, as it was read.
type Input struct {
	Source *spec.Source
	// Name tells it from the dataset's other sources.
	Name string
	// Rows are the source's own, before its where and steps.
	Rows *rel.Frame
	// Table is nil for a query or a calendar, and Landing for what is in the warehouse.
	Table   *types.Table
	Landing *Landing
	// Log is set for a table that can have the triggers that it asks for. Only its token shows whether they are in place.
	Log *capture.Log
	// Optional is true when a join may give rows without it, and Tested when only a semi or anti join reads it.
	Optional, Tested bool
	// Marked is the field that says whether a row is recent, once a union has hidden the source's own stamp.
	Marked tree.FieldID
	// Writer is the hidden field for the transaction that wrote each row, if it is read.
	Writer tree.FieldID

	// changedFiles is what those files hold that are new or changed since the last run.
	changedFiles []FileContents
}

// Add reads a source that is no union. With testRows, it reads that file in the source's place.
func (s *Set) Add(source *spec.Source, alias, testRows string) *Input {
	in := &Input{Source: source, Name: alias}
	for n := 2; slices.ContainsFunc(s.Inputs, func(other *Input) bool { return strings.EqualFold(other.Name, in.Name) }); n++ {
		in.Name = fmt.Sprint(alias, "_", n)
	}
	if testRows != "" {
		in.Rows = s.readTestRows(in, testRows)
	} else {
		in.Rows = s.read(in)
	}
	s.Inputs = append(s.Inputs, in)
	s.recordColumns(in)
	return in
}

func (s *Set) read(in *Input) *rel.Frame {
	switch source := in.Source; {
	case s.Tables.fixtures.replaces(source):
		if rows := s.Tables.fixtures.read(in); rows != nil {
			return rows
		}
		return s.Unknown()
	case source.IsInspected():
		return s.readFiles(in, source)
	case source.Push != nil:
		return s.readPushed(in)
	case source.Calendar != nil:
		return readCalendar(s.unit, source.Calendar)
	}
	return s.readStored(in)
}

// Unknown stands in for a source whose columns cannot be known.
func (s *Set) Unknown() *rel.Frame {
	s.unit.Fields.Open = true
	return s.unit.Fields.ScanFrame(&tree.Source{Table: &tree.Table{Name: types.TableName{Name: "unknown"}}}, nil)
}

// recordColumns notes a source's columns, so that a later look can tell how they have changed.
func (s *Set) recordColumns(in *Input) {
	columns := map[string]string{}
	for _, column := range in.Rows.Columns {
		columns[column.Name] = in.Rows.Ref(column.ID).Type.String()
	}
	s.unit.Target.Record.Sources[in.Name] = columns
}

// readStored reads a dataset, a table or a native query, landing it first if it is on another connection.
func (s *Set) readStored(in *Input) *rel.Frame {
	found := s.Tables.Find(in.Source)
	if found == nil {
		return s.Unknown()
	}
	s.askForLog(in, found)
	var frame *rel.Frame
	if found.connection == s.unit.Connection {
		frame = s.scanStored(in, found)
		inherit(s.unit, frame, found)
	} else {
		frame = s.readRemote(in, found)
	}
	for i := range frame.Columns {
		s.Tables.Trace(frame, &frame.Columns[i], found)
	}
	s.Tables.RowSecured = s.Tables.RowSecured || found.RowSecured()
	return frame
}

// scanStored returns the frame of a source in the warehouse.
func (s *Set) scanStored(in *Input, found *Stored) *rel.Frame {
	in.Table = found.table
	if found.table == nil {
		return scanQuery(s.unit, in, found)
	}
	if s.Versioned == nil || !s.Versioned(found.table) {
		return s.unit.Scan(found.source, found.columns, found.table.Keys)
	}
	last := len(found.columns)
	frame := s.unit.Scan(found.source, append(slices.Clip(found.columns), s.unit.Dialect.Versioning.Writer), found.table.Keys)
	in.Writer, frame.Columns = frame.Columns[last].ID, frame.Columns[:last]
	return frame
}

// appendsRows reports whether the plan will be followed, and then adds every row that it reads to those of earlier runs.
func appendsRows(u *unit.Unit) bool {
	return u.Options.Followed && u.Dataset.Target.Option == spec.Append && u.Dataset.Partition == nil
}
