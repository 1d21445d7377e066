package planner

import (
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/bind"
	"github.com/quern-dev/quern/compiler/graph"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/schemas"
	"github.com/quern-dev/quern/compiler/spec"
)

// following returns what a load needs for its table to follow the definition.
// It is nil for a table that the dataset writes twice, since neither load knows all its columns.
func (p *planner) following(at schemas.Target, rows *rel.Frame) *load.Following {
	writes := 0
	for _, table := range p.unit.Graph.Targets(p.unit.Dataset, p.unit.Connection.Home()) {
		if strings.EqualFold(table.String(), at.Name.String()) {
			writes++
		}
	}
	if writes > 1 {
		return nil
	}
	last := at.Record.Shape
	following := &load.Following{
		Edited: last != "" && last != p.unit.Dataset.Shape, Renamed: p.unit.Succession.Renamed, FormerView: p.unit.Succession.FormerView,
		Typing:     func(position int) load.Typing { return p.guesses.Typing(rows, rows.Columns[position]) },
		LeftSource: func(column string) bool { return last == p.unit.Dataset.Shape || p.lostFromStar(column) },
	}
	for _, record := range at.Schema.RecordsOf(at.Name) {
		if record.Dataset != p.unit.Dataset.ID() && p.unit.Graph.Project.Dataset(record.Dataset) != nil {
			following.OthersWrite = append(following.OthersWrite, record.Columns...)
		}
	}
	return following
}

// lostFromStar reports whether the dataset takes all of its sources' columns, and they have lost one since the last run.
func (p *planner) lostFromStar(column string) bool {
	has := func(sources map[string]map[string]string) bool {
		for _, columns := range sources {
			for name := range columns {
				if strings.EqualFold(name, column) {
					return true
				}
			}
		}
		return false
	}
	takesAll := p.unit.Dataset.Fields == nil || slices.ContainsFunc(p.unit.Dataset.Fields, func(field spec.Field) bool {
		_, star := bind.StarOf(field)
		return star
	})
	return takesAll && has(p.unit.Previous.Sources) && !has(p.unit.Target.Record.Sources)
}

// planRemakes lists Quern's own views that the dataset's changes leave broken or stale.
func (p *planner) planRemakes() {
	if p.unit.Err != nil {
		return // another attempt must find the stale views as this one did
	}
	views := p.script.Catalog.Detached
	if !p.unit.Dialect.ViewsBlockChanges() && (p.script.Reshaped || p.unit.Succession.Renamed) {
		for _, reader := range p.unit.Graph.ViewsOver(p.unit.Dataset) {
			views = append(views, p.unit.Graph.Resolve(graph.OwnTable(reader), p.unit.Connection.Home()))
		}
	}
	for _, view := range views {
		if owner := p.unit.ViewOwner(view); owner != nil && owner != p.unit.Dataset && !slices.Contains(p.Plan.Remake, owner) {
			p.Plan.Remake, p.unit.Connection.StaleViews[owner] = append(p.Plan.Remake, owner), true
		}
	}
	delete(p.unit.Connection.StaleViews, p.unit.Dataset)
}
