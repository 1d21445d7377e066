package commit

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sethvargo/go-retry"

	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/backoff"
	"github.com/quern-dev/quern/runner/state"
	"github.com/quern-dev/quern/runner/warehouse"
)

// readPublication returns the one that an entry has committed, with what has become of each step.
func readPublication(ctx context.Context, p *snapshot, committing state.JournalEntry) (*publication, error) {
	schemas, err := ReadSchemas(ctx, p.session, committing.Schemas)
	if err != nil {
		return nil, err
	}
	pub := &publication{protocol: p, resumed: true}
	for _, schema := range schemas {
		pub.entries = append(pub.entries, slices.DeleteFunc(slices.Clone(schema.Journal), func(e state.JournalEntry) bool { return e.Commit != committing.Commit })...)
	}
	slices.SortFunc(pub.entries, func(a, b state.JournalEntry) int { return strings.Compare(a.ID, b.ID) })
	for _, e := range pub.entries {
		switch {
		case e.Step != nil:
			s := &step{Step: *e.Step}
			s.Table, s.Dataset = e.Table, e.Dataset
			if s.Schema != "" {
				s.Table.Schema = s.Schema
			}
			pub.steps = append(pub.steps, s)
		case e.Record != nil && e.Forget:
			e.Record.Table, e.Record.Dataset = e.Table, e.Dataset
			pub.records.Forgotten = append(pub.records.Forgotten, e.Record)
		case e.Record != nil:
			e.Record.Table, e.Record.Dataset = e.Table, e.Dataset
			pub.records.Saved = append(pub.records.Saved, e.Record)
		}
	}
	if isSaved(pub.records, committing.Commit, schemas) {
		pub.settled = true
		return pub, nil
	}
	if err := pub.reopen(ctx); err != nil {
		return nil, err
	}
	return pub, pub.examine(ctx, waiting)
}

// isSaved reports whether some schemas have a transaction's records. They are saved only once every step is behind it.
func isSaved(records state.Changes, commit string, schemas []*state.Schema) bool {
	type key struct{ schema, id string }
	stored, wanted := map[key]string{}, map[key]string{}
	for _, schema := range schemas {
		for _, record := range schema.Records {
			stored[key{record.Table.Schema, record.ID()}] = record.Commit
		}
	}
	for _, record := range records.Saved {
		wanted[key{record.Table.Schema, record.ID()}] = commit
	}
	for _, record := range records.Forgotten {
		wanted[key{record.Table.Schema, record.ID()}] = ""
	}
	for id, name := range wanted {
		if stored[id] != name {
			return false
		}
	}
	return len(wanted) > 0
}

// awaitStatements waits for those of a space's dead runs, which the server goes on with. The schemas must then be read again.
func awaitStatements(ctx context.Context, p *snapshot, prefix string) error {
	defer p.session.ForgetSchemas()
	d, running := p.session.Dialect(), errors.New("one of its statements is still running")
	waits := retry.WithCappedDuration(5*time.Second, retry.NewExponential(100*time.Millisecond))
	return backoff.While(ctx, waits, backoff.On(running), func() error {
		found, err := p.query(ctx, "look for statements of an earlier run", d.Publishing.Running(d, prefix))
		if len(found) > 0 {
			return running
		}
		return err
	})
}

// examine asks the tables what has become of the steps for their rows that have some status. A failed statement may have committed.
func (pub *publication) examine(ctx context.Context, doubtful status) error {
	for _, s := range pub.steps {
		if s.Rows == nil || s.status != doubtful {
			continue
		}
		var err error
		if s.Rows.New {
			err = pub.examineNew(ctx, s)
		} else {
			err = pub.examineRows(ctx, s)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// examineNew takes a new table for published if it has the snapshot that it was staged with.
func (pub *publication) examineNew(ctx context.Context, s *step) error {
	parents, err := pub.ancestors(ctx, s.Table)
	if _, published := parents[s.Rows.Before.ID]; published || len(parents) > 0 && !pub.exists(ctx, s.added()) {
		s.status = taken
	}
	return err
}

// exists is false only of a table that is known to be missing.
func (pub *publication) exists(ctx context.Context, table types.TableName) bool {
	d := pub.protocol.session.Dialect()
	_, err := pub.protocol.query(ctx, "look for "+table.Name, d.OnTable(d.Publishing.ShowTable, tree.Table{Name: table}))
	return !errors.Is(err, warehouse.ErrStatement)
}

// ancestors returns the parent of each snapshot that has led to a table's own. It is empty for a table that is missing.
func (pub *publication) ancestors(ctx context.Context, table types.TableName) (map[string]string, error) {
	d, parents := pub.protocol.session.Dialect(), map[string]string{}
	rows, err := pub.protocol.query(ctx, "read the history of "+table.Name, d.Publishing.Ancestors(d, table))
	for _, row := range rows {
		parents[row[0].Text] = row[1].Text
	}
	return parents, unlessRefused(err)
}

// examineRows looks among the snapshots since the journal's for one that has written the step's rows. No snapshot says whose it is.
func (pub *publication) examineRows(ctx context.Context, s *step) error {
	parents, err := pub.ancestors(ctx, s.Table)
	if err != nil {
		return err
	}
	later := maps.Clone(parents)
	for id := s.Rows.Before.ID; id != ""; id = parents[id] {
		delete(later, id)
	}
	if len(later) == 0 {
		return nil
	}
	if !s.Rows.OnlyAdds {
		s.status = overtaken
	}
	if s.Rows.Added == "" {
		return nil
	}
	for id, parent := range later {
		if _, kept := parents[parent]; s.Rows.Whole || !kept {
			parent = ""
		}
		wrote, err := pub.hasWritten(ctx, s, id, parent)
		if err != nil {
			return err
		} else if wrote {
			s.status, s.wrote, s.replaced = taken, true, parents[id] == ""
			return nil
		}
	}
	return nil
}

// hasWritten reports whether a snapshot has all a step's new rows among those that have been written since another.
func (pub *publication) hasWritten(ctx context.Context, s *step, id, since string) (bool, error) {
	d := pub.protocol.session.Dialect()
	quoted := make([]string, len(s.Rows.Columns))
	for i, name := range s.Rows.Columns {
		quoted[i] = d.Quote(name)
	}
	added := "SELECT " + strings.Join(quoted, ", ") + " FROM " + d.TableName(tree.Table{Name: s.added()})
	written := d.Publishing.RowsAt(d, s.Table, s.Rows.Columns, id, since)
	sql := "(" + added + " EXCEPT ALL " + written + ")"
	if s.Rows.Whole {
		sql += " UNION ALL (" + written + " EXCEPT ALL " + added + ")"
	}
	differing, err := pub.protocol.query(ctx, "see whether "+s.Table.Name+" has been published", "SELECT 1 FROM ("+sql+") LIMIT 1")
	return err == nil && len(differing) == 0, unlessRefused(err) // a snapshot that lacks a column is not the step's
}

// isOnlyWrite reports whether nothing but the step has been committed to its table since the journal was written.
func (s *step) isOnlyWrite(now state.Snapshot) bool {
	before := s.Rows.Before
	if now.ID == before.ID {
		return now.ID != ""
	}
	return s.wrote && !s.Rows.New && now.Count == before.Count+1 && (now.Parent == before.ID || s.replaced && now.Parent == "")
}

// snapshots reads those of the tables whose rows have been published: all, or only those that existed before.
func (pub *publication) snapshots(ctx context.Context, withNew bool) (map[types.TableName]state.Snapshot, error) {
	var tables []types.TableName
	for _, s := range pub.steps {
		if s.Rows != nil && s.status == taken && (withNew || !s.Rows.New) {
			tables = append(tables, s.Table)
		}
	}
	return state.ReadSnapshots(ctx, pub.protocol.session, pub.protocol.run.Log, tables)
}
