package staging

import (
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/native"
	"github.com/quern-dev/quern/compiler/sqlsyntax"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
)

// text is a stretch of a statement's tokens.
type text struct {
	dialect *dialects.Dialect
	sql     string
	tokens  []sqlsyntax.Token
}

func tokenize(d *dialects.Dialect, sql string) text {
	tokens, _ := sqlsyntax.Tokenize(sql, native.GrammarOf(d)) // the server reports a mistake
	return text{d, sql, tokens}
}

func (t text) String() string {
	if t.isEmpty() {
		return ""
	}
	return t.sql[t.tokens[0].Start:t.tokens[len(t.tokens)-1].End]
}

func (t text) isEmpty() bool { return len(t.tokens) == 0 }

func (t text) slice(from, to int) text {
	t.tokens = t.tokens[from:to]
	return t
}

func (t text) from(position int) text { return t.slice(min(position, len(t.tokens)), len(t.tokens)) }

// key returns the keyword or symbol at a position. It is empty for any other token, and past either end.
func (t text) key(position int) string {
	if position < 0 || position >= len(t.tokens) {
		return ""
	}
	return t.tokens[position].Key
}

// take consumes some keywords, if the text starts with them all.
func (t *text) take(keys ...string) bool {
	for i, key := range keys {
		if t.key(i) != key {
			return false
		}
	}
	*t = t.from(len(keys))
	return true
}

// cut divides the text at the first of some keywords that is outside brackets and CASE. The rest starts with that keyword.
func (t text) cut(keys ...string) (before, rest text) {
	depth := 0
	for i, token := range t.tokens {
		if depth == 0 && slices.Contains(keys, token.Key) {
			return t.slice(0, i), t.from(i)
		}
		switch token.Key {
		case "(", "[", "case":
			depth++
		case ")", "]", "end":
			depth--
		}
	}
	return t, t.from(len(t.tokens))
}

// split divides the text at each such keyword.
func (t text) split(key string) (parts []text) {
	for !t.isEmpty() {
		part, rest := t.cut(key)
		parts, t = append(parts, part), rest.from(1)
	}
	return parts
}

// enclosed consumes a pair of parentheses, and returns what they hold.
func (t *text) enclosed() text {
	inside, rest := t.from(1).cut(")")
	*t = rest.from(1)
	return inside
}

func (t text) isName(position int) bool {
	return position < len(t.tokens) && (t.tokens[position].Kind == sqlsyntax.Word || t.tokens[position].Kind == sqlsyntax.QuotedName)
}

// name consumes a name, and returns it as it is stored.
func (t *text) name() string {
	if !t.isName(0) {
		return ""
	}
	name := t.dialect.Fold(t.tokens[0].Value)
	*t = t.from(1)
	return name
}

// names returns those of a list.
func (t text) names() (names []string) {
	for _, part := range t.split(",") {
		names = append(names, part.name())
	}
	return names
}

// readsOnly reports whether the text has qualified columns, and all are those of one alias, which is spelled.
func (t text) readsOnly(alias string) (found bool) {
	for i := range t.tokens {
		if rest := t.from(i); t.isName(i) && t.key(i+1) == "." {
			if t.dialect.Quote(rest.name()) != alias {
				return false
			}
			found = true
		}
	}
	return found
}

// table consumes a table's name. Its Database is empty for the connection's own, and its Schema never.
func (t *text) table() types.TableName {
	server := t.dialect.Server
	path := []string{server.Database, server.Schema, t.name()}
	for t.take(".") {
		path = append(path, t.name())
	}
	switch name := path[len(path)-1]; {
	case len(path) == 3:
		return types.TableName{Schema: server.Schema, Name: name}
	case len(path) == 4 || path[2] == server.Database:
		return types.TableName{Schema: path[len(path)-2], Name: name}
	default:
		return types.TableName{Database: path[2], Schema: path[3], Name: name}
	}
}

// alias consumes a table's alias. It is empty if there is none.
func (t *text) alias() string {
	if !t.take("as") && (!t.isName(0) || followsTable[t.key(0)]) {
		return ""
	}
	return t.name()
}

var (
	// endsFrom holds the keywords after which a comma no longer parts tables.
	endsFrom = dialects.Words("where group having window order limit offset fetch union intersect except when")
	// followsTable holds those that are not a table's alias.
	followsTable = dialects.Words("where group having window order limit offset fetch union intersect except when " +
		"on using join inner left right full cross natural tablesample match_recognize with")
)

// reference is a place where a statement reads a table.
type reference struct {
	table types.TableName
	// start and end are in bytes.
	start, end int
	aliased    bool
	// whole is true for TABLE name, which is a query by itself.
	whole bool
}

// level is what has been seen inside one pair of brackets.
type level struct{ selects, inFrom bool }

// references returns the tables that the text reads as they are now, in order.
func (t text) references() (found []reference) {
	ctes := map[string]bool{}
	levels, expectsTable := []level{{}}, false
	for i, token := range t.tokens {
		at, wasExpected := &levels[len(levels)-1], expectsTable
		expectsTable = false
		rest := t.from(i)
		switch key := token.Key; {
		case key == "(" || key == "[":
			levels, expectsTable = append(levels, level{inFrom: wasExpected}), wasExpected
		case key == ")" || key == "]":
			levels = levels[:max(len(levels)-1, 1)]
		case key == "select", key == "values", key == "with" && t.key(i+1) != "ordinality":
			*at = level{selects: true}
		case key == "from" && at.selects && t.key(i-1) != "distinct", key == "join", key == "using" && t.key(i+1) != "(":
			at.inFrom, expectsTable = true, true
		case key == ",":
			expectsTable = at.inFrom
		case endsFrom[key] && key != "when":
			at.inFrom = false
		case key == "table" && t.isName(i+1) && (i == 0 || t.key(i-1) == "(" || t.key(i-1) == "all" || endsFrom[t.key(i-1)]):
			rest = rest.from(1)
			fallthrough
		case wasExpected && t.isName(i):
			before := rest
			name := rest.table()
			bare := len(before.tokens)-len(rest.tokens) == 1
			if rest.key(0) != "(" && rest.key(0) != "for" && (!bare || !ctes[name.Name]) {
				end := t.tokens[len(t.tokens)-len(rest.tokens)-1].End
				found = append(found, reference{table: name, start: token.Start, end: end, aliased: rest.alias() != "", whole: key == "table"})
			}
		case t.isName(i) && slices.Contains([]string{"with", "recursive", ","}, t.key(i-1)):
			name := rest.name()
			if rest.key(0) == "(" {
				rest.enclosed()
			}
			ctes[name] = ctes[name] || rest.take("as", "(")
		}
	}
	return found
}

// replacing returns the text with a source in place of each table for which sourceOf gives one: a name, or a query in parentheses.
func (t text) replacing(sourceOf func(types.TableName) (string, error)) (string, error) {
	if t.isEmpty() {
		return "", nil
	}
	var sql strings.Builder
	at := t.tokens[0].Start
	for _, read := range t.references() {
		source, err := sourceOf(read.table)
		switch {
		case err != nil:
			return "", err
		case source == "":
			continue
		case read.whole:
			source = "SELECT * FROM " + source
		case !read.aliased:
			source += " AS " + t.dialect.Quote(read.table.Name)
		}
		sql.WriteString(t.sql[at:read.start] + source)
		at = read.end
	}
	return sql.String() + t.sql[at:t.tokens[len(t.tokens)-1].End], nil
}

func isClock(token sqlsyntax.Token) bool { return token.Key == "current_timestamp" }
