package changes

import (
	"cmp"
	"math"
	"slices"

	"github.com/quern-dev/quern/compiler/delta"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/source"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/unit"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// worthNarrowing is the size of a table below which comparing every row is as quick as finding out which to compare.
const worthNarrowing = 1000

// fewOf returns how many of a table's rows may change before it is quicker to work them all out.
func (s *session) fewOf(rows int64) int64 {
	if s.Options.PreferChanges {
		return math.MaxInt32
	}
	return max(rows/s.Dialect.FewChanges, 100)
}

// Work is what a dataset does, as far as that decides whether any of it can be left out.
type Work struct {
	Rows *rel.Frame
	// Volatile says why the same tables may give other rows, or is empty.
	Volatile                   string
	WritesOthers, CountsErrors bool
	// ReadsRows is false for a view that is only defined.
	ReadsRows bool
	// Derived is true for a transitory dataset whose readers may look behind it.
	Derived bool
}

// Refresh decides how much of a dataset's own load is needed. It is that load's load.Tracker.
type Refresh struct {
	*session
	sources *source.Set
	work    Work
	load    load.Load
	// obstacle says why the dataset's tables are not tracked at all, and reason why this load must work out every row.
	obstacle, reason string

	inputs []*input
	// sourcesRead is how many of the tables that are read are there for the rows. The checks add the others.
	sourcesRead int
	helpers     *helpers
	// publisher is nil if the table gets no seal.
	publisher *publisher
	// loaded is nil until the load has asked to be narrowed.
	loaded   *load.Comparison
	narrowed load.Narrowed
	// summarized is true if the rows are read from summaries.
	summarized bool
	// compares is true if a load without a key writes only the rows that differ.
	compares bool
	// favoursIndexes is true once the engine has been told to.
	favoursIndexes bool
}

// Start asks what has changed, and appends what must be read before the rows. It makes the refresh the tracker of the load.
func Start(u *unit.Unit, script *load.Script, sources *source.Set, work Work, own *load.Load) *Refresh {
	s := &session{Unit: u, script: script, snapshot: u.Connection.Snapshot()}
	record := u.Target.Record
	record.Edition, record.Cursors, record.Follows, record.Helpers = nil, nil, false, nil
	own.Recent = timestamps{u, sources, work}.planSync(script, own.Verified)
	own.Stamped = own.Recent != nil
	r := &Refresh{session: s, sources: sources, work: work, load: *own, helpers: &helpers{session: s}}
	r.obstacle = obstacle(u, sources, work, own)
	noteUselessTriggers(u, sources, r.obstacle)
	r.reason = cmp.Or(firstLoad(u), r.obstacle, newDefinition(u, own.Verified))
	if !r.inRun() {
		return r
	}
	if r.obstacle == "" && canTrack(u.Dialect) && sources.Landings.LandFirst() {
		return r
	}
	own.Tracker, r.load.Tracker, r.sourcesRead = r, r, len(sources.Tables.Reads)
	s.snapshot.Forget(sources.Landings.Writes...)
	r.readInputs()
	keepsRows := own.Target.Option != spec.View && !u.Dataset.Transitory && !u.SharesTarget()
	if keepsRows && (r.obstacle == "" || own.Target.Option.Keyed() && u.Graph.Readers(u.Dataset) != nil) && canTrack(u.Dialect) {
		r.publisher = &publisher{sealer: newSealer(s, largest(r.inputs)), helpers: r.helpers}
		r.publisher.lazy = r.putsOffProof() && u.Graph.Readers(u.Dataset) == nil
	}
	return r
}

func canTrack(d *dialects.Dialect) bool { return canScan(d) || d.Tokens != nil }

func canScan(d *dialects.Dialect) bool { return d.HasRowVersions() || d.Has(tree.RowHash) }

// readInputs asks each table's tracker. A dataset that has an obstacle only empties its key logs.
func (r *Refresh) readInputs() {
	r.inputs = listInputs(r.session, r.sources, r.work.Rows, r.obstacle == "" || r.work.Derived)
	if r.obstacle == "" && inputNamed(r.inputs, r.Target.Name) != nil {
		r.obstacle, r.reason = readsItself, cmp.Or(r.reason, readsItself)
	}
	for _, in := range r.inputs {
		if r.load.Verified {
			in.last = cursorIn(&r.Previous, in.table.Name.String())
		}
		switch tracker := r.trackerOf(in).(type) {
		case keyLog:
			in.answer = tracker.since(in.last)
		case nil:
			in.answer = whyUntracked(r.Dialect, in.table)
		default:
			if r.obstacle == "" {
				in.answer = tracker.since(in.last)
			}
		}
	}
}

// Narrow implements load.Tracker.
func (r *Refresh) Narrow(loaded load.Comparison) load.Narrowed {
	r.loaded = &loaded
	if loaded.Reshaped {
		r.reason = cmp.Or(r.reason, "its table has changed shape")
	}
	r.reason = cmp.Or(r.reason, r.whyNotFollowed())
	if r.publisher != nil {
		r.publisher.begin(loaded, r.reason == "", largest(r.inputs))
	}
	switch {
	case r.reason != "":
	case r.publisher == nil || r.publisher.last().Method == "":
		r.reason = "the last run left no seal on its table"
	case !r.publisher.continues:
		r.reason = "someone else has changed its table"
	case r.isIdle():
		r.narrowed.Idle = true
		r.helpers.keepAll()
	default:
		r.script.Add(plan.Statement{Purpose: "look rows up, since few have changed", SQL: r.Dialect.FavourIndexes})
		r.favoursIndexes = true
		r.follow()
	}
	if r.reason != "" && r.passesOnCopy() {
		r.compare()
	}
	r.narrowed.Intact = r.publisher != nil && r.publisher.continues
	r.narrowed.WantsOld = r.publisher != nil && r.publisher.publishes
	return r.narrowed
}

// passesOnCopy reports whether a load without a key would replace its rows because a landed copy has changed, while readers wait
// for the difference. Landing the copy has cost more than finding that will.
func (r *Refresh) passesOnCopy() bool {
	changedCopy := func(in *input) bool { return r.sources.Landings.Has(in.table.Name) && !in.isNothing() }
	return r.publisher != nil && r.publisher.publishes && r.load.Verified && r.loaded.Key == nil && r.load.Mirrors() && slices.ContainsFunc(r.inputs, changedCopy)
}

// compare narrows the load to the rows that differ from the table's.
func (r *Refresh) compare() {
	mark, rows := r.script.Mark(), cmp.Or(r.narrowed.Rows, r.loaded.Rows)
	if rows.Costly() {
		rows = r.script.Stage(rows)
	}
	region := delta.Difference(r.script, rows, r.loaded.Stored, delta.MatchedBy(rows))
	if region == nil || !r.script.Spelled(mark) {
		r.script.Rewind(mark)
		return
	}
	r.compares, r.narrowed = true, load.Narrowed{Rows: rows, Region: region, Within: region.Restrict(rows)}
	if !r.Options.PreferChanges {
		r.narrowed.TooLarge = tooLarge(region, r.publisher.last().Rows)
	}
}

func (r *Refresh) isIdle() bool {
	return !slices.ContainsFunc(r.inputs, func(in *input) bool { return !in.isNothing() })
}

// follows reports whether the dataset is large enough to gain from changes, or has asked for them.
func (r *Refresh) follows() bool {
	asked := slices.ContainsFunc(r.sources.Inputs, func(in *source.Input) bool { return in.Source.Sync.Mode == spec.SyncTriggers })
	return r.obstacle == "" && !r.Dialect.MergesInPlace() && (r.Options.PreferChanges || asked || largest(r.inputs) >= worthNarrowing)
}

// whyNotFollowing says why follows is false of a dataset without an obstacle.
func whyNotFollowing(d *dialects.Dialect) string {
	if d.MergesInPlace() {
		return "a table that it reads has changed, and on this server one comparison is quicker than following the changes"
	}
	return "its sources are small, so working out every row is as quick"
}

// whyNotFollowed says why the inputs' answers are of no use. It is empty if they are.
func (r *Refresh) whyNotFollowed() string {
	if !r.isIdle() && !r.follows() && !slices.ContainsFunc(r.inputs, func(in *input) bool { return in.now == plan.Cursor{} }) {
		return whyNotFollowing(r.Dialect)
	}
	for _, in := range r.inputs {
		if reason := r.whyUseless(in); reason != "" {
			return reason
		}
	}
	return ""
}

// whyUseless is whyNotFollowed for one input.
func (s *session) whyUseless(in *input) string {
	if in.unknown == "" && in.count > 2*s.fewOf(in.now.Version.Rows) {
		return "much of " + in.table.Name.Name + " has changed"
	}
	return in.unknown
}

// follow narrows the load in the first way that works: by the changes as they are, by the rows' writers, or through shadows.
func (r *Refresh) follow() {
	n := r.narrower(*r.loaded, r.inputs, r.publisher.last().Rows)
	found, err := n.try(n.hasShadow)
	if err == nil {
		r.narrowed = found.Narrowed
		r.helpers.index(found.seeks, r.loaded.Table, r.sizeOf)
		r.summarized = found.summarized
		return
	}
	if r.loaded.Key != nil {
		r.narrowed.Recent = writtenRows(r.loaded.Rows, r.inputs, r.sources)
	}
	if r.narrowed.Recent != nil {
		return
	}
	r.reason = err.Error()
	wantsShadow := func(in *input) bool {
		return n.hasShadow(in) || in.keys != nil && in.keys.among == nil && n.canShadow(in)
	}
	if _, err := n.tryOut(wantsShadow); err != nil {
		return
	}
	// The new shadows hold this run's changes already, so it works out every row from them.
	rows, _ := expanded(r.session, r.loaded.Rows, r.inputs) // the rehearsal has done so
	n.inputs = unchanged(r.inputs, func(in *input) bool { return !n.hasShadow(in) })
	root, _, _ := n.throughShadows(rows.Output(rows.Items()...), func(in *input) bool {
		return wantsShadow(r.inputs[slices.Index(n.inputs, in)])
	})
	r.narrowed.Rows, r.reason = rows.Over(root.Input()), "it needs its sources' rows as they were, which are kept from now on"
}

// unchanged returns the inputs, with the answer nothing for those that pass a test.
func unchanged(inputs []*input, test func(*input) bool) []*input {
	inputs = slices.Clone(inputs)
	for i, in := range inputs {
		if test(in) {
			inputs[i] = &input{table: in.table, columns: in.columns}
		}
	}
	return inputs
}

func (r *Refresh) narrower(loaded load.Comparison, inputs []*input, targetRows int64) *narrower {
	return &narrower{session: r.session, helpers: r.helpers, inputs: inputs, loaded: loaded, targetRows: targetRows}
}

// sizeOf guesses how many rows one of the dataset's tables has.
func (r *Refresh) sizeOf(table types.TableName) int64 {
	if in := inputNamed(r.inputs, table); in != nil {
		return in.now.Version.Rows
	} else if table == r.Target.Name {
		return r.publisher.last().Rows
	}
	return largest(r.inputs) // a shadow or a summary
}

// Write implements load.Tracker.
func (r *Refresh) Write(touched *load.Touched, write func()) {
	if r.publisher == nil {
		write()
		return
	}
	r.publisher.write(touched, write)
}
