package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner"
	"github.com/quern-dev/quern/runner/warehouse"
)

type undoInput struct {
	SpacePath
	Run int64 `query:"run" minimum:"1" maximum:"1e18" doc:"The first run to take back. The default is the last that changed rows."`
}

func getUndo(c *call, in *undoInput) (plan *runner.UndoPlan, err error) {
	space, err := c.space(in.Space)
	if err != nil {
		return nil, err
	}
	err = c.inWarehouse(func() (err error) {
		plan, err = c.version.PlanUndo(c.ctx, space, in.Run)
		return err
	})
	return plan, err
}

// undoOptions name both ends, so that a repeated call takes back no further run, and none that its caller has not seen.
type undoOptions struct {
	From    int64 `json:"from" doc:"The first run to take back."`
	Through int64 `json:"through,omitempty" doc:"If given, the call is 409 unless this is the last run that changed rows."`
}

type startUndoInput struct {
	SpacePath
	Body undoOptions
}

func undoRuns(c *call, in *startUndoInput) (*catalog.Run, error) {
	defer c.refresh()()
	if in.Body.From <= 0 {
		return nil, refuse(http.StatusBadRequest, "from must be the id of the first run to take back")
	}
	plan, err := getUndo(c, &undoInput{in.SpacePath, in.Body.From})
	switch {
	case err != nil:
		return nil, err
	case plan.Refusal != "":
		return nil, refuse(http.StatusConflict, "nothing was undone: %s", c.version.Secrets.Text(plan.Refusal))
	case len(plan.Runs) > 0 && in.Body.Through != 0 && in.Body.Through != plan.Runs[0].ID:
		return nil, refuse(http.StatusConflict, "nothing was undone: the last run that changed rows is now %d", plan.Runs[0].ID)
	}
	// As any run does, it goes on if the caller leaves, and the server waits for it when it stops.
	c.server.runs.Add(1)
	defer c.server.runs.Done()
	defer c.extendReply()
	run, err := c.version.Undo(c.server.work, plan, c.server.logEvent)
	if errors.Is(err, warehouse.ErrBusy) {
		return nil, refuse(http.StatusConflict, "%v", err)
	} else if err != nil {
		return nil, err
	}
	return asStored(*run), nil
}

type changesInput struct {
	DatasetPath
	Run    int64 `query:"run" minimum:"1" maximum:"1e18" doc:"The default is the last run that changed the dataset's rows."`
	Limit  int64 `query:"limit" minimum:"1" maximum:"10000" default:"1000" doc:"The most rows."`
	Offset int64 `query:"offset" minimum:"0" maximum:"1e18" doc:"The rows to pass over."`
	Text   bool  `query:"text" doc:"Gives every value as text, for clients that would round long numbers."`
}

type changesPage struct {
	Run int64 `json:"run"`
	// Rows start with quern_side, which is before or after.
	Rows    []json.RawMessage `json:"rows"`
	Next    *string           `json:"next"`
	Columns []Column          `json:"columns"`
}

func getChanges(c *call, in *changesInput) (page changesPage, err error) {
	dataset, err := c.dataset(in.DatasetPath)
	if err != nil {
		return page, err
	}
	more := false
	err = c.inWarehouse(func() (err error) {
		request := runner.ChangesRequest{Run: in.Run, Limit: in.Limit + 1, Offset: in.Offset}
		page.Run, err = c.version.Changes(c.ctx, dataset, request, func(columns []types.Column, rows types.Stream) (err error) {
			page.Columns = columnsOf(columns)
			if in.Text {
				columns = asText(columns)
			}
			page.Rows, more, err = readPage(columns, rows, in.Limit)
			return err
		})
		return err
	})
	if more {
		page.Next = c.pathWith(url.Values{"run": {fmt.Sprint(page.Run)}, "offset": {fmt.Sprint(in.Offset + int64(len(page.Rows)))}})
	}
	return page, err
}
