package runner_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner"
	"github.com/quern-dev/quern/runner/runnertest"
	"github.com/quern-dev/quern/runner/warehouse"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

// These tests are of the snapshot protocol. Trino's statements are slow, so most run there only with QUERN_TEST_LONG.

func onTrino(t *testing.T) *runnertest.Project {
	return runnertest.New(t, warehousetest.Named(t, "trino"))
}

func onTrinoIfThorough(t *testing.T) *runnertest.Project {
	if !thorough {
		t.Skip("it runs with QUERN_TEST_LONG")
	}
	return onTrino(t)
}

// lake is a warehouse whose every run merges, replaces, appends, adds a column and makes a table.
// The rows of each run that commits have the next generation, so it needs no resetting between faults.
type lake struct {
	*runnertest.Project
	generation int
}

// The statements that publish a lake's tables hold these texts.
const (
	journalling = ".quern_journal ("
	merging     = ".merged AS target\nUSING"
	appending   = ".ledger ("
	naming      = "RENAME TO"
)

func newLake(p *runnertest.Project) *lake {
	l := &lake{Project: p}
	l.advance()
	p.Run()
	l.advance()
	return l
}

func (l *lake) advance() {
	l.generation++
	items := []string{"id", fmt.Sprint(l.generation, " as generation")}
	for i := range l.generation {
		items = append(items, fmt.Sprint("1 as extra_", i))
	}
	l.Exec(fmt.Sprintf("create or replace table src as select %s from (values (%d), (%d)) as ids (id)", strings.Join(items, ", "), l.generation, l.generation+1))
	l.Write("spaces/s.yaml", fmt.Sprintf(`datasets:
  merged: {from: src, fields: [id, generation], key: [id]}
  emptied: {from: merged, target: {option: truncate}}
  ledger: {from: src, target: {option: append}}
  made_%d: {from: emptied}
`, l.generation))
}

// recover starts a run that finishes or clears what others have left, and then gets no further.
func (l *lake) recover() {
	l.T.Helper()
	stopped := false
	err := runWith(l.Project, intercepted(func(e exchange) error {
		if strings.Contains(e.text, "row_count") { // the first dataset asks for the tables' tokens
			stopped = true
			return errInjected
		}
		return e.send()
	}))
	if !stopped {
		l.T.Fatalf("the next run gave %v", err)
	}
}

// judge checks that every table is of one generation, and reports whether that is the new one.
func (l *lake) judge(what string) (committed bool) {
	l.T.Helper()
	got := l.Lines(fmt.Sprintf(`select concat_ws(' ', 'merged', cast(id as varchar), cast(generation as varchar)) from merged
union all select concat_ws(' ', 'emptied', cast(id as varchar), cast(generation as varchar)) from emptied
union all select concat_ws(' ', 'ledger', cast(id as varchar), cast(generation as varchar)) from ledger
union all select 'state ' || table_name from quern_state where table_name = 'made_%d'
union all select 'journal ' || table_name from quern_journal
union all select 'table ' || table_name from information_schema.tables
  where table_schema = current_schema and (table_name = 'made_%[1]d' or table_name like 'quern_stage%%')
union all select 'column ' || column_name from information_schema.columns
  where table_schema = current_schema and table_name = 'ledger' and column_name = 'extra_%d'`, l.generation, l.generation-1))
	shown := l.generation - 1
	var want []string
	if committed = slices.Contains(got, fmt.Sprint("table made_", l.generation)); committed {
		shown++
		want = []string{fmt.Sprint("table made_", shown), fmt.Sprint("state made_", shown), fmt.Sprint("column extra_", shown-1)}
	}
	for offset := range 2 {
		want = append(want, fmt.Sprint("merged ", shown+offset, shown), fmt.Sprint("emptied ", shown+offset, shown))
		for generation := 1; generation <= shown; generation++ {
			want = append(want, fmt.Sprint("ledger ", generation+offset, generation))
		}
	}
	slices.Sort(want)
	if !slices.Equal(got, want) {
		l.T.Fatalf("%s left\n%q\nwant\n%q", what, got, want)
	}
	if committed {
		l.advance()
	}
	return committed
}

// killed returns the engines of a process that dies just after the server has had the first call to pass a test.
// Closing its sessions stands for the end of its lease.
func killed(at func(exchange) bool) []runner.Engine {
	dead := false
	return intercepted(func(e exchange) error {
		if dead {
			return warehouse.ErrDisconnected
		}
		dead = at(e)
		if dead {
			return e.drop(true)
		}
		return e.send()
	})
}

// holding returns the test for a statement with some text. The journal's quote those that publish, and do not count.
func holding(text string) func(exchange) bool {
	return func(e exchange) bool {
		return strings.Contains(e.text, text) && (text == journalling || !strings.Contains(e.text, journalling))
	}
}

// meddled returns the engines with the first call that passes a test handed to meddle.
func meddled(at func(exchange) bool, meddle func(exchange) error) []runner.Engine {
	met := false
	return intercepted(func(e exchange) error {
		if met || !at(e) {
			return e.send()
		}
		met = true
		return meddle(e)
	})
}

func TestPublicationIsUndoneOrFinished(t *testing.T)      { testUndoingAndFinishing(t, onMockLake(t)) }
func TestTrinoPublicationIsUndoneOrFinished(t *testing.T) { testUndoingAndFinishing(t, onTrino(t)) }

func testUndoingAndFinishing(t *testing.T, p *runnertest.Project) {
	l := newLake(p)
	mustFailWith(t, runWith(l.Project, meddled(holding(naming), func(exchange) error { return errInjected })), "publish made_2: "+errInjected.Error())
	if l.judge("a refusal of the last table") {
		t.Error("the run failed, and yet committed")
	}
	mustFailWith(t, runWith(l.Project, killed(holding(appending))), "cannot be told")
	l.recover()
	if !l.judge("a kill after the append") {
		t.Error("the next run did not finish the publication")
	}
}

func TestPublishingWithAFaultAtEveryStatement(t *testing.T) { testPublishingFaults(t, onMockLake) }
func TestTrinoFaultAtEveryStatement(t *testing.T)           { testPublishingFaults(t, onTrinoIfThorough) }

func testPublishingFaults(t *testing.T, newProject func(*testing.T) *runnertest.Project) {
	stride := 5
	if thorough {
		stride = 1
	}
	once := func(fault func(exchange) error) func(func(exchange) bool) []runner.Engine {
		return func(at func(exchange) bool) []runner.Engine { return meddled(at, fault) }
	}
	for name, through := range map[string]func(at func(exchange) bool) []runner.Engine{
		"failure":    once(func(exchange) error { return errInjected }),
		"lost_reply": once(func(e exchange) error { return e.drop(true) }),
		"kill":       killed, // this is also a kill before each statement, and one that outlasts a lost request
	} {
		t.Run(name, func(t *testing.T) {
			l := newLake(newProject(t))
			for number, met := 1+len(name)%stride, true; met; number += stride {
				met = false
				what := fmt.Sprint("no fault after call ", number)
				err := runWith(l.Project, through(func(e exchange) bool {
					if e.number == number {
						met, what = true, fmt.Sprintf("a fault at call %d, %.70q,", number, e.text)
					}
					return e.number == number
				}))
				if err == nil || name == "kill" {
					l.recover() // the fault may have met the clean-up after the commit
				}
				committed := l.judge(what)
				if committed != (err == nil) && (err == nil || !strings.Contains(err.Error(), "cannot be told")) {
					t.Fatalf("%s gave %v, but committed is %t", what, err, committed)
				}
				t.Logf("%s committed: %t", what, committed)
			}
		})
	}
}

func TestPublishingKeepsWhatOthersWrite(t *testing.T)      { testOthersWrites(t, onMockLake(t)) }
func TestTrinoPublishingKeepsWhatOthersWrite(t *testing.T) { testOthersWrites(t, onTrinoIfThorough(t)) }

func testOthersWrites(t *testing.T, p *runnertest.Project) {
	l := newLake(p)
	mustFailWith(t, runWith(l.Project, killed(holding(journalling))), "cannot be told")
	// The ledger gets as many rows as the dead run had for it.
	l.Exec("update merged set generation = 77 where id = 2", "insert into emptied values (9, 9)", "insert into ledger (id, generation) values (8, 0), (9, 0)")
	l.recover()
	mustHaveRows(l.Project, "select * from merged", "1|1", "2|77")
	mustHaveRows(l.Project, "select * from emptied", "1|1", "2|1", "9|9")
	mustHaveRows(l.Project, "select id, generation from ledger", "1|1", "2|1", "2|2", "3|2", "8|0", "9|0")

	l.advance()
	err := runWith(l.Project, meddled(holding(naming), func(exchange) error {
		l.Exec("insert into ledger (id, generation) values (7, 0)")
		return errInjected
	}))
	mustFailWith(t, err, "The other tables stay published")
	mustHaveRows(l.Project, "select * from merged union all select * from emptied", "3|3", "3|3", "4|3", "4|3")
	mustHaveRows(l.Project, "select id from ledger where generation in (0, 3)", "3", "4", "7", "8", "9")
	l.Run("s.made_3")
	mustHaveRows(l.Project, "select * from made_3", "3|3", "4|3")
}

func TestPublishingUndoesNoOnesWrite(t *testing.T)      { testRacingARollback(t, onMockLake(t)) }
func TestTrinoPublishingUndoesNoOnesWrite(t *testing.T) { testRacingARollback(t, onTrinoIfThorough(t)) }

func testRacingARollback(t *testing.T, p *runnertest.Project) {
	l := newLake(p)
	const aside = "quern_aside_ledger"
	// refused refuses the last table, and hands the nth call after that about the ledger's other name to meddle.
	refused := func(nth int, meddle func(exchange) error) error {
		met, dead := false, false
		return runWith(l.Project, intercepted(func(e exchange) error {
			switch {
			case dead:
				return warehouse.ErrDisconnected
			case !met && holding(naming)(e):
				met = true
				return errInjected
			case strings.Contains(e.text, aside):
				if nth--; nth == 0 {
					err := meddle(e)
					dead = errors.Is(err, warehouse.ErrDisconnected)
					return err
				}
			}
			return e.send()
		}))
	}
	other := p.Engine.Open(t, p.URL)
	const insert = "insert into ledger (id, generation) values (7, 0)"
	mustFailWith(t, refused(2, func(e exchange) error {
		if _, err := other.Exec(t.Context(), insert); err == nil {
			t.Error("a write was accepted just before the rollback")
		}
		return e.send()
	}), errInjected.Error())
	if l.judge("a refusal") {
		t.Error("the run failed, and yet committed")
	}
	for nth := 1; nth <= 3; nth++ {
		mustFailWith(t, refused(nth, func(e exchange) error { return e.drop(true) }), "cannot be told")
		l.recover()
		if !l.judge(fmt.Sprint("a kill at call ", nth, " of the rollback")) {
			t.Error("the next run did not finish the publication")
		}
	}
	mustFailWith(t, refused(1, func(e exchange) error {
		l.Exec(insert)
		return e.send()
	}), "The other tables stay published")
	mustHaveRows(p, "select * from merged union all select * from emptied", "5|5", "5|5", "6|5", "6|5")
	mustHaveRows(p, "select id from ledger where generation in (0, 5)", "5", "6", "7")
}

func TestTrinoSeesAColumnDroppedAndAddedAgain(t *testing.T) {
	p := onTrinoIfThorough(t)
	p.Exec("create table src as select 1 as id, 'a' as kind", "create table lists as select 1 as id, array[1] as items")
	p.Write("spaces/s.yaml", "datasets:\n  merged: {from: src, key: [id]}\n  listed: {from: lists, key: [id]}\n")
	const rows = "select kind, cardinality(items) from merged, listed"
	again := func(table, column, typeName string) {
		p.Exec("alter table "+table+" drop column "+column, "alter table "+table+" add column "+column+" "+typeName)
	}
	p.Run()
	again("merged", "kind", "varchar")
	if got := p.Run()["listed"].Status; got != catalog.Unchanged {
		t.Errorf("at rest, listed is %s", got)
	}
	mustHaveRows(p, rows, "a|1")
	again("src", "kind", "varchar")
	again("lists", "items", "array(integer)")
	p.Run()
	mustHaveRows(p, rows, "NULL|NULL")
}

func TestPublishingSealsHelperTables(t *testing.T) { testEditedHelper(t, onMockLake(t)) }
func TestTrinoSealsHelperTables(t *testing.T)      { testEditedHelper(t, onTrinoIfThorough(t)) }

func testEditedHelper(t *testing.T, p *runnertest.Project) {
	p.PreferChanges = true
	p.Exec("create table src as select id, 1 as kind from (values (1), (2), (3), (4)) as ids (id)")
	p.Write("spaces/s.yaml", `datasets:
  merged: {from: src, key: [id]}
  totals: {from: merged, steps: [{aggregate: {by: [kind], fields: {total: sum(id)}}}], key: [kind]}
`)
	p.Run()
	add := func(id int) (summedAll bool) {
		p.Exec(fmt.Sprintf("insert into src values (%d, 1)", id))
		_, err := p.Try(t.Context(), runner.Request{Observe: func(event runner.Event) { summedAll = summedAll || strings.Contains(event.Text, "every group") }})
		p.Must(err)
		return summedAll
	}
	if got := []bool{add(5), add(6), add(7)}; !slices.Equal(got, []bool{true, false, false}) {
		t.Errorf("the summary was made in these runs: %v", got)
	}
	p.Exec("delete from " + p.Lines("select table_name from quern_state where table_name like '%groups%'")[0])
	add(8)
	mustHaveRows(p, "select total from totals", "36")
}

func TestPublishingSeesRenamedColumns(t *testing.T) { testRenamedColumns(t, onMockLake(t)) }
func TestTrinoSeesRenamedColumns(t *testing.T)      { testRenamedColumns(t, onTrinoIfThorough(t)) }

func testRenamedColumns(t *testing.T, p *runnertest.Project) {
	p.Exec("create table src as select 1 as id, 'a' as one, 'b' as two")
	p.Write("data/in.csv", "n\n1\n")
	p.Write("spaces/s.yaml", "datasets:\n  merged: {from: src, fields: [id, one], key: [id]}\n  whole: {from: src, key: [id]}\n  reader: {from: whole, key: [id]}\n  landed: {from: {file: data/in.csv}}\n")
	p.Run()
	for name, outcome := range p.Run() {
		if outcome.Status != catalog.Unchanged {
			t.Errorf("at rest, %s is %s: %s", name, outcome.Status, outcome.Reason)
		}
	}
	swap := func(table string) {
		for _, names := range []string{"one to spare", "two to one", "spare to two"} {
			p.Exec("alter table " + table + " rename column " + names)
		}
		p.Run()
	}
	swap("whole")
	mustHaveRows(p, "select one, two from whole union all select one, two from reader", "a|b", "a|b")
	swap("src")
	mustHaveRows(p, "select * from merged", "1|b")
}

func TestTrinoShowsReadersNothingOfAFailedRun(t *testing.T) {
	p := onTrinoIfThorough(t)
	p.Exec("create table src as select 1 as id, 'a' as kind", "create table strict (id int not null)")
	const space = `datasets:
  merged: {from: src, key: [id]}
  shown: {from: merged, target: {option: view}}
  last: {from: {sql: select shown.id from shown}, target: {table: strict, option: append}, checks: [{assert: id is null or id < 100}]}
`
	p.Write("spaces/s.yaml", space)
	p.Run()
	const snapshots = `select count(*) from "merged$snapshots" union all select count(*) from "strict$snapshots"`
	before := p.Lines(snapshots)
	for rows, failure := range map[string]string{"(100, 'b')": "the check", "(null, 'b')": "takes no NULL in id", "(1, 'a'), (1, 'a')": "two rows have the same key"} {
		p.Exec("delete from src", "insert into src values "+rows)
		_, err := runJobs(p, p.Engines)
		mustFailWith(t, err, failure)
		mustHaveRows(p, snapshots, before...)
	}
}

func TestTrinoReplacesRowsAndKeepsTheDefinition(t *testing.T) {
	p := onTrinoIfThorough(t)
	p.Exec("create table src as select * from (values (1, 'a'), (2, 'b')) as src (id, kind)",
		"create table parted comment 'ours' with (partitioning = array['kind']) as select 0 as id, 'z' as kind",
		"create table strict (id int not null comment 'the key', kind varchar)", "insert into strict values (0, 'z'), (1, 'a')")
	p.Write("spaces/s.yaml", `datasets:
  parted: {from: src, target: {table: parted, option: delete}}
  strict: {from: parted, target: {table: strict, option: delete}}
`)
	definitions := func() []string {
		return slices.Concat(p.Lines("show create table parted"), p.Lines("show create table strict"))
	}
	before := definitions()
	p.Run()
	mustHaveRows(p, "select * from parted union all select * from strict", "1|a", "1|a", "2|b", "2|b")
	if after := definitions(); !slices.Equal(after, before) {
		t.Errorf("the tables were\n%s\nand are\n%s", before, after)
	}
}

func TestTrinoRunsASpaceSideBySide(t *testing.T) {
	p := onTrinoIfThorough(t)
	p.Exec("create table src as select 1 as id")
	p.Write("spaces/s.yaml", diamond)
	_, err := runJobs(p, meeting(t, "<> 1111", "<> 2222"))
	p.Must(err)
	p.Exec("insert into src values (100)")
	_, err = runJobs(p, meeting(t, "<> 1111", "<> 2222"))
	mustFailWith(t, err, "east: the check")
	p.Exec("update src set id = 2 where id = 100")
	_, err = runJobs(p, meeting(t, ".west AS target\nUSING", ".east AS target\nUSING"))
	p.Must(err)
	mustHaveRows(p, "select id from both_sides", "1", "1", "2", "2")
	mustHaveRows(p, "select id from ledger", "1", "1", "2")
}

func TestTrinoAppendsEachPushedRowOnce(t *testing.T) {
	p := onTrinoIfThorough(t)
	p.Write("spaces/s.yaml", "datasets:\n  ledger: {from: {push: {id: integer}}, target: {option: append}}\n")
	push := func() {
		r := p.Runner()
		_, err := r.Push(t.Context(), r.Project.Dataset("s.ledger"), strings.NewReader(`[{"id": 1}]`))
		p.Must(err)
	}
	push()
	p.Run()
	push()
	mustFailWith(t, runWith(p, killed(holding("CREATE TABLE"))), "connection lost")
	p.Must(runWith(p, meddled(holding(appending), func(e exchange) error {
		push()
		return e.send()
	})))
	mustHaveRows(p, "select id from ledger", "1", "1")
	p.Run()
	mustHaveRows(p, "select id from ledger", "1", "1", "1")
}

func TestTrinoLeaseOutlastsAKilledRun(t *testing.T) {
	l := newLake(onTrinoIfThorough(t))
	if child := (childRun{KillAfter: merging}).start(l.Project); child.status() != -1 {
		t.Fatal(&child.said)
	}
	if _, err := l.Try(t.Context(), runner.Request{}); !errors.Is(err, warehouse.ErrBusy) {
		t.Fatalf("a run within the lease's term gave %v", err)
	}
	l.Exec(`update quern_locks set leases = regexp_replace(leases, '"expires":[0-9]+', '"expires":1')`)
	l.recover()
	if !l.judge("a kill") {
		t.Error("the next run did not finish the publication")
	}
}

func TestTrinoGivesALockToOneOfSeveralRivals(t *testing.T) {
	p := onTrinoIfThorough(t)
	outcomes := make([]error, 3)
	var rivals sync.WaitGroup
	for i := range outcomes {
		session, err := p.Engine.Connect(t.Context(), warehouse.Config{URL: p.URL})
		p.Must(err)
		t.Cleanup(func() { p.Must(session.Close()) })
		rivals.Go(func() { outcomes[i] = session.TryLock(t.Context(), []string{"shared", fmt.Sprint("own ", i)}) })
	}
	rivals.Wait()
	if won := slices.DeleteFunc(slices.Clone(outcomes), func(err error) bool { return errors.Is(err, warehouse.ErrBusy) }); len(won) != 1 || won[0] != nil {
		t.Errorf("the rivals got %v", outcomes)
	}
}

// The server takes no age below a week unless the session allows it, and no test can wait so long.
func TestTrinoExpiresOnlyItsOwnSnapshots(t *testing.T) {
	p := onTrinoIfThorough(t)
	p.Exec("create table src as select 0 as id", "create table theirs as select 0 as id")
	p.Write("spaces/s.yaml", "datasets:\n  merged: {from: src, key: [id]}\n  guest: {from: src, key: [id], target: {table: theirs, option: append_update_delete}}\n")
	p.Run()
	for id := 1; id <= 20; id++ {
		p.Exec(fmt.Sprintf("insert into merged values (%d)", id), fmt.Sprintf("insert into theirs values (%d)", id))
	}
	p.Exec("insert into src select id from merged where id > 1", "update quern_locks set generation = 31")
	_, c := p.Connect()
	p.URL += "&session." + c.Dialect.Server.Database + ".expire_snapshots_min_retention=0s"
	hasty := slices.Clone(p.Engines)
	for i, engine := range p.Engines {
		hasty[i].Dialect = func(server types.Server) *dialects.Dialect {
			d := engine.Dialect(server)
			snapshots := d.Publishing.Snapshots
			d.Publishing.Expire = strings.Replace(d.Publishing.Expire, "'7d'", "'0s'", 1)
			d.Publishing.Snapshots = func(d *dialects.Dialect, tables []types.TableName) string {
				return strings.Replace(snapshots(d, tables), "'7' DAY", "'0' DAY", 1)
			}
			return d
		}
	}
	p.Must(runWith(p, hasty))
	mustHaveRows(p, `select (select count(*) from "merged$snapshots"), (select count(*) from "theirs$snapshots"), count(*) from merged`, "1|22|20")
	if got := p.Run()["merged"].Status; got != catalog.Unchanged {
		t.Errorf("after the expiry, the dataset is %s", got)
	}
}

func TestTrinoCompactsAndKeepsTheSeal(t *testing.T) {
	p := onTrinoIfThorough(t)
	p.Exec("create table src as select 0 as id")
	p.Write("spaces/s.yaml", "datasets:\n  merged: {from: src, key: [id]}\n")
	p.Run()
	for id := 1; id <= 20; id++ {
		p.Exec(fmt.Sprintf("insert into merged values (%d)", id))
	}
	p.Exec("insert into src select id from merged where id > 1", "update quern_locks set generation = 31")
	p.Run()
	mustHaveRows(p, `select (select count(*) from "merged$files"), count(*) from merged`, "1|20")
	mustHaveRows(p, `select count(*) from "quern_locks$snapshots" where operation = 'replace'`, "1")
	if got := p.Run()["merged"].Status; got != catalog.Unchanged {
		t.Errorf("after compacting, the dataset is %s", got)
	}
}

func TestTrinoReadsAFullBatchOfSnapshots(t *testing.T) {
	p := onTrinoIfThorough(t)
	p.Exec("create table src as select 0 as id")
	_, c := p.Connect()
	d, src := c.Dialect, []types.TableName{{Name: "src"}}
	tokens := p.QueryAsIs(d.Tokens.Query(d, slices.Repeat(src, d.Tokens.Batch))).Rows
	snapshots := p.QueryAsIs(d.Publishing.Snapshots(d, slices.Repeat(src, d.Publishing.Batch))).Rows
	rewrites := p.QueryAsIs(d.Publishing.Rewrites(d, slices.Repeat(src, d.Publishing.Batch))).Rows
	if len(tokens) != d.Tokens.Batch || len(snapshots) != d.Publishing.Batch || len(rewrites) != len(snapshots) || tokens[0][1] != snapshots[0][1] {
		t.Errorf("got the tokens %v, the snapshots %v and the rewrites %v", tokens, snapshots, rewrites)
	}
}

// countStatements has a project reach its server through a proxy. The result runs it, and returns the statements that the server got.
func countStatements(p *runnertest.Project) func(want catalog.Status) int {
	address, err := url.Parse(p.URL)
	p.Must(err)
	var mutex sync.Mutex
	count, leases, server := 0, 0, httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address.Host})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sql, _ := io.ReadAll(r.Body) // the server refuses a part
		r.Body = io.NopCloser(bytes.NewReader(sql))
		mutex.Lock()
		if bytes.Contains(sql, []byte("SET generation")) {
			leases++
		} else if r.Method == http.MethodPost {
			count++
		}
		mutex.Unlock()
		server.ServeHTTP(w, r)
	}))
	p.T.Cleanup(proxy.Close)
	counted := *p
	address.Host = proxy.Listener.Addr().String()
	counted.URL = address.String()
	return func(want catalog.Status) int {
		count, leases = 0, 0
		outcomes, err := counted.Try(p.T.Context(), runner.Request{})
		p.Must(err)
		for name, outcome := range outcomes {
			if outcome.Status != want {
				p.T.Errorf("%s is %s, want %s: %s", name, outcome.Status, want, outcome.Reason)
			}
		}
		return count + min(leases, 2) // the renewals between a claim and a release depend on the clock
	}
}

func TestTrinoSendsFewStatements(t *testing.T) {
	p, datasets := onTrino(t), 2
	if thorough {
		datasets = 200
	}
	p.Exec("create table src as select * from (values (1, 'a'), (2, 'b')) as src (id, kind)")
	space := "datasets:\n"
	for i := range datasets {
		space += fmt.Sprintf("  keyed_%d: {from: src, key: [id]}\n", i)
	}
	p.Write("spaces/s.yaml", space)
	run := countStatements(p)
	first, idle := run(catalog.Succeeded), run(catalog.Unchanged)
	p.Exec("update src set kind = 'c' where id = 1")
	changed := run(catalog.Succeeded)
	t.Logf("%d datasets: %d statements at first, %d unchanged, %d changed", datasets, first, idle, changed)
	// Beside the datasets' own, a run that publishes takes the lease, writes and clears the journal, saves the state and reads the snapshots.
	// Several of those take one more statement for every further 70 tables.
	if most := 19 + 4*datasets + 6*(datasets/70); idle > 20 || changed > most {
		t.Errorf("%d statements unchanged and %d changed, want at most 20 and %d", idle, changed, most)
	}
}

// The tests' catalogs have no access control, so they refuse every grant.
func TestTrinoCommentsGrantsAndOwnStatements(t *testing.T) {
	p := onTrinoIfThorough(t)
	p.Exec("create table src as select 1 as id")
	write := func(head, table, column string) {
		p.Write("spaces/s.yaml", fmt.Sprintf(`%s
before: [create table if not exists audit (n bigint), insert into src select max(id) + 1 from src]
after: [insert into audit select count(*) from t]
datasets:
  t: {from: src, description: %q, fields: [id: {description: %q}], target: {option: delete}}
  v: {from: t, description: %[2]q, fields: [id: {description: %[3]q}], target: {option: view}}
`, head, table, column))
	}
	const comments = `select comment from system.metadata.table_comments
  where catalog_name = current_catalog and schema_name = current_schema and table_name in ('t', 'v')
union all select comment from information_schema.columns where table_schema = current_schema and table_name in ('t', 'v')`
	write("", "It's {table}", `a\b`)
	p.Run()
	p.Run()
	mustHaveRows(p, comments, "It's {table}", "It's {table}", `a\b`, `a\b`)
	write("", "Towns", "")
	p.Run()
	mustHaveRows(p, comments, "NULL", "NULL", "Towns", "Towns")
	mustHaveRows(p, "select n from audit", "2", "3", "4")

	write("grants: {select: [analyst]}", "Towns", "")
	mustFailWith(t, runWith(p, p.Engines), "grant select to analyst")
	mustHaveRows(p, "select (select count(*) from src), (select count(*) from t), count(*) from audit", "5|4|3")
}
