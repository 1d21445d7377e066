package runner_test

import (
	"context"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sethvargo/go-retry"

	"github.com/quern-dev/quern/runner"
	"github.com/quern-dev/quern/runner/backoff"
	"github.com/quern-dev/quern/runner/bucket/buckettest"
	"github.com/quern-dev/quern/runner/runnertest"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

// A run on two workers, with its tables in S3, loses one of them while it reads.
func TestTrinoClusterLosesAWorker(t *testing.T) {
	if os.Getenv("QUERN_TEST_LONG") == "" {
		t.Skip("it starts four servers; set QUERN_TEST_LONG=1")
	}
	cluster, url, kill := warehousetest.TrinoCluster(t, buckettest.New(t).Endpoint, "s3://lake/tables", 2)
	p := runnertest.On(t, cluster, url)
	awaitWorkers := func(count string) {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
		defer cancel()
		p.Must(backoff.While(ctx, retry.NewConstant(time.Second), backoff.Always, func() error {
			if p.Lines("select count(*) from system.runtime.nodes where state = 'active' and not coordinator")[0] != count {
				return context.DeadlineExceeded
			}
			return nil
		}))
	}
	awaitWorkers("2")
	define := func(limit, scale string) {
		p.Write("spaces/s.yaml", `datasets:
  nations: {from: tpch.tiny.nation, where: nationkey < `+limit+`, fields: [nationkey, name], key: [nationkey]}
  totals: {from: tpch.`+scale+`.orders, depends_on: [nations], steps: [{aggregate: {fields: {n: count(comment)}}}]}
`)
	}
	const both = "select (select count(*) from nations), n from totals"
	define("5", "tiny")
	p.Run()
	mustHaveRows(p, both, "5|15000")
	if path := p.Lines(`select "$path" from totals`)[0]; !strings.HasPrefix(path, "s3://lake/") {
		t.Fatalf("the rows are in %s", path)
	}

	define("7", "sf1000")
	lose := sync.OnceFunc(kill[0])
	_, err := p.Try(t.Context(), runner.Request{Observe: func(event runner.Event) {
		if event.Kind == runner.StatementProgressed && event.Dataset.Name == "totals" && event.Progress.Rows > 100_000 {
			lose()
		}
	}})
	if err == nil {
		t.Fatal("the run succeeded without a worker's share of the rows")
	}
	t.Log("the run failed with:", err)
	awaitWorkers("1")
	mustHaveRows(p, both, "5|15000")

	define("7", "tiny")
	p.Run()
	mustHaveRows(p, both, "7|15000")
	mustHaveRows(p, "select count(*) from information_schema.tables where table_name like 'quern_tmp%'", "0")
}
