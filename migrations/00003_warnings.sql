-- The failures of checks that only warn, as a JSON list. It is empty for earlier runs.

-- +goose Up
ALTER TABLE quern_run_datasets ADD COLUMN warnings TEXT NOT NULL DEFAULT '';
