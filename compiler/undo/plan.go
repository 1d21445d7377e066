package undo

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/source"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Table is the part of an undo that concerns one table.
type Table struct {
	Name types.TableName
	// Entries are the loads to take back, from the last.
	Entries []*Entry
	// Plan has no dataset.
	Plan *plan.Dataset
	// Verify is the first of its statements, which only reads. It is nil if no row goes back.
	Verify []plan.Statement
}

// Refusal says why some runs cannot be taken back.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Plan returns the tables of the last entries, in the order in which to restore them. It may fail with a Refusal.
// The name is one that no other undo has.
func (h *History) Plan(entries []*Entry, name string) ([]*Table, error) {
	for _, record := range h.lost {
		if record.Kept.Last >= entries[0].Stamp {
			return nil, Refusal(fmt.Sprintf("someone has dropped %s, which held the earlier rows of %s", record.Table, tableOf(record.Kept)))
		}
	}
	var tables []*Table
	for _, entry := range slices.Backward(entries) {
		i := slices.IndexFunc(tables, func(table *Table) bool { return table.Name == entry.Table })
		if i < 0 {
			i, tables = len(tables), append(tables, &Table{Name: entry.Table, Plan: &plan.Dataset{}})
		}
		tables[i].Entries = append(tables[i].Entries, entry)
	}
	for _, table := range tables {
		if err := h.planTable(table, name); err != nil {
			return nil, err
		}
	}
	return tables, nil
}

func (h *History) planTable(table *Table, name string) error {
	found, err := h.connection.Find(table.Name)
	if err != nil {
		return err
	}
	target, p := found.Existing, table.Plan
	if target == nil || target.View {
		return Refusal(fmt.Sprintf("%s, which run %d wrote, is no longer a table", table.Name, table.Entries[0].Run))
	}
	p.Writes = []types.TableName{target.Name}
	script, amendedDate := h.newScript("undo_"+dialects.Digest(target.Name.String())[:8]), ""
	earliest := map[string]*Entry{}
	for _, entry := range table.Entries {
		if i := load.FindColumn(target.Columns, entry.AmendedDate); i >= 0 {
			amendedDate = cmp.Or(amendedDate, target.Columns[i].Name)
		}
		r := restorer{keptIn(script, entry.kept), entry, target, amendedDate}
		if entry.ChangedRows() {
			if obstacle := r.obstacle(); obstacle != "" {
				return Refusal(obstacle)
			}
			r.verify()
			if table.Verify == nil {
				table.Verify = slices.Clone(script.Statements[len(script.Statements)-1:])
			}
			r.restore()
		}
		r.discard()
		h.unmarkPushed(script, p, entry)
		earliest[entry.Dataset], p.Writes = entry, append(p.Writes, entry.kept.Name)
		p.Notes = append(p.Notes, notesOf(entry)...)
	}
	for _, dataset := range slices.Sorted(maps.Keys(earliest)) {
		record := rewound(found.Schema.Record(target.Name, dataset), earliest[dataset].Before, target, name)
		if slices.ContainsFunc(table.Entries, func(entry *Entry) bool { return entry.Altered }) {
			forgetDefinition(record)
		}
		if err := h.noteLastIdentity(record, target, table.Entries[0].Identity); err != nil {
			return err
		}
		p.Records = append(p.Records, record)
		if earliest[dataset].Own {
			p.Records = append(p.Records, h.syncedCopies(dataset)...)
		}
	}
	p.Statements, p.Cleanup = script.Take(), script.Cleanup
	return script.Mistakes.Err()
}

func notesOf(entry *Entry) (notes []string) {
	if entry.Created {
		notes = append(notes, fmt.Sprintf("run %d created %s, which stays with no rows", entry.Run, entry.Table))
	}
	if entry.Altered {
		notes = append(notes, fmt.Sprintf("run %d dropped or converted a column of %s, and that stays as it is", entry.Run, entry.Table))
	}
	return notes
}

// noteLastIdentity keeps the identities of the undone rows from being given out again, on an engine where loads number the rows.
func (h *History) noteLastIdentity(record *plan.Record, table *types.Table, identity string) error {
	i, script := load.FindColumn(table.Columns, identity), h.newScript("")
	if i < 0 || script.Dialect.Identity != nil {
		return nil
	}
	result, err := h.connection.Ask("find the last identity of "+table.Name.String(), script.Select(load.HighestIdentity(tree.Table{Name: table.Name}, table.Columns[i])), nil)
	for _, row := range result.Rows {
		record.LastIdentity = max(record.LastIdentity, row[0].Int())
	}
	return err
}

// unmarkPushed makes the rows that a load took from its push source new again.
func (h *History) unmarkPushed(script *load.Script, p *plan.Dataset, entry *Entry) {
	for _, record := range h.schema.RecordsBy(entry.Dataset) {
		if table := h.connection.Table(record.Table); entry.Pushed != 0 && record.IsPushed() && table != nil {
			source.UnmarkPushed(script, table, time.UnixMicro(entry.Pushed))
			p.Writes = append(p.Writes, table.Name)
		}
	}
}

// rewound takes a record back to a dataset's earlier progress. The table keeps its columns, and the clearances of both times.
// Cursors are forgotten and not put back, since the logs that they point into have moved on: the next run compares every row.
func rewound(record, before *plan.Record, table *types.Table, undo string) *plan.Record {
	setProgress(record, before)
	record.Undone, record.Rewound = undo, true
	record.Checks, record.Edition, record.Cursors, record.Helpers = "", nil, nil, nil
	if before.Option != "" {
		record.Option, record.Accumulates = before.Option, before.Accumulates
	}
	for _, name := range before.Columns {
		if !record.Defines(name) && load.FindColumn(table.Columns, name) >= 0 {
			record.Columns = append(slices.Clip(record.Columns), name)
		}
	}
	record.Retired = slices.DeleteFunc(slices.Clone(record.Retired), record.Defines)
	clearances := map[string][]string{}
	maps.Copy(clearances, record.Clearances)
	for column, needed := range before.Clearances {
		clearances[column] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(clearances[column], needed))))
	}
	record.Clearances, record.RowSecured = clearances, record.RowSecured || before.RowSecured
	return record
}

// forgetDefinition is for a table whose columns are no longer those that its earlier definition gave it.
// That definition then counts as changed, and fills a mirror's columns from all the rows of its sources.
func forgetDefinition(record *plan.Record) {
	record.Recipe = ""
	if !record.Accumulates {
		record.Definition = ""
	}
}

// syncedCopies returns the records that have a dataset's next run land again what it copies by timestamps. Those copies have the undone rows.
func (h *History) syncedCopies(dataset string) (records []*plan.Record) {
	for _, record := range h.schema.RecordsBy(dataset) {
		if record.IsCopy() && record.Watermarks != nil {
			stale := *record
			stale.Definition, stale.Watermarks = "", nil
			records = append(records, &stale)
		}
	}
	return records
}
