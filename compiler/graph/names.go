package graph

import (
	"cmp"
	"strings"

	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/syntax"
	"github.com/quern-dev/quern/dialects/types"
)

// targetsOf returns every table that a dataset writes, its own first.
func targetsOf(dataset *spec.Dataset) []spec.Target {
	targets := []spec.Target{dataset.Target}
	if dataset.Rejects.IsSet() {
		targets = append(targets, RejectsTarget(dataset))
	}
	var writes []spec.Write
	for source := range dataset.Sources() {
		writes = appendWrites(writes, source.Steps)
	}
	for _, write := range appendWrites(writes, dataset.Steps) {
		targets = append(targets, write.Target)
	}
	return targets
}

// TablesWithFields returns the tables whose columns are named after a dataset's fields: its own, and those of its write steps without a map.
func (g *Graph) TablesWithFields(dataset *spec.Dataset, home string) []types.TableName {
	tables := []types.TableName{g.Resolve(OwnTable(dataset), home)}
	for _, write := range appendWrites(nil, dataset.Steps) {
		if write.Map == nil {
			tables = append(tables, g.Resolve(WrittenName(dataset.Space, write.Target.Table), home))
		}
	}
	return tables
}

// RejectsTarget returns the table for a dataset's rejected rows.
func RejectsTarget(dataset *spec.Dataset) spec.Target {
	return spec.Target{Table: dataset.Rejects, Option: spec.Delete}
}

func appendWrites(writes []spec.Write, steps []spec.Step) []spec.Write {
	for _, step := range steps {
		if !step.Enabled {
			continue
		}
		switch action := step.Action.(type) {
		case spec.Write:
			writes = append(writes, action)
		case spec.Copy:
			writes = appendWrites(writes, action.Steps)
		case spec.If:
			writes = appendWrites(appendWrites(writes, action.Then), action.Else)
		}
	}
	return writes
}

// SplitName reads name, schema.name or database.schema.name, with or without SQL's quotes.
func SplitName(text string) types.TableName {
	path := strings.SplitN(text, ".", 3)
	if strings.ContainsAny(text, "\"`") {
		if node, mistake := syntax.Parse(text); mistake == nil && node.Kind == syntax.Name {
			path = node.Path
		}
	}
	return NameOf(path)
}

// NameOf returns the table that the parts of a dotted name mean.
func NameOf(path []string) types.TableName {
	last := len(path) - 1
	if last == 0 {
		return types.TableName{Name: path[0]}
	}
	return types.TableName{Database: strings.Join(path[:last-1], "."), Schema: path[last-1], Name: path[last]}
}

// WrittenName returns a table that a space writes, as the project names it.
func WrittenName(space *spec.Space, table spec.Text) types.TableName {
	name := SplitName(table.Value)
	name.Schema = cmp.Or(name.Schema, space.Schema.Value)
	return name
}

// OwnTable returns a dataset's own target, as the project names it.
func OwnTable(dataset *spec.Dataset) types.TableName {
	return WrittenName(dataset.Space, dataset.Target.Table)
}

// ConnectionOf returns the name of the connection that one of a dataset's sources is on.
func ConnectionOf(reader *spec.Dataset, source *spec.Source) string {
	return cmp.Or(source.Connection.Value, reader.Space.Connection.Value)
}

// Referenced splits a references check's source.column.
func Referenced(target spec.Text) (source, column spec.Text) {
	cut := max(strings.LastIndexByte(target.Value, '.'), 0)
	return spec.Text{Value: target.Value[:cut], Pos: target.Span(0, cut)},
		spec.Text{Value: strings.TrimPrefix(target.Value[cut:], "."), Pos: target.Span(cut+1, len(target.Value))}
}
