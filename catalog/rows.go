package catalog

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"
)

// detailTable describes a table of a run's details, keyed by run_id and ordinal.
type detailTable struct {
	name string
	// fixed columns are written once, and changing ones each time.
	fixed, changing []string
}

var (
	datasetTable = detailTable{"quern_run_datasets", []string{"name"},
		[]string{"status", "refresh", "reason", "inserted", "updated", "deleted", "rejected", "errors", "error", "notes", "warnings", "samples", "started_at", "finished_at"}}
	statementTable = detailTable{"quern_run_statements", []string{"dataset", "purpose", "sql_text", "started_at"},
		[]string{"duration_ns", "row_count", "error", "running"}}
)

func (d detailTable) columns() string {
	return strings.Join(slices.Concat([]string{"run_id", "ordinal"}, d.fixed, d.changing), ", ")
}

func (d detailTable) upsert(rows int) string {
	row := ", (?, ?" + strings.Repeat(", ?", len(d.fixed)+len(d.changing)) + ")"
	assignments := make([]string, len(d.changing))
	for i, column := range d.changing {
		assignments[i] = column + " = excluded." + column
	}
	return "INSERT INTO " + d.name + " (" + d.columns() + ") VALUES " + strings.Repeat(row, rows)[2:] +
		" ON CONFLICT (run_id, ordinal) DO UPDATE SET " + strings.Join(assignments, ", ")
}

// upsert writes rows in batches. The full batches share one prepared statement.
func (t transaction) upsert(table detailTable, rows [][]any) error {
	full := len(rows) - len(rows)%t.batch
	if full > 0 {
		statement, err := t.tx.PrepareContext(t.ctx, t.tx.Rebind(table.upsert(t.batch)))
		if err != nil {
			return err
		}
		defer func() { _ = statement.Close() }() // The transaction's end frees it anyway.
		for batch := range slices.Chunk(rows[:full], t.batch) {
			// Watching the context costs SQLite a goroutine a call, and the transaction already ends with it.
			if _, err := statement.Exec(slices.Concat(batch...)...); err != nil {
				return err
			}
		}
	}
	if rest := rows[full:]; len(rest) > 0 {
		return t.exec(table.upsert(len(rest)), slices.Concat(rest...)...)
	}
	return nil
}

func datasetValues(run int64, ordinal int, d Dataset) []any {
	return []any{run, ordinal, storableText(d.Name), string(d.Status), d.Refresh, storableText(d.Reason), d.Inserted, d.Updated,
		d.Deleted, d.Rejected, d.Errors, storableText(d.Error), encodeList(d.Notes), encodeList(d.Warnings),
		encodeList(d.Samples), toMicros(d.StartedAt), toMicros(d.FinishedAt)}
}

func scanDataset(rows *sqlx.Rows) (run int64, d *Dataset, err error) {
	var ordinal, started, finished int64
	var notes, warnings, samples string
	d = &Dataset{}
	err = rows.Scan(&run, &ordinal, &d.Name, &d.Status, &d.Refresh, &d.Reason, &d.Inserted, &d.Updated, &d.Deleted, &d.Rejected, &d.Errors,
		&d.Error, &notes, &warnings, &samples, &started, &finished)
	d.StartedAt, d.FinishedAt = fromMicros(started), fromMicros(finished)
	return run, d, errors.Join(err, decodeList(notes, &d.Notes), decodeList(warnings, &d.Warnings), decodeList(samples, &d.Samples))
}

// loggedStatement is a statement with the name of its dataset.
type loggedStatement struct {
	Statement
	dataset string
}

func statementValues(run int64, ordinal int, s loggedStatement) []any {
	return []any{run, ordinal, storableText(s.dataset), storableText(s.Purpose), storableText(s.SQL), toMicros(s.StartedAt),
		int64(s.Duration), s.Rows, storableText(s.Error), s.Running}
}

func scanStatement(rows *sqlx.Rows) (s loggedStatement, err error) {
	var run, ordinal, started int64
	err = rows.Scan(&run, &ordinal, &s.dataset, &s.Purpose, &s.SQL, &started, &s.Duration, &s.Rows, &s.Error, &s.Running)
	s.StartedAt = fromMicros(started)
	return s, err
}

const runColumns = "id, space, environment, status, started_by, idempotency_key, commits_each, error, started_at, finished_at, finish_cursor"

func scanRun(rows *sqlx.Rows) (*Run, error) {
	var started, finished int64
	r := &Run{Datasets: []*Dataset{}}
	err := rows.Scan(&r.ID, &r.Space, &r.Environment, &r.Status, &r.Trigger, &r.IdempotencyKey, &r.CommitsEach,
		&r.Error, &started, &finished, &r.Cursor)
	r.StartedAt, r.FinishedAt = fromMicros(started), fromMicros(finished)
	return r, err
}

// storableText replaces what PostgreSQL cannot hold as text: NUL and invalid UTF-8.
func storableText(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

func encodeList[T string | RecordError](list []T) string {
	if len(list) == 0 {
		return ""
	}
	encoded, _ := json.Marshal(list) // Strings always encode.
	return string(encoded)
}

func decodeList[T string | RecordError](encoded string, list *[]T) error {
	if encoded == "" {
		return nil
	}
	return json.Unmarshal([]byte(encoded), list)
}

func toMicros(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMicro()
}

func fromMicros(micros int64) time.Time {
	if micros == 0 {
		return time.Time{}
	}
	return time.UnixMicro(micros).UTC()
}
