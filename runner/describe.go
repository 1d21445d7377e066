package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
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

// Describe describes a dataset.
func (r *Runner) Describe(ctx context.Context, dataset *spec.Dataset) (_ *Description, err error) {
	defer r.hideSecrets(&err)
	w := r.sandbox(ctx)
	defer w.close()
	w.reuses = true
	graph := w.graph()
	c := compiler.New(graph, w, compiler.Options{Purpose: compiler.Describing, Now: time.Now(), FreshFiles: true})
	known, err := c.Describe(dataset)
	if err != nil {
		return nil, w.verdictOn(dataset, graph, c, err)
	}
	description := &Description{Table: known.Table, Changes: known.Changes, Notes: known.Notes}
	for _, column := range known.Columns {
		description.Columns = append(description.Columns, ColumnDescription{
			Name: column.Name, Type: column.Type, Key: column.Key, Label: column.Label, Description: column.Description,
			SecureAs: column.Clearances, Sources: column.Sources,
		})
	}
	if known.Exists {
		counted, err := collect(ctx, w.connections[dataset.Space.Connection.Value].session, known.Count)
		if err != nil {
			return nil, err
		}
		count, _ := strconv.ParseInt(counted.Rows[0][0].Text, 10, 64) // it is a count
		description.Rows = &count
	}
	history, err := r.Catalog(ctx, false)
	if err != nil {
		return nil, err
	}
	completion, err := history.LastCompleted(ctx, dataset.Space.Name, dataset.Name.Value)
	description.LastCompleted = completion.At
	return description, err
}

// Feeds returns the columns, as space.dataset.column, that are computed from source.column.
func (r *Runner) Feeds(ctx context.Context, column string) (fed []string, err error) {
	defer r.hideSecrets(&err)
	w := r.sandbox(ctx)
	defer w.close()
	graph := w.graph()
	c := compiler.New(graph, w, compiler.Options{Purpose: compiler.Describing, Now: time.Now()})
	ordered, cycles := graph.Order(r.enabled())
	// Any tail of a name will do, with a dot for any of its separators.
	dotted := strings.NewReplacer(":", ".", "/", ".")
	wanted := "." + strings.ToLower(dotted.Replace(column))
	matches := func(source string) bool {
		return strings.HasSuffix("."+strings.ToLower(dotted.Replace(source)), wanted)
	}
	var read []string
	for _, dataset := range ordered {
		known, err := c.Describe(dataset)
		if errors.Is(err, compiler.ErrMistaken) {
			continue
		} else if err != nil {
			return nil, w.verdict(c, err)
		}
		read = append(read, known.Reads...)
		for _, described := range known.Columns {
			if read = append(read, dataset.ID()+"."+described.Name); slices.ContainsFunc(described.Sources, matches) {
				fed = append(fed, dataset.ID()+"."+described.Name)
			}
		}
	}
	if err := w.verdict(c, nil, cycles...); err != nil || slices.ContainsFunc(read, matches) {
		return fed, err
	}
	return nil, notFound("column", column, slices.Compact(slices.Sorted(slices.Values(read))))
}

// Tables lists the tables and views of a schema, or with an empty name of the connection's own.
func (r *Runner) Tables(ctx context.Context, connection, schema string) (_ []types.Table, err error) {
	defer r.hideSecrets(&err)
	w := r.newWorld(ctx)
	defer w.close()
	w.reuses = true
	c, err := w.connect(cmp.Or(connection, spec.DefaultConnection))
	if err != nil {
		return nil, asMistakes(err)
	}
	contents, err := c.contents(cmp.Or(schema, c.dialect.Server.Schema))
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(contents.Tables), func(t types.Table) bool { return plan.IsOwnName(t.Name.Name) }), nil
}
