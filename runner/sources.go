package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/files"
	"github.com/quern-dev/quern/runner/rest"
)

// sources reads files and URLs, each once however often its dataset is compiled. It is safe for concurrent use.
type sources struct {
	ctx     context.Context
	project *spec.Project
	// read is keyed by the source's *spec.File or *spec.URL.
	read sync.Map
	// answers holds what questions were answered before a run.
	answers sync.Map
}

// sourceFiles is what has been found of one source.
type sourceFiles struct {
	dir       string
	temporary bool
	files     []files.File
	// tables holds each inspection, with the files that it covered.
	tables []inspection
}

type inspection struct {
	files []files.File
	table *files.Table
}

func newSources(ctx context.Context, project *spec.Project) *sources {
	return &sources{ctx: ctx, project: project}
}

func (s *sources) close() {
	s.read.Range(func(key, _ any) bool {
		s.drop(key)
		return true
	})
}

// forget makes some datasets' sources be read afresh. Those of other datasets may be in use.
func (s *sources) forget(datasets []*spec.Dataset) {
	for _, dataset := range datasets {
		for source := range dataset.Sources() {
			s.drop(source.File)
			s.drop(source.URL)
		}
	}
}

func (s *sources) drop(key any) {
	if known, found := s.read.LoadAndDelete(key); found && known.(*sourceFiles).temporary {
		_ = os.RemoveAll(known.(*sourceFiles).dir) // it is in the system's temporary folder
	}
}

func (s *sources) find(source *spec.Source) (*sourceFiles, error) {
	key, locate := any(source.File), s.match
	if source.URL != nil {
		key, locate = source.URL, s.fetch
	}
	if known, found := s.read.Load(key); found {
		return known.(*sourceFiles), nil
	}
	found, err := locate(source)
	if err == nil {
		s.read.Store(key, found)
	}
	return found, err
}

func (s *sources) match(source *spec.Source) (*sourceFiles, error) {
	pattern, err := s.project.Resolve(source.File.Path)
	if err != nil {
		return nil, err
	}
	matched, err := files.Match(s.project.Dir, pattern)
	return &sourceFiles{dir: s.project.Dir, files: matched}, s.refusal(err)
}

// refusal blames the project for what is wrong with its files.
func (s *sources) refusal(err error) error {
	if err == nil || s.ctx.Err() != nil {
		return firstError(s.ctx.Err(), err)
	}
	return compiler.Refuse(err)
}

// fetch saves a REST source's rows as a file, which is then read like any other.
func (s *sources) fetch(source *spec.Source) (_ *sourceFiles, err error) {
	request := rest.Request{Path: source.URL.Path.Value, Headers: map[string]string{}}
	if request.URL, err = s.project.Resolve(source.URL.Address); err != nil {
		return nil, err
	}
	for name, value := range source.URL.Headers {
		if request.Headers[name], err = s.project.Resolve(value); err != nil {
			return nil, err
		}
	}
	found := &sourceFiles{temporary: true}
	if found.dir, err = os.MkdirTemp("", "quern-"); err != nil {
		return nil, err
	}
	const name = "response.jsonl"
	file, err := os.Create(filepath.Join(found.dir, name))
	if err == nil {
		err = errors.Join(rest.Fetch(s.ctx, request, file), file.Close())
	}
	if info, _ := os.Stat(filepath.Join(found.dir, name)); err == nil && info != nil && info.Size() > 0 {
		found.files, err = files.Match(found.dir, name)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(found.dir))
	}
	return found, nil
}

// Files implements compiler.World.
func (s *sources) Files(source *spec.Source) ([]compiler.File, error) {
	found, err := s.find(source)
	if err != nil {
		return nil, err
	}
	listed := make([]compiler.File, len(found.files))
	for i, file := range found.files {
		listed[i] = compiler.File(file)
	}
	return listed, nil
}

func optionsOf(source *spec.Source) files.Options {
	options := files.Options{Types: map[string]types.Type{}}
	if file := source.File; file != nil {
		options.Delimiter, options.Encoding, options.Decimal = file.Delimiter.Value, file.Encoding.Value, file.Decimal.Value
		options.DateFormat, options.Skip = file.DateFormat.Value, file.Skip
	}
	for _, column := range source.Types {
		options.Types[column.Name.Value] = column.Type
	}
	return options
}

// Inspect implements compiler.World.
func (s *sources) Inspect(source *spec.Source, wanted []compiler.File) ([]types.Column, error) {
	paths := make([]string, len(wanted))
	for i, file := range wanted {
		paths[i] = file.Path
	}
	inspected, err := s.inspect(source, paths)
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

// Locate implements compiler.World.
func (s *sources) Locate(source *spec.Source, column, value string) (string, error) {
	found, err := s.find(source)
	if err != nil {
		return "", err
	}
	var paths []string
	for _, file := range found.files {
		paths = append(paths, file.Path)
	}
	inspected, err := s.inspect(source, paths)
	if err != nil {
		return "", err
	}
	for _, file := range inspected.files {
		switch line, err := inspected.table.Locate(s.ctx, file, column, value); {
		case err != nil:
			return "", s.refusal(err)
		case line > 0 && source.URL != nil:
			return fmt.Sprintf("row %d of the reply", line), nil
		case line > 0:
			return fmt.Sprintf("%s:%d", file.Path, line), nil
		}
	}
	return "", nil
}

func (s *sources) inspect(source *spec.Source, paths []string) (inspection, error) {
	found, err := s.find(source)
	if err != nil {
		return inspection{}, err
	}
	chosen := map[string]bool{}
	for _, path := range paths {
		chosen[path] = true
	}
	inspected := inspection{files: slices.DeleteFunc(slices.Clone(found.files), func(file files.File) bool { return !chosen[file.Path] })}
	for _, earlier := range found.tables {
		if slices.Equal(earlier.files, inspected.files) {
			return earlier, nil
		}
	}
	if len(inspected.files) == 0 {
		inspected.table, err = files.Empty(optionsOf(source))
	} else {
		inspected.table, err = files.Inspect(s.ctx, found.dir, inspected.files, optionsOf(source))
	}
	if err == nil {
		found.tables = append(found.tables, inspected)
	}
	return inspected, s.refusal(err)
}
