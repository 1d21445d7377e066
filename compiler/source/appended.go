package source

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/schemas"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/unit"
	"github.com/quern-dev/quern/dialects/tree"
)

// Under sync: files, an appending dataset reads each row of a file once. Its record holds the hash of every file
// that it has read, also of those that have gone since, and a digest of their rows. A file with another hash
// either starts with those rows and so has grown, or shares none of them and so is new. Anything else has no exact answer.

// prefixesKey is where a record holds the Prefix of each file. A file that it lacks is compared with the landed copy.
const prefixesKey = "appended rows"

// appendedFiles is what has been appended of each file, by path.
type appendedFiles struct {
	hashes   map[string]string
	prefixes map[string]Prefix
}

func appendedIn(record *plan.Record) appendedFiles {
	known := appendedFiles{map[string]string{}, map[string]Prefix{}}
	maps.Copy(known.hashes, record.Files)
	_ = json.Unmarshal([]byte(record.Discovered[prefixesKey]), &known.prefixes) // there may be none
	return known
}

// fileAppend works out which rows of one source's files are new to the target.
type fileAppend struct {
	unit     *unit.Unit
	comparer FileComparer
	source   *spec.Source
	landing  *Landing
	// landed holds the hashes of the files that the last run saw, and changed what the others hold.
	landed  map[string]string
	changed []FileContents
	// known is what earlier runs have appended, and next what this one will leave.
	known, next appendedFiles
}

// keepNewRows filters the landed rows, and records the files as appended.
func (a *fileAppend) keepNewRows(rows *rel.Frame, files []File) {
	a.known = appendedIn(&plan.Record{})
	if !a.unit.TargetIsEmpty() && !a.unit.Target.Existing.View {
		a.known = appendedIn(&a.unit.Previous)
		if a.unit.Previous.Rewound { // the copy is of a run that has been undone
			a.landed = a.known.hashes
		}
		// The last run may have loaded these under another option, or without a sync.
		for path, hash := range a.landed {
			if a.unit.Previous.Definition != "" && a.known.hashes[path] != hash {
				a.known.hashes[path] = hash
				delete(a.known.prefixes, path)
			}
		}
	}
	a.next = appendedFiles{maps.Clone(a.known.hashes), maps.Clone(a.known.prefixes)}
	if a.unit.Target.Record.Discovered[prefixesKey] != "" { // another source of the dataset has added its own
		a.next = appendedIn(a.unit.Target.Record)
	}

	path, row := expr.Exact(rows.Ref(rows.Order[0])), rows.Ref(rows.Order[1])
	whole, grown := []*tree.Expr{path}, []*tree.Expr{}
	departed := a.departed(files)
	for _, file := range files {
		if a.known.hashes[file.Path] == file.Hash {
			a.next.hashes[file.Path] = file.Hash
			continue
		}
		skip, all := a.appendedRows(file, departed)
		if a.unit.Err != nil {
			return
		}
		a.next.hashes[file.Path] = file.Hash
		if all.Rows > 0 { // rows that return to an emptied file are still known
			a.next.prefixes[file.Path] = all
		}
		if skip == 0 {
			whole = append(whole, tree.String(file.Path))
		} else {
			grown = append(grown, tree.AllOf(tree.Test(tree.Equal, path, tree.String(file.Path)), tree.Test(tree.Greater, row, tree.Int(skip))))
		}
	}
	prefixes, _ := json.Marshal(a.next.prefixes) // plain values cannot fail
	a.unit.Target.Record.Files, a.unit.Target.Record.Rewound = a.next.hashes, false
	a.unit.Remember(prefixesKey, string(prefixes))

	switch {
	case len(whole) > len(files):
	case len(whole) > 1:
		rows.Filter(tree.AnyOf(append(grown, tree.Test(tree.In, whole...))...))
	case len(grown) > 0:
		rows.Filter(tree.AnyOf(grown...))
	default:
		rows.Filter(tree.Bool(false))
	}
}

// departed lists the files of the last run whose rows may be under another name now, as when a log is rotated.
func (a *fileAppend) departed(files []File) (paths []string) {
	present := map[File]bool{}
	for _, file := range files {
		present[file] = true
	}
	for _, path := range slices.Sorted(maps.Keys(a.landed)) {
		if hash := a.landed[path]; hash == a.known.hashes[path] && !present[File{path, hash}] {
			paths = append(paths, path)
		}
	}
	return paths
}

// appendedRows returns how many of a file's first rows the target already has, and the prefix that is the whole file.
func (a *fileAppend) appendedRows(file File, departed []string) (int64, Prefix) {
	lengths := []int64{a.known.prefixes[file.Path].Rows}
	for _, path := range departed {
		lengths = append(lengths, a.known.prefixes[path].Rows)
	}
	prefixes, err := a.comparer.Prefixes(a.source, file, lengths)
	if a.unit.Failed(err, a.source.Pos) {
		return 0, Prefix{}
	}
	all := prefixes[len(prefixes)-1]
	if own := a.known.prefixes[file.Path]; slices.Contains(prefixes, own) {
		return own.Rows, all
	}
	for _, path := range departed {
		skip := all.Rows
		if prefix := a.known.prefixes[path]; slices.Contains(prefixes, prefix) {
			skip = prefix.Rows
		} else if a.landed[path] != file.Hash {
			continue
		}
		if skip > 0 && !a.hasGrown(path) {
			a.unit.Note("%s has the rows that were appended from %s, so they are not appended again", file.Path, path)
			if a.landing.Record.Files[path] == "" { // the old name is free for other rows
				delete(a.next.hashes, path)
				delete(a.next.prefixes, path)
			}
			return skip, all
		}
	}
	if a.known.hashes[file.Path] == "" || all.Rows == 0 {
		return 0, all
	}
	return a.compareWithCopy(file), all
}

// hasGrown reports whether a file still holds its own rows, and so has not given them to another.
func (a *fileAppend) hasGrown(path string) bool {
	hash, own := a.landing.Record.Files[path], a.known.prefixes[path]
	if hash == "" {
		return false
	}
	prefixes, err := a.comparer.Prefixes(a.source, File{path, hash}, []int64{own.Rows})
	return a.unit.Failed(err, a.source.Pos) || slices.Contains(prefixes, own)
}

// compareWithCopy settles a changed file by the rows that the last run landed of it.
func (a *fileAppend) compareWithCopy(file File) int64 {
	const hint = "restore the file, and put new rows at its end or in a file with a new name; " +
		"to follow edits, use a key, or to append every version in full, remove sync"
	record := a.unit.Target.Record
	if a.isUndone(file) && slices.Contains(record.Overwritten, file.Path) {
		return 0 // as the undone run found
	}
	overlap, err := a.comparer.Overlap(a.source, file, a.storedRows(file))
	switch {
	case a.unit.Failed(err, a.source.Pos):
	case overlap == nil:
		a.unit.Fail(a.source.Pos, "%s has changed since its rows were appended, and Quern no longer has them to tell which are new", file.Path).WithHint(hint)
	case overlap.Leads:
		return overlap.Earlier
	case overlap.Line > 0:
		a.unit.Fail(a.source.Pos, "%s:%d: this row was appended before, but the file has not just grown, so Quern cannot tell which rows are new",
			file.Path, overlap.Line).WithHint(hint)
	case a.unit.Dataset.Space.Undo > 0 && !slices.Contains(record.Overwritten, file.Path):
		record.Overwritten = append(slices.Clip(record.Overwritten), file.Path)
	}
	return 0
}

// isUndone reports whether the copy has a file's rows from a run that has been undone, in place of those that the target has.
func (a *fileAppend) isUndone(file File) bool {
	return a.unit.Previous.Rewound && a.landing.Schema.Record(a.landing.Name, a.unit.Dataset.ID()).Files[file.Path] != a.known.hashes[file.Path]
}

// storedRows returns the query for the columns that the copy shares with a file. It is empty if the copy lacks the file's rows.
func (a *fileAppend) storedRows(file File) (stored StoredRows) {
	l, dialect := a.landing, a.unit.Dialect
	at := slices.IndexFunc(a.changed, func(contents FileContents) bool { return contents.Path == file.Path })
	if l.Existing == nil || at < 0 || a.landed[file.Path] != a.known.hashes[file.Path] || a.isUndone(file) {
		return stored
	}
	copied := &tree.Source{Table: &tree.Table{Name: l.Name, AsIs: true}}
	column := func(name string) *tree.Expr {
		if i := load.FindColumn(l.Existing.Columns, name); i >= 0 {
			return copied.Column(l.Existing.Columns[i])
		}
		return nil
	}
	query := &tree.Query{From: copied, OrderBy: []tree.Order{{Expr: column(plan.RowColumn)}}}
	if path := column(plan.FileColumn); path != nil {
		query.Where = []*tree.Expr{tree.Test(tree.Equal, expr.Exact(path), tree.String(file.Path))}
	} else if len(a.landed) > 1 {
		return stored
	}
	for _, name := range a.changed[at].Columns {
		if value := column(CopyName(name)); value != nil {
			stored.Columns, query.Items = append(stored.Columns, name), append(query.Items, tree.Item{Name: CopyName(name), Expr: value})
		}
	}
	if stored.Columns != nil && query.OrderBy[0].Expr != nil {
		sql, err := dialect.Select(query)
		a.unit.Failed(schemas.Refuse(err), a.source.Pos)
		stored.Connection, stored.Table, stored.Query = a.unit.Connection.Name, l.Name, sql
	}
	return stored
}
