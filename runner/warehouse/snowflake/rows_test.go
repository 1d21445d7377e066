package snowflake

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/warehouse/snowflake/snowflaketest"
)

// arrowReply has one column, with a value, given as JSON, and a NULL.
func arrowReply(t *testing.T, column snowflaketest.Column, storage arrow.DataType, value string) *reply {
	column.Name = "A"
	schema := arrow.NewSchema([]arrow.Field{{Name: "A", Type: storage, Nullable: true}}, nil)
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[{"A": `+value+`}, {"A": null}]`))
	must(t, err)
	return &reply{Columns: []snowflaketest.Column{column}, Record: record}
}

func TestValuesAreReadExactly(t *testing.T) {
	type column = snowflaketest.Column
	int64s, nines := arrow.PrimitiveTypes.Int64, strings.Repeat("9", 37)
	for _, c := range []struct {
		column     column
		storage    arrow.DataType
		sent, want string
	}{
		{column{Type: "fixed", Precision: 18, Scale: 2}, int64s, `"123456789012345678"`, "1234567890123456.78"},
		{column{Type: "fixed", Precision: 38, Scale: 3}, arrow.PrimitiveTypes.Int8, "-5", "-0.005"},
		{column{Type: "fixed", Precision: 38, Scale: 1}, &arrow.Decimal128Type{Precision: 38}, `"` + nines + `8"`, nines + ".8"},
		{column{Type: "real"}, arrow.PrimitiveTypes.Float64, "0.30000000000000004", "0.30000000000000004"},
		{column{Type: "boolean"}, arrow.FixedWidthTypes.Boolean, "true", "true"},
		{column{Type: "text"}, arrow.BinaryTypes.String, `"😀"`, "😀"},
		{column{Type: "variant"}, arrow.BinaryTypes.String, `"[9007199254740993]"`, "[9007199254740993]"},
		{column{Type: "binary"}, arrow.BinaryTypes.Binary, `"AP8="`, "00ff"},
		{column{Type: "date"}, arrow.FixedWidthTypes.Date32, `"9999-12-31"`, "9999-12-31"},
		{column{Type: "time", Scale: 6}, int64s, "36000000001", "10:00:00.000001"},
		{column{Type: "time", Scale: 3}, arrow.PrimitiveTypes.Int32, "36000001", "10:00:00.001"},
		{column{Type: "timestamp_ntz", Scale: 6}, int64s, "-1", "1969-12-31 23:59:59.999999"},
		{column{Type: "time", Scale: 9}, int64s, "36000123456789", "10:00:00.123456789"},
		{column{Type: "timestamp_ltz", Scale: 3}, int64s, "1500", "1970-01-01 00:00:01.5+00:00"},
	} {
		t.Run(c.want, func(t *testing.T) {
			s, _ := start(t, script(map[string]*reply{
				"SELECT a": arrowReply(t, c.column, c.storage, c.sent),
				`SELECT $1::TIME(9) AS "A" FROM TABLE(RESULT_SCAN(`: arrowReply(t, column{Type: "time", Scale: 9}, int64s, "36000001000000"),
			}))
			var got types.Row
			must(t, s.Query(t.Context(), "SELECT a FROM t", func(_ []types.Column, rows types.Stream) error {
				for row, err := range rows {
					must(t, err)
					got = append(got, row...)
				}
				return nil
			}))
			same(t, types.Row{types.ValueOf(c.want), {}}, got)
		})
	}
}
