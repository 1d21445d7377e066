package inspect

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/connect"
	"github.com/quern-dev/quern/runner/fault"
	"github.com/quern-dev/quern/runner/workspace"
)

// Description is what is known of a dataset.
type Description struct {
	Table   types.TableName
	Columns []ColumnDescription
	// Rows is nil when the table does not exist.
	Rows *int64
	// LastCompleted is zero if it never has.
	LastCompleted time.Time
	// Changes says how the sources' columns differ from the last run.
	Changes []string
	Notes   []string
	// Opaque says why the columns' sources are not exact. It is empty if they are.
	Opaque string
	// Forecast says how the next run will refresh the table.
	Forecast plan.Forecast
}

// Lineage is exact, or opaque if native SQL hides which columns are made from which.
func (d *Description) Lineage() string {
	if d.Opaque != "" {
		return "opaque"
	}
	return "exact"
}

// ColumnDescription is one of a dataset's columns.
type ColumnDescription struct {
	Name        string
	Type        types.Type
	Key         bool
	Label       spec.Label
	Description string
	// SecureAs holds the clearances that the column needs, through its lineage too.
	SecureAs []string
	// Sources are the columns that it is computed from, followed through every dataset upstream:
	// table.column, connection:table.column or path:column.
	Sources []string
}

// Describe describes a dataset. If its files, or those upstream, have gone bad since a run landed them,
// it returns their mistakes along with a description that goes by the landed copies.
func Describe(ctx context.Context, shared workspace.Shared, dataset *spec.Dataset) (*Description, error) {
	w := workspace.New(shared, shared.Browsing())
	defer w.Close()
	description, err := describeFrom(ctx, w, dataset, true)
	if diag.MistakesIn(err) != nil {
		description, _ = describeFrom(ctx, w, dataset, false) // the first error says more
	}
	return description, err
}

func describeFrom(ctx context.Context, w *workspace.Workspace, dataset *spec.Dataset, freshFiles bool) (*Description, error) {
	c := w.NewCompiler(w.Graph(ctx), compiler.Options{Purpose: compiler.Describing, Now: time.Now(), FreshFiles: freshFiles})
	known, err := describe(ctx, c, dataset)
	if err != nil {
		return nil, c.FailureOf(dataset, err)
	}
	description := &Description{Table: known.Table, Changes: known.Changes, Notes: known.Notes, Opaque: known.Opaque, Forecast: plan.ForecastOf(known.Ways)}
	for _, column := range known.Columns {
		description.Columns = append(description.Columns, ColumnDescription{
			Name: column.Name, Type: column.Type, Key: column.Key, Label: column.Label, Description: column.Description,
			SecureAs: column.Clearances, Sources: column.Sources,
		})
	}
	if known.Exists {
		counted, err := connectionOf(w, dataset).Collect(ctx, known.Count)
		if err != nil {
			return nil, err
		}
		description.Rows = new(counted.Rows[0][0].Int())
	}
	history, err := w.Shared.Catalog(ctx, false)
	if err != nil {
		return nil, err
	}
	completion, err := history.LastCompleted(ctx, dataset.Space.Name, dataset.Name.Value)
	description.LastCompleted = completion.At
	return description, err
}

func describe(ctx context.Context, c *workspace.Compiler, dataset *spec.Dataset) (*compiler.Description, error) {
	return workspace.Call(ctx, c, func(c *compiler.Compiler) (*compiler.Description, error) { return c.Describe(dataset) })
}

// connectionOf returns the connection of a dataset that has been compiled, which has opened it.
func connectionOf(w *workspace.Workspace, dataset *spec.Dataset) *connect.Connection {
	return w.Connections.Opened(dataset.Space.Connection.Value)
}

// Feeds returns the columns, as space.dataset.column, that are computed from source.column.
func Feeds(ctx context.Context, shared workspace.Shared, column string) (fed []string, err error) {
	w := workspace.New(shared, shared.ReadOnly())
	defer w.Close()
	graph := w.Graph(ctx)
	c := w.NewCompiler(graph, compiler.Options{Purpose: compiler.Describing, Now: time.Now()})
	ordered, cycles := graph.Order(shared.Selector().Enabled())
	// Any tail of a name will do, with a dot for any of its separators.
	dotted := strings.NewReplacer(":", ".", "/", ".")
	wanted := "." + strings.ToLower(dotted.Replace(column))
	matches := func(source string) bool {
		return strings.HasSuffix("."+strings.ToLower(dotted.Replace(source)), wanted)
	}
	var read []string
	for _, dataset := range ordered {
		known, err := describe(ctx, c, dataset)
		if errors.Is(err, compiler.ErrMistaken) {
			continue
		} else if err != nil {
			return nil, c.Failure(err)
		}
		read = append(read, known.Reads...)
		for _, described := range known.Columns {
			name := dataset.ID() + "." + described.Name
			read = append(read, name)
			if slices.ContainsFunc(described.Sources, matches) {
				fed = append(fed, name)
			}
		}
	}
	if err := c.Failure(nil, cycles...); err != nil || slices.ContainsFunc(read, matches) {
		return fed, err
	}
	return nil, fault.NotFound("column", column, slices.Compact(slices.Sorted(slices.Values(read))))
}

// Tables lists the tables and views of a schema, or with an empty name of the connection's own.
func Tables(ctx context.Context, shared workspace.Shared, connection, schema string) ([]types.Table, error) {
	w := workspace.New(shared, connect.Options{Reuse: shared.Reuse})
	defer w.Close()
	c, err := w.Connections.Get(ctx, cmp.Or(connection, spec.DefaultConnection))
	if err != nil {
		return nil, fault.AsMistakes(err)
	}
	found, err := c.Schema(ctx, cmp.Or(schema, c.Dialect.Server.Schema))
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(found.Tables), func(t types.Table) bool { return plan.IsOwnName(t.Name.Name) }), nil
}

// Select returns the SELECT that gives a dataset's rows. An empty dialect is the connection's own.
func Select(ctx context.Context, shared workspace.Shared, dataset *spec.Dataset, dialect string) (sql string, err error) {
	w := workspace.New(shared, shared.Browsing())
	defer w.Close()
	c := w.NewCompiler(w.Graph(ctx), compiler.Options{Purpose: compiler.Exploring, Now: time.Now()})
	if err := c.UseDialect(ctx, dialect, []*spec.Space{dataset.Space}); err != nil {
		return "", err
	}
	sql, err = workspace.Call(ctx, c, func(c *compiler.Compiler) (string, error) { return c.Select(dataset) })
	return sql, c.FailureOf(dataset, err)
}
