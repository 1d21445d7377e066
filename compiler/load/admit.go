package load

import (
	"slices"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
)

// admit reports the reasons why a table cannot take a load's rows at all, and returns whether there are none.
func admit(d *dialects.Dialect, mistakes *diag.List, dataset diag.Pos, load Load) bool {
	known := len(*mistakes)
	switch {
	case switchesKind(load) && whyNotSwitched(load) != "":
		have, want := "table", "view"
		if load.Existing.View {
			have, want = want, have
		}
		mistakes.Add(load.Target.Table.Pos, "%s is a %s, but this target needs a %s, and %s", load.Table, have, want, whyNotSwitched(load)).
			WithHint("drop it yourself, or choose another name")
	case load.Existing != nil && load.Existing.NoRollback:
		mistake := mistakes.Add(load.Target.Table.Pos, "%s cannot roll back, so a failed run would leave it half loaded", load.Table)
		if sql := d.OnTable(d.EnableRollback, tree.Table{Name: load.Table}); sql != "" {
			mistake.WithHint("convert it with %s", sql)
		}
	}
	if load.Existing != nil {
		admitColumns(mistakes, load)
	}
	names := rel.Names{}
	for _, name := range slices.Concat(columnNames(load.Rows.Columns), addedColumns(load.Target)) {
		if d.TooLong(name) {
			mistakes.Add(dataset, "the column name %q is longer than the %d that %s allows", name, d.MaxName, d.Server.Product).WithHint("rename it")
		} else if names.Has(name) {
			mistakes.Add(dataset, "%s would have two columns named %q", load.Table, name).WithHint("rename or drop the dataset's own")
		}
		names.Take(name)
	}
	if len(names) > d.MaxColumns {
		mistakes.Add(dataset, "%s would have %d columns, and %s allows %d", load.Table, len(names), d.Server.Product, d.MaxColumns)
	}
	return len(*mistakes) == known
}

// admitColumns reports the columns of a table that exists whose stored values a load needs, and cannot read.
func admitColumns(mistakes *diag.List, load Load) {
	for _, column := range load.Existing.Columns {
		if column.Masked {
			mistakes.Add(load.Target.Table.Pos, "%s.%s is masked for this user, so a load could write the masked values back", load.Table, column.Name).
				WithHint("grant the user UNMASK")
		}
	}
	if load.Target.Option != spec.History || load.Record.Option != string(spec.History) {
		return
	}
	from, to, _ := load.Target.History.Columns()
	for _, bound := range []struct{ column, meaning, key string }{{from, "starts", "valid_from"}, {to, "ends", "valid_to"}} {
		if !hasColumn(load.Existing, bound.column) {
			mistakes.Add(load.Target.Table.Pos, "the history %s has no column %s for the %s of its versions", load.Table, bound.column, bound.meaning).
				WithHint("name the column that it has in %s, or rename that column yourself", bound.key)
		}
	}
}

// switchesKind reports whether a table must become a view, or a view a table.
func switchesKind(load Load) bool {
	return load.Existing != nil && load.Existing.View != (load.Target.Option == spec.View)
}

// whyNotSwitched says why that cannot be done, going by the last run's record. It is empty if it can.
func whyNotSwitched(load Load) string {
	switch {
	case !load.Record.Owner || load.Following == nil:
		return "it is not this dataset's alone"
	case load.Existing.View:
		return ""
	case load.Record.Option == "":
		return "an earlier release loaded it, so it may hold rows that exist nowhere else; a run with its old option settles that"
	case load.Record.Accumulates:
		return "it holds rows that exist nowhere else"
	}
	for _, column := range load.Existing.Columns {
		if !load.Record.Knows(column.Name) {
			return "someone else has added its column " + column.Name
		}
	}
	return ""
}

// chooseRetention reports whether a target can do without the engine's backups, and notes one that needs them and has none.
// A mirror can, unless it has an identity: another load would number its rows differently.
func chooseRetention(s *Script, load Load) (rebuildable bool) {
	rebuildable = !load.Accumulates() && load.Target.Identity == "" && !load.Target.Permanent
	if !rebuildable && load.Record.Owner && !load.Transitory && load.Existing != nil && load.Existing.Transient {
		s.Note("%s is transient, so %s keeps no backup of it, and it now needs one. Copy it to a permanent table and swap the two, "+
			"or give it a retention time", load.Table, s.Dialect.Server.Product)
	}
	return rebuildable
}
