package spec

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/quern-dev/quern/compiler/diag"
)

// SpacesDir is the folder of a project that holds its spaces.
const SpacesDir = "spaces"

// Options are what a load takes from outside the project's files.
type Options struct {
	// Environment is --env. When it is empty, QUERN_ENV chooses.
	Environment string
	// Tokens are the overrides from --token.
	Tokens map[string]string
	// LookupEnv reads variables. Nil means os.LookupEnv.
	LookupEnv func(string) (string, bool)
	// Overlay stands in for files or adds them, by their path in the project, with forward slashes.
	// Nil content withholds a file: it defines nothing, and if it is a space's, that space's folder is not read.
	Overlay map[string][]byte
}

// Load reads the project in dir. It always returns a Project with as much as could be read,
// so that later stages can report their own mistakes in the same pass.
func Load(dir string, options Options) (*Project, diag.List) {
	project := &Project{Dir: dir, lookupEnv: options.LookupEnv, spaces: map[string]*Space{}}
	var mistakes diag.List
	absolute, err := filepath.Abs(dir)
	if err == nil {
		project.Dir = absolute
		_, err = os.Stat(absolute)
	}
	if err != nil {
		mistakes.Add(diag.Pos{}, "cannot open the project %s: %v", dir, cause(err))
	}
	files := projectFiles{project.Dir, options.Overlay}

	settings := project.readSettings(files, options.Environment)
	mistakes = append(mistakes, settings.mistakes...)
	mistakes = append(mistakes, project.overrideTokens(options.Tokens, files)...)
	mistakes = append(mistakes, project.readSpaces(files, settings.anyConnection)...)
	mistakes = append(mistakes, project.followDefer()...)
	mistakes = append(mistakes, project.checkReaders()...)
	mistakes = append(mistakes, checkFormerNames(project)...)
	mistakes = append(mistakes, project.checkExports()...)
	project.noteMentions()

	var sorted diag.List
	errors.As(mistakes.Err(), &sorted)
	return project, sorted
}

// ReadSpace reads one space apart from any project, so its connections and variables need not exist.
func ReadSpace(path string, content []byte) (*Space, diag.List) {
	r := &reader{project: &Project{}, reporter: newReporter(path), anyConnection: true, unused: true}
	space := readSpace(r, r.open(projectFiles{overlay: map[string][]byte{path: content}}))
	return space, r.mistakes
}

func (p *Project) readSpaces(files projectFiles, anyConnection bool) (mistakes diag.List) {
	paths, err := files.spaceFiles()
	if err != nil {
		mistakes.Add(diag.Pos{}, "cannot read all of the folder %s: %v", SpacesDir, cause(err))
	}
	readers, spaces := make([]*reader, len(paths)), make([]*Space, len(paths))
	var workers sync.WaitGroup
	var next atomic.Int64
	for range min(runtime.GOMAXPROCS(0), len(paths)) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < len(paths); i = int(next.Add(1)) - 1 {
				readers[i] = &reader{project: p, reporter: newReporter(paths[i]), anyConnection: anyConnection}
				if folderOf(paths[i]) == "" {
					spaces[i] = readSpace(readers[i], readers[i].open(files))
				} else {
					spaces[i] = readMember(readers[i], files)
				}
			}
		})
	}
	workers.Wait()

	for i, space := range spaces {
		r := readers[i]
		if folder := folderOf(paths[i]); folder != "" {
			p.Space(folder).adopt(r, space)
		} else if first := p.Space(space.Name); first != nil {
			r.fail(diag.Pos{File: r.file}, "this file and %s name the same space, as case and extension do not count", first.Path).
				WithHint("rename one")
		} else {
			p.spaces[strings.ToLower(space.Name)] = space
			p.Spaces = append(p.Spaces, space)
		}
		mistakes = append(mistakes, r.mistakes...)
	}
	slices.SortFunc(p.Spaces, func(a, b *Space) int { return cmp.Compare(a.Name, b.Name) })
	return mistakes
}

// extensionPrefix starts the top-level keys that are ignored, so that anchors have a place to live.
const extensionPrefix = "x-"

// content reads the reader's file, and reports whether it could.
func (r *reader) content(files projectFiles) ([]byte, bool) {
	content, err := files.read(r.file.Path)
	if err != nil {
		r.fail(diag.Pos{File: r.file}, "cannot read the file: %v", cause(err))
	}
	return content, err == nil
}

// open reads and parses the reader's file.
func (r *reader) open(files projectFiles) *node {
	content, found := r.content(files)
	if !found {
		return &node{kind: badNode}
	}
	p := parser{reporter: &r.reporter}
	root := p.parse(content)
	r.droppedLines = p.droppedLines
	root.entries = slices.DeleteFunc(root.entries, func(e entry) bool { return strings.HasPrefix(e.key.Value, extensionPrefix) })
	return root
}

// cause drops the absolute path from a file error.
func cause(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}
