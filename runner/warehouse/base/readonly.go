package base

import (
	"errors"
	"slices"

	"github.com/quern-dev/quern/compiler/sqlsyntax"
	"github.com/quern-dev/quern/runner/warehouse"
)

// The runner says of each statement whether it reads, writes or defines. This file is for what users write themselves.

// Keywords that start a statement, and keywords that make one write wherever they stand.
var (
	queryStarts      = []string{"select", "with", "from", "table", "values"}
	readStarts       = []string{"select", "with", "show", "describe", "desc", "explain"}
	writeWords       = []string{"insert", "update", "delete", "merge", "into"}
	resultlessStarts = []string{
		"insert", "update", "delete", "merge", "truncate", "create", "alter", "drop", "undrop", "comment", "grant", "revoke", "analyze",
		"begin", "commit", "rollback", "use",
	}
	// A batch needs no semicolon before these.
	commandWords = []string{
		"truncate", "create", "alter", "drop", "exec", "execute", "grant", "revoke", "deny",
		"procedure", "dbcc", "backup", "restore", "kill", "shutdown",
	}
)

// onlyReads errs towards false: stopping a statement that writes would undo it unnoticed.
func onlyReads(sql string, grammar sqlsyntax.Grammar) bool {
	tokens, mistake := sqlsyntax.Tokenize(sql, grammar)
	atStart := true
	for i, token := range tokens {
		switch {
		case token.Key == ";":
			atStart = true
		case token.Key == "(":
		case atStart && !slices.Contains(queryStarts, token.Key), isKeyword(tokens[i:], writeWords):
			return false
		default:
			atStart = false
		}
	}
	return mistake == nil
}

func hasNoResult(sql string, grammar sqlsyntax.Grammar) bool {
	tokens, _ := sqlsyntax.Tokenize(sql, grammar) // the server reports a mistake
	return len(tokens) > 0 && slices.Contains(resultlessStarts, tokens[0].Key)
}

// refuseWrites catches mistakes; only a user without rights to write is safe from intent.
func refuseWrites(sql string, grammar sqlsyntax.Grammar) error {
	tokens, mistake := sqlsyntax.Tokenize(sql, grammar)
	if mistake != nil {
		return Classed(warehouse.ErrStatement, mistake)
	}
	first := slices.IndexFunc(tokens, func(t sqlsyntax.Token) bool { return t.Key != "(" && t.Key != ";" })
	if first < 0 || !slices.Contains(readStarts, tokens[first].Key) {
		return errReadOnly
	}
	for i := range tokens {
		if isKeyword(tokens[i:], writeWords) || isKeyword(tokens[i:], commandWords) {
			return errReadOnly
		}
	}
	return nil
}

var errReadOnly = errors.New("a read-only session runs only queries")

// isKeyword reports whether the first token is one of the words, and no call of a function with the same name.
func isKeyword(tokens []sqlsyntax.Token, words []string) bool {
	key := tokens[0].Key
	isCall := (key == "insert" || key == "truncate") && len(tokens) > 1 && tokens[1].Key == "("
	return !isCall && slices.Contains(words, key)
}
