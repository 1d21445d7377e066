package web

import (
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/compiler/spec"
)

type project struct {
	Name        string `json:"name"`
	Environment string `json:"environment"`
	// Environments are all that the project has. DefersTo is the one that this one reads unbuilt datasets from.
	Environments []string  `json:"environments"`
	DefersTo     string    `json:"defers_to,omitempty"`
	Connections  []string  `json:"connections"`
	Dialects     []string  `json:"dialects"`
	Mistakes     []mistake `json:"mistakes"`
}

func getProject(c *call, _ *noInput) (project, error) {
	loaded := c.version.Project
	answer := project{
		Name: filepath.Base(loaded.Dir), Environment: loaded.Environment, Connections: slices.Sorted(maps.Keys(loaded.Connections)),
		Mistakes: mistakesIn(c.server.project.Mistakes().Err(), c.version.Secrets), Environments: orEmpty(loaded.Environments),
	}
	if len(loaded.Deferred) > 0 {
		answer.DefersTo = loaded.Deferred[0].Name
	}
	for _, engine := range c.server.config.Engines {
		for _, server := range engine.Baselines {
			answer.Dialects = append(answer.Dialects, server.Product)
		}
	}
	return answer, nil
}

type tableList struct {
	Tables []string `json:"tables"`
}

type tablesInput struct {
	Connection string `path:"connection"`
	Schema     string `query:"schema" doc:"The default is the connection's own."`
}

func listTables(c *call, in *tablesInput) (tableList, error) {
	answer := tableList{Tables: []string{}}
	err := c.inWarehouse(func() error {
		tables, err := c.version.Tables(c.ctx, in.Connection, in.Schema)
		for _, table := range tables {
			answer.Tables = append(answer.Tables, table.Name.Name)
		}
		return err
	})
	return answer, err
}

// SpaceSummary is a space in a list.
type SpaceSummary struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Connection  string `json:"connection"`
	Schedule    string `json:"schedule"`
	Timezone    string `json:"timezone"`
	// NextRun is absent for a space that no clock starts.
	NextRun      time.Time   `json:"next_run,omitzero"`
	LastRun      *RunSummary `json:"last_run"`
	DatasetNames []string    `json:"dataset_names"`
	// Status sums up each dataset's own latest, and StatusRun is the run that explains it. Both are absent before the first run.
	Status    catalog.Status `json:"status,omitempty" enum:"pending,running,succeeded,failed,cancelled,incomplete"`
	StatusRun int64          `json:"status_run,omitempty"`
}

// TransformSchema implements huma.SchemaTransformer.
func (SpaceSummary) TransformSchema(_ huma.Registry, s *huma.Schema) *huma.Schema {
	return allowNull(s, "last_run")
}

// RunSummary is a run without its datasets.
type RunSummary struct {
	ID         int64          `json:"id"`
	Status     catalog.Status `json:"status"`
	StartedAt  time.Time      `json:"started_at"`
	FinishedAt time.Time      `json:"finished_at,omitzero"`
}

func summariseRun(run *catalog.Run) RunSummary {
	return RunSummary{run.ID, run.Status, run.StartedAt, run.FinishedAt}
}

type spaceList struct {
	Spaces []SpaceSummary `json:"spaces"`
}

func listSpaces(c *call, _ *noInput) (spaceList, error) {
	answer := spaceList{Spaces: []SpaceSummary{}}
	known, err := c.statuses()
	for _, space := range c.version.Project.Spaces {
		answer.Spaces = append(answer.Spaces, c.summarise(space, known))
	}
	return answer, err
}

func (c *call) latestRuns() (map[string]*catalog.Run, error) {
	return fromCatalog(c, "latest", func(history *catalog.Catalog) (map[string]*catalog.Run, error) { return history.LatestBySpace(c.ctx) })
}

func (c *call) summarise(space *spec.Space, known statuses) SpaceSummary {
	summary := SpaceSummary{
		Name: space.Name, Description: space.Description, Connection: space.Connection.Value, Schedule: space.Schedule.Value,
		Timezone: space.Location.String(), NextRun: c.nextRun(space.Name), DatasetNames: make([]string, len(space.Datasets)),
	}
	for i, dataset := range space.Datasets {
		summary.DatasetNames[i] = dataset.Name.Value
	}
	summary.Status, summary.StatusRun = known.ofSpace(space)
	if last := known.lastRuns[space.Name]; last != nil {
		summary.LastRun = new(summariseRun(last))
	}
	return summary
}

func (c *call) nextRun(space string) time.Time {
	return c.version.NextRun(space, c.server.config.Clock.Now())
}

type spaceDetail struct {
	SpaceSummary
	File     string           `json:"file"`
	Datasets []DatasetSummary `json:"datasets"`
}

// DatasetSummary is what is known of a dataset without connecting.
type DatasetSummary struct {
	Name        string `json:"name"`
	Label       string `json:"label,omitempty"`
	Description string `json:"description"`
	Enabled     bool   `json:"enabled"`
	Transitory  bool   `json:"transitory"`
	Option      string `json:"option"`
	// File is the space's own, or one in its folder.
	File string `json:"file"`
	// Status is the dataset's in the last run that had it, which is StatusRun.
	Status    catalog.Status `json:"status,omitempty"`
	StatusRun int64          `json:"status_run,omitempty"`
	Reads     []reference    `json:"reads"`
}

type spaceInput struct {
	SpacePath
	LabelLanguage
}

func getSpace(c *call, in *spaceInput) (spaceDetail, error) {
	space, err := c.space(in.Space)
	if err != nil {
		return spaceDetail{}, err
	}
	known, err := c.statuses()
	answer := spaceDetail{SpaceSummary: c.summarise(space, known), File: space.Path, Datasets: []DatasetSummary{}}
	languages := c.languages(in.LabelLanguage)
	for _, dataset := range space.Datasets {
		answer.Datasets = append(answer.Datasets, c.summariseDataset(dataset, languages, known))
	}
	return answer, err
}

func (c *call) summariseDataset(dataset *spec.Dataset, languages languages, known statuses) DatasetSummary {
	outcome := known.ofDataset(dataset)
	return DatasetSummary{
		Name: dataset.Name.Value, Label: languages.pick(dataset.Label), Description: dataset.Description, Enabled: dataset.Enabled,
		Transitory: dataset.Transitory, Option: string(dataset.Target.Option), File: dataset.Path(), Reads: c.references(dataset),
		Status: outcome.Status, StatusRun: outcome.Run,
	}
}
