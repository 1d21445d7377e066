// Package native binds the user's own SQL. The engine is sent the text as it was written, with the real names of its tables.
// From the structure that package sqlsyntax has found come a query's lineage, its mistakes, and the same rows as a relational plan.
//
//	text ─▶ tables ─▶ columns ─▶ lineage
//	                     └─────▶ plan, when changes are to be followed
//
// Each stage that meets something it cannot be sure of gives a reason instead, and the query still runs.
package native

import (
	"cmp"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/sqlsyntax"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Table is what a name after FROM or JOIN means.
type Table struct {
	// Actual is the table's real name, where the name as written would not reach it.
	Actual *types.TableName
	// Name is set if a CTE may stand in for the table.
	Name *types.TableName
	// Columns is nil if the table is not known. Hides is true if it has others, which the query must not see.
	Columns []types.Column
	Hides   bool
	// Schemas are what a qualifier may put before the table's name, where FROM has put nothing.
	Schemas []string
	// Missing is the mistake to report if the engine does not know the name either.
	Missing func() *diag.Mistake
}

// Finder looks up the parts of a dotted name. It is called once for each use of a table.
type Finder func(path []string, pos diag.Pos) *Table

// text is parsed SQL, and what stands in it.
type text struct {
	*sqlsyntax.Statement
	env    *expr.Env
	source spec.Text
	// These are keyed by the position of their first token.
	tables     map[int]*tableUse
	qualifiers map[int]qualifier
	embedded   map[int]*embedded
	// hasSubject is true if # stands for a value.
	hasSubject bool
}

type tableUse struct {
	*Table
	source *sqlsyntax.Source
	// path is the name that qualifiers give it, at most.
	path []sqlsyntax.Name
	// alias is set if qualifiers need one and the query gives none. Renamed is true if that is not the table's own name.
	alias   string
	renamed bool
}

// read parses SQL and finds its tables. It is nil after a mistake.
func read(env *expr.Env, source spec.Text, find Finder, parse func(string, sqlsyntax.Grammar) (*sqlsyntax.Statement, *sqlsyntax.Error)) *text {
	statement, mistake := parse(source.Value, GrammarOf(env.Dialect))
	if mistake != nil {
		env.Mistakes.Add(source.Span(mistake.Start, mistake.End), "%s", mistake.Message).Hint = mistake.Hint
		return nil
	}
	t := &text{Statement: statement, env: env, source: source, tables: map[int]*tableUse{}, qualifiers: map[int]qualifier{}, embedded: map[int]*embedded{}}
	for _, table := range statement.Tables {
		t.tables[table.First] = &tableUse{Table: find(sqlsyntax.Texts(table.Path), t.pos(table.Range)), source: table, path: table.Path}
	}
	return t
}

// GrammarOf returns how a dialect divides text into tokens.
func GrammarOf(d *dialects.Dialect) sqlsyntax.Grammar {
	return sqlsyntax.Grammar{
		Backslashes: d.BackslashEscapes, NameQuote: d.Open, LineComment: d.LineComment, FlatComments: d.FlatComments, AlwaysRecursive: d.Recursive == "",
	}
}

func (t *text) pos(r sqlsyntax.Range) diag.Pos { return t.source.Span(t.Bytes(r)) }

// Fragment binds a piece of an expression, in which # is subject if there is one. Its type is for the caller to find.
func Fragment(env *expr.Env, source spec.Text, subject *tree.Expr, find Finder) *tree.Expr {
	t := read(env, source, find, sqlsyntax.ParseFragment)
	if t == nil {
		return expr.Invalid()
	}
	all, e := sqlsyntax.Range{End: len(t.Tokens) - 1}, &tree.Expr{Op: tree.Native, Type: tree.BooleanType}
	if subject != nil {
		t.hasSubject, e.Args = true, []*tree.Expr{subject}
	} else if t.Tokens[0].Key == "where" && all.End > 1 {
		all.First++
	}
	e.Parts = t.parts(all)
	return e
}

// parts returns some tokens as they were written, with the comments between them.
func (t *text) parts(r sqlsyntax.Range) (parts []tree.Part) {
	from := t.Tokens[r.First].Start
	for i := r.First; i < r.End; i++ {
		start, special := t.Tokens[i].Start, t.special(i)
		if special == nil {
			continue
		}
		if table, is := t.tables[i]; is {
			i = table.source.End - 1
		} else if long, is := t.qualifiers[i]; is {
			i = long.end - 1
		}
		parts, from = append(append(parts, tree.Part{Text: t.Text[from:start]}), special...), t.Tokens[i].End
	}
	return append(parts, tree.Part{Text: t.Text[from:t.Tokens[r.End-1].End]})
}

// special returns the parts for a token that the printer must treat as more than text, or nil.
func (t *text) special(i int) []tree.Part {
	token := t.Tokens[i]
	written := t.Text[token.Start:token.End]
	if table, is := t.tables[i]; is {
		return t.tableParts(table)
	} else if long, is := t.qualifiers[i]; is {
		return []tree.Part{{Text: long.alias, Quoted: true}}
	} else if filled := t.filled(i); filled != nil {
		return []tree.Part{{Token: filled}}
	}
	switch {
	case token.Kind == sqlsyntax.Placeholder:
		return []tree.Part{{Token: t.embed(i, nil).asWritten()}}
	case token.Kind == sqlsyntax.String, token.Kind == sqlsyntax.QuotedName:
		return []tree.Part{{Text: written, Quoted: true}}
	case token.Key == "#" && t.hasSubject:
		return []tree.Part{{Text: written, Subject: true}}
	}
	return nil
}

// filled returns a string with the tokens that it names filled in. It is nil if there are none.
func (t *text) filled(i int) *tree.Expr {
	token := t.Tokens[i]
	if token.Kind != sqlsyntax.String || !strings.Contains(token.Value, "{{") {
		return nil
	}
	if filled := t.env.Interpolate(token.Value, t.source.Span(token.Start, token.End)); filled != token.Value {
		return tree.String(filled)
	}
	return nil
}

// tableParts names a table. If that takes another name, the one that was written becomes its alias.
func (t *text) tableParts(table *tableUse) []tree.Part {
	d, source := t.env.Dialect, table.source
	part := tree.Part{Text: t.Written(source.Range), Table: table.Name, Aliased: source.Alias.Text != "", Alias: table.alias}
	if table.Hides {
		part.Visible = types.ColumnNames(table.Columns)
	}
	renamed := table.renamed
	if table.Actual != nil {
		part.Text = d.TableName(tree.Table{Name: *table.Actual})
		if slices.ContainsFunc(t.CTEs, func(cte *sqlsyntax.CTE) bool { return strings.EqualFold(cte.Name.Text, table.Actual.Name) }) {
			part.Text = d.Quote(cmp.Or(table.Actual.Schema, d.Server.Schema)) + "." + d.Quote(table.Actual.Name)
		}
		written := source.Path[len(source.Path)-1].Text
		renamed = renamed || !strings.EqualFold(written, table.Actual.Name) || table.alias != "" && written != table.Actual.Name
	}
	if part.Aliased || source.NoAlias || !renamed {
		return []tree.Part{part}
	}
	part.Aliased, part.Alias = true, ""
	return []tree.Part{part, {Text: " AS " + cmp.Or(table.alias, t.ownName(source))}}
}

// Query is the user's own SELECT.
type Query struct {
	*text
	CTE *tree.CTE
	// Opaque says why it is not known which columns each of the query's own is made from. It is empty if that is known.
	Opaque string
	names  *resolver
	// outputs has an entry for each of the columns that the engine describes.
	outputs []*column
	columns []types.Column
}

// Describer asks the engine for the columns of native SQL.
type Describer func(*tree.CTE) ([]types.Column, error)

// Read binds a query. It is nil after a mistake.
func Read(env *expr.Env, source spec.Text, find Finder, describe Describer) *Query {
	mistakes := len(*env.Mistakes)
	t := read(env, source, find, sqlsyntax.Parse)
	if t == nil {
		return nil
	}
	t.nameQualifiedTables()
	q := &Query{text: t, names: resolve(t, describe)}
	whole, native := t.Query, &tree.NativeQuery{}
	if body := whole.Body; whole.With != nil && body.First < body.End {
		native.Recursive, native.Body = whole.Recursive, t.parts(body)
		native.With = t.parts(sqlsyntax.Range{First: whole.With[0].First, End: body.First})
	} else {
		native.Body = t.parts(sqlsyntax.Range{End: body.End})
	}
	if len(*env.Mistakes) > mistakes {
		return nil
	}
	q.CTE, q.Opaque = &tree.CTE{Name: "native_query", Native: native}, q.names.opaque
	return q
}

// Described takes the columns that the engine has found, and holds its own to them.
func (q *Query) Described(columns []types.Column) {
	if q.Opaque != "" {
		return
	}
	own := q.names.outputs[q.Query]
	q.columns = columns
	for i := 0; i < len(columns) && len(own) == len(columns); i++ {
		at := i
		if own[i].name.Text != "" { // engines disagree about where the columns of USING go
			at = slices.IndexFunc(own, func(c *column) bool { return strings.EqualFold(c.name.Text, columns[i].Name) })
		}
		if at >= 0 {
			q.outputs = append(q.outputs, own[at])
		}
	}
	if len(q.outputs) != len(columns) {
		q.Opaque = "the engine gives it other columns than Quern would"
	}
}

// Volatile says why the same tables may give other rows, or is empty if they cannot.
func (q *Query) Volatile() string {
	reason := cmp.Or(q.Opaque, q.names.volatile)
	for i := range q.Tokens {
		if e := q.embedded[i]; e != nil {
			reason = cmp.Or(reason, rel.VolatileExpr(e.value))
		}
	}
	return reason
}

// Explain places the engine's refusal of the query. A name that Quern could not find is the cause if the engine names it too.
func (q *Query) Explain(refusal error) *diag.Mistake {
	message := strings.ToLower(refusal.Error())
	for _, s := range q.names.suspects {
		if !strings.Contains(message, strings.ToLower(s.name)) {
			continue
		} else if s.mistake != nil {
			return s.mistake()
		}
		return diag.Errorf(q.pos(s.at), "%v", refusal)
	}
	if q.Unknown != nil {
		return diag.Errorf(q.source.Span(q.Unknown.Start, q.Unknown.End), "%v", refusal)
	}
	return diag.Errorf(q.pos(sqlsyntax.Range{End: len(q.Tokens) - 1}), "%v", refusal)
}
