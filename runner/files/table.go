package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/quern-dev/quern/dialects/types"
)

// Table is a set of files read as one. It holds for as long as the files' hashes and the options stay the same.
type Table struct {
	Columns []types.Column
	// Untyped names the columns that are Text only because they have no values, and so say nothing of a target's type.
	Untyped []string
	// Files tells what each file holds.
	Files []Contents
	// dir is where the files' paths start.
	dir     string
	options Options
	dates   dateFormat
	// layouts says how to read each file.
	layouts map[File]layout
	parquet *parquetReader
}

// Release frees what reading rows has left open. The table can still be read.
func (t *Table) Release() {
	if t.parquet != nil {
		t.parquet.release()
	}
}

// Contents is what one file holds.
type Contents struct {
	Path    string
	Columns []string
	Rows    int
	// HasHeader is false for JSON, which shows a column only where a row has it.
	HasHeader bool
	// Folders is how many of the columns come from the names of its folders.
	Folders int
}

// layout is how to read one file.
type layout struct {
	Format  format
	Grid    grid
	Folders []folder
	// Spellings is by nameKey.
	Spellings map[string]spelling
}

// ErrNoColumns means that a source is well formed, but has neither rows nor a header.
var ErrNoColumns = errors.New("the source has no rows to find its columns from; declare them with the `types` option")

// Empty returns the table of a source without rows, whose columns are the declared ones in order of name.
func Empty(options Options) (*Table, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	if len(options.Types) == 0 {
		return nil, ErrNoColumns
	}
	table := &Table{}
	for _, name := range slices.Sorted(maps.Keys(options.Types)) {
		table.Columns = append(table.Columns, types.Column{Name: name, Type: options.Types[name]})
	}
	return table, nil
}

// Inspect reads the files to find their layouts, and column types that hold every value exactly.
// Columns match by name, ignoring case, and one that a file lacks is NULL there.
func Inspect(ctx context.Context, dir string, files []File, options Options) (*Table, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	reader := surveyor{dir: dir, options: options, declared: map[string]*types.Type{}, parquet: &parquetReader{}}
	defer reader.parquet.release()
	reader.dates, _ = parseDateFormat(options.DateFormat)
	for name, declared := range options.Types {
		reader.declared[nameKey(name)] = &declared
	}
	table := &Table{dir: dir, options: options, dates: reader.dates, layouts: map[File]layout{}, parquet: reader.parquet}
	var keys []string
	parts, rows := map[string][]part{}, 0
	for _, file := range files {
		found, err := reader.survey(ctx, file)
		if err != nil {
			return nil, inFile(file, err)
		}
		table.layouts[file], rows = found.layout, rows+found.rows
		table.Files = append(table.Files, found.contents())
		for _, p := range found.profiles {
			key := nameKey(p.name)
			if parts[key] == nil {
				keys = append(keys, key)
			}
			parts[key] = append(parts[key], part{p, found})
		}
	}
	if len(keys) == 0 {
		empty, err := Empty(options)
		if err != nil && len(files) > 0 {
			return nil, inFile(files[0], err)
		} else if err != nil {
			return nil, err
		}
		table.Columns = empty.Columns
		return table, nil
	}
	var doubt error
	for _, key := range keys {
		column, err := inferColumn(parts[key], rows, options, reader.dates)
		table.Columns = append(table.Columns, column)
		if doubt == nil {
			doubt = err
		}
		if !slices.ContainsFunc(parts[key], func(p part) bool { return p.values > 0 || p.declared != nil || p.stored != nil }) {
			table.Untyped = append(table.Untyped, column.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(options.Types)) {
		if parts[nameKey(name)] == nil {
			return nil, inFile(files[0], fmt.Errorf("`types` names %q, which is no column; the columns are %s", name, listNames(table.Columns)))
		}
	}
	if doubt == nil {
		doubt = table.checkDeclared(ctx, files, reader.declared)
	}
	if doubt != nil {
		return nil, doubt
	}
	return table, nil
}

// checkDeclared converts the declared columns, which is possible only once their spelling is known.
func (t *Table) checkDeclared(ctx context.Context, files []File, declared map[string]*types.Type) error {
	trial := *t
	trial.Columns = slices.DeleteFunc(slices.Clone(t.Columns), func(column types.Column) bool {
		return declared[nameKey(column.Name)] == nil || column.Type == types.Of(types.Text)
	})
	if len(trial.Columns) == 0 {
		return nil
	}
	for _, file := range files {
		for _, err := range trial.Rows(ctx, file) {
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// Rows yields a file's rows in order, with one cell for each of t.Columns. If the content is not what was inspected
// it ends with ErrChanged, perhaps after the last row, so the rows count only once the stream has ended well.
func (t *Table) Rows(ctx context.Context, file File) types.Stream {
	return func(yield func(types.Row, error) bool) {
		if err := t.read(ctx, file, func(row types.Row, _ int) bool { return yield(row, nil) }); err != nil {
			yield(nil, err)
		}
	}
}

// Locate returns the first line of a file on which a column has a value, in canonical text. It is 0 if there is none.
func (t *Table) Locate(ctx context.Context, file File, column, value string) (found int, err error) {
	i := t.position(column)
	if i < 0 {
		return 0, nil
	}
	err = t.read(ctx, file, func(row types.Row, line int) bool {
		if row[i].Valid && t.Columns[i].Type.SameValue(row[i].Text, value) {
			found = line
		}
		return found == 0
	})
	return found, err
}

func (t *Table) position(column string) int {
	return slices.IndexFunc(t.Columns, func(c types.Column) bool { return nameKey(c.Name) == nameKey(column) })
}

// read hands each row and its line to more, for as long as that returns true.
func (t *Table) read(ctx context.Context, file File, more func(types.Row, int) bool) error {
	rows := newRowMaker(t.Columns, t.layouts[file].Spellings, t.dates)
	return t.records(ctx, file, func(r *record) error {
		row, err := rows.convert(r)
		if err != nil {
			return errorAt(r.line, "%v; correct the value, or the `types`, `decimal` or `date_format` option", err)
		}
		if !more(row, r.line) {
			return errStopped
		}
		return nil
	})
}

func (t *Table) records(ctx context.Context, file File, visit func(*record) error) error {
	l, inspected := t.layouts[file]
	if !inspected {
		return inFile(file, ErrChanged)
	}
	var err error
	visit = withFolders(l.Folders, visit)
	switch l.Format {
	case delimited:
		err = readText(ctx, t.dir, file, t.options.Encoding, func(text io.Reader) error { return l.Grid.read(text, visit) })
	case jsonObjects:
		err = readText(ctx, t.dir, file, t.options.Encoding, func(text io.Reader) error { return newObjectReader(text).readAll(visit) })
	case parquet:
		err = t.parquet.with(ctx, t.dir, file, func(f *parquetFile) error { return f.read(ctx, visit) })
	case workbook:
		err = withSheet(ctx, t.dir, file, t.options, func(s sheet) error { return s.read(ctx, l.Grid, visit) })
	case documents:
		err = readContent(ctx, t.dir, file, func(content io.Reader) error { return readDocuments(content, visit) })
	}
	if err == nil || errors.Is(err, errStopped) {
		return nil
	}
	return inFile(file, err)
}
