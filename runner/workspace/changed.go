package workspace

import (
	"context"

	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/runner/fault"
)

// Changed returns the test for the datasets whose definition is not the one that was last built.
func (w *Workspace) Changed(ctx context.Context, graph *compiler.Graph) func(*spec.Dataset) (bool, error) {
	c := w.NewCompiler(graph, compiler.Options{Purpose: compiler.Describing})
	return func(dataset *spec.Dataset) (bool, error) {
		changed, err := Call(ctx, c, func(c *compiler.Compiler) (bool, error) { return c.Changed(dataset) })
		return changed, fault.AsMistakes(err)
	}
}
