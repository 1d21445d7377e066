package staging

import (
	"strings"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// column is one of a staged table's. Its type is spelled, and its value is read from the stored table.
type column struct {
	name, typeName, value string
	notNull               bool
}

func (c column) cast(value string) string { return "CAST(" + value + " AS " + c.typeName + ")" }

func namesOf(columns []column) (names []string) {
	for _, c := range columns {
		names = append(names, c.name)
	}
	return names
}

func selectList(d *dialects.Dialect, columns []column, value func(column) string) string {
	items := make([]string, len(columns))
	for i, c := range columns {
		items[i] = value(c)
		if name := d.Quote(c.name); items[i] != name {
			items[i] += " AS " + name
		}
	}
	return strings.Join(items, ", ")
}

func spell(d *dialects.Dialect, name types.TableName) string {
	return d.TableName(tree.Table{Name: name})
}

// table is a table or view as the statements so far would leave it.
//
// Its rows are those of the stored table, without the deleted ones or after the merge, and then those of added.
// A new or emptied table has only the last.
type table struct {
	name    types.TableName
	dataset string
	// stored is the table that readers see, under its present name. It is zero for a new one.
	stored types.TableName
	// columns are not kept for a new table.
	columns []column
	dropped bool
	// view is true for a view. Its query is empty if it is still the stored one.
	view  bool
	query string

	emptied bool
	deleted []string
	merge   *merge
	// added is zero until there is such a table. It has some rows if adds is true.
	added types.TableName
	adds  bool
	// shared is true while another table's merge reads added, which must then stay as it is.
	shared bool
	// copiedAt is the stored table's version when its rows were copied into added, or is empty.
	copiedAt string
	// turn is when its rows last changed, among the area's statements. It is 0 if they have not.
	turn int
}

func (t *table) isNew() bool { return t.stored == types.TableName{} }

// isWhole reports whether added has all the rows, so that any statement can be sent to that.
func (t *table) isWhole() bool { return t.isNew() || t.emptied }

func (t *table) hasAdded() bool { return t.added != types.TableName{} }

func (t *table) isEdited() bool {
	return t.isWhole() || t.deleted != nil || t.merge != nil || t.hasAdded()
}

// base returns a source of the stored rows, in the table's new columns.
func (t *table) base(d *dialects.Dialect) string {
	return "(SELECT " + selectList(d, t.columns, func(c column) string { return c.value }) + " FROM " + spell(d, t.stored) + ")"
}

func (t *table) deletion() string { return "(" + strings.Join(t.deleted, ") OR (") + ")" }

// source returns what to read in the table's place.
func (t *table) source(d *dialects.Dialect) string {
	var parts []string
	switch {
	case t.isWhole() && t.hasAdded():
		return spell(d, t.added)
	case t.emptied:
		parts = []string{"SELECT * FROM " + t.base(d) + " LIMIT 0"}
	case t.merge != nil:
		parts = t.merge.result(d, t.base(d), t.columns)
	case t.deleted != nil:
		parts = []string{"SELECT * FROM " + t.base(d) + " AS " + d.Quote(t.name.Name) + " WHERE NOT COALESCE(" + t.deletion() + ", FALSE)"}
	default:
		parts = []string{"SELECT * FROM " + t.base(d)}
	}
	if t.hasAdded() {
		parts = append(parts, "SELECT * FROM "+spell(d, t.added))
	}
	return "(" + strings.Join(parts, "\nUNION ALL\n") + ")"
}

// publication returns the one statement that gives the stored table its new rows. It is empty if they are the same.
func (t *table) publication(d *dialects.Dialect) string {
	name, added, edit := spell(d, t.name), "", t.merge
	if t.adds {
		added = spell(d, t.added)
	}
	condition := t.deletion()
	if t.emptied {
		condition = "TRUE"
	}
	deletes := t.emptied || t.deleted != nil
	switch {
	case t.emptied && added == "":
		return "DELETE FROM " + name
	case deletes && added == "":
		return "DELETE FROM " + name + " WHERE " + condition
	case deletes:
		edit = deleting(d.Quote(t.name.Name), condition, d.Quote(t.columns[0].name))
	case edit == nil && added == "":
		return ""
	case edit == nil:
		list := selectList(d, t.columns, func(c column) string { return d.Quote(c.name) })
		return "INSERT INTO " + name + " (" + list + ")\nSELECT " + list + " FROM " + added
	}
	return edit.statement(d, name, added, t.columns)
}
