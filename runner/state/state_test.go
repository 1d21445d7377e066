package state_test

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/runnertest"
	"github.com/quern-dev/quern/runner/state"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

func TestMain(m *testing.M) { warehousetest.Main(m) }

func TestRecordsAndJournalAreReadAsWritten(t *testing.T) {
	p := runnertest.New(t, warehousetest.Named(t, "duckdb"))
	w, c := p.Connect()
	ctx, home := t.Context(), c.Dialect.Server.Schema
	warehousetest.Exec(t, c.Session, load.State(c.Dialect, home).Create(), load.Journal(c.Dialect, home).Create())

	var changes state.Changes
	table, asRead := types.TableName{Schema: home, Name: "t"}, map[string]string{"a": "1", "b": "1"}
	record := &plan.Record{Table: table, Dataset: "s.t", Watermarks: asRead, Awaits: map[string]plan.Slot{"a": "newest", "b": "none"}}
	slots := map[plan.Slot]types.Value{"newest": types.ValueOf("2")}
	changes.Add(&plan.Dataset{Records: []*plan.Record{record}}, "c1", func(slot plan.Slot) types.Value { return slots[slot] })
	statements, err := changes.Statements(c.Dialect)
	p.Must(err)
	entries := []state.JournalEntry{
		{ID: "1", Dataset: "s.t", Table: table, Space: "s", Commit: "c2", Undo: plan.Undo{SQL: "it's undone"}},
		{ID: "2", Dataset: "s.u", Table: types.TableName{Schema: home, Name: "u"}, Space: "s", Commit: "c2", Undo: plan.Undo{Creates: true}},
	}
	for _, entry := range slices.Backward(entries) {
		insert, err := entry.Insert(c.Dialect)
		p.Must(err)
		statements = append(statements, insert)
	}
	p.Must(w.Executor(c).Run(ctx, statements))

	schema, err := state.Read(ctx, c.Session, c.Dialect, home)
	p.Must(err)
	if !reflect.DeepEqual(schema.Journal, entries) || len(schema.Records) != 2 {
		t.Fatalf("read %+v", schema)
	}
	if unfinished := schema.Records[0]; unfinished.Dataset != "s.u" || !unfinished.Owner {
		t.Errorf("the unfinished run's table has the record %+v", unfinished)
	}
	if saved := schema.Records[1]; saved.Commit != "c1" || !maps.Equal(saved.Watermarks, map[string]string{"a": "2", "b": "1"}) || asRead["a"] != "1" {
		t.Errorf("saved %+v, and the watermarks as read are now %v", saved, asRead)
	}

	warehousetest.Exec(t, c.Session, "UPDATE quern_state SET document = '{'")
	if _, err := state.Read(ctx, c.Session, c.Dialect, home); err == nil || !strings.Contains(err.Error(), "for t is damaged") {
		t.Errorf("a damaged record gave %v", err)
	}
}
