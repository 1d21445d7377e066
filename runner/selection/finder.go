package selection

import (
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/graph"
	"github.com/quern-dev/quern/compiler/spec"
)

type set map[*spec.Dataset]bool

// follow adds some datasets and all that next leads to from them.
func (s set) follow(from []*spec.Dataset, next func(*spec.Dataset) []*spec.Dataset) {
	seen := set{}
	for todo := slices.Clone(from); len(todo) > 0; todo = todo[1:] {
		if dataset := todo[0]; !seen[dataset] {
			seen[dataset], s[dataset], todo = true, true, append(todo, next(dataset)...)
		}
	}
}

// finder turns each of a request's criteria into a set of datasets.
type finder struct {
	selector Selector
	graph    *compiler.Graph
	readers  func() map[*spec.Dataset][]*spec.Dataset
}

func readersOf(g *compiler.Graph, datasets []*spec.Dataset) map[*spec.Dataset][]*spec.Dataset {
	readers := map[*spec.Dataset][]*spec.Dataset{}
	for _, dataset := range datasets {
		for _, other := range g.Upstream(dataset) {
			readers[other] = append(readers[other], dataset)
		}
	}
	return readers
}

// find returns the datasets that some names mean.
func (f finder) find(names []string) (set, error) {
	found := set{}
	for _, written := range names {
		name, upstream := strings.CutPrefix(written, "+")
		name, downstream := strings.CutSuffix(name, "+")
		named, err := f.selector.named(name)
		if err != nil {
			return nil, err
		}
		found.follow(named, func(*spec.Dataset) []*spec.Dataset { return nil })
		if upstream {
			found.follow(named, f.graph.Upstream)
		}
		if downstream {
			found.follow(named, func(d *spec.Dataset) []*spec.Dataset { return f.readers()[d] })
		}
	}
	return found, nil
}

// changed returns the datasets that pass a test, and all that read them. It is nil without a test.
func (f finder) changed(test func(*spec.Dataset) (bool, error)) (set, error) {
	if test == nil {
		return nil, nil
	}
	var edited []*spec.Dataset
	for _, dataset := range f.selector.Enabled() {
		differs, err := test(dataset)
		if err != nil {
			return nil, err
		} else if differs {
			edited = append(edited, dataset)
		}
	}
	found := set{}
	found.follow(edited, func(d *spec.Dataset) []*spec.Dataset { return slices.Concat(f.readers()[d], f.otherWriters(d)) })
	return found, nil
}

// otherWriters returns the datasets without which a deferring environment would have only part of the rows of a dataset's tables.
func (f finder) otherWriters(dataset *spec.Dataset) (others []*spec.Dataset) {
	if f.graph.Project.Deferred == nil {
		return nil
	}
	for _, target := range graph.Loads(dataset) {
		for _, w := range f.graph.WritersOf(dataset.Space.Connection.Value, graph.WrittenName(dataset.Space, target.Table)) {
			others = append(others, w.Dataset)
		}
	}
	return others
}
