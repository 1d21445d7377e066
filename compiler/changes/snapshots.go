package changes

import (
	"errors"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/delta"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/schemas"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

const (
	// worthSnapshots is the size of a table below which one comparison is quicker than the statements that find its changes.
	worthSnapshots = 1_000_000
	// mostFiles bounds the files that a statement names.
	mostFiles = 1000
)

// snapshots follows a table by comparing the snapshot that the last load read with the present one.
// A file never gains a row, so the rows that came are those of the new files, and counts show which files and keys have lost some.
//
// It gives keys and not signed rows, since the load reads the table as it is then, which may be a later snapshot still.
type snapshots struct {
	tokens
	// key returns the table's columns that the dataset's key keeps as they are, if there are any.
	key func() []types.Column
}

// bySnapshots returns the tracker that finds the changed keys of a table which has a token, or else that token's.
func bySnapshots(r *Refresh, whole tokens, in *input) tracker {
	rows := in.now.Version.Rows // a forecast has only the last run's
	if r.inRun() && r.obstacle == "" {
		rows = r.version(plan.ByToken, in.table).Rows
	}
	if r.Dialect.TimeTravel == nil || r.obstacle != "" || r.Options.Run.IsProbe() || rows < worthSnapshots && !r.Options.PreferChanges {
		return whole
	}
	return snapshots{whole, func() []types.Column { return keptKey(r, in) }}
}

func (t snapshots) since(last plan.Cursor) answer {
	found := t.tokens.since(last)
	if token := tokenOf(t.session, t.table); len(token) > 3 && token[3].Valid && t.hasAllIDs(token[3].Text) {
		found.now.Snapshot, found.now.ColumnIDs = token[2].Int(), token[3].Text
	}
	now := found.now
	comparable := last.Snapshot != 0 && last.ColumnIDs == now.ColumnIDs && last.Version.Storage == now.Version.Storage
	if found.unknown == "" || !comparable || !t.canRead(last.Snapshot, now.Snapshot) {
		return found
	}
	files, known := t.changedFiles(last.Snapshot, now.Snapshot)
	if !known || len(files.added)+len(files.thinned) > mostFiles {
		return found
	}
	keys := &changedKeys{columns: t.key()}
	switch {
	case len(keys.columns) > 1 && t.fewShare(keys.columns[0]): // one column is grouped and joined far quicker than several
		keys.columns, keys.selective = keys.columns[:1], true
	case keys.columns != nil:
	case files.went == 0 && len(t.columns) > 0:
		keys.columns = t.columns
	default:
		found.unknown = t.table.Name.Name + " has changed, and the dataset's key does not show which of its rows that bears on"
		return found
	}
	keys.read = func() *rel.Frame { return t.keysIn(files, last.Snapshot, now.Snapshot, keys.columns) }
	return answer{now: now, count: max(files.came, files.went), keys: keys}
}

// hasAllIDs reports whether a list has the id of each column. Dropping a column and adding it again changes every row
// and no file, so only its id shows that. A nested column has no id in the list, or several.
func (t snapshots) hasAllIDs(ids string) bool {
	mayNest := func(column types.Column) bool { return column.Type.Kind == types.Other }
	return !slices.ContainsFunc(t.table.Columns, mayNest) && strings.Count(ids, ",")+1 == len(t.table.Columns)
}

// watchSnapshots has a record forget the snapshot of each input that is written during the transaction.
// The load may then have read rows that are in neither that snapshot nor the next run's.
func watchSnapshots(inputs []*input, record *plan.Record) (all []plan.Watch) {
	for _, in := range inputs {
		if in.now.Snapshot != 0 {
			forget := func() { record.Cursors[in.table.Name.String()] = plan.Cursor{Version: in.now.Version} }
			all = append(all, plan.Watch{Table: in.table.Name, Token: in.now.Version, Moved: forget})
		}
	}
	return all
}

// canRead reports whether the user may read some snapshots by their files, and each has the table's columns under their present names.
func (t snapshots) canRead(ids ...int64) bool {
	file, query := t.Dialect.TimeTravel.File, &tree.Query{Items: []tree.Item{{Expr: &tree.Expr{Op: tree.Native, Parts: []tree.Part{{Text: "*"}}}}}}
	var want []string
	for _, id := range ids {
		source := &tree.Source{Table: &tree.Table{Name: t.table.Name, Snapshot: id}}
		if query.From == nil {
			query.From, query.Where = source, []*tree.Expr{tree.Test(tree.IsNull, source.Column(file))}
		} else {
			query.Joins = append(query.Joins, tree.Join{Kind: tree.CrossJoin, Source: source})
		}
		want = append(want, types.ColumnNames(t.table.Columns)...)
	}
	columns, err := t.Connection.Describe(query)
	if err != nil && !errors.As(err, new(schemas.Refusal)) {
		t.Abort(err)
	}
	return slices.Equal(types.ColumnNames(columns), want)
}

// fileChanges are the files that are new, and those that have lost rows, and how many rows came and went so.
type fileChanges struct {
	added, thinned []string
	came, went     int64
}

// changedFiles is false after a rollback, which may give a file its rows again.
func (t snapshots) changedFiles(earlier, later int64) (files fileChanges, known bool) {
	name, sql := t.table.Name, t.Dialect.TimeTravel.ChangedFiles(t.Dialect, t.table.Name, earlier, later, mostFiles+1)
	const cells = 3
	all := t.snapshot.Once(name, sql, func() types.Row {
		return slices.Concat(t.askAll("find the files of "+name.Name+" that have changed", sql, name)...)
	})
	for row := range slices.Chunk(all, cells) {
		switch before, now := row[1].Int(), row[2].Int(); {
		case before == 0:
			files.added, files.came = append(files.added, row[0].Text), files.came+now
		case now < before:
			files.thinned, files.went = append(files.thinned, row[0].Text), files.went+before-now
		default:
			return files, false
		}
	}
	// A change that no file shows is one of the history alone, such as a rollback, and rare enough to be left to a comparison.
	return files, len(all) > 0
}

// rowsIn returns some columns of the rows that some files have in a snapshot.
func (t snapshots) rowsIn(files []string, id int64, columns []types.Column) *rel.Frame {
	columns = slices.Clone(columns)
	for i := range columns {
		columns[i].NotNull = false // the table may once have allowed NULLs
	}
	rows := t.script.ScanTable(tree.Table{Name: t.table.Name, Snapshot: id}, "", append(columns, t.Dialect.TimeTravel.File))
	test := []*tree.Expr{rows.Ref(rows.Columns[len(columns)].ID)}
	for _, file := range files {
		test = append(test, tree.String(file))
	}
	rows.Filter(tree.Test(tree.In, test...))
	rows.Columns = rows.Columns[:len(columns)]
	return rows
}

// keysIn returns the values that some columns have in the rows that came or went.
func (t snapshots) keysIn(files fileChanges, earlier, later int64, key []types.Column) *rel.Frame {
	var came *rel.Frame
	if files.added != nil {
		came = t.rowsIn(files.added, later, key)
	}
	if files.thinned == nil {
		return came
	}
	changed := delta.Departures(t.rowsIn(files.thinned, earlier, key), t.rowsIn(files.thinned, later, key), came)
	return t.open(t.store("find the keys of the changed rows of "+t.table.Name.Name, "changed", changed))
}

// fewShare reports whether few rows have each value of a column, going by a sample.
func (t snapshots) fewShare(column types.Column) bool {
	const mostSharing = 16
	sample := min(50_000, t.version(plan.ByToken, t.table).Rows)
	rows := t.scan(t.table.Name, []types.Column{column})
	rows.Sort(nil, &sample, 0)
	rows.Distinct(rel.IDs(rows.Columns)...)
	return t.count("sample the values of "+column.Name, rows, t.table.Name)*mostSharing >= sample
}
