package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/quern-dev/quern/runner/files/xlsx"
)

// sheet is a range of an open workbook. Its rows count as lines, by their numbers in the sheet.
type sheet struct {
	*xlsx.Sheet
	within xlsx.Range
	// text is the kind of its text cells.
	text cellKind
}

// withSheet hands a workbook's sheet to use and, unless that returns errStopped, proves that the content was the expected one.
func withSheet(ctx context.Context, dir string, file File, options Options, use func(sheet) error) error {
	return withSeekable(ctx, dir, file, func(name string) error {
		content, err := os.Open(name)
		if err != nil {
			return withoutPath(err)
		}
		defer func() { _ = content.Close() }()
		info, err := content.Stat()
		if err != nil {
			return withoutPath(err)
		}
		s := sheet{text: typedText}
		if options.DateFormat != "" { // it can only be meant for dates that are written as text
			s.text = jsonString
		}
		s.within, _ = xlsx.ParseRange(options.Range) // it has been validated
		s.Sheet, err = xlsx.Open(ctx, content, info.Size(), options.Sheet)
		if err != nil {
			return err
		}
		defer s.Close()
		return use(s)
	})
}

// rows hands visit each row below a line that is not empty. Spaces around text are dropped as in CSV, except in verbatim columns.
func (s sheet) rows(ctx context.Context, below int, verbatim []bool, visit func(line int, cells []cell) error) error {
	kinds := [...]cellKind{xlsx.Empty: absent, xlsx.Text: s.text, xlsx.Number: jsonNumber, xlsx.Boolean: jsonBoolean, xlsx.Moment: canonical}
	within := s.within
	within.Top = max(within.Top, below+1)
	var cells []cell
	return s.Rows(ctx, within, func(line int, values []xlsx.Cell) error {
		cells = cells[:0]
		blank := true
		for i, value := range values {
			bare := strings.TrimSpace(value.Text)
			switch {
			case i < len(verbatim) && verbatim[i]:
				cells = append(cells, cell{value.Text, kinds[value.Kind]})
			case bare == "":
				cells = append(cells, cell{})
			default:
				cells = append(cells, cell{bare, kinds[value.Kind]})
			}
			blank = blank && bare == ""
		}
		if blank {
			return nil
		}
		return visit(line, cells[:filledWidth(cells)])
	})
}

// findGrid finds the header as it would be found in the sheet saved as CSV.
func (s sheet) findGrid(ctx context.Context, options Options) (grid, error) {
	start, err := s.sample(ctx, options)
	if err != nil {
		return grid{}, err
	}
	if len(start.rows) == 0 {
		return grid{}, errors.New("the sheet has no header: it is empty, or `range` or `skip` leaves out all of it; name another with `sheet`")
	}
	if options.Columns != nil {
		return start.givenGrid(options), nil
	}
	if options.Sheet == "" && options.Range == "" && len(s.Visible) > 1 && start.isCover() {
		return grid{}, fmt.Errorf("the first sheet has only a few lines of text, as a cover does; name one of %s with `sheet`", strings.Join(s.Visible, ", "))
	}
	g, err := start.grid(options)
	if err == nil && !start.hasNameAbove(g) {
		return g, nil
	}
	merges, mergesErr := s.Merges(ctx, start.rows[min(len(start.rows)-1, maxTitleRows)].line)
	if mergesErr != nil || merges == nil {
		return g, cmp.Or(mergesErr, err)
	}
	start.fillDown(merges, s.within.Left)
	return start.grid(options)
}

// isCover reports whether there are just a few rows of one text each, and the first is a phrase.
func (s sample) isCover() bool {
	const mostLines = 10
	return len(s.rows) <= mostLines && len(strings.Fields(s.rows[0].raw)) > 2 && !slices.ContainsFunc(s.rows, func(row sampleRow) bool {
		filled := slices.DeleteFunc(slices.Clone(row.cells), func(c cell) bool { return c.text == "" })
		return len(filled) > 1 || len(filled) == 1 && familyOf(filled[0].text) != words
	})
}

// sample takes the first rows, padded to one width.
func (s sheet) sample(ctx context.Context, options Options) (sample, error) {
	start, above, width := sample{delimiter: ",", above: s.within.Top - 1}, s.within.Top-1, 0
	if options.Skip != nil {
		above += *options.Skip
	}
	err := s.rows(ctx, above, nil, func(line int, cells []cell) error {
		texts := make([]string, len(cells))
		for i, c := range cells {
			texts[i] = c.text
		}
		start.rows = append(start.rows, sampleRow{line, line + 1, strings.Join(texts, ","), slices.Clone(cells), line > above+1})
		above, width = line, max(width, len(cells))
		if len(start.rows) == sampleRows {
			return errStopped
		}
		return nil
	})
	for i, row := range start.rows {
		start.rows[i].cells = append(row.cells, make([]cell, width-len(row.cells))...)
	}
	if errors.Is(err, errStopped) {
		return start, nil
	}
	return start, err
}

// givenGrid names the cells from the range's first column or, without a range, from the first column in use.
func (s sample) givenGrid(options Options) grid {
	g, _ := s.grid(options) // given names cannot fail
	if options.Range != "" {
		return g
	}
	unused := len(s.rows[0].cells)
	for _, row := range s.rows {
		unused = min(unused, slices.IndexFunc(row.cells, func(c cell) bool { return c.kind != absent }))
	}
	g.Header = append(make([]string, min(unused, max(len(s.rows[0].cells)-len(g.Header), 0))), g.Header...)
	return g
}

// hasNameAbove reports whether a column without a name has a text higher up, which may be merged down into the header.
func (s sample) hasNameAbove(g grid) bool {
	return slices.ContainsFunc(s.rows, func(row sampleRow) bool {
		for column, name := range g.Header {
			if row.line < g.Skip && name == "" && row.cells[column].kind != absent {
				return true
			}
		}
		return false
	})
}

// fillDown repeats the value of a cell that is merged down, as a name is in a header of two rows. Left is the sample's first column.
func (s sample) fillDown(merges []xlsx.Range, left int) {
	for _, merged := range merges {
		column := merged.Left - left
		top := slices.IndexFunc(s.rows, func(row sampleRow) bool { return row.line == merged.Top })
		if top < 0 || column < 0 || column >= len(s.rows[top].cells) {
			continue
		}
		for below := top + 1; below < len(s.rows) && s.rows[below].line <= merged.Bottom; below++ {
			s.rows[below].cells[column] = s.rows[top].cells[column]
		}
	}
}

// read hands every row of data to visit. A value to the right of the header is in a column without a name.
func (s sheet) read(ctx context.Context, g grid, visit func(*record) error) error {
	current := record{names: g.names()}
	return s.rows(ctx, g.Skip, g.Verbatim, func(line int, cells []cell) error {
		if extra := len(cells) - len(g.Header); extra > 0 {
			if g.Given {
				return errorAt(line, "the row has a value, %s, in a column that `columns` does not name; name it, or leave it out with `range`", quote(cells[len(cells)-1].text))
			}
			g.Header = append(slices.Clip(g.Header), make([]string, extra)...)
			current.names = g.names()
		}
		current.line, current.cells = line, append(current.cells[:0], cells...)
		for len(current.cells) < len(g.Header) {
			current.cells = append(current.cells, cell{})
		}
		if err := g.refuseHeader(&current); err != nil {
			return err
		}
		return visit(&current)
	})
}

func (s surveyor) surveySheet(ctx context.Context, found *survey) error {
	return withSheet(ctx, s.dir, found.file, s.options, func(cells sheet) (err error) {
		found.layout.Grid, err = cells.findGrid(ctx, s.options)
		if err != nil {
			return err
		}
		return s.surveyGrid(found, func(visit func(*record) error) error { return cells.read(ctx, found.layout.Grid, visit) })
	})
}
