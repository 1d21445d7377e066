package runner_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/runner"
	"github.com/quern-dev/quern/runner/runnertest"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

const inlineSpace = `
datasets:
  stored: {from: src, fields: [{kind: id % 3}], distinct: true, transitory: true}
  filtered: {from: src, where: "id > {{least}}", transitory: true}
  joined: {from: filtered, join: [{inner: stored, on: stored.kind = filtered.kind}], fields: [id, code], transitory: true}
  counted: {from: joined, steps: [{aggregate: {fields: {n: count(*), last: max(code)}}}]}
  twice: {from: src, transitory: true}
  one: {from: twice, where: id = 1}
  other: {from: twice, where: id = 2}
  parsed: {from: src, fields: [id, {n: cast(code as integer)}], transitory: true}
  ids: {from: parsed, fields: [id], where: id < 3}
  named: {from: src, where: id > 5, transitory: true}
  native: {from: {sql: select min(id) as id from named}}
`

func TestALargeTransitoryDatasetThatIsReadOnceIsNotStored(t *testing.T) {
	warehousetest.Each(t, func(t *testing.T, engine warehousetest.Engine) {
		p := runnertest.New(t, engine)
		p.Exec("create table ten (n int)", "insert into ten values (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)",
			"create table src (id int, kind int, code varchar(9))",
			"insert into src select 1 + a.n + 10 * b.n + 100 * c.n + 1000 * d.n, a.n % 3, '1' from ten a, ten b, ten c, ten d",
			"insert into src values (10001, 0, '2'), (10002, 0, '2')")
		p.Write("quern.yaml", "tokens: {least: 1}")
		p.Write("spaces/s.yaml", inlineSpace)
		expect := func(query, want string) {
			t.Helper()
			if got := p.Lines(query); !slices.Equal(got, []string{want}) {
				t.Errorf("%s gives %v, want %s", query, got, want)
			}
		}
		inlines := engine.Product == "postgres" || engine.Product == "duckdb"
		for name, outcome := range p.Run() {
			if want := inlines && slices.Contains([]string{"filtered", "joined", "named"}, name); (outcome.Inserted == 0) != want {
				t.Errorf("%s stored %d rows", name, outcome.Inserted)
			}
		}
		expect("select * from counted", "10001|2")
		expect("select * from native", "6")
		if _, err := p.Try(context.Background(), runner.Request{Names: []string{"s.counted"}, KeepTransitory: true}); err != nil {
			t.Fatal(err)
		}
		expect("select count(*) from joined", "10001")
		p.Run()

		p.Exec("update src set code = 'x' where id = 9")
		if _, err := p.Try(context.Background(), runner.Request{}); err == nil || !strings.Contains(err.Error(), "parsed: ") {
			t.Errorf("got %v, want the failure of parsed, whose reader needs no number", err)
		}
		expect("select count(*) from information_schema.tables where table_name in ('filtered', 'joined')", "0")
	})
}

func TestProofReachesThroughAnInlinedDataset(t *testing.T) {
	p := runnertest.New(t, warehousetest.Named(t, "postgres"))
	p.Exec("create table src as select n as id from generate_series(1, 20000) as n")
	p.Write("spaces/s.yaml", `
datasets:
  filtered: {from: src, where: "id > {{least}}", transitory: true}
  passed: {from: filtered, transitory: true}
  counted: {from: passed, steps: [{aggregate: {fields: {n: count(*)}}}]}
`)
	for _, step := range []struct {
		least, edit, want string
		status            catalog.Status
	}{
		{"10", "select 1", "19990", catalog.Succeeded},
		{"10", "select 1", "19990", catalog.Unchanged},
		{"20", "select 1", "19980", catalog.Succeeded},
		{"20", "update src set id = 0 where id = 50", "19979", catalog.Succeeded},
	} {
		p.Write("quern.yaml", "tokens: {least: "+step.least+"}")
		p.Exec(step.edit)
		if status, got := p.Run()["counted"].Status, p.Lines("select n from counted"); status != step.status || got[0] != step.want {
			t.Errorf("%+v: counted is %s with %v", step, status, got)
		}
	}
}

// largeSource makes a table src of 10,000 rows, whose code is a number only where kind is 1.
func largeSource(p *runnertest.Project) {
	p.Exec("create table ten (n int)", "insert into ten values (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)",
		"create table src (id int, kind int, code varchar(9))",
		"insert into src select 1 + a.n + 10 * b.n + 100 * c.n + 1000 * d.n, a.n, case when a.n = 1 then '7' else 'x' end from ten a, ten b, ten c, ten d")
}

func TestTheReaderOfAnInlinedDatasetNeverMeetsTheRowsThatItDrops(t *testing.T) {
	warehousetest.Each(t, func(t *testing.T, engine warehousetest.Engine) {
		p := runnertest.New(t, engine)
		largeSource(p)
		p.Exec("create table wanted as select 1 as kind from ten where n = 0")
		p.Write("spaces/s.yaml", `
datasets:
  matched: {from: src, join: [{semi: wanted, on: wanted.kind = src.kind}], transitory: true}
  parsed: {from: matched, where: cast(code as integer) > 5, fields: [id]}
  joined: {from: src, join: [{inner: wanted, on: wanted.kind = src.kind}], fields: [id, code], transitory: true}
  native: {from: {sql: select id from joined where cast(code as decimal) > 5}}
`)
		if outcomes := p.Run(); outcomes["parsed"].Inserted != 1000 || outcomes["native"].Inserted != 1000 {
			t.Errorf("got %d and %d rows, want 1000 each", outcomes["parsed"].Inserted, outcomes["native"].Inserted)
		}
		r := p.Runner()
		sql, err := r.Select(context.Background(), r.Project.Space("s").Dataset("native"), "")
		p.Must(err)
		if got := len(p.QueryAsIs(sql).Rows); got != 1000 {
			t.Errorf("its SELECT gives %d rows, want 1000", got)
		}
	})
}

func TestAViewReadsItsSourceAndNotANamesakeInItsOwnSchema(t *testing.T) {
	warehousetest.Each(t, func(t *testing.T, engine warehousetest.Engine) {
		if engine.Product == "mysql" || engine.Product == "mariadb" {
			t.Skip("another schema would be a database that outlasts the test")
		}
		p := runnertest.New(t, engine)
		largeSource(p)
		p.Write("spaces/s.yaml", `
schema: mart
datasets:
  src: {from: {table: src}, where: id < 5}
  passed: {from: {table: src}, transitory: true}
  stored: {from: passed}
  live: {from: {table: src}, target: {option: view}}
  native: {from: {sql: select id from src where src.id > 0}, target: {option: view}}
`)
		p.Run()
		for _, name := range []string{"stored", "live", "native"} {
			if got := p.Lines("select count(*) from mart." + name); got[0] != "10000" {
				t.Errorf("%s has %v rows, want 10000", name, got)
			}
		}
	})
}

func TestATransitoryDatasetKeepsItsRowsWhenATriggerThenChangesItsSource(t *testing.T) {
	p := runnertest.New(t, warehousetest.Named(t, "postgres"))
	largeSource(p)
	p.Exec("create table archive (like src)",
		"create function purge() returns trigger language plpgsql as 'begin delete from src where id = new.id; return null; end'",
		"create trigger purge after insert on archive for each row execute function purge()")
	p.Write("spaces/s.yaml", `
datasets:
  passed: {from: src, transitory: true}
  archived: {from: src, where: id <= 10, target: {table: archive, option: append}}
  stored: {from: passed}
`)
	if got := p.Run()["stored"].Inserted; got != 10000 {
		t.Errorf("got %d rows, want the 10000 that passed had in its turn", got)
	}
}

func TestInliningAStaticSourceStartsNoWork(t *testing.T) {
	p := runnertest.New(t, warehousetest.Named(t, "duckdb"))
	p.Write("ids.csv", "id\n"+strings.Repeat("1\n", 10000))
	p.Write("spaces/s.yaml", `
datasets:
  passed: {from: {file: ids.csv}, transitory: true}
  appended: {from: {dataset: passed, sync: off}, target: {option: append}}
`)
	p.Run() // the file has to be landed, so its rows are stored
	if outcomes := p.Run(); outcomes["passed"].Inserted != 0 || outcomes["appended"].Status != catalog.Unchanged {
		t.Errorf("passed stored %d rows, and appended is %s", outcomes["passed"].Inserted, outcomes["appended"].Status)
	}
}
