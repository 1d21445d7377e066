package commit

import (
	"context"
	"errors"
	"slices"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/execute"
	"github.com/quern-dev/quern/runner/state"
	"github.com/quern-dev/quern/runner/warehouse"
)

// attempt is one transaction of the database's own, as the protocols that have one use it.
type attempt struct {
	// session is nil until the transaction has begun.
	session execute.Session
	log     execute.Log
	// afterRollback takes back what a rollback leaves in the session, such as a temporary table or a setting.
	afterRollback []plan.Statement
}

// begin gives all the transaction's statements one snapshot. Before that is taken, it locks the tables
// so that nobody can empty one under it.
func (a *attempt) begin(ctx context.Context, session execute.Session, log execute.Log, tables []types.TableName) error {
	*a = attempt{log: log}
	lockable, err := findLockable(ctx, session, tables) // a query inside the transaction would take the snapshot too early
	if err != nil {
		return err
	}
	if err := session.Begin(ctx); err != nil {
		return err
	}
	a.session = session

	dialect := session.Dialect()
	var statements []plan.Statement
	if dialect.Snapshot != "" {
		statements = append(statements, plan.Statement{Purpose: "take one snapshot for the whole transaction", SQL: dialect.Snapshot})
	}
	if dialect.LockSources != "" && len(lockable) > 0 {
		statements = append(statements, plan.Statement{Purpose: "keep the tables from being emptied", SQL: dialect.OnTables(dialect.LockSources, lockable)})
	}
	return a.run(ctx, statements)
}

// findLockable returns those of some tables that exist and may be locked.
func findLockable(ctx context.Context, session execute.Session, tables []types.TableName) ([]types.TableName, error) {
	wanted := map[types.TableName]bool{}
	var names []string
	for _, table := range tables {
		wanted[table] = true
		if !slices.Contains(names, table.Schema) {
			names = append(names, table.Schema)
		}
	}
	schemas, err := ReadSchemas(ctx, session, names)
	if err != nil {
		return nil, err
	}
	var found []types.TableName
	for _, schema := range schemas {
		for _, table := range schema.Tables {
			if table.Lockable && wanted[table.Name] {
				found = append(found, table.Name)
			}
		}
	}
	return found, nil
}

func (a *attempt) run(ctx context.Context, statements []plan.Statement) error {
	return execute.New(a.session, a.write, a.log).Run(ctx, statements)
}

func (a *attempt) write(ctx context.Context, statement plan.Statement) (int64, error) {
	rows, err := a.session.Exec(ctx, statement)
	if err == nil && statement.Kind == plan.Write && statement.Undo.SQL != "" {
		a.afterRollback = append(a.afterRollback, plan.Statement{SQL: statement.Undo.SQL})
	}
	return rows, err
}

// commit saves the records and commits. Once COMMIT has been sent, a cancel no longer stops it.
func (a *attempt) commit(ctx context.Context, records state.Changes) error {
	ctx = execute.Alone(ctx) // another lane might wait for the rows of the records, and keep its turn meanwhile
	statements, err := records.Statements(a.session.Dialect())
	if err != nil {
		return err
	}
	if err := a.run(ctx, statements); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	finish := a.log("commit", a.session.Dialect().Commit)
	err = a.session.Commit(context.WithoutCancel(ctx))
	finish(0, err)
	if errors.Is(err, warehouse.ErrDisconnected) {
		return LostReply{Cause: err}
	}
	return err
}

func (a *attempt) rollback(ctx context.Context) error {
	if a.session == nil {
		return nil
	}
	finish := a.log("roll back", "ROLLBACK")
	err := a.session.Rollback(ctx)
	finish(0, err)
	if err != nil {
		return err
	}
	for _, statement := range a.afterRollback {
		_, _ = a.session.Exec(ctx, statement) // most have been undone already
	}
	return nil
}
