package runner

import (
	"context"
	"errors"
	"slices"

	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/build"
	"github.com/quern-dev/quern/runner/commit"
	"github.com/quern-dev/quern/runner/connect"
	"github.com/quern-dev/quern/runner/fault"
	"github.com/quern-dev/quern/runner/lock"
	"github.com/quern-dev/quern/runner/report"
	"github.com/quern-dev/quern/runner/warehouse"
	"github.com/quern-dev/quern/runner/workspace"
)

// validate holds no lock. A run that ends between two of its look-ups can make a table seem someone else's,
// so a mistake counts only if a second look finds it too, with other runs kept out where their work shows before they commit.
func (j *job) validate(ctx context.Context) error {
	shared := j.workspace.Shared
	c, failure := j.planAll(ctx)
	if failure == nil && len(c.Mistakes()) > 0 && forgetSharedSchemas(j.workspace.Connections) {
		guard := j.workspace.Fork(j.connectOptions(j.waiting, j.chosen.Connections()...))
		defer guard.Close()
		if err := j.keepOthersOut(ctx, guard); err != nil && len(shared.Mistakes) == 0 {
			return err
		}
		c, failure = j.planAll(ctx)
	}
	return c.Failure(failure, slices.Concat(j.chosen.Mistakes, report.CheckAlerts(shared.Project, j.chosen), j.checkCapacity())...)
}

// keepOthersOut takes the run's locks through another workspace, on the connections where runs are not isolated.
func (j *job) keepOthersOut(ctx context.Context, guard *workspace.Workspace) error {
	for _, name := range j.chosen.Connections() {
		validated := j.workspace.Connections.Opened(name)
		if validated == nil || commit.For(validated.Dialect, commit.Run{}).Isolated() {
			continue
		}
		c, err := guard.Connections.Get(ctx, name)
		if err != nil {
			return err
		}
		locks, _ := build.Locks(guard.Graph(ctx), j.chosen.On(name), c.Dialect.Server.Schema)
		if err := j.wait(lock.ForKilledRun, j.waiting).While(ctx, func() error { return c.Lock(ctx, locks) }); err != nil {
			return err
		}
	}
	return nil
}

// forgetSharedSchemas forgets the schemas that other runs may be changing, and reports whether there were any.
func forgetSharedSchemas(connections *connect.Set) (found bool) {
	for c := range connections.All() {
		for schema := range c.Schemas() {
			if !c.Engine.Embedded && schema.Has(load.State(c.Dialect, schema.Name)) {
				c.ForgetSchemas()
				found = true
			}
		}
	}
	return found
}

func (j *job) planAll(ctx context.Context) (c *workspace.Compiler, failure error) {
	c = j.workspace.NewCompiler(j.workspace.Graph(ctx), j.options)
	j.mistakes = map[*spec.Dataset]diag.List{}
	for _, dataset := range j.chosen.All() {
		known := len(c.Mistakes())
		p, err := c.Validate(ctx, dataset)
		if found := c.Mistakes()[known:]; len(found) > 0 {
			j.mistakes[dataset] = found
		}
		if err == nil {
			j.tables[dataset], j.keyLogs[dataset] = slices.Concat(p.Reads, p.Writes), p.KeyLogs
			j.tracked[dataset] = p.Tracked || p.Unchanged
		} else if !errors.Is(err, compiler.ErrMistaken) {
			failure = err
			if j.workspace.Connections.Opened(dataset.Space.Connection.Value) == nil || fault.IsTransient(err) {
				break
			}
		}
	}
	return c, failure
}

// checkCapacity refuses a space whose one transaction would pass a limit of the server's, which fails other sessions too.
func (j *job) checkCapacity() (mistakes diag.List) {
	for _, space := range j.chosen.Spaces {
		c, datasets := j.workspace.Connections.Opened(space.Connection.Value), j.chosen.Datasets[space]
		if c == nil || !space.RollbackOnFailure && !j.request.DryRun {
			continue
		}
		if short := c.Session.CheckCapacity(j.sizeOf(datasets)); short != nil {
			mistakes.Add(datasets[0].Name.Pos, "the %d datasets of %s need about %d %s in one transaction, and the server has room for %d",
				len(datasets), space.Name, short.Needed, short.Resource, short.Available).
				WithHint("split the space, set rollback_on_failure: false, or raise the server's %s", short.Setting)
		}
	}
	return mistakes
}

func (j *job) sizeOf(datasets []*spec.Dataset) warehouse.TransactionSize {
	size := warehouse.TransactionSize{Datasets: len(datasets)}
	tables := map[types.TableName]bool{}
	for _, dataset := range datasets {
		for _, table := range j.tables[dataset] {
			tables[table] = true
		}
		size.Indexes += len(dataset.Target.Indexes)
		if dataset.Transitory {
			size.Transitory++
		} else if dataset.Target.Option.Keyed() {
			size.Keyed++
		}
	}
	size.Tables = len(tables)
	return size
}
