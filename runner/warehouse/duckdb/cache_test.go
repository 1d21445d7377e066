package duckdb

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/quern-dev/quern/runner/warehouse"
)

func connectIn(t *testing.T, dir string) *session {
	s, err := Connect(t.Context(), warehouse.Config{URL: "duckdb:test.duckdb", Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s.(*session)
}

func TestSheddingEmptiesTheCacheAndKeepsTheLimit(t *testing.T) {
	s := connectIn(t, t.TempDir())
	ask := func(sql string) []string {
		texts, err := s.Texts(t.Context(), sql)
		if err != nil {
			t.Fatal(err)
		}
		return texts
	}
	const state = "SELECT memory_usage_bytes > 12e6, current_setting('memory_limit') FROM duckdb_memory() WHERE tag = 'BASE_TABLE'"
	ask("CREATE TABLE t AS SELECT hash(range) AS a, hash(range, 1) AS b FROM range(1500000); CHECKPOINT")
	sums := ask("SELECT sum(a), sum(b) FROM t")
	before := ask(state)
	s.conn.db.shed()
	if after := ask(state); before[0] != "true" || after[0] != "false" || after[1] != before[1] {
		t.Errorf("whether the cache is full, and the limit, went from %v to %v", before, after)
	}
	if again := ask("SELECT sum(a), sum(b) FROM t"); !slices.Equal(again, sums) {
		t.Errorf("the sums went from %v to %v", sums, again)
	}
}

func TestAWriterSweepsAwayWhatKilledProcessesSpilled(t *testing.T) {
	dir := t.TempDir()
	kept := map[string]bool{"test.duckdb.0.tmp": false, "test.duckdb.tmp": true, "other.duckdb.0.tmp": true}
	for name := range kept {
		if err := os.Mkdir(filepath.Join(dir, name), 0o777); err != nil {
			t.Fatal(err)
		}
	}
	connectIn(t, dir)
	for name, want := range kept {
		if isAbsent(filepath.Join(dir, name)) == want {
			t.Errorf("%s: kept is %v", name, !want)
		}
	}
}
