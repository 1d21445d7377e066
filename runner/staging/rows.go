package staging

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/state"
)

// The usual loads need only their new rows stored: one MERGE or some DELETEs, and then INSERTs.
// For any other order of statements, the table's rows are copied first.

// touch notes that the statement changes a table's rows.
func (w *write) touch(t *table) {
	if !t.isNew() {
		t.dataset, t.turn = cmp.Or(t.dataset, w.dataset), w.nextTurn()
	}
}

// store makes a new added table from a query, and returns how many rows it has.
func (w *write) store(ctx context.Context, t *table, purpose, query string) (int64, error) {
	added := w.newName(t.name)
	rows, err := w.exec(w.writing(ctx, t), purpose, "CREATE TABLE "+spell(w.dialect, added)+" AS\n"+query)
	if err == nil {
		t.added, t.adds, t.shared = added, rows > 0, false
	}
	return rows, err
}

// copyRows leaves all a table's rows in added, where the statement may change them.
func (w *write) copyRows(ctx context.Context, t *table) error {
	if t.isWhole() && t.hasAdded() && !t.shared {
		return nil
	}
	if !t.isWhole() {
		versions, err := state.ReadSnapshots(ctx, w.session, w.log, []types.TableName{t.stored})
		if err != nil {
			return err
		}
		t.copiedAt = versions[t.stored].Token
	}
	if _, err := w.store(ctx, t, "copy the rows of "+t.name.Name+", to change them unseen", "SELECT * FROM "+t.source(w.dialect)); err != nil {
		return err
	}
	t.emptied, t.deleted, t.merge = true, nil, nil
	return nil
}

func (w *write) sendToCopy(ctx context.Context, t *table) (int64, error) {
	if err := w.copyRows(ctx, t); err != nil {
		return 0, err
	}
	return w.sendToAdded(ctx, t)
}

func (w *write) sendToAdded(ctx context.Context, t *table) (int64, error) {
	w.touch(t)
	rows, err := w.send(w.writing(ctx, t), w.head+" "+spell(w.dialect, t.added)+" ", w.rest)
	t.adds = t.adds || rows > 0
	return rows, err
}

func (w *write) insert(ctx context.Context, t *table) (int64, error) {
	if t.isWhole() && t.shared {
		return w.sendToCopy(ctx, t)
	} else if t.hasAdded() {
		return w.sendToAdded(ctx, t)
	}
	query, names := w.rest, namesOf(t.columns)
	if next := query.key(1); query.key(0) == "(" && next != "select" && next != "with" && next != "values" && next != "(" {
		names = query.enclosed().names()
	}
	quoted := make([]string, len(names))
	for i, name := range names {
		if !slices.Contains(namesOf(t.columns), name) {
			return 0, fmt.Errorf("%s has no column %s", t.name, name)
		}
		quoted[i] = w.dialect.Quote(name)
	}
	list := selectList(w.dialect, t.columns, func(c column) string {
		if slices.Contains(names, c.name) {
			return c.cast(w.dialect.Quote(c.name))
		}
		return c.cast("NULL")
	})
	redirected, err := w.redirect(ctx, query)
	if err != nil {
		return 0, err
	}
	w.touch(t)
	return w.store(ctx, t, "keep the new rows of "+t.name.Name+" until they are published",
		fmt.Sprintf("SELECT %s FROM (\n%s\n) AS new_rows (%s)", list, redirected, strings.Join(quoted, ", ")))
}

func (w *write) bulk(ctx context.Context, t *table) (rows int64, err error) {
	switch {
	case t.shared:
		err = w.copyRows(ctx, t)
	case !t.hasAdded():
		_, err = w.store(ctx, t, "make a table for the new rows of "+t.name.Name, "SELECT * FROM "+t.base(w.dialect)+" LIMIT 0")
	}
	feed := *w.statement.Feed
	if err == nil {
		feed.Texts, err = w.Redirect(ctx, feed.Texts)
	}
	if err != nil {
		return 0, err
	}
	w.touch(t)
	statement := w.statement
	feed.Table, statement.Feed = tree.Table{Name: t.added}, &feed
	rows, err = w.session.Exec(ctx, statement)
	t.adds = t.adds || rows > 0
	return rows, err
}

func (w *write) delete(ctx context.Context, t *table) (rows int64, err error) {
	w.head = "DELETE FROM"
	condition := w.rest.from(1)
	switch {
	case t.isNew():
		return w.sendToCopy(ctx, t)
	case condition.isEmpty():
		rows, err = w.count(ctx, "SELECT count(*) FROM "+t.source(w.dialect))
		t.emptied, t.deleted, t.merge, t.added, t.adds, t.shared, t.copiedAt = true, nil, nil, types.TableName{}, false, false, ""
	case t.emptied || t.merge != nil || condition.references() != nil:
		return w.sendToCopy(ctx, t)
	default:
		rows, err = w.count(ctx, fmt.Sprintf("SELECT count(*) FROM %s AS %s WHERE %s", t.source(w.dialect), w.dialect.Quote(t.name.Name), condition))
		if err == nil && t.adds {
			_, err = w.sendToAdded(ctx, t)
		}
		t.deleted = append(t.deleted, withFixedClock(condition).String())
	}
	w.touch(t)
	return rows, err
}

func (w *write) merge(ctx context.Context, t *table) (int64, error) {
	d, rest := w.dialect, withFixedClock(w.rest)
	m := &merge{alias: d.Quote(cmp.Or(rest.alias(), t.name.Name))}
	source, rest := rest.from(1).cut("on")
	on, clauses := rest.from(1).cut("when")
	if t.isEdited() || rest.references() != nil {
		return w.sendToCopy(ctx, t)
	}
	var err error
	m.source, m.changes, err = w.fixSource(ctx, t, source)
	if err != nil {
		return 0, err
	}
	m.on = on.String()
	m.sift(on)
	m.parseActions(clauses, t.columns)
	t.merge = m
	w.touch(t)
	return w.count(ctx, m.count(t.base(d)))
}

// fixSource returns a table that keeps the rows of a MERGE's source until they are published, and the source's alias.
func (w *write) fixSource(ctx context.Context, target *table, source text) (name, alias string, err error) {
	d, rest := w.dialect, source
	var read types.TableName
	if rest.key(0) == "(" {
		rest.enclosed()
	} else {
		read = rest.table()
	}
	alias = d.Quote(cmp.Or(rest.alias(), read.Name, "quern_changes"))
	if work := w.tables[read]; work != nil && isWork(read) && !work.dropped && rest.isEmpty() {
		work.shared = true
		return spell(d, work.added), alias, nil
	}
	query, err := w.Redirect(ctx, "SELECT * FROM "+source.String())
	if err != nil {
		return "", "", err
	}
	kept := &table{name: target.name}
	_, err = w.store(ctx, kept, "keep the changes of "+target.name.Name+" until they are published", query)
	return spell(d, kept.added), alias, err
}

// withFixedClock returns a text with the present time in place of the clock, so that later queries see what is published.
func withFixedClock(t text) text {
	d := t.dialect
	now := d.Literal(d, types.Of(types.TimestampTZ), time.Now().UTC().Format("2006-01-02 15:04:05.000000-07:00"))
	var sql strings.Builder
	for {
		i := slices.IndexFunc(t.tokens, isClock)
		if i < 0 {
			return tokenize(d, sql.String()+t.String())
		}
		sql.WriteString(t.slice(0, i).String() + " " + now + " ")
		t = t.from(i + 1)
		if t.key(0) == "(" {
			t.enclosed()
		}
	}
}
