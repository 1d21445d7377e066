package changes

import (
	"slices"

	"github.com/quern-dev/quern/compiler/graph"
	"github.com/quern-dev/quern/compiler/plan"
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
	for i, table := range u.Graph.Targets(other, connection.Home()) {
		found, err := connection.Find(table)
		if u.Failed(err, u.Dataset.Name.Pos) {
			return nil
		}
		if i == 0 && found.Existing == nil { // the first is its own
			if theirs := u.Deferred([]graph.Writer{{Dataset: other, Table: graph.OwnTable(other)}}, u.Dataset.Name.Pos); theirs != nil {
				found = theirs.Location
			}
		}
		names = append(names, plan.Undos(found.Schema.RecordsOf(found.Name))...)
	}
	return names
}
