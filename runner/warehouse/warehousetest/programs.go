package warehousetest

import (
	"fmt"
	"os"
	"path/filepath"
)

// program is how one kind of server is found, set up and run.
type program struct {
	name string
	// dirs are searched after PATH, and may hold wildcards.
	dirs []string
	// url takes the port.
	url string
	// crash is the signal that ends the server and its children at once.
	crash string
	// refusesRoot is true for a server that must be run as another user.
	refusesRoot       bool
	initialize, serve func(*server) []string
	// hasty are the options that trade durability for speed.
	hasty []string
}

var postgresProgram = program{
	name:  "postgres",
	dirs:  []string{"/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin", "/opt/*/bin", "/opt/homebrew/opt/postgresql*/bin"},
	url:   "postgres://postgres@127.0.0.1:%d/postgres",
	crash: "QUIT", refusesRoot: true,
	initialize: func(s *server) []string {
		return []string{
			filepath.Join(filepath.Dir(s.binary), "initdb"), "-D", s.dataDir(), "-U", "postgres",
			"--auth=trust", "--encoding=UTF8", "--locale=C", "--lc-ctype=C.UTF-8", "--no-sync",
		}
	},
	serve: func(s *server) []string {
		return []string{s.binary, "-D", s.dataDir(), "-h", "127.0.0.1", "-p", fmt.Sprint(s.port), "-k", ""}
	},
	hasty: []string{"-c", "fsync=off", "-c", "full_page_writes=off", "-c", "max_connections=200"},
}

var mysqlProgram = program{
	name: "mysqld", dirs: mysqlDirs, url: mysqlURL, crash: "KILL",
	initialize: func(s *server) []string {
		return mysqlCommand(s.binary, s, "--initialize-insecure", "--innodb-flush-method=nosync", "--innodb-doublewrite=OFF",
			"--innodb-redo-log-capacity=16M", "--innodb-flush-log-at-trx-commit=0")
	},
	serve: func(s *server) []string { return append(mysqlServe(s), "--mysqlx=OFF") },
	hasty: append([]string{"--sync-binlog=0", "--performance-schema=OFF"}, innodbHasty...),
}

var mariadbProgram = program{
	name: "mariadbd", dirs: mysqlDirs, url: mysqlURL, crash: "KILL",
	initialize: func(s *server) []string {
		install := filepath.Join(filepath.Dir(s.binary), "..", "bin", "mariadb-install-db")
		return mysqlCommand(filepath.Clean(install), s, "--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve",
			"--innodb-flush-method=nosync", "--innodb-log-file-size=16M", "--debug-no-sync")
	},
	// This one stores the names of tables in lower case, as servers on Windows do. The MySQL server keeps their case.
	serve: func(s *server) []string { return append(mysqlServe(s), "--lower-case-table-names=1") },
	hasty: append([]string{"--debug-no-sync"}, innodbHasty...),
}

const mysqlURL = "mysql://root@127.0.0.1:%d/"

var (
	mysqlDirs   = []string{"/usr/sbin", "/usr/local/mysql/bin", "/opt/*/bin", "/opt/homebrew/opt/m*/bin"}
	innodbHasty = []string{"--innodb-flush-method=nosync", "--innodb-flush-log-at-trx-commit=2", "--innodb-doublewrite=OFF"}
)

func mysqlCommand(binary string, s *server, options ...string) []string {
	// Servers that share a folder for temporary files delete each other's when they start.
	command := []string{binary, "--no-defaults", "--datadir=" + s.dataDir(), "--tmpdir=" + s.dir}
	if os.Geteuid() == 0 {
		command = append(command, "--user=root")
	}
	return append(command, options...)
}

func mysqlServe(s *server) []string {
	return mysqlCommand(s.binary, s, "--bind-address=127.0.0.1", fmt.Sprint("--port=", s.port), "--socket="+filepath.Join(s.dir, "socket"))
}
