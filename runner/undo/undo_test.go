package undo_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/quern-dev/quern/runner"
	"github.com/quern-dev/quern/runner/runnertest"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

func TestMain(m *testing.M) { warehousetest.Main(m) }

func undo(p *runnertest.Project, run int64) error {
	r := p.Runner()
	plan, err := r.PlanUndo(context.Background(), r.Project.Space("s"), run)
	p.Must(err)
	_, err = r.Undo(context.Background(), plan, nil)
	p.Must(r.Close())
	return err
}

const space = `undo: 1d
datasets:
  mirror: {from: src, key: [id], target: {identity: sk}}
  copies: {from: src, fields: [town, n]}
  totals: {from: mirror, steps: [{aggregate: {by: [town], fields: {total: sum(n)}}}], key: [town]}
  people: {from: src, key: [id], target: {option: history, identity: sk}}
  latest: {from: src, key: [id], target: {option: append_update}}
  log: {from: src, fields: [town], target: {option: append}}
`

// mirrors pairs the query of each mirror with one that works its rows out afresh.
var mirrors = map[string]string{
	"select id, town, n from mirror": "select id, town, n from src",
	"select * from copies":           "select town, n from src",
	"select * from totals":           "select town, sum(n) from src group by town",
	"select * from reader":           "select town, count(*) from src group by town",
}

func contents(p *runnertest.Project) (lines []string) {
	for _, table := range []string{"mirror", "copies", "totals", "people", "latest", "log"} {
		lines = append(append(lines, table), p.Lines("select * from "+table)...)
	}
	return lines
}

func change(p *runnertest.Project, random *rand.Rand) {
	pick := func(values ...string) string { return values[random.IntN(len(values))] }
	var statements []string
	for range 1 + random.IntN(4) {
		id := random.IntN(12)
		statements = append(statements, fmt.Sprint("delete from src where id = ", id))
		if id > 0 && random.IntN(4) > 0 {
			statements = append(statements, fmt.Sprintf("insert into src values (%d, %s, %s)", id, pick("'a'", "'b'", "''", "null"), pick("1", "-2", "null")))
		}
	}
	p.Exec(statements...)
}

func TestUndoingGivesBackEarlierTablesAndTheNextRunCatchesUp(t *testing.T) {
	steps := 6
	if os.Getenv("QUERN_TEST_LONG") != "" {
		steps = 80
	}
	warehousetest.Each(t, func(t *testing.T, engine warehousetest.Engine) {
		p, random := runnertest.New(t, engine), rand.New(rand.NewPCG(19, 1))
		p.PreferChanges = true
		p.Write("spaces/s.yaml", space)
		p.Write("spaces/t.yaml", "datasets:\n  reader: {from: s.mirror, steps: [{aggregate: {by: [town], fields: {n: count(*)}}}], key: [town]}\n")
		p.Exec("create table src (id int primary key, town varchar(9), n int)",
			"insert into src values (20, 'a', 1), (21, 'a', 1), (22, 'b', 1), (23, null, 1), (24, 'b', 2), (25, 'b', null)")
		p.Run()
		type point struct {
			run    int64
			before []string
		}
		var done []point
		for step := range steps {
			change(p, random)
			before, r := contents(p), p.Runner()
			runs, err := r.Run(context.Background(), runner.Request{PreferChanges: true})
			p.Must(err)
			p.Must(r.Close())
			done = append(done, point{runs[0].ID, before})
			for stored, fresh := range mirrors {
				if got, want := p.Lines(stored), p.Lines(fresh); !slices.Equal(got, want) {
					t.Fatalf("step %d: %s gives %v, want %v", step, stored, got, want)
				}
			}
			if step%3 == 0 {
				continue
			}
			back := len(done) - 1 - random.IntN(min(len(done), 3))
			p.Must(undo(p, done[back].run))
			if got := contents(p); !slices.Equal(got, done[back].before) {
				t.Fatalf("step %d: undoing from run %d left\n%v\nwant\n%v", step, done[back].run, got, done[back].before)
			}
			done = done[:back]
		}
	})
}

func TestUndonePushedRowsAreAppendedAgain(t *testing.T) {
	warehousetest.Each(t, func(t *testing.T, engine warehousetest.Engine) {
		p := runnertest.New(t, engine)
		p.Write("spaces/s.yaml", "undo: 1d\ndatasets:\n  log: {from: {push: {n: integer}}, target: {option: append}}\n")
		for _, body := range []string{`[{"n": 1}]`, `[{"n": 2}]`} {
			r := p.Runner()
			_, err := r.Push(context.Background(), r.Project.Dataset("s.log"), strings.NewReader(body))
			p.Must(err)
			p.Run()
		}
		p.Must(undo(p, 0))
		undone := p.Lines("select n from log")
		p.Run()
		if again := p.Lines("select n from log"); !slices.Equal(undone, []string{"1"}) || !slices.Equal(again, []string{"1", "2"}) {
			t.Errorf("the undo left %v, and the next run %v", undone, again)
		}
	})
}

func TestAPlanIsNotCarriedOutAfterAnotherRun(t *testing.T) {
	warehousetest.Each(t, func(t *testing.T, engine warehousetest.Engine) {
		p := runnertest.New(t, engine)
		p.Write("spaces/s.yaml", "undo: 1d\ndatasets:\n  log: {from: src, target: {option: append}}\n")
		p.Exec("create table src (n int)", "insert into src values (1)")
		p.Run()
		r := p.Runner()
		plan, err := r.PlanUndo(context.Background(), r.Project.Space("s"), 0)
		p.Must(err)
		p.Run()
		_, err = r.Undo(context.Background(), plan, nil)
		if rows := p.Lines("select n from log"); err == nil || !strings.Contains(err.Error(), "finished meanwhile") || len(rows) != 2 {
			t.Errorf("the undo gave %v, and left %v", err, rows)
		}
	})
}

func TestKeptRowsNeedTheirClearances(t *testing.T) {
	warehousetest.Each(t, func(t *testing.T, engine warehousetest.Engine) {
		p := runnertest.New(t, engine)
		p.Write("spaces/s.yaml", "undo: 1d\ndatasets:\n  staff: {from: src, fields: [id, pay: {secure_as: hr}]}\n")
		p.Exec("create table src (id int, pay int)", "insert into src values (1, 9)")
		p.Run()
		kept := p.Lines("select table_name from quern_state where lower(table_name) like 'quern_undo%'")
		p.Write("spaces/t.yaml", "datasets:\n  leak: {from: "+kept[0]+", fields: [id, pay]}\n")
		r := p.Runner()
		described, err := r.Describe(context.Background(), r.Project.Dataset("t.leak"))
		p.Must(err)
		if id, pay := described.Columns[0].SecureAs, described.Columns[1].SecureAs; len(id) > 0 || !slices.Equal(pay, []string{"hr"}) {
			t.Errorf("id needs %v and pay %v", id, pay)
		}
	})
}
