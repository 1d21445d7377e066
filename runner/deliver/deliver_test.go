package deliver_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quern-dev/quern/runner"
	"github.com/quern-dev/quern/runner/runnertest"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

func TestMain(m *testing.M) { warehousetest.Main(m) }

// exported watches one of a project's files.
type exported struct {
	*runnertest.Project
	path string
	last os.FileInfo
}

// holds checks the file's content, and whether it has been replaced since the last look.
func (e *exported) holds(want string, replaced bool) {
	e.T.Helper()
	path := filepath.Join(e.Dir, e.path)
	content, err := os.ReadFile(path)
	e.Must(err)
	info, err := os.Stat(path)
	e.Must(err)
	same := e.last != nil && os.SameFile(info, e.last) && info.ModTime().Equal(e.last.ModTime())
	if want != "" && string(content) != want || same == replaced {
		e.T.Fatalf("%s holds %q, and replaced is %v; want %q and %v", e.path, content, !same, want, replaced)
	}
	e.last = info
}

func (e *exported) fails(request runner.Request, words string) {
	e.T.Helper()
	if _, err := e.Try(e.T.Context(), request); err == nil || !strings.Contains(err.Error(), words) {
		e.T.Fatalf("the run gives %v, want an error with %q", err, words)
	}
}

func TestExportFollowsTheCommit(t *testing.T) {
	for _, engine := range warehousetest.Engines(t) {
		t.Run(engine.Name, func(t *testing.T) {
			t.Parallel()
			e := &exported{Project: runnertest.New(t, engine), path: "out/t.csv"}
			e.Exec("create table src (id integer, n integer)", "insert into src values (1, 10)")
			e.Write("spaces/s.yaml", `datasets:
  t: {from: src, key: [id], order_by: [id], export: out/t.csv}
  later: {from: t, checks: [{assert: n < 100}]}
  v: {from: src, order_by: [id], target: {option: view}, export: out/v.jsonl}
`)
			e.Write("spaces/next.yaml", "datasets: {total: {from: s.t, fields: [n]}}\n")
			view := &exported{Project: e.Project, path: "out/v.jsonl"}
			_, err := e.Try(t.Context(), runner.Request{DryRun: true})
			e.Must(err)
			if _, err := os.Stat(filepath.Join(e.Dir, "out")); err == nil {
				t.Fatal("a dry run has exported")
			}
			e.Run()
			e.holds("id,n\n1,10\n", true)
			view.holds(`{"id":1,"n":10}`+"\n", true)
			e.Run()
			e.holds("id,n\n1,10\n", false)
			view.holds("", false)

			e.Exec("update src set n = 100")
			e.fails(runner.Request{}, "later")
			e.holds("id,n\n1,10\n", false)

			// The export fails after the commit, which stands, and which the next space may read.
			e.Exec("update src set n = 11")
			out := filepath.Join(e.Dir, "out")
			e.Must(os.Rename(out, out+".away"))
			e.Write("out", "a file in the folder's place")
			e.fails(runner.Request{}, "its export failed")
			if got := e.Lines("select n from total"); got[0] != "11" {
				t.Fatalf("the next space has %v", got)
			}
			e.Must(os.Remove(out))
			e.Must(os.Rename(out+".away", out))
			e.Run()
			e.holds("id,n\n1,11\n", true)
			view.holds(`{"id":1,"n":11}`+"\n", true)

			e.Write(e.path, "edited")
			e.Run()
			e.holds("id,n\n1,11\n", true)
			e.Must(os.Remove(filepath.Join(e.Dir, e.path)))
			e.Run()
			e.holds("id,n\n1,11\n", true)
		})
	}
}

func TestTheSameRowsLeaveEveryFormatAlone(t *testing.T) {
	p := runnertest.New(t, warehousetest.Engines(t)[0])
	p.Write("a.csv", "id,day,note\n1,2025-03-04,x\n")
	for _, ending := range []string{".json", ".parquet", ".xlsx"} {
		e := &exported{Project: p, path: "t" + ending}
		p.Write("spaces/s.yaml", "datasets: {t: {from: {file: a.csv}, export: "+e.path+"}}\n")
		p.Run()
		e.holds("", true)
		_, err := p.Try(t.Context(), runner.Request{FullRefresh: true})
		p.Must(err)
		e.holds("", false)
	}
}

func TestAPrefixKeepsAnEnvironmentsExportApart(t *testing.T) {
	warehousetest.Each(t, func(t *testing.T, engine warehousetest.Engine) {
		p := runnertest.New(t, engine)
		p.Write("spaces/s.yaml", "datasets: {totals: {from: {file: in.csv}, export: out/totals.csv}}\n")
		p.Write("in.csv", "n\n1\n")
		p.Run()
		p.Write("quern.yaml", "schema_prefix: dev_\n")
		p.Write("in.csv", "n\n2\n")
		p.Run()
		for name, want := range map[string]string{"totals.csv": "1", "dev_totals.csv": "2"} {
			content, err := os.ReadFile(filepath.Join(p.Dir, "out", name))
			if got := strings.Join(strings.Fields(string(content)), " "); err != nil || got != "n "+want {
				t.Errorf("%s holds %q: %v", name, got, err)
			}
		}
	})
}
