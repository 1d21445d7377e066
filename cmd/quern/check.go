package main

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/quern-dev/quern/cmd/quern/terminal"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/runner"
	"github.com/quern-dev/quern/runner/schedule"
)

// shownFirings is how many of a schedule's next times check shows.
const shownFirings = 3

func init() { register(checkCommand) }

func checkCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "check [SPACE[.DATASET]...]",
		GroupID: groupBuild,
		Short:   "Validate the project against the real tables, and change nothing",
		Long: `Check reports every mistake with its file, line and column. When there is none,
it shows when each schedule fires next, the triggers that a run would install,
and the tables, columns and triggers that no dataset needs any more.`,
		Example: `  quern check
  quern check shop --env prod`,
		ValidArgsFunction: a.completer(spaceAndDatasetNames),
		RunE: func(cmd *cobra.Command, names []string) error {
			r, err := a.project()
			if err != nil {
				return err
			}
			report, err := r.Check(cmd.Context(), names...)
			if err != nil {
				return err
			}
			for _, note := range report.Notes {
				a.out.Printf("%s %s: %s\n", a.out.Paint(terminal.Cyan, "note:"), note.Dataset, note.Text)
			}
			for _, folder := range r.Project.UnreadFolders() {
				a.out.Printf("%s %s/ is not read, as there is no space %[2]s.yaml\n", a.out.Paint(terminal.Cyan, "note:"), folder)
			}
			if len(report.Orphans) > 0 {
				a.printOrphans(report.Orphans)
				a.out.Printf("To drop them: %s\n", a.suggest("prune", "--tables", "--yes"))
			}
			if len(report.UnusedColumns) > 0 {
				a.printUnused(report.UnusedColumns)
				a.out.Printf("To drop them: %s\n", a.suggest("prune", "--columns", "--yes"))
			}
			if len(report.UnusedLogs)+len(report.UnusedGuards) > 0 {
				a.printUnusedTriggers(report)
				a.out.Printf("To drop them: %s\n", a.suggest("prune", "--triggers", "--yes"))
			}
			a.printSchedules(r.Project, time.Now())
			a.out.Printf("%s in %s.\n", a.out.Paint(terminal.Green, "No mistakes"), count(report.Datasets, "dataset"))
			return nil
		},
	}
	a.tokenFlag(cmd)
	return cmd
}

func (a *app) printOrphans(orphans []runner.Orphan) {
	a.out.Printf("%s\n", a.out.Paint(terminal.Yellow, "Quern made "+count(len(orphans), "table")+" that no dataset writes any more:"))
	for _, orphan := range orphans {
		a.out.Printf("  %s on %s, from %s\n", orphan.Table, orphan.Connection, orphan.Owner)
	}
}

func (a *app) printUnused(columns []runner.UnusedColumn) {
	a.out.Printf("%s\n", a.out.Paint(terminal.Yellow, "Quern's tables have "+count(len(columns), "column")+" that no dataset writes any more:"))
	for _, column := range columns {
		origin := ""
		if column.Leftover {
			origin = ", left by an earlier release or added by hand"
		}
		a.out.Printf("  %s on %s%s\n", column, column.Connection, origin)
	}
}

func (a *app) printUnusedTriggers(report runner.Report) {
	a.out.Printf("%s\n", a.out.Paint(terminal.Yellow, "Tables have triggers of Quern's that no dataset asks for any more:"))
	for _, log := range report.UnusedLogs {
		a.out.Printf("  %s\n", log)
	}
	for _, guard := range report.UnusedGuards {
		a.out.Printf("  %s\n", guard)
	}
}

func (a *app) printSchedules(project *spec.Project, now time.Time) {
	for _, space := range project.Spaces {
		timetable, err := schedule.Parse(space.Schedule.Value, space.Location)
		if !space.Schedule.IsSet() || err != nil {
			continue
		}
		var times []string
		for at := timetable.Next(now); !at.IsZero() && len(times) < shownFirings; at = timetable.Next(at) {
			times = append(times, strings.Replace(at.Format("Mon 2006-01-02 15:04:05 MST"), ":00 ", " ", 1))
		}
		next := "next " + strings.Join(times, ", ")
		switch {
		case !project.Schedules:
			next = "switched off in this environment"
		case timetable.IsUpstream():
			next = "after each space that it reads"
		case len(times) == 0:
			next = "never again"
		}
		a.out.Printf("%s %s (%s): %s\n", a.out.Paint(terminal.Cyan, "schedule:"), space.Name, timetable, next)
	}
}
