package compiler

import (
	"slices"

	"github.com/quern-dev/quern/compiler/hooks"
	"github.com/quern-dev/quern/compiler/unit"
)

// reportHookMistakes reports those in a space's own statements, with the first of its datasets that will run.
func reportHookMistakes(u *unit.Unit) {
	space := u.Dataset.Space
	if space.Before == nil && space.After == nil {
		return
	}
	if i := slices.IndexFunc(space.Datasets, u.Options.Selected); i >= 0 && space.Datasets[i] == u.Dataset {
		_, mistakes := hooks.Plan(u.Graph, u.Dialect, space)
		u.Mistakes = append(u.Mistakes, mistakes...)
	}
}
