package ingest_test

import (
	"strings"
	"testing"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/runner"
	"github.com/quern-dev/quern/runner/runnertest"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

// project is one whose only space is s.
type project struct{ *runnertest.Project }

// onEach takes the engines in turn, since they share the test's sources.
func onEach(t *testing.T, test func(*testing.T, project)) {
	for _, engine := range warehousetest.Engines(t) {
		t.Run(engine.Name, func(t *testing.T) { test(t, project{runnertest.New(t, engine)}) })
	}
}

func onOne(t *testing.T) project { return project{runnertest.New(t, warehousetest.Engines(t)[0])} }

func (p project) define(dataset string) { p.Write("spaces/s.yaml", "datasets:\n  t: "+dataset+"\n") }

func (p project) run() *catalog.Dataset {
	p.T.Helper()
	return p.Run()["t"]
}

func (p project) expect(query string, want ...string) {
	p.T.Helper()
	if got := p.Lines(query); strings.Join(got, "\n") != strings.Join(want, "\n") {
		p.T.Fatalf("%s gives\n%s\nwant\n%s", query, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// fails returns the message of a run that must fail with some words.
func (p project) fails(words string) string {
	p.T.Helper()
	_, err := p.Try(p.T.Context(), runner.Request{})
	if err == nil || !strings.Contains(err.Error(), words) {
		p.T.Fatalf("the run gives %v, want an error with %q", err, words)
	}
	return err.Error()
}
