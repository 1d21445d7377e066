package bench

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// queries each give the columns of the table seed. They read two tables, and hold a number that tells them apart.
var queries = []string{
	"select id, name, amount + %[3]d as amount from %[1]s where id > 0",
	"select id, upper(name) as name, coalesce(amount, %[3]d) as amount from %[1]s where name like 'a%%' or amount between 1 and %[3]d",
	"with kept as (select * from %[1]s where id > %[3]d)\nselect k.id, k.name, max(s.amount) as amount from kept k left join %[2]s s on s.id = k.id group by k.id, k.name",
	"select id, name, row_number() over (partition by name order by id) + %[3]d as amount from %[1]s",
	"select id, name, amount from %[1]s union all select id, name, %[3]d from %[2]s",
	"select a.id, case when a.amount > %[3]d then 'big' else a.name end as name, a.amount from %[1]s a where exists (select 1 from %[2]s b where b.id = a.id)",
	"select id, max(name) as name, count(*) as amount from %[1]s group by id having count(*) > %[3]d",
}

// BenchmarkSQLFiles checks 1,000 queries, before and after their tables exist. The engine describes each one.
func BenchmarkSQLFiles(b *testing.B) {
	for _, shape := range []string{"independent", "graph", "chain"} {
		b.Run(shape, func(b *testing.B) {
			onEach(b, func(b *testing.B, p *bench) {
				p.seed()
				p.Write("spaces/s.yaml", "datasets: {}\n")
				random, tables := rand.New(rand.NewPCG(1, 1)), []string{"seed"}
				for i := range 1000 {
					first, second := "seed", "seed"
					switch shape {
					case "graph":
						first, second = tables[random.IntN(len(tables))], tables[random.IntN(len(tables))]
					case "chain":
						first = tables[i]
					}
					tables = append(tables, fmt.Sprint("t", i))
					p.Write(fmt.Sprintf("spaces/s/t%d.sql", i), fmt.Sprintf(queries[i%len(queries)], first, second, i))
				}
				p.timed(b, "check_1000", *rounds, func() {}, "check")
				p.quern("run")
				p.timed(b, "check_1000_built", *rounds, func() {}, "check")
			})
		})
	}
}

// BenchmarkWarehouseInSQL sets the Orders warehouse as SQL files against its YAML form, which is the baseline here.
func BenchmarkWarehouseInSQL(b *testing.B) {
	files := map[string]string{}
	for _, name := range []string{"orders", "orders-sql"} {
		archive, err := txtar.ParseFile("testdata/" + name + ".txtar")
		if err != nil {
			b.Fatal(err)
		}
		for _, file := range archive.Files {
			files[file.Name] = string(file.Data)
		}
	}
	onEach(b, func(b *testing.B, p *bench) {
		w, changes := &wholeWarehouse{bench: p, files: files}, 0
		w.fillSources()
		for name, text := range files {
			if strings.HasPrefix(name, "spaces/") {
				w.Write(name, text)
			}
		}
		change := func(int) {
			changes++
			w.Exec(w.lines("change.sql", "{round}", changes)...)
		}
		// The first refresh makes the helper tables and indexes that the later ones use.
		w.quern("run")
		change(0)
		w.quern("run")
		w.quern("run")
		inSQL, inYAML := func() { w.quern("run", "sql_star", "sql_marts") }, func() { w.quern("run", "star", "marts") }
		w.compare(b, "refresh", contest{before: change, quern: inSQL, baseline: inYAML})
		w.compare(b, "idle", contest{quern: inSQL, baseline: inYAML})
		for id := range strings.FieldsSeq(files["datasets"]) {
			_, table, _ := strings.Cut(id, ".")
			w.sameRows(b, "sql_"+table, table)
		}
	})
}
