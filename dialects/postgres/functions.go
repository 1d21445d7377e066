package postgres

import (
	"maps"
	"strings"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/regex"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

func addFunctions(d *dialects.Dialect) {
	maps.Copy(d.Functions, map[tree.Op]dialects.Spelling{
		tree.SameKey: dialects.SameKeyByCoalesce,
		tree.Cast:    cast,
		tree.Parses:  parses(d.Server),
		tree.Matches: func(e *tree.Expr) *tree.Expr {
			return dialects.FillAt(tree.Comparison, e, "{0!} ~ {1}", exact(e), tree.String("^"+e.Text+"$"))
		},
		tree.Misread:  dialects.MisreadByForm(hasOthers, dialects.ShapeOfAnyYear),
		tree.Upper:    upper(d.Server),
		tree.Fail:     fail,
		tree.Read:     read,
		tree.Store:    store,
		tree.Declare:  declare,
		tree.Now:      dialects.As("clock_timestamp()"),
		tree.LocalNow: func(e *tree.Expr) *tree.Expr { return dialects.Fill(e, "timezone({0}, now())", tree.String(e.Text)) },

		tree.Round: func(e *tree.Expr) *tree.Expr {
			return dialects.Fill(e, "ROUND({*})", asNumeric(e.Args[0]), asInt32(e.Args[1]))
		},
		// AVG also sums the squares, which overflow long before the values do.
		tree.Average: func(e *tree.Expr) *tree.Expr {
			return dialects.FillAt(tree.Multiplication, e, "SUM({distinct}{0}){over} / COUNT({distinct}{0}){over}")
		},

		tree.Exact:         exact,
		tree.Sorted:        sorted(d.Server),
		tree.Collated:      collated(d.Server),
		tree.Length:        dialects.AsFunction("LENGTH"),
		tree.Position:      dialects.AsFunction("STRPOS"), // POSITION takes no COLLATE
		tree.Trim:          dialects.AsFunction("BTRIM"),
		tree.ReplaceFolded: replaceFolded,
		tree.StringAgg:     stringAgg,

		tree.DateAdd:   dateAdd,
		tree.DateTrunc: dateTrunc,
		tree.Elapsed:   elapsed,
		tree.Extract:   extract,

		tree.AtTimeZone: dialects.AtTimeZoneByName("timezone({1}, {0})"),
		tree.MD5:        md5,
	})
	dialects.Regexps{
		Notation: regex.Notation{End: "$", Code: `\U%08x`, UnicodeWords: true}, Group: `\`, Whole: `\&`,
		Like: "{0!} ~ {1}", Extract: "COALESCE(SUBSTRING({0}, {1}), '')", Replace: "REGEXP_REPLACE({*}, 'g')",
	}.Add(d)
	d.Wrap([]tree.Op{tree.Substring, tree.Left, tree.Right, tree.PadLeft, tree.PadRight, tree.SplitPart, tree.Lag, tree.Lead}, func(e *tree.Expr, spell dialects.Spelling) *tree.Expr {
		return spell(dialects.WithArgs(e, append(e.Args[:1:1], tree.MapAll(e.Args[1:], asInt32)...)...))
	})
	// Every other function drops the padding of CHAR(n) by itself.
	d.Wrap([]tree.Op{tree.ConcatWS, tree.Coalesce, tree.Like, tree.NotLike}, func(e *tree.Expr, spell dialects.Spelling) *tree.Expr {
		return spell(e.Map(unpadded))
	})
	d.Wrap([]tree.Op{tree.Add, tree.Subtract, tree.Multiply, tree.Divide, tree.Less, tree.LessOrEqual, tree.Greater, tree.GreaterOrEqual}, bareFloats)
	dialects.RoundQuotientsOnce(d)
	d.Align = func(value *tree.Expr, _ types.Type) *tree.Expr { return unpadded(value) }
	dialects.SearchExactly(d, func(t types.Type) bool { return t.Collation != "" || t.Native == "citext" }, tree.Position, tree.Replace, tree.SplitPart)
}

func md5(e *tree.Expr) *tree.Expr {
	if e.Args[0].Type.Kind == types.Text { // the database may have another encoding
		return dialects.Fill(e, "MD5(CONVERT_TO({0}, 'UTF8'))")
	}
	return dialects.AsFunction("MD5")(e)
}

// bareFloats writes a float literal as a plain number where the double beside it makes it a double.
func bareFloats(e *tree.Expr, spell dialects.Spelling) *tree.Expr {
	left, right := e.Args[0], e.Args[1]
	isDouble := left.Type.Kind == types.Float && left.Type.Bits == 0 && left.Op != tree.Literal
	if isDouble && right.IsConstant() && right.Type.Kind == types.Float && !strings.ContainsAny(right.Text, "IN") { // not Infinity or NaN
		e = dialects.WithArgs(e, left, right.WithType(types.Of(types.Decimal)))
	}
	return spell(e)
}

func unpadded(e *tree.Expr) *tree.Expr {
	if e.Type.Padded {
		return e.To(e.Type.Computed())
	}
	return e
}

// asInt32 fits a count to the 32 bits that PostgreSQL's functions take.
func asInt32(e *tree.Expr) *tree.Expr {
	if e.Type.Kind != types.Integer || e.IsConstant() && e.Type.Bits == 32 {
		return e
	}
	return dialects.Fill(e, "CAST({0} AS INTEGER)", e)
}

func asNumeric(e *tree.Expr) *tree.Expr {
	if e.Type.Kind == types.Integer {
		return e.To(types.Of(types.Decimal))
	}
	return e
}

// exact also drops the padding of CHAR(n), as the other engines do.
func exact(e *tree.Expr) *tree.Expr {
	text := e.Args[0]
	if text.Type.Padded || text.Type.Native == "citext" {
		text = dialects.Fill(text, "CAST({0} AS TEXT)", text)
	}
	if e.Args[0].Type.Collation != "" {
		return dialects.FillAt(tree.Postfix, e, `{0!} COLLATE "C"`, text)
	}
	return text
}

func sorted(server types.Server) dialects.Spelling {
	return func(e *tree.Expr) *tree.Expr {
		if server.SortsByCodePoint || e.Args[0].Type.Collation != "" {
			return exact(e)
		}
		return dialects.FillAt(tree.Postfix, e, `{0!} COLLATE "C"`, exact(e))
	}
}

func collated(server types.Server) dialects.Spelling {
	return func(e *tree.Expr) *tree.Expr {
		if e.Type.Collation != "" {
			return dialects.FillAt(tree.Postfix, e, "{0!}"+collate(e.Type))
		} else if server.SortsByCodePoint {
			return e.Args[0]
		}
		return dialects.FillAt(tree.Postfix, e, `{0!} COLLATE "default"`)
	}
}

// stringAgg makes a distinct VARCHAR text itself. PostgreSQL's own cast would leave it unlike its sort key.
func stringAgg(e *tree.Expr) *tree.Expr {
	if e.Distinct && e.Args[0].Op == tree.Sorted {
		e = e.Map(func(child *tree.Expr) *tree.Expr {
			if child.Op != tree.Sorted {
				return child
			}
			return dialects.WithArgs(child, dialects.Fill(child.Args[0], "CAST({0} AS TEXT)", child.Args[0]))
		})
	}
	return dialects.AsFunction("STRING_AGG")(e)
}

// upper keeps ICU from turning ß into SS, which no other engine does.
func upper(server types.Server) dialects.Spelling {
	return func(e *tree.Expr) *tree.Expr {
		if server.UsesICU || strings.HasSuffix(e.Args[0].Type.Collation, "-icu") {
			return dialects.Fill(e, "REPLACE(UPPER(REPLACE({0}, 'ß', 'ẞ')), 'ẞ', 'ß')")
		}
		return dialects.Fill(e, "UPPER({0})")
	}
}

func replaceFolded(e *tree.Expr) *tree.Expr {
	literalPattern := dialects.Concat(tree.String("***="), e.Args[1])
	return dialects.Fill(e, "REGEXP_REPLACE({*}, 'gi')", e.Args[0], literalPattern, dialects.Escape(e.Args[2], `\`, `\\`))
}
