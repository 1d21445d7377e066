package graph

import (
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
)

// Recipe returns a digest of a dataset's definition that means the same in every environment.
// It covers the transitory datasets behind it, which leave no record of their own.
func (g *Graph) Recipe(dataset *spec.Dataset) string {
	texts := []string{dataset.Space.Location.String()}
	for todo, i := []*spec.Dataset{dataset}, 0; i < len(todo); i++ {
		texts = append(texts, todo[i].Recipe)
		for _, other := range g.Upstream(todo[i]) {
			if other.Transitory && !slices.Contains(todo, other) && slices.Contains(g.sourcesOf(todo[i]), other) {
				todo = append(todo, other)
			}
		}
	}
	return dialects.Digest(texts...)[:16]
}

// Loads returns every table that a dataset writes, its own first, as the definition has them.
func Loads(dataset *spec.Dataset) []spec.Target { return targetsOf(dataset) }

// WritesIn reports whether the dataset with some id writes in a schema, in this environment. The connection's own schema is home.
func (g *Graph) WritesIn(id, schema, home string) bool {
	dataset := g.Current(id)
	isThere := func(table types.TableName) bool { return strings.EqualFold(table.Schema, schema) }
	return dataset != nil && (strings.EqualFold(g.SchemaOf(dataset.Space, home), schema) || slices.ContainsFunc(g.Targets(dataset, home), isThere))
}
