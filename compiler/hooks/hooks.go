// Package hooks plans a space's own statements, those of before and after.
package hooks

import (
	"fmt"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/graph"
	"github.com/quern-dev/quern/compiler/native"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/sqlsyntax"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Hooks are a space's statements, in the order in which they are sent. Ahead and Behind are outside its transaction.
type Hooks struct {
	Ahead, Before, After, Behind []plan.Statement
}

// Plan returns a space's statements. Where one would commit the transaction, it goes outside, with those on its far side.
func Plan(g *graph.Graph, d *dialects.Dialect, space *spec.Space) (Hooks, diag.List) {
	r := &reader{graph: g, dialect: d, space: space}
	before, commitsBefore := r.readAll("before", space.Before)
	after, commitsAfter := r.readAll("after", space.After)
	ahead, inside := 0, len(after)
	for i, commits := range commitsBefore {
		if commits {
			ahead = i + 1
		}
	}
	if i := slices.Index(commitsAfter, true); i >= 0 {
		inside = i
	}
	return Hooks{before[:ahead], before[ahead:], after[:inside], after[inside:]}, r.mistakes
}

type reader struct {
	graph    *graph.Graph
	dialect  *dialects.Dialect
	space    *spec.Space
	mistakes diag.List
}

// readAll returns the statements under a key, and whether each must be sent outside the transaction.
func (r *reader) readAll(key string, texts []spec.Text) (statements []plan.Statement, outside []bool) {
	for i, text := range texts {
		tokens, mistake := sqlsyntax.Tokenize(text.Value, native.GrammarOf(r.dialect))
		switch {
		case mistake != nil:
			r.mistakes.Add(text.Span(mistake.Start, mistake.End), "%s", mistake.Message)
		case len(tokens) == 0:
			r.mistakes.Add(text.Pos, "this holds no statement")
		case controlsTransaction(tokens):
			r.mistakes.Add(text.Pos, "a statement of %s cannot begin or end a transaction", key).WithHint("the run has one of its own")
		default:
			sql := strings.TrimRight(r.withPrefix(text.Value, tokens), "; \t\r\n")
			statement := plan.Statement{Purpose: fmt.Sprintf("statement %d of %s", i+1, key), SQL: sql}
			if !r.dialect.TransactionalDDL && !leavesTransactionOpen(tokens) {
				statement.Kind = plan.Define
			}
			noTransaction := r.dialect.Publishing != nil || !r.space.RollbackOnFailure
			statements, outside = append(statements, statement), append(outside, noTransaction || statement.Kind == plan.Define)
		}
	}
	return statements, outside
}

func keyAt(tokens []sqlsyntax.Token, i int) string {
	if i >= len(tokens) {
		return ""
	}
	return tokens[i].Key
}

func controlsTransaction(tokens []sqlsyntax.Token) bool {
	for i, token := range tokens {
		if i > 0 && (tokens[i-1].Key != ";" || tokens[0].Key == "create") { // a procedure's body is not sent now
			continue
		}
		begins := slices.Contains([]string{"begin", "start"}, token.Key) && slices.Contains([]string{"", ";", "transaction", "tran", "work"}, keyAt(tokens, i+1))
		if begins || slices.Contains([]string{"commit", "rollback", "abort"}, token.Key) || i == 0 && token.Key == "end" {
			return true
		}
	}
	return false
}

// leavesTransactionOpen reports whether a statement is known not to commit on an engine where DDL does.
func leavesTransactionOpen(tokens []sqlsyntax.Token) bool {
	if tokens[0].Key == "set" {
		return !slices.Contains([]string{"autocommit", "password", "statement", "default"}, keyAt(tokens, 1))
	}
	return slices.Contains([]string{"(", "select", "with", "insert", "update", "delete", "merge", "replace", "call", "do"}, tokens[0].Key)
}

// tableWords are those that a table's name may follow.
var tableWords = []string{"from", "join", "into", "update", "using", "table", "view", "exists", "only", "on", "analyze", "truncate", "vacuum"}

// withPrefix puts the environment's prefix before the schema of each table that the project writes, so that a statement
// works on this environment's tables as the datasets do.
func (r *reader) withPrefix(sql string, tokens []sqlsyntax.Token) string {
	if r.graph.Project.SchemaPrefix == "" {
		return sql
	}
	var text strings.Builder
	copied := 0
	for i := 1; i < len(tokens); i++ {
		path := pathAt(tokens[i:])
		// After a comma, a bare name may as well be a column.
		if path == nil || !slices.Contains(tableWords, tokens[i-1].Key) && (tokens[i-1].Key != "," || len(path) == 1) {
			continue
		}
		if writers := r.graph.WritersOf(r.space.Connection.Value, graph.NameOf(path)); writers != nil {
			resolved := r.graph.Resolve(writers[0].Table, r.dialect.Server.Schema)
			name := types.TableName{Schema: r.dialect.FoldTable(resolved.Schema), Name: r.dialect.FoldTable(resolved.Name)}
			text.WriteString(sql[copied:tokens[i].Start] + r.dialect.TableName(tree.Table{Name: name}))
			copied = tokens[i+2*len(path)-2].End
		}
	}
	return text.String() + sql[copied:]
}

// pathAt returns the parts of the dotted name that some tokens start with, or nil.
func pathAt(tokens []sqlsyntax.Token) (path []string) {
	for i := 0; i < len(tokens) && (tokens[i].Kind == sqlsyntax.Word || tokens[i].Kind == sqlsyntax.QuotedName); i += 2 {
		path = append(path, tokens[i].Value)
		if keyAt(tokens, i+1) != "." {
			break
		}
	}
	return path
}
