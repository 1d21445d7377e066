package ingest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/quern-dev/quern/runner/bucket"
	"github.com/quern-dev/quern/runner/files"
)

// objects are the files of a source in a bucket. Each is fetched when it is first read, so one whose version is known never is.
type objects struct {
	bucket *bucket.Bucket
	// pending holds those that have not been fetched.
	pending map[files.File]bucket.Object
}

// listObjects returns a source whose files' copies will lie in a temporary folder.
func listObjects(ctx context.Context, address string) (*sourceFiles, error) {
	b, pattern, err := bucket.Open(ctx, address)
	if err != nil {
		return nil, refusal(ctx, err)
	}
	matched, err := b.Match(ctx, pattern)
	if err != nil {
		return nil, err
	}
	found, err := temporaryFiles()
	if err != nil {
		return nil, err
	}
	found.objects = objects{b, map[files.File]bucket.Object{}}
	for i, object := range matched {
		path := b.Address(object.Key)
		switch {
		case files.IsLockFile(path):
			continue
		case object.Size == 0:
			return found, refusal(ctx, fmt.Errorf("%s: %w", path, files.ErrZeroBytes))
		case object.Version == "":
			return found, fmt.Errorf("%s: the store gives no version of the object, so a change could not be seen", path)
		}
		file := files.File{Path: path, Hash: files.Version(path, object.Version), Copy: filepath.Join(found.dir, strconv.Itoa(i))}
		found.files, found.objects.pending[file] = append(found.files, file), object
	}
	if found.files == nil {
		return found, refusal(ctx, fmt.Errorf("%w %s", files.ErrNoMatch, b.Address(pattern)))
	}
	return found, nil
}

// fetch makes the copies that some files still lack.
func (o objects) fetch(ctx context.Context, wanted []files.File) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(bucket.Transfers)
	for _, file := range wanted {
		if object, pending := o.pending[file]; pending && groupCtx.Err() == nil {
			group.Go(func() error {
				copied, err := os.Create(file.Copy)
				if err != nil {
					return err
				}
				return errors.Join(o.bucket.Fetch(groupCtx, object, copied), copied.Close())
			})
		}
	}
	if err := errors.Join(group.Wait(), ctx.Err()); err != nil {
		return err
	}
	for _, file := range wanted {
		delete(o.pending, file)
	}
	return nil
}
