package web

import (
	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/runner/selection"
)

// incomplete is the status of a space in which nothing has failed, but some dataset's last run did not load it.
const incomplete catalog.Status = "incomplete"

// statuses holds what each space and dataset last did. Calls share it, and must not change it.
type statuses struct {
	lastRuns map[string]*catalog.Run
	outcomes map[[2]string]catalog.Outcome
}

func (c *call) statuses() (statuses, error) {
	return fromCatalog(c, "statuses", func(history *catalog.Catalog) (found statuses, err error) {
		// The runs are read first, so that one which shows as finished has its outcomes.
		found.lastRuns, err = history.LatestBySpace(c.ctx)
		if err != nil {
			return found, err
		}
		outcomes, err := history.Outcomes(c.ctx)
		for _, run := range found.lastRuns {
			for _, dataset := range run.Datasets {
				if run.Status.Active() {
					outcomes = append(outcomes, catalog.Outcome{Space: run.Space, Dataset: dataset.Name, Run: run.ID, Status: dataset.Status})
				}
			}
		}
		found.outcomes = map[[2]string]catalog.Outcome{}
		for _, outcome := range outcomes {
			found.outcomes[[2]string{outcome.Space, outcome.Dataset}] = outcome
		}
		return found, err
	})
}

// ofDataset is zero for a dataset that has been in no run.
func (s statuses) ofDataset(dataset *spec.Dataset) catalog.Outcome {
	return s.outcomes[[2]string{dataset.Space.Name, dataset.Name.Value}]
}

// ofSpace returns a space's status and the run that explains it. A run of some datasets cannot hide the failure of another.
func (s statuses) ofSpace(space *spec.Space) (status catalog.Status, run int64) {
	last := s.lastRuns[space.Name]
	if last == nil {
		return "", 0
	}
	status, run = last.Status, last.ID
	if status.Active() || status == catalog.Failed {
		return status, run
	}
	for _, dataset := range space.Datasets {
		switch outcome := s.ofDataset(dataset); {
		case !dataset.Enabled || outcome.Run == 0 || selection.Completed(outcome.Status):
		case outcome.Status == catalog.Failed:
			return catalog.Failed, outcome.Run
		case status == catalog.Succeeded:
			status, run = incomplete, outcome.Run
		}
	}
	return status, run
}
