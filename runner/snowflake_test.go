package runner_test

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/quern-dev/quern/runner"
	"github.com/quern-dev/quern/runner/runnertest"
	"github.com/quern-dev/quern/runner/warehouse/snowflake/snowflaketest"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

// These runs go through Snowflake's real driver to a scripted server. They show what is sent, not what Snowflake does with it.

// scriptedSpace makes one table from a file, and merges into another that exists.
const scriptedSpace = `
datasets:
  fresh: {from: {file: new.csv}}
  kept: {from: src, key: [id], target: {table: kept, option: append_update_delete}}
`

func scriptedProject(t *testing.T, url string) *runnertest.Project {
	p := runnertest.On(t, warehousetest.Engine{}, url)
	p.Write("new.csv", "id,name\n1,Ada\n2,Bo\n")
	p.Write("spaces/s.yaml", scriptedSpace)
	return p
}

var (
	scriptedVerb = regexp.MustCompile(`(?m)^(?:BEGIN|COMMIT|ROLLBACK|PUT|(?:INSERT|MERGE|COPY) INTO \S+|DELETE FROM \S+|UPDATE \S+|` +
		`CREATE [A-Z ]*?TABLE (?:IF NOT EXISTS )?\S+|DROP TABLE IF EXISTS \S+|CREATE [A-Z ]*INDEX)`)
	scriptedNoise = regexp.MustCompile(`(?i)"|PUBLIC"?\.|IF (NOT )?EXISTS |_[0-9a-f]{6,}`)
)

// scriptedOutline gives a statement's verb and table, and nothing for one that only reads.
func scriptedOutline(sql string) string {
	return scriptedNoise.ReplaceAllString(scriptedVerb.FindString(sql), "")
}

// runOnSnowflake returns each statement that writes, after the role of the session that sent it.
func runOnSnowflake(ctx context.Context, t *testing.T, atMerge snowflaketest.Handler) (sent []string, counts [3]int64, err error) {
	server := snowflaketest.Start(t, func(ctx context.Context, statement snowflaketest.Statement) *snowflaketest.Reply {
		switch sql := statement.SQL; {
		case strings.Contains(sql, "AS INSERTED"):
			return snowflaketest.Texts([]string{"3", "2", "1"})
		case strings.HasPrefix(sql, "MERGE INTO PUBLIC.KEPT"):
			return atMerge(ctx, statement)
		}
		return snowflaketest.Show([]string{"PUBLIC.KEPT: ID NUMBER, NAME TEXT", "PUBLIC.SRC: ID NUMBER, NAME TEXT"}, statement.SQL)
	})
	outcomes, err := scriptedProject(t, server.URL()).Try(ctx, runner.Request{})
	if kept := outcomes["kept"]; kept != nil {
		counts = [3]int64{kept.Inserted, kept.Updated, kept.Deleted}
	}

	statements := server.Statements()
	begin := slices.IndexFunc(statements, func(s snowflaketest.Statement) bool { return s.SQL == "BEGIN" })
	if begin < 0 {
		t.Fatalf("no transaction began: %v", err)
	}
	for _, statement := range statements {
		role, outline := "side", scriptedOutline(statement.SQL)
		if statement.Session == statements[begin].Session {
			role = "main"
		} else if strings.Contains(outline, "QUERN_LOCKS") {
			role = "lock"
		}
		if statement.Aborted {
			outline += " (aborted)"
		}
		if outline != "" {
			sent = append(sent, role+": "+outline)
		}
	}
	for i, login := range server.Logins() {
		if !login.Closed {
			t.Errorf("session %d was left open", i+1)
		}
	}
	if !slices.ContainsFunc(statements[:begin], func(s snowflaketest.Statement) bool {
		return s.Session == statements[begin].Session && s.SQL == "ALTER SESSION SET QUERY_TAG = 'quern run 1 s'"
	}) {
		t.Error("the query tag does not name the run")
	}
	return sent, counts, err
}

func scriptedSame(t *testing.T, got []string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(strings.Split(strings.TrimSpace(strings.Join(want, "")), "\n"), got); diff != "" {
		t.Errorf("%s\nsent:\n%s", diff, strings.Join(got, "\n"))
	}
}

const (
	// The transaction begins with its first write. Its DDL is on the side connection, and follows its entry in the journal. Each connection has a lease.
	snowflakeStart = `
lock: MERGE INTO QUERN_LOCKS
lock: CREATE TRANSIENT TABLE QUERN_LOCKS
lock: MERGE INTO QUERN_LOCKS
main: CREATE TABLE QUERN_STATE
main: CREATE TABLE QUERN_JOURNAL
lock: MERGE INTO QUERN_LOCKS
side: INSERT INTO QUERN_JOURNAL
side: CREATE TRANSIENT TABLE QUERN_SRC_S__FRESH
main: BEGIN
main: PUT
main: COPY INTO QUERN_SRC_S__FRESH
side: INSERT INTO QUERN_JOURNAL
side: CREATE TRANSIENT TABLE FRESH
main: INSERT INTO FRESH
side: INSERT INTO QUERN_JOURNAL
side: CREATE TRANSIENT TABLE QUERN_TMP_KEPT_CHANGES
main: INSERT INTO QUERN_TMP_KEPT_CHANGES
main: MERGE INTO KEPT`
	snowflakeUndo = `
main: ROLLBACK
side: DROP TABLE QUERN_TMP_KEPT_CHANGES
side: DROP TABLE FRESH
side: DROP TABLE QUERN_SRC_S__FRESH`
	snowflakeEnd = `
side: DELETE FROM QUERN_JOURNAL
lock: DELETE FROM QUERN_LOCKS
lock: DELETE FROM QUERN_LOCKS`
)

func TestSnowflakeRunCommits(t *testing.T) {
	sent, counts, err := runOnSnowflake(t.Context(), t, func(context.Context, snowflaketest.Statement) *snowflaketest.Reply { return nil })
	if err != nil || counts != [3]int64{3, 2, 1} {
		t.Errorf("counted %v: %v", counts, err)
	}
	scriptedSame(t, sent, snowflakeStart, `
main: DELETE FROM QUERN_STATE
main: INSERT INTO QUERN_STATE
lock: UPDATE QUERN_LOCKS
main: COMMIT
side: DROP TABLE QUERN_TMP_KEPT_CHANGES`, snowflakeEnd)
}

func TestSnowflakeRunFails(t *testing.T) {
	sent, counts, err := runOnSnowflake(t.Context(), t, func(context.Context, snowflaketest.Statement) *snowflaketest.Reply {
		return snowflaketest.Failure(100072, "22000", "NULL result in a non-nullable column")
	})
	if !errors.Is(err, runner.ErrFailed) || !strings.Contains(err.Error(), "non-nullable") || counts != [3]int64{} {
		t.Errorf("counted %v: %v", counts, err)
	}
	scriptedSame(t, sent, snowflakeStart, snowflakeUndo, snowflakeEnd)
}

func TestSnowflakeRunIsCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	sent, _, err := runOnSnowflake(ctx, t, func(statement context.Context, _ snowflaketest.Statement) *snowflaketest.Reply {
		cancel()
		<-statement.Done()
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	scriptedSame(t, sent, snowflakeStart, " (aborted)", snowflakeUndo, snowflakeEnd)
}
