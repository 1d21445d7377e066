package syntax

import (
	"math"
	"strconv"
	"strings"

	"github.com/quern-dev/quern/dialects/tree"
)

// frame reads a window's rows or range clause. It is nil if there is none, or it says what a window means anyway.
func (p *parser) frame() *tree.Frame {
	start, unit := p.peek().Start, tree.Rows
	switch {
	case p.sees("groups"):
		p.unexpected("only rows and range frames mean the same on every engine")
	case p.accept("range"):
		unit = tree.Values
	case !p.accept("rows"):
		return nil
	}
	between := p.accept("between")
	first, last := p.frameBound(unit), bound{}
	if between {
		p.expect("and")
		last = p.frameBound(unit)
	}
	frame := tree.Frame{Unit: max(unit, first.unit, last.unit), Scale: max(first.scale, last.scale)}
	if first.isOffset() && last.isOffset() && first.unit != last.unit {
		panic(errorAt(p.since(start), "give both as numbers, both in months or both in days", "the frame's ends have different units"))
	}
	frame.First, frame.Last = first.scaled(frame.Scale), last.scaled(frame.Scale)
	switch {
	case frame.First > frame.Last || frame.First == tree.Unbounded || frame.Last == -tree.Unbounded:
		panic(errorAt(p.since(start), "put the earlier row first", "the frame ends before it starts"))
	case unit == tree.Rows || frame.HasOffsets():
		return &frame
	case frame.First == -tree.Unbounded && frame.Last == 0:
		return nil
	case frame.First == -tree.Unbounded:
		return &tree.Frame{First: frame.First, Last: frame.Last}
	}
	return &tree.Frame{First: frame.First, Last: frame.Last, Unit: tree.Values}
}

// bound is one end of a frame: its distance from the current row, in units with scale decimals.
type bound struct {
	distance int64
	unit     tree.FrameUnit
	scale    int
}

func (b bound) isOffset() bool { return tree.IsOffset(b.distance) }

func (b bound) scaled(scale int) int64 {
	if !b.isOffset() {
		return b.distance
	}
	return b.distance * int64(math.Pow10(scale-b.scale))
}

func (p *parser) frameBound(unit tree.FrameUnit) (b bound) {
	switch {
	case p.accept("current", "row"):
		return b
	case p.accept("unbounded"):
		b.distance = tree.Unbounded
	case unit == tree.Rows:
		rows, err := strconv.ParseInt(p.peek().value, 10, 32)
		if err != nil || p.peek().kind != number {
			p.unexpected("expected unbounded, current row or a number of rows")
		}
		p.next()
		b.distance = rows
	case p.accept("interval"):
		b = p.interval()
	default:
		b = p.distance()
	}
	if p.accept("preceding") {
		b.distance = -b.distance
	} else if !p.accept("following") {
		p.unexpected("expected preceding or following")
	}
	return b
}

func (p *parser) distance() bound {
	const wholeDigits, decimals = 12, 6
	whole, fraction, _ := strings.Cut(p.peek().value, ".")
	digits, err := strconv.ParseInt(whole+fraction, 10, 64)
	if err != nil || p.peek().kind != number || len(whole) > wholeDigits || len(fraction) > decimals {
		p.unexpected("expected unbounded, current row, an interval such as interval '7' day, or a number of at most 12 digits and 6 decimals")
	}
	p.next()
	return bound{digits, tree.Values, len(fraction)}
}

var intervalUnits = map[string]bound{
	"year": {12, tree.Months, 0}, "quarter": {3, tree.Months, 0}, "month": {1, tree.Months, 0},
	"week": {7 * 86400, tree.Seconds, 0}, "day": {86400, tree.Seconds, 0},
	"hour": {3600, tree.Seconds, 0}, "minute": {60, tree.Seconds, 0}, "second": {1, tree.Seconds, 0},
}

// interval reads '7 days', '7' day or 7 day.
func (p *parser) interval() bound {
	start := p.peek().Start
	count, name, spaced := strings.Cut(strings.TrimSpace(p.next().value), " ")
	if !spaced {
		name = p.next().value
	}
	n, err := strconv.ParseUint(count, 10, 31)
	unit, known := intervalUnits[strings.TrimSuffix(strings.ToLower(strings.TrimSpace(name)), "s")]
	if err != nil || !known {
		panic(errorAt(p.since(start), "write a whole number and one unit, as in interval '7' day", "the interval is not understood"))
	}
	unit.distance *= int64(n)
	return unit
}
