package expr

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/syntax"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// function is one of the language's own: how many arguments it takes, and how a call is bound.
type function struct {
	least, most int
	bind        func(b *binder, call *syntax.Node) *tree.Expr
}

const manyArgs = math.MaxInt

// functions is filled in init, because binding a call looks functions up.
var functions map[string]function

func init() {
	functions = map[string]function{
		"round": {1, 2, round}, "abs": numericFunction(tree.Abs), "floor": numericFunction(tree.Floor), "ceil": numericFunction(tree.Ceil),
		"ceiling": numericFunction(tree.Ceil), "power": floatFunction(tree.Power, 2), "sqrt": floatFunction(tree.Sqrt, 1),
		"least": extremeFunction(tree.Least), "greatest": extremeFunction(tree.Greatest),

		"upper": caseFunction(tree.Upper), "lower": caseFunction(tree.Lower), "length": {1, 1, length},
		"trim": trimFunction(tree.Trim), "ltrim": trimFunction(tree.TrimLeft), "rtrim": trimFunction(tree.TrimRight),
		"substring": {2, 3, substring}, "substr": {2, 3, substring}, "left": edgeFunction(tree.Left), "right": edgeFunction(tree.Right),
		"position": {2, 2, position}, "replace": replaceFunction(tree.Replace), "ireplace": replaceFunction(tree.ReplaceFolded),
		"concat": {1, manyArgs, concat}, "concat_ws": {2, manyArgs, concatWS},
		"contains": matchFunction("%", "%"), "starts_with": matchFunction("", "%"), "ends_with": matchFunction("%", ""),
		"lpad": padFunction(tree.PadLeft), "rpad": padFunction(tree.PadRight), "split_part": {3, 3, splitPart}, "md5": {1, 1, md5},
		"regexp_like": {2, 3, regexpLike}, "regexp_extract": {2, 4, regexpExtract}, "regexp_replace": {3, 4, regexpReplace},

		"date_add": {3, 3, dateAdd}, "date_diff": {3, 3, dateDiff}, "date_trunc": {2, 2, dateTrunc},
		"today": {0, 0, today}, "now": {0, 0, now}, "parse_date": {2, 2, parseDate}, "format_date": {2, 2, formatDate},

		"coalesce": {1, manyArgs, coalesce}, "nullif": {2, 2, nullIf},
		"if":          {2, 3, func(b *binder, call *syntax.Node) *tree.Expr { return b.cases(call.Args) }},
		"json_object": {0, manyArgs, jsonObject}, "json_set": {3, 3, jsonSet}, "json_array_length": {1, 1, jsonArrayLength},

		"count": {0, 1, aggregate}, "sum": {1, 1, aggregate}, "avg": {1, 1, aggregate}, "min": {1, 1, aggregate},
		"max": {1, 1, aggregate}, "string_agg": {1, 2, stringAgg},
		"median": {1, 1, percentile}, "percentile": {2, 2, percentile}, "stddev": {1, 1, aggregate},
		"row_number": rankingFunction(tree.RowNumber), "rank": rankingFunction(tree.Rank), "dense_rank": rankingFunction(tree.DenseRank),
		"lag": offsetFunction(tree.Lag), "lead": offsetFunction(tree.Lead), "ntile": {1, 1, ntile},
		"first_value": edgeValue(tree.FirstValue), "last_value": edgeValue(tree.LastValue),
	}
	for _, unit := range []string{"year", "quarter", "month", "day", "hour", "minute", "second"} {
		functions[unit] = extractFunction(unit)
	}
}

// FunctionNames lists the language's functions.
func FunctionNames() []string { return slices.Sorted(maps.Keys(functions)) }

var (
	aggregates      = strings.Fields("count sum avg min max string_agg median percentile stddev")
	windowFunctions = strings.Fields("row_number rank dense_rank lag lead ntile first_value last_value")
)

func (b *binder) call(call *syntax.Node) *tree.Expr {
	name := strings.ToLower(call.Text)
	known, ok := functions[name]
	switch {
	case b.Functions[name] != nil: // it comes first, so that a new built-in function never changes a project
		return projectCall(b, call, b.Functions[name])
	case call.Filter != nil && !slices.Contains(aggregates, name):
		b.fail(call, "%s takes no filter", name).WithHint("these do: %s", strings.Join(aggregates, ", "))
		return Invalid()
	case !ok:
		return b.engineCall(call)
	case len(call.Args) < known.least || len(call.Args) > known.most || name == "count" && call.Star == (len(call.Args) == 1):
		b.fail(call, "%s takes %s, not %d", name, arity(known, name), len(call.Args))
		return Invalid()
	case !slices.Contains(aggregates, name) && (call.Distinct || call.Over != nil && !slices.Contains(windowFunctions, name)),
		call.OrderBy != nil && name != "string_agg", call.Star && name != "count":
		b.fail(call, "%s takes only plain arguments", name)
		return Invalid()
	}
	return known.bind(b, call)
}

func arity(f function, name string) string {
	words := []string{"no", "one", "two", "three", "four"}
	switch {
	case name == "count":
		return "* or one argument"
	case f.most == manyArgs:
		return words[f.least] + " or more arguments"
	case f.least < f.most:
		return words[f.least] + " to " + words[f.most] + " arguments"
	case f.least == 1:
		return "one argument"
	}
	return words[f.least] + " arguments"
}

// engineCall binds a function that Quern does not know. The engine is asked for its type, over NULLs of the arguments' types.
func (b *binder) engineCall(call *syntax.Node) *tree.Expr {
	reported := len(*b.Mistakes)
	e := &tree.Expr{Op: tree.Call, Text: call.Text, Distinct: call.Distinct, Args: bindAll(call.Args, func(arg *syntax.Node) *tree.Expr {
		return Settle(b.bind(arg))
	})}
	e.OrderBy = b.orderBy(call.OrderBy)
	if call.Star {
		b.fail(call, "only count takes *")
	}
	if call.Over != nil {
		e.Over = b.window(call)
		if frame := e.Over.Frame; frame.HasOffsets() && (frame.Unit == tree.Months || b.Dialect.NoRangeOffsets) {
			b.fail(call, "%s is the engine's own function, which cannot take this range frame", call.Text)
		}
	}
	if len(*b.Mistakes) > reported {
		return Invalid()
	}
	nulls := &tree.Query{Items: []tree.Item{{Name: "one", Expr: tree.Int(1)}}}
	source := &tree.Source{CTE: &tree.CTE{Name: "arguments", Query: nulls}}
	probe := e.Map(func(arg *tree.Expr) *tree.Expr {
		if arg.Op == tree.Literal {
			return arg
		}
		name := "argument" + strings.Repeat("_", len(nulls.Items))
		nulls.Items = append(nulls.Items, tree.Item{Name: name, Expr: tree.Null(arg.Type)})
		return source.Column(types.Column{Name: name, Type: arg.Type})
	})
	e.Type = b.Describe(&tree.Query{Items: []tree.Item{{Name: "result", Expr: probe}}, From: source}, b.pos(call))
	if closest := diag.Closest(call.Text, FunctionNames()); len(*b.Mistakes) > reported && closest != "" {
		(*b.Mistakes)[reported].WithHint("did you mean %s?", closest)
	}
	return e
}

func coalesce(b *binder, call *syntax.Node) *tree.Expr {
	values, common := b.unifyResults(call.Args)
	values = slices.DeleteFunc(values, (*tree.Expr).IsNullLiteral)
	if len(values) == 0 {
		return tree.Null(common)
	}
	return FirstOf(common, values...)
}

// FirstOf returns the first of the values that is not NULL, as a type that holds them all.
func FirstOf(t types.Type, values ...*tree.Expr) *tree.Expr {
	if (values[0].NotNull || len(values) == 1) && t.Kind == types.Text {
		return retype(values[0], t)
	}
	return tree.FirstOf(t, values...)
}

func nullIf(b *binder, call *syntax.Node) *tree.Expr {
	values := b.bindComparable(call.Args)
	value, other := values[0], values[1]
	switch {
	case value.IsNullLiteral() || other.IsNullLiteral():
		return value
	case value.Type.Kind == types.Text:
		// A collation that pads or ignores case would take values that are not the same.
		return tree.When(value.Type.Computed(), tree.Test(tree.Equal, Exact(value), Exact(other)), tree.Null(value.Type), value)
	}
	common, _ := types.Common(value.Type, other.Type)
	return tree.Nullable(tree.NullIf, common, Widen(value, common), other)
}
