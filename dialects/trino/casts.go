package trino

import (
	"strings"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

const plainCast = "CAST({0} AS {type})"

// cast names the zone in each conversion, because a view is worked out in its reader's.
func cast(e *tree.Expr) *tree.Expr {
	value, from, to := e.Args[0], e.Args[0].Type.Kind, e.Type.Kind
	switch {
	case value.IsNullLiteral(), from == to:
	case to == types.Text:
		return toText(e)
	case from == types.Text:
		return fromText(e)
	case from == types.Timestamp && to == types.Time: // a direct cast is a second out before 1970
		return dialects.Fill(e, "CAST(substr(CAST({0} AS VARCHAR), 12) AS {type})")
	case from == types.TimestampTZ:
		return dialects.Fill(e, "CAST(at_timezone({0}, 'UTC') AS {type})")
	case to == types.TimestampTZ:
		return dialects.Fill(e, "with_timezone(CAST({0} AS TIMESTAMP(6)), 'UTC')")
	}
	return dialects.Fill(e, plainCast)
}

func withoutZeros(text string) string { return "rtrim(rtrim(" + text + ", '0'), '.')" }

func toText(e *tree.Expr) *tree.Expr {
	switch value := e.Args[0]; value.Type.Kind {
	case types.JSON:
		return value
	case types.Decimal:
		return dialects.Fill(e, plainCast, value.To(value.Type))
	case types.Float:
		return floatText(e)
	case types.Time, types.Timestamp:
		return dialects.Fill(e, withoutZeros(plainCast), value.To(value.Type))
	case types.Binary:
		return dialects.Fill(e, "lower(to_hex({0}))")
	case types.Other:
		if isNested(value.Type) {
			return dialects.Fill(e, "json_format(CAST({0} AS JSON))")
		}
	}
	return dialects.Fill(e, plainCast)
}

func isNested(t types.Type) bool {
	name, _, _ := strings.Cut(strings.ToLower(t.Native), "(")
	return name == "array" || name == "map" || name == "row"
}

// floatText starts from Trino's own text, which always has an exponent: 1.5E0.
func floatText(e *tree.Expr) *tree.Expr {
	const own = "CAST({0} AS VARCHAR)"
	return tree.When(e.Type,
		dialects.FillAt(tree.Disjunction, e, "{0!} = 0 OR abs({0}) >= 1e-4 AND abs({0}) < 1e15"),
		dialects.Fill(e, withoutZeros("CAST(CAST("+own+" AS DECIMAL(38, 21)) AS VARCHAR)")),
		dialects.Fill(e, "regexp_replace("+own+`, '(?:[.]0)?E(-?)(\d?)(\d+)', m -> 'e' || IF(m[1] = '', '+', '-') || IF(m[2] = '', '0', m[2]) || m[3])`))
}

func fromText(e *tree.Expr) *tree.Expr {
	const moment = "CAST(replace(rtrim({0}, 'Z'), 'T', ' ') AS {type})"
	switch e.Type.Kind {
	case types.Date:
		return dialects.Fill(e, "CAST(substr({0}, 1, 10) AS DATE)")
	case types.Timestamp:
		return dialects.Fill(e, moment)
	case types.TimestampTZ:
		return dialects.ZonedOrUTC(e, moment)
	case types.Binary:
		return dialects.Fill(e, "from_hex({0})")
	case types.JSON:
		if e.Text == tree.MustRaise {
			return dialects.Fill(e, "IF(json_parse({0}) IS NOT NULL, {0})")
		}
		return e.Args[0]
	case types.Integer, types.Decimal, types.Float:
		return dialects.Fill(e, "CAST(trim({0}) AS {type})")
	}
	return dialects.Fill(e, plainCast)
}

func parses(e *tree.Expr) *tree.Expr {
	switch text, target := e.Args[0], *e.Target; target.Kind {
	case types.JSON:
		return dialects.FillAt(tree.Comparison, e, "try(json_parse({0})) IS NOT NULL")
	case types.Integer, types.Decimal:
		fits := dialects.FillAt(tree.Comparison, e, "TRY_CAST(trim({0}) AS "+typeName(target)+") IS NOT NULL")
		return tree.AllOf(dialects.Matches(text, dialects.Pattern(target.Kind)), fits)
	}
	return dialects.ParsesByPattern(e)
}

// read is for the types of other catalogs, which Iceberg lacks.
func read(e *tree.Expr) *tree.Expr {
	switch t := e.Args[0].Type; {
	case t.Kind == types.JSON && strings.EqualFold(t.Native, "json"):
		return dialects.Fill(e, "json_format({0})")
	case t.Padded:
		return dialects.Fill(e, "rtrim(CAST({0} AS VARCHAR), ' ')")
	}
	return e.Args[0]
}
