package load

import (
	"slices"

	"github.com/quern-dev/quern/compiler/lower"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/rewrite"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// WorkPrefix starts the name of every table that lasts one run.
const WorkPrefix = "quern_tmp_"

// WorkTable names a table that lasts until the dataset, or else the run, ends.
func (s *Script) WorkTable(role string) tree.Table {
	return s.workTable(role, s.Dialect.TemporaryTables)
}

func (s *Script) workTable(role string, temporary bool) tree.Table {
	if s.names == nil {
		s.names = rel.Names{}
	}
	name := s.Dialect.Fold(s.names.Claim(WorkPrefix+s.Name+"_"+role, "_"))
	table := tree.Table{Name: types.TableName{Name: name}, Temporary: temporary}
	if table.Temporary {
		s.drops = append(s.drops, plan.Statement{Purpose: "drop a work table", SQL: s.Dialect.Drop(table)})
		return table
	}
	table.Name.Schema = s.Schema
	s.Cleanup = append(s.Cleanup, s.DropTable("drop a work table", table.Name))
	return table
}

// CreateWork appends the statement that makes an empty work table, with an index if some columns are named.
func (s *Script) CreateWork(table tree.Table, columns []types.Column, indexed []types.Column) {
	var indexes []dialects.Index
	if indexed != nil {
		indexes = []dialects.Index{{Name: "quern_key", Columns: indexed}}
	}
	sql := s.Dialect.CreateTable(table, true, s.definitions(columns), indexes)
	if table.Temporary {
		s.Add(plan.Statement{Purpose: "make a work table", SQL: sql, Undo: s.undoTemporary(table)})
	} else {
		s.Define("make a work table", table.Name, sql, plan.Undo{SQL: s.Dialect.Drop(table), Scratch: true})
	}
}

// undoTemporary drops a temporary table on engines where a rollback would leave it.
func (s *Script) undoTemporary(table tree.Table) plan.Undo {
	if s.Dialect.TransactionalDDL {
		return plan.Undo{}
	}
	return plan.Undo{SQL: s.Dialect.Drop(table)}
}

// definitions returns columns to create, making the longest texts unbounded if a row could not hold them all.
func (s *Script) definitions(columns []types.Column) []dialects.ColumnDefinition {
	definitions := make([]dialects.ColumnDefinition, len(columns))
	total := 0
	for i, column := range columns {
		definitions[i].Column = column
		total += s.Dialect.Stored(column.Type).Length
	}
	for s.Dialect.MaxRowText > 0 && total > s.Dialect.MaxRowText {
		longest := &definitions[0].Type
		for i := range definitions {
			if t := &definitions[i].Type; s.Dialect.Stored(*t).Length >= s.Dialect.Stored(*longest).Length {
				longest = t
			}
		}
		*longest = s.Dialect.Stored(*longest)
		total, longest.Length = total-longest.Length, 0
	}
	return definitions
}

// ColumnsOf returns those of a table that holds a query's rows.
func (s *Script) ColumnsOf(query *tree.Query) (columns []types.Column) {
	for _, item := range query.Outputs() {
		columns = append(columns, types.Column{Name: s.Dialect.Fold(item.Name), Type: item.Expr.Type.Computed(), NotNull: item.Expr.NotNull && query.Union == nil})
	}
	return columns
}

// Keep puts the rows of queries into a new work table, and returns its columns.
func (s *Script) Keep(purpose string, table tree.Table, query *tree.Query, indexed ...int) []types.Column {
	columns := s.ColumnsOf(query)
	var index []types.Column
	for _, i := range slices.Sorted(slices.Values(indexed)) {
		index = append(index, columns[i])
	}
	if s.Dialect.CreateAs {
		s.Add(plan.Statement{Purpose: purpose, SQL: s.createAs(table, true, query)})
		return columns
	}
	s.CreateWork(table, columns, index)
	s.Add(plan.Statement{Purpose: purpose, SQL: s.Insert(table, renamed(query, columns))})
	return columns
}

// renamed returns a query whose items have the names of some columns.
func renamed(query *tree.Query, columns []types.Column) *tree.Query {
	named := *query
	named.Union, named.Items = nil, slices.Clone(query.Items)
	for _, branch := range query.Union {
		named.Union = append(named.Union, renamed(branch, columns))
	}
	for i := range named.Items {
		named.Items[i].Name = columns[i].Name
	}
	return &named
}

// Stage reads a frame's rows once, into a work table, and returns the frame of that.
func (s *Script) Stage(rows *rel.Frame, indexed ...int) *rel.Frame {
	return s.stageIn(s.WorkTable("rows"), rows, indexed)
}

func (s *Script) stageIn(table tree.Table, rows *rel.Frame, indexed []int) *rel.Frame {
	staged := s.ScanFrame(&tree.Source{Table: &table}, s.Keep("keep the rows", table, rows.Select(), indexed...))
	for i, column := range rows.Columns {
		staged.Columns[i].Name = column.Name
	}
	if rows.Unique(rel.IDs(Pick(rows.Columns, indexed))...) && indexed != nil {
		staged.AddKey(rel.IDs(Pick(staged.Columns, indexed))...)
	}
	if date := slices.Index(rel.IDs(rows.Columns), rows.Date); date >= 0 {
		staged.Date = staged.Columns[date].ID
	}
	return staged
}

// SharedTable is a work table with rows that several queries read, or that one reads several times.
type SharedTable struct {
	types.Table
	Rows *tree.Query
}

// StoreShared appends the statements that store what some plans would work out too often.
// It returns the plans that read those tables instead, or nil if there is nothing to store.
func (s *Script) StoreShared(plans []*rel.Node) (reading []*rel.Node, tables []SharedTable) {
	reading = rewrite.StoreShared(rewrite.ForDialect(s.Dialect, plans...), func(plan *rel.Node) (tree.Table, []types.Column) {
		var table tree.Table
		if s.Dialect.ReadsTemporaryOnce { // so it is an ordinary table, whose name no other space may use
			table = s.workTable("shared_"+dialects.Digest(s.Pos.String(), s.Name)[:6], false)
		} else {
			table = s.WorkTable("shared")
		}
		rows := lower.Query(s.Dialect, plan)
		columns := s.Keep("keep rows that are read many times", table, rows)
		tables = append(tables, SharedTable{types.Table{Name: table.Name, Columns: columns}, rows})
		return table, columns
	})
	if tables == nil {
		return nil, nil
	}
	return reading, tables
}
