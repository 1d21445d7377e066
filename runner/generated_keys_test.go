package runner_test

import (
	"strings"
	"testing"

	"github.com/quern-dev/quern/runner/runnertest"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

// Hosted MySQL servers often generate or demand primary keys. The driver sets a URL's unknown options for the session.
func TestMySQLServersThatWantPrimaryKeys(t *testing.T) {
	engine := warehousetest.Named(t, "mysql")
	for _, setting := range []string{"sql_generate_invisible_primary_key", "sql_require_primary_key"} {
		t.Run(setting, func(t *testing.T) {
			address, separator := engine.NewDatabase(t), "?"
			if strings.Contains(address, "?") {
				separator = "&"
			}
			p := runnertest.On(t, engine, address+separator+setting+"=1")
			p.Exec("create table src (id int, name varchar(9))", "insert into src values (1, 'a'), (2, 'b')")
			p.Write("spaces/s.yaml", "datasets: {plain: {from: src}, numbered: {from: plain, key: [id], target: {identity: true}}}")
			p.Run()
			p.Exec("update src set name = 'c' where id = 2")
			if updated := p.Run()["numbered"].Updated; updated != 1 {
				t.Errorf("%d rows were updated, not 1", updated)
			}
			copyExpect(t, p.Lines("select * from plain"), "1|a", "2|c")
			copyExpect(t, p.Lines("select id, name, IdentityID from numbered"), "1|a|1", "2|c|2")
		})
	}
}
