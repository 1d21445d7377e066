package compiler

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/syntax"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// evaluated works out a dataset's rows without planning to write them. It reads the tables upstream as they stand,
// unless that gives mistakes: their definitions may have changed since they were built.
func (c *Compiler) evaluated(dataset *spec.Dataset, preview *PreviewOptions) (*builder, error) {
	b, err := c.evaluateOnce(dataset, preview)
	if !errors.Is(err, ErrMistaken) || c.graph.Upstream(dataset) == nil {
		return b, err
	}
	options := c.options
	options.Selected = func(*spec.Dataset) bool { return true }
	*c = *New(c.graph, c.world, options)
	return c.evaluateOnce(dataset, preview)
}

func (c *Compiler) evaluateOnce(dataset *spec.Dataset, preview *PreviewOptions) (*builder, error) {
	b, err := c.newBuilder(dataset)
	if err != nil {
		return nil, err
	}
	b.preview, c.built[dataset] = preview, b
	defer delete(c.built, dataset)
	b.evaluate()
	b.finish()
	if b.outcome() == nil && b.fields.Open {
		return b, errUnbuilt
	}
	return b, b.outcome()
}

// sorted returns the dataset's rows in its own order, and at most limit of them if that is set.
func (b *builder) sorted(limit *int64) *tree.Query {
	rows := b.frame.Fork()
	var order []tree.Order
	if b.preview == nil || b.preview.Step == nil {
		order = b.order(rows)
	}
	if limit != nil || order != nil && (b.dataset.Limit == nil || rows.Date != 0 || !rows.IsSorted()) {
		rows.Sort(order, limit, 0)
	}
	return rows.Select()
}

// Select returns the one query that gives a dataset's rows, with the transitory datasets that it reads inside it.
func (c *Compiler) Select(dataset *spec.Dataset) (string, error) {
	b, err := c.evaluated(dataset, nil)
	if err != nil {
		return "", err
	}
	if b.onlyCopies() != nil {
		columns := columnsOf(b.frame)
		for i := range columns {
			columns[i].Name = b.site.dialect.Fold(columns[i].Name)
		}
		b.frame = b.script.ScanTable(tree.Table{Name: b.own.name}, "", columns)
	}
	return b.standIns(func(pending *unbuilt) *tree.Query {
		if !pending.transitory {
			return nil
		}
		rows, _ := pending.rows() // only a landing can fail
		return rows
	}).Select(b.sorted(nil))
}

// PreviewOptions say which of a dataset's rows are wanted.
type PreviewOptions struct {
	Limit int64
	// Step is nil for all the steps. Input is a file to read in place of the from source.
	Step  *int
	Input string
	// Lazy asks only for the record errors that would fail a run.
	Lazy bool
}

// Preview is the queries that show a dataset's rows without writing them.
type Preview struct {
	// Errors has a statement for each place where a record error can arise, in order. One with no slots would fail a run.
	Errors []plan.Statement
	SQL    string
	// Columns are the rows' own, which a driver may describe less exactly.
	Columns []types.Column
}

// Preview returns queries that can run now, whatever has not been built.
func (c *Compiler) Preview(dataset *spec.Dataset, options PreviewOptions) (*Preview, error) {
	b, err := c.evaluated(dataset, &options)
	if err != nil {
		return nil, err
	}
	preview := &Preview{Columns: columnsOf(b.frame)}
	for _, site := range b.Sites {
		if options.Lazy && site.Mode != spec.Fail {
			continue
		}
		sql, err := b.explore(errorsQuery(site, dataset.Key))
		if err != nil {
			return nil, err
		}
		preview.Errors = append(preview.Errors, errorsStatement(site, sql))
	}
	if !options.Lazy {
		preview.SQL, err = b.explore(b.sorted(&options.Limit))
	}
	return preview, err
}

func columnsOf(frame *rel.Frame) []types.Column {
	columns := make([]types.Column, len(frame.Columns))
	for i, column := range frame.Columns {
		columns[i] = types.Column{Name: column.Name, Type: frame.Ref(column.ID).Type}
	}
	return columns
}

// Description is what the compiler knows of a dataset.
type Description struct {
	Table  types.TableName
	Exists bool
	// Count is the query for the number of rows in the table.
	Count   string
	Columns []Column
	// Reads lists the columns of the sources, as source.column.
	Reads []string
	// Changes says how the sources' columns differ from those of the last run.
	Changes, Notes []string
}

// Column is one of a dataset's columns, with its lineage.
type Column struct {
	rel.Column
	rel.Lineage
	Type types.Type
	Key  bool
}

// Describe describes a dataset. Lineage is whole only when the purpose is Describing.
func (c *Compiler) Describe(dataset *spec.Dataset) (*Description, error) {
	b, err := c.build(dataset)
	if err != nil {
		return nil, err
	}
	description := &Description{Table: b.own.name, Exists: b.own.existing != nil, Notes: b.plan.Notes}
	description.Count = b.script.Select(load.Count(b.script.ScanTable(tree.Table{Name: b.own.name}, "", nil).Relation))
	for _, in := range b.inputs {
		for _, column := range in.rows.Columns {
			description.Reads = append(description.Reads, in.rows.Lineage(column.ID).Sources...)
		}
	}
	key, _ := b.columnsOf(b.frame, dataset.Key)
	if b.table == nil {
		return description, nil
	}
	stored := b.storedRows(b.table)
	for _, column := range stored.Columns {
		described := Column{Column: column, Type: stored.Ref(column.ID).Type}
		if i := b.frame.Index(column.Name); i >= 0 {
			own := b.frame.Columns[i]
			described.Column, described.Lineage = own, b.frame.Lineage(own.ID)
			described.Key = slices.ContainsFunc(key, func(part rel.Column) bool { return part.Name == own.Name })
		}
		description.Columns = append(description.Columns, described)
	}
	description.Changes = changes(b.previous.Sources, b.own.record.Sources)
	return description, nil
}

func changes(before, now map[string]map[string]string) []string {
	var found []string
	for source, columns := range now {
		for name, t := range columns {
			if old, known := before[source][name]; before[source] != nil && !known {
				found = append(found, fmt.Sprintf("%s.%s is new (%s)", source, name, t))
			} else if known && old != t {
				found = append(found, fmt.Sprintf("%s.%s was %s and is %s", source, name, old, t))
			}
		}
		for name := range before[source] {
			if _, kept := columns[name]; !kept {
				found = append(found, fmt.Sprintf("%s.%s is gone", source, name))
			}
		}
	}
	slices.Sort(found)
	return found
}

// Reader is what one API key may see.
type Reader struct {
	Attributes map[string]string
	Clearances []string
}

// Errors of Stored.
var (
	ErrNotBuilt = errors.New("the dataset has not been built yet")
	ErrWithheld = errors.New("the reader has no clearance for any of the dataset's fields")
)

// Stored returns the query for a page of a dataset's table, and its columns. A limit of 0 is all the rows.
// The purpose must be Describing.
func (c *Compiler) Stored(dataset *spec.Dataset, reader *Reader, limit, offset int64) (string, []types.Column, error) {
	b, err := c.build(dataset)
	if err != nil {
		return "", nil, err
	} else if b.own.existing == nil || b.table == nil {
		return "", nil, ErrNotBuilt
	}
	rows := b.storedRows(b.own.existing)
	// Others may write to the table too. Where any lineage is unknown, a reader gets nothing.
	writers := b.graph.writersOf(b.site.name, writtenName(dataset.Space, dataset.Target.Table))
	if found := b.open(b.site, b.own.name, writers, dataset.Name.Pos); reader != nil && (found == nil || b.fields.Open) {
		return "", nil, cmp.Or(b.err, ErrWithheld)
	} else if reader != nil {
		found.producers = append(found.producers, b)
		for i := range rows.Columns {
			b.trace(rows, &rows.Columns[i], found)
		}
	}
	// What a changed definition has not written yet is not there to read.
	b.fields.Open = true
	visible := slices.Clone(rows.Columns)
	order := b.order(rows)
	key, _ := b.columnsOf(rows, dataset.Key)
	if reader != nil {
		var withheld []tree.FieldID
		visible = slices.DeleteFunc(visible, func(column rel.Column) bool {
			secret := slices.ContainsFunc(rows.Lineage(column.ID).Clearances, func(needed string) bool {
				return !slices.Contains(reader.Clearances, needed)
			})
			if secret {
				withheld = append(withheld, column.ID)
			}
			return secret
		})
		// The order of the rows would give a withheld column away.
		isWithheld := func(id tree.FieldID) bool { return slices.Contains(withheld, id) }
		order = slices.DeleteFunc(order, func(key tree.Order) bool { return slices.ContainsFunc(rel.Reads(key.Expr), isWithheld) })
		key = slices.DeleteFunc(key, func(column rel.Column) bool { return isWithheld(column.ID) })
		if rows.Order = nil; dataset.RowSecurity.IsSet() {
			rows.Filter(b.rowSecurity(rows, reader))
		}
	}
	if rows.Columns = visible; len(visible) == 0 {
		return "", nil, ErrWithheld
	}
	if limit > 0 {
		rows.Order = append(rel.IDs(key), rows.Order...)
		rows.Sort(rows.TotalOrder(order, nil), &limit, offset)
	} else if order != nil {
		rows.Sort(order, nil, 0)
	}
	sql, err := b.site.dialect.Select(rows.Select())
	return sql, columnsOf(rows), errors.Join(err, b.mistakes.Err())
}

// Label returns the label of one of the columns that Stored gave.
func (c *Compiler) Label(dataset *spec.Dataset, column string) spec.Label {
	frame := c.built[dataset].frame
	if i := frame.Index(column); i >= 0 {
		return frame.Columns[i].Label
	}
	return nil
}

// rowSecurity returns the condition for a reader's rows. It is false for one who lacks an attribute, or whose attribute
// does not fit its column. Without a reader it only looks for mistakes.
func (b *builder) rowSecurity(rows *rel.Frame, reader *Reader) *tree.Expr {
	env, rule := *b.Env, b.dataset.RowSecurity
	env.Tokens, env.ExactText = map[string]spec.Token{}, true
	maps.Copy(env.Tokens, b.Tokens)
	for _, match := range syntax.TokenPattern.FindAllStringSubmatch(rule.Value, -1) {
		attribute, isAttribute := strings.CutPrefix(match[1], "reader.")
		if !isAttribute {
			continue
		}
		if env.Tokens[match[1]] = (spec.Token{}); reader == nil {
			continue
		}
		value, has := reader.Attributes[attribute]
		if !has {
			return tree.Bool(false)
		}
		env.Tokens[match[1]] = spec.Token{Type: tree.TextType, Value: types.ValueOf(value)}
	}
	if reader == nil {
		return env.Condition(rule, expr.Context{Scope: rows})
	}
	known := len(rows.Columns)
	env.Mistakes = new(diag.List)
	if condition := env.Condition(rule, expr.Context{Scope: rows}); len(*env.Mistakes) == 0 && len(rows.Columns) == known {
		return condition
	}
	return tree.Bool(false)
}
