package changes

import (
	"slices"
	"strings"
	"time"

	"github.com/quern-dev/quern/compiler/graph"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/source"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/unit"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
)

// A sync compares only the rows that a recently stamped source row is part of. That gives what a full run would
// if every row of the result is made from one row of each source: rows that have left, and rows that have come with
// old stamps, are found by their keys.

// recentColumn carries, through a union, whether each member's row is recent.
const recentColumn = "quern_recent"

// recentAmong returns the condition for a frame's rows that a recent row of some inputs is part of.
// It is nil if that cannot be told.
func recentAmong(u *unit.Unit, frame *rel.Frame, inputs []*source.Input) *tree.Expr {
	conditions := []*tree.Expr{}
	for _, in := range inputs {
		var condition *tree.Expr
		switch {
		case in.Marked != 0:
			condition = tree.FirstOf(tree.BooleanType, frame.Ref(in.Marked), tree.Bool(true))
		case in.Source.Sync.Mode == spec.SyncTimestamp:
			condition = in.Recent(u, &u.Previous, in.Rows)
		case isStatic(in):
			continue
		}
		if condition == nil || slices.ContainsFunc(rel.Reads(condition), func(id tree.FieldID) bool { return !frame.Has(id) }) {
			return nil
		}
		if !slices.ContainsFunc(conditions, func(other *tree.Expr) bool { return tree.Same(other, condition) }) {
			conditions = append(conditions, condition)
		}
	}
	if len(conditions) == 0 {
		return tree.Bool(false)
	}
	return tree.AnyOf(conditions...)
}

func isStatic(in *source.Input) bool {
	return in.Source.Sync.Mode == spec.SyncOff || in.Source.Calendar != nil
}

func syncs(u *unit.Unit) bool {
	for source := range u.Dataset.Sources() {
		if source.Sync.Mode == spec.SyncTimestamp {
			return true
		}
	}
	return false
}

// MarkRecent gives a union's member a column that says which of its rows are recent.
func MarkRecent(u *unit.Unit, member *rel.Frame, inputs []*source.Input) {
	if !syncs(u) {
		return
	}
	recent := recentAmong(u, member, inputs)
	if recent == nil {
		recent = tree.Bool(true)
	}
	member.Put(recentColumn, member.Define(recentColumn, recent))
}

// TakeRecent hides that column again, and lets the members' inputs find it.
func TakeRecent(union *rel.Frame, inputs []*source.Input) {
	if i := union.Index(recentColumn); i >= 0 {
		for _, in := range inputs {
			in.Marked = union.Columns[i].ID
		}
		union.Columns = slices.Delete(union.Columns, i, i+1)
	}
}

// timestamps plans the sync of a dataset's sources.
type timestamps struct {
	unit    *unit.Unit
	sources *source.Set
	work    Work
}

// obstacle says why recent rows are not enough to bring the target up to date, or is empty.
func (t timestamps) obstacle() string {
	for _, in := range t.sources.Inputs {
		switch {
		case isStatic(in):
		case in.Tested:
			return "a change in " + in.Name + " leaves no stamp on the rows that its semi or anti join keeps"
		case in.Source.Sync.Mode != spec.SyncTimestamp:
			return in.Name + " has no timestamp to sync on; give it one, or sync: off"
		case in.Optional:
			return "a row that appears in " + in.Name + " with an old stamp would change rows that the outer join had filled with NULLs"
		}
	}
	switch {
	case t.unit.Dataset.Partition != nil:
		return "the processing dates choose the rows"
	case t.unit.Dataset.PartitionValues != nil:
		return "the values of its partition choose the rows"
	case t.work.Rows.MixesRows() != "":
		return "through " + t.work.Rows.MixesRows() + ", a row that changes or leaves can change rows that have no new stamp"
	}
	return t.work.Volatile
}

// upstreamKey is where a record holds the digest of upstreamDefinitions.
const upstreamKey = "upstream definitions"

// upstreamDefinitions returns a digest of the definitions that the sources' rows follow from. A change there
// can change rows and leave their stamps, unless the stamp is an amended date or old rows are left alone.
func (t timestamps) upstreamDefinitions() string {
	var definitions []string
	for _, other := range t.unit.Graph.Upstream(t.unit.Dataset) {
		definitions = append(definitions, undosOf(t.unit, other)...)
		amended := other.Target.AmendedDate != "" && slices.ContainsFunc(t.sources.Inputs, func(in *source.Input) bool {
			return strings.EqualFold(in.Source.Sync.Timestamp.Value, other.Target.AmendedDate)
		})
		if amended || other.Target.Option == spec.Append || other.Partition != nil || other.Space.Connection.Value != t.unit.Connection.Name {
			continue
		}
		found, err := t.unit.Connection.Find(t.unit.Graph.Resolve(graph.OwnTable(other), t.unit.Connection.Home()))
		if err == nil && found.Existing == nil {
			if theirs := t.unit.Deferred([]graph.Writer{{Dataset: other, Table: graph.OwnTable(other)}}, t.unit.Dataset.Name.Pos); theirs != nil {
				found = theirs.Location
			}
		}
		if !t.unit.Failed(err, t.unit.Dataset.Name.Pos) {
			record := found.Schema.Record(found.Name, other.ID())
			definitions = append(definitions, record.Definition, record.Discovered[upstreamKey])
		}
	}
	if definitions == nil {
		return ""
	}
	return dialects.Digest(definitions...)
}

// planSync reads the watermarks, and returns the condition for the rows to compare, or nil for all.
func (t timestamps) planSync(script *load.Script, sameDefinition bool) *tree.Expr {
	record := t.unit.Target.Record
	if upstream := t.upstreamDefinitions(); upstream != "" {
		t.unit.Remember(upstreamKey, upstream)
		sameDefinition = sameDefinition && t.unit.Recall(upstreamKey) == upstream
	}
	if !sameDefinition {
		record.Watermarks = nil
	}
	if !syncs(t.unit) {
		return nil
	}
	var synced []*source.Input
	for _, in := range t.sources.Inputs {
		if in.Source.Sync.Mode == spec.SyncTimestamp && in.Stamp(t.unit, in.Rows) != nil {
			synced = append(synced, in)
		}
	}
	if obstacle := t.obstacle(); obstacle != "" {
		t.unit.Note("the sync reads everything: %s", obstacle)
		record.Watermarks = nil
		return nil
	}
	var recent *tree.Expr
	switch since := !t.unit.Options.Since.IsZero(); {
	case t.unit.Target.Existing == nil, t.unit.Options.FullRefresh:
	case !sameDefinition && !since:
		t.unit.Note("the sync reads everything this time, because its definition, or one upstream, has changed")
	case t.unit.TargetIsEmpty():
		t.unit.Note("the sync reads everything this time, because the target is empty")
	default:
		recent = recentAmong(t.unit, t.work.Rows, t.sources.Inputs)
		if !sameDefinition {
			record.Definition = "" // the rows before that time still follow the old one
		}
	}
	since := t.unit.Options.Since
	if recent == nil {
		record.Watermarks, since = nil, time.Time{}
	}
	for _, in := range synced {
		in.ReadWatermark(t.unit, script, record, in.Rows, t.unit.Connection, since)
	}
	return recent
}
