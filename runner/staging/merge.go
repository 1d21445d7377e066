package staging

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/quern-dev/quern/dialects"
)

// merge is a MERGE whose source no later statement changes. As in any tree.Merge, the rows that it inserts are known not to match.
type merge struct {
	// alias is the target's, and changes the source's. All are spelled.
	alias, source, changes, on string
	// clauses is the text from the first WHEN.
	clauses string
	// sieve, if set, is a condition on the target alone that on implies.
	sieve              string
	matched, unmatched []action
}

// action is one WHEN of a MERGE. Values is nil for a DELETE.
type action struct {
	when   string
	values map[string]string
}

// parseActions reads the clauses of a MERGE into a table with some columns.
func (m *merge) parseActions(clauses text, columns []column) {
	m.clauses = clauses.String()
	for _, clause := range clauses.from(1).split("when") {
		unmatched := clause.take("not")
		clause.take("matched")
		clause.take("and")
		when, then := clause.cut("then")
		next := action{when: cmp.Or(when.String(), "TRUE"), values: map[string]string{}}
		switch {
		case then.take("then", "update", "set"):
			for _, assignment := range then.split(",") {
				name := assignment.name()
				next.values[name] = assignment.from(1).String()
			}
		case then.take("then", "insert"):
			names := namesOf(columns)
			if then.key(0) == "(" {
				names = then.enclosed().names()
			}
			then.take("values")
			values := then.enclosed().split(",")
			for i, name := range names[:min(len(names), len(values))] {
				next.values[name] = values[i].String()
			}
		default:
			next.values = nil
		}
		if unmatched {
			m.unmatched = append(m.unmatched, next)
		} else {
			m.matched = append(m.matched, next)
		}
	}
}

// sift gives the merge a sieve if its condition starts by equating a value of the target with one of the changes.
// The engine then drops most of the target's rows as it reads them, and does not send them all to a join.
func (m *merge) sift(on text) {
	first, _ := on.cut("and")
	stored, changed := first.cut("=")
	if _, or := on.cut("or"); or.isEmpty() && !changed.isEmpty() && stored.readsOnly(m.alias) && changed.readsOnly(m.changes) {
		m.sieve = fmt.Sprintf("\n  AND %s IN (SELECT %s FROM %s AS %s)", stored, changed.from(1), m.source, m.changes)
	}
}

// deleting returns the merge that deletes the rows which meet a condition. The equality lets the engine join by hashing,
// but only if it cannot tell that the value is always the same, so that is made to depend on some column.
func deleting(alias, condition, anyColumn string) *merge {
	one := "LENGTH(CASE WHEN " + anyColumn + " IS NULL THEN 'a' ELSE 'b' END)"
	return &merge{
		alias: alias, source: "(SELECT 1 AS quern_meets)", changes: "quern_changes", clauses: "WHEN MATCHED THEN DELETE",
		on: fmt.Sprintf("quern_meets = CASE WHEN %[1]s THEN %[2]s ELSE 0 END AND (%[1]s)", condition, one),
	}
}

const isMatched = "quern_matched IS NOT NULL"

func marked(source string) string { return "(SELECT *, TRUE AS quern_matched FROM " + source + ")" }

// result returns the queries that together give the rows which the merge would leave of a source with some columns.
func (m *merge) result(d *dialects.Dialect, target string, columns []column) []string {
	kept := fmt.Sprintf("SELECT %s\nFROM %s AS %s\nLEFT JOIN %s AS %s ON %s", selectList(d, columns, func(c column) string {
		return choose(m.matched, isMatched+" AND ", c, m.alias+"."+d.Quote(c.name))
	}), target, m.alias, marked(m.source), m.changes, m.on)
	if slices.ContainsFunc(m.matched, func(a action) bool { return a.values == nil }) {
		kept += "\nWHERE CASE"
		for _, a := range m.matched {
			kept += fmt.Sprintf(" WHEN %s AND (%s) THEN %t", isMatched, a.when, a.values != nil)
		}
		kept += " ELSE TRUE END"
	}
	if m.unmatched == nil {
		return []string{kept}
	}
	var conditions []string
	for _, a := range m.unmatched {
		conditions = append(conditions, "("+a.when+")")
	}
	inserted := fmt.Sprintf("SELECT %s\nFROM %s AS %s\nWHERE %s",
		selectList(d, columns, func(c column) string { return choose(m.unmatched, "", c, c.cast("NULL")) }),
		m.source, m.changes, strings.Join(conditions, " OR "))
	return []string{kept, inserted}
}

// choose returns the value that the first action which applies gives a column.
func choose(actions []action, guard string, c column, otherwise string) string {
	if !slices.ContainsFunc(actions, func(a action) bool { return a.values[c.name] != "" }) {
		return otherwise
	}
	sql := "CASE"
	for _, a := range actions {
		value := otherwise
		if set := a.values[c.name]; set != "" {
			value = c.cast(set)
		}
		sql += " WHEN " + guard + "(" + a.when + ") THEN " + value
	}
	return sql + " ELSE " + otherwise + " END"
}

// count returns the query for how many of a source's rows the merge deletes or updates.
func (m *merge) count(target string) string {
	conditions := []string{"FALSE"}
	for _, a := range m.matched {
		conditions = append(conditions, "("+a.when+")")
	}
	return fmt.Sprintf("SELECT count(*) FROM %s AS %s\nJOIN %s AS %s ON %s\nWHERE %s", target, m.alias, m.source, m.changes, m.on, strings.Join(conditions, " OR "))
}

// statement returns the MERGE into a table. If added names a table, the same statement inserts its rows.
func (m *merge) statement(d *dialects.Dialect, table, added string, columns []column) string {
	const form = "MERGE INTO %s AS %s\nUSING %s AS %s ON %s\n%s"
	if added == "" {
		return fmt.Sprintf(form, table, m.alias, m.source, m.changes, m.on+m.sieve, m.clauses)
	}
	var names, renamed, values []string
	for i, c := range columns {
		value := fmt.Sprint("quern_", i)
		names, renamed, values = append(names, d.Quote(c.name)), append(renamed, d.Quote(c.name)+" AS "+value), append(values, value)
	}
	// An outer join with no rows gives each side NULLs in the other's columns, whatever those are.
	both := fmt.Sprintf(`(
  SELECT * FROM %[1]s LEFT JOIN (%[2]s LIMIT 0) ON TRUE
  UNION ALL
  SELECT * FROM (SELECT * FROM %[1]s LIMIT 0) RIGHT JOIN (%[2]s) ON TRUE
)`, m.source, "SELECT TRUE AS quern_added, "+strings.Join(renamed, ", ")+" FROM "+added)
	insert := fmt.Sprintf("WHEN NOT MATCHED AND quern_added THEN\n  INSERT (%s) VALUES (%s)\n", strings.Join(names, ", "), strings.Join(values, ", "))
	return fmt.Sprintf(form, table, m.alias, both, m.changes, "("+m.on+") AND quern_added IS NULL"+m.sieve, insert+m.clauses)
}
