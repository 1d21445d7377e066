package changes

import (
	"github.com/quern-dev/quern/compiler/delta"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/schemas"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// publishedRows counts the entries that a load adds to its log.
const publishedRows plan.Slot = "published"

// written are the slots that count a load's changes.
var written = []plan.Slot{plan.Inserted, plan.Updated, plan.Deleted}

// publisher seals a dataset's own table, and logs the rows that its load changes for the readers that follow it.
type publisher struct {
	*sealer
	helpers *helpers
	// table is as the load leaves it. Continues is true if the load starts from the last edition.
	table     *types.Table
	continues bool
	// log is nil if no reader follows. Publishes is true if one is near enough to read what the load adds.
	log       *changeLog
	publishes bool
	// rewrites is true if the load may write the table anew, though its counts are 0.
	rewrites bool
	// byToken is true if the seal is the engine's token, and no statement reads one.
	byToken bool
	// added holds the slots for the checksums of the entries that came and went.
	added awaited
}

// begin is called before a table that exists is written. With checked, the caller has needed to know whether it is intact.
func (p *publisher) begin(loaded load.Comparison, checked bool) {
	p.table = loaded.Table
	followers := p.followers(p.Dataset, nil, p.Target.Name)
	worthAsking := checked || followers != nil || p.token.Method != "" || p.last().Method == plan.ByToken
	p.continues = worthAsking && !loaded.Reshaped && !schemas.HasSideEffects(p.table) && p.intact()
	if followers == nil || len(p.table.Columns)+2 > p.Dialect.MaxColumns {
		return
	}
	columns := []types.Column{ownColumn(p.Dialect, weightColumn), ownColumn(p.Dialect, positionColumn)}
	for _, column := range p.table.Columns {
		if plan.IsOwnName(column.Name) || column.Type.Restricted {
			return
		}
		columns = append(columns, types.Column{Name: column.Name, Type: column.Type})
	}
	role := "changes_" + dialects.Digest(p.Dialect.EachColumn(p.table.Columns, "{column} {type}", ", "))[:4]
	p.log = &changeLog{p.session, p.helpers.use(role, columns, 0, nil).Name}
	if last := p.Previous.Edition; last != nil {
		oldest, wanted := p.oldestWanted(last, followers)
		p.publishes = wanted && p.continues
		if p.helpers.Current(role) {
			p.log.discardBefore(oldest)
		}
	}
}

// write appends the statements that change the table between two that log the touched rows: as they were, and as they are.
func (p *publisher) write(touched *load.Touched, write func()) {
	p.rewrites = p.rewrites || touched == nil
	if touched == nil || !p.publishes {
		p.asOwn(write)
		return
	}
	var few *plan.Condition
	if touched.Counts != nil {
		many := &plan.Condition{Plus: touched.Counts, Margin: p.fewOf(p.last().Rows)}
		few = many.Otherwise("there are few changes").And(&plan.Condition{Plus: touched.Counts})
	}
	var region *delta.Region
	note := func(purpose string, weight int64) {
		rows := weighted(region.Restrict(p.scan(p.table.Name, p.table.Columns)), weight)
		rows.Put(positionColumn, rows.Define(positionColumn, tree.Int(p.Previous.Edition.Position)))
		p.insert(purpose, tree.Table{Name: p.log.name}, rows, publishedRows)
	}
	p.script.Branch(few, func() {
		region = delta.RegionOf(p.script, touched.Keys, positionsOf(touched.Columns, p.table.Columns))
		note("publish the rows as they were", -1)
	})
	p.asOwn(write)
	p.script.Branch(few, func() { note("publish the rows as they are", 1) })
}

// end appends the statements that seal the table. With lazily, a large one that has changed is left without a checksum.
func (p *publisher) end(table *types.Table, idle, lazily bool) {
	p.byToken = idle && p.committed.Method != "" || p.hasToken(table) && p.Dialect.Tokens.AtCommit
	if p.byToken {
		return
	}
	some, published := &plan.Condition{Plus: written, Meaning: "rows have changed"}, &plan.Condition{Plus: []plan.Slot{publishedRows}, Meaning: "changes were published"}
	method := p.scanMethod(table)
	var scanIf *plan.Condition
	switch carries := p.continues && p.last().Method == method && (idle || !p.rewrites || method == plan.ByChecksum); {
	case carries && p.publishes && method == plan.ByChecksum:
		scanIf = published.Otherwise("the changes were not published").And(some)
		p.script.Branch(published, p.sumEntries)
	case carries:
		scanIf = some
	}
	if lazily && method == plan.ByChecksum {
		scanIf = scanIf.And(some.Otherwise("no row has changed"))
	}
	if p.publishes {
		p.script.Branch(published, func() { p.analyze(tree.Table{Name: p.log.name}) })
	}
	p.seal(table, scanIf)
}

// sumEntries appends the query by which the last checksum can be brought up to date without a scan.
func (p *publisher) sumEntries() {
	var sides []*rel.Frame
	for _, weight := range []int64{1, -1} {
		rows, own := withoutWeight(p.log.from(p.Previous.Edition.Position, p.table.Columns))
		rows.Filter(tree.Test(tree.Equal, rows.Ref(own), tree.Int(weight)))
		sides = append(sides, rows)
	}
	p.added = await("published checksum", 4)
	p.script.Read("take checksums of the changes", checksumsOf(sides...), p.added...)
}

// edition returns what the load has left, or nil if the table has no seal.
func (p *publisher) edition(slots plan.Slots) *plan.Edition {
	changed, entries, last := slots.Sum(written...) > 0, slots.Sum(publishedRows), p.last()
	next := plan.Edition{Seal: p.sealed(slots)}
	if p.byToken { // which the commit replaces if it writes the table
		next.Seal = plan.Version{Method: plan.ByToken, Digest: p.committed.Digest}
	}
	switch added := p.added.row(slots); {
	case next.Seal.Method == plan.ByGuard, p.byToken:
		next.Seal.Rows = slots.Sum(plan.Inserted)
		if p.Target.Existing != nil && (!p.rewrites || !changed || entries > 0 || !load.Replaces(p.Dataset.Target.Option)) {
			next.Seal.Rows = max(last.Rows+slots.Sum(plan.Inserted)-slots.Sum(plan.Deleted), 0)
		}
	case next.Seal.Method != "":
	case len(added) > 0 && added[0].Valid:
		next.Seal = addToChecksum(addToChecksum(last, 1, added), -1, added[2:])
	case p.continues && !changed && last.Scanned():
		next.Seal = last
	default:
		return nil
	}
	if p.Previous.Edition != nil {
		next.Place = p.Previous.Edition.Place
	}
	next.Position += entries
	if unbroken := p.continues && (!changed || entries > 0); !unbroken && (!last.Scanned() || !next.Seal.Is(last)) {
		next.Epoch = p.snapshot.Name
	}
	if p.log != nil {
		next.Log = p.log.name.Name
	}
	return &next
}
