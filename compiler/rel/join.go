package rel

import (
	"cmp"
	"slices"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// As gives the relation the user's alias. With bare set it becomes a single source, whose columns native SQL can name.
func (r *Relation) As(alias string, bare bool) {
	r.alias = alias
	if bare || r.query.Joins != nil {
		r.seal(false)
	}
	if r.query.From != nil && r.query.From.Alias == "" {
		r.query.From.Alias = alias
	}
}

// Named makes the relation one source under a name, whatever it was before.
func (r *Relation) Named(name string) {
	r.name, r.alias = name, name
	r.seal(false)
	renamed := *r.query.From
	renamed.Alias = name
	r.query.From, r.values = &renamed, slices.Clone(r.values)
	var repoint func(*tree.Expr) *tree.Expr
	repoint = func(e *tree.Expr) *tree.Expr {
		if e.Op == tree.Column {
			return renamed.Column(types.Column{Name: e.Text, Type: e.Type, NotNull: e.NotNull})
		}
		return e.Map(repoint)
	}
	for i, v := range r.values {
		r.values[i].expr = repoint(v.expr)
	}
}

// prepare makes the open SELECT fit to be one side of a join. An optional side's rows may be missing from the result.
func (r *Relation) prepare(optional, failing bool) {
	switch {
	case r.filtered && (failing || slices.ContainsFunc(r.values, value.isFragile)):
		r.seal(true)
	case r.phase != plain, optional && slices.ContainsFunc(r.values, value.isComputed), slices.ContainsFunc(r.values, value.isWhole):
		r.seal(false)
	case slices.ContainsFunc(r.query.Joins, func(join tree.Join) bool { return join.Source.Elements != nil }):
		r.seal(false) // not every engine lets a join follow one of elements
	}
}

// absorb takes in another relation's fields, and returns a condition over both in terms of their sources.
func (r *Relation) absorb(other *Relation, on *tree.Expr) *tree.Expr {
	r.values = slices.SortedFunc(slices.Values(slices.Concat(r.values, other.values)), func(a, b value) int { return cmp.Compare(a.id, b.id) })
	r.filtered, r.costly, r.alias, r.name, r.unframed = true, r.costly || other.costly, "", r.label, nil
	if on == nil {
		return nil
	}
	return r.resolve(expr.Strict(on))
}

// Join adds the fields of another relation, which it uses up. A cross join has no condition.
func (r *Relation) Join(kind tree.JoinKind, right *Relation, on *tree.Expr) {
	on = joinElementsOf(r, right, on)
	// Engines that have FULL JOIN may still need an equality to run it.
	if kind == tree.FullJoin && (!r.Dialect.FullJoin || equalities(r, right, on, tree.Equal, tree.SameKey) == nil) {
		r.emulateFullJoin(right, on)
		return
	}
	failing := on != nil && expr.CanFail(on)
	leftOptional, rightOptional := kind == tree.RightJoin || kind == tree.FullJoin, kind == tree.LeftJoin || kind == tree.FullJoin
	r.prepare(leftOptional, failing)
	right.prepare(true, failing)
	if leftOptional && r.query.Where != nil {
		r.seal(false)
	}
	if right.query.Joins != nil || leftOptional {
		right.seal(false)
	}
	r.keys = joinKeys(kind, r, right, on)
	if leftOptional {
		r.allowNulls()
	}
	if rightOptional {
		right.allowNulls()
	}
	on = r.absorb(right, on)
	if kind == tree.LeftJoin {
		on = tree.AllOf(append([]*tree.Expr{on}, right.query.Where...)...)
	} else {
		r.query.Where = append(r.query.Where, right.query.Where...)
	}
	r.query.Joins = append(r.query.Joins, tree.Join{Kind: kind, Source: right.query.From, On: on})
}

func (r *Relation) allowNulls() {
	r.values = slices.Clone(r.values)
	for i, v := range r.values {
		r.all[v.id].notNull, r.values[i].expr = false, v.expr.WithNotNull(false)
	}
}

// Match keeps the rows that have a match in another relation or, with wanted false, those that have none.
func (r *Relation) Match(wanted bool, other *Relation, on *tree.Expr) {
	on = joinElementsOf(r, other, on)
	failing := expr.CanFail(on)
	r.prepare(false, failing)
	if other.prepare(false, failing); other.query.Joins != nil {
		other.seal(false)
	}
	own := r.values
	exists := tree.ExistsIn(other.query.From, append(tree.Conjuncts(r.absorb(other, on)), other.query.Where...)...)
	if !wanted {
		exists = tree.Negated(exists)
	}
	r.values, r.query.Where = own, append(r.query.Where, exists)
}

// emulateFullJoin is the left join, and then the right rows that matched nothing.
func (r *Relation) emulateFullJoin(right *Relation, on *tree.Expr) {
	r.seal(false)
	right.seal(false)
	unmatched := right.Fork()
	unmatched.Match(false, r.Fork(), on)
	r.allowNulls()
	r.Join(tree.LeftJoin, right, on)

	first := r.query
	first.Items = r.items()
	second := unmatched.query
	ids := make([]tree.FieldID, len(r.values))
	for i, v := range r.values {
		item := tree.Item{Name: first.Items[i].Name, Expr: tree.Null(v.expr.Type)}
		if ids[i] = v.id; unmatched.Has(v.id) {
			item.Expr = unmatched.value(v.id).expr
		}
		second.Items = append(second.Items, item)
	}
	r.readUnion([]*tree.Query{&first, &second}, ids)
}

// Unnest makes a row for each element of a JSON array, and one row of NULLs for an empty or NULL array.
func (r *Relation) Unnest(array *tree.Expr) (element, ordinal tree.FieldID) {
	return r.unnest(array, tree.Explode, tree.JSONType)
}

// UnnestText is Unnest with the text of each element, which some engines give without making JSON of it first.
func (r *Relation) UnnestText(array *tree.Expr) (text, ordinal tree.FieldID) {
	if r.Dialect.Has(tree.ExplodeText) {
		return r.unnest(array, tree.ExplodeText, tree.TextType)
	}
	element, ordinal := r.Unnest(array)
	return r.Define("text", expr.ToText(r.Ref(element))), ordinal
}

func (r *Relation) unnest(array *tree.Expr, explode tree.Op, t types.Type) (element, ordinal tree.FieldID) {
	array = r.Ref(r.Define("elements", array))
	if r.phase != plain || r.reads(array, value.isComputed) {
		r.seal(false)
	}
	source := expr.Elements(r.resolve(array))
	made := []*tree.Expr{source.Element(), source.Ordinal()}
	if r.Dialect.Has(explode) {
		made = []*tree.Expr{tree.Nullable(explode, t, source.Elements), tree.Nullable(tree.ExplodeOrdinal, tree.IntegerType, source.Elements)}
		r.phase = closed
	} else {
		r.query.Joins = append(r.query.Joins, tree.Join{Kind: tree.LeftJoin, Source: source})
	}
	element, ordinal = r.Declare("element", made[0]), r.Declare("ordinal", made[1])
	r.Derive(element, array.Field)
	r.values = append(r.values, value{id: element, expr: made[0], cost: 1}, value{id: ordinal, expr: made[1], cost: 1})
	r.costly, r.name, r.keys.unique, r.unframed = true, r.label, nil, nil
	if r.phase == closed {
		r.seal(false)
	}
	return element, ordinal
}
