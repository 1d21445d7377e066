package load

import (
	"fmt"
	"slices"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// fit makes sure that no value is cut or rounded on its way into the table, and returns the rows in the table's types.
// Where the types alone do not show that they fit, the rows are asked, and a column is widened only if some value needs it.
func fit(e *editor, load Load) incoming {
	if load.Unknown != nil {
		member := load
		member.Rows, member.Recent = OneRow(e.script.Fields, load.Unknown), nil
		widenColumns(e, member)
	}
	changedKind := widenColumns(e, load)
	// The engine has converted the old rows its own way, so that any of them may now differ.
	if changedKind && load.Recent != nil {
		load.Recent = nil
		widenColumns(e, load)
	}
	d := e.script.Dialect
	return convertRows(d, incomingOf(load), columnsFor(d, e.after, load.Rows), load.Key)
}

// widenColumns widens the columns that some value does not fit, and reports whether any has changed its kind.
func widenColumns(e *editor, load Load) (changedKind bool) {
	columns := columnsFor(e.script.Dialect, e.after, load.Rows)
	for _, i := range misfitColumns(e.script.Dialect, load, columns) {
		widen(e, load, columns[i], tree.Item{Name: load.Rows.Columns[i].Name, Expr: valueAt(load.Rows, i)})
		changedKind = changedKind || columnOf(e.after, columns[i].Name).Type.Kind != columns[i].Type.Kind
	}
	return changedKind
}

// misfitColumns returns the positions of the columns with a value that the table cannot take as it is.
func misfitColumns(d *dialects.Dialect, load Load, columns []types.Column) (positions []int) {
	rows := load.Rows.Relation.Fork()
	if load.Recent != nil && !load.Stamped {
		rows.Filter(load.Recent)
	}
	grouping := rows.Grouping()
	var doubtful []int
	var counts []tree.Item
	for i, column := range load.Rows.Columns {
		value, stored := valueAt(load.Rows, i), columns[i].Type
		if takes(d, stored, value.Type) {
			continue
		}
		count := grouping.Fold(column.Name, countWhere(misfit(asTextFor(d, value, stored), stored)))
		doubtful, counts = append(doubtful, i), append(counts, tree.Item{Name: column.Name, Expr: count})
	}
	if doubtful == nil {
		return nil
	}
	grouping.By()
	for _, answer := range load.Ask("see whether the values fit "+load.Table.String(), rows.Query(counts...)) {
		for j, i := range doubtful {
			if answer[j].Text != "0" {
				positions = append(positions, i)
			}
		}
	}
	return positions
}

// widen gives a column a type that holds both its stored values and those of a field.
func widen(e *editor, load Load, old types.Column, field tree.Item) {
	s, d := e.script, e.script.Dialect
	wider := types.Widest(old.Type, asTextFor(d, field.Expr, old.Type).Type)
	wider.Collation = old.Type.Collation
	if old.Type.Unsigned && wider.Kind == types.Integer {
		wider.Bits = 0
	}
	if !mayWiden(s, load, old, wider, field) {
		return
	}
	wider = d.Stored(wider)
	if !d.Alters(old.Type, wider) {
		s.Mistakes.Add(s.Pos, "%s.%s is %s and the new values need %s, which %s cannot change it to", load.Table, old.Name, old.Type, wider,
			d.Server.Product).WithHint("replace the column yourself, or give the field a type that fits")
	}
	if old.Type.Kind == types.Text && old.Type.Collation != "" && d.TablesHaveCollation() {
		wider.Collation, wider.Restricted = old.Type.Collation, old.Type.Restricted
	}
	e.setColumn(e.alter(typeChange{old: old, to: wider, purpose: fmt.Sprintf("widen %s to %s", old.Name, wider)}))
}

// mayWiden guards against a change of kind, which changes how readers sort and add. Where it is false, the load fails.
func mayWiden(s *Script, load Load, column types.Column, wider types.Type, field tree.Item) bool {
	const purpose = "find the values that do not fit"
	drastic := wider.Kind == types.Text || wider.Kind == types.Float && !load.Record.Owner
	if wider.Kind == column.Type.Kind || !drastic {
		return true
	}
	rows := load.Rows.Relation.Fork()
	rows.Filter(misfit(field.Expr, column.Type))
	if !load.Record.Owner || column.Type.Kind == types.Other {
		failure := fmt.Sprintf("these values of %s do not fit %s.%s, which is %s; convert them in the dataset, or change the column",
			field.Name, load.Table, column.Name, column.Type)
		s.Forbid(purpose, failure, rows, field)
		return false
	}
	const sampled = 100
	return !slices.ContainsFunc(load.Ask(purpose, First(sampled, rows, field)), func(row types.Row) bool { return load.RefuseText(column, row[0].Text) })
}

// convertRows gives each value its column's kind, where the engine would not compare the two, and a text key its column's collation.
// Either may make two keys the same.
func convertRows(d *dialects.Dialect, rows incoming, columns []types.Column, key []int) incoming {
	frame := rows.frame.Fork()
	redefine := func(i int, value *tree.Expr) {
		frame.Columns[i].ID = frame.Define(frame.Columns[i].Name, value)
		rows.unique = rows.unique && !slices.Contains(key, i)
	}
	for i, column := range columns {
		value := asTextFor(d, valueAt(frame, i), column.Type)
		alike := areComparable(d, value.Type, column.Type)
		if alike && value.Op == tree.Field {
			continue
		}
		if converted, err := expr.Convert(value, column.Type.Computed()); err == nil && !alike {
			value = converted
		}
		redefine(i, value)
	}
	for _, i := range key {
		value, stored := valueAt(frame, i), columns[i].Type
		if value.Type.Kind == types.Text && d.Stored(value.Type).Collation != d.Stored(stored).Collation {
			value.Type.Collation = stored.Collation
			redefine(i, tree.New(tree.Collated, value.Type, expr.Exact(value)))
		}
	}
	rows.frame = frame
	return rows
}

// takes reports whether a column takes every value of a type as it is.
func takes(d *dialects.Dialect, column, value types.Type) bool {
	if value.Kind == types.Other && column.Kind == types.Other {
		return value.Native == column.Native
	}
	if value.Kind == types.Null || value.Kind == types.Other || column.Kind == types.Other || column.Holds(value) {
		return true
	}
	stored := d.Stored(value)
	stored.Unsigned, stored.LostDigits = value.Unsigned, value.LostDigits
	return column.Holds(stored)
}

// areComparable reports whether a value can be compared with a column, and stored in it, without a conversion.
func areComparable(d *dialects.Dialect, value, column types.Type) bool {
	switch {
	case value.Kind == column.Kind, value.Kind == types.Other, column.Kind == types.Other:
		return true
	case value.Kind == types.Null:
		return false
	}
	return d.Stored(value).Kind == column.Kind || value.Kind == types.Integer && column.Kind == types.Decimal
}

// asTextFor returns a value as text if the column is text that would not take it as it is.
func asTextFor(d *dialects.Dialect, value *tree.Expr, column types.Type) *tree.Expr {
	if column.Kind == types.Text && !areComparable(d, value.Type, column) {
		return expr.ToText(value)
	}
	return value
}
