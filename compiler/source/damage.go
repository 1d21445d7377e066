package source

import (
	"fmt"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/unit"
	"github.com/quern-dev/quern/dialects/types"
)

// A file that was cut short, or an error that stands in place of rows, can be well formed. It shows in the columns that it lacks.

func (f FileContents) has(column string) bool {
	return slices.ContainsFunc(f.Columns, func(name string) bool { return strings.EqualFold(name, column) })
}

func (f FileContents) hasFolder(column string) bool {
	return FileContents{Columns: f.Columns[len(f.Columns)-f.Folders:]}.has(column)
}

func (f FileContents) describe(source *spec.Source) string {
	switch {
	case source.URL != nil:
		return "the reply"
	case source.Collection != nil:
		return source.Collection.Name.Value
	}
	return f.Path
}

// differences returns the known columns that a file lacks, and those of its own that are not known.
func (f FileContents) differences(known []types.Column) (lost []types.Column, gained []string) {
	names := FileContents{Columns: types.ColumnNames(known)}
	return slices.DeleteFunc(slices.Clone(known), func(column types.Column) bool { return f.has(column.Name) }),
		slices.DeleteFunc(slices.Clone(f.Columns), names.has)
}

func listSome(names []string) string {
	const most = 8
	if len(names) > most {
		names = append(names[:most:most], "…")
	}
	return strings.Join(names, ", ")
}

// refuseDamage reports a changed file that cannot be a new version of the known ones. old holds the paths of the last run.
func refuseDamage(u *unit.Unit, source *spec.Source, known []types.Column, old map[string]string, all int, changed []FileContents) {
	const hint = "if the source has really changed so, run once with --full-refresh"
	for _, file := range changed {
		lost, gained := file.differences(known)
		if len(lost) == 0 || len(file.Columns) == 0 || source.Collection != nil { // the server says where its documents end
			continue
		}
		name, lacks, kept := file.describe(source), listSome(types.ColumnNames(lost)), max(len(known)-len(lost)-file.Folders, 0)
		// Rows may leave out what is often NULL, but not what every row has had.
		required := len(slices.DeleteFunc(lost, func(column types.Column) bool { return !column.NotNull }))
		replacesRows := old[file.Path] != "" || len(changed) == all
		switch {
		case file.Rows == 0 && replacesRows:
			u.Fail(source.Pos, "%s has no rows, and has lost the columns %s; was it cut short?", name, lacks).WithHint(hint)
		case file.Rows == 0 || len(gained) == 0:
		case kept == 0, file.Rows == 1 && !file.HasHeader && kept < required && kept <= len(gained):
			u.Fail(source.Pos, "%s has %s in place of the columns %s; is it an error message?", name, listSome(gained), lacks).WithHint(hint)
		case file.HasHeader && len(changed) < all && required > 0:
			u.Fail(source.Pos, "%s has %s where the other files have %s; was a column renamed?", name, listSome(gained), lacks).
				WithHint("correct the header; %s", hint)
		}
	}
}

// refuseNoContent returns an error if a reply without a body would remove the rows that the last one had.
func refuseNoContent(u *unit.Unit, hadRows bool) error {
	target := u.Dataset.Target
	keeps := slices.Contains([]spec.Option{spec.Append, spec.AppendNew, spec.AppendUpdate}, target.Option) ||
		target.Option == spec.History && target.History.KeepsMissing || u.Dataset.Partition != nil || u.Dataset.PartitionValues != nil
	if keeps || !hadRows || u.Options.FullRefresh || !u.Options.Followed {
		return nil
	}
	return fmt.Errorf("%w, and the last had rows, which would all be removed; if the source is really empty, run once with --full-refresh", ErrNoContent)
}

// RefuseMasked reports the columns that some rows are worked out from, and that their server masks for Quern's user.
func RefuseMasked(u *unit.Unit, inputs []*Input, rows *rel.Frame) {
	for _, in := range inputs {
		table := in.Table
		if remote := in.Remote(); remote != nil {
			table = remote.found.table
		}
		if table == nil || !u.CanAsk() || !slices.ContainsFunc(table.Columns, func(column types.Column) bool { return column.Masked }) {
			continue
		}
		usage := u.Dialect.UsageOf(rows.Select())
		for i, column := range table.Columns {
			read := usage.Reads(table.Name, column.Name)
			if in.Landing != nil {
				read = in.Remote().isRead(usage, i)
			}
			if column.Masked && read {
				u.Fail(in.Source.Pos, "%s.%s is masked for this user, so its real values cannot be read", table.Name, column.Name).
					WithHint("grant the user UNMASK, or leave the column out; to load the masked values, select them in a sql source")
			}
		}
	}
}

// noteMissingColumns tells of the first file of a glob whose header lacks columns that others have.
func noteMissingColumns(u *unit.Unit, shape []types.Column, changed []FileContents) {
	for _, file := range changed {
		if lost, _ := file.differences(shape); file.HasHeader && file.Rows > 0 && len(lost) > 0 {
			u.Note("%s lacks %s, so its rows have NULL there", file.Path, listSome(types.ColumnNames(lost)))
			return
		}
	}
}

// RefuseMissingKeys reports a changed file whose rows have none of the columns that a column of the key comes from.
func RefuseMissingKeys(u *unit.Unit, inputs []*Input, rows *rel.Frame) {
	for _, key := range u.Dataset.Key {
		i := rows.Index(key.Value)
		if i < 0 {
			continue
		}
		origins := rows.Lineage(rows.Columns[i].ID).Sources
		for _, in := range inputs {
			var needed []string
			for _, column := range in.Rows.Columns {
				if in.changedFiles != nil && slices.Contains(origins, lineageName(in.Source, column.Name)) {
					needed = append(needed, column.Name)
				}
			}
			for _, file := range in.changedFiles {
				if needed != nil && file.Rows > 0 && !slices.ContainsFunc(needed, file.has) {
					u.Fail(key.Pos, "%s lacks %s, which the key needs; it has %s", file.describe(in.Source), listSome(needed), listSome(file.Columns))
					break
				}
			}
		}
	}
}
