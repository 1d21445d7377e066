// Package deliver writes the exports of the datasets that a run has committed.
//
// Nothing records that an export is owed. Each run writes every export that it cannot show to be current,
// so one that failed, or whose file has since been lost or edited, is written by the next.
package deliver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/atomicfile"
	"github.com/quern-dev/quern/runner/execute"
	"github.com/quern-dev/quern/runner/export"
	"github.com/quern-dev/quern/runner/fault"
	"github.com/quern-dev/quern/runner/inspect"
	"github.com/quern-dev/quern/runner/report"
	"github.com/quern-dev/quern/runner/selection"
	"github.com/quern-dev/quern/runner/workspace"
)

// Exports writes those of the datasets that have completed, on the run's own connection and so under its locks.
// One that fails does not stop the others.
func Exports(ctx context.Context, w *workspace.Workspace, run *report.Run, datasets []*spec.Dataset) (err error) {
	defer fault.Recover(&err)
	var reader *inspect.StoredReader
	for _, dataset := range datasets {
		status := run.Outcome(dataset).Status
		if !dataset.Export.IsSet() || !selection.Completed(status) {
			continue
		}
		if len(w.Shared.Project.Deferred) > 0 {
			run.Warn("%s is not exported: this environment defers to another, whose file it would overwrite", dataset.ID())
			continue
		}
		if reader == nil {
			for c := range w.Connections.All() {
				c.ForgetSchemas() // they were read before the commit
			}
			reader = inspect.NewStoredReader(ctx, w)
		}
		d := delivery{w, reader, dataset, run.DatasetLog(dataset)}
		if failure := d.write(ctx, status == catalog.Unchanged); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: its rows are committed, but its export failed, which the next run tries again: %w", dataset.Name.Value, failure))
		}
	}
	return err
}

// delivery is one dataset's export.
type delivery struct {
	workspace *workspace.Workspace
	reader    *inspect.StoredReader
	dataset   *spec.Dataset
	log       execute.Log
}

// receipt says what was last written. It only saves work: without it, the rows are written to a draft and compared.
type receipt struct {
	// Rows is a digest of the query that was exported, and of the transactions that had last written its table.
	Rows    string         `json:"rows"`
	Content export.Content `json:"content"`
	// Environment is the one that wrote it.
	Environment string `json:"environment,omitempty"`
}

func (d delivery) write(ctx context.Context, unchanged bool) error {
	project := d.workspace.Shared.Project
	path, err := project.Resolve(d.dataset.Export)
	if err != nil {
		return err
	}
	// An environment that keeps its tables apart by a prefix must not overwrite another's file either.
	location, _ := spec.CutSettings(path)
	name := strings.LastIndexAny(location, "/"+string(filepath.Separator)) + 1
	path = path[:name] + project.SchemaPrefix + path[name:]
	shown, _ := spec.CutSettings(path)
	if !spec.InBucket(path) && !filepath.IsAbs(path) {
		path = filepath.Join(project.Dir, path)
	}
	destination, err := export.Open(ctx, path)
	if err != nil {
		return err
	}
	query, err := d.reader.Query(ctx, d.dataset, inspect.RowsRequest{})
	if err != nil {
		return err
	}
	rows, err := d.identify(ctx, query.SQL)
	if err != nil {
		return err
	}
	file := filepath.Join(project.Dir, ".quern", "exports", dialects.Digest(path)+".json")
	last, holds := readReceipt(file), destination.Content(ctx)
	if holds.Version != "" && holds.Version == last.Content.Version {
		if last.Environment != "" && last.Environment != project.Environment {
			return fmt.Errorf("%s holds the rows of the environment %s; give each a path of its own with a ${VARIABLE}, or remove the file", shown, last.Environment)
		}
		if unchanged && last.Rows == rows {
			return nil
		}
		holds = last.Content // it has the hash, which the store may not
	}
	var written export.Written
	finish := d.log("export to "+shown, query.SQL)
	err = query.Read(ctx, func(columns []types.Column, rows types.Stream) (err error) {
		written, err = destination.Write(ctx, columns, rows, holds)
		return err
	})
	finish(written.Rows, err)
	if err == nil {
		content, _ := json.Marshal(receipt{rows, written.Content, project.Environment}) // plain strings cannot fail
		_ = atomicfile.Write(file, content)                                             // the project's folder may be read-only
	}
	return err
}

func readReceipt(file string) (last receipt) {
	if content, err := os.ReadFile(file); err == nil {
		_ = json.Unmarshal(content, &last) // a damaged one matches nothing
	}
	return last
}

// identify returns a digest that changes whenever Quern writes the dataset's table, from any machine and for any dataset.
func (d delivery) identify(ctx context.Context, query string) (string, error) {
	c, err := d.workspace.Connections.Get(ctx, d.dataset.Space.Connection.Value)
	if err != nil {
		return "", err
	}
	texts := []string{query}
	for _, table := range d.workspace.Graph(ctx).Targets(d.dataset, c.Dialect.Server.Schema) {
		schema, err := c.Schema(ctx, table.Schema)
		if err != nil {
			return "", err
		}
		for _, record := range schema.Records {
			if strings.EqualFold(record.Table.Name, table.Name) {
				texts = append(texts, record.Commit)
			}
		}
	}
	slices.Sort(texts)
	return dialects.Digest(texts...), nil
}
