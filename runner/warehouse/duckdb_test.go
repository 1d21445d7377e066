package warehouse_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quern-dev/quern/runner/warehouse"
	"github.com/quern-dev/quern/runner/warehouse/duckdb"
	. "github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

// probeVariable makes the test binary try to open a file, as another process: "read" or "write", a space and a URL.
const probeVariable = "QUERN_TEST_OPEN"

func probe(request string) string {
	mode, url, _ := strings.Cut(request, " ")
	s, err := duckdb.Connect(context.Background(), warehouse.Config{URL: url, ReadOnly: mode == "read"})
	if errors.Is(err, warehouse.ErrBusy) {
		return "busy"
	}
	if err == nil {
		err = s.Close()
	}
	if err != nil {
		return err.Error()
	}
	return "open"
}

func wantFromAnotherProcess(t *testing.T, mode, url, want string) {
	t.Helper()
	command := exec.Command(os.Args[0])
	command.Env = append(os.Environ(), probeVariable+"="+mode+" "+url)
	if got, err := command.Output(); err != nil || string(got) != want {
		t.Fatalf("another process that would %s got %s (%v), want %s", mode, got, err, want)
	}
}

func TestDuckDBSharesItsFile(t *testing.T) {
	e := Named(t, "duckdb")
	dir := t.TempDir()
	const name = "it's 100% #1?.duckdb"
	url, reading := "duckdb:"+filepath.Join(dir, name), warehouse.Config{URL: "duckdb:" + name, Dir: dir, ReadOnly: true}

	early := e.OpenConfig(t, reading)
	Exec(t, early, "CREATE TEMP TABLE scratch AS SELECT 7 AS a")
	if files, _ := os.ReadDir(dir); len(files) > 0 {
		t.Fatalf("a read-only session made %v", files)
	}
	writer := e.Open(t, url)
	Exec(t, writer, "CREATE TABLE t AS SELECT 1 AS a")
	wantRows(t, early, "SELECT * FROM t, scratch", "1|7")
	wantFromAnotherProcess(t, "read", url, "busy")
	sign := filepath.Join(dir, name+".waiting")
	_, err := os.Stat(sign)
	must(t, errors.Join(err, writer.Close(), early.Close()))
	wantFromAnotherProcess(t, "write", url, "open")
	if _, err := os.Stat(sign); err == nil {
		t.Error("the sign of waiting outlasts the wait")
	}

	reader := e.OpenConfig(t, reading)
	wantFromAnotherProcess(t, "read", url, "open")
	wantFromAnotherProcess(t, "write", url, "busy")
	Exec(t, e.Open(t, url), "INSERT INTO t VALUES (2)")
	wantRows(t, reader, "SELECT a FROM t", "1\n2")
	if _, err := reader.Exec(t.Context(), "COMMIT; DROP TABLE t"); err == nil {
		t.Error("a read-only session left its transaction")
	}
}

func TestDuckDBQueries(t *testing.T) {
	s := Named(t, "duckdb").Open(t, "duckdb::memory:?threads=2")
	Exec(t, s, "CREATE TABLE t AS SELECT range AS i, range % 2 AS odd FROM range(4)")
	for sql, want := range map[string]string{
		"SELECT current_setting('autoinstall_known_extensions'), current_setting('autoload_known_extensions'), current_setting('TimeZone')": "false|false|UTC",
		"SELECT i AS a, [i] AS a FROM t ORDER BY i DESC LIMIT 2; ":                                                                          "3|[3]\n2|[2]",
		"SELECT NULL, -170141183460469231731687303715884105727::hugeint, {'a': 1} -- done":                                                  "NULL|-170141183460469231731687303715884105727|{'a': 1}",
		"PIVOT t ON odd USING sum(i)": "2|4",
		"SHOW TABLES":                 "t",
		"SELECT database_name, tags FROM duckdb_tables()": "memory_db|{}",
	} {
		wantRows(t, s, sql, want)
	}
	wantRows(t, s, "INSERT INTO t VALUES (9, 1) RETURNING i", "9")
}
