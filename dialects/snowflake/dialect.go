// Package snowflake spells SQL for Snowflake.
package snowflake

import (
	"strings"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
)

// Baseline is the server assumed when there is none to ask.
var Baseline = types.Server{Product: "snowflake", Major: 9, Schema: "PUBLIC"}

// New returns the dialect of a server.
func New(server types.Server) *dialects.Dialect {
	d := dialects.Standard(server)
	d.TransactionalDDL, d.TemporaryTables, d.IndexesKeys = false, false, false
	d.ComputesEarly, d.CachesResults = true, true
	d.MaxColumns = 10000
	d.Unquoted, d.Reserved, d.MaxName = dialects.RaisesCase, dialects.Words(reserved), 255
	d.AlwaysQualifies, d.BackslashEscapes, d.LineComment, d.FlatComments = true, true, "//", true
	d.NullsOrder = dialects.NullsBySetting
	d.Elements, d.JoinElements = "LATERAL FLATTEN(INPUT => {0}, OUTER => TRUE, MODE => 'ARRAY') AS {alias}", "CROSS JOIN {source}"
	// SEQ4 alone may leave gaps.
	d.Series = "(SELECT ROW_NUMBER() OVER (ORDER BY SEQ4()) - 1 AS N FROM TABLE(GENERATOR(ROWCOUNT => {count}))) AS {alias}"
	d.TypeName, d.CastName, d.Stored = typeName, castName, stored
	d.TextLiteral, d.Literal = textLiteral, literal
	addFunctions(d)
	addJSON(d)
	addJSONText(d)
	addAlignment(d)
	addDefinitions(d)
	addVersions(d)
	return d
}

func textLiteral(text string) string {
	return dialects.StandardTextLiteral(strings.ReplaceAll(text, `\`, `\\`))
}

// readers turn ISO text into each kind of moment. Naming the format keeps the session's input formats out of it.
var readers = map[types.Kind]string{
	types.Date: "TO_DATE", types.Time: "TO_TIME", types.Timestamp: "TO_TIMESTAMP_NTZ", types.TimestampTZ: "TO_TIMESTAMP_TZ",
}

func literal(d *dialects.Dialect, t types.Type, text string) string {
	switch t.Kind {
	case types.Date, types.Time, types.Timestamp, types.TimestampTZ:
		return readers[t.Kind] + "(" + textLiteral(text) + ", 'AUTO')"
	case types.Float:
		text = strings.Replace(text, "Infinity", "inf", 1)
	case types.Binary:
		return "TO_BINARY(" + textLiteral(text) + ", 'HEX')"
	case types.UUID:
		return textLiteral(text)
	case types.JSON:
		return "PARSE_JSON(" + textLiteral(text) + ", 'd')"
	}
	return dialects.StandardLiteral(d, t, text)
}
