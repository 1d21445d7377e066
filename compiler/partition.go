package compiler

import (
	"cmp"
	"slices"
	"time"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// mostDates bounds one run's processing dates, at a century.
const mostDates = 36525

func addDays(day time.Time, days int) time.Time { return day.AddDate(0, 0, days) }

func dateOf(moment time.Time) time.Time {
	return time.Date(moment.Year(), moment.Month(), moment.Day(), 0, 0, 0, 0, time.UTC)
}

func firstKnown(days ...time.Time) time.Time {
	return days[max(slices.IndexFunc(days, func(day time.Time) bool { return !day.IsZero() }), 0)]
}

func daysFrom(first, last time.Time) int { return int((last.Unix()-first.Unix())/(24*60*60)) + 1 }

// partitionBySource partitions before the fields are made, if by is a column of the source.
func (b *builder) partitionBySource() bool {
	if b.dataset.Partition == nil {
		return false
	}
	if _, mistake := b.frame.Find(b.dataset.Partition.By); mistake != nil {
		return false
	}
	b.partition()
	return true
}

// partition gives each row a copy for every processing date whose window it is in. All the dates are one query.
func (b *builder) partition() {
	frame, partition := b.frame, b.dataset.Partition
	by := cmp.Or(b.findMoment(frame, partition.By, "a partition"), tree.Null(types.Of(types.Date)))
	first, last := b.processingDates(by)
	b.days, b.dates = daysFrom(first, last), []*tree.Expr{expr.Moment(first, types.Date), expr.Moment(last, types.Date)}
	switch {
	case b.days > mostDates:
		b.fail(partition.By.Pos, "the run would process %d dates, from %s; the most is %d", b.days, b.dates[0].Text, mostDates).
			WithHint("choose them with --from and --to")
		b.days = 1
	case b.days > 1:
		b.note("processing %d dates, from %s to %s", b.days, b.dates[0].Text, b.dates[1].Text)
	case b.days == 1:
		b.note("processing %s", b.dates[0].Text)
	default:
		b.note("there is no date to process")
	}
	if today := dateOf(b.Now.In(b.Location)); b.days > 0 {
		done := min(last.Format(types.DateLayout), today.Format(types.DateLayout))
		b.own.record.LastDate = max(b.own.record.LastDate, done)
	}

	earliest, latest := first, last
	if !partition.Ending.IsZero() {
		earliest, latest = partition.Ending, partition.Ending
	}
	earliest, latest = addDays(earliest, partition.Offset-partition.Days+1), addDays(latest, partition.Offset+1)
	frame.Label("windowed")
	window := tree.AllOf(
		tree.Test(tree.GreaterOrEqual, by, b.StartOfDay(earliest, by.Type.Kind)), tree.Test(tree.Less, by, b.StartOfDay(latest, by.Type.Kind)))
	if r := b.remoteOf(by); r != nil {
		r.landing.push(r.in, window)
	}
	frame.Filter(window)
	date := expr.AddTo(b.localDate(by, earliest, latest), "day", tree.Int(-partition.Offset))
	switch {
	case b.days < 1:
		frame.Filter(tree.Bool(false))
	case b.days == 1:
		date = b.dates[0]
	case !partition.Ending.IsZero():
		dates, each := b.Dates()
		frame.Join(tree.CrossJoin, dates, nil)
		date = frame.Ref(each)
	case partition.Days > 1:
		ages, age := b.fields.Series(partition.Days)
		frame.Join(tree.CrossJoin, ages, nil)
		date = frame.Ref(frame.Define("processing_date", expr.AddTo(date, "day", frame.Ref(age))))
		frame.Filter(tree.Test(tree.Between, date, b.dates[0], b.dates[1]))
	}
	frame.Date = frame.Define("processing_date", date.WithNotNull(true))
}

// Dates implements steps.Host.
func (b *builder) Dates() (*rel.Relation, tree.FieldID) {
	dates, date := b.fields.Days("processing_date", b.dates[0], max(b.days, 1))
	if b.days < 1 {
		dates.Filter(tree.Bool(false))
	}
	return dates, date
}

// localDate returns a moment's date in the space's time zone. The zone's offsets between two days are written out,
// because not every server knows time zones.
func (b *builder) localDate(moment *tree.Expr, from, to time.Time) *tree.Expr {
	if moment.Type.Kind != types.TimestampTZ || b.Location == time.UTC {
		return expr.DateOf(moment)
	}
	var arms []*tree.Expr
	for at := addDays(from, -1).In(b.Location); ; {
		_, offset := at.Zone()
		_, end := at.ZoneBounds()
		if end.IsZero() || end.After(addDays(to, 1)) {
			minutes := tree.Int(offset / 60)
			if arms != nil {
				minutes = tree.When(minutes.Type, append(arms, minutes)...)
			}
			return expr.DateOf(expr.AddTo(moment, "minute", minutes))
		}
		arms, at = append(arms, tree.Test(tree.Less, moment, expr.Moment(end, types.TimestampTZ)), tree.Int(offset/60)), end
	}
}

// remoteOf returns the dataset's only source, if it is on another connection and can itself choose the rows by a column.
func (b *builder) remoteOf(by *tree.Expr) *remote {
	if len(b.inputs) != 1 || b.inputs[0].landing == nil {
		return nil
	}
	in := b.inputs[0]
	if in.source.Steps != nil || in.source.Sync.Mode == spec.SyncOff || !slices.Contains(rel.IDs(in.rows.Columns), by.Field) {
		return nil
	}
	return in.landing.remote
}

// processingDates returns the first and last date. Those that the caller left open come from the last run and from the source.
func (b *builder) processingDates(by *tree.Expr) (first, last time.Time) {
	first, last = b.options.From, b.options.To
	done, err := time.Parse(types.DateLayout, b.previous.LastDate)
	if first.IsZero() && err == nil && !b.options.FullRefresh && !b.targetIsEmpty() {
		if first = done; b.dataset.Target.Option == spec.Append {
			first = addDays(done, 1) // going over that date again would double its rows
		}
	}
	if !first.IsZero() && !last.IsZero() {
		return dateOf(first), dateOf(last)
	}
	tomorrow := addDays(dateOf(b.Now.In(b.Location)), 1)
	earliest, latest := b.sourceDates(by, tomorrow)
	first = firstKnown(first, earliest, tomorrow)
	return dateOf(first), dateOf(firstKnown(last, latest, addDays(first, -1))) // an empty source empties no date
}

// sourceDates returns the source's first and last date before a day. Both are zero if it has none, or cannot be asked yet.
func (b *builder) sourceDates(by *tree.Expr, before time.Time) (earliest, latest time.Time) {
	const purpose = "find the source's dates"
	waits := b.options.Purpose == Validating && b.waitsForRun()
	if waits || b.options.Purpose == Describing || b.mistaken() || b.fields.Open {
		return earliest, latest
	}
	extremes := func(rows *rel.Relation, by *tree.Expr) *tree.Query {
		rows.Filter(tree.Test(tree.Less, by, b.StartOfDay(before, by.Type.Kind)))
		grouping := rows.Grouping()
		least, most := grouping.Fold("earliest", expr.Fold{}.Apply("min", by)), grouping.Fold("latest", expr.Fold{}.Apply("max", by))
		grouping.By()
		return rows.Query(tree.Item{Name: "earliest", Expr: least}, tree.Item{Name: "latest", Expr: most})
	}
	var found []types.Row
	if r := b.remoteOf(by); r != nil && !r.unbuilt() {
		rows := r.rows(r.landing.columns)
		theirs := rows.Ref(rows.Columns[slices.Index(rel.IDs(r.in.rows.Columns), by.Field)].ID)
		found = r.ask(purpose, extremes(rows.Relation, theirs))
	} else if result, err := b.Ask(purpose, extremes(b.frame.Relation.Fork(), by)); err != nil {
		b.abort(err)
	} else {
		found = result.Rows
	}
	if len(found) == 0 {
		return earliest, latest
	}
	return b.localDay(found[0][0].Text, by.Type.Kind), b.localDay(found[0][1].Text, by.Type.Kind)
}

// localDay reads a moment's date in the space's time zone. An engine without time zones gives an instant bare, in UTC.
func (b *builder) localDay(text string, kind types.Kind) time.Time {
	moment, known := parseMoment(text)
	if known && kind == types.TimestampTZ {
		moment = moment.In(b.Location)
	}
	return dateOf(moment)
}
