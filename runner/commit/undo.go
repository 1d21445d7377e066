package commit

import (
	"context"
	"errors"
	"slices"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/state"
)

// errIrreversible means that a table keeps its new rows, so the publication must be finished after all.
var errIrreversible = errors.New("a table cannot be rolled back")

// isReversible reports whether every table can be given its old snapshot, with no one else's write lost.
func (pub *publication) isReversible(ctx context.Context) (bool, error) {
	now, err := pub.snapshots(ctx, true)
	return !slices.ContainsFunc(pub.steps, func(s *step) bool {
		return s.status == overtaken || s.Rows != nil && s.status == taken && (s.Rows.Before.ID == "" || !s.isOnlyWrite(now[s.Table]))
	}), err
}

// undo takes back the steps, from the last. Views get their old queries afterwards, once the tables under them are as they were.
func (pub *publication) undo(ctx context.Context) error {
	var views []*step
	for _, s := range slices.Backward(pub.steps) {
		switch {
		case s.status != taken:
		case s.Undo.View && !s.Undo.Creates:
			views = slices.Insert(views, 0, s)
		default:
			if err := pub.undoStep(ctx, s); err != nil {
				return err
			}
		}
	}
	for _, s := range views {
		if err := pub.undoStep(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func (pub *publication) undoStep(ctx context.Context, s *step) error {
	if s.Rows != nil {
		return pub.undoRows(ctx, s)
	}
	p, sql := pub.protocol, s.Undo.SQL
	if s.Undo.Unless != "" {
		lost, err := p.query(ctx, "look for values that undoing would lose", s.Undo.Unless)
		if unlessRefused(err) != nil {
			return err
		} else if err != nil || len(lost) > 0 {
			sql = ""
		}
	}
	if sql == "" {
		p.run.Warn("this stays, because it cannot be undone: %s", s.Purpose)
		return nil
	}
	err := unlessRefused(p.exec(ctx, plan.Statement{Purpose: "undo a change to " + s.Table.Name, SQL: sql}))
	if err == nil {
		s.status = waiting
	}
	return err
}

// undoRows gives a table its old snapshot. A rollback cannot be made to depend on the present one, so the table has another name
// meanwhile: someone else's write has either committed before that, and is seen, or fails.
func (pub *publication) undoRows(ctx context.Context, s *step) error {
	p, aside := pub.protocol, s.aside()
	if err := p.rename(ctx, s.Table, aside); isInDoubt(err) {
		return err
	} else if err != nil && !pub.exists(ctx, aside) {
		return errIrreversible
	}
	err := pub.rollBack(ctx, s, aside)
	if isInDoubt(err) || s.Rows.New && err == nil {
		return err
	}
	if err := p.rename(ctx, aside, s.Table); err != nil {
		return err
	}
	return err
}

// rollBack undoes a step while its table has another name. For a new table, that is all that it takes.
func (pub *publication) rollBack(ctx context.Context, s *step, table types.TableName) error {
	p := pub.protocol
	now, err := state.ReadSnapshots(ctx, p.session, p.run.Log, []types.TableName{table})
	if err != nil {
		return err
	} else if !s.isOnlyWrite(now[table]) {
		return errIrreversible
	}
	if d := p.session.Dialect(); !s.Rows.New {
		err = p.exec(ctx, plan.Statement{Purpose: "undo a change to " + s.Table.Name, SQL: d.Publishing.RollBack(d, table, s.Rows.Before.ID)})
	}
	if err == nil {
		s.status = waiting
	}
	return err
}

// aside returns the name that the step's table has while it is undone. Only a new one's is that of a staged table, which a run may drop.
func (s *step) aside() types.TableName {
	if s.Rows.New {
		return s.added()
	}
	return types.TableName{Schema: s.Table.Schema, Name: dialects.Shorten("quern_aside_" + s.Table.Name)}
}

// reopen gives their names back to the tables that a dead run was undoing.
func (pub *publication) reopen(ctx context.Context) error {
	p := pub.protocol
	for _, s := range pub.steps {
		if s.Rows == nil || s.Rows.New {
			continue
		}
		schema, err := p.session.Schema(ctx, s.Table.Schema)
		if err == nil && slices.ContainsFunc(schema.Tables, func(table types.Table) bool { return table.Name == s.aside() }) {
			err = p.rename(ctx, s.aside(), s.Table)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *snapshot) rename(ctx context.Context, from, to types.TableName) error {
	d := p.session.Dialect()
	return p.exec(ctx, plan.Statement{Purpose: "rename " + from.Name + " to " + to.Name, SQL: d.Renaming(d.RenameTable, from, to, false)})
}
