package web

import (
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
)

// linker works out the links of a page's rows.
type linker struct {
	columns []types.Column
	// links are by the name of their column. One that needs a column which the caller is not shown is left out.
	links map[string]spec.Link
	// addresses has an entry for each row that has been read.
	addresses []map[string]string
}

func newLinker(dataset *spec.Dataset, columns []types.Column) *linker {
	l := &linker{columns: columns, links: map[string]spec.Link{}}
	for _, link := range dataset.Links {
		hidden := func(name spec.Text) bool { return l.position(name.Value) < 0 }
		if !hidden(link.Column) && !slices.ContainsFunc(link.Columns(), hidden) {
			l.links[columns[l.position(link.Column.Value)].Name] = link
		}
	}
	return l
}

func (l *linker) position(name string) int {
	return slices.IndexFunc(l.columns, func(column types.Column) bool { return strings.EqualFold(column.Name, name) })
}

// watch passes rows on, and notes the links of each.
func (l *linker) watch(rows types.Stream) types.Stream {
	return func(yield func(types.Row, error) bool) {
		for row, err := range rows {
			if err == nil && len(l.links) > 0 {
				l.addresses = append(l.addresses, l.addressesOf(row))
			}
			if !yield(row, err) {
				return
			}
		}
	}
}

func (l *linker) addressesOf(row types.Row) map[string]string {
	value := func(column string) (string, bool) {
		cell := row[l.position(column)]
		return cell.Text, cell.Valid
	}
	addresses := map[string]string{}
	for column, link := range l.links {
		if address := link.Address(value); address != "" && row[l.position(column)].Valid {
			addresses[column] = address
		}
	}
	return addresses
}
