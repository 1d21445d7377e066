package dialects

import (
	"slices"
	"strings"
	"time"

	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// An engine may lack time zones, or settle a repeated hour in another way. The zone's transitions then go into the SQL:
// those of the past as a list, and those that repeat each year as a rule.

// Transition is a change of a zone's offset, to Offset seconds east of UTC.
type Transition struct {
	At     time.Time
	Offset int
}

// OffsetLookup returns the offset of the last transition that a timestamp has reached, or else the initial one.
type OffsetLookup func(moment *tree.Expr, initial int, transitions []Transition) *tree.Expr

func offsetByCase(moment *tree.Expr, initial int, transitions []Transition) *tree.Expr {
	var arms []*tree.Expr
	for _, transition := range slices.Backward(transitions) {
		arms = append(arms, hasReached(moment, transition), tree.Int(transition.Offset))
	}
	return tree.When(offsetType, append(arms, tree.Int(initial))...)
}

var (
	offsetType    = types.Type{Kind: types.Integer, Bits: 32}
	timestampType = types.Of(types.Timestamp)
)

func hasReached(moment *tree.Expr, transition Transition) *tree.Expr {
	return tree.Test(tree.GreaterOrEqual, moment, tree.Constant(timestampType, transition.At.Format(types.TimestampLayout)))
}

// AtTimeZoneBy spells AtTimeZone without the engine's own zones.
func AtTimeZoneBy(lookup OffsetLookup) Spelling {
	return func(e *tree.Expr) *tree.Expr {
		zone, err := time.LoadLocation(e.Text)
		if err != nil {
			return Refuse("%v", err)
		}
		moment := e.Args[0]
		initial, transitions := transitionsOf(zone)
		if e.Type.Kind == types.Timestamp {
			moment = moment.To(timestampType)
			return added(moment, "second", offsetAt(lookup, moment, initial, transitions))
		}
		// On the wall clock, an offset holds from the first time that is shown with it.
		for i, transition := range transitions {
			transitions[i] = Transition{transition.At.Add(time.Duration(transition.Offset) * time.Second), -transition.Offset}
		}
		return added(moment, "second", offsetAt(lookup, moment, -initial, transitions)).To(e.Type)
	}
}

// AtTimeZoneByName spells AtTimeZone by a template that has the zone's name in {1}, for an engine that gives it that meaning.
// A name such as CET may be an abbreviation to the engine, and so a fixed offset.
func AtTimeZoneByName(template string) Spelling {
	return func(e *tree.Expr) *tree.Expr {
		if !strings.Contains(e.Text, "/") {
			return AtTimeZoneBy(offsetByCase)(e)
		}
		return Fill(e, template, e.Args[0], tree.String(e.Text))
	}
}

// AtTimeZoneByWallTime spells AtTimeZone for an engine whose zones can be trusted only with the wall time of an instant,
// which a template gives. The other way, it tries the offset of a day later, and then takes that of a day before.
func AtTimeZoneByWallTime(template string) Spelling {
	return func(e *tree.Expr) *tree.Expr {
		if e.Type.Kind == types.Timestamp {
			return Fill(e, template, e.Args[0], tree.String(e.Text))
		}
		wall := e.Args[0]
		local := func(utc *tree.Expr) *tree.Expr {
			return tree.New(tree.AtTimeZone, timestampType, utc.To(e.Type)).WithText(e.Text)
		}
		withOffsetOf := func(days int) *tree.Expr {
			near := added(tree.New(tree.DateTrunc, timestampType, wall).WithText("second"), "day", tree.Int(days))
			return added(wall, "second", tree.New(tree.Elapsed, tree.IntegerType, local(near), near).WithText("second"))
		}
		later := withOffsetOf(1)
		return tree.When(timestampType, tree.Test(tree.Equal, local(later), wall), later, withOffsetOf(-1)).To(e.Type)
	}
}

func localNow(e *tree.Expr) *tree.Expr {
	return tree.New(tree.AtTimeZone, e.Type, tree.New(tree.Now, types.Of(types.TimestampTZ))).WithText(e.Text)
}

func added(moment *tree.Expr, unit string, amount *tree.Expr) *tree.Expr {
	return tree.New(tree.DateAdd, timestampType, moment, amount).WithText(unit)
}

// From ruleYear on, a zone has only its yearly rule, if any. The years up to lastYear show every date that the rule picks.
const ruleYear, lastYear = 2100, 2140

func transitionsOf(zone *time.Location) (initial int, transitions []Transition) {
	at := time.Date(1, time.January, 2, 0, 0, 0, 0, time.UTC).In(zone)
	_, initial = at.Zone()
	for current := initial; at.Year() < lastYear; {
		_, end := at.ZoneBounds()
		if end.IsZero() {
			break
		}
		if !end.After(at) { // package time ends a leap year's last period a day early
			end = at.AddDate(0, 0, 1)
		}
		at = end
		if _, offset := at.Zone(); offset != current {
			current, transitions = offset, append(transitions, Transition{at.UTC(), offset})
		}
	}
	return initial, transitions
}

func offsetAt(lookup OffsetLookup, moment *tree.Expr, initial int, transitions []Transition) *tree.Expr {
	future := slices.IndexFunc(transitions, func(t Transition) bool { return t.At.Year() >= ruleYear })
	if len(transitions) == 0 {
		return tree.Int(initial)
	} else if future < 0 {
		return lookup(moment, initial, transitions)
	}
	rules := [2]yearlyRule{ruleOf(transitions[future:]), ruleOf(transitions[future+1:])}
	since := future
	for since > 1 && rules[(future-since+1)%2].gives(transitions[since-1]) && transitions[since].At.Sub(transitions[since-1].At) < 360*24*time.Hour {
		since--
	}
	// In the first days of January, the latest such weekday is in the December before.
	const lateDecember = 1224
	between := tree.AllOf(
		tree.Test(tree.Between, rules[0].latestDate(moment), tree.Int(rules[0].earliest), tree.Int(lateDecember)),
		tree.Test(tree.Less, rules[1].latestDate(moment), tree.Int(rules[1].earliest)))
	byRule := tree.When(offsetType, between, tree.Int(rules[0].offset), tree.Int(rules[1].offset))
	return tree.When(offsetType, hasReached(moment, transitions[since]), byRule, lookup(moment, initial, transitions[:since]))
}

// yearlyRule is a transition on the first of some weekday from a date on.
type yearlyRule struct {
	// earliest and latest are the dates that it can fall on, as month * 100 + day.
	earliest, latest int
	// intoWeek is the seconds from the start of Monday.
	intoWeek, offset int
}

const secondsPerDay = 24 * 60 * 60

func dateNumber(at time.Time) int { return int(at.Month())*100 + at.Day() }

func intoWeek(at time.Time) int {
	return (int(at.Weekday())+6)%7*secondsPerDay + at.Hour()*3600 + at.Minute()*60 + at.Second()
}

// ruleOf returns the rule behind every second transition.
func ruleOf(transitions []Transition) yearlyRule {
	first := transitions[0]
	rule := yearlyRule{dateNumber(first.At), dateNumber(first.At), intoWeek(first.At), first.Offset}
	for pair := range slices.Chunk(transitions, 2) {
		rule.earliest, rule.latest = min(rule.earliest, dateNumber(pair[0].At)), max(rule.latest, dateNumber(pair[0].At))
	}
	return rule
}

func (r yearlyRule) gives(t Transition) bool {
	return t.Offset == r.offset && intoWeek(t.At) == r.intoWeek && r.earliest <= dateNumber(t.At) && dateNumber(t.At) <= r.latest
}

// latestDate returns the date, as a number, on which it was last the rule's weekday and time.
func (r yearlyRule) latestDate(moment *tree.Expr) *tree.Expr {
	monday := tree.New(tree.DateTrunc, timestampType, added(moment, "second", tree.Int(-r.intoWeek))).WithText("week")
	day := added(monday, "day", tree.Int(r.intoWeek/secondsPerDay))
	part := func(unit string) *tree.Expr { return tree.New(tree.Extract, offsetType, day).WithText(unit) }
	return tree.New(tree.Add, offsetType, tree.New(tree.Multiply, offsetType, part("month"), tree.Int(100)), part("day"))
}
