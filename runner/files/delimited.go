package files

import (
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
)

// grid says where the table lies in delimited text or a sheet.
type grid struct {
	Delimiter string
	// Skip is the number of lines above the first row of data.
	Skip int
	// Header has a name for each cell that may hold a value. Some may be empty.
	Header []string
	// Given is true when the names are the user's, and the file has no header.
	Given bool
	// Verbatim marks the columns that are declared as text, and so keep their spaces.
	Verbatim []bool
	// Widths lists the numbers of cells that a row may have. More than the header's are trailing delimiters.
	Widths []int
}

// names returns the header with a name made up for each gap.
func (g grid) names() []string {
	names := slices.Clone(g.Header)
	for i, name := range names {
		if name == "" {
			names[i] = "column" + strconv.Itoa(i+1)
			for slices.ContainsFunc(g.Header, func(other string) bool { return strings.EqualFold(other, names[i]) }) {
				names[i] += "_"
			}
		}
	}
	return names
}

// read hands every row of data to visit, passing over empty ones.
func (g grid) read(text io.Reader, visit func(*record) error) error {
	rows := newSplitter(text, g.Delimiter)
	rows.verbatim = g.Verbatim
	if err := rows.skipLines(g.Skip); err != nil {
		return err
	}
	current := record{names: g.names()}
	for {
		if err := rows.next(); err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		if rows.blank {
			continue
		}
		if !slices.Contains(g.Widths, len(rows.cells)) || filledWidth(rows.cells) > len(g.Header) {
			return g.misfit(rows)
		}
		for len(rows.cells) < len(g.Header) { // the last columns have no names
			rows.cells = append(rows.cells, cell{})
		}
		current.line, current.cells = rows.line, rows.cells[:len(g.Header)]
		if err := g.refuseHeader(&current); err != nil {
			return err
		}
		if err := visit(&current); err != nil {
			return err
		}
	}
}

func (g grid) misfit(row *splitter) error {
	names := "the header"
	if g.Given {
		names = "`columns`"
	}
	return errorAt(row.line, "the row %s has %s, but %s names %d; quote any cell that holds %q, "+
		"or set the `delimiter` option, or `skip` for lines above the table", quote(row.raw), cellCount(len(row.cells)), names, len(g.Header), g.Delimiter)
}

func cellCount(n int) string {
	if n == 1 {
		return "1 cell"
	}
	return strconv.Itoa(n) + " cells"
}

func (g grid) refuseHeader(r *record) error {
	switch repeats := g.repeatsHeader(r.cells); {
	case repeats && g.Given:
		return errorAt(r.line, "the line is a header, and `columns` is for a file without one; remove the option, or pass over the line with `skip`")
	case repeats:
		return errorAt(r.line, "the header is repeated here, as when files are pasted together; delete the line, or read the parts with a glob")
	}
	return nil
}

func (g grid) repeatsHeader(cells []cell) bool {
	for i, c := range cells {
		if text := strings.TrimSpace(strings.TrimPrefix(c.text, "\ufeff")); text != g.Header[i] && (!g.Given || !strings.EqualFold(text, g.Header[i])) {
			return false
		}
	}
	return len(cells) > 1
}

// filledWidth counts cells up to the last that holds text.
func filledWidth(cells []cell) int {
	width := len(cells)
	for width > 0 && cells[width-1].text == "" {
		width--
	}
	return width
}

var totalLabels = []string{"total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal", "totalt", "somme"}

// totalLabel returns the position of a row's first text if that says "Total", or else -1.
func totalLabel(cells []cell) int {
	first := slices.IndexFunc(cells, func(c cell) bool { return c.text != "" })
	if first < 0 || !slices.Contains(totalLabels, strings.ToLower(strings.TrimSuffix(strings.TrimSpace(cells[first].text), ":"))) {
		return -1
	}
	return first
}

// endsInSum reports whether a number in the last row is the sum of two or more above it.
func (g grid) endsInSum(read recordReader) (bool, error) {
	type tally struct {
		sum, last float64
		terms     int
	}
	tallies := make([]tally, 2*len(g.Header))
	err := read(func(r *record) error {
		for i := range tallies {
			tallies[i].last = 0
			if value, ok := parseNumber(r.cells[i/2].text, marks[i%2]); ok {
				tallies[i].last, _ = strconv.ParseFloat(value.text(len(value.fraction)), 64)
				tallies[i].sum += tallies[i].last
				tallies[i].terms++
			}
		}
		return nil
	})
	return slices.ContainsFunc(tallies, func(t tally) bool {
		return t.terms > 2 && t.last != 0 && math.Abs(t.sum-2*t.last) <= 1e-6*math.Abs(t.last)
	}), err
}
