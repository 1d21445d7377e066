package build

import (
	"context"
	"maps"
	"slices"

	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/runner/commit"
	"github.com/quern-dev/quern/runner/execute"
	"github.com/quern-dev/quern/runner/lock"
	"github.com/quern-dev/quern/runner/report"
	"github.com/quern-dev/quern/runner/state"
)

// link is a run's hold on the warehouse: its session with the locks, and the protocol by which it commits.
type link struct {
	config Config
	host   Host
	report *report.Run

	// session and protocol are nil until the first connection has been made.
	session  execute.Session
	protocol commit.Protocol
	schemas  []string
	lanes    lanes
	// lost is true when the connection, and so the locks, are gone.
	lost bool
	// planner is nil when the next attempt needs a new one.
	planner Planner
	// commits holds the names of the transactions that the run has begun, or has seen in a record.
	commits map[string]bool
}

// Locks returns the locks that a run of some datasets needs, and the schemas that it writes. The connection's own schema is home.
func Locks(graph *compiler.Graph, datasets []*spec.Dataset, home string) (locks lock.Set, schemas []string) {
	locks = lock.Set{}
	for _, dataset := range datasets {
		schema := graph.SchemaOf(dataset.Space, home)
		locks.AddSpace(dataset.Space.Name, schema)
		schemas = append(schemas, schema)
		for _, table := range graph.Targets(dataset, home) {
			locks.AddTable(table)
			schemas = append(schemas, table.Schema)
		}
	}
	slices.Sort(schemas)
	return locks, slices.Compact(schemas)
}

func (l *link) connect(ctx context.Context, wait lock.Wait) error {
	l.lost = true
	session, err := l.host.Connect(ctx)
	if err != nil {
		return err
	}
	locks, schemas := Locks(l.config.Graph, l.config.Datasets, session.Dialect().Server.Schema)
	l.session, l.schemas = session, schemas
	if l.protocol == nil {
		l.protocol = commit.For(session.Dialect(), commit.Run{
			Space: l.config.Space.Name, Home: l.config.Graph.SchemaOf(l.config.Space, session.Dialect().Server.Schema),
			CommitsEach: l.config.commitsEach(), DryRun: l.config.DryRun, HasHooks: l.config.hasHooks(), Schemas: schemas, Locks: locks,
			LockTimeout: l.config.LockTimeout, Creating: l.config.Creating, Log: l.report.Log, Warn: l.report.Warn,
			SideBySide: func(ctx context.Context, count int, work func(context.Context, int) error) error {
				return l.lanes.each(ctx, make([][]int, count), work)
			},
		})
	}
	err = wait.While(ctx, func() error { return session.Lock(ctx, locks) })
	l.lost = err != nil
	return err
}

// prepare recovers from dead runs, and makes the schemas and Quern's own tables.
func (l *link) prepare(ctx context.Context) error {
	l.planner = nil
	if err := l.host.Prepare(ctx); err != nil {
		return err
	}
	if err := l.protocol.Prepare(ctx, l.session); err != nil {
		return err
	}
	schemas, err := commit.ReadSchemas(ctx, l.session, l.schemas) // the protocol has just read them
	maps.Copy(l.commits, state.Commits(schemas))
	return err
}

// reconnect starts again on new connections, even after a cancel. Taking the locks again waits for the server
// to end the old session, and preparing recovers as the next run would.
func (l *link) reconnect(ctx context.Context) error {
	_ = l.disconnect() // locks that stay are found busy below
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*lock.ForLostSession.Limit)
	defer cancel()
	err := l.connect(ctx, lock.ForLostSession)
	if err == nil {
		err = l.prepare(ctx)
	}
	l.lost = err != nil
	return err
}

// disconnect closes the protocol's connections before the one that holds the run's locks.
func (l *link) disconnect() error {
	l.lanes.disconnect()
	if l.protocol != nil {
		l.protocol.Disconnect()
	}
	return l.host.Disconnect()
}

// committed finds out whether a transaction whose reply was lost has committed. It may fail with commit.ErrUnknownOutcome.
func (l *link) committed(ctx context.Context, name string, saved []*plan.Record) (bool, error) {
	earlier := maps.Clone(l.commits)
	if l.reconnect(ctx) != nil {
		return false, commit.ErrUnknownOutcome
	}
	schemas, err := commit.ReadSchemas(ctx, l.session, l.schemas) // reconnecting has just read them
	if err != nil {
		return false, commit.ErrUnknownOutcome
	}
	return commit.Committed(name, saved, earlier, schemas)
}
