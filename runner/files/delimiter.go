package files

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// The layout is proposed from the start of a file. Reading the rest then proves it, as every row must fit.
const (
	sampleBytes = 1 << 20
	sampleRows  = 500
	// noDelimiter reads each line as one cell.
	noDelimiter = "\x00\x00\x00"
)

var separatorLine = regexp.MustCompile(`(?i)^"?sep=(.)"?[,;\t ]*[\r\n]`)

// sampleRow is a row that is not empty.
type sampleRow struct {
	line, nextLine int
	raw            string
	cells          []cell
	afterGap       bool
}

// sample is the start of a file, split by one delimiter.
type sample struct {
	delimiter string
	rows      []sampleRow
	err       error // what ended the rows early
	// above is the number of lines that `skip` does not count, since they are outside the range of a sheet.
	above int
}

// findGrid finds the delimiter and the header.
func findGrid(text io.Reader, name string, options Options) (grid, error) {
	skip := 0
	if options.Skip != nil {
		skip = *options.Skip
	}
	start, cut, err := readStart(text, skip)
	if err != nil {
		return grid{}, err
	}
	// Under a wrong encoding the right delimiter gives no rows, and another would get the blame.
	if valid := validPrefix(start); valid != start {
		return grid{}, notUTF8(skip + 1 + countLineEnds(valid))
	}
	delimiter, usual := options.Delimiter, ","
	if delimiter == `\t` || strings.EqualFold(delimiter, "tab") {
		delimiter = "\t"
	}
	if extension(name) == ".tsv" || extension(name) == ".tab" {
		usual = "\t"
	}
	if line := separatorLine.FindStringSubmatch(start); line != nil && skip == 0 && line[1] != `"` && line[1] != "\r" {
		if delimiter == "" {
			delimiter = line[1]
		}
		start = start[len(line[0])-1:]
	}
	split := func(delimiter string) sample { return takeSample(start, cut, delimiter, skip) }
	if delimiter != "" {
		return split(delimiter).grid(options)
	}
	if len(options.Columns) == 1 {
		return split(noDelimiter).grid(options)
	}
	best, err := likeliest(split, usual)
	if err != nil {
		return grid{}, err
	}
	if options.Columns == nil && len(best.rows) > 0 && len(best.rows[0].cells) == 1 && (best.heads(0) || best.holdsOnlyNumbers()) {
		// One column: a stray semicolon is text, and the comma in a number is its own.
		best = split(usual)
		if best.holdsOnlyNumbers() {
			best = split(noDelimiter)
		}
	}
	return best.grid(options)
}

// readStart returns the text after the skipped lines, enough of it to hold a few rows, and whether more follows.
func readStart(text io.Reader, skip int) (start string, cut bool, err error) {
	lines := newSplitter(text, ",")
	err = lines.skipLines(skip)
	for err == nil && !lines.ended && (len(lines.text) < sampleBytes || countLineEnds(lines.text) < 2) {
		err = lines.fill()
	}
	if first, _, _ := strings.Cut(lines.text, "\n"); strings.Contains(first, "\x00") {
		return "", false, errorAt(skip+1, "the line holds NUL bytes, so this is not UTF-8 text; save a workbook as CSV, or %s", encodingAdvice)
	}
	if !lines.ended {
		return lines.text[:strings.LastIndexAny(lines.text, "\r\n")+1], true, err
	}
	return lines.text, false, err
}

// validPrefix returns the text up to its first byte that is not UTF-8.
func validPrefix(text string) string {
	for at, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[at:], string(utf8.RuneError)) {
			return text[:at]
		}
	}
	return text
}

func takeSample(start string, cut bool, delimiter string, skip int) sample {
	rows := newSplitter(nil, delimiter)
	rows.text, rows.ended, rows.nextLine = start, !cut, skip+1
	s, afterGap := sample{delimiter: delimiter}, false
	for len(s.rows) < sampleRows && rows.text != "" {
		if err := rows.split(); err != nil {
			if err != errShort {
				s.err = err
			}
			break
		}
		empty := filledWidth(rows.cells) == 0
		if !empty {
			s.rows = append(s.rows, sampleRow{rows.line, rows.nextLine, rows.raw, slices.Clone(rows.cells), afterGap})
		}
		afterGap = empty
	}
	return s
}

// likeliest returns the sample whose delimiter gives the most rows of one width.
func likeliest(split func(string) sample, usual string) (sample, error) {
	best, bestScore, rival := split(usual), 0, ""
	for _, delimiter := range []string{"\t", ";", ",", "|"} {
		candidate := split(delimiter)
		switch score := candidate.regularity(); {
		case score > bestScore:
			best, bestScore, rival = candidate, score, ""
		case score == bestScore && score > 0 && best.delimiter != "\t":
			rival = delimiter
		}
	}
	if rival != "" {
		return best, errorAt(best.rows[0].line, "either %q or %q could separate the cells of %s; set the `delimiter` option",
			best.delimiter, rival, quote(best.rows[0].raw))
	}
	return best, nil
}

// commonWidth returns the most frequent number of cells above one, or 1.
func commonWidth(rows []sampleRow) int {
	counts, common := map[int]int{}, 1
	for _, row := range rows {
		if width := len(row.cells); width > 1 {
			counts[width]++
			if counts[width] > counts[common] {
				common = width
			}
		}
	}
	return common
}

// regularity scores the rows of the common width against the others that follow the first of them.
// A first row that is split at all counts, so that a ragged file is reported under its own delimiter.
func (s sample) regularity() int {
	width, agreeing, others := commonWidth(s.rows), 0, 0
	if width == 1 {
		return 0
	}
	for _, row := range s.rows {
		if len(row.cells) == width {
			agreeing++
		} else if agreeing > 0 && len(row.cells) == 1 {
			others++
		}
	}
	if len(s.rows[0].cells) > 1 {
		return max(2*(agreeing-others)+1, 1)
	}
	return 2 * (agreeing - others)
}

func (s sample) holdsOnlyNumbers() bool {
	return len(s.rows) > 1 && len(s.rows[0].cells) == 1 && !slices.ContainsFunc(s.rows[1:], func(row sampleRow) bool {
		return familyOf(row.raw) != numbers
	})
}
