package catalog

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"time"
)

// ErrFinished means that a run cannot be cancelled because it is over.
var ErrFinished = errors.New("the run has already finished")

// DuplicateError is Start's answer to an idempotency key that the space has seen in that environment.
type DuplicateError struct {
	// RunID is the run that first used the key.
	RunID int64
}

func (e *DuplicateError) Error() string {
	return fmt.Sprintf("run %d already has this idempotency key", e.RunID)
}

// Start stores a pending or running run with its datasets, and sets its ID, and its StartedAt if that is zero.
// The Recorder outlives ctx, so that a cancelled run is recorded too, and must be finished.
func (c *Catalog) Start(ctx context.Context, run *Run) (*Recorder, error) {
	if !run.Status.Active() {
		return nil, wrap(fmt.Errorf("a run starts pending or running, not %q", run.Status))
	}
	if run.StartedAt.IsZero() {
		run.StartedAt = fromMicros(time.Now().UnixMicro())
	}
	var recorder *Recorder
	err := c.use(ctx, func(s *store) error {
		if s.absent {
			return errors.New("it does not exist, and was opened only to be read")
		}
		recorder = newRecorder(s, c.connection.unsaved, run)
		return s.write(ctx, func(t transaction) (err error) {
			recorder.id, err = t.insertRun(run)
			if err != nil {
				return err
			}
			return t.upsert(datasetTable, recorder.takeChanges().datasetRows(recorder.id))
		})
	})
	if err != nil {
		return nil, err
	}
	run.ID = recorder.id
	go recorder.writeUntilFinished()
	return recorder, nil
}

func (t transaction) insertRun(run *Run) (id int64, err error) {
	if err := t.row("UPDATE quern_counters SET last_run = last_run + 1 RETURNING last_run").Scan(&id); err != nil {
		return 0, err
	}
	hash := idempotencyHash(run.Space, run.Environment, run.IdempotencyKey)
	if hash.Valid {
		var first int64
		if err := t.row(selectByKey, hash).Scan(&first); err == nil {
			return 0, &DuplicateError{RunID: first}
		} else if !errors.Is(err, sql.ErrNoRows) {
			return 0, err
		}
	}
	space, environment := storableText(run.Space), storableText(run.Environment)
	err = t.exec(`INSERT INTO quern_runs
		(id, space, environment, status, started_by, idempotency_key, idempotency_hash, commits_each, started_at, heartbeat_at)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, `+t.now+`)`,
		id, space, environment, string(run.Status), storableText(run.Trigger), storableText(run.IdempotencyKey), hash, run.CommitsEach, toMicros(run.StartedAt))
	if err != nil {
		return 0, err
	}
	return id, t.exec(`INSERT INTO quern_spaces (space, environment, last_run) VALUES (?, ?, ?)
		ON CONFLICT (space, environment) DO UPDATE SET last_run = excluded.last_run`, space, environment, id)
}

const selectByKey = "SELECT id FROM quern_runs WHERE idempotency_hash = ?"

func idempotencyHash(space, environment, key string) sql.NullString {
	if key == "" {
		return sql.NullString{}
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%x %x %x", space, environment, key))
	return sql.NullString{String: fmt.Sprintf("%x", sum), Valid: true}
}

// FindKey returns the id of the run that used an idempotency key, or ErrNotFound.
func (c *Catalog) FindKey(ctx context.Context, space, environment, key string) (id int64, err error) {
	err = c.use(ctx, func(s *store) error {
		return orNotFound(s.get(ctx, &id, selectByKey, idempotencyHash(space, environment, key)))
	})
	return id, err
}

func (t transaction) nextCursor() (cursor Cursor, err error) {
	err = t.row("UPDATE quern_counters SET last_cursor = last_cursor + 1 RETURNING last_cursor").Scan(&cursor)
	return cursor, err
}

// closeRun ends an active run, so that nothing in it still looks live, and adds it to the summaries.
func (t transaction) closeRun(id int64, cursor Cursor, status Status, errorText string, at int64) error {
	return t.execAll(
		query("UPDATE quern_runs SET status = ?, error = ?, finished_at = ?, finish_cursor = ? WHERE id = ?",
			string(status), storableText(errorText), at, cursor, id),
		query(`UPDATE quern_run_datasets SET
			status = CASE status WHEN 'pending' THEN 'skipped' ELSE ? END,
			finished_at = CASE status WHEN 'pending' THEN finished_at ELSE ? END
			WHERE run_id = ? AND status IN ('pending', 'running')`, string(status), at, id),
		query("UPDATE quern_run_statements SET running = FALSE, error = 'no result was recorded' WHERE run_id = ? AND running", id),
		countRun(id, 1),
		noteOutcomes(id),
		query(`INSERT INTO quern_completions (space, dataset, environment, run_id, finished_at)
			SELECT r.space, d.name, r.environment, r.id, r.finished_at
			FROM quern_runs r JOIN quern_run_datasets d ON d.run_id = r.id
			WHERE r.id = ? AND d.status IN ('succeeded', 'unchanged')
			ON CONFLICT (space, dataset, environment) DO UPDATE SET run_id = excluded.run_id, finished_at = excluded.finished_at
			WHERE quern_completions.finished_at <= excluded.finished_at`, id))
}

// countRun adds change to the total that the run's stored status belongs to.
func countRun(id int64, change int) boundQuery {
	return query(`INSERT INTO quern_totals (space, environment, status, runs)
		SELECT space, environment, status, CAST(? AS BIGINT) FROM quern_runs WHERE id = ?
		ON CONFLICT (space, environment, status) DO UPDATE SET runs = quern_totals.runs + excluded.runs`, change, id)
}

// RequestCancel asks the process that holds a run to cancel it, which it learns within about a second.
// The error is ErrNotFound or ErrFinished when there is nothing to cancel.
func (c *Catalog) RequestCancel(ctx context.Context, id int64) error {
	return c.use(ctx, func(s *store) error {
		changed, err := s.exec(ctx, "UPDATE quern_runs SET cancel_requested = TRUE WHERE id = ? AND finish_cursor = 0", id)
		if err != nil || changed > 0 {
			return err
		}
		if err := s.get(ctx, &id, "SELECT id FROM quern_runs WHERE id = ?", id); err != nil {
			return orNotFound(err)
		}
		return ErrFinished
	})
}
