package files

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/quern-dev/quern/dialects/types"
)

// writeFiles makes a folder from pairs of name and content.
func writeFiles(t testing.TB, pairs ...string) string {
	t.Helper()
	dir := t.TempDir()
	for pair := range slices.Chunk(pairs, 2) {
		name := filepath.Join(dir, pair[0])
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(pair[1]), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// load reads files through a Table, and shows them as "name type[!]|…" and then a line a row.
func load(dir, pattern string, options Options) (string, error) {
	ctx := context.Background()
	files, err := Match(ctx, dir, pattern)
	if err != nil {
		return "", err
	}
	table, err := Inspect(ctx, dir, files, options)
	if err != nil {
		return "", err
	}
	var header []string
	for _, column := range table.Columns {
		header = append(header, column.Name+" "+column.Type.String()+map[bool]string{true: "!"}[column.NotNull])
	}
	shown := strings.Join(header, "|")
	for _, file := range files {
		rows, err := show(table.Rows(ctx, file))
		shown += rows
		if err != nil {
			return "", errors.New("found only while loading")
		}
	}
	return shown, nil
}

func show(rows types.Stream) (string, error) {
	var shown strings.Builder
	for row, err := range rows {
		if err != nil {
			return shown.String(), err
		}
		separator := "\n"
		for _, value := range row {
			if !value.Valid {
				value.Text = "NULL"
			}
			shown.WriteString(separator + value.Text)
			separator = "|"
		}
	}
	return shown.String(), nil
}

// expect compares a result with want, or an error with the parts of want that follow "error: ", split at " … ".
func expect(t *testing.T, got string, err error, want string) {
	t.Helper()
	parts, wantsError := strings.CutPrefix(want, "error: ")
	if !wantsError {
		if err != nil || got != want {
			t.Errorf("got %v\n%s\nwant\n%s", err, got, want)
		}
		return
	}
	for part := range strings.SplitSeq(parts, " … ") {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v\n%s\nwant an error with %q", err, got, part)
		}
	}
}

func declare(pairs ...string) Options {
	options := Options{Types: map[string]types.Type{}}
	for pair := range slices.Chunk(pairs, 2) {
		options.Types[pair[0]], _ = types.Parse(pair[1])
	}
	return options
}

func compress(text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return packed.String()
}

func TestMatch(t *testing.T) {
	dir := writeFiles(t, "d/b.csv", "a\n1", "d/a.csv", "a\n1", "d/x/c.csv", "a\n2", "d/._a.csv", "junk", "odd [1].csv", "a", "zero.csv", "")
	for pattern, want := range map[string]string{
		"d/*.csv":      "d/a.csv d/b.csv",
		"./d/**/*.csv": "d/a.csv d/b.csv d/x/c.csv",
		"odd [1].csv":  "odd [1].csv",
		"d":            "error: folder",
		"none/*.csv":   "error: no file matches none/*.csv",
		"none.csv":     "error: no file matches",
		"*.csv":        "error: zero.csv … zero bytes",
	} {
		files, err := Match(context.Background(), dir, pattern)
		var paths []string
		for _, file := range files {
			paths = append(paths, file.Path)
		}
		expect(t, strings.Join(paths, " "), err, want)
	}
	files, err := Match(t.Context(), filepath.Join(dir, "d/x"), "../**/[ac].csv")
	if err != nil || len(files) != 2 || files[0].Path != "../a.csv" || files[0].Hash == files[1].Hash {
		t.Errorf("got %v, %v", files, err)
	}
}

func TestGlobsWiden(t *testing.T) {
	for name, test := range map[string]struct {
		files []string
		want  string
	}{
		"names and numbers": {[]string{"a.csv", "id,v\n1,5\n", "b.csv", "V;ID;x\n1,25;2;q\n"},
			"id integer!|v decimal(3,2)!|x text(1)\n1|5.00|NULL\n2|1.25|q"},
		"text keeps spellings": {[]string{"a.csv", "d,n\n01/02/2024,1.50\n", "b.csv", "d,n\nsoon,007\n"},
			"d text(10)!|n text(4)!\n01/02/2024|1.50\nsoon|007"},
		"one file proves the order": {[]string{"a.csv", "d\n01/02/2024\n", "b.csv", "d\n13/02/2024 10:00\n"},
			"d timestamp!\n2024-02-01 00:00:00\n2024-02-13 10:00:00"},
		"files disagree": {[]string{"a.csv", "d\n01/02/2024\n", "b.csv", "d\n13/02/2024\n", "c.csv", "d\n02/13/2024\n"},
			"error: a.csv:2 … date_format"},
		"formats":      {[]string{"a.csv", "n\n", "b.json", "[]", "c.jsonl.gz", compress(`{"N":1}`), "d.tsv", "n\n2\n"}, "n integer!\n1\n2"},
		"cut short":    {[]string{"a.csv.gz", compress("a,b\n1,2\n3,4\n")[:25]}, "error: a.csv.gz … unexpected EOF"},
		"unknown":      {[]string{"a.pdf", "PK"}, "error: unknown kind of file"},
		"old workbook": {[]string{"a.xls", "PK"}, "error: save it as .xlsx"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := load(writeFiles(t, test.files...), "*", Options{})
			expect(t, got, err, test.want)
		})
	}
}

func TestChangedFileIsRefused(t *testing.T) {
	dir := writeFiles(t, "a.csv", "a\n1\n")
	files, _ := Match(context.Background(), dir, "a.csv")
	table, err := Inspect(t.Context(), dir, files, Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, content := range []string{"a\n2\n", "a\nx\n", ""} {
		if err := os.WriteFile(filepath.Join(dir, "a.csv"), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
		if _, err := show(table.Rows(t.Context(), files[0])); !errors.Is(err, ErrChanged) {
			t.Errorf("after writing %q: %v", content, err)
		}
	}
}

func TestUntypedColumns(t *testing.T) {
	dir := writeFiles(t, "a.csv", "a,b,c\n1,,\n")
	files, _ := Match(context.Background(), dir, "a.csv")
	if table, err := Inspect(t.Context(), dir, files, declare("c", "text")); err != nil || !slices.Equal(table.Untyped, []string{"b"}) {
		t.Errorf("got %v, %v", table, err)
	}
}

func TestCancel(t *testing.T) {
	dir := writeFiles(t, "a.csv", "a\n1\n")
	files, _ := Match(context.Background(), dir, "a.csv")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Inspect(ctx, dir, files, Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestEmpty(t *testing.T) {
	table, err := Empty(declare("b", "date", "a", "integer"))
	if err != nil || listNames(table.Columns) != "a, b" || table.Columns[1].Type.Kind != types.Date {
		t.Errorf("got %v, %v", table, err)
	}
	_, err = Empty(Options{})
	expect(t, "", err, "error: `types`")
}

func BenchmarkInspect(b *testing.B) {
	content := "id,name,amount,day,at\n" + strings.Repeat("123456,\"Lee, Bo\",1234.56,2024-01-31,2024-01-31 10:00:00\n", 200_000)
	dir := writeFiles(b, "a.csv", content)
	files, _ := Match(context.Background(), dir, "a.csv")
	b.SetBytes(int64(len(content)))
	for b.Loop() {
		if _, err := Inspect(b.Context(), dir, files, Options{}); err != nil {
			b.Fatal(err)
		}
	}
}
