package source

import (
	"errors"

	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
)

// Files reads the files and URLs of sources. It must give the same answers for as long as one compiler asks.
type Files interface {
	// Files lists the files of a file, url or collection source. Inspect finds the columns of some of them; an empty one has no type.
	Files(source *spec.Source) ([]File, error)
	Inspect(source *spec.Source, files []File) ([]types.Column, error)
	// Locate says where a column of those files first holds a value, as in a.csv:7. It is empty if it never does.
	Locate(source *spec.Source, column, value string) (string, error)
}

// File is a file's path and a hash of its content.
type File struct{ Path, Hash string }

// FileComparer is a Files that can tell how files have changed. Without it, damaged files go unnoticed, and none can be appended once.
type FileComparer interface {
	// Contents tells what each of some inspected files holds.
	Contents(source *spec.Source, files []File) ([]FileContents, error)
	// Prefixes returns those of an inspected file's prefixes that have one of some lengths, and last the whole file's.
	Prefixes(source *spec.Source, file File, lengths []int64) ([]Prefix, error)
	// Overlap compares an inspected file with its earlier version. It is nil if that is not to be had.
	// It must keep its answer, since the copy may have been made anew by the time that it is asked again.
	Overlap(source *spec.Source, file File, earlier StoredRows) (*Overlap, error)
}

// ReplyError means that an API has sent an error in place of rows.
type ReplyError struct{ Cause error }

func (e ReplyError) Error() string { return e.Cause.Error() }

// ErrNoContent is what Files gives for an API that has answered without a body. That does not prove that it has no rows.
var ErrNoContent = errors.New("the reply has status 204 and no content")

// NoRowsError means that a source, such as an empty JSON array, has no rows and so shows no columns.
// Those of the last run then stand.
type NoRowsError struct{ Cause error }

func (e NoRowsError) Error() string { return e.Cause.Error() }

// inspectFiles returns the columns of some files together, and what each of them holds.
func inspectFiles(reader Files, source *spec.Source, files []File) (columns []types.Column, contents []FileContents, err error) {
	columns, err = reader.Inspect(source, files)
	if comparer, ok := reader.(FileComparer); ok && err == nil {
		contents, err = comparer.Contents(source, files)
	}
	return columns, contents, err
}

// FileContents is what one file holds.
type FileContents struct {
	Path    string
	Columns []string
	Rows    int
	// HasHeader is false for JSON, which shows a column only where a row has it.
	HasHeader bool
	// Folders is how many of the columns come from the names of its folders.
	Folders int
}

// Prefix identifies the first rows of a file. Records hold it, so its JSON names are a lasting format.
type Prefix struct {
	Rows   int64  `json:"rows"`
	Digest string `json:"digest"`
}

// StoredRows is a query for a file's rows, in their order. Columns are the file's own names for those of the query.
type StoredRows struct {
	Connection, Query string
	Table             types.TableName
	Columns           []string
}

// Overlap is what a file has of the rows of its earlier version.
type Overlap struct {
	// Earlier counts that version's rows. Leads is true if the file starts with all of them, in their order.
	Earlier int64
	Leads   bool
	// Line is the file's first that repeats one of them, or 0.
	Line int
}
