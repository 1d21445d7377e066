package planner

import (
	"fmt"

	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
)

// guardLookups appends the queries that fail the run if a lookup finds two rows. They read the facts only if the dimension allows that.
func (p *planner) guardLookups() {
	for i, lookup := range p.bound.Lookups {
		rivals := plan.Slot(fmt.Sprint("rivals ", i))
		p.script.Read("see whether "+lookup.Alias+" has rows that a lookup cannot tell apart", load.Count(lookup.Rivals.Relation), rivals)
		p.script.Branch(&plan.Condition{Plus: []plan.Slot{rivals}, Meaning: "the lookup may find several rows"}, func() {
			p.script.Forbid("look for values that find two rows of "+lookup.Alias, "the lookup of "+lookup.Alias+" finds more than one row for these values",
				lookup.Repeats.Relation, lookup.Repeats.Items()...)
		})
	}
}
