package postgres

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
)

// triggerFunction runs with its owner's rights, so that writers need none. A plan that was made for a large statement
// is kept for the session's later ones, which must not each be compiled.
const triggerFunction = `CREATE FUNCTION {function}() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off
AS {body}`

// createLog numbers entries by their transaction, since drawing from a sequence would change the writer's lastval().
// COALESCE takes each key to its base type, without a length or a domain's constraints, and keeps its collation.
const createLog = `CREATE TABLE {log} AS
SELECT CAST(0 AS BIGINT) AS quern_id, FALSE AS quern_lost, {base keys} FROM {source} WITH NO DATA`

// logFits is the condition that the log exists and can take the key of the table {oid}. Catching the error instead
// would cost each statement a subtransaction, and more than 64 of those slow down every session of the server.
const logFits = `{key count} = (SELECT count(*) FROM pg_attribute AS s
    WHERE s.attrelid = {oid} AND s.attname IN ({key literals}) AND (
      SELECT l.atttypid = s.atttypid OR (SELECT typtype = 'd' FROM pg_type WHERE oid = s.atttypid)
      FROM pg_attribute AS l WHERE l.attrelid = to_regclass({log literal}) AND l.attname = s.attname))`

// noteKeys notes one entry more than the limit at most, so that a larger statement always ends with a marker.
// It counts the log about once in {step} entries, and only if the file is large enough to be over the limit.
const noteKeys = `#variable_conflict use_column
<<quern>> DECLARE noted bigint; excess bigint;
BEGIN -- {version}
  IF NOT {fits} THEN
    RETURN NULL;
  ELSIF TG_OP = 'TRUNCATE' THEN
    INSERT INTO {log} (quern_lost) VALUES (TRUE);
  ELSIF TG_LEVEL = 'ROW' THEN
    IF TG_OP <> 'INSERT' THEN
      INSERT INTO {log} ({keys}) VALUES ({old keys});
    END IF;
    IF TG_OP = 'INSERT' OR TG_OP = 'UPDATE' AND ROW({old keys})::text <> ROW({new keys})::text THEN
      INSERT INTO {log} ({keys}) VALUES ({new keys});
    END IF;
  ELSIF TG_OP = 'INSERT' THEN
    INSERT INTO {log} ({keys}) SELECT {keys} FROM new_rows LIMIT {limit} + 1;
  ELSIF TG_OP = 'DELETE' THEN
    INSERT INTO {log} ({keys}) SELECT {keys} FROM old_rows LIMIT {limit} + 1;
  ELSE
    INSERT INTO {log} ({keys}) SELECT {keys}
    FROM (SELECT {exact keys} FROM old_rows UNION SELECT {exact keys} FROM new_rows) AS changed LIMIT {limit} + 1;
  END IF;
  GET DIAGNOSTICS noted = ROW_COUNT;
  IF random() * {step} < greatest(noted, 1) AND pg_relation_size({log literal}) > {limit} * 32 THEN
    excess := (SELECT count(*) FROM {log}) - {limit};
    IF excess > 0 THEN
      BEGIN
        DELETE FROM {log} WHERE ctid = ANY (ARRAY(SELECT ctid FROM {log} LIMIT quern.excess FOR UPDATE SKIP LOCKED));
      EXCEPTION WHEN serialization_failure THEN NULL;
      END;
      INSERT INTO {log} (quern_lost) VALUES (TRUE);
    END IF;
  END IF;
  RETURN NULL;
END`

// deleteEntries leaves the entries if a writer has trimmed some since the snapshot. Reading them again does no harm.
const deleteEntries = `BEGIN
  DELETE FROM {log} WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM {log} WHERE quern_id IN (SELECT quern_id FROM {table}) FOR UPDATE SKIP LOCKED));
EXCEPTION WHEN serialization_failure THEN NULL;
END`

// tableState changes when the table {oid} is swapped, emptied or rewritten, has a column altered, or joins or leaves
// a parent. Renaming a label of an enum changes rows too. Any change to a trigger or its function rewrites its catalog row.
const tableState = `{cluster}, CAST({oid} AS OID), pg_relation_filenode({oid}),
  (SELECT SUM(hash_array(ARRAY[xmin])) FROM pg_attribute WHERE attrelid = {oid}),
  (SELECT SUM(hash_array(ARRAY[xmin])) FROM pg_enum WHERE EXISTS (SELECT FROM pg_attribute WHERE attrelid = {oid} AND atttypid >= 16384)),
  (SELECT string_agg(CONCAT(t.xmin, '.', p.xmin), '.' ORDER BY t.oid) {triggers})`

const ownTriggers = `FROM pg_trigger AS t JOIN pg_proc AS p ON p.oid = t.tgfoid
    WHERE t.tgrelid = {oid} AND t.tgfoid = to_regprocedure({function literal} || '()')`

// The conditions under which the table {oid} changes without firing its statement triggers.
const (
	isUnlogged = `EXISTS (SELECT FROM pg_class WHERE oid = {oid} AND relpersistence <> 'p')`
	isNotPlain = `(EXISTS (SELECT FROM pg_inherits WHERE inhrelid = {oid}) OR EXISTS (SELECT FROM pg_inherits WHERE inhparent = {oid})
    OR EXISTS (SELECT FROM pg_class WHERE oid = {oid} AND (relkind <> 'r' OR relrowsecurity)))`
)

func oidOf(d *dialects.Dialect, table types.TableName) string {
	return d.TableHoles("table", table).Fill("to_regclass({table literal})")
}

func watchHoles(d *dialects.Dialect, oid string, function types.TableName) dialects.Holes {
	cluster := d.TextLiteral(d.Server.Cluster)
	if d.Server.Cluster == "" {
		cluster = "EXTRACT(EPOCH FROM pg_postmaster_start_time())" // no restore or failover leaves it as it was
	}
	h := d.TableHoles("function", function).With("{oid}", oid, "{cluster}", cluster)
	return h.With("{triggers}", h.Fill(ownTriggers))
}

// keyLog uses statement triggers, which cost least. Logical replication fires only row triggers, so one of those
// takes their place under session_replication_role = replica.
func keyLog(d *dialects.Dialect, log dialects.KeyLog) dialects.KeyLogSQL {
	exact := d.EachColumn(log.Key, "{column}", ", ")
	if slices.ContainsFunc(log.Key, func(c types.Column) bool { return c.Type.Kind != types.Integer && c.Type.Kind != types.UUID }) {
		exact += ", ROW(" + exact + `)::text COLLATE "C" AS quern_id` // equal keys may be spelled differently
	}
	h := d.KeyLogHoles(log).With(watchHoles(d, oidOf(d, log.Source), log.Table)...).With(
		"{name}", log.Table.Name, "{step}", strconv.Itoa(max(log.Limit/32, 1)), "{exact keys}", exact,
		"{base keys}", d.EachColumn(log.Key, "COALESCE({column}, NULL) AS {column}", ", "),
		"{old keys}", d.EachColumn(log.Key, "OLD.{column}", ", "), "{new keys}", d.EachColumn(log.Key, "NEW.{column}", ", "))
	h = h.With("{body}", d.TextLiteral(h.With("{fits}", h.With("{oid}", "TG_RELID").Fill(logFits)).Fill(noteKeys)))
	const execute = " EXECUTE FUNCTION {function}()"
	return dialects.KeyLogSQL{
		Create: h.FillAll(
			createLog,
			"ALTER TABLE {log} ALTER quern_id SET DEFAULT txid_current(), ALTER quern_lost SET DEFAULT FALSE, REPLICA IDENTITY FULL",
			triggerFunction,
			"REVOKE ALL ON FUNCTION {function}() FROM PUBLIC",
			"CREATE TRIGGER {name}_i AFTER INSERT ON {source} REFERENCING NEW TABLE AS new_rows"+execute,
			"CREATE TRIGGER {name}_u AFTER UPDATE ON {source} REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows"+execute,
			"CREATE TRIGGER {name}_d AFTER DELETE ON {source} REFERENCING OLD TABLE AS old_rows"+execute,
			"CREATE TRIGGER {name}_t AFTER TRUNCATE ON {source}"+execute,
			"CREATE TRIGGER {name}_r AFTER INSERT OR UPDATE OR DELETE ON {source} FOR EACH ROW"+execute,
			"ALTER TABLE {source} ENABLE ALWAYS TRIGGER {name}_t, ENABLE REPLICA TRIGGER {name}_r"),
		// The triggers go with their function, whatever their table is called by now.
		Drop: h.FillAll("DROP FUNCTION IF EXISTS {function}() CASCADE", "DROP TABLE IF EXISTS {log}"),
		Installed: h.Fill(`5 = (SELECT count(*) {triggers} AND strpos(p.prosrc, '{version}') > 0
    AND CASE right(t.tgname, 1) WHEN 'r' THEN t.tgenabled IN ('R', 'A') WHEN 't' THEN t.tgenabled = 'A' ELSE t.tgenabled IN ('O', 'A') END)
  AND ` + logFits),
		Rights: "ownership of the table, and CREATE on the log's schema",
		Obstacles: []dialects.Obstacle{
			{When: "pg_is_in_recovery()", Reason: "the server is a standby"},
			{When: h.Fill(isUnlogged), Reason: "it is unlogged, so a crash empties it"},
			{When: h.Fill(isNotPlain), Reason: "it has a parent, partitions, children or row security"},
		},
		State: h.Fill("CONCAT_WS(':', " + tableState + `,
  (SELECT CONCAT(c.xmin, '.', c.relfilenode, '.', n.xmin)
    FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = c.relnamespace WHERE c.oid = to_regclass({log literal})))`),
		Delete: func(table string) string { return "DO " + d.TextLiteral(h.With("{table}", table).Fill(deleteEntries)) },
	}
}

// countEdit only ever adds a row, so writers never wait for each other. Now and then it merges a table's rows into one,
// at the one isolation level where that cannot fail.
const countEdit = `BEGIN
  IF current_setting('quern.loading', TRUE) IS DISTINCT FROM TG_RELID::text AND to_regclass({edits literal}) IS NOT NULL THEN
    INSERT INTO {edits} VALUES (TG_RELID, 1);
    IF random() < 0.002 AND current_setting('transaction_isolation') = 'read committed' THEN
      WITH merged AS (
        DELETE FROM {edits} WHERE ctid = ANY (ARRAY(SELECT ctid FROM {edits} WHERE table_id = TG_RELID FOR UPDATE SKIP LOCKED))
        RETURNING edits)
      INSERT INTO {edits} SELECT TG_RELID, sum(edits) FROM merged;
    END IF;
  END IF;
  RETURN NULL;
END`

// prepareGuards takes it for done if another run makes the same objects at the same moment.
const prepareGuards = `BEGIN
  IF to_regclass({edits literal}) IS NULL THEN
    CREATE TABLE {edits} (table_id OID NOT NULL, edits BIGINT NOT NULL);
    ALTER TABLE {edits} REPLICA IDENTITY FULL;
    GRANT SELECT ON {edits} TO PUBLIC;
  END IF;
  IF to_regprocedure({function literal} || '()') IS NULL THEN
    ` + triggerFunction + `;
  END IF;
EXCEPTION WHEN unique_violation OR duplicate_table OR duplicate_object OR duplicate_function THEN NULL;
END`

// guardIsSound refuses a guard that this very transaction put on an older table: its snapshot may lack a write
// that committed before the trigger was there. The catalog row of ctid is as old as the table.
const guardIsSound = `EXISTS (SELECT {triggers} AND t.tgenabled = 'A'
    AND (age(t.xmin) > 0 OR (SELECT age(xmin) <= 0 FROM pg_attribute WHERE attrelid = {oid} AND attname = 'ctid')))
  AND NOT ` + isUnlogged + `
  AND NOT ` + isNotPlain + `
  AND NOT EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = {oid})`

const guardState = "CONCAT_WS(':', " + tableState + `,
  (SELECT CONCAT(xmin, '.', relfilenode) FROM pg_class WHERE oid = to_regclass({edits literal})),
  (SELECT COALESCE(SUM(edits), 0) FROM {edits} WHERE table_id = {oid}))`

// guards is planned once, which takes far longer than reading a token.
func guards(d *dialects.Dialect, tables []types.TableName, edits types.TableName) (sound, state, source string) {
	rows := make([]string, len(tables))
	for i, table := range tables {
		rows[i] = fmt.Sprintf("(%d, %s)", i, oidOf(d, table))
	}
	h := watchHoles(d, "guarded.id", edits).With(d.TableHoles("edits", edits)...)
	return h.Fill(guardIsSound), h.Fill(guardState), "(VALUES " + strings.Join(rows, ",\n  ") + ") AS guarded (position, id)"
}

func guard(d *dialects.Dialect, table, edits types.TableName, prefix string) dialects.GuardSQL {
	h := watchHoles(d, oidOf(d, table), edits).With(d.TableHoles("edits", edits)...).With("{table}", d.QualifiedName(table), "{name}", prefix)
	return dialects.GuardSQL{
		Prepare: []string{"DO " + d.TextLiteral(h.With("{body}", d.TextLiteral(h.Fill(countEdit))).Fill(prepareGuards))},
		Install: h.FillAll(
			"CREATE OR REPLACE TRIGGER {name} AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON {table} EXECUTE FUNCTION {function}()",
			"ALTER TABLE {table} ENABLE ALWAYS TRIGGER {name}"),
		Triggers: []string{prefix},
		Enter:    h.Fill("SELECT set_config('quern.loading', CAST(CAST({oid} AS OID) AS TEXT), TRUE)"),
		Leave:    "SELECT set_config('quern.loading', '', TRUE)",
		Sound:    h.Fill(guardIsSound),
		State:    h.Fill(guardState),
	}
}
