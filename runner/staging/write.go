package staging

import (
	"context"
	"errors"
	"fmt"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/execute"
	"github.com/quern-dev/quern/runner/fault"
	"github.com/quern-dev/quern/runner/state"
	"github.com/quern-dev/quern/runner/warehouse"
)

// InPlace is the error for a statement about pushed rows. Clients add to those meanwhile, so it cannot be staged:
// the caller must send it now, as it is given here.
type InPlace struct{ Statement plan.Statement }

func (InPlace) Error() string { return "the statement cannot be staged" }

// write is one statement on its way into an area.
type write struct {
	*Area
	dataset   string
	statement plan.Statement
	// all is the statement's text. Rest is what has not been read of it, and head what comes before the table's name.
	all, rest text
	head      string
	target    types.TableName
}

// Write stages a Write, a Define or a Bulk, and returns the rows that it would have written.
// Those of a MERGE or a DELETE are counted only if the statement has slots for them. It may fail with an InPlace.
func (a *Area) Write(ctx context.Context, dataset string, statement plan.Statement) (int64, error) {
	all := tokenize(a.dialect, statement.SQL)
	w := &write{Area: a, dataset: dataset, statement: statement, all: all, rest: all}
	rows, err := w.stage(ctx)
	for _, next := range statement.Then {
		if err == nil {
			_, err = a.Write(ctx, dataset, next)
			err = fault.Wrap(next.Purpose, err)
		}
	}
	return rows, err
}

func (w *write) stage(ctx context.Context) (int64, error) {
	starts := func(keys ...string) bool {
		if !w.rest.take(keys...) {
			return false
		}
		_ = w.rest.take("if", "exists") || w.rest.take("if", "not", "exists")
		w.head = w.all.slice(0, len(w.all.tokens)-len(w.rest.tokens)).String()
		w.target = w.rest.table()
		return true
	}
	var change func(context.Context, *table) (int64, error)
	switch {
	case w.statement.Deferred:
		w.putOff(w.step())
		return 0, nil
	case w.statement.Kind == plan.Bulk:
		w.target, change = w.statement.Feed.Table.Name, w.bulk
	case starts("insert", "into"):
		change = w.insert
	case starts("merge", "into"):
		change = w.merge
	case starts("delete", "from"), starts("truncate", "table"):
		change = w.delete
	case starts("update"):
		change = w.sendToCopy
	case starts("alter", "table"), starts("alter", "view"):
		change = w.alter
	case starts("create", "table"), starts("create", "or", "replace", "table"):
		return w.inOwnDatabase(ctx, w.createTable)
	case starts("create", "view"), starts("create", "or", "replace", "view"):
		return w.inOwnDatabase(ctx, w.createView)
	case starts("drop", "table"), starts("drop", "view"):
		return w.inOwnDatabase(ctx, w.drop)
	default:
		return w.opaque()
	}
	return w.inOwnDatabase(ctx, func(ctx context.Context, t *table) (int64, error) {
		record := plan.Record{Table: w.target}
		switch {
		case t == nil:
			return 0, fault.New(warehouse.ErrStatement, "the table %s does not exist", w.target)
		case record.IsPushed() && !t.isNew() && w.rest.key(0) != "rename":
			return 0, w.inPlace(t)
		}
		return change(ctx, t)
	})
}

// inOwnDatabase calls change with the statement's table, which is nil if it does not exist.
func (w *write) inOwnDatabase(ctx context.Context, change func(context.Context, *table) (int64, error)) (int64, error) {
	if w.target.Database != "" {
		return w.opaque()
	}
	t, err := w.open(ctx, w.target)
	if err != nil {
		return 0, err
	}
	return change(ctx, t)
}

// inPlace addresses the statement, and its undoing, to the name that the table has for now.
func (w *write) inPlace(t *table) error {
	statement := w.statement
	statement.Table, statement.SQL = t.stored, w.head+" "+spell(w.dialect, t.stored)+" "+w.rest.String()
	if undo := tokenize(w.dialect, statement.Undo.SQL); undo.take("update") {
		undo.table()
		statement.Undo.SQL = "UPDATE " + spell(w.dialect, t.stored) + " " + undo.String()
	}
	if w.all.key(0) == "alter" {
		w.alterColumns(t)
	}
	return InPlace{statement}
}

// opaque takes a statement whose effect is not known, such as a grant. It keeps its place among the others.
func (w *write) opaque() (int64, error) {
	w.putOff(w.step())
	return 0, nil
}

// step returns the statement as a step.
func (w *write) step() state.Step {
	s := w.statement
	step := state.Step{Table: s.Table, Dataset: w.dataset, Purpose: s.Purpose, SQL: s.SQL, Undo: s.Undo, Deferred: s.Deferred}
	if w.target.Name != "" && w.target.Database == "" {
		step.Table = w.target
	}
	return step
}

// writing returns the context of a statement that gives a table some rows.
func (w *write) writing(ctx context.Context, t *table) context.Context {
	if w.Scratch != nil && (isWork(t.name) || !t.isWhole() || plan.IsHelper(t.name)) {
		return w.Scratch(ctx)
	}
	return ctx
}

// send sends some SQL, and then a redirected text, in the statement's place.
func (w *write) send(ctx context.Context, sql string, rest text) (int64, error) {
	redirected, err := w.redirect(ctx, rest)
	if err != nil {
		return 0, err
	}
	statement := w.statement
	statement.SQL, statement.Then = sql+redirected, nil
	return w.session.Exec(ctx, statement)
}

// exec sends and logs a statement that only staging needs.
func (w *write) exec(ctx context.Context, purpose, sql string) (int64, error) {
	finish := w.log(purpose, sql)
	rows, err := w.session.Exec(ctx, plan.Statement{Purpose: purpose, SQL: sql})
	finish(rows, err)
	return rows, err
}

// count runs a query for the statement's count, if anything needs that.
func (w *write) count(ctx context.Context, sql string) (int64, error) {
	if w.statement.Into == nil {
		return 0, nil
	}
	found, err := execute.New(w.session, nil, w.log).Query(ctx, plan.Statement{Kind: plan.Read, Purpose: "count the rows that will go", SQL: sql})
	if err != nil {
		return 0, err
	}
	return found.Rows[0][0].Int(), nil
}

func (w *write) createTable(ctx context.Context, existing *table) (int64, error) {
	switch {
	case existing == nil:
	case w.all.key(1) == "or":
		if _, err := w.drop(ctx, existing); err != nil {
			return 0, err
		}
	case w.all.key(2) == "if":
		return 0, nil
	default:
		return 0, fault.New(warehouse.ErrStatement, "%s exists already", w.target)
	}
	t := &table{name: w.target, dataset: w.dataset, added: w.newName(w.target), turn: w.nextTurn()}
	rows, err := w.send(w.writing(ctx, t), "CREATE TABLE "+spell(w.dialect, t.added)+" ", w.rest)
	if err == nil {
		w.tables[w.target] = t
	}
	return rows, err
}

func (w *write) createView(ctx context.Context, _ *table) (int64, error) {
	_, query := w.rest.cut("as")
	query = query.from(1)
	redirected, err := w.redirect(ctx, query)
	if err == nil {
		_, err = w.session.Query(ctx, plan.Statement{Kind: plan.Read, Purpose: w.statement.Purpose, SQL: "SELECT 1 FROM (" + redirected + ") LIMIT 0"})
	}
	if err != nil {
		return 0, err
	}
	w.tables[w.target] = &table{name: w.target, view: true, query: query.String()}
	w.putOff(w.step())
	return 0, nil
}

// drop has a stored table put aside, which can be undone. It goes with the area's own tables.
func (w *write) drop(_ context.Context, t *table) (int64, error) {
	if t == nil {
		return 0, nil
	}
	step := w.step()
	switch {
	case t.view:
		w.putOff(step)
	case !t.isNew():
		aside := w.newName(t.name)
		step.SQL, step.Undo = w.renaming(t.name, aside), plan.Undo{SQL: w.renaming(aside, t.name)}
		w.putOff(step)
	}
	w.tables[w.target] = &table{name: w.target, dropped: true}
	return 0, nil
}

func (w *write) alter(ctx context.Context, t *table) (int64, error) {
	clause := w.rest
	switch {
	case clause.take("rename", "to"):
		return 0, w.rename(ctx, t, clause.table())
	case t.isNew() && !t.view:
		return w.sendToCopy(ctx, t)
	case clause.key(1) != "column":
		w.putOff(w.step())
		return 0, nil
	case t.hasAdded() || t.merge != nil || t.deleted != nil:
		if _, err := w.sendToCopy(ctx, t); err != nil {
			return 0, err
		}
	}
	w.alterColumns(t)
	w.putOff(w.step())
	w.follow(t)
	return 0, nil
}

// follow has a table's rows published after the statement, if any have changed.
func (w *write) follow(t *table) {
	if t.turn != 0 {
		t.turn = w.nextTurn()
	}
}

func (w *write) rename(ctx context.Context, t *table, to types.TableName) error {
	occupant, err := w.open(ctx, to)
	if occupant != nil {
		err = errors.Join(err, fmt.Errorf("%s exists already", to))
	}
	if err != nil {
		return err
	}
	if t.view || !t.isNew() {
		step := w.step()
		step.Undo.SQL = w.dialect.Renaming(w.dialect.RenameTable, to, t.name, t.view)
		w.putOff(step)
	}
	w.tables[t.name], w.tables[to] = &table{name: t.name, dropped: true}, t
	t.name = to
	w.follow(t)
	return nil
}

// alterColumns gives a table the columns that the statement would.
func (w *write) alterColumns(t *table) {
	verb, clause := w.rest.key(0), w.rest.from(2)
	_ = clause.take("if", "exists") || clause.take("if", "not", "exists")
	name := clause.name()
	var columns []column
	found := false
	for _, c := range t.columns {
		found = found || c.name == name
		switch {
		case c.name != name:
		case verb == "drop":
			continue
		case clause.take("to"):
			c.name = clause.name()
		case clause.take("set", "data", "type"):
			c.typeName = clause.String()
			c.value = c.cast(c.value)
		}
		columns = append(columns, c)
	}
	if verb == "add" && !found {
		typeName, _ := clause.cut("not", "comment")
		added := column{name: name, typeName: typeName.String()}
		added.value = added.cast("NULL")
		columns = append(columns, added)
	}
	t.columns = columns
}
