package load

import (
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Tracker knows what has changed since a table was last loaded.
type Tracker interface {
	// Narrow is called once, before a table that exists is written.
	Narrow(Comparison) Narrowed
	// Write calls write, which appends the statements that change the table's rows. Touched is nil if it may be any of them.
	Write(touched *Touched, write func())
}

// Comparison is the two sides of a load, with their columns in the same order.
type Comparison struct {
	Rows, Stored *rel.Frame
	// Key is nil for an option that matches no rows.
	Key   []int
	Table *types.Table
	// Reshaped is true if the load has already changed the table.
	Reshaped bool
}

// Narrowed is what a load may leave out. The zero value leaves out nothing.
type Narrowed struct {
	// Idle is true if the table has the rows already.
	Idle bool
	// Intact is true if nobody has written the table since its last load.
	Intact bool
	// WantsOld is true if Write will need the changed rows as they were.
	WantsOld bool
	// Rows, if set, gives the same rows for less work.
	Rows *rel.Frame
	// Recent, if set, is true of every row that may differ from the table's.
	Recent *tree.Expr
	// Region, if set, holds every row that may differ, and Within has those. If TooLarge holds, it is quicker to load them all.
	Region   Region
	Within   *rel.Frame
	TooLarge *plan.Condition
}

// Region is the rows that have some values in some columns.
type Region interface {
	// Values returns those values, and the columns' positions.
	Values() (*rel.Frame, []int)
	// Restrict returns those of a frame's rows that are in the region.
	Restrict(*rel.Frame) *rel.Frame
	// Delete appends the statements that remove them from the table that a frame scans.
	Delete(purpose string, table *rel.Frame, into ...plan.Slot)
}

// Touched says which of a table's rows a load is about to change: those that have one of the Keys in the Columns.
type Touched struct {
	Keys    *rel.Frame
	Columns []types.Column
	// Counts add up to the number of keys. They are nil if that is known to be small.
	Counts []plan.Slot
	// Old and Written, if set, have those rows as the load finds them and as it leaves them, which spares looking them up.
	Old, Written *rel.Frame
}

type untracked struct{}

func (untracked) Narrow(Comparison) Narrowed     { return Narrowed{} }
func (untracked) Write(_ *Touched, write func()) { write() }
