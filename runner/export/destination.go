package export

import (
	"context"
	"crypto/md5"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/atomicfile"
	"github.com/quern-dev/quern/runner/bucket"
)

// Destination is a file or an object that rows are written to.
type Destination struct {
	// Name is its path, or its address without settings.
	Name   string
	format Format
	// bucket is nil for a file.
	bucket *bucket.Bucket
	key    string
}

// Content identifies what a destination holds. It is zero if there is nothing.
type Content struct {
	// Version is the store's own. MD5 is empty where the store does not know it. That hash is the one that stores report.
	Version string `json:"version"`
	MD5     string `json:"md5"`
}

// Open returns the destination that a path or a bucket's address names. Its ending says the format.
func Open(ctx context.Context, path string) (d Destination, err error) {
	d.Name, _ = spec.CutSettings(path)
	d.format, err = FormatOf(path)
	if err == nil && spec.InBucket(path) {
		d.bucket, d.key, err = bucket.Open(ctx, path)
	}
	return d, err
}

// Content is zero too if it cannot be read, as with credentials that may only write.
func (d Destination) Content(ctx context.Context) Content {
	if d.bucket != nil {
		object, err := d.bucket.Stat(ctx, d.key)
		if err != nil {
			return Content{}
		}
		return Content{object.Version, hex.EncodeToString(object.MD5)}
	}
	if info, err := os.Stat(d.Name); err != nil || !info.Mode().IsRegular() {
		return Content{}
	}
	file, err := os.Open(d.Name)
	if err != nil {
		return Content{}
	}
	defer func() { _ = file.Close() }() // It was only read.
	hash := md5.New()
	if _, err := io.Copy(hash, file); err != nil {
		return Content{}
	}
	sum := hex.EncodeToString(hash.Sum(nil))
	return Content{sum, sum}
}

// Written is the outcome of Write.
type Written struct {
	Rows    int64
	Content Content
	// Same is true if the destination held just that already, and was left alone.
	Same bool
}

var errSame = errors.New("the content is the same")

// Write replaces the destination whole or not at all, unless the rows give the content that it is known to hold.
// A file that is replaced passes on its permissions.
func (d Destination) Write(ctx context.Context, columns []types.Column, rows types.Stream, holds Content) (written Written, err error) {
	fill := func(draft io.Writer, scratch string) (err error) {
		hash := md5.New()
		written.Rows, err = writeAny(ctx, io.MultiWriter(draft, hash), d.format, scratch, columns, cancellable(ctx, rows))
		sum := hex.EncodeToString(hash.Sum(nil))
		written.Content = Content{sum, sum}
		if err == nil && sum == holds.MD5 {
			return errSame
		}
		return err
	}
	if d.bucket == nil {
		err = atomicfile.Make(d.Name, func(draft io.Writer) error { return fill(draft, filepath.Dir(d.Name)) })
	} else if err = d.upload(ctx, fill); err == nil {
		written.Content.Version = d.Content(ctx).Version
	}
	if errors.Is(err, errSame) {
		return Written{written.Rows, holds, true}, nil
	}
	return written, err
}

func (d Destination) upload(ctx context.Context, fill func(draft io.Writer, scratch string) error) error {
	draft, err := os.CreateTemp("", "quern-export-")
	if err != nil {
		return err
	}
	defer func() { _ = errors.Join(draft.Close(), os.Remove(draft.Name())) }() // It is in the system's temporary folder.
	if err := fill(draft, os.TempDir()); err != nil {
		return err
	}
	size, err := draft.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	return d.bucket.Put(ctx, d.key, contentTypes[d.format], io.NewSectionReader(draft, 0, size))
}

var contentTypes = map[Format]string{
	CSV: "text/csv; charset=utf-8", JSON: "application/json", JSONLines: "application/x-ndjson", Parquet: "application/vnd.apache.parquet",
	Workbook: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
