package trino

import (
	"context"
	"database/sql"
	"sync/atomic"
	"time"

	client "github.com/trinodb/trino-go-client/trino"

	"github.com/quern-dev/quern/runner/warehouse"
)

const progressPeriod = 500 * time.Millisecond

// watcher passes the statistics of a connection's statement on to whoever sent it.
type watcher struct {
	tell atomic.Pointer[func(warehouse.Progress)]
}

// arguments are those with which a statement makes the driver call the watcher, for it and for all later ones.
func (w *watcher) arguments() []any {
	return []any{sql.Named("X-Trino-Progress-Callback", w), sql.Named("X-Trino-Progress-Callback-Period", progressPeriod)}
}

// follow turns to the next statement.
func (w *watcher) follow(ctx context.Context) { w.tell.Store(new(warehouse.ProgressOf(ctx))) }

// Update implements the driver's ProgressUpdater.
func (w *watcher) Update(info client.QueryProgressInfo) {
	stats, tell := info.QueryStats, w.tell.Load()
	// Every statement is queued for an instant.
	if tell != nil && *tell != nil && stats.ElapsedTimeMillis >= progressPeriod.Milliseconds() {
		(*tell)(warehouse.Progress{Queued: stats.State == "QUEUED", Percent: int(stats.ProgressPercentage), Rows: stats.ProcessedRows})
	}
}
