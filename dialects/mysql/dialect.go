// Package mysql spells SQL for MySQL and MariaDB.
package mysql

import (
	"strings"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// The servers assumed when there is none to ask.
var (
	Baseline        = types.Server{Product: "mysql", Major: 8, Minor: 4, Collation: "utf8mb4_0900_ai_ci"}
	MariaDBBaseline = types.Server{Product: "mariadb", Major: 10, Minor: 11, Collation: "utf8mb4_general_ci"}
)

// flavour holds what differs between servers.
type flavour struct {
	mariaDB bool
	// collation is the database's own, and exactCollation the one that compares code points without padding.
	collation, exactCollation string
	// accentCollation ignores case but no accent.
	accentCollation string
}

// New returns the dialect of a server.
func New(server types.Server) *dialects.Dialect {
	f := flavour{collation: server.Collation, exactCollation: "utf8mb4_0900_bin", accentCollation: "utf8mb4_0900_as_ci"}
	d := dialects.Standard(server)
	d.Ranges = dialects.Ranges{Dates: dialects.Years{Last: 9999}, Timestamps: dialects.Years{Last: 9999}, LongTimes: true, NULs: true}
	d.Merge, d.FullJoin, d.TransactionalDDL = false, false, false
	d.PrefersBoundedText = true
	d.MaxColumns, d.MaxRowText = 1017, 14000
	d.Open, d.Close, d.Reserved, d.MaxName = "`", "`", dialects.Words(reserved), 64
	d.BackslashEscapes, d.LineComment, d.FlatComments = true, "#", true
	d.NullsOrder = dialects.NullsLow
	d.Elements = elementsTable("", "{alias}")
	d.JoinElements = "LEFT JOIN {source} ON TRUE"
	d.QualifiesSet = true
	d.ReadsTemporaryOnce = server.Product != MariaDBBaseline.Product
	d.AggregateHint = " /*+ SET_VAR(group_concat_max_len = 1073741824) */"
	// A table filled moments ago has no statistics yet, and MySQL would scan it once for each change.
	seek := "/*+ JOIN_INDEX({alias}) */ "
	if server.Product == MariaDBBaseline.Product {
		f.mariaDB, f.exactCollation = true, "utf8mb4_nopad_bin"
		f.accentCollation = "utf8mb4_thai_520_w2" // the only one before 10.10, and like plain Unicode for other scripts
		d.FlatWith, d.SharesSorts, d.ExistsPerRow = true, true, true
		d.AggregateHint, d.AggregateSetting = "", "SET STATEMENT group_concat_max_len = 1073741824 FOR\n"
		d.UnhashedOperator, d.UnhashedSetting = "<=>", "SET STATEMENT group_concat_max_len = 1073741824, join_cache_level = 2 FOR\n"
		d.SlowNullKeys, seek = unhashedNulls, ""
	}
	d.UpdateJoin = "UPDATE " + seek + "{changes}\nSTRAIGHT_JOIN {target} AS {alias} ON {on}\nSET{set}\nWHERE {when}"
	d.DeleteJoin = "DELETE " + seek + "{alias}\nFROM {changes}\nSTRAIGHT_JOIN {target} AS {alias} ON {on}\nWHERE {when}"
	d.OrdersJSON = f.mariaDB
	d.TypeName, d.CastName, d.Stored = f.typeName, f.castName, f.stored
	d.TextLiteral, d.Literal = textLiteral, f.literal
	f.addFunctions(d)
	f.addJSON(d)
	f.addDefinitions(d)
	d.Triggers = dialects.Triggers{KeyLog: f.keyLog, Guard: f.guard, GuardsEveryRow: true, MissTruncate: true}
	f.addAdministration(d)
	d.IdentityNotNull = true
	d.Functions[tree.Fingerprint] = rowHash
	d.Functions[tree.RowHash], d.CheapChecksum = rowHash, 50_000
	d.FewChanges = 25 // work tables are slow to fill
	return d
}

// textLiteral doubles backslashes, as every sql_mode but NO_BACKSLASH_ESCAPES needs. In that mode too, the text stays text.
func textLiteral(text string) string {
	return dialects.StandardTextLiteral(strings.ReplaceAll(text, `\`, `\\`))
}

func (f flavour) literal(d *dialects.Dialect, t types.Type, text string) string {
	switch t.Kind {
	case types.Float:
		if !strings.ContainsAny(text, "eE") {
			text += "e0"
		}
		return text
	case types.TimestampTZ:
		return "TIMESTAMP " + textLiteral(strings.TrimSuffix(text, "+00:00"))
	case types.Binary:
		return "X'" + text + "'"
	case types.UUID:
		return textLiteral(text)
	case types.JSON:
		if exact, needed := ExactJSON(text); needed && !f.mariaDB {
			return exact
		}
		return "JSON_EXTRACT(" + textLiteral(text) + ", '$')"
	}
	return dialects.StandardLiteral(d, t, text)
}
