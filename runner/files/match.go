package files

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/zeebo/xxh3"
)

// File is one version of a file.
type File struct {
	// Path has slashes, and is relative to the directory given to Match unless the pattern was absolute.
	Path string
	// Hash identifies the content.
	Hash string
	// Copy is set if the content has been fetched, and says where it lies. Nobody else writes there, so Hash may be any kind of version.
	Copy string
}

// local returns where the content is on disk.
func (f File) local(dir string) string { return cmp.Or(f.Copy, locate(dir, f.Path)) }

// Errors of Match, which hold for the objects of a bucket too.
var (
	ErrNoMatch   = errors.New("no file matches")
	ErrZeroBytes = errors.New("the file is empty (zero bytes), as a failed export leaves it")
)

// IsLockFile reports whether a file is the one that Excel keeps beside a workbook while that is open.
func IsLockFile(name string) bool { return strings.HasPrefix(path.Base(name), "~$") }

// Match returns the files that a path or glob names, sorted. ** crosses folders, and wildcards pass over hidden files.
// No match and a file of zero bytes are errors, so that missing input never reads as an empty source.
func Match(ctx context.Context, dir, pattern string) ([]File, error) {
	paths, err := glob(dir, path.Clean(filepath.ToSlash(pattern)))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", pattern, err)
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("%w %s", ErrNoMatch, pattern)
	}
	slices.Sort(paths)
	var files []File
	for _, name := range slices.Compact(paths) {
		file := File{Path: name}
		hash, err := hashFile(ctx, locate(dir, name))
		if err != nil {
			return nil, inFile(file, err)
		}
		file.Hash = Version(name, hash)
		files = append(files, file)
	}
	return files, nil
}

func glob(dir, pattern string) ([]string, error) {
	// A file's own name may hold brackets or braces.
	if info, err := os.Stat(locate(dir, pattern)); err == nil {
		if info.IsDir() {
			return nil, fmt.Errorf("this is a folder; name its files, as in %s/*.csv", pattern)
		}
		return []string{pattern}, nil
	}
	base, rest := doublestar.SplitPattern(pattern)
	names, err := doublestar.Glob(os.DirFS(locate(dir, base)), rest,
		doublestar.WithFilesOnly(), doublestar.WithFailOnIOErrors(), doublestar.WithNoHidden())
	for i, name := range names {
		names[i] = path.Join(base, name)
	}
	return slices.DeleteFunc(names, IsLockFile), err
}

func locate(dir, name string) string {
	name = filepath.FromSlash(name)
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

func hashFile(ctx context.Context, name string) (string, error) {
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return "", withoutPath(err)
	case !info.Mode().IsRegular():
		return "", errors.New("not a regular file")
	case info.Size() == 0:
		return "", ErrZeroBytes
	}
	content, err := os.Open(name)
	if err != nil {
		return "", withoutPath(err)
	}
	defer func() { _ = content.Close() }()
	hash := xxh3.New()
	_, err = io.Copy(hash, contextReader{ctx, content})
	return digest(hash), err
}

func digest(hash *xxh3.Hasher) string {
	sum := hash.Sum128().Bytes()
	return hex.EncodeToString(sum[:])
}

// withoutPath drops the full path from an error that will be shown under the file's own name.
func withoutPath(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}
