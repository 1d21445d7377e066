package duckdb

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/duckdb/duckdb-go/v2/mapping"

	"github.com/quern-dev/quern/runner/lock"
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
	// sessions and writers count those that are open, everOpened all that ever were, and upgrading the writers that wait for readers.
	sessions, writers, everOpened, upgrading int
	writable                                 bool
	attached                                 fileState
	// idle holds the connections of keepOpen sessions that changed nothing, for reuse.
	idle []mapping.Connection
	// changing counts the writers that are open and have been used, and changed is true once one has closed.
	changing int
	changed  bool
	// reading counts the statements and transactions of read-only sessions that are under way.
	reading int
	locks   map[string]bool
}

func newDatabase(path, catalog string) *database {
	return &database{path: path, catalog: catalog, locks: map[string]bool{}}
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

func (db *database) isOpen() bool { return db.instance.Ptr != nil }

// awaitReaders waits until the file can be attached again to be written. The caller holds the mutex.
func (db *database) awaitReaders(ctx context.Context, timeout time.Duration) error {
	db.upgrading++
	defer func() { db.upgrading-- }()
	for deadline := time.Now().Add(timeout); !db.writable && db.reading > 0; {
		if time.Now().After(deadline) {
			return lock.Busy(db.path)
		}
		db.mutex.Unlock()
		time.Sleep(2 * time.Millisecond)
		db.mutex.Lock()
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}

func (db *database) connect(ctx context.Context, settings url.Values, config warehouse.Config) (*conn, error) {
	db.mutex.Lock()
	defer db.mutex.Unlock()
	c := &conn{db: db, readOnly: config.ReadOnly, keepOpen: config.KeepOpen}
	if !c.readOnly {
		if err := db.awaitReaders(ctx, base.LockTimeout(config)); err != nil {
			return nil, err
		}
	}
	if db.sessions == 0 && (!c.keepOpen || db.mustReleaseFile()) {
		db.close()
	}
	if c.keepOpen && db.mustReleaseFile() {
		return nil, lock.Busy(db.path)
	}
	first := !db.isOpen()
	if first {
		var err error
		db.instance, err = start(db.defaultSettings(), settings)
		if err != nil {
			return nil, err
		}
	}
	db.sessions++
	db.everOpened++
	if !c.readOnly {
		db.writers++
	}
	if last := len(db.idle) - 1; c.keepOpen && last >= 0 && (c.readOnly || db.writable) {
		c.handle, db.idle = db.idle[last], db.idle[:last]
		return c, nil
	}
	var err error
	switch {
	case mapping.Connect(db.instance, &c.handle) == mapping.StateError:
		err = errors.New("cannot connect to DuckDB")
	case first:
		err = cmp.Or(c.run("SET GLOBAL TimeZone = 'UTC'"), c.run("SET GLOBAL Calendar = 'gregorian'"), db.attach(c, !config.ReadOnly))
	case !config.ReadOnly && !db.writable:
		err = c.run("DETACH DATABASE IF EXISTS " + base.Quote(db.catalog))
		if err != nil {
			break
		}
		err = db.attach(c, true)
		if err != nil {
			_ = db.attach(c, false) // if this fails too, the readers' own statements will say so
		}
	}
	if err == nil {
		err = c.run("USE " + base.Quote(db.catalog) + ".main; SET streaming_buffer_size = '2MB'")
	}
	if err != nil {
		c.keepOpen = false // nothing may be attached
		db.release(c)
		return nil, err
	}
	return c, nil
}

// defaultSettings write new rows out a group at a time, which is no slower than DuckDB's five and takes less memory.
func (db *database) defaultSettings() url.Values {
	return url.Values{"temp_directory": {db.spillDir()}, "write_buffer_row_group_count": {"1"}}
}

func (db *database) attach(c *conn, writable bool) error {
	// Without a type, DuckDB reads the file's headers to guess one, before it takes the lock, and then trusts them.
	// It would so overwrite what another process had committed in between.
	path, options := db.path, "TYPE duckdb"
	switch {
	case writable:
	case isAbsent(path):
		path = inMemory
	default:
		options += ", READ_ONLY"
	}
	err := c.run("ATTACH " + base.Literal(path) + " AS " + base.Quote(db.catalog) + " (" + options + ")")
	db.writable = writable && err == nil
	db.noteFileState()
	if path == inMemory {
		return err
	}
	locked := err != nil && isFileLocked(err)
	if !c.keepOpen {
		db.markWaiting(locked)
	}
	if locked {
		return lock.Busy(db.path)
	} else if db.writable {
		db.removeStaleSpillDirs()
	}
	return err
}

// release ends a connection, and with the last one lets go of the file. The caller holds the mutex.
func (db *database) release(c *conn) {
	if c.keepOpen && !c.used && c.setOptimizer(true) == nil {
		db.idle = append(db.idle, c.handle)
	} else {
		mapping.Disconnect(&c.handle)
	}
	if !c.readOnly {
		db.writers--
		if c.used {
			db.changing--
			db.changed, db.attached.changeCounter = true, lastChangeCounter.Add(1)
		}
	}
	db.sessions--
	switch {
	case db.sessions > 0:
	case !c.keepOpen || db.changed || db.attached.file == nil:
		db.close()
	case db.writable:
		db.closeAfter(idleWriteTime)
	default:
		db.closeAfter(idleReadTime)
	}
}

func (db *database) close() {
	for _, handle := range db.idle {
		mapping.Disconnect(&handle)
	}
	mapping.Close(&db.instance)
	db.writable, db.changed, db.idle = false, false, nil
}

func (db *database) addReading(change int) (writable bool) {
	db.mutex.Lock()
	defer db.mutex.Unlock()
	db.reading += change
	return db.writable
}
