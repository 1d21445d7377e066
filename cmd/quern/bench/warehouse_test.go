package bench

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/dialects/types"
)

// wholeWarehouse is an archive of testdata: sources, the spaces over them, and what each round changes.
type wholeWarehouse struct {
	*bench
	files map[string]string
	// rebuild has the statements that make every dataset again as peer_NAME, and tables the datasets' own names.
	rebuild, tables []string
}

// lines returns a file's statements, with a hole filled.
func (w *wholeWarehouse) lines(file, hole string, value any) []string {
	return strings.Split(strings.TrimSpace(strings.ReplaceAll(w.files[file], hole, fmt.Sprint(value))), "\n")
}

// fillSources makes the rows in a DuckDB file and copies them into tables that then belong to no dataset.
func (w *wholeWarehouse) fillSources() {
	if w.is("trino") && strings.Contains(w.files["generate.sql"], "dbgen") {
		w.fillFromCatalog()
		return
	}
	w.Write("quern.yaml", "connections: {made: \"duckdb:made.duckdb\"}\n")
	for _, statement := range w.lines("generate.sql", "{scale}", *scale) {
		w.quern("query", "--connection", "made", statement)
	}
	space := "datasets:\n"
	for _, create := range w.lines("sources.sql", "{scale}", *scale) {
		w.Exec(create)
		table := strings.Fields(create)[2]
		columns := types.ColumnNames(w.Query("SELECT * FROM " + table).Columns)
		space += fmt.Sprintf("  fill_%s: {from: {table: %[1]s, connection: made}, fields: [%s], target: {table: %[1]s, option: delete}}\n", table, strings.Join(columns, ", "))
	}
	w.Write("spaces/fill.yaml", space)
	w.quern("run", "fill")
	w.Write("spaces/fill.yaml", "datasets: {}\n")
	w.Exec("DROP TABLE quern_state")
}

// fillFromCatalog takes TPC-H's rows from Trino's own generator, whose columns have no prefix.
func (w *wholeWarehouse) fillFromCatalog() {
	for _, create := range w.lines("sources.sql", "{scale}", *scale) {
		w.Exec(create)
		table := strings.Fields(create)[2]
		columns := strings.Join(types.ColumnNames(w.Query("SELECT * FROM "+table).Columns), ", ")
		w.Exec(fmt.Sprintf(`INSERT INTO %s SELECT %s FROM tpch."sf%g".%[1]s`, table, regexp.MustCompile(`\b\w_`).ReplaceAllString(columns, ""), *scale))
	}
}

// define writes the spaces, and takes the baseline from each dataset's own SELECT.
func (w *wholeWarehouse) define(triggers bool) {
	for name, text := range w.files {
		if triggers {
			text = regexp.MustCompile(`\{table: \w+`).ReplaceAllString(text, "$0, sync: triggers")
		}
		if strings.HasPrefix(name, "spaces/") {
			w.Write(name, text)
		}
	}
	for id := range strings.FieldsSeq(w.files["datasets"]) {
		query := strings.TrimSuffix(w.quern("sql", id), ";\n")
		for _, earlier := range w.tables {
			query = regexp.MustCompile(`(FROM|JOIN) (\w+\.)*`+earlier+`\b( AS \w+)?`).ReplaceAllStringFunc(query, func(read string) string {
				words := strings.Fields(read)
				return fmt.Sprintf("%s peer_%s AS %s", words[0], earlier, path.Ext("." + words[len(words)-1])[1:])
			})
		}
		_, table, _ := strings.Cut(id, ".")
		w.tables, w.rebuild = append(w.tables, table), append(w.rebuild, "CREATE TABLE peer_"+table+" AS "+query)
	}
}

func (w *wholeWarehouse) drop(prefix string) {
	for _, table := range w.tables {
		w.Exec("DROP TABLE IF EXISTS " + prefix + table)
	}
}

// serve starts the API, and returns the function that runs every space through it.
func (w *wholeWarehouse) serve(b *testing.B) (run func()) {
	const key = "a key for the benchmark alone"
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	w.Must(err)
	w.Must(listener.Close())
	server := w.command("serve", "--listen", listener.Addr().String())
	server.Env = append(server.Env, "QUERN_ADMIN_KEY="+key)
	w.Must(server.Start())
	b.Cleanup(func() {
		_ = server.Process.Signal(os.Interrupt)
		_ = server.Wait() // the runs have shown whether it worked
	})
	call := func(method, path string) (run catalog.Run, err error) {
		request, _ := http.NewRequest(method, "http://"+listener.Addr().String()+path, nil) // the URL is well formed
		request.Header.Set("Authorization", "Bearer "+key)
		reply, err := http.DefaultClient.Do(request)
		if err != nil {
			return run, err
		}
		return run, errors.Join(json.NewDecoder(reply.Body).Decode(&run), reply.Body.Close())
	}
	for range 200 {
		if _, err := call(http.MethodGet, "/api/v1/project"); err == nil {
			break
		}
		time.Sleep(50 * time.Millisecond)
	}
	var spaces []string
	for id := range strings.FieldsSeq(w.files["datasets"]) {
		space, _, _ := strings.Cut(id, ".")
		spaces = slices.Compact(append(spaces, space))
	}
	return func() {
		for _, space := range spaces {
			if run, err := call(http.MethodPost, "/api/v1/spaces/"+space+"/runs?wait=true"); err != nil || run.Status != catalog.Succeeded {
				b.Fatalf("%s: %v, %+v", space, err, run)
			}
		}
	}
}

// race times refreshes against CREATE TABLE AS of every dataset, which is what other tools' table models send.
func (w *wholeWarehouse) race(b *testing.B) {
	run, rebuild, changes := func() { w.quern("run") }, func() { w.bare(w.rebuild...) }, 0
	change := func(int) {
		changes++
		w.drop("peer_")
		w.Exec(w.lines("change.sql", "{round}", changes)...)
	}
	check := func() {
		for _, table := range w.tables {
			w.sameRows(b, table, "peer_"+table)
		}
	}
	if w.is("trino") { // the side that goes first would pay for compiling the server's Java
		rebuild()
	}
	w.compare(b, "first_build", contest{before: func(int) { w.drop(""); w.drop("peer_") }, quern: run, baseline: rebuild})
	run()
	// The first refresh makes the helper tables and indexes that the later ones use.
	change(0)
	w.timed(b, "first_refresh", 1, func() { w.settle() }, "run")
	run()
	w.compare(b, "refresh", contest{before: change, quern: run, baseline: rebuild})
	w.compare(b, "idle", contest{before: func(int) { w.drop("peer_") }, quern: run, baseline: rebuild})
	if !w.is("duckdb") { // the server would hold the file that the baseline needs
		w.compare(b, "refresh_by_api", contest{before: change, quern: w.serve(b), baseline: rebuild})
	}
	w.drop("peer_")
	run()
	rebuild()
	check()
}

func BenchmarkWarehouse(b *testing.B) {
	for _, name := range []string{"orders", "tickets"} {
		archive, err := txtar.ParseFile("testdata/" + name + ".txtar")
		if err != nil {
			b.Fatal(err)
		}
		files := map[string]string{}
		for _, file := range archive.Files {
			files[file.Name] = string(file.Data)
		}
		for _, mode := range []string{"plain", "triggers"} {
			b.Run(name+"/"+mode, func(b *testing.B) {
				onEach(b, func(b *testing.B, p *bench) {
					if mode == "triggers" && p.is("duckdb", "trino") {
						b.Skip("this engine has no triggers")
					}
					w := &wholeWarehouse{bench: p, files: files}
					w.fillSources()
					w.define(mode == "triggers")
					w.race(b)
				})
			})
		}
	}
}
