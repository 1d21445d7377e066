// Package atomicfile writes a file whole or not at all. A file that is replaced passes on its permissions,
// a symbolic link is written through, and missing folders are made.
package atomicfile

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Write gives a file some content.
func Write(path string, content []byte) error {
	return Make(path, func(draft string) error { return cannotWrite(path, os.WriteFile(draft, content, 0o666)) })
}

// Make has fill create a draft, which then takes the file's place. Whatever else fill leaves beside the draft is removed.
func Make(path string, fill func(draft string) error) error {
	target := path
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		target = resolved
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return cannotWrite(path, err)
	}
	// A private folder beside the file keeps the draft from other users and from globs, on the same file system.
	scratch, err := os.MkdirTemp(filepath.Dir(target), ".quern-draft-")
	if err != nil {
		return cannotWrite(path, err)
	}
	defer func() { _ = os.RemoveAll(scratch) }() // what stays is only clutter
	draft := filepath.Join(scratch, "draft")
	if err := fill(draft); err != nil {
		return err
	}
	return cannotWrite(path, replace(target, draft))
}

// replace moves draft to path once it is on disk.
func replace(path, draft string) error {
	file, err := os.OpenFile(draft, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if old, missing := os.Stat(path); missing == nil {
		err = file.Chmod(old.Mode().Perm())
	}
	if err := cmp.Or(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

// cannotWrite names the file that was asked for in place of the draft.
func cannotWrite(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w", path, cmp.Or(errors.Unwrap(err), err))
}
