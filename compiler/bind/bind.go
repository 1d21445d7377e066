// Package bind turns a dataset's definition into a relational plan: it joins the sources, makes the fields and runs the steps.
// It may ask about the data, and executes nothing.
package bind

import (
	"cmp"
	"slices"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/partition"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/source"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/steps"
	"github.com/quern-dev/quern/compiler/unit"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Dataset is a bound definition.
type Dataset struct {
	// Rows has the plan and its columns.
	Rows    *rel.Frame
	Sources *source.Set
	// Writes are the rows that write steps send to other tables.
	Writes []Write
	// ErrorSites are the places where a record error can arise, in order.
	ErrorSites []steps.Site
	// Lookups are the joins that must be shown to find one row, and Unknown the given values of the target's unknown member.
	Lookups []Lookup
	Unknown []tree.Item
	// Dates is zero unless the dataset is partitioned.
	Dates partition.Dates
	// Fenced is true when the plan might fail on a row that a stand-in's table would never hold. See schemas.Connection.Runnable.
	Fenced bool
}

// Write is a write step, and the rows that reach it.
type Write struct {
	Rows *rel.Frame
	spec.Write
}

// Volatile says why the dataset may load other rows from the same tables, or is empty if it is deterministic.
func (d *Dataset) Volatile() string {
	reason := d.Rows.Volatile()
	for _, write := range d.Writes {
		reason = cmp.Or(reason, write.Rows.Volatile())
	}
	return reason
}

// Options change what is bound, for a preview. The zero value binds the whole definition.
type Options struct {
	// Step, if set, stops after that many steps. With 0, the rows are the joined sources.
	Step *int
	// TestRows is a file to read in place of the from source.
	TestRows string
}

// Bind binds a unit's dataset, in the order that the manual gives. It reads the sources into an empty set, and reports to the unit.
func Bind(u *unit.Unit, sources *source.Set, options Options) *Dataset {
	b := &binder{unit: u, sources: sources, options: options}
	b.pipeline = &steps.Pipeline{Env: u.Env, Host: host{b}, TracksErrors: u.Dataset.ErrorsField.IsSet()}
	b.bind()
	return &Dataset{Rows: b.frame, Sources: sources, Writes: b.writes, ErrorSites: b.pipeline.Sites, Lookups: b.lookups, Unknown: b.unknown, Dates: b.dates, Fenced: b.fenced()}
}

// binder is one definition being bound.
type binder struct {
	unit     *unit.Unit
	sources  *source.Set
	options  Options
	pipeline *steps.Pipeline
	// frame is the dataset's rows so far. It is nil until the sources are joined.
	frame   *rel.Frame
	writes  []Write
	dates   partition.Dates
	lookups []Lookup
	unknown []tree.Item
}

func (b *binder) bind() {
	u, dataset, step := b.unit, b.unit.Dataset, b.options.Step
	for _, name := range dataset.DependsOn {
		if u.Graph.Named(dataset, name.Value) == nil {
			u.Fail(name.Pos, "unknown dataset %q", name.Value).Suggest(name.Value, u.DatasetNames())
		}
	}
	b.frame = b.joined()
	if step != nil && *step == 0 {
		b.frame.Columns = b.distinguished()
		return
	}
	b.selectFields()
	if dataset.Distinct {
		b.frame.Label("distinct_rows")
		b.frame.Distinct(b.frame.WithDate(rel.IDs(b.frame.Columns)...)...)
		b.frame.Order, b.frame.Errors = nil, 0
	}
	if step != nil {
		b.pipeline.Run(b.frame, dataset.Steps[:min(*step, len(dataset.Steps))], "")
		return
	}
	b.pipeline.Run(b.frame, dataset.Steps, "")
	b.addColumn(dataset.ErrorsField, func() *tree.Expr { return steps.ErrorsArray(b.frame) })
	if dataset.Partition != nil && b.frame.Date != 0 {
		b.addColumn(dataset.Partition.As, func() *tree.Expr { return b.frame.Ref(b.frame.Date) })
	}
	b.limit()
	b.unknown = b.bindUnknown()
}

func (b *binder) addColumn(name spec.Text, value func() *tree.Expr) {
	if !name.IsSet() {
		return
	}
	if b.frame.Index(name.Value) >= 0 && !b.unit.Fields.Open {
		b.unit.Fail(name.Pos, "the dataset already has a column named %q", name.Value).WithHint("choose another name")
	}
	b.frame.Put(name.Value, b.frame.Define(name.Value, value()))
}

// limit keeps the first rows. Ties are settled by the other columns, so that every run and engine keeps the same ones.
func (b *binder) limit() {
	order, limit := b.unit.OrderBy(b.frame), b.unit.Dataset.Limit
	if limit == nil {
		return
	}
	order = b.frame.TotalOrder(order, nil)
	b.frame.Label("first_rows")
	if b.frame.Date == 0 {
		b.frame.Sort(order, limit, 0)
		return
	}
	rank := b.frame.Define("place", expr.Ranking(tree.RowNumber, &tree.Window{PartitionBy: b.frame.Refs(b.frame.Date), OrderBy: order}))
	b.frame.Filter(tree.Test(tree.LessOrEqual, b.frame.Ref(rank), tree.Int(*limit)))
}

// fenced reports whether the plan so far can fail, or holds native SQL, which might.
func (b *binder) fenced() bool {
	isQuery := func(in *source.Input) bool { return in.Source.SQL.IsSet() }
	return b.pipeline.Sites != nil || b.frame != nil && b.frame.CanFail() || slices.ContainsFunc(b.sources.Inputs, isQuery) || b.hasNativeParts()
}

// host is the steps.Host of a dataset.
type host struct{ binder *binder }

func (h host) Ask(purpose string, question *rel.Node) (types.Result, error) {
	result := h.binder.sources.Ask(purpose, question, h.binder.fenced())
	return result, h.binder.unit.Err
}

func (h host) Recall(key string) string { return h.binder.unit.Recall(key) }

func (h host) Remember(key, value string) { h.binder.unit.Remember(key, value) }

func (h host) Dates() (*rel.Relation, tree.FieldID) {
	return h.binder.dates.Relation(h.binder.unit.Fields)
}

func (h host) Write(rows *rel.Frame, write spec.Write) {
	h.binder.writes = append(h.binder.writes, Write{rows, write})
}

func (h host) Analyze(texts *rel.Node) *rel.Frame {
	return h.binder.sources.Landings.Analyze(texts, h.binder.fenced())
}
