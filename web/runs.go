package web

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/runner"
	"github.com/quern-dev/quern/runner/warehouse"
)

// runOptions are the flags of quern run.
type runOptions struct {
	// Datasets and Exclude name datasets of the space, or tag:NAME.
	Datasets []string `json:"datasets,omitempty"`
	Exclude  []string `json:"exclude,omitempty"`
	// Upstream adds all that they read, and Downstream all that reads them, in any space.
	Upstream       bool `json:"upstream,omitempty"`
	Downstream     bool `json:"downstream,omitempty"`
	Changed        bool `json:"changed,omitempty"`
	Failed         bool `json:"failed,omitempty"`
	FullRefresh    bool `json:"full_refresh,omitempty"`
	KeepTransitory bool `json:"keep_transitory,omitempty"`
	// Since is an RFC 3339 time. From and To are dates.
	Since time.Time `json:"since,omitzero"`
	From  string    `json:"from,omitempty"`
	To    string    `json:"to,omitempty"`
}

func (o runOptions) request(space *spec.Space) (runner.Request, error) {
	request := runner.Request{Changed: o.Changed, Failed: o.Failed, FullRefresh: o.FullRefresh, KeepTransitory: o.KeepTransitory, Since: o.Since, Trigger: "api"}
	var err error
	request.Names, err = idsIn(space, o.Datasets)
	if err == nil {
		request.Exclude, err = idsIn(space, o.Exclude)
	}
	if err != nil {
		return request, err
	}
	if request.Names == nil {
		request.Names = []string{space.Name}
	}
	for i := range request.Names {
		if o.Upstream {
			request.Names[i] = "+" + request.Names[i]
		}
		if o.Downstream {
			request.Names[i] += "+"
		}
	}
	for date, text := range map[*time.Time]string{&request.From: o.From, &request.To: o.To} {
		*date, err = time.Parse(time.DateOnly, text)
		if err != nil && text != "" {
			return request, refuse(http.StatusBadRequest, "from and to are dates such as 2024-01-31, and %q is not", text)
		}
	}
	return request, nil
}

// idsIn returns the ids of the datasets of a space that some names and tags mean.
func idsIn(space *spec.Space, names []string) (ids []string, err error) {
	for _, name := range names {
		tag, isTag := strings.CutPrefix(name, "tag:")
		if !isTag {
			dataset, err := datasetOf(space, name)
			if err != nil {
				return nil, err
			}
			ids = append(ids, dataset.ID())
			continue
		}
		before := len(ids)
		for _, dataset := range space.Datasets {
			if dataset.Enabled && dataset.HasTag(tag) {
				ids = append(ids, dataset.ID())
			}
		}
		if len(ids) == before {
			return nil, notFound("no dataset of the space "+space.Name+" has the tag", tag, nil)
		}
	}
	return ids, nil
}

type startInput struct {
	SpacePath
	Wait           bool   `query:"wait" doc:"Answers when the run has finished, whatever its outcome."`
	IdempotencyKey string `header:"Idempotency-Key" doc:"A repeated key gives the first run."`
	Body           *runOptions
}

func startRun(c *call, in *startInput) (*catalog.Run, error) {
	defer c.refresh()()
	space, err := c.space(in.Space)
	if err != nil {
		return nil, err
	}
	request, err := cmp.Or(in.Body, &runOptions{}).request(space)
	if err != nil {
		return nil, err
	}
	request.IdempotencyKey = in.IdempotencyKey
	launched, earlierID, err := c.launchOnce(space, request)
	if errors.Is(err, warehouse.ErrBusy) {
		return nil, refuse(http.StatusConflict, "%s", c.version.Secrets.Text(err.Error()))
	} else if err != nil {
		return nil, err
	}
	if in.Wait {
		c.status = http.StatusOK
		// Waiting has no limit but the space's own timeout. The run goes on if the caller leaves.
		_ = http.NewResponseController(c.writer).SetWriteDeadline(time.Time{})
	}
	if launched == nil {
		c.writer.Header().Set("Location", fmt.Sprint("/api/v1/runs/", earlierID))
		return c.earlierRun(earlierID, in.Wait)
	}
	c.writer.Header().Set("Location", fmt.Sprint("/api/v1/runs/", launched.atStart.ID))
	if !in.Wait {
		return launched.atStart, nil
	}
	select {
	case <-launched.ended:
		c.writer.Header().Set("Location", fmt.Sprint("/api/v1/runs/", launched.atEnd.ID))
		return launched.atEnd, nil
	case <-c.request.Context().Done():
		return nil, c.request.Context().Err()
	}
}

// withoutStatements passes on a run, less its statements.
func withoutStatements(run *catalog.Run, err error) (*catalog.Run, error) {
	if err == nil {
		run.Statements = nil
		for _, dataset := range run.Datasets {
			dataset.Statements = nil
		}
	}
	return run, err
}

// launchOnce is launch, unless a run has the request's key already. It then gives only that run's id.
func (c *call) launchOnce(space *spec.Space, request runner.Request) (launched *launchedRun, earlierID int64, err error) {
	if request.IdempotencyKey == "" {
		launched, err = c.server.launch(request)
		return launched, 0, err
	}
	history, err := c.catalog()
	if err != nil {
		return nil, 0, c.keyNotChecked(err)
	}
	reached, _ := c.version.SpacesOf(c.ctx, request.Names) // launch meets the same error
	// The space's own run may not have started yet, when the request reaches those upstream.
	findKey := func() (id int64, err error) {
		for _, other := range append(reached, space) {
			id, err = history.FindKey(c.ctx, other.Name, c.server.environment, request.IdempotencyKey)
			if !errors.Is(err, catalog.ErrNotFound) {
				break
			}
		}
		return id, err
	}
	stored, _ := c.server.starting.LoadOrStore(space.Name, &sync.Mutex{})
	mutex := stored.(*sync.Mutex)
	mutex.Lock()
	defer mutex.Unlock()
	earlierID, err = findKey()
	if !errors.Is(err, catalog.ErrNotFound) {
		return nil, earlierID, c.keyNotChecked(err)
	}
	launched, err = c.server.launch(request)
	if err == nil {
		return launched, 0, nil
	}
	// Another server may have been given the same key.
	if earlierID, missing := findKey(); missing == nil {
		return nil, earlierID, nil
	}
	return nil, 0, err
}

// keyNotChecked explains a failure of the catalog to a caller whose earlier call may have started a run.
func (c *call) keyNotChecked(err error) error {
	if err == nil {
		return nil
	}
	return refuse(http.StatusServiceUnavailable, "this call started nothing, and cannot tell what became of an earlier one: repeat it with the same Idempotency-Key (%s)",
		c.version.Secrets.Text(err.Error()))
}

// earlierRun reads a run that another call has started, if asked once it has finished.
func (c *call) earlierRun(id int64, wait bool) (*catalog.Run, error) {
	history, err := c.catalog()
	for err == nil {
		var run *catalog.Run
		run, err = withoutStatements(history.Run(c.request.Context(), id))
		if err == nil && (!wait || !run.Status.Active()) {
			return run, nil
		}
		time.Sleep(200 * time.Millisecond)
	}
	return nil, c.keyNotChecked(err)
}

func cancelRun(c *call, in *runInput) (*catalog.Run, error) {
	run, err := withoutStatements(getRun(c, in))
	if err != nil {
		return nil, err
	}
	history, err := c.catalog()
	if err != nil {
		return nil, err
	}
	return run, history.RequestCancel(c.ctx, run.ID)
}
