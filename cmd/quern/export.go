package main

import (
	"github.com/spf13/cobra"

	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner"
	"github.com/quern-dev/quern/runner/export"
)

func init() { register(exportCommand) }

func exportCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "export SPACE.DATASET FILE",
		GroupID: groupInspect,
		Short:   "Write a dataset's rows to a CSV, JSON, Parquet or Excel file",
		Long: `Export writes the rows that the last run stored. The file's extension chooses the
format: .csv, .json, .jsonl, .parquet or .xlsx. The file appears whole or not at all.
It may be an object in a bucket, as in s3://bucket/sales.parquet.`,
		Example: `  quern export shop.monthly_sales sales.csv
  quern export shop.fact_sales out/fact_sales.parquet`,
		Args:              arguments(0, "SPACE.DATASET", "FILE"),
		ValidArgsFunction: byPosition(a.completer(datasetNames), anyFile),
		RunE: func(cmd *cobra.Command, args []string) error {
			path := args[1]
			if _, err := export.FormatOf(path); err != nil {
				return invalidError{err}
			}
			r, dataset, err := a.dataset(args[0])
			if err != nil {
				return err
			}
			var written int64
			err = r.Rows(cmd.Context(), dataset, runner.RowsRequest{}, func(columns []types.Column, rows types.Stream) (err error) {
				written, err = export.WriteFile(cmd.Context(), path, columns, rows)
				return err
			})
			if err == nil {
				a.out.Printf("Wrote %s of %s to %s\n", count(written, "row"), dataset.ID(), path)
			}
			return err
		},
	}
	a.tokenFlag(cmd)
	return cmd
}
