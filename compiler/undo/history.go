package undo

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/graph"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/schemas"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// History is what a space's runs have kept, and has not expired.
type History struct {
	// Entries are in the order of their loads.
	Entries []*Entry

	connection *schemas.Connection
	// schema is the space's own. Lost holds the records of the kept tables that someone has dropped.
	schema *schemas.Cache
	lost   []*plan.Record
}

// Entry is one load of one table.
type Entry struct {
	document
	// Stamp is the same for all the entries of a run.
	Stamp   int64
	Dataset string
	Table   types.TableName
	// Added and Removed count rows. One that was updated is in both.
	Added, Removed int64

	kept *types.Table
	// count and sum are the table's checksum after the load, if that changed rows.
	count, sum types.Value
}

// StartedAt is when the entry's run started.
func (e *Entry) StartedAt() time.Time { return time.UnixMicro(e.Stamp).UTC() }

// ChangedRows reports whether the load did more than get further in its sources.
func (e *Entry) ChangedRows() bool { return e.Added+e.Removed > 0 }

// Read reads a space's history as it is at some moment.
func Read(g *graph.Graph, connection *schemas.Connection, space *spec.Space, now time.Time) (*History, error) {
	schema, err := connection.Schema(g.SchemaOf(space, connection.Home()))
	if err != nil {
		return nil, err
	}
	h, oldest := &History{connection: connection, schema: schema}, now.Add(-space.Undo).UnixMicro()
	for _, record := range schema.Records {
		if record.Kept == nil || record.Kept.Last < oldest {
			continue
		}
		owner, kept := g.Current(record.Dataset), connection.Table(record.Table)
		if !belongsTo(space, record, owner) {
			continue
		} else if kept == nil {
			h.lost = append(h.lost, record)
			continue
		}
		entries, err := h.readEntries(kept, oldest)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			entry.Dataset, entry.Table = record.Dataset, tableOf(record.Kept)
			if entry.Own && owner != nil && len(owner.FormerIDs()) > 0 && connection.Table(entry.Table) == nil { // it has been renamed
				found, _ := connection.Find(g.Resolve(graph.OwnTable(owner), connection.Home())) // one that cannot be found is refused later
				entry.Table = found.Name
			}
		}
		h.Entries = append(h.Entries, entries...)
	}
	slices.SortFunc(h.Entries, func(a, b *Entry) int { return cmp.Or(cmp.Compare(a.Stamp, b.Stamp), cmp.Compare(a.Turn, b.Turn)) })
	return h, nil
}

func (h *History) newScript(name string) *load.Script {
	d := h.connection.Dialect
	return &load.Script{Fields: h.connection.NewFields(), Dialect: d, Mistakes: new(diag.List), Name: name, Schema: h.schema.Name}
}

// keptIn returns a kept table as a script reads it.
func keptIn(script *load.Script, table *types.Table) keptTable {
	return keptTable{script: script, name: table.Name, columns: table.Columns[:max(load.FindColumn(table.Columns, stampColumn), 0)]}
}

func (h *History) readEntries(kept *types.Table, oldest int64) ([]*Entry, error) {
	script := h.newScript("")
	rows := keptIn(script, kept).scan()
	stamp, weight := named(rows, stampColumn), named(rows, weightColumn)
	rows.Filter(tree.Test(tree.GreaterOrEqual, stamp, tree.Int(oldest)))
	documents := rows.Fork()
	documents.Filter(tree.Test(tree.Equal, weight, tree.Int(0)))
	documents.Columns = documents.Columns[documents.Index(stampColumn):]

	grouping := rows.Grouping()
	items := []tree.Item{{Name: "stamp", Expr: stamp}}
	for name, sign := range []int{1, -1} {
		count := expr.Fold{}.Apply("count", tree.When(tree.IntegerType, tree.Test(tree.Equal, weight, tree.Int(sign)), tree.Int(1)))
		items = append(items, tree.Item{Name: fmt.Sprint("rows_", name), Expr: grouping.Fold("counted", count)})
	}
	grouping.By(stamp.Field)

	var results []types.Result
	for _, sql := range []string{script.Select(documents.Select()), script.Select(rows.Query(items...))} {
		result, err := h.connection.Ask("read what is kept for undo", sql, []types.TableName{kept.Name})
		if err = cmp.Or(script.Mistakes.Err(), err); err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	counts := map[int64]types.Row{}
	for _, row := range results[1].Rows {
		counts[row[0].Int()] = row
	}
	var entries []*Entry
	for _, row := range results[0].Rows {
		entry := &Entry{Stamp: row[0].Int(), kept: kept, count: row[2], sum: row[3]}
		if err := json.Unmarshal([]byte(row[4].Text), &entry.document); err != nil || entry.Before == nil {
			return nil, fmt.Errorf("an entry of %s is damaged", kept.Name)
		}
		if counted := counts[entry.Stamp]; counted != nil {
			entry.Added, entry.Removed = counted[1].Int(), counted[2].Int()
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// Since returns the entries of a run and of all later ones. With 0 that run is the last that changed rows.
// The result is empty unless one of them changed rows.
func (h *History) Since(run int64) []*Entry {
	first := len(h.Entries)
	for i, entry := range slices.Backward(h.Entries) {
		if first < len(h.Entries) && entry.Stamp != h.Entries[first].Stamp {
			// Ids start again with a new catalog, so the search ends at the first run that has the id.
			reached := run == 0 && slices.ContainsFunc(h.Entries[first:], (*Entry).ChangedRows) || run != 0 && h.Entries[first].Run == run
			if reached {
				break
			}
		}
		if entry.Run < run && entry.Run != 0 {
			break
		}
		first = i
	}
	if !slices.ContainsFunc(h.Entries[first:], (*Entry).ChangedRows) {
		return nil
	}
	return h.Entries[first:]
}

// Rows returns the query for a page of the rows that an entry's load changed. A limit of 0 is all of them.
// The first column says whether each is the row before or after the load, and the two follow each other if the table has a key.
func (h *History) Rows(entry *Entry, limit, offset int64) (string, error) {
	script := h.newScript("")
	kept := keptIn(script, entry.kept)
	rows := kept.changes(entry.Stamp)
	weight := named(rows, weightColumn)
	var order []tree.Order
	for _, name := range entry.Key {
		if rows.Index(name) >= 0 {
			order = append(order, tree.Order{Expr: expr.Sortable(named(rows, name))})
		}
	}
	order = rows.TotalOrder(append(order, tree.Order{Expr: weight}), nil)
	rows.Columns = rows.Columns[:len(kept.columns)]
	side := tree.When(types.TextOf(len("before")), tree.Test(tree.Less, weight, tree.Int(0)), tree.String("before"), tree.String("after"))
	items := append([]tree.Item{{Name: SideColumn, Expr: rows.Ref(rows.Define(SideColumn, side))}}, rows.Items()...)
	if limit > 0 {
		rows.Sort(order, &limit, offset)
	} else {
		rows.Sort(order, nil, 0)
	}
	sql := script.Select(rows.Query(items...))
	return sql, script.Mistakes.Err()
}

// SideColumn is the first column of Rows.
const SideColumn = "quern_side"
