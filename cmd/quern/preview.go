package main

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/quern-dev/quern/cmd/quern/terminal"
	"github.com/quern-dev/quern/runner"
)

func init() { register(previewCommand) }

func previewCommand(a *app) *cobra.Command {
	var (
		request runner.PreviewRequest
		step    int
	)
	cmd := &cobra.Command{
		Use:     "preview SPACE.DATASET",
		GroupID: groupInspect,
		Short:   "Show a dataset's rows without building it",
		Long: `Preview works out a dataset's first rows and writes nothing lasting. The rows go
to standard output; record errors and the time taken go to standard error.`,
		Example: `  quern preview shop.order_lines
  quern preview shop.order_lines --where "quantity > 10"
  quern preview shop.monthly_sales --step 0 --limit 5
  quern preview raw.orders --input tests/odd_orders.csv --format csv`,
		Args:              arguments(0, "SPACE.DATASET"),
		ValidArgsFunction: byPosition(a.completer(datasetNames)),
	}
	cmd.Flags().Int64VarP(&request.Limit, "limit", "n", 20, "show at most `N` rows")
	cmd.Flags().IntVar(&step, "step", 0, "stop after `N` steps; 0 is the source")
	cmd.Flags().StringVar(&request.Input, "input", "", "read test rows from `FILE` in place of the from source")
	cmd.Flags().StringVar(&request.Where, "where", "", "show only the rows that meet a `CONDITION`")
	format := formatFlag(cmd)
	a.tokenFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if request.Limit < 1 {
			return invalid("--limit must be at least 1")
		}
		if step < 0 {
			return invalid("--step cannot be negative; 0 is the source")
		}
		if cmd.Flags().Changed("step") {
			request.Step = &step
		}
		if request.Input != "" {
			request.Input, err = filepath.Abs(request.Input)
			if err != nil {
				return err
			}
		}
		r, dataset, err := a.dataset(args[0])
		if err != nil {
			return err
		}
		preview, err := r.Preview(cmd.Context(), dataset, request)
		if err != nil {
			return err
		}
		if _, err := a.printRows(*format, preview.Columns, preview.Stream()); err != nil {
			return err
		}
		a.printPreviewSummary(preview)
		return nil
	}
	return cmd
}

func (a *app) printPreviewSummary(preview *runner.Preview) {
	summary := count(len(preview.Rows), "row") + " in " + duration(preview.Elapsed)
	if preview.More {
		summary += "; --limit shows more"
	}
	a.err.Printf("%s\n", a.err.Paint(terminal.Faint, summary))
	if preview.Errors+preview.Rejected > 0 {
		a.err.Printf("%s\n", a.err.Paint(terminal.Yellow, count(preview.Errors, "record error")+", "+count(preview.Rejected, "row")+" rejected"))
	}
	for _, record := range preview.Samples {
		a.err.Printf("  %s\n", sample(record))
	}
}
