// Package undo takes a space's committed runs back. An undo is itself a run, whose plans come from what those runs kept.
package undo

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/spec"
	kept "github.com/quern-dev/quern/compiler/undo"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/connect"
	"github.com/quern-dev/quern/runner/fault"
	"github.com/quern-dev/quern/runner/workspace"
)

// Plan is what an undo will do. Its JSON is the API's.
type Plan struct {
	Space string `json:"space"`
	// Runs are those to take back, from the last. Earlier are the ids of those before them that are still kept.
	Runs    []UndoneRun `json:"runs"`
	Earlier []int64     `json:"earlier"`
	// Readers are the datasets of other spaces that read the tables.
	Readers []string `json:"readers"`
	Notes   []string `json:"notes"`
	// Refusal says why the runs cannot be taken back, if that is known.
	Refusal string `json:"refusal,omitempty"`

	tables []*kept.Table
	// first and last are the stamps of the runs.
	first, last int64
}

// UndoneRun is a run that changed rows.
type UndoneRun struct {
	ID        int64         `json:"id"`
	StartedAt time.Time     `json:"started_at"`
	Tables    []UndoneTable `json:"tables"`
}

// UndoneTable counts the rows that undoing a run removes from a table, and those that it puts back. An updated row is in both.
type UndoneTable struct {
	Table    string `json:"table"`
	Dataset  string `json:"dataset"`
	Removes  int64  `json:"removes"`
	Restores int64  `json:"restores"`
}

func readHistory(ctx context.Context, w *workspace.Workspace, space *spec.Space) (*kept.History, error) {
	if space.Undo == 0 {
		return nil, fault.New(fault.ErrInvalid, "%s keeps nothing to undo; with undo: 7d in %s, its later runs can be taken back for that long", space.Name, space.Path)
	}
	c := w.NewCompiler(w.Graph(ctx), compiler.Options{Now: time.Now()})
	history, err := workspace.Call(ctx, c, func(c *compiler.Compiler) (*kept.History, error) { return c.History(space) })
	return history, fault.AsMistakes(err)
}

// Prepare says what taking back a run and all later ones would do. A run of 0 is the last that changed rows. It writes nothing.
func Prepare(ctx context.Context, w *workspace.Workspace, space *spec.Space, run int64) (*Plan, error) {
	history, err := readHistory(ctx, w, space)
	if err != nil {
		return nil, err
	}
	entries := history.Since(run)
	if run != 0 && (entries == nil || entries[0].Run != run) {
		if err := changedNothing(ctx, w.Shared, space, run, history); err != nil {
			return nil, err
		}
	}
	p := &Plan{Space: space.Name, Runs: []UndoneRun{}, Readers: []string{}, Notes: []string{}}
	p.Earlier = idsOf(history.Entries[:len(history.Entries)-len(entries)])
	if entries == nil {
		return p, nil
	}
	p.describe(w.Graph(ctx), space, entries)
	p.tables, err = history.Plan(entries, rand.Text())
	for _, table := range p.tables {
		p.Notes = append(p.Notes, table.Plan.Notes...)
		if err == nil {
			err = w.Executor(w.Connections.Opened(space.Connection.Value)).Run(ctx, table.Verify)
		}
	}
	if errors.As(err, new(kept.Refusal)) || fault.IsExplained(err) {
		p.Refusal, err = err.Error(), nil
	}
	return p, err
}

// idsOf returns the runs that changed rows, from the last.
func idsOf(entries []*kept.Entry) []int64 {
	ids := []int64{}
	for _, entry := range slices.Backward(entries) {
		if entry.ChangedRows() {
			ids = append(ids, entry.Run)
		}
	}
	return slices.Compact(ids)
}

// changedNothing fails unless a run has kept nothing because it had nothing to keep. The later runs can then be taken back from it on.
func changedNothing(ctx context.Context, shared workspace.Shared, space *spec.Space, id int64, history *kept.History) error {
	runs, err := shared.Catalog(ctx, false)
	if err != nil {
		return err
	}
	run, err := runs.Run(ctx, id)
	if err != nil && !errors.Is(err, catalog.ErrNotFound) {
		return err
	}
	wrote := func(d *catalog.Dataset) bool {
		return d.Status == catalog.Succeeded && d.Inserted+d.Updated+d.Deleted > 0
	}
	if err == nil && run.Space == space.Name && time.Since(run.StartedAt) < space.Undo && !slices.ContainsFunc(run.Datasets, wrote) {
		return nil
	}
	return notKept(space, id, history)
}

func notKept(space *spec.Space, id int64, history *kept.History) error {
	const mostListed = 10
	var listed []string
	for _, id := range idsOf(history.Entries) {
		listed = append(listed, fmt.Sprint(id))
	}
	return fault.New(fault.ErrNotFound, "%s has kept no changes of run %d. The latest runs that it has kept: %s",
		space.Name, id, cmp.Or(strings.Join(listed[:min(len(listed), mostListed)], ", "), "none"))
}

func (p *Plan) describe(graph *compiler.Graph, space *spec.Space, entries []*kept.Entry) {
	p.first, p.last = entries[0].Stamp, entries[len(entries)-1].Stamp
	for _, entry := range entries {
		if !entry.ChangedRows() {
			continue
		}
		if len(p.Runs) == 0 || !p.Runs[0].StartedAt.Equal(entry.StartedAt()) {
			p.Runs = slices.Insert(p.Runs, 0, UndoneRun{ID: entry.Run, StartedAt: entry.StartedAt()})
		}
		p.Runs[0].Tables = append(p.Runs[0].Tables, UndoneTable{entry.Table.String(), entry.Dataset, entry.Added, entry.Removed})
		if dataset := graph.Current(entry.Dataset); dataset != nil {
			for _, reader := range graph.Readers(dataset) {
				if reader.Space != space && !slices.Contains(p.Readers, reader.ID()) {
					p.Readers = append(p.Readers, reader.ID())
				}
			}
		}
	}
}

// RowsRequest says which of a dataset's changed rows to read.
type RowsRequest struct {
	// Run is 0 for the last run that changed the dataset's rows. Limit is 0 for all of them.
	Run, Limit, Offset int64
}

// Rows reads the rows that a run changed in a dataset's own table, as they were before it and after. It returns that run's id.
func Rows(ctx context.Context, shared workspace.Shared, dataset *spec.Dataset, request RowsRequest, read func([]types.Column, types.Stream) error) (int64, error) {
	w := workspace.New(shared, connect.Options{})
	defer w.Close()
	history, err := readHistory(ctx, w, dataset.Space)
	if err != nil {
		return 0, err
	}
	for _, entry := range slices.Backward(history.Entries) {
		if !entry.Own || !entry.ChangedRows() || shared.Outline().Current(entry.Dataset) != dataset || request.Run != 0 && entry.Run != request.Run {
			continue
		}
		sql, err := history.Rows(entry, request.Limit, request.Offset)
		if err != nil {
			return 0, err
		}
		return entry.Run, w.Connections.Opened(dataset.Space.Connection.Value).Session.Query(ctx, sql, read)
	}
	if request.Run != 0 {
		return 0, fault.New(fault.ErrNotFound, "no rows of %s are kept from run %d", dataset.ID(), request.Run)
	}
	return 0, fault.New(fault.ErrNotFound, "no changed rows of %s are kept", dataset.ID())
}
