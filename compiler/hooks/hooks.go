// Package hooks plans a space's own statements, those of before and after.
package hooks

import (
	"fmt"
	"slices"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/graph"
	"github.com/quern-dev/quern/compiler/native"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/sqlsyntax"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
)

// Hooks are a space's statements, in the order in which they are sent. Ahead and Behind are outside its transaction.
type Hooks struct {
	Ahead, Before, After, Behind []Statement
}

// Statement is one of them.
type Statement struct {
	plan.Statement
	// Needs lists the tables that it names in an environment that defers. It is left out unless that has built them all.
	Needs []types.TableName
	// Foreign is set if it names something else of a deferred environment's, which it could change. It is then left out too.
	Foreign string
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
func (r *reader) readAll(key string, texts []spec.Text) (statements []Statement, outside []bool) {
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
			statement := r.spell(text, tokens)
			statement.Purpose = fmt.Sprintf("statement %d of %s", i+1, key)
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
