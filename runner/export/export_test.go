package export

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/files"
)

func column(name string, kind types.Kind) types.Column {
	return types.Column{Name: name, Type: types.Of(kind)}
}

func row(texts ...string) types.Row {
	values := make(types.Row, len(texts))
	for i, text := range texts {
		if text != "NULL" {
			values[i] = types.ValueOf(text)
		}
	}
	return values
}

func TestWrite(t *testing.T) {
	columns := []types.Column{column("=t", types.Text), column("n", types.Decimal), column("f", types.Float), column("b", types.Boolean), column("j", types.JSON)}
	rows := []types.Row{row("", "-12345678901234567890.10", "NaN", "true", "{\"a\":\n 1.10}"), row(`a"<`, "NULL", "1e+21", "NULL", "NULL")}
	first := `{"=t":"","n":-12345678901234567890.10,"f":"NaN","b":true,"j":{"a":1.10}}`
	second := `{"=t":"a\"<","n":null,"f":1e+21,"b":null,"j":null}`
	for format, want := range map[Format][2]string{
		CSV:       {"'=t,n,f,b,j\n", "'=t,n,f,b,j\n\"\",-12345678901234567890.10,NaN,true,\"{\"\"a\"\":\n 1.10}\"\n\"a\"\"<\",,1e+21,,\n"},
		JSON:      {"[]\n", "[\n" + first + ",\n" + second + "\n]\n"},
		JSONLines: {"", first + "\n" + second + "\n"},
	} {
		for i, rows := range [][]types.Row{nil, rows} {
			var out strings.Builder
			count, err := Write(&out, format, columns, types.Result{Rows: rows}.Stream())
			if err != nil || int(count) != len(rows) || out.String() != want[i] {
				t.Errorf("got %d, %v\n%s\nwant\n%s", count, err, &out, want[i])
			}
		}
	}
}

func TestFormulasAreDefused(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1": "'=1+1", "@a": "'@a", "-2+3": "'-2+3", "+cmd|x": `"'+cmd|x"`, " =a": "' =a", "\t1": "\"'\t1\"",
		"-5.5": "-5.5", "-": "-", "a=b": "a=b", "a;=b": `"a;=b"`,
	} {
		if got := string(appendText(nil, text)); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

// roundTrip exports a result and reads it back as a source.
func roundTrip(t *testing.T, name string, result types.Result) (back types.Result) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "it's new")
	if count, err := WriteFile(t.Context(), filepath.Join(dir, name), result.Columns, result.Stream()); err != nil || int(count) != len(result.Rows) {
		t.Fatalf("wrote %d rows: %v", count, err)
	}
	matched, err := files.Match(t.Context(), dir, name)
	if err != nil {
		t.Fatal(err)
	}
	table, err := files.Inspect(t.Context(), dir, matched, files.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if err := back.Collect(table.Columns, table.Rows(t.Context(), matched[0])); err != nil {
		t.Fatal(err)
	}
	return back
}

func TestRandomTextSurvives(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{`"`, ",", ";", "|", "\n", "x\r\n", " ", "\u00a0", `\`, "😀", "x", "NULL"}
	result := types.Result{Columns: []types.Column{column("id", types.Integer), column("a, \"b\"", types.Text)}}
	for id := range 5000 {
		text := ""
		for range random.IntN(6) {
			text += pieces[random.IntN(len(pieces))]
		}
		result.Rows = append(result.Rows, row(strconv.Itoa(id), text))
	}
	for _, name := range []string{"a.csv", "a.JSON", "a.jsonl", "a.parquet"} {
		if back := roundTrip(t, name, result); !reflect.DeepEqual(back.Rows, result.Rows) || back.Columns[1].Name != result.Columns[1].Name {
			t.Errorf("%s: the rows or names differ", name)
		}
	}
}

func TestParquetKeepsTypes(t *testing.T) {
	var result types.Result
	var texts, want []string
	for i, c := range []struct {
		t          types.Type
		text, back string
	}{
		{types.Of(types.Integer), "-9223372036854775808", "integer"},
		{types.DecimalOf(38, 10), "1234567890123456789012345678.0123456789", "decimal(38,10)"},
		{types.Of(types.Decimal), "-0.12345678901234567891", "decimal(38,20)"},
		{types.Type{Kind: types.Decimal, Precision: 65}, strings.Repeat("9", 40), "text(40)"},
		{types.Of(types.Decimal), "NaN", "text(3)"},
		{types.Of(types.Float), "-Infinity", "float"},
		{types.Of(types.Boolean), "true", "boolean"},
		{types.Of(types.Date), "0001-01-01", "date"},
		{types.Of(types.Time), "10:00:00.5", "time"},
		{types.Of(types.Timestamp), "2024-01-31 10:00:00.123456", "timestamp"},
		{types.Of(types.TimestampTZ), "2024-01-31 10:00:00+00:00", "timestamptz"},
		{types.Of(types.JSON), `{"a":1.10}`, "json"},
		{types.Of(types.Binary), "00ff", "binary"},
		{types.Of(types.UUID), "123e4567-e89b-12d3-a456-426614174000", "uuid"},
		{types.Type{Kind: types.Other, Native: "inet"}, "::1", "text(3)"},
	} {
		result.Columns = append(result.Columns, types.Column{Name: "v" + strconv.Itoa(i), Type: c.t})
		texts, want = append(texts, c.text), append(want, c.back)
	}
	result.Rows = []types.Row{row(texts...), make(types.Row, len(texts))}
	back := roundTrip(t, "a.parquet", result)
	if !reflect.DeepEqual(back.Rows, result.Rows) {
		t.Errorf("got %v", back.Rows)
	}
	for i, column := range back.Columns {
		if column.Type.String() != want[i] {
			t.Errorf("%s came back as %s", want[i], column.Type)
		}
	}
}

func TestWriteFileIsAllOrNothing(t *testing.T) {
	columns, failure := []types.Column{column("n", types.Integer)}, errors.New("connection lost")
	for _, name := range []string{"a.csv", "a.parquet"} {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, []byte("old"), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := WriteFile(t.Context(), path, columns, func(yield func(types.Row, error) bool) {
			_ = yield(row("1"), nil) && yield(nil, failure)
		})
		content, _ := os.ReadFile(path)
		if entries, _ := os.ReadDir(filepath.Dir(path)); !errors.Is(err, failure) || string(content) != "old" || len(entries) != 1 {
			t.Errorf("%s: got %v, leaving %q and %v", name, err, content, entries)
		}
		_, err = WriteFile(t.Context(), path, columns, types.Result{}.Stream())
		if info, _ := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 || info.Size() == 3 {
			t.Errorf("%s: got %v, leaving %v", name, err, info)
		}
	}
	if _, err := FormatOf("a.xls"); err == nil {
		t.Error("an unknown extension was accepted")
	}
}
