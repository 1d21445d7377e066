// Package planner turns a bound dataset into its plan: the landings, a load for each table that it writes,
// and its checks and escalation. It notes in the model of the connection what the plan will leave.
package planner

import (
	"fmt"
	"slices"

	"github.com/quern-dev/quern/compiler/bind"
	"github.com/quern-dev/quern/compiler/changes"
	"github.com/quern-dev/quern/compiler/graph"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/lower"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/schemas"
	"github.com/quern-dev/quern/compiler/source"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/unit"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
)

// Result is a dataset's plan, and what its readers need to know of it.
type Result struct {
	Plan *plan.Dataset
	// Table is the dataset's own target as the plan leaves it. It is nil if that is not loaded.
	Table *types.Table
	// Loaded, Mirrored and Repeats are as for source.Producer.
	Loaded   []source.Loaded
	Mirrored bool
	Repeats  int
}

// Plan writes the statements: those that only read come first, then the other tables' loads, then the dataset's own.
// It reports to the unit.
func Plan(u *unit.Unit, bound *bind.Dataset) Result {
	p := &planner{
		Result: Result{Plan: newPlan(u)}, unit: u, bound: bound,
		sources: bound.Sources, guesses: bound.Sources.Guesses(), script: u.NewScript(),
	}
	p.plan()
	return p.Result
}

// Landings returns a plan that only makes a set's tables ready.
func Landings(u *unit.Unit, sources *source.Set) *plan.Dataset {
	p := newPlan(u)
	addLandings(p, sources, nil)
	return p
}

// newPlan starts with the dataset's renames.
func newPlan(u *unit.Unit) *plan.Dataset {
	p := &plan.Dataset{Dataset: u.Dataset}
	if u.Options.Renaming != schemas.RenameNever {
		p.Records, p.Forget = slices.Clone(u.Succession.Saved), slices.Clone(u.Succession.Forgotten)
	}
	if u.Options.Renaming == schemas.RenameLater {
		p.Landings = slices.Clone(u.Succession.Statements)
	}
	return p
}

// addLandings adds the copies that no question has needed yet, and what all of the copies leave to save and to clean up.
func addLandings(p *plan.Dataset, sources *source.Set, readers *load.Script) {
	landings := sources.Landings
	p.Landings = append(p.Landings, landings.Plan(readers)...)
	p.Records, p.Cleanup = append(p.Records, landings.Records...), append(p.Cleanup, landings.Cleanup...)
	p.KeyLogs = sources.KeyLogs
	p.Reads, p.Writes = sources.Tables.Reads, append(p.Writes, landings.Writes...)
}

// planner is one dataset being planned.
type planner struct {
	Result
	unit    *unit.Unit
	bound   *bind.Dataset
	sources *source.Set
	guesses *source.Guesses
	script  *load.Script
}

// pendingLoad is a load whose table has yet to be looked up.
type pendingLoad struct {
	load.Load
	own bool
	// unstaged are the rows as they are worked out from the sources, whatever work table the load reads them from.
	unstaged *rel.Frame
}

func (p *planner) plan() {
	u, rows := p.unit, p.bound.Rows
	rows.Label(u.Dataset.Name.Value)
	record := u.Target.Record
	record.Definition = p.definition()
	own, transitory := p.ownLoad()
	load.CheckHistory(p.script, rows, u.Dataset.Target)
	p.checkReaders()

	if p.bound.Writes == nil && !u.Dataset.Rejects.IsSet() {
		p.sources.Landings.Readers = p.script // which has just printed the dataset's whole query
	}
	own.Verified = u.Target.Existing != nil && u.Previous.Definition == record.Definition && !u.Options.FullRefresh
	if direct := source.DirectCopy(p.sources, rows); direct != nil {
		own.Feed = direct.Feed()
	}
	refresh := changes.Start(u, p.script, p.sources, p.work(own, transitory != nil), &own.Load)

	inspected := p.loadAll(own)
	steadyChecks := p.planChecks(inspected)
	p.planEscalation(inspected)
	addLandings(p.Plan, p.sources, p.script)
	if p.Table != nil {
		refresh.Finish(p.Plan, p.Table, inspected, steadyChecks)
	}
	p.Plan.Statements, p.Plan.Cleanup = p.script.Take(), append(p.script.Cleanup, p.Plan.Cleanup...)
	// A sync misses a row that changed without a new stamp, and sync: off any change at all.
	p.Mirrored = own.Mirrors() && !own.Stamped && (!p.Plan.Unchanged || p.Plan.Tracked)
	p.forgetOldCopies()
	p.planRemakes()
	p.Plan.Provisional, p.Plan.Notes = p.sources.Provisional, slices.Concat(u.Notes, p.script.Notes)
	if transitory != nil && u.Err == nil && own.Feed == nil {
		u.Connection.Transitory[u.Target.Name] = transitory
	}
}

// work tells package changes what the dataset does besides loading its own rows.
func (p *planner) work(own pendingLoad, derived bool) changes.Work {
	sites, _ := tolerated(p.bound.ErrorSites)
	return changes.Work{
		Rows: p.bound.Rows, Volatile: p.bound.Volatile(), CountsErrors: sites != nil,
		WritesOthers: p.bound.Writes != nil || p.unit.Dataset.Rejects.IsSet(),
		ReadsRows:    own.Target.Option != spec.View || p.inspectsRows(), Derived: derived,
	}
}

// ownLoad returns the load of the dataset's own target and, if that is transitory, what its readers may know of it.
func (p *planner) ownLoad() (own pendingLoad, transitory *schemas.Transitory) {
	dataset := p.unit.Dataset
	own = p.loadOf(p.bound.Rows, dataset.Target, dataset.Key)
	own.Unknown = p.bound.Unknown
	p.partitionByValues(&own)
	own.own, own.Transitory = true, dataset.Transitory && !p.unit.Options.KeepTransitory
	if dataset.Target.Option == spec.View && p.sources.Tables.Deferred && p.unit.Dialect.ViewsBlockChanges() {
		own.Target.Option = spec.Delete
		p.unit.Note("it is built as a table: a view would keep the deferred environment from changing the tables under it")
	}
	transitory = p.transitory(p.weighMerging(&own))
	if transitory != nil && transitory.Inlined {
		own.Target.Option = spec.View
	}
	return own, transitory
}

// loadAll counts the record errors and appends every load. It returns the rows for the checks to read.
func (p *planner) loadAll(own pendingLoad) *rel.Frame {
	u, loads := p.unit, append(p.otherLoads(), own)
	if !u.Mistaken() {
		sites, counts := tolerated(p.bound.ErrorSites)
		if u.Options.Followed && !u.Fields.Open {
			release := standInFor(u.Connection, storeShared(p.script, loads, counts))
			defer release()
		}
		for i, site := range sites {
			p.script.Add(ErrorsStatement(site, p.script.Select(lower.Query(u.Dialect, counts[i]))))
		}
	}
	p.stageWhereNeeded(loads)
	if own.Mirrors() && own.Target.Option == spec.AppendUpdateDelete {
		p.bound.Rows.AddKey(rel.IDs(load.Pick(p.bound.Rows.Columns, own.Key))...)
	}
	for _, pending := range loads {
		p.load(pending)
	}
	if own.Mirrors() && p.Table != nil && own.Target.Option != spec.View && p.inspectsRows() {
		return u.StoredRows(p.Table, p.bound.Rows)
	}
	return loads[len(loads)-1].Rows
}

// otherLoads returns those of the write steps, and then that of the rejected rows.
func (p *planner) otherLoads() (loads []pendingLoad) {
	add := func(slots string, rows *rel.Frame, target spec.Target, key []spec.Text) {
		l := p.loadOf(rows, target, key)
		l.Slots = plan.Slot(slots)
		loads = append(loads, l)
	}
	for i, write := range p.bound.Writes {
		if write.Rows.Date != 0 && write.Map == nil {
			write.Rows.Put(p.unit.Dataset.Partition.As.Value, write.Rows.Date)
		}
		add(fmt.Sprint("write_", i+1, "_"), write.Rows, write.Target, write.Key)
	}
	if p.unit.Dataset.Rejects.IsSet() {
		add("rejects_", p.rejected(), graph.RejectsTarget(p.unit.Dataset), nil)
	}
	return loads
}

// definition returns a digest of everything but the data that decides what a run leaves.
func (p *planner) definition() string {
	dataset, target := p.unit.Dataset, p.unit.Dataset.Target
	texts := []string{p.script.Select(p.bound.Rows.Select()), string(target.Option), target.Identity, target.AmendedDate, target.Effective.Value}
	for _, list := range slices.Concat([][]spec.Text{slices.Concat(dataset.PartitionValues, dataset.Key), target.Track}, target.Indexes) {
		for _, name := range list {
			texts = append(texts, name.Value)
		}
		texts = append(texts, "")
	}
	for _, column := range p.bound.Rows.Columns {
		texts = append(texts, p.unit.Dialect.TypeName(p.bound.Rows.Ref(column.ID).Type))
	}
	for _, in := range p.sources.Inputs {
		texts = append(texts, fmt.Sprint(in.Source.Sync.Mode), in.Source.Sync.Timestamp.Value)
	}
	return dialects.Digest(texts...)
}

func (p *planner) loadOf(rows *rel.Frame, target spec.Target, key []spec.Text) pendingLoad {
	l := pendingLoad{Load: load.Load{Rows: rows.Fork(), Target: target, Now: p.unit.Options.Now, Ask: p.unit.AskForLoad(p.bound.Fenced)}, unstaged: rows}
	for _, name := range key {
		i := p.unit.FindColumn(rows, name)
		if i < 0 {
			continue
		}
		if t := rows.Ref(rows.Columns[i].ID).Type; t.Kind == types.JSON {
			mistake := p.unit.Fail(name.Pos, "%s is JSON, which cannot be a key", name.Value).WithHint("a key needs one plain value for each row")
			if t.Element != nil {
				mistake.Message = name.Value + " is kept as an array, which cannot be a key"
			}
		}
		if !slices.Contains(l.Key, i) {
			l.Key = append(l.Key, i)
		}
	}
	if rows.Date != 0 {
		p.bound.Dates.Confine(p.unit, p.script, &l.Load)
	}
	return l
}

// stageWhereNeeded reads rows once, before anything is written, where reading them later or again would not give the same.
func (p *planner) stageWhereNeeded(loads []pendingLoad) {
	if p.unit.Mistaken() || p.unit.Fields.Open {
		return
	}
	changesSource := slices.ContainsFunc(loads[:len(loads)-1], func(l pendingLoad) bool {
		return slices.Contains(p.sources.Tables.Reads, p.unit.TargetOf(l.Target).Name)
	})
	for i := range loads {
		l := &loads[i]
		if l.Target.Option == spec.View || l.Feed != nil {
			continue
		}
		readAgain := l.own && p.inspectsRows() && !l.Mirrors() && l.Recent == nil
		if changesSource || readAgain || p.mayEmptySource(l) {
			l.Rows, l.Recent = p.script.Stage(l.Rows, l.Key...), nil
		}
	}
}

// mayEmptySource reports whether a load empties a table that a source may read under another name.
func (p *planner) mayEmptySource(l *pendingLoad) bool {
	if !load.Replaces(l.Target.Option) {
		return false
	}
	existing := p.unit.TargetOf(l.Target).Existing
	return p.sources.Tables.ThroughView && (!l.own || existing != nil) || p.sources.Tables.ThroughParts && existing != nil && !existing.Plain
}

// inspectsRows reports whether the dataset's rows are read again after its load.
func (p *planner) inspectsRows() bool {
	return p.unit.Dataset.Checks != nil || p.unit.Dataset.Escalation != nil
}
