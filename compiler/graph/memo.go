package graph

import (
	"slices"
	"sync"

	"github.com/quern-dev/quern/compiler/spec"
)

// memoized returns a function that finds each dataset's list once. Callers share the lists, and must not change them.
func memoized[T any](find func(*spec.Dataset) []T) func(*spec.Dataset) []T {
	var lock sync.Mutex
	known := map[*spec.Dataset][]T{}
	return func(dataset *spec.Dataset) []T {
		lock.Lock()
		list, found := known[dataset]
		lock.Unlock()
		if found {
			return list
		}
		list = slices.Clip(find(dataset)) // which may connect to a server, so it holds no lock
		lock.Lock()
		defer lock.Unlock()
		known[dataset] = list
		return list
	}
}
