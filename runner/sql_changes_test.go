package runner_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/quern-dev/quern/runner"
	"github.com/quern-dev/quern/runner/runnertest"
	"github.com/quern-dev/quern/runner/warehouse"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

// followChanges runs SQL files after each of some changes, and holds each table to its query.
// It returns the reason of each that was never refreshed by changes.
func followChanges(p *runnertest.Project, queries map[string]string, rounds int, change func(round int)) map[string]string {
	reasons := map[string]string{}
	for name, sql := range queries {
		p.Write("spaces/s/"+name+".sql", sql)
		reasons[name] = "it never changed"
	}
	for round := range rounds + 1 {
		if round > 0 {
			change(round)
		}
		outcomes, err := p.Try(p.T.Context(), runner.Request{PreferChanges: true})
		p.Must(err)
		session, err := p.Engine.Connect(p.T.Context(), warehouse.Config{URL: p.URL, Dir: p.Dir})
		p.Must(err)
		for name, sql := range queries {
			if outcome := outcomes[name]; outcome.Refresh == "changes" {
				delete(reasons, name)
			} else if reasons[name] != "" && outcome.Reason != "" {
				reasons[name] = outcome.Reason
			}
			if want, got := roundedLines(p.T, session, sql), roundedLines(p.T, session, "select * from "+name); !slices.Equal(got, want) {
				p.T.Errorf("round %d, %s %s: %.300s\ngives %.300s\nbut its table has %.300s", round, name, outcomes[name].Refresh, sql, fmt.Sprint(want), fmt.Sprint(got))
			}
		}
		p.Must(session.Close())
	}
	return reasons
}

// roundedLines returns a query's rows in order, with numbers cut to the digits that no order of adding can change.
func roundedLines(t testing.TB, session warehouse.Session, sql string) (lines []string) {
	for _, row := range warehousetest.Query(t, session, sql).Rows {
		for i, cell := range row {
			row[i].Text = strings.TrimRight(cell.Text, " ")
			if n, err := strconv.ParseFloat(cell.Text, 64); err == nil {
				row[i].Text = fmt.Sprintf("%.10g", n)
			}
		}
		lines = append(lines, fmt.Sprint(row))
	}
	slices.Sort(lines)
	return lines
}

func TestSQLFilesFollowRandomChanges(t *testing.T) {
	corpus, err := os.ReadFile("../compiler/native/testdata/queries.txt")
	if err != nil {
		t.Fatal(err)
	}
	warehousetest.Each(t, func(t *testing.T, engine warehousetest.Engine) {
		queries := map[string]string{}
		for i, entry := range strings.Split(strings.TrimSpace(string(corpus)), "\n\n")[1:] {
			sql, facts, _ := strings.Cut(entry, "\n")
			elsewhere := strings.Contains(facts, "engines: ") && !strings.Contains(facts, engine.Product)
			unplanned := strings.Contains(facts, "mistake: ") || strings.Contains(facts, "opaque: ") || strings.Contains(facts, "no plan: ")
			if !elsewhere && !unplanned && !strings.Contains(sql, "{{") {
				queries[fmt.Sprint("q", i+1)] = sql
			}
		}
		p := runnertest.New(t, engine)
		p.Exec("create table src_c (id int primary key, name varchar(9), tier int)",
			"create table src_o (oid int primary key, id int, net decimal(9,2), day date, note varchar(9))")
		p.Write("spaces/s.yaml", "datasets:\n  c: {from: src_c, key: [id]}\n  o: {from: src_o, key: [oid]}\n")
		random := rand.New(rand.NewPCG(1, 7))
		pick := func(values ...string) string { return append(values, "null")[random.IntN(len(values)+1)] }
		change := func(int) {
			for range 6 {
				id, oid := 1+random.IntN(5), 1+random.IntN(12)
				p.Exec(fmt.Sprint("delete from src_c where id = ", id), fmt.Sprint("delete from src_o where oid in (", oid, ", ", 1+random.IntN(40), ")"),
					fmt.Sprintf("insert into src_o values (%d, %s, %s, %s, %s)", oid, pick("1", "2", "3", "9"), pick("2.5", "7", "-3"),
						pick("'2024-01-31'", "'2023-05-05'"), pick("'a'", "'b'", "'Ann'")))
				if random.IntN(5) > 0 {
					p.Exec(fmt.Sprintf("insert into src_c values (%d, %s, %s)", id, pick("'Ann'", "'a'", "'Bob'"), pick("0", "1", "2")))
				}
			}
		}
		change(0)
		// Two have a limit, one has NOT IN over NULLs, and the key of one is on both sides of a full join.
		if reasons := followChanges(p, queries, 3, change); len(reasons) > 4 {
			t.Errorf("of %d queries, these were never refreshed by changes: %v", len(queries), reasons)
		}
	})
}

// TestBenchmarkQueriesAsSQLFiles changes the fact tables under the TPC queries that DuckDB supplies.
func TestBenchmarkQueriesAsSQLFiles(t *testing.T) {
	if os.Getenv("QUERN_TEST_LONG") == "" {
		t.Skip("it runs with QUERN_TEST_LONG=1")
	}
	for name, benchmark := range map[string]struct {
		generator string
		// changed has a number in each of the tables that change.
		changed map[string]string
		// shrink spares PostgreSQL the rows over which some queries take minutes.
		shrink []string
	}{
		"tpch": {"dbgen", map[string]string{"lineitem": "l_quantity", "orders": "o_totalprice", "partsupp": "ps_availqty"}, nil},
		"tpcds": {"dsdgen", map[string]string{
			"store_sales": "ss_quantity", "web_sales": "ws_quantity", "catalog_sales": "cs_quantity", "store_returns": "sr_return_amt",
			"web_returns": "wr_return_amt", "catalog_returns": "cr_return_amount", "inventory": "inv_quantity_on_hand", "customer": "c_birth_year",
		}, []string{
			"delete from date_dim where d_year not between 1998 and 2003", "delete from time_dim where t_time_sk not in (select ss_sold_time_sk from store_sales where ss_sold_time_sk > 0)",
			"delete from store_sales where ss_ticket_number % 5 > 0", "delete from catalog_sales where cs_order_number % 5 > 0",
			"delete from web_sales where ws_order_number % 5 > 0", "delete from inventory where inv_item_sk % 5 > 0",
		}},
	} {
		for _, engine := range []string{"duckdb", "postgres"} {
			t.Run(name+"/"+engine, func(t *testing.T) {
				p := runnertest.New(t, warehousetest.Named(t, engine))
				generated := p
				if engine != "duckdb" {
					generated = runnertest.New(t, warehousetest.Named(t, "duckdb"))
				}
				generated.Exec("call " + benchmark.generator + "(sf = 0.01)")
				if generated != p {
					generated.Exec(benchmark.shrink...)
				}
				queries, space := map[string]string{}, "datasets:\n"
				for _, row := range generated.Query("select query_nr, query from " + name + "_queries()").Rows {
					queries["q"+row[0].Text] = row[1].Text
				}
				if generated != p {
					copyTables(generated, p)
					dropRefused(p, queries)
				}
				for table := range benchmark.changed {
					p.Exec(fmt.Sprintf("create table src_%[1]s as select *, row_number() over () as src_id from %[1]s", table), "drop table "+table)
					target := "{}"
					if table == "lineitem" { // or PostgreSQL scans it for each row of a correlated subquery
						target = "{indexes: [l_partkey]}"
					}
					space += fmt.Sprintf("  %[1]s: {from: src_%[1]s, key: [src_id], target: %s}\n", table, target)
				}
				p.Write("spaces/s.yaml", space)
				reasons := followChanges(p, queries, 2, func(round int) {
					for table, number := range benchmark.changed {
						p.Exec(fmt.Sprintf("delete from src_%s where src_id %% 199 = %d", table, round),
							fmt.Sprintf("update src_%s set %[2]s = %[2]s + 1 where src_id %% 197 = %[3]d", table, number, 10*round))
					}
				})
				counts := map[string]int{"changes": len(queries) - len(reasons)}
				for _, reason := range reasons {
					counts[reason]++
				}
				for reason, count := range counts {
					t.Logf("%d: %s", count, reason)
				}
				if counts["changes"] < len(queries)*2/3 {
					t.Errorf("only %d of %d queries were refreshed by changes", counts["changes"], len(queries))
				}
			})
		}
	}
}

// copyTables gives one project's warehouse the tables of another's, with statistics. They belong to no dataset.
func copyTables(from, to *runnertest.Project) {
	space := "datasets:\n"
	for _, table := range from.Lines("show tables") {
		space += fmt.Sprintf("  %[1]s: {from: {table: %[1]s, connection: other}}\n", table)
	}
	to.Write("quern.yaml", fmt.Sprintf("connections: {other: %q}\n", from.URL))
	to.Write("spaces/s.yaml", space)
	to.Run()
	to.Exec("drop table quern_state", "analyze")
}

// dropRefused leaves out the queries that the warehouse does not accept, or whose result no table could hold.
func dropRefused(p *runnertest.Project, queries map[string]string) {
	w, c := p.Connect()
	defer w.Close()
	for _, name := range slices.Sorted(maps.Keys(queries)) {
		if _, err := c.Session.Exec(p.T.Context(), "create temporary view "+name+" as "+queries[name]); err != nil {
			p.T.Logf("%s is left out: %v", name, err)
			delete(queries, name)
		}
	}
}

func TestTiesInSQLAreNeverSettledInParts(t *testing.T) {
	p := runnertest.New(t, warehousetest.Named(t, "duckdb"))
	p.Exec("create table src (id int primary key, k int, v int)", "insert into src values (1, 1, 1), (2, 1, 2), (3, 2, 2)")
	p.Write("spaces/s.yaml", "datasets:\n  t: {from: src, key: [id]}\n")
	ranked := func(order string) string {
		return "(select *, row_number() over (partition by k order by " + order + ") as n from t) r"
	}
	reasons := followChanges(p, map[string]string{
		"alone":   "select k, v from " + ranked("v") + " where n = 1",
		"tied":    "select r.id, t.k from " + ranked("v") + " join t on t.id = r.v where n = 1",
		"settled": "select r.id, t.k from " + ranked("v, id") + " join t on t.id = r.v where n = 1",
	}, 2, func(round int) { p.Exec(fmt.Sprint("update src set v = ", 2+round, " where id = 1")) })
	if len(reasons) != 1 || !strings.Contains(reasons["tied"], "may have ties") {
		t.Errorf("got %v", reasons)
	}
}
