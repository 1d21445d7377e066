package delta

import (
	"fmt"
	"slices"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Working out a large group again costs too much. A summary is a lasting table with a row for each group, to which signed rows
// are added. The plan then reads that table in the aggregate's place.

// Summaries keeps the lasting tables of a dataset's aggregates.
type Summaries interface {
	// Current reports whether the table for a role has the rows that the last run left.
	Current(role string) bool
	// Table returns the table for a role. Unless it is current, it appends the statements that make it anew from some rows,
	// with an index on the columns at some positions.
	Table(role string, rows *tree.Query, indexed []int) (tree.Table, []types.Column)
}

// measureKind is what a summary keeps of a value.
type measureKind string

const (
	counted measureKind = "count"
	summed  measureKind = "sum"
	least   measureKind = "min"
	most    measureKind = "max"
)

// measure is one column of a summary.
type measure struct {
	kind measureKind
	// value is nil for the count of the rows.
	value    *tree.Expr
	distinct bool
	// spelling marks the least or greatest way in which a group's rows write a text key that ignores case or accents.
	spelling bool
	// sum is the type of a sum.
	sum types.Type
}

// summary is the work on one aggregate.
type summary struct {
	flow     *Flow
	tables   Summaries
	role     string
	node     *rel.Node
	keys     []tree.FieldID
	calls    []rel.Definition
	measures []measure
}

// Summarize returns a plan in which each aggregate that is worth it, and whose input has signed rows, is read from a summary.
// So is each limit, from its first rows. GroupSize is a guess at how many rows are read for each that the plan gives.
// The flow then knows the summaries' changes. It also returns how many there are.
func (f *Flow) Summarize(root *rel.Node, tables Summaries, groupSize int64) (*rel.Node, int) {
	const worthLeaders = 64
	count, position, limits := 0, 0, 0
	summarized := rel.Transform([]*rel.Node{root}, func(old, n *rel.Node) *rel.Node {
		if n != old {
			f.needed[n] = f.needed[old]
			return n
		}
		if l := f.leadersOf(n); l != nil {
			limits++
			role := fmt.Sprint("first_", limits)
			if !tables.Current(role) && (!f.isChanged(n) || groupSize < worthLeaders) {
				return n
			}
			count++
			replaced := l.maintain(tables, role)
			f.needed[replaced] = f.needed[old]
			return replaced
		}
		s := f.summaryOf(n)
		if s == nil {
			return n
		}
		position++
		s.tables, s.role = tables, fmt.Sprint("groups_", position)
		if !f.canSign(n.Input()) || s.isPartial() || !tables.Current(s.role) && (!f.isChanged(n) || !s.worthIt(groupSize)) {
			return n
		}
		count++
		replaced := s.maintain()
		f.needed[replaced] = f.needed[old]
		return replaced
	})
	return summarized[0], count
}

// worthIt weighs the summary's upkeep against working out each changed group again. Extremes need that now and then anyway.
func (s *summary) worthIt(groupSize int64) bool {
	if slices.ContainsFunc(s.measures, func(m measure) bool { return m.isExtreme() && !m.spelling || m.distinct }) {
		return groupSize >= 64
	}
	return groupSize >= 16 || len(s.keys) == 0
}

// summaryOf is nil unless a node groups rows, and only counts them, adds exact numbers or takes extremes.
func (f *Flow) summaryOf(n *rel.Node) *summary {
	s := &summary{flow: f, node: n, measures: []measure{{kind: counted}}}
	switch op := n.Op().(type) {
	case rel.Aggregate:
		s.keys = op.Keys
		s.calls = slices.DeleteFunc(slices.Clone(op.Calls), func(call rel.Definition) bool { return !f.needed[n].Has(call.Field) })
	case rel.Distinct:
		s.keys = rel.SetOf(op.Keys...).IDs()
	default:
		return nil
	}
	for _, key := range n.Input().Refs(s.keys...) {
		if !f.matchable(key) {
			return nil
		}
		if key.Type.Kind == types.Text && f.work.Dialect.Stored(key.Type).Collation != "" {
			s.measures = append(s.measures, measure{kind: least, value: key, spelling: true}, measure{kind: most, value: key, spelling: true})
		}
	}
	for _, call := range s.calls {
		if s.columnsFor(call.Expr) == nil {
			return nil
		}
	}
	return s
}

// columnsFor returns the positions of the measures that give a call's result, adding those that are missing. It is nil if none can.
func (s *summary) columnsFor(call *tree.Expr) []int {
	if len(call.Args) == 0 {
		return []int{0}
	}
	value := call.Args[0]
	if value.Op == tree.Sorted && call.Op != tree.Count {
		value = value.Args[0]
	}
	kind := value.Type.Kind
	if !s.flow.storable(value) || expr.CanFail(value) && slices.ContainsFunc(rel.Nodes(s.node), isJoin) || call.Distinct && !s.flow.matchable(value) {
		return nil
	}
	column := func(m measure) int {
		i := slices.IndexFunc(s.measures, func(other measure) bool {
			return other.value != nil && !other.spelling && other.kind == m.kind && other.distinct == m.distinct && other.sum == m.sum && tree.Same(other.value, m.value)
		})
		if i < 0 {
			i, s.measures = len(s.measures), append(s.measures, m)
		}
		return i
	}
	count := measure{kind: counted, value: value, distinct: call.Distinct}
	switch {
	case call.Op == tree.Count:
		return []int{column(count)}
	case call.Op == tree.Sum && (kind == types.Integer || kind == types.Decimal):
		return []int{column(measure{kind: summed, value: value, distinct: call.Distinct, sum: call.Type}), column(count)}
	case (call.Op == tree.Min || call.Op == tree.Max) && (kind.IsNumber() || kind.IsMoment() || kind == types.Text):
		return []int{column(measure{kind: measureKind(call.Op), value: value})}
	}
	return nil
}

// fold returns a measure of the rows that a grouping holds.
func (m measure) fold(grouping *rel.Grouping) *tree.Expr {
	call := expr.Fold{Distinct: m.distinct}.Apply(string(m.kind), m.value)
	if m.kind == summed {
		call.Type = m.sum
	}
	return grouping.Fold(string(m.kind), call)
}

// measured returns the keys and the measures of each group of some of the input's rows.
func (s *summary) measured(input *rel.Node) selection {
	rows := rel.From(input)
	grouping := rows.Grouping()
	var measures []*tree.Expr
	for _, m := range s.measures {
		measures = append(measures, m.fold(grouping))
	}
	grouping.By(s.keys...)
	return selection{rows, append(rows.Refs(s.keys...), measures...)}
}

func (w *workspace) lasting(tables Summaries, role string, rows selection, indexed []int) stored {
	table, columns := tables.Table(role, w.query(rows.output(namesOf(rows.values))), indexed)
	return stored{table: table, columns: columns}
}

// distinctValues returns the values of which some measure counts each only once.
func (s *summary) distinctValues() (values []*tree.Expr) {
	for _, m := range s.measures {
		if m.distinct && !slices.ContainsFunc(values, func(value *tree.Expr) bool { return tree.Same(value, m.value) }) {
			values = append(values, m.value)
		}
	}
	return values
}

func (s *summary) tallyRole(position int) string { return fmt.Sprint(s.role, "_counts_", position+1) }

// isPartial reports whether only some of the summary's tables are current. Changes would then be added to a new one that has them already.
func (s *summary) isPartial() bool {
	for i := range s.distinctValues() {
		if s.tables.Current(s.tallyRole(i)) != s.tables.Current(s.role) {
			return true
		}
	}
	return false
}

// maintain appends the statements that bring the summary up to date, and returns the node that reads it.
func (s *summary) maintain() *rel.Node {
	f, input := s.flow, s.node.Input()
	current := s.tables.Current(s.role)
	groups := f.work.lasting(s.tables, s.role, s.measured(input), firstPositions(len(s.keys)))
	var tallies []stored
	for i, value := range s.distinctValues() {
		tallies = append(tallies, f.work.lasting(s.tables, s.tallyRole(i), s.counted(value), firstPositions(len(s.keys)+1)))
	}
	scan, result := s.read(groups)
	switch {
	case !f.isChanged(input):
	case current:
		f.changes[scan] = s.addChanges(scan, groups, tallies)
	default: // the new table has the changes in it
		f.changes[scan] = s.changeOf(scan, s.touchedGroups(f.signed(input).Rows, s.keys))
	}
	return result
}

// touchedGroups is zero for a total without groups.
func (s *summary) touchedGroups(changes *rel.Node, keys []tree.FieldID) region {
	if len(keys) == 0 {
		return region{}
	}
	return s.flow.work.storeRegion("find the groups that have changed", keys, partOf(changes, keys))
}

func (s *summary) changeOf(scan *rel.Node, touched region) Change {
	if len(s.keys) == 0 {
		return Change{Rows: scan.With(rel.Keep{}, scan)}
	}
	return Change{Rows: scan.With(rel.Scan{Table: touched.table, Columns: touched.columns, Fields: s.keys})}
}

// read returns the scan of the summary, and the node above it that has the aggregate's fields.
func (s *summary) read(groups stored) (scan, result *rel.Node) {
	fields := slices.Clone(s.keys)
	for _, column := range groups.columns[len(s.keys):] {
		fields = append(fields, rel.From(s.node).Declare(column.Name, column.Type))
	}
	rows := rel.From(s.node.With(rel.Scan{Table: groups.table, Columns: groups.columns, Fields: fields}))
	scan = rows.Node
	rows.AddKey(s.keys...)
	for _, call := range s.calls {
		columns := rows.Refs(load.Pick(fields[len(s.keys):], s.columnsFor(call.Expr))...)
		value := columns[0]
		if call.Expr.Op == tree.Sum { // no values have no sum
			value = tree.When(call.Expr.Type, tree.Test(tree.Greater, columns[1], tree.Int(0)), value)
		}
		rows.Add(rel.Project{Definition: rel.Definition{Field: call.Field, Name: call.Name, Expr: value.WithNotNull(call.Expr.NotNull)}, Faults: rel.Safe})
	}
	return scan, rows.Node
}

// changedRows is the stored signed rows of an aggregate's input: the keys, each measure's value, and the weight.
type changedRows struct {
	stored
	keys int
}

func (s *summary) storeChanges() changedRows {
	change := s.flow.signed(s.node.Input())
	rows := selection{rel.From(change.Rows), change.Rows.Refs(s.keys...)}
	for _, m := range s.measures[1:] {
		rows.values = append(rows.values, m.value)
	}
	rows.values = append(rows.values, change.Rows.Ref(change.Weight))
	return changedRows{s.flow.work.store("keep the changes to add up", "added", rows), len(s.keys)}
}

// open reads the rows. Values has an entry for each measure, the first of which is the weight.
func (c changedRows) open(w *workspace) (rows *rel.Relation, keys, values []*tree.Expr) {
	frame := w.scan(c.stored)
	all := frame.Refs(rel.IDs(frame.Columns)...)
	return frame.Relation, slices.Clip(all[:c.keys]), append([]*tree.Expr{all[len(all)-1]}, all[c.keys:len(all)-1]...)
}

// addChanges adds the input's signed rows to the summary, and returns the keys of the groups that they are in.
func (s *summary) addChanges(scan *rel.Node, groups stored, tallies []stored) Change {
	f, changes := s.flow, s.storeChanges()
	rows, keys, values := changes.open(&f.work)
	old, touched := f.work.scan(groups), s.touchedGroups(rows.Node, rel.Reads(keys...))
	if len(keys) > 0 {
		old.Node = f.work.match(old.Node, touched.as(rel.IDs(old.Columns[:len(keys)])))
	}
	// Every addend has the keys, a column for each measure, and then one for each measure's value in a row that went.
	kept := selection{old.Relation, old.Refs(rel.IDs(old.Columns)...)}
	for _, m := range s.measures {
		kept.values = append(kept.values, m.gone(nil, nil))
	}
	addends := []selection{kept, s.addend(rows, keys, values[0], func(i int, m measure) *tree.Expr {
		if m.distinct {
			return nil
		}
		return values[i]
	})}
	for i, distinct := range s.distinctValues() {
		isOwn := func(m measure) bool { return m.distinct && tree.Same(m.value, distinct) }
		flips := s.tally(changes, slices.IndexFunc(s.measures, isOwn), tallies[i])
		addends = append(addends, s.addend(flips.rows, flips.values[1:len(keys)+1], flips.values[len(keys)+1], func(_ int, m measure) *tree.Expr {
			if !isOwn(m) {
				return nil
			}
			return flips.values[0]
		}))
	}
	s.write(groups, touched, f.work.store("add the changes to their groups", "groups", s.total(union("addends", addends...))))
	return s.changeOf(scan, touched)
}

// addend returns what some signed rows add to each measure. Value gives nil for a measure that they do not bear on.
func (s *summary) addend(rows *rel.Relation, keys []*tree.Expr, weight *tree.Expr, value func(int, measure) *tree.Expr) selection {
	addend, gone := selection{rows, slices.Clone(keys)}, []*tree.Expr{}
	for i, m := range s.measures {
		own := value(i, m)
		added := own
		switch {
		case m.kind == counted && own == nil:
			added = tree.Int(0)
		case m.kind == counted:
			added = tree.When(tree.IntegerType, tree.Test(tree.IsNotNull, own), weight, tree.Int(0))
		case own == nil:
			added = tree.Null(m.value.Type)
		case m.kind == summed:
			taken := negative(own)
			added = tree.When(taken.Type, tree.Test(tree.Greater, weight, tree.Int(0)), own, taken)
		}
		addend.values, gone = append(addend.values, added), append(gone, m.gone(own, weight))
	}
	addend.values = append(addend.values, gone...)
	return addend
}

func (m measure) isExtreme() bool { return m.kind == least || m.kind == most }

// gone returns a value if its row went and the measure is an extreme, and otherwise NULL.
func (m measure) gone(value, weight *tree.Expr) *tree.Expr {
	switch {
	case !m.isExtreme():
		return tree.Null(tree.IntegerType)
	case value == nil:
		return tree.Null(m.value.Type)
	}
	return tree.When(value.Type, tree.Test(tree.Less, weight, tree.Int(0)), value)
}

// total adds up each group's addends. Its last value is 1 if the group must be worked out again: because an extreme may have gone,
// or because its rows write the key in several ways, of which the stored one may have gone.
func (s *summary) total(addends selection) selection {
	rows, ids := addends.defined()
	keys, values := ids[:len(s.keys)], rows.Refs(ids[len(s.keys):]...)
	grouping := rows.Grouping()
	var totals, doubts []*tree.Expr
	for i, m := range s.measures {
		if !m.isExtreme() {
			totals = append(totals, sumOf(grouping, values[i]))
			continue
		}
		totals = append(totals, measure{kind: m.kind, value: values[i]}.fold(grouping))
		if !m.spelling {
			gone := measure{kind: m.kind, value: values[len(s.measures)+i]}.fold(grouping)
			doubts = append(doubts, tree.AllOf(tree.Test(tree.IsNotNull, gone), tree.Negated(tree.Test(tree.Differs, gone, totals[i]))))
		} else if m.kind == most {
			doubts = append(doubts, tree.Test(tree.Differs, totals[i-1], totals[i]))
		}
	}
	grouping.By(keys...)
	doubt := tree.Int(0)
	if doubts != nil {
		doubt = tree.When(tree.IntegerType, tree.AnyOf(doubts...), tree.Int(1), doubt)
	}
	return selection{rows, slices.Concat(rows.Refs(keys...), totals, []*tree.Expr{doubt})}
}

// write replaces the touched groups of the summary by their totals.
func (s *summary) write(groups stored, touched region, totals stored) {
	f, keys := s.flow, len(s.keys)
	open := func(doubt int) selection {
		rows := f.work.scan(totals)
		values := rows.Refs(rel.IDs(rows.Columns)...)
		rows.Filter(tree.Test(tree.Equal, values[len(values)-1], tree.Int(doubt)))
		if keys > 0 { // a total without groups has a row even for no rows
			rows.Filter(tree.Test(tree.Greater, values[keys], tree.Int(0)))
		}
		return selection{rows.Relation, values[:len(values)-1]}
	}
	if keys == 0 {
		f.work.Delete("remove the old total", groups.table, nil)
	} else {
		f.work.remove("remove the groups that have changed", groups, firstPositions(keys), touched)
	}
	f.work.insert("store the groups that have changed", groups, open(0), nil)
	if !slices.ContainsFunc(s.measures, measure.isExtreme) {
		return
	}
	doubted, slot := open(1), plan.Slot(s.role+"_doubted")
	f.work.Read("count the groups to work out again", load.Count(doubted.rows), slot)
	f.work.Branch(&plan.Condition{Plus: []plan.Slot{slot}, Meaning: "an extreme may have gone"}, func() {
		input := s.node.Input()
		if keys > 0 {
			fields, seeks := rel.Reads(doubted.values[:keys]...), len(f.Seeks)
			input = f.restrict(input, f.work.storeRegion("find the groups to work out again", fields, partOf(doubted.rows.Node, fields)).as(s.keys))
			for i := range f.Seeks[seeks:] {
				f.Seeks[seeks+i].Rare = true
			}
		}
		f.work.insert("work out those groups again", groups, s.measured(input), nil)
	})
}

func firstPositions(count int) []int {
	positions := make([]int, count)
	for i := range positions {
		positions[i] = i
	}
	return positions
}
