package trino

import (
	"maps"
	"regexp"
	"slices"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

func addFunctions(d *dialects.Dialect) {
	d.Functions[tree.Fingerprint] = fingerprint
	maps.Copy(d.Functions, map[tree.Op]dialects.Spelling{
		tree.SameKey:  sameKey,
		tree.Least:    dialects.SkipNulls("LEAST"),
		tree.Greatest: dialects.SkipNulls("GREATEST"),

		tree.Cast:   cast,
		tree.Parses: parses,
		tree.Matches: func(e *tree.Expr) *tree.Expr {
			return dialects.Call("regexp_like", e.Type, e.Args[0], tree.String(`\A(?:`+e.Text+`)\z`))
		},
		tree.Fail: fail,
		tree.Read: read,

		tree.Divide: divide,
		tree.Round:  round,
		tree.Sum:    sum,

		tree.Block:        dialects.As("bitwise_right_shift_arithmetic({0}, 6)"),
		tree.CountInBlock: dialects.As("bit_count(bitwise_or_agg(bitwise_left_shift(BIGINT '1', CAST(bitwise_and({0}, 63) AS INTEGER))), 64)"),

		tree.Length:        dialects.AsFunction("length"),
		tree.Position:      dialects.AsFunction("strpos"),
		tree.Left:          dialects.As("substr({0}, 1, {1})"),
		tree.Right:         dialects.As("substr({0}, GREATEST(length({0}) - {1!}, 0) + 1)"),
		tree.Replace:       replace,
		tree.ReplaceFolded: replaceFolded,
		tree.SplitPart:     splitPart,
		tree.StringAgg:     dialects.As("array_join(array_agg({distinct}{0}{order}) FILTER (WHERE {0!} IS NOT NULL), {1})"),

		tree.Now: dialects.As("CURRENT_TIMESTAMP(6)"),
		tree.LocalNow: func(e *tree.Expr) *tree.Expr {
			return dialects.Fill(e, "CAST(at_timezone(CURRENT_TIMESTAMP(6), {0}) AS TIMESTAMP(6))", tree.String(e.Text))
		},
		tree.DateAdd:   withUnit("date_add", "{1}, {0}"),
		tree.DateTrunc: withUnit("date_trunc", "{0}"),
		tree.Elapsed:   withUnit("date_diff", "{0}, {1}"),
		tree.Extract:   extract,
	})
	d.Wrap([]tree.Op{tree.Trim, tree.TrimLeft, tree.TrimRight}, func(e *tree.Expr, spell dialects.Spelling) *tree.Expr {
		// Left alone, Trino strips every kind of white space.
		return spell(dialects.WithArgs(e, append(slices.Clone(e.Args), tree.String(" "))[:2]...))
	})
	dialects.RequireOrder(d, "NULL")
	dialects.HandleInfinities(d, func(float *tree.Expr) *tree.Expr { return dialects.Call("is_finite", tree.BooleanType, float) })
}

// sameKey has one equality to hash on, since a join on IS NOT DISTINCT FROM alone compares every pair of rows.
// A second equality would make a join on an integer take twice as long.
func sameKey(e *tree.Expr) *tree.Expr {
	equal, args := dialects.EqualButForNulls(e)
	return tree.AllOf(equal, dialects.AsInfix("IS NOT DISTINCT FROM", tree.Comparison)(dialects.WithArgs(e, args...)))
}

func fail(e *tree.Expr) *tree.Expr {
	message := tree.String(e.Text)
	if value := e.Args[0]; !value.IsConstant() || value.Text != "" {
		message = dialects.Concat(tree.String(e.Text+": "), value)
	}
	return dialects.Fill(e, "CAST(fail({0}) AS {type})", message)
}

// sum adds integers as decimals where the result is one, since it may pass 64 bits.
func sum(e *tree.Expr) *tree.Expr {
	if e.Type.Kind == types.Decimal && e.Args[0].Type.Kind == types.Integer {
		e = dialects.WithArgs(e, e.Args[0].To(types.DecimalOf(types.MaxPrecision, 0)))
	}
	return dialects.AsFunction("SUM")(e)
}

func round(e *tree.Expr) *tree.Expr {
	if e.Args[1].IsConstant() {
		return dialects.AsFunction("round")(e)
	}
	return dialects.Fill(e, "round({0}, CAST({1} AS INTEGER))")
}

// replace leaves text as it is when there is nothing to look for. Trino would find that between all characters.
func replace(e *tree.Expr) *tree.Expr {
	if sought := e.Args[1]; sought.IsConstant() && sought.Text != "" {
		return dialects.AsFunction("replace")(e)
	}
	return dialects.Fill(e, "replace({0}, {1}, IF({1!} = '', substr({2}, 1, 0), {2}))")
}

func replaceFolded(e *tree.Expr) *tree.Expr {
	pattern := tree.String(regexp.QuoteMeta(e.Args[1].Text))
	if !e.Args[1].IsConstant() {
		pattern = dialects.Call("regexp_replace", tree.TextType, e.Args[1], tree.String(`[\\.+*?()|\[\]{}^$]`), tree.String(`\\$0`))
	}
	return dialects.Call("regexp_replace", e.Type, e.Args[0], dialects.Concat(tree.String("(?i)"), pattern), dialects.Escape(e.Args[2], `\`, `\\`, `$`, `\$`))
}

// splitPart adds a CASE, since a part past the last is NULL in Trino, and an empty separator an error.
func splitPart(e *tree.Expr) *tree.Expr {
	parts := "split({0}, {1})"
	if separator := e.Args[1]; !separator.IsConstant() || separator.Text == "" {
		parts = "IF({1!} = '', ARRAY[{0}], split({0}, {1}))"
	}
	part := dialects.Fill(e, "COALESCE(element_at("+parts+", {2}), '')")
	var given []*tree.Expr
	for _, arg := range e.Args {
		if !arg.NotNull {
			given = append(given, tree.Test(tree.IsNotNull, arg))
		}
	}
	if given == nil {
		return part
	}
	return tree.When(e.Type, tree.AllOf(given...), part)
}

func withUnit(function, arguments string) dialects.Spelling {
	return func(e *tree.Expr) *tree.Expr { return dialects.Fill(e, function+"('"+e.Text+"', "+arguments+")") }
}

func extract(e *tree.Expr) *tree.Expr {
	name, renamed := map[string]string{"weekday": "day_of_week", "iso_week": "week"}[e.Text]
	if !renamed {
		name = e.Text
	}
	return dialects.AsFunction(name)(e)
}
