package compiler

import (
	"slices"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// escalatedRows is the most rows that an escalation sends.
const escalatedRows = 1000

// planChecks appends a query for each check, which must give no rows.
func (b *builder) planChecks(all *rel.Frame) {
	first := len(b.script.Statements)
	forbid := func(title string, rows *rel.Frame, condition *tree.Expr) {
		rows.Filter(condition)
		b.script.Forbid("check "+title, "the check "+title+" failed", rows.Relation, rows.Items()...)
	}
	for _, check := range b.dataset.Checks {
		rows := all.Fork()
		switch {
		case check.NotNull != nil:
			columns, title := b.findColumns(rows, check.NotNull)
			isNull := func(e *tree.Expr) *tree.Expr { return tree.Test(tree.IsNull, e) }
			forbid("not_null ("+title+")", rows, tree.AnyOf(tree.MapAll(rows.Refs(rel.IDs(columns)...), isNull)...))
		case check.Unique != nil:
			columns, title := b.findColumns(rows, check.Unique)
			if date := slices.Index(rel.IDs(rows.Columns), rows.Date); date >= 0 && !slices.Contains(rel.IDs(columns), rows.Date) {
				columns = append(columns, rows.Columns[date])
			}
			b.script.ForbidRepeats("check unique ("+title+")", "the check unique ("+title+") failed", rows.Relation, columns)
		case check.Rows.IsSet():
			grouping := rows.Grouping()
			count := grouping.Fold("rows", tree.CountRows())
			grouping.By()
			rows.Columns = []rel.Column{{Name: "rows", ID: count.Field}}
			forbid("rows ("+check.Rows.Value+")", rows, tree.Negated(b.Criteria(&spec.Criteria{Text: check.Rows}, count)))
		case check.Assert.IsSet():
			forbid("assert ("+check.Assert.Value+")", rows, tree.Negated(b.Condition(check.Assert, expr.Context{Scope: rows, Windows: true})))
		}
		for _, reference := range check.References {
			if rows := all.Fork(); b.unmatched(rows, reference) {
				forbid("references ("+reference.Name.Value+": "+reference.Value.Value+")", rows, nil)
			}
		}
	}
	for i := range b.script.Statements[first:] {
		b.script.Statements[first+i].Check = true
	}
}

// unmatched keeps the rows whose column has a value that the referenced one lacks.
func (b *builder) unmatched(rows *rel.Frame, reference spec.Named) bool {
	name, column := referenced(reference.Value)
	if name.Value == "" {
		b.fail(reference.Value.Pos, "a reference is written source.column, as in customers.id")
		return false
	}
	var others *rel.Frame
	if b.dataset.Space.Dataset(name.Value) == b.dataset && b.table != nil {
		others = b.storedRows(b.table)
	} else if found := b.findStored(&spec.Source{Name: name, Pos: name.Pos}); found == nil {
		return false
	} else if found.site != b.site {
		b.fail(name.Pos, "%s is on another connection", name.Value).WithHint("load it into a dataset of this space, and reference that")
		return false
	} else {
		others = b.fields.ScanFrame(found.source, found.columns)
	}
	ours, theirs := b.findColumn(rows, reference.Name), b.findColumn(others, column)
	if ours < 0 || theirs < 0 {
		return false
	}
	value, wanted := rows.Ref(rows.Columns[ours].ID), others.Ref(others.Columns[theirs].ID)
	if _, comparable := types.Common(value.Type, wanted.Type); !comparable {
		b.fail(reference.Value.Pos, "%s is %s, but %s is %s", reference.Name.Value, value.Type, reference.Value.Value, wanted.Type)
		return false
	}
	rows.Filter(tree.Test(tree.IsNotNull, value))
	rows.Match(false, others.Relation, tree.Test(tree.Equal, wanted, value))
	return true
}

func (b *builder) planEscalation(all *rel.Frame) {
	escalation := b.dataset.Escalation
	if escalation == nil {
		return
	}
	rows := all.Fork()
	if rows.Filter(b.Condition(escalation.When, expr.Context{Scope: rows, Windows: true})); !b.project.Alerts {
		return
	}
	b.script.Read("count the rows to escalate", load.Count(rows.Relation), plan.Escalated)
	rows.Sort(b.order(rows), new(int64(escalatedRows)), 0)
	some := &plan.Condition{Plus: []plan.Slot{plan.Escalated}, Meaning: "some rows match"}
	b.script.Add(plan.Statement{Kind: plan.Escalate, Purpose: "read the rows to escalate", SQL: b.script.Select(rows.Select()), OnlyIf: some})
}
