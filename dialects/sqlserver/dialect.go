// Package sqlserver spells SQL for SQL Server 2019 and later, and for Azure SQL.
package sqlserver

import (
	"cmp"
	"strings"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Baseline is the server assumed when there is none to ask.
var Baseline = types.Server{Product: "sqlserver", Major: 15, Schema: "dbo", Collation: "SQL_Latin1_General_CP1_CI_AS"}

// flavour holds what differs between servers.
type flavour struct {
	// since2022 allows the functions of that version that work at every compatibility level.
	since2022 bool
	// collation and level are the database's own. A compatibility level of 0 is unknown.
	collation string
	level     int
	functions map[tree.Op]dialects.Spelling
}

// New returns the dialect of a server.
func New(server types.Server) *dialects.Dialect {
	server.Collation = cmp.Or(server.Collation, Baseline.Collation)
	d := dialects.Standard(server)
	f := flavour{since2022: server.Major >= 16, collation: server.Collation, level: server.CompatibilityLevel, functions: d.Functions}
	d.PrefersBoundedText, d.ComputesEarly = true, true
	d.JoinsDistinct, d.MixesOrders, d.NestsSubqueries = false, false, false
	d.SeeksNullKeys = f.since2022 // before that it takes a subquery, which a full join would run for each pair of rows
	d.MaxColumns = 1024
	d.NonFiniteFloats = false
	d.Open, d.Close, d.Reserved, d.TemporaryPrefix = "[", "]", dialects.Words(reserved), "#"
	d.NoBooleans, d.Top, d.WithLeads, d.FlatWith, d.Recursive = true, true, true, true, ""
	d.NullsOrder = dialects.NullsLow
	d.Elements, d.JoinElements = "OPENJSON({0}) AS {alias}", "OUTER APPLY {source}"
	d.UpdateJoin, d.DeleteJoin = "", ""
	d.MergeHint, d.MergeEnd, d.OneUpdateBranch = " WITH (HOLDLOCK)", ";", true
	// Management Studio goes on after an error has rolled the transaction back, and would commit each later batch on its own.
	d.BatchEnd = ";\nGO\nIF @@ERROR <> 0 SET NOEXEC ON;\nGO\n"
	d.ScriptEnd = "SET NOEXEC OFF;\nIF @@TRANCOUNT > 0 ROLLBACK TRANSACTION"
	d.TypeName, d.CastName, d.Stored = f.typeName, castName, f.stored
	d.TextLiteral, d.Literal = textLiteral, literal
	d.Align, d.SortKey = align, f.sortKey
	f.addFunctions(d)
	d.Functions[tree.Fingerprint] = rowHash
	addAdministration(d)
	f.addText(d)
	f.addJSON(d)
	f.addDefinitions(d)
	addAlterations(d)
	if server.StatementSnapshots { // otherwise no query sees two tables at one moment, as a checksum's proof must
		d.Functions[tree.RowHash], d.CheapChecksum = rowHash, 50_000
		d.FinerTypes = []string{"time(7)", "datetime2(7)", "datetimeoffset(7)"}
	}
	d.Triggers = dialects.Triggers{KeyLog: keyLog, MissBulkCopies: true}
	f.matchCollations(d)
	typeNulls(d)
	f.refuseAboveLevel(d)
	return d
}

// continuation doubles a backslash before a line break, and the break: a literal drops one such pair.
var continuation = strings.NewReplacer("\\\r\n", "\\\\\r\n\r\n", "\\\n", "\\\\\n\n")

func textLiteral(text string) string {
	return "N" + continuation.Replace(dialects.StandardTextLiteral(text))
}

// literal casts moments to the types that read year-month-day under every language and DATEFORMAT, as DATETIME does not.
func literal(_ *dialects.Dialect, t types.Type, text string) string {
	switch t.Kind {
	case types.Integer, types.Decimal:
		return text
	case types.Boolean:
		if text == "true" {
			return "CAST(1 AS BIT)"
		}
		return "CAST(0 AS BIT)"
	case types.Float:
		if t.Bits == 0 && strings.ContainsAny(text, "0123456789") {
			if !strings.Contains(text, "e") {
				text += "e0"
			}
			return text
		}
	case types.Binary:
		return "0x" + text
	case types.JSON:
		return textLiteral(strings.Trim(text, " \t\r\n"))
	case types.Other:
		return "CAST(" + textLiteral(text) + " AS " + t.Native + ")"
	}
	return "CAST(" + dialects.StandardTextLiteral(text) + " AS " + castName(t) + ")"
}
