package mysql

import (
	"strconv"
	"strings"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

func (f flavour) cast(e *tree.Expr) *tree.Expr {
	value, from, to := e.Args[0], e.Args[0].Type, e.Type
	switch {
	case from.Kind == types.Integer && to.Kind == types.Integer && !from.Unsigned,
		from.Kind == types.UUID && to.Kind == types.Text,
		from.Kind == types.Timestamp && to.Kind == types.TimestampTZ,
		from.Kind == types.TimestampTZ && to.Kind == types.Timestamp:
		return value
	case to.Kind == types.Text:
		return toText(e)
	case from.Kind == types.Text && isBytes(to):
		return dialects.Fill(e, "UNHEX({0})")
	case to.Kind == types.UUID:
		return dialects.Fill(e, "LOWER({0})")
	case parsesText(e) && !f.mariaDB:
		return parseExactly(e)
	case to.Kind == types.JSON:
		return dialects.Fill(e, "JSON_EXTRACT({0}, '$')")
	case from.Kind == types.Text && to.Kind == types.TimestampTZ:
		// CONVERT_TZ leaves a moment before 1970 as it is.
		return dialects.FillAt(tree.Addition, e, "CAST(REGEXP_REPLACE({0}, {1}, '') AS DATETIME(6)) - "+
			"INTERVAL COALESCE(REPLACE(NULLIF(REGEXP_SUBSTR({0}, {2}), ''), '+', ''), '0:0') HOUR_MINUTE",
			value, tree.String("(Z|[+-]..:..)$"), tree.String("[+-]..:..$"))
	case from.Kind == types.Text && to.Kind == types.Timestamp:
		return dialects.Fill(e, "CAST(REPLACE({0}, 'Z', '') AS {type})")
	case from.Kind == types.Text && to.Kind == types.Date:
		return dialects.Fill(e, "CAST(LEFT({0}, 10) AS DATE)")
	}
	return dialects.Fill(e, "CAST({0} AS {type})")
}

// isBytes also holds for spatial types and vectors. Read as characters, most bytes would turn into NULL.
func isBytes(t types.Type) bool {
	return t.Kind == types.Binary || t.Kind == types.Other && !strings.HasPrefix(t.Native, "inet")
}

// toText uses CONCAT, whose result takes on the collation of the text that it meets. A CAST's would clash with it.
func toText(e *tree.Expr) *tree.Expr {
	from := e.Args[0].Type
	if isBytes(from) {
		return dialects.Fill(e, "LOWER(HEX({0}))")
	}
	if strings.HasPrefix(from.Native, "bit") {
		return dialects.Fill(e, "CONCAT({0})", dialects.Signed(e.Args[0])) // its own text is its bytes
	}
	switch from.Kind {
	case types.Timestamp, types.Time:
		full := "CAST({0} AS " + map[types.Kind]string{types.Timestamp: "DATETIME(6)", types.Time: "TIME(6)"}[from.Kind] + ")"
		return dialects.Fill(e, "TRIM(TRAILING '.' FROM TRIM(TRAILING '0' FROM "+full+"))")
	case types.Decimal:
		return dialects.Fill(e, "CONCAT({0})", e.Args[0].To(from))
	case types.Float:
		return floatToText(e)
	case types.JSON:
		return dialects.Fill(e, "CAST({0} AS CHAR)")
	}
	return dialects.Fill(e, "CONCAT({0})")
}

func parses(e *tree.Expr) *tree.Expr {
	if e.Target.Kind == types.JSON {
		return dialects.Fill(e, "JSON_VALID({0})")
	}
	return dialects.ParsesByPattern(e)
}

// matches ends with \z, because $ also matches before a final line break.
func (flavour) matches(e *tree.Expr) *tree.Expr {
	return dialects.FillAt(tree.Comparison, e, "{0!} REGEXP {1}", e.Args[0], tree.String(`(?-i)^`+e.Text+`\z`))
}

// floatToText prints a FLOAT as a DOUBLE where the six digits that it would get do not read back as the same number.
func floatToText(e *tree.Expr) *tree.Expr {
	number := "{0}"
	if e.Args[0].Type.Bits == 32 {
		number = "IF(CAST(CONCAT({0}) AS FLOAT) = {0!}, CONCAT({0}), CONCAT(CAST({0} AS DOUBLE)))"
	}
	return dialects.Fill(e, "REPLACE(REPLACE("+number+", 'e', 'e+'), '+-', '-')")
}

func misread(e *tree.Expr) *tree.Expr {
	text := e.Args[0]
	whole, _ := e.Target.Digits()
	switch {
	case e.Target.Kind.IsMoment():
		// TO_DAYS is NULL for a date that is not in the calendar, and the year 1 starts on day 366.
		day := dialects.Fill(tree.Nullable(tree.Template, tree.IntegerType, text), "COALESCE(TO_DAYS(LEFT(TRIM({0}), 10)), 0)")
		misshapen := tree.Negated(dialects.Matches(text, dialects.ShapeOfAnyYear(e.Target.Kind)))
		return tree.AllOf(tree.Test(tree.IsNotNull, text), tree.AnyOf(misshapen, tree.Test(tree.Less, day, tree.Int(366))))
	case text.Op == tree.JSONText && e.Target.Kind == types.Decimal && whole > 0:
		// A JSON number that is well within the range needs no pattern.
		size := tree.Nullable(tree.Abs, tree.FloatType, &tree.Expr{Op: tree.JSONFloat, Type: tree.FloatType, Args: text.Args, Path: text.Path})
		small := tree.Test(tree.Less, size, tree.Constant(tree.FloatType, "9e"+strconv.Itoa(whole-1)))
		return tree.When(e.Type, small, tree.Bool(false), dialects.MisreadUnlessValid(e))
	}
	return dialects.MisreadUnlessValid(e)
}

// raiseInView guards an operation that raises its error only in a statement that writes.
// Read through a view, a zero divisor or bad JSON would give NULL, and a number that does not fit would be clipped.
// A NULL that is cast to text would lose the session's collation there.
func raiseInView(e *tree.Expr) *tree.Expr {
	if e.IsNullLiteral() {
		return dialects.Fill(e, "CONCAT('', NULL)")
	}
	value := e.Args[0]
	var bad *tree.Expr
	var reason string
	switch {
	case e.Op != tree.Cast:
		bad, reason = tree.AllOf(tree.Test(tree.Equal, e.Args[1], tree.Int(0)), tree.Test(tree.IsNotNull, value)), "division by zero"
	case e.Type.Kind == types.JSON:
		bad, reason = tree.Negated(dialects.Call("JSON_VALID", tree.BooleanType, value)), "not JSON"
	default:
		low, high := dialects.OverflowBounds(e.Type)
		bound := func(text string) *tree.Expr { return tree.Constant(types.Of(types.Decimal), text) }
		bad = tree.AnyOf(tree.Test(tree.LessOrEqual, value, bound(low)), tree.Test(tree.GreaterOrEqual, value, bound(high)))
		reason = "too large for " + e.Type.String()
	}
	failure := tree.New(tree.Fail, e.Type, value).WithText(reason)
	if e.Type.Kind == types.JSON { // the CASE must stay inside the cast, or the result would be text
		return tree.When(value.Type, bad, failure.WithType(value.Type), value).To(e.Type)
	}
	return tree.When(e.Type, bad, failure, e.WithText(""))
}
