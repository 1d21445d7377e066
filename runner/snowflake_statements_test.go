package runner_test

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/quern-dev/quern/runner/warehouse/snowflake/snowflaketest"
)

var (
	askedToken    = regexp.MustCompile(`SELECT (\d+) AS n, .*SYSTEM\$LAST_CHANGE_COMMIT_TIME\('(.*?)'\)`)
	askedChecksum = regexp.MustCompile(`(?s)(?:SELECT (\d+) AS n, answer.*?)?HASH\(.*?FROM (MART\.T\d+)`)
	savedRecord   = regexp.MustCompile(`\(\s*'(\w+)',\s*'(\w+)',\s*'([\w.]+)',\s*1,\s*'(\{.*?\})'\s*\)`)
	writtenTable  = regexp.MustCompile(`^(?:INSERT|MERGE) INTO (MART\.T\d+)`)
)

// countedAccount is a scripted account that keeps Quern's records and each table's token, which is its checksum too.
type countedAccount struct {
	*scriptedAccount
	mutex   sync.Mutex
	tables  []string
	records map[string][]string
	tokens  map[string]int
	// protected is a table that has a policy, and so no token.
	protected string
	// rows is how many each table claims to have.
	rows int
}

// newCountedAccount builds a space of keyed datasets in MART. Each even one reads a source of its own in RAW, and each odd one the dataset before it.
func newCountedAccount(t *testing.T, datasets int, rows int) *countedAccount {
	a := &countedAccount{records: map[string][]string{}, tokens: map[string]int{}, rows: rows}
	a.scriptedAccount = newScriptedAccount(t, nil, a.answer)
	space, built := "schema: mart\ndatasets:\n", []string{"MART.QUERN_STATE: ID TEXT", "MART.QUERN_JOURNAL: ID TEXT"}
	for i := range datasets {
		from := fmt.Sprint("t", i-1)
		if i%2 == 0 {
			from, a.tables = fmt.Sprint("raw.s", i), append(a.tables, fmt.Sprintf("RAW.S%d: ID NUMBER, NAME TEXT", i))
		}
		space, built = space+fmt.Sprintf("  t%d: {from: %s, key: [id]}\n", i, from), append(built, fmt.Sprintf("MART.T%d transient: ID NUMBER, NAME TEXT", i))
	}
	a.Write("spaces/s.yaml", space)
	a.Run()
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.tables = append(a.tables, built...)
	return a
}

func (a *countedAccount) answer(_ context.Context, statement snowflaketest.Statement) *snowflaketest.Reply {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	var rows [][]string
	switch sql := statement.SQL; {
	case strings.HasPrefix(sql, "SHOW TERSE SCHEMAS"):
		return snowflaketest.Named([]string{"name"}, []string{"RAW"}, []string{"MART"})
	case strings.HasPrefix(sql, "INSERT INTO MART.QUERN_STATE"):
		for _, record := range savedRecord.FindAllStringSubmatch(sql, -1) {
			a.records[record[1]] = []string{record[1], record[2], record[3], "1", record[4]}
		}
	case strings.HasPrefix(sql, "SELECT") && strings.HasSuffix(sql, "FROM MART.QUERN_STATE"):
		rows = slices.Collect(maps.Values(a.records))
	case askedToken.MatchString(sql):
		for _, asked := range askedToken.FindAllStringSubmatch(sql, -1) {
			token := fmt.Sprint(a.tokens[asked[2]])
			if asked[2] == a.protected {
				token = "NULL"
			}
			rows = append(rows, []string{asked[1], token, fmt.Sprint(a.rows)})
		}
	case askedChecksum.MatchString(sql):
		for _, asked := range askedChecksum.FindAllStringSubmatch(sql, -1) {
			rows = append(rows, strings.Fields(fmt.Sprint(asked[1], " ", a.rows, " ", a.tokens[asked[2]])))
		}
	case strings.Contains(sql, "RESULT_SCAN"):
		rows = [][]string{{"1", "2", "1", "0"}}
	case writtenTable.MatchString(sql):
		a.tokens[writtenTable.FindStringSubmatch(sql)[1]]++
		return snowflaketest.Count("number of rows inserted", a.rows)
	default:
		return snowflaketest.Show(a.tables, sql)
	}
	return snowflaketest.Texts(rows...)
}

// change moves a table's token, as someone's commit does.
func (a *countedAccount) change(table string) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.tokens[table]++
}

func (a *countedAccount) protect(table string) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.protected = table
}

// wantRun runs the space, which must load just some datasets. It fails past a number of statements, on all sessions together.
func (a *countedAccount) wantRun(most int, loaded ...string) {
	a.T.Helper()
	before := len(a.server.Statements())
	for name, outcome := range a.Run() {
		if (outcome.Refresh != "unchanged") != slices.Contains(loaded, name) {
			a.T.Errorf("%s was %s: %s", name, outcome.Refresh, outcome.Reason)
		}
	}
	sent := a.matching("")[before:]
	a.T.Logf("%d statements for %d changed datasets", len(sent), len(loaded))
	if len(sent) > most {
		for _, statement := range sent[:min(len(sent), 60)] {
			a.T.Logf("%.120s", statement.SQL)
		}
		a.T.Errorf("sent %d statements, want at most %d", len(sent), most)
	}
}

// An idle run has no transaction. One that saves records adds the statements for both, and leaves the records in the result cache.
const idleStatements, savingStatements, statementsPerChange = 20, 30, 4

func TestSnowflakeSendsFewStatements(t *testing.T) {
	a := newCountedAccount(t, 200, 10)
	a.wantRun(idleStatements)
	a.change("RAW.S10")
	a.wantRun(savingStatements+2*statementsPerChange, "t10", "t11")
	a.wantRun(idleStatements)

	var all []string
	for i := range 200 {
		all = append(all, fmt.Sprint("t", i))
		a.change(fmt.Sprint("RAW.S", i))
	}
	a.wantRun(savingStatements+200*statementsPerChange, all...)
	a.wantRun(idleStatements)
	a.wantSent(false, "QUERN_TMP")
}

func TestSnowflakeScansALargeTableOnceForItsToken(t *testing.T) {
	a := newCountedAccount(t, 4, 5_000_000)
	a.wantRun(savingStatements)
	scans := len(a.matching("HASH"))
	a.wantRun(idleStatements)
	if again := len(a.matching("HASH")); again != scans {
		t.Errorf("an idle run has scanned %d times", again-scans)
	}
	a.change("MART.T3")
	a.wantRun(savingStatements+statementsPerChange, "t3")
}

func TestSnowflakeChecksWithoutInformationSchema(t *testing.T) {
	a := newCountedAccount(t, 2, 10)
	before := len(a.server.Statements())
	_, err := a.Runner().Check(t.Context())
	a.Must(err)
	metadata := regexp.MustCompile(`^SHOW |^SELECT CURRENT_VERSION|FROM MART.QUERN_(STATE|JOURNAL)$`)
	for _, statement := range a.matching("")[before:] {
		if !metadata.MatchString(statement.SQL) {
			t.Errorf("check sent %s", statement.SQL)
		}
	}
}
