package hooks

import (
	"cmp"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/graph"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/sqlsyntax"
	"github.com/quern-dev/quern/compiler/syntax"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// tableWords are those that a table's bare name may follow. Elsewhere it may as well be a column's.
var tableWords = []string{
	"from", "join", "into", "using", "table", "view", "exists", "only", "on", "ignore", "verbose",
	"insert", "update", "replace", "analyze", "truncate", "vacuum", "cluster", "copy", "lock",
}

// spell fills in a statement's tokens, and has it work on this environment's tables as the datasets do.
func (r *reader) spell(source spec.Text, tokens []sqlsyntax.Token) (statement Statement) {
	project := r.graph.Project
	var text strings.Builder
	copied, lastTable := 0, -1
	for i := 0; i < len(tokens); i++ {
		replacement, last := r.filled(source, tokens, i)
		if path := pathAt(tokens[i:]); path != nil && i > 0 && project.SchemaPrefix != "" {
			isTable := slices.Contains(tableWords, tokens[i-1].Key) || tokens[i-1].Key == "," && lastTable == i-2
			table, parts := r.ownTable(path, isTable)
			last += 2*cmp.Or(parts, len(path)) - 2
			if parts > 0 {
				replacement, lastTable = r.dialect.TableName(tree.Table{Name: table}), last
			}
			if parts > 0 && project.Deferred != nil {
				statement.Needs = append(statement.Needs, table)
			} else if parts == 0 && r.isDeferred(path, tokens[i-1].Key == "schema") {
				statement.Foreign = strings.Join(path, ".")
			}
		}
		if replacement != "" {
			text.WriteString(source.Value[copied:tokens[i].Start] + replacement)
			copied = tokens[last].End
		}
		i = last
	}
	statement.SQL = strings.TrimRight(text.String()+source.Value[copied:], "; \t\r\n")
	return statement
}

// filled returns the literal for a {{token}} or a string with some, if one starts at tokens[first], and the position of its end.
func (r *reader) filled(source spec.Text, tokens []sqlsyntax.Token, first int) (literal string, last int) {
	token, last := tokens[first], first
	env, pos := expr.Env{Tokens: r.graph.Project.Tokens, Mistakes: &r.mistakes}, source.Span(token.Start, token.End)
	var value *tree.Expr
	switch rest := source.Value[token.Start:]; {
	case token.Kind == sqlsyntax.String:
		if text := env.Interpolate(token.Value, pos); text != token.Value {
			value = tree.String(text)
		}
	case strings.HasPrefix(rest, "{{"):
		if match := syntax.TokenPattern.FindStringSubmatch(rest); match != nil && strings.HasPrefix(rest, match[0]) {
			last = slices.IndexFunc(tokens, func(end sqlsyntax.Token) bool { return end.End >= token.Start+len(match[0]) })
			value = env.Token(match[1], pos)
		}
	}
	if value == nil || last < first {
		return "", first
	}
	literal, err := r.dialect.Operand(value)
	if err != nil {
		r.mistakes.Add(pos, "%v", err)
	}
	return literal, last
}

// ownTable returns this environment's name for the table of the project that a dotted name starts with, and how many parts that takes.
// Those are 0 if there is no such table. The rest of the name would be a column's.
func (r *reader) ownTable(path []string, mayBeBare bool) (table types.TableName, parts int) {
	for parts = len(path); parts > 1 || parts == len(path) && mayBeBare; parts-- {
		if writers := r.graph.WritersOf(r.space.Connection.Value, graph.NameOf(path[:parts])); writers != nil {
			resolved := r.graph.Resolve(writers[0].Table, r.dialect.Server.Schema)
			return types.TableName{Schema: r.dialect.FoldTable(resolved.Schema), Name: r.dialect.FoldTable(resolved.Name)}, parts
		}
	}
	return table, 0
}

// isDeferred reports whether a dotted name leads into a schema that a deferred environment has for one of the spaces.
// The connection's own schema does not count, since the environments share what is there.
func (r *reader) isDeferred(path []string, endsInSchema bool) bool {
	if !endsInSchema {
		path = path[:len(path)-1]
	}
	project := r.graph.Project
	for _, peer := range project.Deferred {
		for _, space := range project.Spaces {
			schema := peer.SchemaPrefix + space.Schema.Value
			isNamed := slices.ContainsFunc(path, func(part string) bool { return strings.EqualFold(part, schema) })
			if isNamed && space.Schema.IsSet() && !strings.EqualFold(schema, r.dialect.Server.Schema) {
				return true
			}
		}
	}
	return false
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
