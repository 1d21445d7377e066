package undo

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/access"
	"github.com/quern-dev/quern/compiler/delta"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/schemas"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/unit"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Keeper is the load.Keeper of one load.
type Keeper struct {
	keptTable
	unit *unit.Unit
	load load.Load
	// before is the table's record as the last run left it, and first the place in the script where the load starts.
	before plan.Record
	first  int
	// target has the columns that are kept, as the table has them.
	target *types.Table
	// altered is as for Open, and used is true once a statement names the kept table.
	altered, used bool
}

// NewKeeper returns the keeper of a load that is about to be planned, given its table's last record. It is nil if nothing is to be kept.
func NewKeeper(u *unit.Unit, script *load.Script, l load.Load, before plan.Record) *Keeper {
	if u.Options.Run == nil || u.Dataset.Space.Undo == 0 || l.Transitory || l.Target.Option == spec.View {
		return nil
	}
	return &Keeper{keptTable: keptTable{script: script}, unit: u, load: l, before: before, first: len(script.Statements)}
}

// Open implements load.Keeper. The kept table's name differs for each set of columns, so that one of that name has the right ones.
func (k *Keeper) Open(columns []types.Column, altered bool) {
	d := k.script.Dialect
	k.target, k.altered = &types.Table{Name: k.load.Table, Columns: columns}, altered
	for _, column := range columns {
		t := d.Stored(column.Type.Computed()).Computed()
		if t.Kind == types.Text { // widening a text then needs no new table
			t.Length = 0
		}
		k.columns = append(k.columns, types.Column{Name: column.Name, Type: t})
	}
	shape := dialects.Digest(k.load.Table.String(), string(k.load.Slots), d.EachColumn(k.columns, "{column} {type}", ", "))
	k.name = k.unit.FindTarget(schemas.InternalTable(k.unit.Dataset, schemas.KeptKind, shape[:8])).Name
}

// Change implements load.Keeper.
func (k *Keeper) Change(scope load.Scope, write func()) {
	var region *delta.Region
	var some *plan.Condition
	inScope := func(weight int) *rel.Frame {
		rows := k.stored(k.target)
		if scope.Filter != nil {
			scope.Filter(rows)
		}
		if region != nil {
			rows = region.Restrict(rows)
		}
		return weighted(rows, tree.Int(weight))
	}
	if len(*k.script.Mistakes) > 0 { // the table may lack a column of the scope
		write()
		return
	}
	if scope.Touched != nil && scope.Touched.Counts != nil {
		some = &plan.Condition{Plus: scope.Touched.Counts, Meaning: "there are changes"}
	}
	var before *rel.Frame
	k.script.Branch(some, func() {
		if touched := scope.Touched; touched != nil {
			positions := make([]int, len(touched.Columns))
			for i, column := range touched.Columns {
				positions[i] = load.FindColumn(k.columns, column.Name)
			}
			region = delta.RegionOf(k.script, touched.Keys.Fork(), positions)
		}
		before = k.script.Stage(inScope(-1))
	})
	write()
	k.script.Branch(some, func() { k.insert(k.net(before, inScope(1))) })
}

// Add implements load.Keeper.
func (k *Keeper) Add(rows *rel.Frame) {
	rows.Columns = slices.DeleteFunc(rows.Columns, func(column rel.Column) bool { return load.FindColumn(k.columns, column.Name) < 0 })
	for i, column := range rows.Columns {
		rows.Columns[i].Name = k.columns[load.FindColumn(k.columns, column.Name)].Name
	}
	k.insert(weighted(rows, tree.Int(1)))
}

func (k *Keeper) slot() plan.Slot { return k.load.Slots + "kept" }

func (k *Keeper) insert(rows *rel.Frame) {
	k.used = true
	rows.Put(stampColumn, rows.Define(stampColumn, tree.Int(k.unit.Options.Run.Stamp())))
	items := rows.Items()
	for i := len(items) - 2; i < len(items); i++ {
		items[i].Name = k.script.Dialect.Fold(items[i].Name)
	}
	k.script.Add(plan.Statement{Purpose: "keep the changed rows for undo", SQL: k.script.Insert(k.table(), rows.Query(items...)), Into: []plan.Slot{k.slot()}})
}

// Finish follows the load, once its record is complete. It appends the entry, and gives the plan the records of the kept tables.
func (k *Keeper) Finish(p *plan.Dataset, own bool) {
	u := k.unit
	schema, err := u.Connection.Schema(u.Graph.SchemaOf(u.Dataset.Space, u.Connection.Home()))
	if u.Failed(err, u.Dataset.Name.Pos) {
		return
	}
	if k.used {
		k.addEntry(k.document(schema, own))
		k.create(p, schema)
	}
	for _, record := range schema.RecordsBy(u.Dataset.ID()) {
		table := u.Connection.Table(record.Table)
		if record.Kept == nil || table == nil || tableOf(record.Kept) != k.load.Table {
			continue
		}
		if secured := k.secured(*record, table); record.Table == k.name && k.used || !reflect.DeepEqual(secured, record) {
			u.OnRetry(schema.Update(table, secured))
			p.Records = append(p.Records, secured)
		}
	}
}

func tableOf(kept *plan.Kept) types.TableName {
	return types.TableName{Schema: kept.Schema, Name: kept.Table}
}

// create puts the statement that makes a missing kept table before the load, and notes that the run has rows there.
func (k *Keeper) create(p *plan.Dataset, schema *schemas.Cache) {
	u, s, stamp := k.unit, k.script, k.unit.Options.Run.Stamp()
	at := u.FindTarget(types.TableName{Schema: u.Dataset.Space.Schema.Value, Name: k.name.Name})
	kept := plan.Kept{Space: u.Dataset.Space.Name, Schema: k.load.Table.Schema, Table: k.load.Table.Name, First: stamp, Last: stamp}
	if at.Record.Kept != nil {
		kept.First = at.Record.Kept.First
	}
	at.Record.Owner, at.Record.Kept = true, &kept
	if at.Existing == nil {
		at.Existing = &types.Table{Name: k.name, Columns: slices.Concat(k.columns, ownColumns(s.Dialect)), Plain: true}
		loading := slices.Clone(s.Statements[k.first:])
		s.Statements = s.Statements[:k.first]
		s.CreateHelper(k.table(), at.Existing.Columns, nil, load.Filling{})
		s.Statements = append(s.Statements, loading...)
	}
	u.OnRetry(schema.Update(at.Existing, at.Record))
	p.Writes = append(p.Writes, k.name)
}

// secured returns a kept table's record with every clearance that its rows have needed or need now.
// The table's own columns need them all, since an entry may quote any value.
func (k *Keeper) secured(record plan.Record, table *types.Table) *plan.Record {
	records := []*plan.Record{&k.before, k.load.Record, {Clearances: record.Clearances}}
	clearances := map[string][]string{}
	for _, column := range table.Columns {
		name := column.Name
		if plan.IsOwnName(name) {
			name = ""
		}
		if needed := access.StoredClearances(records, name); needed != nil {
			clearances[strings.ToLower(column.Name)] = slices.Compact(slices.Sorted(slices.Values(needed)))
		}
	}
	if len(clearances) > 0 {
		record.Clearances = clearances
	}
	record.RowSecured = record.RowSecured || k.before.RowSecured || k.load.Record.RowSecured
	return &record
}

func (k *Keeper) document(schema *schemas.Cache, own bool) document {
	u, l := k.unit, k.load
	entry := document{
		Run: u.Options.Run.ID, Turn: u.Options.Run.NextTurn(), Own: own, Created: l.Existing == nil, Altered: k.altered,
		Identity: l.Target.Identity, AmendedDate: l.Target.AmendedDate, Before: progressOf(&k.before),
	}
	if l.Target.Option.Keyed() {
		for _, column := range load.Pick(l.Rows.Columns, l.Key) {
			entry.Key = append(entry.Key, column.Name)
		}
	}
	if !own {
		return entry
	}
	for source := range u.Dataset.Sources() {
		if source.Push != nil {
			entry.Pushed = u.Options.Now.UnixMicro()
		}
	}
	// Until a dataset first appends its files, only their copies say which it has loaded.
	if k.before.Files == nil && l.Record.Files != nil && k.before.Definition != "" {
		entry.Before.Files = map[string]string{}
		for _, record := range schema.RecordsBy(u.Dataset.ID()) {
			maps.Copy(entry.Before.Files, record.Files)
		}
	}
	return entry
}

// addEntry appends the statements that write the entry. A load that changes no row needs one only if it has got further in its sources.
func (k *Keeper) addEntry(entry document) {
	s, record := k.script, k.load.Record
	text, err := json.Marshal(entry)
	if k.unit.Failed(err, k.unit.Dataset.Name.Pos) {
		return
	}
	own := ownColumns(s.Dialect)
	items := func(count, sum *tree.Expr) (items []tree.Item) {
		for i, value := range []*tree.Expr{tree.Int(k.unit.Options.Run.Stamp()), tree.Int(0), count, sum, tree.String(string(text))} {
			items = append(items, tree.Item{Name: own[i].Name, Expr: value})
		}
		return items
	}
	rows := k.stored(k.target)
	grouping := rows.Grouping()
	count, sum := k.checksum(rows, grouping)
	grouping.By()
	changed := &plan.Condition{Plus: []plan.Slot{k.slot()}, Meaning: "rows have changed"}
	s.Add(plan.Statement{Purpose: "take a checksum, so that undo sees later writes", SQL: s.Insert(k.table(), rows.Query(items(count, sum)...)), OnlyIf: changed})

	if record.Awaits != nil || entry.Pushed != 0 || !reflect.DeepEqual(progressOf(&k.before), progressOf(record)) {
		query := &tree.Query{Items: items(tree.Null(tree.IntegerType), tree.Null(hashType))}
		s.Add(plan.Statement{Purpose: "keep the dataset's progress for undo", SQL: s.Insert(k.table(), query), OnlyIf: changed.Otherwise("no row has changed")})
	}
}

// progressOf returns the part of a record that goes back with the table's rows.
func progressOf(record *plan.Record) *plan.Record {
	progress := &plan.Record{Columns: record.Columns, Option: record.Option, Accumulates: record.Accumulates, Clearances: record.Clearances, RowSecured: record.RowSecured}
	setProgress(progress, record)
	return progress
}

// setProgress copies what says how far a dataset has got in its sources.
func setProgress(record, from *plan.Record) {
	record.Definition, record.Discovered, record.Watermarks, record.Files = from.Definition, from.Discovered, from.Watermarks, from.Files
	record.LastDate, record.Partitions, record.Recipe = from.LastDate, from.Partitions, from.Recipe
}
