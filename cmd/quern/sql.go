package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/quern-dev/quern/runner/engines"
)

func init() { register(sqlCommand) }

func sqlCommand(a *app) *cobra.Command {
	var (
		chosen selection
		script bool
	)
	cmd := &cobra.Command{
		Use:     "sql SPACE.DATASET",
		GroupID: groupInspect,
		Short:   "Print a dataset's SELECT, or every statement of a run",
		Long: `Sql prints one SELECT that gives a dataset's rows in the database's own client,
with tokens filled in and transitory datasets inlined.

With --script it prints every statement that a run would send now, and takes
the same names and flags as run.`,
		Example: `  quern sql shop.order_lines
  quern sql shop.order_lines --dialect snowflake
  quern sql shop --script --full-refresh`,
		ValidArgsFunction: a.completer(spaceAndDatasetNames),
	}
	cmd.Flags().BoolVar(&script, "script", false, "print every statement that a run would send")
	dialect := choiceFlag(cmd, "dialect", "", "write for this engine, as for an empty warehouse", engines.Dialects()...)
	chosen.addFlags(cmd)
	a.tokenFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if script {
			return a.printScript(cmd.Context(), &chosen, names, *dialect)
		}
		for _, flag := range selectionFlags {
			if cmd.Flags().Changed(flag) {
				return usageError(cmd, fmt.Errorf("--%s needs --script", flag))
			}
		}
		if len(names) != 1 {
			return usageError(cmd, errors.New("name one dataset, or add --script"))
		}
		return a.printSelect(cmd.Context(), names[0], *dialect)
	}
	return cmd
}

func (a *app) printSelect(ctx context.Context, name, dialect string) error {
	r, dataset, err := a.dataset(name)
	if is[invalidError](err) && r != nil {
		return invalid("%w, or add --script for all their statements", err)
	} else if err != nil {
		return err
	}
	sql, err := r.Select(ctx, dataset, dialect)
	if err != nil {
		return err
	}
	return a.printSQL(strings.TrimRight(sql, "; \n") + ";")
}

func (a *app) printScript(ctx context.Context, chosen *selection, names []string, dialect string) error {
	request, err := chosen.requestFor(names)
	if err != nil {
		return err
	}
	r, err := a.project()
	if err != nil {
		return err
	}
	script, err := r.Script(ctx, request, dialect)
	if err != nil {
		return err
	}
	return a.printSQL(script)
}

// printSQL highlights for a terminal. Anything else gets each byte as it is, so that literals keep their meaning.
func (a *app) printSQL(sql string) error {
	if a.out.IsTerminal() {
		a.out.Printf("%s\n", a.out.SQL("", sql))
		return nil
	}
	_, err := io.WriteString(a.out, strings.TrimRight(sql, "\n")+"\n")
	return err
}
