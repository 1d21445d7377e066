// Package execute sends a plan's statements to a session, and keeps the counts and values that they produce.
package execute

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/fault"
	"github.com/quern-dev/quern/runner/secret"
)

// ErrRestart is a Writer's answer to a statement that cannot be sent until the transaction has rolled back.
var ErrRestart = errors.New("the table is in use by this run, which starts again once it has been changed")

// Log is told of each statement before it is sent, and what it returns is told the outcome.
type Log func(purpose, sql string) (finish func(rows int64, err error))

// NoLog logs nothing.
func NoLog(string, string) func(int64, error) { return func(int64, error) {} }

// Writer sends a statement that changes the warehouse: a Write, a Define or a Bulk.
type Writer func(ctx context.Context, statement plan.Statement) (rows int64, err error)

// Executor sends the statements of one dataset.
type Executor struct {
	session Session
	write   Writer
	log     Log

	slots     map[plan.Slot]types.Value
	samples   []catalog.RecordError
	escalated types.Result
	warnings  []string
}

// New returns an executor that sends queries to a session and changes through write, which may simply be the session's Exec.
func New(session Session, write Writer, log Log) *Executor {
	return &Executor{session: session, write: write, log: log, slots: map[plan.Slot]types.Value{}}
}

// Slot returns a value that the statements have produced.
func (x *Executor) Slot(slot plan.Slot) types.Value { return x.slots[slot] }

// Count adds up some slots.
func (x *Executor) Count(slots ...plan.Slot) int64 { return plan.Slots(x.Slot).Sum(slots...) }

// Samples returns the record errors that the statements have found, with no secret in their values.
func (x *Executor) Samples(redactor *secret.Redactor) []catalog.RecordError {
	samples := slices.Clone(x.samples)
	for i := range samples {
		samples[i].Value = redactor.Text(samples[i].Value)
	}
	return samples
}

// Escalated returns the rows to send once the dataset has committed.
func (x *Executor) Escalated() types.Result { return x.escalated }

// Warnings returns the failures of the checks that only warn.
func (x *Executor) Warnings() []string { return x.warnings }

func (x *Executor) add(n int64, slots []plan.Slot) {
	for _, slot := range slots {
		x.slots[slot] = types.ValueOf(strconv.FormatInt(x.Count(slot)+n, 10))
	}
}

func (x *Executor) holds(condition *plan.Condition) bool {
	return x.session.IsRecording() || condition.Holds(x.Slot)
}

// WayTaken returns the way that the statements, which have run, turned out to take. It is zero if there are no ways.
func (x *Executor) WayTaken(ways []plan.Way) plan.Way {
	for _, way := range ways {
		if x.holds(way.If) {
			return way
		}
	}
	return plan.Way{}
}

// Run sends the statements whose conditions hold. It stops at the first failure, except that all the user's checks run.
func (x *Executor) Run(ctx context.Context, statements []plan.Statement) error {
	var failedChecks []error
	for _, statement := range statements {
		if !x.holds(statement.OnlyIf) {
			continue
		}
		err := x.send(ctx, statement)
		if fault.IsExplained(err) && statement.Check {
			failedChecks = append(failedChecks, err)
		} else if err != nil {
			return err
		}
	}
	return errors.Join(failedChecks...)
}

func (x *Executor) send(ctx context.Context, statement plan.Statement) error {
	if statement.Kind == plan.Write || statement.Kind == plan.Define || statement.Kind == plan.Bulk {
		finish := x.log(statement.Purpose, Text(x.session.Dialect(), statement))
		rows, err := x.write(ctx, statement)
		finish(rows, err)
		x.add(rows, statement.Into)
		return Explain(statement, err)
	}
	result, err := x.Query(ctx, statement)
	if err != nil || len(result.Rows) == 0 {
		return err
	}
	first := result.Rows[0]
	switch statement.Kind {
	case plan.Read:
		for i, slot := range statement.Into {
			x.slots[slot] = first[i]
		}
	case plan.Errors:
		x.add(first[0].Int(), statement.Into)
		for _, row := range result.Rows {
			x.samples = append(x.samples, catalog.RecordError{Step: statement.Step, Reason: row[1].Text, Value: excerpt(row[2].Text)})
		}
	case plan.Escalate:
		x.escalated = result
	case plan.Forbid:
		x.warnings = append(x.warnings, statement.Failure+":"+listRows(result))
	}
	return nil
}

// Query sends one statement that reads, and returns its result. A Forbid that gives rows fails, unless it only warns.
func (x *Executor) Query(ctx context.Context, statement plan.Statement) (types.Result, error) {
	finish := x.log(statement.Purpose, statement.SQL)
	result, err := x.session.Query(ctx, statement)
	err = fault.Wrap(statement.Purpose, err)
	if err == nil && statement.Kind == plan.Forbid && !statement.Warns && len(result.Rows) > 0 {
		err = fault.Explained(fmt.Errorf("%s:%s", statement.Failure, listRows(result)))
	}
	finish(int64(len(result.Rows)), err)
	return result, err
}

// FirstRecordError sends Errors statements, and returns the first record error that would fail a run.
// The statements that have slots find errors that a run survives, and those are only counted.
func (x *Executor) FirstRecordError(ctx context.Context, statements []plan.Statement) error {
	for _, statement := range statements {
		if statement.Into != nil {
			if err := x.send(ctx, statement); err != nil {
				return err
			}
			continue
		}
		found, err := x.Query(ctx, statement)
		if err != nil {
			return err
		}
		if len(found.Rows) > 0 {
			return recordError(statement.Step, found)
		}
	}
	return nil
}
