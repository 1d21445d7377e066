package runner_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/runner/runnertest"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

// With triggers, the copy of the source is large enough for a guard, and the total is sealed by a scan.
func TestAnEditedHelperTableIsMadeAgain(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, p *runnertest.Project) {
		b := newChainBed(p, "triggers")
		b.Write("spaces/c.yaml", `datasets:
  whole: {from: a.base, steps: [{aggregate: {fields: {total: sum(n)}}}]}
  direct: {from: {table: src, sync: triggers}, steps: [{aggregate: {by: [g], fields: {total: sum(n)}}}], key: [g]}`)
		settle := func(runs int) (last map[string]*catalog.Dataset) {
			for range runs {
				b.change()
				last = b.Run("a", "c")
				mustHaveRows(p, "select * from whole", b.Lines("select sum(n) from src")...)
				mustHaveRows(p, "select * from direct", b.Lines("select g, sum(n) from src group by g")...)
			}
			return last
		}
		settle(4)
		helpers := b.Lines("select table_name from quern_state where table_name like 'quern_aux_c%'")
		if len(helpers) == 0 {
			t.Fatal("there is no helper")
		}
		b.change()
		for _, sql := range b.callsOf("a", "c") {
			if slices.ContainsFunc(helpers, func(helper string) bool { return sql == "DELETE FROM "+helper }) && !strings.Contains(sql, "whole") {
				t.Errorf("a helper that nobody has touched is emptied: %s", sql)
			}
		}
		for _, helper := range helpers {
			column := b.Query("select * from " + helper).Columns
			last := column[len(column)-1].Name
			b.Exec(fmt.Sprintf("update %s set %s = %[2]s + 100", helper, last), "delete from "+helper+" where "+column[0].Name+" <> 1")
		}
		b.Run("a", "c") // which has nothing to do, and must not take the edit for its own
		mustRefresh(t, settle(3)["whole"], "changes")
		for _, helper := range helpers {
			columns := b.Query("select * from " + helper).Columns
			b.Exec("alter table " + helper + " drop column " + columns[len(columns)-1].Name)
		}
		mustRefresh(t, settle(3)["whole"], "changes")
	})
}

// The first reader discards the log, since the second had no use for it while its source was small.
func TestAReaderThatBeginsToFollowFindsTheLogDiscarded(t *testing.T) {
	p := runnertest.New(t, warehousetest.Named(t, "duckdb"))
	p.Exec("create table src as select range as id from range(990)", "create table large as select range as id from range(5000)")
	p.Write("spaces/s.yaml", `datasets:
  writer: {from: src, key: [id]}
  early: {from: writer, join: [{semi: large, on: large.id = writer.id}], key: [id]}
  late: {from: writer, key: [id]}
`)
	p.Run()
	for _, added := range []string{"990, 995", "995, 1015"} {
		p.Exec("insert into src select * from range(" + added + ")")
		p.Run()
	}
	mustHaveRows(p, "select count(*) from early union all select count(*) from late", "1015", "1015")
}
