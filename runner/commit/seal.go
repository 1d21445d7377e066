package commit

import (
	"context"
	"maps"
	"slices"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/state"
)

// seal makes the records say what the steps have left: the version of each table that only they have written,
// and of each that was not published, nothing that would let the next run leave work out.
func (pub *publication) seal(ctx context.Context) error {
	now, err := pub.snapshots(ctx, false)
	if err != nil {
		return err
	}
	steps := map[types.TableName]*step{}
	for _, s := range pub.steps {
		if s.Rows == nil {
			continue
		}
		steps[s.Table] = s
		if s.status == overtaken {
			pub.protocol.run.Warn("%s may lack an interrupted run's changes, and is not written again until its dataset next runs", s.Table)
		}
		if s.Rows.New && s.status == taken { // a table keeps its snapshot when it is renamed
			now[s.Table] = s.Rows.Before
		}
		if !s.isOnlyWrite(now[s.Table]) {
			delete(now, s.Table)
		}
	}
	var own []types.TableName
	for _, record := range pub.records.Saved {
		if record.Owner && !slices.Contains(own, record.Table) {
			own = append(own, record.Table)
		}
	}
	if err := maintain(ctx, pub.protocol, own, now); err != nil {
		return err
	}
	known := map[string]plan.Version{}
	for table, snapshot := range now {
		if steps[table].writesAfresh() || plan.IsOwnName(table.Name) {
			known[table.String()] = versionOf(snapshot)
		}
	}
	var saved []*plan.Record
	for _, record := range pub.records.Saved {
		switch s := steps[record.Table]; {
		case s == nil:
		case s.status == taken:
			reseal(record, s, now[record.Table])
		case s.Rows.New:
			continue
		default:
			if err := pub.forgetProgress(ctx, record); err != nil {
				return err
			}
		}
		// A dataset reads a table after the transaction's last write to it, and could not learn its version then.
		for name, cursor := range record.Cursors {
			if version, found := known[name]; found && cursor.Version.Method == "" {
				version.Rows, version.Storage = cursor.Version.Rows, cursor.Version.Storage
				record.Cursors[name] = plan.Cursor{Version: version}
			}
		}
		saved = append(saved, record)
	}
	pub.records.Saved = saved
	return nil
}

func versionOf(snapshot state.Snapshot) plan.Version {
	return plan.TokenVersion(types.Value{Text: snapshot.Token, Valid: snapshot.Token != ""}, types.Value{})
}

// reseal gives a record its table's new version, if the load has replaced all the rows or had seen the version before.
func reseal(record *plan.Record, s *step, now state.Snapshot) {
	seal := &record.Seal // a helper table has no edition
	if record.Edition != nil {
		seal = &record.Edition.Seal
	}
	if seal.Method == plan.ByToken && now.Token != "" && (s.writesAfresh() || seal.Digest == versionOf(s.Rows.Before).Digest) {
		seal.Digest = versionOf(now).Digest
	}
}

// writesAfresh reports whether none of the rows that the step leaves comes from its table.
func (s *step) writesAfresh() bool { return s.Rows.Whole && s.Rows.CopiedAt == "" }

// forgetProgress is for the record of a table that may have the rows of either this load or the last.
func (pub *publication) forgetProgress(ctx context.Context, record *plan.Record) error {
	schema, err := pub.protocol.session.Schema(ctx, record.Table.Schema)
	if err != nil {
		return err
	}
	last := &plan.Record{}
	for _, stored := range schema.Records {
		if stored.ID() == record.ID() {
			last = stored
		}
	}
	record.Definition, record.Checks, record.Edition, record.Cursors, record.Helpers, record.LogCursor = "", "", nil, nil, nil, nil
	record.Watermarks, record.Files, record.LastDate, record.Partitions = last.Watermarks, last.Files, last.LastDate, last.Partitions
	record.RowSecured = record.RowSecured || last.RowSecured
	clearances := map[string][]string{}
	maps.Copy(clearances, record.Clearances)
	for column, needed := range last.Clearances {
		clearances[column] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(clearances[column], needed))))
	}
	record.Clearances = clearances
	return nil
}

// maintain compacts those of some of Quern's tables that many loads have left in small files, and expires their old snapshots.
// It brings the snapshots up to date, and removes those that someone else has overtaken meanwhile.
func maintain(ctx context.Context, p *snapshot, own []types.TableName, now map[types.TableName]state.Snapshot) error {
	d := p.session.Dialect()
	tables := slices.DeleteFunc(slices.Clone(own), func(table types.TableName) bool { return now[table].Count < d.Publishing.CompactFrom })
	rewrites, err := state.ReadRewrites(ctx, p.session, p.run.Log, tables)
	if err != nil {
		return err
	}
	fragmented := func(table types.TableName) bool { return rewrites[table].Commits >= d.Publishing.CompactFrom }
	tables = slices.DeleteFunc(tables, func(table types.TableName) bool { return !fragmented(table) && !now[table].Aged })
	err = p.run.each(ctx, len(tables), func(ctx context.Context, i int) error {
		var statements []plan.Statement
		table := tree.Table{Name: tables[i]}
		if fragmented(table.Name) {
			statements = append(statements, plan.Statement{Purpose: "compact " + table.Name.Name, SQL: d.OnTable(d.Publishing.Compact, table)})
		}
		if now[table.Name].Aged {
			statements = append(statements, plan.Statement{Purpose: "expire the old snapshots of " + table.Name.Name, SQL: d.OnTable(d.Publishing.Expire, table)})
		}
		err := p.exec(ctx, statements...)
		if err != nil && !isInDoubt(err) {
			p.run.Warn("the run could not %v", err)
			return nil
		}
		return err
	})
	if err != nil {
		return err
	}
	later, err := state.ReadSnapshots(ctx, p.session, p.run.Log, tables)
	if err != nil {
		return err
	}
	rewrites, err = state.ReadRewrites(ctx, p.session, p.run.Log, tables)
	for table, snapshot := range later {
		if last := now[table].ID; snapshot.ID == last || snapshot.Parent == last && rewrites[table].ID == snapshot.ID {
			now[table] = snapshot
		} else {
			delete(now, table)
		}
	}
	return err
}
