package rewrite

import (
	"slices"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
)

// WindowFrames is for what most engines lack: joining texts over a window, percentiles and distinct over a frame, and some ranges.
// The rows are numbered, each frame is joined to its members and grouped, and the result is joined back.
func WindowFrames(d *dialects.Dialect, n *rel.Node) *rel.Node {
	needsFrames := func(e *tree.Expr) bool {
		return e.IsWindow() && !e.IsOpaque() && (e.Op == tree.StringAgg || e.Distinct || expr.IsPercentile(e) ||
			e.Over.Frame.HasOffsets() && (d.NoRangeOffsets || e.Over.Frame.Unit == tree.Months))
	}
	if !windowHolds(n, needsFrames) {
		return n
	}
	return recompute(n, func(r *rel.Relation, e *tree.Expr, risky bool) *tree.Expr {
		var calls, results []*tree.Expr
		var fold func(*tree.Expr) *tree.Expr
		fold = func(part *tree.Expr) *tree.Expr {
			if !needsFrames(part) {
				return part.Map(fold)
			}
			i := slices.IndexFunc(calls, func(other *tree.Expr) bool { return tree.Same(part, other) })
			if i < 0 {
				i, calls, results = len(calls), append(calls, part), append(results, foldFrame(r, part, risky))
			}
			return results[i]
		}
		return fold(e)
	})
}

// framing is one aggregate over a window.
type framing struct {
	call *tree.Expr
	// frame counts places, or measures the sort key. Unless it counts rows, those that tie share a place.
	frame tree.Frame
	// part numbers the partitions and place the rows within one. Each is 0 where it makes no difference.
	part, place tree.FieldID
}

func foldFrame(r *rel.Relation, call *tree.Expr, risky bool) *tree.Expr {
	f := framing{call: call, frame: tree.Frame{First: -tree.Unbounded, Unit: tree.Values}}
	if call.Over.Frame != nil {
		f.frame = *call.Over.Frame
	}
	// Reading the rows with earlier frames joined would multiply the work of an engine that runs a CTE once for each use.
	earlier := beforeLookups(r.Node, rel.Reads(call))
	if risky {
		r.FenceFilters()
	}
	if call.Op != tree.StringAgg && !expr.IsPercentile(call) && f.frame.CountsRows() && f.isOpen() {
		return f.overFirstOccurrences(r)
	}
	own := f.number(r)
	rows := r
	if earlier != nil && !call.Contains(rel.IsNative) {
		rows = r.Fork()
		rows.Node = earlier
		if risky {
			rows.FenceFilters()
		}
		f.number(rows)
	}
	frames, keys, result := f.fold(rows)
	if keys == nil {
		r.Join(tree.CrossJoin, frames, nil)
	} else {
		r.Join(tree.LeftJoin, frames, allEqual(r.Refs(own...), frames.Refs(keys...)))
	}
	if call.Op == tree.Count {
		return tree.FirstOf(call.Type, r.Ref(result), tree.Int(0))
	}
	return r.Ref(result)
}

// beforeLookups returns the same rows as a node has, from before the joins that only added fields to them.
// It is nil if there is no such join after which some fields are all there.
func beforeLookups(n *rel.Node, fields []tree.FieldID) (earliest *rel.Node) {
	for len(n.Inputs()) > 0 && n.Input().Outputs().HasAll(fields...) {
		switch op := n.Op().(type) {
		case rel.Project, rel.Window, rel.Assume:
		case rel.Hint:
			if op.Kind == rel.Fence {
				return earliest
			}
		case rel.Join:
			if !onlyAddsGroups(n, op) {
				return earliest
			}
			earliest = n.Input()
		default:
			return earliest
		}
		n = n.Input()
	}
	return earliest
}

// onlyAddsGroups reports whether a join gives each left row once, with the results of its group.
func onlyAddsGroups(n *rel.Node, join rel.Join) bool {
	aggregate, groups := n.Inputs()[1].Op().(rel.Aggregate)
	return groups && (join.Kind == tree.LeftJoin && n.MatchesOne(1) || join.Kind == tree.CrossJoin && len(aggregate.Keys) == 0)
}

// number gives the rows their part and place, and returns those that they need.
func (f *framing) number(r *rel.Relation) []tree.FieldID {
	window := f.call.Over
	var byKeys []tree.Order
	for _, key := range window.PartitionBy {
		byKeys = append(byKeys, tree.Order{Expr: key})
	}
	// A number joins faster than keys that may be NULL.
	part := expr.Ranking(tree.DenseRank, &tree.Window{OrderBy: byKeys})
	var place *tree.Expr
	switch {
	case f.slides() && byKeys != nil:
		// Gaps that no frame spans keep the partitions apart. Given a second key to join on, MySQL would seek by that one alone.
		gaps := expr.Arithmetic(tree.Multiply, part, tree.Int(max(-f.frame.First, f.frame.Last)))
		place = expr.Ranking(tree.RowNumber, &tree.Window{OrderBy: slices.Concat(byKeys, withoutTies(f.call).OrderBy)})
		place, byKeys = expr.Arithmetic(tree.Add, place, gaps), nil
	case f.frame == tree.Frame{First: -tree.Unbounded, Last: tree.Unbounded}:
	case f.frame.CountsRows():
		place = expr.Ranking(tree.RowNumber, withoutTies(f.call))
	case window.OrderBy != nil:
		place = expr.Ranking(tree.DenseRank, &tree.Window{PartitionBy: window.PartitionBy, OrderBy: window.OrderBy})
	}
	if byKeys != nil {
		f.part = r.DefineChecked("part", part, false)
	}
	if place != nil {
		f.place = r.DefineChecked("place", place, false)
	}
	return f.numbers()
}

func (f *framing) numbers() []tree.FieldID {
	return slices.DeleteFunc([]tree.FieldID{f.part, f.place}, func(id tree.FieldID) bool { return id == 0 })
}

// withoutTies returns a call's window, ordered also by all that the call reads. An engine may number the rows
// once for each use, and the numbers must agree.
func withoutTies(call *tree.Expr) *tree.Window {
	window := &tree.Window{PartitionBy: call.Over.PartitionBy, OrderBy: slices.Clip(call.Over.OrderBy)}
	ties := call.OrderBy
	if ties == nil {
		ties = []tree.Order{{Expr: expr.Sortable(call.Args[0])}}
	}
	for _, tie := range ties {
		known := slices.ContainsFunc(window.OrderBy, func(key tree.Order) bool { return tree.Same(key.Expr, tie.Expr) })
		if reads := rel.Reads(tie.Expr); !known && reads != nil {
			// An aggregate's own order may pass over NULLs, which it skips. Here they take up a place.
			tie.Expr = tie.Expr.WithNotNull(tie.Expr.Op != tree.Sorted && tie.Expr.NotNull)
			window.OrderBy = append(window.OrderBy, tie)
		}
	}
	return window
}

// isOpen reports whether the frame reaches an end of the partition.
func (f *framing) isOpen() bool {
	return f.frame.First == -tree.Unbounded || f.frame.Last == tree.Unbounded
}

// slides reports whether the frame is a fixed number of rows.
func (f *framing) slides() bool { return f.frame.CountsRows() && !f.isOpen() }

// fromOpenEnd returns an open frame as one that starts with the partition, and the order in which it does.
func (f *framing) fromOpenEnd(r *rel.Relation) (*tree.Frame, []tree.Order) {
	if f.frame.First == -tree.Unbounded {
		return &f.frame, []tree.Order{{Expr: r.Ref(f.place)}}
	}
	return &tree.Frame{First: -f.frame.Last, Last: -f.frame.First}, []tree.Order{{Expr: r.Ref(f.place), Descending: true}}
}

// overFirstOccurrences needs no join, which over an open frame would be quadratic.
func (f *framing) overFirstOccurrences(r *rel.Relation) *tree.Expr {
	f.place = r.DefineChecked("place", expr.Ranking(tree.RowNumber, withoutTies(f.call)), false)
	plain := *f.call
	plain.Distinct, plain.Over = false, &tree.Window{PartitionBy: f.call.Over.PartitionBy}
	plain.Over.Frame, plain.Over.OrderBy = f.fromOpenEnd(r)
	plain.Args = []*tree.Expr{expr.FirstOccurrence(f.call.Args[0], plain.Over)}
	return &plain
}

// fold returns a row for each frame of some numbered rows, with the fields that name the frame and its aggregate.
func (f *framing) fold(rows *rel.Relation) (frames *rel.Relation, keys []tree.FieldID, result tree.FieldID) {
	frames = rows.Fork()
	frames.Label("frames")
	for _, id := range f.numbers() {
		keys = append(keys, frames.Twin(id))
	}
	if f.place != 0 {
		frames, keys = f.joinMembers(frames, keys, rows.Fork())
	}
	aggregate, grouping := *f.call, frames.Grouping()
	aggregate.Over = nil
	if f.call.Op == tree.FirstValue || f.call.Op == tree.LastValue {
		keepFirst(frames, keys, []tree.Order{{Expr: frames.Ref(f.place), Descending: f.call.Op == tree.LastValue}})
		picked := grouping.Fold("folded", expr.Only(f.call.Args[0]))
		grouping.By(keys...)
		return frames, keys, frames.DefineChecked("folded", picked, false)
	}
	result = grouping.Aggregate("folded", &aggregate).Field
	grouping.By(keys...)
	return frames, keys, result
}

func allEqual(left, right []*tree.Expr) *tree.Expr {
	var equal []*tree.Expr
	for i := range left {
		equal = append(equal, tree.Test(tree.Equal, left[i], right[i]))
	}
	return tree.AllOf(equal...)
}

// joinMembers returns a row for each member of each frame, and the fields that name the frame. The last is its place.
func (f *framing) joinMembers(frames *rel.Relation, keys []tree.FieldID, members *rel.Relation) (*rel.Relation, []tree.FieldID) {
	kept := slices.Clone(keys)
	if f.frame.HasOffsets() {
		kept = append(kept, frames.Twin(frames.DefineChecked("sort_key", f.call.Over.OrderBy[0].Expr, false)))
	}
	frames.Add(rel.Keep{Fields: kept})
	if !f.frame.CountsRows() {
		frames.Distinct(kept...)
	}
	members.Named("members")
	members.Label("members")
	var on []*tree.Expr
	if f.part != 0 {
		on = append(on, allEqual(frames.Refs(keys[0]), members.Refs(f.part)))
	}
	if f.slides() {
		var near *tree.Expr
		frames, keys[0], near = f.inBlocks(frames, keys[0], members)
		on = append(on, near)
	} else if f.call.Distinct && f.isOpen() {
		_, order := f.fromOpenEnd(members)
		shared := []tree.FieldID{members.DefineChecked("text", f.call.Args[0], false)}
		if f.part != 0 {
			shared = append(shared, f.part)
		}
		keepFirst(members, shared, order)
	}
	place, member := frames.Ref(keys[len(keys)-1]), members.Ref(f.place)
	for i, distance := range []int64{f.frame.First, f.frame.Last} {
		side := []tree.Op{tree.GreaterOrEqual, tree.LessOrEqual}[i]
		switch {
		case distance == tree.Unbounded, distance == -tree.Unbounded:
		case f.frame.CountsRows(), distance == 0:
			on = append(on, tree.Test(side, member, moved(place, distance)))
		default: // where a key is NULL, its place decides
			on = append(on, tree.FirstOf(tree.BooleanType, f.reaches(side, frames.Ref(kept[len(kept)-1]), distance), tree.Test(side, member, place)))
		}
	}
	frames.Join(tree.InnerJoin, members, tree.AllOf(on...))
	return frames, keys
}

// reaches tests whether a member's sort key is on one side of the value at some distance from the frame's own.
func (f *framing) reaches(side tree.Op, own *tree.Expr, distance int64) *tree.Expr {
	key := f.call.Over.OrderBy[0]
	if key.Descending {
		distance = -distance
	}
	var end *tree.Expr
	if f.frame.Unit == tree.Months {
		end = expr.AddTo(own, "month", tree.Int(distance))
	} else {
		end = expr.Arithmetic(tree.Add, own, f.frame.Distance(distance))
	}
	if key.Descending {
		return tree.Test(side, end, key.Expr)
	}
	return tree.Test(side, key.Expr, end)
}

// inBlocks cuts the places into blocks as long as a frame, so that a frame's members are in two of them. It returns a row
// for each frame and block, the frame's place in those, and the equality that keeps the join from comparing all pairs of rows.
func (f *framing) inBlocks(frames *rel.Relation, place tree.FieldID, members *rel.Relation) (*rel.Relation, tree.FieldID, *tree.Expr) {
	length := f.frame.Last - f.frame.First + 1
	blockOf := func(place *tree.Expr) *tree.Expr {
		return expr.Arithmetic(tree.Subtract, place, expr.Arithmetic(tree.Modulo, place, tree.Int(length)))
	}
	own := frames.Ref(place)
	blocks, ids := frames.Union("blocks", []string{"place", "block"},
		rel.Branch{Relation: frames, Values: []*tree.Expr{own, blockOf(own)}},
		rel.Branch{Relation: frames, Values: []*tree.Expr{own, moved(blockOf(own), length)}})
	blocks.Label("frames")
	block := members.DefineChecked("block", blockOf(moved(members.Ref(f.place), -f.frame.First)), false)
	return blocks, ids[0], allEqual(blocks.Refs(ids[1]), members.Refs(block))
}

func moved(place *tree.Expr, by int64) *tree.Expr {
	switch {
	case by < 0:
		return expr.Arithmetic(tree.Subtract, place, tree.Int(-by))
	case by > 0:
		return expr.Arithmetic(tree.Add, place, tree.Int(by))
	}
	return place
}
