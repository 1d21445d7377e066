package runner_test

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/quern-dev/quern/runner/runnertest"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

func TestARenameTakesGrantsAlong(t *testing.T) {
	warehousetest.Each(t, func(t *testing.T, engine warehousetest.Engine) {
		if engine.Product != "mysql" && engine.Product != "mariadb" {
			t.Skip("grants belong to the table here, and not to its name")
		}
		p, user := runnertest.New(t, engine), "reader_"+strings.ToLower(rand.Text()[:8])
		p.Exec("create table src (id int, town text)", "create user "+user)
		p.Write("spaces/s.yaml", "datasets: {people: {from: src}, shown: {from: src, target: {option: view}}}")
		p.Run()
		p.Exec("grant insert, select (town) on people to "+user, "grant select on shown to "+user+" with grant option",
			"alter sql security invoker view shown as select * from src")
		p.Write("spaces/s.yaml", `datasets:
  staff: {was: people, from: src, fields: [id, {city: {source: town, was: town}}]}
  listed: {was: shown, from: src, target: {option: view}}`)
		p.Run()
		theirs := " where grantee like '%" + user + "%'"
		copyExpect(t, p.Lines("select table_name, privilege_type, is_grantable from information_schema.table_privileges"+theirs+" and privilege_type <> 'USAGE'"),
			"listed|SELECT|YES", "staff|INSERT|NO")
		copyExpect(t, p.Lines("select table_name, column_name from information_schema.column_privileges"+theirs), "staff|city")
		copyExpect(t, p.Lines("select table_name, security_type from information_schema.views where table_schema = database()"), "listed|INVOKER")
	})
}
