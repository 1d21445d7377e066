package changes

import (
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// runningChecksum works out a table's checksum after a load from the one before it, and the rows that the load changes.
// That spares a scan. Without a snapshot, a scan would also take in an outside edit that commits during the load, and so hide it.
type runningChecksum struct {
	*session
	table *types.Table
	// before is zero if a statement reads it into scanned.
	before  plan.Version
	scanned awaited
}

// The slots for the checksums of the rows that came, and of those that went.
var cameSum, wentSum = await("checksum of new rows", 2), await("checksum of old rows", 2)

// scanFirst appends the statement that reads the checksum before the load.
func (c *runningChecksum) scanFirst() {
	c.scanned = await("checksum before", 2)
	c.script.Read("take a checksum of the table", checksumOf(c.scan(c.table.Name, c.table.Columns)).Select(), c.scanned...)
}

// addEntries appends the statements that take checksums of the rows that came and went, from a log's entries at a position and after.
func (c *runningChecksum) addEntries(log *changeLog, position int64) {
	for weight, into := range []awaited{wentSum, cameSum} {
		rows, own := withoutWeight(log.from(position, c.table.Columns))
		rows.Filter(tree.Test(tree.Equal, rows.Ref(own), tree.Int(2*weight-1)))
		c.script.Read("take a checksum of the changes", checksumOf(rows).Select(), into...)
	}
}

// lacksChanges returns the condition that no checksum of a changed row has been taken.
func (c *runningChecksum) lacksChanges() *plan.Condition {
	return &plan.Condition{Plus: []plan.Slot{cameSum[0], wentSum[0]}, Negated: true, Meaning: "the changes are not known"}
}

// after returns the checksum that the load has left. It is zero if that is not known, or if c is nil.
func (c *runningChecksum) after(slots plan.Slots, changed bool) plan.Version {
	if c == nil {
		return plan.Version{}
	}
	before := c.before
	if c.scanned != nil {
		before = parseVersion(plan.ByChecksum, c.scanned.row(slots))
	}
	if !changed || before.Method == "" {
		return before
	}
	after := addToChecksum(addToChecksum(before, 1, cameSum.row(slots)), -1, wentSum.row(slots))
	// The count shows a row that someone else has added beside those that the load touched.
	counted := c.Dataset.Target.Option == spec.History || after.Rows == before.Rows+slots.Sum(plan.Inserted)-slots.Sum(plan.Deleted)
	if slots.Sum(cameSum[0], wentSum[0]) == 0 || !counted {
		return plan.Version{}
	}
	return after
}
