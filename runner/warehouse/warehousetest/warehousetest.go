// Package warehousetest gives tests real databases. It starts throwaway servers on loopback,
// each when it is first needed, and they end with the test process however that ends.
//
//	QUERN_TEST_ENGINES       narrows the engines, as in duckdb,postgres
//	QUERN_TEST_REQUIRE_ALL   1 fails the tests if a server's binaries are missing
//	QUERN_TEST_POSTGRES_BIN, QUERN_TEST_POSTGRES18_BIN, QUERN_TEST_MYSQL_BIN, QUERN_TEST_MARIADB_BIN, QUERN_TEST_TRINO_BIN
//	                         name the folder of a server's binaries
//	QUERN_TEST_SQLSERVER_URL, QUERN_TEST_SNOWFLAKE_URL
//	                         add a server on which the user may create and drop databases
//	QUERN_TEST_TRINO_URL     is a running Trino on this machine to use, which has dynamic catalogs
package warehousetest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/quern-dev/quern/runner/warehouse"
)

// Engine is one database system that tests can use.
type Engine struct {
	// Name is duckdb, postgres, postgres18, mysql, mariadb, trino, sqlserver or snowflake.
	Name string
	// Product is the same as types.Server's, so postgres for postgres18.
	Product string
	// Connect opens a session.
	Connect warehouse.Connector

	// create and createBinary make the database %s, and drop removes it.
	create, createBinary, drop string
	// server is nil for an embedded engine, and for one at externalURL.
	server      *server
	externalURL string
}

// Main runs a package's tests, says which engines they leave out, and stops the servers. Call it from TestMain.
func Main(m *testing.M) { os.Exit(Run(m)) }

// Run is Main for a TestMain that exits by other means. It returns the status.
func Run(m *testing.M) int {
	found := survey()
	for _, reason := range found.missing {
		fmt.Fprintln(os.Stderr, "left out:", reason)
	}
	if found.err != nil {
		fmt.Fprintln(os.Stderr, found.err)
		return 1
	}
	code := m.Run()
	dropCatalogs()
	for _, engine := range slices.Concat(found.engines, found.sampled) {
		if engine.server != nil {
			engine.server.remove()
		}
	}
	return code
}

// Engines lists the engines at hand.
func Engines(t testing.TB) []Engine {
	t.Helper()
	found := survey()
	if found.err != nil {
		t.Fatal(found.err)
	}
	return found.engines
}

// TakingTurns holds pairs of engines of which Each gives a test only one, always the same, to save time.
// A package sets it before Main. It has no effect with QUERN_TEST_LONG or QUERN_TEST_ENGINES.
var TakingTurns [][2]string

// Each runs a subtest on every engine at hand.
func Each(t *testing.T, test func(*testing.T, Engine)) {
	t.Helper()
	engines := slices.Clone(Engines(t))
	if os.Getenv("QUERN_TEST_LONG") != "1" && os.Getenv("QUERN_TEST_ENGINES") == "" {
		turn := crc32.ChecksumIEEE([]byte(t.Name())) % 2
		for _, pair := range TakingTurns {
			if slices.ContainsFunc(engines, func(engine Engine) bool { return engine.Name == pair[turn] }) {
				engines = slices.DeleteFunc(engines, func(engine Engine) bool { return engine.Name == pair[1-turn] })
			}
		}
	}
	for _, engine := range engines {
		t.Run(engine.Name, func(t *testing.T) { test(t, engine) })
	}
}

// Named returns one engine, or skips the test if it is not at hand. It also finds Trino,
// which is too slow for Engines to list unless QUERN_TEST_ENGINES names it.
func Named(t testing.TB, name string) Engine {
	t.Helper()
	for _, engine := range slices.Concat(Engines(t), survey().sampled) {
		if engine.Name == name {
			return engine
		}
	}
	t.Skipf("%s is not among the engines at hand", name)
	return Engine{}
}

// NewDatabase returns the URL of an empty database with the engine's usual collation. It lasts as long as the test.
func (e Engine) NewDatabase(t testing.TB) string {
	t.Helper()
	return e.newDatabase(t, e.create)
}

// NewBinaryDatabase is NewDatabase with text that compares by code point.
func (e Engine) NewBinaryDatabase(t testing.TB) string {
	t.Helper()
	return e.newDatabase(t, e.createBinary)
}

func (e Engine) newDatabase(t testing.TB, create string) string {
	t.Helper()
	if e.Product == "trino" {
		return e.newCatalog(t)
	}
	if create == "" {
		return "duckdb:" + filepath.Join(t.TempDir(), "warehouse.duckdb")
	}
	name := databaseName()
	admin := e.ServerURL(t)
	if err := e.administer(admin, fmt.Sprintf(create, name)); err != nil {
		t.Fatalf("creating a database on %s: %v", e.Name, err)
	}
	t.Cleanup(func() {
		if err := e.administer(admin, fmt.Sprintf(e.drop, name)); err != nil {
			t.Logf("dropping %s on %s: %v", name, e.Name, err)
		}
	})
	return withDatabase(admin, name)
}

func databaseName() string { return "quern_test_" + strings.ToLower(rand.Text()[:10]) }

// ServerURL starts the server if need be, and returns the URL of a user who may create databases.
func (e Engine) ServerURL(t testing.TB) string {
	t.Helper()
	if e.server == nil {
		return e.externalURL
	}
	if err := e.server.ensure(); err != nil {
		t.Fatalf("starting %s: %v", e.Name, err)
	}
	return e.server.url()
}

func (e Engine) administer(url, sql string) error {
	session, err := e.Connect(context.Background(), warehouse.Config{URL: url, LockTimeout: adminLockTimeout})
	if err != nil {
		return err
	}
	_, err = session.Exec(context.Background(), sql)
	return errors.Join(err, session.Close())
}

var databaseOption = regexp.MustCompile(`(?i)([?&]database=)[^&]*`)

// withDatabase replaces the database of a URL: its option if it has one, since that wins, and otherwise its path.
func withDatabase(url, database string) string {
	host := max(strings.LastIndex(url, "@"), strings.Index(url, "//")+2)
	if databaseOption.MatchString(url[host:]) {
		return url[:host] + databaseOption.ReplaceAllString(url[host:], "${1}"+database)
	}
	rest, query, hasQuery := strings.Cut(url[host:], "?")
	authority, _, _ := strings.Cut(rest, "/")
	if hasQuery {
		database += "?" + query
	}
	return url[:host] + authority + "/" + database
}

// Open connects to a database until the test ends.
func (e Engine) Open(t testing.TB, url string) warehouse.Session {
	t.Helper()
	return e.OpenConfig(t, warehouse.Config{URL: url})
}

// OpenConfig is Open with the other settings too.
func (e Engine) OpenConfig(t testing.TB, config warehouse.Config) warehouse.Session {
	t.Helper()
	session, err := e.Connect(context.Background(), config)
	if err != nil {
		t.Fatalf("connecting to %s: %v", e.Name, err)
	}
	t.Cleanup(func() {
		if err := session.Close(); err != nil {
			t.Errorf("closing a session on %s: %v", e.Name, err)
		}
	})
	return session
}

// Dedicated returns the engine on a server that only this test uses. That suits a test that restarts the server,
// or that makes schemas on MySQL, where all of a server's databases share them.
func (e Engine) Dedicated(t testing.TB) Engine { return e.dedicated(t, false) }

// Durable is Dedicated with the server's ordinary settings, fsync among them, for benchmarks.
func (e Engine) Durable(t testing.TB) Engine { return e.dedicated(t, true) }

func (e Engine) dedicated(t testing.TB, durable bool) Engine {
	if e.server != nil {
		e.server = &server{program: e.server.program, connect: e.Connect, binary: e.server.binary, durable: durable}
		t.Cleanup(e.server.remove)
	}
	return e
}

// Restart crashes the server and starts it again at the same address. It skips the test
// unless this package started the server.
func (e Engine) Restart(t testing.TB) {
	t.Helper()
	if e.server == nil {
		t.Skipf("%s has no server to restart", e.Name)
	}
	if err := e.server.restart(); err != nil {
		t.Fatalf("restarting %s: %v", e.Name, err)
	}
}
