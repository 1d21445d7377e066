package files

import (
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrChanged means that a file's content no longer has the hash that Match gave it.
var ErrChanged = errors.New("the file changed while it was being read; run again once it is complete")

const encodingAdvice = "set the `encoding` option to the file's own, such as windows-1252 or utf-16"

type format uint8

const (
	delimited format = iota
	jsonObjects
	parquet
	workbook
	documents
)

// hasHeader is false where a column shows only in the rows that have it.
func (f format) hasHeader() bool { return f != jsonObjects && f != documents }

// extension returns a name's extension in lower case, looking past .gz.
func extension(name string) string {
	return path.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz"))
}

func isCompressed(name string) bool { return strings.EqualFold(path.Ext(name), ".gz") }

func formatOf(name string, options Options) (format, error) {
	switch extension(name) {
	case ".csv", ".tsv", ".tab", ".psv", ".txt":
		return delimited, nil
	case ".json", ".jsonl", ".ndjson":
		return jsonObjects, nil
	case ".parquet":
		return parquet, nil
	case ".xlsx", ".xlsm":
		return workbook, nil
	case ".bson":
		return documents, nil
	}
	if options.Delimiter != "" {
		return delimited, nil
	}
	if slices.Contains([]string{".xls", ".xlsb", ".ods", ".numbers"}, extension(name)) {
		return 0, errors.New("this kind of workbook cannot be read; save it as .xlsx")
	}
	return 0, errors.New("unknown kind of file; name it .csv, .tsv, .json, .jsonl, .parquet or .xlsx, or set the `delimiter` option")
}

// decoderFor leaves UTF-8 as it is, so that invalid bytes are reported rather than replaced.
func decoderFor(name string) (transform.Transformer, error) {
	if name == "" {
		return transform.Nop, nil
	}
	encoding, err := htmlindex.Get(name)
	if err != nil {
		return nil, fmt.Errorf("unknown encoding %q; write a name such as utf-8, utf-16, windows-1252 or shift_jis", name)
	}
	if encoding == unicode.UTF8 {
		return transform.Nop, nil
	}
	return encoding.NewDecoder(), nil
}

// errStopped ends a reading early without fault.
var errStopped = errors.New("stopped")

// readText is readContent for text.
func readText(ctx context.Context, dir string, file File, encoding string, read func(io.Reader) error) error {
	decoder, err := decoderFor(encoding)
	if err != nil {
		return err
	}
	return readContent(ctx, dir, file, func(content io.Reader) error {
		return read(transform.NewReader(content, unicode.BOMOverride(decoder)))
	})
}

// readContent hands a file's unpacked content to read and, unless that returns errStopped, proves that it was the expected one.
func readContent(ctx context.Context, dir string, file File, read func(io.Reader) error) error {
	opened, err := os.Open(file.local(dir))
	if err != nil {
		return withoutPath(err)
	}
	defer func() { _ = opened.Close() }()
	hash := xxh3.New()
	hashed := io.TeeReader(contextReader{ctx, opened}, hash)
	content := hashed
	if isCompressed(file.Path) {
		content, err = gzip.NewReader(hashed)
	}
	if err == nil {
		err = read(content)
	}
	if errors.Is(err, errStopped) || file.Copy != "" {
		return err
	}
	// A change explains any other fault, so it is looked for even after one.
	if _, drainErr := io.Copy(io.Discard, hashed); drainErr != nil {
		return drainErr
	}
	if Version(file.Path, digest(hash)) != file.Hash {
		return ErrChanged
	}
	return err
}

// withSeekable is readContent for a format that is read at any offset. It hands use the path of the unpacked content.
func withSeekable(ctx context.Context, dir string, file File, use func(name string) error) error {
	name, err := filepath.Abs(file.local(dir))
	if err != nil {
		return err
	}
	readable, remove, err := unpack(ctx, name)
	if err == nil {
		defer remove()
		err = use(readable)
	}
	if errors.Is(err, errStopped) || ctx.Err() != nil || file.Copy != "" {
		return errors.Join(ctx.Err(), err)
	}
	if hash, hashErr := hashFile(ctx, name); hashErr != nil || Version(file.Path, hash) != file.Hash {
		return cmp.Or(ctx.Err(), ErrChanged)
	}
	return err
}

// unpack copies a gzipped file to one that can be read at any offset. A name that ends in .gz
// may also stand for compression within the file, which needs no copy.
func unpack(ctx context.Context, name string) (readable string, remove func(), err error) {
	packed, err := os.Open(name)
	if err != nil {
		return "", nil, withoutPath(err)
	}
	defer func() { _ = packed.Close() }()
	content, err := gzip.NewReader(packed)
	if err != nil {
		return name, func() {}, nil
	}
	plain, err := os.CreateTemp("", "quern-unpacked-")
	if err != nil {
		return "", nil, err
	}
	remove = func() { _ = os.Remove(plain.Name()) }
	_, err = io.Copy(plain, contextReader{ctx, content})
	err = errors.Join(err, plain.Close())
	if err != nil {
		remove()
	}
	return plain.Name(), remove, err
}

type contextReader struct {
	ctx    context.Context
	reader io.Reader
}

func (r contextReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.reader.Read(p)
}
