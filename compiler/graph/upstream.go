package graph

import (
	"cmp"
	"slices"

	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/sqlsyntax"
)

// needs collects the other enabled datasets that one depends on, each once.
type needs struct {
	graph   *Graph
	dataset *spec.Dataset
	found   []*spec.Dataset
}

func (n *needs) add(other *spec.Dataset) {
	if other != nil && other != n.dataset && other.Enabled && !slices.Contains(n.found, other) {
		n.found = append(n.found, other)
	}
}

func (n *needs) addWriters(writers []Writer) {
	for _, w := range writers {
		n.add(w.Dataset)
	}
}

func (n *needs) addNamed(name spec.Text) {
	if other := n.graph.Named(n.dataset, name.Value); other != nil {
		n.add(other)
		n.addWriters(n.graph.WritersOf(other.Space.Connection.Value, OwnTable(other)))
	} else if name.IsSet() {
		n.addWriters(n.graph.WritersOf(n.dataset.Space.Connection.Value, SplitName(name.Value)))
	}
}

// sourcesOf returns the enabled datasets whose rows a dataset reads.
func (g *Graph) sourcesOf(dataset *spec.Dataset) []*spec.Dataset {
	n := &needs{graph: g, dataset: dataset}
	for source := range dataset.Sources() {
		n.addNamed(cmp.Or(source.Name, source.Dataset))
		if source.Table.IsSet() {
			n.addWriters(g.WritersOf(ConnectionOf(dataset, source), SplitName(source.Table.Value)))
		}
		n.addNative(ConnectionOf(dataset, source), g.native.in(source.SQL, sqlsyntax.Parse))
	}
	n.addNative(dataset.Space.Connection.Value, g.native.in(dataset.NativeWhere, sqlsyntax.ParseFragment))
	for _, field := range dataset.Fields {
		n.addNative(dataset.Space.Connection.Value, g.native.in(field.Native, sqlsyntax.ParseFragment))
	}
	return n.found
}

// Upstream returns the enabled datasets that must run before a dataset. The caller must not change the slice.
func (g *Graph) Upstream(dataset *spec.Dataset) []*spec.Dataset { return g.upstream(dataset) }

func (g *Graph) findUpstream(dataset *spec.Dataset) []*spec.Dataset {
	n := g.required(dataset)
	for _, other := range g.references().follows[dataset] {
		n.add(other)
	}
	return n.found
}

// required finds what must run before a dataset, apart from what references checks need.
func (g *Graph) required(dataset *spec.Dataset) *needs {
	n := &needs{graph: g, dataset: dataset, found: g.sourcesOf(dataset)}
	for _, name := range dataset.DependsOn {
		n.add(g.Named(dataset, name.Value))
	}
	for _, own := range g.writes(dataset) {
		if !own.Explicit {
			continue
		}
		// The dataset that a table belongs to creates it before any guest writes to it.
		for _, w := range g.WritersOf(dataset.Space.Connection.Value, own.Table) {
			if !w.Explicit {
				n.add(w.Dataset)
			}
		}
	}
	return n
}

// ViewsOver returns the enabled views that read a dataset, on its own connection.
func (g *Graph) ViewsOver(dataset *spec.Dataset) (views []*spec.Dataset) {
	for _, space := range g.Project.Spaces {
		for _, other := range space.Datasets {
			isView := other.Enabled && other.Target.Option == spec.View && space.Connection.Value == dataset.Space.Connection.Value
			if isView && slices.Contains(g.sourcesOf(other), dataset) {
				views = append(views, other)
			}
		}
	}
	return views
}

// Readers returns the enabled datasets that need a dataset, on its own connection.
func (g *Graph) Readers(dataset *spec.Dataset) []*spec.Dataset { return g.readers()[dataset] }

// LastingReaders is Readers with those of a view or a transitory dataset in its place, since neither keeps rows.
func (g *Graph) LastingReaders(dataset *spec.Dataset) (readers []*spec.Dataset) {
	seen := map[*spec.Dataset]bool{}
	for todo := slices.Clone(g.Readers(dataset)); len(todo) > 0; todo = todo[1:] {
		switch reader := todo[0]; {
		case seen[reader]:
		case reader.Transitory || reader.Target.Option == spec.View:
			todo = append(todo, g.Readers(reader)...)
		default:
			readers = append(readers, reader)
		}
		seen[todo[0]] = true
	}
	return readers
}

func (g *Graph) findReaders() map[*spec.Dataset][]*spec.Dataset {
	readers := map[*spec.Dataset][]*spec.Dataset{}
	for _, space := range g.Project.Spaces {
		for _, reader := range space.Datasets {
			for _, needed := range g.Upstream(reader) {
				if reader.Enabled && needed.Space.Connection.Value == space.Connection.Value {
					readers[needed] = append(readers[needed], reader)
				}
			}
		}
	}
	return readers
}
