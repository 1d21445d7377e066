package plan

import (
	"fmt"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
)

// KeyLogPrefix begins the name of each table in which triggers note a source's changed keys, and of those triggers.
const KeyLogPrefix = "quern_keys_"

// KeyLog is a log that a dataset asks for. A run installs it before its transaction starts.
type KeyLog struct {
	// Record lets it be found once nothing asks for it. It is in the dataset's schema, and Recorded if it is there already.
	Record   *Record
	Recorded bool
	// Installed is a scalar subquery that is NULL unless all is in place. Obstacle is one for why installing would not help.
	Installed, Obstacle string
	// Replicating, if set, is a statement that gives a row on a replica. The user may lack the right to send it.
	// That does no harm if ReplicationShows gives a row.
	Replicating, ReplicationShows string
	Install, Remove               []Statement
	// Rights says what installing needs.
	Rights string
	// Acknowledge deletes the entries that the plan reads from a log on another connection. It is sent there after the commit.
	Acknowledge []Statement
}

// KeyLogRecord says where a log and its triggers are. The JSON names are a lasting format.
type KeyLogRecord struct {
	// Connection is empty for the dataset's own.
	Connection string `json:"connection,omitempty"`
	// Schema is the log's. Its name is that of the record's table.
	Schema       string `json:"schema"`
	SourceSchema string `json:"source_schema"`
	SourceName   string `json:"source"`
	Environment  string `json:"environment,omitempty"`
	// Warehouse tells this warehouse from others that read the same source on another connection.
	Warehouse string `json:"warehouse,omitempty"`
}

// Source returns the table that has the triggers.
func (r *KeyLogRecord) Source() types.TableName {
	return types.TableName{Schema: r.SourceSchema, Name: r.SourceName}
}

// LogCursor is what a landed copy stands for in the key log of its source. The JSON names are a lasting format.
type LogCursor struct {
	// Token is a digest of the log's.
	Token string `json:"token"`
	// Receipts are the one that the run found in the log, and any that it set out to leave there after its commit.
	Receipts []int64 `json:"receipts"`
	// Seal is a digest of the copy's version. Awaits, if set, are the slots that a statement reads that version into.
	Seal   string `json:"seal"`
	Awaits []Slot `json:"-"`
}

// Await names the slots for the version of a copy.
func (c *LogCursor) Await(table string, cells int) {
	for i := range cells {
		c.Awaits = append(c.Awaits, Slot(fmt.Sprint("seal of ", table, " ", i)))
	}
}

// Settle takes the seal from the slots, once the statements have run.
func (c *LogCursor) Settle(slots Slots) {
	if c == nil || c.Awaits == nil {
		return
	}
	var version types.Row
	for _, slot := range c.Awaits {
		version = append(version, slots(slot))
	}
	c.Seal, c.Awaits = SealOf(version), nil
}

// SealOf returns the digest of a copy's version.
func SealOf(version types.Row) string {
	texts := make([]string, len(version))
	for i, cell := range version {
		texts[i] = cell.Text
	}
	return dialects.Digest(texts...)
}
