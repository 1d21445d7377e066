package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sethvargo/go-retry"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/backoff"
	"github.com/quern-dev/quern/runner/fault"
	"github.com/quern-dev/quern/runner/state"
	"github.com/quern-dev/quern/runner/warehouse"
)

// publication takes a committed transaction's steps, and saves its records. If a step is refused, it takes the others back.
// It can be resumed after any statement, because the tables' snapshots show how far it had got.
type publication struct {
	protocol *snapshot
	steps    []*step
	records  state.Changes
	// entries are all that the transaction has in the journals. The last commits it, unless there are no steps.
	entries []state.JournalEntry
	resumed bool
	// settled is true once the records have been saved, or with undone once it is certain that they never will be.
	settled, undone bool
}

// step is a statement that publishes, and what is known to have become of it.
type step struct {
	state.Step
	status status
	// wrote is true if it is known to have made a snapshot. With replaced, that has no parent.
	wrote, replaced bool
}

type status uint8

const (
	waiting status = iota
	taken
	// refused steps have changed nothing.
	refused
	// overtaken steps are not sent, because their table has been written since: by someone else, or perhaps by the step itself.
	overtaken
)

// newPublication reads the snapshots that the tables have before it, along with those of the tables that are watched.
func newPublication(ctx context.Context, t *stagedTransaction, end End) (*publication, error) {
	p, records := t.protocol, end.Records
	pub := &publication{protocol: p, records: records, entries: t.inPlace}
	var tables []types.TableName
	for _, staged := range t.area.Steps() {
		s := &step{Step: staged}
		pub.steps = append(pub.steps, s)
		if s.Rows != nil {
			tables = append(tables, s.origin())
		}
	}
	before, err := readWatching(ctx, p, tables, end.Watches)
	if err != nil || pub.steps == nil {
		return pub, err
	}
	home, err := p.session.Schema(ctx, p.run.Home)
	if err != nil {
		return nil, err
	}
	schemas := []string{home.Name}
	add := func(table types.TableName, dataset string, part state.Publishing) {
		entry := state.JournalEntry{ID: p.session.NewID(), Dataset: dataset, Table: table, Space: p.run.Space, Commit: t.name, Publishing: part}
		entry.Undo.Creates = part.Step != nil && part.Step.Undo.Creates
		pub.entries, schemas = append(pub.entries, entry), append(schemas, table.Schema)
	}
	for _, s := range pub.steps {
		if s.Rows != nil {
			s.Rows.Before = before[s.origin()]
			if s.Rows.CopiedAt != "" && s.Rows.CopiedAt != s.Rows.Before.Token {
				return nil, fmt.Errorf("%s: %w", s.Table, plan.ErrOvertaken)
			}
		}
		journalled := s.Table
		if !slices.ContainsFunc(p.run.Schemas, func(schema string) bool { return strings.EqualFold(schema, s.Table.Schema) }) {
			s.Schema, journalled.Schema = s.Table.Schema, home.Name // its own schema may have no journal
		}
		add(journalled, s.Dataset, state.Publishing{Step: &s.Step})
	}
	for i, record := range slices.Concat(records.Saved, records.Forgotten) {
		add(record.Table, record.Dataset, state.Publishing{Record: record, Forget: i >= len(records.Saved)})
	}
	for _, e := range t.inPlace {
		schemas = append(schemas, e.Table.Schema)
	}
	add(types.TableName{Schema: home.Name, Name: p.prefix()}, "", state.Publishing{Schemas: slices.Compact(slices.Sorted(slices.Values(schemas)))})
	return pub, nil
}

// readWatching reads the snapshots of some tables, and tells each watch whose table has another token.
func readWatching(ctx context.Context, p *snapshot, tables []types.TableName, watches []plan.Watch) (map[types.TableName]state.Snapshot, error) {
	for _, watch := range watches {
		if !slices.Contains(tables, watch.Table) {
			tables = append(tables, watch.Table)
		}
	}
	found, err := state.ReadSnapshots(ctx, p.session, p.run.Log, tables)
	for _, watch := range watches {
		if err == nil && versionOf(found[watch.Table]).Digest != watch.Token.Digest {
			watch.Moved()
		}
	}
	return found, err
}

// origin returns the name that the step's table has until the publication.
func (s *step) origin() types.TableName {
	if s.Rows.New {
		return s.added()
	}
	return s.Rows.Stored
}

func (s *step) added() types.TableName {
	return types.TableName{Schema: s.Table.Schema, Name: s.Rows.Added}
}

// commit writes the journal, and then finishes.
func (pub *publication) commit(ctx context.Context) error {
	p := pub.protocol
	ctx = context.WithoutCancel(ctx)
	if pub.steps == nil {
		err := p.save(ctx, pub.records)
		pub.settled = err == nil
		return err
	}
	written := slices.IndexFunc(pub.entries, func(e state.JournalEntry) bool { return e.Step != nil })
	if err := p.write(ctx, pub.entries[written:]...); err != nil {
		return pub.abandon(ctx, err)
	}
	return pub.finish(ctx)
}

// isInDoubt reports whether a failure leaves a statement running for all that is known, or the run without its locks.
func isInDoubt(err error) bool {
	return fault.IsTransient(err) && !errors.Is(err, warehouse.ErrDeadlock)
}

// finish takes the steps that are waiting. After a refusal it undoes them all or, if that would lose someone's write, goes on.
func (pub *publication) finish(ctx context.Context) error {
	if pub.settled {
		return nil
	}
	var refusal error
	for {
		err := pub.takeSteps(ctx)
		if err == nil {
			break
		} else if isInDoubt(err) {
			return err
		}
		if err := pub.examine(ctx, refused); err != nil {
			return err
		}
		if refusal != nil || !slices.ContainsFunc(pub.steps, func(s *step) bool { return s.status == refused }) {
			continue
		}
		refusal = err
		reversible, err := pub.isReversible(ctx)
		if err != nil {
			return err
		} else if !reversible {
			continue
		}
		if err := pub.undo(ctx); errors.Is(err, errIrreversible) {
			continue
		} else if err != nil {
			return errors.Join(refusal, err)
		}
		return pub.abandon(ctx, refusal)
	}
	if err := pub.seal(ctx); err != nil {
		return err
	}
	if err := pub.protocol.save(ctx, pub.records); err != nil {
		return err
	}
	pub.settled = true
	if refusal != nil {
		return fault.New(ErrUnknownOutcome, "%v\nThe other tables stay published, because one of them cannot be rolled back or has been written since", refusal)
	}
	return nil
}

// takeSteps stops at the first failure. Steps that give tables their rows go side by side, as far as no other comes between them.
func (pub *publication) takeSteps(ctx context.Context) error {
	steps := slices.DeleteFunc(slices.Clone(pub.steps), func(s *step) bool { return s.status != waiting || s.Deferred })
	for len(steps) > 0 {
		count := 1
		for count < len(steps) && steps[0].Rows != nil && steps[count].Rows != nil {
			count++
		}
		var doubt error // it counts for more than a refusal beside it, since nothing may be undone while a statement is running
		err := pub.protocol.run.each(ctx, count, func(ctx context.Context, i int) error {
			err := pub.take(ctx, steps[i])
			if isInDoubt(err) {
				doubt = err
			}
			return err
		})
		if err != nil {
			return cmp.Or(doubt, err)
		}
		steps = steps[count:]
	}
	return nil
}

// take sends a step. A definition that is sent again is refused, and no worse for that.
func (pub *publication) take(ctx context.Context, s *step) error {
	p, sql := pub.protocol, s.SQL
	d := p.session.Dialect()
	s.status = refused
	if err := p.session.Lock(ctx, nil); err != nil { // the lease may have lapsed
		return err
	}
	if s.replacesRows() {
		shown, err := p.query(ctx, "read the definition of "+s.Table.Name, d.OnTable(d.Publishing.ShowTable, tree.Table{Name: s.Table}))
		if err != nil {
			return err
		}
		replacement := d.Publishing.Replace(d, s.Table, s.added(), shown[0][0].Text)
		sql, s.replaced = cmp.Or(replacement, sql), replacement != ""
	}
	if plan.IsHelper(s.Table) {
		ctx = p.scratch(ctx)
	}
	rows, err := p.execOne(ctx, plan.Statement{Purpose: s.Purpose, SQL: sql})
	if pub.resumed && s.Rows == nil {
		err = unlessRefused(err)
	}
	if err == nil {
		s.status, s.wrote = taken, rows > 0 || s.Rows != nil && s.Rows.Whole
	}
	return err
}

func (s *step) replacesRows() bool {
	return s.Rows != nil && s.Rows.Whole && !s.Rows.New && s.Rows.Added != ""
}

// unlessRefused returns an error, unless it says that a statement does not fit the tables as they are.
func unlessRefused(err error) error {
	if errors.Is(err, warehouse.ErrStatement) {
		return nil
	}
	return err
}

// retryConflicts repeats a statement that has lost to another writer, and so has done nothing.
func retryConflicts(ctx context.Context, send func() error) error {
	waits := retry.WithMaxRetries(7, retry.WithJitterPercent(50, retry.NewExponential(50*time.Millisecond)))
	return backoff.While(ctx, waits, backoff.On(warehouse.ErrDeadlock), send)
}

// abandon takes the commit back, once no table has any of it. It returns the cause.
func (pub *publication) abandon(ctx context.Context, cause error) error {
	if isInDoubt(cause) {
		return cause
	}
	last := len(pub.entries) - 1
	if err := pub.protocol.clear(ctx, pub.entries[last:]); err != nil {
		return errors.Join(cause, err)
	}
	pub.entries, pub.settled, pub.undone = pub.entries[:last], true, true
	return cause
}

// complete follows a publication that is settled. It takes the steps that cannot be undone, and clears the journal.
func (pub *publication) complete(ctx context.Context) error {
	p := pub.protocol
	for _, s := range pub.steps {
		if !s.Deferred || pub.undone {
			continue
		}
		if err := p.exec(ctx, plan.Statement{Purpose: s.Purpose, SQL: s.SQL}); isInDoubt(err) {
			return err
		} else if unlessRefused(err) != nil {
			p.run.Warn("the run committed, but could not %v", err)
		}
	}
	for _, e := range slices.Backward(pub.entries) {
		if pub.undone {
			if err := p.undoInPlace(ctx, e); err != nil {
				return err
			}
		}
	}
	// Whatever is left of the entries after a kill, their records show that the transaction has committed.
	return p.clear(ctx, pub.entries)
}

// unpublished returns those of some staged tables that still have their names.
func (pub *publication) unpublished(staged []types.TableName) []types.TableName {
	renamed := map[types.TableName]bool{}
	for _, s := range pub.steps {
		if s.Rows != nil && s.Rows.New && s.status == taken {
			renamed[s.added()] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(staged), func(name types.TableName) bool { return renamed[name] })
}
