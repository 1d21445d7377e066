package mysql

import (
	"strconv"
	"strings"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
)

var events = []string{"INSERT", "UPDATE", "DELETE"}

// noteKeys lets the write go on if the log is missing (1049, 1146), and leaves a marker if a key column has gone or
// outgrown the log. It trims once in {step} ids, row by row, so as to leave the entries that others have locked.
const noteKeys = `CREATE TRIGGER {trigger} AFTER {event} ON {source} FOR EACH ROW
v{version}: BEGIN
  DECLARE EXIT HANDLER FOR 1049, 1146 BEGIN END;
  BEGIN
    DECLARE EXIT HANDLER FOR 1054, 1264, 1265, 1292, 1366, 1406 INSERT INTO {log} (quern_lost) VALUES (TRUE);
    {notes}
  END;
  IF LAST_INSERT_ID() % {step} < @@auto_increment_increment AND LAST_INSERT_ID() > {limit} THEN
    BEGIN
      DECLARE oldest_kept BIGINT DEFAULT LAST_INSERT_ID() - {limit};
      DECLARE entry BIGINT;
      DECLARE trimmed BOOLEAN DEFAULT FALSE;
      DECLARE entries CURSOR FOR SELECT l.quern_id FROM {log} AS l WHERE l.quern_id < oldest_kept {unlocked};
      OPEN entries;
      BEGIN
        DECLARE EXIT HANDLER FOR NOT FOUND BEGIN END;
        WHILE IS_FREE_LOCK({log name}) DO
          FETCH entries INTO entry;
          DELETE FROM {log} WHERE quern_id = entry;
          SET trimmed = TRUE;
        END WHILE;
      END;
      CLOSE entries;
      IF trimmed THEN
        INSERT INTO {log} (quern_lost) VALUES (TRUE);
      END IF;
    END;
  END IF;
END`

const (
	noteOld = "INSERT INTO {log} ({keys}) VALUES ({old keys});"
	noteNew = "INSERT INTO {log} ({keys}) VALUES ({new keys});"
)

var notes = map[string]string{
	"INSERT": noteNew,
	"UPDATE": noteOld + "\n    IF NOT ({same key}) THEN\n      " + noteNew + "\n    END IF;",
	"DELETE": noteOld,
}

// unlocked picks the old entries that no other writer is trimming. MySQL ignores SKIP LOCKED in a trigger, so there
// each trim takes one of 61 stripes of ids, in turn.
func (f flavour) unlocked() string {
	if f.mariaDB {
		return "ORDER BY l.quern_id LIMIT {batch} FOR UPDATE SKIP LOCKED"
	}
	return "AND (l.quern_id DIV {step} + 1) % 61 = oldest_kept DIV {step} % 61"
}

// deleteEntries finds the entries first, since only a SELECT can skip locked rows. The limits keep the queries apart.
// The named lock stops writers from trimming, and so from waiting for the run, until its session ends.
const deleteEntries = `DELETE entries
FROM (SELECT GET_LOCK({log name}, 0) AS held LIMIT 1) AS reading
STRAIGHT_JOIN (
  SELECT l.quern_id FROM {table} AS taken STRAIGHT_JOIN {log} AS l FORCE INDEX (PRIMARY) ON l.quern_id = taken.quern_id
  LIMIT 9223372036854775807 FOR UPDATE SKIP LOCKED
) AS unlocked
STRAIGHT_JOIN {log} AS entries FORCE INDEX (PRIMARY) ON entries.quern_id = unlocked.quern_id`

// Each query reads one table of information_schema, by constants, which is all that MariaDB looks up quickly.
const (
	ownTriggers = `FROM information_schema.triggers
    WHERE event_object_schema = {source schema} AND event_object_table = {source name} AND trigger_name IN ({trigger names})`
	sourceTable = `FROM information_schema.tables WHERE table_schema = {source schema} AND table_name = {source name}`
	logTable    = `FROM information_schema.tables WHERE table_schema = {log schema} AND table_name = {log name}`
)

// tableState rests on create_time, which every ALTER TABLE renews. That has whole seconds, so the columns count too.
const tableState = `{server}, (SELECT MAX(create_time) ` + sourceTable + `), (SELECT MAX(create_time) ` + logTable + `),
  (SELECT MD5(GROUP_CONCAT(column_name, ' ', column_type, ' ', COALESCE(collation_name, ''), ' ', COALESCE(generation_expression, '') ORDER BY ordinal_position))
    FROM information_schema.columns WHERE table_schema = {source schema} AND table_name = {source name}),
  (SELECT GROUP_CONCAT(created ORDER BY trigger_name) ` + ownTriggers + `)`

// settled waits for the end of the second in which the source was last altered, so that any later ALTER TABLE has another.
const settled = `(SELECT SLEEP(LEAST(GREATEST(1020000 - COALESCE(TIMESTAMPDIFF(MICROSECOND, MAX(create_time), SYSDATE(6)), 1020000), 0), 1020000) / 1e6)
  ` + sourceTable + `)`

// started is the time of the server's start, which UUID_SHORT holds above its counter. Restoring a physical backup takes a restart.
const started = "UUID_SHORT() >> 24"

// server names the server, and how far it has got with what it replicates, since row events fire no triggers.
func (f flavour) server() string {
	if f.mariaDB {
		return "MD5(CONCAT_WS(':', @@server_id, @@gtid_slave_pos))"
	}
	return "MD5(CONCAT_WS(':', @@server_uuid, GTID_SUBTRACT(@@global.gtid_executed, CONCAT(@@server_uuid, ':1-9223372036854775806'))))"
}

func obstacles(h dialects.Holes) []dialects.Obstacle {
	return []dialects.Obstacle{
		{When: "CAST(@@global.read_only AS CHAR) NOT IN ('0', 'OFF')", Reason: "the server is a read-only replica, where changes fire no triggers"},
		{
			When:   h.Fill("NOT EXISTS (SELECT 1 " + sourceTable + "\n    AND table_type = 'BASE TABLE' AND engine = 'InnoDB' AND create_options NOT LIKE '%partitioned%')"),
			Reason: "it is not an InnoDB table without partitions",
		},
		{
			When: h.Fill(`EXISTS (SELECT 1 FROM information_schema.referential_constraints
    WHERE constraint_schema = {source schema} AND table_name = {source name}
      AND (delete_rule NOT IN ('RESTRICT', 'NO ACTION') OR update_rule NOT IN ('RESTRICT', 'NO ACTION')))`),
			Reason: "it has a foreign key with CASCADE or SET NULL, whose changes fire no triggers",
		},
	}
}

// rowTriggers are a table's three triggers. They share their names with all others in its schema.
type rowTriggers struct {
	names, create, drop []string
	holes               dialects.Holes
}

func (f flavour) rowTriggers(d *dialects.Dialect, h dialects.Holes, schema, prefix string, template func(event string) string) rowTriggers {
	var t rowTriggers
	for _, event := range events {
		name := prefix + "_" + strings.ToLower(event[:1])
		one := h.With("{trigger}", d.QualifiedName(types.TableName{Schema: schema, Name: name}), "{event}", event)
		t.names = append(t.names, name)
		t.create = append(t.create, one.Fill(template(event)))
		t.drop = append(t.drop, one.Fill("DROP TRIGGER IF EXISTS {trigger}"))
	}
	t.holes = h.With("{trigger names}", "'"+strings.Join(t.names, "', '")+"'", "{server}", f.server())
	return t
}

func (f flavour) keyLog(d *dialects.Dialect, log dialects.KeyLog) dialects.KeyLogSQL {
	step := max(log.Limit/256, 7) | 1 // odd, for statements that take ids in pairs
	h := d.KeyLogHoles(log).With("{step}", strconv.Itoa(step), "{batch}", strconv.Itoa(4*step),
		"{old keys}", d.EachColumn(log.Key, "OLD.{column}", ", "), "{new keys}", d.EachColumn(log.Key, "NEW.{column}", ", "),
		"{same key}", d.EachColumn(log.Key, "OLD.{column} <=> NEW.{column} AND CAST(OLD.{column} AS BINARY) <=> CAST(NEW.{column} AS BINARY)", " AND "),
		"{key columns}", d.EachColumn(log.Key, "{column} {type} NULL", ",\n  "))
	triggers := f.rowTriggers(d, h, log.Source.Schema, log.Table.Name, func(event string) string {
		return dialects.Holes{"{notes}", notes[event], "{unlocked}", f.unlocked()}.Fill(noteKeys)
	})
	h = triggers.holes
	replicating, shows := "SHOW REPLICA STATUS", "SELECT 1 FROM DUAL WHERE @@global.gtid_mode = 'ON'" // without GTIDs, no variable shows it
	if f.mariaDB {
		replicating, shows = "", ""
	}
	return dialects.KeyLogSQL{
		Create: append(h.FillAll(`CREATE TABLE {log} (
  quern_id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  quern_lost BOOLEAN NOT NULL DEFAULT FALSE,
  {key columns}
) ENGINE = InnoDB`), triggers.create...),
		Drop:      append(triggers.drop, h.Fill("DROP TABLE IF EXISTS {log}")),
		Installed: h.Fill("3 = (SELECT COUNT(*) " + ownTriggers + " AND action_statement LIKE 'v{version}:%')\n  AND EXISTS (SELECT 1 " + logTable + ")"),
		Obstacles: obstacles(h), Replicating: replicating, ReplicationShows: shows,
		Rights: "TRIGGER on the table, CREATE and DROP in the log's database and, under a binary log, SUPER or log_bin_trust_function_creators",
		State:  h.Fill("CONCAT_WS(':', " + settled + ", " + started + ", " + tableState + ")"),
		Delete: func(table string) string { return h.With("{table}", table).Fill(deleteEntries) },
	}
}

// countEdit spreads the count over rows by connection, so that writers seldom wait for each other.
const countEdit = `CREATE TRIGGER {trigger} AFTER {event} ON {source} FOR EACH ROW
IF NOT CAST(@quern_loading AS BINARY) <=> '{id}' THEN
  BEGIN
    DECLARE EXIT HANDLER FOR 1146 BEGIN END;
    INSERT INTO {log} VALUES ('{id}', CONNECTION_ID() % 4096, 1) ON DUPLICATE KEY UPDATE edits = edits + 1;
  END;
END IF`

// guard is not sound on an empty table, which may have been truncated.
func (f flavour) guard(d *dialects.Dialect, table, edits types.TableName, prefix string) dialects.GuardSQL {
	id := dialects.Digest(d.QualifiedName(table))[:16]
	h := d.TableHoles("source", table).With(d.TableHoles("log", edits)...).With("{id}", id)
	triggers := f.rowTriggers(d, h, table.Schema, prefix+"_"+id, func(string) string { return countEdit })
	h = triggers.holes
	sound := h.Fill("3 = (SELECT COUNT(*) " + ownTriggers + ")\n  AND EXISTS (SELECT 1 FROM {source})")
	for _, obstacle := range obstacles(h) {
		sound += "\n  AND NOT (" + obstacle.When + ")"
	}
	return dialects.GuardSQL{
		Prepare: h.FillAll(`CREATE TABLE IF NOT EXISTS {log} (
  table_id CHAR(16) CHARACTER SET ascii NOT NULL,
  slot SMALLINT NOT NULL,
  edits BIGINT NOT NULL,
  PRIMARY KEY (table_id, slot)
) ENGINE = InnoDB`),
		Install:  append(triggers.drop, triggers.create...),
		Triggers: triggers.names,
		Enter:    h.Fill("SET @quern_loading = '{id}'"),
		Leave:    "SET @quern_loading = NULL",
		Sound:    sound,
		State:    h.Fill("CONCAT_WS(':', " + tableState + ",\n  (SELECT COALESCE(SUM(edits), 0) FROM {log} WHERE table_id = '{id}'))"),
	}
}
