package plan

import (
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
)

// Method is how a table's version is read. Records store these words.
type Method string

// The methods.
const (
	// ByWriters hashes the transaction that wrote each row, and where the row lies.
	ByWriters Method = "writers"
	// ByChecksum hashes each row's values.
	ByChecksum Method = "checksum"
	// ByToken is the engine's own token, which changes with every commit to the table.
	ByToken Method = "token"
	// ByDefinition hashes the query of a view or a transitory dataset. It says nothing of the tables that the query reads.
	ByDefinition Method = "definition"
	// ByGuard counts the writes that are not Quern's own. It says nothing of Quern's.
	ByGuard Method = "guard"
	// ByTriggers shows that a key log has missed no change. It says nothing of those that the log holds.
	ByTriggers Method = "triggers"
)

// Version differs from an earlier one if the table has changed, as far as its method can tell.
// The JSON names in this file are a lasting format.
type Version struct {
	// Method is empty if the version could not be read.
	Method Method `json:"method,omitempty"`
	Digest string `json:"digest,omitempty"`
	// Storage is the same for as long as a row can only change by getting a new writer.
	Storage string `json:"storage,omitempty"`
	// Rows is exact for the methods that scan the table, and otherwise a guess.
	Rows int64 `json:"rows,omitempty"`
}

// TokenVersion returns the version for what a dialect's Tokens give of a table: its token, and perhaps a count of its rows.
func TokenVersion(token, rows types.Value) Version {
	if !token.Valid {
		return Version{}
	}
	return Version{Method: ByToken, Digest: dialects.Digest(token.Text), Rows: rows.Int()}
}

// Is reports whether two versions were both read, and are the same.
func (v Version) Is(other Version) bool {
	return v.Method != "" && v.Method == other.Method && v.Digest == other.Digest && v.Storage == other.Storage
}

// Scanned reports whether the version was read from the rows, and so stands for them by itself.
func (v Version) Scanned() bool { return v.Method == ByWriters || v.Method == ByChecksum }

// Place is a point in the series of changes that a dataset has made to its table.
type Place struct {
	// Epoch names the transaction that began the series. Another begins whenever a change is not published.
	Epoch string `json:"epoch,omitempty"`
	// Position counts the entries that have been published.
	Position int64 `json:"position,omitempty"`
}

// Edition is what a dataset's last load left in its table.
type Edition struct {
	Place
	// Seal is the table's version. While that holds, nobody else has written there.
	Seal Version `json:"seal"`
	// Log names the table, in the same schema, that has the entries which some reader has yet to read.
	Log string `json:"log,omitempty"`
}

// Cursor is how a dataset's last load found one of the tables that it reads.
type Cursor struct {
	// Place is zero unless the table was as a dataset had left it.
	Place
	Version Version `json:"version"`
	// Horizon is a transaction before which all had ended, so that the load saw every row that those left.
	Horizon int64 `json:"horizon,omitempty"`
	// Snapshot is the one that the load read throughout, on an engine that keeps them. ColumnIDs are those that the table then had.
	Snapshot  int64  `json:"snapshot,omitempty"`
	ColumnIDs string `json:"column_ids,omitempty"`
}

// Watch is a table that a load has read on an engine without transactions, and the token that it had before.
// The commit calls Moved if it has another by then.
type Watch struct {
	Table types.TableName
	Token Version
	Moved func()
}
