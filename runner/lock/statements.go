package lock

import (
	"maps"
	"slices"
)

// Statements are those by which a run takes some locks, and later frees them. A script shows them.
type Statements struct{ Take, Free []string }

// Names returns the locks in the order in which they are taken.
func (s Set) Names() []string { return slices.Sorted(maps.Keys(s)) }

// SessionStatements returns what SessionLocks sends, given how an engine spells taking and freeing some locks.
func SessionStatements(locks Set, take, free func(names []string) string) (sent Statements) {
	for batch := range slices.Chunk(locks.Names(), batchSize) {
		sent.Take, sent.Free = append(sent.Take, take(batch)), append(sent.Free, free(batch))
	}
	return sent
}
