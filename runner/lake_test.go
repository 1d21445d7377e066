package runner_test

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/duckdb"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner"
	"github.com/quern-dev/quern/runner/engines"
	"github.com/quern-dev/quern/runner/runnertest"
	"github.com/quern-dev/quern/runner/warehouse"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

// A mock lake is DuckDB without transactions, whose tables have snapshots as Iceberg's do. It is no test of Trino's SQL,
// but is quick enough to try the snapshot protocol with a fault at every statement.

// mockLakes holds each *mockLake under its URL.
var mockLakes sync.Map

func init() {
	engines.All = append(engines.All, runner.Engine{Schemes: []string{"mocklake"}, Connect: connectToMockLake, Dialect: mockLakeDialect})
}

func onMockLake(t *testing.T) *runnertest.Project {
	engine := warehousetest.Named(t, "duckdb")
	engine, url := asMockLake(t, engine, engine.NewDatabase(t))
	return runnertest.On(t, engine, url)
}

// asMockLake returns the engine and the URL by which a DuckDB database is a mock lake.
func asMockLake(t *testing.T, engine warehousetest.Engine, url string) (warehousetest.Engine, string) {
	warehousetest.Exec(t, engine.Open(t, url), "CREATE SCHEMA snapshots")
	mockLakes.Store("mocklake:"+url, &mockLake{url: url, connect: engine.Connect, tables: map[string]*mockTable{}})
	engine.Connect = connectToMockLake
	return engine, "mocklake:" + url
}

type mockLake struct {
	url     string
	connect warehouse.Connector
	// mutex guards the rest, and makes a statement and its snapshot one.
	mutex  sync.Mutex
	tables map[string]*mockTable
	last   int
}

func mockName(name types.TableName) string { return strings.TrimPrefix(name.String(), "main.") }

// table returns a copy of a table's state, which has no head if there is no such table.
func (l *mockLake) table(name types.TableName) mockTable {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	table := *cmp.Or(l.tables[mockName(name)], &mockTable{})
	table.parents = maps.Clone(table.parents)
	return table
}

// mockTable has the parent of each of its snapshots, or 0. Their rows are in the schema snapshots.
type mockTable struct {
	parents      map[int]int
	head, newest int
}

type mockLakeSession struct {
	warehouse.Session
	lake *mockLake
}

func connectToMockLake(ctx context.Context, config warehouse.Config) (warehouse.Session, error) {
	found, _ := mockLakes.Load(config.URL)
	mock := found.(*mockLake)
	config.URL = mock.url
	session, err := mock.connect(ctx, config)
	return mockLakeSession{session, mock}, err
}

func (s mockLakeSession) Server() types.Server {
	server := s.Session.Server()
	server.Cluster = "mocklake:" + s.lake.url
	return server
}

var (
	mockWrite    = regexp.MustCompile(`(?i)^(create (?:or replace )?table|drop table if exists|insert into|merge into|delete from|update|truncate table) (?:main\.)?([\w.]+)`)
	mockRename   = regexp.MustCompile(`^ALTER TABLE (?:main\.)?(\w+\.)?(\w+) RENAME TO (\w+)`)
	mockRollBack = regexp.MustCompile(`^ROLL BACK ([\w.]+) TO (\d+)`)
)

func (s mockLakeSession) Exec(ctx context.Context, sql string) (int64, error) {
	l := s.lake
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if found := mockRollBack.FindStringSubmatch(sql); found != nil {
		_, _ = fmt.Sscan(found[2], &l.tables[found[1]].head) // it is digits
		if _, err := s.Session.Exec(ctx, "DELETE FROM "+found[1]); err != nil {
			return 0, err
		}
		return s.Session.Exec(ctx, fmt.Sprintf("INSERT INTO %s BY NAME SELECT * FROM snapshots.at_%s", found[1], found[2]))
	}
	rows, err := s.Session.Exec(ctx, sql)
	if found := mockRename.FindStringSubmatch(sql); found != nil && err == nil {
		from, to := found[1]+found[2], found[1]+found[3]
		l.tables[to], l.tables[from] = l.tables[from], nil
	}
	found := mockWrite.FindStringSubmatch(sql)
	if found == nil || err != nil {
		return rows, err
	}
	verb, name := strings.ToLower(found[1]), found[2]
	creates := strings.HasPrefix(verb, "create")
	switch {
	case strings.HasPrefix(verb, "drop"):
		l.tables[name] = nil
		return rows, nil
	case !creates && rows == 0 && verb != "truncate table", strings.HasSuffix(name, "quern_state"), strings.HasSuffix(name, "quern_journal"):
		return rows, nil
	case l.tables[name] == nil:
		l.tables[name] = &mockTable{parents: map[int]int{}}
	case creates:
		l.tables[name].head = 0
	}
	l.last++
	table := l.tables[name]
	table.parents[l.last], table.head, table.newest = table.head, l.last, l.last
	_, err = s.Session.Exec(ctx, fmt.Sprintf("CREATE TABLE snapshots.at_%d AS SELECT * FROM %s", l.last, name))
	return rows, err
}

func mockLakeDialect(server types.Server) *dialects.Dialect {
	found, _ := mockLakes.Load(server.Cluster)
	l, d := found.(*mockLake), duckdb.New(server)
	d.TransactionalDDL, d.TemporaryTables, d.ReadsSnapshot, d.InlinesTransitory, d.IndexesKeys = false, false, false, false, false
	d.AlwaysQualifies, d.Merge, d.Analyze, d.Truncate, d.ConvertColumn = true, true, "", "", ""
	d.SlowStatements, d.ShufflesJoins = true, true
	const none = "SELECT 1 WHERE FALSE"
	values := func(rows []string) string {
		if rows == nil {
			return none
		}
		return "VALUES " + strings.Join(rows, ", ")
	}
	each := func(form string) func(*dialects.Dialect, []types.TableName) string {
		return func(_ *dialects.Dialect, names []types.TableName) string {
			var rows []string
			for i, name := range names {
				if t := l.table(name); t.head != 0 {
					rows = append(rows, fmt.Sprintf(form, i, t.head, t.newest, t.parents[t.head], len(t.parents)))
				}
			}
			return values(rows)
		}
	}
	d.Tokens = &dialects.Tokens{Query: each("(%[1]d, '%[2]d %[3]d', NULL /* row_count */)"), Batch: 100, AtCommit: true}
	d.Publishing = &dialects.Publishing{
		Snapshots: each("(%[1]d, '%[2]d %[3]d', %[2]d, NULLIF(%[4]d, 0), %[5]d, 0)"), Batch: 100, CompactFrom: math.MaxInt,
		Ancestors: func(_ *dialects.Dialect, name types.TableName) string {
			var rows []string
			t := l.table(name)
			for id := t.head; id != 0; id = t.parents[id] {
				rows = append(rows, fmt.Sprintf("(%d, NULLIF(%d, 0))", id, t.parents[id]))
			}
			return values(rows)
		},
		RowsAt: func(_ *dialects.Dialect, _ types.TableName, columns []string, id, since string) string {
			rows := "SELECT " + strings.Join(columns, ", ") + " FROM "
			if since == "" {
				return rows + "snapshots.at_" + id
			}
			return fmt.Sprintf("(%[1]ssnapshots.at_%[2]s EXCEPT ALL %[1]s(FROM snapshots.at_%[3]s UNION ALL BY NAME FROM snapshots.at_%[2]s WHERE FALSE))", rows, id, since)
		},
		RollBack: func(_ *dialects.Dialect, name types.TableName, id string) string {
			return "ROLL BACK " + mockName(name) + " TO " + id
		},
		ShowTable: "SELECT count(*) FROM {table}",
		Replace: func(_ *dialects.Dialect, table, rows types.TableName, _ string) string {
			return "CREATE OR REPLACE TABLE " + mockName(table) + " AS SELECT * FROM " + mockName(rows)
		},
		Running: func(*dialects.Dialect, string) string { return none },
	}
	return d
}
