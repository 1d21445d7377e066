package inspect

import (
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/connect"
)

// Orphan is a table that has lost its dataset.
type Orphan struct {
	Connection string
	Table      types.TableName
	Owner      string
}

// findOrphans looks in the schemas that the project uses. A disabled dataset keeps its tables, and pushed rows are never offered.
func findOrphans(project *spec.Project, graph *compiler.Graph, connections *connect.Set) (orphans []Orphan) {
	for c := range connections.All() {
		written, defined := map[string]bool{}, map[string]bool{}
		for _, space := range project.Spaces {
			for _, dataset := range space.Datasets {
				defined[dataset.ID()] = true
				if space.Connection.Value == c.Name {
					for _, table := range graph.Targets(dataset, c.Dialect.Server.Schema) {
						written[strings.ToLower(table.String())] = true
					}
				}
			}
		}
		if len(written) == 0 {
			continue
		}
		for schema := range c.Schemas() {
			exists := map[types.TableName]bool{}
			for _, table := range schema.Tables {
				exists[table.Name] = true
			}
			for _, record := range schema.Records {
				own := plan.IsOwnName(record.Table.Name)
				wanted := written[strings.ToLower(record.Table.String())] || graph.Renamed(record.Dataset) || own && (!record.IsCopy() && !plan.IsHelper(record.Table) && !record.IsKept() || defined[record.Dataset])
				if record.Owner && exists[record.Table] && project.HasSchema(schema.Name) && !wanted {
					orphans = append(orphans, Orphan{c.Name, record.Table, record.Dataset})
				}
			}
		}
	}
	slices.SortFunc(orphans, func(a, b Orphan) int { return strings.Compare(a.Table.String(), b.Table.String()) })
	return slices.Compact(orphans)
}

// UnusedColumn is a column that no dataset writes any more.
type UnusedColumn struct {
	Connection string
	Table      types.TableName
	Name       string
	// Leftover is true if it was there when an earlier release last loaded the table, so that someone may have added it by hand.
	Leftover bool
}

func (c UnusedColumn) String() string { return c.Table.String() + "." + c.Name }

// findUnusedColumns looks in the schemas that have been read, at the tables of the project's datasets.
func findUnusedColumns(project *spec.Project, connections *connect.Set) (unused []UnusedColumn) {
	for c := range connections.All() {
		for schema := range c.Schemas() {
			if !project.HasSchema(schema.Name) {
				continue
			}
			records := map[types.TableName][]*plan.Record{}
			for _, record := range schema.Records {
				records[record.Table] = append(records[record.Table], record)
			}
			for _, table := range schema.Tables {
				for _, record := range records[table.Name] {
					dataset := project.Dataset(record.Dataset)
					if dataset == nil || dataset.Space.Connection.Value != c.Name || table.View {
						continue
					}
					for _, column := range slices.Concat(record.Retired, record.LeftoversOf(&table)) {
						written := slices.ContainsFunc(records[table.Name], func(r *plan.Record) bool { return r.Defines(column) })
						if !written && load.FindColumn(table.Columns, column) >= 0 {
							unused = append(unused, UnusedColumn{c.Name, table.Name, column, !record.Knows(column)})
						}
					}
				}
			}
		}
	}
	slices.SortFunc(unused, func(a, b UnusedColumn) int { return strings.Compare(a.String(), b.String()) })
	return slices.Compact(unused)
}
