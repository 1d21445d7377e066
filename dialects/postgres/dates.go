package postgres

import (
	"strconv"
	"strings"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

func dateAdd(e *tree.Expr) *tree.Expr {
	moment, amount, sign := e.Args[0], e.Args[1], "+"
	n, fixed := amount.IntValue()
	if fixed && n < 0 {
		n, amount, sign = -n, tree.Int(-n), "-"
	}
	if e.Type.Kind == types.Date && e.Text == "day" {
		return dialects.AsInfix(sign, tree.Addition)(dialects.WithArgs(e, moment, asInt32(amount)))
	}
	sum := "{0!} + {1!} * INTERVAL '1 " + e.Text + "'"
	if fixed {
		sum = "{0!} " + sign + " INTERVAL '" + strconv.Itoa(n) + " " + e.Text + "'"
	}
	if e.Type.Kind == types.Date {
		return dialects.Fill(e, "CAST("+sum+" AS DATE)")
	}
	return dialects.FillAt(tree.Addition, e, sum)
}

// dateTrunc makes a date a timestamp first, or PostgreSQL would bring in the session's time zone.
func dateTrunc(e *tree.Expr) *tree.Expr {
	if e.Type.Kind == types.Date {
		return dialects.Fill(e, "CAST(DATE_TRUNC('"+e.Text+"', CAST({0} AS TIMESTAMP)) AS DATE)")
	}
	return dialects.Fill(e, "DATE_TRUNC('"+e.Text+"', {0})")
}

func elapsed(e *tree.Expr) *tree.Expr {
	switch e.Text {
	case "day":
		return dialects.Fill(e, "CAST({1!} - {0!} AS BIGINT)")
	case "week":
		return dialects.Fill(e, "CAST(({1!} - {0!}) / 7 AS BIGINT)")
	}
	perUnit := map[string]string{"hour": " / 3600", "minute": " / 60"}[e.Text]
	return dialects.Fill(e, "CAST(EXTRACT(EPOCH FROM {1!} - {0!})"+perUnit+" AS BIGINT)")
}

func extract(e *tree.Expr) *tree.Expr {
	field, renamed := map[string]string{"weekday": "ISODOW", "iso_week": "WEEK"}[e.Text]
	if !renamed {
		field = strings.ToUpper(e.Text)
	}
	switch e.Text {
	case "second":
		return dialects.Fill(e, "CAST(FLOOR(EXTRACT(SECOND FROM {0})) AS INTEGER)")
	case "microsecond":
		return dialects.Fill(e, "CAST(EXTRACT(MICROSECONDS FROM {0}) % 1000000 AS INTEGER)")
	}
	return dialects.Fill(e, "CAST(EXTRACT("+field+" FROM {0}) AS INTEGER)")
}
