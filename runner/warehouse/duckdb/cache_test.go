package duckdb

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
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

const largeTableSQL = "CREATE TABLE t AS SELECT hash(range) AS a, hash(range, 1) AS b FROM range(1500000)"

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
	ask(largeTableSQL + "; CHECKPOINT")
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

// DuckDB once granted the limit of nothing, whenever its inexact total happened to read 0, and every later statement failed.
func TestTheBallastOutweighsWhatDuckDBMayMiscount(t *testing.T) {
	s := connectIn(t, t.TempDir())
	const limit = "SET memory_limit = '3.5MiB'"
	if err := s.conn.run(limit + "; RESET memory_limit; " + ballastSQL()); err != nil {
		t.Fatalf("without ballast: %v", err)
	}
	if err := s.conn.run(limit); err == nil || !strings.Contains(err.Error(), "Failed to change memory limit") {
		t.Errorf("with ballast, the limit was not refused: %v", err)
	}
}

func TestSheddingFailsNoOtherSessionAndOutlastsReopening(t *testing.T) {
	f := sharedFile{t, t.TempDir()}
	f.write(largeTableSQL)
	for range 3 {
		s, other := connectIn(t, f.dir), connectIn(t, f.dir)
		var asking sync.WaitGroup
		ctx, stop := context.WithCancel(t.Context())
		asking.Go(func() {
			for ctx.Err() == nil {
				if _, err := other.Texts(t.Context(), "SELECT count(DISTINCT range) FROM range(1000)"); err != nil {
					t.Error(err)
					return
				}
			}
		})
		for range 5 {
			if _, err := s.Texts(t.Context(), "SELECT sum(a), sum(b) FROM t"); err != nil {
				t.Error(err)
			}
			s.conn.db.shed()
		}
		stop()
		asking.Wait()
		full, err := s.Texts(t.Context(), "SELECT memory_usage_bytes > 12e6 FROM duckdb_memory() WHERE tag = 'BASE_TABLE'")
		if f.must(errors.Join(err, s.Close(), other.Close())); full[0] != "false" {
			t.Error("the cache is still full")
		}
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
