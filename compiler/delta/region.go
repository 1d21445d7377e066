package delta

import (
	"slices"

	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// region is a work table of distinct values, and the field that each of its columns is about.
type region struct {
	stored
	fields []tree.FieldID
	// joins is true for the values of a join's keys, among which NULL finds no row.
	joins bool
	// covered is the window whose cover has just the region's rows, or nil.
	covered *rel.Node
}

// part is a region that is not stored yet, and may repeat values.
type part struct {
	rows   *rel.Relation
	values map[tree.FieldID]*tree.Expr
}

func partOf(rows *rel.Node, fields []tree.FieldID) part {
	p := part{rel.From(rows), map[tree.FieldID]*tree.Expr{}}
	for _, id := range fields {
		p.values[id] = rows.Ref(id)
	}
	return p
}

func (p part) fields() []tree.FieldID {
	var ids []tree.FieldID
	for id := range p.values {
		ids = append(ids, id)
	}
	slices.Sort(ids)
	return ids
}

// renamed returns the part as it bears on other fields. Each pair is another field, and the part's own that it equals.
func (p part) renamed(pairs [][2]tree.FieldID) part {
	other := part{p.rows, map[tree.FieldID]*tree.Expr{}}
	for _, pair := range pairs {
		if value := p.values[pair[1]]; value != nil {
			other.values[pair[0]] = value
		}
	}
	return other
}

// storeRegion stores the values that some parts have for some fields.
func (w *workspace) storeRegion(purpose string, fields []tree.FieldID, parts ...part) region {
	if same, found := w.storedAlready(fields, parts); found {
		return region{stored: same, fields: fields}
	}
	selections := make([]selection, len(parts))
	for i, p := range parts {
		selections[i].rows = p.rows
		for _, id := range fields {
			selections[i].values = append(selections[i].values, p.values[id])
		}
	}
	rows, ids := union("touched", selections...).defined()
	rows.Distinct(rel.SetOf(ids...).IDs()...)
	k := region{stored: w.storeToJoin(purpose, "keys", selection{rows, rows.Refs(ids...)}), fields: fields}
	w.regions = append(w.regions, k.stored)
	return k
}

// storedAlready finds the region that is all there is to some parts, and returns it with its columns in the order of some fields.
// An engine that can name a temporary table only once in a query needs the copy.
func (w *workspace) storedAlready(fields []tree.FieldID, parts []part) (same stored, found bool) {
	scan, scans := parts[0].rows.Op().(rel.Scan)
	at := slices.IndexFunc(w.regions, func(other stored) bool { return other.table == scan.Table })
	if len(parts) > 1 || !scans || at < 0 || w.Dialect.ReadsTemporaryOnce {
		return same, false
	}
	same = w.regions[at]
	var positions []int
	for _, id := range fields {
		value := parts[0].values[id]
		position := slices.Index(scan.Fields, value.Field)
		if value.Op != tree.Field || position < 0 || slices.Contains(positions, position) {
			return same, false
		}
		positions = append(positions, position)
	}
	found, same.columns = len(positions) == len(same.columns), load.Pick(scan.Columns, positions)
	return same, found
}

// storeRegions stores one region for each set of fields that some parts have.
func (w *workspace) storeRegions(purpose string, parts []part) []region {
	var regions []region
	for len(parts) > 0 {
		fields := parts[0].fields()
		other := func(p part) bool { return !slices.Equal(p.fields(), fields) }
		regions = append(regions, w.storeRegion(purpose, fields, slices.DeleteFunc(slices.Clone(parts), other)...))
		parts = slices.DeleteFunc(slices.Clone(parts), func(p part) bool { return !other(p) })
	}
	return regions
}

func (w *workspace) partOfRegion(k region) part {
	rows := w.scan(k.stored)
	p := part{rows.Relation, map[tree.FieldID]*tree.Expr{}}
	for i, id := range k.fields {
		p.values[id] = rows.Ref(rows.Columns[i].ID)
	}
	return p
}

// narrowed returns a region with only some of its fields, in a table of its own. It is false if none is left.
func (w *workspace) narrowed(k region, within rel.FieldSet) (region, bool) {
	fields := slices.DeleteFunc(slices.Clone(k.fields), func(id tree.FieldID) bool { return !within.Has(id) })
	if len(fields) == 0 {
		return region{}, false
	}
	smaller := w.storeRegion("find the keys to look up", fields, w.partOfRegion(k))
	smaller.joins = k.joins
	return smaller, true
}

// as returns the region as it bears on other fields, one for each of its own.
func (k region) as(fields []tree.FieldID) region {
	k.fields = fields
	return k
}

// matches returns the conditions under which a row is in the region: one or, where NULLs would keep the engine from using an index,
// a second for the rows with a NULL.
func (w *workspace) matches(k region, rows, keys []*tree.Expr) []*tree.Expr {
	var equal, same, nulls, nullKeys []*tree.Expr
	d, slow := w.Dialect, false
	for i := range rows {
		equal = append(equal, tree.Test(tree.Equal, rows[i], keys[i]))
		if k.joins || rows[i].NotNull || keys[i].NotNull {
			same = append(same, equal[i])
			continue
		}
		same = append(same, tree.Test(tree.SameKey, rows[i], keys[i]))
		slow = slow || slices.Contains(d.SlowNullKeys, rows[i].Type.Kind)
		nulls, nullKeys = append(nulls, tree.Test(tree.IsNull, rows[i])), append(nullKeys, tree.Test(tree.IsNull, keys[i]))
	}
	switch {
	case nulls == nil || d.SeeksNullKeys && !slow:
		return []*tree.Expr{tree.AllOf(same...)}
	case !slow:
		same = append(same, tree.AnyOf(nulls...))
	}
	return []*tree.Expr{tree.AllOf(equal...), tree.AllOf(append(same, tree.AnyOf(nullKeys...))...)}
}

// match returns a node's rows that are in a region, by a join above it.
func (w *workspace) match(n *rel.Node, k region) *rel.Node {
	keys := w.ScanTable(k.table, "wanted", k.columns)
	keys.AddKey(rel.IDs(keys.Columns)...)
	var branches []*rel.Node
	for i, on := range w.matches(k, n.Refs(k.fields...), keys.Refs(rel.IDs(keys.Columns)...)) {
		rows := rel.From(n)
		if i > 0 { // this spares the search for NULLs, which may be a scan, when none is wanted
			nullKeys, hasNull := w.nullKeys(k)
			rows.Match(true, nullKeys, hasNull)
		}
		rows.Join(tree.InnerJoin, keys.Relation, on)
		branches = append(branches, rows.Node)
	}
	if len(branches) == 1 {
		return branches[0]
	}
	var both rel.Union
	for _, id := range n.Outputs().IDs() {
		both.Columns = append(both.Columns, rel.UnionColumn{Field: id, Type: n.Ref(id).Type, Values: n.Refs(id, id)})
	}
	return n.With(both, branches...)
}

// nullKeys returns a region's rows, and the condition for those with a NULL.
func (w *workspace) nullKeys(k region) (*rel.Relation, *tree.Expr) {
	keys := w.scan(k.stored)
	isNull := func(key *tree.Expr) *tree.Expr { return tree.Test(tree.IsNull, key) }
	return keys.Relation, tree.AnyOf(tree.MapAll(keys.Refs(rel.IDs(keys.Columns)...), isNull)...)
}

// remove appends the statements that delete a table's rows in a region, whose fields stand for some of its columns.
func (w *workspace) remove(purpose string, from stored, positions []int, k region, into ...plan.Slot) {
	w.merge(purpose, from, positions, k, func([]*tree.Expr) tree.Merge { return tree.Merge{Delete: &tree.MergeAction{When: tree.Bool(true)}} }, into...)
}

// merge appends the statements that change a table's rows in a region, whose first columns stand for some of the table's.
// Actions is given all the region's columns.
func (w *workspace) merge(purpose string, to stored, positions []int, k region, actions func([]*tree.Expr) tree.Merge, into ...plan.Slot) {
	target, wanted := &tree.Source{Table: &to.table, Alias: "target"}, &tree.Source{Table: &k.table, Alias: "wanted"}
	var rows, values []*tree.Expr
	for _, column := range load.Pick(to.columns, positions) {
		rows = append(rows, rel.Read(target, column))
	}
	for _, column := range k.columns {
		values = append(values, wanted.Column(column))
	}
	merge := actions(values)
	merge.Target, merge.Changes = target, wanted
	for i, on := range w.matches(k, rows, values) {
		var onlyIf *plan.Condition
		merge.On = on
		if i > 0 {
			merge.Insert = nil // a new row matches nothing under either condition, so the first statement has added it
			onlyIf = &plan.Condition{Plus: []plan.Slot{plan.Slot("nulls in " + k.table.Name.Name)}, Meaning: "some keys have a NULL"}
			nullKeys, hasNull := w.nullKeys(k)
			nullKeys.Filter(hasNull)
			w.Read("count the keys that have a NULL", load.Count(nullKeys), onlyIf.Plus...)
		}
		statements, err := w.Dialect.Apply(merge)
		w.fail(err)
		for _, sql := range statements {
			w.Add(plan.Statement{Purpose: purpose, SQL: sql, Into: into, OnlyIf: onlyIf})
		}
	}
}

// Region is the part of a dataset's rows, and of its target's, outside which the two are known to agree.
type Region struct {
	flow *Flow
	region
	// positions are the columns whose values it holds.
	positions []int
}

// Region finds the region that holds every change of a frame's rows. It goes by some of the columns at the given positions.
// Target has the rows as they were, with the same columns. The region is nil if no change reaches the rows.
func (f *Flow) Region(rows, target *rel.Frame, positions []int) (*Region, error) {
	parts, err := f.touched(rows.Node, rel.SetOf(rel.IDs(load.Pick(rows.Columns, positions))...))
	if err != nil {
		return nil, err
	}
	if len(parts) == 0 {
		return nil, f.Err()
	}
	var all rel.FieldSet
	for _, p := range parts {
		all = all.With(p.fields()...)
	}
	found := &Region{flow: f}
	var fields, theirs []tree.FieldID
	for _, i := range positions {
		if id := rows.Columns[i].ID; all.Has(id) && !slices.Contains(fields, id) {
			found.positions, fields, theirs = append(found.positions, i), append(fields, id), append(theirs, target.Columns[i].ID)
		}
	}
	// A part with fewer fields gets the others from the rows that it covers, new and old.
	isWhole := func(p part) bool { return len(p.values) == len(fields) }
	whole := slices.DeleteFunc(slices.Clone(parts), func(p part) bool { return !isWhole(p) })
	for _, k := range f.work.storeRegions("find the keys that a change bears on", slices.DeleteFunc(parts, isWhole)) {
		var pairs [][2]tree.FieldID
		for i, id := range fields {
			pairs = append(pairs, [2]tree.FieldID{id, theirs[i]})
		}
		inTarget := make([]tree.FieldID, len(k.fields))
		for i, id := range k.fields {
			inTarget[i] = theirs[slices.Index(fields, id)]
		}
		old := f.work.storeRegion("find the stored rows that a change bears on", fields, partOf(f.restrict(target.Node, k.as(inTarget)), theirs).renamed(pairs))
		whole = append(whole, partOf(f.restrict(rows.Node, k), fields), f.work.partOfRegion(old))
	}
	found.region = f.work.storeRegion("find the rows that may have changed", fields, whole...)
	found.covered = f.coveredAt(rows.Node, fields)
	return found, f.Err()
}

// MatchedBy returns the columns that a region of rows without a declared key may go by:
// a key that the plan proves, or else all that are stored exactly.
func MatchedBy(rows *rel.Frame) []int {
	var exact []int
	for i, column := range rows.Columns {
		kind := rows.Ref(column.ID).Type.Kind
		if kind != types.Float && kind != types.Time && kind != types.Timestamp && kind != types.TimestampTZ {
			exact = append(exact, i)
		}
	}
	for _, key := range rows.Keys() {
		own := slices.DeleteFunc(slices.Clone(exact), func(i int) bool { return !slices.Contains(key, rows.Columns[i].ID) })
		if len(own) == len(key) && len(key) > 0 {
			return own
		}
	}
	return exact
}

// RegionOf returns the region of the values that a frame has for the columns at some positions.
func RegionOf(script *load.Script, keys *rel.Frame, positions []int) *Region {
	f, ids := &Flow{work: workspace{Script: script}}, rel.IDs(keys.Columns)
	return &Region{f, f.work.storeRegion("find the keys of the changes", ids, partOf(keys.Node, ids)), positions}
}

// Values returns the region's distinct values, and the positions of the columns that they are of.
func (r *Region) Values() (*rel.Frame, []int) { return r.flow.work.scan(r.stored), r.positions }

// Restrict returns those of a frame's rows that are in the region. It works out no others, as far as its operators allow.
func (r *Region) Restrict(rows *rel.Frame) *rel.Frame {
	restricted := rows.Over(r.flow.restrict(rows.Node, r.as(rel.IDs(load.Pick(rows.Columns, r.positions)))))
	r.flow.work.admit(restricted.Output(restricted.Items()...))
	return restricted
}

// Size has the region's values counted into a slot as they are stored.
func (r *Region) Size(into plan.Slot) { r.flow.work.Statements[r.filled].Into = []plan.Slot{into} }

// Empty appends the statement that leaves the region without values.
func (r *Region) Empty(purpose string) { r.flow.work.Delete(purpose, r.table, nil) }

// Delete appends the statements that remove the region's rows from a table, whose columns are those of the frames.
func (r *Region) Delete(purpose string, target *rel.Frame, into ...plan.Slot) {
	scan := target.Unwrapped().Op().(rel.Scan)
	r.flow.work.remove(purpose, stored{table: scan.Table, columns: scan.Columns}, r.positions, r.region, into...)
}
