package connect

import (
	"context"
	"sync"
	"time"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/runner/state"
)

// SchemaCache holds the last read of each schema, for calls that only look. Reading a large schema costs far more
// than compiling one dataset. It is safe for concurrent use, and its zero value is empty.
type SchemaCache struct {
	mutex   sync.Mutex
	entries map[cacheKey]*cacheEntry
}

type cacheKey struct{ connection, schema string }

type cacheEntry struct {
	// mutex is held while the schema is read, so that calls which arrive together share one read.
	mutex   sync.Mutex
	schema  *state.Schema
	readAt  time.Time
	version cacheVersion
}

// cacheVersion moves with every change to a schema or its records where the engine can tell, and otherwise whenever a run finishes.
type cacheVersion struct {
	changes uint64
	runs    catalog.Cursor
}

// Clear forgets every read.
func (c *SchemaCache) Clear() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.entries = nil
}

func (c *SchemaCache) entry(key cacheKey) *cacheEntry {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.entries == nil {
		c.entries = map[cacheKey]*cacheEntry{}
	}
	if c.entries[key] == nil {
		c.entries[key] = &cacheEntry{}
	}
	return c.entries[key]
}

// Reuse says when a cached schema will do. The zero value always reads.
type Reuse struct {
	Cache *SchemaCache
	// MaxAge limits the reuse where the engine cannot tell whether anything has changed.
	MaxAge time.Duration
	// Runs returns a cursor that moves whenever a run finishes. Without it, a read is reused only where the engine can tell.
	Runs func(context.Context) (catalog.Cursor, error)
}

func (r Reuse) read(ctx context.Context, c *Connection, name string) (*state.Schema, error) {
	version, usable := r.version(ctx, c)
	if !usable {
		return state.Read(ctx, c.Session, c.Dialect, name)
	}
	entry := r.Cache.entry(cacheKey{c.Name, name})
	entry.mutex.Lock()
	defer entry.mutex.Unlock()
	current := entry.schema != nil && entry.version == version && (version.changes != 0 || time.Since(entry.readAt) < r.MaxAge)
	if !current {
		schema, err := state.Read(ctx, c.Session, c.Dialect, name)
		if err != nil {
			return nil, err
		}
		entry.schema, entry.readAt, entry.version = schema, time.Now(), version
	}
	return new(*entry.schema), nil
}

func (r Reuse) version(ctx context.Context, c *Connection) (version cacheVersion, usable bool) {
	if r.Cache == nil || r.Runs != nil && r.MaxAge == 0 {
		return version, false
	}
	if changes := c.Session.ChangeCounter(); changes != 0 {
		return cacheVersion{changes: changes}, true
	}
	if r.Runs == nil {
		return version, false
	}
	runs, err := r.Runs(ctx)
	return cacheVersion{runs: runs}, err == nil
}
