package runner_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/runner/runnertest"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

const proofSpace = `
datasets:
  joined:
    from: items
    join: [{left: kinds, on: kinds.kind = items.kind}]
    fields: [id, amount, name]
    key: [id]
  totals:
    from: joined
    steps: [{aggregate: {by: [name], fields: {total: sum(amount)}}}]
`

const proofJoin = "select id, amount, name from items left join kinds on kinds.kind = items.kind"

func proofProject(t *testing.T, engine warehousetest.Engine) *runnertest.Project {
	p := runnertest.New(t, engine)
	p.Exec("create table items (id int, kind int, amount int)", "create table kinds (kind int, name varchar(10))",
		"insert into items values (1, 1, 10), (2, 2, 20), (3, 1, 30)", "insert into kinds values (1, 'a'), (2, 'b')")
	p.Write("spaces/s.yaml", proofSpace)
	return p
}

// TestSkippingNeverLeavesAStaleTable edits sources and targets from outside, in ways that leave counts and sums as they were.
func TestSkippingNeverLeavesAStaleTable(t *testing.T) {
	warehousetest.Each(t, func(t *testing.T, engine warehousetest.Engine) {
		p, random, skipped := proofProject(t, engine), rand.New(rand.NewPCG(7, 7)), 0
		p.Run()
		for round := range 30 {
			n := random.IntN(5) + 1
			edits := [][]string{
				nil, nil,
				{fmt.Sprintf("update items set amount = amount + 1 where id = %d", n)},
				{fmt.Sprintf("delete from items where id = %d", n)},
				{fmt.Sprintf("delete from items where id = %d", n), fmt.Sprintf("insert into items (id, kind, amount) values (%d, %d, %d)", n, n%3, round)},
				{"update kinds set kind = 3 - kind"},
				{"truncate table kinds", fmt.Sprintf("insert into kinds values (1, 'r%d'), (2, 'b')", round)},
				{"alter table items drop column amount", fmt.Sprintf("alter table items add amount int default %d", round)},
				{fmt.Sprintf("update joined set amount = -1 where id = %d", n)},
				{fmt.Sprintf("delete from joined where id = %d", n)},
				{"insert into totals values ('stray', 1)"},
				{"truncate table totals"},
			}
			edit := edits[random.IntN(len(edits))]
			p.Exec(edit...)
			if p.Run()["totals"].Status == catalog.Unchanged {
				skipped++
			}
			for table, want := range map[string]string{
				"select id, amount, name from joined": proofJoin,
				"select name, total from totals":      "select name, sum(amount) from (" + proofJoin + ") as j group by name",
			} {
				if got, want := p.Lines(table), p.Lines(want); !slices.Equal(got, want) {
					t.Fatalf("round %d, after %q: %s gives %v, want %v", round, edit, table, got, want)
				}
			}
		}
		if skipped == 0 {
			t.Error("no run was skipped")
		}
	})
}

func TestWhatIsNeverSkipped(t *testing.T) {
	p := proofProject(t, warehousetest.Named(t, "postgres"))
	p.Exec("create view seen as select * from kinds")
	p.Write("quern.yaml", "tokens: {least: 1}")
	p.Write("spaces/s.yaml", `
datasets:
  plain: {from: kinds}
  by_token: {from: kinds, where: "kind >= {{least}}"}
  appended: {from: kinds, target: {option: append}}
  understood: {from: {sql: select * from kinds}}
  native: {from: {sql: select * from kinds where random() < 2}}
  native_view: {from: {sql: select * from seen}}
  called: {from: kinds, fields: [{n: quote_ident(name)}]}
  viewed: {from: seen}
  dated: {from: kinds, fields: [{d: today()}]}
`)
	p.Run()
	p.Write("quern.yaml", "tokens: {least: 2}")
	for name, outcome := range p.Run() {
		if (outcome.Status == catalog.Unchanged) != (name == "plain" || name == "understood") {
			t.Errorf("%s is %s", name, outcome.Status)
		}
	}
}

// TestRowsThatALaterDatasetChangesAreNotTakenAsSeen has a run change a table again, without naming it, after it was read.
func TestRowsThatALaterDatasetChangesAreNotTakenAsSeen(t *testing.T) {
	const bump = "create function bump() returns trigger language plpgsql as 'begin update joined set amount = 99 where id = 1; return null; end'"
	for name, c := range map[string]struct {
		setUp    []string
		datasets string
	}{
		"an inherited table": {
			[]string{"create table parent (like items)", "alter table items inherit parent", "drop table joined"},
			"late: {from: {table: kinds, where: kind = 1}, fields: [{id: kind}, {amount: 99}], key: [id], target: {table: parent, option: append_update}}",
		},
		"a trigger": {
			[]string{"create table late (like kinds)", bump, "create trigger bump after insert on late for each row execute function bump()"},
			"late: {from: kinds, target: {table: late, option: append_new}, key: [kind]}",
		},
		"a deferred trigger": {
			[]string{"create table late (like kinds)", bump,
				"create constraint trigger bump after insert on late initially deferred for each row execute function bump()"},
			"late: {from: kinds, target: {table: late, option: append_new}, key: [kind]}",
		},
		"a rule": {
			[]string{"create table late (like kinds)", "create rule bump as on insert to late do also update joined set amount = 99 where id = 1"},
			"late: {from: kinds, target: {table: late, option: append}}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := proofProject(t, warehousetest.Named(t, "postgres"))
			p.Run()
			p.Exec(append(c.setUp, "update items set amount = 11 where id = 1")...)
			p.Write("spaces/s.yaml", proofSpace+"  "+c.datasets)
			p.Run()
			p.Run("s.joined")
			if got, want := p.Lines("select id, amount, name from joined"), p.Lines(proofJoin); !slices.Equal(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
		})
	}
}

func TestASourceWhoseColumnsAreGrantedOneByOne(t *testing.T) {
	p := proofProject(t, warehousetest.Named(t, "postgres"))
	role := "reader_" + p.Lines("select current_database()")[0]
	p.Exec("create role "+role, "grant all on schema public to "+role, "grant select on kinds to "+role,
		"grant select (id, kind, amount) on items to "+role, "alter database "+strings.TrimPrefix(role, "reader_")+" set role "+role)
	p.Run()
	if got := p.Run()["joined"].Status; got != catalog.Succeeded {
		t.Errorf("joined is %s, though the writers of its source's rows cannot be read", got)
	}
}
