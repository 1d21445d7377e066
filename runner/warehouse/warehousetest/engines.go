package warehousetest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/quern-dev/quern/runner/warehouse/duckdb"
	"github.com/quern-dev/quern/runner/warehouse/mysql"
	"github.com/quern-dev/quern/runner/warehouse/postgres"
	"github.com/quern-dev/quern/runner/warehouse/snowflake"
	"github.com/quern-dev/quern/runner/warehouse/sqlserver"
	"github.com/quern-dev/quern/runner/warehouse/trino"
)

const adminLockTimeout = 5 * time.Second

// candidate is an engine and the way to find it.
type candidate struct {
	Engine
	// program is nil unless the engine's server is started here.
	program *program
	// version matches what the right binary says to --version. It is empty where any will do.
	version string
	// external is true when only a URL in the environment can supply the server.
	external bool
	// costly is true for an engine that Engines lists only if QUERN_TEST_ENGINES names it.
	costly bool
}

func candidates() []candidate {
	postgresNamed := func(name string) Engine {
		return Engine{
			Name: name, Product: "postgres", Connect: postgres.Connect,
			create:       "CREATE DATABASE %s TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US'",
			createBinary: "CREATE DATABASE %s", drop: "DROP DATABASE %s WITH (FORCE)",
		}
	}
	mysqlNamed := func(name, binary string) Engine {
		return Engine{
			Name: name, Product: name, Connect: mysql.Connect,
			create:       "CREATE DATABASE %s CHARACTER SET utf8mb4",
			createBinary: "CREATE DATABASE %s COLLATE " + binary, drop: "DROP DATABASE %s",
		}
	}
	return []candidate{
		{Engine: Engine{Name: "duckdb", Product: "duckdb", Connect: duckdb.Connect}},
		{Engine: postgresNamed("postgres"), program: &postgresProgram, version: `PostgreSQL\) 1[5-7]`},
		{Engine: postgresNamed("postgres18"), program: &postgresProgram, version: `PostgreSQL\) (1[89]|2\d)`},
		{Engine: mysqlNamed("mysql", "utf8mb4_0900_bin"), program: &mysqlProgram, version: `Ver ([89]|\d\d)\.[\d.]+(-[^M]\S*)? `},
		{Engine: mysqlNamed("mariadb", "utf8mb4_nopad_bin"), program: &mariadbProgram, version: `MariaDB`},
		{program: &trinoProgram, costly: true, Engine: Engine{Name: "trino", Product: "trino", Connect: trino.Connect}},
		{external: true, Engine: Engine{
			Name: "sqlserver", Product: "sqlserver", Connect: sqlserver.Connect,
			// With row versions, readers do not wait for writers. Azure SQL has them by default.
			create:       "CREATE DATABASE %[1]s; EXEC ('ALTER DATABASE %[1]s SET READ_COMMITTED_SNAPSHOT ON')",
			createBinary: "CREATE DATABASE %[1]s COLLATE Latin1_General_100_BIN2; EXEC ('ALTER DATABASE %[1]s SET READ_COMMITTED_SNAPSHOT ON')",
			drop:         "DROP DATABASE %s",
		}},
		{external: true, Engine: Engine{
			Name: "snowflake", Product: "snowflake", Connect: snowflake.Connect,
			create: "CREATE DATABASE %s", createBinary: "CREATE DATABASE %s", drop: "DROP DATABASE %s",
		}},
	}
}

type findings struct {
	engines []Engine
	// sampled are the costly engines that were found, and that nobody chose.
	sampled []Engine
	missing []string
	err     error
}

var survey = sync.OnceValue(func() (found findings) {
	all := candidates()
	chosen := strings.FieldsFunc(os.Getenv("QUERN_TEST_ENGINES"), func(r rune) bool { return r == ',' || r == ' ' })
	for _, name := range chosen {
		if !slices.ContainsFunc(all, func(c candidate) bool { return c.Name == name }) {
			found.err = fmt.Errorf("QUERN_TEST_ENGINES names the unknown engine %q", name)
		}
	}
	for _, c := range all {
		if len(chosen) > 0 && !slices.Contains(chosen, c.Name) {
			continue
		}
		err := c.find()
		if err == nil && c.costly && len(chosen) == 0 {
			found.sampled = append(found.sampled, c.Engine)
			continue
		} else if err == nil {
			found.engines = append(found.engines, c.Engine)
			continue
		}
		found.missing = append(found.missing, err.Error())
		if !c.external && os.Getenv("QUERN_TEST_REQUIRE_ALL") == "1" {
			found.err = errors.Join(found.err, fmt.Errorf("QUERN_TEST_REQUIRE_ALL is set, but %w", err))
		}
	}
	return found
})

func (c *candidate) find() error {
	variable := "QUERN_TEST_" + strings.ToUpper(c.Name)
	if c.external || c.costly {
		c.externalURL = os.Getenv(variable + "_URL")
	}
	if c.external && c.externalURL == "" {
		return fmt.Errorf("%s has no server; set %s_URL", c.Name, variable)
	}
	if c.program == nil || c.externalURL != "" {
		return nil
	}
	dirs := append(filepath.SplitList(os.Getenv("PATH")), c.program.dirs...)
	if dir := os.Getenv(variable + "_BIN"); dir != "" {
		dirs = []string{dir}
	}
	for _, dir := range dirs {
		binaries, _ := filepath.Glob(filepath.Join(dir, c.program.name)) // a malformed pattern just finds nothing
		for _, binary := range binaries {
			if c.hasVersion(binary) {
				if resolved, err := filepath.EvalSymlinks(binary); err == nil {
					binary = resolved
				}
				c.server = &server{program: c.program, connect: c.Connect, binary: binary}
				return nil
			}
		}
	}
	return fmt.Errorf("%s was not found; install it, or set %s_BIN to the folder of its %s", c.Name, variable, c.program.name)
}

func (c *candidate) hasVersion(binary string) bool {
	if c.version == "" {
		return true
	}
	version, _ := exec.Command(binary, "--version").Output()
	return regexp.MustCompile(c.version).Match(version)
}
