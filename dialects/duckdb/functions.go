package duckdb

import (
	"maps"
	"slices"
	"strings"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/regex"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

func addFunctions(d *dialects.Dialect) {
	maps.Copy(d.Functions, map[tree.Op]dialects.Spelling{
		tree.Cast:   cast,
		tree.Parses: parses,
		tree.Matches: func(e *tree.Expr) *tree.Expr {
			return dialects.Call("regexp_full_match", e.Type, e.Args[0], tree.String(strings.ReplaceAll(e.Text, "[0-9]", `\d`)))
		},
		tree.Fail: func(e *tree.Expr) *tree.Expr {
			if e.Args[0].IsConstant() && e.Args[0].Text == "" {
				return dialects.Call("error", e.Type, tree.String(e.Text))
			}
			return dialects.Call("error", e.Type, dialects.Concat(tree.String(e.Text+": "), e.Args[0]))
		},
		tree.Misread:     dialects.MisreadByForm(hasOthers, dialects.Shape),
		tree.CastIfValid: castIfValid,
		tree.Read:        read,
		tree.Declare: func(e *tree.Expr) *tree.Expr {
			return dialects.FillAt(tree.Postfix, e, "CAST({0} AS {type})"+collate(e.Type))
		},
		tree.LocalNow: func(e *tree.Expr) *tree.Expr { return dialects.Fill(e, "timezone({0}, now())", tree.String(e.Text)) },

		tree.Multiply:   multiply,
		tree.Divide:     divide,
		tree.Modulo:     dialects.ModuloOfLeast,
		tree.Count:      count,
		tree.RoundFloat: roundFloat,

		tree.Block:        dialects.As("({0!} >> 6)"),
		tree.CountInBlock: dialects.As("bit_count(bit_or(CAST(1 AS UBIGINT) << CAST({0!} & 63 AS UBIGINT)))"),

		tree.Exact:  exact,
		tree.Sorted: exact,
		tree.Length: dialects.AsFunction("LENGTH"),
		tree.Upper:  dialects.As("REPLACE(UPPER({0}), 'ẞ', 'ß')"), // other engines leave ß as it is
		tree.ReplaceFolded: func(e *tree.Expr) *tree.Expr {
			return dialects.Fill(e, "regexp_replace({0}, regexp_escape({1}), {2}, 'gi')", e.Args[0], e.Args[1], dialects.Escape(e.Args[2], `\`, `\\`))
		},
		tree.PadLeft:  pad("LPAD"),
		tree.PadRight: pad("RPAD"),

		tree.DateAdd: dateAdd,
		tree.DateTrunc: func(e *tree.Expr) *tree.Expr {
			return keepDate(dialects.Fill(e, "date_trunc('"+e.Text+"', {0})"))
		},
		tree.Elapsed: func(e *tree.Expr) *tree.Expr { return dialects.Fill(e, "date_diff('"+e.Text+"', {0}, {1})") },
		tree.Extract: extract,

		tree.AtTimeZone: dialects.AtTimeZoneByName("timezone({1}, {0})"),
		tree.Stddev:     stddev,
	})
	dialects.Regexps{
		Notation: regex.Notation{Prefix: "(?s)", End: "$", Code: `\x{%x}`}, Group: `\`, Whole: `\0`,
		Like: "regexp_matches({*})", Extract: "regexp_extract({*})", Replace: "regexp_replace({*}, 'g')",
	}.Add(d)
	d.Wrap([]tree.Op{tree.Trim, tree.TrimLeft, tree.TrimRight}, func(e *tree.Expr, spell dialects.Spelling) *tree.Expr {
		// Left alone, DuckDB strips every kind of Unicode space.
		return spell(dialects.WithArgs(e, append(slices.Clone(e.Args), tree.String(" "))[:2]...))
	})
	dialects.RoundQuotientsOnce(d)
	dialects.HandleInfinities(d, func(float *tree.Expr) *tree.Expr { return dialects.Call("isfinite", tree.BooleanType, float) })
	d.Align = align
	d.Wrap([]tree.Op{tree.Coalesce, tree.Least, tree.Greatest}, func(e *tree.Expr, spell dialects.Spelling) *tree.Expr {
		return spell(e.Map(func(value *tree.Expr) *tree.Expr { return align(value, e.Type) }))
	})
	dialects.SearchExactly(d, func(t types.Type) bool { return t.Collation != "" }, tree.Position)
	// Only a stored column can be unsigned here: ranks are not, and read has cast the widest types.
	dialects.SignOperands(d, func(t types.Type) bool { return t.Unsigned && t.Native != "" })
}

// isComputed reports whether DuckDB may give a number more whole digits than its type says.
func isComputed(e *tree.Expr) bool {
	return e.Op != tree.Literal && e.Op != tree.Cast && e.Op != tree.Read && (e.Op != tree.Column || e.Source.Table == nil)
}

// align casts a number that meets one with more decimals. DuckDB would drop those to keep room for whole digits.
func align(value *tree.Expr, t types.Type) *tree.Expr {
	if t.Kind == types.Decimal && value.Type.Kind.IsNumber() && stored(value.Type).Scale < stored(t).Scale && isComputed(value) {
		return value.To(t)
	}
	return value
}

// count gives a window over all rows a partition, without which DuckDB reads them on one thread.
func count(e *tree.Expr) *tree.Expr {
	counted := dialects.CountWith("COUNT")(e)
	if e.Over != nil && len(e.Over.PartitionBy) == 0 && len(e.Over.OrderBy) == 0 {
		counted.Over = &tree.Window{PartitionBy: []*tree.Expr{tree.Bool(true)}}
	}
	return counted
}

func read(e *tree.Expr) *tree.Expr {
	t := e.Args[0].Type
	if t.Restricted || t.Kind == types.Decimal && !strings.HasPrefix(strings.ToUpper(t.Native), "DECIMAL") {
		return dialects.Fill(e, "CAST({0} AS {type})")
	}
	return e.Args[0]
}

// narrowDigits is the most digits that DuckDB keeps in 64 bits, where it leaves a result even if that overflows.
const narrowDigits = 18

func multiply(e *tree.Expr) *tree.Expr {
	left, right := e.Args[0], e.Args[1]
	narrow := func(e *tree.Expr) bool { whole, fraction := e.Type.Digits(); return whole+fraction <= narrowDigits }
	if e.Type.Kind == types.Decimal && e.Type.Precision > narrowDigits && narrow(left) && narrow(right) {
		left = left.To(types.DecimalOf(narrowDigits+1, left.Type.Scale))
	}
	return dialects.AsInfix("*", tree.Multiplication)(dialects.WithArgs(e, left, right))
}

// roundFloat adds 0 to turn -0 into 0.
func roundFloat(e *tree.Expr) *tree.Expr {
	if places, _ := e.Args[1].IntValue(); places < 0 {
		return dialects.RoundFloat(e)
	}
	return dialects.FillAt(tree.Addition, e, "ROUND({0}, {1}) + 0")
}

func exact(e *tree.Expr) *tree.Expr {
	if e.Args[0].Type.Collation == "" {
		return e.Args[0]
	}
	return dialects.Fill(e, "decode(encode({0}))")
}

func pad(name string) dialects.Spelling {
	return func(e *tree.Expr) *tree.Expr {
		if e.Args[1].IsConstant() {
			return dialects.AsFunction(name)(e)
		}
		return dialects.Fill(e, name+"({0}, CAST({1} AS INTEGER), {2})")
	}
}

func keepDate(e *tree.Expr) *tree.Expr {
	if e.Type.Kind == types.Date {
		return dialects.Fill(e, "CAST({0} AS DATE)", e)
	}
	return e
}

func dateAdd(e *tree.Expr) *tree.Expr {
	if days := e.Args[1]; e.Type.Kind == types.Date && e.Text == "day" && days.IsConstant() && days.Type.Bits == 32 {
		return dialects.AsInfix("+", tree.Addition)(e)
	}
	return keepDate(dialects.FillAt(tree.Addition, e, "{0!} + INTERVAL ({1}) "+strings.ToUpper(e.Text)))
}

// stddev gives NaN for values that are not all finite, which DuckDB would refuse.
func stddev(e *tree.Expr) *tree.Expr {
	if value := e.Args[0]; value.Op == tree.Cast && value.Args[0].Type.Kind.IsNumber() && value.Args[0].Type.Kind != types.Float {
		return dialects.AsFunction("STDDEV_SAMP")(e)
	}
	return dialects.FillAt(tree.Addition, e, "STDDEV_SAMP(IF(NOT isfinite({0}), 0, {0})){over} + 0 * MAX(ABS({0})){over}")
}

func extract(e *tree.Expr) *tree.Expr {
	if e.Text == "microsecond" {
		return dialects.FillAt(tree.Multiplication, e, "microsecond({0}) % 1000000")
	}
	name, renamed := map[string]string{"weekday": "isodow", "iso_week": "week"}[e.Text]
	if !renamed {
		name = e.Text
	}
	return dialects.AsFunction(name)(e)
}
