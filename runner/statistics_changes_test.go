package runner_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/quern-dev/quern/runner"
	"github.com/quern-dev/quern/runner/runnertest"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

// Each shape is held to a twin that is refreshed in full.
func TestStatisticsAndRangesFollowChanges(t *testing.T) {
	shapes := map[string]string{
		"middles":  `steps: [{aggregate: {by: [g], fields: {m: median(n), p: "percentile(n, 0.9)", s: "round(stddev(n), 6)", c: count(*)}}}], key: [g]`,
		"filtered": `steps: [{aggregate: {by: [g], fields: {s: sum(n) filter (where k > 3), c: count(distinct n) filter (where k < 9)}}}], key: [g]`,
		"ranges": `fields: [id, {s: "sum(n) over (partition by g order by k range 2 preceding)"}, {t: "ntile(3) over (partition by g order by id)"},
      {l: "last_value(n) over (partition by g order by k)"}, {m: "median(n) over (partition by g)"}], key: [id]`,
	}
	warehousetest.Each(t, func(t *testing.T, engine warehousetest.Engine) {
		p, random := runnertest.New(t, engine), rand.New(rand.NewPCG(4, 0))
		var rows []string
		for id := range 240 {
			rows = append(rows, fmt.Sprintf("(%d, %d, %d, nullif(%d, 0))", id, id%12, random.IntN(12), random.IntN(30)))
		}
		p.Exec("create table src (id int primary key, g int, k int, n int)", "insert into src values "+strings.Join(rows, ", "))
		space, twins := "datasets:\n  base: {from: src, key: [id]}\n", "datasets:\n"
		for name, shape := range shapes {
			space += fmt.Sprintf("  %s: {from: base, %s}\n", name, shape)
			twins += fmt.Sprintf("  %s_twin: {from: src, %s}\n", name, shape)
		}
		p.Write("spaces/s.yaml", space)
		p.Write("spaces/twins.yaml", twins)
		for round := range 4 {
			outcomes, err := p.Try(t.Context(), runner.Request{Names: []string{"s"}, PreferChanges: true})
			p.Must(err)
			if round > 1 {
				_, err = p.Try(t.Context(), runner.Request{Names: []string{"twins"}, FullRefresh: true})
				p.Must(err)
				for name := range shapes {
					copyExpect(t, p.Lines("select * from "+name), p.Lines("select * from "+name+"_twin")...)
					if got := outcomes[name]; got.Refresh != "changes" {
						t.Errorf("%s was refreshed by %s: %s", name, got.Refresh, got.Reason)
					}
				}
			}
			p.Exec(fmt.Sprintf("update src set n = %d, k = %d where id = %d", 40+round, round, round),
				fmt.Sprintf("update src set g = 11 where id = %d", 24+round), fmt.Sprintf("delete from src where id = %d", 48+round))
		}
	})
}
