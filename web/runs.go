package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/runner"
	"github.com/quern-dev/quern/runner/warehouse"
)

// runOptions are the flags of quern run.
type runOptions struct {
	Datasets       []string `json:"datasets,omitempty"`
	Failed         bool     `json:"failed,omitempty"`
	FullRefresh    bool     `json:"full_refresh,omitempty"`
	KeepTransitory bool     `json:"keep_transitory,omitempty"`
	// Since is an RFC 3339 time. From and To are dates.
	Since time.Time `json:"since,omitzero"`
	From  string    `json:"from,omitempty"`
	To    string    `json:"to,omitempty"`
}

func (o runOptions) request(space *spec.Space) (runner.Request, error) {
	request := runner.Request{Failed: o.Failed, FullRefresh: o.FullRefresh, KeepTransitory: o.KeepTransitory, Since: o.Since, Trigger: "api"}
	for _, name := range o.Datasets {
		dataset, err := datasetOf(space, name)
		if err != nil {
			return request, err
		}
		request.Names = append(request.Names, dataset.ID())
	}
	if request.Names == nil {
		request.Names = []string{space.Name}
	}
	for date, text := range map[*time.Time]string{&request.From: o.From, &request.To: o.To} {
		var err error
		if *date, err = time.Parse(time.DateOnly, text); err != nil && text != "" {
			return request, refuse(http.StatusBadRequest, "from and to are dates such as 2024-01-31, and %q is not", text)
		}
	}
	return request, nil
}

func startRun(c *call, options runOptions) (*catalog.Run, error) {
	defer c.refresh()()
	space, err := c.space()
	if err != nil {
		return nil, err
	}
	request, err := options.request(space)
	if err != nil {
		return nil, err
	}
	request.IdempotencyKey = c.request.Header.Get("Idempotency-Key")
	history, err := c.catalog()
	if err != nil {
		return nil, err
	}
	id, ended, err := c.launchOnce(history, space.Name, request)
	if errors.Is(err, warehouse.ErrBusy) {
		return nil, refuse(http.StatusConflict, "%s", c.version.Secrets.Text(err.Error()))
	} else if err != nil {
		return nil, err
	}
	c.writer.Header().Set("Location", fmt.Sprint("/api/v1/runs/", id))
	if !c.flag("wait") {
		c.status = http.StatusAccepted
		return outline(history.Run(c.ctx, id))
	}
	// Waiting has no limit but the space's own timeout. The run goes on if the caller leaves.
	_ = http.NewResponseController(c.writer).SetWriteDeadline(time.Time{})
	return outline(awaitRun(c.request.Context(), history, id, ended))
}

// outline drops a run's statements.
func outline(run *catalog.Run, err error) (*catalog.Run, error) {
	if err == nil {
		run.Statements = nil
		for _, dataset := range run.Datasets {
			dataset.Statements = nil
		}
	}
	return run, err
}

// launchOnce is launch, unless a run has the request's key already. ended is then nil.
func (c *call) launchOnce(history *catalog.Catalog, space string, request runner.Request) (id int64, ended <-chan struct{}, err error) {
	if request.IdempotencyKey == "" {
		return c.server.launch(request)
	}
	turn, _ := c.server.starting.LoadOrStore(space, &sync.Mutex{})
	turn.(*sync.Mutex).Lock()
	defer turn.(*sync.Mutex).Unlock()
	if id, err = history.FindKey(c.ctx, space, c.server.environment, request.IdempotencyKey); !errors.Is(err, catalog.ErrNotFound) {
		return id, nil, err
	}
	if id, ended, err = c.server.launch(request); err != nil {
		// Another server may have been given the same key.
		if first, missing := history.FindKey(c.ctx, space, c.server.environment, request.IdempotencyKey); missing == nil {
			return first, nil, nil
		}
	}
	return id, ended, err
}

// awaitRun returns a run once it has finished. ended is nil for one that this call did not start.
func awaitRun(ctx context.Context, history *catalog.Catalog, id int64, ended <-chan struct{}) (*catalog.Run, error) {
	if ended != nil {
		select {
		case <-ended:
		case <-ctx.Done():
		}
	}
	for ; ; time.Sleep(200 * time.Millisecond) {
		if run, err := history.Run(ctx, id); err != nil || !run.Status.Active() {
			return run, err
		}
	}
}

func cancelRun(c *call) (*catalog.Run, error) {
	run, err := outline(getRun(c))
	if err != nil {
		return nil, err
	}
	history, err := c.catalog()
	if err != nil {
		return nil, err
	}
	c.status = http.StatusAccepted
	return run, history.RequestCancel(c.ctx, run.ID)
}
