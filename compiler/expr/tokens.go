package expr

import (
	"maps"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/syntax"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Token returns a token's value as a typed literal.
func (env *Env) Token(name string, pos diag.Pos) *tree.Expr {
	token, known := env.Tokens[name]
	switch {
	case !known:
		names := slices.Sorted(maps.Keys(env.Tokens))
		mistake := env.Mistakes.Add(pos, "unknown token %q", name).WithHint("define it under tokens in quern.yaml, or pass --token %s=…", name)
		if closest := diag.Closest(name, names); closest != "" {
			mistake.WithHint("did you mean %q?", closest)
		}
		return Invalid()
	case token.Err != nil:
		*env.Mistakes = append(*env.Mistakes, token.Err)
		return Invalid()
	case !token.Value.Valid:
		return tree.Null(token.Type)
	case token.Type.Kind == types.Text:
		return tree.String(token.Value.Text)
	}
	if number, err := Number(token.Value.Text); err == nil && token.Type.Kind.IsNumber() {
		return number
	}
	return tree.Value(token.Type, token.Value)
}

// Interpolate fills in the tokens that a piece of text names. Any other braces are plain characters.
func (env *Env) Interpolate(text string, pos diag.Pos) string {
	if !strings.Contains(text, "{{") {
		return text
	}
	return syntax.TokenPattern.ReplaceAllStringFunc(text, func(written string) string {
		name := syntax.TokenPattern.FindStringSubmatch(written)[1]
		if _, known := env.Tokens[name]; !known {
			return written
		}
		return env.Token(name, pos).Text
	})
}
