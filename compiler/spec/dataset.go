package spec

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/dialects/types"
)

// Dataset is one transformation and its target.
type Dataset struct {
	Space *Space
	// Was is the name that it had before.
	Name, Was Text
	// Shape is a digest of the YAML that decides its columns.
	Shape string
	// Recipe is a digest of all that it says about its rows. It is the same in every environment with the same tokens.
	Recipe      string
	Description string
	Label       Label
	Tags        []Text
	Enabled     bool
	Shared      bool
	Transitory  bool
	// Broken is true when the definition had a mistake. The parts that were read are kept, the others are zero.
	Broken bool

	From        *Source
	Joins       []Join
	DependsOn   []Text
	Where       Text
	NativeWhere Text
	// Fields is nil for every column.
	Fields          []Field
	DiscoverColumns bool
	Distinct        bool
	Steps           []Step
	// OrderBy holds expressions, each with its optional asc or desc.
	OrderBy []Text
	Limit   *int64

	Key       []Text
	Target    Target
	Partition *Partition
	// PartitionValues is set, in place of Partition, for a partition by the values of some columns.
	PartitionValues []Text
	Grants          Grants
	Links           []Link
	Checks          []Check
	Tests           []*Test
	// Rejects names the table for rejected rows, and ErrorsField the column for each row's errors.
	Rejects, ErrorsField Text
	Escalation           *Escalation
	Geolocations         []Geolocation
	RowSecurity          Text
	// Unsecured is true for row_security: none.
	Unsecured bool
	// Export is the file or object that the rows are written to after a commit.
	Export Setting
}

// ID is space.dataset.
func (d *Dataset) ID() string { return d.Space.Name + "." + d.Name.Value }

// HasTag reports whether the dataset has a tag, in any case.
func (d *Dataset) HasTag(tag string) bool {
	return slices.ContainsFunc(d.Tags, func(own Text) bool { return strings.EqualFold(own.Value, tag) })
}

// Path is the file that defines the dataset, relative to the project.
func (d *Dataset) Path() string { return d.Name.Pos.File.Path }

// Sources yields the dataset's from, its joined sources, and the members of their unions.
func (d *Dataset) Sources() iter.Seq[*Source] {
	return func(yield func(*Source) bool) {
		more := d.From.walk(yield)
		for _, join := range d.Joins {
			more = more && join.Source.walk(yield)
		}
	}
}

func (s *Source) walk(yield func(*Source) bool) bool {
	return s == nil || yield(s) && !slices.ContainsFunc(s.Union, func(member *Source) bool { return !member.walk(yield) })
}

// Label maps a language tag to text. A label written as plain text has the empty tag.
type Label map[string]string

// Source is where rows come from. Exactly one field of its first group is set.
type Source struct {
	Pos diag.Pos

	// Name is the bare form: a dataset, else a table.
	Name       Text
	Table      Text
	Dataset    Text
	SQL        Text
	File       *File
	URL        *URL
	Collection *Collection
	Union      []*Source
	Calendar   *Calendar
	Push       []TypedName

	// Connection is set for a table or sql elsewhere.
	Connection Text
	// Types fixes the types of some columns of a file, URL or collection.
	Types []TypedName
	// Alias is the source's own `as`, or its join's.
	Alias Text
	Where Text
	Steps []Step
	Sync  Sync
	// From and AtLeast are set only in the sources that a sync derives to read a part of this one. From leaves out a collection's
	// older documents. AtLeast holds, by lower-case name, the types that the other parts have needed.
	From    time.Time
	AtLeast map[string]types.Type
}

// TypedName is a `name: type` pair.
type TypedName struct {
	Name Text
	Type types.Type
}

// File is a file or a glob, and how to read it.
type File struct {
	Path                                     Setting
	Delimiter, Encoding, Decimal, DateFormat Text
	// Skip is the number of lines above the header, or nil to find it.
	Skip *int
	// Columns is set for a file that has no header.
	Columns []Text
	// Sheet and Range choose the cells of a workbook.
	Sheet, Range Text
}

// URL is a REST source.
type URL struct {
	Address Setting
	Headers map[string]Setting
	Path    Text
	Pages   Pages
}

// Pages says how a REST source pages. The zero value follows the links that the replies give.
type Pages struct {
	// Next and Cursor are paths in a reply. The others name parameters of the URL.
	Next, Cursor, Parameter, Page, Offset string
	// None reads only the first page.
	None bool
}

// Calendar is one row for each day from From to To, both included. Each is a date or an expression.
type Calendar struct {
	From, To Text
}

// SyncMode says how a source's changes are found.
type SyncMode uint8

// The sync modes.
const (
	SyncFull SyncMode = iota
	SyncOff
	SyncTimestamp
	SyncFiles
	SyncTriggers
)

// Sync is a source's sync setting.
type Sync struct {
	Pos       diag.Pos
	Mode      SyncMode
	Timestamp Text
	// Overlap has its default filled in.
	Overlap time.Duration
}

// JoinKind is a join's key in YAML.
type JoinKind string

// The joins.
const (
	Inner  JoinKind = "inner"
	Left   JoinKind = "left"
	Right  JoinKind = "right"
	Full   JoinKind = "full"
	Cross  JoinKind = "cross"
	Semi   JoinKind = "semi"
	Anti   JoinKind = "anti"
	Lookup JoinKind = "lookup"
)

// Join adds a source. On is absent only for Cross.
type Join struct {
	Kind   JoinKind
	Source *Source
	On     Text
	// At is the time at which a Lookup finds a version.
	At Text
}

// Field is one entry of `fields`, in any of its three forms.
type Field struct {
	// Name is all that a column standing alone has: ProductID, d.OrderID, d.* or *.
	Name Text
	// Alone is true for that form.
	Alone bool
	// Expression is set for `name: expression`.
	Expression Text

	Source, Function, Native Text
	// Was is the name that it had before.
	Was      Text
	Criteria *Criteria
	Hidden   bool
	FieldSettings
}

// FieldSettings are what both a long field and the settings step can say of a column.
type FieldSettings struct {
	Type *types.Type
	// TypePos is where Type was written.
	TypePos diag.Pos
	// Default is a value, not an expression.
	Default     Text
	Label       Label
	Description string
	SecureAs    Text
}

// Criteria is either one text to parse or a list of literal values.
type Criteria struct {
	Text Text
	List []Text
}

// Option is how a run loads a target.
type Option string

// The target options.
const (
	Append             Option = "append"
	Delete             Option = "delete"
	Truncate           Option = "truncate"
	AppendNew          Option = "append_new"
	AppendUpdate       Option = "append_update"
	AppendUpdateDelete Option = "append_update_delete"
	History            Option = "history"
	View               Option = "view"
)

// Keyed reports whether the option needs a key.
func (o Option) Keyed() bool {
	return o == AppendNew || o == AppendUpdate || o == AppendUpdateDelete || o == History
}

// Target is a table and how it is loaded. Table and Option have their defaults filled in.
type Target struct {
	// Table may be schema.table.
	Table  Text
	Option Option
	// Explicit is true when both table and option were spelled out.
	Explicit bool
	// Identity and AmendedDate are column names, or empty for no such column.
	Identity, AmendedDate string
	Indexes               [][]Text
	PartitionedBy         []PartitionTerm
	// Unknown is nil for a table with no unknown member.
	Unknown *Unknown
	// Permanent asks for the engine's backups, even of a table that a run could make again.
	Permanent bool
	// Effective and Track belong to History.
	Effective Text
	Track     []Text
	// History holds that option's other settings.
	History HistorySettings
	// SkipStored makes Append leave out the rows that the table holds already.
	SkipStored bool
}

// HistorySettings say how a history differs from the usual one, which is the zero value.
type HistorySettings struct {
	// ValidFrom, ValidTo and IsCurrent are other names for those columns. NoIsCurrent leaves the last out.
	ValidFrom, ValidTo, IsCurrent string
	NoIsCurrent                   bool
	// NoBackdating starts a key's first version as later ones start. KeepsMissing leaves a key current after it has left the source.
	NoBackdating, KeepsMissing bool
}

// Columns returns the names of the history's own columns. The last is empty if there is no such column.
func (h HistorySettings) Columns() (from, to, current string) {
	if !h.NoIsCurrent {
		current = cmp.Or(h.IsCurrent, DefaultIsCurrent)
	}
	return cmp.Or(h.ValidFrom, DefaultValidFrom), cmp.Or(h.ValidTo, DefaultValidTo), current
}

// Partition loads a dataset one processing date at a time.
type Partition struct {
	By, As Text
	// values is what the reader moves to Dataset.PartitionValues.
	values []Text
	// Days is at least 1.
	Days, Offset int
	// Ending is the zero time when the window ends on the processing date.
	Ending time.Time
}

// Check is one test of a dataset's rows. Exactly one field beside Pos and Warns is set.
type Check struct {
	Pos             diag.Pos
	NotNull, Unique []Text
	// Rows is criteria on the number of rows.
	Rows, Assert Text
	// References pairs a column with source.column.
	References []Named
	Fresh      *Fresh
	// Warns is true when a failure is only reported, and the run commits.
	Warns bool
}

// Fresh asks that a column's newest value be recent.
type Fresh struct {
	Column Text
	Within time.Duration
}

// Escalation sends the rows that match When after the commit.
type Escalation struct {
	When Text
	Recipients
}

// Geolocation groups address fields: each part's Name is a role such as country, and its Value a column.
type Geolocation struct {
	Name  Text
	Parts []Named
}
