// Package partition chooses the processing dates of a partitioned dataset, and gives each row its dates.
package partition

import (
	"cmp"
	"slices"
	"time"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/graph"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/source"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/unit"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Apply gives each row a copy for every processing date whose window it is in. All the dates are one query.
// It returns the dates, and notes them in the dataset's record. For fenced, see schemas.Connection.Runnable.
func Apply(u *unit.Unit, sources *source.Set, frame *rel.Frame, fenced bool) Dates {
	partition := u.Dataset.Partition
	by := cmp.Or(u.FindTime(frame, partition.By, "a partition"), tree.Null(types.Of(types.Date)))
	dated := datedSource{u, sources, frame, by, fenced}
	chosen := chooseDates(dated)
	dates, read := chosen.all, windowOf(partition, chosen.span)

	frame.Label("windowed")
	frame.Filter(withinDays(u.Env, by, read))
	if in := dated.remoteInput(); in != nil {
		in.Push(frame)
	}
	date := expr.AddTo(localDate(by, u.Env.Location, read), "day", tree.Int(-partition.Offset))
	switch {
	case len(dates) == 0:
		frame.Filter(tree.Bool(false))
	case len(dates) == 1:
		date = expr.Moment(dates[0].Time(), types.Date)
	case !partition.Ending.IsZero():
		every, each := chosen.Relation(u.Fields)
		frame.Join(tree.CrossJoin, every, nil)
		date = frame.Ref(each)
	case partition.Days > 1:
		ages, age := u.Fields.Series(partition.Days)
		frame.Join(tree.CrossJoin, ages, nil)
		date = frame.Ref(frame.Define("processing_date", expr.AddTo(date, "day", frame.Ref(age))))
		frame.Filter(load.OnDays(date, dates))
	case len(dates) < chosen.span.Len():
		date = frame.Ref(frame.Define("processing_date", date))
		frame.Filter(load.OnDays(date, dates))
	}
	frame.Date = frame.Define("processing_date", date.WithNotNull(true))
	frame.Reveals(frame.Date, rel.Reads(by)...) // also where the date is a literal or comes from a series
	return chosen
}

// Dates are the dates that one run builds.
type Dates struct {
	// span runs from the first of all to the last.
	span plan.Span
	all  plan.Days
	// again holds those that an earlier run has built, and outdated those of them whose rows it worked out in another way.
	again, outdated plan.Days
	// open holds those that the next default run builds again.
	open plan.Days
	// late returns those of them that have gained rows in the source since the last run, if that run asked too.
	// It is nil unless the plan will be followed.
	late func() plan.Days
}

// Relation returns a row for each date, and its field.
func (d Dates) Relation(fields *rel.Fields) (*rel.Relation, tree.FieldID) {
	count := max(d.span.Len(), 1)
	dates, date := fields.Days("processing_date", expr.Moment(d.span.First.Time(), types.Date), count)
	if len(d.all) < count {
		dates.Filter(load.OnDays(dates.Ref(date), d.all))
	}
	return dates, date
}

// Confine keeps a load within the dates, and says what an append does with those that it has loaded before.
func (d Dates) Confine(u *unit.Unit, script *load.Script, l *load.Load) {
	date := slices.Index(rel.IDs(l.Rows.Columns), l.Rows.Date)
	if date >= 0 {
		l.Dates = &load.Dates{All: d.all}
		if !slices.Contains(l.Key, date) {
			l.Key = append([]int{date}, l.Key...)
		}
	}
	if l.Target.Option != spec.Append || d.late == nil {
		return
	}
	at := u.TargetOf(l.Target)
	// Rows can be told from those already stored only if the same source row gives the same values each time.
	changed, unsteady := d.outdated, l.Rows.MixesRows() != "" || l.Rows.Volatile() != "" || u.Dataset.Joins != nil
	if unsteady {
		changed = d.again
	}
	replaces := date >= 0 && (at.Record.Owner || at.Existing == nil) &&
		len(u.Graph.WritersOf(u.Connection.Name, graph.WrittenName(u.Dataset.Space, l.Target.Table))) == 1
	if !replaces {
		refuseLate(u, l, at.Name, d.late().Among(changed))
	}
	compared := d.again.Without(changed)
	if date < 0 && !unsteady && d.hidesLateRows(u, script, l.Rows, at, compared) {
		refuseLate(u, l, at.Name, compared)
	}
	if at.Existing == nil || len(d.again) == 0 {
		return
	}
	if replaces {
		l.Dates.Replaced = changed
	} else if len(changed) > 0 {
		l.Rows.Filter(tree.Negated(load.OnDays(l.Rows.Ref(l.Rows.Date), changed)))
		u.Note("nothing is appended to %s for %s: the rows from an earlier run can be neither recognised nor replaced there", at.Name, listDays(changed))
	}
	if date >= 0 {
		l.Dates.Compared = compared
	} else if len(compared) > 0 {
		l.Rows = load.WithoutStored(script, l.Rows, at.Existing, compared)
	}
}

// refuseLate reports the dates whose new rows an append would have to leave out.
func refuseLate(u *unit.Unit, l *load.Load, table types.TableName, late plan.Days) {
	if len(late) > 0 && !u.Options.FullRefresh {
		u.Fail(l.Target.Table.Pos, "the source has gained rows for %s, which cannot be told from those that an earlier run appended to %s", listDays(late), table).
			WithHint("give the target a key and the option append_update; to go on without those rows, run once with --full-refresh")
	}
}

// windowOf returns the source's days that some processing dates read.
func windowOf(partition *spec.Partition, dates plan.Span) plan.Span {
	if !partition.Ending.IsZero() {
		dates.First, dates.Last = plan.DayOf(partition.Ending), plan.DayOf(partition.Ending)
	}
	return plan.Span{First: dates.First + plan.Day(partition.Offset-partition.Days+1), Last: dates.Last + plan.Day(partition.Offset)}
}

// withinDays returns the condition that a moment falls on one of a span's days, in a form that an index can serve.
func withinDays(env *expr.Env, moment *tree.Expr, days plan.Span) *tree.Expr {
	return tree.AllOf(
		tree.Test(tree.GreaterOrEqual, moment, env.StartOfDay(days.First.Time(), moment.Type.Kind)),
		tree.Test(tree.Less, moment, env.StartOfDay((days.Last+1).Time(), moment.Type.Kind)))
}

// localDate returns a moment's date in a time zone. The zone's offsets during some days are written out,
// because not every server knows time zones.
func localDate(moment *tree.Expr, zone *time.Location, days plan.Span) *tree.Expr {
	if moment.Type.Kind != types.TimestampTZ || zone == time.UTC {
		return expr.DateOf(moment)
	}
	var arms []*tree.Expr
	for at := (days.First - 1).Time().In(zone); ; {
		_, offset := at.Zone()
		_, end := at.ZoneBounds()
		if end.IsZero() || end.After((days.Last + 2).Time()) {
			minutes := tree.Int(offset / 60)
			if arms != nil {
				minutes = tree.When(minutes.Type, append(arms, minutes)...)
			}
			return expr.DateOf(expr.AddTo(moment, "minute", minutes))
		}
		arms, at = append(arms, tree.Test(tree.Less, moment, expr.Moment(end, types.TimestampTZ)), tree.Int(offset/60)), end
	}
}
