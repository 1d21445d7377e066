package commit

import (
	"errors"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/runner/state"
)

// ErrUnknownOutcome means that a transaction may or may not have committed. It must be neither undone nor tried again.
var ErrUnknownOutcome = errors.New("the connection was lost during the commit, and whether it committed cannot be told; " +
	"the rows are all old or all new, so look at them before running an append again")

// LostReply is the failure of a commit whose connection was lost before the server answered.
type LostReply struct {
	Cause error
	// Doubt, if set, is the ErrUnknownOutcome to give if the outcome cannot be found out.
	Doubt error
}

func (e LostReply) Error() string { return e.Cause.Error() }
func (e LostReply) Unwrap() error { return e.Cause }

// Committed tells from the records, as a new session reads them, whether a transaction that saved some has committed.
// The names of the transactions that had written records before it are in earlier. It may fail with ErrUnknownOutcome.
func Committed(name string, saved []*plan.Record, earlier map[string]bool, schemas []*state.Schema) (bool, error) {
	if state.Commits(schemas)[name] {
		return true, nil
	}
	ours := map[string]bool{}
	for _, record := range saved {
		ours[record.ID()] = true
	}
	for _, schema := range schemas {
		for _, record := range schema.Records {
			if ours[record.ID()] && record.Commit != "" && !earlier[record.Commit] {
				return false, ErrUnknownOutcome // another run has had the locks meanwhile, and has written over the evidence
			}
		}
	}
	return false, nil
}
