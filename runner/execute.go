package runner

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/warehouse"
)

// executor sends one dataset's statements, and keeps what they produce.
type executor struct {
	*connection
	// log is told of each statement before it is sent, and what it returns is told the outcome.
	log func(purpose, sql string) (finish func(rows int64, err error))
	// define sends DDL.
	define func(plan.Statement) (int64, error)

	slots     map[plan.Slot]types.Value
	samples   []catalog.RecordError
	escalated types.Result
}

// newExecutor returns one that logs nothing, and whose tables are dropped when the connection closes.
func newExecutor(c *connection) *executor {
	x := &executor{connection: c, slots: map[plan.Slot]types.Value{}}
	x.log = func(string, string) func(int64, error) { return func(int64, error) {} }
	x.define = func(statement plan.Statement) (int64, error) {
		if statement.Undo.Scratch {
			c.litter = append(c.litter, statement.Undo.SQL)
		}
		return c.session.Exec(c.world.ctx, statement.SQL)
	}
	return x
}

// verdictError is a failure that Quern itself found in the rows, and that needs no more explaining.
type verdictError struct{ error }

func (x *executor) count(slots ...plan.Slot) (total int64) {
	for _, slot := range slots {
		total += x.slots[slot].Int()
	}
	return total
}

func (x *executor) add(n int64, slots []plan.Slot) {
	for _, slot := range slots {
		x.slots[slot] = types.ValueOf(strconv.FormatInt(x.count(slot)+n, 10))
	}
}

func (x *executor) holds(condition *plan.Condition) bool {
	if condition == nil {
		return true
	}
	difference := x.count(condition.Plus...) - x.count(condition.Minus...)
	return max(difference, -difference) > condition.Margin
}

func (x *executor) execute(statements []plan.Statement) error {
	var failedChecks []error
	for _, statement := range statements {
		if !x.holds(statement.OnlyIf) {
			continue
		}
		err := x.send(statement)
		if errors.As(err, new(verdictError)) && statement.Check {
			failedChecks = append(failedChecks, err)
		} else if err != nil {
			return err
		}
	}
	return errors.Join(failedChecks...)
}

func (x *executor) send(statement plan.Statement) error {
	if statement.Kind == plan.Write || statement.Kind == plan.Define || statement.Kind == plan.Bulk {
		return x.write(statement)
	}
	on := x.connection
	if statement.Connection != "" {
		var err error
		if on, err = x.world.connect(statement.Connection); err != nil {
			return err
		}
	}
	result, err := x.query(on, statement)
	if err != nil || len(result.Rows) == 0 {
		return err
	}
	switch first := result.Rows[0]; statement.Kind {
	case plan.Read:
		for i, slot := range statement.Into {
			x.slots[slot] = first[i]
		}
	case plan.Errors:
		x.add(first[0].Int(), statement.Into)
		for _, row := range result.Rows {
			x.samples = append(x.samples, catalog.RecordError{Step: statement.Step, Reason: row[1].Text, Value: x.world.redactor.Text(excerpt(row[2].Text))})
		}
	case plan.Escalate:
		x.escalated = result
	}
	return nil
}

func (x *executor) query(on *connection, statement plan.Statement) (types.Result, error) {
	finish := x.log(statement.Purpose, statement.SQL)
	result, err := collect(x.world.ctx, on.session, statement.SQL)
	if err = wrap(statement.Purpose, err); err == nil && statement.Kind == plan.Forbid && len(result.Rows) > 0 {
		err = verdictError{fmt.Errorf("%s:%s", statement.Failure, listRows(result))}
	}
	finish(int64(len(result.Rows)), err)
	return result, err
}

func (x *executor) write(statement plan.Statement) (err error) {
	var rows int64
	finish := x.log(statement.Purpose, cmp.Or(statement.SQL, describeFeed(x.dialect, statement.Feed)))
	switch statement.Kind {
	case plan.Bulk:
		rows, err = x.feed(statement.Feed)
	case plan.Define:
		rows, err = x.define(statement)
	default:
		if rows, err = x.session.Exec(x.world.ctx, statement.SQL); err == nil && statement.Undo.SQL != "" && x.transaction != nil {
			x.transaction.leftovers = append(x.transaction.leftovers, statement.Undo.SQL)
		}
	}
	finish(rows, err)
	x.add(rows, statement.Into)
	return explain(statement, err)
}

// explain adds to a statement's error what it was for, or what to do.
func explain(statement plan.Statement, err error) error {
	applies := statement.Failure != "" && (!statement.ProvesUnique || errors.Is(err, warehouse.ErrRepeated))
	if err != nil && applies && !transient(err) && !errors.As(err, new(restartError)) {
		return verdictError{fmt.Errorf("%s: %w", statement.Failure, err)}
	}
	return wrap(statement.Purpose, err)
}

// listRows shows rows one to a line, as name=value.
func listRows(result types.Result) string {
	const mostColumns = 12
	var text strings.Builder
	for _, row := range result.Rows {
		cells := make([]string, 0, len(row))
		for i, cell := range row[:min(len(row), mostColumns)] {
			name, value := result.Columns[i].Name, excerpt(cell.Text)
			switch {
			case strings.EqualFold(name, "quern_rows"):
				cells = append(cells, "in "+value+" rows")
				continue
			case !cell.Valid:
				value = "NULL"
			case result.Columns[i].Type.Kind == types.Text:
				value = strconv.Quote(value)
			}
			cells = append(cells, name+"="+value)
		}
		text.WriteString("\n  " + strings.Join(cells, ", "))
	}
	return text.String()
}

func excerpt(value string) string {
	const longest = 200
	if len(value) <= longest {
		return value
	}
	return strings.ToValidUTF8(value[:longest], "") + "…"
}
