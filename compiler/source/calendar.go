package source

import (
	"errors"
	"time"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/schemas"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/unit"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// A view's calendar may follow the clock, but the length of a series is fixed. So it gets room to grow for ten years,
// in steps large enough that runs seldom redefine the view.
const spareDays, spareStep = 3653, 1000

func readCalendar(u *unit.Unit, calendar *spec.Calendar) *rel.Frame {
	first, last := calendarEnd(u, calendar.From), calendarEnd(u, calendar.To)
	days := plan.Span{First: plan.DayOf(first.day), Last: plan.DayOf(last.day)}.Len()
	moves := first.readsClock || last.readsClock
	if first.known && last.known && last.day.Before(first.day) && !moves {
		u.Mistakes.Add(calendar.To.Pos, "the calendar ends before it starts")
	}
	if !first.known || !last.known {
		days = 1
	}
	start, count := expr.Moment(first.day, types.Date).WithFromClock(moves), max(days, 1)
	if moves && u.Env.Live {
		start, count = first.value, (count+spareDays+spareStep)/spareStep*spareStep
	}
	relation, date := u.Fields.Days("date", start, count)
	if moves && u.Env.Live || days < 1 {
		relation.Filter(tree.Test(tree.LessOrEqual, relation.Ref(date), last.value))
	}
	frame := &rel.Frame{Relation: relation, Columns: []rel.Column{{ID: date, Name: "date"}}, Order: []tree.FieldID{date}}
	for _, unit := range []string{"year", "quarter", "month", "day", "weekday", "iso_week"} {
		frame.Put(unit, frame.Define(unit, expr.Extract(unit, frame.Ref(date))))
	}
	return frame
}

// end is one end of a calendar: its expression, and the day that this gives now, if that is known.
type end struct {
	value             *tree.Expr
	day               time.Time
	known, readsClock bool
}

func calendarEnd(u *unit.Unit, written spec.Text) end {
	if day, err := time.Parse(types.DateLayout, written.Value); err == nil {
		return end{value: expr.Moment(day, types.Date), day: day, known: true}
	}
	one, _ := u.Fields.Series(1)
	e := end{value: u.Env.Date(written, expr.Context{Scope: &rel.Frame{Relation: one}})}
	e.readsClock = rel.VolatileExpr(e.value) != ""
	text := e.value.Text
	if !e.value.IsConstant() {
		if !u.CanAsk() {
			return e
		}
		day := one.Ref(one.Define("day", expr.ToText(e.value)))
		answer, err := u.Ask("find an end of the calendar", one.Output(tree.Item{Name: "day", Expr: day}), false)
		if errors.Is(err, schemas.ErrUnbuilt) || u.Failed(err, written.Pos) || len(answer.Rows) == 0 {
			return e
		}
		text = answer.Rows[0][0].Text
	}
	day, err := time.Parse(types.DateLayout, text)
	if err != nil {
		u.Mistakes.Add(written.Pos, "this end of the calendar is NULL, or outside the years 1 to 9999")
	}
	e.day, e.known = day, err == nil
	return e
}
