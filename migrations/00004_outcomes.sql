-- Each dataset's status in the last finished run that had it. It outlives pruning. An undo loads nothing, and is left out.

-- +goose Up
CREATE TABLE quern_outcomes (
    environment TEXT NOT NULL,
    space       TEXT NOT NULL,
    dataset     TEXT NOT NULL,
    run_id      BIGINT NOT NULL,
    status      TEXT NOT NULL,
    PRIMARY KEY (environment, space, dataset)
);

INSERT INTO quern_outcomes
SELECT environment, space, name, id, status FROM (
    SELECT r.environment, r.space, d.name, r.id, d.status,
        ROW_NUMBER() OVER (PARTITION BY r.environment, r.space, d.name ORDER BY r.id DESC) AS age
    FROM quern_runs r JOIN quern_run_datasets d ON d.run_id = r.id
    WHERE r.finish_cursor <> 0 AND r.started_by <> 'undo') ranked
WHERE age = 1;

CREATE INDEX quern_run_datasets_name ON quern_run_datasets (name, run_id);
