package build

import (
	"context"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/hooks"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/execute"
	"github.com/quern-dev/quern/runner/report"
)

// hooksOf returns a space's own statements. Validating has reported their mistakes.
func hooksOf(l *link, space *spec.Space) hooks.Hooks {
	planned, _ := hooks.Plan(l.config.Graph, l.session.Dialect(), space)
	return planned
}

// sendEach sends some of them. Each may change any table, and its definition.
// It leaves out those that are meant for tables which only a deferred environment has.
func sendEach(ctx context.Context, session execute.Session, x *execute.Executor, run *report.Run, statements []hooks.Statement) error {
	for _, statement := range statements {
		foreign := statement.Foreign
		for _, name := range statement.Needs {
			schema, err := session.Schema(ctx, name.Schema)
			if err != nil {
				return err
			}
			if !session.IsRecording() && !slices.ContainsFunc(schema.Tables, func(table types.Table) bool { return strings.EqualFold(table.Name.Name, name.Name) }) {
				foreign = name.String()
			}
		}
		if foreign != "" {
			run.Warn("%s is left out, because this environment has not built %s", statement.Purpose, foreign)
			continue
		}
		err := x.Run(ctx, []plan.Statement{statement.Statement})
		session.ForgetSchemas()
		if err != nil {
			return err
		}
	}
	return nil
}

// sendInside sends some in the transaction.
func (a *attempt) sendInside(ctx context.Context, statements []hooks.Statement) error {
	if len(statements) == 0 {
		return nil
	}
	a.current = nil
	a.snapshot.ForgetAll()
	a.session.ForgetSchemas()
	write := func(ctx context.Context, statement plan.Statement) (int64, error) {
		return a.changes.Write(ctx, "", statement)
	}
	return sendEach(ctx, a.session, execute.New(a.session, write, a.report.Log), a.report, statements)
}

// sendOutside sends some that commit at once. A dry run leaves them out, since nothing would take them back.
func sendOutside(ctx context.Context, l *link, statements []hooks.Statement) error {
	if len(statements) == 0 || l.config.DryRun {
		return nil
	}
	l.session.ForgetSchemas()
	return sendEach(ctx, l.session, execute.New(l.session, l.session.Exec, l.report.Log), l.report, statements)
}
