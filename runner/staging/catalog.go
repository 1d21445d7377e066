package staging

import (
	"cmp"
	"context"
	"slices"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/execute"
)

// Catalog finds stored tables: as the session has read their schemas, or as the run has published them since.
// Its zero value knows of nothing published.
type Catalog struct {
	published map[types.TableName]*table
	// views holds the queries that have been read.
	views map[types.TableName]string
}

func (c *Catalog) note(name types.TableName, t *table) {
	if c.published == nil {
		c.published = map[types.TableName]*table{}
	}
	c.published[name] = t
}

// find returns a table or view with no change, or nil.
func (c *Catalog) find(ctx context.Context, session execute.Session, name types.TableName) (*table, error) {
	found := &table{name: name, stored: name}
	switch known := c.published[name]; {
	case known != nil && known.dropped:
		return nil, nil
	case known != nil && (known.view || !known.isNew()):
		found.view = known.view
		for _, column := range known.columns {
			column.value = session.Dialect().Quote(column.name)
			found.columns = append(found.columns, column)
		}
		return found, nil
	case known != nil:
		session.ForgetSchemas() // only the engine knows a new table's columns
	}
	listed, _, err := list(ctx, session, name)
	if listed == nil {
		return nil, err
	}
	d := session.Dialect()
	found.view = listed.View
	for _, c := range listed.Columns {
		found.columns = append(found.columns, column{c.Name, cmp.Or(c.Type.Native, d.TypeName(c.Type)), d.Quote(c.Name), c.NotNull})
	}
	return found, nil
}

// list returns a table as its schema was read, or nil, and whether a dataset has made it.
func list(ctx context.Context, session execute.Session, name types.TableName) (found *types.Table, own bool, err error) {
	schema, err := session.Schema(ctx, name.Schema)
	if err != nil {
		return nil, false, err
	}
	i := slices.IndexFunc(schema.Tables, func(t types.Table) bool { return t.Name == name })
	if i < 0 {
		return nil, false, nil
	}
	return &schema.Tables[i], slices.ContainsFunc(schema.Records, func(r *plan.Record) bool { return r.Table == name && r.Owner }), nil
}

// ownView returns the query of a view that a dataset has made, and otherwise empty text.
// Someone else's view may run with other rights, and may find its tables in another schema.
func (c *Catalog) ownView(ctx context.Context, session execute.Session, name types.TableName, log execute.Log) (string, error) {
	if known := c.published[name]; known != nil && (known.query != "" || !known.view) {
		return known.query, nil
	}
	if query, read := c.views[name]; read {
		return query, nil
	}
	listed, own, err := list(ctx, session, name)
	if !own || !listed.View {
		return "", err
	}
	d := session.Dialect()
	show := plan.Statement{Kind: plan.Read, Purpose: "read the query of the view " + name.Name, SQL: d.About(d.ShowView, name)}
	found, err := execute.New(session, nil, log).Query(execute.Alone(ctx), show)
	if len(found.Rows) == 0 {
		return "", err
	}
	if c.views == nil {
		c.views = map[types.TableName]string{}
	}
	c.views[name] = tokenize(d, found.Rows[0][len(found.Rows[0])-1].Text).String()
	return c.views[name], nil
}
