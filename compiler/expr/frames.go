package expr

import (
	"math"
	"slices"
	"time"

	"github.com/quern-dev/quern/compiler/syntax"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// measureRange makes a number of the sort key of a range frame with offsets, since few engines take an interval.
// Months differ in length, so a frame of months keeps its key.
func (b *binder) measureRange(call *syntax.Node, window *tree.Window) {
	if len(window.OrderBy) != 1 {
		b.fail(call, "a range frame with a distance needs an order by of exactly one value")
		return
	}
	const secondsPerDay = 24 * 60 * 60
	frame, key := *window.Frame, window.OrderBy[0].Expr
	inDays := func(bound int64) bool { return !tree.IsOffset(bound) || bound%secondsPerDay == 0 }
	if key.Type.Kind == types.Date && frame.Unit == tree.Seconds && inDays(frame.First) && inDays(frame.Last) {
		for _, bound := range []*int64{&frame.First, &frame.Last} {
			if tree.IsOffset(*bound) {
				*bound /= secondsPerDay
			}
		}
		frame.Unit = tree.Values
	}
	epoch := Moment(time.Unix(0, 0).UTC(), types.Date)
	switch kind := key.Type.Kind; {
	case kind.IsMoment() && frame.Unit == tree.Months:
		key = wallClock(key)
	case kind.IsMoment() && frame.Unit == tree.Seconds:
		fraction := Arithmetic(tree.Multiply, Extract("microsecond", key), tree.Constant(types.DecimalOf(7, 6), "0.000001"))
		key, frame.Unit = Arithmetic(tree.Add, Between("second", epoch, key), fraction), tree.Values
	case kind == types.Date:
		key = roomFor(frame, Between("day", epoch, key))
	case kind.IsNumber() && frame.Unit == tree.Values:
		key = roomFor(frame, key)
	case kind.IsMoment():
		b.fail(call, "a range over a %s needs an interval", key.Type).WithHint("write range interval '1' hour preceding")
	case kind.IsNumber():
		b.fail(call, "a range over a number takes numbers, not intervals")
	default:
		b.fail(call, "a range frame with a distance needs an order by a number, date or timestamp, not %s", key.Type)
	}
	window.Frame, window.OrderBy[0].Expr = &frame, key
}

// roomFor widens a sort key to a type that also holds the key plus a frame's distances.
func roomFor(frame tree.Frame, key *tree.Expr) *tree.Expr {
	switch t := key.Type; {
	case t.Kind == types.Float:
		return asFloat(key)
	case t.IsUnbounded():
		return key
	case t.Kind == types.Integer && frame.Scale == 0:
		return asInteger64(key)
	}
	return key.To(types.DecimalOf(types.MaxPrecision, max(key.Type.Scale, frame.Scale)))
}

func ntile(b *binder, call *syntax.Node) *tree.Expr {
	_, window := b.orderedWindow(call)
	count := b.integer(call.Args[0])
	if n, fixed := count.IntValue(); !fixed || n < 1 || n > math.MaxInt32 {
		b.fail(call.Args[0], "the number of groups must be a whole number from 1 to %d", math.MaxInt32)
	}
	tile := Ranking(tree.NTile, window)
	tile.Args = []*tree.Expr{count}
	return tile.To(tree.IntegerType)
}

// edgeValue binds first_value or last_value. Rows that tie go by the value, so that every engine picks the same.
func edgeValue(op tree.Op) function {
	return function{1, 1, func(b *binder, call *syntax.Node) *tree.Expr {
		inner, ordered := b.framedWindow(call)
		value, window := Settle(inner.bind(call.Args[0])), *ordered
		var byValue []tree.Order
		if value.Op == tree.Literal {
			value = value.To(value.Type)
		} else {
			byValue = []tree.Order{{Expr: Sortable(value)}}
		}
		pick := func(value *tree.Expr, window tree.Window) *tree.Expr {
			return &tree.Expr{Op: op, Type: value.Type.Computed(), Args: []*tree.Expr{value}, Over: &window}
		}
		amongPeers := pick(value, tree.Window{PartitionBy: slices.Clone(window.PartitionBy), OrderBy: byValue, Frame: wholePartition})
		for _, key := range window.OrderBy {
			amongPeers.Over.PartitionBy = append(amongPeers.Over.PartitionBy, key.Expr)
		}
		switch {
		case window.Frame == nil && op == tree.LastValue:
			return amongPeers
		case window.Frame == nil:
			window.Frame = &tree.Frame{First: -tree.Unbounded}
		case window.Frame.Unit != tree.Rows: // a range allows no further sort key
			return pick(amongPeers, window)
		}
		if byValue != nil && !slices.ContainsFunc(window.OrderBy, func(key tree.Order) bool { return tree.Same(key.Expr, byValue[0].Expr) }) {
			window.OrderBy = slices.Concat(window.OrderBy, byValue)
		}
		return pick(value, window)
	}}
}

var wholePartition = &tree.Frame{First: -tree.Unbounded, Last: tree.Unbounded}
