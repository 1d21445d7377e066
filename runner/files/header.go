package files

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxTitleRows is how far down the header is looked for.
const maxTitleRows = 50

func (s sample) grid(options Options) (grid, error) {
	if len(s.rows) == 0 && s.err != nil {
		return grid{}, s.err
	} else if len(s.rows) == 0 {
		return grid{}, errors.New("the file has no header: it is empty, or `skip` passes over all of it")
	}
	if options.Columns != nil {
		g := grid{Delimiter: s.delimiter, Skip: s.rows[0].line - 1, Given: true}
		for _, name := range options.Columns {
			g.Header = append(g.Header, cleanName(name))
		}
		g.Widths = []int{len(g.Header), max(len(g.Header), commonWidth(s.rows))}
		return g, nil
	}
	at := 0
	if options.Skip == nil {
		at = s.findHeader()
		if err := s.doubtHeader(at); err != nil {
			return grid{}, err
		}
	}
	header := s.rows[at]
	g := grid{Delimiter: s.delimiter, Skip: header.nextLine - 1}
	seen := map[string]bool{}
	for _, c := range header.cells[:filledWidth(header.cells)] {
		key := nameKey(c.text)
		if seen[key] && key != "" {
			return grid{}, errorAt(header.line, "the header has the name %s twice; rename one, or set the `skip` option if the header is further down", quote(c.text))
		}
		seen[key] = true
		g.Header = append(g.Header, strings.Clone(cleanName(c.text)))
	}
	// An odd row that ends in an empty cell has been shifted by a stray delimiter, so only usual widths pass.
	g.Widths = []int{len(g.Header), len(header.cells)}
	common := commonWidth(s.rows[at+1:])
	if common > len(g.Header) && len(g.Header) > 1 {
		g.Widths = append(g.Widths, common)
	}
	if common >= len(header.cells) || at == len(s.rows)-1 { // the header's last cells are columns without a name
		g.Header = append(g.Header, make([]string, len(header.cells)-len(g.Header))...)
	}
	return g, nil
}

// findHeader returns the first row that names the columns below it, if those above it are surely a title.
func (s sample) findHeader() int {
	for at := range min(len(s.rows), maxTitleRows) {
		if s.heads(at) {
			if at > 0 && s.followsTitle(at) {
				return at
			}
			break
		}
	}
	return 0
}

// heads reports whether a row has a name for every cell of the next row and of most others.
// The first column may go without, as an index does.
func (s sample) heads(at int) bool {
	header, below, covered := s.rows[at].cells, s.rows[at+1:], 0
	for i, row := range below {
		fits := true
		for column := 1; column < len(row.cells) && fits; column++ {
			fits = row.cells[column].text == "" || textAt(header, column) != ""
		}
		if fits {
			covered++
		} else if i == 0 {
			return false
		}
	}
	if len(below) > 0 && filledWidth(header) == 1 && covered < len(below) && len(header) > 1 {
		return false // a title that a spreadsheet padded
	}
	return 2*covered > len(below) || len(below) == 0
}

// followsTitle tells a header under a title from a row of data that is wider than the real header.
func (s sample) followsTitle(at int) bool {
	header, above := s.rows[at], s.rows[at-1]
	if familyOf(header.cells[0].text) != words || s.resemblesData(at) || !header.afterGap && s.recursBelow(at) {
		return false
	}
	if typed, _ := s.typedBelow(at); typed > 0 || header.afterGap || strings.HasPrefix(above.raw, "#") {
		return true
	}
	// Only text lies below. A line as wide as this could be the header, and a narrower one could head values such as "Lee, Bo".
	padded := len(above.cells) >= len(header.cells)
	prose := strings.Contains(above.raw, " ") || len(header.cells) > 2
	return filledWidth(above.cells) == 1 && !padded && prose && at+1 < len(s.rows) && !strings.Contains(header.raw, s.delimiter+" ")
}

// doubtHeader refuses a header that seems to be data, or to have a second one under it.
func (s sample) doubtHeader(at int) error {
	keep := fmt.Sprintf("set `skip: %d` to take line %d as the header", s.rows[at].line-1-s.above, s.rows[at].line)
	if s.resemblesData(at) || s.resemblesWordsBelow(at) {
		return errorAt(s.rows[at].line, "%s looks like data, not column names; add a header, name the columns with `columns`, or %s", quote(s.rows[at].raw), keep)
	}
	if s.leavesMostUnnamed(at) {
		return errorAt(s.rows[at].line, "%s names few of the columns, so it could be a title; set `skip: %d` if the header is the next line, or %s",
			quote(s.rows[at].raw), s.rows[at+1].line-1-s.above, keep)
	}
	for next := at + 1; next < min(len(s.rows)-1, at+10); next++ {
		row := s.rows[next]
		typed, labelled := s.typedBelow(next)
		units := next == at+1 && next+2 < len(s.rows) && (typed > 2 || typed > 1 && (row.cells[0].text == "" || typed == len(row.cells)))
		if labelled > 0 && (units || row.afterGap && labelled == typed && !s.hasTypedColumnAbove(at, next)) {
			return errorAt(row.line, "%s looks like a second header or a row of units; delete it, set `skip: %d` if it is the header, or %s",
				quote(row.raw), row.line-1-s.above, keep)
		}
	}
	return nil
}

// hasTypedColumnAbove reports whether the rows between two others already read as a table with numbers or dates.
func (s sample) hasTypedColumnAbove(header, end int) bool {
	typed, _ := sample{rows: s.rows[:end]}.typedBelow(header)
	return typed > 0 && end-header > 2
}

// typedBelow counts the columns that hold only numbers or dates below a row, and how many of them the row has words for.
// Both are zero if the row has a number or date in one of them.
func (s sample) typedBelow(at int) (typed, labelled int) {
	for column, c := range s.rows[at].cells {
		if s.familyBelow(at, column) == words {
			continue
		}
		if familyOf(c.text) != words {
			return 0, 0
		}
		typed++
		if c.text != "" {
			labelled++
		}
	}
	return typed, labelled
}

// leavesMostUnnamed reports whether a row names no more than half of the columns in use below it. An index needs no name.
func (s sample) leavesMostUnnamed(at int) bool {
	named, unnamed := 0, 0
	for column, c := range s.rows[at].cells {
		if c.text != "" {
			named++
		} else if column > 0 && len(s.valuesBelow(at, column)) > 0 {
			unnamed++
		}
	}
	return unnamed >= named
}

// recursBelow reports whether a cell of a row is also a value of its column, which a name hardly is.
func (s sample) recursBelow(at int) bool {
	for column, c := range s.rows[at].cells {
		if slices.Contains(s.valuesBelow(at, column), c.text) {
			return true
		}
	}
	return false
}

func (s sample) valuesBelow(at, column int) (values []string) {
	for _, row := range s.rows[at+1:] {
		if text := textAt(row.cells, column); text != "" {
			values = append(values, text)
		}
	}
	return values
}

// resemblesData reports whether a row has a number or date above another, or with no row below it.
func (s sample) resemblesData(at int) bool {
	for column, c := range s.rows[at].cells {
		family := familyOf(c.text)
		if family == words || s.namesPeriod(at, column) {
			continue
		}
		if below := s.valuesBelow(at, column); at == len(s.rows)-1 || len(below) > 0 && familyOf(below[0]) == family {
			return true
		}
	}
	return false
}

// resemblesWordsBelow is for a row above nothing but words. It reports whether one of its cells is also a value of its column,
// or has a form that all those have and that no name does. A copy of the whole row is a repeated header, and proves nothing.
func (s sample) resemblesWordsBelow(at int) bool {
	header := s.rows[at]
	rest := sample{rows: slices.DeleteFunc(slices.Clone(s.rows[at+1:]), func(row sampleRow) bool {
		return slices.EqualFunc(row.cells, header.cells, func(a, b cell) bool { return a.text == b.text })
	})}
	if _, labelled := s.typedBelow(at); labelled > 0 || len(rest.rows) == 0 {
		return false
	}
	for column, c := range header.cells {
		below, form := rest.valuesBelow(-1, column), formOf(c.text)
		differs := func(text string) bool { return formOf(text) != form }
		if slices.Contains(below, c.text) || form != "" && len(below) > 0 && !slices.ContainsFunc(below, differs) {
			return true
		}
	}
	return false
}

var (
	addressForm = regexp.MustCompile(`^[^@\s]+(@)[^@\s]+\.\w+$|^https?(://)`)
	codeForm    = regexp.MustCompile(`\d\d`)
	digitRun    = regexp.MustCompile(`\d+`)
)

// formOf returns the same text for all mail addresses, for all links, and for codes that differ only in their digits. It is empty for anything else.
func formOf(text string) string {
	if marks := addressForm.FindStringSubmatch(text); marks != nil {
		return marks[1] + marks[2]
	} else if codeForm.MatchString(text) && familyOf(text) == words {
		return digitRun.ReplaceAllString(text, "0")
	}
	return ""
}

var year = regexp.MustCompile(`^(19|20)\d\d(0[1-9]|1[0-2])?$`)

// namesPeriod reports whether a whole number heads its column: as a year above other numbers, or among three in a run, as months are.
func (s sample) namesPeriod(at, column int) bool {
	cells := s.rows[at].cells
	if year.MatchString(cells[column].text) && column > 0 {
		below := s.valuesBelow(at, column)
		return len(below) == 0 || slices.ContainsFunc(below, func(text string) bool { return !year.MatchString(text) })
	}
	follows := func(column int) bool {
		before, err := strconv.Atoi(textAt(cells, column-1))
		number, otherErr := strconv.Atoi(textAt(cells, column))
		return err == nil && otherErr == nil && number == before+1
	}
	for first := max(column-2, 1); first <= column; first++ {
		if follows(first+1) && follows(first+2) {
			return true
		}
	}
	return false
}

func (s sample) familyBelow(at, column int) family {
	shared := words
	for _, row := range s.rows[at+1:] {
		if text := textAt(row.cells, column); text != "" {
			family := familyOf(text)
			if family == words || shared != words && family != shared {
				return words
			}
			shared = family
		}
	}
	return shared
}

func textAt(cells []cell, column int) string {
	if column < len(cells) {
		return cells[column].text
	}
	return ""
}

// familyOf says what a value looks like by any convention.
func familyOf(text string) family {
	for way := range 2 {
		if _, ok := parseNumber(text, marks[way]); ok {
			return numbers
		}
		if _, ok := parseMoment(text, orders[way]); ok {
			return moments
		}
	}
	return words
}
