package duckdb

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/duckdb/duckdb-go/v2/mapping"
)

// DuckDB keeps every block that it has read or written until it reaches its memory limit, so streaming a table in or out
// would take as much memory as the table takes on disk. A lower limit would also starve joins and sorts, in every session.
// So the limit stays, and the cache is emptied from time to time while rows stream.

const shedInterval = 100 * time.Millisecond

// worthSheddingSQL counts 1 when the cache has outgrown what would be spilled along with it, and no join or sort holds much.
const worthSheddingSQL = `SELECT count(*) FROM (
  SELECT 1 FROM duckdb_memory()
  HAVING sum(memory_usage_bytes) FILTER (tag = 'BASE_TABLE') > greatest(12e6, sum(memory_usage_bytes) FILTER (tag = 'IN_MEMORY_TABLE'))
    AND sum(memory_usage_bytes) FILTER (tag IN ('HASH_TABLE', 'ORDER_BY', 'WINDOW', 'COLUMN_DATA')) < 32e6
)`

// shedder keeps the cache small during one stream of rows.
type shedder struct {
	db   *database
	last time.Time
}

// step is called for each chunk of rows. A short stream never sheds.
func (s *shedder) step() {
	if s.last.IsZero() {
		s.last = time.Now()
	} else if time.Since(s.last) >= shedInterval {
		s.db.shed()
		s.last = time.Now()
	}
}

// shedBeside keeps the cache small while a statement reads the table that the session last streamed in, as when
// a landed copy goes on to its target. Call stop when the statement has returned.
func (c *conn) shedBeside(sql string) (stop func()) {
	if c.streamed == "" || !strings.Contains(sql, c.streamed) {
		return func() {}
	}
	returned := make(chan struct{})
	var shedding sync.WaitGroup
	shedding.Go(func() {
		for {
			select {
			case <-returned:
				return
			case <-time.After(shedInterval):
				c.db.shed()
			}
		}
	})
	return func() {
		close(returned)
		shedding.Wait()
	}
}

// evictor is the connection on which a database's cache is emptied. DuckDB has no statement for that, so it asks for a memory limit
// of nothing: DuckDB evicts all that it can, and then refuses because of the ballast, so no statement ever meets that limit.
type evictor struct {
	mutex     sync.Mutex
	conn      conn
	ballasted bool
}

// ballastSQL takes 4 MiB that cannot be evicted: an index holds on to 256 KiB from its first row.
// Less would not do, since DuckDB's running total of memory may be 2 MiB short.
func ballastSQL() string {
	const indexes = 16
	columns := make([]string, indexes)
	for i := range columns {
		columns[i] = fmt.Sprint("c", i, " INTEGER UNIQUE DEFAULT 0")
	}
	return "CREATE OR REPLACE TEMPORARY TABLE quern_ballast (" + strings.Join(columns, ", ") + "); INSERT INTO quern_ballast DEFAULT VALUES"
}

// shed empties the cache where that is worth it. A failure here only leaves the cache as it was.
func (db *database) shed() {
	e := &db.evictor
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.conn.handle.Ptr == nil && mapping.Connect(db.instance, &e.conn.handle) == mapping.StateError {
		return
	}
	if !e.conn.worthShedding() {
		return
	}
	if e.ballasted = e.ballasted || e.conn.run(ballastSQL()) == nil; e.ballasted {
		_ = e.conn.run("SET memory_limit = '0B'")
	}
}

// close is called once no session is left to shed.
func (e *evictor) close() {
	mapping.Disconnect(&e.conn.handle)
	e.ballasted = false
}

func (c *conn) worthShedding() bool {
	var result mapping.Result
	defer mapping.DestroyResult(&result)
	return mapping.Query(c.handle, worthSheddingSQL, &result) != mapping.StateError && firstCount(result) > 0
}
