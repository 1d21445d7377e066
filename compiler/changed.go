package compiler

import (
	"github.com/quern-dev/quern/compiler/graph"
	"github.com/quern-dev/quern/compiler/schemas"
	"github.com/quern-dev/quern/compiler/spec"
)

// Changed reports whether a dataset's definition differs from the one that built its tables: in the environment that this one
// defers to, or in this one. A transitory dataset's definition counts as part of its readers'.
func (c *Compiler) Changed(dataset *spec.Dataset) (bool, error) {
	connection, err := c.connections.Open(dataset.Space.Connection.Value)
	if err != nil {
		return false, err
	}
	project, recipe := c.graph.Project, c.graph.Recipe(dataset)
	isCurrent := func(at schemas.Location) bool {
		return at.Existing != nil && at.Schema.Record(at.Name, dataset.ID()).Recipe == recipe
	}
	for i, target := range graph.Loads(dataset) {
		if i == 0 && dataset.Transitory {
			continue
		}
		written := graph.WrittenName(dataset.Space, target.Table)
		own, err := connection.Find(c.graph.Resolve(written, connection.Home()))
		if err != nil || !isCurrent(own) && (own.Existing != nil || project.Deferred == nil) {
			return true, err
		}
		theirs, err := c.connections.FindInPeers(project, project.Deferred, connection.Name, written)
		if err != nil || project.Deferred != nil && (theirs == nil || !isCurrent(theirs.Location)) {
			return true, err
		}
	}
	return false, nil
}
