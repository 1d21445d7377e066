// Package ingest brings in the rows that pass through Quern: from files, buckets, REST APIs, collections, other connections and text analysis.
package ingest

import (
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/files"
)

// Cache keeps what has been read of files and URLs, so that each is read once however often its dataset is compiled.
// Goroutines may share it if they read different sources. Its zero value is empty.
type Cache struct {
	mutex   sync.Mutex
	sources map[sourceKey]*sourceFiles
}

type sourceKey struct {
	file       *spec.File
	url        *spec.URL
	collection *spec.Collection
	from       int64
}

func keyOf(source *spec.Source) sourceKey {
	return sourceKey{source.File, source.URL, source.Collection, source.From.UnixMicro()}
}

// sourceFiles is what has been found of one source.
type sourceFiles struct {
	dir       string
	temporary bool
	files     []files.File
	// noContent is true for a URL that has answered without a body.
	noContent bool
	// tables holds each inspection, with the files that it covered.
	tables   []inspection
	overlaps map[compiler.File]*compiler.Overlap
	// objects and documents are zero for other kinds of source.
	objects   objects
	documents documents
}

// temporaryFiles returns a source without files, in a new folder for what is fetched.
func temporaryFiles() (*sourceFiles, error) {
	dir, err := os.MkdirTemp("", "quern-")
	if err != nil {
		return nil, err
	}
	return &sourceFiles{dir: dir, temporary: true}, nil
}

// discard frees what is open, and removes what has been fetched. The source may be nil.
func (s *sourceFiles) discard() {
	if s == nil {
		return
	}
	for _, inspected := range s.tables {
		inspected.table.Release()
	}
	if s.temporary {
		_ = os.RemoveAll(s.dir) // it is in the system's temporary folder
	}
}

// named returns the file that the compiler means, with where its content lies.
func (s *sourceFiles) named(file compiler.File) files.File {
	if i, found := position(s.files, file.Path); found && s.files[i].Hash == file.Hash {
		return s.files[i]
	}
	return files.File{Path: file.Path, Hash: file.Hash}
}

func position(sorted []files.File, path string) (int, bool) {
	return slices.BinarySearchFunc(sorted, path, func(f files.File, path string) int { return strings.Compare(f.Path, path) })
}

type inspection struct {
	files   []files.File
	atLeast map[string]types.Type
	table   *files.Table
}

func (c *Cache) get(source *spec.Source) *sourceFiles {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.sources[keyOf(source)]
}

func (c *Cache) put(source *spec.Source, found *sourceFiles) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.sources == nil {
		c.sources = map[sourceKey]*sourceFiles{}
	}
	c.sources[keyOf(source)] = found
}

// Forget makes some datasets' sources be read afresh. Those of other datasets may be in use.
func (c *Cache) Forget(datasets []*spec.Dataset) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, dataset := range datasets {
		for source := range dataset.Sources() {
			c.drop(keyOf(source))
			for key := range c.sources {
				if key.collection != nil && key.collection == source.Collection { // its recent documents
					c.drop(key)
				}
			}
		}
	}
}

// Close forgets every source, and removes what was fetched.
func (c *Cache) Close() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for key := range c.sources {
		c.drop(key)
	}
}

func (c *Cache) drop(key sourceKey) {
	c.sources[key].discard()
	delete(c.sources, key)
}
