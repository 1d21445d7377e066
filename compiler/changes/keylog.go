package changes

import (
	"github.com/quern-dev/quern/compiler/capture"
	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// keyLog follows a table by the keys that its triggers note.
type keyLog struct {
	*session
	table *types.Table
	log   *capture.Log
}

func (t keyLog) since(last plan.Cursor) answer {
	name := t.table.Name.Name
	token := parseVersion(plan.ByTriggers, t.ask("see whether the triggers of "+name+" are sound", "SELECT "+t.log.Token(), t.table.Name))
	entries, lost, truncated := t.survey()
	now := plan.Cursor{Version: token}
	now.Version.Rows = last.Version.Rows
	found := hasChanged(t.table, last, now, "or its triggers have, in a way that they may have missed")
	switch {
	case token.Method == "":
		found.unknown = "the triggers of " + name + " are missing or disabled, or cannot see all its changes"
	case found.unknown != "":
	case lost > 0:
		found.unknown = name + " has been emptied, or has had more changes than its triggers keep"
	case truncated:
		found.unknown = name + " may have been emptied, which fires no trigger"
	}
	if found.unknown != "" {
		found.now.Version.Rows = t.countUpTo(mostCounted, t.table)
	} else if entries == 0 {
		return found
	}
	// What is discarded is just what was taken before the rows were read. A marker that has come since stays for the next run.
	pending := t.scan(t.log.Table, t.log.Columns())
	if found.unknown == "" {
		pending.Filter(tree.Negated(pending.Ref(pending.Columns[1].ID)))
	}
	taken := t.store("take the keys that the triggers of "+name+" have noted", "noted", pending)
	t.script.Analyze(taken.table, nil)
	t.script.Add(t.log.Delete(taken.table))
	if found.unknown == "" {
		found.count, found.keys = entries, &changedKeys{columns: t.log.Key, read: func() *rel.Frame {
			keys := t.open(taken)
			keys.Columns = keys.Columns[2:]
			for _, column := range keys.Columns { // only a marker has none
				keys.Assume(column.ID, true, keys.Ref(column.ID).Type)
			}
			return keys
		}}
	}
	return found
}

// mostCounted is the size past which a table's changes are worth following, however many of them a log holds.
const mostCounted = 5 * capture.MostEntries

// survey counts the log's entries and markers. Where TRUNCATE fires no trigger, it looks for more rows than there are entries:
// some row has then been there since the last run. Reading the table first keeps TRUNCATE waiting until the transaction ends.
func (t keyLog) survey() (entries, lost int64, truncated bool) {
	const firstLook = 100
	for limit := int64(firstLook); ; limit = 2 * entries {
		var rows int64
		if t.Dialect.Triggers.MissTruncate {
			rows = t.countUpTo(limit, t.table)
		}
		entries, lost = t.countEntries()
		if !t.Dialect.Triggers.MissTruncate || rows > entries {
			return entries, lost, false
		} else if rows < limit {
			return entries, lost, true
		}
	}
}

func (t keyLog) countEntries() (entries, lost int64) {
	rows := t.scan(t.log.Table, t.log.Columns())
	grouping := rows.Grouping()
	all := grouping.Fold("entries", tree.CountRows())
	markers := grouping.Fold("markers", expr.Fold{}.Apply("count", tree.When(tree.IntegerType, rows.Ref(rows.Columns[1].ID), tree.Int(1))))
	grouping.By()
	query := rows.Query(tree.Item{Name: "entries", Expr: all}, tree.Item{Name: "markers", Expr: markers})
	if row := t.ask("count the keys that the triggers of "+t.table.Name.Name+" have noted", t.script.Select(query), t.log.Table); row != nil {
		return row[0].Int(), row[1].Int()
	}
	return 0, 0
}
