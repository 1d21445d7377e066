package files

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/quern-dev/quern/dialects/types"
)

// survey is what one reading of one file found.
type survey struct {
	file     File
	layout   layout
	rows     int
	profiles []*profile
	evidence evidence
}

func (s *survey) contents() Contents {
	contents := Contents{Path: s.file.Path, Rows: s.rows, HasHeader: s.layout.Format.hasHeader(), Folders: len(s.layout.Folders)}
	for _, p := range s.profiles {
		contents.Columns = append(contents.Columns, p.name)
	}
	if s.layout.Grid.Header != nil && s.rows == 0 { // a column without a name shows only by its values
		contents.Columns = append(s.layout.Grid.names(), contents.Columns[len(contents.Columns)-contents.Folders:]...)
	}
	return contents
}

// surveyor reads files for Inspect.
type surveyor struct {
	dir      string
	options  Options
	dates    dateFormat
	declared map[string]*types.Type // by nameKey
	parquet  *parquetReader
}

func (s surveyor) survey(ctx context.Context, file File) (*survey, error) {
	format, err := formatOf(file.Path, s.options)
	if err != nil {
		return nil, err
	}
	if format != delimited && format != workbook && s.options.Columns != nil {
		return nil, errors.New("`columns` applies only to delimited text and workbooks; this file names its own")
	}
	if format != workbook && s.options.Sheet+s.options.Range != "" {
		return nil, errors.New("`sheet` and `range` apply only to a workbook, whose name ends in .xlsx")
	}
	found := &survey{file: file, layout: layout{Format: format, Spellings: map[string]spelling{}}}
	switch format {
	case delimited:
		err = s.surveyDelimited(ctx, found)
	case jsonObjects:
		err = s.readText(ctx, file, func(text io.Reader) error {
			return newObjectReader(text).readAll(func(r *record) error { s.observe(found, r); return nil })
		})
		if err == nil && found.rows > 0 && found.profiles == nil {
			err = errors.New("it holds only {}, which is no row; a source without rows is []")
		}
	case parquet:
		err = s.surveyParquet(ctx, found)
	case workbook:
		err = s.surveySheet(ctx, found)
	case documents:
		err = readContent(ctx, s.dir, file, func(content io.Reader) error {
			return readDocuments(content, func(r *record) error { s.observe(found, r); return nil })
		})
		s.surveyAbsent(found)
	}
	s.surveyFolders(found)
	found.evidence = evidenceOf(found.profiles)
	return found, err
}

// surveyAbsent adds the declared columns that no document has. A collection has no header that could show them.
func (s surveyor) surveyAbsent(found *survey) {
	for _, name := range slices.Sorted(maps.Keys(s.options.Types)) {
		if !slices.ContainsFunc(found.profiles, func(p *profile) bool { return nameKey(p.name) == nameKey(name) }) {
			found.profiles = append(found.profiles, newProfile(name, s.declared[nameKey(name)]))
		}
	}
}

func (s surveyor) readText(ctx context.Context, file File, read func(io.Reader) error) error {
	return readText(ctx, s.dir, file, s.options.Encoding, read)
}

func (s surveyor) addProfiles(found *survey, names []string) {
	for _, name := range names[len(found.profiles):] {
		found.profiles = append(found.profiles, newProfile(name, s.declared[nameKey(name)]))
	}
}

func (s surveyor) observe(found *survey, r *record) {
	s.addProfiles(found, r.names)
	found.rows++
	for i, c := range r.cells {
		if c.kind != absent {
			found.profiles[i].observe(c, r.line, s.dates)
		}
	}
}

func (s surveyor) surveyDelimited(ctx context.Context, found *survey) error {
	g := &found.layout.Grid
	err := s.readText(ctx, found.file, func(text io.Reader) (err error) {
		*g, err = findGrid(text, found.file.Path, s.options)
		if err != nil {
			return err
		}
		return errStopped
	})
	if !errors.Is(err, errStopped) {
		return err
	}
	return s.surveyGrid(found, func(visit func(*record) error) error {
		return s.readText(ctx, found.file, func(text io.Reader) error { return g.read(text, visit) })
	})
}

// surveyGrid reads the rows of a file whose grid has been found.
func (s surveyor) surveyGrid(found *survey, read recordReader) error {
	g := &found.layout.Grid
	s.addProfiles(found, g.names())
	for _, p := range found.profiles {
		g.Verbatim = append(g.Verbatim, p.declared != nil && p.declared.Kind == types.Text)
	}
	var last record
	err := read(func(r *record) error {
		s.observe(found, r)
		last.line, last.cells = r.line, append(last.cells[:0], r.cells...)
		return nil
	})
	if err == nil {
		err = refuseTotals(found, last, read)
	}
	// A gap in the header with nothing under it is no column.
	position := -1
	found.profiles = slices.DeleteFunc(found.profiles, func(p *profile) bool {
		position++
		return (position >= len(g.Header) || g.Header[position] == "") && p.values == p.blanks
	})
	return err
}

// refuseTotals reports a last row that adds up the others, which would double every sum.
// Declaring its label's column says that the row is wanted.
func refuseTotals(found *survey, last record, read recordReader) error {
	label := totalLabel(last.cells)
	if label < 0 || found.profiles[label].declared != nil {
		return nil
	}
	if isSum, err := found.layout.Grid.endsInSum(read); err != nil || !isSum {
		return err
	}
	remedy := "delete the row"
	if found.layout.Format == workbook {
		remedy += ", end the `range` above it"
	}
	return found.profiles[label].errorAt(sighting{last.line, last.cells[label].text}, "starts a row of totals, which would count everything twice; %s", remedy)
}
