package web

import (
	"cmp"
	"errors"
	"io/fs"
	"net/http"
	"regexp"
	"slices"

	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/web/designer"
	"github.com/quern-dev/quern/web/live"
)

const newName = `[\pL\pN_](?:[\pL\pM\pN_ -]{0,58}[\pL\pM\pN_])?`

var (
	newSpaceName = regexp.MustCompile(`^` + newName + `$`)
	newFilePath  = regexp.MustCompile(`^` + spec.SpacesDir + `/[^/]+(?:/` + newName + `)+\.(?:yaml|yml|sql)$`)
)

// spaceFolder is a space's own file and those in its folder, whether the space exists yet or not.
type spaceFolder struct {
	*spec.Space
	paths []string
}

func (c *call) spaceFolder(name string) (spaceFolder, error) {
	space := c.version.Project.Space(name)
	if space == nil {
		if !newSpaceName.MatchString(name) {
			return spaceFolder{}, refuse(http.StatusBadRequest, "a new space's name is up to 60 letters, digits, spaces, - and _")
		}
		space = &spec.Space{Name: name, Path: spec.SpacesDir + "/" + name + ".yaml"}
	}
	return spaceFolder{space, c.server.project.Paths(space)}, nil
}

// admit refuses a path that is neither one of the space's files nor fit for a new one.
func (f spaceFolder) admit(path string) error {
	if slices.Contains(f.paths, path) || f.Owns(path) && newFilePath.MatchString(path) {
		return nil
	}
	return refuse(http.StatusBadRequest, "%q cannot be a file of this space: a new one is a .yaml or .sql file under %s/%s/, named with letters, digits, spaces, - and _",
		path, spec.SpacesDir, f.Name)
}

type fileSummary struct {
	Path string `json:"path"`
	// Revision is empty for the file of a space that does not exist yet.
	Revision string   `json:"revision"`
	Datasets []string `json:"datasets"`
}

type fileList struct {
	Files []fileSummary `json:"files"`
}

func listFiles(c *call, in *SpacePath) (list fileList, err error) {
	folder, err := c.spaceFolder(in.Space)
	if err != nil {
		return list, err
	}
	for _, path := range folder.paths {
		// A file that cannot be read is listed all the same, and getFile says why.
		text, revision, _ := c.server.project.Read(path)
		list.Files = append(list.Files, fileSummary{path, revision, designer.Datasets(path, text)})
	}
	return list, nil
}

type spaceFile struct {
	Path     string `json:"path"`
	Text     string `json:"text"`
	Revision string `json:"revision"`
	// Mistakes keep the project's edits from coming into force.
	Mistakes []mistake `json:"mistakes"`
}

type fileInput struct {
	SpacePath
	Path string `query:"path" doc:"A file in the space's folder, by its path in the project. The default is the space's own file."`
}

func getFile(c *call, in *fileInput) (file spaceFile, err error) {
	folder, err := c.spaceFolder(in.Space)
	if err != nil {
		return file, err
	}
	file.Path, err = cmp.Or(in.Path, folder.Path), fs.ErrNotExist
	if slices.Contains(folder.paths, file.Path) {
		file.Text, file.Revision, err = c.server.project.Read(file.Path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return file, refuse(http.StatusNotFound, "the space has no file %s", file.Path)
	}
	file.Mistakes = mistakesIn(c.server.project.Mistakes().Err(), c.version.Secrets)
	return file, err
}

type fileChange struct {
	Text     *string `json:"text" nullable:"false"`
	Revision string  `json:"revision,omitempty"`
}

// spaceBody is the input of a call that sends JSON about a space.
type spaceBody[T any] struct {
	SpacePath
	Body T
}

func putFile(c *call, in *spaceBody[fileChange]) (file spaceFile, err error) {
	if in.Body.Text == nil {
		return file, refuse(http.StatusBadRequest, "the body needs text")
	}
	folder, err := c.spaceFolder(in.Space)
	if err != nil {
		return file, err
	}
	change := live.Change{Path: folder.Path, Text: *in.Body.Text, Revision: in.Body.Revision}
	saved, err := putFiles(c, &spaceBody[fileChanges]{in.SpacePath, fileChanges{Files: []live.Change{change}}})
	if err != nil {
		return file, err
	}
	return spaceFile{change.Path, change.Text, saved.Revisions[0], saved.Mistakes}, nil
}

type fileChanges struct {
	Files []live.Change `json:"files"`
	// Force saves what would otherwise give 424.
	Force bool `json:"force,omitempty"`
}

type savedFiles struct {
	Revisions []string `json:"revisions"`
	// Mistakes keep the project's edits from coming into force.
	Mistakes []mistake `json:"mistakes"`
}

func putFiles(c *call, in *spaceBody[fileChanges]) (saved savedFiles, err error) {
	defer c.refresh()()
	folder, err := c.spaceFolder(in.Space)
	if err != nil {
		return saved, err
	}
	changes, texts := in.Body.Files, map[string]string{}
	for _, change := range changes {
		if err := folder.admit(change.Path); err != nil {
			return saved, err
		}
		texts[change.Path] = change.Text
	}
	if len(texts) == 0 || len(texts) < len(changes) {
		return saved, refuse(http.StatusBadRequest, "the body needs files, each with its own path")
	}
	if !slices.ContainsFunc(changes, func(change live.Change) bool { return change.Path == folder.Path }) {
		if _, _, err := c.server.project.Read(folder.Path); errors.Is(err, fs.ErrNotExist) {
			return saved, refuse(http.StatusBadRequest, "a folder is not read without its space: send %s too", folder.Path)
		}
	}
	if err := c.server.project.Verify(changes); err != nil {
		return saved, err
	}
	if err := checkSave(c, folder.Space, texts, in.Body.Force); err != nil {
		return saved, err
	}
	saved.Revisions, err = c.server.project.Write(changes)
	if err != nil {
		return saved, err
	}
	defer c.refresh()()
	saved.Mistakes = mistakesIn(c.server.project.Mistakes().Err(), c.version.Secrets)
	return saved, nil
}
