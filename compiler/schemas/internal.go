package schemas

import (
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/steps"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
)

// Kind is what one of Quern's own tables holds for a dataset. It is part of the table's name.
type Kind string

// The kinds: a source's copy, pushed rows, analyzed texts, the rows that a preview is given, a helper table, and rows kept for undo.
const (
	CopyKind   Kind = "src"
	PushKind   Kind = "push"
	TextsKind  Kind = "texts"
	InputKind  Kind = "input"
	HelperKind Kind = "aux"
	KeptKind   Kind = "undo"
)

// InternalTable names a table that Quern keeps for a dataset. Part tells several of one kind apart, and may be empty.
func InternalTable(dataset *spec.Dataset, kind Kind, part string) types.TableName {
	return types.TableName{Schema: dataset.Space.Schema.Value, Name: internalName(kind, dataset.Space.Name, dataset.Name.Value, part)}
}

func internalName(kind Kind, space, dataset, part string) string {
	name := string(kind) + "_" + space + "__" + dataset
	if part != "" {
		name += "__" + part
	}
	if plain := strings.ReplaceAll(steps.Slug(strings.ReplaceAll(name, "__", "0x0")), "0x0", "__"); plain != name {
		name = plain + "_" + dialects.Digest(name)[:6]
	}
	return dialects.Shorten("quern_" + name)
}

// HasSideEffects reports whether writing a table may change others: by a foreign key, a trigger, a rule or inheritance.
func HasSideEffects(table *types.Table) bool {
	hasOthersTrigger := slices.ContainsFunc(table.Triggers, func(name string) bool { return !plan.IsOwnName(name) })
	return !table.View && !table.Plain || table.Referenced || hasOthersTrigger
}
