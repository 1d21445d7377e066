package planner

import (
	"maps"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects/types"
)

// administer gives the dataset's own table its grants and, if Quern made it, its comments. The load's statements start at first.
func (p *planner) administer(table *types.Table, record *plan.Record, first int) {
	dataset, script := p.unit.Dataset, p.script
	if dataset.Transitory {
		return
	}
	remade := slices.ContainsFunc(script.Statements[first:], func(s plan.Statement) bool { return s.Kind == plan.Define && s.Table == table.Name })
	loaded, granted := len(script.Statements), record.Grants
	script.Grant(table, record, dataset.AllGrants(), remade && (table.View || script.Reshaped))
	if record.Owner {
		texts := map[string]string{}
		describe := func(name, description string) {
			if text := strings.TrimSpace(description); text != "" {
				texts[strings.ToLower(name)] = text
			}
		}
		describe("", dataset.Description)
		for _, column := range p.bound.Rows.Columns {
			describe(column.Name, column.Description)
		}
		script.Comment(table, record, texts, remade)
	}
	if len(script.Statements) > loaded || !maps.EqualFunc(granted, record.Grants, slices.Equal) {
		record.Checks = "" // no run may be skipped until this is done
	}
}

// checkLinks reports the names in the dataset's links that are no column of its table.
func (p *planner) checkLinks(record *plan.Record) {
	for _, link := range p.unit.Dataset.Links {
		for _, name := range append(link.Columns(), link.Column) {
			if !record.Defines(name.Value) && !p.unit.Fields.Open {
				p.unit.Fail(name.Pos, "unknown column %q", name.Value).Suggest(name.Value, record.Columns)
			}
		}
	}
}
