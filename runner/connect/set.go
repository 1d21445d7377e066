package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/runner/fault"
	"github.com/quern-dev/quern/runner/lock"
	"github.com/quern-dev/quern/runner/state"
	"github.com/quern-dev/quern/runner/warehouse"
)

// Options say how a piece of work connects. The zero value only reads.
type Options struct {
	// Writes names the connections that the work changes, and Scratch those on which it may make work tables.
	Writes, Scratch []string
	// Wait is how long to wait for another process to let go of an embedded database. Zero is half a minute.
	Wait lock.Wait
	// LockTimeout, if set, is how long a statement waits for a table, in place of the project's.
	LockTimeout time.Duration
	// Tag names the work in the server's activity list.
	Tag    string
	DryRun bool
	// Reuse lets the work take a recent read of a schema in place of its own.
	Reuse Reuse
}

// Set holds the connections of one piece of work, each opened when it is first needed. It is for one goroutine.
type Set struct {
	project *spec.Project
	engines []Engine
	options Options
	open    map[string]*Connection
}

// NewSet returns a set with nothing open.
func NewSet(project *spec.Project, engines []Engine, options Options) *Set {
	options.Tag = cmp.Or(options.Tag, "quern")
	options.Wait.Limit = cmp.Or(options.Wait.Limit, 30*time.Second)
	return &Set{project: project, engines: engines, options: options, open: map[string]*Connection{}}
}

// Get returns a connection by its name in the project.
func (s *Set) Get(ctx context.Context, name string) (*Connection, error) {
	if c := s.open[name]; c != nil {
		return c, nil
	}
	engine, config, err := s.configure(name)
	if err != nil {
		return nil, err
	}
	var session warehouse.Session
	err = s.options.Wait.While(ctx, func() (err error) {
		session, err = engine.Connect(ctx, config)
		return err
	})
	if errors.Is(err, warehouse.ErrAddress) {
		return nil, diag.Errorf(s.project.Connections[name].Pos, "connection %s: %v", name, err)
	} else if err != nil {
		return nil, fmt.Errorf("connection %s: %w", name, err)
	}
	s.open[name] = &Connection{
		Name: name, Engine: engine, Session: session, Dialect: engine.Dialect(session.Server()), Reuse: s.options.Reuse, config: config,
	}
	return s.open[name], nil
}

func (s *Set) configure(name string) (Engine, warehouse.Config, error) {
	setting, known := s.project.Connection(name)
	if !known {
		return Engine{}, warehouse.Config{}, fault.NotFound("connection", name, slices.Sorted(maps.Keys(s.project.Connections)))
	}
	url, err := s.project.Resolve(setting)
	if err != nil {
		return Engine{}, warehouse.Config{}, err
	}
	if s.project.HoldsDocuments(name) {
		return Engine{}, warehouse.Config{}, diag.Errorf(setting.Pos, "connection %s is to MongoDB, which can only be a source", name).
			WithHint("read a collection with from: {table: NAME, connection: %s}", name)
	}
	scheme, _, _ := strings.Cut(url, ":")
	var schemes []string
	for _, engine := range s.engines {
		schemes = append(schemes, engine.Schemes[0]+":")
		if !slices.Contains(engine.Schemes, strings.ToLower(scheme)) {
			continue
		}
		// An embedded database takes temporary tables even when it is read-only.
		writable := slices.Contains(s.options.Writes, name) || !engine.Embedded && slices.Contains(s.options.Scratch, name)
		return engine, warehouse.Config{
			URL: url, Dir: s.project.Dir, ReadOnly: !writable, DryRun: s.options.DryRun, Tag: s.options.Tag, LockTimeout: cmp.Or(s.options.LockTimeout, s.project.LockTimeout),
		}, nil
	}
	return Engine{}, warehouse.Config{}, diag.Errorf(setting.Pos, "the URL of connection %s names no engine", name).
		WithHint("start it with %s", strings.Join(schemes, ", "))
}

// Opened returns a connection if it is open, and otherwise nil.
func (s *Set) Opened(name string) *Connection { return s.open[name] }

// All yields the open connections.
func (s *Set) All() iter.Seq[*Connection] { return maps.Values(s.open) }

// SetTag names the work anew, for the connections that are opened or retagged from now on.
func (s *Set) SetTag(tag string) { s.options.Tag = tag }

// Retag gives an open connection the set's tag.
func (s *Set) Retag(ctx context.Context, c *Connection) error {
	c.config.Tag = s.options.Tag
	return c.Session.Retag(ctx, s.options.Tag)
}

// TakeOver moves a connection to a server from another set, which saves signing in again.
// It keeps what it has read of the schemas that the work will not change. It does nothing if that session may hold work tables.
func (s *Set) TakeOver(from *Set, name string, changes func(schema string) bool) {
	c := from.open[name]
	if c == nil || c.Engine.Embedded || c.hasWorkTables {
		return
	}
	delete(from.open, name)
	maps.DeleteFunc(c.schemas, func(schema string, _ *state.Schema) bool { return changes(schema) })
	c.earlier = &earlierReads{names: c.schemaNames, schemas: c.schemas}
	c.ForgetSchemas()
	s.open[name] = c
}

// Close closes every connection, after which the set can open them again. It fails only if locks outlive a session.
func (s *Set) Close() error {
	var stillLocked error
	for name, c := range s.open {
		if err := c.close(); errors.Is(err, warehouse.ErrStillLocked) {
			stillLocked = errors.Join(stillLocked, err)
		}
		delete(s.open, name)
	}
	return stillLocked
}
