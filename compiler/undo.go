package compiler

import (
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/undo"
	"github.com/quern-dev/quern/compiler/unit"
)

// Run identifies a run that will commit, for what it keeps.
type Run = unit.Run

// History reads what a space's runs have kept for undo. It plans their undoing too.
func (c *Compiler) History(space *spec.Space) (*undo.History, error) {
	connection, err := c.connections.Open(space.Connection.Value)
	if err != nil {
		return nil, err
	}
	return undo.Read(c.graph, connection, space, c.options.Now)
}
