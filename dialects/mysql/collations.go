package mysql

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// The server refuses to mix most collations, and where it does mix them, its choice may not be the one that the result's type names.

// matchCollations wraps the spellings in which texts meet.
func (f flavour) matchCollations(d *dialects.Dialect) {
	wrap := func(match func(*tree.Expr) func(*tree.Expr) *tree.Expr, ops ...tree.Op) {
		d.Wrap(ops, func(e *tree.Expr, spell dialects.Spelling) *tree.Expr {
			if !slices.ContainsFunc(e.Args, isExact) {
				e = dialects.WithArgs(e, tree.MapAll(e.Args, match(e))...)
			}
			return spell(e)
		})
	}
	wrap(f.asParts, tree.Coalesce, tree.Concat, tree.ConcatWS, tree.Replace, tree.ReplaceFolded, tree.Trim, tree.TrimLeft, tree.TrimRight,
		tree.PadLeft, tree.PadRight, tree.SplitPart)
	wrap(f.asCompared, tree.Equal, tree.NotEqual, tree.Less, tree.LessOrEqual, tree.Greater, tree.GreaterOrEqual,
		tree.In, tree.NotIn, tree.Between, tree.SameKey)
	d.Align = func(value *tree.Expr, t types.Type) *tree.Expr {
		if value.IsNullLiteral() && t.Collation != "" {
			return dialects.Fill(value, "NULL") // cast to text, it would bring in the session's collation
		}
		return f.partOf(value, t.Collation)
	}
}

func isExact(e *tree.Expr) bool { return e.Op == tree.Exact || e.Op == tree.Sorted }

func isUnicode(collation string) bool { return strings.HasPrefix(collation, "utf8mb4_") }

// asParts gives the texts that make up a result its collation.
func (f flavour) asParts(e *tree.Expr) func(*tree.Expr) *tree.Expr {
	collation := e.Type.Collation
	for _, arg := range e.Args {
		collation = cmp.Or(collation, arg.Type.Collation)
	}
	mixed := slices.ContainsFunc(e.Args, func(arg *tree.Expr) bool { return f.partOf(arg, collation) != arg })
	return func(arg *tree.Expr) *tree.Expr {
		// REPLACE and its like take the other texts into the first one's character set.
		if mixed && arg.Type.Collation != "" && !isUnicode(arg.Type.Collation) && !arg.IsNullLiteral() {
			return inCollation(arg, f.unicode(collation))
		}
		return f.partOf(arg, collation)
	}
}

func (f flavour) partOf(text *tree.Expr, collation string) *tree.Expr {
	switch {
	case collation == "", text.Type.Kind != types.Text, text.IsNullLiteral(), isExact(text):
		return text
	case text.IsConstant():
		// A literal takes on any collation whose character set has its characters.
		if isUnicode(collation) || !strings.ContainsFunc(text.Text, func(r rune) bool { return r > unicode.MaxASCII }) {
			return text
		}
	case cmp.Or(text.Type.Collation, f.collation) == collation:
		return text
	}
	return inCollation(text, f.unicode(collation))
}

// asCompared lets the database's default collation, which a file's columns have too, give way to another.
// So does the one for copies of legacy text. Between two others it does not choose, since that would decide which rows match.
func (f flavour) asCompared(e *tree.Expr) func(*tree.Expr) *tree.Expr {
	other := slices.IndexFunc(e.Args, func(arg *tree.Expr) bool {
		own := arg.Type.Collation
		return isUnicode(own) && own != f.collation && own != f.accentCollation && !strings.HasSuffix(own, "_bin")
	})
	if other < 0 {
		other = slices.IndexFunc(e.Args, func(arg *tree.Expr) bool { return arg.Type.Collation == f.accentCollation })
	}
	return func(arg *tree.Expr) *tree.Expr {
		if own := cmp.Or(arg.Type.Collation, f.collation); other < 0 || own != f.collation && own != f.accentCollation {
			return arg
		}
		return f.partOf(arg, e.Args[other].Type.Collation)
	}
}

func (f flavour) exact(e *tree.Expr) *tree.Expr { return f.byCodePoint(e.Args[0]) }

func (f flavour) byCodePoint(text *tree.Expr) *tree.Expr {
	if text.IsNullLiteral() || text.Op == tree.Column && text.Type.Collation == f.exactCollation {
		return text
	}
	return inCollation(text, f.exactCollation)
}

func inCollation(text *tree.Expr, collation string) *tree.Expr {
	template := "CONVERT({0} USING utf8mb4) COLLATE "
	switch {
	case text.IsConstant():
		template = "_utf8mb4{0} COLLATE "
	case text.Op == tree.Column && isUnicode(text.Type.Collation):
		template = "{0} COLLATE "
	}
	collated := dialects.FillAt(tree.Postfix, text, template+collation, text)
	collated.Type.Collation = collation
	return collated
}

func (f flavour) collated(e *tree.Expr) *tree.Expr {
	return dialects.FillAt(tree.Postfix, e, "{0!} COLLATE "+f.unicode(e.Type.Collation))
}

// unicode returns a collation that holds all of Unicode and compares like the given one.
func (f flavour) unicode(collation string) string {
	switch {
	case isUnicode(collation):
		return collation
	case strings.HasSuffix(collation, "_bin"), strings.HasSuffix(collation, "_cs"):
		return "utf8mb4_bin"
	case collation != "" && !strings.HasPrefix(collation, "utf") && !strings.HasPrefix(collation, "ascii"):
		// A legacy collation has its language's own letters, such as å, which the default would take for others.
		return f.accentCollation
	}
	return f.collation
}
