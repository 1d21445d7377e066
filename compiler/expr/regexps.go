package expr

import (
	"regexp"
	"strings"

	"github.com/quern-dev/quern/compiler/syntax"
	"github.com/quern-dev/quern/dialects/regex"
	"github.com/quern-dev/quern/dialects/tree"
)

// pattern binds a call's second argument, with the flags in a later one if that is given. It is false after a mistake.
func (b *binder) pattern(call *syntax.Node, flagsAt int) (text string, pattern regex.Pattern, ok bool) {
	reported := len(*b.Mistakes)
	text = b.constantText(call.Args[1])
	if flagsAt < len(call.Args) {
		flags := b.constantText(call.Args[flagsAt])
		if strings.Trim(flags, "gis") != "" {
			b.fail(call.Args[flagsAt], "unknown flags %q", flags).WithHint("i ignores case, and s lets a dot match a line break")
		}
		if flags = strings.ReplaceAll(flags, "g", ""); flags != "" { // every match is replaced anyway
			text = "(?" + flags + ")" + text
		}
	}
	if len(*b.Mistakes) > reported {
		return "", pattern, false
	}
	pattern, err := regex.Parse(text)
	if err != nil {
		b.fail(call.Args[1], "%v", err).WithHint("a native field can use the engine's own regular expressions")
	}
	return text, pattern, err == nil
}

func finds(text *tree.Expr, pattern string) *tree.Expr {
	return tree.Test(tree.RegexpLike, Exact(text)).WithText(pattern)
}

// onMatches returns an operation that makes text of what a pattern matches. The result has the text's own collation.
func onMatches(op tree.Op, text *tree.Expr, pattern string, length int, args ...*tree.Expr) *tree.Expr {
	t := boundedText(text, length)
	exact := tree.New(tree.Exact, text.Type.Computed(), text)
	return tree.New(tree.Collated, t, tree.New(op, t, append([]*tree.Expr{exact}, args...)...).WithText(pattern))
}

func regexpLike(b *binder, call *syntax.Node) *tree.Expr {
	text := b.text(call.Args[0])
	written, _, ok := b.pattern(call, 2)
	if !ok || text.IsNullLiteral() {
		return tree.Null(tree.BooleanType)
	}
	return finds(text, written)
}

func regexpExtract(b *binder, call *syntax.Node) *tree.Expr {
	text, number := b.text(call.Args[0]), tree.Int(0)
	written, pattern, ok := b.pattern(call, 3)
	if len(call.Args) > 2 {
		number = b.integer(call.Args[2])
	}
	if !ok || text.IsNullLiteral() {
		return tree.Null(tree.TextType)
	}
	group, fixed := number.IntValue()
	if !fixed || group < 0 || group > pattern.Groups() {
		b.fail(call.Args[2], "the group must be a number from 0 to %d, which is how many the pattern has", pattern.Groups())
		return Invalid()
	}
	found := onMatches(tree.RegexpExtract, text, written, text.Type.Length, number)
	return b.orMistake(call.Args[1], tree.When(found.Type, finds(text, written), found), pattern.CheckMatch(group))
}

func regexpReplace(b *binder, call *syntax.Node) *tree.Expr {
	text, replacement := b.text(call.Args[0]), b.text(call.Args[2])
	written, pattern, ok := b.pattern(call, 3)
	if !ok || text.IsNullLiteral() || replacement.IsNullLiteral() {
		return tree.Null(tree.TextType)
	}
	pieces, groups := []*tree.Expr{Exact(replacement)}, []int(nil)
	if replacement.IsConstant() && replacement.Text != "" {
		pieces, groups = b.replacement(call.Args[2], replacement.Text, pattern.Groups())
	}
	replaced := onMatches(tree.RegexpReplace, text, written, text.Type.Length*replacement.Type.Length, pieces...)
	if !replacement.NotNull { // some engines read it only once they have a match
		replaced = tree.When(replaced.Type, tree.Test(tree.IsNotNull, replacement), replaced)
	}
	return b.orMistake(call.Args[1], replaced, pattern.CheckReplace(replacement.IsConstant() && replacement.Text == "", groups...))
}

var replacementPieces = regexp.MustCompile(`(?s)\\.?|\$[0-9]?|[^\\$]+`)

// replacement splits a literal into texts and the numbers of groups, and also returns those.
func (b *binder) replacement(node *syntax.Node, text string, count int) (pieces []*tree.Expr, groups []int) {
	for _, piece := range replacementPieces.FindAllString(text, -1) {
		group := int(piece[len(piece)-1]) - '0'
		switch {
		case piece == `\\`, piece == `\$`:
			pieces = append(pieces, tree.String(piece[1:]))
		case piece[0] == '\\' && 0 <= group && group <= min(count, 9):
			pieces, groups = append(pieces, tree.Int(group)), append(groups, group)
		case piece[0] == '\\':
			b.fail(node, "%s names no group of the pattern", piece).WithHint(`\1 is the first group, \0 the whole match and \\ a backslash`)
		case piece[0] == '$' && 1 <= group && group <= count:
			b.fail(node, "%s is ambiguous", piece).WithHint(`write \%d for the group, or \%s for those characters`, group, piece)
		default:
			pieces = append(pieces, tree.String(piece))
		}
	}
	return pieces, groups
}
