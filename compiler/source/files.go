package source

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/schemas"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

func (s *Set) readFiles(in *Input, source *spec.Source) *rel.Frame {
	l := s.Landings.copyOf(in)
	if s.unit.Err != nil {
		return s.Unknown()
	}
	reading := readingOf(source)
	var shape, lastShape []types.Column
	if l.Existing != nil && l.Record.Definition == reading {
		lastShape = decodeShape(l.Record.Discovered[shapeKey])
	}
	if !s.unit.Options.FullRefresh {
		shape = lastShape
	}
	old := l.Record.Files
	var all, changed []File
	var part *newPart
	onDisk := source.File != nil && !spec.InBucket(source.File.Path.Value)
	looksAfresh := !s.unit.Options.FromLastRun || s.unit.Options.FreshFiles && onDisk
	documents := s.documentSync(in)
	switch {
	case shape != nil && (source.Sync.Mode == spec.SyncOff || !looksAfresh):
		l.current = true
	case !onDisk && s.unit.Options.BeforeRun: // a failed request is a failed run, not a mistake
		return s.Unknown()
	case shape != nil && documents != nil && documents.planUpdate(shape):
	default:
		var err error
		all, err = s.files.Files(source)
		if errors.Is(err, ErrNoContent) {
			err = refuseNoContent(s.unit, len(old) > 0)
		} else if shape != nil && errors.As(err, new(ReplyError)) {
			err = fmt.Errorf("%w; rows with %s were expected", err, listSome(types.ColumnNames(shape)))
		}
		if s.unit.Failed(err, source.Pos) {
			return s.Unknown()
		}
		if documents != nil {
			documents.moveWatermark(source)
		}
		l.Record.Files = map[string]string{}
		for _, file := range all {
			l.Record.Files[file.Path] = file.Hash
			if old[file.Path] != file.Hash {
				changed = append(changed, file)
			}
		}
		l.current = shape != nil && maps.Equal(old, l.Record.Files)
		if !l.current {
			known := shape
			if len(all) == 0 { // there is nothing else to take the columns from
				known = lastShape
			}
			var contents []FileContents
			if known != nil && source.Sync.Mode == spec.SyncFiles {
				part = fitPart(s.files, source, known, changed, len(old)+len(changed) == len(all))
			}
			if part != nil {
				shape, contents = part.shape, part.contents
			} else {
				shape, contents = s.inspect(source, known, all)
			}
			if shape == nil {
				return s.Unknown()
			}
			in.changedFiles = slices.DeleteFunc(contents, func(file FileContents) bool {
				return old[file.Path] == l.Record.Files[file.Path]
			})
			refuseDamage(s.unit, source, known, old, len(all), in.changedFiles)
			noteMissingColumns(s.unit, shape, in.changedFiles)
		}
	}
	l.Record.Definition, l.Record.Discovered = reading, map[string]string{shapeKey: encodeShape(shape)}
	l.feed = func([]types.Column, bool) (*plan.Feed, error) { return fileFeed(source, all), nil }
	if part != nil {
		l.update = func(script *load.Script, columns []types.Column) bool {
			return updateFiles(script, l, part.source, columns, old, part.files)
		}
	}
	frame := s.scanFiles(in, l, shape)
	if option := s.unit.Dataset.Target.Option; load.Replaces(option) || option == spec.AppendUpdateDelete {
		s.unit.Target.Record.Files = nil // rows that were once appended do not stay
	}
	if s.appendsFilesOnce(source) && !s.unit.Mistaken() {
		// The copy's record tells of the last run even if the copy itself has been dropped.
		landed := l.Schema.Record(l.Name, s.unit.Dataset.ID()).Files
		comparer, ok := s.files.(FileComparer)
		if !ok {
			s.unit.Abort(errors.New("appending files once needs a World that is a FileComparer"))
			return frame
		}
		(&fileAppend{unit: s.unit, comparer: comparer, source: source, landing: l, landed: landed, changed: in.changedFiles}).keepNewRows(frame, all)
	}
	return frame
}

// readingOf returns a digest of how a source's files are read.
func readingOf(source *spec.Source) string {
	texts := []string{fmt.Sprint(source.Sync.Mode == spec.SyncFiles)}
	if file := source.File; file != nil {
		texts = append(texts, file.Path.Value, file.Delimiter.Value, file.Encoding.Value, file.Decimal.Value, file.DateFormat.Value)
		if file.Skip != nil {
			texts = append(texts, fmt.Sprint(*file.Skip))
		}
		for _, name := range file.Columns {
			texts = append(texts, name.Value)
		}
		if file.Sheet.IsSet() || file.Range.IsSet() {
			texts = append(texts, file.Sheet.Value, file.Range.Value)
		}
	} else if c := source.Collection; c != nil {
		texts = append(texts, c.Connection.Value, c.Name.Value, c.Mentions, source.Sync.Timestamp.Value)
	} else {
		texts = append(texts, source.URL.Address.Value, source.URL.Path.Value)
	}
	for _, column := range source.Types {
		texts = append(texts, column.Name.Value, column.Type.String())
	}
	return dialects.Digest(texts...)
}

func fileFeed(source *spec.Source, files []File) *plan.Feed {
	feed := &plan.Feed{Source: source}
	for _, file := range files {
		feed.Files = append(feed.Files, file.Path)
	}
	return feed
}

// updateFiles removes the rows of files that have changed or gone, and lands the changed ones.
func updateFiles(
	script *load.Script, l *Landing, source *spec.Source, columns []types.Column, old map[string]string, changed []File,
) bool {
	table := tree.Table{Name: l.Name}
	stale := []*tree.Expr{(&tree.Source{Table: &table}).Column(columns[load.FindColumn(columns, plan.FileColumn)])}
	for _, path := range slices.Sorted(maps.Keys(old)) {
		if l.Record.Files[path] != old[path] {
			stale = append(stale, tree.String(path))
		}
	}
	if len(stale) > 1 {
		stale[0] = tree.New(tree.Exact, stale[0].Type, stale[0])
		script.Delete("remove the rows of changed files", table, tree.Test(tree.In, stale...))
	}
	if len(changed) > 0 {
		feed := fileFeed(source, changed)
		feed.Table, feed.Columns = table, columns
		script.Add(plan.Statement{Kind: plan.Bulk, Purpose: "land the new and changed files", Feed: feed})
	}
	return true
}

// CopyName returns the name of a file's column in its copy. It differs where the header is one of the copy's own,
// or has a character, such as an emoji, that not every engine allows in a name.
func CopyName(header string) string {
	const lastBasicRune = 0xFFFF
	if plan.IsOwnName(header) || strings.ContainsFunc(header, func(r rune) bool { return r > lastBasicRune }) {
		return "column_" + dialects.Digest(strings.ToLower(header))[:8]
	}
	return header
}

// scanFiles returns the frame of a copy of files, in which each row also knows its file and its position there.
func (s *Set) scanFiles(in *Input, l *Landing, shape []types.Column) *rel.Frame {
	l.columns = append(slices.Clone(shape),
		types.Column{Name: plan.FileColumn, Type: tree.TextType, NotNull: true},
		types.Column{Name: plan.RowColumn, Type: tree.IntegerType, NotNull: true})
	for i, column := range shape {
		l.columns[i].Name = CopyName(column.Name)
	}
	single := in.Source.Sync.Mode != spec.SyncFiles
	if single { // one count then runs through all the files
		l.columns = slices.Delete(l.columns, len(shape), len(shape)+1)
	}
	frame := s.Landings.scan(l, nil)
	frame.Order, frame.Columns = rel.IDs(frame.Columns[len(shape):]), frame.Columns[:len(shape)]
	frame.AddKey(frame.Order...)
	for i, column := range shape {
		frame.Columns[i].Name = column.Name
		if column.Type.Kind == types.Null {
			frame.Columns[i].ID = frame.Define(column.Name, tree.Null(column.Type))
		}
		frame.Trace(frame.Columns[i].ID, rel.Lineage{Sources: []string{lineageName(in.Source, column.Name)}})
	}
	return frame
}

// lineageName names a column of a file, URL or collection. A colon sets it off, since a path has dots of its own.
func lineageName(source *spec.Source, column string) string {
	switch {
	case source.File != nil:
		return source.File.Location() + ":" + column
	case source.Collection != nil:
		return source.Collection.Connection.Value + ":" + source.Collection.Name.Value + "." + column
	}
	return "url:" + column
}

// appendsFilesOnce reports whether each row of a source's files must reach the target once. A joined source is only looked up.
func (s *Set) appendsFilesOnce(source *spec.Source) bool {
	lookedUp := slices.ContainsFunc(s.unit.Dataset.Joins, func(join spec.Join) bool { return join.Source == source }) &&
		slices.ContainsFunc(s.Inputs, func(in *Input) bool { return in.Source.Sync.Mode == spec.SyncFiles })
	return source.Sync.Mode == spec.SyncFiles && appendsRows(s.unit) && !lookedUp
}

// inspect finds the columns of all the files, and what each of them holds.
func (s *Set) inspect(source *spec.Source, known []types.Column, all []File) ([]types.Column, []FileContents) {
	found, contents, err := inspectFiles(s.files, source, all)
	if known != nil && errors.As(err, new(NoRowsError)) {
		return known, nil
	}
	if s.unit.Failed(err, source.Pos) {
		return nil, nil
	}
	shape := slices.Clone(found)
	for i := range shape {
		shape[i].Type = widenedForGrowth(s.unit.Dialect, shape[i], source)
	}
	for _, column := range known {
		if source.File == nil && load.FindColumn(shape, column.Name) < 0 {
			s.unit.Note("no row of %s has %s, so it is NULL", FileContents{}.describe(source), column.Name)
			shape = append(shape, types.Column{Name: column.Name, Type: column.Type})
		}
	}
	return shape, contents
}

// readTestRows reads a file in place of the from source. Where that can be looked at, its columns lend their types.
func (s *Set) readTestRows(in *Input, path string) *rel.Frame {
	var actual []rel.Column
	if !in.Source.IsInspected() && in.Source.Union == nil && !in.Source.Connection.IsSet() {
		known, open := len(s.unit.Mistakes), s.unit.Fields.Open
		actual = s.read(&Input{Source: in.Source, Name: in.Name}).Columns
		s.unit.Mistakes, s.unit.Fields.Open = s.unit.Mistakes[:known], open || s.unit.Err != nil
	}
	source := &spec.Source{File: &spec.File{Path: spec.Setting{Text: spec.Text{Value: path}, Verbatim: true}}}
	files, err := s.files.Files(source)
	var shape []types.Column
	if err == nil {
		shape, err = s.files.Inspect(source, files)
	}
	if s.unit.Failed(err, source.Pos) {
		return s.Unknown()
	}
	var missing []rel.Column
	typed := &spec.Source{File: &spec.File{Path: source.File.Path}}
	for _, column := range actual {
		t := s.unit.Fields.TypeOf(column.ID)
		if load.FindColumn(shape, column.Name) < 0 {
			missing = append(missing, column)
		} else if t.Kind != types.Other && t.Kind != types.Null && !t.IsUnbounded() {
			t = types.Type{Kind: t.Kind, Precision: t.Precision, Scale: t.Scale}
			typed.Types = append(typed.Types, spec.TypedName{Name: spec.Text{Value: column.Name}, Type: t})
		}
	}
	shape, _ = s.inspect(typed, nil, files)
	if shape == nil {
		return s.Unknown()
	}
	l := s.Landings.find(schemas.InputKind, "")
	l.feed = func([]types.Column, bool) (*plan.Feed, error) { return fileFeed(typed, files), nil }
	in.Source = typed
	frame := s.scanFiles(in, l, shape)
	for _, column := range missing {
		frame.Put(column.Name, frame.Define(column.Name, tree.Null(s.unit.Fields.TypeOf(column.ID))))
	}
	return frame
}
