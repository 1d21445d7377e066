package snowflake

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/youmark/pkcs8"

	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/warehouse"
	"github.com/quern-dev/quern/runner/warehouse/snowflake/snowflaketest"
)

var update = flag.Bool("update", false, "rewrite the golden files")

type (
	reply     = snowflaketest.Reply
	statement = snowflaketest.Statement
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// script answers the statements that hold a key.
func script(replies map[string]*reply) snowflaketest.Handler {
	return func(_ context.Context, s statement) *reply {
		for key, reply := range replies {
			if strings.Contains(s.SQL, key) {
				return reply
			}
		}
		return nil
	}
}

func start(t *testing.T, handler snowflaketest.Handler) (warehouse.Session, *snowflaketest.Server) {
	server := snowflaketest.Start(t, handler)
	s, err := Connect(t.Context(), warehouse.Config{URL: server.URL() + "&warehouse=WH&role=ETL", Tag: "quern run 7"})
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s, server
}

// verbs lists each statement by its session and first word, leaving out the queries and the session's settings.
func verbs(server *snowflaketest.Server) string {
	var verbs []string
	for _, s := range server.Statements() {
		if !strings.HasPrefix(s.SQL, "SELECT") && !strings.HasPrefix(s.SQL, "ALTER SESSION") {
			verbs = append(verbs, fmt.Sprint(s.Session, ":", strings.Fields(s.SQL)[0]))
		}
	}
	return strings.Join(verbs, " ")
}

func TestLogin(t *testing.T) {
	s, server := start(t, nil)
	same(t, types.Server{Product: "snowflake", Major: 9, Minor: 30, Database: "DB", Schema: "PUBLIC"}, s.Server())
	must(t, s.Close())
	login := server.Logins()[0]
	same(t, []any{"etl", "DB", "PUBLIC", "WH", "ETL", true}, []any{login.User, login.Database, login.Schema, login.Warehouse, login.Role, login.Closed})
	for name, want := range map[string]any{
		"QUERY_TAG": "quern run 7", "TIMEZONE": "UTC", "WEEK_START": "1", "LOCK_TIMEOUT": "60",
		"OPT_OUT_ERROR_LOGGING": "true", "GO_QUERY_RESULT_FORMAT": "ARROW", "TIMESTAMP_NTZ_OUTPUT_FORMAT": "YYYY-MM-DD HH24:MI:SS.FF6",
	} {
		same(t, want, login.Parameters[name])
	}
	same[any](t, []any{"disabled"}, login.Environment["PLATFORM"])

	_, err := Connect(t.Context(), warehouse.Config{URL: strings.Replace(server.URL(), snowflaketest.Password, "hunter2", 1)})
	if err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), "Incorrect username") {
		t.Errorf("a wrong password gave %v", err)
	}
}

func TestLoginWithAKeyPair(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	server, dir := snowflaketest.Start(t, nil), t.TempDir()
	url := strings.Replace(server.URL(), ":"+snowflaketest.Password, "", 1) + "&private_key_file=key.p8&private_key_passphrase="
	for i, passphrase := range []string{"", "hunter2"} {
		der, err := pkcs8.MarshalPrivateKey(key, []byte(passphrase), nil)
		must(t, err)
		must(t, os.WriteFile(filepath.Join(dir, "key.p8"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), 0o600))
		s, err := Connect(t.Context(), warehouse.Config{URL: url + passphrase, Dir: dir})
		must(t, err)
		must(t, s.Close())
		same(t, "SNOWFLAKE_JWT", server.Logins()[i].Authenticator)
	}
	if _, err := Connect(t.Context(), warehouse.Config{URL: url + "wrong", Dir: dir}); !errors.Is(err, warehouse.ErrAddress) {
		t.Errorf("a wrong passphrase gave %v", err)
	}
}

// TestTheSwitchesAreSetBeforeTheDriverStarts runs this binary with no tests, so that it connects to nothing.
func TestTheSwitchesAreSetBeforeTheDriverStarts(t *testing.T) {
	command := exec.Command(os.Args[0], "-test.run=^$")
	command.Env = append(os.Environ(), "GODEBUG=inittrace=1")
	trace, err := command.CombinedOutput()
	must(t, err)
	switches := strings.Index(string(trace), "/snowflake/quiet @")
	driver := strings.Index(string(trace), "init github.com/snowflakedb/gosnowflake @")
	if switches < 0 || driver < switches {
		t.Errorf("packages were initialised in this order:\n%s", trace)
	}
	if libraries, _ := os.ReadFile("/proc/self/maps"); strings.Contains(string(libraries), "mini_core") {
		t.Error("the driver has loaded its native library")
	}
}

var target = warehouse.Destination{
	Name: types.TableName{Schema: "PUBLIC", Name: "my t"},
	Columns: []types.Column{
		{Name: "A", Type: types.Of(types.Text)}, {Name: "B", Type: types.Of(types.JSON)},
		{Name: "C", Type: types.Of(types.Binary)}, {Name: "D", Type: types.Of(types.Float)},
	},
}

var sampleRows = types.Result{Rows: []types.Row{
	{types.ValueOf("a,\"b\"\n\\N"), types.ValueOf(`{"a":1}`), types.ValueOf("00ff"), types.ValueOf("-Infinity")},
	{types.ValueOf(""), {}, {}, {}},
}}

// TestOwnStatements records all that the package sends of its own accord, in order.
func TestOwnStatements(t *testing.T) {
	var rival atomic.Bool
	answers := script(map[string]*reply{
		"SHOW TABLES": snowflaketest.Named([]string{"name", "kind", "is_hybrid"}, []string{"T", "TABLE", "N"}, []string{"H", "TABLE", "Y"}),
		"SHOW COLUMNS": snowflaketest.Named([]string{"table_name", "column_name", "data_type", "autoincrement"},
			[]string{"H", "DAY", `{"type":"DATE","nullable":true}`, ""},
			[]string{"T", "ID", `{"type":"FIXED","precision":38,"scale":0,"nullable":false}`, "IDENTITY START 1 INCREMENT 1"},
			[]string{"T", "NAME", `{"type":"TEXT","length":16777216,"byteLength":67108864,"nullable":true,"fixed":false,"collation":"en-ci"}`, ""},
			[]string{"T", "AT", `{"type":"TIMESTAMP_TZ","precision":0,"scale":3,"nullable":true}`, ""},
			[]string{"V", "DAY", `{"type":"DATE","nullable":false}`, ""}),
		"SELECT price": {Columns: []snowflaketest.Column{{Name: "PRICE", Type: "fixed", Precision: 10, Scale: 2}}},
		"missing":      snowflaketest.Failure(904, "42000", "SQL compilation error: invalid identifier"),
		`"BAD"`:        snowflaketest.Failure(100038, "22018", "Numeric value is not recognized"),
	})
	s, server := start(t, func(ctx context.Context, s statement) *reply {
		if rival.Load() && strings.HasPrefix(s.SQL, "SELECT lock_name") {
			return snowflaketest.Texts([]string{"c"})
		}
		return answers(ctx, s)
	})
	ctx := t.Context()
	must(t, s.TryLock(ctx, []string{"b", `a'\`}))

	schemas, err := s.Schemas(ctx)
	must(t, err)
	same(t, []string{"INFORMATION_SCHEMA", "PUBLIC"}, schemas)
	tables, err := s.Tables(ctx, "PUBLIC")
	must(t, err)
	day := []types.Column{{Name: "DAY", Type: types.Type{Kind: types.Date, Native: "DATE"}}}
	same(t, []types.Table{{Name: types.TableName{Schema: "PUBLIC", Name: "H"}, Columns: day}, {Name: types.TableName{Schema: "PUBLIC", Name: "T"}, Plain: true, Columns: []types.Column{
		{Name: "ID", Type: types.Type{Kind: types.Integer, Native: "NUMBER(38,0)"}, NotNull: true, Identity: true},
		{Name: "NAME", Type: types.Type{Kind: types.Text, Collation: "en-ci", Native: "VARCHAR"}},
		{Name: "AT", Type: types.Type{Kind: types.TimestampTZ, LostDigits: 3, Native: "TIMESTAMP_TZ(3)"}},
	}}, {Name: types.TableName{Schema: "PUBLIC", Name: "V"}, View: true, Columns: day}}, tables)

	columns, err := s.Describe(ctx, "SELECT price FROM t")
	must(t, err)
	same(t, []types.Column{{Name: "PRICE", Type: types.Type{Kind: types.Decimal, Precision: 10, Scale: 2, Native: "NUMBER(10,2)"}}}, columns)
	must(t, s.(warehouse.Definer).Define(ctx, "CREATE SCHEMA MART", types.TableName{}))

	must(t, s.Begin(ctx))
	if _, err := s.Describe(ctx, "SELECT missing"); !errors.Is(err, warehouse.ErrStatement) {
		t.Errorf("an unknown column gave %v", err)
	}
	count, err := s.Load(ctx, target, sampleRows.Stream())
	must(t, errors.Join(err, s.Commit(ctx)))
	same(t, 2, count)
	same(t, []string{`"a,""b""` + "\n" + `\N","{""a"":1}","00ff","-inf",0` + "\n" + `"",,,,0` + "\n"}, server.Loaded())

	if _, err := s.Load(ctx, warehouse.Destination{Name: types.TableName{Name: "BAD"}, Columns: target.Columns}, sampleRows.Stream()); err == nil {
		t.Error("a failed COPY gave no error")
	}
	rival.Store(true)
	if err := s.TryLock(ctx, []string{"b", "c", "d"}); !errors.Is(err, warehouse.ErrBusy) || !strings.HasPrefix(err.Error(), "c ") {
		t.Errorf("a rival's lock gave %v", err)
	}
	must(t, s.Close())

	var log strings.Builder
	for _, s := range server.Statements() {
		fmt.Fprintf(&log, "-- session %d%s\n%s;\n\n", s.Session, map[bool]string{true: ", described only"}[s.DescribeOnly], s.SQL)
	}
	got := regexp.MustCompile(`[A-Z2-7]{26}`).ReplaceAllString(log.String(), "RANDOM")
	got = strings.ReplaceAll(got, "file://"+filepath.Clean(os.TempDir()), "file:///tmp")
	if *update {
		must(t, os.WriteFile("testdata/own.sql", []byte(got), 0o644))
	}
	want, err := os.ReadFile("testdata/own.sql")
	must(t, err)
	same(t, string(want), got)
}

func TestExecCountsEachRowOnce(t *testing.T) {
	updated := snowflaketest.Texts([]string{"3", "2"})
	updated.Columns[0].Name, updated.Columns[1].Name = "number of rows updated", "number of multi-joined rows updated"
	s, _ := start(t, script(map[string]*reply{"UPDATE": updated, "DROP": snowflaketest.Texts([]string{"T successfully dropped."})}))
	for sql, want := range map[string]int64{"UPDATE t SET a = 1": 3, "DROP TABLE t": 0} {
		count, err := s.Exec(t.Context(), sql)
		must(t, err)
		same(t, want, count)
		must(t, s.Run(t.Context(), sql, func(columns []types.Column, _ types.Stream) error {
			same(t, 0, len(columns))
			return nil
		}))
	}
}

func TestDDLNeverCommitsATransaction(t *testing.T) {
	s, server := start(t, nil)
	must(t, s.Begin(t.Context()))
	_, err := s.Exec(t.Context(), "INSERT INTO t VALUES (1)")
	must(t, err)
	if s.(warehouse.Definer).Define(t.Context(), "CREATE TEMPORARY TABLE t (a int)", types.TableName{Name: "T"}) == nil {
		t.Error("DDL ran inside a transaction")
	}
	must(t, s.Rollback(t.Context()))
	same(t, "1:BEGIN 1:INSERT 1:ROLLBACK", verbs(server))
}

func TestCancelAbortsTheStatement(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	s, server := start(t, func(running context.Context, s statement) *reply {
		if strings.HasPrefix(s.SQL, "INSERT") {
			cancel()
			<-running.Done()
		}
		return nil
	})
	must(t, s.Begin(ctx))
	if _, err := s.Exec(ctx, "INSERT INTO t SELECT * FROM huge"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	must(t, s.Rollback(ctx))
	same(t, "1:BEGIN 1:INSERT 1:ROLLBACK", verbs(server))
	same(t, true, slices.ContainsFunc(server.Statements(), func(s statement) bool { return s.Aborted && strings.HasPrefix(s.SQL, "INSERT") }))
}

func TestALoadSendsBoundedFilesAndStopsWithItsSource(t *testing.T) {
	defer func(size int) { fileSize = size }(fileSize)
	fileSize = 1
	s, server := start(t, nil)
	count, err := s.Load(t.Context(), target, sampleRows.Stream())
	must(t, err)
	same(t, 2, count)
	broken := errors.New("the source broke")
	_, err = s.Load(t.Context(), target, func(yield func(types.Row, error) bool) { _ = yield(sampleRows.Rows[0], nil) && yield(nil, broken) })
	same(t, true, errors.Is(err, broken))
	same(t, "1:BEGIN 1:PUT 1:PUT 1:COPY 1:COMMIT 1:BEGIN 1:PUT 1:ROLLBACK 1:REMOVE", verbs(server))
}

func TestALostLeaseStopsTheCommit(t *testing.T) {
	s, server := start(t, script(map[string]*reply{"UPDATE \"PUBLIC\"": snowflaketest.Count("number of rows updated", 0)}))
	must(t, s.TryLock(t.Context(), []string{"a"}))
	must(t, s.Begin(t.Context()))
	_, err := s.Exec(t.Context(), "INSERT INTO t VALUES (1)")
	must(t, err)
	if err := s.Commit(t.Context()); !errors.Is(err, warehouse.ErrBusy) {
		t.Errorf("committing gave %v", err)
	}
	if _, err := s.Exec(t.Context(), "DELETE FROM t"); !errors.Is(err, warehouse.ErrBusy) {
		t.Errorf("a later statement gave %v", err)
	}
	same(t, "2:MERGE 2:CREATE 2:MERGE 1:BEGIN 1:INSERT 2:UPDATE 1:ROLLBACK", verbs(server))
}

func TestTheLeaseIsRenewedDuringALongStatement(t *testing.T) {
	usual := heartbeat
	t.Cleanup(func() { heartbeat = usual })
	heartbeat = time.Millisecond
	renewed := make(chan struct{})
	s, _ := start(t, func(_ context.Context, s statement) *reply {
		if strings.HasPrefix(s.SQL, "INSERT") {
			<-renewed
		} else if strings.HasPrefix(s.SQL, "UPDATE") {
			select {
			case renewed <- struct{}{}:
			default:
			}
		}
		return nil
	})
	must(t, s.TryLock(t.Context(), []string{"a"}))
	_, err := s.Exec(t.Context(), "INSERT INTO t SELECT * FROM huge")
	must(t, err)
}
