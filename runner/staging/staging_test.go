package staging_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/execute"
	"github.com/quern-dev/quern/runner/runnertest"
	"github.com/quern-dev/quern/runner/staging"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

func TestMain(m *testing.M) { warehousetest.Main(m) }

// bed is an area on DuckDB, which runs the same standard SQL as the engines that need staging.
type bed struct {
	*runnertest.Project
	session execute.Session
	area    *staging.Area
}

func newBed(t *testing.T) *bed {
	b := &bed{Project: runnertest.New(t, warehousetest.Named(t, "duckdb"))}
	w, c := b.Connect()
	b.session = w.Session(c)
	c.Dialect.Publishing = &dialects.Publishing{Batch: 1, Snapshots: func(*dialects.Dialect, []types.TableName) string { return "SELECT 1 WHERE FALSE" }}
	return b
}

func (b *bed) begin(prefix string) {
	b.session.ForgetSchemas()
	b.area = staging.New(b.session, &staging.Catalog{}, prefix, execute.NoLog)
}

func (b *bed) exec(sql string) int64 {
	b.T.Helper()
	rows, err := b.session.Exec(b.T.Context(), plan.Statement{SQL: sql})
	if err != nil {
		b.T.Fatalf("%s\n%v", sql, err)
	}
	return rows
}

func (b *bed) stage(sql string) int64 {
	b.T.Helper()
	rows, err := b.area.Write(b.T.Context(), "", plan.Statement{SQL: sql, Into: []plan.Slot{plan.Deleted}})
	if err != nil {
		b.T.Fatalf("%s\n%v", sql, err)
	}
	return rows
}

func (b *bed) rows(sql string) string {
	b.T.Helper()
	result, err := b.session.Query(b.T.Context(), plan.Statement{SQL: sql})
	if err != nil {
		b.T.Fatalf("%s\n%v", sql, err)
	}
	var lines []string
	for _, row := range result.Rows {
		lines = append(lines, fmt.Sprint(row))
	}
	slices.Sort(lines)
	return strings.Join(lines, " ")
}

func (b *bed) staged(sql string) string {
	b.T.Helper()
	sql, err := b.area.Redirect(b.T.Context(), sql)
	b.Must(err)
	return b.rows(sql)
}

func TestQueriesReadTheStagedTable(t *testing.T) {
	b := newBed(t)
	b.exec("create table t as select 1 as n, date '2020-01-01' as t")
	b.begin("quern_stage_")
	b.stage("update t set n = 2")
	for _, query := range []string{
		"select n from t",
		"select t.n from main.t where t.n > 0",
		`select x.n from "t" x`,
		"select n from (select 1) as one, t limit 1",
		"select b.n from (t as a join t as b on a.n = b.n)",
		"select b.n from t as a join t as c on a.n is not distinct from c.n, t as b",
		"select (select n from t)",
		"select n from t where extract(year from t) = 2020 and t is not distinct from t order by n, t",
		"with t as (select 2 as n) select n from t",
		"with own (n) as (select n from main.t), t as (select n from own) select n from t",
		"select n from t where 'from t' = 'from ' || 't' -- from t",
		"select n from (table t)",
	} {
		if got, want := b.staged(query), b.rows("select 2"); got != want {
			t.Errorf("%s gave %s, want %s", query, got, want)
		}
	}
}

// Staged, any statements must count, read and publish as they do on a twin that takes them at once, and leave the table alone until then.
func TestStagingHasTheEffectOfTheStatements(t *testing.T) {
	b := newBed(t)
	for seed := range 40 {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		table, twin := fmt.Sprint("staged_", seed), fmt.Sprint("twin_", seed)
		for _, name := range []string{table, twin} {
			b.exec("create table " + name + " as select * from (values (1, 'a'), (2, 'b'), (3, null), (null, 'd'), (5, 'e'), (5, 'e')) as v (id, kind)")
		}
		before := b.rows("select * from " + table)
		b.begin(fmt.Sprintf("quern_stage_%d_", seed))
		var sent []string
		for i := range 1 + random.IntN(4) {
			n, work := random.IntN(6), fmt.Sprintf("quern_tmp_%d_%d", seed, i)
			changes := fmt.Sprintf("create table %s as select * from (values ('update', %d, 'u'), ('delete', %d, null), ('insert', %d, 'i'), ('update', null, 'n')) as v (action, id, kind)", work, n, n+1, 10*(i+1))
			b.exec(changes)
			b.stage(changes)
			on := []string{"target.id is not distinct from changes.id", "coalesce(target.id, -1) = coalesce(changes.id, -1)"}[seed%2]
			merge := "merge into {} as target using " + work + " as changes on " + on + " " +
				"when matched and changes.action = 'update' then update set kind = case when target.kind is null then 'none' else target.kind || changes.kind end " +
				"when matched and changes.action = 'delete' then delete when not matched and changes.action = 'insert' then insert (id, kind) values (changes.id, changes.kind)"
			forms := []string{
				merge, merge,
				fmt.Sprintf("insert into {} (kind, id) select 'new', %d", n),
				"insert into {} (id) select id + 1 from {} where id < 3",
				fmt.Sprintf("delete from {} where id > %d", n),
				"delete from {} where kind = 'new' or kind = 'a'",
				"delete from {}",
				fmt.Sprintf("update {} set kind = 'set' where id = %d", n),
				fmt.Sprintf("alter table {} add column extra_%d bigint", i),
			}
			form := forms[random.IntN(len(forms))]
			sent = append(sent, form)
			got, want := b.stage(strings.ReplaceAll(form, "{}", table)), b.exec(strings.ReplaceAll(form, "{}", twin))
			b.stage("delete from " + work) // a merge that has been put off must not notice
			if got != want && form != merge {
				t.Errorf("seed %d: the last of %q counted %d rows, want %d", seed, sent, got, want)
			}
			if got, want := b.staged("select * from "+table), b.rows("select * from "+twin); got != want {
				t.Fatalf("seed %d: after %q a query gave\n%s, want\n%s", seed, sent, got, want)
			}
		}
		if got := b.rows("select * from " + table); got != before {
			t.Fatalf("seed %d: %q changed the stored table", seed, sent)
		}
		writes := 0
		for _, step := range b.area.Steps() {
			b.exec(step.SQL)
			if step.Rows != nil {
				writes++
			}
		}
		if got, want := b.rows("select * from "+table), b.rows("select * from "+twin); got != want || writes > 1 {
			t.Fatalf("seed %d: %q were published in %d statements as\n%s, want\n%s", seed, sent, writes, got, want)
		}
	}
}
