package spec

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/quern-dev/quern/dialects/types"
)

// DefaultOverlap is how far before the watermark a timestamp sync reads, for late commits.
const DefaultOverlap = time.Hour

// sourceForm gives nil for a source whose kind could not be read.
var sourceForm = recursive[*Source]("source")

// sourceDraft holds a source's options until its kind is known.
type sourceDraft struct {
	Source
	file File
	url  URL
}

var sourceKinds = []key[sourceDraft]{
	optional("table", "A table or view.", expanded, func(s *sourceDraft, v Text) { s.Table = v }),
	optional("dataset", "A dataset, as name or space.name.", expanded, func(s *sourceDraft, v Text) { s.Dataset = v }),
	optional("file", "A CSV, TSV, JSON, JSON Lines, Parquet or Excel file, or a glob, on disk or in a bucket.", filePath, func(s *sourceDraft, v Setting) { s.file.Path = v }),
	optional("sql", "A query in the engine's own SQL.", expression, func(s *sourceDraft, v Text) { s.SQL = v }),
	optional("union", "All rows of several sources.", nonEmpty(list(sourceForm)), func(s *sourceDraft, v []*Source) {
		s.Union = slices.DeleteFunc(v, func(member *Source) bool { return member == nil })
	}),
	optional("calendar", "One row for each day.", calendarForm, func(s *sourceDraft, v *Calendar) { s.Calendar = v }),
	optional("url", "A REST API that returns JSON.", setting, func(s *sourceDraft, v Setting) { s.url.Address = v }),
	optional("push", "The columns and types of rows that clients post.", nonEmpty(typedNames), func(s *sourceDraft, v []TypedName) { s.Push = v }),
}

var sourceOptions = []key[sourceDraft]{
	optional("as", "The source's alias.", name, func(s *sourceDraft, v Text) { s.Alias = v }),
	optional("where", "Keeps the source's rows that meet a condition.", expression, func(s *sourceDraft, v Text) { s.Where = v }),
	optional("steps", "Steps applied before any join.", stepsForm, func(s *sourceDraft, v []Step) { s.Steps = v }),
	optional("sync", "How changes are found: full, off, files, triggers or {timestamp: column}.", syncForm, func(s *sourceDraft, v Sync) { s.Sync = v }),
	optional("connection", "The connection that holds the table or runs the query.", connection, func(s *sourceDraft, v Text) { s.Connection = v }),
	optional("types", "Types for some columns, in place of those found.", typedNames, func(s *sourceDraft, v []TypedName) { s.Types = v }),
	optional("delimiter", "The character between cells.", expandedLiteral, func(s *sourceDraft, v Text) { s.file.Delimiter = v }),
	optional("encoding", "The file's encoding.", expanded, func(s *sourceDraft, v Text) { s.file.Encoding = v }),
	optional("decimal", "The decimal mark.", expanded, func(s *sourceDraft, v Text) { s.file.Decimal = v }),
	optional("date_format", "How the file writes dates.", expanded, func(s *sourceDraft, v Text) { s.file.DateFormat = v }),
	optional("skip", "The number of lines above the header.", pointerTo(wholeNumber(0, math.MaxInt32)), func(s *sourceDraft, v *int) { s.file.Skip = v }),
	optional("columns", "The names of the columns of a file that has no header.", columns, func(s *sourceDraft, v []Text) { s.file.Columns = v }),
	optional("sheet", "The sheet of a workbook. The default is the first.", expandedLiteral, func(s *sourceDraft, v Text) { s.file.Sheet = v }),
	optional("range", "The cells of the sheet, such as B3:H20, or B3:H for all rows from there on.", expanded, func(s *sourceDraft, v Text) { s.file.Range = v }),
	optional("pages", "How to get from one page to the next, or none for only the first.", pagesForm, func(s *sourceDraft, v Pages) { s.url.Pages = v }),
	optional("headers", "HTTP headers, sent to the URL's origin only.", dictionary("header", secret), func(s *sourceDraft, v map[string]Setting) { s.url.Headers = v }),
	optional("path", "Where the rows are in the JSON, such as data.items.", expanded, func(s *sourceDraft, v Text) { s.url.Path = v }),
}

// optionKinds lists the kinds of source that take each option. Every kind takes the other options.
var optionKinds = map[string][]string{
	"connection": {"table", "sql"}, "types": {"file", "url"}, "headers": {"url"}, "path": {"url"}, "pages": {"url"},
	"delimiter": {"file"}, "encoding": {"file"}, "decimal": {"file"}, "date_format": {"file"}, "skip": {"file"}, "columns": {"file"},
	"sheet": {"file"}, "range": {"file"},
}

func init() {
	kinds := namesOf(sourceKinds)
	sourceForm.define("source", either(mappingNode,
		then(object("a source", sourceDraft{}, slices.Concat(sourceKinds, sourceOptions)...), func(r *reader, n *node, draft sourceDraft) *Source {
			return readSource(r, n, r.oneOf(n, "a source", kinds), &draft)
		}),
		then(expanded, func(_ *reader, _ *node, name Text) *Source { return &Source{Pos: name.Pos, Name: name} }),
	))
}

func readSource(r *reader, n *node, kind *entry, draft *sourceDraft) *Source {
	if kind == nil {
		return nil
	}
	source := draft.Source
	source.Pos = kind.value.text.Pos
	if source.Connection.IsSet() && r.project.HoldsDocuments(source.Connection.Value) {
		readCollection(r, &source)
	}
	for _, option := range n.entries {
		typesDocuments := option.key.Value == "types" && source.Collection != nil
		if kinds := optionKinds[option.key.Value]; kinds != nil && !slices.Contains(kinds, kind.key.Value) && !typesDocuments {
			r.fail(option.key.Pos, "%s applies only to a %s source", option.key.Value, strings.Join(kinds, " or "))
		}
	}
	if source.Sync.Mode == SyncFiles && kind.key.Value != "file" {
		r.fail(source.Sync.Pos, "sync: files applies only to a file source").WithHint("for other sources, write sync: {timestamp: column}")
	}
	if source.Sync.Mode == SyncTriggers && kind.key.Value != "table" {
		r.fail(source.Sync.Pos, "sync: triggers applies only to a table source").WithHint("write it as in {table: orders, sync: triggers}; a dataset passes on its changes without it")
	}
	switch {
	case draft.file.Path.IsSet():
		source.File = new(draft.file)
	case draft.url.Address.IsSet():
		source.URL = new(draft.url)
	case source.Collection != nil:
	case !source.Table.IsSet() && !source.Dataset.IsSet() && !source.SQL.IsSet() && source.Calendar == nil && len(source.Union)+len(source.Push) == 0:
		return nil
	}
	return &source
}

// filePath is filled in at once if it can be. An unset variable is left for Resolve to report.
var filePath = then(setting, func(r *reader, _ *node, path Setting) Setting {
	if _, mistake := r.project.expand(path.Text); mistake != nil {
		return path
	}
	path = Setting{Text: r.expandVariables(path.Text), Verbatim: true}
	checkAddress(r, path)
	return path
})

var pagesForm = either(mappingNode,
	then(object("pages", Pages{},
		optional("next", "Where each reply has the address of the next page.", expanded, func(p *Pages, v Text) { p.Next = v.Value }),
		optional("cursor", "Where each reply has the value that asks for the next page.", expanded, func(p *Pages, v Text) { p.Cursor = v.Value }),
		optional("parameter", "The URL's parameter that takes the cursor.", expanded, func(p *Pages, v Text) { p.Parameter = v.Value }),
		optional("page", "The URL's parameter that counts pages.", expanded, func(p *Pages, v Text) { p.Page = v.Value }),
		optional("offset", "The URL's parameter that counts rows.", expanded, func(p *Pages, v Text) { p.Offset = v.Value }),
	), func(r *reader, n *node, pages Pages) Pages {
		switch way := r.oneOf(n, "pages", []string{"next", "cursor", "page", "offset"}); {
		case way == nil:
		case way.key.Value == "cursor" && r.lacks(n, "parameter"):
			r.fail(way.key.Pos, "a cursor needs the key %q", "parameter").WithHint("name the URL's parameter that takes it, as in parameter: after")
		case way.key.Value != "cursor" && n.find("parameter") != nil:
			r.fail(n.position("parameter"), "parameter applies only to a cursor")
		}
		return pages
	}),
	then(word("way of paging", "none"), func(*reader, *node, Text) Pages { return Pages{None: true} }),
)

var calendarForm = then(object("a calendar", Calendar{},
	required("from", "The first day: a date or an expression.", calendarEnd, func(c *Calendar, v Text) { c.From = v }),
	required("to", "The last day: a date or an expression, such as today().", calendarEnd, func(c *Calendar, v Text) { c.To = v }),
), func(_ *reader, _ *node, calendar Calendar) *Calendar { return &calendar })

var calendarEnd = parsed("a date such as 2024-01-31", scalarSchema, func(text Text) (Text, error) {
	if _, err := time.Parse(types.DateLayout, text.Value); err != nil && strings.Trim(text.Value, "0123456789-/.") == "" {
		return Text{}, errWrongValue
	}
	return text, nil
})

var syncModes = map[string]SyncMode{"full": SyncFull, "off": SyncOff, "files": SyncFiles, "triggers": SyncTriggers}

var syncForm = either(mappingNode,
	then(object("sync", Sync{Mode: SyncTimestamp, Overlap: DefaultOverlap},
		required("timestamp", "The column that says when a row last changed.", name, func(s *Sync, v Text) { s.Timestamp = v }),
		optional("overlap", "How far before the watermark to read. The default is 1h.", duration, func(s *Sync, v time.Duration) { s.Overlap = v }),
	), func(_ *reader, n *node, sync Sync) Sync {
		sync.Pos = n.position("timestamp")
		return sync
	}),
	then(word("sync mode", "full", "off", "files", "triggers"), func(_ *reader, _ *node, mode Text) Sync { return Sync{Pos: mode.Pos, Mode: syncModes[mode.Value]} }),
)

type joinDraft struct {
	Join
	alias Text
}

func joinKey(kind JoinKind, description string) key[joinDraft] {
	return optional(string(kind), description, sourceForm, func(j *joinDraft, v *Source) { j.Kind, j.Source = kind, v })
}

var joinKinds = []key[joinDraft]{
	joinKey(Inner, "Keeps the rows that match."),
	joinKey(Left, "Keeps every row so far, matched or not."),
	joinKey(Right, "Keeps every row of this source, matched or not."),
	joinKey(Full, "Keeps every row of both sides."),
	joinKey(Cross, "Pairs every row with every row."),
	joinKey(Semi, "Keeps the rows that have a match, and adds no columns."),
	joinKey(Anti, "Keeps the rows that have no match, and adds no columns."),
	joinKey(Lookup, "Finds the one row that matches, or else the unknown member or NULLs."),
}

var joinKindNames = namesOf(joinKinds)

// joinForm gives one join, or none if its source could not be read.
var joinForm = then(object("a join", joinDraft{}, slices.Concat(joinKinds, []key[joinDraft]{
	optional("as", "The joined source's alias.", name, func(j *joinDraft, v Text) { j.alias = v }),
	optional("on", "The condition on which rows match.", expression, func(j *joinDraft, v Text) { j.On = v }),
	optional("at", "For a lookup in a history: the time at which the version held.", expression, func(j *joinDraft, v Text) { j.At = v }),
})...), func(r *reader, n *node, join joinDraft) []Join {
	kind := r.oneOf(n, "a join", joinKindNames)
	if kind == nil || join.Source == nil {
		return nil
	}
	if join.Kind == Cross && join.On.IsSet() {
		r.fail(n.position("on"), "a cross join takes no condition").WithHint("remove on, or use inner")
	} else if join.Kind != Cross && r.lacks(n, "on") {
		r.fail(kind.key.Pos, "this join needs the key %q", "on").WithHint("add on: a.id = b.id, or use cross for every pair of rows")
	}
	if join.Kind != Lookup && join.At.IsSet() {
		r.fail(n.position("at"), "at applies only to a lookup")
	}
	if join.alias.IsSet() {
		if inner := join.Source.Alias; inner.IsSet() && inner.Value != join.alias.Value {
			r.fail(join.alias.Pos, "the source already has the alias %q", inner.Value).WithHint("keep one as")
		}
		join.Source.Alias = join.alias
	}
	return []Join{join.Join}
})
