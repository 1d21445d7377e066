package bind

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/changes"
	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/graph"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/source"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/steps"
	"github.com/quern-dev/quern/dialects/tree"
)

var joinKinds = map[spec.JoinKind]tree.JoinKind{
	spec.Inner: tree.InnerJoin, spec.Left: tree.LeftJoin, spec.Right: tree.RightJoin, spec.Full: tree.FullJoin, spec.Cross: tree.CrossJoin,
}

// joined returns the from source with every join.
func (b *binder) joined() *rel.Frame {
	if b.unit.Dataset.From == nil {
		return b.sources.Unknown()
	}
	aliases := rel.Names{}
	read := func(source *spec.Source) *rel.Frame {
		alias := aliasOf(source)
		if aliases.Has(alias) && (source.Alias.IsSet() || cmp.Or(source.Name, source.Dataset, source.Table).IsSet()) {
			b.unit.Fail(cmp.Or(source.Alias.Pos, source.Pos), "two sources are called %q", alias).WithHint("give one of them another name with as")
		}
		if aliases.Has(alias) {
			alias = aliases.Claim(alias, "_")
		}
		aliases.Take(alias)
		frame := b.source(source, alias)
		frame.As(alias, b.hasNativeParts())
		return frame
	}
	frame := read(b.unit.Dataset.From)
	for _, join := range b.unit.Dataset.Joins {
		before := len(b.sources.Inputs)
		other := read(join.Source)
		both := frame.Beside(other)
		var on *tree.Expr
		if join.On.IsSet() {
			on = b.unit.Env.Condition(join.On, expr.Context{Scope: both})
		}
		onlyTests := join.Kind == spec.Semi || join.Kind == spec.Anti
		for i, in := range b.sources.Inputs {
			onRight := i >= before
			in.Optional = in.Optional || join.Kind == spec.Full || join.Kind == spec.Right && !onRight || (join.Kind == spec.Left || join.Kind == spec.Lookup) && onRight
			in.Tested = in.Tested || onRight && onlyTests
		}
		frame.Label("joined")
		if onlyTests {
			frame.Match(join.Kind == spec.Semi, other.Relation, on)
			continue
		}
		if join.Kind == spec.Lookup {
			dimension := &lookup{unit: b.unit, join: join, rows: other, stored: other}
			if inputs := b.sources.Inputs[before:]; len(inputs) == 1 {
				dimension.stored = inputs[0].Rows
			}
			b.lookUp(frame, both, dimension, on)
		} else {
			frame.Join(joinKinds[join.Kind], other.Relation, on)
		}
		frame.Columns, frame.Order = both.Columns, slices.Concat(frame.Order, other.Order)
		if other.Errors != 0 {
			frame.Errors = frame.Define("errors", steps.JoinErrors(frame, frame.Ref(other.Errors)))
		}
	}
	return frame
}

// hasNativeParts reports whether verbatim SQL reads the joined sources.
func (b *binder) hasNativeParts() bool {
	return b.unit.Dataset.NativeWhere.IsSet() || slices.ContainsFunc(b.unit.Dataset.Fields, func(f spec.Field) bool { return f.Native.IsSet() })
}

func aliasOf(source *spec.Source) string {
	switch name := cmp.Or(source.Name, source.Dataset, source.Table); {
	case source.Alias.IsSet():
		return source.Alias.Value
	case name.IsSet():
		return graph.SplitName(name.Value).Name
	case source.Collection != nil:
		return graph.SplitName(source.Collection.Name.Value).Name
	case source.File != nil:
		stem, _, _ := strings.Cut(path.Base(source.File.Location()), ".")
		if strings.Trim(stem, "*?") != "" {
			return steps.Slug(stem)
		}
	case source.Calendar != nil:
		return "calendar"
	case source.Union != nil:
		return "combined"
	}
	return "source"
}

// source returns a source's rows after its own where and steps.
func (b *binder) source(from *spec.Source, alias string) *rel.Frame {
	var frame *rel.Frame
	var in *source.Input
	var testRows string
	if from == b.unit.Dataset.From {
		testRows = b.options.TestRows
	}
	if from.Union != nil && testRows == "" {
		frame = b.union(from, alias)
	} else {
		in = b.sources.Add(from, alias, testRows)
		frame = in.Rows.Fork()
	}
	qualify := func() {
		for i := range frame.Columns {
			frame.Columns[i].Qualifier = alias
		}
	}
	qualify()
	frame.Label(steps.Slug(alias + " filtered"))
	if from.Where.IsSet() {
		b.pipeline.Filter(frame, "the where of "+alias, b.unit.Env.Condition(from.Where, expr.Context{Scope: frame}))
		if in != nil {
			in.Push(frame)
		}
	}
	b.pipeline.Run(frame, from.Steps, alias)
	qualify()
	return frame
}

func (b *binder) union(source *spec.Source, alias string) *rel.Frame {
	var members []*rel.Frame
	first := len(b.sources.Inputs)
	for _, member := range source.Union {
		if member.Sync.Mode == spec.SyncFull && source.Sync.Mode != spec.SyncFull {
			inheriting := *member
			inheriting.Sync = source.Sync
			member = &inheriting
		}
		before := len(b.sources.Inputs)
		frame := b.source(member, aliasOf(member))
		changes.MarkRecent(b.unit, frame, b.sources.Inputs[before:])
		members = append(members, frame)
	}
	if members == nil {
		return b.sources.Unknown()
	}
	frame := rel.UnionFrames(steps.Slug(alias), members...)
	changes.TakeRecent(frame, b.sources.Inputs[first:])
	return frame
}

// distinguished returns every column of the joined sources, with the alias before a name that two share.
func (b *binder) distinguished() []rel.Column {
	columns := slices.Clone(b.frame.Columns)
	for i, column := range b.frame.Columns {
		if slices.ContainsFunc(b.frame.Columns, func(other rel.Column) bool {
			return other.ID != column.ID && strings.EqualFold(other.Name, column.Name)
		}) {
			columns[i].Name = column.Qualifier + "." + column.Name
		}
	}
	return columns
}
