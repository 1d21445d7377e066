package planner

import (
	"cmp"
	"slices"

	"github.com/quern-dev/quern/compiler/access"
	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/graph"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// escalatedRows is the most rows that an escalation sends.
const escalatedRows = 1000

// planChecks appends a query for each check, which must give no rows. It reports whether the same rows always give the same verdicts.
func (p *planner) planChecks(all *rel.Frame) (steady bool) {
	steady = true
	marked := len(p.script.Statements)
	mark := func(warns bool) {
		for ; marked < len(p.script.Statements); marked++ {
			p.script.Statements[marked].Check, p.script.Statements[marked].Warns = true, warns
		}
	}
	forbid := func(title string, rows *rel.Frame, condition *tree.Expr) {
		rows.Filter(condition)
		steady = steady && rows.Volatile() == ""
		p.script.Forbid("check "+title, "the check "+title+" failed", rows.Relation, rows.Items()...)
	}
	for _, check := range p.unit.Dataset.Checks {
		rows := all.Fork()
		switch {
		case check.NotNull != nil:
			columns, title := p.unit.FindColumns(rows, check.NotNull)
			isNull := func(e *tree.Expr) *tree.Expr { return tree.Test(tree.IsNull, e) }
			forbid("not_null ("+title+")", rows, tree.AnyOf(tree.MapAll(rows.Refs(rel.IDs(columns)...), isNull)...))
		case check.Unique != nil:
			columns, title := p.unit.FindColumns(rows, check.Unique)
			if date := slices.Index(rel.IDs(rows.Columns), rows.Date); date >= 0 && !slices.Contains(rel.IDs(columns), rows.Date) {
				columns = append(columns, rows.Columns[date])
			}
			p.script.ForbidRepeats("check unique ("+title+")", "the check unique ("+title+") failed", rows.Relation, columns)
		case check.Rows.IsSet():
			grouping := rows.Grouping()
			count := grouping.Fold("rows", tree.CountRows())
			grouping.By()
			rows.Columns = []rel.Column{{Name: "rows", ID: count.Field}}
			forbid("rows ("+check.Rows.Value+")", rows, tree.Negated(p.unit.Env.Criteria(&spec.Criteria{Text: check.Rows}, count)))
		case check.Assert.IsSet():
			forbid("assert ("+check.Assert.Value+")", rows, tree.Negated(p.unit.Env.Condition(check.Assert, expr.Context{Scope: rows, Windows: true})))
		case check.Fresh != nil:
			p.planFresh(rows, *check.Fresh)
			steady = false
		}
		for _, reference := range check.References {
			if p.unit.Graph.IsLate(graph.Reference{Owner: p.unit.Dataset, Named: reference, Warns: check.Warns}) {
				continue
			}
			if rows, others := all.Fork(), p.referenced(reference); others != nil && p.unmatched(rows, others, reference) {
				forbid("references ("+reference.Name.Value+": "+reference.Value.Value+")", rows, nil)
			}
		}
		mark(check.Warns)
	}
	for _, late := range p.unit.Graph.LateReferences(p.unit.Dataset) {
		rows := p.scan(&spec.Source{Dataset: spec.Text{Value: late.Owner.ID(), Pos: late.Name.Pos}, Pos: late.Name.Pos})
		if rows != nil && p.Table != nil && p.unmatched(rows, p.unit.StoredRows(p.Table, p.bound.Rows), late.Named) {
			forbid("references ("+late.Name.Value+": "+late.Value.Value+") of "+late.Owner.ID(), rows, nil)
		}
		mark(late.Warns)
	}
	return steady
}

// planFresh appends the query that gives a column's newest value, if that is too old or there is none.
// It reads the whole table, since a run that adds nothing to it leaves the table as fresh as it was.
func (p *planner) planFresh(rows *rel.Frame, fresh spec.Fresh) {
	u := p.unit
	if p.Table != nil && !p.Table.View && p.unit.CanAsk() {
		rows = u.StoredRows(p.Table, p.bound.Rows)
	}
	moment := u.FindTime(rows, fresh.Column, "fresh")
	if moment == nil {
		return
	}
	oldest := u.Options.Now.Add(-fresh.Within).UTC()
	if moment.Type.Kind == types.Date {
		oldest = oldest.In(u.Env.Location)
	}
	grouping := rows.Grouping()
	newest := grouping.Fold("newest", expr.Fold{}.Apply("max", moment)).WithNotNull(false)
	grouping.By()
	rows.Filter(tree.AnyOf(tree.Test(tree.IsNull, newest), tree.Test(tree.Less, newest, expr.Moment(oldest, moment.Type.Kind))))
	title := "check fresh (" + fresh.Column.Value + " within " + spec.FormatDuration(fresh.Within) + ")"
	p.script.Forbid(title, "the "+title+" failed", rows.Relation, tree.Item{Name: "newest", Expr: newest})
}

// unmatched keeps the rows whose column has a value that the referenced one lacks.
func (p *planner) unmatched(rows, others *rel.Frame, reference spec.Named) bool {
	_, column := graph.Referenced(reference.Value)
	ours, theirs := p.unit.FindColumn(rows, reference.Name), p.unit.FindColumn(others, column)
	if ours < 0 || theirs < 0 {
		return false
	}
	value, wanted := rows.Ref(rows.Columns[ours].ID), others.Ref(others.Columns[theirs].ID)
	if _, comparable := types.Common(value.Type, wanted.Type); !comparable {
		p.unit.Fail(reference.Value.Pos, "%s is %s, but %s is %s", reference.Name.Value, value.Type, reference.Value.Value, wanted.Type)
		return false
	}
	rows.Filter(tree.Test(tree.IsNotNull, value))
	rows.Match(false, others.Relation, tree.Test(tree.Equal, wanted, value))
	return true
}

// referenced returns the rows of the dataset or table that a references check names. It is nil after a mistake.
func (p *planner) referenced(reference spec.Named) *rel.Frame {
	u := p.unit
	name, _ := graph.Referenced(reference.Value)
	switch {
	case name.Value == "":
		u.Fail(reference.Value.Pos, "a reference is written source.column, as in customers.id")
		return nil
	case u.Dataset.Space.Dataset(name.Value) == u.Dataset && p.Table != nil:
		return u.StoredRows(p.Table, p.bound.Rows)
	}
	return p.scan(&spec.Source{Name: name, Pos: name.Pos})
}

// scan returns the rows of the other side of a references check. It is nil after a mistake.
func (p *planner) scan(source *spec.Source) *rel.Frame {
	found := p.sources.Tables.Find(source)
	if found == nil {
		return nil
	}
	rows := found.Scan(p.unit)
	if rows == nil && found.Environment != "" {
		p.unit.Note("the references to %s are not checked: it is in the database of %s", cmp.Or(source.Name, source.Dataset).Value, found.Environment)
	} else if rows == nil {
		p.unit.Fail(source.Pos, "%s is on another connection", cmp.Or(source.Name, source.Dataset).Value).
			WithHint("load it into a dataset of this space, and reference that")
	}
	return rows
}

func (p *planner) planEscalation(all *rel.Frame) {
	escalation := p.unit.Dataset.Escalation
	if escalation == nil {
		return
	}
	rows := all.Fork()
	rows.Filter(p.unit.Env.Condition(escalation.When, expr.Context{Scope: rows, Windows: true}))
	if !p.unit.Graph.Project.Alerts {
		return
	}
	p.script.Read("count the rows to escalate", load.Count(rows.Relation), plan.Escalated)
	rows.Sort(p.unit.OrderBy(rows), new(int64(escalatedRows)), 0)
	some := &plan.Condition{Plus: []plan.Slot{plan.Escalated}, Meaning: "some rows match"}
	p.script.Add(plan.Statement{Kind: plan.Escalate, Purpose: "read the rows to escalate", SQL: p.script.Select(rows.Select()), OnlyIf: some})
}

// checkReaders reports the mistakes in what only readers and map tools use.
func (p *planner) checkReaders() {
	for _, group := range p.unit.Dataset.Geolocations {
		for _, part := range group.Parts {
			p.unit.FindColumn(p.bound.Rows, part.Value)
		}
	}
	if p.unit.Dataset.RowSecurity.IsSet() {
		access.RowCondition(p.unit, p.bound.Rows.Fork(), nil)
	}
}
