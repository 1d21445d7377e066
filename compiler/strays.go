package compiler

import (
	"regexp"
	"slices"

	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
)

// One stray value, such as n/a among numbers, makes a file's column text. A target never turns back from text,
// so that takes a type that the user has spelled out.

// code matches what shows that a column's whole numbers were codes all along, such as 00501 or K1A 0B1. That is no stray.
var code = regexp.MustCompile(`^([A-Za-z][A-Za-z -]*)?[0-9][A-Za-z0-9 -]*$`)

// guess is a column of a file or URL whose type was found from its values.
type guess struct {
	in   *input
	name string
	kind types.Kind
}

func (b *builder) guesses() (found []guess) {
	for _, in := range b.inputs {
		if in.source.File == nil && in.source.URL == nil {
			continue
		}
		for _, column := range in.rows.Columns {
			if _, declared := declaredType(in.source, column.Name); !declared {
				found = append(found, guess{in, column.Name, in.rows.Ref(column.ID).Type.Kind})
			}
		}
	}
	return found
}

// guessesBehind also looks through transitory datasets, which have no table of their own to protect.
func (b *builder) guessesBehind() []guess {
	found := b.guesses()
	for _, other := range b.graph.Upstream(b.dataset) {
		if built := b.built[other]; built != nil && other.Transitory {
			found = append(found, built.guessesBehind()...)
		}
	}
	return found
}

// refuseStray reports a value that would turn a stored column into text, if it comes straight from a guess.
func (b *builder) refuseStray(rows *rel.Frame, table types.TableName, stored types.Column, value string) bool {
	i := rows.Index(stored.Name)
	if i < 0 || rows.Columns[i].Typed || stored.Type.Kind == types.Integer && code.MatchString(value) {
		return false
	}
	lineage := rows.Lineage(rows.Columns[i].ID)
	for _, g := range b.guessesBehind() {
		source := g.in.source
		if !slices.Contains(lineage.Sources, fileLineage(source, g.name)) {
			continue
		}
		place, err := b.world.Locate(source, g.name, value)
		if b.failed(err, source.Pos, "%v") {
			return true
		} else if place != "" {
			b.fail(source.Pos, "%s: %q in column %q does not fit %s.%s, which is %s", place, value, g.name, table, stored.Name, stored.Type).
				WithHint("correct the value, or cast the column in a step with on_error; `types: {%s: text}` makes the table's column text for good", g.name)
			return true
		}
	}
	return false
}

// explainGuesses adds to a dataset's mistakes the values that have made a file's column text since the last run.
func (b *builder) explainGuesses() {
	for _, g := range b.guesses() {
		was, err := types.Parse(b.previous.Sources[g.in.name][g.name])
		if err != nil || was.Kind == types.Text || g.kind != types.Text || g.in.source.File == nil {
			continue
		}
		if was.Kind.IsNumber() { // larger numbers are no strays
			was = types.Of(types.Float)
		}
		source := &spec.Source{File: new(*g.in.source.File)}
		source.Types = append(slices.Clip(g.in.source.Types), spec.TypedName{Name: spec.Text{Value: g.name}, Type: was})
		if files, err := b.world.Files(source); err == nil {
			if _, err := b.world.Inspect(source, files); err != nil {
				b.fail(g.in.source.Pos, "%s has become text since the last run: %v", g.name, err)
			}
		}
	}
}

// noteStuckText tells of the columns that an earlier run made text, and that keep their readers from computing.
func (b *builder) noteStuckText(rows *rel.Frame, table *types.Table) {
	for _, column := range rows.Columns {
		kind, i := rows.Ref(column.ID).Type.Kind, load.FindColumn(table.Columns, column.Name)
		if (kind.IsNumber() || kind.IsMoment()) && i >= 0 && table.Columns[i].Type.Kind == types.Text {
			b.note("%s.%s is text, though its values are now %s. No run narrows a column, so alter it or drop the table", table.Name, column.Name, kind)
		}
	}
}
