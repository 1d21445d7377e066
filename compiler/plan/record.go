package plan

import (
	"strings"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
)

// RecordVersion is the format of the records that this release writes. A later format is refused, never misread.
const RecordVersion = 1

// Record is what the warehouse remembers of one dataset's work on one table. It is a row of quern_state,
// in the table's own schema, and commits with the data. The JSON names are a lasting format.
type Record struct {
	Table   types.TableName `json:"-"`
	Dataset string          `json:"-"`

	// Owner is true when the dataset created the table.
	Owner bool `json:"owner,omitempty"`
	// Columns are those that the dataset defines now. The table may have others.
	Columns []string `json:"columns,omitempty"`
	// Option is how the last run loaded the table. Accumulates is true if that left rows which exist nowhere else.
	Option      string `json:"option,omitempty"`
	Accumulates bool   `json:"accumulates,omitempty"`
	// Shape is a digest of the YAML that decides the columns.
	Shape string `json:"shape,omitempty"`
	// Types holds, by lower-case name, the type that each field had when its column last followed it.
	Types map[string]string `json:"types,omitempty"`
	// Retired are the columns that the dataset once defined, and that have stayed. No dataset can read them.
	Retired []string `json:"retired,omitempty"`
	// Leftovers are the other columns that the table had when a release without Retired last loaded it.
	Leftovers []string `json:"leftovers,omitempty"`
	// Added are the columns that the dataset has added to someone else's table.
	Added []string `json:"added,omitempty"`
	// Clearances holds, by lower-case name, what a reader needs for the values that are stored in each column.
	Clearances map[string][]string `json:"clearances,omitempty"`
	// RowSecured is true when the table has rows that a row_security rule covered.
	RowSecured bool `json:"row_secured,omitempty"`
	// Kinds holds the types of those columns that the engine stores as another, such as JSON in a text column.
	Kinds map[string]string `json:"kinds,omitempty"`
	// KeyIndex is the index that Quern made for the key.
	KeyIndex string `json:"key_index,omitempty"`
	// Partitioning is what Quern last gave the table, as the engine spells it.
	Partitioning string `json:"partitioning,omitempty"`
	// LastIdentity is at least every identity that a run has deleted, on an engine where loads number the rows.
	LastIdentity int64 `json:"last_identity,omitempty"`
	// Definition is a digest of everything that decides the rows, apart from the data.
	Definition string `json:"definition,omitempty"`
	// Recipe is a digest of the definition as it was written, which can be compared between environments.
	// Environment is the one that last loaded the table.
	Recipe      string `json:"recipe,omitempty"`
	Environment string `json:"environment,omitempty"`
	// Checks is a digest of the checks that the rows have passed.
	Checks string `json:"checks,omitempty"`
	// Sources holds each source's columns and their types. Fixed holds the columns of discover_columns: false.
	Sources map[string]map[string]string `json:"sources,omitempty"`
	Fixed   map[string][]string          `json:"fixed,omitempty"`
	// Watermarks holds the newest stamp read from each source, and Files the hash of each file.
	Watermarks map[string]string `json:"watermarks,omitempty"`
	Files      map[string]string `json:"files,omitempty"`
	// LastDate is the processing date before which all are complete.
	LastDate   string      `json:"last_date,omitempty"`
	Partitions *Partitions `json:"partitions,omitempty"`
	// Discovered holds what steps have found in the data.
	Discovered map[string]string `json:"discovered,omitempty"`
	// KeyLog is set in the record of a source's key log, which has nothing else.
	KeyLog *KeyLogRecord `json:"key_log,omitempty"`
	// LogCursor is set in the record of a copy that follows such a log.
	LogCursor *LogCursor `json:"log_cursor,omitempty"`
	// Edition is nil unless the last load sealed the table.
	Edition *Edition `json:"edition,omitempty"`
	// Cursors holds, by name, how the last load found the tables that it reads. With Follows, it asks them to publish their changes.
	Cursors map[string]Cursor `json:"cursors,omitempty"`
	Follows bool              `json:"follows,omitempty"`
	// Helpers names the helper tables that are as up to date as the table itself.
	Helpers []string `json:"helpers,omitempty"`
	// Seal is, in the record of such a table, the version that the last load left.
	Seal Version `json:"seal,omitzero"`
	// Kept is set in the record of a table that holds rows for undo.
	Kept *Kept `json:"kept,omitempty"`
	// Undone names the last undo of the table, after which its readers cannot go by timestamps.
	Undone string `json:"undone,omitempty"`
	// Rewound is true from an undo until files are appended again: their copy may meanwhile hold rows that the table does not.
	Rewound bool `json:"rewound,omitempty"`
	// Overwritten lists the appended files that have been seen to get wholly new rows.
	Overwritten []string `json:"overwritten,omitempty"`
	// Grants holds the grantees that the project has asked for, by privilege.
	Grants map[string][]string `json:"grants,omitempty"`
	// Comments holds a digest of each comment that has been set, by lower-case column name. The table's own has the empty name.
	Comments map[string]string `json:"comments,omitempty"`
	// Commit names the transaction that wrote the record, so that a lost reply to COMMIT can be settled.
	Commit string `json:"commit,omitempty"`

	// Awaits says which slot holds each source's next watermark.
	Awaits map[string]Slot `json:"-"`
}

// ID identifies the record among those of its schema.
func (r *Record) ID() string { return dialects.Digest(r.Table.Name, r.Dataset) }

// IsOwnName reports whether a name is of the kind that Quern keeps for its own tables, columns and triggers.
func IsOwnName(name string) bool { return strings.HasPrefix(strings.ToLower(name), "quern_") }

// IsPushed reports whether the table holds pushed rows.
func (r *Record) IsPushed() bool {
	return strings.HasPrefix(strings.ToLower(r.Table.Name), "quern_push_")
}

// IsCopy reports whether the table is a landed copy, which can be made again from its source.
func (r *Record) IsCopy() bool {
	name := strings.ToLower(r.Table.Name)
	return strings.HasPrefix(name, "quern_src_") || strings.HasPrefix(name, "quern_texts_")
}

// IsHelper reports whether a table serves refreshes from changes. A run makes it again when it needs it.
func IsHelper(table types.TableName) bool {
	return strings.HasPrefix(strings.ToLower(table.Name), "quern_aux_")
}
