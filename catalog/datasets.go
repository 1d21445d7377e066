package catalog

import (
	"context"
	"fmt"

	"github.com/jmoiron/sqlx"
)

// UndoTrigger is the trigger of the run that records an undo.
const UndoTrigger = "undo"

// Outcome is a dataset's status in the last finished run that had it, undos apart.
type Outcome struct {
	Space, Dataset string
	Run            int64
	Status         Status
}

// Outcomes returns one for each dataset that has been in a run. Pruning does not change them.
func (c *Catalog) Outcomes(ctx context.Context) (outcomes []Outcome, err error) {
	scope := c.scope()
	err = c.use(ctx, func(s *store) error {
		return s.list(ctx, &outcomes, "SELECT space, dataset, run_id AS run, status FROM quern_outcomes WHERE "+scope.text+" ORDER BY run_id", scope.args...)
	})
	return outcomes, err
}

// noteOutcomes makes a finished run's datasets the latest, unless a later run has had them.
func noteOutcomes(id int64) boundQuery {
	return query(`INSERT INTO quern_outcomes (environment, space, dataset, run_id, status)
		SELECT r.environment, r.space, d.name, r.id, d.status
		FROM quern_runs r JOIN quern_run_datasets d ON d.run_id = r.id
		WHERE r.id = ? AND r.started_by <> ?
		ON CONFLICT (environment, space, dataset) DO UPDATE SET run_id = excluded.run_id, status = excluded.status
		WHERE quern_outcomes.run_id <= excluded.run_id`, id, UndoTrigger)
}

// DatasetRun is what one run did to a dataset.
type DatasetRun struct {
	Run int64 `json:"run"`
	Dataset
}

// DatasetHistory returns a dataset's part in its last finished runs, undos apart, newest first and without statements.
func (c *Catalog) DatasetHistory(ctx context.Context, space, dataset string, limit int) (history []DatasetRun, err error) {
	runs := c.scope().and("id = run_id AND space = ? AND finish_cursor <> 0 AND started_by <> ?", storableText(space), UndoTrigger)
	where := query("EXISTS (SELECT 1 FROM quern_runs WHERE "+runs.text+")", runs.args...).and("name = ?", storableText(dataset))
	text := fmt.Sprintf("SELECT %s FROM %s WHERE %s ORDER BY run_id DESC LIMIT %d", datasetTable.columns(), datasetTable.name, where.text, limit)
	err = c.use(ctx, func(s *store) error {
		return s.each(ctx, query(text, where.args...), func(rows *sqlx.Rows) error {
			run, part, err := scanDataset(rows)
			history = append(history, DatasetRun{run, *part})
			return err
		})
	})
	return history, err
}
