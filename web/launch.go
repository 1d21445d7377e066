package web

import (
	"net/http"
	"sync"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/runner"
)

// launch starts a run that outlives its call, and returns as soon as it has an id or has been refused.
func (s *Server) launch(request runner.Request) (id int64, ended <-chan struct{}, err error) {
	started, done := make(chan struct{}), make(chan struct{})
	var first sync.Once
	request.Observe = func(event runner.Event) {
		if s.logEvent(event); event.Kind == runner.RunStarted {
			first.Do(func() { id = event.Run.ID; close(started) })
		}
	}
	s.runs.Go(func() {
		defer close(done)
		runs, failure := s.execute(request)
		first.Do(func() {
			switch {
			case len(runs) > 0 && runs[0].ID != 0:
				id = runs[0].ID
			case failure != nil:
				err = failure
			default:
				err = refuse(http.StatusUnprocessableEntity, "there is nothing to run")
			}
			close(started)
		})
	})
	<-started
	return id, done, err
}

// execute runs a request on the version in force.
func (s *Server) execute(request runner.Request) (runs []*catalog.Run, err error) {
	defer recoverInto(&err)
	version := s.project.Acquire()
	defer version.Release()
	return version.Run(s.work, request)
}

func (s *Server) logEvent(event runner.Event) {
	switch run := event.Run; event.Kind {
	case runner.RunStarted:
		s.config.Log.Info("run started", "run", run.ID, "space", run.Space, "trigger", run.Trigger)
	case runner.RunFinished:
		if run.Error == "" {
			s.config.Log.Info("run "+string(run.Status), "run", run.ID, "space", run.Space)
		} else {
			s.config.Log.Warn("run "+string(run.Status), "run", run.ID, "space", run.Space, "error", run.Error)
		}
	case runner.Warning:
		s.config.Log.Warn(event.Text, "space", run.Space)
	}
}
