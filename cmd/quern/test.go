package main

import (
	"bytes"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/quern-dev/quern/cmd/quern/terminal"
	"github.com/quern-dev/quern/runner"
	"github.com/quern-dev/quern/runner/review"
)

const formatJUnit = "junit"

func init() { register(testCommand) }

func testCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "test [SPACE[.DATASET]...]",
		GroupID: groupBuild,
		Short:   "Run unit tests, and change nothing",
		Long: `Test works out each dataset that has tests from the rows that they give, and
compares the result with the rows that they expect. It exits with 1 if one
fails, and with 2 if one has a mistake.`,
		Example: `  quern test
  quern test shop.order_lines
  quern test --junit report.xml`,
		ValidArgsFunction: a.completer(spaceAndDatasetNames),
	}
	var exclude []string
	excludeFlag(cmd, &exclude)
	junit := cmd.Flags().String("junit", "", "also write the results to `FILE`, as JUnit XML")
	format := choiceFlag(cmd, "format", formatTable, "how to print", formatTable, formatJSON, formatJUnit)
	a.tokenFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		r, err := a.project()
		if err != nil {
			return err
		}
		report, err := r.Test(cmd.Context(), names, exclude)
		if err != nil {
			return err
		}
		if err := errors.Join(a.printTests(report, *format), writeJUnit(report, *junit)); err != nil {
			return err
		}
		if mistakes := report.Mistakes.Err(); mistakes != nil {
			return shownError{mistakes}
		} else if report.Failed > 0 {
			return shownError{runner.ErrFailed}
		}
		return nil
	}
	return cmd
}

func (a *app) printTests(report *review.TestReport, format string) error {
	switch format {
	case formatJSON:
		return printJSON(a.out, report)
	case formatJUnit:
		return report.WriteJUnit(a.out)
	}
	for _, result := range report.Tests {
		if result.Passed {
			a.out.Printf("%s %s: %s\n", a.out.Paint(terminal.Green, "ok  "), result.Dataset, result.Name)
			continue
		}
		a.out.Printf("%s %s: %s (%s:%d)\n%s\n", a.out.Paint(terminal.Red, "FAIL"), result.Dataset, result.Name, result.File, result.Line,
			terminal.Block("    ", result.Explain()))
	}
	style := terminal.Green
	if report.Failed > 0 {
		style = terminal.Red
	}
	a.out.Printf("%s\n", a.out.Paint(style, number(report.Passed)+" passed, "+number(report.Failed)+" failed"))
	return nil
}

func writeJUnit(report *review.TestReport, path string) error {
	if path == "" {
		return nil
	}
	var document bytes.Buffer
	if err := report.WriteJUnit(&document); err != nil {
		return err
	}
	return os.WriteFile(path, document.Bytes(), 0o666)
}
