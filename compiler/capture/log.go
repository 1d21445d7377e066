// Package capture plans the triggers by which a database tells Quern of changes: a key log on a source that asks for one,
// and a guard on a table of Quern's own. Each has a token, a scalar subquery. A token is NULL while the triggers cannot
// be trusted, and differs from its earlier value if they may have missed a change since.
package capture

import (
	"cmp"
	"errors"
	"strings"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// The columns that a log has beside the key. Entries that were committed together may share an id.
// LostColumn is true on a marker, which has no key and means that any row may have changed.
const (
	IDColumn   = dialects.LogIDColumn
	LostColumn = dialects.LogLostColumn
)

// MostEntries is about how many entries a log keeps when nobody reads it.
const MostEntries = 1_000_000

const digestLength = 16

// Reader is the dataset that a log is kept for. Each has its own, and deletes the entries that it has read.
type Reader struct {
	// Schema is where the log is.
	Schema               string
	Dataset, Environment string
	// Warehouse tells apart the warehouses that read a source on another connection.
	Warehouse string
}

// Log is one reader's log of the keys that have changed in one source.
type Log struct {
	dialects.KeyLog
	dialect *dialects.Dialect
}

// NewLog returns a reader's log for a source, or the reason why there can be none.
func NewLog(d *dialects.Dialect, source *types.Table, reader Reader) (*Log, error) {
	key := logKey(source)
	switch {
	case d.Triggers.KeyLog == nil:
		return nil, errors.New("its engine has no triggers that can note changes")
	case source.View:
		return nil, errors.New("it is a view")
	case source.Name.Database != "":
		return nil, errors.New("it is in another database")
	case !source.Plain || source.NoRollback:
		return nil, errors.New("it is not an ordinary table, without partitions, children, rules or row security")
	case key == nil:
		return nil, errors.New("it has no primary key, and no unique key of NOT NULL columns")
	}
	from := source.Name
	from.Schema = cmp.Or(from.Schema, d.Server.Schema)
	schema := cmp.Or(reader.Schema, d.Server.Schema)
	digest := dialects.Digest(from.Schema, from.Name, schema, strings.ToLower(reader.Dataset), reader.Environment, reader.Warehouse)
	table := types.TableName{Schema: schema, Name: plan.KeyLogPrefix + digest[:digestLength]}
	return &Log{dialects.KeyLog{Table: table, Source: from, Key: key, Limit: MostEntries}, d}, nil
}

// LogOf returns the name of the log that a trigger fills. It is empty for any other trigger.
func LogOf(trigger string) string {
	length := len(plan.KeyLogPrefix) + digestLength
	if !strings.HasPrefix(trigger, plan.KeyLogPrefix) || len(trigger) < length {
		return ""
	}
	return trigger[:length]
}

// logKey returns a source's key as the columns of a log, where a marker leaves them NULL. It is nil if the log has one of their names itself.
func logKey(source *types.Table) (key []types.Column) {
	for _, column := range source.RowKey() {
		if strings.EqualFold(column.Name, IDColumn) || strings.EqualFold(column.Name, LostColumn) {
			return nil
		}
		key = append(key, types.Column{Name: column.Name, Type: column.Type})
	}
	return key
}

// sql spells the log with a version that covers its key's types and its own statements.
func (l *Log) sql() dialects.KeyLogSQL {
	log, spell := l.KeyLog, l.dialect.Triggers.KeyLog
	parts := append(spell(l.dialect, log).Create, l.dialect.EachColumn(l.Key, "{type}", ", "))
	log.Version = dialects.Digest(parts...)[:16]
	return spell(l.dialect, log)
}

// Columns returns those of the log's table.
func (l *Log) Columns() []types.Column {
	return append([]types.Column{
		{Name: IDColumn, Type: types.Type{Kind: types.Integer}, NotNull: true},
		{Name: LostColumn, Type: types.Type{Kind: types.Boolean}, NotNull: true},
	}, l.Key...)
}

// Plan returns what a run needs to keep the log in place, apart from its record.
func (l *Log) Plan() plan.KeyLog {
	sql := l.sql()
	return plan.KeyLog{
		Installed: token(sql.Installed, "1"), Obstacle: l.Obstacle(), Replicating: sql.Replicating, ReplicationShows: sql.ReplicationShows,
		Install: l.Install(), Remove: l.Remove(), Rights: sql.Rights,
	}
}

// Install makes the log and its triggers, in place of whatever is left of earlier ones.
func (l *Log) Install() []plan.Statement {
	return append(l.Remove(), definitions("note the changed keys of "+l.Source.String(), l.Table, l.sql().Create)...)
}

// Remove drops the triggers, and then the log.
func (l *Log) Remove() []plan.Statement { return RemoveLog(l.dialect, l.Table, l.Source) }

// RemoveLog is Remove for a log whose source may since have been renamed or dropped.
func RemoveLog(d *dialects.Dialect, log, source types.TableName) []plan.Statement {
	sql := d.Triggers.KeyLog(d, dialects.KeyLog{Table: log, Source: source})
	return definitions("remove a key log of "+source.String(), log, sql.Drop)
}

// Token reads only the catalogs. It must be read before the entries.
func (l *Log) Token() string {
	sql := l.sql()
	sound := sql.Installed
	for _, obstacle := range sql.Obstacles {
		sound += "\n  AND NOT (" + obstacle.When + ")"
	}
	return token(sound, sql.State)
}

// Obstacle is a scalar subquery for the reason why the token would be NULL even after Install. It is NULL if there is none.
func (l *Log) Obstacle() string {
	text := "(SELECT CASE"
	for _, obstacle := range l.sql().Obstacles {
		text += "\n  WHEN " + obstacle.When + " THEN " + l.dialect.TextLiteral(obstacle.Reason)
	}
	return text + " END)"
}

// Delete removes the entries whose ids are in a table, without waiting for a writer. Any that it leaves are read again.
// The transaction must not write to the source between taking the entries and deleting them.
func (l *Log) Delete(taken tree.Table) plan.Statement {
	return plan.Statement{Kind: plan.Write, Purpose: "forget the keys that were read", SQL: l.sql().Delete(l.dialect.TableName(taken))}
}

func token(sound, state string) string {
	return "(SELECT CASE WHEN " + sound + "\nTHEN " + state + " END)"
}

func definitions(purpose string, table types.TableName, texts []string) []plan.Statement {
	statements := make([]plan.Statement, len(texts))
	for i, sql := range texts {
		statements[i] = plan.Statement{Kind: plan.Define, Purpose: purpose, SQL: sql, Table: table}
	}
	return statements
}
