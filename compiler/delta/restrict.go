package delta

import (
	"slices"

	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/dialects/tree"
)

// restrict returns a node's rows that are in a region. The region is joined as far down as it goes,
// since no engine takes a join below an aggregate or a window by itself.
func (f *Flow) restrict(n *rel.Node, k region) *rel.Node {
	f.steps++
	if f.Err() != nil {
		return n
	}
	switch op := n.Op().(type) {
	case rel.Filter, rel.Keep, rel.Assume, rel.Hint, rel.Project, rel.Unnest, rel.Aggregate, rel.Distinct:
		k = k.as(f.originals(n, k.fields))
		if n.Input().Outputs().HasAll(k.fields...) {
			return n.WithInputs(f.restrict(n.Input(), k))
		}
		return f.matchAbove(n.WithInputs(f.prefilter(n.Input(), k)), k)
	case rel.Window:
		return f.restrictWindows(n, k)
	case rel.Union:
		return f.restrictUnion(n, op, k)
	case rel.Join:
		return f.restrictJoin(n, op, k)
	}
	return f.matchAbove(n, k)
}

// originals returns some of a node's fields, with the one that it only copies replaced by its original.
// Each column of the user's own query is such a copy.
func (f *Flow) originals(n *rel.Node, fields []tree.FieldID) []tree.FieldID {
	project, _ := n.Op().(rel.Project)
	at, original := slices.Index(fields, project.Field), project.Expr
	if at < 0 || original.Op != tree.Field || slices.Contains(fields, original.Field) {
		return fields
	}
	own, theirs := n.Ref(project.Field).Type, n.Input().Ref(original.Field)
	if own.Kind != theirs.Type.Kind || own.Padded != theirs.Type.Padded || !f.matchable(theirs) {
		return fields
	}
	return slices.Replace(slices.Clone(fields), at, at+1, original.Field)
}

func (f *Flow) matchAbove(n *rel.Node, k region) *rel.Node {
	f.seek(n, k.fields)
	return f.work.match(n, k)
}

// prefilter leaves out rows by those of a region's fields that a node has, if that spares the engine a whole aggregate or window.
func (f *Flow) prefilter(n *rel.Node, k region) *rel.Node {
	if n.MixesRows() == "" {
		return n
	}
	if smaller, some := f.work.narrowed(k, n.Outputs()); some {
		return f.restrict(n, smaller)
	}
	return n
}

// restrictWindows keeps whole partitions under the windows.
func (f *Flow) restrictWindows(n *rel.Node, k region) *rel.Node {
	run := f.windowsAt(n)
	if k.covered == n {
		run = f.covers[n].run
	}
	var over func(n, input *rel.Node) *rel.Node
	over = func(n, input *rel.Node) *rel.Node {
		if n == run.input {
			return input
		}
		return n.WithInputs(over(n.Input(), input))
	}
	if k.covered == n {
		return over(n, f.restrict(run.partitioned, f.covers[n].partitions))
	}
	if rel.SetOf(run.keys...).HasAll(k.fields...) {
		return over(n, f.restrict(run.input, k))
	}
	rows, some := k, run.input.Outputs().HasAll(k.fields...)
	if !some {
		rows, some = f.work.narrowed(k, run.input.Outputs())
	}
	if !some || len(run.keys) == 0 {
		return f.work.match(n, k)
	}
	keys := rel.SetOf(run.keys...).IDs()
	partitions := f.work.storeRegion("find the partitions of the rows", keys, partOf(f.restrict(run.partitioned, rows), keys))
	return f.work.match(over(n, f.restrict(run.partitioned, partitions)), k)
}

func (f *Flow) restrictUnion(n *rel.Node, union rel.Union, k region) *rel.Node {
	inputs := make([]*rel.Node, len(n.Inputs()))
	for i, input := range n.Inputs() {
		branch, pairs := branchOf(input, union, i, k.fields)
		own := k
		if i > 0 && f.work.Dialect.ReadsTemporaryOnce {
			own, _ = f.work.narrowed(k, rel.SetOf(k.fields...))
		}
		own.fields = nil
		for _, pair := range pairs {
			own.fields = append(own.fields, pair[1])
		}
		// A branch's value may compare by another collation than the union's field.
		for j, id := range own.fields {
			if ours, theirs := n.Ref(k.fields[j]).Type, branch.Ref(id); ours.Collation != theirs.Type.Collation || !f.matchable(theirs) {
				return f.work.match(n, k)
			}
		}
		inputs[i] = f.restrict(branch, own)
	}
	return n.WithInputs(inputs...)
}

func (f *Flow) restrictJoin(n *rel.Node, join rel.Join, k region) *rel.Node {
	sides, inputs := f.sidesOf(n, join), slices.Clone(n.Inputs())
	for i, s := range sides {
		if s.optional || s.tested || !s.node.Outputs().HasAll(k.fields...) {
			continue
		}
		inputs[i] = f.restrict(s.node, k)
		if equal := sides[1-i].equalTo(s, k.fields); equal != nil && f.work.Dialect.ShufflesJoins {
			k = k.as(equal)
			k.joins, k.covered = true, nil
			inputs[1-i] = f.restrict(inputs[1-i], k)
		} else {
			inputs[1-i] = f.matching(sides[1-i], inputs[i], s.keys)
		}
		return n.WithInputs(inputs...)
	}
	for i, s := range sides {
		if !s.optional && !s.tested {
			inputs[i] = f.prefilter(s.node, k)
		}
	}
	return f.matchAbove(n.WithInputs(inputs...), k)
}

// matching returns a side of a join, without rows that could match none of the other's if that spares an aggregate or a window.
func (f *Flow) matching(s side, other *rel.Node, otherKeys []*tree.Expr) *rel.Node {
	rows, keys := s.keyed()
	if s.node.MixesRows() == "" || len(keys) == 0 {
		f.seek(rows, keys)
		return s.node
	}
	other, theirs := selection{rel.From(other), otherKeys}.node()
	var equal [][2]tree.FieldID
	for i, key := range keys {
		equal = append(equal, [2]tree.FieldID{key, theirs[i]})
	}
	k := f.work.storeRegion("find the keys to look up", rel.SetOf(keys...).IDs(), partOf(other, theirs).renamed(equal))
	k.joins = true
	return f.restrict(rows, k)
}

// seek notes the columns by which the engine can find a node's rows with some values of some fields.
func (f *Flow) seek(n *rel.Node, fields []tree.FieldID) {
	fields = slices.DeleteFunc(slices.Clone(fields), func(id tree.FieldID) bool { return !n.Has(id) })
	f.steps++
	if len(fields) == 0 || f.Err() != nil {
		return
	}
	switch op := n.Op().(type) {
	case rel.Scan:
		seek := Seek{Table: op.Table.Name}
		for _, id := range fields {
			if name := op.Columns[slices.Index(op.Fields, id)].Name; !slices.Contains(seek.Columns, name) {
				seek.Columns = append(seek.Columns, name)
			}
		}
		f.Seeks = append(f.Seeks, seek)
	case rel.Join:
		sides := f.sidesOf(n, op)
		first := 0
		if _, own := sides[0].supplies(sides[1], fields); own == nil {
			first = 1
		}
		_, own := sides[first].supplies(sides[1-first], fields)
		f.seek(sides[first].node, own)
		f.seek(sides[1-first].keyed())
	case rel.Filter, rel.Keep, rel.Assume, rel.Hint, rel.Project, rel.Unnest:
		f.seek(n.Input(), f.originals(n, fields))
	}
}
