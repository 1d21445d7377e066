package review_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner"
	"github.com/quern-dev/quern/runner/review"
	"github.com/quern-dev/quern/runner/runnertest"
	"github.com/quern-dev/quern/runner/warehouse"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

func TestMain(m *testing.M) { warehousetest.Main(m) }

// team is a project whose dev defers to prod, which builds in the connection's own schema.
type team struct{ *runnertest.Project }

func newTeam(t *testing.T, engine warehousetest.Engine) team {
	p := team{runnertest.New(t, engine)}
	p.Write("quern.yaml", "environments: {prod: {}, dev: {schema_prefix: dev_, defer: prod}}")
	return p
}

func (p team) in(environment string, use func(*runner.Runner) error) {
	p.T.Helper()
	project, mistakes := spec.Load(p.Dir, spec.Options{Environment: environment, LookupEnv: func(name string) (string, bool) {
		value, isSet := map[string]string{"QUERN_WAREHOUSE": p.URL}[name]
		return value, isSet
	}})
	r := runner.New(project, mistakes, p.Engines)
	p.Must(use(r))
	p.Must(r.Close())
}

func (p team) run(environment string, request runner.Request) (runs []*catalog.Run) {
	p.T.Helper()
	p.in(environment, func(r *runner.Runner) (err error) {
		runs, err = r.Run(context.Background(), request)
		return err
	})
	return runs
}

func (p team) diff() (diff *review.Diff) {
	p.T.Helper()
	p.in("dev", func(r *runner.Runner) (err error) {
		diff, err = r.Diff(context.Background(), review.DiffRequest{Samples: 100})
		return err
	})
	return diff
}

// production spells out every table of the connection's own schema, with its indexes, triggers and rows.
func (p team) production() (lines []string) {
	ctx := context.Background()
	session, err := p.Engine.Connect(ctx, warehouse.Config{URL: p.URL, Dir: p.Dir})
	p.Must(err)
	tables, err := session.Tables(ctx, session.Server().Schema)
	p.Must(err)
	p.Must(session.Close())
	for _, table := range tables {
		lines = append(lines, fmt.Sprint(table.Name, types.ColumnNames(table.Columns), table.Indexes, table.Triggers, p.Lines("select * from "+table.Name.Name)))
	}
	slices.Sort(lines)
	return lines
}

func TestDevNeverWritesToProduction(t *testing.T) {
	warehousetest.Each(t, func(t *testing.T, engine warehousetest.Engine) {
		p := newTeam(t, engine)
		p.Exec("create table digits (d int)", "insert into digits values (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)",
			"create table orders (id int not null, customer int, cents int, primary key (id))", "create table people (id int not null, primary key (id))",
			"insert into orders select a.d + 10*b.d + 100*c.d + 1000*e.d, a.d + 10*b.d + 100*c.d, 5 from digits a, digits b, digits c, digits e",
			"insert into people select id from orders where id < 1000")
		const space = `datasets:
  paid: {from: orders, fields: [id, customer, cents], key: [id]}
  known: {from: people, key: [id]}
  priced: {from: paid, join: [{inner: known, on: known.id = customer}], fields: [paid.id, {gross: cents + %d}], key: [id]}
  shown: {from: paid, fields: [id, cents, {n: %[1]d}], target: {option: view}}
`
		following, branch := runner.Request{PreferChanges: true}, runner.Request{PreferChanges: true, Changed: true}
		for round := range 3 {
			p.Write("spaces/s.yaml", fmt.Sprintf(space, 0))
			p.Exec(fmt.Sprint("update orders set cents = 6 where id = ", round), fmt.Sprint("delete from people where id = ", round+100))
			if round < 2 {
				p.run("prod", following)
			} else { // which leaves its logs unread, for dev to find
				p.run("prod", runner.Request{PreferChanges: true, Names: []string{"paid", "known"}})
			}
			before := p.production()
			p.Write("spaces/s.yaml", fmt.Sprintf(space, 1)+"  copied: {from: {table: orders, sync: triggers}, key: [id]}\n")
			built := p.run("dev", branch)[0].Datasets
			diff := p.diff()
			if after := p.production(); !slices.Equal(before, after) {
				t.Fatalf("round %d changed production:\n%.300q\n%.300q", round, before, after)
			}
			if rows := int64(10000 - 10*(round+1)); len(built) != 3 || diff.Tables[0].RowsAfter != rows || diff.Tables[0].Changed == 0 {
				t.Fatalf("round %d built %d datasets, and gave %s", round, len(built), diff.Tables[0].Section().Summary)
			}
		}
		// Nothing of dev's is in the way of a change to production's tables.
		p.Write("spaces/s.yaml", "datasets:\n  paid: {from: orders, fields: [id, customer, {cents: {type: text}}], key: [id]}\n  shown: {from: paid, target: {option: view}}")
		p.run("prod", following)
	})
}

// person is a row as SQL literals.
type person struct{ id, name, amount, seen string }

func randomPeople(random *rand.Rand) (people []person) {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for _, id := range []string{"null", "0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11"} {
		if random.IntN(5) > 0 {
			people = append(people, person{id, pick("null", "''", "'a'", "'A'", "'a '"), pick("null", "0.00", "1.50"), pick("null", "timestamp '2024-01-31 10:00:00'")})
		}
	}
	return people
}

func TestDiffsCountAsAModelDoes(t *testing.T) {
	warehousetest.Each(t, func(t *testing.T, engine warehousetest.Engine) {
		p := newTeam(t, engine)
		p.Exec("create table people (id int, name varchar(9), amount decimal(8,2), seen timestamp)")
		const space = `datasets:
  keyed: {from: people, fields: ["*", {doc: "json_object('n', name)"}], key: [id]}
  plain: {from: people, fields: [name, amount, {doc: "json_object('n', name)"}]}
  retyped: {from: people, fields: [{name: {type: "%s"}}, {amount: {type: "%s"}}, {one: "cast(1 as %[2]s)"}, {two: "cast(2 as %s)"}]}
`
		definitions := []string{fmt.Sprintf(space, "text(9)", "decimal(8,2)", "integer"), fmt.Sprintf(space, "text", "decimal(30,4)", "float")}
		for seed := range uint64(4) {
			var sides [2][]person
			for i, environment := range []string{"prod", "dev"} {
				sides[i] = randomPeople(rand.New(rand.NewPCG(seed, uint64(i))))
				var values []string
				for _, row := range sides[i] {
					values = append(values, fmt.Sprintf("(%s, %s, %s, %s)", row.id, row.name, row.amount, strings.TrimPrefix(row.seen, p.timestampWord())))
				}
				p.Exec("delete from people", "insert into people values "+strings.Join(values, ", "))
				p.Write("spaces/s.yaml", definitions[i])
				p.run(environment, runner.Request{})
			}
			tables := p.diff().Tables
			keyed, plain := tables[0], tables[1]
			got := []int64{keyed.Added, keyed.Removed, keyed.Changed, plain.Added, plain.Removed}
			if retyped := tables[2]; retyped.Added != plain.Added || retyped.Removed != plain.Removed {
				t.Errorf("seed %d: with other types, %s", seed, retyped.Section().Summary)
			}
			if int64(len(keyed.AddedRows)) != keyed.Added || int64(len(keyed.RemovedRows)) != keyed.Removed {
				t.Errorf("seed %d: the samples are %d and %d rows of %s", seed, len(keyed.AddedRows), len(keyed.RemovedRows), keyed.Section().Summary)
			}
			added, removed := surplus(sides[1], sides[0]), surplus(sides[0], sides[1])
			if !slices.Equal(spelled(plain.AddedRows), added) || !slices.Equal(spelled(plain.RemovedRows), removed) {
				t.Errorf("seed %d: the samples are %q and %q, not %q and %q", seed, spelled(plain.AddedRows), spelled(plain.RemovedRows), added, removed)
			}
			for _, column := range keyed.Columns[1:] {
				got = append(got, column.Changed)
				if int64(len(column.Samples)) != column.Changed {
					t.Errorf("seed %d: %s has %d samples of %d changes", seed, column.Name, len(column.Samples), column.Changed)
				}
			}
			if want := modelCounts(sides[0], sides[1]); !slices.Equal(got, want) {
				t.Errorf("seed %d: got %v, want %v for\n%v\n%v", seed, got, want, sides[0], sides[1])
			}
		}
	})
}

// surplus lists once each name and amount that some people have more often than others do.
func surplus(people, others []person) (rows []string) {
	weights := map[string]int{}
	for _, row := range people {
		weights[row.name+row.amount]++
	}
	for _, row := range others {
		weights[row.name+row.amount]--
	}
	for row, weight := range weights {
		if weight > 0 {
			rows = append(rows, row)
		}
	}
	slices.Sort(rows)
	return rows
}

// spelled lists samples as surplus does.
func spelled(samples []review.Row) (rows []string) {
	for _, row := range samples {
		name, amount := "null", "null"
		if row["name"] != nil {
			name = "'" + *row["name"] + "'"
		}
		if row["amount"] != nil {
			amount = *row["amount"]
		}
		rows = append(rows, name+amount)
	}
	slices.Sort(rows)
	return rows
}

// timestampWord is what to take off a typed literal. Only Trino needs the type.
func (p team) timestampWord() string {
	if p.Engine.Product == "trino" {
		return ""
	}
	return "timestamp "
}

// modelCounts gives the rows added, removed and changed by key, those added and removed without one, and the changes in each column.
func modelCounts(before, after []person) []int64 {
	counts, weights := make([]int64, 9), map[person]int64{}
	counts[1] = int64(len(before))
	for _, now := range after {
		weights[person{name: now.name, amount: now.amount}]++
		i := slices.IndexFunc(before, func(old person) bool { return old.id == now.id })
		if i < 0 {
			counts[0]++
			continue
		}
		old := before[i]
		counts[1]--
		for at, differs := range map[int]bool{2: old != now, 5: old.name != now.name, 6: old.amount != now.amount, 7: old.seen != now.seen, 8: old.name != now.name} {
			if differs {
				counts[at]++
			}
		}
	}
	for _, old := range before {
		weights[person{name: old.name, amount: old.amount}]--
	}
	for _, weight := range weights {
		counts[3], counts[4] = counts[3]+max(weight, 0), counts[4]+max(-weight, 0)
	}
	return counts
}

func TestWarningsAreSentAfterTheCommit(t *testing.T) {
	alerts := make(chan string, 4)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		alerts <- string(body)
	}))
	defer hook.Close()
	p := newTeam(t, warehousetest.Named(t, "duckdb"))
	p.Exec("create table t as select 7 as id")
	space := "on_failure: {webhook: '" + hook.URL + "'}\ndatasets:\n  a: {from: t, checks: [{assert: id < 5, severity: warn}]}\n"
	p.Write("spaces/s.yaml", space)
	p.run("prod", runner.Request{DryRun: true})
	p.run("prod", runner.Request{})
	if len(alerts) != 1 || !strings.Contains(<-alerts, `s.a: the check assert (id \u003c 5) failed:\n  id=7`) {
		t.Error("the run did not send its warning once")
	}
	p.Write("spaces/s.yaml", space+"  b: {from: a, checks: [{rows: '= 0'}]}\n")
	p.Exec("update t set id = 8")
	if _, err := p.Try(context.Background(), runner.Request{}); err == nil || len(alerts) != 1 || strings.Contains(<-alerts, "id=8") {
		t.Error("a run that was rolled back must tell only of its failure:", err)
	}
}
