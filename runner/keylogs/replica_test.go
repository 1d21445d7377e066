package keylogs_test

import (
	"testing"

	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

func TestAServerThatBecomesAReplicaLosesItsTriggers(t *testing.T) {
	p := withSource(t, warehousetest.Named(t, "mysql").Dedicated(t))
	p.define(asking)
	p.Run()
	p.wantLogs("at first", 1)
	// The channel is never started, so nothing connects.
	p.Exec("change replication source to source_host = '127.0.0.1', source_port = 1", "update src set n = 5 where id = 1")
	wantNote(t, p.check().Notes, "the server is a replica")
	if updated := p.Run()["d"].Updated; updated != 1 {
		t.Errorf("%d rows were updated", updated)
	}
	p.wantLogs("on a replica", 0)
}
