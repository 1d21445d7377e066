package schemas

import (
	"cmp"

	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
)

// PeerTable is a table that another environment has built.
type PeerTable struct {
	Location
	Environment string
	Connection  *Connection
}

// FindInPeers returns a table from the first of some environments that has it, or nil. Written is the project's name for it.
func (c *Connections) FindInPeers(project *spec.Project, peers []spec.Peer, connection string, written types.TableName) (*PeerTable, error) {
	for _, peer := range peers {
		name, err := project.ConnectionIn(peer, connection)
		if err != nil {
			return nil, err
		}
		theirs, err := c.Open(name)
		if err != nil {
			return nil, err
		}
		found, err := theirs.Find(types.TableName{Schema: peer.SchemaPrefix + cmp.Or(written.Schema, theirs.Home()), Name: written.Name})
		if err != nil {
			return nil, err
		} else if found.Existing != nil {
			return &PeerTable{found, peer.Name, theirs}, nil
		}
	}
	return nil, nil
}
