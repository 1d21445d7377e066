package keylogs_test

import (
	"net/url"
	"testing"

	"github.com/quern-dev/quern/runner/runnertest"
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

func TestAUserWhoCannotSeeAReplicaGetsTriggersOnlyWithGTIDs(t *testing.T) {
	p := withSource(t, warehousetest.Named(t, "mysql").Dedicated(t))
	p.Exec("create user plain@'127.0.0.1' identified by 'secret'", "grant all on * to plain@'127.0.0.1'", "set global log_bin_trust_function_creators = 1")
	address, err := url.Parse(p.URL)
	p.Must(err)
	address.User = url.UserPassword("plain", "secret")
	limited := project{runnertest.On(t, p.Engine, address.String()), t}
	limited.define(asking)
	wantNote(t, limited.Run()["d"].Notes, "REPLICATION CLIENT")
	p.wantLogs("without GTIDs", 0)

	p.Exec("set global enforce_gtid_consistency = on", "set global gtid_mode = off_permissive", "set global gtid_mode = on_permissive", "set global gtid_mode = on")
	limited.Run()
	p.wantLogs("with GTIDs", 1)
}
