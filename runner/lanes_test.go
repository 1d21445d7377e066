package runner_test

import (
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/runner"
	"github.com/quern-dev/quern/runner/runnertest"
)

const diamond = `datasets:
  passing: {from: src, transitory: true}
  west: {from: passing, key: [id], steps: [{filter: id <> 1111}]}
  east: {from: passing, key: [id], steps: [{filter: id <> 2222}], checks: [{assert: id < 100}]}
  both_sides: {from: {union: [west, east]}}
  ledger: {from: west, target: {option: append}}
`

// meeting returns the engines with the first statements that hold each of two texts held back until both are under way.
func meeting(t *testing.T, texts ...string) []runner.Engine {
	var mutex sync.Mutex
	arrived, met := map[string]bool{}, make(chan struct{})
	t.Cleanup(func() {
		if len(arrived) < len(texts) {
			t.Errorf("of the statements with %q, only %v were sent", texts, arrived)
		}
	})
	return intercepted(func(e exchange) error {
		for _, text := range texts {
			mutex.Lock()
			first := strings.Contains(e.text, text) && !arrived[text]
			if first {
				arrived[text] = true
				if len(arrived) == len(texts) {
					close(met)
				}
			}
			mutex.Unlock()
			if !first {
				continue
			}
			select {
			case <-met:
			case <-time.After(2 * time.Minute):
				t.Errorf("nothing ran beside the statement with %s", text)
			}
		}
		return e.send()
	})
}

func runJobs(p *runnertest.Project, through []runner.Engine) (map[string]*catalog.Dataset, error) {
	copied := *p
	copied.Engines = through
	return copied.Try(p.T.Context(), runner.Request{Jobs: 3})
}

func TestJobsRunDatasetsSideBySide(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, p *runnertest.Project) {
		p.Exec("create table src (id int)", "insert into src values (1), (2)")
		p.Write("spaces/s.yaml", "rollback_on_failure: false\n"+diamond)
		_, err := runJobs(p, meeting(t, "<> 1111", "<> 2222"))
		p.Must(err)
		mustHaveRows(p, "select id from both_sides", "1", "1", "2", "2")

		p.Exec("drop table src", "create table src (id int, extra int)", "insert into src values (100, 7)")
		outcomes, err := runJobs(p, p.Engines)
		mustFailWith(t, err, "east: the check assert (id < 100) failed")
		for name, want := range map[string]catalog.Status{"west": catalog.Succeeded, "east": catalog.Failed, "both_sides": catalog.Skipped, "ledger": catalog.Succeeded} {
			if got := outcomes[name].Status; got != want {
				t.Errorf("%s is %s, want %s", name, got, want)
			}
		}
		mustHaveRows(p, "select * from east", "1", "2")
		mustHaveRows(p, "select * from ledger", "100|7", "1|NULL", "2|NULL")
		if left := picture(p); strings.Contains(left, "\npassing ") || strings.Contains(left, "quern_stage") {
			t.Errorf("the run left\n%s", left)
		}
	})
}

func TestJobsAppendOnceWhateverALaneMeets(t *testing.T) {
	faults := map[string]func(exchange) error{
		"failure":      func(exchange) error { return errInjected },
		"lost request": func(e exchange) error { return e.drop(false) },
		"lost reply":   func(e exchange) error { return e.drop(true) },
	}
	onEveryEngine(t, func(t *testing.T, p *runnertest.Project) {
		p.Exec("create table src (id int)", "insert into src values (1)")
		p.Write("spaces/s.yaml", `rollback_on_failure: false
datasets:
  one: {from: src, target: {option: append}}
  two: {from: src, target: {option: append}}
  three: {from: src, target: {option: append}}
`)
		p.Run()
		want := []string{"1"}
		for name, fault := range faults {
			var once sync.Once
			_, err := runJobs(p, intercepted(func(e exchange) (err error) {
				send := e.send
				if e.text == "COMMIT" || strings.HasPrefix(e.text, "MERGE") && strings.Contains(e.text, "quern_state") {
					once.Do(func() { send = func() error { return fault(e) } })
				}
				return send()
			}))
			if err != nil {
				t.Fatal(errors.Join(errors.New(name), err))
			}
			want = append(want, "1")
			for _, table := range []string{"one", "two", "three"} {
				mustHaveRows(p, "select id from "+table, want...)
			}
		}
	})
}
