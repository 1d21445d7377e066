package bind

import (
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/native"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/sqlsyntax"
	"github.com/quern-dev/quern/dialects/tree"
)

func (b *binder) filterNatively(where spec.Text) {
	condition, read := b.sources.Tables.Native(where, nil)
	trial := b.frame.Relation.Fork()
	trial.Filter(condition)
	b.typeOf(trial.Output(tree.Item{Name: "one", Expr: tree.Int(1)}), where.Pos)
	b.frame.Filter(condition)

	// Any operator or function may test for equality, so each column of a test counts as equal to all else that the test reads.
	tables := rel.Column{ID: b.frame.Declare("subqueries", tree.TextType)}
	b.sources.Tables.Trace(b.frame, &tables, read)
	tokens, _ := sqlsyntax.Tokenize(where.Value, native.GrammarOf(b.unit.Dialect)) // Native has reported any mistake
	for _, test := range sqlsyntax.Tests(tokens) {
		named := namedIn(test, b.frame.Columns)
		if slices.ContainsFunc(test, func(token sqlsyntax.Token) bool { return token.Key == "select" || token.Key == "table" }) {
			named = append(named, tables.ID)
		}
		if named = rel.SetOf(named...).IDs(); len(named) > 1 {
			b.frame.Add(rel.Assume{Equated: named})
		}
	}
}

// namedIn returns the columns that some tokens may name: by their own name, or as part of their source's whole row.
func namedIn(tokens []sqlsyntax.Token, columns []rel.Column) (named []tree.FieldID) {
	is := func(at int, text string) bool {
		return 0 <= at && at < len(tokens) && tokens[at].Kind != sqlsyntax.String && strings.EqualFold(tokens[at].Value, text)
	}
	for _, column := range columns {
		for at := range tokens {
			ofAnother := is(at-1, ".") && slices.ContainsFunc(columns, func(other rel.Column) bool {
				return other.Qualifier != column.Qualifier && is(at-2, other.Qualifier)
			})
			wholeRow := is(at, column.Qualifier) && (!is(at+1, ".") || is(at+2, "*"))
			if is(at, column.Name) && !ofAnother || wholeRow || is(at, "columns") && is(at+1, "(") {
				named = append(named, column.ID)
			}
		}
	}
	return named
}
