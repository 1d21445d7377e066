package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/cmd/quern/terminal"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/runner"
)

// maxNameWidth is as far as names are padded to line up what follows them.
const maxNameWidth = 36

// progress shows a run: a permanent line for each dataset and space that ends, above those still running.
type progress struct {
	ctx       context.Context
	out       *terminal.Output
	live      *terminal.Live
	project   *spec.Project
	dryRun    bool
	nameWidth int
	started   time.Time

	mutex sync.Mutex
	tasks []*task
}

// task is a space, or one of its datasets, that has started and not ended.
type task struct {
	space, dataset string
	started        time.Time
	// doing is the purpose of its statement, and reached how far that has got.
	doing, reached string
	// done and total count a space's datasets.
	done, total int
}

func startProgress(ctx context.Context, out *terminal.Output, project *spec.Project, dryRun bool) *progress {
	p := &progress{ctx: ctx, out: out, project: project, dryRun: dryRun, started: time.Now()}
	for _, name := range project.DatasetIDs() {
		p.nameWidth = max(p.nameWidth, min(terminal.Width(name), maxNameWidth))
	}
	p.live = out.Live(p.status)
	return p
}

func (p *progress) close() { p.live.Close() }

func (p *progress) observe(event runner.Event) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	space, dataset := event.Run.Space, event.Dataset.Name
	switch event.Kind {
	case runner.RunWaiting:
		p.live.Printf("%s is waiting for another run to finish\n", cmp.Or(space, "Quern"))
		p.task(space, "").doing = "waiting"
	case runner.RunStarted:
		*p.task(space, "") = task{space: space, started: time.Now(), total: len(event.Run.Datasets)}
	case runner.DatasetStarted:
		p.task(space, dataset)
	case runner.StatementStarted:
		if running := p.find(space, dataset); running != nil {
			running.doing, running.reached = event.Text, ""
		}
	case runner.StatementProgressed:
		if running := p.find(space, dataset); running != nil && event.Progress.Queued {
			running.reached = "  queued"
		} else if running != nil {
			running.reached = fmt.Sprintf("  %d%%, rows read: %s", event.Progress.Percent, number(event.Progress.Rows))
		}
	case runner.DatasetFinished:
		p.tasks = slices.DeleteFunc(p.tasks, func(t *task) bool { return t.space == space && t.dataset == dataset })
		whole := p.task(space, "")
		whole.done, whole.doing = whole.done+1, ""
		p.printDataset(space, &event.Dataset)
	case runner.RunFinished:
		p.tasks = slices.DeleteFunc(p.tasks, func(t *task) bool { return t.space == space || t.space == "" })
		p.printRun(&event.Run)
	case runner.Warning:
		p.live.Printf("%s %s\n", p.out.Paint(terminal.Yellow, "warning:"), terminal.Block("", event.Text))
	}
}

func (p *progress) find(space, dataset string) *task {
	for _, t := range p.tasks {
		if t.space == space && t.dataset == dataset {
			return t
		}
	}
	return nil
}

// task finds a task, or starts it.
func (p *progress) task(space, dataset string) *task {
	t := p.find(space, dataset)
	if t == nil {
		t = &task{space: space, dataset: dataset, started: time.Now()}
		p.tasks = append(p.tasks, t)
	}
	return t
}

func (p *progress) printDataset(space string, dataset *catalog.Dataset) {
	outcome, style := statusWords(dataset.Status), statusStyle(dataset.Status)
	if dataset.Status == catalog.Succeeded {
		outcome, style = "no rows changed", terminal.Plain
		if defined := p.project.Space(space).Dataset(dataset.Name); defined.Target.Option == spec.View {
			outcome = "view defined"
		} else if defined.Transitory {
			outcome = "no rows stored"
		}
		outcome = cmp.Or(changes(dataset), outcome)
		if dataset.Errors+dataset.Rejected > 0 {
			style = terminal.Yellow
		}
		if dataset.Refresh != "" {
			outcome = terminal.Pad(dataset.Refresh, refreshWidth) + "  " + outcome
		}
	}
	p.live.Printf("%s %s  %s  %s\n", p.mark(dataset.Status), terminal.Pad(space+"."+dataset.Name, p.nameWidth),
		p.out.Paint(terminal.Faint, fmt.Sprintf("%6s", elapsed(dataset.StartedAt, dataset.FinishedAt))), p.out.Paint(style, outcome))
	for _, note := range dataset.Notes {
		p.live.Printf("    %s %s\n", p.out.Paint(terminal.Cyan, "note:"), note)
	}
	for _, warning := range dataset.Warnings {
		p.live.Printf("    %s %s\n", p.out.Paint(terminal.Yellow, "warning:"), terminal.Block("    ", warning)[4:])
	}
}

// mark is a sign on a terminal, and elsewhere a word to search a log for.
func (p *progress) mark(status catalog.Status) terminal.Painted {
	sign, word := "-", "skip"
	switch status {
	case catalog.Succeeded, catalog.Unchanged:
		sign, word = "✓", "ok  "
	case catalog.Failed:
		sign, word = "✗", "FAIL"
	case catalog.Cancelled:
		sign, word = "!", "stop"
	case catalog.RolledBack:
		sign, word = "↶", "undo"
	}
	if !p.out.IsTerminal() {
		sign = word
	}
	return p.out.Paint(statusStyle(status), sign)
}

func (p *progress) printRun(run *catalog.Run) {
	tally, warnings := map[catalog.Status]int{}, 0
	for _, dataset := range run.Datasets {
		warnings += len(dataset.Warnings)
		// Its first line said ok, which no longer holds.
		tally[dataset.Status]++
		if dataset.Status == catalog.RolledBack {
			p.printDataset(run.Space, &catalog.Dataset{Name: dataset.Name, Status: dataset.Status})
		}
	}
	var parts []string
	for _, status := range []catalog.Status{catalog.Succeeded, catalog.Unchanged, catalog.Failed, catalog.Cancelled, catalog.RolledBack, catalog.Skipped} {
		if tally[status] > 0 {
			parts = append(parts, number(tally[status])+" "+statusWords(status))
		}
	}
	summary := count(len(run.Datasets), "dataset")
	if tally[catalog.Succeeded] < len(run.Datasets) {
		summary += ": " + strings.Join(parts, ", ")
	}
	if warnings > 0 {
		summary += "; " + count(warnings, "warning")
	}
	title := fmt.Sprintf("Run %d of %s", run.ID, run.Space)
	if p.dryRun {
		title = "Dry run of " + run.Space
	}
	p.live.Printf("%s %s in %s (%s)\n", p.out.Paint(terminal.Bold, title), p.out.Paint(statusStyle(run.Status), statusWords(run.Status)),
		cmp.Or(elapsed(run.StartedAt, run.FinishedAt), duration(0)), summary)
	for _, line := range refreshReasons(run.Datasets) {
		p.live.Printf("    %s\n", p.out.Paint(terminal.Faint, line))
	}
	if neverStarted(run) && p.ctx.Err() == nil {
		p.live.Printf("    %s\n", run.Error)
	}
}

// status returns a line for each task.
func (p *progress) status() (lines [][]terminal.Cell) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.ctx.Err() != nil {
		return [][]terminal.Cell{{{Text: "Cancelling and rolling back; Ctrl-C again exits at once", Style: terminal.Yellow}}}
	}
	line := func(name string, style terminal.Style, started time.Time, doing string) {
		lines = append(lines, []terminal.Cell{
			{Text: terminal.Pad(name, p.nameWidth), Style: style},
			{Text: fmt.Sprintf("  %6s  ", duration(time.Since(started))), Style: terminal.Faint},
			{Text: doing},
		})
	}
	for _, t := range p.tasks {
		switch {
		case t.dataset != "":
			line(t.space+"."+t.dataset, terminal.Plain, t.started, t.doing+t.reached)
		case t.total > 0:
			line(t.space, terminal.Bold, t.started, fmt.Sprintf("%s of %s  %s", number(t.done), count(t.total, "dataset"), t.doing))
		default:
			line(t.space, terminal.Bold, t.started, t.doing)
		}
	}
	if len(lines) == 0 {
		line("preparing", terminal.Plain, p.started, "")
	}
	return lines
}
