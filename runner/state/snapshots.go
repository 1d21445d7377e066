package state

import (
	"context"
	"slices"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
)

// Snapshot is a table's present version, on an engine with dialects.Publishing. It is zero for a table that has none.
type Snapshot struct {
	Token string `json:"token,omitempty"`
	ID    string `json:"id,omitempty"`
	// Count is how many snapshots the table has.
	Count int64 `json:"count,omitempty"`
	// Parent is empty for the first after the table was made or replaced.
	Parent string `json:"-"`
	// Aged is true if the table has many snapshots to expire.
	Aged bool `json:"-"`
}

// Rewrite is the last snapshot that has the same rows as its parent in other files, if there is one, and how many commits have followed.
type Rewrite struct {
	ID      string
	Commits int64
}

// Reader sends queries.
type Reader interface {
	Dialect() *dialects.Dialect
	Query(ctx context.Context, statement plan.Statement) (types.Result, error)
}

// Log is told of each statement, and what it returns is told the outcome.
type Log = func(purpose, sql string) func(int64, error)

// ReadSnapshots reads those of some tables in few statements.
func ReadSnapshots(ctx context.Context, session Reader, log Log, tables []types.TableName) (map[types.TableName]Snapshot, error) {
	return readEach(ctx, session, log, "read the tables' snapshots", session.Dialect().Publishing.Snapshots, tables, func(row types.Row) Snapshot {
		return Snapshot{Token: row[0].Text, ID: row[1].Text, Parent: row[2].Text, Count: row[3].Int(), Aged: row[4].Int() > 0}
	})
}

// ReadRewrites reads those of some tables likewise.
func ReadRewrites(ctx context.Context, session Reader, log Log, tables []types.TableName) (map[types.TableName]Rewrite, error) {
	return readEach(ctx, session, log, "see when the tables were compacted", session.Dialect().Publishing.Rewrites, tables, func(row types.Row) Rewrite {
		return Rewrite{ID: row[0].Text, Commits: row[1].Int()}
	})
}

// readEach sends a query that numbers its rows, for some tables at a time. Parse is given the rest of each row.
func readEach[T any](
	ctx context.Context, session Reader, log Log, purpose string,
	query func(*dialects.Dialect, []types.TableName) string, tables []types.TableName, parse func(types.Row) T,
) (map[types.TableName]T, error) {
	d, found := session.Dialect(), map[types.TableName]T{}
	for batch := range slices.Chunk(tables, d.Publishing.Batch) {
		statement := plan.Statement{Kind: plan.Read, Purpose: purpose, SQL: query(d, batch)}
		finish := log(purpose, statement.SQL)
		result, err := session.Query(ctx, statement)
		finish(int64(len(result.Rows)), err)
		if err != nil {
			return nil, err
		}
		for _, row := range result.Rows {
			found[batch[row[0].Int()]] = parse(row[1:])
		}
	}
	return found, nil
}
