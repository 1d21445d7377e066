package dialects

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// The columns that a key log has beside its source's key.
const (
	LogIDColumn   = "quern_id"
	LogLostColumn = "quern_lost"
)

// KeyLog is a table in which triggers note the keys of another table's changed rows. The triggers are named after it.
type KeyLog struct {
	Table, Source types.TableName
	Key           []types.Column
	// Limit is about how many entries the triggers keep.
	Limit int
	// Version goes into the triggers' text, so that triggers made for another key or by another release can be told apart.
	Version string
}

// KeyLogSQL is how an engine keeps a key log. Its conditions and State read only the catalogs.
type KeyLogSQL struct {
	// Create makes the log and its triggers. Drop removes whatever exists of them, and needs no Key.
	Create, Drop []string
	// Installed is the condition that all of them are in place and enabled.
	Installed string
	Obstacles []Obstacle
	// Replicating gives a row on a replica that Obstacles cannot tell from a primary. It may need further rights.
	Replicating string
	// ReplicationShows gives a row if State changes with whatever the server replicates, so that a user can do without those rights.
	ReplicationShows string
	// Rights says, for a message, what Create needs.
	Rights string
	// State is a text that changes whenever a row may have changed without an entry.
	State string
	// Delete removes the entries whose ids are in a table, apart from any that a writer is trimming.
	Delete func(table string) string
}

// Obstacle is a condition under which a table can change without firing its triggers.
type Obstacle struct{ When, Reason string }

// GuardSQL is how an engine counts the writes to a table that are not Quern's own.
type GuardSQL struct {
	// Prepare makes what the guards of a schema share, unless it exists. Install makes or replaces the Triggers.
	Prepare, Install, Triggers []string
	// Enter and Leave go around Quern's own writes.
	Enter, Leave string
	// Sound is the condition that every other write is counted.
	Sound string
	// State is a text that changes with the count, and with DDL.
	State string
}

// Triggers is how an engine watches a table for changes. Each function is nil where it cannot.
type Triggers struct {
	KeyLog func(d *Dialect, log KeyLog) KeyLogSQL
	// Guard counts in the table edits. The names of its triggers begin with prefix.
	Guard func(d *Dialect, table, edits types.TableName, prefix string) GuardSQL
	// Guards gives Sound and State for each row of a source, whose column position numbers some tables from 0.
	// It is set where that is much quicker than a query for each.
	Guards func(d *Dialect, tables []types.TableName, edits types.TableName) (sound, state, source string)
	// GuardsEveryRow is true where a guard fires for each row, and so slows Quern's own loads.
	GuardsEveryRow bool
	// MissTruncate is true where TRUNCATE fires no trigger, and need not change a token.
	MissTruncate bool
	// MissBulkCopies is true where a bulk copy fires no trigger and leaves no trace. A key log proves nothing there, so no source gets one.
	MissBulkCopies bool
}

// Holes fills templates. It lists each hole and then its text, which is never searched for holes itself.
type Holes []string

// Fill fills one template.
func (h Holes) Fill(template string) string { return fillNamed(template, h...) }

// FillAll fills several.
func (h Holes) FillAll(templates ...string) []string {
	filled := make([]string, len(templates))
	for i, template := range templates {
		filled[i] = h.Fill(template)
	}
	return filled
}

// With returns the holes and some more, which replace any of the same name.
func (h Holes) With(holesAndTexts ...string) Holes {
	return append(h[:len(h):len(h)], holesAndTexts...)
}

// QualifiedName spells a name with its schema, as a trigger needs: it runs in sessions whose own schema is another.
func (d *Dialect) QualifiedName(name types.TableName) string {
	name.Schema = cmp.Or(name.Schema, d.Server.Schema)
	if name.Schema == "" {
		return d.TableName(tree.Table{Name: name})
	}
	return d.fullName(name)
}

// TableHoles returns {ROLE} for a table's qualified name, and {ROLE literal}, {ROLE schema} and {ROLE name} as text.
func (d *Dialect) TableHoles(role string, table types.TableName) Holes {
	name := d.QualifiedName(table)
	return Holes{
		"{" + role + "}", name, "{" + role + " literal}", d.TextLiteral(name),
		"{" + role + " schema}", d.TextLiteral(cmp.Or(table.Schema, d.Server.Schema)), "{" + role + " name}", d.TextLiteral(table.Name),
	}
}

// KeyLogHoles returns the TableHoles of log and source, {keys}, {key literals}, {key count}, {limit} and {version}.
func (d *Dialect) KeyLogHoles(log KeyLog) Holes {
	return d.TableHoles("log", log.Table).With(d.TableHoles("source", log.Source)...).With(
		"{keys}", d.EachColumn(log.Key, "{column}", ", "), "{key literals}", d.EachColumn(log.Key, "{literal}", ", "),
		"{key count}", strconv.Itoa(len(log.Key)), "{limit}", strconv.Itoa(log.Limit), "{version}", log.Version)
}

// EachColumn fills a template for each column, and joins the results. The template has {column}, the name as
// a {literal}, and the {type} and collation that were read from the database.
func (d *Dialect) EachColumn(columns []types.Column, template, separator string) string {
	texts := make([]string, len(columns))
	for i, column := range columns {
		native := column.Type.Native
		if column.Type.Collation != "" {
			native += " COLLATE " + d.Quote(column.Type.Collation)
		}
		texts[i] = fillNamed(template, "{column}", d.Quote(column.Name), "{literal}", d.TextLiteral(column.Name), "{type}", native)
	}
	return strings.Join(texts, separator)
}
