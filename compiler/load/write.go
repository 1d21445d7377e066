package load

import (
	"slices"

	"github.com/quern-dev/quern/compiler/capture"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// write appends the statements that put rows into a table that exists. With reshaped, earlier statements have changed it.
func write(s *Script, t *target, rows incoming, reshaped bool) {
	narrowed := t.tracker.Narrow(Comparison{Rows: rows.frame, Stored: t.current(s), Key: t.keyIfAny(), Table: t.definition, Reshaped: reshaped})
	if narrowed.Idle {
		return
	}
	defer allowIdentityValues(s, t)()
	if narrowed.Rows != nil {
		rows.frame = narrowed.Rows
	}
	if narrowed.Recent != nil {
		rows.recent = narrowed.Recent
	}
	t.keepsOld = narrowed.WantsOld && t.storesAsGiven() && fitsTwice(s.Dialect, t.columns)
	knownUnique := t.enforcesKey || t.verified && (narrowed.Intact || rows.stamped)
	if t.option == spec.AppendUpdateDelete && t.replaceable && !knownUnique {
		writeOverRepeats(s, t, rows)
		return
	}
	if narrowed.Region == nil {
		writeAll(s, t, rows)
		return
	}
	if narrowed.TooLarge == nil {
		writeRegion(s, t, rows, narrowed)
		return
	}
	s.Branch(narrowed.TooLarge.Otherwise("few rows may have changed"), func() { writeRegion(s, t, rows, narrowed) })
	s.Branch(narrowed.TooLarge, func() { writeAll(s, t, rows) })
}

// fitsTwice reports whether a work table can surely hold two of each of some columns.
func fitsTwice(d *dialects.Dialect, columns []types.Column) bool {
	const most, mostInBoundedRow = 100, 15
	return len(columns) <= mostInBoundedRow || d.MaxRowText == 0 && len(columns) <= most
}

// writeOverRepeats loads a mirror that may hold a key twice, since the key is new or someone else has written there.
// A comparison would leave both rows, so such a table is replaced.
func writeOverRepeats(s *Script, t *target, rows incoming) {
	slot := t.slot("repeated_keys")
	s.Read("count the keys that the target repeats", Count(repeatedKeys(s, t)), slot)
	repeats := &plan.Condition{Plus: []plan.Slot{slot}, Meaning: "the target repeats a key"}
	s.Branch(repeats.Otherwise("the target repeats no key"), func() { writeAll(s, t, rows) })
	s.Branch(repeats, func() {
		t.tracker.Write(nil, func() {
			deleteAll(s, t)
			insertAll(s, t, rows)
		})
		t.forbidRepeatedKeys(s, t.current(s))
	})
}

func writeAll(s *Script, t *target, rows incoming) {
	switch t.option {
	case spec.Append:
		t.tracker.Write(nil, func() { insertAll(s, t, withoutRepeats(s, t, rows)) })
	case spec.Delete, spec.Truncate:
		t.tracker.Write(nil, func() {
			deleteAll(s, t)
			insertAll(s, t, rows)
		})
		analyze(s, t)
	default:
		if canMergeInPlace(s.Dialect, t, rows) {
			t.tracker.Write(nil, func() { mergeInPlace(s, t, rows) })
			return
		}
		changes := findChanges(s, t, rows)
		keys := changes.rows(s)
		keys.Columns = t.key.columns(keys)
		touched := &Touched{
			Keys: keys, Columns: Pick(t.columns, t.key), Counts: changes.some.Plus, Old: oldRows(s, t, changes), Written: writtenRows(s, t, changes),
		}
		t.tracker.Write(touched, func() { applyChanges(s, t, changes) })
	}
}

// writtenRows returns the rows that some changes leave in the table. It is nil if the table adds to their values, or converts them.
func writtenRows(s *Script, t *target, changes *changeTable) *rel.Frame {
	if !t.storesAsGiven() {
		return nil
	}
	rows := changes.rows(s, toInsert, toUpdate)
	rows.Columns = rows.Columns[:len(t.columns)]
	for i, item := range t.assignments(rows.Refs(rel.IDs(rows.Columns)...)) {
		rows.Columns[i] = rel.Column{Name: item.Name, ID: rows.Define(item.Name, item.Expr)}
	}
	return rows
}

// oldRows returns the rows that some changes replace or delete. It is nil if the changes do not hold them.
func oldRows(s *Script, t *target, changes *changeTable) *rel.Frame {
	if !t.keepsOld {
		return nil
	}
	rows := changes.rows(s, toUpdate, toDelete)
	old := rows.Columns[len(t.columns):]
	rows.Columns = rows.Columns[:len(t.columns)]
	for i, column := range t.columns {
		rows.Columns[i] = rel.Column{Name: column.Name, ID: old[i].ID}
	}
	return rows
}

// writeRegion loads only the rows of a region. Without a key to match them by, it replaces them.
func writeRegion(s *Script, t *target, rows incoming, narrowed Narrowed) {
	rows.frame = narrowed.Within
	if t.option.Keyed() {
		within := *t
		within.region, within.staged = narrowed.Region, narrowed.Region.Restrict(t.current(s))
		// Stored, the two sides have indexes where the engine needs them to join quickly.
		if !s.Dialect.SlowStatements {
			within.staged, rows.frame = s.Stage(within.staged, t.key...), s.Stage(rows.frame, t.key...)
		}
		writeAll(s, &within, rows)
		return
	}
	keys, positions := narrowed.Region.Values()
	t.tracker.Write(&Touched{Keys: keys, Columns: Pick(t.columns, positions)}, func() {
		narrowed.Region.Delete("remove the rows that may have changed", t.scan(s, "", t.columns), t.slot(plan.Deleted))
		insertAll(s, t, rows)
	})
}

func deleteAll(s *Script, t *target) {
	d, deleted := s.Dialect, t.slot(plan.Deleted)
	needsDelete := t.definition.Referenced || slices.ContainsFunc(t.definition.Triggers, firesOnDelete) || t.definition.NoTruncate || t.dates != nil
	if t.option == spec.Truncate && d.Truncate != "" && !needsDelete {
		s.Read("count the old rows", Count(t.scan(s, "", nil).Relation), deleted)
		s.Add(plan.Statement{Purpose: "remove the old rows", SQL: d.OnTable(d.Truncate, t.table)})
		return
	}
	s.Delete("remove the old rows", t.table, t.inScope((&tree.Source{Table: &t.table}).Column), deleted)
}

// firesOnDelete is false of a guard, which sees TRUNCATE as well.
func firesOnDelete(trigger string) bool { return !capture.IsGuard(trigger) }

func insertAll(s *Script, t *target, rows incoming) {
	into := []plan.Slot{t.slot(plan.Inserted)}
	if rows.feed == nil {
		s.Add(plan.Statement{Purpose: "insert the rows", SQL: s.Insert(t.table, t.newRows(rows.frame)), Into: into})
		return
	}
	feed := *rows.feed
	feed.Table, feed.Columns = t.table, slices.Clone(feed.Columns)
	for i := range feed.Columns {
		feed.Columns[i].Name = t.columns[i].Name
	}
	s.Add(plan.Statement{Kind: plan.Bulk, Purpose: "copy the rows", Feed: &feed, Into: into})
}

func analyze(s *Script, t *target) {
	if t.joined {
		s.Analyze(t.table, WorthStatistics(t.slot(plan.Inserted)))
	}
}

// withoutRepeats keeps an append from doubling the rows that it has loaded before: those of a repeated date, or all if it skips stored ones.
// It returns the rows to add.
func withoutRepeats(s *Script, t *target, rows incoming) incoming {
	if t.skipsStored {
		rows.frame = exceptAll(rows.frame, t.current(s))
		return rows
	}
	if t.dates == nil {
		return rows
	}
	if len(t.dates.Replaced) > 0 {
		date := (&tree.Source{Table: &t.table}).Column(t.columns[t.date])
		s.Delete("remove the old rows", t.table, OnDays(date, t.dates.Replaced), t.slot(plan.Deleted))
	}
	if len(t.dates.Compared) > 0 {
		stored := t.scan(s, "", t.columns)
		stored.Filter(OnDays(valueAt(stored, t.date), t.dates.Compared))
		rows.frame = exceptAll(rows.frame, stored)
	}
	return rows
}
