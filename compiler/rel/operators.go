package rel

import (
	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Operator is what a node does: one of the types in this file.
// A field keeps its ID through every operator that passes it on, and the two inputs of a join have no field in common.
type Operator interface {
	// Exprs returns the expressions that the operator evaluates over its inputs' fields.
	Exprs() []*tree.Expr
}

// Scan reads a table. Fields has a field for each of Columns.
type Scan struct {
	Table   tree.Table
	Alias   string
	Columns []types.Column
	Fields  []tree.FieldID
}

// Opaque reads the user's own query, as it was written.
type Opaque struct {
	Query   *tree.CTE
	Columns []types.Column
	Fields  []tree.FieldID
	// Static is true when the user has promised that its rows do not change.
	Static bool
	// Volatile says why the same tables may give other rows. Plan gives the same rows and fields by other operators, or says why not.
	Volatile string
	Plan     func() (plan *Node, whyNot string)
}

// Values has a row for each of some different literals.
type Values struct {
	Field tree.FieldID
	Name  string
	Rows  []*tree.Expr
}

// Series has a row for each number from 0 up to, but not including, Count.
type Series struct {
	Field tree.FieldID
	Count int
}

// Definition is a field and how it is computed.
type Definition struct {
	Field tree.FieldID
	Name  string
	Expr  *tree.Expr
}

// Faults says what happens on a row where an expression has a fault, such as text that is no number.
type Faults uint8

// The ways to deal with faults.
const (
	// Raise makes each fault an error. The expression does not test for its faults yet.
	Raise Faults = iota
	// Risky is for an expression that is complete, and may raise an error: by its own tests, or on a row that an earlier filter drops.
	Risky
	// Safe is for an expression that is complete, and raises no error on any row.
	Safe
)

// Checked returns the complete form of an expression, and whether that can raise an error.
func (f Faults) Checked(e *tree.Expr) (complete *tree.Expr, risky bool) {
	if f == Raise {
		return expr.Strict(e), expr.CanFail(e)
	}
	return e, f == Risky
}

// Project adds a field that is computed from its own row.
type Project struct {
	Definition
	Faults Faults
}

// Window adds a field whose expression holds window functions.
type Window Project

// Keep drops all fields but some.
type Keep struct{ Fields []tree.FieldID }

// Filter keeps the rows that meet a condition, which holds no window function.
type Filter struct {
	Condition *tree.Expr
	Faults    Faults
}

// The joins that give only the left input's fields: for its rows that have a match, and for those that have none.
const (
	SemiJoin tree.JoinKind = "semi"
	AntiJoin tree.JoinKind = "anti"
)

// Join pairs the rows of two inputs. A cross join has no condition.
type Join struct {
	Kind tree.JoinKind
	On   *tree.Expr
}

// OnlyTests reports whether the right input only decides which of the left one's rows stay.
func (j Join) OnlyTests() bool { return j.Kind == SemiJoin || j.Kind == AntiJoin }

// Optional reports, for each input, whether a row of the result may have NULLs in place of a row of it.
func (j Join) Optional() (left, right bool) {
	return j.Kind == tree.RightJoin || j.Kind == tree.FullJoin, j.Kind == tree.LeftJoin || j.Kind == tree.FullJoin
}

// Aggregate has a row for each combination of Keys, with those fields and one for each call.
// Without keys it has one row, and needs at least one call.
type Aggregate struct {
	Keys  []tree.FieldID
	Calls []Definition
}

// Distinct has a row for each combination of Keys, with only those fields.
type Distinct struct{ Keys []tree.FieldID }

// Union has all the rows of all its inputs.
type Union struct{ Columns []UnionColumn }

// UnionColumn is a field of a union, with its value for each input: a field or a literal, perhaps converted to Type.
type UnionColumn struct {
	Field tree.FieldID
	// Name is empty for a field that the first input has too, and that keeps its name.
	Name   string
	Type   types.Type
	Values []*tree.Expr
}

// Unnest makes a row for each element of a JSON array, and one row of NULLs for an empty or NULL array.
type Unnest struct {
	Array            *tree.Expr
	Element, Ordinal tree.FieldID
	// AsText gives each element's text instead of its JSON.
	AsText bool
}

// Limit sorts the rows and, if there is a Count, keeps that many after the first Offset.
// Without a count, the order holds only if nothing follows but Output.
type Limit struct {
	Order  []tree.Order
	Count  *int64
	Offset int64
}

// Assume passes its input on, with facts that cannot be derived from it.
type Assume struct {
	// Keys are sets of fields that no two rows share.
	Keys [][]tree.FieldID
	// Fields are references that say more than the input does: that there are no NULLs, or what JSON there is.
	Fields []*tree.Expr
	// Equated are fields that native SQL may have made equal, and that therefore need each other's clearances.
	Equated []tree.FieldID
}

// Hint passes its input on, and says how to write it as SQL.
type Hint struct {
	Kind  HintKind
	Name  string
	Field tree.FieldID
}

// HintKind is what a hint asks for.
type HintKind string

// The hints.
const (
	// Break ends a SELECT.
	Break HintKind = "break"
	// Fence ends a SELECT so that the engine computes its values once, however often they are used.
	Fence HintKind = "fence"
	// FenceFilters keeps the engine from trying what follows on the rows that have been dropped so far.
	FenceFilters HintKind = "fence filters"
	// Materialize ends a SELECT whose rows the engine should keep, rather than work them out for each use.
	Materialize HintKind = "materialize"
	// Store asks for the rows to be put in a work table, where the caller can make one.
	Store HintKind = "store"
	// Alias calls the rows Name until they are joined. BareAlias also makes them one source, whose columns native SQL can name.
	Alias     HintKind = "alias"
	BareAlias HintKind = "bare alias"
	// Named makes the rows one source called Name, whatever they were called before.
	Named HintKind = "named"
	// Rename calls Field Name in later CTEs.
	Rename HintKind = "rename"
)

// Output is the root of a query: the columns of its result.
type Output struct{ Items []tree.Item }

// Exprs implements Operator.
func (Scan) Exprs() []*tree.Expr { return nil }

// Exprs implements Operator.
func (Opaque) Exprs() []*tree.Expr { return nil }

// Exprs implements Operator.
func (Values) Exprs() []*tree.Expr { return nil }

// Exprs implements Operator.
func (Series) Exprs() []*tree.Expr { return nil }

// Exprs implements Operator.
func (d Definition) Exprs() []*tree.Expr { return []*tree.Expr{d.Expr} }

// Exprs implements Operator.
func (Keep) Exprs() []*tree.Expr { return nil }

// Exprs implements Operator.
func (f Filter) Exprs() []*tree.Expr { return []*tree.Expr{f.Condition} }

// Exprs implements Operator.
func (j Join) Exprs() []*tree.Expr {
	if j.On == nil {
		return nil
	}
	return []*tree.Expr{j.On}
}

// Exprs implements Operator.
func (a Aggregate) Exprs() (exprs []*tree.Expr) {
	for _, call := range a.Calls {
		exprs = append(exprs, call.Expr)
	}
	return exprs
}

// Exprs implements Operator.
func (Distinct) Exprs() []*tree.Expr { return nil }

// Exprs implements Operator.
func (u Union) Exprs() (exprs []*tree.Expr) {
	for _, column := range u.Columns {
		exprs = append(exprs, column.Values...)
	}
	return exprs
}

// Exprs implements Operator.
func (u Unnest) Exprs() []*tree.Expr { return []*tree.Expr{u.Array} }

// Exprs implements Operator.
func (l Limit) Exprs() (exprs []*tree.Expr) {
	for _, key := range l.Order {
		exprs = append(exprs, key.Expr)
	}
	return exprs
}

// Exprs implements Operator.
func (Assume) Exprs() []*tree.Expr { return nil }

// Exprs implements Operator.
func (Hint) Exprs() []*tree.Expr { return nil }

// Exprs implements Operator.
func (o Output) Exprs() (exprs []*tree.Expr) {
	for _, item := range o.Items {
		exprs = append(exprs, item.Expr)
	}
	return exprs
}

// Computed returns the field that a Project or a Window adds. It is false for any other node.
func (n *Node) Computed() (Project, bool) {
	switch op := n.op.(type) {
	case Project:
		return op, true
	case Window:
		return Project(op), true
	}
	return Project{}, false
}

// Defines returns the fields that a node computes from expressions. That of a union is the COALESCE of its values.
func (n *Node) Defines() []Definition {
	switch op := n.op.(type) {
	case Project:
		return []Definition{op.Definition}
	case Window:
		return []Definition{op.Definition}
	case Aggregate:
		return op.Calls
	case Union:
		definitions := make([]Definition, len(op.Columns))
		for i, column := range op.Columns {
			definitions[i] = Definition{column.Field, column.Name, tree.New(tree.Coalesce, column.Type, column.Values...)}
		}
		return definitions
	}
	return nil
}
