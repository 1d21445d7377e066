package bind

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/partition"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/source"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/syntax"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// listed is a column of the field list, and whether a star put it there.
type listed struct {
	rel.Column
	starred bool
}

// selectFields filters the joined sources, and then makes the dataset's fields of them.
func (b *binder) selectFields() {
	frame, dataset := b.frame, b.unit.Dataset
	defer func(known int) { hintAtSiblings(b.unit.Mistakes[known:], dataset.Fields) }(len(b.unit.Mistakes))
	frame.Label("source")
	if dataset.Joins != nil {
		frame.Label("joined")
	}
	// Native SQL comes first, while the sources still have the names that it uses.
	if dataset.NativeWhere.IsSet() {
		b.filterNatively(dataset.NativeWhere)
	}
	sources, natives := make([]*tree.Expr, len(dataset.Fields)), make([]*tree.Expr, len(dataset.Fields))
	var conditions []*tree.Expr
	if dataset.Where.IsSet() {
		conditions = append(conditions, b.unit.Env.Condition(dataset.Where, expr.Context{Scope: frame}))
	}
	for i, field := range dataset.Fields {
		sources[i] = b.sourceOf(field)
		if field.Criteria != nil {
			conditions = append(conditions, b.unit.Env.Criteria(field.Criteria, b.tested(field, sources[i])))
		}
		b.secureSource(field, sources[i])
		if field.Native.IsSet() && !field.Hidden {
			natives[i] = b.native(field, sources[i])
		}
	}
	if condition := tree.AllOf(conditions...); condition != nil {
		b.pipeline.Filter(frame, "where", condition)
	}
	for _, in := range b.sources.Inputs {
		// A source's steps may write or count the rows that a later filter drops.
		if in.Source.Steps == nil {
			in.Push(frame)
		}
	}
	partitioned := b.partitionBySource()

	fields := dataset.Fields
	if fields == nil {
		fields, sources, natives = []spec.Field{{Name: spec.Text{Value: "*", Pos: dataset.Name.Pos}, Alone: true}}, []*tree.Expr{nil}, []*tree.Expr{nil}
	}
	var columns []listed
	for i, field := range fields {
		if qualifier, star := StarOf(field); star {
			for _, column := range b.every(qualifier, field.Name.Pos) {
				columns = b.list(columns, listed{column, true}, field.Name.Pos)
			}
		} else if !field.Hidden {
			columns = b.list(columns, listed{Column: b.field(field, sources[i], natives[i])}, field.Name.Pos)
		}
	}
	frame.Columns = nil
	for _, column := range columns {
		frame.Columns = append(frame.Columns, column.Column)
	}
	if len(columns) == 0 && !b.unit.Fields.Open {
		b.unit.Fail(dataset.Name.Pos, "the dataset has no columns").WithHint("list a field that is not hidden")
	}
	if dataset.Partition != nil && !partitioned {
		b.partition()
	}
	source.DropRetyped(b.sources.Inputs, frame)
}

// partitionBySource partitions before the fields are made, if by is a column of the source.
func (b *binder) partitionBySource() bool {
	if b.unit.Dataset.Partition == nil {
		return false
	}
	if _, mistake := b.frame.Find(b.unit.Dataset.Partition.By); mistake != nil {
		return false
	}
	b.partition()
	return true
}

func (b *binder) partition() { b.dates = partition.Apply(b.unit, b.sources, b.frame, b.fenced()) }

// typeOf asks the engine for the type of a plan's one column.
func (b *binder) typeOf(root *rel.Node, pos diag.Pos) types.Type {
	return b.unit.DescribeOne(b.unit.Connection.LowerForServer(root), pos)
}

// secureSource gives a field's secure_as to the column that it only copies, so that its siblings inherit it.
func (b *binder) secureSource(field spec.Field, source *tree.Expr) {
	copies := source != nil && source.Op == tree.Field && !field.Function.IsSet() && !field.Native.IsSet()
	if clearance := field.SecureAs.Value; copies && clearance != "" && !strings.EqualFold(clearance, "none") {
		b.frame.Trace(source.Field, rel.Lineage{Clearances: []string{clearance}})
	}
}

// tested returns what a field's criteria test. Text that a step goes on to normalize is an array.
func (b *binder) tested(field spec.Field, source *tree.Expr) *tree.Expr {
	for _, step := range b.unit.Dataset.Steps {
		normalize, _ := step.Action.(spec.Normalize)
		named := func(name spec.Text) bool {
			return strings.EqualFold(rel.Unquoted(name.Value), rel.Unquoted(field.Name.Value))
		}
		if step.Enabled && slices.ContainsFunc(normalize.Fields, named) && !field.Function.IsSet() && !field.Native.IsSet() {
			if array, err := expr.AsJSON(source); err == nil {
				return array
			}
		}
	}
	return source
}

// StarOf reports whether a field stands for all the columns of the sources, or of the one with a qualifier.
func StarOf(field spec.Field) (qualifier string, star bool) {
	qualifier, star = strings.CutSuffix(field.Name.Value, "*")
	return rel.Unquoted(strings.TrimSuffix(qualifier, ".")), field.Alone && star && (qualifier == "" || strings.HasSuffix(qualifier, "."))
}

// list adds a column. One that is named outright takes the place of one that a star brought.
func (b *binder) list(columns []listed, column listed, pos diag.Pos) []listed {
	i := slices.IndexFunc(columns, func(other listed) bool { return strings.EqualFold(other.Name, column.Name) })
	switch {
	case i < 0:
		return append(columns, column)
	case columns[i].starred && column.starred:
		b.unit.Fail(pos, "%s and %s both have a column named %q", columns[i].Qualifier, column.Qualifier, column.Name).
			WithHint("list the fields, and keep or rename one: - %s.%s", columns[i].Qualifier, column.Name)
	case columns[i].starred:
		columns[i] = column
	case !column.starred:
		b.unit.Fail(pos, "there would be two columns named %q", column.Name).WithHint("rename one: - other_name: %s", column.Name)
	}
	return columns
}

// every returns all the columns of one source or of all. Without discover_columns, it is those of the first run.
func (b *binder) every(qualifier string, pos diag.Pos) []rel.Column {
	var columns []rel.Column
	var names, qualifiers []string
	for _, column := range b.frame.Columns {
		qualifiers = append(qualifiers, column.Qualifier)
		if qualifier == "" || strings.EqualFold(column.Qualifier, qualifier) {
			columns, names = append(columns, column), append(names, column.Name)
		}
	}
	if columns == nil && !b.unit.Fields.Open {
		b.unit.Fail(pos, "unknown source %q", qualifier).Suggest(qualifier, slices.Compact(qualifiers))
	}
	record := b.unit.Target.Record
	if b.unit.Dataset.DiscoverColumns || b.unit.Fields.Open {
		record.Fixed = nil
		return columns
	}
	fixed := record.Fixed[qualifier]
	if fixed == nil {
		all := map[string][]string{qualifier: names}
		maps.Copy(all, record.Fixed)
		record.Fixed = all
		return columns
	}
	isIn := func(list []string) func(string) bool {
		return func(name string) bool {
			return slices.ContainsFunc(list, func(other string) bool { return strings.EqualFold(name, other) })
		}
	}
	if gone := slices.DeleteFunc(slices.Clone(fixed), isIn(names)); len(gone) > 0 {
		b.unit.Fail(pos, "the source has lost %s since the first run", strings.Join(gone, ", ")).
			WithHint("list the fields, or run once with discover_columns: true")
	}
	if added := slices.DeleteFunc(names, isIn(fixed)); len(added) > 0 {
		b.unit.Note("the source has new columns, left out by discover_columns: false: %s", strings.Join(added, ", "))
	}
	return slices.DeleteFunc(columns, func(column rel.Column) bool { return !isIn(fixed)(column.Name) })
}

// sourceOf returns a field's source value. It is nil for a field that has no use for one.
func (b *binder) sourceOf(field spec.Field) *tree.Expr {
	computed := cmp.Or(field.Function, field.Native)
	if _, star := StarOf(field); star || field.Expression.IsSet() {
		return nil
	}
	name := cmp.Or(field.Source, field.Name)
	i, path, mistake := b.frame.FindPath(name)
	if mistake == nil && len(path) == 0 {
		return b.frame.Ref(b.frame.Columns[i].ID)
	}
	switch node, _ := syntax.Parse(name.Value); {
	case mistake == nil, field.Source.IsSet() && node != nil && node.Kind != syntax.Name:
		return b.unit.Env.Bind(name, expr.Context{Scope: b.frame})
	case computed.IsSet() && !field.Source.IsSet() && field.Criteria == nil && !strings.Contains(computed.Value, "#"):
		return expr.Invalid()
	case field.Alone && hintAtSQL(mistake, name.Value):
	case field.Alone && node != nil && node.Kind != syntax.Name:
		mistake.WithHint("an expression needs a name: - name: %s", name.Value)
	}
	b.unit.Mistakes = append(b.unit.Mistakes, mistake)
	return expr.Invalid()
}

func (b *binder) native(field spec.Field, source *tree.Expr) *tree.Expr {
	e, read := b.sources.Tables.Native(field.Native, expr.Strict(expr.Settle(source)))
	if e.Op != tree.Native {
		return e
	}
	e.Type = tree.TextType
	e = e.WithType(b.typeOf(b.frame.Output(tree.Item{Name: "result", Expr: e}), field.Native.Pos))
	column := rel.Column{ID: b.frame.Define(field.Name.Value, e)}
	b.sources.Tables.Trace(b.frame, &column, read)
	return b.frame.Ref(column.ID)
}

func (b *binder) field(field spec.Field, subject, native *tree.Expr) rel.Column {
	column := rel.Column{Name: rel.Unquoted(field.Name.Value)}
	context := expr.Context{Scope: b.frame, Subject: subject, Windows: true, Partition: b.frame.Refs(b.frame.WithDate()...)}
	value := cmp.Or(native, subject)
	if function := cmp.Or(field.Expression, field.Function); function.IsSet() {
		context.Subject = value
		value = b.unit.Env.Bind(function, context)
	}
	if i, path, mistake := b.frame.FindPath(field.Name); mistake == nil && !field.Source.IsSet() && !field.Expression.IsSet() {
		column.Name = nameAsWritten(field.Name.Value, append([]string{b.frame.Columns[i].Name}, path...))
	}
	if i := slices.Index(rel.IDs(b.frame.Columns), value.Field); i >= 0 {
		column.Label, column.Description = b.frame.Columns[i].Label, b.frame.Columns[i].Description
	}
	column.Criteria = field.Criteria
	b.pipeline.Configure(b.frame, &column, source.RetypedValue(b.sources.Inputs, b.frame, field, value), field.FieldSettings)
	b.frame.Rename(column.ID, column.Name)
	return column
}

// nameAsWritten returns the last part of a path without its source's alias, in the letter case that the user gave it.
func nameAsWritten(written string, path []string) string {
	name := path[len(path)-1]
	written = strings.TrimRight(written, "\"`")
	if tail := written[max(len(written)-len(name), 0):]; strings.EqualFold(tail, name) {
		return tail
	}
	return name
}
