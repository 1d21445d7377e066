package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/collection"
	"github.com/quern-dev/quern/runner/fault"
	"github.com/quern-dev/quern/runner/files"
)

// documents is what has been found of a collection, beside its file.
type documents struct {
	newest time.Time
	// olderKeys has the keys of the documents that the file leaves out. It is zero if the file has them all.
	olderKeys files.File
	outdated  *compiler.Outdated
	compared  bool
}

// fetchDocuments saves a collection's documents as a file, which is then read like any other.
func (r Reader) fetchDocuments(ctx context.Context, source *spec.Source) (*sourceFiles, error) {
	connection, name := source.Collection.Connection.Value, source.Collection.Name.Value
	url, err := r.Project.Resolve(r.Project.Connections[connection])
	if err != nil {
		return nil, err
	}
	c, err := collection.Open(ctx, url, name)
	if errors.Is(err, fault.ErrNotFound) {
		return nil, refusal(ctx, err)
	} else if err != nil {
		return nil, fmt.Errorf("connection %s: %w", connection, err)
	}
	defer c.Close()
	request := collection.Request{Stamp: source.Sync.Timestamp.Value, From: source.From}
	if source.Collection.Mentions != "" {
		request.Needs = source.Collection.Needs
	}
	found, err := temporaryFiles()
	// The older keys are read first. A document that changes meanwhile is then in both files, rather than in neither.
	if err == nil && !source.From.IsZero() {
		found.documents.olderKeys, _, err = save(found.dir, "keys", func(out io.Writer) error { return c.FetchOlderKeys(ctx, request, out) })
	}
	if err != nil {
		return found, fault.Wrap("reading "+name, err)
	}
	file, size, err := save(found.dir, "documents", func(out io.Writer) (err error) {
		found.documents.newest, err = c.Fetch(ctx, request, out)
		return err
	})
	if size > 0 {
		file.Path = name + ".bson"
		found.files = []files.File{file}
	}
	return found, fault.Wrap("reading "+name, err)
}

func save(dir, name string, fetch func(io.Writer) error) (files.File, int64, error) {
	file := files.File{Path: name, Copy: filepath.Join(dir, name)}
	out, err := os.Create(file.Copy)
	if err != nil {
		return file, 0, err
	}
	hash := xxh3.New()
	err = fetch(io.MultiWriter(out, hash))
	size, seekErr := out.Seek(0, io.SeekCurrent)
	file.Hash = fmt.Sprintf("%x", hash.Sum128().Bytes())
	return file, size, errors.Join(err, seekErr, out.Close())
}

// Newest returns the latest stamp among the fetched documents of a collection.
func (r Reader) Newest(ctx context.Context, source *spec.Source) (time.Time, error) {
	found, err := r.find(ctx, source)
	if err != nil {
		return time.Time{}, err
	}
	return found.documents.newest, nil
}

// Outdated finds the rows of a collection's copy whose documents are recent or gone, as compiler.CollectionSyncer describes.
func (r Reader) Outdated(ctx context.Context, recent *spec.Source, copied compiler.StoredRows, limit int) (*compiler.Outdated, error) {
	found, err := r.find(ctx, recent)
	if err != nil || copied.Query == "" {
		return nil, err
	}
	if found.documents.compared {
		return found.documents.outdated, nil
	}
	unchanged, err := unchangedKeys(ctx, found.documents.olderKeys, found.files)
	if err != nil {
		return nil, err
	}
	c, err := r.Connections.Get(ctx, copied.Connection)
	if err != nil {
		return nil, err
	}
	c.Use(copied.Table)
	outdated, held, count := &compiler.Outdated{}, make([]bool, len(unchanged)), 0
	err = c.Session.Query(ctx, copied.Query, func(_ []types.Column, rows types.Stream) error {
		for row, err := range rows {
			if err != nil {
				return err
			}
			outdated.Last = max(outdated.Last, row[1].Int())
			if i, stays := slices.BinarySearch(unchanged, xxh3.HashString(row[0].Text)); !stays {
				outdated.Rows = append(outdated.Rows, row[1].Int())
			} else if held[i] { // two keys are spelled alike, as 1 and "1" are
				count = -1
			} else {
				held[i], count = true, count+1
			}
			if count < 0 || len(outdated.Rows) > limit {
				return nil
			}
		}
		if count == len(unchanged) {
			found.documents.outdated = outdated
		}
		return nil
	})
	found.documents.compared = err == nil
	return found.documents.outdated, fault.Wrap("compare the collection with its landed copy", err)
}

// unchangedKeys returns the sorted hashes of the older documents' keys, less those of any that have since become recent.
func unchangedKeys(ctx context.Context, older files.File, recent []files.File) ([]uint64, error) {
	var changed, unchanged []uint64
	for _, file := range recent {
		if err := files.EachValue(ctx, file, compiler.DocumentKey, func(key string) { changed = append(changed, xxh3.HashString(key)) }); err != nil {
			return nil, err
		}
	}
	slices.Sort(changed)
	err := files.EachValue(ctx, older, compiler.DocumentKey, func(key string) {
		hash := xxh3.HashString(key)
		if _, isRecent := slices.BinarySearch(changed, hash); !isRecent {
			unchanged = append(unchanged, hash)
		}
	})
	slices.Sort(unchanged)
	return unchanged, err
}
