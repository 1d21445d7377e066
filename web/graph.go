package web

import (
	"strings"

	"github.com/quern-dev/quern/runner"
)

type projectGraph struct {
	Datasets []graphNode `json:"datasets"`
}

type graphNode struct {
	DatasetSummary
	Space string `json:"space"`
	// Table is the target as the files name it, without the connection's own schema.
	Table string `json:"table"`
}

func getGraph(c *call, in *LabelLanguage) (projectGraph, error) {
	answer, languages := projectGraph{Datasets: []graphNode{}}, c.languages(*in)
	known, err := c.statuses()
	for _, space := range c.version.Project.Spaces {
		for _, dataset := range space.Datasets {
			table := dataset.Target.Table.Value
			if space.Schema.Value != "" && !strings.Contains(table, ".") {
				table = space.Schema.Value + "." + table
			}
			answer.Datasets = append(answer.Datasets, graphNode{c.summariseDataset(dataset, languages, known), space.Name, table})
		}
	}
	return answer, err
}

type lineageInput struct {
	DatasetPath
	Column string `query:"column" doc:"The column to follow."`
}

func getLineage(c *call, in *lineageInput) (lineage *runner.Lineage, err error) {
	dataset, err := c.dataset(in.DatasetPath)
	if err != nil {
		return nil, err
	}
	err = c.inWarehouse(func() (err error) {
		lineage, err = c.version.Trace(c.ctx, dataset, in.Column)
		return err
	})
	return lineage, err
}
