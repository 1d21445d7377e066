package compiler

import (
	"errors"

	"github.com/quern-dev/quern/compiler/graph"
	"github.com/quern-dev/quern/compiler/source"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/unit"
)

// CanForesee reports whether a dataset is a query that changes nothing in the model but its own table.
// It compiles alike at any time after the datasets that it reads.
func CanForesee(g *Graph, dataset *spec.Dataset) bool {
	from := dataset.From
	isQuery := from != nil && from.SQL.IsSet() && !from.Connection.IsSet()
	return isQuery && dataset.FormerIDs() == nil && dataset.Steps == nil && !dataset.Rejects.IsSet() &&
		len(g.WritersOf(dataset.Space.Connection.Value, graph.OwnTable(dataset))) == 1
}

// Foresee returns the text that compiling a dataset is likely to have its connection describe, or empty text. It compiles nothing.
func (c *Compiler) Foresee(dataset *spec.Dataset) string {
	if !CanForesee(c.graph, dataset) || c.compiled[dataset] != nil {
		return ""
	}
	u, err := unit.New(dataset, c.graph, c.connections, c.options, unit.WithoutSuccession())
	if err != nil {
		return "" // compiling reports it
	}
	return source.New(u, c.world, compiledUpstream{upstream{c}}).Tables.Foresee(dataset.From.SQL)
}

// compiledUpstream is an upstream that compiles no further dataset.
type compiledUpstream struct{ upstream }

func (compiledUpstream) Compile(*spec.Dataset) (*source.Producer, error) {
	return nil, errors.ErrUnsupported
}
