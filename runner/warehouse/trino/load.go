package trino

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/quern-dev/quern/dialects"
	trinosql "github.com/quern-dev/quern/dialects/trino"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/warehouse"
	"github.com/quern-dev/quern/runner/warehouse/base"
)

// Trino has no bulk path, so rows travel in the text of statements. They go as one JSON literal,
// which the server reads many times faster than a list of VALUES.

// maxStatement is Trino's usual query.max-length. It is a variable for the sake of tests.
var maxStatement = 1_000_000

var jsonRows = base.Layout{Null: "null", RowStart: "[", Separator: ',', RowEnd: "],"}

// Load gives the table all the rows or none, in one snapshot. Rows that take several statements are collected in a work table first.
func (s *session) Load(ctx context.Context, table warehouse.Destination, source types.Stream) (int64, error) {
	work := types.TableName{Schema: table.Name.Schema, Name: "quern_tmp_load_" + dialects.Digest(table.Name.Name)[:12]}
	load := &loader{session: s, table: table, work: base.TableSQL(work, base.Quote), values: valuesOf(table.Columns)}
	count, err := s.Bulk(ctx, table, source, func(rows base.Rows) (int64, error) { return load.send(ctx, rows) })
	if load.collecting {
		_, dropErr := s.conn.Exec(context.WithoutCancel(ctx), "DROP TABLE IF EXISTS "+load.work)
		err = cmp.Or(err, classify(dropErr))
	}
	return count, err
}

// loader is one load.
type loader struct {
	session *session
	table   warehouse.Destination
	// work names the work table, which exists once collecting is true.
	work       string
	collecting bool
	// values is the select list that turns a row of JSON into the table's columns.
	values string
}

func (l *loader) send(ctx context.Context, rows base.Rows) (int64, error) {
	insert := "INSERT INTO " + base.TargetSQL(l.table, base.Quote) + "\n"
	const otherText = 500
	room := maxStatement - len(insert) - len(l.values) - otherText
	var batch []byte
	for row := range jsonRows.Blocks(rows, base.Spellers(l.table.Columns, speller), 1) {
		if len(batch) > 0 && len(batch)+len(row) > room {
			if err := l.collect(ctx, batch); err != nil {
				return 0, err
			}
			batch = batch[:0]
		}
		batch = append(batch, row...)
	}
	switch {
	case len(batch) == 0 || l.session.Ready(ctx) != nil: // the source may have failed
		return 0, nil
	case !l.collecting:
		return l.session.conn.Exec(ctx, insert+l.query(batch))
	}
	if err := l.collect(ctx, batch); err != nil {
		return 0, err
	}
	return l.session.conn.Exec(ctx, insert+"SELECT * FROM "+l.work)
}

func (l *loader) collect(ctx context.Context, batch []byte) error {
	head := "INSERT INTO " + l.work + "\n"
	if !l.collecting {
		l.collecting, head = true, "CREATE OR REPLACE TABLE "+l.work+" AS\n" // a killed run may have left one
	}
	_, err := l.session.conn.Exec(ctx, head+l.query(batch))
	return err
}

func (l *loader) query(batch []byte) string {
	return "SELECT " + l.values + "\nFROM UNNEST(CAST(json_parse('[" + string(batch[:len(batch)-1]) + "]') AS ARRAY(ARRAY(VARCHAR)))) AS sent (r)"
}

func valuesOf(columns []types.Column) string {
	d, values := trinosql.New(trinosql.Baseline), make([]string, len(columns))
	for i, column := range columns {
		value := fmt.Sprintf("CAST(r[%d] AS %s)", i+1, d.CastName(column.Type))
		switch column.Type.Kind {
		case types.Binary:
			value = fmt.Sprintf("from_hex(r[%d])", i+1)
		case types.Other:
			value = fmt.Sprintf("CAST(json_parse(r[%d]) AS %s)", i+1, column.Type.Native)
		}
		values[i] = fmt.Sprint(value, " AS c", i+1)
	}
	return strings.Join(values, ", ")
}

// speller writes a cell as a JSON string within an SQL literal.
func speller(t types.Type) base.Speller {
	return func(buffer []byte, text string) []byte {
		if t.Kind == types.Date {
			text = strings.TrimSuffix(text, " 00:00:00")
		}
		if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' || r == '\'' }) {
			return append(append(append(buffer, '"'), text...), '"')
		}
		quoted, _ := json.Marshal(text) // a string always has a JSON form
		return append(buffer, strings.ReplaceAll(string(quoted), "'", "''")...)
	}
}
