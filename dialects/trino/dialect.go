// Package trino spells SQL for Trino, whose targets are Iceberg tables.
package trino

import (
	"strings"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
)

// Baseline is the server assumed when there is none to ask.
var Baseline = types.Server{Product: "trino", Major: 434, Schema: "default", LowersTables: true, SortsByCodePoint: true}

// New returns the dialect of a server.
func New(server types.Server) *dialects.Dialect {
	d := dialects.Standard(server)
	d.TransactionalDDL, d.TemporaryTables, d.IndexesKeys = false, false, false
	d.CreateAs, d.SlowStatements, d.ShufflesJoins, d.MaxColumns = true, true, true, 10000
	d.Reserved, d.LowersNames, d.AlwaysQualifies = dialects.Words(reserved), true, true
	d.NullsOrder, d.OffsetLeads, d.FlatComments = dialects.NullsLast, true, true
	d.ResultsHideAliases = true
	d.JoinElements = "LEFT JOIN {source} ON TRUE"
	d.Elements = "UNNEST(" + elementsOf + ") WITH ORDINALITY AS {alias} (value, ordinal)"
	d.Series = "(SELECT sequential_number AS n FROM TABLE(sequence(0, {count} - 1))) AS {alias}"
	d.TypeName, d.CastName, d.Stored, d.Literal = typeName, typeName, stored, literal
	addFunctions(d)
	addText(d)
	addJSON(d)
	addArrays(d)
	addDefinitions(d)
	addPublishing(d)
	addTimeTravel(d)
	return d
}

func literal(d *dialects.Dialect, t types.Type, text string) string {
	switch t.Kind {
	case types.Decimal:
		if !strings.Contains(text, ".") { // bare digits would be an integer
			return "DECIMAL '" + text + "'"
		}
	case types.Float:
		return "DOUBLE " + d.TextLiteral(text)
	case types.TimestampTZ:
		return "TIMESTAMP " + d.TextLiteral(text)
	case types.Binary:
		return "X" + d.TextLiteral(text)
	case types.JSON:
		return d.TextLiteral(text)
	}
	return dialects.StandardLiteral(d, t, text)
}
