package trino

import (
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// fingerprint hashes a JSON array of the values' texts, which tells NULL from any text.
func fingerprint(e *tree.Expr) *tree.Expr {
	texts := make([]*tree.Expr, len(e.Args))
	for i, value := range e.Args {
		switch value.Type.Kind {
		case types.Binary:
			texts[i] = dialects.Fill(value, "to_hex({0})", value)
		case types.Other:
			texts[i] = dialects.Fill(value, "json_format(CAST({0} AS JSON))", value)
		default:
			texts[i] = dialects.Fill(value, "CAST({0} AS VARCHAR)", value)
		}
	}
	return dialects.Fill(e, "CAST(from_big_endian_64(xxhash64(to_utf8(json_format(CAST(ARRAY[{*}] AS JSON))))) AS DECIMAL(38, 0))", texts...)
}
