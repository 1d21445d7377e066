// Package export writes rows as CSV, JSON, JSON Lines, Parquet or a workbook, to a file or a bucket.
package export

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
)

// Format is a kind of file.
type Format uint8

// The formats. JSON is an array of objects, and JSONLines one object a line.
const (
	CSV Format = iota + 1
	JSON
	JSONLines
	Parquet
	Workbook
)

// FormatOf returns the format that a file's extension names.
func FormatOf(path string) (Format, error) {
	path, _ = spec.CutSettings(path)
	switch strings.ToLower(filepath.Ext(path)) {
	case ".csv":
		return CSV, nil
	case ".json":
		return JSON, nil
	case ".jsonl", ".ndjson":
		return JSONLines, nil
	case ".parquet":
		return Parquet, nil
	case ".xlsx":
		return Workbook, nil
	}
	return 0, fmt.Errorf("cannot tell the format of %s; name it .csv, .json, .jsonl, .parquet or .xlsx", path)
}

// Write writes rows in any of the formats that are text, and returns how many there were.
func Write(w io.Writer, format Format, columns []types.Column, rows types.Stream) (int64, error) {
	// What goes before the first row, between rows, after the last, and in place of all three without rows.
	var before, between, after, empty string
	appendRow := AppendObject
	switch format {
	case CSV:
		header := string(appendHeader(nil, columns)) + "\n"
		before, between, after, empty, appendRow = header, "\n", "\n", header, appendRecord
	case JSON:
		before, between, after, empty = "[\n", ",\n", "\n]\n", "[]\n"
	case JSONLines:
		between, after = "\n", "\n"
	default:
		return 0, errors.New("this format can only be written to a file")
	}
	out, count := bufio.NewWriterSize(w, 64<<10), int64(0)
	var line []byte
	lead, end := before, empty
	for row, err := range rows {
		if err != nil {
			return count, err
		}
		line = appendRow(append(line[:0], lead...), columns, row)
		if _, err := out.Write(line); err != nil {
			return count, err
		}
		lead, end, count = between, after, count+1
	}
	if _, err := out.WriteString(end); err != nil {
		return count, err
	}
	return count, out.Flush()
}

// WriteFile replaces a file or an object with some rows, in the format of its ending, and returns how many there were.
func WriteFile(ctx context.Context, path string, columns []types.Column, rows types.Stream) (int64, error) {
	destination, err := Open(ctx, path)
	if err != nil {
		return 0, err
	}
	written, err := destination.Write(ctx, columns, rows, Content{})
	if err != nil {
		return 0, err
	}
	return written.Rows, nil
}

// writeAny writes any format. It may make a private folder under scratch.
func writeAny(ctx context.Context, out io.Writer, format Format, scratch string, columns []types.Column, rows types.Stream) (int64, error) {
	switch format {
	case Parquet:
		return writeParquet(ctx, out, scratch, columns, rows)
	case Workbook:
		return writeWorkbook(out, columns, rows)
	}
	return Write(out, format, columns, rows)
}

// cancellable ends rows with an error when ctx does.
func cancellable(ctx context.Context, rows types.Stream) types.Stream {
	return func(yield func(types.Row, error) bool) {
		for row, err := range rows {
			if err == nil {
				err = ctx.Err()
			}
			if !yield(row, err) || err != nil {
				return
			}
		}
	}
}
