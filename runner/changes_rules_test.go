package runner_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/runner"
	"github.com/quern-dev/quern/runner/runnertest"
)

func mustRefresh(t *testing.T, got *catalog.Dataset, want string) {
	t.Helper()
	if got.Refresh != want {
		t.Errorf("%s is %s, not %s: %s", got.Name, got.Refresh, want, got.Reason)
	}
}

func TestChangesPassThroughViews(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, p *runnertest.Project) {
		b := newChainBed(p, "full")
		b.Write("spaces/c.yaml", `datasets:
  doubled: {from: a.base, where: n > 0, fields: [id, g, {twice: n * 2}], target: {option: view}}
  grouped: {from: doubled, steps: [{aggregate: {by: [g], fields: {total: sum(twice)}}}], target: {option: view}}
  report: {from: grouped, key: [g]}
`)
		b.Run()
		for range 3 {
			b.change()
			mustRefresh(t, b.Run()["report"], "changes")
			mustHaveRows(p, "select * from report", b.Lines("select g, sum(n * 2) from src group by g")...)
		}
		mustRefresh(t, b.Run()["report"], "unchanged")

		b.Exec("create or replace view doubled as select id, g, cast(n * 3 as " + map[bool]string{false: "bigint", true: "signed"}[journalsDDL(p)] + ") as twice from base")
		mustRefresh(t, b.Run("c.report")["report"], "compared")
		mustHaveRows(p, "select * from report", b.Lines("select g, sum(n * 3) from src group by g")...)
	})
}

func TestChangesPassThroughATransitoryDataset(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, p *runnertest.Project) {
		b := newChainBed(p, "full")
		b.Write("spaces/c.yaml", `datasets:
  grouped: {from: a.base, steps: [{aggregate: {by: [g], fields: {total: sum(n)}}}], transitory: true}
  report: {from: grouped, key: [g]}
  large: {from: grouped, where: total > 7}
`)
		b.Run()
		for round := range 4 {
			b.change()
			outcomes := b.Run()
			if round > 0 && !journalsDDL(p) { // where DDL commits, a transitory dataset is always stored
				mustRefresh(t, outcomes["report"], "changes")
				mustRefresh(t, outcomes["large"], "changes")
			}
			mustHaveRows(p, "select * from report", b.Lines("select g, sum(n) from src group by g")...)
			mustHaveRows(p, "select * from large", b.Lines("select g, sum(n) from src group by g having sum(n) > 7")...)
		}
		mustRefresh(t, b.Run()["report"], "unchanged")
	})
}

func TestALimitIsKeptUpFromChanges(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, p *runnertest.Project) {
		random := rand.New(rand.NewPCG(1, 2))
		var rows []string
		for id := range 60 {
			rows = append(rows, fmt.Sprintf("(%d, %d)", id, random.IntN(30)))
		}
		p.PreferChanges = true
		p.Exec("create table src (id int primary key, n int)", "insert into src values "+strings.Join(rows, ", "))
		p.Write("spaces/s.yaml", "datasets:\n  base: {from: src, key: [id]}\n  best: {from: base, order_by: [n desc, id], limit: 3}\n")
		p.Run()
		for round := range 10 {
			p.Exec(fmt.Sprintf("update src set n = %d where id %% 13 = %d", random.IntN(31), random.IntN(13)), fmt.Sprintf("insert into src values (%d, %d)", 100+round, random.IntN(31)))
			if round%4 == 3 { // more than the table has to spare
				p.Exec(fmt.Sprintf("update src set n = n - %d where n > 12", 12+round))
			}
			mustRefresh(t, p.Run()["best"], "changes")
			mustHaveRows(p, "select * from best", p.Lines("select * from (select id, n from src order by n desc, id limit 3) best")...)
		}
	})
}

func TestChecksReadOnlyTheChangedRows(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, p *runnertest.Project) {
		b := newChainBed(p, "full")
		b.Exec("create table allowed (g int)", "insert into allowed values (0), (1), (2), (9)")
		b.Write("spaces/c.yaml", "datasets:\n  checked: {from: a.base, key: [id], checks: [{assert: n < 1000}, {unique: [id]}, {references: {g: allowed.g}}, {rows: '> 1'}]}\n")
		b.Run()
		b.change()
		var narrowed []bool
		for _, sql := range b.callsOf() {
			if strings.HasSuffix(sql, "LIMIT 5") && strings.Contains(sql, "FROM checked") {
				narrowed = append(narrowed, strings.Contains(sql, "quern_tmp_"))
			}
		}
		if got := fmt.Sprint(narrowed); got != "[true true true false]" {
			t.Errorf("the narrowed checks are %s", got)
		}
		for _, damage := range [][2]string{
			{"update src set n = 1000 where id = 1", "update src set n = 1 where id = 1"},
			{"update src set g = 7 where id = 1", "update src set g = 1 where id = 1"},
			{"delete from allowed where g = 9", "insert into allowed values (9)"},
		} {
			b.Exec(damage[0], "update src set n = n + 1 where id = 2")
			if _, err := b.Try(t.Context(), runner.Request{}); !errors.Is(err, runner.ErrFailed) {
				t.Errorf("after %s, the run gave %v", damage[0], err)
			}
			b.Exec(damage[1])
			b.Run()
		}
	})
}

func TestAFilePassesOnOnlyItsDifference(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, p *runnertest.Project) {
		p.PreferChanges = true
		p.Write("spaces/s.yaml", "datasets:\n  raw: {from: {file: in.csv}}\n  counts: {from: raw, fields: [g, name], steps: [{aggregate: {by: [g], fields: {n: count(*)}}}], key: [g]}\n")
		p.Write("in.csv", "g,name\n1,a\n1,a\n2,b\n3,\n4,d\n")
		p.Run()
		p.Write("in.csv", "g,name\n1,a\n2,B\n3,\n4,d\n,e\n")
		outcomes := p.Run()
		if raw := outcomes["raw"]; raw.Deleted != 3 || raw.Inserted != 3 {
			t.Errorf("raw is %s, with %d deleted and %d inserted: %s", raw.Refresh, raw.Deleted, raw.Inserted, raw.Reason)
		}
		mustRefresh(t, outcomes["counts"], "changes")
		mustHaveRows(p, "select * from raw", "1|a", "2|B", "3|NULL", "4|d", "NULL|e")
		mustHaveRows(p, "select * from counts", "1|1", "2|1", "3|1", "4|1", "NULL|1")
	})
}

// The edit commits after the load has compared the rows. It is to a row that the load does not write, and so waits for no lock.
func TestAnOutsideEditDuringALoadIsSeenByTheNextRun(t *testing.T) {
	onEveryServer(t, func(t *testing.T, p *runnertest.Project) {
		p.PreferChanges = true
		p.Exec("create table src (id int primary key, n int)", "insert into src values (1, 1), (2, 2), (3, 3)")
		p.Write("spaces/s.yaml", "datasets:\n  base: {from: src, key: [id]}\n  keyed: {from: base, key: [id]}\n")
		p.Run()
		p.Exec("update src set n = 10 where id = 1")
		interrupted, edited := *p, false
		interrupted.Engines = intercepted(func(e exchange) error {
			if !edited && strings.Contains(e.text, "keyed AS target") && strings.Contains(e.text, "SET") {
				edited = true
				p.Exec("update keyed set n = 99 where id = 3")
			}
			return e.send()
		})
		interrupted.Run()
		if !edited {
			t.Fatal("the load did not write the table")
		}
		p.Run()
		mustHaveRows(p, "select * from keyed", "1|10", "2|2", "3|3")
	})
}

func TestAnyHelperTableMayBeDropped(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, p *runnertest.Project) {
		b := newChainBed(p, "full")
		b.Write("spaces/c.yaml", "datasets:\n  spread: {from: a.base, steps: [{aggregate: {fields: {kinds: count(distinct n)}}}]}\n")
		for _, role := range []string{"counts", "groups_1_", "changes"} {
			for range 3 {
				b.Run()
				b.change()
			}
			helpers := b.Lines("select table_name from quern_state where table_name like 'quern_aux_%" + role + "%'")
			if len(helpers) == 0 {
				t.Fatalf("there is no helper for %s", role)
			}
			for _, helper := range helpers {
				if role == "counts" || !strings.Contains(helper, "counts") {
					b.Exec("drop table " + helper)
				}
			}
			for range 2 {
				b.Run()
				mustHaveRows(p, "select * from spread", b.Lines("select count(distinct n) from src")...)
				b.mustFollow("src", "a helper was dropped")
				b.change()
			}
		}
	})
}

// Where keeping a checksum through many changes would cost as much as the load, the table goes without one for a run.
func TestReadersFollowAgainAfterManyChangesOfALargeSource(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, p *runnertest.Project) {
		p.Exec("create table digits (d int)", "insert into digits values (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)",
			"create table src (id int primary key, n int)",
			"insert into src select a.d + 10 * b.d + 100 * c.d + 1000 * e.d + 10000 * f.d, a.d from digits a, digits b, digits c, digits e, digits f where f.d < 5")
		p.Write("spaces/s.yaml", "datasets:\n  base: {from: src, where: id < 4000, key: [id]}\n  odd: {from: base, where: n % 2 = 1, key: [id]}\n")
		p.Run()
		var last *catalog.Dataset
		for _, changed := range []int{10, 2000, 10, 10} {
			p.Exec(fmt.Sprint("update src set n = n + 1 where id < ", changed))
			last = p.Run()["odd"]
			mustHaveRows(p, "select count(*), sum(id * n) from odd", p.Lines("select count(*), sum(id * n) from src where id < 4000 and n % 2 = 1")...)
		}
		mustRefresh(t, last, "changes")
	})
}

func TestATableThatTwoDatasetsLookIntoIsIndexedOnce(t *testing.T) {
	onEveryServer(t, func(t *testing.T, p *runnertest.Project) {
		p.Exec("create table digits (d int)", "insert into digits values (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)",
			"create table src (id int primary key, n int)", "create table notes (id int primary key, m int)",
			"insert into src select a.d + 10 * b.d + 100 * c.d + 1000 * e.d, a.d from digits a, digits b, digits c, digits e",
			"insert into notes select d, d from digits")
		p.Write("spaces/s.yaml", `datasets:
  base: {from: {table: src, sync: triggers}}
  noted: {from: {dataset: base, as: b}, join: [{inner: {table: notes, sync: triggers}, as: o, on: o.id = b.id}], fields: [b.id, n, m]}
`)
		p.Run()
		for range 2 {
			p.Exec("update src set n = n + 1 where id = 1", "update notes set m = m + 1 where id = 2")
			mustRefresh(t, p.Run()["noted"], "changes")
		}
		mustHaveRows(p, "select sum(n), sum(m) from noted", "47|47")
	})
}
