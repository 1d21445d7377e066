package sqlserver

import (
	"strings"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// sinceMonday counts from the first day of the calendar, which is a Monday whatever DATEFIRST says.
const sinceMonday = "DATEDIFF(DAY, DATEFROMPARTS(1, 1, 1), {0}) % 7"

func dateAdd(e *tree.Expr) *tree.Expr {
	if e.Text == "second" && e.Args[1].Type.Bits == 0 { // DATEADD takes 32 bits, which is only 68 years
		return dialects.Fill(e, "DATEADD(SECOND, {1!} % 86400, DATEADD(DAY, {1!} / 86400, {0}))")
	}
	return dialects.Fill(e, "DATEADD("+strings.ToUpper(e.Text)+", {1}, {0})")
}

func (f flavour) dateTrunc(e *tree.Expr) *tree.Expr {
	if f.since2022 {
		return dialects.Fill(e, "DATETRUNC("+strings.Replace(strings.ToUpper(e.Text), "WEEK", "ISO_WEEK", 1)+", {0})")
	}
	start := map[string]string{
		"year":    "DATEFROMPARTS(YEAR({0}), 1, 1)",
		"quarter": "DATEFROMPARTS(YEAR({0}), DATEPART(QUARTER, {0}) * 3 - 2, 1)",
		"month":   "DATEFROMPARTS(YEAR({0}), MONTH({0}), 1)",
		"week":    "DATEADD(DAY, -(" + sinceMonday + "), CAST({0} AS DATE))",
		"day":     "CAST({0} AS DATE)",
		"hour":    "CONVERT(CHAR(13), {0}, 121) + ':00'",
		"minute":  "CONVERT(CHAR(16), {0}, 121)",
		"second":  "CONVERT(CHAR(19), {0}, 121)",
	}[e.Text]
	if e.Type.Kind == types.Date {
		return dialects.Fill(e, start)
	}
	return dialects.Fill(e, "CAST("+start+" AS {type})")
}

func elapsed(e *tree.Expr) *tree.Expr {
	if e.Text == "week" { // DATEDIFF's weeks start on Sunday
		return dialects.FillAt(tree.Multiplication, e, "DATEDIFF_BIG(DAY, {0}, {1}) / 7")
	}
	return dialects.Fill(e, "DATEDIFF_BIG("+strings.ToUpper(e.Text)+", {0}, {1})")
}

func extract(e *tree.Expr) *tree.Expr {
	switch e.Text {
	case "year", "month", "day":
		return dialects.AsFunction(strings.ToUpper(e.Text))(e)
	case "weekday":
		return dialects.FillAt(tree.Addition, e, sinceMonday+" + 1")
	}
	return dialects.Fill(e, "DATEPART("+strings.ToUpper(e.Text)+", {0})")
}
