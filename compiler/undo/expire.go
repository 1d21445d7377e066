package undo

import (
	"slices"

	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/unit"
	"github.com/quern-dev/quern/dialects/tree"
)

// Expire gives a plan the statements that discard what has been kept for longer than its space asks, which is everything if it asks for nothing.
// Each dataset sees to its own kept tables, and one of a run's to those of the space's datasets that do not run or are gone.
func Expire(u *unit.Unit, script *load.Script, p *plan.Dataset) {
	if u.Options.Run == nil {
		return
	}
	space := u.Dataset.Space
	schema, err := u.Connection.Schema(u.Graph.SchemaOf(space, u.Connection.Home()))
	if u.Failed(err, u.Dataset.Name.Pos) {
		return
	}
	records := schema.RecordsBy(u.Dataset.ID())
	if i := slices.IndexFunc(space.Datasets, u.Options.Selected); i >= 0 && space.Datasets[i] == u.Dataset {
		for _, record := range schema.Records {
			if record.Kept == nil {
				continue
			}
			if owner := u.Graph.Current(record.Dataset); belongsTo(space, record, owner) && (owner == nil || !u.Options.Selected(owner)) {
				records = append(records, record)
			}
		}
	}
	oldest := u.Options.Run.Stamp() - space.Undo.Microseconds()
	for _, record := range records {
		kept := keptTable{script: script, name: record.Table}
		switch {
		case record.Kept == nil, record.Kept.First >= oldest:
		case record.Kept.Last < oldest || u.Connection.Table(record.Table) == nil:
			p.Cleanup, p.Expire = append(p.Cleanup, script.DropTable("drop the rows that were kept for undo", record.Table)), append(p.Expire, record)
		default:
			sql, err := u.Dialect.Delete(kept.table(), tree.Test(tree.Less, kept.own(stampColumn), tree.Int(oldest)))
			if !u.Failed(err, u.Dataset.Name.Pos) {
				p.Landings, p.Writes = append(p.Landings, plan.Statement{Purpose: "discard the rows that are too old to undo", SQL: sql}), append(p.Writes, record.Table)
			}
		}
	}
}

// belongsTo reports whether a kept table is a space's. Its owner is nil if that dataset has left the project.
func belongsTo(space *spec.Space, record *plan.Record, owner *spec.Dataset) bool {
	if owner != nil {
		return owner.Space == space
	}
	return record.Kept.Space == space.Name
}
