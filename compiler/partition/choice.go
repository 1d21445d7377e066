package partition

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/lower"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
)

// mostDates bounds one run's processing dates, at a century.
const mostDates = 36525

// dateChoice is the choosing of one run's processing dates.
type dateChoice struct {
	datedSource
	partition *spec.Partition
	today     plan.Day
	// state starts as what earlier runs left, and ends as what this one leaves.
	state plan.Partitions
	// With resumes, every date before lastDate is complete.
	lastDate plan.Day
	resumes  bool
	// named is true when the caller gave both the first and the last date. With a full refresh, those are built whatever the source holds.
	named bool
	// gone holds the days that this run would read, and that the source has dropped.
	gone plan.Days
}

// chooseDates decides which dates to build, and notes them in the dataset's record.
func chooseDates(dated datedSource) Dates {
	u := dated.unit
	c := &dateChoice{
		datedSource: dated, partition: u.Dataset.Partition, today: plan.DayOf(u.Options.Now.In(u.Env.Location)),
		named: !u.Options.From.IsZero() && !u.Options.To.IsZero(),
	}
	c.recall()
	wasOpen, hadRows := c.open(), c.state.OpenRows
	var extent plan.Span
	if !c.named {
		extent = c.extent(c.today)
		c.noteStart(extent)
	}
	wanted := c.wanted(extent)
	if wanted.Len() > mostDates {
		u.Fail(c.partition.By.Pos, "the run would process %d dates, from %s; the most is %d", wanted.Len(), wanted.First, mostDates).
			WithHint("choose them with --from and --to")
		wanted.Last = wanted.First
	}
	dates := Dates{span: plan.Span{First: wanted.First, Last: wanted.First - 1}, all: wanted.Days()}
	if u.Options.Followed {
		dates.all = c.covered(wanted, extent)
		c.advance(wanted, extent)
		dates.again, dates.outdated = c.record(dates.all)
		dates.late, dates.open = c.lateRows(wasOpen, hadRows, dates.all), dates.all.Within(c.open())
	}
	switch count := len(dates.all); count {
	case 0:
		u.Note("there is no date to process")
		return dates
	case 1:
		u.Note("processing %s", dates.all[0])
	default:
		u.Note("processing %d dates, from %s to %s", count, dates.all[0], dates.all[count-1])
	}
	dates.span = plan.Span{First: dates.all[0], Last: dates.all[len(dates.all)-1]}
	return dates
}

// recall reads what earlier runs have left. None of it holds once the target has been emptied.
func (c *dateChoice) recall() {
	previous := c.unit.Previous
	lastDate, err := plan.ParseDay(previous.LastDate)
	if err != nil && previous.Partitions == nil || c.unit.TargetIsEmpty() {
		return
	}
	c.lastDate, c.resumes = lastDate, err == nil
	if previous.Partitions != nil {
		c.state = *previous.Partitions
		return
	}
	// The record has only a last date, so the target's own dates stand for those that were built and read.
	if i := load.FindColumn(c.unit.Target.Existing.Columns, c.partition.As.Value); i >= 0 {
		stored := c.unit.ScanTable(tree.Table{Name: c.unit.Target.Name, AsIs: true}, c.unit.Target.Existing.Columns[i:i+1])
		days := distinctDays(stored.Relation, stored.Ref(stored.Columns[0].ID))
		c.state.Built = daysIn(c.unit.AskForLoad(false)("list the target's days", lower.Query(c.unit.Dialect, days)))
	}
	for _, date := range c.state.Built {
		c.state.Read = append(c.state.Read, date+plan.Day(c.partition.Offset))
	}
	c.state.Built = c.state.Built.With(plan.Days{lastDate})
}

// noteStart finds out whether the source keeps its history. If it does, a day that has lost all its rows was deleted.
func (c *dateChoice) noteStart(extent plan.Span) {
	state := &c.state
	if extent.Len() == 0 {
		return
	}
	moved := state.SourceStart != "" && state.SourceStart != extent.First.String() || len(state.Read) > 0 && state.Read[0] < extent.First
	state.SourceStart, state.Rolling = extent.First.String(), state.Rolling || moved
}

// delivered reports whether the rows come from files or a URL, of which each delivery may hold any days.
func (c *dateChoice) delivered() bool {
	for source := range c.unit.Dataset.Sources() {
		if source.File != nil || source.URL != nil {
			return true
		}
	}
	return false
}

// resumeAt returns the first date whose window may have been read before it was complete.
func (c *dateChoice) resumeAt() plan.Day {
	open := c.state.Built.Within(plan.Span{First: c.lastDate - plan.Day(c.partition.Offset), Last: c.lastDate})
	if len(open) == 0 {
		return c.lastDate
	}
	return open[0]
}

// open returns the dates that a default run builds again.
func (c *dateChoice) open() plan.Span {
	if !c.resumes {
		return plan.Span{First: 1}
	}
	return plan.Span{First: c.resumeAt(), Last: c.lastDate}
}

// lateRows returns the function for Dates.late. The last run left some dates open, and may have counted their rows.
func (c *dateChoice) lateRows(wasOpen plan.Span, hadRows *int64, dates plan.Days) func() plan.Days {
	source := c.datedSource
	source.rows = source.rows.Fork() // the steps go on with the frame
	if c.open() != wasOpen {
		c.state.OpenRows = nil
	}
	return sync.OnceValue(func() (late plan.Days) {
		again := dates.Within(wasOpen)
		if hadRows != nil && len(again) > 0 && source.count(windowOf(c.partition, wasOpen)) > *hadRows {
			late = again
		}
		if len(dates.Within(c.open())) > 0 {
			c.state.OpenRows = new(source.count(windowOf(c.partition, c.open())))
		}
		return late
	})
}

// wanted returns the dates that the caller chose. An end that was left open comes from the last run or from the source.
func (c *dateChoice) wanted(extent plan.Span) plan.Span {
	options, wanted := c.unit.Options, extent
	switch {
	case !options.From.IsZero():
		wanted.First = plan.DayOf(options.From)
	case c.resumes && (!options.FullRefresh || c.resumeAt() < extent.First):
		wanted.First = c.resumeAt()
	}
	switch {
	case !options.To.IsZero():
		wanted.Last = plan.DayOf(options.To)
	case extent.Len() == 0:
		wanted.Last = wanted.First - 1 // an empty source empties no date
	}
	return wanted
}

// earlier returns the dates before the wanted ones whose day the source may have delivered late.
func (c *dateChoice) earlier(wanted, extent plan.Span) plan.Days {
	late := extent.Last < c.lastDate
	if !c.resumes || !c.unit.Options.From.IsZero() || !c.delivered() && (!late || !c.state.Rolling) {
		return nil
	}
	if !late && len(c.state.Built) > 0 {
		extent.First = max(extent.First, c.state.Built[0]) // the first run may have been told where to start
	}
	return plan.Span{First: max(extent.First, wanted.First-mostDates), Last: min(wanted.First-1, wanted.Last)}.Days()
}

// covered returns the dates to build: the wanted ones and those of late days, without any that would lose rows
// because the source no longer holds a day that the date was built from.
func (c *dateChoice) covered(wanted, extent plan.Span) (dates plan.Days) {
	state, candidates := &c.state, c.earlier(wanted, extent).With(wanted.Days())
	if len(candidates) == 0 {
		return nil
	}
	window := windowOf(c.partition, plan.Span{First: candidates[0], Last: candidates[len(candidates)-1]})
	held := c.days(window)
	if c.unit.Previous.Partitions == nil && c.partition.Days > 1 {
		// A wider window gives a date rows even if its own day has none.
		state.Read = state.Read.Without(state.Read.Within(extent).Within(window).Without(held))
	}
	unread := held.Without(state.Read)
	var kept, partial plan.Days
	if state.Rolling || c.delivered() {
		c.gone = state.Read.Within(window).Without(held)
	}
	for _, date := range candidates {
		reads := windowOf(c.partition, plan.Span{First: date, Last: date})
		lacks := c.gone.Within(reads)
		loses := len(lacks) > 0 && state.Built.Has(date) && (date != c.lastDate || !slices.Equal(lacks, state.Lacked))
		switch {
		case date < wanted.First && len(unread.Within(reads)) == 0:
		case loses && (!c.named || !c.unit.Options.FullRefresh):
			kept = append(kept, date)
		case len(lacks) > 0 && !c.named && !state.Built.Has(date):
			dates, partial = append(dates, date), append(partial, date)
		default:
			dates = append(dates, date)
		}
	}
	state.Read = state.Read.With(held)
	if kept != nil {
		c.unit.Note("the source no longer holds the days that %s was built from, so the stored rows stay; --date with --full-refresh builds a date regardless", listDays(kept))
	}
	if partial != nil {
		c.unit.Fail(c.partition.By.Pos, "the source no longer holds every day in the window of %s, so the result would be incomplete", listDays(partial)).
			WithHint("collect the days in a dataset of their own; to build a date from those that are left, choose it with --date")
	}
	return dates
}

// advance moves the last date on, unless that would make later runs pass over a date which is not complete.
func (c *dateChoice) advance(wanted, extent plan.Span) {
	if c.named && len(c.state.Read) > 0 {
		extent.Last = c.state.Read[len(c.state.Read)-1]
	}
	reached := min(wanted.Last, extent.Last, c.today)
	chosenStart := !c.unit.Options.From.IsZero()
	switch {
	case reached < wanted.First:
	case c.resumes && (!chosenStart || wanted.First <= c.resumeAt()):
		c.lastDate = max(c.lastDate, reached)
	case !c.resumes && (!c.named || wanted.Len() > 1): // one date is a trial, and not a place to start
		c.lastDate, c.resumes = reached, true
	}
}

// record notes the dates as built, and returns those that had been, and those that had been by other formulas.
func (c *dateChoice) record(dates plan.Days) (again, outdated plan.Days) {
	state, record := &c.state, c.unit.Target.Record
	formulas := formulasOf(c.unit.Dataset, c.unit.Graph.Project)
	if state.Formulas != "" && state.Formulas != formulas {
		state.Outdated = state.Built
	}
	again, outdated = dates.Among(state.Built), dates.Among(state.Outdated)
	state.Built, state.Outdated, state.Formulas = state.Built.With(dates), state.Outdated.Without(dates), formulas
	if dates.Has(c.lastDate) {
		state.Lacked = c.gone.Within(windowOf(c.partition, plan.Span{First: c.lastDate, Last: c.lastDate}))
	}
	record.Partitions, record.LastDate = state, ""
	if c.resumes {
		record.LastDate = c.lastDate.String()
	}
	return again, outdated
}

// formulasOf returns a digest of what turns a source's row into the dataset's. The SQL will not do, since it holds the dates.
func formulasOf(dataset *spec.Dataset, project *spec.Project) string {
	steps := slices.Clone(dataset.Steps)
	for source := range dataset.Sources() {
		steps = append(steps, source.Steps...)
	}
	document, _ := json.Marshal(struct { // definitions are plain data
		Fields []spec.Field
		Steps  []spec.Step
	}{dataset.Fields, steps})
	texts, tokens := []string{string(document)}, project.Tokens
	// A function may call another, so the text grows until it names no more of them.
	for pending, size := maps.Clone(project.Functions), 0; size < len(texts[0]); {
		size = len(texts[0])
		for _, name := range slices.Sorted(maps.Keys(pending)) {
			if strings.Contains(strings.ToLower(texts[0]), name) {
				texts[0] += fmt.Sprint(pending[name].Parameters, pending[name].Text.Value)
				delete(pending, name)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(tokens)) {
		if strings.Contains(texts[0], "{{") && strings.Contains(texts[0], name) {
			texts = append(texts, tokens[name].Value.Text)
		}
	}
	return dialects.Digest(texts...)
}

func listDays(days plan.Days) string {
	var texts []string
	for _, span := range days.Spans() {
		text := span.First.String()
		if span.Len() > 1 {
			text += " to " + span.Last.String()
		}
		texts = append(texts, text)
	}
	const most = 5
	if len(texts) > most {
		texts = append(texts[:most], "…")
	}
	return strings.Join(texts, ", ")
}
