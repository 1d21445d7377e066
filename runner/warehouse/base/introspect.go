package base

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/quern-dev/quern/dialects/types"
)

// Introspection is the queries that describe one schema. Each row starts with a table's name.
// An engine leaves out those that it has no use for.
type Introspection struct {
	// Tables gives: table, view, plain, no rollback and, where they matter, lockable and transient.
	Tables string
	// TableDetail, if set, is given the cells after those. Unless it says that some table may have keys or indexes, none are asked for.
	TableDetail func(table string, details types.Row) (mayHaveKeys bool)
	// Columns gives, in the columns' order: table, column, not null, identity, generated, and then details.
	Columns string
	// Detail completes a column from those details.
	Detail func(table string, column *types.Column, details types.Row)
	// Indexes gives, index by index with the primary key first: table, index's name, column, enforced key.
	// The column is NULL for an expression.
	Indexes string
	// Triggers gives: table, trigger.
	Triggers string
	// Referenced gives the tables that a foreign key points at and, where the engine has them, whether deleting cascades.
	Referenced string
}

// IsTrue reads a flag, which is a Boolean on some engines and a number on others.
func IsTrue(cell types.Value) bool { return cell.Text == "true" || cell.Text == "1" }

// Int reads a size, which is -1 if it is NULL.
func Int(cell types.Value) int {
	if size, err := strconv.Atoi(cell.Text); err == nil {
		return size
	}
	return -1
}

// ColumnOf reads a row of the Columns query.
func (i Introspection) ColumnOf(row types.Row) types.Column {
	column := types.Column{Name: row[1].Text, NotNull: IsTrue(row[2]), Identity: IsTrue(row[3]), Generated: IsTrue(row[4])}
	i.Detail(row[0].Text, &column, row[5:])
	return column
}

type index struct {
	name            string
	columns         []string
	key, expression bool
}

type foundTable struct {
	types.Table
	indexes []index
}

// Introspect runs the queries and puts their rows together, sorted by table.
func (s *Session) Introspect(ctx context.Context, schema string, queries Introspection) ([]types.Table, error) {
	found, mayHaveKeys := map[string]*foundTable{}, queries.TableDetail == nil
	err := s.Each(ctx, queries.Tables, func(row types.Row) {
		if queries.TableDetail != nil && queries.TableDetail(row[0].Text, row[6:]) {
			mayHaveKeys = true
		}
		found[row[0].Text] = &foundTable{Table: types.Table{
			Name: types.TableName{Schema: schema, Name: row[0].Text},
			View: IsTrue(row[1]), Plain: IsTrue(row[2]), NoRollback: IsTrue(row[3]),
			Lockable: len(row) > 4 && IsTrue(row[4]), Transient: len(row) > 5 && IsTrue(row[5]),
		}}
	})
	if err != nil || len(found) == 0 {
		return nil, err
	}
	if !mayHaveKeys {
		queries.Indexes, queries.Referenced = "", ""
	}
	for _, part := range []struct {
		sql string
		add func(*foundTable, types.Row)
	}{
		{queries.Columns, func(t *foundTable, row types.Row) {
			column := queries.ColumnOf(row)
			if t.View {
				column = types.Column{Name: column.Name, Type: column.Type}
			}
			t.Columns = append(t.Columns, column)
		}},
		{queries.Indexes, (*foundTable).addIndexColumn},
		{queries.Triggers, func(t *foundTable, row types.Row) { t.Triggers = append(t.Triggers, row[1].Text) }},
		{queries.Referenced, func(t *foundTable, row types.Row) {
			t.Referenced, t.Cascades = true, t.Cascades || len(row) > 1 && IsTrue(row[1])
		}},
	} {
		if part.sql == "" {
			continue
		}
		err := s.Each(ctx, part.sql, func(row types.Row) {
			if table := found[row[0].Text]; table != nil { // others were made since the first query
				part.add(table, row)
			}
		})
		if err != nil {
			return nil, err
		}
	}
	tables := make([]types.Table, 0, len(found))
	for _, table := range found {
		tables = append(tables, table.complete())
	}
	slices.SortFunc(tables, func(a, b types.Table) int { return strings.Compare(a.Name.Name, b.Name.Name) })
	return tables, nil
}

func (t *foundTable) addIndexColumn(row types.Row) {
	if len(t.indexes) == 0 || t.indexes[len(t.indexes)-1].name != row[1].Text {
		t.indexes = append(t.indexes, index{name: row[1].Text, key: true})
	}
	last := &t.indexes[len(t.indexes)-1]
	last.columns = append(last.columns, row[2].Text)
	last.expression = last.expression || !row[2].Valid
	last.key = last.key && IsTrue(row[3])
}

func (t *foundTable) complete() types.Table {
	for _, index := range t.indexes {
		if index.expression {
			continue
		}
		t.Indexes = append(t.Indexes, types.Index{Name: index.name, Columns: index.columns})
		if index.key {
			t.Keys = append(t.Keys, index.columns)
		}
	}
	return t.Table
}
