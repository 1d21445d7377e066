package partition

import (
	"fmt"

	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/schemas"
	"github.com/quern-dev/quern/compiler/unit"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
)

// A table without a column for the date is compared whole, so another date's row can pass for a late one with the same values.
// The record therefore counts the rows that have been appended for the open dates. No more than those may be found there.

// openRows is that count. Total is what the table should have, which shows the rows that came between the count and the load.
type openRows struct {
	days            string
	appended, total int64
}

// hidesLateRows reports whether more of the compared dates' rows seem to be stored than were appended for them.
// It notes the count for the next run.
func (d Dates) hidesLateRows(u *unit.Unit, script *load.Script, rows *rel.Frame, at schemas.Target, compared plan.Days) (hides bool) {
	on := func(days plan.Days) *rel.Frame {
		some := rows.Fork()
		some.Filter(load.OnDays(some.Ref(some.Date), days))
		return some
	}
	answered := true
	count := func(rows *rel.Frame) int64 {
		found := u.Count("count the rows for "+at.Name.Name, rows)
		answered = answered && found >= 0
		return found
	}
	digest := func(days plan.Days) string { return dialects.Digest(fmt.Sprint(days)) }
	key, stored := "open rows of "+at.Name.String(), int64(0)
	for u.Target.Record.Discovered[key] != "" { // an earlier step writes the same table
		key += " again"
	}
	var note openRows
	_, _ = fmt.Sscan(u.Recall(key), &note.days, &note.appended, &note.total) // there may be none
	if at.Existing != nil {
		stored = count(script.ScanTable(tree.Table{Name: at.Name}, "", nil))
	}
	note.appended, note.total = note.appended+max(stored-note.total, 0), stored
	if at.Existing != nil && len(compared) > 0 {
		all, missing := count(on(compared)), count(load.WithoutStored(script, on(compared), at.Existing, compared))
		hides = note.days == digest(compared) && all-missing > note.appended
		note.appended, note.total = max(note.appended+missing, all), note.total+missing
	}
	if fresh := d.all.Without(d.again); len(fresh) > 0 {
		note.total += count(on(fresh))
	}
	if len(d.open) > 0 && note.days != digest(d.open) {
		note.days, note.appended = digest(d.open), count(on(d.open))
	}
	if answered && note.days != "" {
		u.Remember(key, fmt.Sprint(note.days, " ", note.appended, " ", note.total))
	}
	return hides && answered
}
