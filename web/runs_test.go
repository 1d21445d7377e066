package web

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/runner"
)

func TestARunAndItsLog(t *testing.T) {
	s := newSite(t, "").start()
	run := s.run("sales")
	if run.Status != catalog.Succeeded || len(run.Datasets) != 2 || run.Datasets[1].Inserted != 4 {
		t.Fatal(asJSON(run))
	}
	s.get(runPath(run.ID)).has(`"statements"`, "CREATE TABLE people")
	s.expect(409, "DELETE "+runPath(run.ID), "")
	s.expect(200, "POST /api/v1/spaces/codes/runs?wait=true", "").has(`"status":"failed"`, "n/a")
	s.expect(422, "GET /api/v1/spaces/codes/datasets/numbers/preview", "").has("n/a")

	first := parse[runList](s.get("/api/v1/runs?limit=1"))
	if second := parse[runList](s.get(*first.Next)); first.Runs[0].Space != "codes" || second.Runs[0].Inserted != 7 || second.Next != nil {
		t.Errorf("pages %s and %s", asJSON(first), asJSON(second))
	}
	s.get("/api/v1/spaces/sales").has(`"reads":[{"kind":"dataset","space":"sales","name":"people"},{"kind":"table","name":"orders"}]`)
	s.get("/metrics").has(`quern_runs_total{space="codes",status="failed"} 1`, `quern_last_run_success{space="sales"} 1`,
		`quern_http_request_duration_seconds_count{code="409",method="DELETE",route="/api/v1/runs/{id}"} 1`)

	s.sql("drop table orders")
	s.expect(422, "POST /api/v1/spaces/codes/runs", "").has(`"file":"spaces/codes.yaml","line":3`)
}

func TestABusySpaceAndCancelling(t *testing.T) {
	s := emptySite(t, "")
	s.write("spaces/slow.yaml", slowSpace)
	s.start()
	const start = "POST /api/v1/spaces/slow/runs"
	run := parse[catalog.Run](s.expect(202, start, "", "Idempotency-Key", "k"))
	s.expect(409, start, "")
	s.expect(202, start, "", "Idempotency-Key", "k").has(`"id":1,`)
	s.expect(202, "DELETE "+runPath(run.ID), "")
	s.expect(200, start+"?wait=true", "", "Idempotency-Key", "k").has(`"id":1,"space":"slow","status":"cancelled"`, "on request")

	// A run that outlasts the grace period is cancelled, and recorded as that.
	run = parse[catalog.Run](s.expect(202, start, ""))
	s.stop()
	s.start().get(runPath(run.ID)).has(`"space":"slow","status":"cancelled"`, "the server stopped")
}

func TestARunMayFinishWhileTheServerStops(t *testing.T) {
	s := newSite(t, "")
	s.config.Grace = time.Minute
	run := parse[catalog.Run](s.start().expect(202, "POST /api/v1/spaces/sales/runs", ""))
	s.stop()
	s.start().get(runPath(run.ID)).has(`"space":"sales","status":"succeeded"`)
}

func TestOneKeySentAtOnceMakesOneRun(t *testing.T) {
	s := newSite(t, "").start()
	var clients sync.WaitGroup
	for range 8 {
		clients.Go(func() {
			answer, err := s.send("POST /api/v1/spaces/sales/runs?wait=true", "", "Idempotency-Key", "once")
			if err != nil || !strings.Contains(answer.body, `"id":1,"space":"sales","status":"succeeded"`) {
				t.Errorf("%v %s", err, answer.body)
			}
		})
	}
	clients.Wait()
}

// passUntil moves the fake clock a second at a time until the list of runs holds some text.
func passUntil(s *site, clock *clockwork.FakeClock, query, part string) {
	s.Helper()
	for range 500 {
		s.must(clock.BlockUntilContext(s.Context(), 1))
		if strings.Contains(s.get("/api/v1/runs?"+query).body, part) {
			return
		}
		clock.Advance(time.Second)
		time.Sleep(20 * time.Millisecond)
	}
	s.get("/api/v1/runs?" + query).has(part)
}

func TestSchedulesRunTheLastGoodDefinition(t *testing.T) {
	s := newSite(t, "")
	s.edit("spaces/sales.yaml", "datasets:", "timezone: Europe/Oslo\nschedule: daily 02:30\ndatasets:")
	alerts := make(chan []byte, 1)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		alerts <- body
	}))
	defer hook.Close()
	s.edit("spaces/sales.yaml", "datasets:", "on_failure: {webhook: '"+hook.URL+"'}\ndatasets:")
	s.edit("spaces/reports.yaml", "datasets:", "schedule: upstream\ndatasets:")
	clock := clockwork.NewFakeClockAt(time.Date(2026, 3, 29, 0, 59, 58, 0, time.UTC))
	s.config.Clock = clock
	s.start()
	s.get("/api/v1/spaces/sales").has(`"next_run":"2026-03-29T03:00:00+02:00"`)
	s.edit("spaces/sales.yaml", "price * quantity", "prize * quantity")
	s.await("/api/v1/project", "prize")

	passUntil(s, clock, "space=reports&status=succeeded", `"trigger":"upstream"`)
	s.get("/api/v1/runs?space=sales&status=succeeded").has(`"trigger":"schedule"`)

	s.edit("spaces/sales.yaml", "prize * quantity", "price * quantity")
	s.commandLine(func(r *runner.Runner) {
		_, err := r.Run(t.Context(), runner.Request{Names: []string{"sales"}, Trigger: "cli", Wait: true})
		s.must(err)
	})
	passUntil(s, clock, "space=reports&status=succeeded", `"id":4`)

	// A run that cannot even start is in the history too.
	s.sql("drop table orders")
	clock.Advance(24 * time.Hour)
	passUntil(s, clock, "space=sales&status=failed", "orders")
	if len(alerts) == 0 || !strings.Contains(string(<-alerts), "orders") {
		t.Error("on_failure was not told")
	}
}

func TestAScheduledRunTimesOutAndIsRetried(t *testing.T) {
	s := emptySite(t, "")
	s.write("spaces/slow.yaml", "schedule: daily 00:00\ntimeout: 1s\nretries: 1\n"+slowSpace)
	clock := clockwork.NewFakeClockAt(time.Date(2026, 1, 1, 23, 59, 59, 0, time.UTC))
	s.config.Clock = clock
	passUntil(s.start(), clock, "status=failed", "timeout")
	if run := parse[catalog.Run](s.get(runPath(1))); len(run.Datasets[0].Statements) != 2 {
		t.Errorf("want two tries, got %s", asJSON(run))
	}
}
