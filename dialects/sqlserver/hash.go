package sqlserver

import (
	"slices"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// rowHash hashes a text that has every value in full, and moves the first 64 bits from BIGINT's range to start at 0.
func rowHash(e *tree.Expr) *tree.Expr {
	var parts []*tree.Expr
	for _, value := range e.Args {
		template := "CONVERT(VARCHAR(64), HASHBYTES('SHA2_256', CAST({0} AS NVARCHAR(MAX))), 2)"
		switch kind := value.Type.Kind; {
		case kind == types.Float: // the default style keeps six digits
			template = "CONVERT(VARCHAR(30), CAST({0} AS FLOAT), 3)"
		case kind.IsNumber(), kind == types.Boolean:
			template = "CAST({0} AS VARCHAR(41))"
		case kind.IsMoment(), kind == types.Time:
			template = "CONVERT(VARCHAR(40), {0}, 121)"
		case kind == types.Binary:
			template = "CONVERT(VARCHAR(64), HASHBYTES('SHA2_256', {0}), 2)"
		}
		parts = append(parts, dialects.Fill(value, "ISNULL("+template+", '')", value))
	}
	const mostArguments = 200 // CONCAT_WS takes 254
	var groups []*tree.Expr
	for some := range slices.Chunk(parts, mostArguments) {
		groups = append(groups, dialects.Fill(some[0], "CONCAT_WS(',', CAST('' AS VARCHAR(MAX)), {*})", some...))
	}
	joined := groups[0]
	if len(groups) > 1 {
		joined = dialects.Fill(joined, "CONCAT_WS(',', {*})", groups...)
	}
	return dialects.Fill(e, "(CAST(CAST(SUBSTRING(HASHBYTES('SHA2_256', {0}), 1, 8) AS BIGINT) AS DECIMAL(20,0)) + 9223372036854775808)", joined)
}
