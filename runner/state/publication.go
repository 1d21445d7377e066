package state

import (
	"encoding/json"
	"slices"

	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
)

// Publishing is what a journal entry holds of a transaction that is published table by table. One of its fields is set.
// The JSON names in this file are a lasting format.
type Publishing struct {
	Step *Step `json:"step,omitempty"`
	// Record is one to save or, with Forget, to remove.
	Record *plan.Record `json:"record,omitempty"`
	Forget bool         `json:"forget,omitempty"`
	// Schemas are those whose journals have the transaction's entries. This entry is written last, and commits it.
	Schemas []string `json:"schemas,omitempty"`
}

// Step is one statement that publishes.
type Step struct {
	Table   types.TableName `json:"-"`
	Dataset string          `json:"-"`

	// Schema is the table's, if that is not the journal's.
	Schema  string    `json:"schema,omitempty"`
	Purpose string    `json:"purpose"`
	SQL     string    `json:"sql"`
	Undo    plan.Undo `json:"undo,omitzero"`
	// Deferred marks a step that cannot be undone, and so follows the records.
	Deferred bool `json:"deferred,omitempty"`
	// Rows is set for the step that gives a table its rows.
	Rows *Rows `json:"rows,omitempty"`
}

// Rows is what it takes to tell whether a table's rows have been published, and to take them back.
type Rows struct {
	// Added names the table, in the same schema, of the rows that the step inserts into some Columns. It may be empty.
	Added   string   `json:"added,omitempty"`
	Columns []string `json:"columns,omitempty"`
	// With Whole, those are all the rows that it leaves. With New, it gives that very table its name. With OnlyAdds, it changes no others.
	Whole    bool `json:"whole,omitempty"`
	New      bool `json:"new,omitempty"`
	OnlyAdds bool `json:"only_adds,omitempty"`
	// Before is the table's snapshot when the journal was written.
	Before Snapshot `json:"before"`

	// Stored is the table's name until then, and CopiedAt its token when its rows were copied into Added, if they were.
	Stored   types.TableName `json:"-"`
	CopiedAt string          `json:"-"`
}

// statementBytes bounds the documents in one statement, which an engine may refuse past a million characters.
const statementBytes = 600_000

// inBatches divides entries among statements.
func inBatches(entries []load.Entry) (batches [][]load.Entry) {
	size := statementBytes
	for _, entry := range entries {
		length := len(entry.Document) + len(entry.ID) + len(entry.Table) + len(entry.Dataset) + 50
		size += length
		if size > statementBytes {
			batches, size = append(batches, nil), length
		}
		batches[len(batches)-1] = append(batches[len(batches)-1], entry)
	}
	return batches
}

// InsertEntries returns few statements that write entries into their journals. The last entry is in the last.
func InsertEntries(dialect *dialects.Dialect, entries []JournalEntry) ([]plan.Statement, error) {
	var schemas []string
	rows := map[string][]load.Entry{}
	for _, e := range entries {
		document, err := json.Marshal(e)
		if err != nil {
			return nil, err
		}
		schema := e.Table.Schema
		schemas = append(slices.DeleteFunc(schemas, func(other string) bool { return other == schema }), schema)
		rows[schema] = append(rows[schema], load.Entry{ID: e.ID, Table: e.Table.Name, Dataset: e.Dataset, Document: document})
	}
	var statements []plan.Statement
	for _, schema := range schemas {
		for _, batch := range inBatches(rows[schema]) {
			inserts, err := load.Journal(dialect, schema).Insert(batch...)
			if err != nil {
				return nil, err
			}
			for _, sql := range inserts {
				statements = append(statements, plan.Statement{Purpose: "note in the journal what will be published", SQL: sql})
			}
		}
	}
	return statements, nil
}

// Merges is Statements for an engine without transactions. No statement leaves a record missing that will be saved.
func (c Changes) Merges(dialect *dialects.Dialect) ([]plan.Statement, error) {
	var schemas []string
	rows := map[string][]load.Entry{}
	for i, record := range slices.Concat(c.Saved, c.Forgotten) {
		schema, entry := record.Table.Schema, load.Entry{ID: record.ID(), Table: record.Table.Name, Dataset: record.Dataset}
		if i < len(c.Saved) {
			var err error
			entry.Document, err = json.Marshal(record)
			if err != nil {
				return nil, err
			}
		}
		if rows[schema] == nil {
			schemas = append(schemas, schema)
		}
		rows[schema] = append(slices.DeleteFunc(rows[schema], func(other load.Entry) bool { return other.ID == entry.ID }), entry)
	}
	var statements []plan.Statement
	for _, schema := range schemas {
		for _, batch := range inBatches(rows[schema]) {
			statements = append(statements, plan.Statement{Purpose: "save the state", SQL: load.State(dialect, schema).Merge(batch)})
		}
	}
	return statements, nil
}
