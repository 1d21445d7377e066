package changes

import (
	"cmp"
	"slices"

	"github.com/quern-dev/quern/compiler/delta"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// anyChange returns an answer that stands for any signed rows of a table, in statements that are never sent.
func anyChange(s *session, table *types.Table, last plan.Cursor) answer {
	return answer{now: last, signed: func(columns []types.Column) (*rel.Frame, tree.FieldID) {
		return withoutWeight(weighted(s.scan(table.Name, columns), 1))
	}}
}

// tryOut follows changes of every input, to see whether and how that can be done.
func (r *Refresh) tryOut(table *types.Table, inputs []*input, targetRows int64) (narrowing, error) {
	var changed []*input
	for _, in := range inputs {
		assumed := &input{table: in.table, columns: in.columns, derived: in.derived}
		if !r.inRun() && r.Connection.Transitory[in.table.Name] != nil { // there is no view to read yet
			assumed.derived = nil
		}
		if assumed.derived == nil {
			assumed.answer = anyChange(r.session, in.table, in.now)
		}
		changed = append(changed, assumed)
	}
	return r.narrower(*r.comparison(table), changed, targetRows).tryOut(func(*input) bool { return false })
}

// forecast returns the ways of the next run, going by the last one's record.
func (r *Refresh) forecast(table *types.Table) []plan.Way {
	full := r.ways()[0]
	r.inputs = listInputs(r.session, r.sources, r.work.Rows, true)
	for _, in := range r.inputs {
		in.now = r.Previous.Cursors[in.table.Name.String()]
		switch tracker := r.trackerOf(in).(type) {
		case nil:
			full.Reason = cmp.Or(full.Reason, whyUntracked(r.Dialect, in.table).unknown)
		case published:
			if tracker.writer.Edition.Epoch == "" {
				full.Reason = cmp.Or(full.Reason, in.table.Name.Name+" is replaced whenever it changes")
			}
		case *derivation:
			full.Reason = cmp.Or(full.Reason, tracker.since(in.now).unknown)
			if tracker.alwaysStored {
				full.Reason = cmp.Or(full.Reason, in.table.Name.Name+" is transitory, and all its rows are worked out")
			}
		case checksums, tokens:
			full.Reason = cmp.Or(full.Reason, "when "+in.table.Name.Name+" changes, nothing shows which of its rows")
		}
	}
	if !r.follows() {
		full.Reason = cmp.Or(full.Reason, whyNotFollowing(r.Dialect))
	}
	if _, err := r.tryOut(table, r.inputs, r.lastRows()); err != nil {
		full.Reason = cmp.Or(full.Reason, err.Error())
	}
	if full.Reason != "" {
		full.Reason = withSourceNames(full.Reason, r.sources)
		return []plan.Way{full}
	}
	full.Reason = "much has changed, or someone else has changed one of its tables"
	return []plan.Way{{Refresh: plan.Changes}, full}
}

// forecastEdition shows the forecasts of the dataset's readers what it will publish. A table that will be replaced has no epoch.
func (r *Refresh) forecastEdition(ways []plan.Way) {
	if r.Previous.Edition == nil {
		return
	}
	edition := *r.Previous.Edition
	if plan.ForecastOf(ways).Refresh == plan.Replaced {
		edition.Epoch = ""
	}
	r.Target.Record.Edition = &edition
}

func (r *Refresh) lastRows() int64 {
	if r.Previous.Edition == nil {
		return 0
	}
	return r.Previous.Edition.Seal.Rows
}

// indexAhead makes the indexes that changes will need along with a new table, where a later one would look like an outside edit.
func (r *Refresh) indexAhead(table *types.Table) {
	if r.Target.Existing != nil || r.publisher.guard == nil || r.Dialect.TransactionalDDL || !r.follows() {
		return
	}
	sealed := slices.DeleteFunc(slices.Clone(r.inputs), func(in *input) bool { return in.now.Epoch == "" })
	// Without the table's size, no aggregate is taken to have a summary.
	found, err := r.tryOut(table, r.inputs, largest(r.inputs))
	if err == nil {
		r.helpers.index(slices.DeleteFunc(found.seeks, func(seek delta.Seek) bool {
			return !slices.ContainsFunc(sealed, func(in *input) bool { return in.table.Name == seek.Table })
		}), table, r.sizeOf)
	}
}
