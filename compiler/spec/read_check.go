package spec

import (
	"slices"
	"time"
)

// checkDraft holds the checks of one mapping, and their severity.
type checkDraft struct {
	checks []Check
	warns  bool
}

// checkKey is the key of one kind of check. A check with a mistake is left out.
func checkKey[V any](name, description string, value *form[V], check func(V) Check) key[checkDraft] {
	row := optional(name, description, value, func(d *checkDraft, v V) { d.checks = append(d.checks, check(v)) })
	read := row.read
	row.read = func(r *reader, n *node, draft *checkDraft) {
		mistakesBefore := r.mistakesMet
		read(r, n, draft)
		if r.mistakesMet > mistakesBefore {
			draft.checks = draft.checks[:len(draft.checks)-1]
		} else {
			draft.checks[len(draft.checks)-1].Pos = n.text.Pos
		}
	}
	return row
}

var checkKinds = []key[checkDraft]{
	checkKey("not_null", "Columns that must have a value.", columns, func(v []Text) Check { return Check{NotNull: v} }),
	checkKey("unique", "Columns whose values together never repeat.", columns, func(v []Text) Check { return Check{Unique: v} }),
	checkKey("rows", "Criteria on the number of rows.", expression, func(v Text) Check { return Check{Rows: v} }),
	checkKey("assert", "A condition that no row may fail.", expression, func(v Text) Check { return Check{Assert: v} }),
	checkKey("references", "Columns, each with the source.column that must hold its values.", nonEmpty(pairs(name, namedPair)),
		func(v []Named) Check { return Check{References: v} }),
	checkKey("fresh", "A column whose newest value must be recent.", freshForm, func(v Fresh) Check { return Check{Fresh: &v} }),
}

var freshForm = object("fresh", Fresh{},
	required("column", "A date or timestamp column.", name, func(f *Fresh, v Text) { f.Column = v }),
	required("within", "How old the newest value may be, such as 6h or 1d.", duration, func(f *Fresh, v time.Duration) { f.Within = v }),
)

var severityKey = optional("severity", "With warn, a failure is reported and the run commits. The default is error.", word("severity", "error", "warn"),
	func(d *checkDraft, v Text) { d.warns = v.Value == "warn" })

// checkForm gives a check for each key of a mapping.
var checkForm = then(object("a check", checkDraft{}, append(slices.Clip(checkKinds), severityKey)...), func(r *reader, n *node, draft checkDraft) []Check {
	if !slices.ContainsFunc(n.entries, func(e entry) bool { return e.key.Value != severityKey.name }) {
		r.oneOf(n, "a check", namesOf(checkKinds))
	}
	for i := range draft.checks {
		draft.checks[i].Warns = draft.warns
	}
	return draft.checks
})
