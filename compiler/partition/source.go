package partition

import (
	"slices"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/source"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/unit"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// datedSource answers questions about the days of the rows that are about to be partitioned by a column.
type datedSource struct {
	unit    *unit.Unit
	sources *source.Set
	rows    *rel.Frame
	by      *tree.Expr
	fenced  bool
}

// remoteInput returns the dataset's only source, if it is on another connection and can itself choose the rows by the column.
func (s datedSource) remoteInput() *source.Input {
	if len(s.sources.Inputs) != 1 {
		return nil
	}
	in := s.sources.Inputs[0]
	if in.Remote() == nil || in.Source.Steps != nil || in.Source.Sync.Mode == spec.SyncOff || !slices.Contains(rel.IDs(in.Rows.Columns), s.by.Field) {
		return nil
	}
	return in
}

// ask runs a plan over the rows, on the source's own connection where it can. It gives no rows if it cannot be asked yet.
func (s datedSource) ask(purpose string, question func(rows *rel.Relation, by *tree.Expr) *rel.Node) []types.Row {
	if options := s.unit.Options; options.BeforeRun && s.sources.WaitsForRun() || options.FromLastRun || !s.unit.CanAsk() {
		return nil
	}
	if in := s.remoteInput(); in != nil && !in.Remote().Unbuilt() {
		return in.Remote().Ask(purpose, question(in.Remote().Column(s.by.Field)))
	}
	return s.sources.Ask(purpose, question(s.rows.Relation.Fork(), s.by), s.fenced).Rows
}

// extent returns the first and last day with rows, up to today. If there is none, it is empty and starts tomorrow.
func (s datedSource) extent(today plan.Day) plan.Span {
	found := s.ask("find the source's dates", func(rows *rel.Relation, by *tree.Expr) *rel.Node {
		rows.Filter(tree.Test(tree.Less, by, s.unit.Env.StartOfDay((today+1).Time(), by.Type.Kind)))
		grouping := rows.Grouping()
		least, most := grouping.Fold("earliest", expr.Fold{}.Apply("min", by)), grouping.Fold("latest", expr.Fold{}.Apply("max", by))
		grouping.By()
		return rows.Output(tree.Item{Name: "earliest", Expr: least}, tree.Item{Name: "latest", Expr: most})
	})
	if len(found) == 0 || !found[0][0].Valid {
		return plan.Span{First: today + 1, Last: today}
	}
	return plan.Span{First: s.localDay(found[0][0].Text), Last: s.localDay(found[0][1].Text)}
}

// localDay reads a moment's date in the space's time zone. An engine without time zones gives an instant bare, in UTC.
func (s datedSource) localDay(text string) plan.Day {
	moment, known := plan.ParseTime(text)
	if known && s.by.Type.Kind == types.TimestampTZ {
		moment = moment.In(s.unit.Env.Location)
	}
	return plan.DayOf(moment)
}

// days returns those of a span's days that have rows.
func (s datedSource) days(span plan.Span) plan.Days {
	return daysIn(s.ask("find the days that have rows", func(rows *rel.Relation, by *tree.Expr) *rel.Node {
		rows.Filter(withinDays(s.unit.Env, by, span))
		return distinctDays(rows, localDate(by, s.unit.Env.Location, span))
	}))
}

// count returns how many rows a span's days have.
func (s datedSource) count(span plan.Span) int64 {
	found := s.ask("count the rows of the last days", func(rows *rel.Relation, by *tree.Expr) *rel.Node {
		rows.Filter(withinDays(s.unit.Env, by, span))
		grouping := rows.Grouping()
		total := grouping.Fold("total", tree.CountRows())
		grouping.By()
		return rows.Output(tree.Item{Name: "total", Expr: total})
	})
	if len(found) == 0 {
		return 0
	}
	return found[0][0].Int()
}

func distinctDays(rows *rel.Relation, date *tree.Expr) *rel.Node {
	day := rows.Define("quern_day", date)
	rows.Distinct(day)
	return rows.Output(tree.Item{Name: "quern_day", Expr: rows.Ref(day)})
}

func daysIn(rows []types.Row) plan.Days {
	var days plan.Days
	for _, row := range rows {
		if moment, known := plan.ParseTime(row[0].Text); known {
			days = append(days, plan.DayOf(moment))
		}
	}
	return days.With(nil)
}
