package web

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/tools/txtar"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner"
	"github.com/quern-dev/quern/runner/engines"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
	"github.com/quern-dev/quern/web/live"
)

func TestMain(m *testing.M) {
	status := warehousetest.Run(m)
	if chromium.stop != nil {
		chromium.stop()
	}
	os.Exit(status)
}

const (
	adminKey = "the-admin-key-of-the-tests"
	acmeKey  = "the-key-of-acme"
)

// site is a server on loopback, over a copy of a project.
type site struct {
	testing.TB
	dir, url  string
	config    Config
	variables map[string]string
	client    *http.Client
	// stop ends the server and waits for it.
	stop func()
}

// newSite writes testdata/shop.txtar, runs its setup.sql on a warehouse (DuckDB if the URL is empty), and does not start yet.
func newSite(t testing.TB, warehouseURL string) *site {
	s := emptySite(t, warehouseURL)
	archive, err := txtar.ParseFile("testdata/shop.txtar")
	s.must(err)
	for _, file := range archive.Files {
		s.write(file.Name, string(file.Data))
	}
	s.sql(strings.Split(strings.TrimSuffix(s.read("setup.sql"), ";\n"), ";\n")...)
	return s
}

func emptySite(t testing.TB, warehouseURL string) *site {
	s := &site{
		TB: t, dir: filepath.Join(t.TempDir(), "shop"), client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 100}},
		variables: map[string]string{"QUERN_WAREHOUSE": warehouseURL, "ACME_KEY": acmeKey},
	}
	s.write("quern.yaml", "")
	s.config = Config{Config: live.Config{
		Dir: s.dir, Engines: engines.All, AdminKey: adminKey, Log: slog.New(slog.DiscardHandler),
		Options: spec.Options{LookupEnv: func(name string) (string, bool) {
			value, found := s.variables[name]
			return value, found
		}},
	}}
	return s
}

func (s *site) start() *site {
	s.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	s.Cleanup(cancel)
	server, err := New(ctx, s.config)
	s.must(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	s.url = "http://" + listener.Addr().String()
	served := make(chan error)
	go func() { served <- server.Serve(ctx, listener) }()
	s.stop = sync.OnceFunc(func() {
		s.client.CloseIdleConnections()
		cancel()
		s.must(<-served)
	})
	s.Cleanup(s.stop)
	return s
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) write(name, text string) {
	path := filepath.Join(s.dir, name)
	s.must(os.MkdirAll(filepath.Dir(path), 0o777))
	s.must(os.WriteFile(path, []byte(text), 0o666))
}

func (s *site) read(name string) string {
	content, err := os.ReadFile(filepath.Join(s.dir, name))
	s.must(err)
	return string(content)
}

func (s *site) edit(name, old, new string) {
	s.Helper()
	s.contains(s.read(name), old)
	s.write(name, strings.Replace(s.read(name), old, new, 1))
}

// commandLine lends a runner of its own, as quern's other commands have.
func (s *site) commandLine(use func(*runner.Runner)) {
	project, mistakes := spec.Load(s.dir, s.config.Options)
	r := runner.New(project, mistakes, engines.All)
	use(r)
	s.must(r.Close())
}

func (s *site) sql(statements ...string) {
	s.commandLine(func(r *runner.Runner) {
		for _, statement := range statements {
			s.must(r.Query(s.Context(), "", statement, func([]types.Column, types.Stream) error { return nil }))
		}
	})
}

type reply struct {
	*site
	status int
	header http.Header
	body   string
}

// send makes a call such as "GET /healthz" with the admin key. headers are names and values, which may replace it.
func (s *site) send(call, body string, headers ...string) (reply, error) {
	method, path, _ := strings.Cut(call, " ")
	request, err := http.NewRequest(method, s.url+path, strings.NewReader(body))
	if err != nil {
		return reply{}, err
	}
	request.Header.Set("Authorization", "Bearer "+adminKey)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := s.client.Do(request)
	if err != nil {
		return reply{}, err
	}
	content, err := io.ReadAll(response.Body)
	if err == nil {
		err = response.Body.Close()
	}
	return reply{s, response.StatusCode, response.Header, string(content)}, err
}

// expect is send for a call that must give a status.
func (s *site) expect(status int, call, body string, headers ...string) reply {
	s.Helper()
	answer, err := s.send(call, body, headers...)
	s.must(err)
	if answer.status != status || status >= 400 && answer.header.Get("Content-Type") != problemType {
		s.Fatalf("%s gave %d (%s), want %d: %s", call, answer.status, answer.header.Get("Content-Type"), status, answer.body)
	}
	return answer
}

func (s *site) get(path string, headers ...string) reply {
	s.Helper()
	return s.expect(http.StatusOK, "GET "+path, "", headers...)
}

func (s *site) run(space string) catalog.Run {
	s.Helper()
	answer := s.expect(http.StatusOK, "POST /api/v1/spaces/"+space+"/runs?wait=true", "")
	return parse[catalog.Run](answer)
}

func (s *site) runWell(spaces ...string) {
	s.Helper()
	for _, space := range spaces {
		if run := s.run(space); run.Status != catalog.Succeeded {
			s.Fatalf("%s %s: %s", space, run.Status, run.Error)
		}
	}
}

func (s *site) contains(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Fatalf("%q is not in %s", part, text)
		}
	}
}

func (r reply) has(parts ...string) reply {
	r.Helper()
	r.contains(r.body, parts...)
	return r
}

func (r reply) lacks(parts ...string) reply {
	r.Helper()
	for _, part := range parts {
		if strings.Contains(r.body, part) {
			r.Fatalf("%q is in %s", part, r.body)
		}
	}
	return r
}

func parse[T any](r reply) (value T) {
	r.Helper()
	r.must(json.Unmarshal([]byte(r.body), &value))
	return value
}

func asJSON[T any](value T) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// await reads a path until its answer holds some text.
func (s *site) await(path, part string, headers ...string) {
	s.Helper()
	var answer reply
	for deadline := time.Now().Add(15 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		answer, _ = s.send("GET "+path, "", headers...)
		if strings.Contains(answer.body, part) {
			return
		}
	}
	s.Fatalf("%s never showed %q: %s", path, part, answer.body)
}

func as(key string) []string { return []string{"Authorization", "Bearer " + key} }

func runPath(id int64) string { return fmt.Sprint("/api/v1/runs/", id) }

// slowSpace runs until it is cancelled.
const slowSpace = "datasets:\n  endless: {from: {sql: 'select sum(a.range * b.range % 7) as n from range(10000000) a, range(10000000) b'}}\n"
