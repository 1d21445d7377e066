package changes

import (
	"slices"

	"github.com/quern-dev/quern/compiler/access"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/schemas"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
)

// Finish follows the dataset's loads and checks. It says in the plan how the table is refreshed, and whether at all,
// and appends what records the versions. The checks read inspected. SteadyChecks is true if the same rows always pass them.
func (r *Refresh) Finish(p *plan.Dataset, table *types.Table, inspected *rel.Frame, steadyChecks bool) {
	sameChecks := r.digestChecks() && steadyChecks
	p.Tracked = r.obstacle == "" && r.load.Verified && canTrack(r.Dialect)
	if r.isStatic(p) && sameChecks && !r.TargetIsEmpty() {
		r.skip(p)
		return
	}
	p.Ways = r.ways()
	if r.load.Tracker == nil {
		if r.Options.Forecasts && p.Ways != nil && r.reason == "" {
			p.Ways = r.forecast(table)
		}
		if r.Options.Forecasts {
			r.forecastEdition(p.Ways)
		}
		return
	}
	checked := r.readChecked()
	idle := r.narrowed.Idle && r.isIdle()
	if idle && sameChecks && !slices.ContainsFunc(checked, func(in *input) bool { return !in.isNothing() }) {
		p.Ways = []plan.Way{{Refresh: plan.Unchanged}}
		if !r.publisher.improvable() && r.follows() == r.Previous.Follows && !slices.ContainsFunc(r.inputs, (*input).hasMoved) {
			r.skip(p)
			return
		}
	}
	if sameChecks && r.Dataset.Checks != nil {
		r.narrowChecks(inspected, checked)
	}
	r.record(p, table, checked, idle)
}

func (in *input) hasMoved() bool { return in.now.Place != in.last.Place }

// skip leaves the dataset, and so its record, as the last run did.
func (r *Refresh) skip(p *plan.Dataset) {
	record := r.Target.Record
	record.Edition, record.Cursors, record.Follows, record.Helpers = r.Previous.Edition, r.Previous.Cursors, r.Previous.Follows, r.Previous.Helpers
	p.Unchanged, p.Ways = true, []plan.Way{{Refresh: plan.Unchanged}}
}

// isStatic reports whether the user's promise leaves a run nothing to do.
func (r *Refresh) isStatic(p *plan.Dataset) bool {
	dataset := r.Dataset
	doesMore := r.work.Volatile != "" || r.work.WritesOthers || r.work.CountsErrors || r.load.Feed != nil || dataset.Escalation != nil ||
		dataset.Partition != nil || dataset.Transitory || dataset.Target.Option == spec.View
	alters := slices.ContainsFunc(r.script.Statements, func(s plan.Statement) bool { return s.Kind == plan.Define && s.Table == r.Target.Name })
	return promisedStatic(r.sources) && r.load.Verified && !doesMore && !alters && p.Landings == nil
}

// digestChecks notes in the record which checks the rows must pass. It reports whether the last run's passed the same.
func (r *Refresh) digestChecks() bool {
	var checks []string
	for _, statement := range r.script.Statements {
		if statement.Check {
			checks = append(checks, statement.SQL)
		}
	}
	r.Target.Record.Checks = dialects.Digest(checks...)
	return r.Previous.Checks == r.Target.Record.Checks
}

// checkedPrefix keeps the cursors of the tables that checks refer to apart from those of the rows, which may read fewer columns.
const checkedPrefix = "checked "

// readChecked asks the trackers of the tables that only the checks have added to those that are read.
func (r *Refresh) readChecked() (checked []*input) {
	if r.obstacle != "" {
		return nil
	}
	list := &inputList{session: r.session, landings: r.sources.Landings, deep: true}
	list.add(r.sources.Tables.Reads[r.sourcesRead:], nil, false)
	for _, in := range list.inputs {
		in.last, in.answer = cursorIn(&r.Previous, checkedPrefix+in.table.Name.String()), whyUntracked(r.Dialect, in.table)
		if tracker := scanningTracker(r.session, in, true); tracker != nil && in.table.Name != r.Target.Name {
			in.answer = tracker.since(in.last)
		}
	}
	return list.inputs
}

// ways is nil for a dataset that has no lasting table.
func (r *Refresh) ways() []plan.Way {
	option := r.load.Target.Option
	full := plan.Way{Refresh: plan.Replaced, Reason: withSourceNames(r.reason, r.sources)}
	if option.Keyed() && r.Target.Existing != nil {
		full.Refresh = plan.Compared
	}
	switch {
	case option == spec.View || r.Dataset.Transitory:
		return nil
	case r.load.Stamped && (r.loaded == nil || !r.loaded.Reshaped):
		return []plan.Way{{Refresh: plan.Changes}}
	case r.compares && r.narrowed.TooLarge != nil:
		full.If = r.narrowed.TooLarge
		return []plan.Way{full, {Refresh: plan.Compared, Reason: full.Reason}}
	case r.compares:
		return []plan.Way{{Refresh: plan.Compared, Reason: full.Reason}}
	case r.reason != "" || r.load.Tracker == nil:
		return []plan.Way{full}
	case r.narrowed.TooLarge != nil && !r.summarized:
		full.Reason, full.If = "the changes bear on many of its rows", r.narrowed.TooLarge
		return []plan.Way{full, {Refresh: plan.Changes}}
	}
	return []plan.Way{{Refresh: plan.Changes}}
}

// record appends the statements that follow a load, and has the plan settle its record by what they read.
func (r *Refresh) record(p *plan.Dataset, table *types.Table, checked []*input, idle bool) {
	for _, in := range r.inputs {
		if in.consume != nil {
			in.consume()
		}
	}
	if r.publisher != nil {
		r.publisher.end(table, idle)
		r.indexAhead(table)
	}
	// The proof comes after the seal, so that it fails on an outside edit which the seal has taken in.
	var proof *proof
	if r.obstacle == "" && !idle {
		proof = r.prove(table)
	}
	if r.favoursIndexes {
		r.script.Add(plan.Statement{Purpose: "weigh scans and look-ups as usual", SQL: r.Dialect.ResetCosts})
	}
	r.Target.Record.Follows = r.follows()
	if r.obstacle == "" { // until the load has ended, a reader that runs beside it must keep the changes that it needs
		r.Target.Record.Cursors = r.Previous.Cursors
	}
	p.Watches = watchSnapshots(r.inputs, r.Target.Record)
	sealHelpers := r.helpers.save(p, r.clearances(), r.Target.Record.RowSecured || r.sources.Tables.RowSecured)
	p.Settle = func(slots plan.Slots) error {
		sealHelpers(slots)
		if proof != nil {
			proof.settle(slots)
		}
		return r.settle(p, slots, checked, idle)
	}
}

// putsOffProof reports whether the unproved tables are so large that they are scanned only if the load finds nothing to do.
func (r *Refresh) putsOffProof() bool {
	return largest(r.inputs) >= r.Dialect.CheapChecksum && slices.ContainsFunc(r.inputs, func(in *input) bool { return in.unproved })
}

// prove appends the proof of the unproved cursors.
func (r *Refresh) prove(table *types.Table) *proof {
	var onlyIf *plan.Condition
	if r.putsOffProof() {
		onlyIf = &plan.Condition{Plus: written, Negated: true, Meaning: "no row has changed"}
	}
	var loaded *load.Comparison
	if r.load.Mirrors() {
		loaded = r.comparison(table)
	}
	return prove(r.session, r.inputs, loaded, onlyIf)
}

// comparison returns the dataset's rows, and the table's for the same columns.
func (r *Refresh) comparison(table *types.Table) *load.Comparison {
	var columns []types.Column
	for _, column := range r.work.Rows.Columns {
		columns = append(columns, table.Columns[load.FindColumn(table.Columns, column.Name)])
	}
	loaded := &load.Comparison{Rows: r.work.Rows, Stored: r.scan(table.Name, columns), Table: table}
	if r.load.Target.Option.Keyed() {
		loaded.Key = r.load.Key
	}
	return loaded
}

// clearances returns all that any column of the dataset or of its sources needs.
func (r *Refresh) clearances() []string {
	needed := access.StoredClearances([]*plan.Record{r.Target.Record}, "")
	for _, in := range r.sources.Inputs {
		for _, column := range in.Rows.Columns {
			needed = append(needed, in.Rows.Lineage(column.ID).Clearances...)
		}
	}
	slices.Sort(needed)
	return slices.Compact(needed)
}

// mayChangeOthers reports whether the dataset's queries may change any table, through a function that they or some view call.
func (r *Refresh) mayChangeOthers() bool {
	unknownView := func(in *input) bool { return in.table.View && (in.derived == nil || in.derived.volatile != "") }
	return r.work.ReadsRows && !r.Dialect.QueriesOnlyRead && (r.work.Volatile != "" || r.load.Feed != nil || slices.ContainsFunc(r.inputs, unknownView))
}

func (r *Refresh) settle(p *plan.Dataset, slots plan.Slots, checked []*input, idle bool) error {
	record := r.Target.Record
	if r.obstacle == "" {
		record.Cursors = map[string]plan.Cursor{}
		for _, in := range slices.Concat(r.inputs, checked) {
			name := in.table.Name.String()
			if slices.Contains(checked, in) {
				name = checkedPrefix + name
			}
			if in.awaits != nil {
				in.now.Version = parseVersion(plan.ByChecksum, in.awaits.row(slots))
			} else if in.unproved && !idle {
				in.now.Version.Method = ""
			}
			record.Cursors[name] = in.now
		}
	}
	r.snapshot.Forget(p.Writes...)
	hasSideEffects := slices.ContainsFunc(p.Writes, func(name types.TableName) bool {
		table := r.Connection.Table(name)
		return table != nil && schemas.HasSideEffects(table)
	})
	if r.mayChangeOthers() || hasSideEffects {
		r.snapshot.ForgetAll()
	} else if r.work.Derived {
		r.snapshot.Seal(r.Target.Name)
	}
	if r.publisher != nil {
		record.Edition = r.publisher.edition(slots)
		r.snapshot.Seal(r.Target.Name)
	}
	for _, in := range r.inputs {
		if in.confirm == nil || idle {
			continue
		}
		if err := in.confirm(); err != nil {
			return err
		}
	}
	return nil
}
