package commit

import (
	"context"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/execute"
)

// unredirected is the Redirect of a transaction whose own queries see its changes.
type unredirected struct{}

func (unredirected) Redirect(_ context.Context, sql string) (string, error) { return sql, nil }

// direct is the snapshot protocol's transaction in a script. What a run stages depends on its counts, so a script writes in place.
type direct struct {
	unredirected
	protocol *snapshot
	// deferred holds the statements that follow the records.
	deferred []plan.Statement
}

func (t *direct) Begin(context.Context, []types.TableName) error { return nil }

func (t *direct) Write(ctx context.Context, dataset string, statement plan.Statement) (int64, error) {
	if statement.Deferred {
		statement.Deferred = false
		t.deferred = append(t.deferred, statement)
		return 0, nil
	}
	then := statement.Then
	statement.Then = nil
	rows, err := t.protocol.session.Exec(ctx, statement)
	for _, next := range then {
		if err == nil {
			_, err = t.Write(ctx, dataset, next)
		}
	}
	return rows, err
}

func (t *direct) Commit(ctx context.Context, end End) error { return t.protocol.save(ctx, end.Records) }

func (t *direct) Complete(ctx context.Context, end End) error {
	session := t.protocol.session
	return execute.New(session, session.Exec, execute.NoLog).Run(ctx, append(t.deferred, end.Cleanup...))
}

func (t *direct) Rollback(context.Context) error { return nil }
func (t *direct) Restart(context.Context) error  { return nil }
func (t *direct) Undo(context.Context) error     { return nil }
