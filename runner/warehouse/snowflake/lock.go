package snowflake

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/lock"
	"github.com/quern-dev/quern/runner/warehouse"
	"github.com/quern-dev/quern/runner/warehouse/base"
)

// The arguments are the table, the holder, the term in seconds, and the locks' names as a list and as rows.
const (
	createLocksSQL = `CREATE TRANSIENT TABLE IF NOT EXISTS %[1]s (
  lock_name VARCHAR COLLATE '' NOT NULL, holder VARCHAR COLLATE '' NOT NULL, expires_at TIMESTAMP_LTZ NOT NULL
) DATA_RETENTION_TIME_IN_DAYS = 0`

	// Two MERGEs on a table take turns, so one rival finds the other's rows.
	claimSQL = `MERGE INTO %[1]s AS held
USING (SELECT column1 AS lock_name FROM (VALUES %[5]s)) AS wanted ON held.lock_name = wanted.lock_name
WHEN MATCHED AND held.expires_at < CURRENT_TIMESTAMP() THEN
  UPDATE SET holder = %[2]s, expires_at = DATEADD(second, %[3]d, CURRENT_TIMESTAMP())
WHEN NOT MATCHED THEN
  INSERT (lock_name, holder, expires_at) VALUES (wanted.lock_name, %[2]s, DATEADD(second, %[3]d, CURRENT_TIMESTAMP()))`

	// Should both have inserted a name all the same, at least the later one sees it here.
	rivalsSQL = `SELECT lock_name FROM %[1]s WHERE holder <> %[2]s AND lock_name IN (%[4]s) ORDER BY lock_name LIMIT 1`

	lackingSQL  = `SELECT COUNT(*) FROM %[1]s WHERE holder = %[2]s AND lock_name IN (%[4]s) HAVING COUNT(*) = 0`
	withdrawSQL = `DELETE FROM %[1]s WHERE holder = %[2]s AND lock_name IN (%[4]s)`
	renewSQL    = `UPDATE %[1]s SET expires_at = DATEADD(second, %[3]d, CURRENT_TIMESTAMP()) WHERE holder = %[2]s`
	releaseSQL  = `DELETE FROM %[1]s WHERE holder = %[2]s`
)

// lockTable is one schema's QUERN_LOCKS, as one holder uses it.
type lockTable struct{ schema, holder string }

const lockTableName = "QUERN_LOCKS"

func (t lockTable) name() string {
	return base.TableSQL(types.TableName{Schema: t.schema, Name: lockTableName}, base.Quote)
}

func (t lockTable) sql(format string, names []string) string {
	rows := base.List(names, func(name string) string { return "(" + base.EscapedLiteral(name) + ")" })
	return fmt.Sprintf(format, t.name(), base.Literal(t.holder), base.Seconds(leaseTerm), base.List(names, base.EscapedLiteral), rows)
}

// claim fails with ErrStatement if there is no such table. After any other failure, some of the names may be held.
func (t lockTable) claim(ctx context.Context, s *session, names []string) error {
	claimed, err := s.Exec(ctx, t.sql(claimSQL, names))
	if err != nil {
		return err
	}
	rivals, err := s.Texts(ctx, t.sql(rivalsSQL, names))
	switch {
	case len(rivals) > 0:
		return lock.Busy(rivals[0])
	case err == nil && claimed < int64(len(names)): // its holder has let go since
		return lock.Busy("one of " + base.List(names, base.EscapedLiteral))
	}
	return err
}

// create makes the table, and reports whether it had to make the schema first.
func (t lockTable) create(ctx context.Context, s *session) (madeSchema bool, err error) {
	_, err = s.Exec(ctx, t.sql(createLocksSQL, nil))
	if !errors.Is(err, warehouse.ErrStatement) {
		return false, err
	}
	_, schemaErr := s.Exec(ctx, "CREATE SCHEMA "+base.Quote(t.schema)) // a rival may have been quicker
	_, err = s.Exec(ctx, t.sql(createLocksSQL, nil))
	if err != nil {
		err = errors.Join(err, schemaErr)
	}
	return schemaErr == nil, err
}

// dropSchema drops the schema, unless it holds another table or a lease.
func (t lockTable) dropSchema(ctx context.Context, s *session) error {
	const contentsSQL = `SELECT table_name FROM information_schema.tables WHERE table_schema = %s AND table_name <> '%s'
UNION ALL SELECT holder FROM %s`
	contents, err := s.Texts(ctx, fmt.Sprintf(contentsSQL, base.EscapedLiteral(t.schema), lockTableName, t.name()))
	if err == nil && len(contents) == 0 {
		_, err = s.Exec(ctx, "DROP SCHEMA "+base.Quote(t.schema))
	}
	return err
}

// LockStatements returns what a run sends for some locks, if their tables exist. The set has each schema's exact name.
func LockStatements(locks lock.Set) (sent lock.Statements) {
	for _, schema := range slices.Compact(slices.Sorted(maps.Values(locks))) {
		table := lockTable{schema, "RUN"}
		names := slices.DeleteFunc(locks.Names(), func(name string) bool { return locks[name] != schema })
		sent.Take = append(sent.Take, table.sql(claimSQL, names), table.sql(rivalsSQL, names))
		sent.Free = append(sent.Free, table.sql(releaseSQL, nil))
	}
	return sent
}
