package web

import (
	"fmt"
	"net/http"
	"time"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/runner"
)

// launchedRun is a run that this server has started. Its caller is answered from here and not from the catalog,
// which may fail at any time: an error would make the caller repeat a run that goes on.
type launchedRun struct {
	atStart *catalog.Run
	// atEnd may be read once ended is closed. Of several spaces' runs, it is the first that did not succeed, or else the last.
	atEnd *catalog.Run
	ended chan struct{}
}

// launch starts a run that outlives its call, and returns as soon as the run is recorded. An error means that nothing ran.
func (s *Server) launch(request runner.Request) (*launchedRun, error) {
	run := &launchedRun{ended: make(chan struct{})}
	started := make(chan error, 1)
	request.Observe = func(event runner.Event) {
		s.logEvent(event)
		switch {
		case event.Kind == runner.RunStarted && run.atStart == nil:
			run.atStart = asStored(event.Run)
			started <- nil
		case event.Kind == runner.RunFinished && (run.atEnd == nil || run.atEnd.Status == catalog.Succeeded):
			run.atEnd = asStored(event.Run)
		}
	}
	s.runs.Go(func() {
		defer close(run.ended)
		_, err := s.execute(request)
		switch {
		case run.atStart == nil && err == nil:
			started <- nothingToRun()
		case run.atStart == nil:
			started <- err
		case run.atEnd == nil: // It crashed.
			run.atEnd = new(*run.atStart)
			run.atEnd.Status, run.atEnd.Error = catalog.Failed, fmt.Sprint(err)
		}
	})
	return run, <-started
}

func nothingToRun() error { return refuse(http.StatusUnprocessableEntity, "there is nothing to run") }

// asStored gives a run its times as the catalog does: in UTC, to the microsecond.
func asStored(run catalog.Run) *catalog.Run {
	times := []*time.Time{&run.StartedAt, &run.FinishedAt}
	for _, dataset := range run.Datasets {
		times = append(times, &dataset.StartedAt, &dataset.FinishedAt)
	}
	for _, at := range times {
		*at = at.UTC().Truncate(time.Microsecond)
	}
	run.Datasets = orEmpty(run.Datasets)
	return &run
}

// execute runs a request on the version in force. Callers and upstream schedules learn of a run from the catalog, so none starts unrecorded.
func (s *Server) execute(request runner.Request) (runs []*catalog.Run, err error) {
	defer recoverInto(&err)
	version := s.project.Acquire()
	defer version.Release()
	request.MustRecord = true
	return version.Run(s.work, request)
}

func (s *Server) logEvent(event runner.Event) {
	run := event.Run
	switch event.Kind {
	case runner.RunStarted:
		s.config.Log.Info("run started", "run", run.ID, "space", run.Space, "trigger", run.Trigger)
	case runner.RunFinished:
		if run.Error == "" {
			s.config.Log.Info("run "+string(run.Status), "run", run.ID, "space", run.Space)
		} else {
			s.config.Log.Warn("run "+string(run.Status), "run", run.ID, "space", run.Space, "error", run.Error)
		}
	case runner.DatasetFinished:
		for _, warning := range event.Dataset.Warnings {
			s.config.Log.Warn(warning, "run", run.ID, "space", run.Space, "dataset", event.Dataset.Name)
		}
	case runner.Warning:
		s.config.Log.Warn(event.Text, "space", run.Space)
	}
}
