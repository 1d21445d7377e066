package source

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/graph"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/native"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/schemas"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/unit"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// RowReader is a Files that can give the rows of files, as a unit test needs.
type RowReader interface {
	// Rows returns some columns of at most a number of rows.
	Rows(source *spec.Source, files []File, columns []types.Column, limit int) ([]types.Row, error)
}

// Fixtures put the rows that a unit test gives in place of a dataset's inputs. Each becomes the stand-in of a table that does not exist.
type Fixtures struct {
	// Notes say which inputs could not be looked at.
	Notes []string

	test   *spec.Test
	shapes *Shapes
	unit   *unit.Unit
	files  Files
	// used has an entry for each time that some given rows are read.
	used []*spec.Given
}

// UseFixtures has an empty set read a test's rows, and no others.
func (s *Set) UseFixtures(test *spec.Test, shapes *Shapes) *Fixtures {
	s.Tables.fixtures = &Fixtures{test: test, shapes: shapes, unit: s.unit, files: s.files}
	return s.Tables.fixtures
}

// Shapes finds the columns of one dataset's real inputs, once for all its tests.
type Shapes struct {
	// Probes each start an empty set for the dataset. The first that can read an input without a mistake gives its columns.
	Probes []func() (*Set, error)
	known  map[diag.Pos]shape
}

// shape is an input's columns, and those by which its rows are in order. If they are not known, it has the reason.
type shape struct {
	columns []types.Column
	order   []string
	unknown string
}

// find returns the shape of the input that is written at some place.
func (s *Shapes) find(pos diag.Pos, read func(*Set) shape) shape {
	if found, known := s.known[pos]; known {
		return found
	}
	var found shape
	for _, start := range s.Probes {
		reason := "its columns depend on data"
		probe, err := start()
		if err == nil {
			if columns := read(probe); probe.unit.CanAsk() && columns.columns != nil {
				found = columns
				break
			}
			err = probe.unit.Err
		}
		switch {
		case err != nil:
			reason = err.Error()
		case len(probe.unit.Mistakes) > 0:
			reason = probe.unit.Mistakes[0].Message
		case probe.unit.UpstreamMistaken:
			reason = "quern check finds mistakes in it"
		}
		found.unknown = cmp.Or(found.unknown, reason)
	}
	if s.known == nil {
		s.known = map[diag.Pos]shape{}
	}
	s.known[pos] = found
	return found
}

// replaces reports whether a source as a whole takes given rows. In a query of the warehouse, each table does.
func (f *Fixtures) replaces(source *spec.Source) bool {
	return f != nil && source.Calendar == nil && (!source.SQL.IsSet() || graph.ConnectionOf(f.unit.Dataset, source) != f.unit.Connection.Name)
}

// read returns the frame of the rows that are given for a source, in their order.
func (f *Fixtures) read(in *Input) *rel.Frame {
	u, source := f.unit, in.Source
	names := []string{source.Alias.Value}
	if written := cmp.Or(source.Name, source.Dataset, source.Table); written.IsSet() {
		names = append(names, f.namesOf(written.Value, graph.SplitName(written.Value))...)
	} else if source.File != nil {
		names = append(names, source.File.Path.Value)
	}
	given := f.find(append(names, in.Name), source.Pos)
	if given == nil {
		return nil
	}
	actual := f.shapes.find(source.Pos, func(probe *Set) shape {
		rows := probe.Add(source, in.Name, "").Rows
		found := shape{columns: unit.ColumnsOf(rows)}
		for _, id := range rows.Order {
			if i := slices.Index(rel.IDs(rows.Columns), id); i >= 0 {
				found.order = append(found.order, rows.Columns[i].Name)
			}
		}
		return found
	})
	columns, table := f.table(given, actual, source)
	frame := u.Scan(&tree.Source{Table: &tree.Table{Name: table.Name}}, table.Columns, nil)
	position := frame.Columns[len(columns)].ID
	frame.AddKey(position)
	frame.Columns = frame.Columns[:len(columns)]
	for i, column := range columns {
		frame.Columns[i].Name = column.Name
		if column.Type.Kind == types.Null {
			frame.Columns[i].ID = frame.Define(column.Name, tree.Null(column.Type))
		}
	}
	for _, name := range actual.order {
		frame.Order = append(frame.Order, frame.Columns[frame.Index(name)].ID)
	}
	frame.Order = append(frame.Order, position)
	return frame
}

// nativeTable is nativeNames.find for given rows.
func (f *Fixtures) nativeTable(n *nativeNames, path []string, pos diag.Pos) *native.Table {
	given := f.find(f.namesOf(strings.Join(path, "."), graph.NameOf(path)), pos)
	if given == nil {
		f.unit.Fields.Open = true
		return &native.Table{}
	}
	actual := f.shapes.find(pos, func(probe *Set) shape {
		names := probe.Tables.nativeNames(probe.unit.Connection, spec.Text{Pos: pos})
		table := names.find(path, pos)
		if table.Missing != nil {
			probe.unit.Mistakes = append(probe.unit.Mistakes, table.Missing())
		}
		return shape{columns: table.Columns}
	})
	_, table := f.table(given, actual, nil)
	found := &native.Table{Actual: &table.Name, Name: &table.Name, Columns: table.Columns}
	n.found[found] = &Stored{
		connection: n.connection, source: &tree.Source{Table: &tree.Table{Name: table.Name}}, table: table, columns: table.Columns, title: given.Input.Value,
	}
	return found
}

// namesOf returns the names that a table or dataset goes by, the most exact first.
func (f *Fixtures) namesOf(written string, table types.TableName) []string {
	g, dataset := f.unit.Graph, f.unit.Dataset
	names := []string{written, table.String()}
	if other := g.Named(dataset, written); other != nil {
		names = append(names, other.ID())
	}
	for _, w := range g.NativeWriters(dataset, f.unit.Connection.Name, table) {
		if w.Table == graph.OwnTable(w.Dataset) {
			names = append(names, w.Dataset.ID(), w.Dataset.Name.Value)
		}
	}
	return append(names, types.TableName{Schema: table.Schema, Name: table.Name}.String(), table.Name)
}

// find returns the rows that are given under the first of an input's names to have any. It is nil after a mistake.
func (f *Fixtures) find(names []string, pos diag.Pos) *spec.Given {
	for _, name := range names {
		if given := givenAs(f.test, name); given != nil {
			f.used = append(f.used, given)
			return given
		}
	}
	name := cmp.Or(names...)
	f.unit.Fail(f.test.Name.Pos, "the test gives no rows for %s, which is read on line %d", name, pos.Line).
		WithHint("every input needs rows under given; for none, write %s: []", name)
	return nil
}

func givenAs(test *spec.Test, name string) *spec.Given {
	if i := slices.IndexFunc(test.Given, func(given spec.Given) bool { return strings.EqualFold(given.Input.Value, name) }); i >= 0 {
		return &test.Given[i]
	}
	return nil
}

// RefuseUnused reports the given rows that the dataset has not read.
func (f *Fixtures) RefuseUnused() {
	for i, given := range f.test.Given {
		if !slices.Contains(f.used, &f.test.Given[i]) {
			f.unit.Fail(given.Input.Pos, "%s has no input %q", f.unit.Dataset.ID(), given.Input.Value).
				WithHint("name an input by its alias, or as the dataset does")
		}
	}
}

// table makes the stand-in for some given rows. It returns the input's columns, and the table with their stored names and types.
// For a source, as against a table in native SQL, that has each row's position as well.
func (f *Fixtures) table(given *spec.Given, actual shape, source *spec.Source) ([]types.Column, *types.Table) {
	u, columns := f.unit, slices.Clone(actual.columns)
	rows := f.Cells(given.Rows, columns)
	if columns == nil {
		f.Notes = append(f.Notes, fmt.Sprintf("%s has only the columns that the tests give it: %s", given.Input.Value, actual.unknown))
		columns = f.namedColumns(given, rows, source)
	}
	isGuess := func(column string) bool {
		if source == nil || source.File == nil && source.URL == nil {
			return actual.columns == nil
		}
		_, declared := declaredType(source, column)
		return !declared
	}
	values := literalsOf(u, columns, rows, isGuess)
	table := &types.Table{Name: types.TableName{Schema: u.Connection.Home(), Name: u.Dialect.Fold(fmt.Sprint("quern_given_", len(f.used)))}}
	for i, column := range columns {
		if column.Type.Kind == types.Null {
			column.Type = tree.TextType
		}
		if source != nil {
			column.Name = u.Dialect.Fold(CopyName(column.Name))
		} else if actual.columns == nil {
			column.Name = u.Dialect.Fold(column.Name)
		}
		if u.Dialect.TooLong(column.Name) {
			column.Name = fmt.Sprint("quern_", i)
		}
		table.Columns = append(table.Columns, types.Column{Name: column.Name, Type: column.Type})
	}
	if source != nil {
		table.Columns = append(table.Columns, types.Column{Name: u.Dialect.Fold(plan.RowColumn), Type: tree.IntegerType, NotNull: true})
		for i := range values {
			values[i] = append(values[i], tree.Int(i))
		}
	}
	query := queryOf(u.Dialect, table.Columns, values)
	u.SetStandIn(table.Name, &schemas.StandIn{Table: table, Query: func() (*tree.Query, error) { return query, nil }})
	return columns, table
}

// namedColumns returns the columns of an input that cannot be looked at: those that any test of the dataset gives it, or that it declares.
func (f *Fixtures) namedColumns(given *spec.Given, rows [][]spec.Cell, source *spec.Source) (columns []types.Column) {
	if source != nil {
		for _, declared := range source.Types {
			columns = append(columns, types.Column{Name: declared.Name.Value, Type: declared.Type})
		}
	}
	declared := len(columns)
	for _, test := range f.unit.Dataset.Tests {
		if other := givenAs(test, given.Input.Value); other != nil {
			rows = slices.Concat(rows, other.Listed)
		}
	}
	for _, cell := range slices.Concat(rows...) {
		if i := load.FindColumn(columns, cell.Column.Value); i < 0 {
			columns = append(columns, types.Column{Name: cell.Column.Value, Type: cell.Type})
		} else if i >= declared {
			columns[i].Type = types.Widest(columns[i].Type, cell.Type)
		}
	}
	if columns == nil { // no engine has a query without columns
		return []types.Column{{Name: "quern_none"}}
	}
	return columns
}

// Cells returns some rows, reading their file if they have one. Those of its columns that are known to be text are read as they are written.
func (f *Fixtures) Cells(rows spec.Rows, known []types.Column) [][]spec.Cell {
	if rows.File == nil {
		return rows.Listed
	}
	result, err := f.readFile(rows.File, known)
	if errors.As(err, new(NoRowsError)) || f.unit.Failed(err, rows.Pos) {
		return nil
	}
	if len(result.Rows) > spec.MaxTestRows {
		f.unit.Fail(rows.Pos, "a test takes at most %d rows here", spec.MaxTestRows)
		return nil
	}
	cells := make([][]spec.Cell, len(result.Rows))
	for i, row := range result.Rows {
		for j, column := range result.Columns {
			cells[i] = append(cells[i], spec.Cell{Column: spec.Text{Value: column.Name, Pos: rows.Pos}, Value: row[j], Type: column.Type, Pos: rows.Pos})
		}
	}
	return cells
}

func (f *Fixtures) readFile(file *spec.Source, known []types.Column) (result types.Result, err error) {
	reader, readsRows := f.files.(RowReader)
	if !readsRows {
		return result, errors.New("a test's files need a World that is a RowReader")
	}
	files, err := f.files.Files(file)
	if err == nil {
		result.Columns, err = f.files.Inspect(file, files)
	}
	if err != nil {
		return result, err
	}
	typed := *file
	for _, column := range result.Columns {
		_, declared := declaredType(file, column.Name)
		if i := load.FindColumn(known, column.Name); i >= 0 && known[i].Type.Kind == types.Text && !declared {
			typed.Types = append(slices.Clip(typed.Types), spec.TypedName{Name: spec.Text{Value: column.Name}, Type: tree.TextType})
		}
	}
	result.Columns, err = f.files.Inspect(&typed, files)
	if err == nil {
		result.Rows, err = reader.Rows(&typed, files, result.Columns, spec.MaxTestRows+1)
	}
	return result, err
}
