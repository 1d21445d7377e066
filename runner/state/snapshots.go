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
	// Rewritten is true if it has the same rows as its parent, in other files.
	Rewritten bool `json:"-"`
	// Fragmented is true if the table is worth compacting, and Aged if it has many snapshots to expire.
	Fragmented, Aged bool `json:"-"`
}

// Reader sends queries.
type Reader interface {
	Dialect() *dialects.Dialect
	Query(ctx context.Context, statement plan.Statement) (types.Result, error)
}

// ReadSnapshots reads those of some tables in few statements, and tells log of each.
func ReadSnapshots(ctx context.Context, session Reader, log func(purpose, sql string) func(int64, error), tables []types.TableName) (map[types.TableName]Snapshot, error) {
	d, found := session.Dialect(), map[types.TableName]Snapshot{}
	for batch := range slices.Chunk(tables, d.Publishing.Batch) {
		statement := plan.Statement{Kind: plan.Read, Purpose: "read the tables' snapshots", SQL: d.Publishing.Snapshots(d, batch)}
		finish := log(statement.Purpose, statement.SQL)
		result, err := session.Query(ctx, statement)
		finish(int64(len(result.Rows)), err)
		if err != nil {
			return nil, err
		}
		for _, row := range result.Rows {
			found[batch[row[0].Int()]] = Snapshot{
				Token: row[1].Text, ID: row[2].Text, Parent: row[3].Text, Count: row[4].Int(),
				Rewritten: row[5].Int() > 0, Fragmented: row[6].Int() > 0, Aged: row[7].Int() > 0,
			}
		}
	}
	return found, nil
}
