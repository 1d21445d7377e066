package main

import (
	"cmp"
	"errors"
	"os"
)

// withoutPath returns the cause of a file error, for a message that names the file itself.
func withoutPath(err error) error { return cmp.Or(errors.Unwrap(err), err) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
