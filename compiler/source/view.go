package source

import (
	"cmp"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/graph"
	"github.com/quern-dev/quern/compiler/native"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/unit"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// View is a view's query as the server holds it, which may differ from what its dataset now says.
type View struct {
	// Tables are those that it reads, and Columns what it reads of each.
	Tables  []types.TableName
	Columns map[types.TableName][]types.Column

	unit  *unit.Unit
	table *types.Table
	query *nativeQuery
}

// ReadView reads the text that the server gives for a view. If the same tables might give other rows, it says why instead.
func ReadView(u *unit.Unit, table *types.Table, sql string) (view *View, whyNot string) {
	const unreadable = "Quern does not understand its query"
	if strings.Contains(sql, "{{") { // in a user's SQL that would start an expression
		return nil, unreadable
	}
	view = &View{Columns: map[types.TableName][]types.Column{}, unit: u, table: table, query: &nativeQuery{tables: map[*native.Table]*Stored{}}}
	env := *u.Env
	env.Mistakes = &diag.List{}
	view.query.Query = native.Read(&env, spec.Text{Value: sql, Pos: diag.Pos{Line: 1}}, view.find, nil)
	if view.query.Query == nil {
		return nil, unreadable
	}
	view.query.Described(table.Columns)
	if view.query.Opaque != "" {
		return nil, unreadable
	} else if reason := view.query.Volatile(); reason != "" {
		return nil, reason
	}
	for use, columns := range view.query.Reads() {
		view.Columns[*use.Name] = append(view.Columns[*use.Name], columns...)
	}
	return view, ""
}

func (v *View) find(path []string, _ diag.Pos) *native.Table {
	connection, name := v.unit.Connection, graph.NameOf(path)
	table := connection.Table(name)
	// Engines differ in whether a bare name means a table beside the view.
	if table == nil || name.Schema == "" && cmp.Or(connection.Table(types.TableName{Schema: v.table.Name.Schema, Name: name.Name}), table) != table {
		return &native.Table{}
	}
	use := &native.Table{Name: &table.Name, Columns: table.Columns}
	v.query.tables[use] = &Stored{connection: connection, table: table, source: &tree.Source{Table: &tree.Table{Name: table.Name}}}
	v.Tables = append(v.Tables, table.Name)
	return use
}

// Plan returns the rows of a scan of the view as operators over its tables, under the same fields. If it cannot, it says why.
func (v *View) Plan(scan rel.Scan) (plan *rel.Node, whyNot string) {
	fields := make([]tree.FieldID, len(v.table.Columns))
	for i, column := range v.table.Columns {
		at := slices.IndexFunc(scan.Columns, func(read types.Column) bool { return read.Name == column.Name })
		switch {
		case at < 0:
			fields[i] = v.unit.Fields.Declare(column.Name, column.Type)
		case scan.Columns[at].Type.Kind != column.Type.Kind && (!scan.Columns[at].Type.Kind.IsNumber() || !column.Type.Kind.IsNumber()):
			return nil, "its column " + column.Name + " is stored as another type"
		default:
			fields[i] = scan.Fields[at]
		}
	}
	return v.query.Plan(v.unit.Fields, fields, queryCatalog{v.unit, v.query})
}
