package script_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner"
	"github.com/quern-dev/quern/runner/execute"
	"github.com/quern-dev/quern/runner/lock"
	"github.com/quern-dev/quern/runner/runnertest"
	"github.com/quern-dev/quern/runner/state"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

func TestMain(m *testing.M) { warehousetest.Main(m) }

// follow sends the project's script on one connection, as a user would, and returns it.
func follow(p *runnertest.Project) string {
	p.T.Helper()
	text, err := p.Runner().Script(p.T.Context(), runner.Request{}, "")
	p.Must(err)
	w, c := p.Connect()
	defer w.Close()
	for sql := range strings.SplitSeq(text, ";\n\n") {
		warehousetest.Exec(p.T, c.Session, sql)
	}
	return text
}

func TestFollowingTheScriptIsARun(t *testing.T) {
	for _, rollback := range []bool{true, false} {
		warehousetest.Each(t, func(t *testing.T, engine warehousetest.Engine) {
			p := runnertest.New(t, engine)
			p.Exec("create table src (id int, n int)", "insert into src values (1, 10), (2, 20)")
			define := func(kept string) {
				p.Write("spaces/a.yaml", fmt.Sprintf("rollback_on_failure: %t\ndatasets:\n  passing: {from: src, transitory: true}\n  kept: {from: passing, key: [id], %s}\n", rollback, kept))
			}
			define("fields: [id, n, {old: n}]")
			p.Write("spaces/b.yaml", "datasets:\n  shown: {from: a.kept, target: {option: view}}\n")
			text := follow(p)
			if strings.Count(text, "create Quern's state table") != 1 {
				t.Errorf("two spaces must make one state table:\n%s", text)
			}

			p.Exec("update src set n = 21 where id = 2")
			define("fields: [id, {amount: {source: n, was: n}}]")
			again, err := p.Runner().Script(t.Context(), runner.Request{}, "")
			p.Must(err)
			text = follow(p)
			if text != again {
				t.Errorf("the same warehouse gave two scripts:\n%s\n%s", again, text)
			}
			if got := p.Lines("select amount from shown order by id"); !slices.Equal(got, []string{"10", "21"}) {
				t.Errorf("got %q after:\n%s", got, text)
			}

			w, c := p.Connect()
			schema, err := c.Schema(t.Context(), c.Dialect.Server.Schema)
			p.Must(err)
			w.Close()
			if len(schema.Journal) > 0 || len(schema.Records) != 2 || slices.ContainsFunc(schema.Tables, func(t types.Table) bool { return t.Name.Name == "passing" }) {
				t.Errorf("the script has left %+v", schema)
			}
			if strings.Contains(text, "INSERT INTO quern_journal") == c.Dialect.TransactionalDDL {
				t.Errorf("a journal is needed only where DDL commits:\n%s", text)
			}
			if kept := p.Run()["kept"]; kept.Inserted+kept.Updated+kept.Deleted != 0 {
				t.Errorf("a run after the script did %+v", kept)
			}
		})
	}
}

func TestAScriptShowsLocksAndRecoveryWithoutSendingThem(t *testing.T) {
	warehousetest.Each(t, func(t *testing.T, engine warehousetest.Engine) {
		p := runnertest.New(t, engine)
		p.Exec("create table src (id int)", "create table abandoned (id int)")
		p.Write("spaces/a.yaml", "datasets: {copy: {from: src}}")
		p.Run()
		w, c := p.Connect()
		defer w.Close()
		var wanted []string
		if c.Engine.LockStatements != nil {
			locks := lock.Set{}
			locks.AddSpace("a", c.Dialect.Server.Schema)
			locks.AddTable(types.TableName{Schema: c.Dialect.Server.Schema, Name: "copy"})
			sent := c.Engine.LockStatements(locks)
			wanted = slices.Concat(sent.Take, sent.Free)
		}
		if !c.Dialect.TransactionalDDL {
			table := types.TableName{Schema: c.Dialect.Server.Schema, Name: "abandoned"}
			insert, err := state.JournalEntry{ID: "1", Table: table, Space: "a", Commit: "dead", Undo: plan.Undo{SQL: "DROP TABLE abandoned", Creates: true}}.Insert(c.Dialect)
			p.Must(err)
			warehousetest.Exec(t, c.Session, insert.SQL)
			wanted = append(wanted, "DROP TABLE abandoned", "DELETE FROM quern_journal")
		}
		text, err := p.Runner().Script(t.Context(), runner.Request{}, "")
		p.Must(err)
		for _, sql := range wanted {
			if !strings.Contains(text, "\n"+execute.Comment(sql)) {
				t.Errorf("no comment has %s in:\n%s", sql, text)
			}
		}
	})
}
