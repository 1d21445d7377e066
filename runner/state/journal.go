package state

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/warehouse"
)

// JournalEntry says how to undo one DDL statement. The JSON names are a lasting format.
type JournalEntry struct {
	// ID sorts in the order of writing.
	ID      string          `json:"-"`
	Dataset string          `json:"-"`
	Table   types.TableName `json:"-"`

	Space string `json:"space"`
	// Commit names the transaction. If a record has the same name, the transaction committed.
	Commit string    `json:"commit"`
	Undo   plan.Undo `json:"undo"`
	Publishing
}

// ReadJournal returns a journal's entries in the order in which they were written.
func ReadJournal(ctx context.Context, session warehouse.Session, journal load.Ledger) ([]JournalEntry, error) {
	rows, err := readRows(ctx, session, journal)
	if err != nil {
		return nil, err
	}
	entries := make([]JournalEntry, len(rows))
	for i, row := range rows {
		entries[i] = JournalEntry{ID: row.ID, Dataset: row.Dataset, Table: types.TableName{Schema: journal.Table.Name.Schema, Name: row.Table}}
		if err := json.Unmarshal(row.Document, &entries[i]); err != nil {
			return nil, damaged(journal, row, err)
		}
	}
	slices.SortFunc(entries, func(a, b JournalEntry) int { return strings.Compare(a.ID, b.ID) })
	return entries, nil
}

// Insert returns the statement that writes the entry into the journal of its table's schema.
func (e JournalEntry) Insert(dialect *dialects.Dialect) (plan.Statement, error) {
	document, err := json.Marshal(e)
	if err != nil {
		return plan.Statement{}, err
	}
	inserts, err := load.Journal(dialect, e.Table.Schema).Insert(load.Entry{ID: e.ID, Table: e.Table.Name, Dataset: e.Dataset, Document: document})
	if err != nil {
		return plan.Statement{}, err
	}
	return plan.Statement{Purpose: "note a change to " + e.Table.Name + " in the journal", SQL: inserts[0]}, nil
}

// DeleteEntries returns the statements that remove entries from their journals.
func DeleteEntries(dialect *dialects.Dialect, entries []JournalEntry) ([]plan.Statement, error) {
	ids := map[string][]string{}
	for _, entry := range entries {
		ids[entry.Table.Schema] = append(ids[entry.Table.Schema], entry.ID)
	}
	var statements []plan.Statement
	for _, schema := range slices.Sorted(maps.Keys(ids)) {
		deletes, err := load.Journal(dialect, schema).Delete(ids[schema]...)
		if err != nil {
			return nil, err
		}
		for _, sql := range deletes {
			statements = append(statements, plan.Statement{Purpose: "clear the journal", SQL: sql})
		}
	}
	return statements, nil
}
