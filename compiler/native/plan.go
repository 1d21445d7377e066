package native

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/sqlsyntax"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Catalog is what a plan needs of the warehouse.
type Catalog interface {
	// Scan starts a relation from one use of a table, with a column for each of the table's. It is nil if that cannot be done.
	Scan(*Table) *rel.Frame
	// Describe asks the engine for the columns of a plan, whose root is an Output.
	Describe(*rel.Node) ([]types.Column, error)
}

// planner turns a query into operators. It panics with a refusal where they might not give the engine's own result.
type planner struct {
	*resolver
	fields  *rel.Fields
	catalog Catalog
	// ids has the field of each column. A CTE is planned again for each use, which gives its columns new ones.
	ids map[*column]tree.FieldID
	// altered holds the fields whose stored values would not compute as the query's own do. They can only be passed on.
	altered rel.FieldSet
	work    int
}

type refusal string

// mostWork bounds the tokens that a planner goes over, which CTEs and aliases can multiply. A question counts as questionWork.
const mostWork, questionWork = 2 << 20, 4000

// Plan returns the query's rows as operators over its tables, with some fields for its columns. If it cannot, it says why.
// Only the engine knows the types of scalar expressions, so this asks it several times.
func (q *Query) Plan(fields *rel.Fields, ids []tree.FieldID, catalog Catalog) (plan *rel.Node, whyNot string) {
	if reason := cmp.Or(q.Volatile(), q.names.unplannable); reason != "" {
		return nil, reason
	}
	defer func() {
		switch caught := recover().(type) {
		case nil:
		case refusal:
			plan, whyNot = nil, string(caught)
		default:
			panic(caught)
		}
	}()
	p := &planner{resolver: q.names, fields: fields, catalog: catalog, ids: map[*column]tree.FieldID{}}
	rows := p.query(q.Query)
	values := rows.Refs(p.idsOf(q.outputs)...)
	for i, t := range p.typesOf(rows, values) {
		column := q.columns[i]
		if t.Kind != column.Type.Kind || t.Scale != column.Type.Scale {
			p.refuse("the type of %s would not stay the same", column.Name)
		}
		value := values[i]
		if own := value.Type.Collation; own != "" && own != p.env.Dialect.Stored(column.Type).Collation {
			p.refuse("%s is compared by the collation %s, which its own column lacks", column.Name, own)
		}
		if p.isConverted(column.Type) {
			value = rel.Usual(&tree.Expr{Op: tree.Written, Type: column.Type, Path: []string{"", ""}, Args: []*tree.Expr{value}})
		}
		rows.Add(rel.Project{Definition: rel.Definition{Field: ids[i], Name: column.Name, Expr: value}, Faults: rel.Safe})
	}
	passOnKeys(rows, rel.Reads(values...), ids)
	rows.Add(rel.Keep{Fields: ids})
	return rows.Node, ""
}

// passOnKeys declares that the keys among some fields are keys of their twins too.
func passOnKeys(rows *rel.Relation, fields, twins []tree.FieldID) {
	for _, key := range rows.Keys() {
		var own []tree.FieldID
		for _, id := range key {
			if i := slices.Index(fields, id); i >= 0 {
				own = append(own, twins[i])
			}
		}
		if len(own) == len(key) {
			rows.AddKey(own...)
		}
	}
}

func (p *planner) refuse(format string, args ...any) { panic(refusal(fmt.Sprintf(format, args...))) }

// unsupported refuses something that has no operator.
func (p *planner) unsupported(what string) {
	p.refuse("Quern does not follow changes through %s", what)
}

func (p *planner) spend(work int) {
	p.work += work
	if p.work > mostWork {
		p.refuse("its SQL is too large to follow changes through")
	}
}

// idOf returns the field of a column that has been planned, or that only copies one.
func (p *planner) idOf(c *column) tree.FieldID {
	for p.ids[c] == 0 && c.copies {
		c = c.parents[0]
	}
	return p.ids[c]
}

func (p *planner) idsOf(columns []*column) []tree.FieldID {
	ids := make([]tree.FieldID, len(columns))
	for i, c := range columns {
		ids[i] = p.idOf(c)
	}
	return ids
}

func (p *planner) bind(columns []*column, ids []tree.FieldID) {
	for i, c := range columns {
		p.ids[c] = ids[i]
	}
}

// typesOf asks the engine for the types of some values over a relation.
func (p *planner) typesOf(rows *rel.Relation, values []*tree.Expr) []types.Type {
	if len(values) == 0 {
		return nil
	}
	p.spend(questionWork)
	items := make([]tree.Item, len(values))
	for i, value := range values {
		items[i] = tree.Item{Name: "value_" + strconv.Itoa(i), Expr: value}
	}
	rows = rows.Fork()
	rows.Seal()
	columns, err := p.catalog.Describe(rows.Output(items...))
	if err != nil || len(columns) != len(values) {
		p.refuse("the engine does not take its SQL in parts: %v", err)
	}
	found := make([]types.Type, len(columns))
	for i, column := range columns {
		found[i] = column.Type
	}
	return found
}

// isConverted reports whether Quern reads a column of some type as another, as it does an enum.
func (p *planner) isConverted(t types.Type) bool {
	field := &tree.Expr{Op: tree.Field, Text: "value", Type: t}
	plain, _ := p.env.Dialect.Size(field)
	read, _ := p.env.Dialect.Size(rel.Usual(field))
	return read != plain
}

// use refuses values that read an altered field.
func (p *planner) use(values ...*tree.Expr) {
	for _, value := range values {
		value.Walk(func(part *tree.Expr) {
			if part.Op == tree.Field && p.altered.Has(part.Field) {
				p.refuse("it computes with %s, which might not be the same once it is stored", part.Text)
			}
		})
	}
}

// query returns a query's rows, and binds its columns.
func (p *planner) query(q *sqlsyntax.Query) *rel.Relation {
	p.spend(q.Body.End - q.Body.First)
	var b *block
	switch {
	case q.Select != nil:
		b = p.selection(q)
	case q.Rows != nil:
		p.unsupported("VALUES")
	case q.Operator == "":
		b = p.newBlock(p.query(q.Operands[0]))
		p.bind(p.outputs[q], p.idsOf(p.outputs[q.Operands[0]]))
	default:
		b = p.newBlock(p.setOperation(q))
	}
	if p.isFence(q) {
		b.rows.Fence()
		return b.rows
	} else if p.isTotal(q) && q.Offset == nil && !q.LooseLimit && (q.Limit == nil || p.count(q.Limit) > 0) {
		return b.rows
	} else if q.Limit != nil && !q.LooseLimit {
		order, count := b.order(q.OrderBy), p.count(q.Limit)
		b.rows.Sort(order, &count, p.count(q.Offset))
		b.markTies(b.mayTie((&sqlsyntax.Window{OrderBy: q.OrderBy}).Exprs()...))
	} else if q.Limit != nil || q.Offset != nil {
		p.unsupported("this kind of limit")
	}
	return b.rows
}

// count returns the number in a LIMIT or an OFFSET, which may be nil.
func (p *planner) count(e *sqlsyntax.Expr) int64 {
	if e == nil {
		return 0
	}
	text := p.Written(e.Bare().Range)
	if e.Kind == sqlsyntax.Embedded {
		text = p.embedded[e.First].value.Text
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		p.unsupported(p.at(e.Range))
	}
	return n
}

// order returns sort keys with their NULLs where the engine puts them.
func (b *block) order(keys []sqlsyntax.Order) []tree.Order {
	order, nulls := make([]tree.Order, len(keys)), b.env.Dialect.NullsOrder
	for i, key := range keys {
		kind := b.meaning(key.Expr).Kind // the engine may take a token for a position
		constant := (kind == sqlsyntax.Constant || kind == sqlsyntax.Embedded) && b.reads(key.Expr) == nil
		if constant || key.Nulls == "" && nulls == dialects.NullsBySetting {
			b.unsupported("the order by " + b.at(key.Range))
		}
		first := nulls == dialects.NullsHigh && key.Descending || nulls == dialects.NullsLow && !key.Descending
		order[i] = tree.Order{Expr: b.keys(key.Expr)[0], Descending: key.Descending, NullsFirst: key.Nulls == "first" || key.Nulls == "" && first}
	}
	return order
}

// setOperation makes a union. For INTERSECT and EXCEPT, it then groups equal rows and looks at which operands have them.
func (p *planner) setOperation(q *sqlsyntax.Query) *rel.Relation {
	if q.ByName || q.All && q.Operator != "union" {
		p.unsupported("this kind of " + strings.ToUpper(q.Operator))
	}
	outputs := p.outputs[q]
	var names []string
	for _, c := range outputs {
		names = append(names, cmp.Or(c.name.Text, "value"))
	}
	var branches []rel.Branch
	for i, operand := range q.Operands {
		rows := p.query(operand)
		values := rows.Refs(p.idsOf(p.outputs[operand])...)
		for j, c := range p.outputs[operand] {
			if c.expr != nil && c.expr.Kind == sqlsyntax.Constant && c.expr.Name == "null" {
				values[j] = tree.Null(types.Type{})
			}
		}
		p.use(values...)
		branches = append(branches, rel.Branch{Relation: rows, Values: append(values, tree.Int(i))})
	}
	for i, name := range names {
		p.checkBranches(name, branches, i)
	}
	rows, ids := p.fields.Union("combined", append(names, "operand"), branches...)
	ids, operand := ids[:len(outputs)], rows.Ref(ids[len(outputs)])
	p.bind(outputs, ids)
	if q.Operator == "union" {
		if !q.All {
			rows.Distinct(rel.SetOf(ids...).IDs()...)
		}
		return rows
	}
	call, wanted := tree.New(tree.Max, operand.Type, operand), 0
	if q.Operator == "intersect" {
		call, wanted = tree.New(tree.Count, tree.IntegerType, operand), len(branches)
		call.Distinct = true
	}
	grouping := rows.Grouping()
	found := grouping.Aggregate("operands", call)
	grouping.By(ids...)
	rows.Filter(tree.Test(tree.Equal, found, tree.Int(wanted)))
	return rows
}

// checkBranches refuses a column of a union whose values the engine would have to convert by its own rules.
func (p *planner) checkBranches(name string, branches []rel.Branch, position int) {
	var first *types.Type
	for _, branch := range branches {
		t := branch.Values[position].Type
		if t.Kind == types.Null {
			continue
		}
		first = cmp.Or(first, &t)
		if !comparesAlike(*first, t) || t.Scale != first.Scale || t.Padded || t.IsUnbounded() != first.IsUnbounded() {
			p.refuse("the parts of its union have different types for %s", name)
		}
	}
}

// comparesAlike reports whether values of two types are equal just when they would be in either type.
func comparesAlike(a, b types.Type) bool {
	plain := !slices.Contains([]types.Kind{types.Null, types.JSON, types.Other}, a.Kind)
	return plain && a.Kind == b.Kind && a.Collation == b.Collation && a.Padded == b.Padded && (a.Kind != types.Float || a.Bits == b.Bits)
}
