package duckdb

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/quern-dev/quern/dialects/types"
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

func TestALoadThatShedsIsStillAllOrNothing(t *testing.T) {
	const rows = 600_000
	f := sharedFile{t, t.TempDir()}
	f.write("CREATE TABLE landed (id BIGINT, note TEXT)")
	table := warehouse.Destination{Name: types.TableName{Name: "landed"}, Columns: []types.Column{{Name: "id"}, {Name: "note"}}}
	for _, want := range []string{"0 0", fmt.Sprint(rows, rows*(rows-1)/2)} {
		s := connectIn(t, f.dir)
		f.must(s.Begin(t.Context()))
		_, err := s.Load(t.Context(), table, func(yield func(types.Row, error) bool) {
			for i := 0; i < rows && yield(types.Row{types.ValueOf(strconv.Itoa(i)), types.ValueOf(rand.Text() + rand.Text())}, nil); i++ {
				if i%100_000 == 0 {
					s.conn.db.shed()
				}
			}
		})
		if f.must(err); want != "0 0" {
			f.must(s.Commit(t.Context()))
		}
		f.must(s.Close())
		if got, _ := f.read("SELECT count(DISTINCT note) || ' ' || coalesce(sum(id), 0) FROM landed"); got != want {
			t.Errorf("the count and sum are %s, want %s", got, want)
		}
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
