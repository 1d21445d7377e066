package sqlserver

import (
	"maps"
	"slices"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

func (f flavour) addFunctions(d *dialects.Dialect) {
	maps.Copy(d.Functions, map[tree.Op]dialects.Spelling{
		tree.SameKey:  dialects.AsTest("EXISTS (SELECT {0} INTERSECT SELECT {1})"),
		tree.Differs:  f.differs,
		tree.Coalesce: coalesce,
		tree.Least:    f.extreme("LEAST", tree.LessOrEqual),
		tree.Greatest: f.extreme("GREATEST", tree.GreaterOrEqual),

		tree.Cast:   f.cast,
		tree.Parses: f.parses,
		tree.Fail:   fail,
		tree.Read:   read,
		tree.Store:  f.store,

		tree.Add:      additive("+"),
		tree.Subtract: additive("-"),
		tree.Multiply: multiply,
		tree.Divide:   divide,
		tree.Modulo:   dialects.ModuloOfLeast,
		tree.Round:    round,
		tree.Ceil:     dialects.AsFunction("CEILING"),

		tree.Now:       dialects.As("CAST(SYSUTCDATETIME() AS DATETIMEOFFSET(6))"),
		tree.DateAdd:   dateAdd,
		tree.DateTrunc: f.dateTrunc,
		tree.Elapsed:   elapsed,
		tree.Extract:   extract,

		tree.Count: f.count,
		tree.Sum:   sum,
		tree.Min:   f.bound("MIN"),
		tree.Max:   f.bound("MAX"),

		tree.Stddev: dialects.AsFunction("STDEV"),
		tree.MD5:    f.md5,
	})
	d.NoRangeOffsets = true
	if f.since2022 {
		d.Functions[tree.SameKey] = dialects.AsInfix("IS NOT DISTINCT FROM", tree.Comparison)
	}
	for _, op := range []tree.Op{tree.Equal, tree.NotEqual, tree.In, tree.NotIn, tree.SameKey} {
		d.Functions[op] = f.comparing(d.Functions[op], fullStop)
	}
	for _, op := range []tree.Op{tree.Less, tree.LessOrEqual, tree.Greater, tree.GreaterOrEqual, tree.Between} {
		d.Functions[op] = f.comparing(d.Functions[op], lowest)
	}
	dialects.RequireOrder(d, "(SELECT NULL)")
	d.Wrap(append([]tree.Op{tree.StringAgg, tree.JSONAgg}, dialects.WindowFunctions...), withoutLiteralKeys)
}

// md5 gets UTF-8 from a VARCHAR in a collation that has it. Text must be NVARCHAR before it takes that on.
func (f flavour) md5(e *tree.Expr) *tree.Expr {
	bytes := e.Args[0]
	if bytes.Type.Kind == types.Text {
		wide := dialects.Fill(bytes, "CAST({0} AS NVARCHAR(MAX))", bytes)
		bytes = dialects.Fill(bytes, "CAST({0} AS VARCHAR(MAX))", f.collate(wide, "Latin1_General_100_BIN2_UTF8"))
	}
	return dialects.Fill(e, "LOWER(CONVERT(NVARCHAR(32), HASHBYTES('MD5', {0}), 2))", bytes)
}

// withoutLiteralKeys drops the literals that a window or an aggregate is ordered by, which SQL Server refuses.
func withoutLiteralKeys(e *tree.Expr, spell dialects.Spelling) *tree.Expr {
	varying := func(order []tree.Order) []tree.Order {
		return slices.DeleteFunc(slices.Clone(order), func(key tree.Order) bool {
			return key.Expr.Op == tree.Literal || isExact(key.Expr) && key.Expr.Args[0].Op == tree.Literal
		})
	}
	changed := *e
	changed.OrderBy = varying(e.OrderBy)
	if e.Over != nil {
		changed.Over = &tree.Window{PartitionBy: e.Over.PartitionBy, OrderBy: varying(e.Over.OrderBy), Frame: e.Over.Frame}
	}
	return spell(&changed)
}

// coalesce tests a condition only once where NULL counts as false. As a value it would be written out twice.
func coalesce(e *tree.Expr) *tree.Expr {
	if last := e.Args[len(e.Args)-1]; e.Type.Kind == types.Boolean && len(e.Args) == 2 && last.IsConstant() && last.Text == "false" {
		return dialects.Fill(e, "CAST(IIF({0?}, 1, 0) AS BIT)")
	}
	return dialects.Fill(e, "COALESCE({*})", alignAll(e)...)
}

func (f flavour) differs(e *tree.Expr) *tree.Expr {
	keys := tree.MapAll(e.Args, func(arg *tree.Expr) *tree.Expr {
		switch arg.Type.Kind {
		case types.Text, types.JSON:
			return f.ended(arg, fullStop)
		case types.Other:
			return f.ended(arg.To(tree.TextType), fullStop) // not every type has an equality
		case types.Binary:
			return dialects.FillAt(tree.Addition, arg, "CAST({0} AS VARBINARY(MAX)) + 0x01", arg) // trailing zeros would not count
		}
		return arg
	})
	switch {
	case e.Args[0].NotNull && e.Args[1].NotNull:
		return tree.Test(tree.NotEqual, keys...)
	case f.since2022:
		return dialects.FillAt(tree.Comparison, e, "{0!} IS DISTINCT FROM {1!}", keys...)
	}
	same := tree.AnyOf(tree.Test(tree.Equal, keys...), tree.AllOf(tree.Test(tree.IsNull, e.Args[0]), tree.Test(tree.IsNull, e.Args[1])))
	return dialects.FillAt(tree.Comparison, e, "IIF({0?}, 0, 1) = 1", same)
}

// extreme picks the first value that no later one beats.
func (f flavour) extreme(function string, holds tree.Op) dialects.Spelling {
	return func(e *tree.Expr) *tree.Expr {
		if f.since2022 && e.Type.Kind != types.Text {
			return dialects.Fill(e, function+"({*})", alignAll(e)...)
		}
		var arms []*tree.Expr
		for i, value := range e.Args[:len(e.Args)-1] {
			var tests []*tree.Expr
			for _, other := range e.Args[i+1:] {
				test := tree.Test(holds, value, other)
				if !other.NotNull {
					test = tree.AnyOf(test, tree.Test(tree.IsNull, other))
				}
				tests = append(tests, test)
			}
			arms = append(arms, tree.AllOf(tests...), value)
		}
		if arms == nil {
			return e.Args[0]
		}
		return tree.When(e.Type, append(arms, e.Args[len(e.Args)-1])...)
	}
}

func (f flavour) count(e *tree.Expr) *tree.Expr {
	if e.Distinct && isExact(e.Args[0]) {
		e = dialects.WithArgs(e, f.ended(e.Args[0], fullStop))
	}
	return dialects.CountWith("COUNT_BIG")(e)
}

// bound spells Min and Max. Text is compared with an end, which is then taken off.
func (f flavour) bound(function string) dialects.Spelling {
	return func(e *tree.Expr) *tree.Expr {
		if !isExact(e.Args[0]) {
			return dialects.AsFunction(function)(e)
		}
		found := dialects.AsFunction(function)(dialects.WithArgs(e, f.ended(e.Args[0], lowest)))
		return dialects.Fill(found, "LEFT({0}, DATALENGTH({0}) / 2 - 1)", found)
	}
}

// fail casts its message to a number, and SQL Server quotes it in the error.
func fail(e *tree.Expr) *tree.Expr {
	message := dialects.Call("CONCAT", tree.TextType, tree.String(e.Text+": "), e.Args[0])
	if e.Type.Kind.IsNumber() || e.Type.Kind == types.Boolean || e.Type.Kind == types.Text || e.Type.Kind == types.JSON {
		return dialects.Fill(e, "CAST(CAST({0} AS INTEGER) AS {type})", message)
	}
	return dialects.Fill(e, "CAST(STR(CAST({0} AS INTEGER)) AS {type})", message)
}
