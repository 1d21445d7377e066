package unit

import (
	"slices"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/graph"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/schemas"
)

// Deferred returns the table to read in place of one that this environment lacks. It is nil if there is none,
// or if one of the table's writers is about to make it here.
func (u *Unit) Deferred(writers []graph.Writer, pos diag.Pos) *schemas.PeerTable {
	makesIt := func(w graph.Writer) bool {
		return w.Dataset == u.Dataset || u.Options.Selected(w.Dataset) || w.Dataset.Transitory && w.Table == graph.OwnTable(w.Dataset)
	}
	if writers == nil || slices.ContainsFunc(writers, makesIt) {
		return nil
	}
	project := u.Graph.Project
	found, err := u.Connections.FindInPeers(project, project.Deferred, writers[0].Dataset.Space.Connection.Value, writers[0].Table)
	u.Failed(err, pos)
	return found
}

// IsOurs reports whether a record of the dataset's connection is that of a table which this environment builds.
// Any other table is only read: it gets no index, and its log is left alone.
func (u *Unit) IsOurs(record *plan.Record) bool {
	return u.Graph.WritesIn(record.Dataset, record.Table.Schema, u.Connection.Home())
}
