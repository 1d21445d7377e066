package snowflake

import (
	"maps"
	"regexp"
	"strings"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/regex"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

func addFunctions(d *dialects.Dialect) {
	d.Functions[tree.Fingerprint] = dialects.AsFunction("HASH")
	exact := func(e *tree.Expr) *tree.Expr { return uncollated(e.Args[0]) }
	maps.Copy(d.Functions, map[tree.Op]dialects.Spelling{
		tree.SameKey:  dialects.AsFunction("EQUAL_NULL"),
		tree.Differs:  differs,
		tree.Least:    dialects.AsFunction("LEAST_IGNORE_NULLS"),
		tree.Greatest: dialects.AsFunction("GREATEST_IGNORE_NULLS"),

		tree.Cast:   cast,
		tree.Parses: parses,
		tree.Matches: func(e *tree.Expr) *tree.Expr {
			return dialects.Call("REGEXP_LIKE", e.Type, uncollated(e.Args[0]), tree.String(e.Text))
		},
		tree.Fail:  fail,
		tree.Read:  read,
		tree.Store: store,

		tree.Add:      bounded(d.Functions[tree.Add]),
		tree.Subtract: bounded(d.Functions[tree.Subtract]),
		tree.Multiply: bounded(multiply),
		tree.Sum:      bounded(d.Functions[tree.Sum]),
		tree.Divide:   divide,

		tree.Exact:         exact,
		tree.Sorted:        exact,
		tree.Collated:      func(e *tree.Expr) *tree.Expr { return collated(e.Args[0], e.Type) },
		tree.ConcatWS:      concatWS,
		tree.Length:        dialects.AsFunction("LENGTH"),
		tree.Position:      dialects.As("POSITION({1}, {0})"),
		tree.ReplaceFolded: replaceFolded,
		tree.StringAgg:     dialects.As("IFF(COUNT({0}) > 0, LISTAGG({distinct}{0}, {1}){within}, NULL)"),

		// This is a TIMESTAMP_LTZ, which a column of either kind takes. An LTZ column refuses a TIMESTAMP_TZ.
		tree.Now: dialects.As("CURRENT_TIMESTAMP(6)"),
		tree.LocalNow: func(e *tree.Expr) *tree.Expr {
			return dialects.Fill(e, "CAST(CONVERT_TIMEZONE({0}, CURRENT_TIMESTAMP(6)) AS TIMESTAMP_NTZ)", tree.String(e.Text))
		},
		tree.DateAdd: func(e *tree.Expr) *tree.Expr {
			return dialects.Fill(e, "DATEADD("+strings.ToUpper(e.Text)+", {1}, {0})")
		},
		tree.DateTrunc: dateTrunc,
		tree.Elapsed:   elapsed,
		tree.Extract:   extract,

		tree.AtTimeZone: dialects.AtTimeZoneByWallTime("CAST(CONVERT_TIMEZONE({1}, {0}) AS TIMESTAMP_NTZ)"),
	})
	dialects.Regexps{
		Notation: regex.Notation{End: "$", AlwaysCaptures: true}, Group: `\`, Whole: `\0`,
		Like:    "REGEXP_INSTR({0}, {1}, 1, 1, 0, 's') > 0",
		Extract: "COALESCE(REGEXP_SUBSTR({0}, {1}, 1, 1, 'se', {2}), '')", Replace: "REGEXP_REPLACE({*}, 1, 0, 's')",
	}.Add(d)
	// These would search by the collation, or refuse it.
	d.Wrap([]tree.Op{
		tree.Position, tree.Replace, tree.ReplaceFolded, tree.SplitPart, tree.Trim, tree.TrimLeft, tree.TrimRight,
		tree.PadLeft, tree.PadRight, tree.ConcatWS,
	}, func(e *tree.Expr, spell dialects.Spelling) *tree.Expr {
		return collated(spell(dialects.WithArgs(e, tree.MapAll(e.Args, uncollated)...)), e.Type)
	})
	dialects.RequireOrder(d, "NULL")
	dialects.HandleInfinities(d, dialects.IsFinite)
	// A failure that quotes no value is a constant, which Snowflake may work out for every query, overflow or not.
	d.Wrap([]tree.Op{tree.Finite}, func(e *tree.Expr, spell dialects.Spelling) *tree.Expr {
		return spell(e).Map(func(branch *tree.Expr) *tree.Expr {
			if branch.Op == tree.Fail {
				return dialects.WithArgs(branch, dialects.Call("TO_VARCHAR", tree.TextType, e.Args[0]))
			}
			return branch
		})
	})
}

func differs(e *tree.Expr) *tree.Expr {
	return tree.Test(tree.Not, tree.Test(tree.SameKey, tree.MapAll(e.Args, func(arg *tree.Expr) *tree.Expr {
		if arg.Type.Kind == types.Other {
			return arg.To(tree.TextType) // not every type has an equality
		}
		return uncollated(arg)
	})...))
}

// uncollated looks inside text too, as the type of a computed value may have lost the collation that the server gives it.
func uncollated(text *tree.Expr) *tree.Expr {
	if text.Type.Kind != types.Text || !text.Contains(func(node *tree.Expr) bool { return fitted(node.Type).Collation != "" }) {
		return text
	}
	return dialects.Fill(tree.New(tree.Template, tree.TextType, text), "COLLATE({0}, '')")
}

func collated(text *tree.Expr, t types.Type) *tree.Expr {
	if collation := fitted(t).Collation; collation != "" {
		return dialects.Call("COLLATE", t, text, tree.String(collation))
	}
	return text
}

// fail casts its message to a number, and Snowflake quotes it in the error.
func fail(e *tree.Expr) *tree.Expr {
	message := dialects.Concat(tree.String(e.Text+": "), e.Args[0])
	if e.Type.Kind.IsNumber() {
		return dialects.Fill(e, "CAST({0} AS {type})", message)
	}
	return dialects.Fill(e, "CAST(TO_VARCHAR(TO_NUMBER({0})) AS {type})", message)
}

func read(e *tree.Expr) *tree.Expr {
	switch t := e.Args[0].Type; {
	case t.Kind == types.JSON && t.Native != "" && t.Native != "VARIANT":
		return dialects.Fill(e, "CAST({0} AS VARIANT)")
	case t.Kind == types.UUID && t.Native == "UUID":
		return dialects.Fill(e, "TO_VARCHAR({0})")
	}
	return e.Args[0]
}

func store(e *tree.Expr) *tree.Expr {
	switch native := nativeName(e.Type); native {
	case "OBJECT", "ARRAY", "UUID", "TIMESTAMP_LTZ":
		return dialects.Fill(e, "CAST({0} AS "+native+")")
	}
	return e.Args[0]
}

// bounded makes integer arithmetic fail past 19 digits, the nearest that a NUMBER comes to 64 bits.
func bounded(spell dialects.Spelling) dialects.Spelling {
	return func(e *tree.Expr) *tree.Expr {
		if e.Type.Kind != types.Integer || e.Op != tree.Sum && isSmall(e.Args[0]) && isSmall(e.Args[1]) {
			return spell(e)
		}
		return spell(e).To(types.DecimalOf(integerDigits, 0))
	}
}

func isSmall(integer *tree.Expr) bool {
	if integer.Op == tree.Cast && integer.Args[0].Type.Kind == types.Integer {
		integer = integer.Args[0]
	}
	return integer.Type.Bits > 0
}

// productScale is the most decimals that a product keeps, unless an operand has more.
const productScale = 12

// multiply keeps all the decimals, by whichever way leaves the server's 38 digits more room for whole ones.
func multiply(e *tree.Expr) *tree.Expr {
	times := dialects.AsInfix("*", tree.Multiplication)
	fine, coarse := e.Args[0], e.Args[1]
	if scaleOf(fine) < scaleOf(coarse) {
		fine, coarse = coarse, fine
	}
	scale := scaleOf(fine) + scaleOf(coarse)
	switch {
	case e.Type.Kind != types.Decimal || e.Type.IsUnbounded() || scale <= max(scaleOf(fine), productScale):
		return times(e)
	case scaleOf(fine) >= 2*scaleOf(coarse):
		return times(dialects.WithArgs(e, fine.To(types.DecimalOf(types.MaxPrecision, scale)), coarse))
	}
	whole := func(number *tree.Expr) *tree.Expr {
		return dialects.Fill(number, "CAST({0!} * 1"+strings.Repeat("0", scaleOf(number))+" AS BIGINT)", number)
	}
	unit := tree.Constant(types.DecimalOf(scale+1, scale), "0."+strings.Repeat("0", scale-1)+"1")
	return times(dialects.WithArgs(e, whole(fine), whole(coarse), unit))
}

func scaleOf(number *tree.Expr) int { return fitted(number.Type).Scale }

// divide relies on a quotient being rounded to its dividend's scale, where that is 12 or more.
func divide(e *tree.Expr) *tree.Expr {
	if e.Type.Kind == types.Decimal {
		e = dialects.WithArgs(e, e.Args[0].To(types.DecimalOf(types.MaxPrecision, scaleOf(e))), e.Args[1])
	}
	return dialects.AsInfix("/", tree.Multiplication)(e)
}

// concatWS goes through an array, because one NULL makes CONCAT_WS NULL.
func concatWS(e *tree.Expr) *tree.Expr {
	if tree.New(e.Op, e.Type, e.Args...).NotNull {
		return dialects.AsFunction("CONCAT_WS")(e)
	}
	return dialects.Call("ARRAY_TO_STRING", e.Type, dialects.Call("ARRAY_CONSTRUCT_COMPACT", tree.JSONType, e.Args[1:]...), e.Args[0])
}

func replaceFolded(e *tree.Expr) *tree.Expr {
	pattern := tree.String(regexp.QuoteMeta(e.Args[1].Text))
	if !e.Args[1].IsConstant() {
		pattern = dialects.Call("REGEXP_REPLACE", tree.TextType, e.Args[1], tree.String(`([.+*?()|{}$]|\[|\]|\^|\\)`), tree.String(`\\\1`))
	}
	return dialects.Fill(e, "REGEXP_REPLACE({0}, {1}, {2}, 1, 0, 'i')", e.Args[0], pattern, dialects.Escape(e.Args[2], `\`, `\\`))
}

// dateTrunc finds Monday by the ISO weekday, which WEEK_START does not move.
func dateTrunc(e *tree.Expr) *tree.Expr {
	if e.Text == "week" {
		return dialects.Fill(e, "DATEADD(DAY, 1 - DAYOFWEEKISO({0}), DATE_TRUNC(DAY, {0}))")
	}
	return dialects.Fill(e, "DATE_TRUNC("+strings.ToUpper(e.Text)+", {0})")
}

func elapsed(e *tree.Expr) *tree.Expr {
	if e.Text == "week" {
		return dialects.Fill(e, "CAST(DATEDIFF(DAY, {0}, {1}) / 7 AS BIGINT)")
	}
	return dialects.Fill(e, "DATEDIFF("+strings.ToUpper(e.Text)+", {0}, {1})")
}

func extract(e *tree.Expr) *tree.Expr {
	if e.Text == "microsecond" {
		return dialects.Fill(e, "CAST(TO_VARCHAR({0}, 'FF6') AS BIGINT)")
	}
	function, renamed := map[string]string{"weekday": "DAYOFWEEKISO", "iso_week": "WEEKISO"}[e.Text]
	if !renamed {
		function = strings.ToUpper(e.Text)
	}
	return dialects.AsFunction(function)(e)
}
