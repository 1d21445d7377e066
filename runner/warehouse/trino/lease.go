package trino

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/sethvargo/go-retry"

	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/backoff"
	"github.com/quern-dev/quern/runner/lock"
	"github.com/quern-dev/quern/runner/warehouse"
	"github.com/quern-dev/quern/runner/warehouse/base"
)

// A lock outlives its last renewal by the term.
const (
	leaseTerm = 2 * time.Minute
	heartbeat = 30 * time.Second
)

// Each schema's quern_locks has one row. Iceberg lets only one of two simultaneous updates of a row commit, and any two inserts.
const (
	createLocksSQL = `CREATE TABLE IF NOT EXISTS %s AS SELECT BIGINT '0' AS generation, CAST('[]' AS VARCHAR) AS leases`
	readLocksSQL   = `SELECT generation, leases, CAST(to_unixtime(current_timestamp) AS BIGINT) FROM %s`
	writeLocksSQL  = `UPDATE %s SET generation = generation + 1, leases = %s WHERE generation = %d`
)

// lease is one holder's locks in a schema. It expires in seconds since 1970, by the server's clock. The JSON names are a lasting format.
type lease struct {
	Holder  string   `json:"holder"`
	Expires int64    `json:"expires"`
	Locks   []string `json:"locks"`
}

// lockRow is a schema's row, as it was last read or written.
type lockRow struct {
	generation int64
	leases     []lease
	// skew is how many seconds the server's clock is ahead.
	skew int64
	// first is the generation that the holder found. With made it had to make the table, and with madeSchema its schema too.
	first            int64
	made, madeSchema bool
}

// leaseStore is the lock.LeaseStore of one session. It has a connection of its own, since renewals come at any time.
type leaseStore struct {
	holder string
	dryRun bool
	// open makes a connection with some more session properties. Session is nil until one is needed.
	open    func(ctx context.Context, properties map[string]string) (*base.Session, error)
	session *base.Session
	catalog string
	rows    map[string]*lockRow
}

func ownTable(schema, name string) string {
	return base.TableSQL(types.TableName{Schema: schema, Name: name}, base.Quote)
}

func lockTable(schema string) string { return ownTable(schema, "quern_locks") }

func (l *leaseStore) Claim(ctx context.Context, schema string, names []string) (written bool, err error) {
	if row := l.rows[schema]; row != nil {
		row.leases = nil // they may be out of date, and show a lock as held
	}
	err = l.update(ctx, schema, func(others []lease, held []string) ([]string, error) {
		for _, other := range others {
			if i := slices.IndexFunc(names, func(name string) bool { return slices.Contains(other.Locks, name) }); i >= 0 {
				return nil, lock.Busy(names[i])
			}
		}
		written = true
		return slices.Compact(slices.Sorted(slices.Values(slices.Concat(held, names)))), nil
	})
	return written, err
}

// AwaitVisible returns at once, since every statement sees all that has been committed.
func (l *leaseStore) AwaitVisible(context.Context, string, []string) error { return nil }

func (l *leaseStore) Withdraw(ctx context.Context, schema string, names []string) error {
	return l.update(ctx, schema, func(_ []lease, held []string) ([]string, error) {
		return slices.DeleteFunc(slices.Clone(held), func(name string) bool { return slices.Contains(names, name) }), nil
	})
}

func (l *leaseStore) Renew(ctx context.Context, schema string) (count int64, err error) {
	err = l.update(ctx, schema, func(_ []lease, held []string) ([]string, error) {
		count = int64(len(held))
		return held, nil
	})
	return count, err
}

func (l *leaseStore) Release(ctx context.Context, schema string) error {
	err := l.update(ctx, schema, func([]lease, []string) ([]string, error) { return nil, nil })
	if err == nil {
		l.tidy(ctx, schema, l.rows[schema])
	}
	return err
}

// update gives the holder the locks that change returns for the others' leases and its own locks, for a new term.
// It starts again if someone else has written the row first.
func (l *leaseStore) update(ctx context.Context, schema string, change func(others []lease, held []string) ([]string, error)) error {
	waits := retry.WithMaxRetries(20, retry.WithJitterPercent(50, retry.WithCappedDuration(time.Second, retry.NewExponential(20*time.Millisecond))))
	return backoff.While(ctx, waits, backoff.On(warehouse.ErrDeadlock), func() error {
		row, err := l.read(ctx, schema)
		if err != nil {
			return err
		}
		now, leases := time.Now().Unix()+row.skew, []lease{}
		var held []string
		for _, found := range row.leases {
			if found.Holder == l.holder {
				held = found.Locks
			} else if found.Expires >= now {
				leases = append(leases, found)
			}
		}
		held, err = change(leases, held)
		if err != nil {
			return err
		}
		if len(held) > 0 {
			leases = append(leases, lease{l.holder, now + base.Seconds(leaseTerm) + 2, held}) // both clocks are read to the second
		}
		document, _ := json.Marshal(leases) // it holds only texts and numbers
		row.leases = nil                    // until the outcome is known
		count, err := l.session.Exec(context.WithoutCancel(ctx), fmt.Sprintf(writeLocksSQL, lockTable(schema), base.Literal(string(document)), row.generation))
		if err == nil && count == 0 {
			return warehouse.ErrDeadlock
		} else if err == nil {
			row.generation, row.leases = row.generation+1, leases
		}
		return err
	})
}

// read returns a schema's row. It asks the server unless the last write has succeeded.
func (l *leaseStore) read(ctx context.Context, schema string) (row *lockRow, err error) {
	known := l.rows[schema]
	if known != nil && known.leases != nil {
		return known, nil
	}
	if l.session == nil {
		l.session, err = l.open(ctx, nil)
		if err != nil {
			return nil, err
		}
	}
	row = &lockRow{}
	query := fmt.Sprintf(readLocksSQL, lockTable(schema))
	cells, err := l.session.One(ctx, query, 3)
	if errors.Is(err, warehouse.ErrStatement) {
		failure := l.create(ctx, schema, row, isNamed(err, "SCHEMA_NOT_FOUND"))
		cells, err = l.session.One(ctx, query, 3)
		if err != nil && failure != nil { // otherwise a rival has been quicker
			err = fmt.Errorf("making %s.quern_locks for the run's locks: %w", schema, failure)
		}
	}
	if err != nil {
		return nil, err
	}
	generation, _ := strconv.ParseInt(cells[0], 10, 64)
	now, _ := strconv.ParseInt(cells[2], 10, 64)
	row.first = generation
	if known != nil {
		row = known
	}
	row.generation, row.skew, l.rows[schema] = generation, now-time.Now().Unix(), row
	return row, json.Unmarshal([]byte(cells[1]), &row.leases)
}

func (l *leaseStore) create(ctx context.Context, schema string, row *lockRow, withSchema bool) error {
	var schemaErr error
	if withSchema {
		_, schemaErr = l.session.Exec(ctx, "CREATE SCHEMA "+base.Quote(schema))
		row.madeSchema = schemaErr == nil
	}
	count, err := l.session.Exec(ctx, fmt.Sprintf(createLocksSQL, lockTable(schema)))
	if err != nil {
		return errors.Join(schemaErr, err)
	}
	row.made = count > 0
	return nil
}

// So many writes of a schema's locks go by between two compactions of Quern's own tables there, and between two expiries.
// Each write leaves two more files for every later one to read.
const (
	compactEvery = 8
	expireEvery  = 32
)

var ownTables = []string{"quern_locks", "quern_state", "quern_journal"}

// tidy follows a release. It removes what a dry run has made for its locks, and now and then compacts the tables that every run writes.
// Nothing depends on any of that, so a failure is ignored.
func (l *leaseStore) tidy(ctx context.Context, schema string, row *lockRow) {
	if l.dryRun && row.made && len(row.leases) == 0 {
		_, _ = l.session.Exec(ctx, "DROP TABLE "+lockTable(schema))
		if row.madeSchema {
			_, _ = l.session.Exec(ctx, "DROP SCHEMA "+base.Quote(schema))
		}
	}
	isDue := func(every int64) bool { return !l.dryRun && row.generation/every != row.first/every }
	if isDue(compactEvery) {
		for _, name := range ownTables {
			_, _ = l.session.Exec(ctx, "ALTER TABLE "+ownTable(schema, name)+" EXECUTE optimize")
		}
	}
	if isDue(expireEvery) {
		l.expire(ctx, schema)
	}
}

func (l *leaseStore) expire(ctx context.Context, schema string) {
	// Only a statement that is under way needs an old snapshot of these tables, and a week of them would slow every run.
	session, err := l.open(ctx, map[string]string{l.catalog + ".expire_snapshots_min_retention": "1h"})
	if err != nil {
		return
	}
	defer func() { _ = session.Close() }()
	for _, name := range ownTables {
		alter := "ALTER TABLE " + ownTable(schema, name) + " EXECUTE "
		if _, err := session.Exec(ctx, alter+"expire_snapshots(retention_threshold => '1h')"); err != nil {
			_, _ = l.session.Exec(ctx, alter+"expire_snapshots") // the user may not be allowed to set the property
		}
		_, _ = l.session.Exec(ctx, alter+"remove_orphan_files")
	}
}
