package connect

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/lock"
	"github.com/quern-dev/quern/runner/state"
	"github.com/quern-dev/quern/runner/warehouse"
)

// Connection is one session, and what has been read through it.
type Connection struct {
	Name    string
	Engine  Engine
	Session warehouse.Session
	Dialect *dialects.Dialect
	Reuse   Reuse
	config  warehouse.Config

	schemaNames []string
	schemas     map[string]*state.Schema
	// earlier is what was read while the work was validated, or nil.
	earlier *earlierReads
	// inUse holds the tables that the open transaction has read or written.
	inUse map[types.TableName]bool
	// hasWorkTables is true once statements have been executed outside a run. Of their tables, dropOnClose drops those that are not temporary.
	hasWorkTables bool
	dropOnClose   []string
}

// Collect returns the whole result of a query that is known to be small.
func (c *Connection) Collect(ctx context.Context, sql string) (result types.Result, err error) {
	err = c.Session.Query(ctx, sql, result.Collect)
	return result, err
}

// Begin opens a transaction, which has used no table yet.
func (c *Connection) Begin(ctx context.Context) error {
	c.inUse = map[types.TableName]bool{}
	return c.Session.Begin(ctx)
}

// Use notes that the open transaction, if there is one, has read or written some tables.
func (c *Connection) Use(tables ...types.TableName) {
	if c.inUse == nil {
		return
	}
	for _, table := range tables {
		c.inUse[table] = true
	}
}

// InUse reports whether Use has been told of a table since Begin.
func (c *Connection) InUse(table types.TableName) bool { return c.inUse[table] }

// TrackWorkTables is told of each statement that is sent outside a run, so that closing leaves no work table behind.
func (c *Connection) TrackWorkTables(statement plan.Statement) {
	c.hasWorkTables = true
	if statement.Kind == plan.Define && statement.Undo.Scratch {
		c.dropOnClose = append(c.dropOnClose, statement.Undo.SQL)
	}
}

// Lock takes all of some locks or none, without waiting.
func (c *Connection) Lock(ctx context.Context, locks lock.Set) error {
	return c.lockOn(ctx, c.Session, locks)
}

func (c *Connection) lockOn(ctx context.Context, session warehouse.Session, locks lock.Set) error {
	return locks.Take(ctx, session, func(schema string) (string, error) {
		stored, _, err := c.findSchema(ctx, schema)
		return stored, err
	})
}

// OpenSecond opens another session to the same database, with its own locks and its own limit on waiting for a table.
func (c *Connection) OpenSecond(ctx context.Context, locks lock.Set, lockTimeout time.Duration) (warehouse.Session, error) {
	config := c.config
	config.LockTimeout = lockTimeout
	second, err := c.Engine.Connect(ctx, config)
	if err != nil {
		return nil, err
	}
	if err := lock.ForLostSession.While(ctx, func() error { return c.lockOn(ctx, second, locks) }); err != nil {
		return nil, cmp.Or(err, second.Close())
	}
	return second, nil
}

func (c *Connection) close() error {
	ctx := context.Background()
	if c.dropOnClose != nil {
		_ = c.Session.Rollback(ctx) // there may be nothing to roll back
	}
	for _, sql := range c.dropOnClose {
		_, _ = c.Session.Exec(ctx, sql) // a table that stays is only clutter
	}
	return c.Session.Close()
}

// ForgetSchemas makes the next look at a schema read it afresh. Until its first transaction, a connection keeps those that it was taken over with.
func (c *Connection) ForgetSchemas() {
	c.schemaNames, c.schemas = nil, nil
	if c.inUse != nil {
		c.ForgetEarlierReads()
	}
}

// earlierReads are schemas that were read a moment ago, and that no lock will keep from changing in any case.
type earlierReads struct {
	names   []string
	schemas map[string]*state.Schema
}

// ForgetEarlierReads gives up the schemas that the connection was taken over with.
func (c *Connection) ForgetEarlierReads() { c.earlier = nil }

// Schemas yields the schemas that have been read.
func (c *Connection) Schemas() iter.Seq[*state.Schema] { return maps.Values(c.schemas) }

// Schema finds a schema, ignoring case, and reads it once. One that does not exist has the name that it would be created under.
func (c *Connection) Schema(ctx context.Context, name string) (*state.Schema, error) {
	stored, exists, err := c.findSchema(ctx, name)
	if err != nil {
		return nil, err
	}
	if known := c.schemas[stored]; known != nil {
		return known, nil
	}
	schema := &state.Schema{Schema: compiler.Schema{Name: stored}}
	if c.earlier != nil && c.earlier.schemas[stored] != nil {
		schema = c.earlier.schemas[stored]
	} else if exists {
		schema, err = c.Reuse.read(ctx, c, stored)
		if err != nil {
			return nil, fmt.Errorf("reading schema %s: %w", stored, err)
		}
	}
	if c.schemas == nil {
		c.schemas = map[string]*state.Schema{}
	}
	c.schemas[stored] = schema
	return schema, nil
}

// findSchema returns the name under which a schema is stored, or would be created.
func (c *Connection) findSchema(ctx context.Context, name string) (stored string, exists bool, err error) {
	if name == c.Dialect.Server.Schema {
		return name, true, nil
	}
	if c.earlier != nil {
		if alike := namesakes(c.earlier.names, name); len(alike) == 1 {
			return alike[0], true, nil
		}
	}
	if c.schemaNames == nil {
		c.schemaNames, err = c.Session.Schemas(ctx)
		if err != nil {
			return "", false, fmt.Errorf("listing the schemas: %w", err)
		}
	}
	alike := namesakes(c.schemaNames, name)
	if len(alike) == 1 {
		return alike[0], true, nil
	}
	stored = c.Dialect.FoldTable(name)
	return stored, slices.Contains(alike, stored), nil
}

func namesakes(names []string, name string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(other string) bool { return !strings.EqualFold(other, name) })
}
