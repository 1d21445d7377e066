// Package migrations holds the catalog's schema as goose migrations.
// Each is written once, in SQL that both SQLite and PostgreSQL accept.
package migrations

import "embed"

// Files holds the migrations. A released one is never edited.
//
//go:embed *.sql
var Files embed.FS

// Latest is the version of the newest migration.
const Latest = 4
