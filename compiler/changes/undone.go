package changes

import (
	"slices"

	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/unit"
)

// undosOf names the last undo of each table that another dataset writes or, for a view, reads. An undo puts rows back with their old stamps.
// Through holds the views on the way, which a mistaken project may have in a cycle.
func undosOf(u *unit.Unit, other *spec.Dataset, through ...*spec.Dataset) (names []string) {
	if other.Target.Option == spec.View && !slices.Contains(through, other) {
		for _, read := range u.Graph.Upstream(other) {
			names = append(names, undosOf(u, read, append(through, other)...)...)
		}
		return names
	}
	if other.Space.Undo == 0 && other.Space.Connection.Value != u.Connection.Name {
		return nil // that connection may be needed for nothing else
	}
	connection, err := u.Connections.Open(other.Space.Connection.Value)
	if u.Failed(err, u.Dataset.Name.Pos) {
		return nil
	}
	for _, table := range u.Graph.Targets(other, connection.Home()) {
		if target, err := connection.Target(table, other); !u.Failed(err, u.Dataset.Name.Pos) && target.Record.Undone != "" {
			names = append(names, target.Record.Undone)
		}
	}
	return names
}
