package expr

import (
	"cmp"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/syntax"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

var countType = types.Type{Kind: types.Integer, Bits: 32}

// boundedText returns the type of text made from value, of at most length characters or, for 0, of any length.
func boundedText(value *tree.Expr, length int) types.Type {
	const worthBounding = 1 << 20
	if length > worthBounding {
		length = 0
	}
	return types.Type{Kind: types.Text, Length: length, Collation: value.Type.Collation}
}

// joinedType returns the type of texts put end to end.
func joinedType(texts ...*tree.Expr) types.Type {
	t, bounded := tree.TextType, true
	for _, text := range texts {
		t.Length, t.Collation = t.Length+text.Type.Length, cmp.Or(t.Collation, text.Type.Collation)
		bounded = bounded && text.Type.Length > 0
	}
	if !bounded {
		t.Length = 0
	}
	return t
}

func changeCase(op tree.Op, text *tree.Expr) *tree.Expr {
	if op == tree.Lower && text.IsConstant() && text.Text == strings.ToLower(text.Text) {
		return text
	}
	// Under some collations one letter becomes as many as three, as in ﬃ.
	return callOrNull(op, boundedText(text, 3*text.Type.Length), text)
}

func caseFunction(op tree.Op) function {
	return function{1, 1, func(b *binder, call *syntax.Node) *tree.Expr { return changeCase(op, b.text(call.Args[0])) }}
}

func length(b *binder, call *syntax.Node) *tree.Expr {
	return callOrNull(tree.Length, countType, b.text(call.Args[0]))
}

func md5(b *binder, call *syntax.Node) *tree.Expr {
	value := Settle(b.bind(call.Args[0]))
	switch value.Type.Kind {
	case types.JSON:
		b.fail(call.Args[0], "engines write the same JSON in different ways, so its md5 would differ").WithHint("take that of its properties")
	case types.Binary:
	default:
		value = ToText(value)
	}
	return callOrNull(tree.MD5, types.TextOf(32), value)
}

// unlessEmpty gives otherwise where text is empty, which engines treat each in their own way.
func unlessEmpty(text, result, otherwise *tree.Expr) *tree.Expr {
	switch {
	case result.IsNullLiteral(), text.IsConstant() && text.Text != "":
		return result
	case text.IsConstant():
		return otherwise
	}
	size := tree.New(tree.Length, countType, text)
	return tree.When(result.Type, tree.Test(tree.Equal, size, tree.Int(0)), otherwise, tree.Test(tree.Greater, size, tree.Int(0)), result)
}

func trimFunction(op tree.Op) function {
	return function{1, 2, func(b *binder, call *syntax.Node) *tree.Expr {
		args := bindAll(call.Args, b.text)
		trimmed := callOrNull(op, args[0].Type.Computed(), args...)
		if len(args) == 1 {
			return trimmed
		}
		return unlessEmpty(args[1], trimmed, args[0])
	}}
}

// maxTextLength is more characters than any text has, and few enough for every engine to count.
const maxTextLength = 1_000_000_000

// clamped returns a count of characters, brought to between floor and maxTextLength.
func clamped(count *tree.Expr, floor int) *tree.Expr {
	if n, fixed := count.IntValue(); fixed {
		return tree.Int(min(max(n, floor), maxTextLength))
	} else if count.IsNullLiteral() || floor == 0 && (count.Op == tree.Length || count.Op == tree.Position) {
		return count
	}
	arms := []*tree.Expr{tree.Test(tree.Less, count, tree.Int(floor)), tree.Int(floor)}
	if wholeDigits(count) > safeDigits {
		arms = append(arms, tree.Test(tree.Greater, count, tree.Int(maxTextLength)), tree.Int(maxTextLength))
	}
	return tree.When(count.Type.Computed(), append(arms, count)...)
}

// truncatedType returns the type of at most count characters of a text.
func truncatedType(text, count *tree.Expr) types.Type {
	if n, fixed := count.IntValue(); fixed && (text.Type.Length == 0 || n < text.Type.Length) {
		return boundedText(text, max(n, 1))
	}
	return text.Type.Computed()
}

func substring(b *binder, call *syntax.Node) *tree.Expr {
	text, start := b.text(call.Args[0]), b.integer(call.Args[1])
	first := clamped(start, 1)
	if len(call.Args) == 2 {
		return callOrNull(tree.Substring, text.Type.Computed(), text, first)
	}
	count := b.integer(call.Args[2])
	t := truncatedType(text, count)
	if n, fixed := start.IntValue(); !fixed || n < 1 {
		// As in standard SQL, the positions before the first count towards the length.
		count = Arithmetic(tree.Subtract, Arithmetic(tree.Add, start, count), first)
	}
	return callOrNull(tree.Substring, t, text, first, clamped(count, 0))
}

func edgeFunction(op tree.Op) function {
	return function{2, 2, func(b *binder, call *syntax.Node) *tree.Expr {
		text, count := b.text(call.Args[0]), clamped(b.integer(call.Args[1]), 0)
		return callOrNull(op, truncatedType(text, count), text, count)
	}}
}

func position(b *binder, call *syntax.Node) *tree.Expr {
	return callOrNull(tree.Position, countType, b.text(call.Args[1]), b.text(call.Args[0]))
}

func replaceFunction(op tree.Op) function {
	return function{3, 3, func(b *binder, call *syntax.Node) *tree.Expr {
		args := bindAll(call.Args, b.text)
		t := boundedText(args[0], args[0].Type.Length*args[2].Type.Length)
		if args[1].IsConstant() && args[2].IsConstant() && args[2].Type.Length <= args[1].Type.Length {
			t = args[0].Type.Computed()
		}
		replaced := callOrNull(op, t, args...)
		if op == tree.Replace {
			return replaced
		}
		return unlessEmpty(args[1], replaced, args[0])
	}}
}

func concat(b *binder, call *syntax.Node) *tree.Expr {
	return Join(tree.String(""), bindAll(call.Args, b.text)...)
}

func concatWS(b *binder, call *syntax.Node) *tree.Expr {
	return Join(b.text(call.Args[0]), bindAll(call.Args[1:], b.text)...)
}

// Join puts a separator between those of the texts that are not NULL.
func Join(separator *tree.Expr, texts ...*tree.Expr) *tree.Expr {
	texts = slices.DeleteFunc(slices.Clone(texts), (*tree.Expr).IsNullLiteral)
	switch {
	case separator.IsNullLiteral():
		return separator
	case len(texts) == 0:
		texts = []*tree.Expr{tree.String("")}
	}
	if separator.IsConstant() && separator.Text == "" {
		if whole := tree.New(tree.Concat, joinedType(texts...), texts...); whole.NotNull && len(texts) > 1 {
			return whole
		}
	}
	t := joinedType(append(slices.Repeat([]*tree.Expr{separator}, len(texts)-1), texts...)...)
	return tree.New(tree.ConcatWS, t, append([]*tree.Expr{separator}, texts...)...).WithNotNull(separator.NotNull)
}

// likeEscape is the escape character of the patterns that Quern writes.
const likeEscape = "!"

var likeEscaper = strings.NewReplacer("!", "!!", "%", "!%", "_", "!_")

// likePattern returns LIKE for a pattern whose plain characters are escaped, naming the escape only if it is used.
func likePattern(text *tree.Expr, pattern string) *tree.Expr {
	like := tree.Test(tree.Like, text, tree.String(pattern))
	if strings.Contains(pattern, likeEscape) {
		like.Text = likeEscape
	}
	return like
}

func matchFunction(before, after string) function {
	return function{2, 2, func(b *binder, call *syntax.Node) *tree.Expr {
		text, part := b.text(call.Args[0]), b.text(call.Args[1])
		switch {
		case text.IsNullLiteral() || part.IsNullLiteral():
			return tree.Null(tree.BooleanType)
		case part.IsConstant():
			return likePattern(tree.New(tree.Exact, text.Type.Computed(), text), before+likeEscaper.Replace(part.Text)+after)
		case before == after:
			return tree.Test(tree.Greater, tree.New(tree.Position, countType, text, part), tree.Int(0))
		}
		end := tree.Right
		if before == "" {
			end = tree.Left
		}
		piece := tree.New(end, text.Type.Computed(), text, tree.New(tree.Length, countType, part))
		return tree.Test(tree.Equal, Exact(piece), Exact(part))
	}}
}

func padFunction(op tree.Op) function {
	return function{2, 3, func(b *binder, call *syntax.Node) *tree.Expr {
		text, width, pad := b.text(call.Args[0]), clamped(b.integer(call.Args[1]), 0), tree.String(" ")
		if len(call.Args) > 2 {
			pad = b.text(call.Args[2])
		}
		t := boundedText(text, 0)
		if n, fixed := width.IntValue(); fixed {
			t.Length = max(n, 1)
		}
		return unlessEmpty(pad, callOrNull(op, t, text, width, pad), callOrNull(tree.Left, t, text, width))
	}}
}

func splitPart(b *binder, call *syntax.Node) *tree.Expr {
	text, delimiter, n := b.text(call.Args[0]), b.text(call.Args[1]), b.integer(call.Args[2])
	part := callOrNull(tree.SplitPart, text.Type.Computed(), text, delimiter, clamped(n, -maxTextLength))
	index, fixed := n.IntValue()
	switch {
	case delimiter.IsConstant() && delimiter.Text == "":
		b.fail(call.Args[1], "the delimiter is empty")
	case fixed && index == 0:
		b.fail(call.Args[2], "parts count from 1, or back from -1")
	case !fixed && !part.IsNullLiteral():
		part = tree.When(part.Type, tree.Test(tree.NotEqual, n, tree.Int(0)), part)
	}
	return unlessEmpty(delimiter, part, tree.Null(part.Type))
}
