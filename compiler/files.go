package compiler

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// shapeKey is where a landing's record holds the columns of its files, so that unchanged files are not read again.
const shapeKey = "columns"

// fileColumn is a column as a record holds it. An empty one has no type.
type fileColumn struct {
	Name    string `json:"name"`
	Type    string `json:"type,omitempty"`
	NotNull bool   `json:"not_null,omitempty"`
}

func encodeShape(columns []types.Column) string {
	shape := make([]fileColumn, len(columns))
	for i, column := range columns {
		if shape[i] = (fileColumn{Name: column.Name, NotNull: column.NotNull}); column.Type.Kind != types.Null {
			shape[i].Type = column.Type.String()
		}
	}
	text, _ := json.Marshal(shape) // plain strings cannot fail
	return string(text)
}

// decodeShape is nil where nothing usable was recorded.
func decodeShape(text string) []types.Column {
	var shape []fileColumn
	var columns []types.Column
	_ = json.Unmarshal([]byte(text), &shape)
	for _, column := range shape {
		t, err := types.Parse(column.Type)
		if err != nil && column.Type != "" {
			return nil
		}
		columns = append(columns, types.Column{Name: column.Name, Type: t, NotNull: column.NotNull})
	}
	return columns
}

// readingOf returns a digest of how a source's files are read.
func readingOf(source *spec.Source) string {
	texts := []string{fmt.Sprint(source.Sync.Mode == spec.SyncFiles)}
	if file := source.File; file != nil {
		texts = append(texts, file.Path.Value, file.Delimiter.Value, file.Encoding.Value, file.Decimal.Value, file.DateFormat.Value)
		if file.Skip != nil {
			texts = append(texts, fmt.Sprint(*file.Skip))
		}
	} else {
		texts = append(texts, source.URL.Address.Value, source.URL.Path.Value)
	}
	for _, column := range source.Types {
		texts = append(texts, column.Name.Value, column.Type.String())
	}
	return dialects.Digest(texts...)
}

// declaredType returns what a source's types option says of a column.
func declaredType(source *spec.Source, column string) (types.Type, bool) {
	for _, declared := range source.Types {
		if strings.EqualFold(declared.Name.Value, column) {
			return declared.Type, true
		}
	}
	return types.Type{}, false
}

// roomy gives a column that was measured in a file room for the next file's values. A declared type stays as it is.
func (b *builder) roomy(column types.Column, source *spec.Source) types.Type {
	const shortText, longText = 64, 255
	t := column.Type.Computed()
	switch given, declared := declaredType(source, column.Name); {
	case declared && given == t:
	case t.Kind == types.Integer:
		t.Bits = 0
	case t.Kind == types.Decimal && t.Precision > 0:
		t = roomyDecimal(t.Digits())
	case t.Kind != types.Text:
	case !b.site.dialect.PrefersBoundedText || t.Length > longText || t.Length == 0:
		t.Length = 0
	case t.Length <= shortText:
		t.Length = shortText
	default:
		t.Length = longText
	}
	return t
}

func (b *builder) readFiles(in *input, source *spec.Source) *rel.Frame {
	l := b.landingOf(in)
	if b.err != nil {
		return b.unknown()
	}
	reading, purpose := readingOf(source), b.options.Purpose
	var shape []types.Column
	if l.existing != nil && l.record.Definition == reading && !b.options.FullRefresh {
		shape = decodeShape(l.record.Discovered[shapeKey])
	}
	old := l.record.Files
	var all, changed []File
	switch {
	case shape != nil && (source.Sync.Mode == spec.SyncOff || purpose == Describing && (!b.options.FreshFiles || source.URL != nil)):
		l.current = true
	case source.URL != nil && purpose == Validating: // a failed request is a failed run, not a mistake
		return b.unknown()
	default:
		var err error
		if all, err = b.world.Files(source); b.failed(err, source.Pos, "%v") {
			return b.unknown()
		}
		l.record.Files = map[string]string{}
		for _, file := range all {
			if l.record.Files[file.Path] = file.Hash; old[file.Path] != file.Hash {
				changed = append(changed, file)
			}
		}
		if l.current = shape != nil && maps.Equal(old, l.record.Files); !l.current {
			if shape, changed = b.inspect(source, shape, all, changed); shape == nil {
				return b.unknown()
			}
		}
	}
	l.record.Definition, l.record.Discovered = reading, map[string]string{shapeKey: encodeShape(shape)}
	l.feed = func([]types.Column, bool) (*plan.Feed, error) { return b.fileFeed(source, all) }
	if source.Sync.Mode == spec.SyncFiles && changed != nil {
		l.update = func(script *load.Script, columns []types.Column) bool {
			return b.updateFiles(script, l, source, columns, old, changed)
		}
	}
	frame := b.scanFiles(in, l, shape)
	b.skipAppendedFiles(frame, source, l.record.Files)
	return frame
}

// NoRowsError is a World's word that a source, such as an empty JSON array, has no rows and so shows no columns.
// Those of the last run then stand.
type NoRowsError struct{ Cause error }

func (e NoRowsError) Error() string { return e.Cause.Error() }

// inspect finds the columns of all the files. A sync reads only the changed ones if they fit the columns known so far,
// and then returns those files.
func (b *builder) inspect(source *spec.Source, known []types.Column, all, changed []File) ([]types.Column, []File) {
	if known != nil && source.Sync.Mode == spec.SyncFiles {
		if len(changed) == 0 {
			return known, []File{}
		}
		if found, err := b.world.Inspect(source, changed); err == nil && fitInto(known, found) {
			return known, changed
		}
	}
	shape, err := b.world.Inspect(source, all)
	if known != nil && errors.As(err, new(NoRowsError)) {
		return known, nil
	}
	if b.failed(err, source.Pos, "%v") {
		return nil, nil
	}
	shape = slices.Clone(shape)
	for i := range shape {
		shape[i].Type = b.roomy(shape[i], source)
	}
	for _, column := range known {
		if source.URL != nil && load.FindColumn(shape, column.Name) < 0 {
			b.note("no row of the reply has %s, so it is NULL", column.Name)
			shape = append(shape, types.Column{Name: column.Name, Type: column.Type})
		}
	}
	return shape, nil
}

// fitInto reports whether new files' columns fit those known, and if so notes which may now be NULL.
func fitInto(known, found []types.Column) bool {
	for _, column := range found {
		i := load.FindColumn(known, column.Name)
		if i < 0 {
			return false
		}
		have, want := known[i].Type, column.Type
		if want.Kind != types.Null && (have.Kind != want.Kind || !have.Holds(want)) {
			return false
		}
	}
	for i, column := range known {
		j := load.FindColumn(found, column.Name)
		known[i].NotNull = column.NotNull && j >= 0 && found[j].NotNull
	}
	return true
}

func (b *builder) fileFeed(source *spec.Source, files []File) (*plan.Feed, error) {
	feed := &plan.Feed{Source: source}
	for _, file := range files {
		feed.Files = append(feed.Files, file.Path)
	}
	return feed, nil
}

// updateFiles removes the rows of files that have changed or gone, and lands the changed ones.
func (b *builder) updateFiles(
	script *load.Script, l *landing, source *spec.Source, columns []types.Column, old map[string]string, changed []File,
) bool {
	table := tree.Table{Name: l.name}
	stale := []*tree.Expr{(&tree.Source{Table: &table}).Column(columns[load.FindColumn(columns, plan.FileColumn)])}
	for _, path := range slices.Sorted(maps.Keys(old)) {
		if l.record.Files[path] != old[path] {
			stale = append(stale, tree.String(path))
		}
	}
	if len(stale) > 1 {
		stale[0] = tree.New(tree.Exact, stale[0].Type, stale[0])
		script.Delete("remove the rows of changed files", table, tree.Test(tree.In, stale...))
	}
	if len(changed) > 0 {
		feed, _ := b.fileFeed(source, changed)
		feed.Table, feed.Columns = table, columns
		script.Add(plan.Statement{Kind: plan.Bulk, Purpose: "land the new and changed files", Feed: feed})
	}
	return true
}

// CopyName returns the name of a file's column in its copy. It differs where the header is one of the copy's own,
// or has a character, such as an emoji, that not every engine allows in a name.
func CopyName(header string) string {
	const lastBasicRune = 0xFFFF
	if isOwnName(header) || strings.ContainsFunc(header, func(r rune) bool { return r > lastBasicRune }) {
		return "column_" + dialects.Digest(strings.ToLower(header))[:8]
	}
	return header
}

// scanFiles returns the frame of a copy of files, in which each row also knows its file and its place there.
func (b *builder) scanFiles(in *input, l *landing, shape []types.Column) *rel.Frame {
	l.columns = append(slices.Clone(shape),
		types.Column{Name: plan.FileColumn, Type: tree.TextType, NotNull: true},
		types.Column{Name: plan.RowColumn, Type: tree.IntegerType, NotNull: true})
	for i, column := range shape {
		l.columns[i].Name = CopyName(column.Name)
	}
	single := in.source.Sync.Mode != spec.SyncFiles
	if single { // one count then runs through all the files
		l.columns = slices.Delete(l.columns, len(shape), len(shape)+1)
	}
	frame := b.scanLanding(l, nil)
	frame.Order, frame.Columns = rel.IDs(frame.Columns[len(shape):]), frame.Columns[:len(shape)]
	frame.AddKey(frame.Order...)
	for i, column := range shape {
		if frame.Columns[i].Name = column.Name; column.Type.Kind == types.Null {
			frame.Columns[i].ID = frame.Define(column.Name, tree.Null(column.Type))
		}
		frame.Trace(frame.Columns[i].ID, rel.Lineage{Sources: []string{fileLineage(in.source, column.Name)}})
	}
	return frame
}

// fileLineage names a column of a file or URL. A colon sets it off, since a path has dots of its own.
func fileLineage(source *spec.Source, column string) string {
	if source.File == nil {
		return "url:" + column
	}
	return source.File.Path.Value + ":" + column
}
