package keylogs

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/capture"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/execute"
	"github.com/quern-dev/quern/runner/workspace"
)

// UnusedGuard is the triggers on one of Quern's own tables that only a project with sync: triggers has.
// Without Triggers it is the table in which a schema's guards counted.
type UnusedGuard struct {
	Connection string
	Table      types.TableName
	Triggers   []string
}

func (g UnusedGuard) String() string {
	if g.Triggers == nil {
		return fmt.Sprintf("the table %s on %s, in which triggers counted outside edits", g.Table, g.Connection)
	}
	return fmt.Sprintf("%s on %s, to notice outside edits", g.Table, g.Connection)
}

// FindGuards returns, from the schemas that have been read, the guards that fire for each row of the project's tables.
// A schema's table of counts follows its guards, unless someone else's guard needs it.
func FindGuards(w *workspace.Workspace) (guards []UnusedGuard) {
	project := w.Shared.Project
	for c := range w.Connections.All() {
		if !capture.GuardsEveryRow(c.Dialect) {
			continue
		}
		for schema := range c.Schemas() {
			ours := map[types.TableName]bool{}
			for _, record := range schema.Records {
				if record.Owner && writes(project, c.Name, record) {
					ours[record.Table] = true
				}
			}
			if len(ours) > 0 && project.HasSchema(schema.Name) {
				guards = append(guards, guardsAmong(c.Name, schema.Tables, ours)...)
			}
		}
	}
	slices.SortStableFunc(guards, func(a, b UnusedGuard) int {
		return strings.Compare(a.Connection+" "+a.Table.Schema, b.Connection+" "+b.Table.Schema)
	})
	return guards
}

func writes(project *spec.Project, connection string, record *plan.Record) bool {
	dataset := project.Dataset(record.Dataset)
	return dataset != nil && dataset.Space.Connection.Value == connection
}

func guardsAmong(connection string, tables []types.Table, ours map[types.TableName]bool) (guards []UnusedGuard) {
	var counts []UnusedGuard
	needed := false
	for _, table := range tables {
		triggers := slices.DeleteFunc(slices.Clone(table.Triggers), func(name string) bool { return !capture.IsGuard(name) })
		switch {
		case table.Name.Name == capture.EditsTable:
			counts = []UnusedGuard{{Connection: connection, Table: table.Name}}
		case len(triggers) > 0 && ours[table.Name]:
			guards = append(guards, UnusedGuard{connection, table.Name, triggers})
		case len(triggers) > 0:
			needed = true
		}
	}
	if needed {
		return guards
	}
	return append(guards, counts...)
}

// RemoveGuard drops a guard's triggers, or a table of counts. The next run then compares every row of the guarded table.
func RemoveGuard(ctx context.Context, w *workspace.Workspace, guard UnusedGuard) error {
	c, err := w.Connections.Get(ctx, guard.Connection)
	if err != nil {
		return err
	}
	return define(ctx, w, c.Name, guard.Table, capture.RemoveGuard(c.Dialect, guard.Table, guard.Triggers), execute.NoLog)
}
