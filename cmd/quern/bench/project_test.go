package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// chain writes datasets that each read the one before, fifty to a space if split is set.
func (p *bench) chain(count int, split bool) {
	spaces := map[string]string{}
	previous := "seed"
	for i := range count {
		space := "s"
		if split {
			space = fmt.Sprintf("s%03d", i/50)
		}
		if spaces[space] == "" {
			spaces[space] = "datasets:\n"
		}
		spaces[space] += fmt.Sprintf("  t%d:\n    from: %s\n    where: id > 0\n    fields: [id, name, {amount: amount + 1}]\n", i, previous)
		previous = fmt.Sprintf("%s.t%d", space, i)
	}
	p.Must(os.RemoveAll(filepath.Join(p.Dir, "spaces")))
	for space, text := range spaces {
		p.Write("spaces/"+space+".yaml", text)
	}
}

func (p *bench) seed() {
	p.Exec("CREATE TABLE seed (id bigint, name varchar(20), amount bigint)", "INSERT INTO seed VALUES (1, 'a', 1), (2, 'b', 2), (3, 'c', 3)")
}

// BenchmarkTinyDatasets sets Quern's own cost, with its log and its state, against psql's.
func BenchmarkTinyDatasets(b *testing.B) {
	const count = 200
	onEach(b, func(b *testing.B, p *bench) {
		if _, err := exec.LookPath("psql"); err != nil || !p.is("postgres") {
			b.Skip("the baseline is psql on PostgreSQL")
		}
		p.seed()
		p.chain(count, false)
		script, previous := "", "seed"
		var tables []string
		for i := range count {
			script += fmt.Sprintf("CREATE TABLE b%d AS SELECT id, name, amount + 1 AS amount FROM %s WHERE id > 0;\n", i, previous)
			previous, tables = fmt.Sprint("b", i), append(tables, fmt.Sprintf("t%d, b%[1]d", i))
		}
		p.Write("baseline.sql", script)
		p.compare(b, "200_chained", contest{
			func(int) { p.Exec("DROP TABLE IF EXISTS " + strings.Join(tables, ", ")) },
			func() { p.quern("run") },
			func() { p.Must(exec.Command("psql", "-Xq1f", filepath.Join(p.Dir, "baseline.sql"), p.URL).Run()) },
			[2]string{"t199", "b199"},
		})
	})
}

// BenchmarkLargeProject times the commands that compile and run nothing, before and after the tables exist.
func BenchmarkLargeProject(b *testing.B) {
	onEach(b, func(b *testing.B, p *bench) {
		p.seed()
		timed := func(name string, args ...string) { p.timed(b, name, *rounds, func() {}, args...) }
		p.chain(10000, true)
		timed("check_10000", "check")
		p.chain(1000, true)
		timed("check_1000", "check")
		timed("sql_1000", "sql", "s010.t500")
		p.quern("run")
		timed("check_1000_built", "check")
		timed("sql_1000_built", "sql", "s010.t500")
	})
}

// BenchmarkCommands times the commands that move a table's rows in and out.
func BenchmarkCommands(b *testing.B) {
	onEach(b, func(b *testing.B, p *bench) {
		p.generate()
		lines := shapes()[0]
		p.makeSource(lines)
		p.Write("spaces/mart.yaml", lines.dataset(false, "key: ["+lines.key+"]"))
		p.quern("run", "mart")
		p.timed(b, "preview", *rounds, func() {}, "preview", "mart.ours")
		p.timed(b, "export_parquet", *rounds, func() {}, "export", "mart.ours", "lines.parquet")
		p.timed(b, "export_csv", *rounds, func() {}, "export", "mart.ours", "lines.csv")
		p.quern("export", "mart.ours", "lines.csv")
		p.Write("spaces/files.yaml", "datasets: {from_file: {from: {file: lines.csv}, key: ["+lines.key+"]}}\n")
		p.timed(b, "load_csv", *rounds, func() { p.Exec("DROP TABLE IF EXISTS from_file", "DROP TABLE IF EXISTS quern_src_files__from_file") }, "run", "files")
		p.timed(b, "reload_same_csv", *rounds, func() {}, "run", "files")
	})
}
