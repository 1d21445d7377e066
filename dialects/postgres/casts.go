package postgres

import (
	"strings"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

func cast(e *tree.Expr) *tree.Expr {
	e = dialects.WithoutTrim(e)
	from, to := e.Args[0].Type, e.Type
	switch {
	case from.Kind == types.Text && to.Kind == types.TimestampTZ:
		return dialects.ZonedOrUTC(e, "CAST({0} AS TIMESTAMPTZ)")
	case from.Kind.IsMoment() && (to.Kind == types.TimestampTZ) != (from.Kind == types.TimestampTZ):
		if from.Kind == types.Date {
			return e.Args[0].To(types.Of(types.Timestamp)).To(to)
		}
		return dialects.FillAt(tree.Multiplication, e, "{0!} AT TIME ZONE 'UTC'")
	case from.Kind == types.Float && to.Kind == types.Decimal:
		return e.Args[0].To(tree.TextType).To(to) // a direct cast keeps only 15 digits
	case from.Kind == types.Decimal && to.Kind == types.Text && !from.IsUnbounded():
		return dialects.Fill(e, "CAST(ROUND({0}, {1}) AS TEXT)", e.Args[0], tree.Int(from.Scale))
	case from.Kind == types.Binary && to.Kind == types.Text:
		return dialects.Fill(e, "encode({0}, 'hex')")
	case from.Kind == types.Text && to.Kind == types.Binary:
		return dialects.Fill(e, "decode({0}, 'hex')")
	case to.Kind == types.Text:
		return dialects.Fill(e, "CAST({0} AS TEXT)")
	}
	return dialects.Fill(e, "CAST({0} AS {type})")
}

// parses leaves the range and the calendar to pg_input_is_valid, which came with version 16.
func parses(server types.Server) dialects.Spelling {
	return func(e *tree.Expr) *tree.Expr {
		text, target := e.Args[0], *e.Target
		isValid := dialects.Call("pg_input_is_valid", e.Type, text, tree.String(strings.ToLower(castName(target))))
		switch {
		case server.Major < 16 && target.Kind == types.JSON:
			return reducesToJSON(e)
		case server.Major < 16, target.Kind == types.Time, target.Kind == types.UUID:
			return dialects.ParsesByPattern(e)
		case target.Kind == types.JSON:
			return isValid
		case target.Kind == types.Integer:
			return tree.AllOf(tree.Negated(hasOthers(text, dialects.IntegerCharacters)), isValid)
		}
		return tree.AllOf(dialects.Matches(text, dialects.ShapeOfAnyYear(target.Kind)), isValid)
	}
}

func hasOthers(text *tree.Expr, characters string) *tree.Expr {
	return tree.Test(tree.NotEqual, dialects.Call("BTRIM", tree.TextType, text, tree.String(characters)), tree.String(""))
}

// JSON's grammar, for a text whose strings have become "" and whose other values have become 0.
const (
	jsonString = `"([^"\\\x01-\x1f]|\\["\\/bfnrt]|\\u(?!0000|[dD][89a-fA-F])[0-9a-fA-F]{4}|` +
		`\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2})*"`
	jsonPlain     = `-?(0|[1-9][0-9]*)([.][0-9]+)?([eE][+-]?[0-9]{1,4})?|true|false|null`
	jsonContainer = `[[]((0|"")(,(0|""))*)?]|[{](""[:](0|"")(,""[:](0|""))*)?}`
)

// reducesToJSON tests for JSON on servers that cannot: it folds arrays and objects from the inside, until one value is left.
func reducesToJSON(e *tree.Expr) *tree.Expr {
	replace := func(text *tree.Expr, pattern, with string) *tree.Expr {
		return dialects.Call("REGEXP_REPLACE", tree.TextType, text, tree.String(pattern), tree.String(with), tree.String("g"))
	}
	text := dialects.FillAt(tree.Postfix, e.Args[0], `{0!} COLLATE "C"`, e.Args[0])
	skeleton := replace(replace(replace(text, jsonString, `""`), jsonPlain, "0"), `(?<!")[ \t\r\n]+|[ \t\r\n]+(?![ \t\r\n"])`, "")
	return dialects.Fill(e, `(
  WITH RECURSIVE json_check (json_rest) AS (
    SELECT {0}
    UNION SELECT REGEXP_REPLACE(json_rest, {1}, '0', 'g') FROM json_check
  )
  SELECT BOOL_OR(json_rest IN ('0', '""')) FROM json_check
)`, skeleton, tree.String(jsonContainer))
}

// fail casts its message to a type that cannot hold it. The value keeps the cast from being folded while planning.
func fail(e *tree.Expr) *tree.Expr {
	message := dialects.Concat(tree.String(e.Text+": "), e.Args[0].To(tree.TextType))
	if e.Args[0].Type.Kind == types.Text {
		message = dialects.Concat(tree.String(e.Text+": "), e.Args[0])
	}
	if message.IsConstant() { // a literal would be cast while parsing, but CONCAT waits until its value is needed
		message = dialects.Fill(message, "CONCAT({0})", message)
	}
	if e.Type.Kind == types.Text {
		return dialects.Fill(e, "CAST(CAST({0} AS INTEGER) AS TEXT)", message)
	}
	return dialects.Fill(e, "CAST({0} AS {type})", message)
}

func read(e *tree.Expr) *tree.Expr {
	column := e.Args[0]
	switch {
	case column.Type.Kind == types.JSON && !strings.EqualFold(column.Type.Native, "jsonb"):
		return dialects.Fill(e, "CAST({0} AS JSONB)")
	case column.Type.Restricted:
		return dialects.Fill(e, "CAST({0} AS TEXT)")
	}
	return column
}

func store(e *tree.Expr) *tree.Expr {
	if e.Type.Restricted {
		return dialects.Fill(e, "CAST({0} AS "+e.Type.Native+")")
	}
	return e.Args[0]
}

func declare(e *tree.Expr) *tree.Expr {
	if value := e.Args[0]; value.Op == tree.Extract && castName(value.Type) == castName(e.Type) { // it is cast already
		return value
	}
	return dialects.FillAt(tree.Postfix, e, "CAST({0} AS {type})"+collate(e.Type))
}
