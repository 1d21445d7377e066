package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/connect"
	"github.com/quern-dev/quern/runner/fault"
	"github.com/quern-dev/quern/runner/files"
	"github.com/quern-dev/quern/runner/rest"
)

// Reader reads a project's sources for one piece of work.
type Reader struct {
	Project *spec.Project
	Cache   *Cache
	// Connections serve the sources on other connections, and the landed copies of files.
	Connections *connect.Set
}

// responseFile holds the rows of a URL.
const responseFile = "response.jsonl"

func (r Reader) find(ctx context.Context, source *spec.Source) (*sourceFiles, error) {
	if known := r.Cache.get(source); known != nil {
		return known, nil
	}
	locate := r.match
	switch {
	case source.URL != nil:
		locate = r.fetch
	case source.Collection != nil:
		locate = r.fetchDocuments
	}
	found, err := locate(ctx, source)
	if err != nil {
		found.discard()
		return nil, err
	}
	found.overlaps = map[compiler.File]*compiler.Overlap{}
	r.Cache.put(source, found)
	return found, nil
}

func (r Reader) match(ctx context.Context, source *spec.Source) (*sourceFiles, error) {
	pattern, err := r.Project.Resolve(source.File.Path)
	if err != nil {
		return nil, err
	}
	if spec.InBucket(pattern) {
		return listObjects(ctx, pattern)
	}
	matched, err := files.Match(ctx, r.Project.Dir, pattern)
	return &sourceFiles{dir: r.Project.Dir, files: matched}, refusal(ctx, err)
}

// refusal blames the project for what is wrong with its files.
func refusal(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return compiler.Refuse(err)
}

// fetch saves a REST source's rows as a file, which is then read like any other.
func (r Reader) fetch(ctx context.Context, source *spec.Source) (_ *sourceFiles, err error) {
	request := rest.Request{Path: source.URL.Path.Value, Pages: rest.Paging(source.URL.Pages), Headers: map[string]string{}}
	request.URL, err = r.Project.Resolve(source.URL.Address)
	if err != nil {
		return nil, err
	}
	for name, value := range source.URL.Headers {
		request.Headers[name], err = r.Project.Resolve(value)
		if err != nil {
			return nil, err
		}
	}
	found, err := temporaryFiles()
	if err != nil {
		return nil, err
	}
	file, err := os.Create(filepath.Join(found.dir, responseFile))
	if err == nil {
		err = errors.Join(rest.Fetch(ctx, request, file), file.Close())
	}
	if errors.Is(err, rest.ErrNoContent) {
		found.noContent, err = true, nil
	} else if errors.Is(err, rest.ErrReported) {
		err = compiler.ReplyError{Cause: err}
	}
	if info, _ := os.Stat(filepath.Join(found.dir, responseFile)); err == nil && info != nil && info.Size() > 0 {
		found.files, err = files.Match(ctx, found.dir, responseFile)
	}
	return found, err
}

// Files lists the files of a source.
func (r Reader) Files(ctx context.Context, source *spec.Source) ([]compiler.File, error) {
	found, err := r.find(ctx, source)
	if err != nil {
		return nil, err
	}
	if found.noContent {
		return nil, compiler.ErrNoContent
	}
	listed := make([]compiler.File, len(found.files))
	for i, file := range found.files {
		listed[i] = compiler.File{Path: file.Path, Hash: file.Hash}
	}
	return listed, nil
}

func optionsOf(source *spec.Source) files.Options {
	options := files.Options{Types: map[string]types.Type{}, AtLeast: source.AtLeast}
	if file := source.File; file != nil {
		options.Delimiter, options.Encoding, options.Decimal = file.Delimiter.Value, file.Encoding.Value, file.Decimal.Value
		options.DateFormat, options.Skip, options.Sheet, options.Range = file.DateFormat.Value, file.Skip, file.Sheet.Value, file.Range.Value
		for _, name := range file.Columns {
			options.Columns = append(options.Columns, name.Value)
		}
	}
	for _, column := range source.Types {
		options.Types[column.Name.Value] = column.Type
	}
	return options
}

// Inspect finds the columns of some of those files. A column with no values has no type.
func (r Reader) Inspect(ctx context.Context, source *spec.Source, wanted []compiler.File) ([]types.Column, error) {
	inspected, err := r.inspect(ctx, source, pathsOf(wanted))
	if errors.Is(err, files.ErrNoColumns) {
		return nil, compiler.Refuse(compiler.NoRowsError{Cause: err})
	} else if err != nil {
		return nil, err
	}
	columns := slices.Clone(inspected.table.Columns)
	for i, column := range columns {
		if slices.Contains(inspected.table.Untyped, column.Name) {
			columns[i].Type = types.Type{}
		}
	}
	return columns, nil
}

// Contents says what each of some files holds.
func (r Reader) Contents(ctx context.Context, source *spec.Source, wanted []compiler.File) (found []compiler.FileContents, err error) {
	inspected, err := r.inspect(ctx, source, pathsOf(wanted))
	if err != nil {
		return nil, err
	}
	for _, contents := range inspected.table.Files {
		found = append(found, compiler.FileContents(contents))
	}
	return found, nil
}

func pathsOf(list []compiler.File) []string {
	paths := make([]string, len(list))
	for i, file := range list {
		paths[i] = file.Path
	}
	return paths
}

// Locate says where a column first holds a value, as in a.csv:7. It is empty if it never does.
func (r Reader) Locate(ctx context.Context, source *spec.Source, column, value string) (string, error) {
	inspected, err := r.inspect(ctx, source, nil)
	if err != nil {
		return "", err
	}
	for _, file := range inspected.files {
		switch line, err := inspected.table.Locate(ctx, file, column, value); {
		case err != nil:
			return "", refusal(ctx, err)
		case line > 0 && source.URL != nil:
			return fmt.Sprintf("row %d of the reply", line), nil
		case line > 0 && source.Collection != nil:
			return fmt.Sprintf("document %d of %s", line, source.Collection.Name.Value), nil
		case line > 0:
			return fmt.Sprintf("%s:%d", file.Path, line), nil
		}
	}
	return "", nil
}

// inspect reads some of a source's files, or with nil all of them.
func (r Reader) inspect(ctx context.Context, source *spec.Source, paths []string) (inspection, error) {
	found, err := r.find(ctx, source)
	if err != nil {
		return inspection{}, err
	}
	chosen := map[string]bool{}
	for _, path := range paths {
		chosen[path] = true
	}
	inspected := inspection{atLeast: source.AtLeast, files: slices.DeleteFunc(slices.Clone(found.files), func(file files.File) bool { return paths != nil && !chosen[file.Path] })}
	for _, earlier := range found.tables {
		if slices.Equal(earlier.files, inspected.files) && maps.Equal(earlier.atLeast, inspected.atLeast) {
			return earlier, nil
		}
	}
	if err := found.objects.fetch(ctx, inspected.files); err != nil {
		return inspection{}, err
	}
	if len(inspected.files) == 0 {
		inspected.table, err = files.Empty(optionsOf(source))
	} else {
		inspected.table, err = files.Inspect(ctx, found.dir, inspected.files, optionsOf(source))
	}
	if err == nil {
		found.tables = append(found.tables, inspected)
	}
	return inspected, refusal(ctx, err)
}

// fileRows gives the rows of some files, with the cells that the feed's columns ask for.
func (r Reader) fileRows(ctx context.Context, feed *plan.Feed) types.Stream {
	return func(yield func(types.Row, error) bool) {
		inspected, err := r.inspect(ctx, feed.Source, feed.Files)
		if errors.Is(err, files.ErrNoColumns) {
			return
		} else if err != nil {
			yield(nil, err)
			return
		}
		defer inspected.table.Release()
		own := slices.Clone(inspected.table.Columns)
		for i := range own {
			own[i].Name = compiler.CopyName(own[i].Name)
		}
		positions := make([]int, len(feed.Columns))
		for i, column := range feed.Columns {
			positions[i] = load.FindColumn(own, column.Name)
			if positions[i] < 0 {
				positions[i] = slices.IndexFunc(own, func(c types.Column) bool { return dialects.Shorten(c.Name) == column.Name })
			}
		}
		fileAt, rowAt := load.FindColumn(feed.Columns, plan.FileColumn), load.FindColumn(feed.Columns, plan.RowColumn)
		cells, count := make(types.Row, len(feed.Columns)), feed.RowsBefore
		for _, file := range inspected.files {
			if fileAt >= 0 {
				cells[fileAt], count = types.ValueOf(file.Path), 0
			}
			for row, err := range inspected.table.Rows(ctx, file) {
				if err != nil {
					yield(nil, err)
					return
				}
				for i, position := range positions {
					if position >= 0 {
						cells[i] = row[position]
					}
				}
				count++
				cells[rowAt] = types.ValueOf(strconv.FormatInt(count, 10))
				if !yield(cells, nil) {
					return
				}
			}
		}
	}
}

// inspected returns an inspection that covers a file, and the file as that knows it.
func (r Reader) inspected(ctx context.Context, source *spec.Source, file compiler.File) (*files.Table, files.File, error) {
	found, err := r.find(ctx, source)
	if err != nil {
		return nil, files.File{}, err
	}
	for _, earlier := range slices.Backward(found.tables) {
		if _, covered := position(earlier.files, file.Path); covered {
			return earlier.table, found.named(file), nil
		}
	}
	all, err := r.inspect(ctx, source, nil)
	return all.table, found.named(file), err
}

// Prefixes describes the start of a file at each of some lengths, which shows whether it has only grown.
func (r Reader) Prefixes(ctx context.Context, source *spec.Source, file compiler.File, lengths []int64) ([]compiler.Prefix, error) {
	table, own, err := r.inspected(ctx, source, file)
	if errors.Is(err, files.ErrNoColumns) {
		return []compiler.Prefix{{}}, nil
	} else if err != nil {
		return nil, err
	}
	found, err := table.Prefixes(ctx, own, lengths)
	prefixes := make([]compiler.Prefix, len(found))
	for i, prefix := range found {
		prefixes[i] = compiler.Prefix(prefix)
	}
	return prefixes, refusal(ctx, err)
}

// Overlap compares a file with its landed copy. The answer is kept, because where DDL commits, a transaction that starts again
// may find the copy already made anew.
func (r Reader) Overlap(ctx context.Context, source *spec.Source, file compiler.File, earlier compiler.StoredRows) (*compiler.Overlap, error) {
	found, err := r.find(ctx, source)
	if err != nil {
		return nil, err
	}
	if known := found.overlaps[file]; known != nil || earlier.Query == "" {
		return known, nil
	}
	table, own, err := r.inspected(ctx, source, file)
	if err != nil {
		return nil, err
	}
	c, err := r.Connections.Get(ctx, earlier.Connection)
	if err != nil {
		return nil, err
	}
	c.Use(earlier.Table)
	err = c.Session.Query(ctx, earlier.Query, func(_ []types.Column, rows types.Stream) error {
		overlap, err := table.Overlap(ctx, own, earlier.Columns, rows)
		if err == nil {
			found.overlaps[file] = new(compiler.Overlap(overlap))
		}
		return err
	})
	return found.overlaps[file], fault.Wrap("compare "+file.Path+" with its landed copy", err)
}
