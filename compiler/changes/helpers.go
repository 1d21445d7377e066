package changes

import (
	"slices"

	"github.com/quern-dev/quern/compiler/delta"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/schemas"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// helpers are the lasting tables that a dataset keeps for its refreshes. One that a load does not keep up to date is dropped.
type helpers struct {
	*session
	// used are those that this load keeps up to date.
	used []*types.Table
	// untouched are those of them that it neither reads nor writes.
	untouched []types.TableName
}

// find returns a helper's name, and whether it is as the last load left it.
// The name differs for each definition, so that a table of that name has the right columns.
func (h *helpers) find(role string) (name types.TableName, current bool) {
	found := h.FindTarget(schemas.InternalTable(h.Dataset, schemas.HelperKind, role+"_"+h.Target.Record.Definition[:6]))
	return found.Name, found.Existing != nil && slices.Contains(h.Previous.Helpers, found.Name.Name) && h.isIntact(found.Existing)
}

// use notes that the load keeps a helper up to date. Unless that is current, it appends the statements that leave just some rows in it.
// The helper has an index on some columns.
func (h *helpers) use(role string, columns, indexed []types.Column, first load.Filling) tree.Table {
	name, current := h.find(role)
	table := tree.Table{Name: name, Rebuildable: true, Updated: len(indexed) > 0}
	if !slices.ContainsFunc(h.used, func(used *types.Table) bool { return used.Name == name }) {
		h.used = append(h.used, &types.Table{Name: name, Columns: columns, Plain: true, Lockable: true})
	}
	if current {
		return table
	}
	switch existing := h.Connection.Table(name); {
	case hasColumns(existing, columns):
		h.script.Delete("empty a helper table that is out of date", table, nil)
		h.script.Fill(table, first)
	case existing != nil:
		h.script.Add(h.script.DropTable("drop a helper table that has been altered", name))
		fallthrough
	default:
		h.script.CreateHelper(table, columns, indexed, first)
	}
	if first.Rows != nil {
		h.script.Analyze(table, nil)
	}
	return table
}

// hasColumns reports whether a table exists, with columns of just these names.
func hasColumns(table *types.Table, columns []types.Column) bool {
	return table != nil && len(table.Columns) == len(columns) && !slices.Contains(positionsOf(columns, table.Columns), -1)
}

// Current implements delta.Summaries.
func (h *helpers) Current(role string) bool {
	_, current := h.find(role)
	return current
}

// Table implements delta.Summaries.
func (h *helpers) Table(role string, rows *tree.Query, indexed []int) (tree.Table, []types.Column) {
	columns := h.script.ColumnsOf(rows)
	first := load.Filling{Purpose: "work out every group, for later changes to be added to", Rows: rows}
	return h.use(role, columns, load.Pick(columns, indexed), first), columns
}

// keepAll notes that every helper stays as it is, because the load writes nothing.
func (h *helpers) keepAll() {
	for _, name := range h.Previous.Helpers {
		table := h.Connection.Table(h.Graph.Resolve(types.TableName{Schema: h.Dataset.Space.Schema.Value, Name: name}, h.Connection.Home()))
		if table != nil && !slices.ContainsFunc(h.used, func(used *types.Table) bool { return used.Name == table.Name }) {
			h.used, h.untouched = append(h.used, table), append(h.untouched, table.Name)
		}
	}
}

// save gives the plan the records of the helpers in use, and the statements that drop the others.
// Any of a helper's columns needs every clearance that some column of the dataset or of its sources does.
// It returns the function that gives the records their seals, once the statements have been sent.
func (h *helpers) save(p *plan.Dataset, clearances []string, rowSecured bool) (settle func(plan.Slots)) {
	var seals []func(plan.Slots)
	settle = func(slots plan.Slots) {
		for _, seal := range seals {
			seal(slots)
		}
	}
	schema, err := h.Connection.Schema(h.Graph.SchemaOf(h.Dataset.Space, h.Connection.Home()))
	if h.Failed(err, h.Dataset.Name.Pos) {
		return settle
	}
	own := h.Target.Record
	for _, table := range h.used {
		record := &plan.Record{Table: table.Name, Dataset: h.Dataset.ID(), Owner: true, RowSecured: rowSecured}
		record.Require(table.Columns, clearances)
		if existing := h.Connection.Table(table.Name); hasColumns(existing, table.Columns) {
			table = existing
		}
		if slices.Contains(h.untouched, table.Name) {
			record.Seal = h.lastSeal(table)
		} else if h.needsSeal(table) {
			seals = append(seals, h.seal(table, record))
		}
		h.OnRetry(schema.Update(table, record))
		own.Helpers, p.Records, p.Writes = append(own.Helpers, table.Name.Name), append(p.Records, record), append(p.Writes, table.Name)
	}
	for _, record := range schema.RecordsBy(h.Dataset.ID()) {
		if plan.IsHelper(record.Table) && !slices.Contains(own.Helpers, record.Table.Name) {
			p.Cleanup, p.Expire = append(p.Cleanup, h.script.DropTable("drop a helper table that is out of date", record.Table)), append(p.Expire, record)
		}
	}
	return settle
}

// worthAnIndex is the size of a table below which looking for rows by a scan is quick enough.
const worthAnIndex = 10_000

// mostIndexed is how many columns such an index has. With a whole key in it, the keys that have left are found without a scan of the table.
const mostIndexed = 3

// index gives Quern's own large tables the indexes that some look-ups need. Nothing is put on someone else's table.
// Size returns how many rows a table has. Where DDL commits, an index is made afterwards, for the next run.
// Own is the dataset's table as its load will leave it.
func (h *helpers) index(seeks []delta.Seek, own *types.Table, size func(types.TableName) int64) {
	for _, seek := range seeks {
		found, err := h.Connection.Find(seek.Table)
		if err != nil || found.Existing == nil || !h.Dialect.IndexesKeys || seek.Rare || size(seek.Table) < worthAnIndex && !h.Options.PreferChanges {
			continue
		}
		table := *found.Existing
		serves := func(index types.Index) bool {
			return len(index.Columns) > 0 && slices.Contains(seek.Columns, index.Columns[0])
		}
		owned := slices.ContainsFunc(found.Schema.RecordsOf(table.Name), func(record *plan.Record) bool { return record.Owner && h.IsOurs(record) })
		lacks := func(name string) bool { return load.FindColumn(table.Columns, name) < 0 } // as an altered helper does
		if !owned || slices.ContainsFunc(table.Indexes, serves) || slices.ContainsFunc(seek.Columns, lacks) {
			continue
		}
		var columns []types.Column
		for _, name := range seek.Columns[:min(len(seek.Columns), mostIndexed)] {
			column := table.Columns[load.FindColumn(table.Columns, name)]
			if kind := column.Type.Kind; columns != nil && kind != types.Integer && kind != types.Date {
				break // a longer entry may not fit
			}
			columns = append(columns, column)
		}
		index := load.LookUpIndex(h.Dialect, table.Name, columns, h.snapshot.Name)
		index.Deferred = !h.Dialect.TransactionalDDL
		h.script.Add(index)
		table.Indexes = append(slices.Clip(table.Indexes), types.Index{Columns: types.ColumnNames(columns)})
		found.Schema.Add(&table)
		if table.Name == own.Name {
			own.Indexes = append(slices.Clip(own.Indexes), table.Indexes[len(table.Indexes)-1])
		}
	}
}
