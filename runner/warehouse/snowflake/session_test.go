package snowflake

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/lock"
	"github.com/quern-dev/quern/runner/warehouse"
	"github.com/quern-dev/quern/runner/warehouse/snowflake/snowflaketest"
)

func connect(t *testing.T, open warehouse.Connector, config warehouse.Config) warehouse.Session {
	t.Helper()
	s, err := open(t.Context(), config)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() }) // the tests that care have closed it
	return s
}

func lockIn(ctx context.Context, s warehouse.Session, schemas map[string]string, names ...string) error {
	s.PlaceLocks(func(name string) (string, error) { return schemas[name], nil })
	return s.TryLock(ctx, names)
}

func TestCreatingASchemaKeepsTheCurrentOne(t *testing.T) {
	s, server := start(t, nil)
	must(t, s.(warehouse.Definer).Define(t.Context(), "CREATE SCHEMA IF NOT EXISTS STAGING", types.TableName{}))
	_, err := s.Exec(t.Context(), "SELECT my_function()")
	must(t, err)
	statements := server.Statements()
	same(t, "PUBLIC", statements[len(statements)-1].Schema)
}

func TestLocksBindEveryURLThatWritesASchema(t *testing.T) {
	server, ctx := snowflaketest.Start(t, nil), t.Context()
	schemas := map[string]string{"a": "ARCHIVE", "m": "MART"}
	first := connect(t, Connect, warehouse.Config{URL: server.URL(), LockTimeout: time.Second})
	second := connect(t, Connect, warehouse.Config{URL: strings.Replace(server.URL(), "/PUBLIC", "/OTHER", 1)})
	must(t, lockIn(ctx, first, schemas, "m"))
	if err := lockIn(ctx, second, schemas, "a", "m"); !errors.Is(err, warehouse.ErrBusy) || !strings.HasPrefix(err.Error(), "m ") {
		t.Errorf("a held lock gave %v", err)
	}
	must(t, lockIn(ctx, first, schemas, "a")) // the rival has kept none
	must(t, first.Close())
	must(t, lockIn(ctx, second, schemas, "a", "m"))

	for _, s := range server.Statements() {
		if strings.Contains(s.SQL, `"PUBLIC"."QUERN_LOCKS"`) || strings.Contains(s.SQL, `"OTHER"."QUERN_LOCKS"`) {
			t.Errorf("a lock is in the URL's schema: %s", s.SQL)
		} else if strings.HasPrefix(s.SQL, "MERGE") {
			same[any](t, "60", server.Logins()[s.Session-1].Parameters["LOCK_TIMEOUT"])
		}
	}
}

func TestASchemaMadeOnlyForALockGoesWithIt(t *testing.T) {
	for _, kept := range []bool{false, true} {
		s, server := start(t, nil)
		must(t, lockIn(t.Context(), s, map[string]string{"m": "MART"}, "m"))
		if kept {
			must(t, s.(warehouse.Definer).Define(t.Context(), "CREATE TABLE MART.T (a int)", types.TableName{Schema: "MART", Name: "T"}))
		}
		must(t, s.Close())
		same(t, kept, slices.Contains(server.Schemas(), "MART"))
	}
}

func TestAFailedReleaseIsTriedAgainAndReported(t *testing.T) {
	for failures, released := range map[int32]bool{lock.ReleaseTries - 1: true, lock.ReleaseTries: false} {
		var tries atomic.Int32
		server := snowflaketest.Start(t, func(_ context.Context, s statement) *reply {
			if strings.HasPrefix(s.SQL, "DELETE") && tries.Add(1) <= failures {
				return snowflaketest.Failure(390111, "08001", "Session no longer exists.")
			}
			return nil
		})
		s := connect(t, Connect, warehouse.Config{URL: server.URL()})
		must(t, s.TryLock(t.Context(), []string{"a"}))
		same(t, !released, errors.Is(s.Close(), warehouse.ErrStillLocked))
		same(t, released, connect(t, Connect, warehouse.Config{URL: server.URL()}).TryLock(t.Context(), []string{"a"}) == nil)
	}
}

func TestLockingWaitsUntilTheSessionSeesItsLease(t *testing.T) {
	stale := []*reply{snowflaketest.Missing("QUERN_LOCKS"), snowflaketest.Texts([]string{"0"}), nil}
	var looks atomic.Int32
	s, _ := start(t, func(_ context.Context, s statement) *reply {
		if s.Session == 1 && strings.Contains(s.SQL, "QUERN_LOCKS") {
			return stale[looks.Add(1)-1]
		}
		return nil
	})
	must(t, s.TryLock(t.Context(), []string{"a"}))
	same(t, 3, looks.Load())
}

func TestAnAbortedTransactionIsNotCommitted(t *testing.T) {
	var aborted atomic.Bool
	s, server := start(t, func(_ context.Context, s statement) *reply {
		if aborted.Load() && strings.Contains(s.SQL, "CURRENT_TRANSACTION") {
			return snowflaketest.Texts([]string{"99"})
		}
		return nil
	})
	must(t, s.Begin(t.Context()))
	_, err := s.Exec(t.Context(), "INSERT INTO t VALUES (1)")
	must(t, err)
	aborted.Store(true)
	if err := s.Commit(t.Context()); !errors.Is(err, warehouse.ErrDeadlock) {
		t.Errorf("committing gave %v", err)
	}
	_, err = s.Exec(t.Context(), "DELETE FROM t")
	must(t, err)
	var sent []string
	for _, s := range server.Statements()[1:] {
		sent = append(sent, s.SQL)
	}
	same(t, []string{
		"ALTER SESSION SET AUTOCOMMIT = false", "BEGIN", "SELECT CURRENT_TRANSACTION()", "INSERT INTO t VALUES (1)",
		"SELECT CURRENT_TRANSACTION()", "ROLLBACK", "ALTER SESSION SET AUTOCOMMIT = true", "DELETE FROM t",
	}, sent)
}

func TestNothingFollowsAFailedRollback(t *testing.T) {
	s, server := start(t, script(map[string]*reply{"ROLLBACK": snowflaketest.Failure(603, "XX000", "internal error")}))
	must(t, s.Begin(t.Context()))
	_, err := s.Exec(t.Context(), "INSERT INTO t VALUES (1)")
	must(t, err)
	same(t, true, s.Rollback(t.Context()) != nil)
	if _, err := s.Exec(t.Context(), "DROP TABLE t"); !errors.Is(err, warehouse.ErrDisconnected) {
		t.Errorf("DDL, which would commit, gave %v", err)
	}
	same(t, "1:BEGIN 1:INSERT 1:ROLLBACK", verbs(server))
}

func TestAPoolPassesOnOnlySoundLogins(t *testing.T) {
	server := snowflaketest.Start(t, script(map[string]*reply{"LOST": snowflaketest.Failure(390111, "08001", "Session no longer exists.")}))
	pool, config := NewPool(), warehouse.Config{URL: server.URL()}
	use := func(config warehouse.Config, sql string) (logins int) {
		s := connect(t, pool.Connect, config)
		_, _ = s.Exec(t.Context(), sql) // one is meant to fail
		must(t, s.Close())
		return len(server.Logins())
	}
	same(t, 1, use(config, "SELECT 1"))
	same(t, 1, use(config, "SELECT LOST"))
	same(t, 2, use(config, "SELECT 1"))
	same(t, 3, use(warehouse.Config{URL: config.URL, ReadOnly: true}, "SELECT 1"))
	same(t, 4, use(warehouse.Config{URL: config.URL, Tag: "LOST"}, "SELECT 1")) // as when it has expired in the pool
	must(t, pool.Close())
	same(t, false, slices.ContainsFunc(server.Logins(), func(login snowflaketest.Login) bool { return !login.Closed }))
}

func TestLoginWithAToken(t *testing.T) {
	server, dir := snowflaketest.Start(t, nil), t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "token.txt"), []byte("t0ken\n"), 0o600))
	bare := strings.Replace(server.URL(), ":"+snowflaketest.Password, "", 1)
	for i, url := range []string{
		bare + "&token=t0ken", bare + "&tokenFilePath=token.txt",
		strings.Replace(server.URL(), snowflaketest.Password, "t0ken", 1) + "&authenticator=programmatic_access_token",
	} {
		connect(t, Connect, warehouse.Config{URL: url, Dir: dir})
		login := server.Logins()[i]
		same(t, []string{"PROGRAMMATIC_ACCESS_TOKEN", "t0ken"}, []string{login.Authenticator, login.Token})
	}
}

// TestTheSecondFactorIsCached runs again in a new process, because the driver chooses its cache's folder when it starts.
func TestTheSecondFactorIsCached(t *testing.T) {
	const inChild = "QUERN_TEST_TOKEN_CACHE"
	if os.Getenv(inChild) == "" {
		if runtime.GOOS != "linux" {
			t.Skip("only on Linux can the driver's cache be moved")
		}
		dir := t.TempDir()
		must(t, os.Chmod(dir, 0o700))
		command := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		command.Env = append(os.Environ(), inChild+"=1", "SF_TEMPORARY_CREDENTIAL_CACHE_DIR="+dir)
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	server := snowflaketest.Start(t, nil)
	config := warehouse.Config{URL: strings.Replace(server.URL(), "&clientRequestMfaToken=false", "", 1)}
	connect(t, Connect, config)
	connect(t, Connect, config)
	logins := server.Logins()
	same(t, []string{"", snowflaketest.MFAToken}, []string{logins[0].Token, logins[1].Token})
}

func TestTablesOfAnotherDatabaseThatAreTooManyToShow(t *testing.T) {
	column := func(name, kind string) []string {
		return []string{"T", name, "0", "0", "0", kind, "NULL", "NULL", "NULL", "NULL", "NULL"}
	}
	s, _ := start(t, script(map[string]*reply{
		`DATABASE "RAW"`:                   snowflaketest.Failure(2043, "02000", "Object does not exist, or operation cannot be performed."),
		`DATABASE "NONE"`:                  snowflaketest.Missing("NONE"),
		`DATABASE "DOWN"`:                  snowflaketest.Failure(603, "XX000", "internal error"),
		`DATABASE "Raw"`:                   snowflaketest.Named([]string{"name"}, []string{"SHOP"}),
		`SHOW COLUMNS`:                     snowflaketest.Failure(90153, "22000", "The result set size exceeded the max number of rows"),
		`"Raw".information_schema.tables`:  snowflaketest.Texts([]string{"T", "0", "1", "0"}),
		`"Raw".information_schema.columns`: snowflaketest.Texts(column("V", "VECTOR"), column("M", "MAP")),
		`DESCRIBE TABLE "Raw"."SHOP"."T"`:  snowflaketest.Texts([]string{"V", "VECTOR(FLOAT, 3)"}, []string{"M", "MAP(VARCHAR, FLOAT)"}),
	}))
	reader := s.(warehouse.DatabaseReader)
	tables, err := reader.TablesIn(t.Context(), "Raw", "shop")
	must(t, err)
	same(t, []types.Table{{Name: types.TableName{Database: "Raw", Schema: "SHOP", Name: "T"}, Plain: true, Columns: []types.Column{
		{Name: "V", Type: types.Type{Kind: types.Other, Native: "VECTOR(FLOAT, 3)"}}, {Name: "M", Type: types.Type{Kind: types.JSON, Native: "MAP"}},
	}}}, tables)
	for _, name := range [][2]string{{"Raw", "other"}, {"NONE", "shop"}} {
		tables, err = reader.TablesIn(t.Context(), name[0], name[1])
		must(t, err)
		same(t, 0, len(tables))
	}
	_, err = reader.TablesIn(t.Context(), "down", "shop")
	same(t, true, err != nil)
}
