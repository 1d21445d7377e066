package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/runner"
	"github.com/quern-dev/quern/runner/warehouse"
)

type dryRunInput struct {
	SpacePath
	Body *runOptions
}

type dryRunResult struct {
	// Runs has one for each space. They have no id, since nothing records them.
	Runs []*catalog.Run `json:"runs"`
}

// dryRun takes as long as a run would, but ends when its caller leaves.
func dryRun(c *call, in *dryRunInput) (answer dryRunResult, err error) {
	defer c.refresh()()
	space, err := c.space(in.Space)
	if err != nil {
		return answer, err
	}
	request, err := cmp.Or(in.Body, &runOptions{}).request(space)
	if err != nil {
		return answer, err
	}
	request.DryRun = true
	ctx, cancel := context.WithCancel(c.request.Context())
	defer cancel()
	defer context.AfterFunc(c.server.work, cancel)()
	_ = http.NewResponseController(c.writer).SetWriteDeadline(time.Time{}) // It fails only once the client has gone.
	runs, err := c.version.Run(ctx, request)
	switch {
	case errors.Is(err, warehouse.ErrBusy):
		return answer, refuse(http.StatusConflict, "%v", err)
	case err != nil && !errors.Is(err, runner.ErrFailed):
		return answer, err
	case len(runs) == 0:
		return answer, nothingToRun()
	}
	for _, run := range runs {
		answer.Runs = append(answer.Runs, asStored(*run))
	}
	return answer, nil
}
