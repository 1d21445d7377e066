package changes

import (
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/source"
	"github.com/quern-dev/quern/compiler/unit"
	"github.com/quern-dev/quern/dialects/types"
)

// CopySealer returns how to read the version of a dataset's landed copies. It is nil if the warehouse has no way.
func CopySealer(u *unit.Unit) source.Sealer {
	if !canScan(u.Dialect) {
		return nil
	}
	return func(script *load.Script, table *types.Table) (string, int) {
		s := &session{Unit: u, script: script}
		method := s.scanMethod(table)
		return s.versionQuery(method, table), versionCells[method]
	}
}
