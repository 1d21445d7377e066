package dialects

import (
	"errors"
	"slices"
	"strings"

	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Insert prints INSERT … SELECT.
func (d *Dialect) Insert(insert tree.Insert) (string, error) {
	p := &printer{Dialect: d}
	with, body := p.statement(insert.Query)
	head := "INSERT INTO " + p.table(insert.Table) + " " + p.columnList(insert.Query.Outputs()) + "\n"
	if d.WithLeads {
		return p.finish(with + head + body)
	}
	return p.finish(p.setting() + head + with + body)
}

// InsertValues prints an INSERT of literal rows.
func (d *Dialect) InsertValues(table tree.Table, rows [][]tree.Item) (string, error) {
	p := &printer{Dialect: d}
	texts := make([]string, len(rows))
	for i, row := range rows {
		texts[i] = "(" + strings.Join(p.values(itemExprs(row)), ", ") + ")"
	}
	return p.finish("INSERT INTO " + p.table(table) + " " + p.columnList(rows[0]) + "\nVALUES" + commas(texts))
}

func (p *printer) columnList(items []tree.Item) string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = p.stored(item.Name)
	}
	return parenthesized(names)
}

func itemExprs(items []tree.Item) []*tree.Expr {
	exprs := make([]*tree.Expr, len(items))
	for i, item := range items {
		exprs[i] = item.Expr
	}
	return exprs
}

// Delete prints a DELETE of the rows of a table that meet conditions on its own columns.
func (d *Dialect) Delete(table tree.Table, where ...*tree.Expr) (string, error) {
	p := &printer{Dialect: d}
	return p.finish("DELETE FROM " + p.table(table) + p.conditions("\nWHERE ", where))
}

// Update prints the statement that sets columns in the rows that meet a condition.
func (d *Dialect) Update(table tree.Table, set []tree.Item, where ...*tree.Expr) (string, error) {
	p := &printer{Dialect: d}
	return p.finish("UPDATE " + p.table(table) + "\nSET" + p.assignments(set, "") + p.conditions("\nWHERE ", where))
}

// CreateTableAs prints the statement that makes a table from a query's rows.
func (d *Dialect) CreateTableAs(table tree.Table, scratch bool, query *tree.Query) (string, error) {
	if d.CastsNewColumns {
		query = declared(query)
	}
	body, err := d.Select(query)
	return "CREATE " + d.tableKind(table, scratch) + "TABLE " + d.TableName(table) + d.storageClause(table) + " AS\n" + body, err
}

// declared returns a query that casts each result column to its type, but for a table's own.
func declared(query *tree.Query) *tree.Query {
	cast := *query
	cast.Union, cast.Items = nil, slices.Clone(query.Items)
	for _, branch := range query.Union {
		cast.Union = append(cast.Union, declared(branch))
	}
	for i, item := range cast.Items {
		if e := item.Expr; e.Op != tree.Declare && (e.Op != tree.Column || e.Source.Table == nil || e.Source.Table.Name.Database != "") {
			cast.Items[i].Expr = tree.New(tree.Declare, e.Type, e)
		}
	}
	return &cast
}

// CreateViewAs prints the statement that makes a view or replaces its query.
func (d *Dialect) CreateViewAs(view tree.Table, query *tree.Query) (string, error) {
	p := &printer{Dialect: d, inView: true, namesSchemas: !d.isHome(view.Name.Schema)}
	with, body := p.statement(query)
	if p.hinted && d.AggregateHint+d.AggregateSetting != "" {
		return "", errors.New("a view on " + d.Server.Product + " would silently cut the texts or arrays that this dataset joins; load it into a table instead")
	}
	return p.finish(fillNamed(d.CreateView, "{table}", p.table(view)) + "\n" + with + body)
}

// Apply prints the statements that apply changes to a target: one MERGE where the engine has it.
func (d *Dialect) Apply(merge tree.Merge) ([]string, error) {
	p := &printer{Dialect: d, qualified: true}
	target, alias := p.table(*merge.Target.Table), p.made(p.enter(merge.Target, merge.Target.Alias))
	changes := p.source(merge.Changes, nil)
	var statements []string
	if d.Merge {
		if merge.Order != nil {
			changes = p.sorted(merge.Changes, merge.Order)
		}
		statements = p.merges(merge, "MERGE INTO "+target+d.MergeHint+" AS "+alias+"\nUSING "+changes)
	} else {
		join := func(template string, action tree.MergeAction) {
			statements = append(statements, fillNamed(template, "{target}", target, "{alias}", alias, "{changes}", changes,
				"{on}", p.conditions("", []*tree.Expr{merge.On}), "{when}", p.conditions("", []*tree.Expr{action.When}),
				"{set}", p.assignments(action.Set, alias)))
		}
		if merge.Delete != nil {
			join(d.DeleteJoin, *merge.Delete)
		}
		for _, update := range merge.Updates {
			join(d.UpdateJoin, update)
		}
	}
	for i := range statements {
		statements[i], _ = p.finish(statements[i])
	}
	if d.Merge || merge.Insert == nil {
		return statements, p.err
	}
	query := &tree.Query{Items: merge.Insert.Set, From: merge.Changes, Where: []*tree.Expr{merge.Insert.When}}
	insert, err := d.Insert(tree.Insert{Table: *merge.Target.Table, Query: query})
	return append(statements, insert), errors.Join(p.err, err)
}

// sorted prints a table that has been entered, with its rows in an order.
func (p *printer) sorted(source *tree.Source, order []types.Column) string {
	names := make([]string, len(order))
	for i, column := range order {
		names[i] = p.stored(column.Name)
	}
	return "(SELECT * FROM " + p.table(*source.Table) + " ORDER BY " + strings.Join(names, ", ") + ") AS " + p.made(source.Alias)
}

func (p *printer) merges(merge tree.Merge, head string) []string {
	head += p.conditions(" ON ", []*tree.Expr{merge.On})
	when := func(matched string, action tree.MergeAction) string {
		return "\nWHEN " + matched + " AND " + indent(p.condition(action.When).within(tree.Conjunction)) + " THEN"
	}
	var statements []string
	text := head
	for i, update := range merge.Updates {
		if i > 0 && p.OneUpdateBranch {
			statements, text = append(statements, text+p.MergeEnd), head
		}
		text += when("MATCHED", update) + indent("\nUPDATE SET"+p.assignments(update.Set, ""))
	}
	if merge.Delete != nil {
		text += when("MATCHED", *merge.Delete) + "\n  DELETE"
	}
	if insert := merge.Insert; insert != nil {
		values := parenthesized(p.values(itemExprs(insert.Set)))
		text += when("NOT MATCHED", *insert) + indent("\nINSERT "+p.columnList(insert.Set)+"\nVALUES "+values)
	}
	return append(statements, text+p.MergeEnd)
}

func (p *printer) assignments(set []tree.Item, alias string) string {
	texts := make([]string, len(set))
	for i, item := range set {
		texts[i] = p.stored(item.Name) + " = " + p.value(item.Expr).within(tree.Concatenation)
		if p.QualifiesSet && alias != "" {
			texts[i] = alias + "." + texts[i]
		}
	}
	return commas(texts)
}
