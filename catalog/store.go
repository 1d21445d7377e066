package catalog

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/pressly/goose/v3"

	"github.com/quern-dev/quern/migrations"
)

const (
	versionTable = "quern_catalog_version"
	// lockTimeout bounds SQLite's wait for another writer.
	lockTimeout = 5 * time.Second
	// callTimeout bounds one query or transaction, so that a stuck catalog cannot hold up a run.
	callTimeout = 2 * lockTimeout
	// migrationTimeout bounds the wait for another process's migration.
	migrationTimeout = time.Minute
	maxConnections   = 8
)

// engine is all that differs between the databases that can hold a catalog.
type engine struct {
	dialect goose.Dialect
	// now is the database's clock, in microseconds.
	now string
	// hasTable counts the tables of a given name.
	hasTable string
	// batch is how many rows one INSERT carries.
	batch int
}

// store is a pool of connections to one catalog.
type store struct {
	engine
	db *sqlx.DB
	// file identifies the SQLite file that was opened at path.
	path string
	file os.FileInfo
	// absent marks the empty stand-in for a catalog that does not exist.
	absent bool
}

// gone reports whether the file was deleted or replaced. SQLite would go on writing to it unseen.
func (s *store) gone() bool {
	if s.file == nil {
		return false
	}
	file, err := os.Stat(s.path)
	return os.IsNotExist(err) || err == nil && !os.SameFile(file, s.file)
}

// version returns the schema's version, which is 0 before the first migration.
func (s *store) version(ctx context.Context) (int64, error) {
	var tables, version int64
	if err := s.get(ctx, &tables, s.hasTable, versionTable); err != nil || tables == 0 {
		return 0, err
	}
	if err := s.get(ctx, &version, "SELECT COALESCE(MAX(version_id), 0) FROM "+versionTable); err != nil {
		return 0, err
	}
	if version > migrations.Latest {
		return 0, fmt.Errorf("it was written by a newer release of Quern (schema %d, where this release knows %d); upgrade Quern, or set catalog to another place",
			version, migrations.Latest)
	}
	return version, nil
}

// ready returns a store with the current schema, or closes s. migrate must exclude other processes.
func (s *store) ready(ctx context.Context, create bool, migrate func(context.Context) error) (*store, error) {
	version, err := s.version(ctx)
	if err == nil && version == 0 && !create {
		_ = s.db.Close() // It was only read.
		return openAbsent(ctx)
	}
	if err == nil && version < migrations.Latest {
		err = migrate(ctx)
	}
	if err != nil {
		_ = s.db.Close() // The first error says more.
		return nil, err
	}
	return s, nil
}

func (s *store) applyMigrations(ctx context.Context) error {
	provider, err := goose.NewProvider(s.dialect, s.db.DB, migrations.Files,
		goose.WithTableName(versionTable), goose.WithDisableGlobalRegistry(true))
	if err == nil {
		_, err = provider.Up(ctx)
	}
	return err
}
