// Package graph works out from the definitions alone which dataset writes which table, what each reads, and the order to run them in.
package graph

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
)

// Graph knows which dataset writes which table, and so what must run before what. It is safe for concurrent use.
type Graph struct {
	Project *spec.Project
	// server returns what is known of a connection. It is asked only when a name cannot be matched without it.
	server  func(connection string) types.Server
	writers map[string][]Writer
	// writes gives the tables that a dataset writes, its own first.
	writes   func(*spec.Dataset) []Writer
	upstream func(*spec.Dataset) []*spec.Dataset
	// renamed holds the datasets by their former ids, in lower case.
	renamed    map[string]*spec.Dataset
	joined     func() map[string]bool
	references func() *references
	triggers   bool
	readers    func() map[*spec.Dataset][]*spec.Dataset
	native     *nativeTables
}

// Writer is a dataset that writes a table. Table is as the project names it, without the environment's prefix.
type Writer struct {
	Dataset *spec.Dataset
	Table   types.TableName
	// Explicit is true when the definition spells out both the table and the option, as it must for someone else's table.
	Explicit bool
}

// New returns a project's graph. Home returns a connection's own schema, or empty text if that is not known.
func New(project *spec.Project, home func(connection string) string) *Graph {
	server := func(connection string) types.Server { return types.Server{Schema: home(connection)} }
	g := &Graph{Project: project, server: server, writers: map[string][]Writer{}, renamed: map[string]*spec.Dataset{}, writes: memoized(writesOf)}
	for _, space := range project.Spaces {
		for _, dataset := range space.Datasets {
			for _, id := range dataset.FormerIDs() {
				g.renamed[strings.ToLower(id)] = dataset
			}
			for from := range dataset.Sources() {
				g.triggers = g.triggers || dataset.Enabled && from.Sync.Mode == spec.SyncTriggers
			}
			for _, w := range g.writes(dataset) {
				if dataset.Enabled {
					key := strings.ToLower(w.Table.Name)
					g.writers[key] = append(g.writers[key], w)
				}
			}
		}
	}
	g.native = &nativeTables{found: map[string][][]string{}}
	g.joined, g.references = sync.OnceValue(g.findJoined), sync.OnceValue(g.placeReferences)
	g.readers, g.upstream = sync.OnceValue(g.findReaders), memoized(g.findUpstream)
	return g
}

func writesOf(dataset *spec.Dataset) (writes []Writer) {
	for _, target := range targetsOf(dataset) {
		writes = append(writes, Writer{dataset, WrittenName(dataset.Space, target.Table), target.Explicit})
	}
	return writes
}

// WithServers returns the same graph, asking another function for the connections' own databases and schemas.
func (g *Graph) WithServers(server func(connection string) types.Server) *Graph {
	changed := *g
	changed.server, changed.readers, changed.upstream = server, sync.OnceValue(changed.findReaders), memoized(changed.findUpstream)
	return &changed
}

// Resolve returns where a table that a space writes really goes, given the connection's own schema.
func (g *Graph) Resolve(written types.TableName, home string) types.TableName {
	written.Schema = g.Project.SchemaPrefix + cmp.Or(written.Schema, home)
	return written
}

// Targets returns the tables that a dataset writes, as the project spells them, given the connection's own schema.
func (g *Graph) Targets(dataset *spec.Dataset, home string) []types.TableName {
	var tables []types.TableName
	for _, w := range g.writes(dataset) {
		tables = append(tables, g.Resolve(w.Table, home))
	}
	return tables
}

// SchemaOf returns the schema of a space's own tables.
func (g *Graph) SchemaOf(space *spec.Space, home string) string {
	return g.Resolve(types.TableName{Schema: space.Schema.Value}, home).Schema
}

// WritersOf returns the datasets that write a table, in file order.
func (g *Graph) WritersOf(connection string, table types.TableName) []Writer {
	var found []Writer
	for _, w := range g.writers[strings.ToLower(table.Name)] {
		if w.Dataset.Space.Connection.Value == connection && g.sameSchema(connection, w.Table.Schema, table.Schema) && g.IsOwnDatabase(connection, table.Database) {
			found = append(found, w)
		}
	}
	return found
}

// sameSchema reports whether two names, of which an empty one is the connection's own, mean one schema.
func (g *Graph) sameSchema(connection, a, b string) bool {
	return strings.EqualFold(a, b) || (a == "" || b == "") && strings.EqualFold(cmp.Or(a, b), g.server(connection).Schema)
}

// IsOwnDatabase reports whether a name means the connection's database.
func (g *Graph) IsOwnDatabase(connection, database string) bool {
	return database == "" || strings.EqualFold(database, g.server(connection).Database)
}

// NativeWriters is WritersOf for native SQL, where a bare name may also mean a table of the space's own schema,
// and two parts may be database.table.
func (g *Graph) NativeWriters(reader *spec.Dataset, connection string, table types.TableName) []Writer {
	found := g.WritersOf(connection, table)
	if found == nil && table.Database == "" && table.Schema != "" {
		found = g.WritersOf(connection, types.TableName{Database: table.Schema, Name: table.Name})
		return slices.DeleteFunc(found, func(Writer) bool { return !g.server(connection).OmitsSchema })
	}
	if found == nil && table.Database == "" && table.Schema == "" && connection == reader.Space.Connection.Value {
		found = g.WritersOf(connection, types.TableName{Schema: reader.Space.Schema.Value, Name: table.Name})
		found = slices.DeleteFunc(found, func(w Writer) bool { return w.Dataset == reader })
	}
	return found
}

// Named returns the dataset that a name means where another is defined, or nil. A dataset's own name means the table.
func (g *Graph) Named(reader *spec.Dataset, name string) *spec.Dataset {
	found := reader.Space.Dataset(name)
	if spaceName, datasetName, dotted := strings.Cut(name, "."); found == nil && dotted && g.Project.Space(spaceName) != nil {
		found = g.Project.Space(spaceName).Dataset(datasetName)
	}
	if found == reader {
		return nil
	}
	return found
}

// Current returns the dataset that has an id, or had it. It is nil for one that has left the project.
func (g *Graph) Current(id string) *spec.Dataset {
	return cmp.Or(g.Project.Dataset(id), g.renamed[strings.ToLower(id)])
}

// Renamed reports whether an id is the former name of a dataset, which will take over its tables.
func (g *Graph) Renamed(id string) bool { return g.renamed[strings.ToLower(id)] != nil }

// UsesTriggers reports whether any source asks for triggers.
func (g *Graph) UsesTriggers() bool { return g.triggers }

// IsJoined reports whether some dataset joins a table or dataset of this name.
func (g *Graph) IsJoined(name string) bool { return g.joined()[strings.ToLower(name)] }

// findJoined returns, in lower case, the names of what datasets join.
func (g *Graph) findJoined() map[string]bool {
	joined := map[string]bool{}
	for _, space := range g.Project.Spaces {
		for _, dataset := range space.Datasets {
			for source := range dataset.Sources() {
				if len(dataset.Joins) > 0 {
					joined[strings.ToLower(SplitName(cmp.Or(source.Name, source.Dataset, source.Table).Value).Name)] = true
				}
			}
		}
	}
	return joined
}
