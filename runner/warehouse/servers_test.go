package warehouse_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/warehouse"
	. "github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

func onMySQL(t *testing.T, test func(t *testing.T, e Engine, url string, s warehouse.Session)) {
	for _, name := range []string{"mysql", "mariadb"} {
		t.Run(name, func(t *testing.T) {
			e := Named(t, name)
			url := e.NewDatabase(t)
			test(t, e, url, e.Open(t, url))
		})
	}
}

func TestMySQLPasswordsAndRights(t *testing.T) {
	onMySQL(t, func(t *testing.T, e Engine, address string, s warehouse.Session) {
		Exec(t, s, "CREATE TABLE t (a int)")
		for i, password := range []string{"p@ss:w/rd?#%zz é", "a%41"} {
			user := fmt.Sprint(s.Server().Schema, i)
			Exec(t, s, fmt.Sprintf("CREATE USER %s@'127.0.0.1' IDENTIFIED BY '%s'", user, password), fmt.Sprintf("GRANT SELECT ON t TO %s@'127.0.0.1'", user))
			for _, written := range []string{password, url.PathEscape(password)} {
				_, err := e.Open(t, strings.Replace(address, "root", user+":"+written, 1)).Exec(t.Context(), "DELETE FROM t")
				wantError(t, err, warehouse.ErrStatement)
			}
		}
		_, err := e.Connect(t.Context(), warehouse.Config{URL: strings.Replace(address, "root", "root:hunter2", 1)})
		if err == nil || errors.Is(err, warehouse.ErrAddress) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("a wrong password gave %v", err)
		}
	})
}

func TestMySQLCollationHoldsUnicode(t *testing.T) {
	onMySQL(t, func(t *testing.T, e Engine, url string, s warehouse.Session) {
		Exec(t, s, "ALTER DATABASE CHARACTER SET latin1")
		for url, binary := range map[string]bool{url: false, e.NewBinaryDatabase(t): true} {
			s := e.Open(t, url)
			collation := s.Server().Collation
			if !strings.HasPrefix(collation, "utf8mb4_") || strings.HasSuffix(collation, "_bin") != binary {
				t.Errorf("the collation is %s", collation)
			}
			wantRows(t, s, "SELECT COLLATION('😀'), '😀', TIMEDIFF(NOW(), UTC_TIMESTAMP())", collation+"|😀|00:00:00")
		}
	})
}

func TestMySQLAttributesRestateAColumn(t *testing.T) {
	onMySQL(t, func(t *testing.T, _ Engine, _ string, s warehouse.Session) {
		Exec(t, s, `CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, a varchar(9) NOT NULL DEFAULT 'it''s \\' COMMENT 'a ''b'' \\', b varchar(9) DEFAULT 'NULL',
			c timestamp(6) NULL DEFAULT CURRENT_TIMESTAMP(6) ON UPDATE CURRENT_TIMESTAMP(6), d varchar(9) DEFAULT (concat('x''', 'y')), e bit(1) DEFAULT b'1',
			f varchar(20) AS (concat(a, 'z')) STORED, g int INVISIBLE CHECK (g > 0), h varbinary(4) DEFAULT 'ab', i decimal(4,2) DEFAULT 1.5, j json, k varchar(3) DEFAULT '')`)
		before := Text(t, s, "SHOW CREATE TABLE t")
		for _, column := range tableNamed(t, s, "t").Columns {
			Exec(t, s, fmt.Sprintf("ALTER TABLE t MODIFY %s %s %s", column.Name, column.Type.Native, column.Attributes))
		}
		wantRows(t, s, "SHOW CREATE TABLE t", before)
	})
}

func TestMySQLLoadsByFileAndByInsert(t *testing.T) {
	onMySQL(t, func(t *testing.T, e Engine, url string, s warehouse.Session) {
		Exec(t, s, "CREATE TABLE t (a bit(1), b bit(12), c json, d blob)")
		defer Exec(t, s, "SET GLOBAL local_infile = "+Text(t, s, "SELECT @@local_infile"))
		for _, allowed := range []string{"ON", "OFF"} {
			Exec(t, s, "SET GLOBAL local_infile = "+allowed, "DELETE FROM t")
			loader, table := e.Open(t, url), destination(t, s, "t")
			_, err := loader.Load(t.Context(), table, rowsOf(`true|4095|["'\\"]|00ff`, "false|0|NULL|", "NULL|NULL|NULL|NULL"))
			must(t, err)
			wantRows(t, s, "SELECT * FROM t", `1|4095|["'\\"]|00ff`+"\n0|0|NULL|\nNULL|NULL|NULL|NULL")
			for _, bad := range []string{"true|4096|NULL|NULL", "maybe|0|NULL|NULL", "true|0|{|NULL", "true|0|NULL|xyz"} {
				if _, err := loader.Load(t.Context(), table, rowsOf(bad)); err == nil {
					t.Errorf("%s was loaded with local_infile %s", bad, allowed)
				}
			}
		}
	})
}

func TestMySQLLoadsLongJSONNumbersExactly(t *testing.T) {
	rows := []string{`1|[1.5]`, `2|{"a": [12345678901234567.89, 2.5, "'\\\u0000", true, null, {}]}`, `3|NULL`, `4|-0.12345678901234567890123`}
	onMySQL(t, func(t *testing.T, e Engine, url string, s warehouse.Session) {
		Exec(t, s, "CREATE TABLE t (id int, j json)")
		defer Exec(t, s, "SET GLOBAL local_infile = "+Text(t, s, "SELECT @@local_infile"))
		for _, allowed := range []string{"ON", "OFF"} {
			Exec(t, s, "SET GLOBAL local_infile = "+allowed, "DELETE FROM t")
			loader, table := e.Open(t, url), destination(t, s, "t")
			for _, batch := range [][]string{rows[:3], rows[3:]} {
				_, err := loader.Load(t.Context(), table, rowsOf(batch...))
				must(t, err)
			}
			wantRows(t, s, "SELECT * FROM t ORDER BY id", strings.Join(rows, "\n"))
		}
	})
}

func TestPostgresOverridesTheDatabasesSettings(t *testing.T) {
	e := Named(t, "postgres")
	address := e.NewDatabase(t)
	admin := e.Open(t, address)
	database := Text(t, admin, "SELECT current_database()")
	for _, setting := range []string{
		"timezone = 'Asia/Kathmandu'", "datestyle = 'German'", "extra_float_digits = -5", "standard_conforming_strings = off",
		"default_transaction_isolation = 'serializable'", "bytea_output = 'escape'",
		"intervalstyle = 'sql_standard'", "array_nulls = off", "quote_all_identifiers = on",
	} {
		Exec(t, admin, "ALTER DATABASE "+database+" SET "+setting)
	}
	s := e.OpenConfig(t, warehouse.Config{URL: strings.Replace(address, "postgres://", "postgresql://", 1), Tag: "run '7'"})
	wantRows(t, s, `SELECT timestamptz '2024-01-31 10:00', 0.1::float8 + 0.2, '\', 'a'::bytea, current_setting('transaction_isolation'), current_setting('application_name')`,
		`2024-01-31 10:00:00+00:00|0.30000000000000004|\|61|read committed|run '7'`)
	wantRows(t, s, `SELECT CAST(interval '-1 day 2 hours' AS text), ('{NULL}'::text[])[1] IS NULL, format_type('date'::regtype, NULL)`,
		`-1 days +02:00:00|true|date`)
}

func TestErrorsAfterTheFirstRowAreNotLost(t *testing.T) {
	onEach(t, func(t *testing.T, _ Engine, _ string, s warehouse.Session) {
		fillNumbers(t, s)
		const overflows = "SELECT a.i * b.i + 9223372036853776000 FROM n a, n b"
		careless := func(_ []types.Column, rows types.Stream) error {
			rows(func(types.Row, error) bool { return true })
			return nil
		}
		if s.Query(t.Context(), overflows, careless) == nil {
			t.Error("an overflow in a late row went unreported")
		}
		wantRows(t, s, "SELECT count(*) FROM n", "1000")
	})
}

// holdVariable makes the test binary a client that takes a lock and waits to be killed: an engine, a space and a URL.
const holdVariable = "QUERN_TEST_HOLD"

func TestAKilledClientLetsGo(t *testing.T) {
	if name, url, child := strings.Cut(os.Getenv(holdVariable), " "); child {
		s := Named(t, name).Open(t, url)
		must(t, errors.Join(s.TryLock(t.Context(), []string{"n"}), s.Begin(t.Context())))
		Exec(t, s, "DELETE FROM n WHERE i = 1")
		fmt.Println("holding")
		if s.Server().Product == "postgres" { // which alone notices in mid-statement
			Exec(t, s, endless)
		}
		_, _ = io.Copy(io.Discard, os.Stdin) // ends with the parent, should that die first
		return
	}
	onEach(t, func(t *testing.T, e Engine, url string, s warehouse.Session) {
		if e.Product == "snowflake" || e.Product == "trino" {
			t.Skip("a lease takes minutes to lapse")
		}
		fillNumbers(t, s)
		must(t, s.Close())
		client := exec.Command(os.Args[0], "-test.run=^TestAKilledClientLetsGo$")
		client.Env = append(os.Environ(), holdVariable+"="+e.Name+" "+url)
		_, inErr := client.StdinPipe()
		output, outErr := client.StdoutPipe()
		must(t, errors.Join(inErr, outErr, client.Start()))
		_, err := fmt.Fscanf(output, "holding")
		time.Sleep(50 * time.Millisecond) // for its statement to reach the server
		must(t, errors.Join(err, client.Process.Kill()))
		_ = client.Wait() // which reports the kill

		next := e.Open(t, url)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		for err = next.TryLock(ctx, []string{"n"}); errors.Is(err, warehouse.ErrBusy); err = next.TryLock(ctx, []string{"n"}) {
			time.Sleep(20 * time.Millisecond)
		}
		must(t, err)
		wantRows(t, next, "SELECT count(*) FROM n", "1000")
	})
}

// BenchmarkCopy streams a million rows between two connections to each engine.
func BenchmarkCopy(b *testing.B) {
	for _, e := range Engines(b) {
		b.Run(e.Name, func(b *testing.B) {
			e := e.Durable(b)
			from, to := e.Open(b, e.NewDatabase(b)), e.Open(b, e.NewDatabase(b))
			const create = "CREATE TABLE t (id bigint, name varchar(40), price decimal(12,2), born date)"
			fillNumbers(b, from)
			Exec(b, to, create)
			Exec(b, from, create, "INSERT INTO t SELECT a.i * 1000 + b.i, concat('customer number ', a.i), b.i * 0.25, CAST('2024-01-31' AS date) FROM n a, n b")
			table := destination(b, to, "t")
			for b.Loop() {
				must(b, from.Query(b.Context(), "SELECT * FROM t", func(_ []types.Column, rows types.Stream) error {
					_, err := to.Load(b.Context(), table, rows)
					return err
				}))
			}
		})
	}
}
