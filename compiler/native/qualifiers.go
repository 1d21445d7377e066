package native

import (
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/sqlsyntax"
	"github.com/quern-dev/quern/dialects"
)

// A table may be sent under another name than was written: in its real schema, or as a CTE that stands in for it.
// So a table that qualifies columns is known by an alias, and shop.orders.id is sent as orders.id.

// qualifier is tokens before a column or a star, and the alias that is sent in their place.
type qualifier struct {
	end   int
	alias string
}

// nameQualifiedTables gives an alias to each table that qualifies columns and has none of its own.
func (t *text) nameQualifiedTables() {
	written := t.writtenQualifiers()
	if len(written) == 0 {
		return
	}
	exposed := exposedNames(t.Sources)
	for _, use := range t.tables {
		source := use.source
		if source.Alias.Text != "" || source.NoAlias || use.Name == nil && use.Actual == nil {
			continue
		}
		last := source.Path[len(source.Path)-1]
		if len(source.Path) == 1 { // whose qualifiers may still name a schema
			for _, schema := range use.Schemas {
				full := []sqlsyntax.Name{{Text: schema}, last}
				if written[keyOf(full)] != nil && exposed[strings.ToLower(schema)] == nil {
					use.path = full
				}
			}
		}
		var long []sqlsyntax.Range
		for first := range len(use.path) - 1 {
			long = append(long, written[keyOf(use.path[first:])]...)
		}
		if long == nil && written[strings.ToLower(last.Text)] == nil {
			continue
		}
		use.alias = t.ownName(source)
		if long != nil && len(exposed[strings.ToLower(last.Text)]) > 1 { // only the schema tells it from its namesake
			if t.Unknown != nil { // the resolver would not find every qualifier
				use.alias = ""
				continue
			}
			d, name := t.env.Dialect, "quern_"+strings.ToLower(use.path[len(use.path)-2].Text+"_"+last.Text)
			use.alias, use.renamed = d.Quote(d.Fold(dialects.Shorten(name))), true
		}
		for _, tokens := range long {
			t.qualifiers[tokens.First] = qualifier{tokens.End, use.alias}
		}
	}
}

// ownName spells the last part of a table's name to stand alone. After a dot, even a keyword needs no quotes.
func (t *text) ownName(source *sqlsyntax.Source) string {
	d, last := t.env.Dialect, source.Path[len(source.Path)-1]
	name := last.Text
	if d.Unquoted != dialects.KeepsCase {
		name = exactly(d, last)
	}
	if quoted := d.Quote(name); !last.Quoted && len(source.Path) > 1 && quoted != name {
		return quoted
	}
	return t.Written(sqlsyntax.Range{First: source.End - 1, End: source.End})
}

// noteQualifier has the first parts of a name follow the table of the column that they qualify, if that was renamed.
func (t *text) noteQualifier(first, parts int, c *column) {
	if parts == 1 && c.use != nil && c.use.renamed {
		t.qualifiers[first] = qualifier{first + 1, c.use.alias}
	}
}

// writtenQualifiers finds each start of a dotted name that a further dot follows, apart from the names of tables.
// It goes by tokens, so as to cover the clauses that the parser does not understand.
func (t *text) writtenQualifiers() map[string][]sqlsyntax.Range {
	const mostParts = 3
	written := map[string][]sqlsyntax.Range{}
	for i := 0; i < len(t.Tokens); i++ {
		if use := t.tables[i]; use != nil {
			i = use.source.End - 1
			continue
		}
		var path []sqlsyntax.Name
		for first := i; slices.Contains([]sqlsyntax.TokenKind{sqlsyntax.Word, sqlsyntax.QuotedName}, t.Tokens[i].Kind) && t.Tokens[i+1].Key == "."; i += 2 {
			path = append(path, sqlsyntax.Name{Text: t.Tokens[i].Value})
			if len(path) <= mostParts {
				written[keyOf(path)] = append(written[keyOf(path)], sqlsyntax.Range{First: first, End: i + 1})
			}
		}
	}
	return written
}

// exposedNames has, under each name that some sources qualify their columns by, what those sources are called in full.
func exposedNames(sources []*sqlsyntax.Source) map[string]map[string]bool {
	exposed := map[string]map[string]bool{}
	for _, source := range sources {
		name, full := strings.ToLower(source.Alias.Text), ""
		if name == "" && source.Path != nil {
			name, full = strings.ToLower(source.Path[len(source.Path)-1].Text), keyOf(source.Path)
		}
		if exposed[name] == nil {
			exposed[name] = map[string]bool{}
		}
		exposed[name][full] = true
	}
	return exposed
}

func keyOf(path []sqlsyntax.Name) string {
	return strings.ToLower(strings.Join(sqlsyntax.Texts(path), "\x00"))
}
