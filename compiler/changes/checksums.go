package changes

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// checksums follows a table by a sum of hashes of its rows. That shows whether it has changed, and not how.
type checksums struct {
	*session
	table   *types.Table
	columns []types.Column
	// stable is true if the table cannot change between two of the transaction's statements.
	stable bool
}

// since puts off the scan of a large table until a load finds nothing to do, and so shows that the table may be at rest.
func (t checksums) since(last plan.Cursor) answer {
	const how = "and nothing shows which of its rows"
	if last.Epoch != "" { // that is its writer's seal, which is over all the columns
		last.Version.Method = ""
	}
	if last.Version.Method != plan.ByChecksum {
		rows := t.countUpTo(t.Dialect.CheapChecksum, t.table)
		if !t.stable || rows == t.Dialect.CheapChecksum && (t.Dataset.Target.Option.Keyed() || t.Target.Existing == nil) {
			found := unknown("no checksum of %s was kept, so any of its rows may have changed", t.table.Name.Name)
			found.now.Version.Rows, found.unproved = rows, true
			return found
		}
	}
	// A count is far quicker, and often shows as much.
	if last.Version.Method == plan.ByChecksum && last.Version.Rows >= t.Dialect.CheapChecksum && t.Dataset.Target.Option.Keyed() {
		if rows := t.countRows(t.table); rows != last.Version.Rows {
			found := hasChanged(t.table, last, plan.Cursor{Version: plan.Version{Rows: rows}}, how)
			found.unproved = true
			return found
		}
	}
	sql := t.script.Select(checksumOf(t.scan(t.table.Name, t.columns)).Select())
	now := parseVersion(plan.ByChecksum, t.askOnce("take a checksum of "+t.table.Name.Name, sql, t.table.Name))
	found := hasChanged(t.table, last, plan.Cursor{Version: now}, how)
	found.unproved = !t.stable
	return found
}

var checksumType = types.Type{Kind: types.Decimal, Precision: 38}

// checksumOf returns the count of a frame's rows, and the sum of their hashes: in one row, or for each value of some fields.
func checksumOf(rows *rel.Frame, by ...rel.Column) *rel.Frame {
	rows = rows.Fork()
	grouping, hashed := rows.Grouping(), rows.Refs(rel.IDs(rows.Columns)...)
	if len(hashed) == 0 {
		hashed = []*tree.Expr{tree.Int(0)}
	}
	count := grouping.Fold("total", tree.CountRows())
	sum := grouping.Fold("checksum", tree.Nullable(tree.Sum, checksumType, tree.New(tree.RowHash, checksumType, hashed...)))
	grouping.By(rel.IDs(by)...)
	rows.Columns = append(by, rel.Column{Name: "total", ID: count.Field}, rel.Column{Name: "checksum", ID: sum.Field})
	return rows
}

// checksumsOf returns one query for the checksums of some frames, so that it sees them all at the same moment.
func checksumsOf(frames ...*rel.Frame) *tree.Query {
	all := checksumOf(frames[0])
	for i, frame := range frames[1:] {
		next := checksumOf(frame)
		all.Join(tree.CrossJoin, next.Relation, nil)
		for _, column := range next.Columns {
			all.Put(fmt.Sprint(column.Name, "_", i+2), column.ID)
		}
	}
	return all.Select()
}

// addToChecksum returns a version with the rows that a row of checksumOf stands for added or, with a sign of -1, taken away.
func addToChecksum(version plan.Version, sign int64, row types.Row) plan.Version {
	_, digits, _ := strings.Cut(version.Digest, ":")
	sum, added := new(big.Int), new(big.Int)
	sum.SetString(cmp.Or(digits, "0"), 10)
	added.SetString(cmp.Or(row[1].Text, "0"), 10)
	sum.Add(sum, added.Mul(added, big.NewInt(sign)))
	rows := version.Rows + sign*row[0].Int()
	return plan.Version{Method: plan.ByChecksum, Rows: rows, Digest: fmt.Sprint(rows, ":", sum)}
}

// proof is a statement after the load that gives the unproved cursors their versions.
type proof struct {
	inputs []*input
	slots  awaited
}

// prove appends it. Without a snapshot, only one statement can show that the target follows from these very versions,
// so that statement also takes checksums of both sides of the load. It is nil if there is nothing to prove, or no way to.
func prove(s *session, inputs []*input, loaded *load.Comparison, onlyIf *plan.Condition) *proof {
	p := &proof{inputs: slices.DeleteFunc(slices.Clone(inputs), func(in *input) bool { return !in.unproved })}
	var frames []*rel.Frame
	for _, in := range p.inputs {
		frames = append(frames, s.scan(in.table.Name, in.columns))
	}
	if !s.Dialect.ReadsSnapshot {
		if loaded == nil {
			return nil
		}
		frames = append(frames, asStored(loaded), loaded.Stored)
	}
	if len(p.inputs) == 0 {
		return nil
	}
	p.slots = await("checksum", 2*len(frames))
	s.script.Branch(onlyIf, func() { s.script.Read("take checksums of the sources", checksumsOf(frames...), p.slots...) })
	return p
}

// asStored returns a load's rows in the types of its table's columns.
func asStored(loaded *load.Comparison) *rel.Frame {
	rows := loaded.Rows.Fork()
	for i, column := range rows.Columns {
		stored := loaded.Stored.Ref(loaded.Stored.Columns[i].ID).Type
		value := rows.Ref(column.ID).WithType(stored)
		if stored.Kind == types.Decimal || stored.Kind.IsMoment() { // their text shows how many digits the type has
			value = tree.Nullable(tree.Declare, stored, rows.Ref(column.ID))
		}
		rows.Columns[i].ID = rows.Define(column.Name, tree.Nullable(tree.Retyped, stored, value))
	}
	return rows
}

// settle gives the cursors the versions that the statement has read, if it has shown them to hold.
func (p *proof) settle(slots plan.Slots) {
	row := p.slots.row(slots)
	if sides := row[2*len(p.inputs):]; !slices.Equal(sides[:len(sides)/2], sides[len(sides)/2:]) || !row[0].Valid {
		return
	}
	for i, in := range p.inputs {
		in.now.Version, in.unproved = parseVersion(plan.ByChecksum, row[2*i:]), false
	}
}
