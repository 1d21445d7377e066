package ingest_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/runner/bucket/buckettest"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

// watcher stands between Quern and the store. It notes the transfers, and may spoil them.
type watcher struct {
	mutex     sync.Mutex
	transfers []string
	// before, if set, sees each transfer first, and reports whether it has answered.
	before func(http.ResponseWriter, *http.Request) bool
}

func watch(t *testing.T, endpoint string) *watcher {
	target, err := url.Parse(endpoint)
	if err != nil {
		t.Fatal(err)
	}
	w, proxy := &watcher{}, httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		if request.Method != http.MethodHead && !request.URL.Query().Has("list-type") {
			w.mutex.Lock()
			w.transfers = append(w.transfers, request.Method+" "+path.Base(request.URL.Path))
			before := w.before
			w.mutex.Unlock()
			if before != nil && before(reply, request) {
				return
			}
		}
		proxy.ServeHTTP(reply, request)
	}))
	t.Cleanup(server.Close)
	warehousetest.UseS3(t, server.URL)
	return w
}

func (w *watcher) intercept(before func(http.ResponseWriter, *http.Request) bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.before, w.transfers = before, nil
}

func (w *watcher) expect(t *testing.T, want ...string) {
	t.Helper()
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if slices.Sort(w.transfers); !slices.Equal(w.transfers, want) {
		t.Fatalf("the transfers were %q, want %q", w.transfers, want)
	}
	w.transfers = nil
}

func TestS3(t *testing.T) {
	lake := buckettest.New(t)
	for name, test := range map[string]func(*testing.T, *buckettest.Bucket, *watcher){
		"sync": testObjectSync, "widening": testObjectWidening, "append": testObjectAppend,
		"formats": testObjectFormats, "faults": testObjectFaults, "export": testObjectExport,
	} {
		t.Run(name, func(t *testing.T) { test(t, lake, watch(t, lake.Endpoint)) })
	}
}

func testObjectSync(t *testing.T, lake *buckettest.Bucket, w *watcher) {
	onEach(t, func(t *testing.T, p project) {
		in := p.Engine.Name + "/"
		lake.Put(in+"region=north/year=2024/a.csv", "id,amount\n1,9.10\n")
		lake.Put(in+"region=S%C3%B8r øst/year=2025/b.csv", "id,amount\n2,4.25\n")
		for _, other := range []string{"region=north/.hidden.csv", ".staging/c.csv", "notes.txt", "~$open.csv"} {
			lake.Put(in+other, "other\n1\n")
		}
		p.define(`{from: {file: "s3://lake/` + in + `**/*.csv?region=us-east-1", sync: files}, key: [id]}`)
		p.run()
		const query = "select id, amount, region, year + 1 from t"
		p.expect(query, "1|9.10|north|2025", "2|4.25|Sør øst|2026")
		w.expect(t, "GET a.csv", "GET b.csv")

		if outcome := p.run(); outcome.Status != catalog.Unchanged {
			t.Errorf("the second run is %s", outcome.Status)
		}
		w.expect(t)

		lake.Put(in+"region=north/year=2024/a.csv", "id,amount\n1,9\n")
		lake.Put(in+"region=west/year=2025/d.csv", "id,amount\n3,1\n")
		p.run()
		p.expect(query, "1|9.00|north|2025", "2|4.25|Sør øst|2026", "3|1.00|west|2026")
		w.expect(t, "GET a.csv", "GET d.csv")

		lake.Delete(in + "region=north/year=2024/a.csv")
		p.run()
		p.expect(query, "2|4.25|Sør øst|2026", "3|1.00|west|2026")
		w.expect(t)
	})
}

// A new object whose own values are narrower than its columns is still read alone.
func testObjectWidening(t *testing.T, lake *buckettest.Bucket, w *watcher) {
	p := onOne(t)
	lake.Put("months/m=09/a.csv", "id,code\n1,n/a\n")
	p.define(`{from: {file: "s3://lake/months/**/*.csv", sync: files}}`)
	p.run()
	lake.Put("months/m=10/b.csv", "id,code\n2,+5\n")
	p.run()
	p.expect("select id, code, m from t", "1|n/a|09", "2|+5|10")
	lake.Put("months/m=10/b.csv", "id,code\n2,x\n")
	p.run()
	p.expect("select id, code, m from t", "1|n/a|09", "2|x|10")
	w.expect(t, "GET a.csv", "GET b.csv", "GET b.csv")
}

func testObjectAppend(t *testing.T, lake *buckettest.Bucket, w *watcher) {
	p := onOne(t)
	lake.Put("log/day=1/a.jsonl", `{"n": 1}`+"\n")
	p.define(`{from: {file: "s3://lake/log/day=?/*.jsonl", sync: files}, target: {option: append}}`)
	p.run()
	lake.Put("log/day=1/a.jsonl", `{"n": 1}`+"\n"+`{"n": 2}`+"\n")
	p.run()
	// The same content under another day is other rows, and no rename.
	lake.Delete("log/day=1/a.jsonl")
	lake.Put("log/day=2/a.jsonl", `{"n": 1}`+"\n"+`{"n": 2}`+"\n")
	p.run()
	p.run()
	p.expect(`select "day", n from t`, "1|1", "1|2", "2|1", "2|2")
	w.expect(t, "GET a.jsonl", "GET a.jsonl", "GET a.jsonl")
}

func testObjectFormats(t *testing.T, _ *buckettest.Bucket, _ *watcher) {
	for _, ending := range []string{"csv", "json", "jsonl", "parquet", "xlsx"} {
		p := onOne(t)
		p.Write("a.csv", "id,name,paid,amount\n1,Åse,2025-03-04,9.25\n2,,,\n")
		p.define(`{from: {file: a.csv}, export: "s3://lake/formats/a [1].` + ending + `"}`)
		p.run()
		p.define(`{from: {file: "s3://lake/formats/a [1].` + ending + `"}, target: {table: back}}`)
		p.run()
		p.expect("select id + 1, name, paid, amount from back", "2|Åse|2025-03-04|9.25", "3|NULL|NULL|NULL")
	}
}

func testObjectFaults(t *testing.T, lake *buckettest.Bucket, w *watcher) {
	p := onOne(t)
	lake.Put("faults/a.csv", "id\n1\n")
	p.define(`{from: {file: "s3://lake/faults/*.csv"}}`)
	p.run()
	lake.Put("faults/a.csv", "id\n1\n2\n3\n")

	w.intercept(func(reply http.ResponseWriter, request *http.Request) bool {
		request.URL, _ = url.Parse(lake.Endpoint + request.RequestURI)
		request.RequestURI = ""
		whole, err := http.DefaultTransport.RoundTrip(request)
		if err != nil {
			return false
		}
		defer func() { _ = whole.Body.Close() }()
		reply.Header().Set("ETag", whole.Header.Get("ETag"))
		reply.Header().Set("Content-Length", whole.Header.Get("Content-Length"))
		_, _ = io.CopyN(reply, whole.Body, int64(len("id\n1\n2\n")))
		return true
	})
	p.fails("s3://lake/faults/a.csv: the download was cut short")
	w.intercept(func(http.ResponseWriter, *http.Request) bool { lake.Put("faults/a.csv", "id\n4\n"); return false })
	p.fails("replaced or deleted while it was being read")
	w.intercept(nil)

	lake.Put("faults/b.csv", "")
	p.fails("s3://lake/faults/b.csv: the file is empty")
	lake.Delete("faults/a.csv")
	lake.Delete("faults/b.csv")
	p.fails("no file matches s3://lake/faults/*.csv")
	for address, words := range map[string]string{
		"s3://lake/faults/a.csv": "no file matches", "s3://nowhere/*.csv": "NoSuchBucket", "s3://lake/faults/": "names no object",
		"s3://lake/a.csv?colour=red": `unknown setting "colour"`, "s3://lake/*.csv?credentials=none": "403", "s3://key:hush@lake/a.csv": "no keys",
	} {
		p.define(`{from: {file: "` + address + `"}}`)
		p.fails(words)
	}
	p.define(`{from: {file: "s3://lake/faults/*.csv"}}`)
	t.Setenv("AWS_SECRET_ACCESS_KEY", "a-wrong-secret")
	if message := p.fails("check the credentials"); strings.Contains(message, "a-wrong-secret") || strings.Contains(message, warehousetest.S3AccessKey) {
		t.Errorf("the message has a key: %s", message)
	}
	p.expect("select id from t", "1")
}

func testObjectExport(t *testing.T, lake *buckettest.Bucket, w *watcher) {
	p := onOne(t)
	p.Write("a.csv", "id\n1\n")
	p.define(`{from: {file: a.csv}, key: [id], order_by: [id], export: "s3://lake/out/t.csv"}`)
	holds := func(want string) {
		t.Helper()
		if got := lake.Get("out/t.csv"); got != want {
			t.Fatalf("the object holds %q, want %q", got, want)
		}
	}
	p.run()
	p.run()
	p.Must(os.RemoveAll(filepath.Join(p.Dir, ".quern"))) // as on another machine
	p.run()
	w.expect(t, "PUT t.csv")

	p.Write("a.csv", "id\n1\n2\n")
	w.intercept(func(reply http.ResponseWriter, _ *http.Request) bool {
		reply.WriteHeader(http.StatusForbidden)
		return true
	})
	p.fails("its rows are committed, but its export failed")
	p.expect("select id from t", "1", "2")
	holds("id\n1\n")
	w.intercept(nil)
	p.run()
	holds("id\n1\n2\n")

	lake.Put("out/t.csv", "someone else's")
	p.run()
	holds("id\n1\n2\n")
}
