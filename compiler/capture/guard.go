package capture

import (
	"cmp"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// EditsTable holds the counts of a schema's guards.
const EditsTable = "quern_edits"

const guardPrefix = "quern_guard"

// Guard counts the writes to one of Quern's tables that are not its own, so that an outside edit shows without a scan.
type Guard struct {
	Table, Edits types.TableName
	sql          dialects.GuardSQL
}

// NewGuard returns a table's guard, or nil if the engine has none.
func NewGuard(d *dialects.Dialect, table types.TableName) *Guard {
	if d.Triggers.Guard == nil {
		return nil
	}
	g := &Guard{Table: table, Edits: types.TableName{Schema: table.Schema, Name: EditsTable}}
	table.Schema = cmp.Or(table.Schema, d.Server.Schema)
	g.sql = d.Triggers.Guard(d, table, types.TableName{Schema: table.Schema, Name: EditsTable}, guardPrefix)
	return g
}

// GuardTokens returns a query for the position and the token of each of some guarded tables in one schema.
// It needs the dialect's Guards.
func GuardTokens(d *dialects.Dialect, tables []types.TableName) string {
	sound, state, source := d.Triggers.Guards(d, tables, types.TableName{Schema: tables[0].Schema, Name: EditsTable})
	return "SELECT position, " + token(sound, state) + "\nFROM " + source
}

// GuardsEveryRow reports whether a guard fires for each row, and so slows Quern's own loads.
func GuardsEveryRow(d *dialects.Dialect) bool { return d.Triggers.GuardsEveryRow }

// IsGuard reports whether a trigger belongs to a guard.
func IsGuard(trigger string) bool { return strings.HasPrefix(trigger, guardPrefix) }

// IsOn reports whether a table has the guard's triggers. Only the token shows whether they work.
func (g *Guard) IsOn(table *types.Table) bool {
	return !slices.ContainsFunc(g.sql.Triggers, func(name string) bool { return !slices.Contains(table.Triggers, name) })
}

// Prepare makes what the schema's guards share, unless it exists. Inside a transaction it would hold up other runs.
func (g *Guard) Prepare() []plan.Statement {
	return definitions("count outside edits", g.Edits, g.sql.Prepare)
}

// Install makes or replaces the triggers.
func (g *Guard) Install() []plan.Statement {
	return definitions("notice outside edits", g.Table, g.sql.Install)
}

// RemoveGuard drops some of a table's triggers. Without any, it drops the table, which holds the counts.
func RemoveGuard(d *dialects.Dialect, table types.TableName, triggers []string) []plan.Statement {
	if triggers == nil {
		return definitions("stop counting outside edits", table, []string{d.Drop(tree.Table{Name: table})})
	}
	var drops []string
	for _, name := range triggers {
		drops = append(drops, d.OnIndex(d.DropTrigger, tree.Table{Name: table}, dialects.Index{Name: name}))
	}
	return definitions("stop noticing outside edits", table, drops)
}

// Enter marks the session's writes to the table as Quern's own, until Leave or another guard's Enter.
func (g *Guard) Enter() plan.Statement {
	return plan.Statement{Kind: plan.Write, Purpose: "mark the next writes as Quern's own", SQL: g.sql.Enter}
}

// Leave ends that.
func (g *Guard) Leave() plan.Statement {
	return plan.Statement{Kind: plan.Write, Purpose: "end Quern's own writes", SQL: g.sql.Leave}
}

// Token needs both the table and Edits to exist. TRUNCATE changes it even between Enter and Leave.
func (g *Guard) Token() string { return token(g.sql.Sound, g.sql.State) }
