// Package staging keeps a transaction's changes from readers, on an engine where every statement commits.
//
// An Area takes the statements that a transaction would. It sends new rows to tables of its own, puts off whatever would
// change a stored table, and has later queries read each table as it would be. Its Steps then publish the result.
// It reads statements as standard SQL, by their tokens, so the compiler needs to know nothing of it.
package staging

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/execute"
	"github.com/quern-dev/quern/runner/state"
)

// Area is one attempt's changes. It is for one goroutine at a time, though another may take over while a statement is under way.
type Area struct {
	// Scratch, if set, marks the context of a statement that writes a work table, a helper table or some rows to add.
	Scratch func(context.Context) context.Context

	session execute.Session
	dialect *dialects.Dialect
	log     execute.Log
	stored  *Catalog
	// prefix starts the names of the tables that it makes, which are listed in made.
	prefix string
	made   []types.TableName
	tables map[types.TableName]*table
	// definitions are the statements that have been put off, apart from those for rows. Turns counts all statements.
	definitions []turn
	turns       int
}

// turn is a step, and its place among the statements.
type turn struct {
	state.Step
	number int
}

// New returns an empty area, whose tables' names will start with a prefix.
func New(session execute.Session, stored *Catalog, prefix string, log execute.Log) *Area {
	return &Area{session: session, dialect: session.Dialect(), log: log, stored: stored, prefix: prefix, tables: map[types.TableName]*table{}}
}

// Made returns the tables that the area has made or has tried to, and that its steps will put aside.
func (a *Area) Made() []types.TableName { return a.made }

// Redirect returns a query that reads each table as the statements so far would leave it.
func (a *Area) Redirect(ctx context.Context, sql string) (string, error) {
	if len(a.tables) == 0 {
		return sql, nil
	}
	return a.redirect(ctx, tokenize(a.dialect, sql))
}

func (a *Area) redirect(ctx context.Context, query text) (string, error) {
	return query.replacing(func(name types.TableName) (string, error) { return a.sourceOf(ctx, name) })
}

// sourceOf is empty for a table that can be read as it stands.
func (a *Area) sourceOf(ctx context.Context, name types.TableName) (string, error) {
	t := a.tables[name]
	switch {
	case t != nil && t.dropped:
		return "", fmt.Errorf("%s has been dropped or renamed by this run", name)
	case t != nil && !t.view:
		return t.source(a.dialect), nil
	case t != nil && t.query != "":
		query, err := a.Redirect(ctx, t.query)
		return "(" + query + ")", err
	case t != nil:
		name = t.stored
	case name.Database != "" || plan.IsOwnName(name.Name) || !a.changesLastingTables():
		return "", nil
	}
	stored, err := a.stored.ownView(ctx, a.session, name, a.log)
	if err != nil {
		return "", err
	}
	query, err := a.Redirect(ctx, stored)
	switch {
	case query != stored:
		return "(" + query + ")", err
	case t != nil:
		return spell(a.dialect, name), nil
	}
	return "", nil
}

func isWork(name types.TableName) bool {
	return strings.HasPrefix(strings.ToLower(name.Name), load.WorkPrefix)
}

func (a *Area) changesLastingTables() bool {
	for name := range a.tables {
		if !isWork(name) {
			return true
		}
	}
	return false
}

// open returns the state of a table or view. It is nil if there is none of that name.
func (a *Area) open(ctx context.Context, name types.TableName) (*table, error) {
	if t := a.tables[name]; t != nil && t.dropped || t == nil && isWork(name) {
		return nil, nil
	} else if t != nil {
		return t, nil
	}
	t, err := a.stored.find(ctx, a.session, name)
	if t != nil {
		a.tables[name] = t
	}
	return t, err
}

// newName returns the name for one more of the area's tables, in the schema of the table that it is for.
func (a *Area) newName(of types.TableName) types.TableName {
	of.Name = a.dialect.Fold(dialects.Shorten(fmt.Sprint(a.prefix, len(a.made), "_", of.Name)))
	a.made = append(a.made, of)
	return of
}

func (a *Area) nextTurn() int {
	a.turns++
	return a.turns
}

// putOff adds a step.
func (a *Area) putOff(step state.Step) {
	a.definitions = append(a.definitions, turn{step, a.nextTurn()})
}

// Steps returns what publishes the changes, in order.
func (a *Area) Steps() []state.Step {
	turns := slices.Clone(a.definitions)
	for _, t := range a.tables {
		if step := a.rowsStep(t); step.SQL != "" {
			turns = append(turns, turn{step, t.turn})
		}
	}
	slices.SortFunc(turns, func(a, b turn) int { return a.number - b.number })
	steps := make([]state.Step, len(turns))
	for i, turn := range turns {
		steps[i] = turn.Step
	}
	return steps
}

// rowsStep has no SQL if the table's rows stay as they are.
func (a *Area) rowsStep(t *table) state.Step {
	d := a.dialect
	step := state.Step{Table: t.name, Dataset: t.dataset, Purpose: "publish " + t.name.Name}
	switch {
	case t.dropped || t.view || isWork(t.name):
	case t.isNew():
		step.SQL, step.Rows = a.renaming(t.added, t.name), &state.Rows{New: true, Whole: true, Added: t.added.Name}
		step.Undo = plan.Undo{SQL: a.renaming(t.name, t.added), Creates: true}
	default:
		step.SQL, step.Rows = t.publication(d), &state.Rows{Whole: t.emptied, CopiedAt: t.copiedAt, Stored: t.stored}
		if t.adds {
			step.Rows.Added, step.Rows.Columns = t.added.Name, namesOf(t.columns)
			step.Rows.OnlyAdds = !t.emptied && t.deleted == nil && t.merge == nil
		}
	}
	return step
}

func (a *Area) renaming(from, to types.TableName) string {
	return a.dialect.Renaming(a.dialect.RenameTable, from, to, false)
}

// Check refuses the NULLs that a stored table would, so that they fail the run before anything is published.
func (a *Area) Check(ctx context.Context) error {
	for _, step := range a.Steps() {
		t := a.tables[step.Table]
		if step.Rows == nil {
			continue
		}
		var tests, names []string
		for _, c := range t.columns {
			if c.notNull {
				tests, names = append(tests, a.dialect.Quote(c.name)+" IS NULL"), append(names, c.name)
			}
		}
		if tests == nil {
			continue
		}
		_, err := execute.New(a.session, nil, a.log).Query(ctx, plan.Statement{
			Kind: plan.Forbid, Purpose: "look for NULLs that " + t.name.Name + " would refuse",
			Failure: fmt.Sprintf("%s takes no NULL in %s", t.name, strings.Join(names, ", ")),
			SQL:     "SELECT * FROM " + t.source(a.dialect) + " WHERE " + strings.Join(tests, " OR ") + " LIMIT 5",
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Published tells the catalog that the steps have been taken.
func (a *Area) Published() {
	for name, t := range a.tables {
		a.stored.note(name, t)
	}
}
