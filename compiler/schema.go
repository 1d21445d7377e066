package compiler

import (
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects/types"
)

// schema is a Schema with what the plans so far would change in it. The Schema itself is never changed.
type schema struct {
	*Schema
	// byName is keyed in lower case. It is filled on demand until that is slower than filling it whole.
	byName map[string]*namesakes
	whole  bool
	// copies holds the records of each dataset's landed copies, once any are asked for.
	copies map[string][]*plan.Record
}

// namesakes are the tables whose names differ only in case, and their records.
type namesakes struct {
	tables  []*types.Table
	records []*plan.Record
}

func (s *schema) named(name string) *namesakes {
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
func (s *schema) index(wanted func(name string) bool) {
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
	n.records = append(slices.DeleteFunc(n.records, func(old *plan.Record) bool {
		return old.Table == record.Table && old.Dataset == record.Dataset
	}), record)
}

// update notes what a plan leaves of a table.
func (s *schema) update(table *types.Table, record *plan.Record) {
	same := s.named(table.Name.Name)
	same.put(table)
	same.remember(record)
}

// recordsOf returns every dataset's record of a table.
func (s *schema) recordsOf(table types.TableName) []*plan.Record {
	return slices.DeleteFunc(slices.Clone(s.named(table.Name).records), func(r *plan.Record) bool { return r.Table != table })
}

// record returns a copy of a dataset's record of a table, which is blank if there is none.
func (s *schema) record(table types.TableName, dataset string) *plan.Record {
	for _, record := range s.recordsOf(table) {
		if record.Dataset == dataset {
			copied := *record
			copied.Awaits = nil
			return &copied
		}
	}
	return &plan.Record{Table: table, Dataset: dataset}
}

func (s *schema) copiesOf(dataset string) []*plan.Record {
	if s.copies == nil {
		s.copies = map[string][]*plan.Record{}
		for _, record := range s.Records {
			if record.IsCopy() {
				s.copies[record.Dataset] = append(s.copies[record.Dataset], record)
			}
		}
	}
	return s.copies[dataset]
}

// tableNames lists the tables that a user could mean.
func (s *schema) tableNames() []string {
	var names []string
	for _, table := range s.Tables {
		if !plan.IsOwnName(table.Name.Name) {
			names = append(names, table.Name.Name)
		}
	}
	return names
}
