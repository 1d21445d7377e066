package rel

import (
	"cmp"
	"slices"

	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// properties holds what has been derived of a node so far.
type properties struct {
	outputs, notNull memo[FieldSet]
	restated         memo[restated]
	keys             memo[keys]
	lineage          memo[*lineageGraph]
	costly, canFail  memo[bool]
	mixes, volatile  memo[string]
}

// memo is a value that is computed when it is first needed.
type memo[T any] struct {
	value T
	known bool
}

func (m *memo[T]) get(compute func() T) T {
	if !m.known {
		m.value, m.known = compute(), true
	}
	return m.value
}

// Outputs returns the fields that the node's rows have.
func (n *Node) Outputs() FieldSet {
	return n.derived.outputs.get(func() FieldSet {
		var defined []tree.FieldID
		for _, definition := range n.Defines() {
			defined = append(defined, definition.Field)
		}
		switch op := n.op.(type) {
		case Scan:
			return SetOf(op.Fields...)
		case Opaque:
			return SetOf(op.Fields...)
		case Values:
			return SetOf(op.Field)
		case Series:
			return SetOf(op.Field)
		case Keep:
			return SetOf(op.Fields...)
		case Aggregate:
			return SetOf(op.Keys...).With(defined...)
		case Distinct:
			return SetOf(op.Keys...)
		case Union:
			return SetOf(defined...)
		case Unnest:
			return n.Input().Outputs().With(op.Element, op.Ordinal)
		case Join:
			if !op.OnlyTests() {
				return n.inputs[0].Outputs().Union(n.inputs[1].Outputs())
			}
		}
		return n.Input().Outputs().With(defined...)
	})
}

// Has reports whether the node's rows have a field.
func (n *Node) Has(id tree.FieldID) bool { return n.Outputs().Has(id) }

// NotNull reports whether it is proved that a field is NULL in none of the node's rows.
func (n *Node) NotNull(id tree.FieldID) bool { return n.notNull().Has(id) }

func (n *Node) notNull() FieldSet {
	return n.derived.notNull.get(func() FieldSet {
		var own []tree.FieldID
		for _, definition := range n.Defines() {
			if definition.Expr.NotNull {
				own = append(own, definition.Field)
			}
		}
		switch op := n.op.(type) {
		case Scan:
			return notNullColumns(op.Columns, op.Fields)
		case Opaque:
			return notNullColumns(op.Columns, op.Fields)
		case Series:
			return n.Outputs()
		case Values:
			if slices.ContainsFunc(op.Rows, (*tree.Expr).IsNullLiteral) {
				return nil
			}
			return n.Outputs()
		case Union:
			return SetOf(own...)
		case Join:
			return joinNotNull(op, n.inputs[0], n.inputs[1])
		case Assume:
			for _, field := range op.Fields {
				if field.NotNull {
					own = append(own, field.Field)
				}
			}
		}
		return n.Input().notNull().With(own...)
	})
}

func notNullColumns(columns []types.Column, fields []tree.FieldID) FieldSet {
	var ids []tree.FieldID
	for i, column := range columns {
		if column.NotNull {
			ids = append(ids, fields[i])
		}
	}
	return SetOf(ids...)
}

func joinNotNull(join Join, left, right *Node) (notNull FieldSet) {
	leftOptional, rightOptional := join.Optional()
	if !leftOptional {
		notNull = left.notNull().Intersect(left.Outputs())
	}
	if !rightOptional && !join.OnlyTests() {
		notNull = notNull.Union(right.notNull().Intersect(right.Outputs()))
	}
	return notNull
}

// Holds reports whether some part of the operator's own expressions passes a test.
func (n *Node) Holds(test func(*tree.Expr) bool) bool {
	return slices.ContainsFunc(n.op.Exprs(), func(e *tree.Expr) bool { return e.Contains(test) })
}

// IsNative reports whether an expression is the user's own SQL, which may read any column in reach.
func IsNative(e *tree.Expr) bool { return e.Op == tree.Native }

// checked returns the operator's expressions in their complete form, and whether any can raise an error.
func (n *Node) checked() (complete []*tree.Expr, risky bool) {
	faults := Raise
	if project, computes := n.Computed(); computes {
		faults = project.Faults
	} else if filter, filters := n.op.(Filter); filters {
		faults = filter.Faults
	}
	for _, e := range n.op.Exprs() {
		checked, fails := faults.Checked(e)
		complete, risky = append(complete, checked), risky || fails
	}
	return complete, risky
}

// CanFail reports whether a bad value can raise an error anywhere in the plan. As for expr.CanFail, overflow does not count.
func (n *Node) CanFail() bool {
	return n.derived.canFail.get(func() bool {
		_, risky := n.checked()
		return risky || slices.ContainsFunc(n.inputs, (*Node).CanFail)
	})
}

// Costly reports whether the rows are better kept than worked out twice.
func (n *Node) Costly() bool {
	return n.derived.costly.get(func() bool {
		switch n.op.(type) {
		case Opaque, Window, Aggregate, Distinct, Unnest, Limit:
			return true
		}
		if slices.ContainsFunc(n.inputs, (*Node).Costly) {
			return true
		}
		complete, _ := n.checked()
		return slices.ContainsFunc(complete, func(e *tree.Expr) bool { return e.Contains(isSlow) })
	})
}

func isSlow(e *tree.Expr) bool {
	return e.IsOpaque() || e.Op == tree.Parses || e.Op == tree.Misread || Iterates(e)
}

// Iterates reports whether an expression itself goes over the elements of an array.
func Iterates(e *tree.Expr) bool {
	return e.Op == tree.ArrayMap || e.Op == tree.ArrayAny || e.Op == tree.ArrayPick
}

// MixesRows names the first part of the plan in which a row depends on other rows of the same input.
// It is empty if every row is made from at most one row of each table.
func (n *Node) MixesRows() string {
	return n.derived.mixes.get(func() string {
		if earlier := firstOf(n.inputs, (*Node).MixesRows); earlier != "" {
			return earlier
		}
		switch op := n.op.(type) {
		case Opaque:
			if !op.Static {
				return "native SQL"
			}
		case Window:
			return cmp.Or(n.step, "a window function")
		case Aggregate:
			return cmp.Or(n.step, "an aggregate")
		case Distinct:
			return cmp.Or(n.step, "distinct")
		case Limit:
			if op.Count != nil {
				return cmp.Or(n.step, "limit")
			}
		case Project:
			if n.Holds(IsNative) {
				return "the native field " + op.Name
			}
		}
		return ""
	})
}

// Volatile says why the plan may give other rows from the same tables, or is empty if it is deterministic.
// The time of the run counts, although the compiler writes it as a literal.
func (n *Node) Volatile() string {
	return n.derived.volatile.get(func() string {
		reason := firstOf(n.inputs, (*Node).Volatile)
		if query, opaque := n.op.(Opaque); opaque && !query.Static {
			reason = query.Volatile
		}
		if limit, limits := n.op.(Limit); limits && limit.Count != nil && limit.Order == nil {
			reason = cmp.Or(reason, "it has a limit without an order")
		}
		for _, e := range n.op.Exprs() {
			reason = cmp.Or(reason, VolatileExpr(e))
		}
		return reason
	})
}

const nativeReason = "it holds native SQL"

// VolatileExpr is Volatile for one expression.
func VolatileExpr(e *tree.Expr) (reason string) {
	e.Walk(func(part *tree.Expr) {
		switch {
		case part.Op == tree.Native:
			reason = cmp.Or(reason, nativeReason)
		case part.Op == tree.Call:
			reason = cmp.Or(reason, "it calls "+part.Text+", which only the engine understands")
		case part.Op == tree.Now, part.Op == tree.LocalNow, part.FromClock:
			reason = cmp.Or(reason, "it reads the clock")
		}
	})
	return reason
}

func firstOf(nodes []*Node, reason func(*Node) string) string {
	for _, n := range nodes {
		if found := reason(n); found != "" {
			return found
		}
	}
	return ""
}

// Unwrapped returns the node under any hints and assumptions, which change no row.
func (n *Node) Unwrapped() *Node {
	switch n.op.(type) {
	case Hint, Assume:
		return n.Input().Unwrapped()
	}
	return n
}

// IsBare reports whether the plan does nothing but read one table.
func (n *Node) IsBare() bool {
	_, scans := n.Unwrapped().op.(Scan)
	return scans
}

// IsSorted reports whether the plan ends by putting its rows in order.
func (n *Node) IsSorted() bool {
	limit, _ := n.Unwrapped().op.(Limit)
	return limit.Order != nil
}

// Needed returns, for each node of some plans, those of its fields that a later node reads. The roots are Outputs.
func Needed(roots ...*Node) map[*Node]FieldSet {
	needed := map[*Node]FieldSet{}
	for _, n := range slices.Backward(Nodes(roots...)) {
		if aggregate, groups := n.op.(Aggregate); groups && len(aggregate.Keys) == 0 && len(needed[n].IDs()) == 0 {
			needed[n] = SetOf(aggregate.Calls[0].Field) // SQL makes the one row only for a call
		}
		for i, input := range n.inputs {
			needed[input] = needed[input].Union(n.neededOf(i, needed[n]).Intersect(input.Outputs()))
		}
	}
	return needed
}

// neededOf returns the fields that it takes of one input to give some of the node's own.
func (n *Node) neededOf(input int, wanted FieldSet) FieldSet {
	evaluated := n.op.Exprs()
	switch op := n.op.(type) {
	case Project, Window, Aggregate:
		evaluated = nil
		for _, definition := range n.Defines() {
			if wanted.Has(definition.Field) {
				evaluated = append(evaluated, definition.Expr)
			}
		}
		if aggregate, groups := op.(Aggregate); groups {
			wanted = SetOf(aggregate.Keys...)
		}
	case Distinct:
		wanted = SetOf(op.Keys...)
	case Union:
		evaluated = nil
		for _, column := range op.Columns {
			if wanted.Has(column.Field) {
				evaluated = append(evaluated, column.Values[input])
			}
		}
		wanted = nil
	}
	if slices.ContainsFunc(evaluated, func(e *tree.Expr) bool { return e.Contains(IsNative) }) {
		return n.inputs[input].Outputs()
	}
	return wanted.With(Reads(evaluated...)...)
}
