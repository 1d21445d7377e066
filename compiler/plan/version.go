package plan

import (
	"fmt"
	"strconv"
	"strings"
)

// Version changes with every change to a table's rows: a new row has a new writer, and a deleted one changes the count.
// Records store it, so its text is a lasting format.
type Version string

// NewVersion joins the count of a table's rows, the sum of their writers' hashes, and its storage.
func NewVersion(rows, writers, storage string) Version {
	return Version(fmt.Sprintf("%s:%s:%s", rows, writers, storage))
}

// Rows is how many the table has.
func (v Version) Rows() int64 {
	count, _, _ := strings.Cut(string(v), ":")
	rows, _ := strconv.ParseInt(count, 10, 64) // no version has no rows
	return rows
}

// Storage is the same for as long as a row can only change by getting a new writer.
func (v Version) Storage() string {
	_, rest, _ := strings.Cut(string(v), ":")
	_, storage, _ := strings.Cut(rest, ":")
	return storage
}

// Unproved returns a version that no table has, with the same rows and storage.
func (v Version) Unproved() Version {
	return NewVersion(strconv.FormatInt(v.Rows(), 10), "", v.Storage())
}

// Moment is a run's place among the engine's transactions, which are numbered as they start to write.
type Moment struct {
	// Horizon is a transaction before which all had ended. The run saw every row that those left.
	Horizon int64 `json:"horizon"`
	// Own is the run's transaction. A record has it only if the dataset saw every row that this wrote.
	Own int64 `json:"own,omitempty"`
}

// Follows reports whether an earlier moment is near enough for rows, which keep only part of a number, to be set against it.
func (m Moment) Follows(earlier Moment) bool {
	const reach = 1 << 30
	return m.Own > earlier.Horizon && m.Own-earlier.Horizon < reach
}
