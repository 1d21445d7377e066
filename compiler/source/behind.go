package source

import (
	"maps"
	"slices"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/native"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/schemas"
	"github.com/quern-dev/quern/compiler/unit"
	"github.com/quern-dev/quern/dialects/types"
)

// behind finds the datasets' tables that someone else's view reads. The graph knows nothing of those.
type behind struct {
	unit       *unit.Unit
	connection *schemas.Connection
	pos        diag.Pos
	seen       map[types.TableName]bool
	// rowSecured and clearances are what a reader needs for the values that the view reads of them.
	rowSecured bool
	clearances []string
}

// lookBehind reports a view that would be read before a table under it is loaded.
// It returns a record of what a reader needs for the view, each of whose columns may show any that the view reads.
func lookBehind(u *unit.Unit, connection *schemas.Connection, view *types.Table, pos diag.Pos) []*plan.Record {
	b := &behind{unit: u, connection: connection, pos: pos, seen: map[types.TableName]bool{}}
	b.follow(view.Name)
	if !b.rowSecured && b.clearances == nil {
		return nil
	}
	record := &plan.Record{Table: view.Name, RowSecured: b.rowSecured}
	record.Require(view.Columns, b.clearances)
	return []*plan.Record{record}
}

func (b *behind) follow(view types.TableName) {
	if b.seen[view] || view.Database != "" || b.connection.IsForeign() {
		return
	}
	b.seen[view] = true
	stored := native.ReadStored(b.connection.Dialect, view, b.textOf(view))
	for _, name := range stored.Tables() {
		found, err := b.connection.Find(name)
		if err != nil || found.Existing == nil { // the view's owner may see more than Quern's user does
			continue
		}
		records := found.Schema.RecordsOf(found.Name)
		if found.Existing.View && len(records) == 0 {
			b.follow(found.Name)
		}
		for _, record := range records {
			b.checkOrder(view, record)
			b.rowSecured = b.rowSecured || record.RowSecured
			for _, column := range slices.Sorted(maps.Keys(record.Clearances)) {
				if stored.Reads(found.Name, column) {
					b.clearances = append(b.clearances, record.Clearances[column]...)
				}
			}
		}
	}
}

// textOf is empty if the server does not show it.
func (b *behind) textOf(view types.TableName) string {
	d := b.connection.Dialect
	sql, listed := d.About(d.ShowView, view), d.ShowView == ""
	if listed {
		sql = d.ListViews
	}
	result, err := b.unit.AskSQL(b.connection, "read the query of "+view.String(), sql, nil)
	b.unit.Failed(err, b.pos)
	for _, row := range result.Rows {
		if !listed || row[0].Text == view.Schema && row[1].Text == view.Name {
			return row[len(row)-1].Text
		}
	}
	return ""
}

func (b *behind) checkOrder(view types.TableName, record *plan.Record) {
	u, writer := b.unit, b.unit.Graph.Current(record.Dataset)
	if writer == nil || writer.Space.Connection.Value != b.connection.Name || !u.Graph.WritesIn(record.Dataset, record.Table.Schema, b.connection.Home()) {
		return
	}
	if !u.Options.Selected(u.Dataset) || !u.Options.Selected(writer) {
		return
	}
	space := u.Dataset.Space
	if b.connection.Dialect.Publishing != nil && writer != u.Dataset && writer.Space == space && space.RollbackOnFailure {
		u.Fail(b.pos, "the view %s reads the table of %s, which is published only when the space ends, so its rows would be those of the run before", view, writer.ID()).
			WithHint("define the view as a dataset, or read it from another space with depends_on: [%s]", writer.ID())
	} else if u.Graph.HappensToFollow(writer, u.Dataset) {
		u.Fail(b.pos, "the view %s reads the table of %s, which runs later, so its rows would be those of the run before", view, writer.ID()).
			WithHint("add depends_on: [%s]", writer.ID())
	}
}
