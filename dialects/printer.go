package dialects

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/quern-dev/quern/dialects/tree"
)

// While text is being laid out, a line break that is data is held as NUL, so that indenting leaves it alone.
const heldBreak = "\x00"

// lineWidth is the length past which a list or a CASE takes several lines.
const lineWidth = 80

// Spellings that repeat an argument multiply the text. maxExpression bounds one expression's, and maxWork what Size
// writes on its way, counting nodeWork more bytes for each node.
const maxExpression, maxWork, nodeWork = 4 << 20, 32 << 20, 100

// printer prints one statement.
type printer struct {
	*Dialect
	usage    *Usage
	cteNames map[*tree.CTE]string
	// scope holds the sources of the queries being printed, the outermost first.
	scope     []scoped
	qualified bool
	// inView is true for a query that others will run, such as a view's.
	inView bool
	// namesSchemas is true for a view outside the connection's own schema, where some engines look for a bare name first.
	namesSchemas bool
	// lastKeys holds the sort keys that the windows of the query being printed end with.
	lastKeys map[*tree.Window]tree.Order
	hinted   bool
	// unhashed is true once the user's own SQL has shown the UnhashedOperator.
	unhashed bool
	// measuring is true for Size, which keeps count of its work.
	measuring bool
	work      int
	err       error
}

type scoped struct {
	source *tree.Source
	alias  string
}

func (p *printer) fail(format string, args ...any) string {
	if p.err == nil {
		p.err = fmt.Errorf(format, args...)
	}
	return ""
}

func (p *printer) finish(text string) (string, error) {
	return strings.ReplaceAll(text, heldBreak, "\n"), p.err
}

// hold protects text that is data.
func (p *printer) hold(text string) string {
	if strings.Contains(text, heldBreak) {
		p.err = errors.New("SQL cannot hold the character NUL")
	}
	return strings.ReplaceAll(text, "\n", heldBreak)
}

// stored spells the name of something that exists, and made the name of something that the statement defines.
func (p *printer) stored(name string) string { return p.hold(p.Quote(name)) }
func (p *printer) made(name string) string   { return p.stored(p.Fold(name)) }

// table spells a table that the statement reads or writes.
func (p *printer) table(table tree.Table) string {
	if p.namesSchemas && table.Name.Schema != "" {
		return p.hold(p.fullName(table.Name))
	}
	return p.hold(p.TableName(table))
}

func indent(text string) string { return strings.ReplaceAll(text, "\n", "\n  ") }

// block puts text on indented lines of its own, in parentheses.
func block(text string) string { return "(" + indent("\n"+text) + "\n)" }

func fits(text string) bool { return len(text) <= lineWidth && !strings.Contains(text, "\n") }

// commas lists entries after a keyword: on its line if they are few and short, else one to a line.
func commas(entries []string) string {
	if line := strings.Join(entries, ", "); fits(line) {
		return " " + line
	}
	return indent("\n" + strings.Join(entries, ",\n"))
}

// parenthesized lists entries in parentheses, filling lines.
func parenthesized(entries []string) string {
	if line := strings.Join(entries, ", "); fits(line) {
		return "(" + line + ")"
	}
	lines := []string{entries[0]}
	for _, entry := range entries[1:] {
		if last := &lines[len(lines)-1]; fits(*last + ", " + entry) {
			*last += ", " + entry
		} else {
			lines = append(lines, entry)
		}
	}
	return block(strings.Join(lines, ",\n"))
}

// unique returns wish, or wish with the first number that makes it free.
func unique(wish string, taken func(string) bool) string {
	name := Shorten(wish)
	for n := 2; taken(name); n++ {
		name = Shorten(wish + "_" + strconv.Itoa(n))
	}
	return name
}

// enter brings a source into scope, and returns its alias.
func (p *printer) enter(source *tree.Source, wish string) string {
	alias := unique(wish, func(name string) bool {
		return slices.ContainsFunc(p.scope, func(s scoped) bool { return strings.EqualFold(s.alias, name) })
	})
	p.scope = append(p.scope, scoped{source.Identity(), alias})
	return alias
}

// aliasOf spells the alias of a source in scope. One that is not, as when only a size is wanted, has its wish.
func (p *printer) aliasOf(source *tree.Source) string {
	for _, s := range slices.Backward(p.scope) {
		if s.source == source.Identity() {
			return p.made(s.alias)
		}
	}
	return p.made(source.Alias)
}

// fillNamed fills a template's named holes in one pass, so that no text put in is read as a hole.
func fillNamed(template string, holesAndTexts ...string) string {
	var text strings.Builder
	text.Grow(len(template))
	for at := strings.IndexByte(template, '{'); at >= 0; at = strings.IndexByte(template, '{') {
		hole, filled := "{", "{"
		for i := 0; i < len(holesAndTexts); i += 2 {
			if strings.HasPrefix(template[at:], holesAndTexts[i]) {
				hole, filled = holesAndTexts[i], holesAndTexts[i+1]
			}
		}
		text.WriteString(template[:at])
		text.WriteString(filled)
		template = template[at+len(hole):]
	}
	text.WriteString(template)
	return text.String()
}
