package runner_test

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"testing"

	"github.com/quern-dev/quern/runner"
	"github.com/quern-dev/quern/runner/runnertest"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

// administered runs a project, and returns the purposes of the statements about grants and comments that it sent.
func administered(p *runnertest.Project) (purposes []string) {
	_, err := p.Try(context.Background(), runner.Request{Observe: func(event runner.Event) {
		if verb, _, _ := strings.Cut(event.Text, " "); event.Kind == runner.StatementStarted && slices.Contains([]string{"grant", "revoke", "comment"}, verb) {
			purposes = append(purposes, event.Text)
		}
	}})
	p.Must(err)
	return purposes
}

func TestDescriptionsBecomeComments(t *testing.T) {
	const fromInformationSchema = "select table_comment from information_schema.tables where table_schema = database() and table_name = 't' union all " +
		"select column_comment from information_schema.columns where table_schema = database() and table_name = 't'"
	queries := map[string]string{
		"duckdb":   "select comment from duckdb_tables() where table_name = 't' union all select comment from duckdb_columns() where table_name = 't'",
		"postgres": "select description from pg_description where objoid = 't'::regclass",
		"mysql":    fromInformationSchema, "mariadb": fromInformationSchema,
	}
	warehousetest.Each(t, func(t *testing.T, engine warehousetest.Engine) {
		if queries[engine.Product] == "" {
			t.Skip("this test cannot read the engine's comments")
		}
		p := runnertest.New(t, engine)
		p.Exec("create table src (id int, town varchar(9), doc json)", `insert into src values (1, 'Oslo', '{}')`)
		expect := func(dataset string, want ...string) {
			t.Helper()
			p.Write("spaces/s.yaml", "datasets:\n  v: {from: t, description: A view, fields: [id: {description: Id}], target: {option: view}}\n  t: "+dataset+"\n")
			p.Run()
			var got []string
			for _, row := range p.QueryAsIs(queries[engine.Product]).Rows {
				if row[0].Text != "" {
					got = append(got, row[0].Text)
				}
			}
			slices.Sort(got)
			if again := administered(p); !slices.Equal(got, want) || again != nil {
				t.Errorf("the comments are %q, want %q; the next run sent %v", got, want, again)
			}
		}
		const target = ", key: [id], target: {identity: sk, indexes: [town]}}"
		expect(`{from: src, description: "It's {table}", fields: [id, town: {description: 'a\b'}, doc: {description: Doc}]`+target, "Doc", "It's {table}", `a\b`)
		expect(`{from: src, description: Towns, fields: [id, town, doc: {description: Document}]`+target, "Document", "Towns")
		p.Exec("update src set town = 'Voss'")
		expect(`{from: src, fields: [id, town: {description: Town, type: text(20)}]`+target, "Town")
		if rows := p.Lines("select id, town from t"); !slices.Equal(rows, []string{"1|Voss"}) {
			t.Errorf("the table holds %v", rows)
		}
	})
}

func TestGrantsAreKeptInPlace(t *testing.T) {
	warehousetest.Each(t, func(t *testing.T, engine warehousetest.Engine) {
		if !slices.Contains([]string{"postgres", "mysql", "mariadb"}, engine.Product) {
			t.Skip("the engine has no users here")
		}
		p, suffix := runnertest.New(t, engine), strings.ToLower(rand.Text()[:8])
		named := strings.NewReplacer("_X", "_"+suffix).Replace
		p.Exec("create table src (id int)", named("create user a_X"), named("create user b_X"), named("create user c_X"))
		expect := func(want ...string) {
			t.Helper()
			got := p.Lines("select grantee, privilege_type from information_schema.table_privileges where table_name = 't' and grantee like '%" + suffix + "%'")
			for i := range got {
				got[i] = strings.NewReplacer("'", "", "@", "", "%", "", "_"+suffix, "").Replace(got[i])
			}
			if !slices.Equal(got, want) {
				t.Errorf("the grants are %v, want %v", got, want)
			}
		}
		write := func(space, dataset string) {
			p.Write("spaces/s.yaml", named("grants: "+space+"\ndatasets:\n  t: {from: src, grants: "+dataset+"}\n"))
		}
		write("{select: [a_X]}", "{select: [b_X], insert: b_X}")
		p.Run()
		expect("a|SELECT", "b|INSERT", "b|SELECT")
		if sent := administered(p); sent != nil {
			t.Errorf("a run with nothing to do sent %v", sent)
		}
		p.Exec(named("revoke select on t from a_X"), named("grant select on t to c_X"))
		write("{select: [a_X]}", "{}")
		p.Run()
		expect("a|SELECT", "c|SELECT")

		write("{select: [a_X, b_X, nobody_X]}", "{}")
		if _, err := p.Try(context.Background(), runner.Request{}); err == nil {
			t.Error("a grant to a user who does not exist succeeded")
		}
		expect("a|SELECT", "c|SELECT")
		write("{select: [a_X]}", "{select: []}")
		p.Run()
		expect("c|SELECT")
	})
}
