// Package files reads CSV, TSV, JSON, JSON Lines, Parquet, Excel and BSON files as typed rows.
//
//	Match       pattern  -> files, each with a hash of its content
//	Inspect     files    -> Table: each file's layout, and column types that hold every value
//	Table.Rows  one file -> rows of canonical text
//
// Nothing is guessed: where a file can be read in two ways, the error names the option that settles it.
// A column whose values share no type is text, which loses nothing.
package files

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/files/xlsx"
)

// Options are what users may say about their files. What is left out is found from the content.
type Options struct {
	// Types fixes the types of columns, whose names match ignoring case.
	Types map[string]types.Type
	// AtLeast holds, by lower-case name, types that columns are widened to, as if other files had needed them.
	AtLeast map[string]types.Type
	// Delimiter separates cells; "tab" and `\t` spell a tab.
	Delimiter string
	// Encoding is a WHATWG name such as windows-1252. The default is UTF-8, and a byte order mark overrides either.
	Encoding string
	// Decimal is "." or ",".
	Decimal string
	// DateFormat is written like DD/MM/YYYY or like %d/%m/%Y.
	DateFormat string
	// Skip is the number of lines above the header.
	Skip *int
	// Columns names the cells of a file that has no header. Skip then counts the lines above the first row.
	Columns []string
	// Sheet and Range choose the cells of a workbook.
	Sheet, Range string
}

// Validate reports an option that no file could be read with.
func (o Options) Validate() error {
	if _, err := decoderFor(o.Encoding); err != nil {
		return err
	}
	if _, err := parseDateFormat(o.DateFormat); err != nil {
		return err
	}
	if _, err := xlsx.ParseRange(o.Range); err != nil {
		return err
	}
	switch {
	case o.Decimal != "" && o.Decimal != "." && o.Decimal != ",":
		return fmt.Errorf(`decimal must be "." or ",", not %q`, o.Decimal)
	case o.Skip != nil && *o.Skip < 0:
		return errors.New("skip cannot be negative")
	case strings.ContainsAny(o.Delimiter, "\"\r\n"):
		return errors.New("delimiter cannot hold a quote or a line break")
	}
	return errors.Join(refuseRepeats("types", slices.Collect(maps.Keys(o.Types))), refuseRepeats("columns", o.Columns))
}

func refuseRepeats(option string, names []string) error {
	seen := map[string]bool{}
	for _, name := range names {
		if seen[nameKey(name)] {
			return fmt.Errorf("%s names %q twice", option, nameKey(name))
		}
		seen[nameKey(name)] = true
	}
	return nil
}

// maxRecordBytes bounds one row, so that an unclosed quote cannot pull a whole file into memory.
const maxRecordBytes = 64 << 20

// maxColumns is far above any engine's limit; it stops objects with ever new keys from exhausting memory.
const maxColumns = 20_000

// cellKind is what a file's own syntax says of a cell.
type cellKind uint8

const (
	absent  cellKind = iota // NULL
	untyped                 // CSV, where only the spelling tells the type
	jsonString
	jsonNumber
	jsonBoolean
	jsonNested
	typedText    // a workbook's text, which is not taken for a date either
	exactDecimal // BSON tells these two from each other, and from whole numbers
	binaryFloat
	canonical // typed by the file, and already canonical text
)

type cell struct {
	text string
	kind cellKind
}

// isNumber reports whether the file itself says that the cell is a number, which then has a decimal point.
func (k cellKind) isNumber() bool { return k == jsonNumber || k == exactDecimal || k == binaryFloat }

// isJSONString reports whether JSON would write the cell in quotes.
func (c cell) isJSONString() bool {
	return c.kind == jsonString || c.kind == binaryFloat && isNonFinite(c.text)
}

// record is one row of a file, with a name for each cell. In JSON, later records may have more names.
// It is valid until the next is read.
type record struct {
	line  int
	names []string
	cells []cell
}

// recordReader hands every record of a file to visit.
type recordReader func(visit func(*record) error) error

// lineError is a fault at a line of a file.
type lineError struct {
	line    int
	message string
}

func (e *lineError) Error() string { return fmt.Sprintf("line %d: %s", e.line, e.message) }

func errorAt(line int, format string, args ...any) error {
	return &lineError{line, fmt.Sprintf(format, args...)}
}

func inFile(file File, err error) error {
	if at, ok := errors.AsType[*lineError](err); ok {
		return fmt.Errorf("%s:%d: %s", file.Path, at.line, at.message)
	}
	return fmt.Errorf("%s: %w", file.Path, err)
}

// quote shows a value in a message, cut to a readable length.
func quote(text string) string {
	const most = 60
	if utf8.RuneCountInString(text) > most {
		return fmt.Sprintf("%.*q…", most, text)
	}
	return strconv.Quote(text)
}

// cleanName drops the differences between names that nobody can see.
func cleanName(name string) string {
	name = strings.ReplaceAll(strings.Trim(name, "\ufeff\u200b"), "\u00a0", " ")
	return norm.NFC.String(strings.TrimSpace(name))
}

// nameKey is equal for names of the same column.
func nameKey(name string) string { return strings.ToLower(cleanName(name)) }
