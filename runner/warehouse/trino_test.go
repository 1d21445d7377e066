package warehouse_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/warehouse"
	. "github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

// needTransactions skips a test of what Trino's sessions do not have. The commit protocol makes up for that.
func needTransactions(t *testing.T, e Engine) {
	if e.Product == "trino" {
		t.Skip("each statement commits by itself on Trino")
	}
}

func TestTrinoSessions(t *testing.T) {
	e := Named(t, "trino")
	url := e.NewDatabase(t)
	s := e.Open(t, url)

	t.Run("a load of several statements is one snapshot or none", func(t *testing.T) {
		Exec(t, s, "CREATE TABLE t (id bigint, note varchar)")
		broken, note := errors.New("the source broke"), types.ValueOf(strings.Repeat("'", 5000))
		rows := func(last error) types.Stream {
			return func(yield func(types.Row, error) bool) {
				for id := range 250 {
					if !yield(types.Row{types.ValueOf(strconv.Itoa(id)), note}, nil) {
						return
					}
				}
				if last != nil {
					yield(nil, last)
				}
			}
		}
		table := destination(t, s, "t")
		_, err := s.Load(t.Context(), table, rows(broken))
		wantError(t, err, broken)
		_, err = s.Load(t.Context(), table, rows(nil))
		must(t, err)
		wantRows(t, s, `SELECT count(DISTINCT id), sum(length(note)), (SELECT count(*) FROM "t$snapshots"), `+
			"(SELECT count(*) FROM information_schema.tables WHERE table_schema = 'default') FROM t", "250|1250000|2|1")
	})

	t.Run("a statement tells of its progress until it is cancelled", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var read atomic.Int64
		ctx = warehouse.WithProgress(ctx, func(progress warehouse.Progress) {
			if read.Add(progress.Rows) > 0 {
				cancel()
			}
		})
		_, err := s.Exec(ctx, "CREATE TABLE endless AS SELECT max(comment) AS m FROM tpch.sf1000.lineitem")
		wantError(t, err, context.Canceled)
		must(t, warehouse.AwaitVisible(t.Context(), "the statement end", func() (bool, error) {
			return Text(t, s, "SELECT count(*) FROM system.runtime.queries WHERE query LIKE 'CREATE TABLE endless%' AND state = 'RUNNING'") == "0", nil
		}))
	})

	t.Run("other catalogs are described", func(t *testing.T) {
		reader := s.(warehouse.DatabaseReader)
		tables, err := reader.TablesIn(t.Context(), "TPCH", "Tiny")
		if err != nil || len(tables) != 8 || tables[0].Plain || tables[0].Name.String() != "tpch.tiny.customer" || tables[0].Columns[1].Type.String() != "text(25)" {
			t.Errorf("found %v (%v)", tables, err)
		}
		if tables, err := reader.TablesIn(t.Context(), "nowhere", "tiny"); err != nil || tables != nil {
			t.Errorf("found %v (%v) in no catalog", tables, err)
		}
	})

	t.Run("a materialized view is a view", func(t *testing.T) {
		Exec(t, s, "CREATE TABLE base (a int NOT NULL)", "CREATE MATERIALIZED VIEW kept AS SELECT a FROM base")
		if base, kept := tableNamed(t, s, "base"), tableNamed(t, s, "kept"); !base.Plain || !base.Columns[0].NotNull || kept.Plain || !kept.View {
			t.Errorf("found %+v and %+v", base, kept)
		}
	})

	t.Run("types that Iceberg lacks are read", func(t *testing.T) {
		wantRows(t, s, `SELECT CAST('a' AS char(3)), JSON '{"a": 1}', ARRAY[CAST(ROW(1, 'x') AS row(n int, s varchar))], MAP(ARRAY['k'], ARRAY[1.50]), NULL, `+
			"TIMESTAMP '2024-01-31 10:00:00.123456789 Europe/Oslo', TINYINT '1', REAL '0.1', nan()",
			`a|{"a":1}|[{"n":1,"s":"x"}]|{"k":"1.50"}|NULL|2024-01-31 09:00:00.123456789+00:00|1|0.1|NaN`)
	})
}
