package source

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
)

// The columns of files and URLs are found from their values, and recorded with the landed copy.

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
		shape[i] = fileColumn{Name: column.Name, NotNull: column.NotNull}
		if column.Type.Kind != types.Null {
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

// declaredType returns what a source's types option says of a column.
func declaredType(source *spec.Source, column string) (types.Type, bool) {
	for _, declared := range source.Types {
		if strings.EqualFold(declared.Name.Value, column) {
			return declared.Type, true
		}
	}
	return types.Type{}, false
}

// widenedForGrowth gives a column that was measured in a file room for the next file's values. A declared type stays as it is.
func widenedForGrowth(dialect *dialects.Dialect, column types.Column, source *spec.Source) types.Type {
	const shortText, longText = 64, 255
	t := column.Type.Computed()
	switch given, declared := declaredType(source, column.Name); {
	case declared && given == t:
	case t.Kind == types.Integer:
		t.Bits = 0
	case t.Kind == types.Decimal && t.Precision > 0:
		t = decimalWithRoom(t.Digits())
	case t.Kind != types.Text:
	case !dialect.PrefersBoundedText || t.Length > longText || t.Length == 0:
		t.Length = 0
	case t.Length <= shortText:
		t.Length = shortText
	default:
		t.Length = longText
	}
	return t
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

// newPart is the new and changed files of a source, which can be landed beside the rows of the others.
type newPart struct {
	// source reads them in the columns of shape.
	source   *spec.Source
	files    []File
	shape    []types.Column
	contents []FileContents
}

// fitPart inspects some files without the others. It is nil if they do not fit the known columns.
// Their values may be narrower, such as whole numbers among decimals. A column stays text only if the files that made it so
// are sure to be there still, as they are if onlyAdded, or if it comes from the names of folders.
func fitPart(reader Files, source *spec.Source, known []types.Column, files []File, onlyAdded bool) *newPart {
	part := &newPart{source: source, files: files, shape: slices.Clone(known)}
	if len(files) == 0 {
		return part
	}
	fits := func() bool {
		found, contents, err := inspectFiles(reader, part.source, files)
		part.contents = contents
		return err == nil && fitInto(part.shape, found)
	}
	if fits() {
		return part
	}
	widened := *source
	widened.AtLeast, part.source = map[string]types.Type{}, &widened
	for _, column := range known {
		holdsAnything := column.Type.Kind == types.Text || column.Type.Kind == types.JSON
		if !holdsAnything || onlyAdded || slices.ContainsFunc(part.contents, func(file FileContents) bool { return file.hasFolder(column.Name) }) {
			widened.AtLeast[strings.ToLower(column.Name)] = column.Type
		}
	}
	if fits() {
		return part
	}
	return nil
}
