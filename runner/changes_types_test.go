package runner_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/quern-dev/quern/runner"
	"github.com/quern-dev/quern/runner/runnertest"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

// keyTypes are types to group and join by, with values that are equal though written differently, or that differ only just.
var keyTypes = []struct {
	products, name string
	values         []string
	// quick marks those that a short test tries.
	quick bool
}{
	{"", "varchar(9)", []string{"'a'", "'A'", "'a '", "'á'", "'b'", "''"}, true},
	{"", "char(3)", []string{"'a'", "'a '", "'A'", "'b'", "''"}, false},
	{"", "float", []string{"0.1", "0", "-0.0", "1e30", "16777217"}, false},
	{"", "double precision", []string{"0.1", "0.30000000000000004", "0.3", "1e300"}, false},
	{"", "decimal(20,10)", []string{"1", "1.0000000001", "-1"}, true},
	{"", "boolean", []string{"true", "false"}, false},
	{"", "date", []string{"'2024-02-29'", "'1969-12-31'", "'9999-12-31'"}, false},
	{"", "timestamp", []string{"'2024-01-01 00:00:00.000001'", "'2024-01-01 00:00:00'", "'1999-12-31 23:59:59.999999'"}, false},
	{"postgres mysql mariadb", "time(6)", []string{"'00:00:00.000001'", "'00:00:00'", "'23:59:59.5'"}, false},
	{"postgres duckdb", "timestamptz", []string{"'2024-01-01 01:00:00+01'", "'2024-01-01 00:00:00+00'", "'infinity'"}, false},
	{"postgres duckdb", "uuid", []string{"'00000000-0000-0000-0000-000000000001'", "'ffffffff-0000-0000-0000-000000000000'"}, false},
	{"duckdb", "timestamp_ns", []string{"'2024-01-01 00:00:00.000000001'", "'2024-01-01 00:00:00.000000789'", "'2024-01-01 00:00:00'"}, true},
	{"postgres", "numeric", []string{"1.5", "1.50", "'NaN'", "1e-30", "1e45"}, false},
	{"postgres", "citext", []string{"'a'", "'A'", "'b'", "'B'"}, true},
	{"postgres", "text collate folded", []string{"'a'", "'A'", "'b'", "'B'"}, false},
	{"duckdb", "text collate nocase", []string{"'a'", "'A'", "'b'", "'B'"}, false},
	{"mysql mariadb", "varchar(9) collate utf8mb4_bin", []string{"'a'", "'A'", "'a '", "'b'"}, false},
	{"mysql mariadb", "varchar(9) character set latin1", []string{"'a'", "'A'", "'é'", "'b'"}, false},
	{"mysql mariadb", "text", []string{"'a'", "'A'", "concat(repeat('x', 1000), 'a')", "concat(repeat('x', 1000), 'b')"}, false},
	{"mysql mariadb", "varbinary(4)", []string{"x'e9'", "x'e900'", "x''"}, false},
	{"mysql mariadb", "enum('z', 'a', 'm')", []string{"'z'", "'a'", "'m'"}, false},
	{"mysql mariadb", "bigint unsigned", []string{"0", "18446744073709551615", "18446744073709551614"}, false},
}

// Each of keyedShapes reads FROM. In them, either of two equal values may stand for both, so their k is not compared.
var keyedShapes = map[string]string{
	"sums":    "from: {FROM}, steps: [{aggregate: {by: [k], fields: {n: sum(n)}}}], key: [k]",
	"tops":    "from: {FROM}, steps: [{aggregate: {by: [k], fields: {n: max(n)}}}]",
	"kinds":   "from: {FROM}, steps: [{aggregate: {by: [n], fields: {kinds: count(distinct k)}}}], key: [n]",
	"ranks":   `from: {FROM}, fields: [id, {n: "sum(n) over (partition by k)"}], key: [id]`,
	"pairs":   "from: {FROM, as: a}, join: [{left: {FROM}, as: b, on: a.k = b.k and b.n > 4}], fields: [a.id, b.n]",
	"loners":  "from: {FROM, as: a}, join: [{anti: {FROM}, as: b, on: a.k = b.k and b.n > 6}], fields: [a.id], key: [id]",
	"keyless": "from: {FROM}, fields: [k, {kept: k}, n]",
}

func TestChangesAreFollowedByKeysOfEveryType(t *testing.T) {
	warehousetest.Each(t, func(t *testing.T, engine warehousetest.Engine) {
		t.Parallel()
		for _, key := range keyTypes {
			if key.products != "" && !strings.Contains(key.products, engine.Product) || !thorough && !key.quick {
				continue
			}
			t.Run(key.name, func(t *testing.T) { keyTypeTrial(runnertest.New(t, engine), key.name, append(key.values, "null")) })
		}
	})
}

// keyTypeTrial reads a source both directly and through a dataset, and holds each reader to a twin that is refreshed in full.
func keyTypeTrial(p *runnertest.Project, keyType string, values []string) {
	session, random := p.Engine.Open(p.T, p.URL), rand.New(rand.NewPCG(16, 0))
	froms := map[string]string{"staged": "dataset: s.base"}
	if p.Engine.Product != "duckdb" {
		froms["direct"] = "table: src, sync: triggers"
	}
	if p.Engine.Product == "postgres" {
		p.Exec("create extension citext", "create collation folded (provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
	}
	space, twins := "datasets:\n  base: {from: src, key: [id]}\n", "datasets:\n"
	var names []string
	for shape, body := range keyedShapes {
		for way, from := range froms {
			name, definition := shape+"_"+way, strings.ReplaceAll(body, "FROM", from)
			names, space = append(names, name), space+fmt.Sprintf("  %s: {%s}\n", name, definition)
			twins += fmt.Sprintf("  %s_twin: {%s}\n", name, strings.ReplaceAll(definition, syncByTriggers, ""))
		}
	}
	p.Write("spaces/s.yaml", space)
	p.Write("spaces/twins.yaml", twins)
	rowsOf := func(table string) (lines []string) {
		result := warehousetest.Query(p.T, session, "select * from "+table)
		for _, row := range result.Rows {
			if result.Columns[0].Name == "k" {
				row = row[1:]
			}
			lines = append(lines, fmt.Sprint(row))
		}
		return slices.Sorted(slices.Values(lines))
	}

	statements := []string{"create table src (id int primary key, k " + keyType + ", n int)"}
	for id := range 12 {
		statements = append(statements, fmt.Sprintf("insert into src values (%d, %s, %d)", id, values[id%len(values)], id%9))
	}
	for round := range 5 {
		p.Exec(statements...)
		_, err := p.Try(p.T.Context(), runner.Request{Names: []string{"s"}, PreferChanges: true})
		p.Must(err)
		if round > 1 { // by now the readers keep all that they need
			_, err = p.Try(p.T.Context(), runner.Request{Names: []string{"twins"}, FullRefresh: true})
			p.Must(err)
			for _, name := range names {
				if got, want := rowsOf(name), rowsOf(name+"_twin"); !slices.Equal(got, want) {
					p.T.Errorf("round %d, %s after %q\ngot  %s\nwant %s", round, name, statements, got, want)
				}
			}
		}
		if p.T.Failed() {
			return
		}
		statements = []string{
			fmt.Sprintf("update src set k = %s where id = %d", pickFrom(random, values...), random.IntN(12)),
			fmt.Sprintf("update src set n = (n + 5) %% 9 where id = %d", round),
		}
	}
}
