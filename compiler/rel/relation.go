package rel

import (
	"slices"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Relation builds a plan. It holds the plan so far, and each operation puts a node on top of that.
type Relation struct {
	*Fields
	*Node
	// nextLabel and nextStep are for the nodes to come.
	nextLabel, nextStep string
}

// From returns a relation that goes on from a node.
func From(n *Node) *Relation { return &Relation{n.fields, n, n.label, n.step} }

// Below returns a relation at a node's first input, for building something in the node's place.
func Below(n *Node) *Relation { return &Relation{n.fields, n.Input(), n.label, n.step} }

// start returns a relation that begins with an operator.
func (f *Fields) start(label string, op Operator, inputs ...*Node) *Relation {
	return From(&Node{op: op, inputs: inputs, label: label, fields: f})
}

// Scan starts a relation from the columns of a table or a native query, and returns their fields in order.
func (f *Fields) Scan(source *tree.Source, columns []types.Column) (*Relation, []tree.FieldID) {
	columns, ids := slices.Clone(columns), make([]tree.FieldID, len(columns))
	f.all = slices.Grow(f.all, len(columns)+1)
	for i, column := range columns {
		ids[i] = f.Declare(column.Name, Read(source, column).Type)
	}
	if source.Table == nil {
		return f.start("source", Opaque{Query: source.CTE, Columns: columns, Fields: ids, Volatile: nativeReason}), ids
	}
	return f.start("source", Scan{Table: *source.Table, Alias: source.Alias, Columns: columns, Fields: ids}), ids
}

// Read returns a source's column, in the usual form of its kind if it is stored in another.
func Read(source *tree.Source, column types.Column) *tree.Expr { return Usual(source.Column(column)) }

// Usual is Read for any value whose type the engine has described.
func Usual(value *tree.Expr) *tree.Expr {
	t := value.Type
	if t.Native == "" || !t.Restricted && t.Kind != types.JSON && t.Kind != types.Boolean && t.Kind != types.Decimal {
		return value
	}
	read := t.Computed()
	read.Restricted, read.Unsigned = t.Restricted, t.Unsigned
	return tree.New(tree.Read, read, value)
}

// Values returns a relation of one field, with a row for each of some different literals of one type.
func (f *Fields) Values(label, name string, values ...*tree.Expr) (*Relation, tree.FieldID) {
	id := f.Declare(name, values[0].Type.Computed())
	return f.start(label, Values{Field: id, Name: name, Rows: values}), id
}

// Series returns the numbers from 0 up to, but not including, a count of at least 1.
func (f *Fields) Series(count int) (*Relation, tree.FieldID) {
	id := f.Declare("n", tree.IntegerType)
	return f.start("series", Series{Field: id, Count: count}), id
}

// Days returns a relation with one row for each of count days, starting at first.
func (f *Fields) Days(name string, first *tree.Expr, count int) (*Relation, tree.FieldID) {
	r, n := f.Series(count)
	r.Label("days")
	day := r.Define(name, expr.AddTo(first, "day", r.Ref(n)))
	r.AddKey(day)
	r.Seal()
	return r, day
}

// Branch is one part of a union: a relation, and its value for each of the union's fields.
type Branch struct {
	Relation *Relation
	Values   []*tree.Expr
}

// Union returns all the rows of the branches, and its fields in order. Each has a type that holds every branch's values.
func (f *Fields) Union(label string, names []string, branches ...Branch) (*Relation, []tree.FieldID) {
	columns, ids := make([]UnionColumn, len(names)), make([]tree.FieldID, len(names))
	for i, name := range names {
		column := UnionColumn{Name: name}
		for _, branch := range branches {
			column.Type = types.Widest(column.Type, branch.Values[i].Type)
		}
		for _, branch := range branches {
			column.Values = append(column.Values, expr.Widen(branch.Values[i], column.Type))
		}
		column.Field = f.Declare(name, column.Type)
		columns[i], ids[i] = column, column.Field
	}
	inputs := make([]*Node, len(branches))
	for i, branch := range branches {
		inputs[i] = branch.Relation.Node
	}
	union := f.start(label, Union{columns}, inputs...)
	union.nextStep = branches[0].Relation.nextStep
	return union, ids
}

// Fork returns a relation that starts as r and goes its own way.
func (r *Relation) Fork() *Relation {
	fork := *r
	return &fork
}

// Ref returns the expression that reads a field. Unlike the node's own method, it is sure to see a field that its argument defines.
func (r *Relation) Ref(id tree.FieldID) *tree.Expr { return new(r.ref(id)) }

// Label names the operations that follow, for the CTE that they end up in.
func (r *Relation) Label(label string) { r.nextLabel = label }

// Step says which part of the definition the operations that follow come from, for messages. It returns the part before.
func (r *Relation) Step(title string) (previous string) {
	previous, r.nextStep = r.nextStep, title
	return previous
}

// Add puts an operator on top. The plan so far is its first input.
func (r *Relation) Add(op Operator, others ...*Node) {
	r.Node = &Node{op: op, inputs: append([]*Node{r.Node}, others...), label: r.nextLabel, step: r.nextStep, fields: r.Fields}
}

// Define adds a field that raises an error wherever e has a fault. A bare field is itself.
func (r *Relation) Define(name string, e *tree.Expr) tree.FieldID { return r.define(name, e, Raise) }

// DefineChecked adds a field whose faults are dealt with. It is risky if only a filter keeps it from failing.
func (r *Relation) DefineChecked(name string, e *tree.Expr, risky bool) tree.FieldID {
	return r.define(name, e, Checked(risky))
}

// Checked returns the Faults of an expression that is complete.
func Checked(risky bool) Faults {
	if risky {
		return Risky
	}
	return Safe
}

func (r *Relation) define(name string, e *tree.Expr, faults Faults) tree.FieldID {
	if e.Op == tree.Field {
		return e.Field
	}
	id := r.Declare(name, e.Type)
	r.Compute(Project{Definition{id, name, e}, faults})
	return id
}

// Compute adds a field that has been declared: by a Window if its expression needs one, and otherwise by a Project.
func (r *Relation) Compute(project Project) {
	if project.Expr.Contains((*tree.Expr).IsWindow) {
		r.Add(Window(project))
	} else {
		r.Add(project)
	}
}

// Twin adds a second field with the values of one, so that a relation can be joined to a fork of itself.
func (r *Relation) Twin(id tree.FieldID) tree.FieldID {
	original := r.Ref(id)
	twin := r.Declare(original.Text, original.Type)
	r.Add(Project{Definition{twin, original.Text, original}, Safe})
	return twin
}

// Filter keeps the rows that meet a condition. A part of it that can fail sees only the rows that the others keep.
func (r *Relation) Filter(condition *tree.Expr) {
	conjuncts := tree.Conjuncts(condition)
	for _, failing := range []bool{false, true} {
		for _, conjunct := range conjuncts {
			if expr.CanFail(conjunct) == failing {
				r.filter(conjunct, Raise)
			}
		}
	}
}

// FilterChecked keeps the rows that meet a condition whose faults are dealt with.
func (r *Relation) FilterChecked(condition *tree.Expr, risky bool) {
	r.filter(condition, Checked(risky))
}

func (r *Relation) filter(condition *tree.Expr, faults Faults) {
	if condition.Contains((*tree.Expr).IsWindow) {
		condition, faults = r.Ref(r.define("wanted", condition, faults)), Safe
	}
	r.Add(Filter{condition, faults})
}

// Join adds the fields of another relation. A cross join has no condition.
func (r *Relation) Join(kind tree.JoinKind, right *Relation, on *tree.Expr) {
	r.Add(Join{kind, on}, right.Node)
}

// Match keeps the rows that have a match in another relation or, with wanted false, those that have none.
func (r *Relation) Match(wanted bool, other *Relation, on *tree.Expr) {
	if wanted {
		r.Join(SemiJoin, other, on)
	} else {
		r.Join(AntiJoin, other, on)
	}
}

// Distinct leaves one row for each combination of the fields, and no other field.
func (r *Relation) Distinct(ids ...tree.FieldID) { r.Add(Distinct{slices.Clone(ids)}) }

// Sort orders the rows and, if there is a limit, keeps that many after the first offset.
// An order without a limit holds only if nothing follows but Query.
func (r *Relation) Sort(order []tree.Order, limit *int64, offset int64) {
	r.Add(Limit{slices.Clone(order), limit, offset})
}

// Unnest makes a row for each element of a JSON array, and one row of NULLs for an empty or NULL array.
func (r *Relation) Unnest(array *tree.Expr) (element, ordinal tree.FieldID) {
	return r.unnest(array, tree.JSONType)
}

// UnnestText is Unnest with the text of each element, which some engines give without making JSON of it first.
func (r *Relation) UnnestText(array *tree.Expr) (text, ordinal tree.FieldID) {
	return r.unnest(array, tree.TextType)
}

func (r *Relation) unnest(array *tree.Expr, t types.Type) (element, ordinal tree.FieldID) {
	elements := r.Define("elements", array)
	element, ordinal = r.Declare("element", t), r.Declare("ordinal", tree.IntegerType)
	r.Add(Unnest{Array: r.Ref(elements), Element: element, Ordinal: ordinal, AsText: t.Kind == types.Text})
	return element, ordinal
}

// AddKey records that no two rows share these fields.
func (r *Relation) AddKey(ids ...tree.FieldID) {
	r.Add(Assume{Keys: [][]tree.FieldID{slices.Clone(ids)}})
}

// Assume records what is known of a scanned field beyond its column's definition: that it has no NULLs,
// or that it holds JSON of some elements.
func (r *Relation) Assume(id tree.FieldID, notNull bool, t types.Type) {
	if t.Kind != types.JSON && (!notNull || r.NotNull(id)) {
		return
	}
	known := r.Ref(id)
	known.NotNull = known.NotNull || notNull
	if t.Kind == types.JSON {
		known.Type.Kind, known.Type.Element = types.JSON, t.Element
	}
	r.Add(Assume{Fields: []*tree.Expr{known}})
}

// Rename sets the name that a field has in later CTEs and messages.
func (r *Relation) Rename(id tree.FieldID, name string) {
	if r.nameOf(id) != name {
		r.Add(Hint{Kind: Rename, Field: id, Name: name})
	}
}

// As gives the relation the user's alias. With bare set it becomes a single source, whose columns native SQL can name.
func (r *Relation) As(alias string, bare bool) {
	if bare {
		r.Add(Hint{Kind: BareAlias, Name: alias})
	} else {
		r.Add(Hint{Kind: Alias, Name: alias})
	}
}

// Named makes the relation one source under a name, whatever it was before.
func (r *Relation) Named(name string) { r.Add(Hint{Kind: Named, Name: name}) }

// Seal ends the SELECT that the operations so far are written in.
func (r *Relation) Seal() { r.Add(Hint{Kind: Break}) }

// Fence has the engine compute the values so far once, however often they are used.
func (r *Relation) Fence() { r.Add(Hint{Kind: Fence}) }

// FenceFilters keeps an engine from trying what follows on the rows that have been dropped so far.
func (r *Relation) FenceFilters() { r.Add(Hint{Kind: FenceFilters}) }

// Output returns the whole plan for some expressions over the relation's fields.
func (r *Relation) Output(items ...tree.Item) *Node {
	output := r.Fork()
	output.Add(Output{slices.Clone(items)})
	return output.Node
}

// Query returns the SELECT of some expressions over the relation's fields.
func (r *Relation) Query(items ...tree.Item) *tree.Query { return r.lower(r.Output(items...)) }
