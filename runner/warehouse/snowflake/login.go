package snowflake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/warehouse"
	"github.com/quern-dev/quern/runner/warehouse/base"
)

// login is one of the server's sessions, with the state that it has there. It may serve several of Quern's in turn.
type login struct {
	*base.SQLConn
	server types.Server
	// useHome is the statement that returns to the schema in which it started. The keeper of leases needs none.
	useHome string
	// manual is true while AUTOCOMMIT is off.
	manual bool
	// open is true from BEGIN until the server confirms the end of that transaction, whose id is transaction.
	open        bool
	transaction string
	// doubtful is true after a failure that may have left a statement running.
	doubtful, closed bool
}

// note remembers what an error says about the login, and returns it.
func (l *login) note(err error) error {
	if err != nil {
		class := classify(err)
		l.doubtful = l.doubtful || !errors.Is(class, warehouse.ErrStatement) && !errors.Is(class, warehouse.ErrLockTimeout)
	}
	return err
}

func (l *login) reusable() bool { return !l.doubtful && !l.open && !l.closed }

// Close signs out, once.
func (l *login) Close() error {
	if l.closed {
		return nil
	}
	l.closed = true
	return l.SQLConn.Close()
}

// setAutocommit would commit an open transaction, so there must be none.
func (l *login) setAutocommit(ctx context.Context, on bool) error {
	if l.manual != on {
		return nil
	}
	_, err := l.count(ctx, fmt.Sprintf("ALTER SESSION SET AUTOCOMMIT = %t", on))
	if err == nil {
		l.manual = !on
	}
	return err
}

// begin turns AUTOCOMMIT off, because Snowflake aborts a transaction that idles for five minutes while it blocks another.
// The statements after that would each commit. This way they start a second transaction, which commit refuses.
func (l *login) begin(ctx context.Context) (err error) {
	if err := l.setAutocommit(ctx, false); err != nil {
		return err
	}
	l.open = true
	_, err = l.count(ctx, "BEGIN")
	if err == nil {
		l.transaction, err = l.currentTransaction(ctx)
	}
	if err != nil {
		_ = l.end(ctx, "ROLLBACK") // if this fails too, the login takes no more statements
	}
	return err
}

func (l *login) currentTransaction(ctx context.Context) (string, error) {
	id, err := base.NewSession(l.SQLConn, base.Engine{Classify: classify}).Texts(ctx, "SELECT CURRENT_TRANSACTION()")
	return strings.Join(id, ""), l.note(err)
}

func (l *login) commit(ctx context.Context) error {
	id, err := l.currentTransaction(ctx)
	if err != nil {
		return err
	}
	if id != l.transaction {
		return fmt.Errorf("%w: Snowflake has aborted the transaction, as it does when one idles for 5 minutes while another waits for it", warehouse.ErrDeadlock)
	}
	return l.end(ctx, "COMMIT")
}

func (l *login) end(ctx context.Context, sql string) error {
	_, err := l.count(ctx, sql)
	l.open = l.open && err != nil
	return err
}

// countColumns leaves out "number of multi-joined rows updated", which the driver adds in.
var countColumns = []string{"number of rows inserted", "number of rows updated", "number of rows deleted", "rows_loaded"}

// count runs a statement, and returns the rows that it wrote.
func (l *login) count(ctx context.Context, sql string) (total int64, err error) {
	cursor, err := l.Open(ctx, sql)
	if err != nil {
		return 0, l.note(err)
	}
	defer func() { err = l.note(cmp.Or(err, cursor.Close(false))) }()
	for {
		row, err := cursor.Next()
		if row == nil {
			return total, err
		}
		for i, column := range cursor.Columns() {
			if count, err := strconv.ParseInt(row[i].Text, 10, 64); err == nil && slices.Contains(countColumns, column.Name) {
				total += count
			}
		}
	}
}
