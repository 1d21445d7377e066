package commit_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/commit"
	"github.com/quern-dev/quern/runner/execute"
	"github.com/quern-dev/quern/runner/lock"
	"github.com/quern-dev/quern/runner/runnertest"
	"github.com/quern-dev/quern/runner/state"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
	"github.com/quern-dev/quern/runner/workspace"
)

func TestMain(m *testing.M) { warehousetest.Main(m) }

// begin starts a run of a space that makes the table t with one row, and stops before the commit.
func begin(p *runnertest.Project) (w *workspace.Workspace, protocol commit.Protocol, tx commit.Transaction, end commit.End) {
	ctx := p.T.Context()
	w, c := p.Connect()
	table, locks := tree.Table{Name: types.TableName{Schema: c.Dialect.Server.Schema, Name: "t"}}, lock.Set{}
	locks.AddTable(table.Name)
	protocol = commit.For(c.Dialect, commit.Run{
		Space: "s", Schemas: []string{table.Name.Schema}, Locks: locks, Creating: w.Shared.Creating, Log: execute.NoLog, Warn: p.T.Errorf,
	})
	p.T.Cleanup(protocol.Disconnect)
	session := w.Session(c)
	p.Must(protocol.Prepare(ctx, session))
	name := session.NewID()
	tx = protocol.NewTransaction(session, name)
	p.Must(tx.Begin(ctx, nil))
	for _, statement := range []plan.Statement{
		{Kind: plan.Define, SQL: "CREATE TABLE t (id int)", Table: table.Name, Undo: plan.Undo{SQL: c.Dialect.Drop(table), Creates: true}},
		{SQL: "INSERT INTO t VALUES (1)"},
	} {
		_, err := tx.Write(ctx, "s.t", statement)
		p.Must(err)
	}
	return w, protocol, tx, commit.End{Records: state.Changes{Saved: []*plan.Record{{Table: table.Name, Dataset: "s.t", Commit: name}}}, Last: true}
}

// Each engine gets its own protocol. The second begin can create t again only if the first has left nothing.
func TestAnUncommittedTransactionLeavesNothing(t *testing.T) {
	warehousetest.Each(t, func(t *testing.T, engine warehousetest.Engine) {
		ctx, p := t.Context(), runnertest.New(t, engine)
		w, protocol, tx, _ := begin(p)
		p.Must(errors.Join(tx.Rollback(ctx), tx.Undo(ctx)))
		if protocol.HasLeftovers() {
			t.Error("undoing has left work to do")
		}
		protocol.Disconnect()
		w.Close()

		w, protocol, _, _ = begin(p) // this run dies
		protocol.Disconnect()
		w.Close()

		w, protocol, tx, end := begin(p)
		p.Must(errors.Join(tx.Commit(ctx, end), tx.Complete(ctx, end), protocol.Finish(ctx)))
		protocol.Disconnect()
		w.Close()
		if got := p.Lines("select id from t union all select count(*) from quern_state"); !slices.Equal(got, []string{"1", "1"}) {
			t.Errorf("got %q, want one row and one record", got)
		}
	})
}

func TestTheRecordsSettleALostReply(t *testing.T) {
	record := func(name string) []*plan.Record { return []*plan.Record{{Dataset: "s.t", Commit: name}} }
	for stored, want := range map[string]string{"ours": "true false", "earlier": "false false", "later": "false true"} {
		schemas := []*state.Schema{{Schema: compiler.Schema{Records: record(stored)}}}
		committed, err := commit.Committed("ours", record("ours"), map[string]bool{"earlier": true}, schemas)
		if got := fmt.Sprint(committed, errors.Is(err, commit.ErrUnknownOutcome)); got != want {
			t.Errorf("with a record of %s, committed and unknown are %s, want %s", stored, got, want)
		}
	}
}
