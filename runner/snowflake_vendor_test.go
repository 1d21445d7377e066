package runner_test

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/quern-dev/quern/runner"
	"github.com/quern-dev/quern/runner/runnertest"
	"github.com/quern-dev/quern/runner/warehouse/snowflake/snowflaketest"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

// These tests hold what a run sends to the rules in Snowflake's documentation. The server is scripted, and runs no SQL.

// scriptedAccount is a project on a scripted server.
type scriptedAccount struct {
	*runnertest.Project
	server   *snowflaketest.Server
	mutex    sync.Mutex
	warnings []string
}

// newScriptedAccount takes tables as snowflaketest.Show does.
func newScriptedAccount(t *testing.T, tables []string, handler snowflaketest.Handler) *scriptedAccount {
	server := snowflaketest.Start(t, func(ctx context.Context, statement snowflaketest.Statement) *snowflaketest.Reply {
		if handler != nil {
			if reply := handler(ctx, statement); reply != nil {
				return reply
			}
		}
		if strings.Contains(statement.SQL, "AS INSERTED") {
			return snowflaketest.Texts([]string{"1", "1", "1"})
		}
		return snowflaketest.Show(tables, statement.SQL)
	})
	return &scriptedAccount{Project: runnertest.On(t, warehousetest.Engine{}, server.URL()), server: server}
}

// withState answers with the records of space s, by table, and leaves other statements to a handler.
func withState(records map[string]string, handler snowflaketest.Handler) snowflaketest.Handler {
	return func(ctx context.Context, s snowflaketest.Statement) *snowflaketest.Reply {
		if strings.HasSuffix(s.SQL, "FROM PUBLIC.QUERN_STATE") {
			var rows [][]string
			for table, document := range records {
				rows = append(rows, []string{table, table, "s." + strings.ToLower(table), "1", document})
			}
			return snowflaketest.Texts(rows...)
		}
		if handler == nil {
			return nil
		}
		return handler(ctx, s)
	}
}

func (a *scriptedAccount) try(request runner.Request) error {
	request.Observe = func(event runner.Event) {
		a.mutex.Lock()
		defer a.mutex.Unlock()
		if event.Kind == runner.Warning {
			a.warnings = append(a.warnings, event.Text)
		}
	}
	_, err := a.Try(a.T.Context(), request)
	return err
}

// matching returns the statements that match a pattern, each with its runs of spaces made one.
func (a *scriptedAccount) matching(pattern string) (found []snowflaketest.Statement) {
	for _, statement := range a.server.Statements() {
		statement.SQL = strings.Join(strings.Fields(statement.SQL), " ")
		if regexp.MustCompile(pattern).MatchString(statement.SQL) {
			found = append(found, statement)
		}
	}
	return found
}

func (a *scriptedAccount) wantSent(want bool, patterns ...string) {
	a.T.Helper()
	for _, pattern := range patterns {
		if found := a.matching(pattern); (found != nil) != want {
			a.T.Errorf("%d statements match %s, among:\n%v", len(found), pattern, a.matching("^[CIMDA]"))
		}
	}
}

func (a *scriptedAccount) wantWarning(words string) {
	a.T.Helper()
	if !slices.ContainsFunc(a.warnings, func(warning string) bool { return strings.Contains(warning, words) }) {
		a.T.Errorf("no warning says %q: %q", words, a.warnings)
	}
}

func TestSnowflakeReadsTheSourceAfterCreatingASchema(t *testing.T) {
	a := newScriptedAccount(t, []string{"PUBLIC.SRC: ID NUMBER"}, func(_ context.Context, s snowflaketest.Statement) *snowflaketest.Reply {
		if s.DescribeOnly {
			return snowflaketest.Count("ID", 0)
		}
		return nil
	})
	a.Write("spaces/s.yaml", "schema: staging\ndatasets:\n  src: {from: src}\n  native: {from: {sql: select id from public.src}}")
	a.Must(a.try(runner.Request{}))
	a.wantSent(true, `^INSERT INTO STAGING.SRC .* FROM PUBLIC.SRC$`, `^INSERT INTO STAGING.NATIVE .* PUBLIC.SRC`, `^MERGE INTO "STAGING"."QUERN_LOCKS"`)
	a.wantSent(false, `"PUBLIC"."QUERN_`)
	for _, statement := range a.matching("^INSERT") {
		if statement.Schema != "PUBLIC" {
			t.Errorf("the current schema was %s for %s", statement.Schema, statement.SQL)
		}
	}
}

func TestSnowflakeWarnsOfLocksThatStay(t *testing.T) {
	a := newScriptedAccount(t, []string{"PUBLIC.SRC: ID NUMBER"}, func(_ context.Context, s snowflaketest.Statement) *snowflaketest.Reply {
		if strings.HasPrefix(s.SQL, `DELETE FROM "PUBLIC"."QUERN_LOCKS"`) {
			return snowflaketest.Failure(625, "57014", "Statement has locked table")
		}
		return nil
	})
	a.Write("spaces/s.yaml", "datasets: {copy: {from: src}}")
	a.Must(a.try(runner.Request{}))
	a.wantWarning("busy for up to 7 minutes")
}

func TestSnowflakeKeepsTheTwoKindsOfInstantApart(t *testing.T) {
	a := newScriptedAccount(t, []string{
		"PUBLIC.LOCALS: ID NUMBER, SEEN TIMESTAMP_LTZ, NAME TEXT en-ci", "PUBLIC.ZONED: ID NUMBER, SEEN TIMESTAMP_TZ, NAME TEXT fr",
		"PUBLIC.KEPT: ID NUMBER, SEEN TIMESTAMP_LTZ, NAME TEXT, AMENDED TIMESTAMP_LTZ",
	}, nil)
	a.Write("spaces/s.yaml", `datasets:
  kept: {from: zoned, key: [id], target: {table: kept, option: append_update, amended_date: amended}}
  both: {from: {union: [locals, zoned]}}`)
	a.Must(a.try(runner.Request{}))
	a.wantSent(true,
		`^MERGE INTO PUBLIC.KEPT .* SEEN = CAST\(CHANGES.SEEN AS TIMESTAMP_LTZ\), .*AMENDED = CURRENT_TIMESTAMP\(6\) .* VALUES .*AS TIMESTAMP_LTZ`,
		`^INSERT INTO PUBLIC.BOTH .*CAST\(SEEN AS TIMESTAMP_TZ\).* FROM PUBLIC.LOCALS UNION ALL .*COLLATE\(NAME, 'en-ci'\)`)
}

func TestSnowflakeReadsAnotherDatabaseInPlace(t *testing.T) {
	a := newScriptedAccount(t, []string{"RAW.SHOP.ORDERS: ID NUMBER"}, func(_ context.Context, s snowflaketest.Statement) *snowflaketest.Reply {
		if strings.Contains(s.SQL, `SCHEMAS IN DATABASE "RAW"`) {
			return snowflaketest.Named([]string{"name"}, []string{"SHOP"})
		}
		return nil
	})
	a.Write("spaces/s.yaml", "datasets: {orders: {from: raw.shop.orders}}")
	a.Must(a.try(runner.Request{}))
	a.wantSent(true, `^INSERT INTO PUBLIC.ORDERS .* FROM RAW.SHOP.ORDERS$`)
}

func TestSnowflakeSpacesShareThreeSignIns(t *testing.T) {
	a := newScriptedAccount(t, []string{"PUBLIC.SRC: ID NUMBER"}, nil)
	for _, space := range []string{"a", "b", "c"} {
		a.Write("spaces/"+space+".yaml", "schema: "+space+"\ndatasets: {copy: {from: src}}")
	}
	a.Must(a.try(runner.Request{}))
	logins := a.server.Logins()
	if len(logins) != 3 || slices.ContainsFunc(logins, func(login snowflaketest.Login) bool { return !login.Closed }) {
		t.Errorf("signed in %d times: %+v", len(logins), logins)
	}
	a.wantSent(true, "QUERY_TAG = 'quern run 3 c'")
}

func TestSnowflakeBacksUpOnlyWhatCannotBeMadeAgain(t *testing.T) {
	a := newScriptedAccount(t, []string{"PUBLIC.SRC: ID NUMBER, DAY DATE", "PUBLIC.OLD transient: ID NUMBER, DAY DATE", "PUBLIC.QUERN_STATE: ID TEXT"},
		withState(map[string]string{"OLD": `{"owner": true}`}, nil))
	a.Write("new.csv", "id\n1\n")
	a.Write("spaces/s.yaml", `datasets:
  landed: {from: {file: new.csv}}
  mirror: {from: src, key: [id]}
  asked: {from: src, target: {permanent: true}}
  numbered: {from: src, key: [id], target: {identity: true}}
  appended: {from: src, target: {option: append}}
  versions: {from: src, key: [id], target: {option: history}}
  pushed: {from: {push: {id: integer}}}
  old: {from: src, key: [id], target: {option: append_update}}`)
	outcomes := a.Run()
	for _, name := range []string{"QUERN_SRC_S__LANDED", "LANDED", "MIRROR", "QUERN_TMP_OLD"} {
		a.wantSent(true, `^CREATE TRANSIENT TABLE PUBLIC.`+name+`.* DATA_RETENTION_TIME_IN_DAYS = 0$`)
	}
	for _, name := range []string{"ASKED", "NUMBERED", "APPENDED", "VERSIONS", "QUERN_PUSH", "QUERN_JOURNAL"} {
		a.wantSent(true, `^CREATE TABLE PUBLIC.`+name+`.*\)$`)
	}
	if notes := strings.Join(outcomes["old"].Notes, "\n"); !strings.Contains(notes, "PUBLIC.OLD is transient") {
		t.Errorf("a transient table that accumulates has the notes %q", notes)
	}
}

func TestSnowflakeReadsADoubleInJSONAsOne(t *testing.T) {
	a := newScriptedAccount(t, []string{"PUBLIC.SRC: DOC VARIANT"}, nil)
	a.Write("spaces/s.yaml", `datasets:
  numbers: {from: src, fields: {x: cast(doc.x as float)}}
  texts: {from: src, fields: {x: cast(doc.x as text)}}`)
	a.Must(a.try(runner.Request{}))
	a.wantSent(true, `^INSERT INTO PUBLIC.NUMBERS .* = 'DOUBLE' THEN AS_DOUBLE\(GET\(DOC, 'x'\)\)`,
		`^INSERT INTO PUBLIC.TEXTS .* = 'DOUBLE' THEN .*'FM0\.0{16}eeeee'`)
}

func TestSnowflakeNeverNarrowsText(t *testing.T) {
	start := func() *scriptedAccount {
		a := newScriptedAccount(t, []string{"PUBLIC.SRC: NAME TEXT(50)", "PUBLIC.KEPT: NAME TEXT(5)"},
			func(_ context.Context, s snowflaketest.Statement) *snowflaketest.Reply {
				if strings.HasPrefix(s.SQL, "INSERT INTO PUBLIC.KEPT") {
					return snowflaketest.Failure(100072, "22000", "NULL result in a non-nullable column")
				} else if strings.Contains(s.SQL, "LENGTH(") {
					return snowflaketest.Texts([]string{"1"})
				}
				return nil
			})
		a.Write("spaces/s.yaml", "datasets: {kept: {from: src, target: {table: kept, option: append}}}")
		return a
	}
	a := start()
	if err := a.try(runner.Request{DryRun: true}); err == nil || !strings.Contains(err.Error(), "a dry run stops here") {
		t.Errorf("a dry run gave %v", err)
	}
	a.wantSent(false, "^ALTER TABLE")

	a = start()
	if err := a.try(runner.Request{}); !errors.Is(err, runner.ErrFailed) {
		t.Errorf("a run gave %v", err)
	}
	a.wantSent(true, `^ALTER TABLE .* VARCHAR\(50\)`)
	a.wantSent(false, `^ALTER TABLE .* VARCHAR\(5\)`)
	a.wantWarning("PUBLIC.KEPT stays")
}

func TestSnowflakeWarnsOfAnUndoThatIsRefused(t *testing.T) {
	a := newScriptedAccount(t, []string{"PUBLIC.SRC: ID NUMBER"}, func(_ context.Context, s snowflaketest.Statement) *snowflaketest.Reply {
		if strings.HasPrefix(s.SQL, "DROP TABLE IF EXISTS PUBLIC.COPY") {
			return snowflaketest.Failure(3001, "42501", "Insufficient privileges")
		}
		return nil
	})
	a.Write("spaces/s.yaml", "datasets: {copy: {from: src}}")
	a.Must(a.try(runner.Request{DryRun: true}))
	a.wantWarning("Insufficient privileges")
}

func TestSnowflakeDryRunLeavesNoSchema(t *testing.T) {
	a := newScriptedAccount(t, []string{"PUBLIC.SRC: ID NUMBER"}, nil)
	a.Write("spaces/s.yaml", "schema: mart\ndatasets: {copy: {from: src}}")
	a.Must(a.try(runner.Request{DryRun: true}))
	a.wantSent(true, "^INSERT INTO MART.COPY")
	if slices.Contains(a.server.Schemas(), "MART") {
		t.Error("the schema is still there")
	}
	if logins := len(a.server.Logins()); logins != 3 {
		t.Errorf("it signed in %d times, want once each for the run, its DDL and its leases", logins)
	}
}

func TestSnowflakeWaitsToSeeTheOtherSessionsDDL(t *testing.T) {
	var stale atomic.Int32
	stale.Store(2)
	a := newScriptedAccount(t, []string{"PUBLIC.SRC: ID NUMBER"}, func(_ context.Context, s snowflaketest.Statement) *snowflaketest.Reply {
		switch main := s.Session == 1; {
		case askedToken.MatchString(s.SQL):
		case strings.Contains(s.SQL, "GET_DDL") && main && stale.Add(-1) >= 0, strings.HasPrefix(s.SQL, "INSERT INTO PUBLIC.COPY") && stale.Load() > 0:
			return snowflaketest.Missing("PUBLIC.COPY")
		case strings.Contains(s.SQL, "GET_DDL"):
			return snowflaketest.Texts([]string{"create or replace TABLE COPY (ID NUMBER(38,0));"})
		}
		return nil
	})
	a.Write("spaces/s.yaml", "datasets: {copy: {from: src}}")
	a.Must(a.try(runner.Request{}))
}

func TestSnowflakeRunsAgainAfterItsTransactionWasAborted(t *testing.T) {
	var looks atomic.Int32
	a := newScriptedAccount(t, []string{"PUBLIC.SRC: ID NUMBER", "PUBLIC.KEPT: ID NUMBER"}, func(_ context.Context, s snowflaketest.Statement) *snowflaketest.Reply {
		if strings.Contains(s.SQL, "CURRENT_TRANSACTION") && looks.Add(1) == 2 {
			return snowflaketest.Texts([]string{"NULL"})
		}
		return nil
	})
	a.Write("spaces/s.yaml", "datasets: {kept: {from: src, target: {table: kept, option: append}}}")
	a.Must(a.try(runner.Request{}))
	var outline []string
	for _, statement := range a.matching("^(BEGIN|COMMIT|ROLLBACK|INSERT INTO PUBLIC.KEPT)") {
		outline = append(outline, strings.Fields(statement.SQL)[0])
	}
	scriptedSame(t, outline, "BEGIN\nINSERT\nROLLBACK\nBEGIN\nINSERT\nCOMMIT")
}

func TestSnowflakeTablesFollowTheirDefinitions(t *testing.T) {
	var journalled sync.Map
	var looks atomic.Int32
	entryID := regexp.MustCompile(`'(\d{20}-[^']*)'`)
	a := newScriptedAccount(t, []string{
		"PUBLIC.SRC: ID NUMBER, NAME TEXT", "PUBLIC.QUERN_STATE: ID TEXT", "PUBLIC.FORMER: ID NUMBER", "PUBLIC.SHOWN: ID NUMBER", "PUBLIC.TYPED: ID NUMBER",
	}, withState(map[string]string{
		"FORMER": `{"owner": true, "columns": ["ID"], "option": "delete"}`, "SHOWN": `{"owner": true, "columns": ["ID"], "option": "delete"}`,
		"TYPED": `{"owner": true, "columns": ["ID"], "option": "delete", "types": {"id": "integer"}}`,
	}, func(_ context.Context, s snowflaketest.Statement) *snowflaketest.Reply {
		switch {
		case strings.Contains(s.SQL, "table_privileges"):
			return snowflaketest.Texts([]string{"NULL", `GRANT SELECT ON VIEW "PUBLIC"."SHOWN" TO ROLE "ANALYST"`})
		case strings.HasPrefix(s.SQL, "INSERT INTO PUBLIC.QUERN_JOURNAL"):
			journalled.Store(entryID.FindStringSubmatch(s.SQL)[1], true)
		case strings.HasSuffix(s.SQL, "FROM PUBLIC.QUERN_JOURNAL") && looks.Add(1) > 1: // the first look is stale
			var rows [][]string
			for id := range journalled.Range {
				rows = append(rows, []string{id.(string), "T", "s.t", "1", "{}"})
			}
			return snowflaketest.Texts(rows...)
		case strings.HasPrefix(s.SQL, "INSERT INTO PUBLIC.TYPED") && looks.Load() < 2:
			t.Error("the table was loaded before the converted values could be seen")
		}
		return nil
	}))
	a.Write("spaces/s.yaml", `datasets:
  typed: {from: src, fields: {id: {type: float}}}
  renamed: {from: src, was: former}
  shown: {from: src, target: {option: view}}`)
	a.Must(a.try(runner.Request{}))
	a.wantSent(true, `^ALTER TABLE PUBLIC.FORMER RENAME TO PUBLIC.RENAMED$`, `^ALTER TABLE PUBLIC.SHOWN RENAME TO PUBLIC.QUERN_`, `^GRANT SELECT ON VIEW`,
		`^ALTER TABLE PUBLIC.TYPED RENAME COLUMN ID TO `, `^ALTER TABLE PUBLIC.TYPED ADD COLUMN ID DOUBLE$`, `^ALTER TABLE PUBLIC.TYPED DROP COLUMN QUERN_`)
}
