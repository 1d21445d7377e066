package runner_test

import (
	"strings"
	"testing"

	"github.com/quern-dev/quern/runner/runnertest"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

func TestViewWithAFullJoinIsReadUnderABinaryCollation(t *testing.T) {
	warehousetest.Each(t, func(t *testing.T, engine warehousetest.Engine) {
		p := runnertest.On(t, engine, engine.NewBinaryDatabase(t))
		p.Exec("create table x (n int)", "insert into x values (1), (0)", "create table y (t varchar(9))", "insert into y values ('p'), ('Q')")
		p.Write("spaces/s.yaml", `
datasets:
  both:
    from: {table: x, steps: [{set: {z: "if(n > 0, 'p', 'q')"}}]}
    join: [{full: y, on: z = t}]
    target: {option: view}
  matched: {from: both, where: z = t, fields: [z]}
`)
		p.Run()
		copyExpect(t, p.Lines("select z from matched"), "p")
	})
}

// MySQL only warns of these in a SELECT, and a client need not show that.
func TestPastedSelectFailsWhereARunWould(t *testing.T) {
	warehousetest.Each(t, func(t *testing.T, engine warehousetest.Engine) {
		p := runnertest.New(t, engine)
		p.Exec("create table src (id int, x double precision)", "insert into src values (0, 1e308), (999, 1e308)")
		session := engine.Open(t, p.URL)
		for _, field := range []string{"sum(x) over (order by id)", "avg(x) over ()", "1 / id", "cast(id as decimal(2,0))"} {
			p.Write("spaces/s.yaml", `datasets: {t: {from: src, fields: [{v: "`+field+`"}]}}`)
			r := p.Runner()
			sql, err := r.Select(t.Context(), r.Project.Spaces[0].Datasets[0], "")
			p.Must(err)
			if _, err := session.Exec(t.Context(), sql); err == nil || strings.Contains(err.Error(), "syntax") {
				t.Errorf("%s: %v", field, err)
			}
		}
	})
}
