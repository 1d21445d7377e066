package mysql

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/regex"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

func (f flavour) addFunctions(d *dialects.Dialect) {
	maps.Copy(d.Functions, map[tree.Op]dialects.Spelling{
		tree.SameKey:  f.sameKey,
		tree.Differs:  f.differs,
		tree.Least:    dialects.SkipNulls("LEAST"),
		tree.Greatest: dialects.SkipNulls("GREATEST"),
		tree.Min:      extreme("MIN"),
		tree.Max:      extreme("MAX"),
		tree.NullIf:   nullIf,
		tree.Cast:     f.cast,
		tree.Parses:   parses,
		tree.Misread:  misread,
		tree.Matches:  f.matches,
		// Nothing else raises an error in a SELECT. Two NULLs would make the CASE around it binary text.
		tree.Fail: func(e *tree.Expr) *tree.Expr {
			zero, _ := dialects.ZeroOf(e.Type.Kind)
			value := tree.Constant(e.Type, zero)
			if e.Type.Kind == types.Text {
				// Beside a column of another character set, a text would be converted, and so raised, before any row is read.
				value = tree.Int(0)
			}
			return dialects.Fill(e, "(SELECT {0} AS "+d.Quote(e.Text)+" UNION ALL SELECT {0})", value)
		},
		tree.Read: f.read,
		tree.Now:  dialects.As("UTC_TIMESTAMP(6)"),

		tree.Exact:     f.exact,
		tree.Sorted:    f.exact,
		tree.Collated:  f.collated,
		tree.Concat:    dialects.AsFunction("CONCAT"),
		tree.Trim:      f.trim("TRIM", true, true),
		tree.TrimLeft:  f.trim("LTRIM", true, false),
		tree.TrimRight: f.trim("RTRIM", false, true),
		tree.Position: func(e *tree.Expr) *tree.Expr {
			return dialects.Call("INSTR", e.Type, tree.MapAll(e.Args, f.byCodePoint)...)
		},
		tree.Replace:       f.replace,
		tree.ReplaceFolded: f.replaceFolded,
		tree.SplitPart:     f.splitPart,
		tree.StringAgg:     stringAgg,

		tree.DateAdd: func(e *tree.Expr) *tree.Expr {
			return dialects.Fill(e, "DATE_ADD({0}, INTERVAL {1!} "+strings.ToUpper(e.Text)+")")
		},
		tree.DateTrunc: dateTrunc,
		tree.Elapsed: func(e *tree.Expr) *tree.Expr {
			return dialects.Fill(e, "TIMESTAMPDIFF("+strings.ToUpper(e.Text)+", {0}, {1})")
		},
		tree.Extract: extract,

		tree.AtTimeZone: dialects.AtTimeZoneBy(offsetByInterval), // CONVERT_TZ needs tables that few servers have loaded
		tree.MD5:        md5,
	})
	f.regexps().Add(d)
	// A sum of floats that overflows becomes 0 until further arithmetic raises the error, or is clipped to the largest float.
	d.Wrap([]tree.Op{tree.Sum, tree.Average, tree.Stddev}, func(e *tree.Expr, spell dialects.Spelling) *tree.Expr {
		if e.Type.Kind != types.Float {
			return spell(e)
		}
		result := tree.Nullable(tree.Multiply, e.Type, spell(e), tree.Int(1))
		if e.Over == nil && e.Op != tree.Stddev {
			return result
		}
		clipped := tree.Test(tree.Equal, tree.Nullable(tree.Abs, e.Type, result), dialects.Float(math.MaxFloat64))
		return tree.When(e.Type, clipped, tree.New(tree.Fail, e.Type, result).WithText("too large for float"), result)
	})
	dialects.RoundQuotientsOnce(d)
	d.InView = raiseInView
	f.matchCollations(d)
	dialects.SignOperands(d, func(t types.Type) bool { return t.Unsigned })
}

func (f flavour) differs(e *tree.Expr) *tree.Expr {
	operands := tree.MapAll(e.Args, func(arg *tree.Expr) *tree.Expr {
		if arg.Type.Kind == types.Text || arg.Type.Kind == types.JSON && f.mariaDB {
			return f.byCodePoint(arg)
		}
		return arg
	})
	same := tree.Test(tree.SameKey, operands...)
	if slices.Contains(unhashedNulls, e.Args[0].Type.Kind) {
		same = nullSafeEqual(same) // no join is made on it
	}
	return tree.Test(tree.Not, same)
}

var nullSafeEqual = dialects.AsInfix("<=>", tree.Comparison)

// unhashedNulls are the kinds whose NULLs find no match in MariaDB's hash join on <=>.
var unhashedNulls = []types.Kind{types.Decimal, types.Time, types.Timestamp, types.TimestampTZ}

func (f flavour) sameKey(e *tree.Expr) *tree.Expr {
	a, b := e.Args[0], e.Args[1]
	unhashed := slices.Contains(unhashedNulls, a.Type.Kind) || slices.Contains(unhashedNulls, b.Type.Kind)
	if !f.mariaDB || !unhashed || a.NotNull || b.NotNull || b.Op == tree.Literal || tree.Same(a, b) {
		return nullSafeEqual(e)
	}
	return tree.AnyOf(nullSafeEqual(e), tree.AllOf(tree.Test(tree.IsNull, a), tree.Test(tree.IsNull, b)))
}

// nullIf keeps the type of a date or time, which NULLIF would turn into text.
func nullIf(e *tree.Expr) *tree.Expr {
	if e.Type.Kind.IsMoment() || e.Type.Kind == types.Time {
		return tree.When(e.Type, tree.Test(tree.Equal, e.Args...), tree.Null(e.Type), e.Args[0])
	}
	return dialects.AsFunction("NULLIF")(e)
}

// extreme takes a moment out of TIMESTAMP, whose NULL would become a zero date in a group's running result and fail a load.
func extreme(name string) dialects.Spelling {
	return func(e *tree.Expr) *tree.Expr {
		if moment := e.Args[0]; moment.Type.Kind == types.TimestampTZ && !moment.NotNull {
			e = dialects.WithArgs(e, dialects.Fill(moment, "CAST({0} AS DATETIME(6))", moment))
		}
		return dialects.AsFunction(name)(e)
	}
}

func (f flavour) read(e *tree.Expr) *tree.Expr {
	column := e.Args[0]
	native := strings.ToLower(column.Type.Native)
	if column.Type.Kind == types.Boolean && strings.HasPrefix(native, "bit") {
		return tree.Test(tree.Equal, column, tree.Int(1))
	} else if column.Type.Kind == types.JSON && f.mariaDB {
		return f.uncollated(column)
	}
	return column
}

// stringAgg sorts by no NULL, because GROUP_CONCAT does not take two of them for a tie.
// It avoids IS NULL, which MySQL makes a constant for a NOT NULL column, and then loses the direction of the later keys.
func stringAgg(e *tree.Expr) *tree.Expr {
	joined := dialects.Fill(e, "GROUP_CONCAT({distinct}{0}{order} SEPARATOR {1})")
	joined.OrderBy = nil
	for _, key := range e.OrderBy {
		if zero, ok := dialects.ZeroOf(key.Expr.Type.Kind); ok && !key.Expr.NotNull {
			isNull := tree.Test(tree.SameKey, key.Expr, tree.Null(key.Expr.Type))
			joined.OrderBy = append(joined.OrderBy, tree.Order{Expr: isNull, Descending: key.NullsFirst})
			key.Expr = tree.FirstOf(key.Expr.Type, key.Expr, tree.Constant(key.Expr.Type, zero))
		}
		joined.OrderBy = append(joined.OrderBy, key)
	}
	return joined
}

// quoted returns a pattern that matches text literally.
func quoted(text *tree.Expr) *tree.Expr {
	return dialects.Concat(tree.String(`\Q`), dialects.Escape(text, `\E`, `\E\\E\Q`), tree.String(`\E`))
}

func (f flavour) regexps() dialects.Regexps {
	r := dialects.Regexps{
		Notation: regex.Notation{Prefix: "(?s-ix)", End: `\z`, Code: `\x{%x}`, UnicodeWords: true},
		Like:     "{0!} REGEXP {1}", Replace: "CONCAT(REGEXP_REPLACE({*}))", Group: "$", Whole: "$0",
	}
	if f.mariaDB { // whose default_regex_flags may set any option
		r.Prefix, r.Replace, r.Group, r.Whole = "(?s-imxU)", "REGEXP_REPLACE({*})", `\`, `\0`
	}
	return r
}

func md5(e *tree.Expr) *tree.Expr {
	if e.Args[0].Type.Kind == types.Text {
		return dialects.Fill(e, "MD5(CONVERT({0} USING utf8mb4))")
	}
	return dialects.AsFunction("MD5")(e)
}

// offsetByInterval makes a binary search, and reads the moment only once.
func offsetByInterval(moment *tree.Expr, initial int, transitions []dialects.Transition) *tree.Expr {
	const secondsTo1970 = 62167219200
	starts, offsets := []*tree.Expr{dialects.Call("TO_SECONDS", tree.IntegerType, moment)}, []*tree.Expr{tree.Int(initial)}
	for _, transition := range transitions {
		starts, offsets = append(starts, tree.Int(transition.At.Unix()+secondsTo1970)), append(offsets, tree.Int(transition.Offset))
	}
	place := tree.Nullable(tree.Add, tree.IntegerType, dialects.Call("INTERVAL", tree.IntegerType, starts...), tree.Int(1))
	return dialects.Call("ELT", tree.TextType, append([]*tree.Expr{place}, offsets...)...).To(tree.IntegerType)
}

// regexpReplace goes through CONCAT on MySQL, where the result is otherwise UTF-16 that a cast to a number misreads.
func (f flavour) regexpReplace(t types.Type, text, pattern, replacement *tree.Expr) *tree.Expr {
	replaced := dialects.Call("REGEXP_REPLACE", t, text, pattern, replacement)
	if f.mariaDB {
		return replaced
	}
	return dialects.Call("CONCAT", t, replaced)
}

func (f flavour) trim(name string, left, right bool) dialects.Spelling {
	return func(e *tree.Expr) *tree.Expr {
		if len(e.Args) == 1 {
			return dialects.AsFunction(name)(e)
		}
		pattern := []*tree.Expr{tree.String("(?-i)")}
		if left {
			pattern = append(pattern, tree.String("^["), quoted(e.Args[1]), tree.String("]+"))
		}
		if left && right {
			pattern = append(pattern, tree.String("|"))
		}
		if right {
			pattern = append(pattern, tree.String("["), quoted(e.Args[1]), tree.String(`]+\z`))
		}
		return f.regexpReplace(e.Type, e.Args[0], dialects.Concat(pattern...), tree.String(""))
	}
}

// replace works around MariaDB, which reads the replacement only once it has found something,
// and edits a CTE's computed column in place, under every other use of it. CONCAT makes a copy.
func (f flavour) replace(e *tree.Expr) *tree.Expr {
	replaced := dialects.AsFunction("REPLACE")(e)
	if !f.mariaDB {
		return replaced
	}
	computed := func(node *tree.Expr) bool { return node.Op == tree.Column && node.Source.Table == nil }
	if text := e.Args[0]; text.Op != tree.Replace && text.Contains(computed) {
		replaced.Args = []*tree.Expr{dialects.Call("CONCAT", text.Type, text), e.Args[1], e.Args[2]}
	}
	if with := e.Args[2]; !with.NotNull {
		return tree.When(e.Type, tree.Test(tree.IsNotNull, with), replaced)
	}
	return replaced
}

func (f flavour) replaceFolded(e *tree.Expr) *tree.Expr {
	replacement := dialects.Escape(e.Args[2], `\`, `\\`)
	if !f.mariaDB {
		replacement = dialects.Escape(replacement, "$", `\$`)
	}
	return f.regexpReplace(e.Type, e.Args[0], dialects.Concat(tree.String("(?i)"), quoted(e.Args[1])), replacement)
}

// splitPart cuts off the parts before the wanted one, so that a part past the last is empty.
func (f flavour) splitPart(e *tree.Expr) *tree.Expr {
	n, fixed := e.Args[2].IntValue()
	// In a character set of single bytes, a search from the end finds other delimiters where they overlap.
	if own := e.Args[0].Type.Collation; (!fixed || n < 0) && own != "" && !isUnicode(own) {
		e = dialects.WithArgs(e, inCollation(e.Args[0], f.unicode(own)), e.Args[1], e.Args[2])
	}
	switch {
	case !fixed:
		fromStart := dialects.Fill(e, "SUBSTRING_INDEX(SUBSTRING({0}, "+
			"CHAR_LENGTH(SUBSTRING_INDEX({0}, {1}, {2!} - 1)) + CHAR_LENGTH({1}) * ({2!} > 1) + 1), {1}, 1)")
		fromEnd := dialects.Fill(e, "SUBSTRING_INDEX(LEFT({0}, "+
			"CHAR_LENGTH({0}) - CHAR_LENGTH(SUBSTRING_INDEX({0}, {1}, {2!} + 1)) - CHAR_LENGTH({1}) * ({2!} < -1)), {1}, -1)")
		return tree.When(e.Type, tree.Test(tree.Greater, e.Args[2], tree.Int(0)), fromStart, fromEnd)
	case n == 1 || n == -1:
		return dialects.Fill(e, "SUBSTRING_INDEX({*})")
	case n < 0:
		return dialects.Fill(e, "SUBSTRING_INDEX(LEFT({0}, CHAR_LENGTH({0}) - CHAR_LENGTH(SUBSTRING_INDEX({0}, {1}, {2})) - CHAR_LENGTH({1})), {1}, -1)",
			e.Args[0], e.Args[1], tree.Int(n+1))
	}
	return dialects.Fill(e, "SUBSTRING_INDEX(SUBSTRING({0}, CHAR_LENGTH(SUBSTRING_INDEX({0}, {1}, {2})) + CHAR_LENGTH({1}) + 1), {1}, 1)",
		e.Args[0], e.Args[1], tree.Int(n-1))
}

func dateTrunc(e *tree.Expr) *tree.Expr {
	return dialects.Fill(e, "CAST("+map[string]string{
		"year":    "DATE_FORMAT({0}, '%Y-01-01')",
		"quarter": "MAKEDATE(YEAR({0}), 1) + INTERVAL QUARTER({0}) - 1 QUARTER",
		"month":   "DATE_FORMAT({0}, '%Y-%m-01')",
		"week":    "DATE({0}) - INTERVAL WEEKDAY({0}) DAY",
		"day":     "DATE({0})",
		"hour":    "DATE_FORMAT({0}, '%Y-%m-%d %H:00:00')",
		"minute":  "DATE_FORMAT({0}, '%Y-%m-%d %H:%i:00')",
		"second":  "DATE_FORMAT({0}, '%Y-%m-%d %H:%i:%s')",
	}[e.Text]+" AS {type})")
}

func extract(e *tree.Expr) *tree.Expr {
	switch e.Text {
	case "weekday":
		return dialects.FillAt(tree.Addition, e, "WEEKDAY({0}) + 1")
	case "iso_week":
		return dialects.Fill(e, "WEEK({0}, 3)")
	case "year":
		return dialects.Fill(e, "EXTRACT(YEAR FROM {0})") // YEAR() is unsigned, so a difference could not be negative
	}
	return dialects.AsFunction(strings.ToUpper(e.Text))(e)
}
