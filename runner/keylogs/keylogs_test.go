package keylogs_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/runner"
	"github.com/quern-dev/quern/runner/runnertest"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

func TestMain(m *testing.M) { warehousetest.Main(m) }

type project struct {
	*runnertest.Project
	t *testing.T
}

func withSource(t *testing.T, engine warehousetest.Engine) project {
	p := project{runnertest.New(t, engine), t}
	p.Exec("create table src (id int primary key, n int)", "insert into src values (1, 1), (2, 2)")
	return p
}

func eachServer(t *testing.T, test func(*testing.T, project)) {
	warehousetest.Each(t, func(t *testing.T, engine warehousetest.Engine) {
		if !slices.Contains([]string{"postgres", "mysql", "mariadb"}, engine.Product) {
			t.Skip("its triggers are not run here")
		}
		test(t, withSource(t, engine))
	})
}

func (p project) define(datasets string) { p.Write("spaces/s.yaml", "datasets: {"+datasets+"}\n") }

const asking = "d: {from: {table: src, sync: triggers}, key: [id]}"

// installed returns the logs of the home schema, and the triggers of src.
func (p project) installed() (logs, triggers []string) {
	session := p.Engine.Open(p.t, p.URL)
	defer func() { p.Must(session.Close()) }()
	tables, err := session.Tables(p.t.Context(), session.Server().Schema)
	p.Must(err)
	for _, table := range tables {
		if strings.HasPrefix(table.Name.Name, plan.KeyLogPrefix) {
			logs = append(logs, table.Name.Name)
		} else if table.Name.Name == "src" {
			triggers = table.Triggers
		}
	}
	return logs, triggers
}

func (p project) wantLogs(when string, count int) []string {
	p.t.Helper()
	logs, triggers := p.installed()
	each := map[bool]int{true: 5, false: 3}[p.Engine.Product == "postgres"]
	if len(logs) != count || len(triggers) != count*each {
		p.t.Fatalf("%s there are the logs %v and the triggers %v, want %d logs", when, logs, triggers, count)
	}
	return logs
}

func (p project) check() runner.Report {
	p.t.Helper()
	r := p.Runner()
	report, err := r.Check(p.t.Context())
	p.Must(err)
	p.Must(r.Close())
	return report
}

func (p project) prune(want int) {
	p.t.Helper()
	unused := p.check().UnusedLogs
	if len(unused) != want {
		p.t.Fatalf("unused: %v, want %d", unused, want)
	}
	p.Must(p.Runner().DropLogs(p.t.Context(), unused))
	if left := p.check().UnusedLogs; left != nil {
		p.t.Errorf("%v are left", left)
	}
}

func wantNote[T any](t *testing.T, notes []T, want string) {
	t.Helper()
	if got := fmt.Sprint(notes); !strings.Contains(got, want) {
		t.Errorf("the notes are %s, want %q", got, want)
	}
}

func TestOnlyARunThatAsksInstallsTriggers(t *testing.T) {
	eachServer(t, func(t *testing.T, p project) {
		p.define("d: {from: src, key: [id]}")
		p.Run()
		p.define(asking)
		wantNote(t, p.check().Notes, "will put triggers on")
		_, err := p.Try(t.Context(), runner.Request{DryRun: true})
		p.Must(err)
		p.wantLogs("before a run", 0)
		p.Run()
		log := p.wantLogs("after a run", 1)[0]
		if report := p.check(); report.Notes != nil || report.UnusedLogs != nil || report.Orphans != nil || report.UnusedColumns != nil {
			t.Errorf("check says %+v", report)
		}
		trigger := log + "_u"
		for _, damage := range []string{
			"drop table " + log,
			map[bool]string{true: "alter table src disable trigger ", false: "drop trigger "}[p.Engine.Product == "postgres"] + trigger,
			map[bool]string{true: "alter table src alter id type bigint", false: "alter table src modify id bigint"}[p.Engine.Product == "postgres"],
		} {
			p.Exec(damage, "update src set n = n + 1")
			wantNote(t, p.check().Notes, "will make them again")
			if updated := p.Run()["d"].Updated; updated != 2 {
				t.Errorf("after %s, %d rows were updated", damage, updated)
			}
			p.Exec("update src set n = n + 1 where id = 2")
			if got := p.Lines("select id from " + log); !slices.Equal(got, []string{"2"}) {
				t.Errorf("after %s and a run, the log has %v", damage, got)
			}
		}
	})
}

func TestPruneRemovesOnlyTheTriggersThatNobodyAsksFor(t *testing.T) {
	eachServer(t, func(t *testing.T, p project) {
		const other = ", other: {from: {table: src, sync: triggers}, join: [{inner: {table: src, as: b, sync: triggers}, on: b.id = src.id}], fields: [b.n]}"
		p.define(asking + other)
		p.Run()
		p.wantLogs("with two readers", 2)
		p.define("renamed: {was: d, from: {table: src, sync: triggers}, key: [id]}" + other)
		p.Run()
		p.prune(1)
		p.wantLogs("after a rename", 2)

		p.define("renamed: {from: src, key: [id]}")
		p.Must(p.Runner().Drop(t.Context(), p.check().Orphans))
		p.wantLogs("after pruning tables", 2)
		p.Exec("alter table src rename to moved", "create table src (id int primary key, n int)")
		p.prune(2)
		p.Exec("drop table src", "alter table moved rename to src")
		p.wantLogs("after pruning triggers", 0)
	})
}

func TestTriggersAreFoundAfterTheirSpaceChangesItsSchema(t *testing.T) {
	p := withSource(t, warehousetest.Named(t, "postgres"))
	for _, schema := range []string{"before", "after"} {
		p.Write("spaces/s.yaml", "schema: "+schema+"\ndatasets: {"+asking+"}\n")
		p.Run()
	}
	p.prune(1)
	if _, triggers := p.installed(); len(triggers) != 5 || p.check().Notes != nil {
		t.Errorf("src has the triggers %v", triggers)
	}
}

func TestEachWarehouseHasItsOwnLogOnAnotherConnection(t *testing.T) {
	eachServer(t, func(t *testing.T, source project) {
		var warehouses []project
		for range 2 {
			p := project{runnertest.New(t, warehousetest.Named(t, "duckdb")), t}
			p.Write("quern.yaml", "connections: {crm: '"+source.URL+"'}\n")
			p.define("d: {from: {table: src, connection: crm, sync: triggers}, key: [id]}")
			p.Run()
			p.Run()
			warehouses = append(warehouses, p)
		}
		source.wantLogs("with two warehouses", 2)
		warehouses[0].define("d: {from: {table: src, connection: crm}, key: [id]}")
		warehouses[0].prune(1)
		warehouses[1].prune(0)
		source.wantLogs("after one has pruned", 1)
	})
}

func TestASourceThatCannotHaveTriggersIsCompared(t *testing.T) {
	warehousetest.Each(t, func(t *testing.T, engine warehousetest.Engine) {
		p := project{runnertest.New(t, engine), t}
		p.Exec("create table src (id int, n int)", "insert into src values (1, 1)")
		p.define(asking + ", e: {from: {table: d, sync: triggers}}")
		outcomes := p.Run()
		wantNote(t, outcomes["d"].Notes, map[bool]string{true: "its engine has no triggers", false: "no primary key"}[engine.Product == "duckdb"])
		wantNote(t, outcomes["e"].Notes, "a dataset of this project writes it")
		if outcomes["e"].Inserted != 1 {
			t.Errorf("e is %+v", outcomes["e"])
		}
		p.wantLogs("without a key", 0)
	})
}

func TestABusySourceGetsItsTriggersLater(t *testing.T) {
	eachServer(t, func(t *testing.T, p project) {
		t.Parallel()
		writer := p.Engine.Open(t, p.URL)
		warehousetest.Exec(t, writer, "BEGIN", "UPDATE src SET n = 5")
		p.define(asking)
		wantNote(t, p.Run()["d"].Notes, "too busy")
		warehousetest.Exec(t, writer, "COMMIT")
		if updated := p.Run()["d"].Updated; updated != 2 {
			t.Errorf("%d rows were updated", updated)
		}
		p.wantLogs("once the writer has gone", 1)
	})
}

func TestMissingRightsAreNamed(t *testing.T) {
	eachServer(t, func(t *testing.T, p project) {
		user := "user" + dialects.Digest(p.URL)[:8]
		if p.Engine.Product == "postgres" {
			p.Exec("create role "+user+" login password 'secret'", "grant create on schema public to "+user, "grant select, trigger on src to "+user)
		} else {
			p.Exec("create user "+user+"@'127.0.0.1' identified by 'secret'",
				"grant select, insert, update, delete, create, alter, drop, index, create temporary tables on * to "+user+"@'127.0.0.1'",
				"grant replication client on *.* to "+user+"@'127.0.0.1'")
		}
		address, err := url.Parse(p.URL)
		p.Must(err)
		address.User = url.UserPassword(user, "secret")
		limited := project{runnertest.On(t, p.Engine, address.String()), t}
		limited.define(asking)
		outcome := limited.Run()["d"]
		wantNote(t, outcome.Notes, "gets no triggers, which need")
		if outcome.Inserted != 2 {
			t.Errorf("d is %+v", outcome)
		}
		p.wantLogs("without the rights", 0)
	})
}

func TestAScriptShowsTheTriggersThatARunWouldInstall(t *testing.T) {
	eachServer(t, func(t *testing.T, p project) {
		p.define(asking)
		creations := func() (count int) {
			text, err := p.Runner().Script(t.Context(), runner.Request{}, "")
			p.Must(err)
			for line := range strings.Lines(text) {
				if strings.Contains(line, "CREATE TRIGGER") && strings.Contains(line, plan.KeyLogPrefix) {
					count++
					if !strings.HasPrefix(line, "-- ") {
						t.Errorf("following the script would make a trigger that no record tells of: %s", line)
					}
				}
			}
			return count
		}
		shown := creations()
		p.wantLogs("after a script", 0)
		p.Run()
		if _, triggers := p.installed(); shown != len(triggers) || shown == 0 {
			t.Errorf("the script showed %d triggers, and the run made %v", shown, triggers)
		}
		if again := creations(); again != 0 {
			t.Errorf("the script shows %d triggers that are in place", again)
		}
	})
}

func TestCheckTellsOfTriggersThatSaveNoWork(t *testing.T) {
	p := withSource(t, warehousetest.Named(t, "postgres"))
	p.define("d: {from: {table: src, sync: triggers}, target: {option: append}}")
	wantNote(t, p.check().Notes, "save this dataset no work: it appends")
	p.define(asking)
	p.Run()
	p.Exec("alter table src set unlogged")
	wantNote(t, p.check().Notes, "no run relies on the triggers on public.src: it is unlogged")
}
