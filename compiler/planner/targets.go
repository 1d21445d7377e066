package planner

import (
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/access"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/schemas"
	"github.com/quern-dev/quern/compiler/source"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/undo"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// load appends the statements of one load.
func (p *planner) load(pending pendingLoad) {
	at, target := p.unit.Target, pending.Target
	if !pending.own {
		at = p.unit.TargetOf(target)
	} else if current := p.unit.Connection.Table(at.Name); current != at.Existing {
		at.Existing, at.Record.Owner = current, at.Record.Owner || at.Existing == nil // one of its own steps writes there too
	}
	if p.unit.Err != nil || !p.mayWrite(at, target) {
		return
	}
	p.Loaded = append(p.Loaded, source.Loaded{Table: at.Name, Rows: pending.unstaged})
	if p.unit.Mistaken() || len(pending.Rows.Columns) == 0 {
		return
	}
	pending.Table, pending.Existing, pending.Record = at.Name, at.Existing, at.Record
	if p.unit.Dialect.Analyze != "" {
		pending.Joined = p.unit.Graph.IsJoined(at.Name.Name) || pending.own && p.unit.Graph.IsJoined(p.unit.Dataset.Name.Value)
	}
	pending.ShapeOnly = pending.own && !p.unit.Options.Followed // its query has been printed for the definition, which shows any mistake
	pending.RefuseText = func(stored types.Column, value string) bool {
		return p.guesses.RefuseText(pending.unstaged, at.Name, stored, value)
	}
	pending.Following, pending.IndexExists = p.following(at, pending.unstaged), at.Schema.HasIndex
	pending.ViewIsCurrent = p.unit.Previous.Definition == at.Record.Definition && !p.unit.Options.FullRefresh &&
		!p.unit.Connection.StaleViews[p.unit.Dataset] && !p.unit.Succession.Renamed && (p.sources.Landings.Current() || !p.unit.Dialect.ViewsBlockChanges())
	before := *at.Record
	if pending.own {
		before = p.unit.Previous
		p.guardLookups()
		defer undo.Expire(p.unit, p.script, p.Plan)
	}
	keeper := undo.NewKeeper(p.unit, p.script, pending.Load, before)
	if keeper != nil {
		pending.Keeper = keeper
	}
	first := len(p.script.Statements)
	table := p.script.Load(pending.Load)
	if table == nil {
		return
	}
	// The stored values are all the definition's once it has been applied to every row of every source.
	replaces := at.Existing == nil || p.unit.Options.Followed && !at.Record.Accumulates && at.Record.Definition != "" &&
		!slices.ContainsFunc(p.sources.Inputs, func(in *source.Input) bool { return in.Source.Sync.Mode == spec.SyncOff })
	rowSecured := p.sources.Tables.RowSecured || p.unit.Dataset.RowSecurity.IsSet()
	access.Record(at.Record, p.unit.Dataset, access.ClearancesOf(pending.unstaged, target), rowSecured, replaces)
	recipe, environment := p.unit.Graph.Recipe(p.unit.Dataset), p.unit.Graph.Project.Environment
	if at.Record.Shape != p.unit.Dataset.Shape || at.Record.Recipe != recipe {
		at.Record.Checks = "" // no run may be skipped until these are saved
	}
	at.Record.Shape, at.Record.Recipe, at.Record.Environment = p.unit.Dataset.Shape, recipe, environment
	if pending.own {
		p.administer(table, at.Record, first)
		p.checkLinks(at.Record)
		p.unit.Previous.Checks = at.Record.Checks
	}
	p.noteLoad(pending, at, table)
	if keeper != nil {
		keeper.Finish(p.Plan, pending.own)
	}
}

// noteLoad records the table that a load leaves, in the plan and for the datasets that are compiled next.
func (p *planner) noteLoad(pending pendingLoad, at schemas.Target, table *types.Table) {
	target := pending.Target
	if at.Existing == nil {
		isOwn := func(record *plan.Record) bool { return record.Dataset == p.unit.Dataset.ID() }
		p.Plan.Forget = append(p.Plan.Forget, slices.DeleteFunc(at.Schema.RecordsOf(at.Name), isOwn)...)
	}
	if at.Existing != nil && at.Record.Owner && target.Option != spec.View {
		p.noteStuckText(pending.Rows, table)
	}
	at.Record.Kinds = p.hiddenKinds(pending.Rows)
	p.unit.OnRetry(at.Schema.Update(table, at.Record))
	p.Plan.Records, p.Plan.Writes = append(p.Plan.Records, at.Record), append(p.Plan.Writes, at.Name)
	if pending.own {
		p.Table = table
	}
	if pending.Transitory {
		drop := p.script.DropTable("drop the transitory table", at.Name)
		if table.View {
			drop.Purpose, drop.SQL = "drop the transitory view", p.unit.Dialect.OnTable(p.unit.Dialect.DropView, tree.Table{Name: at.Name})
		}
		p.script.Cleanup, p.Plan.Expire = append(p.script.Cleanup, drop), append(p.Plan.Expire, at.Record)
	}
	readable := at.Schema.Readable(table)
	awaitsRun := at.Existing == nil || p.unit.Succession.Renamed || p.unit.Dataset.Transitory || p.unit.Options.Selected(p.unit.Dataset)
	if awaitsRun && !p.unit.Options.InRun {
		rows, unknown := pending.unstaged, pending.Unknown // the whole load would keep the script's queries in memory
		p.unit.SetStandIn(at.Name, &schemas.StandIn{
			Table: readable, Transitory: pending.own && p.unit.Dataset.Transitory, Missing: at.Existing == nil,
			Plan: func() *rel.Node { return load.StandIn(rows, readable, target, unknown) },
		})
	}
}

// noteStuckText tells of the columns that an earlier run made text, and that keep their readers from computing.
func (p *planner) noteStuckText(rows *rel.Frame, table *types.Table) {
	for _, column := range rows.Columns {
		kind, i := rows.Ref(column.ID).Type.Kind, load.FindColumn(table.Columns, column.Name)
		if (kind.IsNumber() || kind.IsMoment()) && i >= 0 && table.Columns[i].Type.Kind == types.Text {
			p.unit.Note("%s.%s is text, though its values are now %s. Give it that type under types to convert it", table.Name, column.Name, kind)
		}
	}
}

// hiddenKinds returns the types of the columns whose table will not show what they are.
func (p *planner) hiddenKinds(rows *rel.Frame) (kinds map[string]string) {
	for _, column := range rows.Columns {
		t := rows.Ref(column.ID).Type
		if t.Kind == types.Null || p.unit.Dialect.Stored(t).Kind == t.Kind || t.Kind.IsNumber() {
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
func (p *planner) mayWrite(at schemas.Target, target spec.Target) bool {
	pos, option := target.Table.Pos, target.Option
	isRoot := len(p.sources.Inputs) > 0 && p.sources.Inputs[0].Table != nil && p.sources.Inputs[0].Table.Name == at.Name
	empties := load.Replaces(option) || option == spec.View || option == spec.AppendUpdateDelete && isRoot
	owner, owned := "Quern did not create it", false
	for _, record := range at.Schema.RecordsOf(at.Name) {
		if record.Owner {
			owner, owned = "it belongs to "+record.Dataset, true
		}
	}
	switch deferred := p.deferredWriter(at.Schema); {
	case deferred != "":
		p.unit.Fail(pos, "the schema %s holds tables that %s has built, and this environment defers to that one", at.Name.Schema, deferred).
			WithHint("give this environment a schema_prefix; if its database is a copy, remove defer")
	case at.Name.Database != "":
		p.unit.Fail(pos, "%s is in another database, which a space can only read", at.Name).WithHint("give the space a connection to that database")
	case plan.IsOwnName(at.Name.Name):
		p.unit.Fail(pos, "names that start with quern_ are kept for Quern's own tables")
	case p.unit.Dialect.TooLong(at.Name.Name) || p.unit.Dialect.TooLong(at.Name.Schema):
		p.unit.Fail(pos, "the name %s is longer than the %d that %s allows", at.Name, p.unit.Dialect.MaxName, p.unit.Dialect.Server.Product)
	case empties && slices.Contains(p.sources.Tables.Reads, at.Name):
		p.unit.Fail(pos, "%s would empty its own source, %s", p.unit.Dataset.Name.Value, at.Name).WithHint("give the target another table or schema")
	case at.Existing == nil || at.Record.Owner || p.unit.Options.FromLastRun:
		return true
	case p.unit.Dataset.Transitory && at.Name == p.unit.Target.Name, option == spec.View && (owned || !at.Existing.View):
		p.unit.Fail(pos, "%s exists and %s, so it cannot be dropped or replaced", at.Name, owner).WithHint("choose another name")
	case !target.Explicit:
		p.unit.Fail(pos, "%s exists and %s", at.Name, owner).
			WithHint("after a rename, give the old name in was; to write to it all the same, spell out both: {table: %s, option: %s}", target.Table.Value, option)
	default:
		return true
	}
	return false
}

// deferredWriter returns the environment that this one defers to, if that has built tables in a schema.
// Two URLs that differ may still lead to one schema, which only its records can show.
func (p *planner) deferredWriter(schema *schemas.Cache) string {
	for _, peer := range p.unit.Graph.Project.Deferred {
		if slices.ContainsFunc(schema.Records, func(record *plan.Record) bool { return record.Environment == peer.Name }) {
			return peer.Name
		}
	}
	return ""
}

// forgetOldCopies drops the landed copies that the dataset no longer reads.
func (p *planner) forgetOldCopies() {
	schema, err := p.unit.Connection.Schema(p.unit.Graph.SchemaOf(p.unit.Dataset.Space, p.unit.Connection.Home()))
	if p.unit.Failed(err, p.unit.Dataset.Name.Pos) || p.unit.Fields.Open {
		return
	}
	for _, record := range schema.RecordsBy(p.unit.Dataset.ID()) {
		if record.IsCopy() && !p.sources.Landings.Has(record.Table) {
			drop := p.script.DropTable("drop a copy that is no longer read", record.Table)
			p.Plan.Cleanup, p.Plan.Expire = append(p.Plan.Cleanup, drop), append(p.Plan.Expire, record)
		}
	}
}
