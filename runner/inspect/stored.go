package inspect

import (
	"context"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/graph"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/connect"
	"github.com/quern-dev/quern/runner/fault"
	"github.com/quern-dev/quern/runner/workspace"
)

// StoredTable is a dataset's table as it stands, before the renames that the next run would make.
type StoredTable struct {
	// Preview has no columns if there is no table.
	Preview
	// AwaitsRename is true if the table still has the name in the dataset's was.
	AwaitsRename bool
}

// Stored looks for a dataset's table under its name and then under its former name, and reads up to limit rows.
// It compiles nothing, so it works while a source is missing, and it applies no reader's restrictions.
func Stored(ctx context.Context, shared workspace.Shared, dataset *spec.Dataset, limit int64) (stored StoredTable, err error) {
	w := workspace.New(shared, connect.Options{Reuse: shared.Reuse})
	defer w.Close()
	c, err := w.Connections.Get(ctx, dataset.Space.Connection.Value)
	if err != nil {
		return stored, fault.AsMistakes(err)
	}
	name := w.Graph(ctx).Resolve(graph.OwnTable(dataset), c.Dialect.Server.Schema)
	schema, err := c.Schema(ctx, name.Schema)
	if err != nil {
		return stored, err
	}
	find := func(name string) int {
		return slices.IndexFunc(schema.Tables, func(t types.Table) bool { return strings.EqualFold(t.Name.Name, name) })
	}
	at := find(name.Name)
	if at < 0 && dataset.Was.IsSet() {
		at = find(graph.SplitName(dataset.Was.Value).Name)
		stored.AwaitsRename = at >= 0
	}
	if at >= 0 {
		stored.Preview, err = firstRows(ctx, c, schema.Tables[at], limit)
	}
	return stored, err
}

func firstRows(ctx context.Context, c *connect.Connection, table types.Table, limit int64) (first Preview, err error) {
	first.Columns = table.Columns
	if limit == 0 {
		return first, nil
	}
	query := &tree.Query{From: &tree.Source{Table: &tree.Table{Name: table.Name}}, Limit: new(limit + 1)}
	for _, column := range table.Columns {
		query.Items = append(query.Items, tree.Item{Name: column.Name, Expr: rel.Read(query.From, column)})
	}
	first.SQL, err = c.Dialect.Select(query)
	if err != nil {
		return first, err
	}
	result, err := c.Collect(ctx, first.SQL)
	first.Rows, first.More = result.Rows[:min(int64(len(result.Rows)), limit)], int64(len(result.Rows)) > limit
	for _, row := range first.Rows {
		connect.Normalize(first.Columns, row)
	}
	return first, err
}
