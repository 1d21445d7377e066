package load

import (
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// FindColumn returns the position of the column with a name, matching exactly or else ignoring case. It is -1 for none.
func FindColumn(columns []types.Column, name string) int {
	if i := slices.IndexFunc(columns, func(c types.Column) bool { return c.Name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(columns, func(c types.Column) bool { return strings.EqualFold(c.Name, name) })
}

func hasColumn(table *types.Table, name string) bool { return FindColumn(table.Columns, name) >= 0 }

// columnOf returns a column that the table is known to have.
func columnOf(table *types.Table, name string) types.Column {
	return table.Columns[FindColumn(table.Columns, name)]
}

// columnsFor returns the table's column for each of the rows' columns.
func columnsFor(d *dialects.Dialect, table *types.Table, rows *rel.Frame) []types.Column {
	columns := make([]types.Column, len(rows.Columns))
	for i, column := range rows.Columns {
		columns[i] = columnOf(table, d.Fold(column.Name))
	}
	return columns
}

func columnNames(columns []rel.Column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return names
}

// valueAt reads the rows' column at a position.
func valueAt(rows *rel.Frame, position int) *tree.Expr { return rows.Ref(rows.Columns[position].ID) }

// valueNamed reads the rows' column with a name.
func valueNamed(rows *rel.Frame, name string) *tree.Expr { return valueAt(rows, rows.Index(name)) }

// addedColumns names the columns that a target's settings add to the rows'.
func addedColumns(settings spec.Target) []string {
	names := []string{settings.Identity, settings.AmendedDate}
	if settings.Option == spec.History {
		from, to, current := settings.History.Columns()
		names = append(names, from, to, current)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// wantedColumn is a column that the table must have.
type wantedColumn struct {
	types.Column
	automatic dialects.Automatic
}

// wantedColumns returns a load's columns in the order that a new table has them, and lists them in its record.
func wantedColumns(d *dialects.Dialect, table tree.Table, load Load) []wantedColumn {
	columns, names := make([]wantedColumn, 0, len(load.Rows.Columns)), make([]string, 0, len(load.Rows.Columns))
	add := func(name string, t types.Type, automatic func(*dialects.Dialect, tree.Table, string) dialects.Automatic) {
		column := wantedColumn{Column: types.Column{Name: d.Fold(name), Type: t, Identity: name == load.Target.Identity}}
		if automatic != nil {
			column.automatic = automatic(d, table, column.Name)
		}
		columns, names = append(columns, column), append(names, column.Name)
	}
	if load.Target.Identity != "" {
		add(load.Target.Identity, tree.IntegerType, d.Identity)
	}
	for _, column := range load.Rows.Columns {
		add(column.Name, load.Rows.Ref(column.ID).Type.Computed(), nil)
	}
	if load.Target.Option == spec.History {
		from, to, current := load.Target.History.Columns()
		add(from, beginning.Type, nil)
		add(to, beginning.Type, nil)
		if current != "" {
			add(current, tree.BooleanType, nil)
		}
	}
	if load.Target.AmendedDate != "" {
		add(load.Target.AmendedDate, types.Of(types.TimestampTZ), d.AmendedDate)
	}
	load.Record.Columns = names
	return columns
}

// readBack returns a new column as the next run will find it in the catalog.
func readBack(s *Script, column types.Column) types.Column {
	unknown := column.Type.Kind == types.Null && s.Open
	if column.Type.Kind != types.TimestampTZ && !unknown {
		column.Type = s.Dialect.Stored(column.Type)
	}
	column.Type.Element, column.NotNull = nil, column.NotNull || column.Identity && s.Dialect.IdentityNotNull
	return column
}
