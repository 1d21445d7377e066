package delta

import (
	"slices"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/dialects/tree"
)

// side is one input of a join, as the rules see it.
type side struct {
	node *rel.Node
	// keys are its values that the condition equates with the other side's, in the same order.
	keys []*tree.Expr
	// optional is true if a row of the join may lack a row of it, and tested if the join gives none of its fields.
	optional, tested bool
}

func (f *Flow) sidesOf(n *rel.Node, join rel.Join) [2]side {
	sides := [2]side{{node: n.Inputs()[0]}, {node: n.Inputs()[1], tested: join.OnlyTests()}}
	sides[0].optional, sides[1].optional = join.Optional()
	for _, pair := range n.ExactEqualities() {
		if f.matchable(pair[0]) && f.matchable(pair[1]) && !expr.CanFail(pair[0]) && !expr.CanFail(pair[1]) {
			sides[0].keys, sides[1].keys = append(sides[0].keys, pair[0]), append(sides[1].keys, pair[1])
		}
	}
	return sides
}

// keyed returns the side's rows with a field for each of its keys.
func (s side) keyed() (*rel.Node, []tree.FieldID) { return selection{rel.From(s.node), s.keys}.node() }

// supplies pairs those of some fields of the join that the side decides with the side's own fields for them.
// In an inner join, that includes the other side's that equal one of its keys.
func (s side) supplies(other side, fields []tree.FieldID) (pairs [][2]tree.FieldID, own []tree.FieldID) {
	inner := !s.optional && !other.optional
	for _, id := range fields {
		from := id
		if i := slices.IndexFunc(other.keys, func(key *tree.Expr) bool { return key.Op == tree.Field && key.Field == id }); i >= 0 && inner {
			from = s.keys[i].Field
		}
		if from != 0 && s.node.Has(from) && !s.tested {
			pairs, own = append(pairs, [2]tree.FieldID{id, from}), append(own, from)
		}
	}
	return pairs, own
}

// equalTo returns the side's fields that the condition equates with some of the other's. It is nil unless each has one of its own.
func (s side) equalTo(other side, fields []tree.FieldID) (equal []tree.FieldID) {
	for _, id := range fields {
		i := slices.IndexFunc(other.keys, func(key *tree.Expr) bool { return key.Op == tree.Field && key.Field == id })
		if i < 0 || s.keys[i].Op != tree.Field || slices.Contains(equal, s.keys[i].Field) {
			return nil
		}
		equal = append(equal, s.keys[i].Field)
	}
	return equal
}

// touchedJoin covers a changed row's pairs by its own fields, or else by those of the unchanged rows that it matches or matched.
// The second way also covers the rows that gain or lose a match in an outer, semi or anti join.
func (f *Flow) touchedJoin(n *rel.Node, join rel.Join, want []tree.FieldID) ([]part, error) {
	sides := f.sidesOf(n, join)
	type route struct{ byOwn, byOther bool }
	var routes [2]route
	complete := true
	for i, s := range sides {
		other := sides[1-i]
		_, own := s.supplies(other, want)
		_, theirs := other.supplies(s, want)
		switch {
		case !f.isChanged(s.node):
			continue
		case s.optional || s.tested:
			routes[i] = route{byOwn: other.optional, byOther: true}
		case other.optional || other.tested || len(own) == len(want):
			routes[i].byOwn = true
		case len(theirs) == len(want) && (len(own) == 0 || s.keys != nil):
			routes[i].byOther = true
		default:
			routes[i].byOwn = true
		}
		complete = complete && (!routes[i].byOwn || len(own) == len(want)) && (!routes[i].byOther || len(theirs) == len(want) && s.keys != nil)
	}
	if !complete && f.canSign(n) {
		return []part{partOf(f.signed(n).Rows, want)}, nil
	}
	var all []part
	for i, s := range sides {
		if routes[i].byOwn {
			pairs, own := s.supplies(sides[1-i], want)
			parts, err := f.touched(s.node, rel.SetOf(own...))
			if err != nil {
				return nil, err
			}
			for _, p := range parts {
				all = append(all, p.renamed(pairs))
			}
		}
		if routes[i].byOther {
			parts, err := f.matchedBy(s, sides[1-i], want)
			if err != nil {
				return nil, err
			}
			all = append(all, parts...)
		}
	}
	return all, nil
}

// matchedBy returns regions that hold the other side's rows which match a row of one side that came or went.
func (f *Flow) matchedBy(s, other side, want []tree.FieldID) ([]part, error) {
	pairs, theirs := other.supplies(s, want)
	if s.keys == nil {
		return nil, errJoin
	} else if len(theirs) == 0 {
		return nil, errUnkeyed
	}
	changed, keys := s.keyed()
	rows, otherKeys := other.keyed()
	parts, err := f.touched(changed, rel.SetOf(keys...))
	if err != nil {
		return nil, err
	}
	var equal [][2]tree.FieldID
	for i, key := range keys {
		equal = append(equal, [2]tree.FieldID{otherKeys[i], key})
	}
	var found, lookUps []part
	for _, p := range parts {
		p = p.renamed(equal)
		if rel.SetOf(p.fields()...).HasAll(theirs...) {
			found = append(found, p.renamed(pairs))
		} else {
			lookUps = append(lookUps, p)
		}
	}
	for _, k := range f.work.storeRegions("find the join's keys that have changed", lookUps) {
		k.joins = true
		found = append(found, partOf(f.restrict(rows, k), theirs).renamed(pairs))
	}
	return found, nil
}

// Carried returns, for some fields of a scan, the fields of a plan that always have their values. It is nil unless every row of
// the plan is made from exactly one row of the scan, whatever the others are.
func (f *Flow) Carried(n, scan *rel.Node, fields, among []tree.FieldID) []tree.FieldID {
	carried := make([]tree.FieldID, len(fields))
	for at, origin := range f.Origins(n, scan, among) {
		if i := slices.Index(fields, origin); i >= 0 {
			carried[i] = among[at]
		}
	}
	if slices.Contains(carried, 0) {
		return nil
	}
	return carried
}

// Origins returns, for each of some fields of a node, the field of a scan whose value it always has, or 0.
// It is nil if the node reads the scan more than once.
func (f *Flow) Origins(n, scan *rel.Node, fields []tree.FieldID) (origins []tree.FieldID) {
	paths := map[*rel.Node]int{n: 1}
	for _, above := range slices.Backward(rel.Nodes(n)) {
		for _, input := range above.Inputs() {
			paths[input] = min(paths[input]+paths[above], 2)
		}
	}
	if paths[scan] != 1 {
		return nil
	}
	for _, id := range fields {
		origins = append(origins, f.origin(n, scan, id))
	}
	return origins
}

// origin follows a field down to a scan through operators that keep rows apart. It is 0 if it does not get there.
func (f *Flow) origin(n, scan *rel.Node, id tree.FieldID) tree.FieldID {
	switch op := n.Op().(type) {
	case rel.Scan:
		if n == scan {
			return id
		}
	case rel.Project:
		if op.Field != id {
			return f.origin(n.Input(), scan, id)
		} else if op.Expr.Op == tree.Field {
			return f.origin(n.Input(), scan, op.Expr.Field)
		}
	case rel.Filter, rel.Keep, rel.Assume, rel.Hint, rel.Unnest:
		return f.origin(n.Input(), scan, id)
	case rel.Join:
		sides := f.sidesOf(n, op)
		for i, s := range sides {
			_, own := s.supplies(sides[1-i], []tree.FieldID{id})
			if own != nil && !s.optional && slices.Contains(rel.Nodes(s.node), scan) {
				return f.origin(s.node, scan, own[0])
			}
		}
	}
	return 0
}
