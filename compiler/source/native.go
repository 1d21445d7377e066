package source

import (
	"cmp"
	"errors"
	"strings"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/graph"
	"github.com/quern-dev/quern/compiler/native"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/schemas"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Native binds a fragment of the user's own SQL, in which # is subject if there is one. It also returns what the fragment reads.
func (t *Tables) Native(sql spec.Text, subject *tree.Expr) (*tree.Expr, *Stored) {
	names := t.nativeNames(t.unit.Connection, sql)
	if subject != nil {
		t.Opaque = cmp.Or(t.Opaque, "a native field may read any column")
	}
	return native.Fragment(t.unit.Env, sql, subject, names.find), names.all
}

func (t *Tables) findQuery(connection *schemas.Connection, sql spec.Text) *Stored {
	u, env, names := t.unit, *t.unit.Env, t.nativeNames(connection, sql)
	env.Dialect = connection.Dialect
	describe := func(query *tree.CTE) ([]types.Column, error) {
		if u.Fields.Open {
			return nil, nil
		}
		columns, err := connection.DescribeAll(&tree.Source{CTE: query})
		if err != nil && !errors.As(err, new(schemas.Refusal)) {
			u.Abort(err)
			return nil, nil
		}
		return columns, err
	}
	query := native.Read(&env, sql, names.find, describe)
	if query == nil {
		return nil
	}
	columns, err := describe(query.CTE)
	if err != nil {
		u.Failed(query.Explain(err), sql.Pos)
	}
	if columns == nil {
		return nil
	}
	taken := rel.Names{}
	for _, column := range columns {
		if taken.Has(column.Name) {
			u.Fail(sql.Pos, "the query has two columns named %q", column.Name).WithHint("give one of them an alias")
		}
		taken.Take(column.Name)
	}
	query.Described(columns)
	t.Opaque = cmp.Or(t.Opaque, query.Opaque)
	for table, read := range query.Reads() {
		if t.QueryReads == nil {
			t.QueryReads = map[types.TableName][]types.Column{}
		}
		name := names.found[table].table.Name
		if connection == u.Connection {
			t.QueryReads[name] = append(t.QueryReads[name], read...)
		}
	}
	found := names.all
	found.source, found.columns, found.query = &tree.Source{CTE: query.CTE}, columns, &nativeQuery{query, names.found, map[native.Origin]*rel.Column{}}
	return found
}

// Foresee returns the text by which findQuery would have a query of the dataset's own connection described, or empty text.
func (t *Tables) Foresee(sql spec.Text) string {
	u := t.unit
	query := native.Read(u.Env, sql, t.nativeNames(u.Connection, sql).find, func(*tree.CTE) ([]types.Column, error) { return nil, errors.ErrUnsupported })
	if query == nil || u.Err != nil || u.Fields.Open {
		return ""
	}
	return u.Connection.TextToDescribe(&tree.Source{CTE: query.CTE})
}

// nativeNames finds the tables that a piece of native SQL names.
type nativeNames struct {
	*Tables
	connection *schemas.Connection
	// datasetsFirst is true in a .sql file. Elsewhere a name means a dataset only if no table has it.
	datasetsFirst bool
	// found has each use of a table, and all what is known of them together.
	found map[*native.Table]*Stored
	all   *Stored
}

func (t *Tables) nativeNames(connection *schemas.Connection, sql spec.Text) *nativeNames {
	inFile := sql.Pos.File != nil && spec.IsSQL(sql.Pos.File.Path)
	return &nativeNames{t, connection, inFile, map[*native.Table]*Stored{}, &Stored{connection: connection, title: "sql"}}
}

func (n *nativeNames) find(path []string, pos diag.Pos) *native.Table {
	var table *native.Table
	if n.fixtures != nil {
		table = n.fixtures.nativeTable(n, path, pos)
	} else {
		table = n.stored(path, pos)
	}
	space := n.unit.Dataset.Space
	table.Schemas = []string{n.connection.Home(), space.Schema.Value, space.Name}
	return table
}

func (n *nativeNames) stored(path []string, pos diag.Pos) *native.Table {
	u, connection, name, table := n.unit, n.connection, graph.NameOf(path), &native.Table{}
	if !u.Graph.IsOwnDatabase(connection.Name, name.Database) {
		return table
	}
	writers, exists := u.Graph.WritersOf(connection.Name, name), connection.Table(name) != nil
	if !exists {
		writers = u.Graph.NativeWriters(u.Dataset, connection.Name, name)
	}
	var found *Stored
	located, written := n.locate(connection, name, writers), spec.Text{Value: strings.Join(path, "."), Pos: pos}
	if other := u.Graph.NamedInSQL(u.Dataset, connection.Name, path); other != nil && (n.datasetsFirst || !exists && writers == nil) {
		found, located = n.findDataset(other, written, true), u.Graph.Resolve(graph.OwnTable(other), connection.Home())
		u.Fields.Open = u.Fields.Open || found == nil
	} else {
		for _, w := range writers {
			if w.Dataset.Transitory && w.Dataset != u.Dataset {
				n.readable(w.Dataset, pos)
			}
		}
		found = n.open(connection, located, writers, pos)
	}
	if found != nil && found.connection != connection {
		u.Fail(pos, "%s has not been built, and SQL cannot read it from the database of %s", written.Value, found.Environment).
			WithHint("run it first, or run +%s", u.Dataset.ID())
		u.Fields.Open = true
		return table
	} else if found != nil && found.Environment != "" {
		located = found.table.Name
	}
	// A table that is missing is respelled too, or the query would read another environment's.
	actual, _ := connection.Find(located) // open has reported any error
	if located != name && (!strings.EqualFold(located.Schema, cmp.Or(name.Schema, connection.Home())) || !strings.EqualFold(located.Name, name.Name)) {
		table.Actual = &actual.Name
	}
	if found == nil {
		table.Missing = func() *diag.Mistake { return n.unknown(written, name) }
		return table
	}
	n.all.producers, n.all.records = append(n.all.producers, found.producers...), append(n.all.records, found.records...)
	n.RowSecured = n.RowSecured || found.RowSecured()
	n.found[table], table.Columns = found, found.table.Columns
	if !found.source.Table.AsIs {
		readable := actual.Schema.Readable(found.table)
		table.Name, table.Columns, table.Hides = &found.table.Name, readable.Columns, readable != found.table
	}
	for _, column := range table.Columns {
		if u.Options.TracesLineage {
			n.QueryColumns = append(n.QueryColumns, found.title+"."+column.Name)
		}
	}
	return table
}

func (n *nativeNames) unknown(written spec.Text, name types.TableName) *diag.Mistake {
	candidates := n.unit.DatasetNames()
	if schema, err := n.connection.SchemaOf(name); err == nil {
		candidates = append(candidates, schema.TableNames()...)
	}
	wanted := name.Name
	if diag.Closest(written.Value, candidates) != "" {
		wanted = written.Value
	}
	return diag.Errorf(written.Pos, "unknown dataset or table %q", written.Value).Suggest(wanted, candidates)
}
