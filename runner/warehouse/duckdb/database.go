package duckdb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/duckdb/duckdb-go/v2/mapping"

	"github.com/quern-dev/quern/runner/warehouse"
	"github.com/quern-dev/quern/runner/warehouse/base"
)

// databases holds the one *database for each path that this process has opened.
var databases sync.Map

// database is a file that this process's sessions share. It is attached to an instance in memory, and read-only,
// so that other processes can read it too, until a session that writes arrives. Attaching it again for that session
// leaves the readers their connections and temporary tables.
type database struct {
	path, catalog string

	mutex    sync.Mutex
	instance mapping.Database
	sessions int
	writable bool
	// reading counts the statements and transactions of read-only sessions that are under way.
	reading int
	locks   map[string]*conn
}

func newDatabase(path, catalog string) *database {
	return &database{path: path, catalog: catalog, locks: map[string]*conn{}}
}

func isAbsent(path string) bool {
	_, err := os.Stat(path)
	return path == inMemory || errors.Is(err, fs.ErrNotExist)
}

func databaseAt(path string) *database {
	db := newDatabase(path, catalogName(path))
	if path == inMemory {
		return db
	}
	shared, _ := databases.LoadOrStore(path, db)
	return shared.(*database)
}

// catalogName is the name that DuckDB's own client gives a file, which its views may have stored.
func catalogName(path string) string {
	name, _, _ := strings.Cut(strings.Trim(filepath.Base(path), ".:"), ".")
	if slices.Contains([]string{"", "main", "memory", "system", "temp"}, strings.ToLower(name)) {
		return name + "_db"
	}
	return name
}

func (db *database) connect(ctx context.Context, settings url.Values, config warehouse.Config) (*conn, error) {
	db.mutex.Lock()
	defer db.mutex.Unlock()
	for deadline := time.Now().Add(base.LockTimeout(config)); !config.ReadOnly && !db.writable && db.reading > 0; {
		if time.Now().After(deadline) {
			return nil, base.Busy(db.path)
		}
		db.mutex.Unlock()
		time.Sleep(2 * time.Millisecond)
		if db.mutex.Lock(); ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	first := db.sessions == 0
	if first {
		var err error
		if db.instance, err = start(db.defaultSettings(), settings); err != nil {
			return nil, err
		}
	}
	db.sessions++
	c := &conn{db: db, readOnly: config.ReadOnly}
	var err error
	switch {
	case mapping.Connect(db.instance, &c.handle) == mapping.StateError:
		err = errors.New("cannot connect to DuckDB")
	case first:
		err = cmp.Or(c.run("SET GLOBAL TimeZone = 'UTC'"), c.run("SET GLOBAL Calendar = 'gregorian'"), db.attach(c, !config.ReadOnly))
	case !config.ReadOnly && !db.writable:
		if err = c.run("DETACH DATABASE IF EXISTS " + base.Quote(db.catalog)); err != nil {
			break
		}
		if err = db.attach(c, true); err != nil {
			_ = db.attach(c, false) // if this fails too, the readers' own statements will say so
		}
	}
	if err == nil {
		err = c.run("USE " + base.Quote(db.catalog) + ".main; SET streaming_buffer_size = '2MB'")
	}
	if err != nil {
		db.release(c)
		return nil, err
	}
	return c, nil
}

// defaultSettings write new rows out a group at a time, which is no slower than DuckDB's five and takes less memory.
func (db *database) defaultSettings() url.Values {
	return url.Values{"temp_directory": {db.spillDir()}, "write_buffer_row_group_count": {"1"}}
}

func (db *database) spillDir() string {
	if db.path == inMemory {
		return filepath.Join(os.TempDir(), fmt.Sprintf("quern-%d-%p.tmp", os.Getpid(), db))
	}
	return fmt.Sprintf("%s.%d.tmp", db.path, os.Getpid()) // several processes may be reading
}

var spillSuffix = regexp.MustCompile(`^\.\d+\.tmp$`)

// sweep removes the spill folders of killed processes. The caller has the file to itself.
func (db *database) sweep() {
	dir, name := filepath.Split(db.path)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if suffix, found := strings.CutPrefix(entry.Name(), name); found && entry.IsDir() && spillSuffix.MatchString(suffix) && dir+entry.Name() != db.spillDir() {
			_ = os.RemoveAll(dir + entry.Name()) // what stays is only clutter
		}
	}
}

func (db *database) attach(c *conn, writable bool) error {
	path, options := db.path, ""
	if !writable {
		options = " (READ_ONLY)"
		if isAbsent(path) {
			path, options = inMemory, ""
		}
	}
	err := c.run("ATTACH " + base.Literal(path) + " AS " + base.Quote(db.catalog) + options)
	if db.writable = writable && err == nil; db.writable && path != inMemory {
		db.sweep()
	}
	if err != nil && isFileLocked(err) {
		return base.Busy(db.path)
	}
	return err
}

// release ends a connection, and with the last one lets go of the file. The caller holds the mutex.
func (db *database) release(c *conn) {
	mapping.Disconnect(&c.handle)
	for name, holder := range db.locks {
		if holder == c {
			delete(db.locks, name)
		}
	}
	if db.sessions--; db.sessions == 0 {
		mapping.Close(&db.instance)
		db.writable = false
	}
}

func (db *database) addReading(change int) {
	db.mutex.Lock()
	defer db.mutex.Unlock()
	db.reading += change
}
