package inspect

import (
	"context"
	"errors"
	"time"

	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/connect"
	"github.com/quern-dev/quern/runner/fault"
	"github.com/quern-dev/quern/runner/workspace"
)

// RowsRequest says which stored rows of a dataset to read.
type RowsRequest struct {
	// Limit is 0 for all rows. With a limit, the order is total, so that pages fit together.
	Limit, Offset int64
	// Reader is nil for the project's own users. Otherwise row_security and secure_as apply; the list of datasets is the caller's to check.
	Reader *compiler.Reader
	// Labels, if set, is given each column's label before the rows are read.
	Labels func(column string, label spec.Label)
}

// Rows reads a dataset's stored rows, with only its current fields.
func Rows(ctx context.Context, shared workspace.Shared, dataset *spec.Dataset, request RowsRequest, read func([]types.Column, types.Stream) error) error {
	w := workspace.New(shared, shared.Browsing())
	defer w.Close()
	query, err := NewStoredReader(ctx, w).Query(ctx, dataset, request)
	if err != nil {
		return err
	}
	return query.Read(ctx, read)
}

// StoredReader finds the queries for datasets' stored rows, on the connections of one workspace.
type StoredReader struct {
	workspace *workspace.Workspace
	compiler  *workspace.Compiler
}

// NewStoredReader returns one that sees the tables as they are when it first looks.
func NewStoredReader(ctx context.Context, w *workspace.Workspace) *StoredReader {
	return &StoredReader{w, w.NewCompiler(w.Graph(ctx), compiler.Options{Purpose: compiler.Describing, Now: time.Now()})}
}

// StoredQuery is the query for a dataset's stored rows.
type StoredQuery struct {
	SQL        string
	columns    []types.Column
	connection *connect.Connection
}

// Query returns the query for the rows that a request asks for.
func (r *StoredReader) Query(ctx context.Context, dataset *spec.Dataset, request RowsRequest) (StoredQuery, error) {
	query, err := workspace.Call(ctx, r.compiler, func(c *compiler.Compiler) (query StoredQuery, err error) {
		query.SQL, query.columns, err = c.Stored(dataset, request.Reader, request.Limit, request.Offset)
		if err == nil && request.Labels != nil {
			for _, column := range query.columns {
				request.Labels(column.Name, c.Label(dataset, column.Name))
			}
		}
		return query, err
	})
	switch {
	case errors.Is(err, compiler.ErrNotBuilt):
		return query, fault.New(fault.ErrNotBuilt, "%s has not been built yet; run it first", dataset.ID())
	case errors.Is(err, compiler.ErrWithheld), errors.Is(err, compiler.ErrNoRule):
		return query, fault.New(fault.ErrForbidden, "%v", err)
	case err != nil:
		return query, r.compiler.FailureOf(dataset, err)
	}
	query.connection = connectionOf(r.workspace, dataset)
	return query, nil
}

// Read hands the rows to read.
func (q StoredQuery) Read(ctx context.Context, read func([]types.Column, types.Stream) error) error {
	return q.connection.Session.Query(ctx, q.SQL, func(described []types.Column, rows types.Stream) error {
		columns := connect.WithKnownTypes(described, q.columns)
		return read(columns, func(yield func(types.Row, error) bool) {
			for row, err := range rows {
				connect.Normalize(columns, row)
				if !yield(row, err) {
					return
				}
			}
		})
	})
}
