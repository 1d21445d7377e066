package dialects

import "github.com/quern-dev/quern/dialects/tree"

// MergesInPlace reports whether a keyed load is one MERGE from its comparison, with no work table.
// That suits an engine on which each statement is slow, and a work table takes several.
func (d *Dialect) MergesInPlace() bool { return d.MergeCounts != nil }

// MergeFromQuery prints a MERGE whose changes are the rows of a CTE.
func (d *Dialect) MergeFromQuery(merge tree.Merge) (string, error) {
	changes, err := d.Select(merge.Changes.CTE.Query)
	if err != nil {
		return "", err
	}
	p := &printer{Dialect: d, qualified: true}
	target := p.table(*merge.Target.Table) + " AS " + p.made(p.enter(merge.Target, merge.Target.Alias))
	source := "(\n" + changes + "\n) AS " + p.made(p.enter(merge.Changes, merge.Changes.Alias))
	return p.finish(p.merges(merge, "MERGE INTO "+target+"\nUSING "+source)[0])
}
