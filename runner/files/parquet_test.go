package files

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/runner/warehouse"
	"github.com/quern-dev/quern/runner/warehouse/duckdb"
)

func parquetOf(t *testing.T, query string) string {
	t.Helper()
	session, err := duckdb.Connect(t.Context(), warehouse.Config{URL: "duckdb::memory:"})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = session.Close() }()
	name := filepath.Join(t.TempDir(), "a.parquet")
	if _, err := session.Exec(t.Context(), "COPY ("+query+") TO "+dialects.StandardTextLiteral(name)); err != nil {
		t.Fatal(err)
	}
	content, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestParquet(t *testing.T) {
	one := parquetOf(t, "SELECT 1 AS n, date '2024-01-31' AS d")
	for name, test := range map[string]struct {
		files   []string
		options Options
		want    string
	}{
		"types": {files: []string{"a.parquet", parquetOf(t, `SELECT ' 12' AS t, 1.50::decimal(9,2) AS m, NULL::double AS f, '\xAB'::blob AS b,
			{'n': 12345678901234567890.12, 'l': [1]} AS j, timestamptz '2024-01-31 10:00:00+01' AS z, '2024-01-31 10:00:00.123456789'::timestamp_ns AS ns`)},
			want: "t text(3)!|m decimal(9,2)!|f float|b binary!|j json!|z timestamptz!|ns text(29)!\n" +
				` 12|1.50|NULL|ab|{"n":12345678901234567890.12,"l":[1]}|2024-01-31 09:00:00+00:00|2024-01-31 10:00:00.123456789`},
		"not finite": {files: []string{"a.parquet", parquetOf(t, `SELECT {'l': [0.5::double, 'nan', 'inf', '-inf'], 't': 'a "NaN'} AS j`)},
			want: "j json!\n" + `{"l":[0.5,"NaN","Infinity","-Infinity"],"t":"a \"NaN"}`},
		"no rows": {files: []string{"a.parquet", parquetOf(t, "SELECT 1 AS n WHERE false")}, want: "n integer"},
		"widened": {files: []string{"k=v/it's [1]*.parquet", one, "k=v/z.parquet.gz", compress(one), "z.csv", "N,d\n2.5,2024-02-01 10:00\n"},
			want: "n decimal(2,1)!|d timestamp!|k text(1)\n1.0|2024-01-31 00:00:00|v\n1.0|2024-01-31 00:00:00|v\n2.5|2024-02-01 10:00:00|NULL"},
		"declared": {[]string{"a.parquet", parquetOf(t, "SELECT '31/01/2024' AS d, 7 AS n")}, declare("d", "date", "n", "text"), "d date!|n text!\n2024-01-31|7"},
		"misfit":   {[]string{"a.parquet", one}, declare("d", "integer"), "error: a.parquet:1 … does not fit integer"},
		"damaged":  {files: []string{"a.parquet", one[:len(one)/2]}, want: "error: a.parquet: not a readable Parquet file"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := load(writeFiles(t, test.files...), "**", test.options)
			expect(t, got, err, test.want)
		})
	}
}

func TestRowsCanStopEarly(t *testing.T) {
	dir := writeFiles(t, "a.csv", "n\n0\n1\n", "b.json", `[{"n":0},{"n":1}]`, "c.parquet", parquetOf(t, "SELECT range AS n FROM range(9000)"))
	files, _ := Match(t.Context(), dir, "*")
	table, err := Inspect(t.Context(), dir, files, Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		for row, err := range table.Rows(t.Context(), file) {
			if err != nil || row[0].Text != "0" {
				t.Errorf("%s: got %v, %v", file.Path, row, err)
			}
			break
		}
	}
}
