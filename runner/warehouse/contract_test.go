package warehouse_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/warehouse"
	. "github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

func TestMain(m *testing.M) {
	if request := os.Getenv(probeVariable); request != "" {
		fmt.Print(probe(request))
		return
	}
	Main(m)
}

// onEach runs a test on every engine, with an empty database and a session on it.
func onEach(t *testing.T, test func(t *testing.T, e Engine, url string, s warehouse.Session)) {
	Each(t, func(t *testing.T, e Engine) {
		t.Parallel()
		url := e.NewDatabase(t)
		test(t, e, url, e.Open(t, url))
	})
}

// spelling picks an engine's own words, given as "product[,product]=text", or else the first.
func spelling(e Engine, standard string, others ...string) string {
	for _, other := range others {
		if products, text, _ := strings.Cut(other, "="); slices.Contains(strings.Split(products, ","), e.Product) {
			return text
		}
	}
	return standard
}

// stored is a name as the engine keeps it when it is not quoted.
func stored(e Engine, name string) string {
	return spelling(e, name, "snowflake="+strings.ToUpper(name))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err, class error) {
	t.Helper()
	if !errors.Is(err, class) {
		t.Fatalf("got the error %v, want %v", err, class)
	}
}

func wantRows(t *testing.T, s warehouse.Session, sql, want string) {
	t.Helper()
	if got := Text(t, s, sql); got != want {
		t.Fatalf("%s gave\n%s\nwant\n%s", sql, got, want)
	}
}

func drain(_ []types.Column, rows types.Stream) error {
	for _, err := range rows {
		if err != nil {
			return err
		}
	}
	return nil
}

// fillNumbers makes the table n, of 1 to 1,000. Joined to itself a few times, it keeps any server busy.
func fillNumbers(t testing.TB, s warehouse.Session) {
	values := make([]string, 1000)
	for i := range values {
		values[i] = fmt.Sprintf("(%d)", i+1)
	}
	Exec(t, s, "CREATE TABLE n (i bigint)", "INSERT INTO n VALUES "+strings.Join(values, ","))
}

const endless = "SELECT max(a.i + b.i + c.i + d.i) AS total FROM n a CROSS JOIN n b CROSS JOIN n c CROSS JOIN n d"

func TestExecCountsRows(t *testing.T) {
	onEach(t, func(t *testing.T, e Engine, _ string, s warehouse.Session) {
		for _, step := range []struct {
			sql  string
			rows int64
		}{
			{"CREATE TABLE t (a int)", 0},
			{"INSERT INTO t VALUES (1), (2), (3)", 3},
			{"UPDATE t SET a = a + 10 WHERE a > 1", 2},
			{spelling(e, "CREATE TABLE u AS SELECT a FROM t", "sqlserver=SELECT a INTO u FROM t"), 3},
			{"DELETE FROM t WHERE a = 1", 1},
			{"DROP TABLE t", 0},
		} {
			uncounted := e.Product == "snowflake" && strings.Contains(step.sql, " AS SELECT") // which its dialect never sends
			if rows, err := s.Exec(t.Context(), step.sql); err != nil || rows != step.rows && !uncounted {
				t.Errorf("%s wrote %d rows (%v), want %d", step.sql, rows, err, step.rows)
			}
		}
		var result types.Result
		must(t, s.Run(t.Context(), "DELETE FROM u", result.Collect))
		if len(result.Columns) > 0 {
			t.Errorf("DELETE has the columns %v", result.Columns)
		}
		if server := s.Server(); server.Product != e.Product || server.Major == 0 || server.Schema == "" {
			t.Errorf("the server is %+v", server)
		}
	})
}

func TestInvalidStatements(t *testing.T) {
	onEach(t, func(t *testing.T, _ Engine, _ string, s warehouse.Session) {
		Exec(t, s, "CREATE TABLE t (a int NOT NULL)")
		for _, sql := range []string{
			"SELECT a FROM t WHERE", "SELECT b FROM t", "SELECT a FROM missing", "SELECT missing(a) AS b FROM t",
			"SELECT a FROM t, t AS u", "SELECT a FROM t WHERE sum(a) > 1", "SELECT a FROM nowhere.t",
		} {
			wantError(t, s.Query(t.Context(), sql, drain), warehouse.ErrStatement)
			_, err := s.Describe(t.Context(), sql)
			wantError(t, err, warehouse.ErrStatement)
		}
		if _, err := s.Exec(t.Context(), "INSERT INTO t VALUES (NULL)"); err == nil || errors.Is(err, warehouse.ErrStatement) {
			t.Errorf("bad data gave %v", err)
		}
	})
}

func TestTransactions(t *testing.T) {
	onEach(t, func(t *testing.T, e Engine, url string, s warehouse.Session) {
		needTransactions(t, e)
		ctx, other := t.Context(), e.Open(t, url)
		Exec(t, s, "CREATE TABLE t (a int NOT NULL)")
		must(t, s.Begin(ctx))
		Exec(t, s, "INSERT INTO t VALUES (1)")
		must(t, s.Rollback(ctx))

		must(t, s.Begin(ctx))
		Exec(t, s, "INSERT INTO t VALUES (2)")
		if _, err := s.Exec(ctx, "INSERT INTO t VALUES (NULL)"); err == nil || s.Commit(ctx) == nil {
			t.Fatal("a transaction committed after a failed write")
		}

		must(t, s.Begin(ctx))
		Exec(t, s, "INSERT INTO t VALUES (3)")
		must(t, s.Commit(ctx))

		// Whether a failed read aborts the transaction is up to the engine, but Commit must tell the truth.
		want := "3"
		for _, sql := range []string{"SELECT missing FROM t", "SELECT (SELECT a FROM t) AS a"} {
			must(t, s.Begin(ctx))
			Exec(t, s, "INSERT INTO t VALUES (4)")
			if s.Query(ctx, sql, drain) == nil {
				t.Fatalf("%s did not fail", sql)
			}
			if s.Commit(ctx) == nil {
				want += "\n4"
			}
		}

		must(t, s.Begin(ctx))
		Exec(t, s, "INSERT INTO t VALUES (5)")
		must(t, s.Close())
		wantRows(t, other, "SELECT a FROM t ORDER BY a", want)
	})
}

func TestCancelStopsTheStatementAndKeepsTheLocks(t *testing.T) {
	onEach(t, func(t *testing.T, e Engine, url string, s warehouse.Session) {
		needTransactions(t, e)
		fillNumbers(t, s)
		must(t, s.TryLock(t.Context(), []string{"n"}))
		for _, run := range []func(context.Context) error{
			func(ctx context.Context) error { return s.Query(ctx, endless, drain) },
			func(ctx context.Context) error { return s.Query(ctx, "SELECT a.i FROM n a, n b, n c, n d", drain) },
			func(ctx context.Context) error { _, err := s.Exec(ctx, "INSERT INTO n "+endless); return err },
		} {
			must(t, s.Begin(t.Context()))
			Exec(t, s, "INSERT INTO n VALUES (0)")
			ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
			wantError(t, run(ctx), context.DeadlineExceeded)
			must(t, s.Rollback(ctx))
			cancel()
			wantRows(t, s, "SELECT count(*) FROM n", "1000")
		}
		wantError(t, e.Open(t, url).TryLock(t.Context(), []string{"n"}), warehouse.ErrBusy)
	})
}

func TestReadingStopsEarly(t *testing.T) {
	onEach(t, func(t *testing.T, _ Engine, _ string, s warehouse.Session) {
		fillNumbers(t, s)
		enough := errors.New("enough")
		first := func(_ []types.Column, rows types.Stream) error {
			for _, err := range rows {
				return errors.Join(enough, err)
			}
			return nil
		}
		wantError(t, s.Query(t.Context(), "SELECT a.i FROM n a, n b, n c", first), enough)

		must(t, s.Begin(t.Context()))
		Exec(t, s, "INSERT INTO n VALUES (0)")
		wantError(t, s.Query(t.Context(), "SELECT a.i FROM n a, n b WHERE b.i < 200", first), enough)
		must(t, s.Commit(t.Context()))
		wantRows(t, s, "SELECT count(*) FROM n", "1001")
	})
}

func TestDescribeRunsNothing(t *testing.T) {
	onEach(t, func(t *testing.T, e Engine, _ string, s warehouse.Session) {
		fillNumbers(t, s)
		Exec(t, s, "CREATE TABLE t (price decimal(10,2) NOT NULL, born date)")
		for sql, want := range map[string]string{
			endless: "total",
			// MySQL computes a derived table of one row while it plans, so this one has many.
			"WITH w AS (" + endless + " GROUP BY a.i) SELECT total FROM w":                                            "total",
			"SELECT i FROM n WHERE i = (" + endless + ")":                                                             "i",
			"WITH w AS (SELECT * FROM t) SELECT * FROM w ORDER BY born":                                               "price decimal(10,2) born date",
			"SELECT born FROM t -- a comment":                                                                         "born date",
			spelling(e, "SELECT born FROM t ORDER BY 1 LIMIT 5;\n", "sqlserver=SELECT TOP 5 born FROM t ORDER BY 1;"): "born date",
		} {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			columns, err := s.Describe(ctx, sql)
			cancel()
			var got []string
			for _, column := range columns {
				got = append(got, strings.ToLower(column.Name), column.Type.String())
				if column.NotNull || column.Type.Native == "" {
					t.Errorf("%s has the column %+v", sql, column)
				}
			}
			if err != nil || !strings.HasPrefix(strings.Join(got, " "), want) {
				t.Errorf("%s has %v (%v), want %s", sql, got, err, want)
			}
		}
	})
}

func TestLocks(t *testing.T) {
	onEach(t, func(t *testing.T, e Engine, url string, s warehouse.Session) {
		ctx, rival, third := t.Context(), e.Open(t, url), e.Open(t, url)
		long := strings.Repeat("é'\\", 200)
		must(t, s.TryLock(ctx, []string{"m", "m", long + "1"}))
		must(t, s.TryLock(ctx, []string{"m"}))
		must(t, s.Begin(ctx))
		must(t, s.Rollback(ctx))

		many := []string{"m", "z"}
		for i := range 600 {
			many = append(many, fmt.Sprint("a", i))
		}
		err := rival.TryLock(ctx, many)
		wantError(t, err, warehouse.ErrBusy)
		if !strings.HasPrefix(err.Error(), "m ") {
			t.Errorf("%q does not name the lock", err)
		}
		must(t, third.TryLock(ctx, []string{"a0", "a99", "z", "M", long + "2"}))
		err = e.Open(t, e.NewDatabase(t)).TryLock(ctx, []string{"m"})
		if e.Product == "mysql" || e.Product == "mariadb" {
			wantError(t, err, warehouse.ErrBusy) // its databases are schemas
		} else {
			must(t, err)
		}

		must(t, errors.Join(s.Close(), third.Close()))
		must(t, rival.TryLock(ctx, many))
	})
}

func TestReadOnlySessionsChangeNothing(t *testing.T) {
	onEach(t, func(t *testing.T, e Engine, url string, s warehouse.Session) {
		Exec(t, s, "CREATE TABLE t (a int)", "INSERT INTO t VALUES (1)")
		reader := e.OpenConfig(t, warehouse.Config{URL: url, ReadOnly: true})
		for _, sql := range []string{"INSERT INTO t VALUES (2)", "DROP TABLE t", "CREATE TABLE u (a int)"} {
			if _, err := reader.Exec(t.Context(), sql); err == nil {
				t.Errorf("a read-only session ran %s", sql)
			}
		}
		must(t, reader.Begin(t.Context()))
		if _, err := reader.Exec(t.Context(), "DELETE FROM t"); err == nil {
			t.Error("a read-only transaction deleted rows")
		}
		must(t, reader.Rollback(t.Context()))
		wantRows(t, reader, "SELECT a FROM t", "1")
	})
}

func TestWaitingForARowTimesOut(t *testing.T) {
	onEach(t, func(t *testing.T, e Engine, url string, s warehouse.Session) {
		needTransactions(t, e)
		Exec(t, s, "CREATE TABLE t (a int)", "INSERT INTO t VALUES (1)")
		must(t, s.Begin(t.Context()))
		Exec(t, s, "UPDATE t SET a = 2")
		_, err := e.OpenConfig(t, warehouse.Config{URL: url, LockTimeout: time.Millisecond}).Exec(t.Context(), "UPDATE t SET a = 3")
		if e.Product == "duckdb" { // which never waits, but fails the later writer
			wantError(t, err, warehouse.ErrDeadlock)
		} else {
			wantError(t, err, warehouse.ErrLockTimeout)
		}
	})
}

func TestDeadlockHasOneVictim(t *testing.T) {
	onEach(t, func(t *testing.T, e Engine, url string, s warehouse.Session) {
		needTransactions(t, e)
		Exec(t, s, "CREATE TABLE t0 (a int)", "CREATE TABLE t1 (a int)", "INSERT INTO t0 VALUES (0)", "INSERT INTO t1 VALUES (0)")
		sessions, outcomes := []warehouse.Session{s, e.Open(t, url)}, make(chan error)
		for i, session := range sessions {
			must(t, session.Begin(t.Context()))
			Exec(t, session, fmt.Sprintf("UPDATE t%d SET a = a + 1", i))
		}
		for i, session := range sessions {
			go func() {
				_, _ = session.Exec(t.Context(), fmt.Sprintf("UPDATE t%d SET a = a + 1", 1-i)) // Commit repeats the error
				outcomes <- session.Commit(t.Context())
			}()
		}
		wantError(t, errors.Join(<-outcomes, <-outcomes), warehouse.ErrDeadlock)
		wantRows(t, s, "SELECT t0.a - t1.a FROM t0, t1", "0")
	})
}

func TestServerCrash(t *testing.T) {
	Each(t, func(t *testing.T, e Engine) {
		needTransactions(t, e)
		t.Parallel()
		url := e.NewDatabase(t)
		s, committer := e.Open(t, url), e.Open(t, url)
		Exec(t, s, "CREATE TABLE t (a int)", "INSERT INTO t VALUES (1)")
		must(t, s.TryLock(t.Context(), []string{"t"}))
		for _, session := range []warehouse.Session{s, committer} {
			must(t, session.Begin(t.Context()))
			Exec(t, session, "INSERT INTO t VALUES (2)")
		}
		e.Restart(t)
		_, err := s.Exec(t.Context(), "INSERT INTO t VALUES (3)")
		wantError(t, err, warehouse.ErrDisconnected)
		must(t, s.Rollback(t.Context()))
		wantError(t, committer.Commit(t.Context()), warehouse.ErrDisconnected)
		_, err = s.Tables(t.Context(), s.Server().Schema)
		wantError(t, err, warehouse.ErrDisconnected)

		next := e.Open(t, url)
		must(t, next.TryLock(t.Context(), []string{"t"}))
		wantRows(t, next, "SELECT a FROM t", "1")
	})
}
