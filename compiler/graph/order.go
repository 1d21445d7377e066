package graph

import (
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/spec"
)

// Order sorts datasets so that each follows those that it needs, and otherwise keeps their order.
func (g *Graph) Order(datasets []*spec.Dataset) ([]*spec.Dataset, diag.List) {
	return sorted(datasets, g.Upstream, func(cycle []*spec.Dataset) *diag.Mistake {
		names := make([]string, len(cycle))
		for i, dataset := range cycle {
			names[i] = dataset.ID()
		}
		return diag.Errorf(cycle[0].Name.Pos, "datasets depend on each other in a cycle: %s", strings.Join(names, " -> ")).
			WithHint("to read a table that a dataset is named after, give the dataset another name or schema")
	})
}

// SpaceOrder returns the spaces of some datasets in the order that they can run, and the spaces that each waits for.
func (g *Graph) SpaceOrder(datasets []*spec.Dataset) ([]*spec.Space, map[*spec.Space][]*spec.Space, diag.List) {
	var spaces []*spec.Space
	needs, witness := map[*spec.Space][]*spec.Space{}, map[*spec.Space]*spec.Dataset{}
	chosen := map[*spec.Dataset]bool{}
	for _, dataset := range datasets {
		chosen[dataset] = true
		if witness[dataset.Space] == nil {
			spaces, witness[dataset.Space] = append(spaces, dataset.Space), dataset
		}
	}
	for _, dataset := range datasets {
		for _, other := range g.Upstream(dataset) {
			if space := dataset.Space; chosen[other] && other.Space != space && !slices.Contains(needs[space], other.Space) {
				needs[space], witness[space] = append(needs[space], other.Space), dataset
			}
		}
	}
	ordered, mistakes := sorted(spaces, func(space *spec.Space) []*spec.Space { return needs[space] }, func(cycle []*spec.Space) *diag.Mistake {
		names := make([]string, len(cycle))
		for i, space := range cycle {
			names[i] = space.Name
		}
		return diag.Errorf(witness[cycle[0]].Name.Pos, "spaces read each other in a cycle: %s", strings.Join(names, " -> ")).
			WithHint("a space runs as a whole, so move the datasets that cross back into one space")
	})
	return ordered, needs, mistakes
}

// sorted is a depth-first topological sort. It follows what is not listed too, since a cycle or an order may pass through it.
func sorted[T comparable](listed []T, needs func(T) []T, describe func(cycle []T) *diag.Mistake) ([]T, diag.List) {
	var ordered, path []T
	var mistakes diag.List
	wanted, visiting, done := map[T]bool{}, map[T]bool{}, map[T]bool{}
	for _, item := range listed {
		wanted[item] = true
	}
	var visit func(T)
	visit = func(item T) {
		if visiting[item] {
			mistakes = append(mistakes, describe(append(slices.Clone(path[slices.Index(path, item):]), item)))
		}
		if visiting[item] || done[item] {
			return
		}
		visiting[item], path = true, append(path, item)
		for _, needed := range needs(item) {
			visit(needed)
		}
		visiting[item], done[item], path = false, true, path[:len(path)-1]
		if wanted[item] {
			ordered = append(ordered, item)
		}
	}
	for _, item := range listed {
		visit(item)
	}
	return ordered, mistakes
}

// HappensToFollow reports whether a dataset runs after another, although nothing keeps it from running first.
func (g *Graph) HappensToFollow(dataset, other *spec.Dataset) bool {
	if !dataset.Enabled || reaches(dataset, other, g.Upstream) {
		return false
	}
	if dataset.Space == other.Space {
		ordered, _ := g.Order(dataset.Space.Datasets)
		return slices.Index(ordered, dataset) > slices.Index(ordered, other)
	}
	var all []*spec.Dataset
	for _, space := range g.Project.Spaces {
		all = append(all, space.Datasets...)
	}
	ordered, needs, _ := g.SpaceOrder(all)
	return slices.Index(ordered, dataset.Space) > slices.Index(ordered, other.Space) &&
		!reaches(dataset.Space, other.Space, func(space *spec.Space) []*spec.Space { return needs[space] })
}
