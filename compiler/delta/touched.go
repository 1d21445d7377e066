package delta

import (
	"errors"
	"fmt"
	"slices"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/dialects/tree"
)

// The reasons why a change cannot be narrowed to a region.
var (
	errUnkeyed = errors.New("the rows that a change bears on cannot be told from their key")
	errLimit   = errors.New("a change can move any row across its limit")
	errWindow  = errors.New("a window without a partition makes each row depend on all the others")
	errTotal   = errors.New("a total without groups depends on every row")
	errJoin    = errors.New("a join without an equality makes each row depend on every row of the other side")
)

// touched returns regions, each over some of the wanted fields, that together hold every row of a node that came or went.
func (f *Flow) touched(n *rel.Node, wanted rel.FieldSet) ([]part, error) {
	f.steps++
	if !f.isChanged(n) || f.Err() != nil {
		return nil, f.Err()
	}
	want := f.matchableAmong(n, wanted)
	if len(want) == 0 {
		return nil, errUnkeyed
	}
	if f.canSign(n) && !slices.ContainsFunc(rel.Nodes(n), isJoin) {
		return []part{partOf(f.signed(n).Rows, want)}, nil
	}
	switch op := n.Op().(type) {
	case rel.Scan:
		keys := f.changes[n].Rows
		want = f.matchableAmong(keys, wanted)
		if len(want) == 0 {
			return nil, fmt.Errorf("only the keys of the changed rows of %s are known, and they do not show which rows those bear on", op.Table.Name.Name)
		}
		return []part{partOf(keys, want)}, nil
	case rel.Project:
		return f.touchedProject(n, op, rel.SetOf(want...))
	case rel.Window:
		return f.touchedWindows(n, rel.SetOf(want...))
	case rel.Join:
		return f.touchedJoin(n, op, want)
	case rel.Union:
		return f.touchedUnion(n, op, rel.SetOf(want...))
	case rel.Aggregate:
		if len(op.Keys) == 0 {
			return nil, errTotal
		}
	case rel.Limit:
		if op.Count != nil {
			return nil, errLimit
		}
	}
	// Each row that came or went has the values of an input row that did, in the fields that pass through.
	return f.touched(n.Input(), rel.SetOf(want...))
}

func isJoin(n *rel.Node) bool {
	_, joins := n.Op().(rel.Join)
	return joins
}

func (f *Flow) matchableAmong(n *rel.Node, fields rel.FieldSet) []tree.FieldID {
	return slices.DeleteFunc(fields.Intersect(n.Outputs()).IDs(), func(id tree.FieldID) bool { return !f.matchable(n.Ref(id)) })
}

// touchedProject works a wanted field out from the values that it reads, unless those of an old row could make that fail.
func (f *Flow) touchedProject(n *rel.Node, project rel.Project, want rel.FieldSet) ([]part, error) {
	_, risky := project.Faults.Checked(project.Expr)
	if !want.Has(project.Field) || risky {
		return f.touched(n.Input(), want)
	}
	reads := rel.Reads(project.Expr)
	parts, err := f.touched(n.Input(), want.With(reads...))
	for i, p := range parts {
		computed := part{p.rows.Fork(), map[tree.FieldID]*tree.Expr{}}
		for id, value := range p.values {
			if want.Has(id) {
				computed.values[id] = value
			}
		}
		if rel.SetOf(p.fields()...).HasAll(reads...) {
			computed.values[project.Field] = computed.rows.Ref(computed.rows.Define(project.Name, substituted(project.Expr, p.values)))
		}
		if len(computed.values) == 0 {
			return nil, errUnkeyed
		}
		parts[i] = computed
	}
	return parts, err
}

func substituted(e *tree.Expr, values map[tree.FieldID]*tree.Expr) *tree.Expr {
	if e.Op == tree.Field {
		return values[e.Field]
	}
	return e.Map(func(child *tree.Expr) *tree.Expr { return substituted(child, values) })
}

func (f *Flow) touchedUnion(n *rel.Node, union rel.Union, want rel.FieldSet) (all []part, err error) {
	for i, input := range n.Inputs() {
		branch, pairs := branchOf(input, union, i, want.IDs())
		var own []tree.FieldID
		for _, pair := range pairs {
			own = append(own, pair[1])
		}
		parts, err := f.touched(branch, rel.SetOf(own...))
		if err != nil {
			return nil, err
		}
		for _, p := range parts {
			all = append(all, p.renamed(pairs))
		}
	}
	return all, nil
}

// branchOf returns one input of a union with a field for its value of each of some of the union's, and pairs those with these.
func branchOf(input *rel.Node, union rel.Union, position int, fields []tree.FieldID) (*rel.Node, [][2]tree.FieldID) {
	rows := rel.From(input)
	var pairs [][2]tree.FieldID
	for _, id := range fields {
		column := union.Columns[slices.IndexFunc(union.Columns, func(c rel.UnionColumn) bool { return c.Field == id })]
		pairs = append(pairs, [2]tree.FieldID{id, rows.Define("value", column.Values[position])})
	}
	return rows.Node, pairs
}

// windows is a run of window functions that share some partition keys, and of the operators between them.
type windows struct {
	// input is what the lowest reads. Partitioned is the same with a field for each of the shared keys.
	input, partitioned *rel.Node
	keys               []tree.FieldID
}

// windowsAt returns the longest such run that ends at a node. It has no keys if that node's windows share none.
func (f *Flow) windowsAt(top *rel.Node) windows {
	var keys []*tree.Expr
	run := windows{input: top.Input()}
	for n := top; ; n = n.Input() {
		switch op := n.Op().(type) {
		case rel.Project, rel.Hint, rel.Assume:
			continue
		case rel.Window:
			shared := f.partitionOf(op.Expr)
			if n != top {
				shared = commonKeys(keys, shared)
			}
			shared = slices.DeleteFunc(shared, func(key *tree.Expr) bool { return !n.Input().Outputs().HasAll(rel.Reads(key)...) })
			if len(shared) > 0 {
				keys, run.input = shared, n.Input()
				continue
			}
		}
		break
	}
	run.partitioned, run.keys = selection{rel.From(run.input), keys}.node()
	return run
}

func (s selection) node() (*rel.Node, []tree.FieldID) {
	rows, ids := s.defined()
	return rows.Node, ids
}

// partitionOf returns values that are the same in all the rows that an expression's windows relate.
func (f *Flow) partitionOf(e *tree.Expr) (keys []*tree.Expr) {
	first := true
	e.Walk(func(call *tree.Expr) {
		if !call.IsWindow() {
			return
		}
		var own []*tree.Expr
		for _, key := range call.Over.PartitionBy {
			if key.Op == tree.Exact || key.Op == tree.Sorted { // the same text is also equal under any collation
				key = key.Args[0]
			}
			if f.matchable(key) && !expr.CanFail(key) && !key.Contains((*tree.Expr).IsWindow) {
				own = append(own, key)
			}
		}
		if !first {
			own = commonKeys(keys, own)
		}
		keys, first = own, false
	})
	return keys
}

func commonKeys(some, others []*tree.Expr) []*tree.Expr {
	return slices.DeleteFunc(slices.Clone(some), func(key *tree.Expr) bool {
		return !slices.ContainsFunc(others, func(other *tree.Expr) bool { return tree.Same(key, other) })
	})
}

// touchedWindows covers the rows that changed themselves, and the others of their partitions.
func (f *Flow) touchedWindows(n *rel.Node, want rel.FieldSet) ([]part, error) {
	run := f.windowsAt(n)
	if len(run.keys) == 0 {
		return nil, errWindow
	}
	partitions, err := f.touched(run.partitioned, rel.SetOf(run.keys...))
	if err != nil || want.HasAll(run.keys...) {
		return partitions, err
	}
	parts, err := f.touched(run.input, want)
	if err != nil {
		return nil, err
	}
	own, keys := f.matchableAmong(run.input, want), rel.SetOf(run.keys...).IDs()
	if run.input.Unique(own...) && allHave(parts, own) && allHave(partitions, keys) {
		changed := f.work.storeRegion("find the rows that have changed", own, parts...)
		all := f.work.storeRegion("find the partitions that have changed", keys, append(partitions, partOf(f.restrict(run.partitioned, changed), keys))...)
		f.covers[n] = cover{own, run, all}
		return []part{f.work.partOfRegion(changed), partOf(f.restrict(run.partitioned, all), own)}, nil
	}
	for _, k := range f.work.storeRegions("find the partitions that have changed", partitions) {
		parts = append(parts, partOf(f.restrict(run.partitioned, k), own))
	}
	return parts, nil
}

// cover is the partitions whose rows are just those in the region that some windows have touched, which is over fields.
// It spares looking for the partitions of those rows again.
type cover struct {
	fields     []tree.FieldID
	run        windows
	partitions region
}

// coveredAt returns the window that alone gives a node's region over some fields, if that has a cover.
func (f *Flow) coveredAt(n *rel.Node, fields []tree.FieldID) *rel.Node {
	switch n.Op().(type) {
	case rel.Project, rel.Filter, rel.Keep, rel.Hint, rel.Assume:
		return f.coveredAt(n.Input(), f.originals(n, fields))
	}
	if found, known := f.covers[n]; known && slices.Equal(found.fields, rel.SetOf(fields...).IDs()) {
		return n
	}
	return nil
}

func allHave(parts []part, fields []tree.FieldID) bool {
	return len(parts) > 0 && !slices.ContainsFunc(parts, func(p part) bool { return !slices.Equal(p.fields(), fields) })
}
