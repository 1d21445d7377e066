package load

import (
	"cmp"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// incoming is the rows that a load writes.
type incoming struct {
	// frame has a column for each of the target's columns. It is forked, never changed.
	frame *rel.Frame
	// unique is true when no two rows can share a key.
	unique bool
	// feed, recent and stamped are as in Load.
	feed    *plan.Feed
	recent  *tree.Expr
	stamped bool
	// watermarks holds the slot of each source's next watermark.
	watermarks map[string]plan.Slot
}

func incomingOf(load Load) incoming {
	return incoming{
		frame: load.Rows, unique: load.Rows.Unique(rel.IDs(Pick(load.Rows.Columns, load.Key))...),
		feed: load.Feed, recent: load.Recent, stamped: load.Recent != nil && load.Stamped, watermarks: load.Record.Awaits,
	}
}

// target is a table that has the right shape for a load's rows, and how they are written to it.
type target struct {
	table  tree.Table
	option spec.Option
	// definition is the whole table, and columns those of its columns that the rows fill, in the rows' order.
	definition *types.Table
	columns    []types.Column
	// key matches rows to the table's, and keyNames is what the dataset calls its columns.
	key      key
	keyNames []string
	// enforcesKey is true when the engine keeps the table from holding a key twice, and verified when the last run has shown that it holds none.
	enforcesKey, verified bool
	// replaceable is true if emptying the table and filling it again would lose nothing.
	replaceable bool
	// An update sets the amendedDate, if there is one, and empties the cleared columns.
	amendedDate string
	cleared     []types.Column
	filler      filler
	// unknown is the identity of a table that has an unknown member, and otherwise nil.
	unknown *types.Column
	// history is nil for any other option.
	history *history
	// dates is nil unless the rows have a processing date, whose position among the columns is date.
	dates *Dates
	date  int
	// skipsStored is true for an append of only the rows that the table lacks.
	skipsStored bool
	// keepsOld is true if the changes also hold the values that they replace.
	keepsOld bool
	// region, if set, holds all the rows that the load may change, and staged has the current ones among them.
	region Region
	staged *rel.Frame
	// tracker, slots and joined are as in Load.
	tracker Tracker
	slots   plan.Slot
	joined  bool
}

func newTarget(d *dialects.Dialect, table tree.Table, definition *types.Table, load Load) *target {
	t := &target{
		table: table, option: load.Target.Option, definition: definition, columns: columnsFor(d, definition, load.Rows),
		key: load.Key, keyNames: columnNames(Pick(load.Rows.Columns, load.Key)), verified: load.Verified,
		cleared: clearedColumns(definition, load.Record), skipsStored: load.Target.SkipStored,
		dates: load.Dates, date: slices.Index(rel.IDs(load.Rows.Columns), load.Rows.Date), slots: load.Slots, joined: load.Joined,
	}
	t.tracker = cmp.Or[Tracker](load.Tracker, untracked{})
	t.replaceable = !load.Accumulates() && load.Target.Identity == "" && !definition.Referenced &&
		!slices.ContainsFunc(definition.Columns, func(column types.Column) bool {
			return FindColumn(t.columns, column.Name) < 0 && !strings.EqualFold(column.Name, load.Target.AmendedDate)
		})
	t.filler = newFiller(d, table, definition, load)
	outsideKey := func(name string) bool { return FindColumn(Pick(t.columns, t.key), name) < 0 }
	t.enforcesKey = load.Existing != nil &&
		slices.ContainsFunc(load.Existing.Keys, func(unique []string) bool { return !slices.ContainsFunc(unique, outsideKey) })
	if load.Target.AmendedDate != "" {
		t.amendedDate = columnOf(definition, load.Target.AmendedDate).Name
	}
	if load.Target.Unknown != nil {
		t.unknown = new(columnOf(definition, load.Target.Identity))
		if t.option == spec.Truncate {
			t.option = spec.Delete
		}
	}
	if t.option == spec.History {
		t.history = newHistory(definition, load)
	}
	return t
}

func (t *target) slot(slot plan.Slot) plan.Slot { return t.slots + slot }

func (t *target) keyIfAny() []int {
	if t.option.Keyed() {
		return t.key
	}
	return nil
}

// removesRows reports whether a key that has left the source leaves the target's current rows too.
func (t *target) removesRows() bool {
	return t.option == spec.AppendUpdateDelete || t.history != nil && !t.history.settings.KeepsMissing
}

// storesAsGiven reports whether a row of the table has just the values that the load gives it.
func (t *target) storesAsGiven() bool {
	return len(t.columns) == len(t.definition.Columns) && t.history == nil &&
		!slices.ContainsFunc(t.columns, func(column types.Column) bool { return column.Identity })
}

// scan returns some columns of the table's rows. Every query that reads them while writing starts here.
func (t *target) scan(s *Script, alias string, columns []types.Column) *rel.Frame {
	return s.ScanTable(t.table, alias, columns)
}

// current returns the table's rows that the load answers for: the rows' columns, then a history's own.
func (t *target) current(s *Script) *rel.Frame {
	if t.staged != nil {
		return t.staged.Fork()
	}
	columns := t.columns
	if t.history != nil {
		columns = append(slices.Clip(columns), t.history.columns()...)
	}
	shown := len(columns)
	if t.unknown != nil {
		columns = append(slices.Clip(columns), *t.unknown)
	}
	rows := t.scan(s, "target", columns)
	rows.Filter(t.inScope(func(column types.Column) *tree.Expr { return valueNamed(rows, column.Name) }))
	rows.Columns = rows.Columns[:shown]
	return rows
}

// inScope returns the condition for the table's rows that the load answers for, or nil for all.
func (t *target) inScope(read func(types.Column) *tree.Expr) *tree.Expr {
	var current, dated, known *tree.Expr
	if t.unknown != nil {
		known = IsKnown(read(*t.unknown))
	}
	if t.history != nil {
		current = tree.Test(tree.IsNull, read(t.history.to))
	}
	if t.dates != nil {
		dated = OnDays(read(t.columns[t.date]), t.dates.All)
	}
	return tree.AllOf(current, dated, known)
}

// assignments pairs the table's columns with values, in the rows' order.
func (t *target) assignments(values []*tree.Expr) []tree.Item {
	items := make([]tree.Item, len(values))
	for i, value := range values {
		if t.columns[i].Type.Native != "" {
			value = tree.New(tree.Store, t.columns[i].Type, value)
		}
		items[i] = tree.Item{Name: t.columns[i].Name, Expr: value}
	}
	return items
}

// newRows returns the query of some rows, as they enter a table that holds no version of them.
func (t *target) newRows(rows *rel.Frame) *tree.Query {
	items := t.assignments(rows.Refs(rel.IDs(rows.Columns)...))
	if t.history != nil {
		items = append(items, t.history.opening(t.history.firstStart(rows))...)
	}
	return t.filler.fill(rows.Query(items...))
}

// withAmendedDate adds the amended date to the columns that an update sets.
func (t *target) withAmendedDate(set []tree.Item) []tree.Item {
	if t.amendedDate == "" {
		return set
	}
	return append(set, tree.Item{Name: t.amendedDate, Expr: expr.Clock()})
}

func (t *target) repeatedKeyFailure() string {
	return "two rows have the same key (" + strings.Join(t.keyNames, ", ") + ")"
}

func (t *target) forbidRepeatedKeys(s *Script, rows *rel.Frame) {
	s.ForbidRepeats("look for repeated keys", t.repeatedKeyFailure(), rows.Relation, t.key.columns(rows))
}

// comparesValue reports whether a column can differ between two rows that have the same key.
// A key's own text can, under a collation that ignores case.
func (t *target) comparesValue(d *dialects.Dialect, position int, stored types.Type) bool {
	return !t.key.has(position) || stored.Kind == types.Text && d.Stored(stored).Collation != ""
}
