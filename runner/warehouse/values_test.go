package warehouse_test

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/warehouse"
	. "github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

// sample is a column with awkward values, and a source of more.
type sample struct {
	kind   types.Kind
	native string
	values []string
	random func(*rand.Rand) string
}

func samples(e Engine) []sample {
	moment := func(layout string) func(*rand.Rand) string {
		return func(r *rand.Rand) string { return time.UnixMicro(1e6 + r.Int64N(2e15)).UTC().Format(layout) }
	}
	nines := strings.Repeat("9", 28) + "." + strings.Repeat("9", 10)
	all := []sample{
		{types.Text, spelling(e, "text", "mysql,mariadb=longtext", "sqlserver=nvarchar(max)", "trino=varchar"),
			[]string{"", " ", "NULL", `\N`, `\.`, "a\tb\nc\r\n", `back\slash\`, `'"%s?`, "😀 Ærø 日本", "twelve bytes", "thirteen byte", strings.Repeat("long ", 30000)},
			func(r *rand.Rand) string {
				letters, text := []rune("\\\t\n\r'\",N0 é😀\x1a"), make([]rune, r.IntN(20))
				for i := range text {
					text[i] = letters[r.IntN(len(letters))]
				}
				return string(text)
			}},
		{types.Integer, "bigint", []string{"0", "-9223372036854775808", "9223372036854775807"},
			func(r *rand.Rand) string { return fmt.Sprint(int64(r.Uint64()) >> r.IntN(64)) }},
		{types.Decimal, "decimal(38,10)", []string{nines, "-" + nines, "0.0000000000", "-0.0000000001", "1234567890123456.7800000000"},
			func(r *rand.Rand) string {
				return fmt.Sprintf("%d.%010d", int64(r.Uint64())>>r.IntN(64), r.Int64N(1e10))
			}},
		{types.Decimal, "decimal(4,2)", []string{"-0.05", "99.99", "1.00"}, nil},
		{types.Float, "double precision", []string{"0", "0.1", "1e+21", "-1.7976931348623157e+308", "0.30000000000000004"},
			func(r *rand.Rand) string {
				return strconv.FormatFloat(math.Ldexp(r.Float64(), r.IntN(200)-100), 'g', -1, 64)
			}},
		{types.Boolean, spelling(e, "boolean", "sqlserver=bit"), []string{"true", "false"}, nil},
		{types.Date, "date", []string{"0001-01-01", "1582-10-10", "1969-12-31", "9999-12-31"}, moment(types.DateLayout)},
		{types.Time, spelling(e, "time(6)", "duckdb=time"), []string{"00:00:00", "10:00:00.5", "23:59:59.999999"}, moment(types.TimeLayout)},
		{types.Timestamp, spelling(e, "timestamp", "mysql,mariadb=datetime(6)", "sqlserver=datetime2(6)"),
			[]string{"1000-01-01 00:00:00", "1969-12-31 23:59:59.000001", "9999-12-31 23:59:59.999999"}, moment(types.TimestampLayout)},
		{types.TimestampTZ, spelling(e, "timestamptz", "mysql,mariadb=timestamp(6) NULL", "sqlserver=datetimeoffset(6)", "trino=timestamp(6) with time zone"),
			[]string{"2024-03-31 01:30:00+00:00", "2024-01-31 10:00:00.12+00:00"}, moment(types.TimestampTZLayout)},
		{types.Binary, spelling(e, "blob", "postgres=bytea", "sqlserver=varbinary(max)", "snowflake=binary", "trino=varbinary"), []string{"", "00", "5c4e090a27ff"},
			func(r *rand.Rand) string {
				bytes := make([]byte, r.IntN(20))
				for i := range bytes {
					bytes[i] = byte(r.Uint32())
				}
				return hex.EncodeToString(bytes)
			}},
	}
	if e.Product != "sqlserver" && e.Product != "trino" {
		all = append(all, sample{types.JSON, spelling(e, "json", "snowflake=variant"), []string{`[9007199254740993]`, `"a\\b\"😀"`, "null", "{}"}, nil})
	}
	if e.Product != "mysql" && e.Product != "snowflake" {
		all = append(all, sample{types.UUID, spelling(e, "uuid", "sqlserver=uniqueidentifier"),
			[]string{"01234567-89ab-4def-8123-456789abcdef", "f1234567-89ab-4def-8123-456789abcdef"}, nil})
	}
	if e.Product == "duckdb" || e.Product == "postgres" {
		all = append(all,
			sample{types.Float, "real", []string{"Infinity", "-Infinity", "NaN", "0.1", "1.6777216e+07"}, nil},
			sample{types.Timestamp, "timestamp", []string{"infinity", "-infinity", "10000-01-01 00:00:00"}, nil},
			sample{types.Date, "date", []string{"infinity", "-infinity"}, nil},
			sample{types.Time, "time", []string{"24:00:00"}, nil},
			sample{types.JSON, "json", []string{`{"b": 0.10000000000000000000001, "a": 1e400}`}, nil},
			sample{types.Other, "interval", []string{"3 days 04:05:06"}, nil},
			sample{types.Other, "int[]", []string{spelling(e, "{1,NULL}", "duckdb=[1, NULL]")}, nil})
	}
	return all
}

func tableNamed(t testing.TB, s warehouse.Session, name string) types.Table {
	t.Helper()
	tables, err := s.Tables(context.Background(), s.Server().Schema)
	must(t, err)
	for _, table := range tables {
		if strings.EqualFold(table.Name.Name, name) {
			return table
		}
	}
	t.Fatalf("there is no table %s among %v", name, tables)
	return types.Table{}
}

func destination(t testing.TB, s warehouse.Session, name string) warehouse.Destination {
	t.Helper()
	table := tableNamed(t, s, name)
	return warehouse.Destination{Name: table.Name, Columns: table.Columns}
}

func TestValuesArriveExactly(t *testing.T) {
	onEach(t, func(t *testing.T, e Engine, _ string, s warehouse.Session) {
		columns, definition := samples(e), "id int"
		for i, column := range columns {
			definition += fmt.Sprintf(", c%d %s", i, column.native)
		}
		Exec(t, s, "CREATE TABLE t ("+definition+")")
		random, want := rand.New(rand.NewPCG(1, 2)), make([]types.Row, 5000)
		for id := range want {
			want[id] = append(make(types.Row, 0, 1+len(columns)), types.ValueOf(strconv.Itoa(id)))
			for _, column := range columns {
				var cell types.Value
				if id < len(column.values) {
					cell = types.ValueOf(column.values[id])
				} else if column.random != nil && random.IntN(8) > 0 {
					cell = types.ValueOf(column.random(random))
				}
				want[id] = append(want[id], cell)
			}
		}
		table := destination(t, s, "t")
		for i, column := range columns {
			if got := table.Columns[i+1].Type; got.Kind != column.kind {
				t.Errorf("%s is %s, want %s", column.native, got.Kind, column.kind)
			}
		}
		if count, err := s.Load(t.Context(), table, types.Result{Rows: want}.Stream()); err != nil || count != int64(len(want)) {
			t.Fatalf("loaded %d rows: %v", count, err)
		}
		got := Query(t, s, "SELECT * FROM t ORDER BY id").Rows
		if len(got) != len(want) {
			t.Fatalf("read %d rows of %d", len(got), len(want))
		}
		for i := range want {
			if !slices.Equal(want[i], got[i]) {
				t.Fatal(cmp.Diff(want[i], got[i]))
			}
		}
	})
}

func rowsOf(lines ...string) types.Stream {
	var result types.Result
	for _, line := range lines {
		var row types.Row
		for cell := range strings.SplitSeq(line, "|") {
			row = append(row, types.Value{Text: strings.TrimPrefix(cell, "NULL"), Valid: cell != "NULL"})
		}
		result.Rows = append(result.Rows, row)
	}
	return result.Stream()
}

func TestLoadIsAllOrNothing(t *testing.T) {
	onEach(t, func(t *testing.T, e Engine, _ string, s warehouse.Session) {
		Exec(t, s, "CREATE TABLE t (id int NOT NULL"+spelling(e, " PRIMARY KEY", "trino=")+", price decimal(4,2), born date, code varchar(3))")
		table, good := destination(t, s, "t"), "1|1.50|2024-01-31|abc"
		table.Columns[3].Type.Length = 3 // which DuckDB does not keep
		bad := []string{
			"x|NULL|NULL|NULL", "2.5|NULL|NULL|NULL", "NULL|NULL|NULL|NULL", "|NULL|NULL|NULL", "2|1.505|NULL|NULL", "2|100|NULL|NULL",
			"2|NULL|2024-02-30|NULL", "2|NULL|2024-01-31 10:00:00|NULL", "2|NULL|NULL|abc ", "2|NULL|NULL|\xff", "2|NULL",
		}
		if e.Product != "snowflake" && e.Product != "trino" {
			bad = append(bad, good)
		}
		for _, row := range bad {
			if _, err := s.Load(t.Context(), table, rowsOf(good, row)); err == nil {
				t.Fatalf("%q was loaded", row)
			}
		}

		broken := errors.New("the source broke")
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		for _, cause := range []error{broken, context.Canceled} {
			_, err := s.Load(ctx, table, func(yield func(types.Row, error) bool) {
				for id := 0; yield(types.Row{types.ValueOf(strconv.Itoa(id)), {}, {}, {}}, nil); id++ {
					if id == 30000 && errors.Is(cause, broken) {
						yield(nil, broken)
						return
					} else if id == 30000 {
						cancel()
					}
				}
			})
			wantError(t, err, cause)
		}

		wantRows(t, s, "SELECT count(*) FROM t", "0")
		if e.Product == "trino" { // which has no transactions
			return
		}
		must(t, s.Begin(t.Context()))
		for _, rows := range []types.Stream{rowsOf(), rowsOf(good)} {
			_, err := s.Load(t.Context(), table, rows)
			must(t, err)
		}
		wantRows(t, s, "SELECT * FROM t", good)
		must(t, s.Rollback(t.Context()))
		wantRows(t, s, "SELECT count(*) FROM t", "0")
	})
}

func TestLoadSomeColumnsOfATemporaryTable(t *testing.T) {
	onEach(t, func(t *testing.T, e Engine, _ string, s warehouse.Session) {
		if e.Product == "trino" {
			t.Skip("Trino has no temporary tables")
		}
		name, odd := spelling(e, "t", "sqlserver=#t"), spelling(e, `"a ""b"" ?"`, "mysql,mariadb=`a \"b\" ?`")
		Exec(t, s, spelling(e, "CREATE TEMPORARY TABLE ", "sqlserver=CREATE TABLE ")+name+" (x int DEFAULT 7, "+odd+" int DEFAULT 8, y int)")
		integer := types.Of(types.Integer)
		_, err := s.Load(t.Context(), warehouse.Destination{
			Name: types.TableName{Name: stored(e, "t")}, Temporary: true,
			Columns: []types.Column{{Name: stored(e, "y"), Type: integer}, {Name: `a "b" ?`, Type: integer}},
		}, rowsOf("1|NULL", "2|3"))
		must(t, err)
		wantRows(t, s, "SELECT * FROM "+name+" ORDER BY y", "7|NULL|1\n7|3|2")
	})
}
