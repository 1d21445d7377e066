package source

import (
	"fmt"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/rewrite"
	"github.com/quern-dev/quern/compiler/schemas"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/unit"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Remote is a table or query on another connection, and its copy in the warehouse.
type Remote struct {
	unit    *unit.Unit
	in      *Input
	found   *Stored
	landing *Landing
	// filters are conditions that the source can test itself.
	filters []*tree.Expr
	// key names the columns of the source's primary key, if a sync can use it.
	key []string
	// same is true when the copy was made by the same query as it would be now.
	same bool
	// retyped are the copy's columns after the source's own.
	retyped []*retyped
	// follower is set in a run, if the source has a key log.
	follower *follower
}

// Remote returns the source on another connection that the input is a copy of, or nil.
func (in *Input) Remote() *Remote {
	if in.Landing == nil {
		return nil
	}
	return in.Landing.remote
}

// Push offers a source on another connection the filters of a plan so far.
// It takes those that read only its own columns and mean the same anywhere.
func (in *Input) Push(rows *rel.Frame) {
	r := in.Remote()
	if r == nil {
		return
	}
	own := rel.SetOf(rel.IDs(in.Rows.Columns)...)
	r.filters = slices.DeleteFunc(rewrite.Pushdown(rows.Node, in.Rows.Node), func(condition *tree.Expr) bool {
		return !own.HasAll(rel.Reads(condition)...) || !portable(condition)
	})
}

func (s *Set) readRemote(in *Input, found *Stored) *rel.Frame {
	l := s.Landings.copyOf(in)
	if s.unit.Err != nil {
		return s.Unknown()
	}
	r := &Remote{unit: s.unit, in: in, found: found, landing: l}
	for _, column := range found.columns {
		t := column.Type.Computed()
		t.Collation = ""
		if t.Kind == types.Other {
			t = tree.TextType
		}
		l.columns = append(l.columns, types.Column{Name: column.Name, Type: t, NotNull: column.NotNull})
	}
	r.measureDecimals()
	var keys [][]string
	if found.table != nil {
		// A text key may be unique there and not here, under another collation.
		keys = slices.DeleteFunc(slices.Clone(found.table.Keys), func(key []string) bool {
			return slices.ContainsFunc(key, func(name string) bool {
				i := load.FindColumn(found.columns, name)
				return i < 0 || !found.columns[i].NotNull || found.columns[i].Type.Kind == types.Text && s.unit.Dialect.Server.Collation != ""
			})
		})
	}
	sync := in.Source.Sync
	if sync.Mode == spec.SyncTimestamp && len(keys) == 0 {
		s.unit.Note("%s is copied whole each run: it has no primary key that could match changed rows to the copy", in.Name)
	} else if sync.Mode == spec.SyncTimestamp {
		r.key, l.index = keys[0], keys[0]
	}
	if in.Log != nil {
		for _, column := range in.Log.Key {
			r.key = append(r.key, column.Name)
		}
		l.index = r.key
		if s.unit.Options.InRun && s.unit.Connection.Snapshot() != nil {
			r.follower = &follower{log: remoteLog{in.Log, r}, set: s}
		}
	}
	l.optional = func(column string) bool {
		return load.FindColumn([]types.Column{{Name: sync.Timestamp.Value}}, column) < 0 &&
			!slices.ContainsFunc(r.key, func(name string) bool { return s.unit.Dialect.Fold(name) == column })
	}
	l.current = l.Existing != nil && s.unit.Options.FromLastRun
	l.remote, l.feed, l.prepare, l.update = r, r.feed, r.prepare, r.update
	r.retyped = retypings(s.unit.Dataset.Fields, found.columns, found.connection.Dialect, s.unit.Dialect)
	for _, extra := range r.retyped {
		l.columns[extra.position].NotNull = l.columns[extra.position].NotNull && r.matchedBy(extra.position)
		l.columns = append(l.columns, extra.landed)
	}
	frame, own := s.Landings.scan(l, keys), len(found.columns)
	for i, extra := range r.retyped {
		extra.original, extra.field = frame.Columns[extra.position].ID, frame.Columns[own+i].ID
		frame.Derive(extra.field, extra.original)
	}
	frame.Columns = frame.Columns[:own]
	return frame
}

// matchedBy reports whether one of the source's columns is part of a key, or the stamp of its sync.
func (r *Remote) matchedBy(position int) bool {
	name := r.found.columns[position].Name
	inKey := func(key []string) bool { return slices.Contains(key, name) }
	return strings.EqualFold(name, r.in.Source.Sync.Timestamp.Value) || r.found.table != nil && slices.ContainsFunc(r.found.table.Keys, inKey)
}

// rows returns the source's rows that pass the filters, over fields of the source's own dialect, with the given columns.
func (r *Remote) rows(columns []types.Column) *rel.Frame {
	frame := r.filtered()
	r.project(frame, columns)
	return frame
}

// filtered returns those rows with the source's own columns.
func (r *Remote) filtered() *rel.Frame {
	frame := r.scan()
	var translate func(*tree.Expr) *tree.Expr
	translate = func(e *tree.Expr) *tree.Expr {
		if e.Op != tree.Field {
			return e.Map(translate)
		}
		theirs := frame.Ref(frame.Columns[slices.Index(rel.IDs(r.in.Rows.Columns), e.Field)].ID)
		return expr.Widen(theirs, e.Type)
	}
	for _, filter := range r.filters {
		if pushed := r.pushdown().superset(filter); pushed != nil {
			frame.Filter(translate(pushed))
		}
	}
	return frame
}

// project gives a frame of the source's own columns some of the copy's in their place.
func (r *Remote) project(frame *rel.Frame, columns []types.Column) {
	all := frame.Columns
	frame.Columns = nil
	for _, column := range columns {
		var name string
		var value *tree.Expr
		switch i := load.FindColumn(r.landing.columns, column.Name); {
		case i >= len(all):
			extra := r.retyped[i-len(all)]
			name, value = r.found.connection.Dialect.Fold(fmt.Sprint("quern_", i)), extra.sent(frame.Ref(all[extra.position].ID))
		case slices.ContainsFunc(r.retyped, func(extra *retyped) bool { return extra.position == i && extra.replaces }):
			name, value = all[i].Name, tree.Null(tree.TextType)
		default:
			name, value = all[i].Name, expr.Widen(unpadded(frame.Ref(all[i].ID)), column.Type)
		}
		frame.Columns = append(frame.Columns, rel.Column{Name: name, ID: frame.Define(name, value)})
	}
}

// unpadded returns a CHAR(n) without the spaces that fill it, which are no part of its value.
func unpadded(value *tree.Expr) *tree.Expr {
	if value.Type.Kind == types.Text && value.Type.Padded {
		return tree.New(tree.TrimRight, value.Type.Computed(), value)
	}
	return value
}

func (r *Remote) pushdown() pushdown {
	p := pushdown{collation: r.unit.Dialect.Server.Collation, columns: map[tree.FieldID]types.Type{}, described: r.found.table == nil}
	for i, column := range r.found.columns {
		p.columns[r.in.Rows.Columns[i].ID] = column.Type
	}
	return p
}

func (r *Remote) feedOf(rows *rel.Frame) (*plan.Feed, error) {
	sql, err := r.found.connection.Dialect.Select(rows.Select())
	return &plan.Feed{Connection: r.found.connection.Name, Query: sql, ToMicroseconds: r.toMicroseconds()}, schemas.Refuse(err)
}

// scan returns the source as it stands, over fields of its own dialect.
func (r *Remote) scan() *rel.Frame {
	return r.found.connection.NewFields().ScanFrame(r.found.source, r.found.columns)
}

// Unbuilt reports whether the source reads a table that does not exist yet.
func (r *Remote) Unbuilt() bool {
	connection := r.found.connection
	return slices.ContainsFunc(connection.Dialect.UsageOf(r.scan().Select()).Tables(), func(table types.TableName) bool {
		return connection.StandIns[table] != nil && connection.StandIns[table].Missing
	})
}

// Column returns the source's rows that pass the filters, on its own connection, and its column for a field of the copy.
func (r *Remote) Column(field tree.FieldID) (*rel.Relation, *tree.Expr) {
	rows := r.rows(r.landing.columns)
	return rows.Relation, rows.Ref(rows.Columns[slices.Index(rel.IDs(r.in.Rows.Columns), field)].ID)
}

// Ask runs a small plan on the source's own connection. It gives no rows after a failure.
func (r *Remote) Ask(purpose string, question *rel.Node) []types.Row {
	result, err := r.unit.AskSource(r.found.connection, purpose, question)
	r.unit.Failed(err, r.in.Source.Pos)
	return result.Rows
}

func (r *Remote) feed(columns []types.Column, scratch bool) (*plan.Feed, error) {
	if !scratch {
		return r.feedOf(r.rows(columns))
	}
	if r.Unbuilt() {
		return nil, schemas.ErrUnbuilt
	}
	connection, rows := r.found.connection, r.rows(columns)
	sql, err := connection.ServerDialect().Select(connection.LowerForServer(rows.Output(rows.Items()...)))
	return &plan.Feed{Connection: connection.Name, Query: sql, ToMicroseconds: r.toMicroseconds()}, schemas.Refuse(err)
}

// prepare notes what the copy will hold and reads its next watermark or its key log.
func (r *Remote) prepare(script *load.Script, columns []types.Column) {
	feed, _ := r.feedOf(r.rows(columns))
	record := r.landing.Record
	definition := dialects.Digest(append([]string{feed.Connection, feed.Query, r.in.Source.Sync.Timestamp.Value}, plan.Undos(r.found.records)...)...)
	r.same = record.Definition == definition && !r.unit.Options.FullRefresh
	record.Definition = definition
	if !r.same {
		record.Watermarks = nil
	}
	if r.follower != nil {
		r.follower.start(record.LogCursor)
	}
	record.LogCursor = nil
	if rows := r.rows(columns); r.key != nil && r.in.Log == nil && r.in.Stamp(r.unit, rows) != nil {
		r.in.ReadWatermark(r.unit, script, record, rows, r.found.connection, r.unit.Options.Since)
	}
}

// update keeps a static copy as it is, and applies only the recent changes to a synced one.
func (r *Remote) update(script *load.Script, columns []types.Column) bool {
	l, rows := r.landing, r.rows(columns)
	if r.in.Source.Sync.Mode == spec.SyncOff {
		return r.same
	}
	if r.in.Log != nil {
		return r.same && r.follower != nil && r.follower.update(script, columns)
	}
	if r.key == nil {
		return false
	}
	recent := r.in.Recent(r.unit, l.Record, rows)
	if recent == nil || !r.same {
		return false
	}
	var key []int
	var keyColumns []types.Column
	for _, name := range r.key {
		i := load.FindColumn(columns, name)
		key, keyColumns = append(key, i), append(keyColumns, columns[i])
	}
	// The older keys are read first. A row that changes meanwhile is then in both tables, rather than in neither.
	const olderRows plan.Slot = "older_rows"
	older := rows.Fork()
	older.Filter(tree.Negated(recent))
	older.Columns = load.Pick(older.Columns, key)
	olderKeys, recentRows := script.WorkTable("keys"), script.WorkTable("rows")
	script.CreateWork(olderKeys, keyColumns, keyColumns)
	r.copyInto(script, plan.Statement{Purpose: "land the keys of the older rows", Into: []plan.Slot{olderRows}}, olderKeys, keyColumns, older)
	rows.Filter(recent)
	script.CreateWork(recentRows, columns, nil)
	r.copyInto(script, plan.Statement{Purpose: "land the recent rows"}, recentRows, columns, rows)

	table := tree.Table{Name: l.Name}
	incomplete := script.Prune(table, keyColumns, olderKeys, olderRows, recentRows)
	changed := script.ScanTable(recentRows, "", columns)
	changed.AddKey(rel.IDs(load.Pick(changed.Columns, key))...)
	scratch := *l.Record // a copy's record keeps no index or columns
	scratch.Owner, scratch.Awaits = false, nil
	script.Load(load.Load{
		Rows: changed, Key: key, Target: spec.Target{Option: spec.AppendUpdate}, Table: l.Name, Existing: l.Existing,
		Record: &scratch, Slots: "copy_", Ask: func(string, *tree.Query) []types.Row { return nil },
	})
	r.copyAgain(script, columns, incomplete)
	return true
}

// copyAgain appends the statements that fill the copy anew, if it turns out to be incomplete.
func (r *Remote) copyAgain(script *load.Script, columns []types.Column, incomplete *plan.Condition) {
	table := tree.Table{Name: r.landing.Name}
	empty, err := r.unit.Dialect.Delete(table, nil)
	r.unit.Failed(schemas.Refuse(err), r.in.Source.Pos)
	script.Add(plan.Statement{Purpose: "empty the old copy", SQL: empty, OnlyIf: incomplete})
	r.copyInto(script, plan.Statement{Purpose: "land the source", OnlyIf: incomplete}, table, columns, r.rows(columns))
}

// copyInto appends a statement that lands some of the source's rows in a table.
func (r *Remote) copyInto(script *load.Script, statement plan.Statement, table tree.Table, columns []types.Column, rows *rel.Frame) {
	feed, err := r.feedOf(rows)
	if r.unit.Failed(err, r.in.Source.Pos) {
		return
	}
	feed.Table, feed.Columns = table, columns
	statement.Kind, statement.Feed = plan.Bulk, feed
	script.Add(statement)
}
