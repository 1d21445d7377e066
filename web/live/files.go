package live

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/spec/yamledit"
	"github.com/quern-dev/quern/runner/atomicfile"
)

// ErrChanged means that a file is no longer the one that an edit started from.
var ErrChanged = errors.New("the file has changed since it was read")

// files holds a project's YAML and SQL by its path in the project.
type files map[string][]byte

func (f files) equal(other files) bool { return maps.EqualFunc(f, other, bytes.Equal) }

// of returns the files of one space.
func (f files) of(space *spec.Space) files {
	own := files{}
	for name, content := range f {
		if content != nil && space.Owns(name) {
			own[name] = content
		}
	}
	return own
}

// readFiles leaves out what it cannot read, for the loader to report.
func readFiles(dir string) files {
	found := files{}
	for _, name := range append(spec.SpaceFiles(dir), "quern.yaml", "quern.yml") {
		if content, err := readFile(filepath.Join(dir, name)); err == nil {
			found[name] = content
		}
	}
	return found
}

func readFile(name string) ([]byte, error) {
	if info, err := os.Stat(name); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not an ordinary file", filepath.Base(name))
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(io.LimitReader(file, spec.MaxFileSize+1))
	return content, errors.Join(err, file.Close())
}

func revisionOf(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

// Read returns a file as it is on disk, with \n for line endings, and a revision that stands for its bytes.
func (p *Project) Read(path string) (text, revision string, err error) {
	content, err := readFile(filepath.Join(p.config.Dir, path))
	if err != nil {
		return "", "", err
	}
	text, err = yamledit.Decode(content)
	return text, revisionOf(content), err
}

// Paths lists a space's own file, whether it exists or not, and then those in its folder.
func (p *Project) Paths(space *spec.Space) []string {
	inFolder := slices.DeleteFunc(spec.SpaceFiles(p.config.Dir), func(path string) bool { return path == space.Path || !space.Owns(path) })
	return append([]string{space.Path}, inFolder...)
}

// Change is a new text for a file that is still at a revision, or with no revision for one that does not exist yet.
type Change struct {
	Path     string `json:"path"`
	Text     string `json:"text"`
	Revision string `json:"revision,omitempty"`
}

// Verify fails with ErrChanged unless every file is the one that its change started from.
func (p *Project) Verify(changes []Change) error {
	_, err := p.encode(changes)
	return err
}

// Write makes changes that Verify passes, and returns the new revisions.
// Each file appears whole or not at all, and keeps its line endings, byte order mark, permissions and link.
func (p *Project) Write(changes []Change) (revisions []string, err error) {
	p.saving.Lock()
	defer p.saving.Unlock()
	contents, err := p.encode(changes)
	if err != nil {
		return nil, err
	}
	for i, content := range contents {
		if err := atomicfile.Write(filepath.Join(p.config.Dir, changes[i].Path), content); err != nil {
			return nil, err
		}
		revisions = append(revisions, revisionOf(content))
	}
	return revisions, nil
}

// encode returns the content that each change would give its file.
func (p *Project) encode(changes []Change) (contents [][]byte, err error) {
	for _, change := range changes {
		old, err := readFile(filepath.Join(p.config.Dir, change.Path))
		switch {
		case errors.Is(err, fs.ErrNotExist) && change.Revision == "":
		case errors.Is(err, fs.ErrNotExist), err == nil && change.Revision != revisionOf(old):
			return nil, fmt.Errorf("%s: %w", change.Path, ErrChanged)
		case err != nil:
			return nil, err
		}
		content, err := yamledit.Encode(change.Text, old)
		if err != nil {
			return nil, err
		}
		contents = append(contents, content)
	}
	return contents, nil
}
