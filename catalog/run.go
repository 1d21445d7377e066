package catalog

import "time"

// Status is the state of a run or of a dataset in it.
type Status string

// The last three statuses are for datasets only.
const (
	Pending    Status = "pending"
	Running    Status = "running"
	Succeeded  Status = "succeeded"
	Failed     Status = "failed"
	Cancelled  Status = "cancelled"
	Skipped    Status = "skipped"
	RolledBack Status = "rolled_back"
	Unchanged  Status = "unchanged"
)

// Active reports whether the outcome is still open.
func (s Status) Active() bool { return s == Pending || s == Running }

// Run is one run of one space.
type Run struct {
	ID             int64      `json:"id"`
	Space          string     `json:"space"`
	Status         Status     `json:"status"`
	Environment    string     `json:"environment,omitempty"`
	Trigger        string     `json:"trigger,omitempty"`
	IdempotencyKey string     `json:"idempotency_key,omitempty"`
	Error          string     `json:"error,omitempty"`
	StartedAt      time.Time  `json:"started_at,omitzero"`
	FinishedAt     time.Time  `json:"finished_at,omitzero"`
	Datasets       []*Dataset `json:"datasets"`
	// Statements holds those that belong to no dataset.
	Statements []Statement `json:"statements,omitempty"`
	// CommitsEach is true when datasets commit one by one, so that those that
	// succeeded still stand if the run's process dies.
	CommitsEach bool `json:"-"`
	// Cursor is the run's position in the order of finishing. The catalog sets it.
	Cursor Cursor `json:"-"`
}

// Dataset is what one run did to one dataset.
type Dataset struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	// Refresh is how the table was brought up to date. It is empty for a view, a transitory dataset and work that did not commit.
	Refresh string `json:"refresh,omitempty" enum:"unchanged,changes,compared,replaced"`
	// Reason says why a table that was compared or replaced could not be refreshed from changes.
	Reason   string   `json:"reason,omitempty"`
	Inserted int64    `json:"inserted"`
	Updated  int64    `json:"updated"`
	Deleted  int64    `json:"deleted"`
	Rejected int64    `json:"rejected"`
	Errors   int64    `json:"errors"`
	Error    string   `json:"error,omitempty"`
	Notes    []string `json:"notes,omitempty"`
	// Warnings are the failures of checks with severity: warn, each with some of its rows.
	Warnings   []string      `json:"warnings,omitempty"`
	Samples    []RecordError `json:"samples,omitempty"`
	StartedAt  time.Time     `json:"started_at,omitzero"`
	FinishedAt time.Time     `json:"finished_at,omitzero"`
	Statements []Statement   `json:"statements,omitempty"`
}

// Statement is one operation sent to a database.
type Statement struct {
	Purpose   string        `json:"purpose"`
	SQL       string        `json:"sql"`
	StartedAt time.Time     `json:"started_at,omitzero"`
	Duration  time.Duration `json:"duration_ns"`
	Rows      int64         `json:"rows"`
	Error     string        `json:"error,omitempty"`
	Running   bool          `json:"running,omitempty"`
}

// RecordError is a sample of a value that a step could not handle.
type RecordError struct {
	Step   string `json:"step,omitempty"`
	Reason string `json:"reason"`
	Value  string `json:"value"`
}
