package runner

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/spec"
)

// selection is what a request runs, in order.
type selection struct {
	spaces   []*spec.Space
	datasets map[*spec.Space][]*spec.Dataset
	// needs holds the spaces that each waits for.
	needs    map[*spec.Space][]*spec.Space
	chosen   map[*spec.Dataset]bool
	mistakes diag.List
}

func (s *selection) has(dataset *spec.Dataset) bool { return s.chosen[dataset] }

func (s *selection) all() []*spec.Dataset {
	var all []*spec.Dataset
	for _, space := range s.spaces {
		all = append(all, s.datasets[space]...)
	}
	return all
}

func (r *Runner) enabled() []*spec.Dataset {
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

func (r *Runner) selectDatasets(ctx context.Context, graph *compiler.Graph, request Request) (*selection, error) {
	enabled := r.enabled()
	s := &selection{chosen: map[*spec.Dataset]bool{}, datasets: map[*spec.Space][]*spec.Dataset{}}
	for _, dataset := range enabled {
		s.chosen[dataset] = len(request.Names) == 0
	}
	var readers map[*spec.Dataset][]*spec.Dataset
	for _, written := range request.Names {
		name, upstream := strings.CutPrefix(written, "+")
		name, downstream := strings.CutSuffix(name, "+")
		named, err := r.named(name)
		if err != nil {
			return nil, err
		}
		if downstream && readers == nil {
			readers = map[*spec.Dataset][]*spec.Dataset{}
			for _, dataset := range enabled {
				for _, other := range graph.Upstream(dataset) {
					readers[other] = append(readers[other], dataset)
				}
			}
		}
		s.follow(named, func(*spec.Dataset) []*spec.Dataset { return nil })
		if upstream {
			s.follow(named, graph.Upstream)
		}
		if downstream {
			s.follow(named, func(d *spec.Dataset) []*spec.Dataset { return readers[d] })
		}
	}
	if request.Failed {
		if err := r.keepFailed(ctx, s); err != nil {
			return nil, err
		}
	}
	unchosen := func(d *spec.Dataset) bool { return !s.chosen[d] }
	if slices.ContainsFunc(enabled, unchosen) {
		s.follow(slices.DeleteFunc(slices.Clone(enabled), unchosen), func(d *spec.Dataset) []*spec.Dataset {
			return slices.DeleteFunc(graph.Upstream(d), func(other *spec.Dataset) bool { return !other.Transitory || other.Space != d.Space })
		})
	}
	ordered, cycles := graph.Order(slices.DeleteFunc(enabled, unchosen))
	for _, dataset := range ordered {
		s.datasets[dataset.Space] = append(s.datasets[dataset.Space], dataset)
	}
	if s.spaces, s.needs, s.mistakes = graph.SpaceOrder(ordered); cycles != nil {
		s.mistakes = cycles
	}
	return s, nil
}

// follow chooses some datasets and all that next leads to from them.
func (s *selection) follow(from []*spec.Dataset, next func(*spec.Dataset) []*spec.Dataset) {
	seen := map[*spec.Dataset]bool{}
	for todo := slices.Clone(from); len(todo) > 0; todo = todo[1:] {
		if dataset := todo[0]; !seen[dataset] {
			seen[dataset], s.chosen[dataset], todo = true, true, append(todo, next(dataset)...)
		}
	}
}

// named returns the enabled datasets of a space, or the one dataset, that a name means.
func (r *Runner) named(name string) ([]*spec.Dataset, error) {
	if space := r.Project.Space(name); space != nil {
		return slices.DeleteFunc(slices.Clone(space.Datasets), func(d *spec.Dataset) bool { return !d.Enabled }), nil
	}
	dataset, err := r.Dataset(name)
	if errors.Is(err, ErrNotFound) && !strings.Contains(name, ".") {
		known := r.Project.SpaceNames()
		for _, dataset := range r.enabled() {
			known = append(known, dataset.Name.Value)
		}
		return nil, notFound("space or dataset", name, known)
	}
	if err == nil && !dataset.Enabled {
		err = classed(ErrInvalid, "%s is disabled", dataset.ID())
	}
	return []*spec.Dataset{dataset}, err
}

// keepFailed leaves chosen only the datasets that did not complete in their space's last run.
func (r *Runner) keepFailed(ctx context.Context, s *selection) error {
	history, err := r.Catalog(ctx, false)
	if err != nil {
		return err
	}
	latest, err := history.LatestBySpace(ctx)
	for dataset := range s.chosen {
		run := latest[dataset.Space.Name]
		s.chosen[dataset] = s.chosen[dataset] && run != nil && slices.ContainsFunc(run.Datasets, func(d *catalog.Dataset) bool {
			return d.Name == dataset.Name.Value && !completed(d.Status)
		})
	}
	return err
}

func completed(status catalog.Status) bool {
	return status == catalog.Succeeded || status == catalog.Unchanged
}
