package unit

import (
	"sync/atomic"
	"time"
)

// Run is one run of one space that is meant to commit.
type Run struct {
	// ID is the catalog's, or 0. LockedAt is when the run took its locks, and so orders the runs of a space.
	ID       int64
	LockedAt time.Time
	// Probe is true if the plans only have to show whether there is anything to do.
	Probe bool

	turns atomic.Int64
}

// IsProbe is false of nil.
func (r *Run) IsProbe() bool { return r != nil && r.Probe }

// Stamp is LockedAt as a number.
func (r *Run) Stamp() int64 { return r.LockedAt.UnixMicro() }

// NextTurn returns a higher number each time, which orders the run's loads.
func (r *Run) NextTurn() int64 { return r.turns.Add(1) }
