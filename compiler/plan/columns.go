package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/quern-dev/quern/dialects/types"
)

// HasName reports whether a list of columns has a name, ignoring case.
func HasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

// Defines reports whether the dataset writes a column now.
func (r *Record) Defines(column string) bool { return HasName(r.Columns, column) }

// Knows reports whether the dataset writes a column, or once did.
func (r *Record) Knows(column string) bool { return r.Defines(column) || HasName(r.Retired, column) }

// LeftoversOf returns the columns of the dataset's own table that an earlier release may have left behind.
// Such a release kept no list, so they cannot be told from those that someone added by hand.
func (r *Record) LeftoversOf(table *types.Table) []string {
	if r.Option != "" || !r.Owner || r.Columns == nil {
		return r.Leftovers
	}
	return slices.DeleteFunc(types.ColumnNames(table.Columns), r.Defines)
}

// Require records that each of some columns needs the same clearances.
func (r *Record) Require(columns []types.Column, clearances []string) {
	if clearances == nil {
		return
	}
	r.Clearances = map[string][]string{}
	for _, column := range columns {
		r.Clearances[strings.ToLower(column.Name)] = clearances
	}
}

// RenameColumn carries what is recorded of a column over to its new name. It changes no slice or map that a copy shares.
func (r *Record) RenameColumn(from, to string) {
	for _, names := range []*[]string{&r.Columns, &r.Retired, &r.Added} {
		*names = slices.Clone(*names)
		if i := slices.IndexFunc(*names, func(name string) bool { return strings.EqualFold(name, from) }); i >= 0 {
			(*names)[i] = to
		}
	}
	r.Types, r.Kinds, r.Clearances = rekeyed(r.Types, from, to), rekeyed(r.Kinds, from, to), rekeyed(r.Clearances, from, to)
}

func rekeyed[T any](byColumn map[string]T, from, to string) map[string]T {
	value, found := byColumn[strings.ToLower(from)]
	if !found {
		return byColumn
	}
	byColumn = maps.Clone(byColumn)
	delete(byColumn, strings.ToLower(from))
	byColumn[strings.ToLower(to)] = value
	return byColumn
}
