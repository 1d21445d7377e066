package rel

import (
	"cmp"
	"slices"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Grouping collects the aggregates of one GROUP BY.
type Grouping struct {
	relation *Relation
	ids      []tree.FieldID
	folds    []*tree.Expr
}

// Grouping starts to collect aggregates over the relation.
func (r *Relation) Grouping() *Grouping { return &Grouping{relation: r} }

// Fold returns e with each aggregate in it replaced by the field that will hold it.
func (g *Grouping) Fold(name string, e *tree.Expr) *tree.Expr {
	if e.IsAggregate() {
		return g.Aggregate(name, e)
	}
	return e.Map(func(child *tree.Expr) *tree.Expr { return g.Fold(name, child) })
}

// Aggregate returns the field that will hold one aggregate call.
func (g *Grouping) Aggregate(name string, call *tree.Expr) *tree.Expr {
	i := slices.IndexFunc(g.folds, func(other *tree.Expr) bool { return tree.Same(call, other) })
	if i < 0 {
		i, g.ids, g.folds = len(g.ids), append(g.ids, g.relation.Declare(name, call)), append(g.folds, call)
	}
	return g.relation.Ref(g.ids[i])
}

// Counts returns the fields that hold counts, which are 0 for no rows where other aggregates are NULL.
func (g *Grouping) Counts() []tree.FieldID {
	var counts []tree.FieldID
	for i, call := range g.folds {
		if call.Op == tree.Count {
			counts = append(counts, g.ids[i])
		}
	}
	return counts
}

// By groups the relation, leaving it only the keys and the aggregates.
func (g *Grouping) By(keys ...tree.FieldID) {
	if len(keys) == 0 && len(g.folds) == 0 {
		g.Aggregate("count", tree.CountRows())
	}
	keys = slices.Compact(slices.Sorted(slices.Values(keys)))
	if g.relation.Dialect.MixesOrders {
		g.group(keys)
	} else {
		(&Grouping{g.relation, g.ids, g.folds}).byEachOrder(keys)
	}
}

// group makes the open SELECT one GROUP BY.
func (g *Grouping) group(keys []tree.FieldID) {
	r := g.relation
	folds := r.liftArguments(g.folds...)
	for i, call := range folds {
		if call.Op == tree.StringAgg && call.Distinct && !r.Dialect.JoinsDistinct {
			folds[i] = r.withoutDistinct(call, keys)
		}
	}
	awkward := func(id tree.FieldID) bool { // a constant in GROUP BY would be read as a position
		v := r.value(id)
		return v.whole || r.cannotNest(r.Ref(id)) ||
			!v.expr.Contains(func(e *tree.Expr) bool { return e.Op == tree.Column || e.Op == tree.Element })
	}
	fragile := slices.ContainsFunc(keys, func(id tree.FieldID) bool { return r.value(id).fragile })
	if r.phase != plain || fragile && r.filtered || slices.ContainsFunc(keys, awkward) ||
		slices.ContainsFunc(folds, func(e *tree.Expr) bool { return !r.fusible(e) }) {
		r.seal(false)
	}
	var values []value
	for _, id := range keys {
		v := r.value(id)
		v.expr = r.resolve(r.Ref(id))
		v.whole, v.fragile = v.isComputed(), false // not every engine finds a grouped expression inside a larger one
		values, r.query.GroupBy = append(values, v), append(r.query.GroupBy, v.expr)
	}
	for i, call := range folds {
		v := r.compute(g.ids[i], expr.Strict(call))
		v.cost = 1
		values = append(values, v)
	}
	slices.SortFunc(values, func(a, b value) int { return cmp.Compare(a.id, b.id) })
	r.values, r.phase, r.costly, r.name, r.keys, r.unframed = values, grouped, true, r.label, keysOf(keys), nil
}

func keysOf(key []tree.FieldID) keys { return keys{unique: [][]tree.FieldID{key}} }

// Distinct leaves one row for each combination of the fields, and no other field.
func (r *Relation) Distinct(ids ...tree.FieldID) {
	if slices.ContainsFunc(ids, func(id tree.FieldID) bool { return r.value(id).exact != "" }) {
		r.Grouping().By(ids...) // only GROUP BY can take the key that tells such text apart
		return
	}
	if r.phase == closed {
		r.seal(false)
	}
	r.keepOnly(ids...)
	r.query.Distinct, r.phase, r.costly, r.name, r.keys, r.unframed = true, closed, true, r.label, keysOf(ids), nil
}

// Sort orders the rows and, if there is a limit, keeps that many after the first offset.
// An order without a limit holds only if nothing follows but Query.
func (r *Relation) Sort(order []tree.Order, limit *int64, offset int64) {
	order = tree.MapOrder(order, func(key *tree.Expr) *tree.Expr { return r.joinElements(key) })
	bare := func(key tree.Order) bool { return key.Expr.Op == tree.Field && !r.value(key.Expr.Field).whole }
	awkward := func(key tree.Order) bool {
		return r.reads(key.Expr, func(v value) bool { return v.expr.Op == tree.Literal }) ||
			!bare(key) && (!r.fusible(key.Expr) || r.reads(key.Expr, value.isWindow))
	}
	if r.phase == closed || slices.ContainsFunc(order, awkward) {
		r.seal(false)
	}
	r.query.OrderBy, r.unframed = nil, nil
	for _, key := range tree.MapOrder(order, func(key *tree.Expr) *tree.Expr { return r.resolve(expr.Strict(key)) }) {
		// A repeated key decides nothing, and not every engine allows one.
		if !slices.ContainsFunc(r.query.OrderBy, func(earlier tree.Order) bool { return tree.Same(earlier.Expr, key.Expr) }) {
			r.query.OrderBy = append(r.query.OrderBy, key)
		}
	}
	r.query.Limit, r.query.Offset, r.phase, r.costly, r.name = limit, offset, closed, true, r.label
}

// Branch is one part of a union: a relation, and its value for each of the union's fields.
type Branch struct {
	Relation *Relation
	Values   []*tree.Expr
}

// Union returns all the rows of the branches, and its fields in order. Each has a type that holds every branch's values.
func (f *Fields) Union(label string, names []string, branches ...Branch) (*Relation, []tree.FieldID) {
	union := &Relation{Fields: f, name: label, label: label}
	ids := make([]tree.FieldID, len(names))
	items := make([][]tree.Item, len(branches))
	taken := Names{}
	for i, name := range names {
		merged := &tree.Expr{Op: tree.Coalesce, NotNull: true}
		for _, branch := range branches {
			e := branch.Values[i]
			merged.Type, merged.NotNull, merged.Args = types.Widest(merged.Type, e.Type), merged.NotNull && e.NotNull, append(merged.Args, e)
		}
		ids[i] = f.Declare(name, merged)
		name = taken.Claim(name, "_")
		for j, branch := range branches {
			items[j] = append(items[j], tree.Item{Name: name, Expr: expr.Widen(branch.Values[i], merged.Type)})
		}
	}
	queries := make([]*tree.Query, len(branches))
	for j, branch := range branches {
		r := branch.Relation.Fork()
		// A union's columns are pruned by position, which would change what DISTINCT or a lone aggregate means.
		if r.phase == closed || r.phase != plain && r.query.GroupBy == nil || r.filtered && slices.ContainsFunc(r.values, value.isFragile) {
			r.seal(false)
		}
		queries[j], union.filtered, union.costly = r.Query(items[j]...), union.filtered || r.filtered, union.costly || r.costly
	}
	union.readUnion(queries, ids)
	return union, ids
}

// readUnion makes the relation read the union of queries, whose items are the given fields.
func (r *Relation) readUnion(queries []*tree.Query, ids []tree.FieldID) {
	source := &tree.Source{CTE: &tree.CTE{Name: r.label, Query: &tree.Query{Union: queries}, Cheap: !r.costly}}
	r.query, r.phase, r.keys, r.values = tree.Query{From: source}, plain, keys{}, make([]value, len(ids))
	for i, id := range ids {
		column := &tree.Expr{Op: tree.Column, Source: source, Text: queries[0].Items[i].Name, Type: r.all[id].typ, NotNull: r.all[id].notNull}
		r.values[i] = value{id: id, expr: column, cost: 1}
	}
}

// IsSorted reports whether the open SELECT has an order.
func (r *Relation) IsSorted() bool { return r.query.OrderBy != nil }
