package runner_test

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/quern-dev/quern/runner"
	"github.com/quern-dev/quern/runner/runnertest"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

// newUser makes a user who can work in the project's database and nowhere else, and returns its name and URL.
func newUser(p *runnertest.Project, password string) (name, address string) {
	name = "etl_" + strings.ToLower(rand.Text()[:8])
	location := p.URL[strings.Index(p.URL, "@"):]
	if journalsDDL(p) {
		p.Exec(fmt.Sprintf("create user %s@'127.0.0.1' identified by '%s'", name, password),
			fmt.Sprintf("grant select, insert, update, delete, create, alter, drop, index, create temporary tables, create view, show view "+
				"on %s.* to %s@'127.0.0.1'", filepath.Base(location), name))
	} else {
		p.Exec(fmt.Sprintf("create user %s password '%s'", name, password), "grant create on schema public to "+name,
			"grant select on all tables in schema public to "+name)
	}
	return name, p.URL[:strings.Index(p.URL, "//")+2] + name + ":" + url.QueryEscape(password) + location
}

// dress gives the table kept all that a DBA might, and returns a query that lists it.
func dress(p *runnertest.Project, child string) string {
	p.Exec("create table child ("+child+")", "insert into child values (1)", "create view seen as select id from kept")
	listing := `select column_default from information_schema.columns where table_name = 'kept' and column_name in ('note', 'name') and %s
		union all select constraint_type from information_schema.table_constraints where table_name in ('kept', 'child') and %[1]s
		union all select concat('seen ', count(*)) from seen where id = 1 union all select concat('child ', id) from child union all `
	switch p.Engine.Product {
	case "duckdb":
		if !strings.Contains(child, "references") {
			p.Exec("comment on table kept is 'as typed'")
		}
		return fmt.Sprintf(listing, "true") + "select comment from duckdb_tables() where table_name = 'kept'"
	case "postgres":
		p.Exec("comment on column kept.name is 'as typed'", "create index mine on kept (name)", "grant select on kept to public",
			"create function stamp() returns trigger language plpgsql as $$ begin return new; end $$",
			"create trigger stamped before insert on kept for each row execute function stamp()")
		return fmt.Sprintf(listing, "true") + `select indexname from pg_indexes where tablename = 'kept'
			union all select tgname from pg_trigger where not tgisinternal
			union all select concat(relacl, col_description(oid, 2)) from pg_class where relname = 'kept'`
	}
	user, _ := newUser(p, "x")
	p.Exec("alter table kept modify name varchar(3) not null default 'x' comment 'as typed'", "create index mine on kept (name)",
		"grant select on kept to "+user+"@'127.0.0.1'", "create trigger stamped before insert on kept for each row set @seen = 1")
	return fmt.Sprintf(listing, "table_schema = database()") + `select index_name from information_schema.statistics
		where table_schema = database() and table_name = 'kept'
		union all select trigger_name from information_schema.triggers where trigger_schema = database()
		union all select privilege_type from information_schema.table_privileges where table_schema = database()
		union all select concat(is_nullable, column_comment) from information_schema.columns
		where table_schema = database() and table_name = 'kept' and column_name = 'name'`
}

func TestWhatADBAAddedSurvivesEveryOptionAndRollback(t *testing.T) {
	t.Run("alone", func(t *testing.T) { testEveryOption(t, "id int") })
	t.Run("referenced", func(t *testing.T) { testEveryOption(t, "id int, foreign key (id) references kept (id)") })
}

func testEveryOption(t *testing.T, child string) {
	onEveryEngine(t, func(t *testing.T, p *runnertest.Project) {
		p.Exec("create table kept (id int primary key, name varchar(3), note varchar(9) default 'none')",
			"insert into kept values (1, 'a', 'mine')", "create table src (id int, name varchar(40))", "insert into src values (1, 'a')")
		listing := dress(p, child)
		want := p.Lines(listing)
		for i, option := range []string{"append_new", "append_update", "append_update_delete", "delete", "truncate", "append"} {
			p.Exec("update src set name = concat(name, 'aaaa')", fmt.Sprintf("insert into src (id, name) values (%d, 'new')", i+2))
			if p.Engine.Product != "duckdb" || child == "id int" { // it cannot alter a table that a foreign key points at
				p.Exec(fmt.Sprintf("alter table src add column c%d int", i))
			}
			dataset := "from: src, key: [id]"
			if option == "append" {
				dataset = fmt.Sprint("from: src, where: id = ", i+2)
			} else if !strings.HasPrefix(option, "append") {
				dataset = "from: src"
			}
			p.Write("spaces/s.yaml", fmt.Sprintf("datasets:\n  d: {%s, target: {table: kept, option: %s}}\n", dataset, option))
			before := p.Lines("select * from kept")
			mustFailWith(t, runWith(p, failingAt(t, "COMMIT")), errInjected.Error())
			mustHaveRows(p, "select * from kept", before...)
			mustHaveRows(p, listing, want...)
			p.Run()
			mustHaveRows(p, listing, want...)
			mustHaveRows(p, "select id from kept", p.Lines("select id from src")...)
			if option != "append_new" && option != "append" {
				mustHaveRows(p, "select id, name from kept", p.Lines("select id, name from src")...)
			}
		}
	})
}

func TestTruncateFiresDeleteTriggers(t *testing.T) {
	onEveryServer(t, func(t *testing.T, p *runnertest.Project) {
		p.Exec("create table src (id int)", "create table kept (id int)", "insert into kept values (1)", "create table audit (id int)")
		action := "insert into audit values (old.id)"
		if !journalsDDL(p) {
			p.Exec("create function note() returns trigger language plpgsql as $$ begin " + action + "; return old; end $$")
			action = "execute function note()"
		}
		p.Exec("create trigger noted after delete on kept for each row " + action)
		p.Write("spaces/s.yaml", "datasets:\n  d: {from: src, target: {table: kept, option: truncate}}\n")
		p.Run()
		mustHaveRows(p, "select id from audit union all select id from kept", "1")
	})
}

func TestLaxServerInAnotherTimeZoneAndPlainUser(t *testing.T) {
	warehousetest.Each(t, func(t *testing.T, engine warehousetest.Engine) {
		if engine.Product == "duckdb" {
			t.Skip("it has no server")
		}
		t.Parallel()
		p := runnertest.New(t, engine)
		p.Exec("create table src (id int, name varchar(20), stamp timestamp)", "insert into src values (1, 'a long name', '2020-01-01 23:30:00')")
		name, address := newUser(p, "secret")
		if journalsDDL(p) {
			// The driver sets these before Quern does, as the server's own defaults would be.
			address += "?sql_mode=%27%27&time_zone=%27%2B13:00%27&default_storage_engine=MyISAM"
			p.Exec("create table narrow (id int, name varchar(2))")
		} else {
			p.Exec("alter user "+name+" set timezone = 'Pacific/Auckland'", "create table narrow (id int, name varchar(2))",
				"alter table narrow owner to "+name)
		}
		p.Write("spaces/s.yaml", `datasets:
  zoned: {from: src, fields: [id, {stamp: cast(stamp as timestamptz)}], key: [id], target: {identity: true, amended_date: true}}
  back: {from: zoned, fields: [{stamp: cast(stamp as timestamp)}, {h: hour(stamp)}]}
  live: {from: back, target: {option: view}}
  narrow: {from: src, fields: [id, name], target: {table: narrow, option: truncate}}
`)
		plain := *p
		plain.URL = address
		plain.Run()
		plain.Run()
		mustHaveRows(p, "select * from live", "2020-01-01 23:30:00|23")
		mustHaveRows(p, "select * from narrow", "1|a long name")
	})
}

func TestPasswordReachesNothing(t *testing.T) {
	const password, core = "hunter2p@ss/%41:#?", "hunter2"
	onEveryServer(t, func(t *testing.T, p *runnertest.Project) {
		p.Exec("create table src (id int)", "insert into src values (1)")
		_, good := newUser(p, password)
		raw, wrong := strings.Replace(good, url.QueryEscape(password), password, 1), strings.Replace(good, core, core+"x", 1)
		p.Write("spaces/s.yaml", "datasets:\n  copied: {from: src}\n  broken: {from: copied, checks: [{rows: '> 5'}]}\n")
		var said []string
		badPort := strings.Replace(good, "127.0.0.1:", "127.0.0.1:x", 1)
		for _, p.URL = range []string{good, raw, wrong, good + "_missing", good + "?no such=option", badPort} {
			r := p.Runner()
			runs, err := r.Run(t.Context(), runner.Request{Observe: func(event runner.Event) { said = append(said, fmt.Sprintf("%+v", event)) }})
			if err == nil {
				t.Errorf("no failure with %s", p.URL)
			}
			script, scriptErr := r.Script(t.Context(), runner.Request{}, "")
			_, checkErr := r.Check(t.Context())
			said = append(said, fmt.Sprintf("%+v %+v %+v %s", err, scriptErr, checkErr, script))
			for _, run := range runs {
				said = append(said, run.Error)
			}
			p.Must(r.Close())
		}
		p.URL = good
		said = append(said, p.Lines("select * from quern_state")...)
		p.Must(filepath.WalkDir(p.Dir, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := os.ReadFile(path)
			said = append(said, string(content))
			return err
		}))
		if i := slices.IndexFunc(said, func(text string) bool { return strings.Contains(text, core) }); i >= 0 {
			t.Errorf("the password is in %.500q", said[i])
		}
	})
}

func TestAPartitionIsReadBeforeItsTableIsEmptied(t *testing.T) {
	p := runnertest.New(t, warehousetest.Named(t, "postgres"))
	p.Exec("create table events (id int) partition by range (id)", "create table early partition of events for values from (0) to (10)",
		"insert into events values (1), (2), (3)")
	p.Write("spaces/s.yaml", "datasets: {trimmed: {from: early, where: id > 1, target: {table: events, option: delete}}}")
	p.Run()
	if got := p.Lines("select id from events"); !slices.Equal(got, []string{"2", "3"}) {
		t.Errorf("got %v, want 2 and 3", got)
	}
}
