package web

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/web/live"
)

// checkSave checks the whole project with other texts for some of a space's files.
// It refuses with 422 texts that cannot be loaded or that break a space which works. Unless forced, it refuses with 424
// those that bring any other new mistake, or cannot be checked. Mistakes that were there before hold nothing back.
func checkSave(c *call, space *spec.Space, texts map[string]string, force bool) (err error) {
	before, unloadableBefore := c.server.project.Draft(space, nil)
	after, unloadable := c.server.project.Draft(space, texts)
	defer func() { err = errors.Join(err, before.Close(), after.Close()) }()
	refusal := func(status int, detail string, mistakes diag.List) error {
		answer := refuse(status, "%s", after.Secrets.Text(detail))
		answer.Mistakes = mistakesIn(mistakes.Err(), after.Secrets)
		return answer
	}

	inTexts := func(m *diag.Mistake) bool {
		_, found := texts[fileOf(m)]
		return found
	}
	if fresh := newMistakes(unloadable, slices.DeleteFunc(slices.Clone(unloadableBefore), inTexts)); len(fresh) > 0 {
		return refusal(http.StatusUnprocessableEntity, "the files cannot be loaded", fresh)
	}
	if checkSpaces(c, after) == nil {
		return nil
	}

	own, ownBefore := checkSpaces(c, after, space.Name), checkSpaces(c, before, space.Name)
	fresh := newMistakes(diag.MistakesIn(own), diag.MistakesIn(ownBefore))
	switch {
	case len(fresh) > 0 && ownBefore == nil:
		return refusal(http.StatusUnprocessableEntity, "the space would not run", fresh)
	case force:
		return c.ctx.Err()
	case own != nil && !is[*diag.Mistake](own):
		return refusal(http.StatusFailedDependency, fmt.Sprintf("the edit cannot be checked: %v", own), nil)
	}
	for _, other := range after.Project.Spaces {
		if other != after.Project.Space(space.Name) {
			fresh = append(fresh, brokenBy(c, before, after, other)...)
		}
	}
	if len(fresh) > 0 {
		return refusal(http.StatusFailedDependency, "the edit brings new mistakes, and the datasets that have them would not run", fresh)
	}
	return c.ctx.Err()
}

// brokenBy returns the mistakes that a space has after an edit, and had not before.
func brokenBy(c *call, before, after *live.Version, space *spec.Space) diag.List {
	now := checkSpaces(c, after, space.Name)
	if now == nil {
		return nil
	}
	earlier := checkSpaces(c, before, space.Name)
	if earlier == nil && !is[*diag.Mistake](now) {
		return diag.List{diag.Errorf(diag.Pos{File: &diag.File{Path: space.Path}}, "%v", now)}
	}
	return newMistakes(diag.MistakesIn(now), diag.MistakesIn(earlier))
}

// checkSpaces checks the spaces named, or else all.
func checkSpaces(c *call, version *live.Version, names ...string) error {
	return c.inWarehouse(func() error {
		_, err := version.Check(c.ctx, names...)
		return err
	})
}

// newMistakes tells mistakes apart by their file and words, since an edit moves their lines.
func newMistakes(now, earlier diag.List) (fresh diag.List) {
	type identity struct{ file, message string }
	known := map[identity]int{}
	for _, m := range earlier {
		known[identity{fileOf(m), m.Message}]++
	}
	for _, m := range now {
		id := identity{fileOf(m), m.Message}
		known[id]--
		if known[id] < 0 {
			fresh = append(fresh, m)
		}
	}
	return fresh
}

func fileOf(m *diag.Mistake) string {
	if m.Pos.File == nil {
		return ""
	}
	return m.Pos.File.Path
}
