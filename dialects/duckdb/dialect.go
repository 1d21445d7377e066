// Package duckdb spells SQL for DuckDB.
package duckdb

import (
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Baseline is the server assumed when there is none to ask.
var Baseline = types.Server{Product: "duckdb", Major: 2, Schema: "main"}

// New returns the dialect of a server.
func New(server types.Server) *dialects.Dialect {
	d := dialects.Standard(server)
	d.Ranges = dialects.Ranges{
		Dates: dialects.Years{First: -5877640, Last: 5881579}, Timestamps: dialects.Years{First: -290307, Last: 294246},
		InfiniteDates: true, NonFiniteFloats: true, Nanoseconds: true, NULs: true, FinerTypes: []string{"timestamp_ns", "time_ns"},
	}
	d.CreateAs, d.InlinesTransitory, d.ReadsSnapshot, d.CountsQuickly, d.UpdatesSlowly = true, true, true, true, true
	d.Functions[tree.RowHash], d.CheapChecksum = rowHash, 500_000
	d.Functions[tree.Fingerprint], d.Comment = rowHash, dialects.CommentOn
	d.IndexesKeys = false // an index would slow every load, and forbid changing any column's type
	d.MaxColumns = 10000
	d.Reserved, d.MaxName = dialects.Words(reserved), 255
	d.NullsOrder = dialects.NullsLast
	d.Fence, d.Inlined = "OFFSET 0", "NOT MATERIALIZED "
	d.Elements = "UNNEST(" + elementsOf + ") WITH ORDINALITY AS {alias} (value, ordinal)"
	d.Series = "range({count}) AS {alias} (n)"
	d.TypeName = func(t types.Type) string { return castName(t) + collate(t) }
	d.CastName, d.Stored, d.Literal = castName, stored, literal
	addFunctions(d)
	addJSON(d)
	addDefinitions(d)
	return d
}

func literal(d *dialects.Dialect, t types.Type, text string) string {
	if t.Kind == types.Binary {
		return "unhex('" + text + "')"
	}
	return dialects.StandardLiteral(d, t, text)
}
