package web

import (
	"fmt"
	"net/url"
	"strconv"

	"github.com/quern-dev/quern/catalog"
)

type runList struct {
	Runs []runRow `json:"runs"`
	// Next is the path of the next page, or null after the last.
	Next *string `json:"next"`
}

// runRow is a run with the totals of its datasets.
type runRow struct {
	RunSummary
	Space    string `json:"space"`
	Trigger  string `json:"trigger"`
	Error    string `json:"error,omitempty"`
	Datasets int    `json:"dataset_count"`
	Inserted int64  `json:"inserted"`
	Updated  int64  `json:"updated"`
	Deleted  int64  `json:"deleted"`
}

type runFilter struct {
	Space  string         `query:"space" doc:"Keeps the runs of one space."`
	Status catalog.Status `query:"status" enum:"pending,running,succeeded,failed,cancelled" doc:"Keeps the runs with one status."`
	Before int64          `query:"before" minimum:"1" maximum:"1e18" doc:"Keeps the runs with a lower id."`
	Limit  int            `query:"limit" minimum:"1" maximum:"500" default:"50" doc:"The most runs."`
}

func listRuns(c *call, in *runFilter) (runList, error) {
	filter := catalog.Filter{Space: in.Space, Status: in.Status, Before: in.Before, Limit: in.Limit + 1}
	if space := c.version.Project.Space(filter.Space); space != nil {
		filter.Space = space.Name
	}
	runs, err := fromCatalog(c, fmt.Sprintf("%#v", filter), func(history *catalog.Catalog) ([]catalog.Summary, error) {
		return history.Summaries(c.ctx, filter)
	})
	answer := runList{Runs: []runRow{}}
	if len(runs) > in.Limit {
		runs = runs[:in.Limit]
		answer.Next = c.pathWith(url.Values{"before": {fmt.Sprint(runs[in.Limit-1].ID)}})
	}
	for _, run := range runs {
		answer.Runs = append(answer.Runs, runRow{
			RunSummary: summariseRun(run.Run), Space: run.Space, Trigger: run.Trigger, Error: run.Error,
			Datasets: run.DatasetCount, Inserted: run.Inserted, Updated: run.Updated, Deleted: run.Deleted,
		})
	}
	return answer, err
}

type datasetHistory struct {
	Runs []catalog.DatasetRun `json:"runs"`
}

type datasetHistoryInput struct {
	DatasetPath
	Limit int `query:"limit" minimum:"1" maximum:"500" default:"50" doc:"The most runs."`
}

func getDatasetHistory(c *call, in *datasetHistoryInput) (datasetHistory, error) {
	dataset, err := c.dataset(in.DatasetPath)
	if err != nil {
		return datasetHistory{}, err
	}
	history, err := c.catalog()
	if err != nil {
		return datasetHistory{}, err
	}
	runs, err := history.DatasetHistory(c.ctx, dataset.Space.Name, dataset.Name.Value, in.Limit)
	return datasetHistory{orEmpty(runs)}, err
}

type runInput struct {
	ID string `path:"id"`
}

func getRun(c *call, in *runInput) (*catalog.Run, error) {
	history, err := c.catalog()
	if err != nil {
		return nil, err
	}
	id, err := strconv.ParseInt(in.ID, 10, 64)
	if err != nil {
		return nil, catalog.ErrNotFound
	}
	run, err := history.Run(c.ctx, id)
	if err == nil && run.Environment != c.server.environment {
		// A key for one environment is not a key for the others that share its catalog.
		return nil, catalog.ErrNotFound
	}
	return run, err
}
