package runner_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/runner"
	"github.com/quern-dev/quern/runner/runnertest"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

// travelled is a source on Trino with a reader of each shape that its snapshots can serve.
type travelled struct{ *runnertest.Project }

func newTravelled(p *runnertest.Project) travelled {
	p.PreferChanges = true
	p.Exec("create table src as select * from (values (1, 1, 'a', 1.5e0), (1, 2, 'a', 2.5e0), (2, 1, 'b', 1e0), (null, 1, 'b', null), (3, 1, 'c', 0e0)) as src (id, line, kind, amount)")
	p.Write("spaces/s.yaml", `datasets:
  merged: {from: src, where: kind <> 'hidden', key: [id, line]}
  totals: {from: src, steps: [{aggregate: {by: [kind], fields: {total: sum(amount), n: count(*)}}}], key: [kind]}
`)
	p.Run()
	return travelled{p}
}

// after sends some statements, runs, and checks the rows and how each dataset was refreshed. An empty way is any.
func (p travelled) after(merged, totals plan.Refresh, statements ...string) {
	p.T.Helper()
	p.Exec(statements...)
	outcomes := p.Run()
	for name, want := range map[string]plan.Refresh{"merged": merged, "totals": totals} {
		if got := outcomes[name]; want != "" && got.Refresh != string(want) {
			p.T.Errorf("after %q, %s is %q, want %q: %s", statements, name, got.Refresh, want, got.Reason)
		}
	}
	mustHaveRows(p.Project, "select id, line, kind, amount from merged", p.Lines("select id, line, kind, amount from src where kind <> 'hidden'")...)
	mustHaveRows(p.Project, "select * from totals", p.Lines("select kind, sum(amount), count(*) from src group by kind")...)
}

func (p travelled) head() string {
	return p.Lines(`select snapshot_id from "src$refs" where name = 'main'`)[0]
}

func TestTrinoFindsChangedRowsBySnapshots(t *testing.T) {
	p := newTravelled(onTrino(t))
	p.after(plan.Changes, plan.Changes, "insert into src values (4, 1, 'a', nan()), (null, 2, null, 7e0)")
	p.after(plan.Changes, plan.Compared,
		"update src set kind = 'hidden' where id = 2", "update src set line = 9 where id = 1 and line = 2", "delete from src where id is null and line = 1")
}

func TestTrinoSnapshotsSurviveTheSourcesUpkeep(t *testing.T) {
	p := newTravelled(onTrinoIfThorough(t))
	p.after(plan.Changes, "", "insert into src values (5, 1, 'a', 1e0)", "delete from src where id in (5, 3)", "insert into src values (3, 1, 'd', 3e0)")
	before := p.head()
	p.after(plan.Changes, "", "delete from src where id = 1")
	rollBack := fmt.Sprintf("call system.rollback_to_snapshot('%s', 'src', bigint '%s')", p.Lines("select current_schema")[0], before)
	p.after(plan.Compared, plan.Compared, rollBack, "insert into src values (6, 1, 'a', 1e0)")
	p.after("", "", "update src set amount = 8 where id = 2", "alter table src execute optimize")
	p.after(plan.Changes, "", "delete from src where id = 6")

	url := p.URL
	p.URL += "&session." + p.Lines("select current_catalog")[0] + ".expire_snapshots_min_retention=0s"
	p.Exec("delete from src where id = 2", "alter table src execute expire_snapshots(retention_threshold => '0s')")
	p.URL = url
	p.after(plan.Compared, plan.Compared)

	p.after(plan.Compared, plan.Compared, "create or replace table src as select id + 1 as id, line, kind, amount from src")
	p.after(plan.Compared, plan.Compared, "create table next as select id + 1 as id, line, kind, amount from src", "drop table src", "alter table next rename to src")
	p.after("", "", "delete from src")
	p.after("", "", "insert into src values (1, 1, 'a', 1e0)")
}

func TestTrinoSnapshotsSeeChangedColumns(t *testing.T) {
	p := newTravelled(onTrinoIfThorough(t))
	p.after("", "", "alter table src drop column amount", "alter table src add column amount double", "insert into src values (7, 1, 'a', 1e0)")
	p.after("", "", "insert into src values (8, 1, 'a', 1e0)")
	p.after("", "", "alter table src execute optimize")
	p.after("", "", "alter table src rename column id to spare", "alter table src rename column line to id", "alter table src rename column spare to line",
		"insert into src values (9, 1, 'a', 1e0)")
	p.after(plan.Changes, "", "delete from src where line = 7")
}

// The row's two fields have bounds and the array has none, which makes as many as there are columns.
func TestTrinoSnapshotsSeeAnArrayAddedAgain(t *testing.T) {
	p := onTrinoIfThorough(t)
	p.PreferChanges = true
	const pair = "cast(row(1, 2) as row(a integer, b integer))"
	p.Exec("create table src as select 1 as id, " + pair + " as pair, array[1] as tags")
	p.Write("spaces/s.yaml", "datasets:\n  merged: {from: src, key: [id]}\n")
	p.Run()
	p.Exec("alter table src drop column tags", "alter table src add column tags array(integer)", "insert into src select 2, "+pair+", array[1]")
	p.Run()
	mustHaveRows(p, "select id, cardinality(tags) from merged", "1|NULL", "2|1")
}

// The load sees a row that is in neither the snapshot before it nor the next run's.
func TestTrinoSnapshotsSeeARowThatCameAndWent(t *testing.T) {
	p := newTravelled(onTrinoIfThorough(t))
	p.Exec("update src set amount = 5 where id = 2")
	p.Must(runWith(p.Project, meddled(holding("CREATE TABLE"), func(e exchange) error {
		p.Exec("insert into src values (20, 1, 'z', 1e0), (2, 2, 'b', 1e0)")
		return e.send()
	})))
	mustHaveRows(p.Project, "select n from totals where kind = 'z'", "1")
	p.after("", "", "delete from src where id = 20 or id = 2 and line = 2")
}

func TestPublishingNothingTakesNoLocks(t *testing.T) { testIdleRun(t, onMockLake(t)) }
func TestTrinoIdleRunTakesNoLease(t *testing.T)      { testIdleRun(t, onTrinoIfThorough(t)) }

func testIdleRun(t *testing.T, p *runnertest.Project) {
	p.Exec("create table src as select 1 as id")
	p.Write("spaces/a.yaml", "datasets:\n  merged: {from: src, key: [id]}\n")
	p.Write("spaces/b.yaml", "datasets:\n  reader: {from: a.merged, key: [id]}\n")
	p.Run()
	run := func() (locks int, outcomes map[string]*catalog.Dataset) {
		watched := *p
		watched.Engines = intercepted(func(e exchange) error {
			if e.text == "TRYLOCK" {
				locks++
			}
			return e.send()
		})
		outcomes, err := watched.Try(t.Context(), runner.Request{})
		p.Must(err)
		return locks, outcomes
	}
	if locks, outcomes := run(); locks != 0 || outcomes["merged"].Status != catalog.Unchanged || outcomes["reader"].Status != catalog.Unchanged {
		t.Errorf("at rest, a run took %d locks and gave %+v", locks, outcomes)
	}
	p.Exec("insert into src values (2)") // the second space is at rest until the first has run
	both, _ := run()
	mustHaveRows(p, "select id from reader", "1", "2")
	p.Exec("delete from reader where id = 1")
	if second, _ := run(); second == 0 || both != 2*second {
		t.Errorf("a run locked %d times with work in both spaces, and %d with work in the second", both, second)
	}
	mustHaveRows(p, "select id from reader", "1", "2")
}

func TestPublishingStartsAgainIfOvertaken(t *testing.T) { testOvertaken(t, onMockLake(t)) }
func TestTrinoStartsAgainIfOvertaken(t *testing.T)      { testOvertaken(t, onTrinoIfThorough(t)) }

func testOvertaken(t *testing.T, p *runnertest.Project) {
	p.PreferChanges = true
	p.Exec("create table src as select 1 as id, 'a' as kind")
	p.Write("spaces/a.yaml", "datasets:\n  merged: {from: src, key: [id]}\n")
	p.Write("spaces/b.yaml", "datasets:\n  totals: {from: a.merged, steps: [{aggregate: {by: [kind], fields: {n: count(*)}}}], key: [kind]}\n")
	p.Run()
	p.Exec("insert into src values (2, 'a')")
	p.Run("a")
	overtaken := *p
	overtaken.Engines = meddled(holding("CREATE TABLE"), func(e exchange) error {
		p.Exec("insert into src values (3, 'a')")
		p.Run("a")
		return e.send()
	})
	overtaken.Run("b")
	mustHaveRows(p, "select n from totals", "3")
	p.Run()
	mustHaveRows(p, "select n from totals", "3")
}

func TestFirstBuildFindsEveryRepeatedKey(t *testing.T) {
	testRepeatedKeys(t, runnertest.New(t, warehousetest.Named(t, "duckdb")))
}
func TestTrinoFindsEveryRepeatedKey(t *testing.T) { testRepeatedKeys(t, onTrinoIfThorough(t)) }

// The keys are at the edges of the blocks of 64 in which they are counted.
func testRepeatedKeys(t *testing.T, p *runnertest.Project) {
	edges := []string{"null", "0", "63", "64", "-1", "-64", "-65", "9223372036854775807", "-9223372036854775807 - 1"}
	p.Exec("create table src as select cast(id as bigint) as id, line from (values (" + strings.Join(edges, "), (") + ")) as a (id), (values (1), (null)) as b (line)")
	p.Write("spaces/s.yaml", "datasets:\n  single: {from: src, where: line = 1, key: [id]}\n  double: {from: src, key: [id, line]}\n")
	p.Run()
	for i, id := range edges {
		p.Exec("drop table if exists repeated", fmt.Sprintf("create table repeated as select * from src union all select cast(%s as bigint), 1", id))
		p.Write("spaces/s.yaml", "datasets:\n  "+[]string{"one: {from: repeated, where: line = 1, key: [id]}", "two: {from: repeated, key: [id, line]}"}[i%2])
		mustFailWith(t, runWith(p, p.Engines), "two rows have the same key")
	}
}
