package compiler

import (
	"fmt"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// loaded is rows that a dataset writes, and where.
type loaded struct {
	table types.TableName
	rows  *rel.Frame
}

// pendingLoad is a load whose table has yet to be looked up.
type pendingLoad struct {
	load.Load
	own bool
	// unstaged are the rows as they are worked out from the sources, whatever work table the load reads them from.
	unstaged *rel.Frame
}

// mirrors reports whether the table ends up holding just the load's rows.
func (l *pendingLoad) mirrors() bool {
	option := l.Target.Option
	return l.Dates == nil && (load.Replaces(option) || option == spec.AppendUpdateDelete || option == spec.View)
}

// planLoads writes the statements: those that only read come first, then the other tables' loads, then the dataset's own.
func (b *builder) planLoads() {
	dataset := b.dataset
	b.frame.Label(dataset.Name.Value)
	own := b.loadOf(b.frame, dataset.Target, dataset.Key)
	own.own, own.Transitory = true, dataset.Transitory && !b.options.KeepTransitory
	if reader := b.inlinedInto(); reader != nil {
		own.Target.Option, b.site.inlined[b.own.name] = spec.View, b
		b.note("its rows are not stored: %s, their only reader, works them out", reader.Name.Value)
	}
	load.CheckHistory(b.script, b.frame, dataset.Target)
	b.checkReaders()

	record := b.own.record
	record.Definition, record.Versions, record.Moment = b.definition(), nil, nil
	same := b.own.existing != nil && b.previous.Definition == record.Definition && !b.options.FullRefresh
	own.Verified, own.Recent, own.Feed = same, b.planSync(same), b.directFeed()
	if own.Recent == nil {
		own.Recent = b.writtenRows(same)
	}
	b.countErrors()

	var loads []pendingLoad
	for i, write := range b.writes {
		if write.rows.Date != 0 && write.Map == nil {
			write.rows.Put(dataset.Partition.As.Value, write.rows.Date)
		}
		loads = append(loads, b.loadOf(write.rows, write.Target, write.Key))
		loads[i].Slots = plan.Slot(fmt.Sprint("write_", i+1, "_"))
	}
	if dataset.Rejects.IsSet() {
		loads = append(loads, b.loadOf(b.rejected(), rejectsTarget(dataset), nil))
		loads[len(loads)-1].Slots = "rejects_"
	}
	loads = append(loads, own)
	b.stageWhereNeeded(loads)
	rows := loads[len(loads)-1].Rows
	b.mirrored = own.Dates == nil && slices.Contains([]spec.Option{spec.Delete, spec.Truncate, spec.AppendUpdateDelete, spec.View}, own.Target.Option)
	if own.Dates == nil && own.Target.Option == spec.AppendUpdateDelete {
		b.frame.AddKey(rel.IDs(load.Pick(b.frame.Columns, own.Key))...)
	}
	for _, pending := range loads {
		b.load(pending)
	}
	if b.mirrored && b.table != nil && own.Target.Option != spec.View && (dataset.Checks != nil || dataset.Escalation != nil) {
		rows = b.storedRows(b.table)
	}
	b.planChecks(rows)
	b.planEscalation(rows)
	b.mirrored = b.mirrored && (own.Recent == nil || !b.syncs())

	b.plan.Statements, b.plan.Cleanup = b.script.Take(), append(b.plan.Cleanup, b.script.Cleanup...)
	b.plan.Landings = b.land(b.script.Queries)
	b.planProof(same)
	b.forgetOldCopies()
}

// definition returns a digest of everything but the data that decides what a run leaves.
func (b *builder) definition() string {
	dataset, target := b.dataset, b.dataset.Target
	texts := []string{b.script.Select(b.frame.Select()), string(target.Option), target.Identity, target.AmendedDate, target.Effective.Value}
	for _, list := range slices.Concat([][]spec.Text{dataset.Key, target.Track}, target.Indexes) {
		for _, name := range list {
			texts = append(texts, name.Value)
		}
		texts = append(texts, "")
	}
	for _, column := range b.frame.Columns {
		texts = append(texts, b.site.dialect.TypeName(b.frame.Ref(column.ID).Type))
	}
	for _, in := range b.inputs {
		texts = append(texts, fmt.Sprint(in.source.Sync.Mode), in.source.Sync.Timestamp.Value)
	}
	return dialects.Digest(texts...)
}

func (b *builder) loadOf(rows *rel.Frame, target spec.Target, key []spec.Text) pendingLoad {
	l := pendingLoad{Load: load.Load{Rows: rows.Fork(), Target: target, Now: b.Now, Ask: b.peek}, unstaged: rows}
	for _, name := range key {
		i, mistake := rows.Find(name)
		if mistake != nil {
			b.mistakes = append(b.mistakes, mistake)
			continue
		}
		if t := rows.Ref(rows.Columns[i].ID).Type; t.Kind == types.JSON {
			mistake := b.fail(name.Pos, "%s is JSON, which cannot be a key", name.Value).WithHint("a key needs one plain value for each row")
			if t.Element != nil {
				mistake.Message = name.Value + " is kept as an array, which cannot be a key"
			}
		}
		if !slices.Contains(l.Key, i) {
			l.Key = append(l.Key, i)
		}
	}
	if date := slices.Index(rel.IDs(rows.Columns), rows.Date); date >= 0 {
		if l.Dates = b.dates; !slices.Contains(l.Key, date) {
			l.Key = append([]int{date}, l.Key...)
		}
	}
	return l
}

// stageWhereNeeded reads rows once, before anything is written, where reading them later or again would not give the same.
func (b *builder) stageWhereNeeded(loads []pendingLoad) {
	if b.mistaken() || b.fields.Open {
		return
	}
	changesSource := slices.ContainsFunc(loads[:len(loads)-1], func(l pendingLoad) bool {
		return slices.Contains(b.plan.Reads, b.placeFor(l.Target).name)
	})
	for i := range loads {
		l := &loads[i]
		if l.Target.Option == spec.View || l.Feed != nil {
			continue
		}
		readAgain := l.own && b.inspectsRows() && !l.mirrors() && l.Recent == nil
		if changesSource || readAgain || b.mayEmptySource(l) {
			l.Rows, l.Recent = b.script.Stage(l.Rows, l.Key...), nil
		}
	}
}

// mayEmptySource reports whether a load empties a table that a source may read under another name.
func (b *builder) mayEmptySource(l *pendingLoad) bool {
	if !load.Replaces(l.Target.Option) {
		return false
	}
	existing := b.placeFor(l.Target).existing
	return b.throughView && (!l.own || existing != nil) || b.throughParts && existing != nil && !existing.Plain
}

// inspectsRows reports whether the dataset's rows are read again after its load.
func (b *builder) inspectsRows() bool { return b.dataset.Checks != nil || b.dataset.Escalation != nil }

func (b *builder) placeFor(target spec.Target) place {
	return b.placeOf(writtenName(b.dataset.Space, target.Table))
}

func (b *builder) load(pending pendingLoad) {
	at, target := b.own, pending.Target
	if !pending.own {
		at = b.placeOf(writtenName(b.dataset.Space, target.Table))
	} else if _, _, current, _ := b.site.find(at.name); current != at.existing {
		at.existing, at.record.Owner = current, at.record.Owner || at.existing == nil // one of its own steps writes there too
	}
	if b.err != nil || !b.mayWrite(at, target) {
		return
	}
	b.loaded = append(b.loaded, loaded{at.name, pending.unstaged})
	if b.mistaken() || len(pending.Rows.Columns) == 0 {
		return
	}
	pending.Table, pending.Existing, pending.Record = at.name, at.existing, at.record
	joined := b.site.dialect.Analyze != "" && b.graph.joined()[strings.ToLower(at.name.Name)]
	pending.Joined = joined || b.site.dialect.Analyze != "" && pending.own && b.graph.joined()[strings.ToLower(b.dataset.Name.Value)]
	pending.ShapeOnly = b.options.Purpose == Describing || b.options.Purpose == Validating
	pending.RefuseStray = func(stored types.Column, value string) bool {
		return b.refuseStray(pending.unstaged, at.name, stored, value)
	}
	before := len(b.script.Statements)
	table := b.script.Load(pending.Load)
	if table == nil {
		return
	}
	if target.Option == spec.View && at.existing != nil && b.previous.Definition == at.record.Definition && !b.options.FullRefresh {
		b.script.Statements = b.script.Statements[:before] // replacing it would only make its readers wait
	}
	if at.existing == nil {
		b.plan.Forget = append(b.plan.Forget, slices.DeleteFunc(at.schema.recordsOf(at.name), func(r *plan.Record) bool { return r.Dataset == b.dataset.ID() })...)
	}
	if at.existing != nil && at.record.Owner && target.Option != spec.View {
		b.noteStuckText(pending.Rows, at.existing)
	}
	at.record.Kinds = b.hiddenKinds(pending.Rows)
	at.schema.update(table, at.record)
	b.plan.Records, b.plan.Writes = append(b.plan.Records, at.record), append(b.plan.Writes, at.name)
	b.plan.Spills = b.plan.Spills || spills(table)
	b.plan.Disturbs = b.plan.Spills || b.Unsteady != ""
	if pending.own {
		b.table = table
	}
	if pending.Transitory {
		drop := plan.Statement{Kind: plan.Define, Purpose: "drop the transitory table", Table: at.name, SQL: b.site.dialect.Drop(tree.Table{Name: at.name})}
		if table.View {
			drop.Purpose, drop.SQL = "drop the transitory view", b.site.dialect.OnTable(b.site.dialect.DropView, tree.Table{Name: at.name})
		}
		b.script.Cleanup, b.plan.Expire = append(b.script.Cleanup, drop), append(b.plan.Expire, at.record)
	}
	if purpose := b.options.Purpose; purpose != Running && (at.existing == nil || b.dataset.Transitory || b.options.Selected(b.dataset)) {
		b.site.unbuilt[at.name] = &unbuilt{
			table: table, transitory: pending.own && b.dataset.Transitory, missing: at.existing == nil,
			rows: func() (*tree.Query, error) { return load.StandIn(pending.unstaged, table, target), nil },
		}
	}
}

// spills reports whether writing a table may change others: by a foreign key, a trigger, a rule or inheritance.
func spills(table *types.Table) bool {
	return !table.View && !table.Plain || table.Referenced || slices.ContainsFunc(table.Triggers, func(name string) bool { return !isOwnName(name) })
}

// sharesTarget reports whether another dataset, or a step, also writes the dataset's table.
func (b *builder) sharesTarget() bool {
	return len(b.graph.writersOf(b.site.name, writtenName(b.dataset.Space, b.dataset.Target.Table))) > 1
}

// hiddenKinds returns the types of the columns whose table will not show what they are.
func (b *builder) hiddenKinds(rows *rel.Frame) (kinds map[string]string) {
	for _, column := range rows.Columns {
		t := rows.Ref(column.ID).Type
		if t.Kind == types.Null || b.site.dialect.Stored(t).Kind == t.Kind || t.Kind.IsNumber() {
			continue
		}
		if kinds == nil {
			kinds = map[string]string{}
		}
		kinds[strings.ToLower(column.Name)] = t.Kind.String()
	}
	return kinds
}

// mayWrite reports whether the dataset may load a table with an option.
func (b *builder) mayWrite(at place, target spec.Target) bool {
	pos, option := target.Table.Pos, target.Option
	isRoot := len(b.inputs) > 0 && b.inputs[0].table != nil && b.inputs[0].table.Name == at.name
	empties := option == spec.Delete || option == spec.Truncate || option == spec.View || option == spec.AppendUpdateDelete && isRoot
	owner := "Quern did not create it"
	for _, record := range at.schema.recordsOf(at.name) {
		if record.Owner {
			owner = "it belongs to " + record.Dataset
		}
	}
	switch {
	case isOwnName(at.name.Name):
		b.fail(pos, "names that start with quern_ are kept for Quern's own tables")
	case b.site.dialect.TooLong(at.name.Name) || b.site.dialect.TooLong(at.name.Schema):
		b.fail(pos, "the name %s is longer than the %d that %s allows", at.name, b.site.dialect.MaxName, b.site.dialect.Server.Product)
	case empties && slices.Contains(b.plan.Reads, at.name):
		b.fail(pos, "%s would empty its own source, %s", b.dataset.Name.Value, at.name).WithHint("give the target another table or schema")
	case at.existing == nil || at.record.Owner || b.options.Purpose == Describing:
		return true
	case b.dataset.Transitory && at.name == b.own.name, option == spec.View:
		b.fail(pos, "%s exists and %s, so it cannot be dropped or replaced", at.name, owner).WithHint("choose another name")
	case !target.Outright:
		b.fail(pos, "%s exists and %s", at.name, owner).
			WithHint("to write to it all the same, spell out both: {table: %s, option: %s}; or choose another name", target.Table.Value, option)
	default:
		return true
	}
	return false
}

// storedRows returns the frame of a table under the dataset's column names.
func (b *builder) storedRows(table *types.Table) *rel.Frame {
	columns := currentColumns(b.site.dialect, table, b.own.record)
	frame := scan(b.fields, &tree.Source{Table: &tree.Table{Name: table.Name}}, columns, table.Keys)
	for i, column := range frame.Columns {
		if j := b.frame.Index(column.Name); j >= 0 {
			frame.Columns[i].Name = b.frame.Columns[j].Name
		}
	}
	return frame
}

// forgetOldCopies drops the landed copies that the dataset no longer reads.
func (b *builder) forgetOldCopies() {
	schema, err := b.site.schema(b.graph.SchemaOf(b.dataset.Space, b.site.home()))
	if b.failed(err, b.dataset.Name.Pos, "%v") || b.fields.Open {
		return
	}
	for _, record := range schema.copiesOf(b.dataset.ID()) {
		if !slices.ContainsFunc(b.landings, func(l *landing) bool { return l.name == record.Table }) {
			drop := plan.Statement{Kind: plan.Define, Purpose: "drop a copy that is no longer read", Table: record.Table, SQL: b.site.dialect.Drop(tree.Table{Name: record.Table})}
			b.plan.Cleanup, b.plan.Expire = append(b.plan.Cleanup, drop), append(b.plan.Expire, record)
		}
	}
}
