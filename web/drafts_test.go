package web

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/quern-dev/quern/web/designer"
	"github.com/quern-dev/quern/web/live"
)

func TestAnInvalidEditHoldsBackOnlyItsOwnFile(t *testing.T) {
	s := newSite(t, "").start()
	s.write("spaces/sales.yaml", "datasets: [")
	s.write("spaces/fresh.yaml", "schedule: often")
	s.edit("spaces/codes.yaml", "cast(code as integer)", "quantity")
	s.edit("quern.yaml", `"${ACME_KEY}"`, "a-new-key-for-acme")
	s.runWell("sales", "reports", "codes")
	s.get("/api/v1/project").has(`"file":"spaces/sales.yaml"`, `"file":"spaces/fresh.yaml"`)
	s.expect(401, "GET "+contacts, "", as(acmeKey)...)
	s.get(contacts, as("a-new-key-for-acme")...)

	s.write("spaces/sales.yaml", "datasets: {people: {from: customers}}")
	s.must(os.Remove(filepath.Join(s.dir, "spaces/fresh.yaml")))
	s.await("/api/v1/project", `"mistakes":[]`)
	s.get("/api/v1/spaces").lacks("order_lines", "fresh")
}

func TestAnEditComesIntoForceWhenItsTableDoes(t *testing.T) {
	s := newSite(t, "").start()
	s.write("spaces/codes.yaml", "datasets: {later: {from: arrivals}}")
	s.await("/api/v1/project", "arrivals")
	s.get("/api/v1/spaces/codes").has("numbers")
	s.sql("create table arrivals (id integer)")
	s.expect(200, "POST /api/v1/spaces/codes/runs?wait=true", "").has(`"name":"later","status":"succeeded"`)
}

func TestSavingAFile(t *testing.T) {
	const path = "/api/v1/spaces/codes/file"
	s := newSite(t, "")
	s.write("spaces/codes.yaml", "\uFEFF"+strings.ReplaceAll(s.read("spaces/codes.yaml"), "\n", "\r\n"))
	s.must(os.Chmod(filepath.Join(s.dir, "spaces/codes.yaml"), 0o600))
	before := s.read("spaces/codes.yaml")
	file := parse[spaceFile](s.start().get(path).lacks(`\r`))

	s.expect(422, "PUT "+path, asJSON(fileChange{new("datasets: {a: {form: t}}"), file.Revision})).has(`"line":1`)
	s.expect(409, "PUT "+path, asJSON(fileChange{Text: &file.Text}))
	s.expect(200, "PUT "+path, asJSON(fileChange{new(file.Text + "# done\n"), file.Revision}))
	s.expect(409, "PUT "+path, asJSON(fileChange{&file.Text, file.Revision}))
	info, err := os.Stat(filepath.Join(s.dir, "spaces/codes.yaml"))
	s.must(err)
	if got := s.read("spaces/codes.yaml"); got != before+"# done\r\n" || info.Mode().Perm() != 0o600 {
		t.Errorf("saved %q with mode %v", got, info.Mode())
	}
}

func TestPreviewingADraft(t *testing.T) {
	s := newSite(t, "").start()
	try := func(question draftQuestion) reply {
		question.Dataset = "d"
		return s.expect(200, "POST /api/v1/spaces/new/draft/preview", asJSON(question))
	}
	const text = "datasets:\n  d:\n    from: orders\n    fields: [id, quantity]\n    steps: [{filter: quantity > 2}, {set: {id: id * 100}}]\n    order_by: [id]\n"
	try(draftQuestion{Text: text}).has(`"mistakes":[]`, `"rows":[["300","10"],["400","3"]]`, `"name":"customer_id"`, "quantity \\u003e 2")
	try(draftQuestion{Text: text, Step: new(1), Sample: "id,quantity\n7,1\n8,5\n"}).has(`"rows":[["8","5"]]`)
	try(draftQuestion{Text: text, Sample: `[{"id": 9, "quantity": 5}]`}).has(`"rows":[["900","5"]]`)
	try(draftQuestion{Text: strings.Replace(text, "quantity]", "quantty]", 1)}).has(`"line":4,"column":18`, `"name":"customer_id"`)
	try(draftQuestion{Text: text + "    key: [idd]\n"}).has(`"line":7`, `"rows":[["300"`)
	try(draftQuestion{Text: "datasets: {d: {from: sales.order_lines, fields: [net], order_by: [net]}}"}).has(`"mistakes":[]`, `"rows":[["19.00"]`)
	s.get("/api/v1/connections/warehouse/tables").has(`{"tables":["customers","orders"]}`)

	var calls atomic.Int64
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		_, _ = w.Write([]byte(`[{"id": 5}]`))
	}))
	defer api.Close()
	remote := draftQuestion{Text: "datasets: {d: {from: {url: '" + api.URL + "'}}}"}
	try(remote).has(`"needs_fetch":true`)
	if calls.Load() != 0 {
		t.Error("a URL was called as it was typed")
	}
	remote.Fetch = true
	try(remote).has(`"rows":[["5"]]`)
}

func TestEditsInASpacesFolder(t *testing.T) {
	s := newSite(t, "").start()
	s.must(os.MkdirAll(filepath.Join(s.dir, "spaces/codes/marts"), 0o755))
	s.write("spaces/codes/marts/one.sql", "select 1 as n")
	s.await("/api/v1/spaces/codes", `"file":"spaces/codes/marts/one.sql"`)

	s.write("spaces/codes/marts/two.sql", "select 2 as n")
	s.write("spaces/codes/marts/wrong.sql", "select * from nowhere")
	s.write("spaces/codes/marts/one.sql", "/*--- kye: n ---*/ select 1 as n")
	s.await("/api/v1/project", "wrong.sql")
	s.await("/api/v1/project", "kye")
	s.get("/api/v1/spaces/codes").has(`"one"`, `"two"`).lacks("wrong")

	s.must(os.RemoveAll(filepath.Join(s.dir, "spaces/codes")))
	s.await("/api/v1/project", `"mistakes":[]`)
	s.get("/api/v1/spaces/codes").lacks(".sql")
}

func TestWhatASaveMayBreak(t *testing.T) {
	s := newSite(t, "")
	s.write("spaces/gone.yaml", "datasets: {lost: {from: nowhere}}\n")
	s.start()
	save := func(status int, space, path, text string, force bool) reply {
		s.Helper()
		change, before := live.Change{Path: path, Text: text}, s.get("/api/v1/spaces/"+space+"/files")
		for _, file := range parse[fileList](before).Files {
			if file.Path == path {
				change.Revision = file.Revision
			}
		}
		answer := s.expect(status, "PUT /api/v1/spaces/"+space+"/files", asJSON(fileChanges{[]live.Change{change}, force}))
		if written := s.get("/api/v1/spaces/"+space+"/files").body != before.body; written != (status == http.StatusOK) {
			s.Fatalf("a reply of %d, and written is %v", status, written)
		}
		return answer
	}
	const broken = "datasets: {d: {from: orders, fields: [{n: 'round(price * , 2)'}]}}"
	save(422, "codes", "spaces/codes.yaml", broken, true).has("unexpected")
	save(422, "fresh", "spaces/fresh.yaml", broken, true)
	save(422, "codes", "spaces/codes/q.sql", "select nothing from orders", true).has("spaces/codes/q.sql")
	save(424, "codes", "spaces/codes/twin.yaml", "datasets: {twin: {from: orders, target: people}}", false).has("spaces/sales.yaml")
	save(200, "codes", "spaces/codes/q.sql", "select id from numbers", false)
	save(422, "codes", "spaces/codes.yaml", "datasets: {}", true).has("spaces/codes/q.sql")

	// A space that does not work can be mended bit by bit, and stops no other from being saved.
	save(200, "gone", "spaces/gone.yaml", "# moved down\n"+s.read("spaces/gone.yaml"), false)
	save(424, "gone", "spaces/gone/more.yaml", broken, false).has("unexpected").lacks("nowhere")
	save(200, "gone", "spaces/gone/more.yaml", broken, true)
	save(422, "gone", "spaces/gone/more.yaml", "datasets: [", true)

	for _, path := range []string{"quern.yaml", "spaces/sales.yaml", "spaces/codes/../../x.sql", "spaces/codes/.hidden.sql", "spaces/codes/notes.txt"} {
		save(400, "codes", path, "", true)
		s.expect(404, "GET /api/v1/spaces/codes/file?path="+path, "")
	}
	save(400, "fresh", "spaces/fresh/q.sql", "select 1 as n", false).has("spaces/fresh.yaml")
}

func TestASaveThatCannotBeChecked(t *testing.T) {
	s := newSite(t, "")
	s.write("other.duckdb", "this is no database")
	s.write("quern.yaml", s.read("quern.yaml")+"connections: {other: 'duckdb:other.duckdb'}\n")
	changes := fileChanges{Files: []live.Change{{Path: "spaces/far.yaml", Text: "connection: other\ndatasets: {d: {from: t}}"}}}
	s.start().expect(424, "PUT /api/v1/spaces/far/files", asJSON(changes)).has("cannot be checked")
	changes.Force = true
	s.expect(200, "PUT /api/v1/spaces/far/files", asJSON(changes))
	s.expect(200, "PUT /api/v1/spaces/near/file", `{"text": "datasets: {near: {from: orders}}"}`)
}

func TestTheColumnsOfADraftCallNoNewURL(t *testing.T) {
	api := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a URL was called as it was typed") }))
	defer api.Close()
	s := newSite(t, "").start()
	columns := func(text string) reply {
		from := &designer.Node{Kind: designer.Text, Key: "from", Text: "d"}
		question := columnsQuestion{map[string]string{"spaces/new.yaml": text}, &designer.Node{Kind: designer.Map, Items: []*designer.Node{from}}}
		return s.expect(200, "POST /api/v1/spaces/new/draft/columns", asJSON(question))
	}
	columns("datasets: {d: {from: orders, fields: [code]}, unfinished: {}}").has(`[{"name":"code"`)
	columns("datasets: {d: {from: {url: '" + api.URL + "'}}}").has(`"columns":[]`)
}
