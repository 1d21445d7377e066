package rel

import (
	"slices"

	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Fields numbers the fields of one dataset's plans, and holds what has been declared of each.
// A field is a value for each row; a column is a field with a name.
type Fields struct {
	// Open is true when some columns cannot be known, after a mistake or before the data exists. Any name is then accepted.
	Open bool

	lower Lowering
	all   []field
}

// Lowering turns a plan whose root is an Output into a query for one engine.
type Lowering func(*Node) *tree.Query

type field struct {
	name string
	typ  types.Type
	// lineage is the field's own. A clearance holds for the field in every plan, also in one that was built before it was declared.
	lineage Lineage
	// cleared stops the clearances of the fields that it is computed from.
	cleared bool
	// parents and reveals are what the plan does not show: see Derive and Reveals.
	parents, reveals []tree.FieldID
}

// NewFields returns an empty set of fields. Relation.Query uses the lowering, which may be nil if that is never called.
func NewFields(lower Lowering) *Fields {
	return &Fields{lower: lower, all: make([]field, 1)} // the zero ID is no field
}

// Declare adds a field, for an operator to define.
func (f *Fields) Declare(name string, t types.Type) tree.FieldID {
	f.all = append(f.all, field{name: name, typ: t})
	return tree.FieldID(len(f.all) - 1)
}

// TypeOf returns the type that a field was declared with.
func (f *Fields) TypeOf(id tree.FieldID) types.Type { return f.all[id].typ }

// Trace adds to a field's own lineage.
func (f *Fields) Trace(id tree.FieldID, lineage Lineage) {
	own := &f.all[id].lineage
	own.Sources, own.Clearances = slices.Concat(own.Sources, lineage.Sources), slices.Concat(own.Clearances, lineage.Clearances)
}

// Derive declares that a field was computed from others outside the plan.
func (f *Fields) Derive(id tree.FieldID, parents ...tree.FieldID) {
	f.all[id].parents = append(f.all[id].parents, parents...)
}

// Reveals declares that a field gives away the values of others, as by its column's name, and so needs their clearances.
func (f *Fields) Reveals(id tree.FieldID, others ...tree.FieldID) {
	f.all[id].reveals = append(f.all[id].reveals, others...)
}

// Clear lets every reader see a field, whatever it is computed from.
func (f *Fields) Clear(id tree.FieldID) { f.all[id].cleared = true }
