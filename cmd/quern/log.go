package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/cmd/quern/terminal"
	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/dialects/types"
)

func init() { register(logCommand) }

func logCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "log [RUN]",
		GroupID: groupInspect,
		Short:   "Show every statement of a run, with its time and rows",
		Long: `Log shows a run, by default the latest that started: each dataset's outcome and
samples of its record errors, and every statement with its time, rows and error.`,
		Example: `  quern log
  quern log 7 --dataset order_lines
  quern log 7 --format json`,
		Args:              arguments(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	only := cmd.Flags().String("dataset", "", "show only the dataset of this `NAME`")
	_ = cmd.RegisterFlagCompletionFunc("dataset", a.completer(datasetNames))
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		run, err := a.findRun(cmd.Context(), args)
		if err == nil && *only != "" {
			err = keepDataset(run, *only)
		}
		switch {
		case err != nil:
		case *format == formatJSON:
			err = printJSON(a.out, run)
		case *format == formatCSV:
			err = a.printCSV(logRows(run))
		default:
			a.printLog(run)
		}
		return err
	}
	return cmd
}

// findRun returns the run that an argument numbers, or without one the latest.
func (a *app) findRun(ctx context.Context, args []string) (*catalog.Run, error) {
	history, err := a.catalog(ctx)
	if err != nil {
		return nil, err
	}
	if len(args) == 0 {
		return a.latestRun(ctx, history)
	}
	id, err := strconv.ParseInt(args[0], 10, 64)
	if err != nil {
		return nil, invalid("%q is not the number of a run\n  hint: `%s` lists them", args[0], a.suggest("history"))
	}
	run, err := history.Run(ctx, id)
	if errors.Is(err, catalog.ErrNotFound) {
		return nil, invalid("there is no run %d\n  hint: `%s` lists them", id, a.suggest("history"))
	}
	return run, err
}

// latestRun passes over the runs that never started, since the one that stopped them has the statements.
func (a *app) latestRun(ctx context.Context, history *catalog.Catalog) (*catalog.Run, error) {
	runs, err := history.History(ctx, catalog.Filter{})
	if i := slices.IndexFunc(runs, func(run *catalog.Run) bool { return !neverStarted(run) }); err == nil && i > 0 {
		return history.Run(ctx, runs[i].ID)
	}
	if run, err := history.Latest(ctx); !errors.Is(err, catalog.ErrNotFound) {
		return run, err
	}
	if others, _ := otherEnvironments(ctx, history); others != "" { // it is only a hint
		return nil, invalid("nothing has run yet in this environment\n  hint: others have runs: %s", others)
	}
	return nil, invalid("nothing has run yet\n  hint: start with `%s`", a.suggest("run"))
}

// keepDataset leaves of a run only one dataset, named with or without its space.
func keepDataset(run *catalog.Run, name string) error {
	var names []string
	for _, dataset := range run.Datasets {
		if strings.EqualFold(name, dataset.Name) || strings.EqualFold(name, run.Space+"."+dataset.Name) {
			run.Datasets, run.Statements = []*catalog.Dataset{dataset}, nil
			return nil
		}
		names = append(names, dataset.Name)
	}
	return diag.Errorf(diag.Pos{}, "run %d, of %s, has no dataset %q", run.ID, run.Space, name).Suggest(name, names)
}

func (a *app) printLog(run *catalog.Run) {
	out := a.out
	out.Printf("%s %s, started %s, %s\n", out.Paint(terminal.Bold, fmt.Sprintf("Run %d of %s", run.ID, run.Space)),
		out.Paint(statusStyle(run.Status), statusWords(run.Status)), localTime(run.StartedAt), elapsed(run.StartedAt, run.FinishedAt))
	if run.Environment != "" {
		out.Printf("  environment: %s\n", run.Environment)
	}
	a.printLoggedError(run.Error)

	// The run's own statements stand where they were sent: before, between and after the datasets.
	own := run.Statements
	printOwn := func(n int) {
		if n > 0 {
			out.Printf("\n%s\n", out.Paint(terminal.Bold, run.Space))
			a.printStatements(own[:n])
			own = own[n:]
		}
	}
	for _, dataset := range run.Datasets {
		later := slices.IndexFunc(own, func(s catalog.Statement) bool { return s.StartedAt.After(dataset.StartedAt) })
		if later < 0 {
			later = len(own)
		}
		printOwn(later)
		a.printLoggedDataset(run.Space, dataset)
	}
	printOwn(len(own))
}

func (a *app) printLoggedDataset(space string, dataset *catalog.Dataset) {
	out := a.out
	out.Printf("\n%s %s", out.Paint(terminal.Bold, space+"."+dataset.Name), out.Paint(statusStyle(dataset.Status), statusWords(dataset.Status)))
	for _, part := range []string{elapsed(dataset.StartedAt, dataset.FinishedAt), changes(dataset)} {
		if part != "" {
			out.Printf(", %s", part)
		}
	}
	out.Printf("\n")
	a.printLoggedError(dataset.Error)
	if dataset.Refresh != "" {
		out.Printf("  %s %s\n", out.Paint(terminal.Cyan, "refresh:"), refreshWords(dataset.Refresh, dataset.Reason))
	}
	for _, note := range dataset.Notes {
		out.Printf("  %s %s\n", out.Paint(terminal.Cyan, "note:"), note)
	}
	for _, warning := range dataset.Warnings {
		out.Printf("  %s %s\n", out.Paint(terminal.Yellow, "warning:"), terminal.Block("  ", warning)[2:])
	}
	for _, record := range dataset.Samples {
		out.Printf("  %s %s\n", out.Paint(terminal.Yellow, "record error:"), sample(record))
	}
	a.printStatements(dataset.Statements)
}

func (a *app) printStatements(statements []catalog.Statement) {
	for _, statement := range statements {
		outcome := duration(statement.Duration) + ", " + count(statement.Rows, "row")
		switch {
		case statement.Running:
			outcome = "not finished"
		case statement.Error != "":
			outcome = "failed after " + duration(statement.Duration)
		}
		a.out.Printf("\n  %s\n", a.out.Paint(terminal.Faint, "-- "+statement.Purpose+" ("+outcome+")"))
		if statement.SQL != "" {
			a.out.Printf("%s\n", a.out.SQL("  ", statement.SQL))
		}
		a.printLoggedError(statement.Error)
	}
}

func (a *app) printLoggedError(message string) {
	if message != "" {
		a.out.Printf("  %s %s\n", a.out.Paint(terminal.Red, "error:"), terminal.Block("    ", message)[4:])
	}
}

// logRows has a row for each statement.
func logRows(run *catalog.Run) types.Result {
	result := types.Result{Columns: columnsNamed("dataset", "purpose", "started_at", "milliseconds", "rows", "error", "sql")}
	add := func(dataset string, statements []catalog.Statement) {
		for _, s := range statements {
			result.Rows = append(result.Rows, types.Row{
				textCell(dataset), textCell(s.Purpose), timeCell(s.StartedAt),
				integerCell(s.Duration.Milliseconds()), integerCell(s.Rows), textCell(s.Error), textCell(s.SQL),
			})
		}
	}
	add("", run.Statements)
	for _, dataset := range run.Datasets {
		add(dataset.Name, dataset.Statements)
	}
	return result
}
