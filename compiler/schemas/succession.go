package schemas

import (
	"cmp"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/graph"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Succession is what a dataset takes over from the one that it was, or from a writer that has left the project.
type Succession struct {
	// Statements rename the tables and columns.
	Statements []plan.Statement
	// Saved are the records under their new names, and Forgotten the same under the old.
	Saved, Forgotten []*plan.Record
	// Renamed is true when the dataset's own table, or a column of it, has another name than at the last run.
	Renamed bool
	// FormerView is the old name of a view that is not renamed, but made anew.
	FormerView types.TableName
	// Pushed is the table of pushed rows, while it still has a former name.
	Pushed   *types.Table
	Mistakes diag.List
}

// Renaming says when a succession's statements are sent.
type Renaming uint8

// The times to rename.
const (
	// RenameNever is for work on the tables as they stand.
	RenameNever Renaming = iota
	// RenameLater leaves the statements to the plan. Until then, questions read stand-ins.
	RenameLater
	// RenameFirst has them executed before any question is asked.
	RenameFirst
)

// TakeOver hands a dataset the tables and state of its predecessors. It changes the model as the statements will change the warehouse.
func TakeOver(g *graph.Graph, connection *Connection, dataset *spec.Dataset, catalog *load.Catalog, renaming Renaming) (*Succession, error) {
	s := &successor{graph: g, connection: connection, dataset: dataset, catalog: catalog, renaming: renaming}
	err := s.run()
	return &s.Succession, err
}

// successor works out one Succession.
type successor struct {
	Succession
	graph      *graph.Graph
	connection *Connection
	dataset    *spec.Dataset
	catalog    *load.Catalog
	renaming   Renaming
	// moves has an entry for each table that gets another name, or whose columns do.
	moves []*load.Move
}

func (s *successor) run() error {
	own, err := s.connection.Find(s.graph.Resolve(graph.OwnTable(s.dataset), s.connection.Home()))
	if err != nil {
		return err
	}
	for _, id := range s.formerIDs(own.Schema, own.Name) {
		schemas, err := s.schemasOf(id)
		if err != nil {
			return err
		}
		for _, in := range schemas {
			for _, record := range in.RecordsBy(id) {
				if err := s.take(in, record, s.destination(record, own.Name)); err != nil {
					return err
				}
			}
		}
	}
	for _, table := range s.graph.TablesWithFields(s.dataset, s.connection.Home()) {
		if err := s.renameColumns(table); err != nil {
			return err
		}
	}
	for _, move := range s.moves {
		s.Statements = append(s.Statements, s.catalog.MoveGrants(move)...)
	}
	return nil
}

// moveOf returns the entry of moves for a record's table, under its new name.
func (s *successor) moveOf(record *plan.Record) *load.Move {
	if i := slices.IndexFunc(s.moves, func(move *load.Move) bool { return move.To == record.Table }); i >= 0 {
		return s.moves[i]
	}
	move := &load.Move{From: record.Table, To: record.Table, Columns: map[string]string{}, Declared: record.Grants}
	s.moves = append(s.moves, move)
	return move
}

// formerIDs returns the names under which the dataset's state may be recorded.
func (s *successor) formerIDs(own *Cache, table types.TableName) []string {
	ids := s.dataset.FormerIDs()
	records := own.RecordsOf(table)
	if !s.dataset.Target.Explicit || slices.ContainsFunc(records, func(r *plan.Record) bool { return r.Dataset == s.dataset.ID() }) {
		return ids
	}
	left := slices.DeleteFunc(records, func(r *plan.Record) bool {
		return s.graph.Project.Dataset(r.Dataset) != nil && !strings.EqualFold(r.Dataset, s.dataset.ID())
	})
	if i := slices.IndexFunc(left, func(r *plan.Record) bool { return r.Owner }); i >= 0 {
		return append(ids, left[i].Dataset)
	} else if len(left) == 1 {
		return append(ids, left[0].Dataset)
	}
	return ids
}

// schemasOf returns the schemas in which a former dataset may have left tables.
func (s *successor) schemasOf(id string) ([]*Cache, error) {
	home := s.connection.Home()
	names := []string{s.graph.SchemaOf(s.dataset.Space, home)}
	for _, table := range s.graph.Targets(s.dataset, home) {
		names = append(names, table.Schema)
	}
	spaceName, _, _ := strings.Cut(id, ".")
	if space := s.graph.Project.Space(spaceName); space == nil {
		names = append(names, s.graph.Resolve(types.TableName{Schema: spaceName}, home).Schema, s.graph.Resolve(types.TableName{}, home).Schema)
	} else if space.Connection.Value == s.connection.Name {
		names = append(names, s.graph.SchemaOf(space, home))
	}
	var schemas []*Cache
	for _, name := range names {
		found, err := s.connection.Schema(name)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(schemas, found) {
			schemas = append(schemas, found)
		}
	}
	return schemas, nil
}

// destination returns the name that a former dataset's table is to have.
func (s *successor) destination(record *plan.Record, target types.TableName) types.TableName {
	spaceName, name, _ := strings.Cut(record.Dataset, ".")
	for _, kind := range []Kind{PushKind, CopyKind, TextsKind} {
		part, isOwn := strings.CutPrefix(strings.ToLower(record.Table.Name), internalName(kind, spaceName, name, ""))
		if part, hasPart := strings.CutPrefix(part, "__"); isOwn && (hasPart || part == "") {
			return s.graph.Resolve(InternalTable(s.dataset, kind, part), s.connection.Home())
		}
	}
	stillWritten := slices.ContainsFunc(s.graph.Targets(s.dataset, s.connection.Home()), func(table types.TableName) bool {
		return strings.EqualFold(table.String(), record.Table.String())
	})
	wasTarget := strings.EqualFold(record.Table.Name, name) || strings.EqualFold(record.Table.Name, target.Name)
	if record.Owner && wasTarget && !stillWritten && !s.writtenByProject(record.Table) {
		return target
	}
	return record.Table
}

// writtenByProject reports whether some dataset still names a table as its target.
func (s *successor) writtenByProject(table types.TableName) bool {
	table.Schema = strings.TrimPrefix(table.Schema, s.graph.Project.SchemaPrefix)
	return s.graph.WritersOf(s.connection.Name, table) != nil
}

// take gives the dataset one record, and moves its table to where the dataset expects it.
func (s *successor) take(from *Cache, record *plan.Record, name types.TableName) error {
	found, err := s.connection.Find(name)
	if err != nil {
		return err
	}
	to, name, occupant := found.Schema, found.Name, found.Existing
	table := s.connection.Table(record.Table) // its schema has been read
	known := slices.ContainsFunc(to.RecordsOf(name), func(r *plan.Record) bool { return r.Dataset == s.dataset.ID() })
	isCopy := record.IsCopy()
	switch {
	case name == record.Table && known, table == nil && (known || !holdsColumns(occupant, record)):
		return nil
	case name == record.Table, table == nil: // where DDL commits, an earlier attempt at this transaction has renamed it
	case isCopy && (occupant != nil || table.Indexes != nil || table.Name.Schema != name.Schema):
		name = record.Table // it is landed again, and dropped as a copy that is no longer read
	case occupant != nil:
		s.Mistakes.Add(s.pos(), "%s cannot be renamed to %s, which exists", table.Name, name).
			WithHint("drop the one that you do not want, or remove was to keep both")
		return nil
	case s.renaming == RenameNever:
		if record.IsPushed() {
			s.Pushed = table
		}
		return nil
	default:
		if !s.move(from, to, table, name) {
			return nil
		}
	}
	taken := *record
	taken.Table, taken.Dataset, taken.Checks = name, s.dataset.ID(), ""
	from.forget(record)
	to.remember(&taken)
	s.Saved, s.Forgotten = append(s.Saved, &taken), append(s.Forgotten, record)
	if name != record.Table && !plan.IsOwnName(name.Name) {
		move := s.moveOf(&taken)
		s.Renamed, move.From, move.View = true, record.Table, table != nil && table.View
	}
	return nil
}

func holdsColumns(table *types.Table, record *plan.Record) bool {
	if table == nil {
		return false
	}
	found := slices.DeleteFunc(slices.Clone(record.Columns), func(name string) bool { return load.FindColumn(table.Columns, name) < 0 })
	return 2*len(found) >= len(record.Columns) // some may have been renamed too
}

func (s *successor) pos() diag.Pos {
	return cmp.Or(s.dataset.Was.Pos, s.dataset.Space.Was.Pos, s.dataset.Name.Pos)
}

func (s *successor) move(from, to *Cache, table *types.Table, name types.TableName) bool {
	dialect, moved := s.connection.Dialect, *table
	if !s.catalog.Spares(&s.Mistakes, s.pos(), table.Name, "", load.Renamed) {
		return false
	}
	if table.View && !dialect.TransactionalDDL { // its old query could not be restored under either name
		s.FormerView = table.Name
		s.Statements = append(s.Statements, load.DropViewLater(dialect, table.Name))
		return true
	}
	renames := load.RenameTable(dialect, table, name)
	if renames == nil {
		s.Mistakes.Add(s.pos(), "%s cannot move %s to another schema", dialect.Server.Product, table.Name).
			WithHint("keep the schema, or make %s yourself with the same columns and rows, and drop the old one", name)
		return false
	}
	s.dropBlockingIndexes(&moved)
	moved.Name = name
	s.Statements = append(s.Statements, load.Together(dialect, renames)...)
	s.standIn(table, &moved)
	from.remove(table.Name)
	s.put(to, &moved)
	return true
}

// put adds a renamed table to the model. It counts as written, since a rename may wait for the commit and have no version until then.
func (s *successor) put(in *Cache, table *types.Table) {
	in.put(table)
	if snapshot := s.connection.Snapshot(); snapshot != nil {
		snapshot.Forget(table.Name)
	}
}

// standIn lets queries read a table under the names that it is yet to be given.
func (s *successor) standIn(before, after *types.Table) {
	if s.renaming != RenameLater {
		return
	}
	source := &tree.Source{Table: &tree.Table{Name: before.Name, AsIs: true}}
	if earlier := s.connection.StandIns[before.Name]; earlier != nil {
		rows, _ := s.connection.rowsOf(earlier) // only a landing's can fail
		source = &tree.Source{CTE: &tree.CTE{Name: "renamed", Query: rows}}
	}
	query := &tree.Query{From: source}
	for i, column := range before.Columns {
		query.Items = append(query.Items, tree.Item{Name: after.Columns[i].Name, Expr: source.Column(column)})
	}
	s.connection.StandIns[after.Name] = &StandIn{Table: after, Missing: true, Query: func() (*tree.Query, error) { return query, nil }}
}

func (s *successor) dropBlockingIndexes(table *types.Table) {
	s.Statements = append(s.Statements, s.catalog.UnblockTable(table, "")...)
}

// renameColumns follows the was of each field.
func (s *successor) renameColumns(target types.TableName) error {
	if !slices.ContainsFunc(s.dataset.Fields, func(field spec.Field) bool { return field.Was.IsSet() }) {
		return nil
	}
	found, err := s.connection.Find(target)
	in, existing := found.Schema, found.Existing
	if err != nil || existing == nil || existing.View {
		return err
	}
	table, record, renamed := *existing, in.Record(existing.Name, s.dataset.ID()), false
	for _, field := range s.dataset.Fields {
		from, to := load.FindColumn(table.Columns, rel.Unquoted(field.Was.Value)), load.FindColumn(table.Columns, rel.Unquoted(field.Name.Value))
		name := s.connection.Dialect.Fold(rel.Unquoted(field.Name.Value))
		switch {
		case !field.Was.IsSet(), !record.Knows(rel.Unquoted(field.Was.Value)), from == to, record.Defines(name):
			continue
		case from >= 0 && to >= 0:
			s.Mistakes.Add(field.Was.Pos, "%s.%s cannot be renamed to %s, which exists", table.Name, table.Columns[from].Name, name).
				WithHint("drop the one that you do not want, or remove was to keep both")
		case !record.Owner && !slices.Contains(record.Added, table.Columns[max(from, 0)].Name) && from >= 0:
			s.Mistakes.Add(field.Was.Pos, "Quern did not create %s.%s, so it does not rename it", table.Name, table.Columns[from].Name).
				WithHint("rename the column yourself")
		case from >= 0 && s.catalog.Spares(&s.Mistakes, field.Was.Pos, table.Name, table.Columns[from].Name, load.Renamed):
			s.dropBlockingIndexes(&table)
			s.Statements = append(s.Statements, load.RenameColumn(s.connection.Dialect, table.Name, table.Columns[from].Name, name))
			table = table.WithColumnRenamed(table.Columns[from].Name, name)
		}
		record.RenameColumn(rel.Unquoted(field.Was.Value), name)
		s.moveOf(record).Columns[strings.ToLower(rel.Unquoted(field.Was.Value))] = name
		record.Checks, s.Renamed, renamed = "", true, true
	}
	if s.renaming != RenameNever && renamed {
		s.standIn(existing, &table)
		s.put(in, &table)
		in.remember(record)
	}
	return nil
}
