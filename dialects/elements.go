package dialects

import (
	"slices"

	"github.com/quern-dev/quern/dialects/tree"
)

// PropertyReads returns the nodes under body that read a property of a source's element, in a list for each property.
// A dialect can then extract each property once.
func PropertyReads(source *tree.Source, body *tree.Expr) (reads [][]*tree.Expr) {
	body.Walk(func(node *tree.Expr) {
		if node.Op != tree.JSONGet && node.Op != tree.JSONText && node.Op != tree.JSONFloat ||
			len(node.Path) == 0 || node.Args[0].Op != tree.Element || node.Args[0].Source != source.Identity() {
			return
		}
		if i := slices.IndexFunc(reads, func(same []*tree.Expr) bool { return slices.Equal(same[0].Path, node.Path) }); i >= 0 {
			reads[i] = append(reads[i], node)
		} else {
			reads = append(reads, []*tree.Expr{node})
		}
	})
	return reads
}
