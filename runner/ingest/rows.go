package ingest

import (
	"context"
	"slices"

	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
)

// Rows returns some columns of at most a number of the rows of some files.
func (r Reader) Rows(ctx context.Context, source *spec.Source, wanted []compiler.File, columns []types.Column, limit int) (rows []types.Row, err error) {
	feed := &plan.Feed{Source: source, Files: pathsOf(wanted)}
	for _, column := range columns {
		feed.Columns = append(feed.Columns, types.Column{Name: compiler.CopyName(column.Name)})
	}
	feed.Columns = append(feed.Columns, types.Column{Name: plan.RowColumn})
	for row, err := range r.fileRows(ctx, feed) {
		if err != nil || len(rows) == limit {
			return rows, refusal(ctx, err)
		}
		rows = append(rows, slices.Clone(row[:len(columns)]))
	}
	return rows, nil
}
