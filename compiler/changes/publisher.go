package changes

import (
	"cmp"
	"sync"

	"github.com/quern-dev/quern/compiler/delta"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/schemas"
	"github.com/quern-dev/quern/compiler/spec"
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
	// lazy is true if a table that the load changes is left without a checksum.
	lazy bool
	// sum is nil unless the seal is the checksum from before the load, with the changes added.
	sum *runningChecksum
	// mayDropSum is true if that is given up when many rows change, since it would cost as much as the load.
	// KeepsSum is then the condition that it is not.
	mayDropSum bool
	keepsSum   *plan.Condition
}

// begin is called before a table that exists is written. With checked, the caller has needed to know whether it is intact.
func (p *publisher) begin(loaded load.Comparison, checked bool, sourceRows int64) {
	p.table = loaded.Table
	followers := p.followers(p.Dataset, nil, p.Target.Name)
	worthAsking := checked || followers != nil || p.token.Method != "" || p.hasToken(p.table)
	p.continues = worthAsking && !loaded.Reshaped && !schemas.HasSideEffects(p.table) && p.intact()
	p.sum = p.startSum(loaded)
	p.mayDropSum = p.sum != nil && !p.Dialect.ReadsSnapshot && !checked && sourceRows >= p.Dialect.CheapChecksum
	if followers == nil || len(p.table.Columns)+2 > p.Dialect.MaxColumns {
		return
	}
	columns := []types.Column{ownColumn(p.Dialect, weightColumn), ownColumn(p.Dialect, positionColumn)}
	for _, column := range p.table.Columns {
		if plan.IsOwnName(column.Name) || column.Type.Restricted || p.Dialect.IsFiner(column.Type) {
			return
		}
		columns = append(columns, types.Column{Name: column.Name, Type: column.Type})
	}
	role := "changes_" + dialects.Digest(p.Dialect.EachColumn(p.table.Columns, "{column} {type}", ", "))[:4]
	p.log = &changeLog{p.session, p.helpers.use(role, columns, nil, load.Filling{}).Name}
	last := cmp.Or(p.Previous.Edition, &plan.Edition{})
	oldest, wanted := p.oldestWanted(last, followers)
	p.publishes = wanted && p.continues
	switch {
	case !p.helpers.Current(role):
	case oldest == last.Position:
		p.log.discardAll()
	default:
		p.log.discardBefore(oldest)
	}
}

// startSum is nil if the table is sealed in another way, or may as well be scanned after the load.
func (p *publisher) startSum(loaded load.Comparison) *runningChecksum {
	if p.scanMethod(p.table) != plan.ByChecksum || p.token.Method != "" || p.hasToken(p.table) {
		return nil
	}
	sum := &runningChecksum{session: p.session, table: p.table}
	switch {
	case p.continues && p.last().Method == plan.ByChecksum:
		sum.before = p.last()
	case p.Dialect.ReadsSnapshot || p.lazy || loaded.Key == nil:
		return nil
	case loaded.Reshaped:
		sum.scanFirst()
	default:
		sum.before = p.version(plan.ByChecksum, p.Target.Existing)
	}
	return sum
}

// write appends the statements that change the table, between those that take note of the touched rows: as they were, and as they are.
func (p *publisher) write(touched *load.Touched, write func()) {
	if touched == nil {
		p.rewrites = true
		p.asOwn(write)
		return
	}
	var some, few *plan.Condition
	if touched.Counts != nil {
		some = &plan.Condition{Plus: touched.Counts, Meaning: "there are changes"}
		rows := p.last().Rows
		if p.sum != nil {
			rows = max(rows, p.sum.before.Rows)
		}
		many := &plan.Condition{Plus: touched.Counts, Margin: p.fewOf(rows)}
		few = many.Otherwise("there are few changes").And(some)
	}
	if p.mayDropSum {
		some, p.keepsSum = few, few
	}
	// The first statement that needs the keys stores them. No later one is sent without it.
	region := sync.OnceValue(func() *delta.Region {
		return delta.RegionOf(p.script, touched.Keys, positionsOf(touched.Columns, p.table.Columns))
	})
	stored := func() *rel.Frame { return region().Restrict(p.scan(p.table.Name, p.table.Columns)) }
	together := p.publishes && touched.Old != nil && touched.Written != nil && p.Dialect.SlowStatements
	note := func(when string, known *rel.Frame, weight int64, sum awaited) {
		if p.sum != nil && !p.Dialect.ReadsSnapshot && !p.lazy {
			p.script.Branch(some, func() {
				p.script.Read("take a checksum of the rows as they "+when, checksumOf(stored()).Select(), sum...)
			})
		}
		if !p.publishes || together {
			return
		}
		p.script.Branch(few, func() {
			if known == nil {
				known = stored()
			}
			p.log.add("publish the rows as they "+when, p.Previous.Edition.Position, weighted(known, weight))
		})
	}
	note("were", touched.Old, -1, wentSum)
	p.asOwn(write)
	note("are", touched.Written, 1, cameSum)
	if together {
		p.script.Branch(few, func() {
			p.log.add("publish the rows as they were and as they are", p.Previous.Edition.Position, weighted(touched.Old, -1), weighted(touched.Written, 1))
		})
	}
}

// end appends the statements that seal the table.
func (p *publisher) end(table *types.Table, idle bool) {
	p.byToken = idle && p.committed.Method != "" || p.hasToken(table) && p.Dialect.Tokens.AtCommit
	if p.byToken {
		p.table = table
		return
	}
	some, published := &plan.Condition{Plus: written, Meaning: "rows have changed"}, &plan.Condition{Plus: []plan.Slot{publishedRows}, Meaning: "changes were published"}
	method := p.scanMethod(table)
	var scanIf *plan.Condition
	if p.sum != nil {
		if p.publishes && p.Dialect.ReadsSnapshot {
			p.script.Branch(published, func() { p.sum.addEntries(p.log, p.Previous.Edition.Position) })
		}
		scanIf = p.sum.lacksChanges().And(some).And(p.keepsSum)
	} else if p.continues && p.last().Method == method && (idle || !p.rewrites) {
		scanIf = some
	}
	if p.lazy && method == plan.ByChecksum {
		scanIf = scanIf.And(some.Otherwise("no row has changed"))
	}
	if p.publishes {
		p.script.Analyze(tree.Table{Name: p.log.name}, published)
	}
	p.seal(table, scanIf)
}

// expectedRows returns how many rows a scan after the load should find. Without a token's count of the earlier ones,
// only a load that has written every row is sealed by a scan.
func (p *publisher) expectedRows(slots plan.Slots) int64 {
	switch option := p.Dataset.Target.Option; {
	case p.committed.Method == "" || load.Replaces(option):
		return slots.Sum(plan.Inserted)
	case option == spec.History:
		return p.committed.Rows + slots.Sum(plan.Inserted)
	}
	return p.committed.Rows + slots.Sum(plan.Inserted) - slots.Sum(plan.Deleted)
}

// edition returns what the load has left, or nil if the table has no seal.
func (p *publisher) edition(slots plan.Slots) *plan.Edition {
	changed, entries, last := slots.Sum(written...) > 0, slots.Sum(publishedRows), p.last()
	next := plan.Edition{Seal: p.sealed(slots)}
	if p.byToken { // which the commit replaces if it writes the table
		next.Seal = plan.Version{Method: plan.ByToken, Digest: p.committed.Digest, Storage: layoutOf(p.Dialect, p.table)}
	}
	switch summed := p.sum.after(slots, changed); {
	case next.Seal.Method == plan.ByGuard, p.byToken:
		next.Seal.Rows = slots.Sum(plan.Inserted)
		if p.Target.Existing != nil && (!p.rewrites || !changed || entries > 0 || !load.Replaces(p.Dataset.Target.Option)) {
			next.Seal.Rows = max(last.Rows+slots.Sum(plan.Inserted)-slots.Sum(plan.Deleted), 0)
		}
	case next.Seal.Method == plan.ByChecksum && !p.Dialect.ReadsSnapshot && !p.lazy && next.Seal.Rows != p.expectedRows(slots):
		return nil // someone else has added rows during the load
	case next.Seal.Method != "":
	case summed.Method != "":
		next.Seal = summed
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
