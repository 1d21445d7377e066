package changes

import (
	"cmp"
	"slices"

	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/source"
	"github.com/quern-dev/quern/dialects/types"
)

// input is one table that the dataset reads, and what its tracker says.
type input struct {
	table *types.Table
	// columns are those that are read.
	columns []types.Column
	// derived is set for a view or a transitory dataset whose own tables are inputs too. Those are indirect.
	derived  *derivation
	indirect bool
	last     plan.Cursor
	answer
}

// inputList collects inputs, each once.
type inputList struct {
	*session
	landings *source.Landings
	// deep is true if it looks behind views and transitory datasets.
	deep   bool
	inputs []*input
}

// listInputs returns the tables that some rows are read from and, with deep, the tables behind those.
func listInputs(s *session, sources *source.Set, rows *rel.Frame, deep bool) []*input {
	root := rows.Output(rows.Items()...)
	needed, read := rel.Needed(root), map[types.TableName][]types.Column{}
	for name, columns := range sources.Tables.QueryReads {
		read[name] = slices.Clone(columns)
	}
	for _, node := range rel.Nodes(root) {
		if scan, scans := node.Op().(rel.Scan); scans {
			read[scan.Table.Name] = append(read[scan.Table.Name], columnsRead(node, needed[node])...)
		}
	}
	if rows.Volatile() != "" { // native SQL may read any column
		read = nil
	}
	list := &inputList{session: s, landings: sources.Landings, deep: deep}
	list.add(sources.Tables.Reads, read, false)
	return list.inputs
}

// add lists some tables. One that has no entry in read is read whole.
func (l *inputList) add(names []types.TableName, read map[types.TableName][]types.Column, indirect bool) {
	for _, name := range names {
		in := inputNamed(l.inputs, name)
		if in == nil {
			in = &input{table: cmp.Or(l.landings.Table(name), l.Connection.Table(name), &types.Table{Name: name})}
			l.inputs = append(l.inputs, in)
			if l.deep {
				in.derived = derivationOf(l.session, in.table)
			}
			if in.derived != nil {
				l.add(in.derived.tables, in.derived.columns, true)
			}
		}
		columns, listed := read[name]
		in.indirect = in.indirect || indirect
		in.columns = slices.DeleteFunc(slices.Clone(in.table.Columns), func(column types.Column) bool {
			return listed && load.FindColumn(columns, column.Name) < 0 && load.FindColumn(in.columns, column.Name) < 0
		})
	}
}

// inputNamed is nil if there is none.
func inputNamed(inputs []*input, name types.TableName) *input {
	if i := slices.IndexFunc(inputs, func(in *input) bool { return in.table.Name == name }); i >= 0 {
		return inputs[i]
	}
	return nil
}

// cursorIn returns the cursor that a record has under a name.
func cursorIn(record *plan.Record, name string) plan.Cursor {
	cursor := record.Cursors[name]
	if !record.Follows {
		cursor.Horizon = 0 // nothing needs the count of the recent rows
	}
	return cursor
}

func largest(inputs []*input) (rows int64) {
	for _, in := range inputs {
		rows = max(rows, in.now.Version.Rows)
	}
	return rows
}
