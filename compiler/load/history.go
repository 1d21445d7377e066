package load

import (
	"slices"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// The columns of a history.
const (
	validFrom = "valid_from"
	validTo   = "valid_to"
	isCurrent = "is_current"
)

// beginning is when a key's first version becomes valid.
var beginning = tree.Constant(types.Of(types.Timestamp), "1900-01-01 00:00:00")

// CheckHistory reports the mistakes in a history's own settings.
func CheckHistory(s *Script, rows *rel.Frame, target spec.Target) {
	for _, name := range append(slices.Clone(target.Track), target.Effective) {
		if !name.IsSet() {
			continue
		}
		i, mistake := rows.Find(name)
		if mistake != nil {
			*s.Mistakes = append(*s.Mistakes, mistake)
		} else if t := rows.Ref(rows.Columns[i].ID).Type; name.Pos == target.Effective.Pos && !t.Kind.IsMoment() && t.Kind != types.Null {
			s.Mistakes.Add(name.Pos, "%s is %s, but effective needs a date or timestamp", name.Value, t)
		}
	}
}

func (l *loader) positionOf(name spec.Text) int {
	if !name.IsSet() {
		return -1
	}
	i, _ := l.Rows.Find(name)
	return i
}

// tracked returns whether a change in the column at a position makes a version.
func (l *loader) tracked() func(int) bool {
	var listed []int
	for _, name := range l.Target.Track {
		listed = append(listed, l.positionOf(name))
	}
	effective := l.positionOf(l.Target.Effective)
	return func(i int) bool {
		byDefault := listed == nil && i != effective && !slices.Contains(l.Key, i)
		return l.Target.Option == spec.History && (byDefault || slices.Contains(listed, i))
	}
}

func (l *loader) opening(from *tree.Expr) []tree.Item {
	return []tree.Item{
		{Name: l.stored(validFrom).Name, Expr: from},
		{Name: l.stored(validTo).Name, Expr: tree.Null(beginning.Type)},
		{Name: l.stored(isCurrent).Name, Expr: tree.Bool(true)},
	}
}

func (l *loader) closing(at *tree.Expr) []tree.Item {
	return []tree.Item{{Name: l.stored(validTo).Name, Expr: at}, {Name: l.stored(isCurrent).Name, Expr: tree.Bool(false)}}
}

// adoptsHistory reports whether this run turns a plain table into a history, whose rows are then first versions.
func (l *loader) adoptsHistory() bool {
	return l.Target.Option == spec.History && FindColumn(l.Existing.Columns, isCurrent) < 0
}

func (l *loader) adoption(target *tree.Source) []tree.Item {
	if !l.adoptsHistory() {
		return nil
	}
	return l.opening(tree.FirstOf(beginning.Type, target.Column(l.stored(validFrom)), beginning))
}

// notBefore keeps a version from ending before it began.
func (l *loader) notBefore(moment *tree.Expr, target *rel.Frame) *tree.Expr {
	return tree.Nullable(tree.Greatest, beginning.Type, moment, l.Ref(target.Columns[target.Index(validFrom)].ID))
}

// turn returns when each change takes effect. A key that comes back starts no earlier than it was last closed.
func (l *loader) turn(joined, target *rel.Frame, branch keyBranch, inTarget tree.FieldID) tree.Item {
	at := expr.Moment(l.Now.UTC(), types.Timestamp)
	if i := l.positionOf(l.Target.Effective); i >= 0 {
		effective, _ := expr.Convert(l.Ref(joined.Columns[i].ID), beginning.Type)
		at = tree.FirstOf(beginning.Type, effective, at)
	}
	closed := l.ScanTable(l.table, "closed", append(slices.Clip(l.columns), l.stored(validTo)))
	until := l.Ref(closed.Columns[len(l.columns)].ID)
	closed.Filter(tree.Test(tree.IsNotNull, until))
	grouping := closed.Grouping()
	last := grouping.Fold("last_closed", expr.Fold{}.Apply("max", until))
	grouping.By(rel.IDs(l.key(closed))...)
	joined.Join(tree.LeftJoin, closed.Relation, branch.match(l.keyOf(closed), l.keyOf(joined)))

	isNew := tree.Test(tree.IsNull, l.Ref(inTarget))
	return tree.Item{Name: "quern_turn", Expr: tree.When(beginning.Type,
		tree.AllOf(isNew, tree.Test(tree.IsNull, last)), beginning,
		isNew, tree.Nullable(tree.Greatest, beginning.Type, at, last),
		l.notBefore(at, target))}
}
