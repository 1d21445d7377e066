package dialects

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Names is how an engine treats identifiers.
type Names struct {
	// Open and Close quote a name.
	Open, Close string
	// Unquoted is what happens to the letters of a name without quotes.
	Unquoted LetterCase
	// LowersNames is true where every name is stored in lower case, even one in quotes.
	LowersNames bool
	// Reserved holds, in lower case, the words that need quotes.
	Reserved map[string]bool
	// MaxName is the longest name, in characters or, with NameBytes, in bytes.
	MaxName   int
	NameBytes bool
	// TemporaryPrefix marks a temporary table's name.
	TemporaryPrefix string
	// AlwaysQualifies is true where a statement such as CREATE SCHEMA changes which schema a bare name is in.
	AlwaysQualifies bool
	// ResultsHideAliases is true where ORDER BY reads t.x as a field of the result column t, if there is one.
	ResultsHideAliases bool
}

// LetterCase is what an engine does to an unquoted name.
type LetterCase uint8

// The letter cases.
const (
	KeepsCase LetterCase = iota
	LowersCase
	RaisesCase
)

// Words returns the set of the space-separated words in list.
func Words(list string) map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsSeq(list) {
		words[word] = true
	}
	return words
}

func isWord(name string) bool {
	for i, c := range []byte(name) {
		letter := c == '_' || 'a' <= c|0x20 && c|0x20 <= 'z'
		if !letter && (i == 0 || c < '0' || c > '9') {
			return false
		}
	}
	return name != ""
}

// Fold returns the name under which something new is created: a plain lower-case name takes the engine's usual case.
func (n *Names) Fold(name string) string {
	if n.LowersNames {
		return strings.ToLower(name)
	}
	if n.Unquoted == RaisesCase && isWord(name) && name == strings.ToLower(name) {
		return strings.ToUpper(name)
	}
	return name
}

// FoldTable is Fold for a table or a schema.
func (d *Dialect) FoldTable(name string) string {
	if d.Server.LowersTables {
		return strings.ToLower(name)
	}
	return d.Fold(name)
}

// Quote spells a name exactly, in quotes only if it needs them.
func (n *Names) Quote(name string) string {
	lower := strings.ToLower(name)
	changes := n.Unquoted == LowersCase && name != lower || n.Unquoted == RaisesCase && name != strings.ToUpper(name)
	if isWord(name) && !changes && !n.Reserved[lower] {
		return name
	}
	return n.Open + strings.ReplaceAll(name, n.Close, n.Close+n.Close) + n.Close
}

// TooLong reports whether the engine would refuse or cut a name.
func (n *Names) TooLong(name string) bool {
	return utf8.RuneCountInString(name) > n.MaxName || n.NameBytes && len(name) > n.MaxName
}

// TableName spells a table, leaving out the connection's own schema where that is safe.
func (d *Dialect) TableName(table tree.Table) string {
	switch {
	case table.Snapshot != 0:
		return d.TableName(tree.Table{Name: table.Name}) + d.TimeTravel.AsOf + strconv.FormatInt(table.Snapshot, 10)
	case table.Temporary && isWord(table.Name.Name):
		return d.TemporaryPrefix + d.Quote(table.Name.Name)
	case table.Temporary:
		return d.Quote(d.TemporaryPrefix + table.Name.Name)
	case d.AlwaysQualifies:
		table.Name.Schema = cmp.Or(table.Name.Schema, d.Server.Schema)
	case table.Name.Database == "" && d.isHome(table.Name.Schema):
		return d.Quote(table.Name.Name)
	}
	return d.fullName(table.Name)
}

func (d *Dialect) isHome(schema string) bool { return schema == "" || schema == d.Server.Schema }

func (d *Dialect) fullName(table types.TableName) string {
	name := d.Quote(table.Schema) + "." + d.Quote(table.Name)
	if table.Database != "" {
		return d.Quote(table.Database) + "." + name
	}
	return name
}

// portableName is the most bytes of a name that every engine keeps.
const portableName = 63

// Shorten makes a generated name fit every engine alike, keeping different names different.
func Shorten(name string) string {
	if len(name) <= portableName {
		return name
	}
	digest := Digest(name)[:8]
	return strings.ToValidUTF8(name[:portableName-len(digest)-1], "") + "_" + digest
}

// Digest returns a hash of the texts, in hex.
func Digest(texts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(texts, "\x00")))
	return hex.EncodeToString(sum[:16])
}
