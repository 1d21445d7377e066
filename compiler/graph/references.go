package graph

import (
	"slices"

	"github.com/quern-dev/quern/compiler/spec"
)

// Reference is one entry of a dataset's references checks.
type Reference struct {
	Owner *spec.Dataset
	spec.Named
	// Warns is that of its check.
	Warns bool
}

// references says when each references check runs. One usually runs with its owner, which then follows what it points at.
// Where that would make a cycle, it is late: it runs with the dataset that it points at, which then follows its owner.
type references struct {
	// follows holds the datasets that each must follow for the sake of these checks.
	follows map[*spec.Dataset][]*spec.Dataset
	// late holds the late checks by the dataset that they run with.
	late   map[*spec.Dataset][]Reference
	isLate map[Reference]bool
}

// IsLate reports whether a references check runs with the dataset that it points at, and not with its owner.
func (g *Graph) IsLate(reference Reference) bool { return g.references().isLate[reference] }

// LateReferences returns the checks of earlier datasets that point at a dataset, and so run with it.
func (g *Graph) LateReferences(dataset *spec.Dataset) []Reference {
	return g.references().late[dataset]
}

func (g *Graph) placeReferences() *references {
	placed := &references{follows: map[*spec.Dataset][]*spec.Dataset{}, late: map[*spec.Dataset][]Reference{}, isLate: map[Reference]bool{}}
	required := map[*spec.Dataset][]*spec.Dataset{}
	upstream := func(dataset *spec.Dataset) []*spec.Dataset {
		if _, known := required[dataset]; !known && dataset.Enabled {
			required[dataset] = g.required(dataset).found
		}
		return slices.Concat(required[dataset], placed.follows[dataset])
	}
	upstreamSpaces := func(space *spec.Space) (spaces []*spec.Space) {
		for _, dataset := range space.Datasets {
			for _, other := range upstream(dataset) {
				spaces = append(spaces, other.Space)
			}
		}
		return spaces
	}
	for _, reference := range referencesOf(g.Project) {
		owner := reference.Owner
		n := &needs{graph: g, dataset: owner}
		source, _ := Referenced(reference.Value)
		n.addNamed(source)
		comesLater := func(other *spec.Dataset) bool {
			if other.Space != owner.Space {
				return reaches(other.Space, owner.Space, upstreamSpaces)
			}
			return reaches(other, owner, upstream)
		}
		if len(n.found) == 0 || !comesLater(n.found[0]) {
			placed.follows[owner] = append(placed.follows[owner], n.found...)
			continue
		}
		host := n.found[0]
		placed.follows[host], placed.late[host] = append(placed.follows[host], owner), append(placed.late[host], reference)
		placed.isLate[reference] = true
	}
	return placed
}

// referencesOf lists the references of a project's enabled datasets.
func referencesOf(project *spec.Project) (all []Reference) {
	for _, space := range project.Spaces {
		for _, dataset := range space.Datasets {
			for _, check := range dataset.Checks {
				for _, named := range check.References {
					all = append(all, Reference{dataset, named, check.Warns})
				}
			}
		}
	}
	return slices.DeleteFunc(all, func(reference Reference) bool { return !reference.Owner.Enabled })
}

// reaches reports whether next leads from one item to another, in any number of steps.
func reaches[T comparable](from, to T, next func(T) []T) bool {
	seen := map[T]bool{}
	for todo := []T{from}; len(todo) > 0 && !seen[to]; todo = todo[1:] {
		if item := todo[0]; !seen[item] {
			seen[item], todo = true, append(todo, next(item)...)
		}
	}
	return seen[to]
}
