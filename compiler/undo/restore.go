package undo

import (
	"fmt"
	"slices"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/schemas"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// restorer takes back one load that changed rows.
type restorer struct {
	keptTable
	entry  *Entry
	target *types.Table
	// amendedDate names the table's column for that, if it has one.
	amendedDate string
}

// obstacle says why the load cannot be taken back, or is empty.
func (r restorer) obstacle() string {
	for _, column := range r.columns {
		if load.FindColumn(r.target.Columns, column.Name) < 0 {
			return fmt.Sprintf("%s has lost its column %s since run %d", r.target.Name, column.Name, r.entry.Run)
		}
	}
	return ""
}

// verify appends the query that fails unless the table is as the load left it. A column that has come since must be empty.
func (r restorer) verify() {
	rows := r.script.ScanTable(tree.Table{Name: r.target.Name}, "", r.target.Columns)
	grouping := rows.Grouping()
	count, sum := r.checksum(rows, grouping)
	differs := []*tree.Expr{tree.Test(tree.NotEqual, count, tree.Int(r.entry.count.Int())), tree.Test(tree.NotEqual, sum, tree.Value(hashType, r.entry.sum))}
	for _, column := range r.target.Columns {
		if load.FindColumn(r.columns, column.Name) < 0 && !column.Identity && !column.Generated && column.Name != r.amendedDate {
			filled := expr.Fold{}.Apply("count", tree.When(tree.IntegerType, tree.Test(tree.IsNotNull, named(rows, column.Name)), tree.Int(1)))
			differs = append(differs, tree.Test(tree.Greater, grouping.Fold("filled", filled), tree.Int(0)))
		}
	}
	grouping.By()
	rows.Filter(tree.AnyOf(differs...))
	failure := fmt.Sprintf("someone else has written to %s since run %d, or a run that kept nothing has", r.target.Name, r.entry.Run)
	r.script.Forbid("see whether someone has written to "+r.target.Name.Name+" since", failure, rows.Relation,
		tree.Item{Name: "rows_then", Expr: tree.Int(r.entry.count.Int())}, tree.Item{Name: "rows_now", Expr: count})
}

// restore appends the statements that give the table its earlier rows, and that fail unless it then has as many as it had.
func (r restorer) restore() {
	if key := r.rowKey(); key != nil && schemas.HasSideEffects(r.target) {
		r.restoreInPlace(key)
	} else {
		r.replace()
	}
	rows := r.script.ScanTable(tree.Table{Name: r.target.Name}, "", nil)
	grouping := rows.Grouping()
	count, earlier := grouping.Fold("total", tree.CountRows()), tree.Int(r.entry.count.Int()-r.entry.Added+r.entry.Removed)
	grouping.By()
	rows.Filter(tree.Test(tree.NotEqual, count, earlier))
	r.script.Forbid("count the restored rows", fmt.Sprintf("%s would not get back the rows that it had before run %d", r.target.Name, r.entry.Run), rows.Relation,
		tree.Item{Name: "rows_before", Expr: earlier}, tree.Item{Name: "rows_restored", Expr: count})
}

// discard appends the statements that delete what the load kept. Their counts are those that the undo reports.
func (r restorer) discard() {
	ofRun := tree.Test(tree.Equal, r.own(stampColumn), tree.Int(r.entry.Stamp))
	weighs := func(weight int) *tree.Expr {
		return tree.AllOf(ofRun, tree.Test(tree.Equal, r.own(weightColumn), tree.Int(weight)))
	}
	r.script.Delete("discard the kept rows that have been removed", r.table(), weighs(1), plan.Deleted)
	r.script.Delete("discard the kept rows that have been put back", r.table(), weighs(-1), plan.Inserted)
	r.script.Delete("discard the run's entry", r.table(), ofRun)
}

// rowKey returns the positions of the kept columns that the engine keeps unique, or nil.
func (r restorer) rowKey() []int {
	for _, names := range r.target.Keys {
		key := make([]int, len(names))
		for i, name := range names {
			key[i] = load.FindColumn(r.columns, name)
		}
		if !slices.Contains(key, -1) {
			return key
		}
	}
	return nil
}

// replace removes the rows that came and inserts those that went. SQL can only remove all the copies of a row,
// so those that the table had before go back in too.
func (r restorer) replace() {
	came := r.hashes(weighing(r.changes(r.entry.Stamp), 1))
	alike, listed := r.stored(r.target), r.script.ScanTable(came.table, "listed", came.columns)
	alike.Join(tree.InnerJoin, listed.Relation, tree.Test(tree.Equal, listed.Ref(listed.Columns[0].ID), rowHash(alike, r.columns)))
	reversed := r.changes(r.entry.Stamp)
	reversed = weighted(reversed, tree.New(tree.Subtract, tree.IntegerType, tree.Int(0), named(reversed, weightColumn)))
	back := r.script.Stage(weighing(r.net(weighted(alike, tree.Int(1)), reversed), 1))
	r.remove(came)
	r.write(back, spec.Append, nil)
}

// restoreInPlace updates the rows that the load updated, so that foreign keys and triggers see no row leave that stays.
func (r restorer) restoreInPlace(key []int) {
	side := func(weight int) *rel.Frame { return weighing(r.net(r.changes(r.entry.Stamp)), weight) }
	came, went := side(1), side(-1)
	went.Label("went")
	wentKey := went.Define("quern_key", rowHash(went, load.Pick(r.columns, key)))
	came.Match(false, went.Relation, tree.Test(tree.Equal, went.Ref(wentKey), rowHash(came, load.Pick(r.columns, key))))
	if r.target.Cascades {
		failure := fmt.Sprintf("removing the rows that run %d added to %s would cascade to any rows that refer to them", r.entry.Run, r.target.Name)
		r.script.Forbid("look for rows whose removal would cascade", failure, came.Relation, load.Pick(came.Items(), key)...)
	}
	r.remove(r.hashes(came))
	r.write(r.script.Stage(side(-1), key...), spec.AppendUpdate, key)
}

// hashList is a work table of different hashes.
type hashList struct {
	table   tree.Table
	columns []types.Column
}

func (r restorer) hashes(rows *rel.Frame) hashList {
	hash := rows.Define("quern_hash", rowHash(rows, r.columns))
	rows.Distinct(hash)
	list := hashList{table: r.script.WorkTable("came")}
	list.columns = r.script.Keep("list the rows that the run added", list.table, rows.Query(tree.Item{Name: "quern_hash", Expr: rows.Ref(hash)}), 0)
	r.script.Add(plan.Statement{Purpose: "gather statistics", SQL: r.script.Dialect.OnTable(r.script.Dialect.Analyze, list.table)})
	return list
}

// remove deletes the table's rows that have one of some hashes.
func (r restorer) remove(list hashList) {
	target, listed := &tree.Source{Table: &tree.Table{Name: r.target.Name}, Alias: "target"}, &tree.Source{Table: &list.table, Alias: "listed"}
	hash := hashOf(r.columns, func(name string) *tree.Expr {
		return rel.Read(target, r.target.Columns[load.FindColumn(r.target.Columns, name)])
	})
	const purpose = "remove the rows that the run added"
	matches := tree.Test(tree.Equal, listed.Column(list.columns[0]), hash)
	if !r.script.Dialect.Merge { // its joined DELETE starts from the list, and would scan the table once for each hash
		r.script.Delete(purpose, *target.Table, tree.ExistsIn(listed, matches))
		return
	}
	statements, err := r.script.Dialect.Apply(tree.Merge{Target: target, Changes: listed, On: matches, Delete: &tree.MergeAction{When: tree.Bool(true)}})
	if err != nil {
		r.script.Mistakes.Add(r.script.Pos, "%v", err)
	}
	for _, sql := range statements {
		r.script.Add(plan.Statement{Purpose: purpose, SQL: sql})
	}
}

// write loads rows as into someone else's table, whose columns and indexes are left alone.
func (r restorer) write(rows *rel.Frame, option spec.Option, key []int) {
	r.script.Load(load.Load{
		Rows: rows, Key: key, Target: spec.Target{Option: option, AmendedDate: r.amendedDate}, Table: r.target.Name, Existing: r.target,
		Record: &plan.Record{}, Slots: r.slots(), Ask: func(string, *tree.Query) []types.Row { return nil },
	})
}

// slots keeps the counts that decide one load's statements apart from those of the next.
func (r restorer) slots() plan.Slot {
	return plan.Slot(fmt.Sprint(r.entry.Stamp, " ", r.entry.Turn, " "))
}
