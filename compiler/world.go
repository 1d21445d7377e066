package compiler

import (
	"github.com/quern-dev/quern/compiler/graph"
	"github.com/quern-dev/quern/compiler/schemas"
	"github.com/quern-dev/quern/compiler/source"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
)

// World is everything outside the project's YAML. An error that wraps a Refusal is reported as a mistake
// in the project; any other ends the compilation.
type World interface {
	Warehouse(connection string) (Warehouse, error)
	source.Files
}

// What a World says of its connections. Package schemas describes each.
type (
	Warehouse      = schemas.Warehouse
	DatabaseReader = schemas.DatabaseReader
	Snapshot       = *schemas.Snapshot
	Schema         = schemas.Schema
	Refusal        = schemas.Refusal
)

// What a World says of its files. Package source describes each.
type (
	File             = source.File
	FileComparer     = source.FileComparer
	FileContents     = source.FileContents
	Prefix           = source.Prefix
	StoredRows       = source.StoredRows
	Overlap          = source.Overlap
	ReplyError       = source.ReplyError
	NoRowsError      = source.NoRowsError
	CollectionSyncer = source.CollectionSyncer
	Outdated         = source.Outdated
)

// ErrNoContent is what a World's Files gives for an API that has answered without a body.
var ErrNoContent = source.ErrNoContent

// DocumentKey is the field that identifies a document of a collection.
const DocumentKey = source.DocumentKey

// Graph knows which dataset writes which table, and so what must run before what.
type Graph = graph.Graph

// NewGraph returns a project's graph. Home returns a connection's own schema, or empty text if that is not known.
func NewGraph(project *spec.Project, home func(connection string) string) *Graph {
	return graph.New(project, home)
}

// NewSnapshot returns the Snapshot of one attempt at a transaction, whose name no other transaction has.
// The versions of the tables that its datasets read and write can then be read together.
func NewSnapshot(name string, tables []types.TableName) Snapshot {
	return schemas.NewSnapshot(name, tables)
}

// Refuse marks an error as the project's fault.
func Refuse(err error) error { return schemas.Refuse(err) }

// InDialect returns a warehouse that has another's source tables and rows, but is planned for as an empty one of some other dialect.
// Questions, and any Prerequisite, are still in the server's own.
func InDialect(actual Warehouse, dialect *dialects.Dialect) Warehouse {
	return schemas.InDialect(actual, dialect)
}

// CopyName returns the name of a file's column in its landed copy.
func CopyName(header string) string { return source.CopyName(header) }
