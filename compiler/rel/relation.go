package rel

import (
	"cmp"
	"slices"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Relation is a set of rows under construction. It carries every field that is still possible; the printer drops the unused.
type Relation struct {
	*Fields
	query tree.Query
	// values is sorted by field, and is only ever appended to or replaced.
	values []value
	phase  phase
	// name is what the open SELECT will be called, and label what the next operation will call it.
	name, label string
	// alias is the user's name for the relation, until it is joined.
	alias string
	// filtered is true when rows have been dropped since the last fence.
	filtered bool
	// costly is true when reading the rows twice costs much more than reading them once and keeping them.
	costly bool
	keys   keys
	// unframed has the same rows, as they were before windows' frames were joined to them. Whatever changes the rows drops it.
	unframed *Relation
}

// value is how the open SELECT computes a field.
type value struct {
	id   tree.FieldID
	expr *tree.Expr
	// cost is the expression's length once an engine has merged the CTEs under it.
	cost int
	// whole values must not be repeated inside other expressions.
	whole bool
	// fragile values can raise an error on rows that a filter drops.
	fragile bool
	// exact is Exact or Sorted for such text, on an engine that would not know it as that once it is a column.
	exact tree.Op
}

// phase is the last clause of the open SELECT that has been used. An operation of an earlier clause needs a new SELECT.
type phase uint8

const (
	plain phase = iota
	grouped
	windowed
	closed
)

const (
	// readableLength is the length past which an expression is not built into the next one.
	readableLength = 200
	// mergeableCost is the cost past which a fence keeps engines from expanding an expression any further.
	mergeableCost = 20000
)

// Scan starts a relation from a source's columns, and returns their fields in order.
func (f *Fields) Scan(source *tree.Source, columns []types.Column) (*Relation, []tree.FieldID) {
	r := &Relation{Fields: f, query: tree.Query{From: source}, name: "source", label: "source"}
	ids := make([]tree.FieldID, len(columns))
	for i, column := range columns {
		e := Read(source, column)
		ids[i] = f.Declare(column.Name, e)
		r.values = append(r.values, value{id: ids[i], expr: e, cost: 1})
	}
	r.costly = source.CTE != nil && !source.CTE.Cheap
	return r, ids
}

// Read returns a source's column, in the usual form of its kind if it is stored in another.
func Read(source *tree.Source, column types.Column) *tree.Expr {
	t := column.Type
	if t.Native == "" || !t.Restricted && t.Kind != types.JSON && t.Kind != types.Boolean && t.Kind != types.Decimal {
		return source.Column(column)
	}
	read := t.Computed()
	read.Restricted, read.Unsigned = t.Restricted, t.Unsigned
	return tree.New(tree.Read, read, source.Column(column))
}

// Fork returns a relation that starts as r and goes its own way.
func (r *Relation) Fork() *Relation {
	fork := *r
	fork.values = slices.Clip(r.values)
	q := &fork.query
	q.Joins, q.Where, q.Having = slices.Clip(q.Joins), slices.Clip(q.Where), slices.Clip(q.Having)
	return &fork
}

// Label names the operations that follow, for the CTE that they end up in.
func (r *Relation) Label(label string) { r.label = label }

// Costly reports whether the rows are better kept than worked out twice.
func (r *Relation) Costly() bool { return r.costly }

func (r *Relation) find(id tree.FieldID) (int, bool) {
	return slices.BinarySearchFunc(r.values, id, func(v value, id tree.FieldID) int { return cmp.Compare(v.id, id) })
}

func (r *Relation) value(id tree.FieldID) value {
	i, found := r.find(id)
	if !found {
		panic("rel: field " + r.all[id].name + " is not in the relation")
	}
	return r.values[i]
}

// Has reports whether the relation still carries a field.
func (r *Relation) Has(id tree.FieldID) bool { _, found := r.find(id); return found }

// resolve writes an expression over fields in terms of the open SELECT's sources.
func (r *Relation) resolve(e *tree.Expr) *tree.Expr {
	if e.Op != tree.Field {
		return e.Map(r.resolve)
	}
	v := r.value(e.Field)
	if v.exact != "" && v.expr.Op == tree.Column {
		return tree.New(v.exact, v.expr.Type, v.expr)
	}
	return v.expr
}

// reads reports whether e reads a field whose value passes test.
func (r *Relation) reads(e *tree.Expr, test func(value) bool) bool {
	return e.Contains(func(node *tree.Expr) bool { return node.Op == tree.Field && test(r.value(node.Field)) })
}

func (v value) isComputed() bool { return v.expr.Op != tree.Column && v.expr.Op != tree.Read }
func (v value) isWhole() bool    { return v.whole }
func (v value) isFragile() bool  { return v.fragile }
func (v value) isWindow() bool   { return v.expr.Contains((*tree.Expr).IsWindow) }
func (v value) isFolded() bool   { return v.isWindow() || v.expr.Contains((*tree.Expr).IsAggregate) }

func iterates(e *tree.Expr) bool {
	return e.Source != nil && e.Op != tree.Column && len(e.Children()) > 0
}

// fusible reports whether e can be written into the open SELECT, and still be read.
func (r *Relation) fusible(e *tree.Expr) bool {
	switch {
	case r.phase == closed, r.reads(e, value.isWhole):
		return false
	case !r.reads(e, func(v value) bool { return v.isComputed() && v.expr.Op != tree.Literal }):
		return true
	case e.Contains((*tree.Expr).IsWindow) && r.reads(e, value.isWindow), e.Contains(iterates) && r.reads(e, value.isFolded):
		return false
	case !r.Dialect.NestsSubqueries && e.Op != tree.Field && r.reads(e, value.isFolded) && r.cannotNest(e):
		return false
	}
	own, _ := r.Dialect.Size(e)
	fused, _ := r.Dialect.Size(r.resolve(e))
	return fused <= max(readableLength, own+own/2)
}

// Define adds a field that raises an error wherever e has a fault. A bare field is itself.
func (r *Relation) Define(name string, e *tree.Expr) tree.FieldID {
	return r.DefineLowered(name, expr.Strict(e), expr.CanFail(e))
}

// DefineLowered adds a field whose faults are dealt with. It is fragile if only a filter keeps it from failing.
func (r *Relation) DefineLowered(name string, e *tree.Expr, fragile bool) tree.FieldID {
	e = r.foldFrames(r.spellable(e, fragile), fragile)
	return r.define(name, r.liftWindows(r.rankLongOrders(r.innerWindows(e, fragile))), fragile)
}

// innerWindows returns e with each window function that is inside another computed earlier, as SQL demands.
func (r *Relation) innerWindows(e *tree.Expr, fragile bool) *tree.Expr {
	if !e.Contains((*tree.Expr).IsWindow) {
		return e
	}
	return e.Map(func(child *tree.Expr) *tree.Expr {
		if e.IsWindow() && child.Contains((*tree.Expr).IsWindow) {
			return r.Ref(r.DefineLowered("first_seen", child, fragile))
		}
		return r.innerWindows(child, fragile)
	})
}

// spellable joins in what e needs of arrays' elements. If e is fragile, that sees only the rows that filters have kept.
func (r *Relation) spellable(e *tree.Expr, fragile bool) *tree.Expr {
	if fragile && r.filtered && e.Contains(r.mustUnnest) {
		r.seal(true)
	}
	return r.joinElements(e)
}

func (r *Relation) define(name string, e *tree.Expr, fragile bool) tree.FieldID {
	if e.Op == tree.Field {
		return e.Field
	}
	if r.Fragile = r.Fragile || fragile; fragile && r.filtered && r.Dialect.ComputesEarly && r.phase != grouped {
		r.seal(true)
	} else if !r.fusible(e) {
		r.seal(false)
	}
	v := r.compute(r.Declare(name, e), e)
	v.fragile = (fragile || r.reads(e, value.isFragile)) && !v.expr.Contains((*tree.Expr).IsAggregate)
	if e.Contains((*tree.Expr).IsWindow) {
		r.phase, r.costly = windowed, true
	}
	if e.Contains(func(node *tree.Expr) bool { return node.Op == tree.Native }) {
		for _, other := range r.values {
			r.Derive(v.id, other.id)
		}
	}
	r.values, r.name = append(r.values, v), r.label
	return v.id
}

func (r *Relation) compute(id tree.FieldID, e *tree.Expr) value {
	v := value{id: id, expr: r.resolve(e)}
	if r.Dialect.SortKey != nil && (e.Op == tree.Exact || e.Op == tree.Sorted) {
		v.exact = e.Op
	}
	e.Walk(func(node *tree.Expr) {
		if v.cost++; node.Op == tree.Field {
			v.cost += r.value(node.Field).cost
		}
		switch node.Op {
		case tree.Native, tree.Call, tree.StringAgg, tree.JSONAgg, tree.ArrayMap, tree.ArrayAny, tree.ArrayPick:
			v.whole, r.costly = true, true
		case tree.Parses, tree.Misread:
			v.cost, r.costly = v.cost+mergeableCost/4, true
		}
	})
	// Spellings repeat their arguments, so the text can be far longer than the tree.
	if repeats := r.repeats(e); repeats > 1 {
		v.cost = min(v.cost*repeats, 2*mergeableCost)
	}
	return v
}

// repeats estimates how many times over the spelling of e holds the fields that it reads.
func (r *Relation) repeats(e *tree.Expr) int {
	reads := Reads(e)
	if !slices.ContainsFunc(reads, func(id tree.FieldID) bool { return r.value(id).cost > 1 }) {
		return 1
	}
	var longer func(*tree.Expr) *tree.Expr
	longer = func(node *tree.Expr) *tree.Expr {
		if node.Op == tree.Field {
			return node.WithText(node.Text + "_")
		}
		return node.Map(longer)
	}
	before, _ := r.Dialect.Size(e)
	after, _ := r.Dialect.Size(longer(e))
	return (after - before) / len(reads)
}

// Filter keeps the rows that meet a condition. A part of it that can fail sees only the rows that the others keep.
func (r *Relation) Filter(condition *tree.Expr) {
	conjuncts := tree.Conjuncts(condition)
	for _, failing := range []bool{false, true} {
		for _, conjunct := range conjuncts {
			if expr.CanFail(conjunct) == failing {
				r.FilterLowered(expr.Strict(conjunct), failing)
			}
		}
	}
}

// FilterLowered keeps the rows that meet a condition whose faults are dealt with.
func (r *Relation) FilterLowered(condition *tree.Expr, fragile bool) {
	if condition = r.spellable(condition, fragile); condition.Contains((*tree.Expr).IsWindow) {
		condition = r.Ref(r.DefineLowered("wanted", condition, fragile))
	}
	r.Fragile, r.unframed = r.Fragile || fragile, nil
	onAggregates := r.phase == grouped && !r.reads(condition, func(v value) bool { return !v.isFolded() }) && r.reads(condition, value.isFolded)
	switch {
	case onAggregates && r.fusible(condition) && (!fragile || r.query.Having == nil):
		r.query.Having = append(r.query.Having, r.resolve(condition))
		return
	case r.filtered && (fragile || r.reads(condition, value.isFragile)):
		r.seal(true)
	case r.phase != plain || !r.fusible(condition):
		r.seal(false)
	}
	r.query.Where, r.filtered, r.name = append(r.query.Where, r.resolve(condition)), true, r.label
	r.costly = r.costly || condition.Contains(func(e *tree.Expr) bool { return e.IsOpaque() || e.Op == tree.Parses || iterates(e) })
}

// IsBare reports whether the open SELECT does nothing but read one source.
func (r *Relation) IsBare() bool {
	return r.phase == plain && r.query.Joins == nil && r.query.Where == nil && !slices.ContainsFunc(r.values, value.isComputed)
}

// Seal ends the open SELECT, so that relations forked from here share its work.
func (r *Relation) Seal() { r.seal(false) }

func (r *Relation) seal(fence bool) {
	fence = fence || r.filtered && slices.ContainsFunc(r.values, value.isFragile) ||
		slices.ContainsFunc(r.values, func(v value) bool { return v.cost > mergeableCost })
	if r.IsBare() && !fence {
		return
	}
	query := r.query
	if query.Items = r.items(); query.Limit == nil {
		query.OrderBy = nil // it would mean nothing in a CTE, and not every engine allows it
	}
	source := &tree.Source{Alias: r.alias, CTE: &tree.CTE{Name: r.name, Query: &query, Fence: fence, Cheap: !r.costly}}
	values := make([]value, len(r.values))
	for i, v := range r.values {
		column := types.Column{Name: query.Items[i].Name, Type: v.expr.Type, NotNull: v.expr.NotNull}
		if values[i] = (value{id: v.id, expr: source.Column(column), cost: 1, exact: v.exact}); !fence {
			values[i].cost, values[i].fragile = v.cost, v.fragile
		}
	}
	r.query, r.values, r.phase, r.filtered = tree.Query{From: source}, values, plain, r.filtered && !fence
}

// items names every value. Of those with one name, the newest keeps it.
func (r *Relation) items() []tree.Item {
	if len(r.values) == 0 {
		return []tree.Item{{Name: "one", Expr: tree.Int(1)}}
	}
	items := make([]tree.Item, len(r.values))
	taken := Names{}
	for i, v := range slices.Backward(r.values) {
		wish := cmp.Or(r.all[v.id].name, "condition")
		if v.expr.Op == tree.Column && v.expr.Source.Alias != "" && taken.Has(wish) {
			wish = v.expr.Source.Alias + "_" + wish
		}
		items[i] = tree.Item{Name: taken.Claim(wish, "_"), Expr: v.expr}
	}
	return items
}

// Query returns the SELECT of some expressions over the relation's fields.
func (r *Relation) Query(items ...tree.Item) *tree.Query {
	if slices.ContainsFunc(items, func(item tree.Item) bool { return item.Expr.Contains(r.mustUnnest) }) {
		r, items = r.Fork(), slices.Clone(items)
		for i := range items {
			items[i].Expr = r.joinElements(items[i].Expr)
		}
	}
	if !r.selects(items) {
		r = r.Fork()
		r.seal(false)
	}
	query := r.query
	query.Items = make([]tree.Item, len(items))
	for i, item := range items {
		query.Items[i] = tree.Item{Name: item.Name, Expr: r.resolve(item.Expr)}
	}
	return &query
}

// selects reports whether the open SELECT gives the right rows with these items as its list.
func (r *Relation) selects(items []tree.Item) bool {
	listed := map[tree.FieldID]bool{}
	folds := false
	for _, item := range items {
		e := item.Expr
		for e.Op == tree.Declare || e.Op == tree.Store {
			e = e.Args[0]
		}
		if e.Op == tree.Field {
			listed[e.Field], folds = true, folds || r.value(e.Field).isFolded()
		} else if len(Reads(e)) > 0 && !r.fusible(e) {
			return false
		}
	}
	if r.query.Distinct {
		return len(listed) == len(r.values)
	}
	return folds || r.query.GroupBy != nil || !slices.ContainsFunc(r.values, func(v value) bool { return v.expr.Contains((*tree.Expr).IsAggregate) })
}

// Fence ends the open SELECT so that the engine computes its values once, however often they are used.
func (r *Relation) Fence() { r.seal(true) }

// FenceFilters keeps an engine from trying what follows on the rows that have been dropped so far.
func (r *Relation) FenceFilters() {
	if r.filtered {
		r.seal(true)
	}
}

// Assume records what is known of a scanned field beyond its column's definition: that it has no NULLs,
// or that it holds JSON of some elements.
func (r *Relation) Assume(id tree.FieldID, notNull bool, t types.Type) {
	i, _ := r.find(id)
	e := r.values[i].expr.WithNotNull(notNull || r.all[id].notNull)
	if t.Kind == types.JSON {
		e.Type.Kind, e.Type.Element = types.JSON, t.Element
	}
	r.values[i].expr, r.all[id].notNull, r.all[id].typ = e, e.NotNull, e.Type
}
