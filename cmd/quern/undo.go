package main

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/quern-dev/quern/cmd/quern/terminal"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner"
	"github.com/quern-dev/quern/runner/fault"
)

func init() { register(undoCommand) }

func undoCommand(a *app) *cobra.Command {
	var (
		yes  bool
		rows string
	)
	cmd := &cobra.Command{
		Use:     "undo SPACE [RUN]",
		GroupID: groupBuild,
		Short:   "Take back a space's last run, or every run from one on",
		Long: `Undo says what taking back a space's last run that changed rows would do, or
every run from RUN on. With --yes it does that, all or nothing. It refuses if
someone else has written to one of the tables since.

The space must have had a setting such as "undo: 7d" when it ran.`,
		Example: `  quern undo shop
  quern undo shop --rows customers
  quern undo shop 41 --yes`,
		Args:              arguments(1, "SPACE"),
		ValidArgsFunction: a.completer((*spec.Project).SpaceNames),
	}
	cmd.Flags().BoolVar(&yes, "yes", false, "take the runs back")
	cmd.Flags().StringVar(&rows, "rows", "", "only print the rows that the run changed in `DATASET`, before and after")
	format := formatFlag(cmd)
	a.tokenFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if yes && rows != "" {
			return usageError(cmd, errors.New("--rows only prints, so it does not go with --yes"))
		} else if *format == formatCSV && rows == "" {
			return usageError(cmd, errors.New("only --rows can be printed as CSV"))
		}
		var run int64
		if len(args) > 1 {
			run, _ = strconv.ParseInt(args[1], 10, 64)
			if run <= 0 {
				return invalid("a run is a number from quern history, and %q is not", args[1])
			}
		}
		r, err := a.project()
		if err != nil {
			return err
		}
		space := r.Project.Space(args[0])
		switch {
		case space == nil:
			return fault.NotFound("space", args[0], r.Project.SpaceNames())
		case rows != "":
			return a.printChangedRows(cmd.Context(), space.Name+"."+strings.TrimPrefix(rows, space.Name+"."), run, *format)
		}
		return a.undo(cmd.Context(), space, run, yes, *format == formatJSON)
	}
	return cmd
}

func (a *app) printChangedRows(ctx context.Context, name string, run int64, format string) error {
	dataset, err := a.runner.Dataset(name)
	if err != nil {
		return err
	}
	_, err = a.runner.Changes(ctx, dataset, runner.ChangesRequest{Run: run}, func(columns []types.Column, rows types.Stream) error {
		_, err := a.printRows(format, columns, rows)
		return err
	})
	return err
}

func (a *app) undo(ctx context.Context, space *spec.Space, run int64, yes, asJSON bool) error {
	plan, err := a.runner.PlanUndo(ctx, space, run)
	if err != nil {
		return err
	}
	out := a.out
	if asJSON {
		if err := printJSON(out, plan); err != nil {
			return err
		}
		out = a.err
	} else {
		a.printUndoPlan(plan)
	}
	switch {
	case yes || plan.Refusal != "":
	case len(plan.Runs) == 0:
		out.Printf("%s has kept no run that changed rows, so there is nothing to undo.\n", space.Name)
		return nil
	default:
		first := strconv.FormatInt(plan.Runs[len(plan.Runs)-1].ID, 10)
		out.Printf("Nothing was changed. To do this: %s\n", a.suggest("undo", space.Name, first, "--yes"))
		return nil
	}
	_, err = a.runner.Undo(ctx, plan, func(event runner.Event) {
		if event.Kind == runner.Warning {
			a.err.Printf("%s %s\n", a.err.Paint(terminal.Yellow, "warning:"), event.Text)
		}
	})
	if err == nil {
		out.Printf("Took back %s. The next run of %s reads the same sources again.\n", count(len(plan.Runs), "run"), space.Name)
	}
	return err
}

func (a *app) printUndoPlan(plan *runner.UndoPlan) {
	for _, run := range plan.Runs {
		a.out.Printf("Undoing run %d, from %s:\n", run.ID, localTime(run.StartedAt))
		for _, table := range run.Tables {
			a.out.Printf("  %s loses %s and gets back %s\n", terminal.Block("", table.Table), count(table.Removes, "row"), number(table.Restores))
		}
	}
	for _, note := range plan.Notes {
		a.out.Printf("note: %s\n", terminal.Block("", note))
	}
	if len(plan.Readers) > 0 {
		a.out.Printf("These follow at their next run: %s\n", strings.Join(plan.Readers, ", "))
	}
}
