package runner_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner"
	"github.com/quern-dev/quern/runner/runnertest"
	"github.com/quern-dev/quern/runner/warehouse"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

// The fallbacks that only SQL Server, Snowflake and old PostgreSQL need are run here on engines that lose a capability.
// The cases pin each engine's own rows, so a limited engine has only to agree with those.

// limitation takes capabilities from some engines, for some of the cases.
type limitation struct {
	name           string
	engines, cases []string
	limit          func(full func(types.Server) *dialects.Dialect, server types.Server) *dialects.Dialect
	// never matches SQL that needs what was taken.
	never string
}

var tokensAndMerges = limitation{
	name: "tokens and merges", engines: []string{"duckdb"}, never: `quern_aux_`, limit: withTokens,
	cases: []string{"core/target-options", "core/null-keys", "core/duplicate-keys", "core/exact-changes", "core/rollback", "sync/timestamps"},
}

var limitations = []limitation{
	{
		name: "aggregates apart", engines: []string{"postgres", "mysql"}, never: `(?i)(string_agg|group_concat)\(\s*DISTINCT|FULL JOIN`,
		cases: []string{"engines/fallbacks", "steps/merge-duplicates", "steps/window-frames", "core/joins-and-unions", "core/null-keys"},
		limit: func(full func(types.Server) *dialects.Dialect, server types.Server) *dialects.Dialect {
			d := full(server)
			d.JoinsDistinct, d.MixesOrders, d.NestsSubqueries, d.FullJoin, d.PrefersBoundedText = false, false, false, false, true
			fallbackSubqueries(d)
			return d
		},
	},
	{
		name: "elements joined", engines: []string{"duckdb", "postgres"}, never: `\(\s*SELECT[^()]*\(?[^()]*\)?\s*FROM jsonb_array_elements|list_filter`,
		cases: []string{"engines/fallbacks", "steps/json"},
		limit: func(full func(types.Server) *dialects.Dialect, server types.Server) *dialects.Dialect {
			d := full(server)
			for _, op := range []tree.Op{tree.ArrayMap, tree.ArrayAny, tree.ArrayPick} {
				delete(d.Functions, op)
			}
			return d
		},
	},
	{
		name: "ranges joined", engines: []string{"duckdb", "postgres"}, never: `RANGE BETWEEN[^)]*\d (PRECEDING|FOLLOWING)`,
		cases: []string{"core/range-frames"},
		limit: func(full func(types.Server) *dialects.Dialect, server types.Server) *dialects.Dialect {
			d := full(server)
			d.NoRangeOffsets = true
			return d
		},
	},
	{
		name: "plain joins only", engines: []string{"duckdb", "postgres"}, never: `FULL JOIN`,
		cases: []string{"growth/join-chains", "core/joins-and-unions"},
		limit: func(full func(types.Server) *dialects.Dialect, server types.Server) *dialects.Dialect {
			d := full(server)
			d.FullJoin, d.ExistsPerRow = false, true
			return d
		},
	},
	{
		name: "version 14", engines: []string{"postgres"}, never: `MERGE INTO|NULLS NOT DISTINCT`,
		cases: []string{"core/target-options", "core/null-keys", "core/duplicate-keys", "core/exact-changes", "sync/timestamps"},
		limit: func(full func(types.Server) *dialects.Dialect, server types.Server) *dialects.Dialect {
			server.Major = 14
			return full(server)
		},
	},
	{
		name: "definitions commit", engines: []string{"postgres", "mariadb"}, never: `TEMPORARY`,
		cases: []string{"core/target-options", "core/rollback", "core/null-keys", "steps/pivot", "steps/copy-and-write", "sync/timestamps"},
		limit: func(full func(types.Server) *dialects.Dialect, server types.Server) *dialects.Dialect {
			d := full(server)
			d.TemporaryTables, d.TransactionalDDL, d.CreateAs, d.IndexesKeys = false, false, false, false
			d.Snapshot, d.LockSources, d.Analyze = "", "", ""
			d.Versioning, d.ReadsSnapshot, d.Triggers = nil, false, dialects.Triggers{}
			return d
		},
	},
	tokensAndMerges,
}

// withTokens gives an engine Snowflake's way to follow and load tables. A sum of hashes stands in for a table's token,
// and a limitedSession answers for the counts of a MERGE.
func withTokens(full func(types.Server) *dialects.Dialect, server types.Server) *dialects.Dialect {
	d := full(server)
	d.ReadsSnapshot, d.QueriesOnlyRead, d.CheapChecksum = false, true, 3
	d.Tokens = &dialects.Tokens{Batch: 3, Query: func(d *dialects.Dialect, tables []types.TableName) string {
		var queries []string
		for _, table := range tables {
			queries = append(queries, "SELECT concat(count(*), ':', sum(hash(CAST(whole AS VARCHAR)))) AS token, count(*) AS size FROM "+d.TableName(tree.Table{Name: table})+" AS whole")
		}
		return d.Numbered(queries)
	}}
	d.MergeCounts = func(_ tree.Merge, count string) string { return "SELECT " + mergeCountsHole + ", (" + count + ")" }
	return d
}

const mergeCountsHole = "{merge counts}"

// fallbackSubqueries spells two functions as subqueries, and refuses those inside an aggregate or a window function.
func fallbackSubqueries(d *dialects.Dialect) {
	for _, op := range []tree.Op{tree.JSONText, tree.SplitPart} {
		spell := d.Functions[op]
		d.Functions[op] = func(e *tree.Expr) *tree.Expr { return dialects.Fill(e, "(SELECT {0})", spell(e)) }
	}
	for _, op := range []tree.Op{tree.Sum, tree.Lag, tree.StringAgg} {
		spell := d.Functions[op]
		d.Functions[op] = func(e *tree.Expr) *tree.Expr {
			bound := e.Contains(func(node *tree.Expr) bool { return node.Op == tree.Column }) // it is also measured before it is placed
			if bound && slices.ContainsFunc(e.Children(), d.HoldsSubquery) {
				return dialects.Refuse("%s holds a subquery", op)
			}
			return spell(e)
		}
	}
}

// limitedSession fails the test for SQL that the limited engine would refuse.
type limitedSession struct {
	warehouse.Session
	t                *testing.T
	never            *regexp.Regexp
	commitsOnDDL, in bool
	// merged counts the actions of the last MERGE that had a query for its source.
	merged map[string]int
}

var fallbackDDL = regexp.MustCompile(`^(CREATE|ALTER|DROP) (TABLE|UNLOGGED|TRANSIENT|INDEX|UNIQUE|VIEW|OR|SCHEMA) `)

func (s *limitedSession) Begin(ctx context.Context) error { s.in = true; return s.Session.Begin(ctx) }

func (s *limitedSession) Commit(ctx context.Context) error {
	s.in = false
	return s.Session.Commit(ctx)
}

func (s *limitedSession) Rollback(ctx context.Context) error {
	s.in = false
	return s.Session.Rollback(ctx)
}

func (s *limitedSession) Exec(ctx context.Context, sql string) (int64, error) {
	if s.never.MatchString(sql) || s.in && s.commitsOnDDL && fallbackDDL.MatchString(sql) {
		s.t.Errorf("the engine would refuse:\n%s", sql)
	}
	if !strings.HasPrefix(sql, "MERGE") || !strings.Contains(sql, "USING (\n") {
		return s.Session.Exec(ctx, sql)
	}
	var actions types.Result
	err := s.Session.Query(ctx, sql+" RETURNING merge_action", actions.Collect)
	s.merged = map[string]int{}
	for _, row := range actions.Rows {
		s.merged[row[0].Text]++
	}
	return int64(len(actions.Rows)), err
}

func (s *limitedSession) Query(ctx context.Context, sql string, read func([]types.Column, types.Stream) error) error {
	counts := fmt.Sprintf("%d, %d, %d", s.merged["INSERT"], s.merged["UPDATE"], s.merged["DELETE"])
	return s.Session.Query(ctx, strings.Replace(sql, mergeCountsHole, counts, 1), read)
}

func (l limitation) project(t *testing.T, engine warehousetest.Engine) *runnertest.Project {
	p := runnertest.New(t, engine)
	p.Engines = slices.Clone(p.Engines)
	for i, full := range p.Engines {
		limited := &p.Engines[i]
		limited.Dialect = func(server types.Server) *dialects.Dialect { return l.limit(full.Dialect, server) }
		limited.Connect = func(ctx context.Context, config warehouse.Config) (warehouse.Session, error) {
			session, err := full.Connect(ctx, config)
			if err != nil {
				return nil, err
			}
			commits := !limited.Dialect(session.Server()).TransactionalDDL
			return &limitedSession{Session: session, t: t, never: regexp.MustCompile(l.never), commitsOnDDL: commits}, nil
		}
	}
	return p
}

// fallbackReplay follows a case, and returns what each run counted, the rows that it looks at, and the tables at its end.
func fallbackReplay(p *runnertest.Project, archive *txtar.Archive) (seen []any) {
	for _, section := range archive.Files {
		switch verb, rest, _ := strings.Cut(section.Name, " "); {
		case verb == "sql":
			p.Exec(slices.DeleteFunc(strings.Split(string(section.Data), ";\n"), func(sql string) bool { return sql == "" })...)
		case verb == "run", verb == "exit" && strings.Contains(rest, " run"):
			outcomes, err := p.Try(p.T.Context(), runner.Request{FullRefresh: strings.Contains(rest, "--full-refresh")})
			if verb == "run" {
				p.Must(err)
			}
			counts := map[string][4]int64{}
			for name, outcome := range outcomes {
				counts[name] = [4]int64{outcome.Inserted, outcome.Updated, outcome.Deleted, outcome.Errors}
			}
			seen = append(seen, section.Name, err == nil, counts)
		case verb == "rows" && strings.HasPrefix(rest, "select "):
			seen = append(seen, section.Name, p.Lines(rest))
		case verb == "rows":
			seen = append(seen, section.Name, p.Lines("select * from "+rest))
		case strings.Contains(verb, "."):
			p.Write(section.Name, string(section.Data))
		}
	}
	schema := "current_schema()"
	if p.Engine.Product == "mysql" || p.Engine.Product == "mariadb" {
		schema = "database()"
	}
	return append(seen, p.Lines("select table_name from information_schema.tables where table_name <> 'quern_journal' and table_schema = "+schema))
}

func TestFallbacksGiveTheSameRows(t *testing.T) {
	for _, l := range limitations {
		for _, name := range l.cases {
			archive, err := txtar.ParseFile("../testdata/cases/" + name + ".txtar")
			if err != nil {
				t.Fatal(err)
			}
			for _, engineName := range l.engines {
				t.Run(l.name+"/"+name+"/"+engineName, func(t *testing.T) {
					t.Parallel()
					engine := warehousetest.Named(t, engineName)
					want := fallbackReplay(runnertest.New(t, engine), archive)
					if diff := cmp.Diff(want, fallbackReplay(l.project(t, engine), archive)); diff != "" {
						t.Error(diff)
					}
				})
			}
		}
	}
}

func TestTokensNeverLeaveAStaleTable(t *testing.T) {
	p := tokensAndMerges.project(t, warehousetest.Named(t, "duckdb"))
	p.Exec("create table src (id int, n int)", "insert into src select range, 0 from range(6)")
	p.Write("spaces/a.yaml", `datasets:
  kept: {from: src, key: [id]}
  shown: {from: kept, target: {option: view}}
  large: {from: shown, key: [id], where: n > 0}
  replaced: {from: large}`)
	p.Write("spaces/b.yaml", "datasets: {other: {from: a.large, key: [id]}}")
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 10 {
		table, id := []string{"src", "src", "kept", "large", "replaced", "other"}[random.IntN(6)], random.IntN(9)
		if round > 0 {
			p.Exec(fmt.Sprintf("delete from %s where id = %d", table, id), fmt.Sprintf("insert into %s select %d, %d where %t", table, id, random.IntN(3), random.IntN(4) > 0))
		}
		p.Run()
		for _, table := range []string{"large", "replaced", "other"} {
			if diff := cmp.Diff(p.Lines("from src where n > 0 order by id"), p.Lines("from "+table+" order by id")); diff != "" {
				t.Fatalf("round %d, %s: %s", round, table, diff)
			}
		}
		if random.IntN(2) == 0 {
			continue
		}
		for name, outcome := range p.Run() {
			if outcome.Refresh != "unchanged" && name != "shown" {
				t.Errorf("round %d: an idle run has %s %s, since %s", round, outcome.Refresh, name, outcome.Reason)
			}
		}
	}
	p.Exec("insert into src values (20, 1)", "insert into kept values (20, 2), (20, 3)")
	p.Run()
	mustHaveRows(p, "from kept where id = 20", "20|1")
}
