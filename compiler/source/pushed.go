package source

import (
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

// appendedColumn holds the time of the first run that loaded a pushed row, and is NULL until then. It commits with the target's rows.
// Every option marks the rows, so that a dataset which turns to append does not add them again.
// A counter or a watermark would not do: posts commit in any order, also while a run is under way.
const appendedColumn = "quern_appended_at"

// PushTable finds the table of a push source, with the declared columns, and registers it to be made ready for rows.
func (s *Set) PushTable(source *spec.Source) *types.Table {
	in := &Input{Source: source}
	if l := s.pushLanding(in, false); l != nil {
		s.Landings.scan(l, nil)
	}
	return in.Table
}

// marksPushed reports whether the run marks the pushed rows that it loads. A source that is joined is only looked up.
func (s *Set) marksPushed() bool {
	var within func(*spec.Source) bool
	within = func(other *spec.Source) bool { return other.Push != nil || slices.ContainsFunc(other.Union, within) }
	return s.unit.Options.Followed && s.unit.Dataset.Target.Option != spec.View && within(s.unit.Dataset.From)
}

// pushLanding finds the table of pushed rows. They are the only copy, so it only ever gains columns. It is nil after an error.
// Only a run adds the mark to a table that exists, because its absence shows that an earlier release loaded the rows.
func (s *Set) pushLanding(in *Input, running bool) *Landing {
	l := s.Landings.find(schemas.PushKind, "")
	if former := s.unit.Succession.Pushed; former != nil {
		l.Name, l.Existing, l.Record = former.Name, former, l.Schema.Record(former.Name, s.unit.Dataset.ID())
	}
	if s.unit.Err != nil {
		return nil
	}
	if slices.ContainsFunc(s.Landings.All, func(other *Landing) bool { return other.onlyCopy }) {
		s.unit.Fail(in.Source.Pos, "a dataset takes only one push source, since rows are posted to the dataset").WithHint("give this one a dataset of its own")
		return nil
	}
	var have []types.Column
	if l.Existing != nil {
		have = l.Existing.Columns
	}
	for _, declared := range in.Source.Push {
		column := types.Column{Name: s.unit.Dialect.Fold(declared.Name.Value), Type: declared.Type}
		if i := load.FindColumn(have, column.Name); i >= 0 {
			column.Name = have[i].Name
			if !have[i].Type.Holds(s.unit.Dialect.Stored(column.Type)) {
				s.unit.Fail(declared.Name.Pos, "the pushed rows hold %s as %s, which cannot become %s", column.Name, have[i].Type, column.Type).
					WithHint("change the column of %s yourself, or use a new name", l.Name)
			} else if have[i].Type.Kind == column.Type.Kind {
				column.Type = have[i].Type
			}
		}
		l.columns = append(l.columns, column)
	}
	in.Table = &types.Table{Name: l.Name, Columns: l.columns, Plain: true}
	if s.marksPushed() && (running || l.Existing == nil) {
		l.columns = append(l.columns, types.Column{Name: s.unit.Dialect.Fold(appendedColumn), Type: types.Of(types.Timestamp)})
	}
	l.current = !slices.ContainsFunc(l.columns, func(column types.Column) bool { return load.FindColumn(have, column.Name) < 0 })
	l.onlyCopy, l.feed = true, func([]types.Column, bool) (*plan.Feed, error) { return nil, nil }
	return l
}

// readPushed reads the rows that clients have posted. A run first marks the new ones. If it appends, it reads only those.
func (s *Set) readPushed(in *Input) *rel.Frame {
	l := s.pushLanding(in, true)
	if l == nil {
		return s.Unknown()
	}
	rows, declared := s.Landings.scan(l, nil), len(in.Source.Push)
	if s.marksPushed() {
		now, mark := expr.Moment(s.unit.Options.Now.UTC(), types.Timestamp), rows.Ref(rows.Columns[declared].ID)
		l.current, l.update = false, func(script *load.Script, _ []types.Column) bool {
			table, column := tree.Table{Name: l.Name}, l.columns[declared]
			isNew := tree.Test(tree.IsNull, (&tree.Source{Table: &table}).Column(column))
			sql, err := s.unit.Dialect.Update(table, []tree.Item{{Name: column.Name, Expr: now}}, isNew)
			statement := plan.Statement{Purpose: "mark the new pushed rows", SQL: sql}
			if s.unit.Dialect.Publishing != nil && err == nil { // no rollback takes the marks off
				isMarked := tree.Test(tree.Equal, isNew.Args[0], now)
				statement.Undo.SQL, err = s.unit.Dialect.Update(table, []tree.Item{{Name: column.Name, Expr: tree.Null(column.Type)}}, isMarked)
			}
			script.Add(statement)
			return !s.unit.Failed(schemas.Refuse(err), in.Source.Pos)
		}
		if s.unit.Options.InRun { // a question must see the marks. A script makes none, and reads the table as it stands
			s.Landings.intercept(l)
		}
		switch {
		case !appendsRows(s.unit) || s.unit.TargetIsEmpty():
			rows.Filter(tree.Negated(tree.Test(tree.IsNull, mark)))
		case l.Existing != nil && load.FindColumn(l.Existing.Columns, appendedColumn) < 0:
			s.unit.Fail(in.Source.Pos, "an earlier release loaded %s by another option, and did not note which pushed rows it took", s.unit.Target.Name).
				WithHint("run once with that option, and then change it to append")
		default:
			rows.Filter(tree.Test(tree.Equal, mark, now))
		}
	}
	rows.Columns = rows.Columns[:declared]
	for _, column := range rows.Columns {
		rows.Trace(column.ID, rel.Lineage{Sources: []string{"push:" + column.Name}})
	}
	return rows
}
