// Package selection finds the datasets that a request names, and the order in which they run.
package selection

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/runner/fault"
)

// Selection is what a request runs, in order.
type Selection struct {
	Spaces   []*spec.Space
	Datasets map[*spec.Space][]*spec.Dataset
	// Needs holds the spaces that each waits for.
	Needs map[*spec.Space][]*spec.Space
	// Mistakes are the cycles among the datasets or the spaces.
	Mistakes diag.List
	// wanted holds those that meet the criteria, and chosen also the transitory datasets that they read.
	wanted, chosen set
}

// Has reports whether a dataset is selected.
func (s *Selection) Has(dataset *spec.Dataset) bool { return s.chosen[dataset] }

// All lists the datasets in the order in which they run.
func (s *Selection) All() []*spec.Dataset {
	var all []*spec.Dataset
	for _, space := range s.Spaces {
		all = append(all, s.Datasets[space]...)
	}
	return all
}

// Wanted is All without the transitory datasets that are there only because others read them.
func (s *Selection) Wanted() []*spec.Dataset {
	return slices.DeleteFunc(s.All(), func(d *spec.Dataset) bool { return !s.wanted[d] })
}

// Connections lists the connections of the spaces in the order of their first use.
func (s *Selection) Connections() []string {
	var names []string
	for _, space := range s.Spaces {
		if !slices.Contains(names, space.Connection.Value) {
			names = append(names, space.Connection.Value)
		}
	}
	return names
}

// On lists the datasets of one connection in the order in which they run.
func (s *Selection) On(connection string) []*spec.Dataset {
	return slices.DeleteFunc(s.All(), func(d *spec.Dataset) bool { return d.Space.Connection.Value != connection })
}

// Selector looks names up in a project.
type Selector struct {
	Project *spec.Project
	// Mistakes are those that loading found. They are the answer when a name may be in a file that could not be read.
	Mistakes diag.List
	Catalog  func(ctx context.Context, create bool) (*catalog.Catalog, error)
}

// Enabled lists the project's enabled datasets.
func (r Selector) Enabled() []*spec.Dataset {
	var datasets []*spec.Dataset
	for _, space := range r.Project.Spaces {
		for _, dataset := range space.Datasets {
			if dataset.Enabled {
				datasets = append(datasets, dataset)
			}
		}
	}
	return datasets
}

// Dataset finds space.dataset, or a dataset whose bare name only one space has.
func (r Selector) Dataset(name string) (*spec.Dataset, error) {
	spaceName, datasetName, dotted := strings.Cut(name, ".")
	if space := r.Project.Space(spaceName); dotted && space != nil && space.Dataset(datasetName) != nil {
		return space.Dataset(datasetName), nil
	}
	var found []*spec.Dataset
	for _, space := range r.Project.Spaces {
		if dataset := space.Dataset(name); dataset != nil {
			found = append(found, dataset)
		}
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return nil, fault.New(fault.ErrInvalid, "several spaces have a dataset %q; write %s or %s", name, found[0].ID(), found[1].ID())
	case slices.ContainsFunc(r.Project.Spaces, func(space *spec.Space) bool { return space.Broken }):
		return nil, r.Mistakes.Err()
	}
	return nil, fault.NotFound("dataset", name, r.Project.DatasetIDs())
}

// Criteria say which datasets are wanted. The zero value is all.
type Criteria struct {
	// Names are spaces, datasets and tag:NAME. +name adds what it reads, and name+ what reads it. Exclude takes the same.
	Names, Exclude []string
	// Failed keeps those that did not complete in their space's last run.
	Failed bool
	// Changed, if set, keeps those that pass it, and all that read them.
	Changed func(*spec.Dataset) (bool, error)
}

// Select returns the datasets that meet some criteria, with the transitory datasets that they read.
func (r Selector) Select(ctx context.Context, graph *compiler.Graph, criteria Criteria) (*Selection, error) {
	enabled := r.Enabled()
	finder := finder{r, graph, sync.OnceValue(func() map[*spec.Dataset][]*spec.Dataset { return readersOf(graph, enabled) })}
	named, err := finder.find(criteria.Names)
	if err != nil {
		return nil, err
	}
	excluded, err := finder.find(criteria.Exclude)
	if err != nil {
		return nil, err
	}
	changed, err := finder.changed(criteria.Changed)
	if err != nil {
		return nil, err
	}
	s := &Selection{chosen: set{}, Datasets: map[*spec.Space][]*spec.Dataset{}}
	for _, dataset := range enabled {
		s.chosen[dataset] = (len(criteria.Names) == 0 || named[dataset]) && !excluded[dataset] && (changed == nil || changed[dataset])
	}
	if criteria.Failed {
		if err := r.keepFailed(ctx, s); err != nil {
			return nil, err
		}
	}
	s.wanted = maps.Clone(s.chosen)
	unchosen := func(d *spec.Dataset) bool { return !s.chosen[d] }
	if slices.ContainsFunc(enabled, unchosen) {
		s.chosen.follow(slices.DeleteFunc(slices.Clone(enabled), unchosen), func(d *spec.Dataset) []*spec.Dataset {
			return slices.DeleteFunc(slices.Clone(graph.Upstream(d)), func(other *spec.Dataset) bool { return !other.Transitory || other.Space != d.Space })
		})
	}
	ordered, cycles := graph.Order(slices.DeleteFunc(enabled, unchosen))
	for _, dataset := range ordered {
		s.Datasets[dataset.Space] = append(s.Datasets[dataset.Space], dataset)
	}
	s.Spaces, s.Needs, s.Mistakes = graph.SpaceOrder(ordered)
	if cycles != nil {
		s.Mistakes = cycles
	}
	return s, nil
}

// tagged returns the enabled datasets that have a tag, in any case.
func (r Selector) tagged(tag string) (found []*spec.Dataset, err error) {
	var known []string
	for _, dataset := range r.Enabled() {
		for _, own := range dataset.Tags {
			known = append(known, own.Value)
		}
		if dataset.HasTag(tag) {
			found = append(found, dataset)
		}
	}
	if found == nil {
		return nil, fault.NotFound("tag", tag, slices.Compact(slices.Sorted(slices.Values(known))))
	}
	return found, nil
}

// named returns the enabled datasets of a space or a tag, or the one dataset, that a name means.
func (r Selector) named(name string) ([]*spec.Dataset, error) {
	if tag, isTag := strings.CutPrefix(name, "tag:"); isTag {
		return r.tagged(tag)
	}
	if space := r.Project.Space(name); space != nil {
		return slices.DeleteFunc(slices.Clone(space.Datasets), func(d *spec.Dataset) bool { return !d.Enabled }), nil
	}
	dataset, err := r.Dataset(name)
	if errors.Is(err, fault.ErrNotFound) && !strings.Contains(name, ".") {
		known := r.Project.SpaceNames()
		for _, dataset := range r.Enabled() {
			known = append(known, dataset.Name.Value)
		}
		return nil, fault.NotFound("space or dataset", name, known)
	}
	if err == nil && !dataset.Enabled {
		err = fault.New(fault.ErrInvalid, "%s is disabled", dataset.ID())
	}
	return []*spec.Dataset{dataset}, err
}

// keepFailed leaves chosen only the datasets that did not complete in their space's last run.
func (r Selector) keepFailed(ctx context.Context, s *Selection) error {
	history, err := r.Catalog(ctx, false)
	if err != nil {
		return err
	}
	latest, err := history.LatestBySpace(ctx)
	for dataset := range s.chosen {
		run := latest[dataset.Space.Name]
		s.chosen[dataset] = s.chosen[dataset] && run != nil && slices.ContainsFunc(run.Datasets, func(d *catalog.Dataset) bool {
			return d.Name == dataset.Name.Value && !Completed(d.Status)
		})
	}
	return err
}

// Completed reports whether a dataset's status leaves nothing to do.
func Completed(status catalog.Status) bool {
	return status == catalog.Succeeded || status == catalog.Unchanged
}
