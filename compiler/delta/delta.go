// Package delta carries the changes of a plan's tables through its operators, with one rule for each.
//
// A change has one of two forms. Signed rows are the exact difference: each row with a weight of 1 if it came, and -1 if it went.
// A region is some values of some fields, such that every row that came or went has one of them.
//
//	signed rows ─▶ filter, project, unnest, union, join ─▶ signed rows ─▶ an aggregate's summary ─▶ a region
//	signed rows or keys ─▶ any operator but a limit ─▶ a region ─▶ the plan, restricted to that region
//	a region ─▶ a limit's first rows
//
// Rules read only the tables as they are now, and the changes.
package delta

import (
	"errors"

	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Change is what has happened to the table that a scan reads.
type Change struct {
	// Rows has fields of the scan, under the same IDs. With a Weight they are signed rows, and have all that the plan reads.
	// Otherwise they are the keys of the rows that may have changed.
	Rows   *rel.Node
	Weight tree.FieldID
}

// Flow follows the changes through one plan. The statements that it needs go into a script.
type Flow struct {
	work    workspace
	changes map[*rel.Node]Change
	// needed holds the fields that the plan reads of each node.
	needed map[*rel.Node]rel.FieldSet
	// exact holds the text fields that compare by code point, as a column of their type would not.
	exact rel.FieldSet

	changed  map[*rel.Node]bool
	signable map[*rel.Node]bool
	signs    map[*rel.Node]Change
	covers   map[*rel.Node]cover
	steps    int

	// Seeks lists the columns by which the statements look for rows in tables.
	Seeks []Seek
}

// Seek is some columns of a table, of which an index should start with one.
type Seek struct {
	Table   types.TableName
	Columns []string
	// Rare is true if few runs look there.
	Rare bool
}

// mostSteps bounds the work on a plan that reads its parts many times over.
const mostSteps = 2000

var errIntricate = errors.New("its steps read the same rows too many times")

// New returns the flow through a plan, whose root is an Output. Changes holds those of its scans. A scan without one is unchanged.
func New(script *load.Script, plan *rel.Node, changes map[*rel.Node]Change) *Flow {
	f := &Flow{
		work: workspace{Script: script}, changes: changes, needed: rel.Needed(plan),
		changed: map[*rel.Node]bool{}, signable: map[*rel.Node]bool{}, signs: map[*rel.Node]Change{}, covers: map[*rel.Node]cover{},
	}
	for _, n := range rel.Nodes(plan) {
		for _, definition := range n.Defines() {
			if f.comparesExactly(definition.Expr) {
				f.exact = f.exact.With(definition.Field)
			}
		}
	}
	return f
}

func (f *Flow) comparesExactly(e *tree.Expr) bool {
	return e.Op == tree.Exact || e.Op == tree.Sorted || e.Op == tree.Field && f.exact.Has(e.Field)
}

// Err says why the statements so far cannot be used, if they cannot.
func (f *Flow) Err() error {
	if f.steps > mostSteps {
		return errIntricate
	}
	return f.work.err
}

func (f *Flow) isChanged(n *rel.Node) bool {
	changed, known := f.changed[n]
	if known {
		return changed
	}
	_, changed = f.changes[n]
	for _, input := range n.Inputs() {
		changed = changed || f.isChanged(input)
	}
	f.changed[n] = changed
	return changed
}

// storable reports whether a value means the same once it is a column of a work table.
func (f *Flow) storable(value *tree.Expr) bool {
	return !f.comparesExactly(value) && !value.Type.Restricted && value.Type.Kind != types.Null && !f.work.Dialect.IsFiner(value.Type)
}

// matchable reports whether rows can be found by a value.
func (f *Flow) matchable(value *tree.Expr) bool {
	t := value.Type
	ownCollation := t.Collation != "" && t.Collation != f.work.Dialect.Server.Collation // a work table's column would lose it
	return f.storable(value) && t.Kind != types.JSON && t.Kind != types.Other && !ownCollation
}

// Adopt gives a frame's columns the fields that a scan has for the columns of the same names.
func Adopt(scan *rel.Node, frame *rel.Frame) *rel.Node {
	original, rows := scan.Op().(rel.Scan), frame.Fork()
	for i, column := range original.Columns {
		if at := frame.Index(column.Name); at >= 0 {
			definition := rel.Definition{Field: original.Fields[i], Name: column.Name, Expr: rows.Ref(frame.Columns[at].ID)}
			rows.Add(rel.Project{Definition: definition, Faults: rel.Safe})
		}
	}
	return rows.Node
}
