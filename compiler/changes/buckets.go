package changes

import (
	"fmt"

	"github.com/quern-dev/quern/compiler/delta"
	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// buckets follows a table by a checksum for every few rows, which a helper table keeps. A hash of a row's key decides its bucket.
// One scan then shows which buckets have changed, for far less than a comparison of the dataset's rows costs.
// It needs a snapshot, since the load must read the very rows that the checksums stand for.
type buckets struct {
	checksums
	helpers *helpers
	// key is the table's columns that the dataset's rows keep as they are.
	key []types.Column
}

// inBuckets returns the tracker that finds the changed keys of a table which has only a checksum, or else that checksum's.
func inBuckets(r *Refresh, whole checksums, in *input) tracker {
	if !r.Dialect.ReadsSnapshot || r.Target.Existing == nil || r.obstacle != "" {
		return whole
	}
	large := r.Options.PreferChanges || r.Previous.Cursors == nil && r.inRun() && r.countRows(in.table) >= r.Dialect.CheapChecksum
	for _, cursor := range r.Previous.Cursors {
		large = large || cursor.Version.Rows >= r.Dialect.CheapChecksum
	}
	if !large {
		return whole
	}
	if key := keptKey(r, in); key != nil {
		return buckets{whole, r.helpers, key}
	}
	return whole
}

func (t buckets) since(last plan.Cursor) answer {
	found := t.checksums.since(last)
	rows := t.countRows(t.table)
	// A large table that is at rest gets its checksums when it first changes.
	atRest := found.isNothing() && rows >= t.Dialect.CheapChecksum
	layout := t.layoutFor(rows, atRest)
	current := t.helpers.Current(layout.role)
	if atRest && !current {
		return found
	}
	sums := layout.sums(t.scan(t.table.Name, t.columns))
	first := load.Filling{Purpose: "take a checksum of every few rows of " + t.table.Name.Name, Rows: sums.Select()}
	columns := t.script.ColumnsOf(first.Rows)
	kept := workTable{t.helpers.use(layout.role, columns, columns[:1], first), columns}
	if found.isNothing() {
		return found
	}
	found.now.Version, found.unproved = plan.Version{Rows: rows}, false
	if !current {
		found.awaits = t.addUp(kept)
		return found
	}
	now := t.store(first.Purpose, "sums", sums)
	found.awaits = t.addUp(now)
	changed := delta.Difference(t.script, t.open(now), t.open(kept), []int{0})
	changed.Delete("remove the checksums that have changed", t.open(kept))
	t.insert("keep the checksums that have changed", kept.table, changed.Restrict(t.open(now)))
	if last.Version.Method == "" {
		return found
	}
	within := func(rows *rel.Frame) *rel.Frame {
		key, rows := rows.Columns, rows.Fork()
		rows.Columns = []rel.Column{{Name: "bucket", ID: layout.bucketOf(rows)}}
		rows = changed.Restrict(rows)
		rows.Columns = key
		return rows
	}
	found.unknown, found.keys = "", &changedKeys{
		columns: t.key, read: func() *rel.Frame { return within(t.scan(t.table.Name, t.key)) }, among: within, overflow: t.giveUpIfMany(changed, layout),
	}
	return found
}

// addUp appends the statement that reads the whole table's checksum from those of its buckets.
func (t buckets) addUp(sums workTable) awaited {
	rows, into := t.open(sums), await("checksum of "+t.table.Name.String(), 2)
	grouping := rows.Grouping()
	var items []tree.Item
	for _, column := range rows.Columns[1:] {
		total := tree.FirstOf(checksumType, grouping.Fold(column.Name, tree.Nullable(tree.Sum, checksumType, rows.Ref(column.ID))), tree.Int(0))
		items = append(items, tree.Item{Name: column.Name, Expr: total})
	}
	grouping.By()
	t.script.Read("add up those checksums", rows.Query(items...), into...)
	return into
}

// giveUpIfMany appends the statements that forget the changed buckets if they are many, since finding their keys would be wasted.
// It returns a slot that is then larger than any table.
func (t buckets) giveUpIfMany(changed *delta.Region, layout bucketLayout) plan.Slot {
	if t.Options.PreferChanges {
		return ""
	}
	slot := plan.Slot("overflow of " + t.table.Name.String())
	rows, _ := changed.Values()
	grouping := rows.Grouping()
	many := tree.Test(tree.Greater, grouping.Fold("total", tree.CountRows()), tree.Int(layout.count/4))
	grouping.By()
	t.script.Read("see whether many checksums have changed", rows.Query(tree.Item{Name: "overflow", Expr: tree.When(tree.IntegerType, many, tree.Int(int64(1)<<50), tree.Int(0))}), slot)
	t.script.Branch(&plan.Condition{Plus: []plan.Slot{slot}, Meaning: "many checksums have changed"}, func() { changed.Empty("look for no keys") })
	return slot
}

// bucketLayout says which bucket a row is in.
type bucketLayout struct {
	role  string
	by    []types.Column
	count int64
}

// layoutFor returns the layout of the helper that is current or, unless the table is at rest, the best for a new one.
// Rows that share the first part of a key often change together, so that part alone is used if it has enough values.
func (t buckets) layoutFor(rows int64, atRest bool) bucketLayout {
	mostRows, count := int64(32), int64(64)
	if t.Options.PreferChanges {
		mostRows, count = 4, 4
	}
	for count*mostRows < rows {
		count *= 4
	}
	layout := func(by []types.Column) bucketLayout {
		digest := dialects.Digest(t.table.Name.String(), fmt.Sprint(count, types.ColumnNames(by)), t.Dialect.EachColumn(t.columns, "{column} {type}", ", "))
		return bucketLayout{"sums_" + digest[:6], by, count}
	}
	first, whole := layout(t.key[:1]), layout(t.key)
	if len(t.key) == 1 || t.helpers.Current(first.role) {
		return first
	}
	if atRest || t.helpers.Current(whole.role) {
		return whole
	}
	values := t.scan(t.table.Name, first.by)
	values.Distinct(rel.IDs(values.Columns)...)
	if t.count("count the values of "+first.by[0].Name, values, t.table.Name) >= 2*count {
		return first
	}
	return whole
}

// bucketOf defines the bucket of each of some rows, whose columns have the table's names.
func (l bucketLayout) bucketOf(rows *rel.Frame) tree.FieldID {
	var values []*tree.Expr
	for _, column := range l.by {
		values = append(values, tree.New(tree.Declare, types.Of(column.Type.Kind), rows.Ref(rows.Columns[rows.Index(column.Name)].ID)))
	}
	hash := tree.Nullable(tree.RowHash, tree.IntegerType, values...).WithNotNull(true)
	return rows.Define("bucket", tree.New(tree.Declare, tree.IntegerType, expr.Arithmetic(tree.Modulo, hash, tree.Int(l.count))))
}

// sums returns each bucket's number, and what checksumOf gives for its rows.
func (l bucketLayout) sums(rows *rel.Frame) *rel.Frame {
	return checksumOf(rows, rel.Column{Name: "bucket", ID: l.bucketOf(rows)})
}
