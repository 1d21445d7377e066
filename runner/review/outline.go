package review

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Section is what a person is shown of one table, whatever the medium.
type Section struct {
	Title, Summary string
	Remarks        []string
	Grids          []Grid
}

// Grid is a small table under a caption. Its cells are values as Shown spells them.
type Grid struct {
	Caption string
	Header  []string
	Rows    [][]string
}

// Headline says which environments were compared, and how many tables differ.
func (d *Diff) Headline() string {
	tally := map[DiffStatus]int{}
	for _, table := range d.Tables {
		tally[table.Status]++
	}
	var parts []string
	for _, status := range []DiffStatus{Differs, New, Same, NotBuilt} {
		if tally[status] > 0 {
			parts = append(parts, fmt.Sprint(tally[status], " ", strings.ReplaceAll(string(status), "_", " ")))
		}
	}
	return cmp.Or(d.Environment, "This environment") + " against " + d.Against + ": " + cmp.Or(strings.Join(parts, ", "), "no table has been built here")
}

// Reshaping says how a column's definition has changed, or is empty.
func (c ColumnDiff) Reshaping() string {
	var parts []string
	if c.Was != "" {
		parts = append(parts, "was "+c.Was)
	}
	switch {
	case c.TypeBefore == "":
		parts = append(parts, "added as "+c.TypeAfter)
	case c.TypeAfter == "":
		parts = append(parts, "removed")
	case c.TypeBefore != c.TypeAfter:
		parts = append(parts, c.TypeBefore+" to "+c.TypeAfter)
	}
	return strings.Join(parts, ", ")
}

// Section lays the table's differences out.
func (t TableDiff) Section() Section {
	s := Section{Title: t.Dataset, Summary: t.summary(), Remarks: slices.Clone(t.Notes)}
	if !t.Own {
		s.Title += " (" + t.Table + ")"
	}
	if t.Status != Differs && t.Status != New {
		return s
	}
	columns := Grid{Caption: "Columns", Header: []string{"column", "change"}}
	values := Grid{Caption: "Changed values", Header: []string{"column"}}
	var shown, withheld []string
	for _, column := range t.Columns {
		if change := column.change(); change != "" {
			columns.Rows = append(columns.Rows, []string{column.Name, change})
		}
		if column.Withheld {
			withheld = append(withheld, column.Name)
		} else if column.TypeAfter != "" && (column.TypeBefore != "" || t.Status == New) {
			shown = append(shown, column.Name)
		}
	}
	key := slices.DeleteFunc(slices.Clone(t.Key), func(name string) bool { return slices.Contains(withheld, name) })
	values.Header = slices.Concat(values.Header, key, []string{"before", "after"})
	for _, column := range t.Columns {
		for _, sample := range column.Samples {
			values.Rows = append(values.Rows, slices.Concat([]string{column.Name}, sample.Key.cells(key), []string{Shown(sample.Before), Shown(sample.After)}))
		}
	}
	s.Grids = slices.DeleteFunc([]Grid{columns, values, gridOf("Added rows", shown, t.AddedRows), gridOf("Removed rows", shown, t.RemovedRows)},
		func(grid Grid) bool { return grid.Rows == nil })
	if len(t.Key) == 0 && t.Added > 0 && t.Removed > 0 && t.Notes == nil {
		s.Remarks = append(s.Remarks, "without a key, a row that has changed counts as removed and added")
	}
	if withheld != nil {
		s.Remarks = append(s.Remarks, "values are withheld for "+strings.Join(withheld, ", "))
	}
	return s
}

func (c ColumnDiff) change() string {
	if c.Changed == 0 {
		return c.Reshaping()
	}
	return strings.TrimPrefix(c.Reshaping()+", changed in "+rowCount(c.Changed), ", ")
}

func (t TableDiff) summary() string {
	switch {
	case t.Status == NotBuilt:
		return "not built in this environment"
	case t.Status == New:
		return "new, with " + rowCount(t.RowsAfter)
	case t.Status == Same && len(t.Columns) == 0:
		return "the same"
	case t.Status == Same:
		return "the same, with " + rowCount(t.RowsAfter)
	}
	return fmt.Sprintf("%d added, %d removed, %d changed; %s before, %d after", t.Added, t.Removed, t.Changed, rowCount(t.RowsBefore), t.RowsAfter)
}

func rowCount(n int64) string {
	if n == 1 {
		return "1 row"
	}
	return strconv.FormatInt(n, 10) + " rows"
}

func (r Row) cells(columns []string) []string {
	cells := make([]string, len(columns))
	for i, column := range columns {
		cells[i] = Shown(r[column])
	}
	return cells
}

func gridOf(caption string, columns []string, rows []Row) Grid {
	grid := Grid{Caption: caption, Header: columns}
	for _, row := range rows {
		grid.Rows = append(grid.Rows, row.cells(columns))
	}
	return grid
}

// Markdown returns the diff as text for a pull request. Names and values are code spans, so that none can become markup or a mention.
func (d *Diff) Markdown() string {
	var text strings.Builder
	line := func(cells []string, spell func(string) string) {
		for _, cell := range cells {
			text.WriteString("| " + spell(cell) + " ")
		}
		text.WriteString("|\n")
	}
	inCell := func(value string) string { return strings.ReplaceAll(codeSpan(value), "|", `\|`) }
	fmt.Fprintf(&text, "## %s\n", plainMarkdown.Replace(d.Headline()))
	for _, table := range d.Tables {
		section := table.Section()
		fmt.Fprintf(&text, "\n### %s\n\n%s\n", codeSpan(section.Title), section.Summary)
		for _, grid := range section.Grids {
			fmt.Fprintf(&text, "\n**%s**\n\n", grid.Caption)
			line(grid.Header, inCell)
			line(grid.Header, func(string) string { return "---" })
			for _, row := range grid.Rows {
				line(row, inCell)
			}
		}
		for _, remark := range section.Remarks {
			fmt.Fprintf(&text, "\nNote: %s.\n", plainMarkdown.Replace(remark))
		}
	}
	return text.String()
}

var plainMarkdown = strings.NewReplacer(`\`, `\\`, "`", "\\`", "*", `\*`, "[", `\[`, "<", "&lt;", "@", "@\u200b", "\n", " ")

// codeSpan puts text between more backticks than it has in a row.
func codeSpan(text string) string {
	text, fence := strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' }), " "), "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + text + fence
}
