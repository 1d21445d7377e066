// Package plan is what the compiler gives and the runner follows: statements as data.
// The runner, the script and the log all read the same plan.
package plan

import (
	"errors"
	"slices"

	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Dataset is everything that one run does for one dataset.
type Dataset struct {
	Dataset *spec.Dataset
	// Landings bring in what is outside the warehouse. They run even if the dataset is then proved current.
	Landings   []Statement
	Statements []Statement
	// Records are saved, and those of Forget removed, in the same transaction as the rows.
	Records, Forget []*Record
	// Cleanup runs when the space ends, after that of later datasets, which may depend on its tables.
	// The records of Expire go with it.
	Cleanup []Statement
	Expire  []*Record

	// KeyLogs are those that the sources ask for. The statements do without any that is not in place.
	KeyLogs []KeyLog

	// Reads and Writes are the warehouse's tables that the statements touch.
	Reads, Writes []types.TableName
	// Unchanged is true when there is nothing to do but the landings.
	Unchanged bool
	// Tracked is true when a run may find from its tables' versions that it need not do all this.
	Tracked bool
	// Settle, if set, completes the records once the statements have run. It may give ErrOvertaken.
	Settle func(Slots) error
	// Watches are the tables whose snapshots the records may keep only if no one writes to them before the commit.
	Watches []Watch
	// Provisional is true when the columns came from data that an earlier part of the run will change.
	Provisional bool
	Notes       []string
	// Ways are how the table may be refreshed. The first whose condition holds once the statements have run is how it was.
	// A view and a transitory dataset have none.
	Ways []Way
	// Remake lists the views that the statements leave broken or stale. The same transaction must load them.
	Remake []*spec.Dataset
}

// ErrOvertaken means that another run has changed a table while this one was reading it. The transaction can be tried again.
var ErrOvertaken = errors.New("another run has changed a table that this one was reading")

// Leftovers returns the statements that end a space after some plans, and the records that go with them.
func Leftovers(plans []*Dataset) (cleanup []Statement, expired []*Record) {
	for _, p := range slices.Backward(plans) {
		cleanup, expired = append(cleanup, p.Cleanup...), append(expired, p.Expire...)
	}
	return cleanup, expired
}

// Kind says what the runner does with a statement.
type Kind uint8

// The kinds of statement.
const (
	// Write is sent inside the transaction. Its count of rows is added to each slot of Into.
	Write Kind = iota
	// Define is DDL, which some engines must run outside the transaction.
	Define
	// Read puts the values of its one row into the slots of Into.
	Read
	// Forbid fails the run if it gives any row, with Failure and those rows.
	Forbid
	// Errors gives sample record errors of Step: their total, then each one's reason and value.
	Errors
	// Escalate gives the rows to send after the commit.
	Escalate
	// Bulk loads Feed, and has no SQL.
	Bulk
)

// Statement is one thing to send.
type Statement struct {
	Kind    Kind
	Purpose string
	SQL     string
	// Connection is set for a Read from another connection.
	Connection string
	// OnlyIf is nil for a statement that always runs. In a plan for a script, running it anyway does no harm.
	OnlyIf *Condition
	Into   []Slot

	// Table is what a Define changes, and Undo how to take that back where no rollback does.
	Table types.TableName
	Undo  Undo
	// Then is DDL that must follow this at once, even if the transaction has to start again.
	Then []Statement
	// Deferred marks DDL that cannot be undone, and so waits until the transaction has committed.
	Deferred bool
	// Failure explains a Forbid's rows, or what to do when another statement fails.
	Failure string
	// ProvesUnique marks a statement whose Failure is true only if it met a repeated key.
	ProvesUnique bool
	// Check marks one of the user's checks. They all run before any fails the dataset. One that Warns never does.
	Check, Warns bool
	Step         string
	Feed         *Feed
}

// Undo takes a definition back. The journal stores it, so its JSON names are a lasting format.
type Undo struct {
	SQL string `json:"sql"`
	// Creates marks the undoing of a new table or View. Scratch marks one that must go even after a commit.
	Creates bool `json:"creates,omitempty"`
	View    bool `json:"view,omitempty"`
	Scratch bool `json:"scratch,omitempty"`
	// Completes marks SQL that finishes a change once its transaction has committed, and is otherwise not sent.
	Completes bool `json:"completes,omitempty"`
	// Unless is a query that gives a row if undoing would now lose someone's values.
	Unless string `json:"unless,omitempty"`
	// Impossible marks a change that the engine cannot take back. It has no SQL.
	Impossible bool `json:"impossible,omitempty"`
}

// Slot names a value that statements produce while a dataset runs.
type Slot string

// The slots that a run reports.
const (
	Inserted Slot = "inserted"
	Updated  Slot = "updated"
	Deleted  Slot = "deleted"
	// Discarded counts rows that are deleted before the load, because their key cannot take a new type.
	Discarded    Slot = "discarded"
	Rejected     Slot = "rejected"
	RecordErrors Slot = "errors"
	Escalated    Slot = "escalated"
)

// Feed is rows that pass through Quern on their way into a table. Exactly one of its origins is set.
type Feed struct {
	Table   tree.Table
	Columns []types.Column

	// Files are those of Source's files to read, or nil for all. The columns FileColumn and RowColumn say where each row is from.
	Source *spec.Source
	Files  []string
	// RowsBefore is the number after which RowColumn counts on, where the rows join others.
	RowsBefore int64
	// Query runs on Connection.
	Connection, Query string
	// ToMicroseconds names the columns whose times are to lose any finer digits. In any other, those fail the copy.
	ToMicroseconds []string
	// Texts runs in the warehouse, and each text is loaded with its analysis.
	Texts string
}

// The columns that a landed copy of files may have beside the files' own.
const (
	FileColumn = "quern_file"
	RowColumn  = "quern_row"
)
