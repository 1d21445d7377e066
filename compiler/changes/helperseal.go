package changes

import (
	"cmp"

	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects/types"
)

// A helper that someone has edited or emptied would make every later refresh wrong. So it is sealed as a target is:
// by a scan while it is small, and by a guard once it is large. The guard counts Quern's own writes too, and is read after them.
// Where the commit learns each table's token, that is the seal.

// needsSeal is false for a log, whose readers delete entries and count the rest, and for a token that the commit does not learn.
func (h *helpers) needsSeal(table *types.Table) bool {
	canSeal := h.scanMethod(table) != ""
	if h.hasToken(table) {
		canSeal = h.Dialect.Tokens.AtCommit
	}
	return h.inRun() && canSeal && load.FindColumn(table.Columns, positionColumn) < 0
}

// sealedHelpers returns the helpers of some tables' datasets, without their logs and without any that the transaction has written.
func sealedHelpers(s *session, tables []*types.Table) (found []*types.Table) {
	for _, table := range tables {
		writer := s.writerOf(table)
		if writer == nil {
			continue
		}
		for _, name := range writer.Helpers {
			helper := s.Connection.Table(types.TableName{Schema: table.Name.Schema, Name: name})
			if helper != nil && name != writer.Edition.Log && !s.snapshot.IsWritten(helper.Name) {
				found = append(found, helper)
			}
		}
	}
	return found
}

// lastSeal is zero if the helper has none.
func (h *helpers) lastSeal(table *types.Table) plan.Version {
	found, err := h.Connection.Find(table.Name)
	if err != nil {
		return plan.Version{}
	}
	return found.Schema.Record(table.Name, h.Dataset.ID()).Seal
}

// isIntact reports whether a helper is as the last load left it.
func (h *helpers) isIntact(table *types.Table) bool {
	last := h.lastSeal(table)
	return !h.needsSeal(table) || last.Method != "" && h.version(last.Method, table).Is(last)
}

// seal appends the statements that read a helper's version after the load, and returns the function that records it.
func (h *helpers) seal(table *types.Table, record *plan.Record) func(plan.Slots) {
	if h.hasToken(table) { // which the commit replaces if it writes the table
		record.Seal = plan.Version{Method: plan.ByToken, Digest: h.lastSeal(table).Digest}
		return func(plan.Slots) {}
	}
	guard, method := guardFor(h.Unit, table.Name), h.scanMethod(table)
	var token, scan awaited
	if guard != nil && guard.IsOn(table) && h.version(plan.ByGuard, table).Method != "" {
		token = h.readSeal(table.Name.Name, plan.ByGuard, "SELECT "+guard.Token())
	} else {
		scan = h.readSeal(table.Name.Name, method, h.versionQuery(method, table))
	}
	if guard != nil && scan != nil {
		h.script.Branch(h.needsGuard(scan[0]), func() {
			h.install(guard)
			if h.Dialect.TransactionalDDL {
				token = h.readSeal(table.Name.Name, plan.ByGuard, "SELECT "+guard.Token())
			}
		})
	}
	return func(slots plan.Slots) {
		record.Seal = cmp.Or(parseVersion(plan.ByGuard, token.row(slots)), parseVersion(method, scan.row(slots)))
	}
}
