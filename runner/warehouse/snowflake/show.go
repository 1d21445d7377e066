package snowflake

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/warehouse/base"
)

// SHOW needs no running warehouse, and is far quicker than information_schema. It lists only so many rows.
const mostShown = 10_000

var errTooManyToShow = errors.New("SHOW cannot list them all")

// show returns the rows of a SHOW statement by their columns' names, since Snowflake adds columns between the old ones.
func (s *session) show(ctx context.Context, what string) ([]map[string]string, error) {
	var result types.Result
	err := s.Query(ctx, "SHOW "+what, result.Collect)
	if hasNumber(err, tooManyToShow) || len(result.Rows) >= mostShown {
		return nil, errTooManyToShow
	} else if err != nil {
		return nil, err
	}
	rows := make([]map[string]string, len(result.Rows))
	for i, row := range result.Rows {
		rows[i] = map[string]string{}
		for j, column := range result.Columns {
			rows[i][column.Name] = row[j].Text
		}
	}
	return rows, nil
}

func (s *session) showSchemas(ctx context.Context, database string) ([]string, error) {
	rows, err := s.show(ctx, "TERSE SCHEMAS IN DATABASE "+base.Quote(database))
	if errors.Is(err, errTooManyToShow) {
		return s.Texts(ctx, fmt.Sprintf(schemasSQL, base.Quote(database)))
	}
	var names []string
	for _, row := range rows {
		names = append(names, row["name"])
	}
	return names, err
}

// showTables describes a schema's tables and views. The schema is named as SQL spells it, and as the result must.
func (s *session) showTables(ctx context.Context, spelled, schema string) ([]types.Table, error) {
	// The columns come first, or a table that is made in between would pass for a view.
	columns, err := s.show(ctx, "COLUMNS IN SCHEMA "+spelled)
	if err != nil || len(columns) == 0 {
		return nil, err
	}
	stored, err := s.show(ctx, "TABLES IN SCHEMA "+spelled)
	if err != nil {
		return nil, err
	}
	found := map[string]*types.Table{}
	for _, row := range stored {
		dynamic := row["is_dynamic"] == "Y"
		special := row["is_external"] == "Y" || row["is_event"] == "Y" || row["is_hybrid"] == "Y" || row["is_iceberg"] == "Y"
		found[row["name"]] = &types.Table{View: dynamic, Plain: !dynamic && !special, Transient: row["kind"] == "TRANSIENT" && row["retention_time"] == "0"}
	}
	tables := map[string]*types.Table{}
	for _, row := range columns {
		name := row["table_name"]
		if found[name] == nil {
			found[name] = &types.Table{View: true}
		}
		table := found[name]
		column, err := shownColumn(row, table.View)
		if err != nil {
			return nil, fmt.Errorf("reading the type of %s.%s: %w", name, column.Name, err)
		}
		table.Name, table.Columns, tables[name] = types.TableName{Schema: schema, Name: name}, append(table.Columns, column), table
	}
	var sorted []types.Table
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		sorted = append(sorted, *tables[name])
	}
	return sorted, nil
}

func shownColumn(row map[string]string, inView bool) (types.Column, error) {
	described := struct {
		Type, Collation          string
		Length, Precision, Scale int
		Nullable                 bool
	}{Length: -1, Precision: -1, Scale: -1, Nullable: true}
	err := json.Unmarshal([]byte(row["data_type"]), &described)
	// The scale of a time is its digits after the second.
	column := types.Column{Name: row["column_name"], Type: typeOf(described.Type, sizes{described.Length, described.Precision, described.Scale, described.Scale})}
	column.Type.Collation = described.Collation
	if !inView {
		column.NotNull = !described.Nullable
		column.Identity = row["autoincrement"] != "" || strings.HasSuffix(strings.ToLower(row["default"]), ".nextval")
	}
	return column, err
}
