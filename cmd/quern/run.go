package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/cmd/quern/terminal"
	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/runner"
	"github.com/quern-dev/quern/runner/warehouse"
)

func init() { register(runCommand) }

func runCommand(a *app) *cobra.Command {
	var (
		chosen selection
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:     "run [SPACE[.DATASET]...]",
		GroupID: groupBuild,
		Short:   "Build datasets in the warehouse",
		Long: `Run validates the project, then builds the named spaces and datasets, or all of
them, in dependency order. +name adds everything that it reads, and name+
everything that reads it.

Ctrl-C cancels the statement in progress and rolls back. A second one exits at once.`,
		Example: `  quern run
  quern run +shop.order_lines --dry-run
  quern run --env dev --changed --exclude tag:slow
  quern run shop --env prod --wait --json
  quern run events --from 2024-01-01 --to 2024-01-31`,
		ValidArgsFunction: a.completer(spaceAndDatasetNames),
		RunE: func(cmd *cobra.Command, names []string) error {
			runs, err := a.run(cmd.Context(), &chosen, names, asJSON)
			if asJSON {
				a.printRunReport(runs, chosen.request.DryRun, err)
			}
			return a.explainFailures(runs, err)
		},
	}
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		// Parsing stops at the bad flag, which may stand before --json.
		if asJSON || slices.Contains(a.args, "--json") {
			a.printRunReport(nil, false, err)
		}
		return usageError(cmd, err)
	})
	flags := cmd.Flags()
	flags.BoolVar(&asJSON, "json", false, "print the outcome as JSON, and progress on standard error")
	flags.IntVarP(&chosen.request.Jobs, "jobs", "j", 0, "run up to `N` spaces or datasets side by side")
	flags.BoolVar(&chosen.request.Wait, "wait", false, "queue behind another run, instead of exiting with status 3")
	flags.BoolVar(&chosen.request.DryRun, "dry-run", false, "count the rows that would change, and write nothing")
	chosen.addFlags(cmd)
	a.tokenFlag(cmd)
	return cmd
}

func (a *app) run(ctx context.Context, chosen *selection, names []string, asJSON bool) ([]*catalog.Run, error) {
	request, err := chosen.requestFor(names)
	if err != nil {
		return nil, err
	}
	if request.Jobs < 0 {
		return nil, invalid("--jobs cannot be negative")
	}
	r, err := a.project()
	if err != nil {
		return nil, err
	}
	out := a.out
	if asJSON {
		out = a.err
	}
	progress := startProgress(ctx, out, r.Project, request.DryRun)
	defer progress.close()
	request.Trigger, request.Observe = "cli", progress.observe
	runs, err := r.Run(ctx, request)
	switch {
	case errors.Is(err, warehouse.ErrBusy) && !request.Wait:
		err = fmt.Errorf("%w\n  hint: --wait queues behind it", err)
	case err != nil:
	case len(runs) == 0 && request.Failed:
		progress.live.Printf("Nothing to run: no dataset was left incomplete.\n")
	case len(runs) == 0 && request.Changed:
		progress.live.Printf("Nothing to run: no dataset has changed.\n")
	case len(runs) == 0 && request.Exclude != nil:
		progress.live.Printf("Nothing to run: every dataset is excluded.\n")
	case len(runs) == 0:
		progress.live.Printf("Nothing to run: the project has no enabled datasets. `quern add TABLE` writes one.\n")
	case request.DryRun:
		progress.live.Printf("This was a dry run: nothing was written.\n")
	}
	return runs, err
}

// runReport is what run --json prints.
type runReport struct {
	Runs     []*catalog.Run  `json:"runs"`
	DryRun   bool            `json:"dry_run,omitempty"`
	Error    string          `json:"error,omitempty"`
	Mistakes []mistakeReport `json:"mistakes,omitempty"`
}

type mistakeReport struct {
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
}

func (a *app) printRunReport(runs []*catalog.Run, dryRun bool, err error) {
	report := runReport{Runs: orEmpty(runs), DryRun: dryRun}
	if err != nil {
		report.Error = a.redact(err.Error())
	}
	for _, mistake := range diag.MistakesIn(err) {
		item := mistakeReport{Line: mistake.Pos.Line, Column: mistake.Pos.Column, Message: a.redact(mistake.Message), Hint: a.redact(mistake.Hint)}
		if mistake.Pos.File != nil {
			item.File = mistake.Pos.File.Path
		}
		report.Mistakes = append(report.Mistakes, item)
	}
	// The output keeps its own error, and the run's outcome matters more.
	_ = printJSON(a.out, report)
}

// explainFailures prints what failed in each run and where to see more, and returns err.
func (a *app) explainFailures(runs []*catalog.Run, err error) error {
	if diag.MistakesIn(err) != nil {
		return err // they say it all, each at its line
	}
	explained := false
	explain := func(name, message string) {
		explained = true
		a.err.Printf("\n%s %s failed\n%s\n", a.err.Paint(terminal.Red, "error:"), a.err.Paint(terminal.Bold, name), terminal.Block("  ", message))
	}
	for _, run := range runs {
		if run.Status != catalog.Failed {
			continue
		}
		blamed := false
		for _, dataset := range run.Datasets {
			if dataset.Status == catalog.Failed && dataset.Error != "" {
				explain(run.Space+"."+dataset.Name, dataset.Error)
				blamed = true
			}
		}
		if !blamed {
			explain(run.Space, run.Error)
		}
		if run.ID != 0 {
			a.err.Printf("  %s\n", a.err.Paint(terminal.Cyan, "see `"+a.suggest("log", strconv.FormatInt(run.ID, 10))+"` for its statements"))
		}
	}
	if explained && errors.Is(err, runner.ErrFailed) {
		return shownError{err}
	}
	return err
}
