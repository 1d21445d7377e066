package runner_test

import (
	"fmt"
	"testing"

	"github.com/quern-dev/quern/runner/runnertest"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

// The sources have no keys, and the larger is just large enough for its checksums to be kept.
func TestALargeSourceIsFollowedByItsBuckets(t *testing.T) {
	t.Parallel()
	p := runnertest.New(t, warehousetest.Named(t, "duckdb"))
	p.Exec("create table lines as select cast(range // 4 as int) as head, range % 4 as line, range % 7 as n from range(510000)",
		"create table heads as select range as id, range % 9 as g from range(130000)")
	p.Write("spaces/s.yaml", `datasets:
  facts: {from: lines, join: [{inner: heads, on: id = head}], fields: [id, line, g, n], key: [id, line]}
  loose: {from: lines, where: n > 0}
`)
	p.Run()
	for _, step := range []struct{ change, facts, loose string }{
		{"update lines set n = 0 where head = 5", "compared", "replaced"},
		{"update lines set n = n + 1 where head % 500 = 3", "changes", "changes"},
		{"delete from lines where head = 8 or head = 9 and line = 1; insert into lines values (129000, 0, 1), (null, 0, 1)", "changes", "changes"},
		{"update lines set head = 129001 where head = 20; delete from heads where id = 30", "changes", "changes"},
		{"select 1", "unchanged", "unchanged"},
		{"update lines set n = n + 1 where head % 2 = 0", "compared", "replaced"},
		{"update heads set g = null where id = 40; update lines set n = null where head = 41", "changes", "changes"},
	} {
		p.Exec(step.change)
		outcomes := p.Run()
		if facts, loose := outcomes["facts"], outcomes["loose"]; facts.Refresh != step.facts || loose.Refresh != step.loose {
			t.Errorf("after %s, facts is %s (%s) and loose is %s (%s)", step.change, facts.Refresh, facts.Reason, loose.Refresh, loose.Reason)
		}
		const digest = "select count(*), sum(hash(%s)) from %s"
		mustHaveRows(p, fmt.Sprintf(digest, "id, line, g, n", "facts"), p.Lines(fmt.Sprintf(digest, "id, line, g, n", "lines join heads on id = head"))...)
		mustHaveRows(p, fmt.Sprintf(digest, "head, line, n", "loose"), p.Lines(fmt.Sprintf(digest, "head, line, n", "lines where n > 0"))...)
	}
}

func TestKeysThatTheSourceCanNoLongerHoldAreStillFound(t *testing.T) {
	t.Parallel()
	p := runnertest.New(t, warehousetest.Named(t, "duckdb"))
	p.PreferChanges = true
	p.Exec("create table src as select range as id, 1 as n from range(40)", "insert into src values (null, 1), (5000000000, 1)")
	p.Write("spaces/s.yaml", "datasets:\n  mirror: {from: src, key: [id]}\n  kept: {from: src, key: [id], target: {option: append_update}}\n")
	for _, change := range []string{
		"select 1", "update src set n = 2", "delete from src where id is null; alter table src alter id set not null",
		"create or replace table src as select cast(id as int) as id, n from src where id < 40", "update src set n = 3", "update src set n = 4",
	} {
		p.Exec(change)
		p.Run()
		mustHaveRows(p, "select * from mirror", p.Lines("select * from src")...)
	}
	mustHaveRows(p, "select n, count(*) from kept group by n", "2|2", "4|40")
}
