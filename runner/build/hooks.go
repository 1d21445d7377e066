package build

import (
	"context"

	"github.com/quern-dev/quern/compiler/hooks"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/runner/execute"
)

// hooksOf returns a space's own statements. Validating has reported their mistakes.
func hooksOf(l *link, space *spec.Space) hooks.Hooks {
	planned, _ := hooks.Plan(l.config.Graph, l.session.Dialect(), space)
	return planned
}

// sendInside sends some of them in the transaction. They may change any table, and its definition.
func (a *attempt) sendInside(ctx context.Context, statements []plan.Statement) error {
	if len(statements) == 0 {
		return nil
	}
	a.current = nil
	a.snapshot.ForgetAll()
	defer a.session.ForgetSchemas()
	write := func(ctx context.Context, statement plan.Statement) (int64, error) {
		return a.changes.Write(ctx, "", statement)
	}
	return execute.New(a.session, write, a.report.Log).Run(ctx, statements)
}

// sendOutside sends some that commit at once. A dry run leaves them out, since nothing would take them back.
func sendOutside(ctx context.Context, l *link, statements []plan.Statement) error {
	if len(statements) == 0 || l.config.DryRun {
		return nil
	}
	defer l.session.ForgetSchemas()
	return execute.New(l.session, l.session.Exec, l.report.Log).Run(ctx, statements)
}
