package compiler

import (
	"maps"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/access"
	"github.com/quern-dev/quern/compiler/diff"
	"github.com/quern-dev/quern/compiler/graph"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/schemas"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
)

// TableDiff is the comparison of one of a dataset's tables.
type TableDiff struct {
	// Before is zero if none of the other environments has the table.
	Before, After types.TableName
	// Plan is nil if this environment has not built the table, or if both names mean one.
	Plan *diff.Plan
	// Built is false in the first case.
	Built bool
}

// Diff plans the comparison of each of a dataset's lasting tables with that of the first of some environments to have it.
// The purpose must be Comparing.
func (c *Compiler) Diff(dataset *spec.Dataset, peers []spec.Peer, samples int64) (tables []TableDiff, err error) {
	if c.asBuilt == nil {
		c.asBuilt = schemas.NewConnections(c.world.Warehouse)
	}
	connection, err := c.asBuilt.Open(dataset.Space.Connection.Value)
	if err != nil {
		return nil, err
	}
	for i, target := range graph.Loads(dataset) {
		if i == 0 && dataset.Transitory {
			continue
		}
		in := diff.Input{After: diff.Side{Connection: connection}, Target: target, Samples: samples, Pos: dataset.Name.Pos}
		in.After.Location, err = connection.Find(c.graph.Resolve(graph.WrittenName(dataset.Space, target.Table), connection.Home()))
		if err != nil {
			return nil, err
		}
		table := TableDiff{After: in.After.Name, Built: in.After.Existing != nil}
		if table.Built {
			in.Before, err = c.findBefore(dataset, target, peers)
			table.Before = in.Before.Name
		}
		if err == nil && table.Built && (in.Before.Connection != connection || table.Before != table.After) {
			table.Plan, err = c.planDiff(dataset, in)
		}
		if err != nil {
			return nil, err
		}
		tables = append(tables, table)
	}
	return tables, nil
}

// findBefore finds a table in other environments, where a renamed dataset's may still have its former name.
func (c *Compiler) findBefore(dataset *spec.Dataset, target spec.Target, peers []spec.Peer) (diff.Side, error) {
	names := []types.TableName{graph.WrittenName(dataset.Space, target.Table)}
	if dataset.Was.IsSet() && target.Table == dataset.Name {
		former := graph.SplitName(dataset.Was.Value)
		names = append(names, types.TableName{Schema: names[0].Schema, Name: former.Name})
		if space := c.graph.Project.Space(former.Schema); space != nil {
			names[1].Schema = space.Schema.Value
		}
	}
	for _, name := range names {
		found, err := c.asBuilt.FindInPeers(c.graph.Project, peers, dataset.Space.Connection.Value, name)
		if err != nil {
			return diff.Side{}, err
		} else if found != nil {
			return diff.Side{Connection: found.Connection, Location: found.Location}, nil
		}
	}
	return diff.Side{}, nil
}

// planDiff adds what the definition says of a table: its key, and what must be withheld even though no run has recorded that yet.
func (c *Compiler) planDiff(dataset *spec.Dataset, in diff.Input) (*diff.Plan, error) {
	built, err := c.compile(dataset)
	err = c.settle(err)
	if err != nil {
		return nil, err
	}
	isRowSecured := dataset.RowSecurity.IsSet() || !dataset.Unsecured && c.graph.RowSecuredSource(dataset) != nil
	in.WithholdsAll, in.Clearances, in.Former = isRowSecured || built.unit.Fields.Open, map[string][]string{}, map[string]string{}
	for _, loaded := range built.planned.Loaded {
		if loaded.Table == in.After.Name {
			maps.Copy(in.Clearances, access.ClearancesOf(loaded.Rows, in.Target))
		}
	}
	var key []spec.Text
	if in.Target.Table == dataset.Target.Table {
		key = dataset.Key
		for _, field := range dataset.Fields {
			in.Former[strings.ToLower(rel.Unquoted(field.Name.Value))] = rel.Unquoted(field.Was.Value)
		}
	}
	for _, write := range built.bound.Writes {
		if write.Target.Table == in.Target.Table {
			key = write.Key
		}
	}
	isDate := func(part spec.Text) bool { return strings.EqualFold(part.Value, dataset.Partition.As.Value) }
	if key != nil && built.bound.Rows.Date != 0 && !slices.ContainsFunc(key, isDate) {
		key = append([]spec.Text{dataset.Partition.As}, key...)
	}
	for _, part := range key {
		in.Key = append(in.Key, rel.Unquoted(part.Value))
	}
	return diff.New(in)
}
