// Package runnertest gives tests a project on a real database.
package runnertest

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner"
	"github.com/quern-dev/quern/runner/engines"
	"github.com/quern-dev/quern/runner/warehouse"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

// Project is a folder and its warehouse.
type Project struct {
	T      testing.TB
	Engine warehousetest.Engine
	Dir    string
	URL    string
	// Engines may be replaced, to wrap the connectors.
	Engines []runner.Engine
	// PreferChanges is added to every request, so that a test's few rows are refreshed as many would be.
	PreferChanges bool
}

// New returns an empty project on a new database with the engine's usual collation.
func New(t testing.TB, engine warehousetest.Engine) *Project {
	return On(t, engine, engine.NewDatabase(t))
}

// On returns an empty project on a database.
func On(t testing.TB, engine warehousetest.Engine, url string) *Project {
	return &Project{T: t, Engine: engine, Dir: t.TempDir(), URL: url, Engines: engines.All}
}

// Write writes one of the project's files.
func (p *Project) Write(path, content string) {
	p.T.Helper()
	path = filepath.Join(p.Dir, path)
	p.Must(os.MkdirAll(filepath.Dir(path), 0o755))
	p.Must(os.WriteFile(path, []byte(content), 0o644))
}

// Must ends the test on an error.
func (p *Project) Must(err error) {
	p.T.Helper()
	if err != nil {
		p.T.Fatal(err)
	}
}

// Runner loads the project as its files are now.
func (p *Project) Runner() *runner.Runner {
	project, mistakes := spec.Load(p.Dir, spec.Options{LookupEnv: func(name string) (string, bool) {
		if name == "QUERN_WAREHOUSE" {
			return p.URL, true
		}
		return os.LookupEnv(name)
	}})
	r := runner.New(project, mistakes, p.Engines)
	p.T.Cleanup(func() { p.Must(r.Close()) })
	return r
}

// Try runs a request, and returns each dataset's outcome by name.
func (p *Project) Try(ctx context.Context, request runner.Request) (map[string]*catalog.Dataset, error) {
	r := p.Runner()
	request.PreferChanges = request.PreferChanges || p.PreferChanges
	runs, err := r.Run(ctx, request)
	p.Must(r.Close())
	outcomes := map[string]*catalog.Dataset{}
	for _, run := range runs {
		for _, dataset := range run.Datasets {
			outcomes[dataset.Name] = dataset
		}
	}
	return outcomes, err
}

// Run runs some spaces and datasets, or all, which must succeed.
func (p *Project) Run(names ...string) map[string]*catalog.Dataset {
	p.T.Helper()
	outcomes, err := p.Try(context.Background(), runner.Request{Names: names})
	p.Must(err)
	return outcomes
}

// session connects for one call, so that an embedded database is free for other processes in between.
func (p *Project) session(use func(warehouse.Session)) {
	p.T.Helper()
	session, err := p.Engine.Connect(context.Background(), warehouse.Config{URL: p.URL, Dir: p.Dir})
	p.Must(err)
	defer func() { p.Must(session.Close()) }()
	use(session)
}

// Exec runs statements in standard SQL, respelled by Portable.
func (p *Project) Exec(statements ...string) {
	p.T.Helper()
	p.session(func(session warehouse.Session) {
		for _, sql := range statements {
			sql = Portable(p.Engine.Product, sql)
			if p.Engine.Product == "trino" {
				sql = p.withCasts(session, sql)
			}
			warehousetest.Exec(p.T, session, sql)
		}
	})
}

// Query returns the result of a query in standard SQL.
func (p *Project) Query(sql string) types.Result {
	p.T.Helper()
	return p.QueryAsIs(Portable(p.Engine.Product, sql))
}

// QueryAsIs returns the result of a query in the engine's own SQL.
func (p *Project) QueryAsIs(sql string) (result types.Result) {
	p.T.Helper()
	p.session(func(session warehouse.Session) { result = warehousetest.Query(p.T, session, sql) })
	return result
}

// Lines returns a query's rows as sorted lines such as 1|a|NULL.
func (p *Project) Lines(sql string) []string {
	p.T.Helper()
	var lines []string
	for _, row := range p.Query(sql).Rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = cell.Text
			if !cell.Valid {
				cells[i] = "NULL"
			}
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	slices.Sort(lines)
	return lines
}

var respelled = regexp.MustCompile(`'(?:[^']|'')*'|"[^"]*"|\b(?:timestamp|varchar|json|text|smallint|float|boolean|true|false)\b`)

// rephrased holds, for each engine, the phrases that it has in another form or lacks.
var rephrased = map[string][]struct {
	phrase *regexp.Regexp
	with   string
}{
	"sqlserver": {
		{regexp.MustCompile(`(?s)^\s*create table (\S+) as (select .*?) from `), "$2 into $1 from "},
		{regexp.MustCompile(`^(\s*alter table \S+ add) column `), "$1 "},
		{regexp.MustCompile(`\b(?:date|timestamp) ('\d{4}-)`), "$1"},
	},
	"trino": {
		{regexp.MustCompile(`,\s*primary key \([^)]*\)| primary key`), ""},
		{regexp.MustCompile(`([(,] ?)(-?\d{19,})([,)])`), "${1}decimal '$2'$3"},
		{regexp.MustCompile(`([=<>] )('\d{4}-\d\d-\d\d \d\d:[\d:.]+')`), "${1}timestamp $2"},
		{regexp.MustCompile(`([=<>] )('\d{4}-\d\d-\d\d')`), "${1}date $2"},
	},
}

// Portable respells the few parts of a test's standard SQL that an engine would refuse or read differently.
func Portable(product, sql string) string {
	words := map[string]map[string]string{
		"mysql":     {"timestamp": "datetime(6)"},
		"mariadb":   {"timestamp": "datetime(6)"},
		"sqlserver": {"timestamp": "datetime2(6)", "varchar": "nvarchar", "json": "nvarchar(max)", "boolean": "bit", "true": "1", "false": "0"},
		"snowflake": {"json": "varchar"},
		"trino":     {"json": "varchar", "text": "varchar", "smallint": "integer", "float": "double"},
	}[product]
	for _, rule := range rephrased[product] {
		sql = rule.phrase.ReplaceAllString(sql, rule.with)
	}
	mysql := product == "mysql" || product == "mariadb"
	return respelled.ReplaceAllStringFunc(sql, func(token string) string {
		switch {
		case token[0] == '\'' && (mysql || product == "snowflake"):
			return strings.ReplaceAll(token, `\`, `\\`)
		case token[0] == '\'' && product == "sqlserver":
			return "N" + token
		case token[0] == '"' && mysql:
			return "`" + token[1:len(token)-1] + "`"
		case token[0] == '"' && product == "trino": // whose UPDATE finds a column only in lower case
			return strings.ToLower(token)
		case words[token] != "":
			return words[token]
		}
		return token
	})
}
