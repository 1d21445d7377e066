package execute

import (
	"context"
	"errors"
	"slices"

	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/connect"
	"github.com/quern-dev/quern/runner/state"
	"github.com/quern-dev/quern/runner/warehouse"
)

// second is the SecondSession of a live one. It waits only where the dialect says that a session may be slow to see another's work.
type second struct {
	session warehouse.Session
	first   *connect.Connection
}

func (s *second) Exec(ctx context.Context, statement plan.Statement) (int64, error) {
	return exec(ctx, s.session, statement)
}

func (s *second) Query(ctx context.Context, statement plan.Statement) (result types.Result, err error) {
	err = s.session.Query(ctx, statement.SQL, result.Collect)
	return result, err
}

func (s *second) Close() error { return s.session.Close() }

func (s *second) AwaitDefinition(ctx context.Context, table types.TableName) error {
	show := s.first.Dialect.ShowDefinition
	if show == nil || table.Name == "" {
		return nil
	}
	want, err := readDefinition(ctx, s.session, show(table))
	if err != nil {
		return err
	}
	return warehouse.AwaitVisible(ctx, "the change to "+table.String(), func() (bool, error) {
		seen, err := readDefinition(ctx, s.awaited(ctx), show(table))
		return seen == want, err
	})
}

func (s *second) AwaitEntry(ctx context.Context, entry state.JournalEntry) error {
	if s.first.Dialect.ShowDefinition == nil {
		return nil
	}
	return warehouse.AwaitVisible(ctx, "the change to "+entry.Table.String(), func() (bool, error) {
		entries, err := state.ReadJournal(ctx, s.awaited(ctx), load.Journal(s.first.Dialect, entry.Table.Schema))
		return slices.ContainsFunc(entries, func(seen state.JournalEntry) bool { return seen.ID == entry.ID }), err
	})
}

// awaited returns the session of the transaction that must see the work: a lane's, or else the first.
func (s *second) awaited(ctx context.Context) warehouse.Session {
	if lane, found := laneOf(ctx).session.(*live); found {
		return lane.connection.Session
	}
	return s.first.Session
}

// readDefinition is empty for a table that does not exist.
func readDefinition(ctx context.Context, session warehouse.Session, sql string) (string, error) {
	var result types.Result
	err := session.Query(ctx, sql, result.Collect)
	if errors.Is(err, warehouse.ErrStatement) {
		return "", nil
	} else if err != nil || len(result.Rows) == 0 {
		return "", err
	}
	return result.Rows[0][0].Text, nil
}
