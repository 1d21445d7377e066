package native

import (
	"cmp"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/sqlsyntax"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
)

// StoredView is what the text of a view shows without knowing its tables. It suits any query, also one that cannot be followed.
type StoredView struct {
	tokens  []sqlsyntax.Token
	sources []*sqlsyntax.Source
	// schemas are those in which a table without one may be.
	schemas []string
}

// ReadStored reads a view's query, or its whole CREATE VIEW. A text that cannot be parsed reads nothing.
func ReadStored(d *dialects.Dialect, name types.TableName, text string) StoredView {
	tokens, _ := sqlsyntax.Tokenize(text, GrammarOf(d))
	if as := slices.IndexFunc(tokens, func(t sqlsyntax.Token) bool { return t.Key == "as" }); as > 0 && tokens[0].Key == "create" {
		text = text[tokens[as].End:]
	}
	statement, mistake := sqlsyntax.Parse(text, GrammarOf(d))
	if mistake != nil {
		return StoredView{}
	}
	return StoredView{statement.Tokens, statement.Tables, []string{cmp.Or(name.Schema, d.Server.Schema), d.Server.Schema}}
}

// Tables returns every table that a name in it can mean.
func (v StoredView) Tables() (tables []types.TableName) {
	for _, source := range v.sources {
		tables = append(tables, v.meanings(source)...)
	}
	return tables
}

func (v StoredView) meanings(source *sqlsyntax.Source) (tables []types.TableName) {
	path := sqlsyntax.Texts(source.Path)
	name := types.TableName{Name: path[len(path)-1]}
	schemas := slices.Compact(slices.Clone(v.schemas))
	if len(path) > 1 {
		schemas = path[len(path)-2 : len(path)-1]
	}
	if len(path) > 2 {
		name.Database = path[len(path)-3]
	}
	for _, name.Schema = range schemas {
		tables = append(tables, name)
	}
	return tables
}

// Reads reports whether it may read a table's column or, with an empty name, the table at all.
func (v StoredView) Reads(table types.TableName, column string) bool {
	var own, others []string
	for _, source := range v.sources {
		alias := strings.ToLower(cmp.Or(source.Alias, source.Path[len(source.Path)-1]).Text)
		if slices.ContainsFunc(v.meanings(source), func(name types.TableName) bool {
			return strings.EqualFold(name.Schema, table.Schema) && strings.EqualFold(name.Name, table.Name)
		}) {
			own = append(own, alias)
		} else {
			others = append(others, alias)
		}
	}
	if own == nil || column == "" {
		return own != nil
	}
	for i := 1; i < len(v.tokens); i++ {
		token, before := v.tokens[i], v.tokens[i-1].Key
		named := (token.Kind == sqlsyntax.Word || token.Kind == sqlsyntax.QuotedName) && strings.EqualFold(token.Value, column) && before != "as"
		star := token.Key == "*" && slices.Contains([]string{"select", "distinct", "all", ",", "."}, before)
		qualifier := ""
		if before == "." && i > 1 {
			qualifier = strings.ToLower(v.tokens[i-2].Value)
		}
		if (named || star) && (slices.Contains(own, qualifier) || !slices.Contains(others, qualifier)) {
			return true
		}
	}
	return false
}
