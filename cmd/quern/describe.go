package main

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/quern-dev/quern/cmd/quern/terminal"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
)

func init() { register(describeCommand) }

func describeCommand(a *app) *cobra.Command {
	var feeds string
	cmd := &cobra.Command{
		Use:     "describe SPACE.DATASET",
		GroupID: groupInspect,
		Short:   "Show a dataset's columns, where each comes from, and its state",
		Long: `Describe shows a dataset's columns with their types, labels and lineage, its row
count, when it last completed, how its sources have changed since, and how the
next run will refresh it.

With --feeds it looks the other way, and lists every column that is computed
from a source's column.`,
		Example: `  quern describe shop.order_lines
  quern describe shop.order_lines --format json
  quern describe --feeds raw.order_items.discount`,
		Args: func(cmd *cobra.Command, args []string) error {
			if feeds != "" {
				return arguments(0)(cmd, args)
			}
			return arguments(0, "SPACE.DATASET")(cmd, args)
		},
		ValidArgsFunction: byPosition(a.completer(datasetNames)),
	}
	cmd.Flags().StringVar(&feeds, "feeds", "", "list the columns that are computed from `SOURCE.COLUMN`")
	format := formatFlag(cmd)
	a.tokenFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if feeds != "" {
			return a.printFeeds(cmd.Context(), feeds, *format)
		}
		report, err := a.describe(cmd.Context(), args[0])
		switch {
		case err != nil:
			return err
		case *format == formatJSON:
			return printJSON(a.out, report)
		case *format == formatCSV:
			return a.printCSV(report.columnRows())
		}
		a.printDescription(report)
		return nil
	}
	return cmd
}

// description is what describe --format json prints.
type description struct {
	Dataset       string                       `json:"dataset"`
	Label         spec.Label                   `json:"label,omitempty"`
	Description   string                       `json:"description,omitempty"`
	Table         string                       `json:"table"`
	Option        spec.Option                  `json:"option"`
	Rows          *int64                       `json:"rows"`
	LastCompleted time.Time                    `json:"last_completed,omitzero"`
	Reads         []string                     `json:"reads"`
	Lineage       string                       `json:"lineage"`
	LineageReason string                       `json:"lineage_reason,omitempty"`
	Columns       []columnDescription          `json:"columns"`
	Geolocations  map[string]map[string]string `json:"geolocations,omitempty"`
	Changes       []string                     `json:"source_changes"`
	Notes         []string                     `json:"notes,omitempty"`
	plan.Forecast
}

type columnDescription struct {
	Name        string     `json:"name"`
	Type        string     `json:"type"`
	Key         bool       `json:"key"`
	Label       spec.Label `json:"label,omitempty"`
	Description string     `json:"description,omitempty"`
	SecureAs    []string   `json:"secure_as,omitempty"`
	Sources     []string   `json:"sources"`
	Link        string     `json:"link,omitempty"`
}

func (a *app) describe(ctx context.Context, name string) (*description, error) {
	r, dataset, err := a.dataset(name)
	if err != nil {
		return nil, err
	}
	found, err := r.Describe(ctx, dataset)
	if err != nil {
		return nil, err
	}
	report := &description{
		Dataset: dataset.ID(), Label: dataset.Label, Description: dataset.Description,
		Table: found.Table.String(), Option: dataset.Target.Option, Rows: found.Rows, LastCompleted: found.LastCompleted,
		Reads: []string{}, Geolocations: map[string]map[string]string{}, Changes: orEmpty(found.Changes), Notes: found.Notes,
		Lineage: found.Lineage(), LineageReason: found.Opaque, Forecast: found.Forecast,
	}
	for _, upstream := range r.Upstream(dataset) {
		report.Reads = append(report.Reads, upstream.ID())
	}
	for _, c := range found.Columns {
		report.Columns = append(report.Columns, columnDescription{c.Name, c.Type.String(), c.Key, c.Label, c.Description, c.SecureAs, orEmpty(c.Sources), dataset.LinkOf(c.Name)})
	}
	for _, location := range dataset.Geolocations {
		parts := map[string]string{}
		for _, part := range location.Parts {
			parts[part.Name.Value] = part.Value.Value
		}
		report.Geolocations[location.Name.Value] = parts
	}
	return report, nil
}

// pairs spells a map as "key: value, key: value". The empty key, which a plain label has, is left out.
func pairs(values map[string]string) string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		parts = append(parts, strings.TrimPrefix(key+": "+values[key], ": "))
	}
	return strings.Join(parts, ", ")
}

func (d *description) columnRows() types.Result {
	result := types.Result{Columns: columnsNamed("column", "type", "key", "label", "secure_as", "description", "sources")}
	for _, c := range d.Columns {
		result.Rows = append(result.Rows, types.Row{
			textCell(c.Name), textCell(c.Type), types.Value{Text: strconv.FormatBool(c.Key), Valid: c.Key}, textCell(pairs(c.Label)),
			textCell(strings.Join(c.SecureAs, ", ")), textCell(strings.TrimSpace(c.Description)), textCell(strings.Join(c.Sources, ", ")),
		})
	}
	return result
}

func (a *app) printDescription(d *description) {
	a.out.Printf("%s\n", a.out.Paint(terminal.Bold, d.Dataset))
	if d.Description != "" {
		a.out.Printf("%s\n", terminal.Block("", d.Description))
	}
	a.out.Printf("\n")
	fact := func(title string, values ...string) {
		for _, value := range values {
			if value != "" {
				a.out.Printf("%s %s\n", a.out.Paint(terminal.Cyan, terminal.Pad(title+":", 15)), value)
			}
		}
	}
	rows, completed := "not built yet", "never"
	if d.Rows != nil {
		rows = number(*d.Rows)
	}
	if !d.LastCompleted.IsZero() {
		completed = localTime(d.LastCompleted)
	}
	fact("label", pairs(d.Label))
	fact("table", d.Table+" ("+string(d.Option)+")")
	fact("rows", rows)
	fact("last completed", completed)
	fact("next refresh", refreshWords(string(d.Refresh), d.Reason))
	for _, way := range d.Fallbacks {
		fact("or else", refreshWords(string(way.Refresh), way.Reason))
	}
	fact("reads", strings.Join(d.Reads, ", "))
	if d.LineageReason != "" {
		fact("lineage", d.Lineage+": "+d.LineageReason)
	}
	for _, name := range slices.Sorted(maps.Keys(d.Geolocations)) {
		fact("geolocation", name+" ("+pairs(d.Geolocations[name])+")")
	}
	for _, column := range d.Columns {
		if column.Link != "" {
			fact("link", column.Name+": "+column.Link)
		}
	}
	fact("source changed", d.Changes...)
	fact("note", d.Notes...)
	a.out.Printf("\n")
	a.printFilledColumns(d.columnRows())
}

// printFilledColumns prints a report as a table, without the columns that are empty throughout.
func (a *app) printFilledColumns(result types.Result) {
	var shown []int
	var headings []terminal.Column
	for i, column := range result.Columns {
		if slices.ContainsFunc(result.Rows, func(row types.Row) bool { return row[i].Valid }) {
			shown, headings = append(shown, i), append(headings, terminal.Column{Title: column.Name})
		}
	}
	table := a.out.Table(headings...)
	for _, row := range result.Rows {
		cells := make([]terminal.Cell, len(shown))
		for at, i := range shown {
			if row[i].Valid {
				cells[at].Text = row[i].Text
			}
		}
		table.Add(cells...)
	}
	table.Flush()
}

func (a *app) printFeeds(ctx context.Context, column, format string) error {
	r, err := a.project()
	if err != nil {
		return err
	}
	fed, err := r.Feeds(ctx, column)
	if err != nil {
		return err
	}
	if len(fed) == 0 && format == formatTable {
		a.out.Printf("No column is computed from %s.\n", column)
		return nil
	}
	result := types.Result{Columns: columnsNamed("dataset", "column")}
	if format == formatTable { // the name as lineage and --feeds have it
		result.Columns = columnsNamed("dataset", "column", "full name")
	}
	for _, name := range fed {
		space, rest, _ := strings.Cut(name, ".")
		dataset, column, _ := strings.Cut(rest, ".")
		result.Rows = append(result.Rows, types.Row{textCell(space + "." + dataset), textCell(column), textCell(name)}[:len(result.Columns)])
	}
	_, err = a.printRows(format, result.Columns, result.Stream())
	return err
}
