package schemas

import (
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
)

// Cache is a Schema, indexed by name, with what the plans so far would change in it. The Schema itself is never changed.
type Cache struct {
	*Schema
	// byName is keyed in lower case. It is filled on demand until that is slower than filling it whole.
	byName map[string]*namesakes
	whole  bool
	// byDataset holds each dataset's records under its id in lower case, once any are asked for.
	byDataset map[string][]*plan.Record
	// indexNames holds the names of the indexes that the schema had, once any are asked for.
	indexNames map[string]bool
}

func newCache(found *Schema) *Cache {
	return &Cache{Schema: found, byName: map[string]*namesakes{}, byDataset: map[string][]*plan.Record{}}
}

// namesakes are the tables whose names differ only in case, and their records.
type namesakes struct {
	tables  []*types.Table
	records []*plan.Record
}

func (s *Cache) named(name string) *namesakes {
	const worthIndexing = 32
	key := strings.ToLower(name)
	if s.byName[key] == nil && !s.whole {
		s.whole = len(s.byName) >= worthIndexing
		s.index(func(other string) bool { return s.whole || strings.EqualFold(other, name) })
	}
	if s.byName[key] == nil {
		s.byName[key] = &namesakes{}
	}
	return s.byName[key]
}

// index adds the wanted names that are not there yet.
func (s *Cache) index(wanted func(name string) bool) {
	found := map[string]*namesakes{}
	under := func(name string) *namesakes {
		key := strings.ToLower(name)
		if found[key] == nil {
			found[key] = &namesakes{}
		}
		return found[key]
	}
	for i := range s.Tables {
		if table := &s.Tables[i]; wanted(table.Name.Name) {
			under(table.Name.Name).put(table)
		}
	}
	for _, record := range s.Records {
		if wanted(record.Table.Name) {
			under(record.Table.Name).remember(record)
		}
	}
	for key, added := range found {
		if s.byName[key] == nil {
			s.byName[key] = added
		}
	}
}

func (n *namesakes) put(table *types.Table) {
	n.tables = append(slices.DeleteFunc(n.tables, func(old *types.Table) bool { return old.Name == table.Name }), table)
}

func (n *namesakes) remember(record *plan.Record) {
	n.records = append(without(n.records, record), record)
}

// without returns records without the one that the same dataset has of the same table.
func without(records []*plan.Record, record *plan.Record) []*plan.Record {
	return slices.DeleteFunc(records, func(old *plan.Record) bool { return old.Table == record.Table && old.Dataset == record.Dataset })
}

// Update notes what a load leaves of a table. It returns the function that takes that back.
func (s *Cache) Update(table *types.Table, record *plan.Record) (undo func()) {
	same := s.named(table.Name.Name)
	before, own := namesakes{slices.Clone(same.tables), slices.Clone(same.records)}, s.RecordsBy(record.Dataset)
	s.put(table)
	s.remember(record)
	return func() { *same, s.byDataset[strings.ToLower(record.Dataset)] = before, own }
}

// Add notes a table that has no record, or a change to one that leaves its records as they are.
func (s *Cache) Add(table *types.Table) { s.put(table) }

func (s *Cache) put(table *types.Table) { s.named(table.Name.Name).put(table) }

func (s *Cache) remove(name types.TableName) {
	same := s.named(name.Name)
	same.tables = slices.DeleteFunc(same.tables, func(table *types.Table) bool { return table.Name == name })
}

func (s *Cache) remember(record *plan.Record) {
	s.named(record.Table.Name).remember(record)
	s.byDataset[strings.ToLower(record.Dataset)] = append(without(s.RecordsBy(record.Dataset), record), record)
}

func (s *Cache) forget(record *plan.Record) {
	same := s.named(record.Table.Name)
	same.records = without(same.records, record)
	s.byDataset[strings.ToLower(record.Dataset)] = without(s.RecordsBy(record.Dataset), record)
}

// RecordsOf returns every dataset's record of a table.
func (s *Cache) RecordsOf(table types.TableName) []*plan.Record {
	return slices.DeleteFunc(slices.Clone(s.named(table.Name).records), func(r *plan.Record) bool { return r.Table != table })
}

// Record returns a copy of a dataset's record of a table, which is blank if there is none.
// It is inlined, so a caller that only looks at it allocates nothing.
func (s *Cache) Record(table types.TableName, dataset string) *plan.Record {
	return new(s.record(table, dataset))
}

func (s *Cache) record(table types.TableName, dataset string) plan.Record {
	for _, record := range s.named(table.Name).records {
		if record.Table == table && record.Dataset == dataset {
			copied := *record
			copied.Awaits = nil
			return copied
		}
	}
	return plan.Record{Table: table, Dataset: dataset}
}

// RecordsBy returns a dataset's records.
func (s *Cache) RecordsBy(dataset string) []*plan.Record {
	if len(s.byDataset) == 0 {
		for _, record := range s.Records {
			key := strings.ToLower(record.Dataset)
			s.byDataset[key] = append(without(s.byDataset[key], record), record)
		}
	}
	return slices.Clone(s.byDataset[strings.ToLower(dataset)])
}

// HasIndex reports whether an index of some table has a name.
func (s *Cache) HasIndex(name string) bool {
	if s.indexNames == nil {
		s.indexNames = map[string]bool{}
		for _, table := range s.Tables {
			for _, index := range table.Indexes {
				s.indexNames[index.Name] = true
			}
		}
	}
	return s.indexNames[name]
}

// Readable returns a table without its retired columns, which no dataset can read.
func (s *Cache) Readable(table *types.Table) *types.Table {
	records := s.RecordsOf(table.Name)
	hidden := func(column types.Column) bool {
		return slices.ContainsFunc(records, func(r *plan.Record) bool { return slices.Contains(r.Retired, column.Name) }) &&
			!slices.ContainsFunc(records, func(r *plan.Record) bool { return r.Defines(column.Name) })
	}
	if !slices.ContainsFunc(table.Columns, hidden) {
		return table
	}
	readable := *table
	readable.Columns = slices.DeleteFunc(slices.Clone(table.Columns), hidden)
	return &readable
}

// TableNames lists the tables that a user could mean.
func (s *Cache) TableNames() []string {
	var names []string
	for _, table := range s.Tables {
		if !plan.IsOwnName(table.Name.Name) {
			names = append(names, table.Name.Name)
		}
	}
	return names
}

// IsAmbiguous reports whether several tables have a name but for their case.
func (s *Cache) IsAmbiguous(name string) bool { return len(s.named(name).tables) > 1 }

// CurrentColumns returns those of a table's columns that its dataset still defines, with the types that it gave them.
func CurrentColumns(dialect *dialects.Dialect, table *types.Table, record *plan.Record) []types.Column {
	if record.Columns == nil {
		return table.Columns
	}
	var columns []types.Column
	for _, name := range record.Columns {
		i := load.FindColumn(table.Columns, name)
		if i < 0 {
			continue
		}
		column := table.Columns[i]
		if given, err := types.Parse(record.Kinds[strings.ToLower(name)]); err == nil && dialect.Stored(given).Kind == column.Type.Kind {
			column.Type.Kind = given.Kind
		}
		columns = append(columns, column)
	}
	return columns
}
