package trino

import (
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/regex"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

func addText(d *dialects.Dialect) {
	d.Functions[tree.MD5] = md5
	dialects.Regexps{
		Notation: regex.Notation{Prefix: "(?s)", End: `\z`, UnicodeWords: true}, Group: "$", Whole: "$0",
		Like: "regexp_like({*})", Extract: "COALESCE(regexp_extract({*}), '')", Replace: "regexp_replace({*})",
	}.Add(d)
	d.Functions[tree.AtTimeZone] = dialects.AtTimeZoneByWallTime("CAST(at_timezone({0}, {1}) AS TIMESTAMP(6))")
	// Trino has a function only for milliseconds.
	d.Wrap([]tree.Op{tree.Extract}, func(e *tree.Expr, spell dialects.Spelling) *tree.Expr {
		if e.Text == "microsecond" {
			return dialects.Fill(e, "CAST(substr(CAST(CAST({0} AS TIME(6)) AS VARCHAR), 10) AS INTEGER)")
		}
		return spell(e)
	})
}

func md5(e *tree.Expr) *tree.Expr {
	if e.Args[0].Type.Kind == types.Text {
		return dialects.Fill(e, "lower(to_hex(md5(to_utf8({0}))))")
	}
	return dialects.Fill(e, "lower(to_hex(md5({0})))")
}
