-- session 1
SELECT CURRENT_VERSION(), CURRENT_DATABASE(), CURRENT_SCHEMA();

-- session 2
MERGE INTO "PUBLIC"."QUERN_LOCKS" AS held
USING (SELECT column1 AS lock_name FROM (VALUES ('a''\\'), ('b'))) AS wanted ON held.lock_name = wanted.lock_name
WHEN MATCHED AND held.expires_at < CURRENT_TIMESTAMP() THEN
  UPDATE SET holder = 'RANDOM', expires_at = DATEADD(second, 420, CURRENT_TIMESTAMP())
WHEN NOT MATCHED THEN
  INSERT (lock_name, holder, expires_at) VALUES (wanted.lock_name, 'RANDOM', DATEADD(second, 420, CURRENT_TIMESTAMP()));

-- session 2
CREATE TRANSIENT TABLE IF NOT EXISTS "PUBLIC"."QUERN_LOCKS" (
  lock_name VARCHAR COLLATE '' NOT NULL, holder VARCHAR COLLATE '' NOT NULL, expires_at TIMESTAMP_LTZ NOT NULL
) DATA_RETENTION_TIME_IN_DAYS = 0;

-- session 2
MERGE INTO "PUBLIC"."QUERN_LOCKS" AS held
USING (SELECT column1 AS lock_name FROM (VALUES ('a''\\'), ('b'))) AS wanted ON held.lock_name = wanted.lock_name
WHEN MATCHED AND held.expires_at < CURRENT_TIMESTAMP() THEN
  UPDATE SET holder = 'RANDOM', expires_at = DATEADD(second, 420, CURRENT_TIMESTAMP())
WHEN NOT MATCHED THEN
  INSERT (lock_name, holder, expires_at) VALUES (wanted.lock_name, 'RANDOM', DATEADD(second, 420, CURRENT_TIMESTAMP()));

-- session 2
SELECT lock_name FROM "PUBLIC"."QUERN_LOCKS" WHERE holder <> 'RANDOM' AND lock_name IN ('a''\\', 'b') ORDER BY lock_name LIMIT 1;

-- session 1
SELECT COUNT(*) FROM "PUBLIC"."QUERN_LOCKS" WHERE holder = 'RANDOM' AND lock_name IN ('b', 'a''\\') HAVING COUNT(*) = 0;

-- session 1
SHOW TERSE SCHEMAS IN DATABASE "DB";

-- session 1
SHOW COLUMNS IN SCHEMA "DB"."PUBLIC";

-- session 1
SHOW TABLES IN SCHEMA "DB"."PUBLIC";

-- session 1, described only
SELECT price FROM t;

-- session 1
CREATE SCHEMA MART;

-- session 1
USE SCHEMA "DB"."PUBLIC";

-- session 1, described only
SELECT missing;

-- session 1, described only
SELECT 1;

-- session 1
ALTER SESSION SET AUTOCOMMIT = false;

-- session 1
BEGIN;

-- session 1
SELECT CURRENT_TRANSACTION();

-- session 1
PUT 'file:///tmp/quern_RANDOM.csv' @~/quern_tmp_RANDOM/ AUTO_COMPRESS = TRUE SOURCE_COMPRESSION = NONE OVERWRITE = TRUE;

-- session 1
COPY INTO "PUBLIC"."my t" ("A", "B", "C", "D")
FROM (SELECT $1, PARSE_JSON($2), TO_BINARY($3, 'HEX'), $4 FROM @~/quern_tmp_RANDOM/)
FILE_FORMAT = (TYPE = CSV FIELD_OPTIONALLY_ENCLOSED_BY = '"' EMPTY_FIELD_AS_NULL = TRUE NULL_IF = () ESCAPE_UNENCLOSED_FIELD = NONE)
ON_ERROR = ABORT_STATEMENT PURGE = TRUE;

-- session 2
UPDATE "PUBLIC"."QUERN_LOCKS" SET expires_at = DATEADD(second, 420, CURRENT_TIMESTAMP()) WHERE holder = 'RANDOM';

-- session 1
SELECT CURRENT_TRANSACTION();

-- session 1
COMMIT;

-- session 1
BEGIN;

-- session 1
SELECT CURRENT_TRANSACTION();

-- session 1
PUT 'file:///tmp/quern_RANDOM.csv' @~/quern_tmp_RANDOM/ AUTO_COMPRESS = TRUE SOURCE_COMPRESSION = NONE OVERWRITE = TRUE;

-- session 1
COPY INTO "BAD" ("A", "B", "C", "D")
FROM (SELECT $1, PARSE_JSON($2), TO_BINARY($3, 'HEX'), $4 FROM @~/quern_tmp_RANDOM/)
FILE_FORMAT = (TYPE = CSV FIELD_OPTIONALLY_ENCLOSED_BY = '"' EMPTY_FIELD_AS_NULL = TRUE NULL_IF = () ESCAPE_UNENCLOSED_FIELD = NONE)
ON_ERROR = ABORT_STATEMENT PURGE = TRUE;

-- session 1
ROLLBACK;

-- session 1
REMOVE @~/quern_tmp_RANDOM/;

-- session 2
MERGE INTO "PUBLIC"."QUERN_LOCKS" AS held
USING (SELECT column1 AS lock_name FROM (VALUES ('c'), ('d'))) AS wanted ON held.lock_name = wanted.lock_name
WHEN MATCHED AND held.expires_at < CURRENT_TIMESTAMP() THEN
  UPDATE SET holder = 'RANDOM', expires_at = DATEADD(second, 420, CURRENT_TIMESTAMP())
WHEN NOT MATCHED THEN
  INSERT (lock_name, holder, expires_at) VALUES (wanted.lock_name, 'RANDOM', DATEADD(second, 420, CURRENT_TIMESTAMP()));

-- session 2
SELECT lock_name FROM "PUBLIC"."QUERN_LOCKS" WHERE holder <> 'RANDOM' AND lock_name IN ('c', 'd') ORDER BY lock_name LIMIT 1;

-- session 2
DELETE FROM "PUBLIC"."QUERN_LOCKS" WHERE holder = 'RANDOM' AND lock_name IN ('c', 'd');

-- session 2
DELETE FROM "PUBLIC"."QUERN_LOCKS" WHERE holder = 'RANDOM';

