// Package lock keeps two runs from writing the same space or table.
package lock

import (
	"context"
	"strings"

	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/warehouse"
)

// Set gives, for each lock's name, the schema that it is about, as the project writes that.
// Releases must agree on the names to exclude each other.
type Set map[string]string

// AddSpace adds the lock of a space whose tables are in a schema.
func (s Set) AddSpace(name, schema string) {
	s["space "+name+" in "+strings.ToLower(schema)] = schema
}

// AddTable adds the lock of a table.
func (s Set) AddTable(table types.TableName) { s[tableLock(table)] = table.Schema }

// HasTable reports whether the set holds a table's lock.
func (s Set) HasTable(table types.TableName) bool {
	_, found := s[tableLock(table)]
	return found
}

func tableLock(table types.TableName) string { return "table " + strings.ToLower(table.String()) }

// ForDefinitions returns a second lock for each, for the connection that sends a run's DDL.
func (s Set) ForDefinitions() Set {
	second := Set{}
	for name, schema := range s {
		second[name+" (definitions)"] = schema
	}
	return second
}

// Take takes all the locks on a session, or none. The function storedName gives the name under which a schema is stored.
func (s Set) Take(ctx context.Context, session warehouse.Session, storedName func(schema string) (string, error)) error {
	session.PlaceLocks(func(name string) (string, error) { return storedName(s[name]) })
	return session.TryLock(ctx, s.Names())
}
