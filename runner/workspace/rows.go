package workspace

import (
	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
)

var _ compiler.RowReader = (*world)(nil)

func (w *world) Rows(source *spec.Source, files []compiler.File, columns []types.Column, limit int) ([]types.Row, error) {
	return w.workspace.reader().Rows(w.ctx, source, files, columns, limit)
}
