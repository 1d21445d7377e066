package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
)

// Transaction is a run's open transaction. While a dataset is planned, all that the compiler sends to its connection goes through this.
type Transaction interface {
	// Ask sends a question that reads some tables.
	Ask(ctx context.Context, question plan.Statement, tables []types.TableName) (types.Result, error)
	// Redirect returns a query as it must be sent to see the transaction's changes.
	Redirect(ctx context.Context, sql string) (string, error)
	// Execute sends the statements that a question must wait for.
	Execute(ctx context.Context, statements []plan.Statement) error
	// Snapshot is where the compiler keeps what it has learnt inside this transaction.
	Snapshot() compiler.Snapshot
}

// Compiler is a compiler that a workspace answers.
type Compiler struct {
	compiler *compiler.Compiler
	graph    *compiler.Graph
	world    *world
}

// NewCompiler returns a compiler that has compiled nothing yet.
func (w *Workspace) NewCompiler(graph *compiler.Graph, options compiler.Options) *Compiler {
	seen := &world{workspace: w}
	return &Compiler{compiler: compiler.New(graph, seen, options), graph: graph, world: seen}
}

// Call calls the compiler, whose questions heed ctx, and again after executing each prerequisite. It is the only way to reach it.
func Call[T any](ctx context.Context, c *Compiler, call func(*compiler.Compiler) (T, error)) (T, error) {
	c.world.ctx = ctx
	for {
		result, err := call(c.compiler)
		var needed compiler.Prerequisite
		if !errors.As(err, &needed) {
			return result, err
		}
		if err := c.world.execute(needed); err != nil {
			return result, err
		}
	}
}

// Plan returns a dataset's statements. The transaction is nil outside a run.
func (c *Compiler) Plan(ctx context.Context, dataset *spec.Dataset, tx Transaction) (*plan.Dataset, error) {
	defer c.world.enter(dataset.Space.Connection.Value, tx)()
	return Call(ctx, c, func(c *compiler.Compiler) (*plan.Dataset, error) { return c.Plan(dataset) })
}

// Remake plans a view again, after a change to a table under it.
func (c *Compiler) Remake(ctx context.Context, view *spec.Dataset, tx Transaction) (*plan.Dataset, error) {
	defer c.world.enter(view.Space.Connection.Value, tx)()
	return Call(ctx, c, func(c *compiler.Compiler) (*plan.Dataset, error) { return c.Remake(view) })
}

// Validate is Plan outside a run. It keeps to the space's timeout too, since questions can be as slow as any statement.
func (c *Compiler) Validate(ctx context.Context, dataset *spec.Dataset) (*plan.Dataset, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	timeout := dataset.Space.Timeout
	if timeout <= 0 {
		return c.Plan(ctx, dataset, nil)
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	p, err := c.Plan(limited, dataset, nil)
	if err != nil && errors.Is(limited.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("it took longer than the space's timeout of %s: %w", timeout, err)
	}
	return p, err
}

// Warehouse returns a connection as the compiler sees it.
func (c *Compiler) Warehouse(ctx context.Context, name string) (compiler.Warehouse, error) {
	c.world.ctx = ctx
	return c.world.Warehouse(name)
}

// Mistakes returns those that compiling has found.
func (c *Compiler) Mistakes() diag.List { return c.compiler.Mistakes }

// Failure returns all the mistakes that loading and compiling have found, with any more. Without one it returns err, which may be nil.
func (c *Compiler) Failure(err error, more ...*diag.Mistake) error {
	all := slices.Concat(c.world.workspace.Shared.Mistakes, c.Mistakes(), more)
	if mistake := new(diag.Mistake); errors.As(err, &mistake) {
		all = append(all, mistake)
	}
	if len(all) > 0 {
		return all.Err()
	}
	return err
}

// FailureOf is Failure for work on one dataset, which mistakes elsewhere do not stop. It adds any cycle through the dataset.
func (c *Compiler) FailureOf(dataset *spec.Dataset, err error) error {
	if err == nil {
		return nil
	}
	_, cycles := c.graph.Order([]*spec.Dataset{dataset})
	return c.Failure(err, cycles...)
}
