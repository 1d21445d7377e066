package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/quern-dev/quern/cmd/quern/terminal"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/review"
)

const formatMarkdown = "markdown"

func init() { register(diffCommand) }

func diffCommand(a *app) *cobra.Command {
	var request review.DiffRequest
	cmd := &cobra.Command{
		Use:     "diff [SPACE[.DATASET]...]",
		GroupID: groupInspect,
		Short:   "Show how this environment's tables differ from another's",
		Long: `Diff compares the tables that this environment has built with those of the one
that it defers to: their columns, and the rows added, removed and changed, with
samples. It shows no value of a secure_as column, and exits with 0 whatever differs.`,
		Example: `  quern diff --env dev
  quern diff --env dev --format markdown > diff.md
  quern diff shop.orders --env staging --against prod --samples 20`,
		ValidArgsFunction: a.completer(spaceAndDatasetNames),
	}
	cmd.Flags().StringVar(&request.Against, "against", "", "compare with the environment of this `NAME`")
	_ = cmd.RegisterFlagCompletionFunc("against", a.completer(func(project *spec.Project) []string { return project.Environments }))
	cmd.Flags().Int64Var(&request.Samples, "samples", 5, "show at most `N` rows of each kind of difference")
	excludeFlag(cmd, &request.Exclude)
	format := choiceFlag(cmd, "format", formatTable, "how to print", formatTable, formatMarkdown, formatCSV, formatJSON)
	a.tokenFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		r, err := a.project()
		if err != nil {
			return err
		}
		request.Names = names
		diff, err := r.Diff(cmd.Context(), request)
		switch {
		case err != nil:
		case *format == formatJSON:
			err = printJSON(a.out, diff)
		case *format == formatCSV:
			err = a.printCSV(diffRows(diff))
		case *format == formatMarkdown:
			_, err = io.WriteString(a.out, diff.Markdown())
		default:
			a.printDiff(diff)
		}
		return err
	}
	return cmd
}

func (a *app) printDiff(diff *review.Diff) {
	for _, table := range diff.Tables {
		section := table.Section()
		a.out.Printf("%s: %s\n", a.out.Paint(terminal.Bold, section.Title), section.Summary)
		for _, remark := range section.Remarks {
			a.out.Printf("%s %s\n", a.out.Paint(terminal.Cyan, "note:"), remark)
		}
		for _, grid := range section.Grids {
			a.out.Printf("\n%s\n", a.out.Paint(terminal.Cyan, grid.Caption))
			a.printGrid(grid)
		}
		a.out.Printf("\n")
	}
	a.out.Printf("%s\n", a.out.Paint(terminal.Bold, diff.Headline()))
}

func (a *app) printGrid(grid review.Grid) {
	headings := make([]terminal.Column, len(grid.Header))
	for i, title := range grid.Header {
		headings[i].Title = title
	}
	table := a.out.Table(headings...)
	table.Fold = true
	for _, row := range grid.Rows {
		cells := make([]terminal.Cell, len(row))
		for i, text := range row {
			cells[i].Text = text
		}
		table.Add(cells...)
	}
	table.Flush()
}

// diffRows has the counts: a row for each table, and then one for each of its columns that differs.
func diffRows(diff *review.Diff) types.Result {
	result := types.Result{Columns: columnsNamed("dataset", "table", "column", "change", "rows_before", "rows_after", "added", "removed", "changed")}
	for _, t := range diff.Tables {
		result.Rows = append(result.Rows, types.Row{
			textCell(t.Dataset), textCell(t.Table), {}, textCell(string(t.Status)),
			integerCell(t.RowsBefore), integerCell(t.RowsAfter), integerCell(t.Added), integerCell(t.Removed), integerCell(t.Changed),
		})
		for _, column := range t.Columns {
			if column.Changed > 0 || column.Reshaping() != "" {
				result.Rows = append(result.Rows, types.Row{
					textCell(t.Dataset), textCell(t.Table), textCell(column.Name), textCell(column.Reshaping()), {}, {}, {}, {}, integerCell(column.Changed),
				})
			}
		}
	}
	return result
}
