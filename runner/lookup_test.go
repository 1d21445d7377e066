package runner_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/quern-dev/quern/runner/runnertest"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

func TestLookupsFollowChanges(t *testing.T) {
	const space = `datasets:
  people: {from: crm, key: [id], target: {option: history, effective: since, identity: sk, unknown: {town: Unknown}}}
  sales: {from: sold, key: [id]}
  facts:
    from: {dataset: sales, as: s}
    join: [{lookup: people, as: p, on: p.id = s.customer_id, at: s.sold_on}]
    fields: [s.id, p.sk, p.town]
    key: [id]
`
	const byHand = `select s.id, coalesce(p.sk, -1), coalesce(p.town, 'Unknown') from sold s
		left join people p on p.id = s.customer_id and p.valid_from <= s.sold_on and (p.valid_to is null or s.sold_on < p.valid_to)`
	warehousetest.Each(t, func(t *testing.T, engine warehousetest.Engine) {
		p, random := runnertest.New(t, engine), rand.New(rand.NewPCG(7, 7))
		p.PreferChanges = true
		p.Write("spaces/s.yaml", space)
		p.Exec("create table crm (id int, town varchar(9), since date)", "create table sold (id int, customer_id int, sold_on date)")
		sell := func(id int) string {
			return fmt.Sprintf("insert into sold values (%d, %d, '%d-01-01')", id, random.IntN(4), 2001+random.IntN(7))
		}
		p.Exec("insert into crm values (0, 'first', '2000-01-01')", sell(10), sell(11), sell(12), sell(13), sell(14), sell(15))
		p.Run()
		p.Run()
		for step := range 5 {
			id := random.IntN(3)
			p.Exec(fmt.Sprint("delete from crm where id = ", id), fmt.Sprintf("insert into crm values (%d, 'town %d', '%d-01-01')", id, step, 2002+step), sell(step))
			outcome := p.Run()["facts"]
			if got, want := p.Lines("select * from facts"), p.Lines(byHand); !slices.Equal(got, want) {
				t.Fatalf("step %d: the facts are %v, want %v", step, got, want)
			}
			if outcome.Refresh != "changes" && engine.Product != "trino" {
				t.Errorf("step %d: the facts were %s, because %s", step, outcome.Refresh, outcome.Reason)
			}
		}
	})
}
