// Package postgres spells SQL for PostgreSQL.
package postgres

import (
	"strings"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Baseline is the server assumed when there is none to ask.
var Baseline = types.Server{Product: "postgres", Major: 15, Schema: "public"}

// New returns the dialect of a server.
func New(server types.Server) *dialects.Dialect {
	d := dialects.Standard(server)
	d.Ranges = dialects.Ranges{
		Dates: dialects.Years{First: -4713, Last: 5874897}, Timestamps: dialects.Years{First: -4713, Last: 294276},
		InfiniteDates: true, NonFiniteFloats: true, NonFiniteDecimals: true,
	}
	d.Merge = server.Major >= 15
	d.SeeksNullKeys = false
	d.CreateAs, d.InlinesTransitory, d.ViewsKeepColumns = true, true, true
	d.MaxColumns = 1600
	d.Unquoted, d.Reserved, d.MaxName, d.NameBytes = dialects.LowersCase, dialects.Words(reserved), 63, true
	d.Fence, d.Inlined = "OFFSET 0", "NOT MATERIALIZED "
	d.Elements = "jsonb_array_elements({0}) WITH ORDINALITY AS {alias} (value, ordinal)"
	d.Series = "generate_series(0, {count} - 1) AS {alias} (n)"
	d.TypeName = func(t types.Type) string { return castName(t) + collate(t) }
	d.CastName, d.Stored, d.TextLiteral, d.Literal = castName, stored, textLiteral, literal
	addFunctions(d)
	addJSON(d)
	addDefinitions(d)
	d.ReadsSnapshot = true
	addVersioning(d)
	addAdministration(d)
	d.Functions[tree.Fingerprint] = dialects.As(fingerprint)
	d.Triggers = dialects.Triggers{KeyLog: keyLog, Guard: guard, Guards: guards}
	return d
}

// textLiteral writes a backslash so that it means the same whatever standard_conforming_strings says.
func textLiteral(text string) string {
	if strings.Contains(text, `\`) {
		return "E" + dialects.StandardTextLiteral(strings.ReplaceAll(text, `\`, `\\`))
	}
	return dialects.StandardTextLiteral(text)
}

func literal(d *dialects.Dialect, t types.Type, text string) string {
	if t.Kind == types.Binary {
		return "decode('" + text + "', 'hex')"
	}
	return dialects.StandardLiteral(d, t, text)
}
