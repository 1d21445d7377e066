package source

import (
	"regexp"
	"slices"

	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/unit"
	"github.com/quern-dev/quern/dialects/types"
)

// One odd value, such as n/a among numbers, makes a file's column text. A target's column never turns back from text,
// so Quern refuses that change unless the user has spelled out the type.

// code matches a value such as 00501 or K1A 0B1. If a column of whole numbers later holds one, the column may become text.
var code = regexp.MustCompile(`^([A-Za-z][A-Za-z -]*)?[0-9][A-Za-z0-9 -]*$`)

// Guess is a column of a file, URL or collection whose type was found from its values.
type Guess struct {
	in   *Input
	name string
	kind types.Kind
}

// Guesses is what is known of the types that were found from values, in a dataset's sources.
type Guesses struct {
	// All also has those of the transitory datasets that it reads, which have no table of their own to protect.
	All []Guess

	unit   *unit.Unit
	files  Files
	inputs []*Input
}

// Guesses returns those of the sources so far.
func (s *Set) Guesses() *Guesses {
	all := guessesOf(s.Inputs)
	for _, other := range s.unit.Graph.Upstream(s.unit.Dataset) {
		built := s.Tables.Compiled(other)
		if built == nil || !other.Transitory {
			continue
		}
		for _, guess := range built.Guesses {
			if !slices.Contains(all, guess) {
				all = append(all, guess)
			}
		}
	}
	return &Guesses{all, s.unit, s.files, s.Inputs}
}

func guessesOf(inputs []*Input) (found []Guess) {
	for _, in := range inputs {
		if !in.Source.IsInspected() {
			continue
		}
		for _, column := range in.Rows.Columns {
			if _, declared := declaredType(in.Source, column.Name); !declared {
				found = append(found, Guess{in, column.Name, in.Rows.Ref(column.ID).Type.Kind})
			}
		}
	}
	return found
}

// Typing says where the type of a column of the dataset's rows comes from.
func (gs *Guesses) Typing(rows *rel.Frame, column rel.Column) load.Typing {
	sources := rows.Lineage(column.ID).Sources
	declared := slices.ContainsFunc(gs.inputs, func(in *Input) bool {
		t, declared := declaredType(in.Source, column.Name)
		return declared && t == rows.Ref(column.ID).Type
	})
	switch {
	case column.Typed, declared:
		return load.Declared
	case slices.ContainsFunc(gs.All, func(g Guess) bool { return slices.Contains(sources, lineageName(g.in.Source, g.name)) }):
		return load.Inferred
	}
	return load.Derived
}

// RefuseText reports a value that would turn a stored column into text, if it comes straight from a guess.
func (gs *Guesses) RefuseText(rows *rel.Frame, table types.TableName, stored types.Column, value string) bool {
	i := rows.Index(stored.Name)
	if i < 0 || rows.Columns[i].Typed || stored.Type.Kind == types.Integer && code.MatchString(value) {
		return false
	}
	lineage := rows.Lineage(rows.Columns[i].ID)
	for _, g := range gs.All {
		source := g.in.Source
		if !slices.Contains(lineage.Sources, lineageName(source, g.name)) {
			continue
		}
		where, err := gs.files.Locate(source, g.name, value)
		if gs.unit.Failed(err, source.Pos) {
			return true
		} else if where != "" {
			gs.unit.Fail(source.Pos, "%s: %q in column %q does not fit %s.%s, which is %s", where, value, g.name, table, stored.Name, stored.Type).
				WithHint("correct the value, or cast the column in a step with on_error; `types: {%s: text}` makes the table's column text for good", g.name)
			return true
		}
	}
	return false
}

// Explain adds to a dataset's mistakes the values that have made a file's column text since the last run.
func (gs *Guesses) Explain() {
	for _, g := range guessesOf(gs.inputs) {
		was, err := types.Parse(gs.unit.Previous.Sources[g.in.Name][g.name])
		if err != nil || was.Kind == types.Text || g.kind != types.Text || g.in.Source.File == nil {
			continue
		}
		if was.Kind.IsNumber() { // a larger number does not make a column text
			was = types.Of(types.Float)
		}
		source := &spec.Source{File: new(*g.in.Source.File)}
		source.Types = append(slices.Clip(g.in.Source.Types), spec.TypedName{Name: spec.Text{Value: g.name}, Type: was})
		if files, err := gs.files.Files(source); err == nil {
			if _, err := gs.files.Inspect(source, files); err != nil {
				gs.unit.Fail(g.in.Source.Pos, "%s has become text since the last run: %v", g.name, err)
			}
		}
	}
}
