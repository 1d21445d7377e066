package inspect

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/runner/fault"
	"github.com/quern-dev/quern/runner/workspace"
)

// Lineage is what a column is computed from and what is computed from it, at any distance. Its JSON is the API's.
type Lineage struct {
	Upstream   []DatasetColumn `json:"upstream"`
	Downstream []DatasetColumn `json:"downstream"`
	// Sources are the columns upstream that belong to no dataset, named as in a ColumnDescription.
	Sources []string `json:"sources"`
	// Inexact lists the datasets on the way that have mistakes, or SQL that hides which columns are made from which.
	Inexact []string `json:"inexact"`
}

// DatasetColumn is a column of a dataset.
type DatasetColumn struct {
	Space   string `json:"space"`
	Dataset string `json:"dataset"`
	Column  string `json:"column"`
}

// Trace follows one of a dataset's columns through the project. It looks at no file that a run has landed.
func Trace(ctx context.Context, shared workspace.Shared, dataset *spec.Dataset, column string) (*Lineage, error) {
	w := workspace.New(shared, shared.Browsing())
	defer w.Close()
	graph := w.Graph(ctx)
	c := w.NewCompiler(graph, compiler.Options{Purpose: compiler.Comparing, Now: time.Now()})
	own, err := describe(ctx, c, dataset)
	if err != nil {
		return nil, c.FailureOf(dataset, err)
	}
	var names []string
	for _, described := range own.Columns {
		names = append(names, described.Name)
	}
	at := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, column) })
	if at < 0 {
		return nil, fault.NotFound("column", column, names)
	}
	traced := own.Columns[at]
	found := &Lineage{Upstream: []DatasetColumn{}, Downstream: []DatasetColumn{}, Inexact: []string{}}
	if own.Opaque != "" {
		found.Inexact = append(found.Inexact, dataset.ID())
	}
	// collect adds to a list the columns that pass a test, in the datasets that next leads to.
	collect := func(list *[]DatasetColumn, next func(*spec.Dataset) []*spec.Dataset, test func([]string, compiler.Column) bool) error {
		for _, other := range reachable(dataset, next) {
			known, err := describe(ctx, c, other)
			if errors.Is(err, compiler.ErrMistaken) {
				found.Inexact = append(found.Inexact, other.ID())
				continue
			} else if err != nil {
				return c.Failure(err)
			}
			before := len(*list)
			for _, theirs := range known.Columns {
				if test(lineageNames(w, other, known, theirs), theirs) {
					*list = append(*list, DatasetColumn{other.Space.Name, other.Name.Value, theirs.Name})
				}
			}
			if known.Opaque != "" && len(*list) > before {
				found.Inexact = append(found.Inexact, other.ID())
			}
		}
		return nil
	}
	inDatasets := map[string]bool{}
	err = collect(&found.Upstream, graph.Upstream, func(names []string, _ compiler.Column) bool {
		for _, name := range names {
			inDatasets[name] = true
		}
		return comesFrom(traced, names)
	})
	if err != nil {
		return nil, err
	}
	found.Sources = slices.DeleteFunc(append([]string{}, traced.Sources...), func(source string) bool { return inDatasets[source] })
	ownNames := lineageNames(w, dataset, own, traced)
	return found, collect(&found.Downstream, graph.Readers, func(_ []string, theirs compiler.Column) bool { return comesFrom(theirs, ownNames) })
}

// comesFrom reports whether any of some names is among a column's sources, which are sorted.
func comesFrom(column compiler.Column, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, found := slices.BinarySearch(column.Sources, name)
		return found
	})
}

// lineageNames returns the names that a dataset's column has among sources: a reader may name the dataset, or its table.
func lineageNames(w *workspace.Workspace, dataset *spec.Dataset, known *compiler.Description, column compiler.Column) []string {
	connection := connectionOf(w, dataset)
	inTable := strings.TrimPrefix(known.Table.String(), connection.Dialect.Server.Schema+".") + "." + column.Name
	return []string{dataset.ID() + "." + column.Name, inTable, connection.Name + ":" + inTable}
}

// reachable returns the enabled datasets that next leads to from one, the nearest first.
func reachable(from *spec.Dataset, next func(*spec.Dataset) []*spec.Dataset) []*spec.Dataset {
	found, seen := []*spec.Dataset{from}, map[*spec.Dataset]bool{from: true}
	for i := 0; i < len(found); i++ {
		for _, other := range next(found[i]) {
			if other.Enabled && !seen[other] {
				found, seen[other] = append(found, other), true
			}
		}
	}
	return found[1:]
}
