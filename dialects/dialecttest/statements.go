package dialecttest

import (
	"cmp"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Printed is a sample as one dialect spells it.
type Printed struct {
	Name string
	// Statements is empty where the engine has no such statement, or refuses it with Err.
	Statements []string
	Err        error
}

type printer struct {
	*dialects.Dialect
	printed []Printed
}

func (p *printer) add(name string, statements ...string) {
	p.printed = append(p.printed, Printed{Name: name, Statements: slices.DeleteFunc(statements, func(s string) bool { return s == "" })})
}

func (p *printer) try(name string, print func() (string, error)) {
	if statement, err := print(); err != nil {
		p.printed = append(p.printed, Printed{Name: name, Err: err})
	} else {
		p.add(name, statement)
	}
}

func (p *printer) query(name string, query *tree.Query) {
	p.try(name, func() (string, error) { return p.Select(query) })
}

// Print returns every sample: the expressions, each in a SELECT from Table, then queries, writes and definitions.
func Print(d *dialects.Dialect) []Printed {
	p := &printer{Dialect: d}
	for _, sample := range Expressions() {
		p.query(sample.Name, &tree.Query{Items: []tree.Item{{Expr: sample.Expr}}, From: Table})
	}
	p.queries()
	p.writes()
	p.definitions()
	return p.printed
}

// PrintQuirks returns the operations that depend on how a column is stored, over the odd columns of all engines.
func PrintQuirks(d *dialects.Dialect) []Printed {
	p := &printer{Dialect: d}
	for _, t := range []types.Type{
		{Kind: types.Text, Length: 8, Native: "char(8)", Padded: true, Restricted: true, Collation: "Turkish_CI_AS"},
		{Kind: types.Text, Native: "VARCHAR", Collation: "en-ci"},
		{Kind: types.Decimal, Precision: 19, Scale: 4, Native: "money"},
		{Kind: types.Timestamp, LostDigits: 3, Native: "datetime"},
		{Kind: types.JSON, Native: "OBJECT"},
		{Kind: types.Other, Native: "GEOGRAPHY"},
		{Kind: types.Float, Bits: 32},
	} {
		column := Column("C", t)
		exprs := []*tree.Expr{tree.New(tree.Read, t.Computed(), column), tree.New(tree.Store, t, column), tree.Test(tree.Differs, column, column)}
		if t.Kind == types.Text {
			joined := tree.New(tree.ConcatWS, t.Computed(), tree.String("-"), column.WithNotNull(true), tree.String("x"))
			exprs = append(exprs, tree.New(tree.Replace, t.Computed(), tree.New(tree.Upper, t.Computed(), column), joined, text))
		} else {
			exprs = append(exprs, column.To(tree.TextType))
		}
		for _, e := range exprs {
			p.query(string(e.Op)+" "+t.Native, &tree.Query{Items: []tree.Item{{Expr: e}}, From: Table})
		}
	}
	return p.printed
}

func items(exprs ...*tree.Expr) []tree.Item {
	var named []tree.Item
	for i, e := range exprs {
		named = append(named, tree.Item{Name: []string{"first", "order", "Unit Price"}[i], Expr: e})
	}
	return named
}

func (p *printer) queries() {
	elements, series := &tree.Source{Alias: "element", Elements: json}, &tree.Source{Alias: "days", Series: 7}
	p.query("join elements", &tree.Query{Items: items(elements.Ordinal()), From: Table, Joins: []tree.Join{{Kind: tree.LeftJoin, Source: elements}}})
	if p.Series == "" {
		p.add("series")
	} else {
		p.query("series", &tree.Query{Items: items(series.Column(types.Column{Name: "n", Type: tree.IntegerType})), From: series})
	}
	p.query("group exactly", &tree.Query{Items: items(exact(text), tree.CountRows()), From: Table, GroupBy: []*tree.Expr{exact(text)}})
	p.query("union", &tree.Query{Union: []*tree.Query{{Items: items(total), From: Table}, {Items: items(rate), From: Table}}})
	fenced := &tree.Source{CTE: &tree.CTE{Name: "kept", Fence: true, Query: &tree.Query{Items: items(text), From: Table, Where: []*tree.Expr{flag}}}}
	first := fenced.Column(types.Column{Name: "first", Type: text.Type})
	p.query("page", &tree.Query{Items: items(first), From: fenced, OrderBy: []tree.Order{{Expr: sorted(first)}}, Limit: new(int64(10)), Offset: 20})
}

var (
	target = tree.Table{Name: types.TableName{Schema: "MART", Name: "SALES"}}
	work   = tree.Table{Name: types.TableName{Name: "QUERN_TMP_CHANGES"}, Temporary: true}
	rows   = &tree.Query{Items: []tree.Item{{Name: "A", Expr: text}}, From: Table}
)

func (p *printer) writes() {
	p.try("insert", func() (string, error) { return p.Insert(tree.Insert{Table: target, Query: rows}) })
	old, changes := &tree.Source{Alias: "target", Table: &target}, &tree.Source{Alias: "changes", Table: &work}
	column := func(source *tree.Source, name string) *tree.Expr {
		return source.Column(types.Column{Name: name, Type: count32})
	}
	action := func(code int, name string) *tree.MergeAction {
		return &tree.MergeAction{When: tree.Test(tree.Equal, column(changes, "ACT"), tree.Int(code)), Set: []tree.Item{{Name: name, Expr: column(changes, name)}}}
	}
	statements, err := p.Apply(tree.Merge{
		Target: old, Changes: changes, On: tree.Test(tree.SameKey, column(old, "ID"), column(changes, "ID")),
		Delete: action(1, "ID"), Updates: []tree.MergeAction{*action(2, "I"), *action(3, "N")}, Insert: action(4, "ID"),
	})
	p.printed = append(p.printed, Printed{"merge", statements, err})
}

func (p *printer) definitions() {
	var columns []dialects.ColumnDefinition
	for i, t := range Types {
		columns = append(columns, dialects.ColumnDefinition{Column: types.Column{Name: "C" + tree.Int(i).Text, Type: t, NotNull: true}})
	}
	key := dialects.Index{Name: "SALES_KEY", Columns: []types.Column{columns[1].Column, columns[3].Column}}
	p.add("create schema", p.OnSchema(p.CreateSchema, "it's [new]"))
	p.add("create table", p.CreateTable(target, false, columns, nil))
	p.add("create temporary table", p.CreateTable(work, false, columns[1:4], []dialects.Index{key}))
	p.add("create scratch table", p.CreateTable(target, true, columns[:1], nil))
	p.add("drop table", p.Drop(target), p.Drop(work))
	p.try("create view", func() (string, error) { return p.CreateViewAs(target, rows) })
	p.add("show view", p.About(p.ShowView, target.Name))
	p.add("drop view", p.OnTable(p.DropView, target))
	p.add("add column", p.OnColumn(p.AddColumn, target, columns[1]))
	p.add("alter type", p.OnColumn(p.AlterType, target, columns[1]))
	p.add("drop column", p.OnColumn(p.DropColumn, target, columns[1]))
	p.add("create index", p.OnIndex(p.CreateIndex, target, key))
	p.add("create index on long text", p.OnIndex(p.CreateIndex, target, dialects.Index{Name: key.Name, Columns: []types.Column{columns[0].Column}}))
	p.add("create key", p.OnIndex(p.CreateKey, target, key))
	p.add("drop index", p.OnIndex(p.DropIndex, target, dialects.Index{Name: key.Name}))
	p.add("truncate", p.OnTable(p.Truncate, target))
	p.add("analyze", p.OnTable(p.Analyze, target))
	p.add("transaction", p.Begin, p.Snapshot, p.OnTables(p.LockSources, []types.TableName{target.Name}), p.Commit)
	automatic := func(name, column string, define func(*dialects.Dialect, tree.Table, string) dialects.Automatic) {
		if define == nil {
			p.add(name)
			return
		}
		made := define(p.Dialect, target, column)
		table := p.CreateTable(target, false, []dialects.ColumnDefinition{{Column: types.Column{Name: column}, Definition: cmp.Or(made.InNewTable, made.Definition)}}, nil)
		p.add(name, slices.Concat(made.Before, []string{table}, made.After)...)
	}
	automatic("identity", "IdentityID", p.Identity)
	automatic("amended date", "InputAmendedDate", p.AmendedDate)
	var triggers []string
	if p.AmendedTrigger != nil {
		triggers = []string{
			p.AmendedTrigger(p.Dialect, target, "InputAmendedDate", nil, false),
			p.AmendedTrigger(p.Dialect, target, "InputAmendedDate", []string{"ID", "Unit Price"}, true),
		}
	}
	p.add("amended trigger", triggers...)
	p.add("identity insert", p.OnTable(p.IdentityOn, target), p.OnTable(p.IdentityOff, target))
}

var (
	quotedText = regexp.MustCompile(`'[^']*'`)
	comment    = regexp.MustCompile(`#.*`)
	calledName = regexp.MustCompile(`(\w+)\(`)
)

// CheckNames fails unless each function and type in the dialect's samples is in one of some files of words.
func CheckNames(t *testing.T, d *dialects.Dialect, paths ...string) {
	t.Helper()
	documented := map[string]bool{}
	for _, path := range paths {
		list, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		maps.Copy(documented, dialects.Words(comment.ReplaceAllString(string(list), "")))
	}
	used := map[string]string{}
	for _, sample := range slices.Concat(Print(d), PrintQuirks(d)) {
		for _, match := range calledName.FindAllStringSubmatch(quotedText.ReplaceAllString(strings.Join(sample.Statements, "\n"), ""), -1) {
			used[match[1]] = sample.Name
		}
	}
	for _, sample := range Types {
		for _, spelled := range []string{d.TypeName(sample), d.CastName(sample)} {
			name, _, _ := strings.Cut(strings.Fields(spelled)[0], "(")
			used[name] = sample.String()
		}
	}
	for _, name := range slices.Sorted(maps.Keys(used)) {
		if !documented[name] {
			t.Errorf("%s: %s is not in %s", used[name], name, paths)
		}
	}
}
