package schemas

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
)

// Connections opens each connection when it is first needed.
type Connections struct {
	open   func(name string) (Warehouse, error)
	opened []*Connection
}

// NewConnections returns the model of the warehouses that a function opens.
func NewConnections(open func(name string) (Warehouse, error)) *Connections {
	return &Connections{open: open}
}

// Open returns the model of one connection.
func (c *Connections) Open(name string) (*Connection, error) {
	if i := slices.IndexFunc(c.opened, func(known *Connection) bool { return known.Name == name }); i >= 0 {
		return c.opened[i], nil
	}
	warehouse, err := c.open(name)
	if err != nil {
		return nil, err
	}
	connection := &Connection{
		Name: name, Dialect: warehouse.Dialect(), warehouse: warehouse, schemas: map[string]*Cache{},
		StandIns: map[types.TableName]*StandIn{}, Transitory: map[types.TableName]*Transitory{}, StaleViews: map[*spec.Dataset]bool{},
	}
	connection.foreign, _ = warehouse.(*foreign)
	c.opened = append(c.opened, connection)
	return connection, nil
}

// TakeQueued empties the queue of a connection that has one, and returns its statements. They are nil if none has.
func (c *Connections) TakeQueued() (connection string, statements []plan.Statement) {
	for _, opened := range c.opened {
		if opened.queued != nil {
			statements, opened.queued = opened.queued, nil
			return opened.Name, statements
		}
	}
	return "", nil
}

// Connection is one connection's tables and records, as the plans so far would leave them.
type Connection struct {
	Name string
	// Dialect is the one that plans are written in.
	Dialect *dialects.Dialect
	// StandIns holds the tables whose rows the plans so far would change, but have not.
	StandIns map[types.TableName]*StandIn
	// Transitory holds the transitory datasets that readers can look behind.
	Transitory map[types.TableName]*Transitory
	// StaleViews holds the views that must be made again, even if their definition is as it was.
	StaleViews map[*spec.Dataset]bool

	warehouse Warehouse
	// foreign is the same warehouse if its server speaks another dialect than the plans, and otherwise nil.
	foreign *foreign
	schemas map[string]*Cache
	queued  []plan.Statement
}

// Transitory is a transitory dataset that gives the same rows for the same tables.
type Transitory struct {
	Reads      []types.TableName
	Definition string
	// Inlined is true if it is a view, and MayInline if it becomes one whenever its readers can refresh from changes.
	Inlined, MayInline bool
}

// Digest stands for all but the tables that decides how its readers follow it.
func (t *Transitory) Digest() string {
	return dialects.Digest(t.Definition, strconv.FormatBool(t.MayInline))
}

// IsInlined reports whether a name is that of a transitory dataset that is a view.
func (c *Connection) IsInlined(name types.TableName) bool {
	return c.Transitory[name] != nil && c.Transitory[name].Inlined
}

// Home returns the connection's own schema.
func (c *Connection) Home() string { return c.Dialect.Server.Schema }

// Snapshot is nil outside a run's transaction.
func (c *Connection) Snapshot() *Snapshot { return c.warehouse.Snapshot() }

// Schema returns a schema of the connection's own database. An empty name is the connection's own schema.
func (c *Connection) Schema(name string) (*Cache, error) {
	name = cmp.Or(name, c.Home())
	if known := c.schemas[name]; known != nil {
		return known, nil
	}
	found, err := c.warehouse.Schema(name)
	if err != nil {
		return nil, err
	}
	loaded := c.schemas[found.Name]
	if loaded == nil {
		loaded = newCache(found)
	}
	c.schemas[name], c.schemas[found.Name] = loaded, loaded
	return loaded, nil
}

// SchemaOf returns the schema that a table's name points into, which may be in another database.
func (c *Connection) SchemaOf(name types.TableName) (*Cache, error) {
	if name.Database == "" || strings.EqualFold(name.Database, c.Dialect.Server.Database) {
		return c.Schema(name.Schema)
	}
	key := strings.ToLower(name.Database + "\x00" + name.Schema)
	if c.schemas[key] == nil {
		reader, reads := c.warehouse.(DatabaseReader)
		if !reads {
			return nil, Refuse(fmt.Errorf("%s is in another database", name))
		}
		found, err := reader.SchemaIn(name.Database, cmp.Or(name.Schema, c.Home()))
		if err != nil {
			return nil, err
		}
		c.schemas[key] = newCache(found)
	}
	return c.schemas[key], nil
}

// Location is where a table is, or would be created. Existing is nil if there is none yet.
type Location struct {
	Schema   *Cache
	Name     types.TableName
	Existing *types.Table
}

// Find returns the table that a name means: the one spelled so, or else the only one that differs in case.
func (c *Connection) Find(name types.TableName) (Location, error) {
	schema, err := c.SchemaOf(name)
	if err != nil {
		return Location{Name: name}, err
	}
	created := types.TableName{Database: schema.Database, Schema: schema.Name, Name: c.Dialect.FoldTable(name.Name)}
	candidates := schema.named(name.Name).tables
	for _, table := range candidates {
		if len(candidates) == 1 || table.Name == created {
			return Location{schema, table.Name, table}, nil
		}
	}
	return Location{Schema: schema, Name: created}, nil
}

// Table returns the table that a name means. It is nil if there is none, or if its schema cannot be read.
func (c *Connection) Table(name types.TableName) *types.Table {
	found, _ := c.Find(name)
	return found.Existing
}

// Target is a table that a dataset writes, with the record that the run will save of it.
type Target struct {
	Location
	Record *plan.Record
}

// Target finds a table that a dataset writes. What was recorded of a table that has gone no longer holds.
func (c *Connection) Target(name types.TableName, dataset *spec.Dataset) (Target, error) {
	found, err := c.Find(name)
	if err != nil {
		return Target{Record: &plan.Record{}}, err
	}
	record := found.Schema.Record(found.Name, dataset.ID())
	if found.Existing == nil {
		*record = plan.Record{Table: found.Name, Dataset: record.Dataset, Fixed: record.Fixed}
	}
	return Target{found, record}, nil
}
