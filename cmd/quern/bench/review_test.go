package bench

import (
	"fmt"
	"strings"
	"testing"
)

// BenchmarkDiff sets quern diff against the run that first builds the same rows in dev.
func BenchmarkDiff(b *testing.B) {
	onEach(b, func(b *testing.B, p *bench) {
		p.generate()
		lines := shapes()[0]
		p.makeSource(lines)
		p.Write("quern.yaml", "environments: {prod: {}, dev: {schema_prefix: dev_, defer: prod}}")
		for _, c := range []struct{ name, key, net string }{
			{"few_changed", lines.key, "if(orderkey % 100 = 0, 1, 0)"},
			{"all_changed", lines.key, "1"},
			{"no_key", "", "if(orderkey % 100 = 0, 1, 0)"},
			{"all_changed_no_key", "", "1"},
		} {
			b.Run(c.name, func(b *testing.B) {
				definition := "schema: review\n" + lines.dataset(false, "key: ["+c.key+"]")
				p.Write("spaces/mart.yaml", definition)
				p.quern("run", "--env", "prod", "mart")
				p.Write("spaces/mart.yaml", strings.Replace(definition, "{net: price * (1 - discount)}", `{net: "price * (1 - discount) + `+c.net+`"}`, 1))
				build := func() {
					p.Exec("DROP TABLE IF EXISTS dev_review.ours")
					p.quern("run", "--env", "dev", "--changed", "mart")
				}
				p.quern("run", "--env", "dev", "--changed", "mart")
				p.compare(b, "diff", contest{baseline: build, quern: func() {
					if out := p.quern("diff", "--env", "dev", "mart"); !strings.Contains(out, "1 different") {
						b.Fatal(out)
					}
				}})
			})
		}
	})
}

// BenchmarkUnitTests times 200 tests of 40 datasets, each of which joins and aggregates. Half are in SQL.
func BenchmarkUnitTests(b *testing.B) {
	onEach(b, func(b *testing.B, p *bench) {
		p.Exec("CREATE TABLE orders (id int, customer_id int, cents int, state varchar(9))", "CREATE TABLE people (id int, name varchar(9))")
		tests := "tests:\n"
		for n := range 5 {
			tests += fmt.Sprintf(`  case %d:
    given:
      orders: [{customer_id: 1, cents: %[1]d, state: paid}, {customer_id: 1, cents: 9, state: void}, {customer_id: 2, cents: 3, state: paid}]
      people: [{id: 1, name: Ida}]
    expect: [{name: Ida, spent: %[1]d}, {name: null, spent: 3}]
`, n)
		}
		space := "datasets:\n"
		for i := range 20 {
			space += fmt.Sprintf(`  in_yaml_%d:
    from: orders
    join: [{left: people, on: people.id = customer_id}]
    where: state = 'paid'
    fields: [name, cents]
    steps: [{aggregate: {by: [name], fields: {spent: sum(cents)}}}]
    %s
`, i, strings.ReplaceAll(tests, "\n", "\n    "))
			p.Write(fmt.Sprintf("spaces/s/in_sql_%d.sql", i), "/*---\n"+tests+
				"---*/\nselect name, sum(cents) as spent from orders left join people on people.id = customer_id where state = 'paid' group by name")
		}
		p.Write("spaces/s.yaml", space)
		if out := p.quern("test"); !strings.Contains(out, "200 passed") {
			b.Fatal(out)
		}
		p.timed(b, "200_tests", *rounds, func() {}, "test")
	})
}
