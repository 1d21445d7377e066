package dialects

import (
	"slices"
	"strings"

	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

func standardFunctions() map[tree.Op]Spelling {
	functions := map[tree.Op]Spelling{
		tree.And:       AsInfix("AND", tree.Conjunction),
		tree.Or:        AsInfix("OR", tree.Disjunction),
		tree.IsNull:    AsTest("{0!} IS NULL"),
		tree.IsNotNull: AsTest("{0!} IS NOT NULL"),
		tree.Between:   AsTest("{0!} BETWEEN {1!} AND {2!}"),
		tree.In:        list("IN"),
		tree.NotIn:     list("NOT IN"),
		tree.Like:      like("LIKE"),
		tree.NotLike:   like("NOT LIKE"),
		tree.SameKey:   AsInfix("IS NOT DISTINCT FROM", tree.Comparison),
		tree.Differs:   differs,

		tree.Cast:        As("CAST({0} AS {type})"),
		tree.Declare:     As("CAST({0} AS {type})"),
		tree.Misread:     MisreadUnlessValid,
		tree.Parses:      ParsesByPattern,
		tree.CastIfValid: CastIfValid,
		tree.Retyped:     Unchanged,
		tree.Read:        Unchanged,
		tree.Store:       Unchanged,

		tree.Add:        AsInfix("+", tree.Addition),
		tree.Subtract:   AsInfix("-", tree.Addition),
		tree.Multiply:   AsInfix("*", tree.Multiplication),
		tree.Modulo:     AsInfix("%", tree.Multiplication),
		tree.Divide:     DivideWidened,
		tree.Finite:     Unchanged,
		tree.RoundFloat: RoundFloat,
		tree.Negate:     func(e *tree.Expr) *tree.Expr { return FillAt(tree.Addition, e, "-{0!}") },

		tree.Exact:       Unchanged,
		tree.Sorted:      Unchanged,
		tree.Collated:    Unchanged,
		tree.Concat:      AsInfix("||", tree.Concatenation),
		tree.Length:      AsFunction("CHAR_LENGTH"),
		tree.Position:    As("POSITION({1!} IN {0!})"),
		tree.Now:         As("CURRENT_TIMESTAMP"),
		tree.JSONFloat:   jsonFloat,
		tree.FloatToJSON: floatToJSON,
		tree.Element:     As("{source}.value"),
		tree.Ordinal:     As("{source}.ordinal"),
		tree.ArrayMap:    mapBySubquery,
		tree.ArrayAny:    func(e *tree.Expr) *tree.Expr { return tree.ExistsIn(e.Source, e.Args...) },
		tree.ArrayPick:   pickBySubquery,
		tree.Count:       CountWith("COUNT"),
		tree.Stddev:      AsFunction("STDDEV_SAMP"),
		tree.AtTimeZone:  AtTimeZoneBy(offsetByCase),
		tree.LocalNow:    localNow,
	}
	for _, op := range []tree.Op{tree.Equal, tree.NotEqual, tree.Less, tree.LessOrEqual, tree.Greater, tree.GreaterOrEqual} {
		functions[op] = AsInfix(string(op), tree.Comparison)
	}
	for _, op := range []tree.Op{
		tree.Coalesce, tree.NullIf, tree.Least, tree.Greatest, tree.Round, tree.Abs, tree.Sign, tree.Floor, tree.Ceil,
		tree.Power, tree.Sqrt, tree.ConcatWS, tree.Upper, tree.Lower, tree.Substring, tree.Left, tree.Right,
		tree.Trim, tree.TrimLeft, tree.TrimRight, tree.Replace, tree.PadLeft, tree.PadRight, tree.SplitPart,
		tree.Sum, tree.Average, tree.Min, tree.Max, tree.StringAgg,
		tree.RowNumber, tree.Rank, tree.DenseRank, tree.Lag, tree.Lead, tree.NTile, tree.FirstValue, tree.LastValue, tree.MD5,
	} {
		functions[op] = AsFunction(strings.ToUpper(string(op)))
	}
	return functions
}

// CountWith spells Count by a function that takes * for all rows.
func CountWith(name string) Spelling {
	return func(e *tree.Expr) *tree.Expr {
		if len(e.Args) == 0 {
			return Fill(e, name+"(*){over}")
		}
		return AsFunction(name)(e)
	}
}

func list(operator string) Spelling {
	return func(e *tree.Expr) *tree.Expr {
		return FillAt(tree.Comparison, e, "{0!} "+operator+" {1}", e.Args[0], Call("", e.Type, e.Args[1:]...))
	}
}

// like names an escape character wherever the pattern may hold a backslash, which some engines take for one.
func like(operator string) Spelling {
	return func(e *tree.Expr) *tree.Expr {
		pattern, escape := e.Args[1], e.Text
		plain := pattern
		if plain.Op == tree.Exact {
			plain = plain.Args[0]
		}
		if escape == "" && plain.IsConstant() && !strings.Contains(plain.Text, `\`) {
			return FillAt(tree.Comparison, e, "{0!} "+operator+" {1!}")
		}
		if escape == "" {
			escape, plain = "!", Escape(plain, "!", "!!")
			if pattern.Op == tree.Exact {
				plain = WithArgs(pattern, plain)
			}
			pattern = plain
		}
		return FillAt(tree.Comparison, e, "{0!} "+operator+" {1!} ESCAPE {2}", e.Args[0], pattern, tree.String(escape))
	}
}

func differs(e *tree.Expr) *tree.Expr {
	return AsInfix("IS DISTINCT FROM", tree.Comparison)(WithArgs(e, tree.MapAll(e.Args, func(arg *tree.Expr) *tree.Expr {
		switch arg.Type.Kind {
		case types.Text:
			return tree.New(tree.Exact, arg.Type, arg)
		case types.Other:
			return arg.To(tree.TextType) // not every type has an equality
		}
		return arg
	})...))
}

// SkipNulls spells Least or Greatest by a function that gives NULL when any argument is.
func SkipNulls(name string) Spelling {
	return func(e *tree.Expr) *tree.Expr {
		filled := make([]*tree.Expr, len(e.Args))
		for i, arg := range e.Args {
			standIns := []*tree.Expr{arg}
			for _, other := range e.Args {
				if other.NotNull {
					standIns = []*tree.Expr{arg, other}
					break
				} else if other != arg {
					standIns = append(standIns, other)
				}
			}
			filled[i] = tree.FirstOf(arg.Type, standIns...)
		}
		return Fill(e, name+"({*})", filled...)
	}
}

// WindowFunctions lists the operations that a dialect may see with an OVER clause.
var WindowFunctions = []tree.Op{
	tree.RowNumber, tree.Rank, tree.DenseRank, tree.NTile, tree.Lag, tree.Lead, tree.FirstValue, tree.LastValue,
	tree.Count, tree.Sum, tree.Average, tree.Min, tree.Max, tree.Stddev,
}

// RequireOrder makes the window functions that need an ORDER BY take a constant's where they have none.
func RequireOrder(d *Dialect, constant string) {
	unordered := []tree.Order{{Expr: Fill(tree.Int(0), constant)}}
	d.Wrap(WindowFunctions, func(e *tree.Expr, spell Spelling) *tree.Expr {
		folds := (&tree.Expr{Op: e.Op}).IsAggregate()
		if e.Over == nil || len(e.Over.OrderBy) > 0 || folds && e.Over.Frame == nil {
			return spell(e)
		}
		ordered := *e
		ordered.Over = &tree.Window{PartitionBy: e.Over.PartitionBy, OrderBy: unordered, Frame: e.Over.Frame}
		return spell(&ordered)
	})
}

// SameKeyByCoalesce spells SameKey as two equalities, for engines that hash on nothing else.
func SameKeyByCoalesce(e *tree.Expr) *tree.Expr {
	equal, args := EqualButForNulls(e)
	return tree.AllOf(equal, tree.Test(tree.Equal, tree.Test(tree.IsNull, args[0]), tree.Test(tree.IsNull, args[1])))
}

// EqualButForNulls returns the equality of a SameKey's arguments with NULL taken for some value, and the arguments as it compares them.
func EqualButForNulls(e *tree.Expr) (equal *tree.Expr, args []*tree.Expr) {
	var values []*tree.Expr
	for _, arg := range e.Args {
		zero, ok := ZeroOf(arg.Type.Kind)
		if !ok {
			arg = arg.To(tree.TextType)
		}
		args, values = append(args, arg), append(values, tree.FirstOf(arg.Type, arg, tree.Constant(arg.Type, zero)))
	}
	return tree.Test(tree.Equal, values...), args
}

func jsonFloat(e *tree.Expr) *tree.Expr {
	value := e.Args[0]
	if len(e.Path) > 0 {
		value = &tree.Expr{Op: tree.JSONGet, Type: tree.JSONType, Args: e.Args, Path: e.Path}
	}
	text := &tree.Expr{Op: tree.JSONText, Type: tree.TextType, Args: e.Args, Path: e.Path}
	return tree.When(e.Type, tree.Test(tree.Equal, tree.Nullable(tree.JSONKind, tree.TextType, value), tree.String("number")), text.To(e.Type))
}

func mapBySubquery(e *tree.Expr) *tree.Expr {
	array := tree.Nullable(tree.JSONAgg, tree.JSONType, e.Args[0]).WithText(tree.ByPosition)
	array.OrderBy = []tree.Order{{Expr: e.Source.Ordinal().WithNotNull(true)}}
	query := &tree.Query{Items: []tree.Item{{Expr: array}}, From: e.Source, Where: e.Args[1:]}
	return tree.FirstOf(e.Type, &tree.Expr{Op: tree.Scalar, Type: e.Type, Query: query}, tree.New(tree.JSONArray, e.Type))
}

func pickBySubquery(e *tree.Expr) *tree.Expr {
	order := append(slices.Clone(e.OrderBy), tree.Order{Expr: e.Source.Ordinal().WithNotNull(true)})
	query := &tree.Query{Items: []tree.Item{{Expr: e.Source.Element()}}, From: e.Source, Where: e.Args, OrderBy: order}
	query.Limit = new(int64(1))
	return &tree.Expr{Op: tree.Scalar, Type: e.Type, Query: query}
}
